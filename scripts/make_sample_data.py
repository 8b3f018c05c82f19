"""Write the simulated files of sample_data/. Run it with `python scripts/make_sample_data.py`."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from bfmix.analyses.simulate.generator import Study, generate

FOLDER = Path(__file__).parents[1] / "sample_data"


def labelled(rows: pd.DataFrame, **levels: list[str]) -> pd.DataFrame:
    return rows.assign(**{name: rows[name].map(dict(enumerate(labels, 1))) for name, labels in levels.items()})


def in_units(y: pd.Series, mean: float, residual_sd: float) -> pd.Series:
    return (mean + residual_sd * y).round().astype(int)


def stroop(trials: int = 15, slope_variance: float = 0.25) -> pd.DataFrame:
    study = Study(
        participants=40,
        trials=trials,
        within={"congruency": 2},
        effects={("congruency",): 0.5},
        variances={("participant",): 0.5, ("congruency", "participant"): slope_variance},
        participant="participant",
    )
    rows = labelled(generate(study, response="rt"), congruency=["congruent", "incongruent"])
    return rows.assign(rt=in_units(rows["rt"], 720, 100))


def simon() -> pd.DataFrame:
    """People differ, but so little that nearly all show the effect."""
    return stroop(trials=30, slope_variance=0.05)


def recall() -> pd.DataFrame:
    study = Study(
        participants=20,
        between={"strategy": 3, "delay": 2},
        effects={("strategy",): (-0.5, 0.1, 0.4), ("delay",): -0.7},
        participant=None,
    )
    rows = labelled(generate(study, response="recall"), strategy=["reread", "explain", "test"], delay=["day", "week"])
    return rows.assign(recall=in_units(rows["recall"], 55, 11))[["strategy", "delay", "recall"]]


def therapy() -> pd.DataFrame:
    """Two measurements of each person, which their intercept correlates. The groups differ only at the second."""
    study = Study(
        participants=30,
        within={"time": 2},
        between={"group": 2},
        effects={("group", "time"): (0, -0.3, 0, -1.3)},
        variances={("id",): 1.5},
    )
    rows = labelled(generate(study), group=["waiting", "therapy"], time=["before", "after"])
    rows["y"] = in_units(rows["y"], 32, 4)
    return rows.pivot(index=["id", "group"], columns="time", values="y")[["before", "after"]].reset_index()


def priming() -> pd.DataFrame:
    study = Study(
        participants=24,
        items=16,
        within={"prime": 2},
        effects={("prime",): 0.35},
        variances={("participant",): 0.8, ("word",): 0.3, ("prime", "participant"): 0.1},
        loss=0.05,
        participant="participant",
        item="word",
    )
    rows = labelled(generate(study, response="rt"), prime=["related", "unrelated"])
    return rows.assign(rt=in_units(rows["rt"], 610, 70))


def flanker() -> pd.DataFrame:
    study = Study(
        participants=24,
        trials=10,
        within={"flankers": 2, "load": 2},
        effects={("flankers",): 0.5, ("load",): 0.3},
        variances={("participant",): 0.5, ("load", "participant"): 0.3},
        participant="participant",
    )
    rows = labelled(generate(study, response="rt"), flankers=["compatible", "incompatible"], load=["low", "high"])
    return rows.assign(rt=in_units(rows["rt"], 560, 80))


def truth_effect() -> pd.DataFrame:
    study = Study(
        participants=25,
        trials=8,
        within={"T": 2, "R": 2},
        between={"W": 2},
        effects={("T",): 0.3, ("R",): 0.4, ("W",): -0.15},
        variances={("S",): 0.1, ("R", "S"): 0.15},
        participant="S",
    )
    levels = {"T": ["false", "true"], "R": ["novel", "repeated"], "W": ["control", "warned"]}
    rows = labelled(generate(study, response="Y"), **levels)
    return rows.assign(Y=in_units(rows["Y"], 3.8, 1.3).clip(1, 6))


def accuracy() -> pd.DataFrame:
    study = Study(
        participants=30,
        trials=40,
        within={"congruency": 2},
        baseline=0.9,
        effects={("congruency",): -0.8},
        variances={("participant",): 0.6, ("congruency", "participant"): 0.1},
        participant="participant",
    )
    return labelled(generate(study, response="correct"), congruency=["congruent", "incongruent"])


def raw_session(rng: np.random.Generator, older: bool, accuracy: float) -> pd.DataFrame:
    """One person's Stroop task as a lab's program saves it: 8 practice trials, and 3 blocks of 40."""
    colours = np.array(["red", "green", "blue", "yellow"])
    sizes = {"practice": 8, "1": 40, "2": 40, "3": 40}
    incongruent = np.concatenate([rng.permutation(size) % 2 for size in sizes.values()])
    count = len(incongruent)
    ink = rng.integers(4, size=count)
    word = (ink + incongruent * rng.integers(1, 4, size=count)) % 4
    correct = rng.random(count) < accuracy - 0.04 * incongruent
    after_error = np.append(False, ~correct[:-1])
    effect = rng.normal(0.13 if older else 0.08, 0.03)
    log_rt = rng.normal(6.6 if older else 6.4, 0.1) + effect * incongruent + 0.1 * after_error
    lapse = np.where(rng.random(count) < 0.015, rng.uniform(600, 1500, count), 0)
    return pd.DataFrame(
        {
            "block": np.repeat(list(sizes), list(sizes.values())),
            "trial": np.concatenate([np.arange(1, size + 1) for size in sizes.values()]),
            "word": colours[word],
            "ink": colours[ink],
            "correct": correct.astype(int),
            "rt": (np.exp(rng.normal(log_rt, 0.17)) + lapse).round().astype(int),
        }
    )


def raw_files() -> dict[str, pd.DataFrame]:
    """A file for each of 32 people. Two of them mostly guess, and one leaves during the first block."""
    rng = np.random.default_rng(1)
    guessing, leaving = (7, 20), 26
    sessions = {}
    for person in range(1, 33):
        older = person % 2 == 0
        rows = raw_session(rng, older, accuracy=0.6 if person in guessing else 0.96)
        name = f"raw_simulated/P{person:02}_{'older' if older else 'young'}.csv"
        sessions[name] = rows.head(30) if person == leaving else rows
    return sessions


MAKERS: tuple[Callable[[], pd.DataFrame], ...] = (
    stroop,
    simon,
    recall,
    therapy,
    priming,
    flanker,
    truth_effect,
    accuracy,
)


def files() -> dict[str, str]:
    tables = {f"{make.__name__}_simulated.csv": make() for make in MAKERS} | raw_files()
    return {name: rows.to_csv(index=False, lineterminator="\n") for name, rows in tables.items()}


if __name__ == "__main__":
    for name, text in files().items():
        (FOLDER / name).parent.mkdir(exist_ok=True)
        (FOLDER / name).write_bytes(text.encode())
