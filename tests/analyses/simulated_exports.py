"""Simulated data in the shapes that experiment software exports, with the columns that distract from the design."""

import itertools

import numpy as np
import pandas as pd

PEOPLE = 24


def crossing(**levels):
    return pd.DataFrame(itertools.product(*levels.values()), columns=list(levels))


def experiment(people=PEOPLE, repeats=12):
    """Shuffled trials of `prime` within people, and `strategy` between them. No name or label says "condition"."""
    random = np.random.default_rng(3)
    frame = crossing(person=range(people), prime=["related", "unrelated"], copy=range(repeats))
    frame = frame.sample(frac=1, random_state=1).sort_values("person", kind="stable").reset_index(drop=True)

    def by_person(values):
        return np.asarray(values)[frame.person]

    return frame.assign(
        code=by_person([f"5f{random.integers(16**10):010x}" for _ in range(people)]),
        strategy=by_person(random.permutation(np.resize(["imagery", "rote"], people))),
        position=frame.groupby("person").cumcount() + 1,
        picture=[f"img/{prime[0]}{copy}.png" for prime, copy in zip(frame.prime, frame["copy"], strict=True)],
        key=random.choice(["f", "j"], len(frame)),
        right=(random.random(len(frame)) < 0.9).astype(int),
        time=random.lognormal(6.4, 0.2, len(frame)).round(),
        age=by_person(random.integers(18, 40, people)),
        gender=by_person(random.choice(["female", "male"], people)),
        handedness=by_person(np.resize(["right"] * 5 + ["left"], people)),
        experimenter=by_person(np.resize(["AB", "AB", "CD", "CD"], people)),
        browser=by_person(np.resize(["Chrome", "Chrome", "Firefox"], people)),
        date=by_person([f"2024-03-{1 + person // 2:02}" for person in range(people)]),
    )


def renamed(frame, **names):
    """Only these columns, each under the name that it is given."""
    return frame[list(names)].rename(columns=names)


def with_rows(frame, extra):
    """The trials, and before each person's the extra rows that have the same `person`."""
    return pd.concat([extra, frame]).sort_values("person", kind="stable").reset_index(drop=True)


def with_practice(frame, column, practice, main):
    return with_rows(frame.assign(**{column: main}), frame[frame.position <= 4].assign(**{column: practice}))


DISTRACTORS = {name: name for name in ("date", "experimenter", "browser", "handedness", "gender", "age")}
DESIGN = {"prime": "prime", "strategy": "strategy"}


def plain(participant, people=PEOPLE):
    return renamed(experiment(people), **DISTRACTORS, code=participant, position="nr", key="key", time="rt", **DESIGN)


def mturk():
    frame = experiment()
    frame = frame.assign(hit="H" + (frame.person // 9).astype(str), assignment="3A" + frame.code.str[::-1])
    return renamed(frame, hit="hitId", assignment="assignmentId", code="workerId", **DISTRACTORS, time="rt", **DESIGN)


def jspsych():
    frame = with_practice(experiment(), "phase", "practice", "test").assign(task="response", plugin="image-keyboard")
    gaps = dict.fromkeys(["prime", "key", "right"])
    fixations = frame.assign(task="fixation", plugin="html-keyboard", picture="+", time=None, **gaps)
    frame = pd.concat([fixations, frame]).sort_index(kind="stable")
    screens = frame.groupby("person").head(2).assign(task=None, phase=None, plugin="survey-text", time=9000.0, **gaps)
    frame = with_rows(frame, screens)
    frame["position"] = frame.groupby("person").cumcount()
    frame["clock"] = frame.position * 1500 + frame.person
    frame["right"] = frame.right.map({1: "true", 0: "false"})
    columns = {"time": "rt", "picture": "stimulus", "key": "response", "plugin": "trial_type", "right": "correct"}
    columns |= {"position": "trial_index", "clock": "time_elapsed", "code": "PROLIFIC_PID"}
    return renamed(frame, **columns, task="task", phase="phase", browser="browser", **DESIGN)


def gorilla():
    frame = with_practice(experiment(), "display", "practice", "main").assign(zone="response_keyboard", attempt=1)
    fixations = frame.assign(zone="timelimit_screen", time=499.9, key=None, right=0, attempt=None)
    frame = pd.concat([fixations, frame]).sort_index(kind="stable")
    screens = frame.groupby("person").head(1).assign(display="instructions", zone="continue_button", prime=None)
    frame = with_rows(frame, screens)
    frame = frame.assign(event=frame.groupby("person").cumcount() + 1, clock=1.7e12 + 977 * frame.index)
    frame = frame.assign(private=9000000 + 37 * frame.person, schedule=300000 + frame.person, wrong=1 - frame.right)
    columns = {"event": "Event Index", "clock": "UTC Timestamp", "date": "Local Date", "schedule": "Schedule ID"}
    columns |= {"private": "Participant Private ID", "browser": "Participant Browser", "strategy": "randomiser-x7k2"}
    columns |= {"position": "Trial Number", "zone": "Zone Type", "time": "Reaction Time", "key": "Response"}
    return renamed(
        frame, **columns, attempt="Attempt", right="Correct", wrong="Incorrect", display="display", prime="prime"
    )


def psychopy():
    frame = experiment()
    frame = frame.assign(
        seconds=frame.time / 1000, started=frame.position * 2.1 + frame.time / 1e4, rate=60 + frame.age / 99
    )
    practice = frame[frame.position <= 6]
    practice = practice.assign(
        early=practice.seconds, early_right=practice.right, seconds=None, right=None, position=None
    )
    frame = with_rows(frame, practice)
    columns = {"position": "trials.thisN", "early": "key_resp_2.rt", "early_right": "key_resp_2.corr"}
    columns |= {
        "started": "key_resp.started",
        "key": "key_resp.keys",
        "right": "key_resp.corr",
        "seconds": "key_resp.rt",
    }
    return renamed(frame, **DESIGN, **columns, person="participant", date="date", rate="frameRate")


def eprime():
    frame = with_practice(experiment(), "running", "PracList", "TrialList")
    frame = frame.assign(onset=frame.position * 2000 + frame.person, block=1 + frame.position // 13, session=1)
    frame = frame.assign(end=frame.onset + frame.time)
    columns = {"person": "Subject", "session": "Session", "date": "SessionDate", "handedness": "Handedness"}
    columns |= {"block": "Block", "position": "Trial", "running": "Running[Trial]", "right": "Stim.ACC"}
    columns |= {"onset": "Stim.OnsetTime", "key": "Stim.RESP", "time": "Stim.RT", "end": "Stim.RTTime"}
    return renamed(frame, **columns, **DESIGN)


def qualtrics(*measures):
    """One row a person, after two previews."""
    frame = experiment(60).groupby("person").head(1).reset_index(drop=True)
    random = np.random.default_rng(5)
    frame = frame.assign(status=["Survey Preview"] * 2 + ["IP Address"] * 58, code="R_" + frame.code)
    frame = frame.assign(latitude=random.normal(50, 3, 60), longitude=random.normal(50, 3, 60))
    columns = {"date": "StartDate", "status": "Status", "time": "Duration (in seconds)", "code": "ResponseId"}
    frame = renamed(
        frame,
        **columns,
        latitude="LocationLatitude",
        longitude="LocationLongitude",
        gender="gender",
        strategy="FL_4_DO",
    ).assign(**{name: random.integers(1, 8, 60) for name in measures})
    return frame.assign(age=random.integers(18, 70, 60))
