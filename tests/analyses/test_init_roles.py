"""Which analysis `init` drafts for files that are not tidy."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import bfmix
from bfmix.analyses.init.command import draft_spec
from bfmix.analyses.init.file_names import guess_pattern
from bfmix.analyses.init.level_order import evident_order
from bfmix.analyses.init.roles import Choices
from bfmix.data.load import load_dataset
from bfmix.errors import BfmixError
from bfmix.spec.load import load_plan
from tests.analyses import simulated_exports as exports
from tests.analyses.simulated_exports import crossing, experiment, renamed

RIGHT_ANSWERS = int(experiment().right.sum())


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Drafted:
    """The draft for a table or a glob, its keys, and the data as it reads them."""

    def __init__(self, data, read=None):
        if isinstance(data, pd.DataFrame):
            data.to_csv("d.csv", index=False)
            data = "d.csv"
        draft = draft_spec(data, Choices(None, None, None, None), None, read, Path())
        self.text, self.doubts = draft.text, " ".join(draft.doubts)
        self.spec = yaml.safe_load(draft.text)
        self.dataset = load_dataset(data, load_plan(draft.text).recipe)
        self.roles = self.spec["response"], self.spec.get("random"), self.spec.get("factors")


def noise(*shape):
    return np.random.default_rng(1).normal(600, 80, shape).round(1)


@pytest.mark.parametrize("people", [8, 24])
@pytest.mark.parametrize("name", ["PROLIFIC_PID", "workerId", "Participant Private ID", "Versuchsperson", "tag"])
def test_participants_are_found_whatever_they_are_called(name, people):
    draft = Drafted(exports.plain(name, people))
    assert draft.roles == ("rt", [name], ["strategy", "prime"])


@pytest.mark.parametrize(
    ("export", "roles", "rows"),
    [
        (exports.mturk, ("rt", ["workerId"], ["strategy", "prime"]), len(experiment())),
        (exports.jspsych, ("rt", ["PROLIFIC_PID", "stimulus"], ["strategy", "prime"]), RIGHT_ANSWERS),
        (exports.gorilla, ("Reaction Time", ["Participant Private ID"], ["randomiser-x7k2", "prime"]), RIGHT_ANSWERS),
        (exports.psychopy, ("key_resp.rt", ["participant"], ["strategy", "prime"]), RIGHT_ANSWERS),
        (exports.eprime, ("Stim.RT", ["Subject"], ["strategy", "prime"]), RIGHT_ANSWERS),
        (lambda: exports.qualtrics("Q1_pre", "Q1_post"), ("Q1", ["ResponseId"], ["FL_4_DO", "time"]), 116),
        (lambda: exports.qualtrics("liking"), ("liking", None, ["FL_4_DO"]), 58),
    ],
)
def test_exports(export, roles, rows):
    frame = export()
    draft = Drafted(frame)
    assert (draft.roles, draft.dataset.account.used) == (roles, rows)
    unwrapped = draft.text.replace("\n#     ", " ")
    stacked = draft.dataset.account.wide_columns
    assert [name for name in frame.columns if name not in unwrapped and name not in stacked] == []


def test_an_unclear_manipulation_is_a_doubt():
    frame = exports.plain("id").rename(columns={"browser": "setting"})
    draft = Drafted(frame)
    assert draft.spec["factors"] == ["strategy", "prime"]
    assert 'Taken: "strategy". Left out: "setting"' in draft.doubts
    assert Drafted(exports.plain("id")).doubts == ""
    with pytest.warns(UserWarning, match="manipulated between participants"):
        bfmix.init(frame)


def test_the_manipulation_between_people_outlasts_three_factors_within():
    frame = crossing(id=range(8), a="xy", b="xy", c="xy")
    draft = Drafted(frame.assign(score=noise(64), drug=np.where(frame.id < 5, "placebo", "caffeine")))
    assert draft.spec["factors"] == ["drug", "a", "b", "c"]


def test_repeated_rows_without_participants_are_a_doubt(cli):
    renamed(experiment(), position="trial", prime="prime", time="rt").to_csv("d.csv", index=False)
    outcome = cli("init", "d.csv", "--quiet")
    assert outcome.status == 0
    assert "No participant column was found, but the rows look repeated" in outcome.err
    assert Drafted(crossing(method="ab", copy=range(30)).assign(score=noise(60)).drop(columns="copy")).doubts == ""


def test_ids_that_restart_in_each_group():
    frame = renamed(experiment(), person="id", age="age", prime="prime", time="rt")
    draft = Drafted(frame.assign(id=frame.id % 12, group=np.where(frame.id < 12, "a", "b")))
    assert (draft.spec["nested"], len(draft.dataset.factors["id"].levels)) == ({"id": "group"}, 24)
    assert "taken to vary within" not in draft.doubts
    with pytest.warns(UserWarning, match="restart"):
        assert "nested: {id: group}" in bfmix.init("d.csv", factors=["group", "prime"])


@pytest.mark.parametrize(("practice", "main"), [("practice", "main"), ("Training", None), (1, 0), (True, False)])
def test_practice_trials_are_left_out(practice, main):
    frame = exports.with_practice(experiment(), "part", practice, main)
    name = "part" if isinstance(practice, str) else "is_practice"
    draft = Drafted(renamed(frame, person="id", part=name, prime="prime", time="rt"))
    assert (draft.spec["factors"], draft.dataset.account.used) == (["prime"], len(experiment()))


@pytest.mark.parametrize("column", ["prime", "strategy"])
def test_a_condition_called_practice_is_kept(column):
    frame = renamed(experiment(), person="id", prime="prime", strategy="strategy", time="rt")
    frame[column] = frame[column].replace({"related": "practice", "rote": "practice"})
    assert Drafted(frame).dataset.account.used == len(frame)


@pytest.mark.parametrize("name", ["cue", "trial_type"])
def test_a_neutral_condition_that_lacks_a_value_is_kept(name):
    frame = crossing(id=range(10), kind=["valid", "invalid", "neutral"], side=["left", "right"], trial=range(4))
    frame = frame.assign(side=frame.side.where(frame.kind != "neutral"), rt=noise(240)).rename(columns={"kind": name})
    draft = Drafted(frame)
    assert (draft.spec["factors"], draft.dataset.account.used) == ([name], 240)


def test_the_offered_exclusions_run_when_their_comments_are_removed():
    frame = renamed(experiment(repeats=20), person="id", prime="prime", time="rt", right="acc")
    frame.loc[frame.id == 0, "acc"] = np.resize([0, 1], 40)
    recipe = load_plan(Drafted(frame).text.replace("  # - {", "  - {")).recipe
    assert len(recipe.exclude) == 4
    assert "0" not in load_dataset(frame, recipe).factors["id"].levels


def test_two_sessions_are_one_person():
    frame = renamed(experiment(), person="person", position="trial", prime="prime", time="rt")
    for (person, session), rows in frame.groupby(["person", frame.trial > 12]):
        rows.drop(columns="person").to_csv(f"Study1_P{person}Stroop{session + 1}.csv", index=False, header=False)
    with pytest.raises(BfmixError, match=r"columns=c1,c2,c3$"):
        Drafted("*.csv")
    draft = Drafted("*.csv", read={"columns": ["trial", "prime", "rt"]})
    assert draft.spec["read"]["file_name"] == "Study1_P{id}Stroop{session}.csv"
    assert (draft.roles, len(draft.dataset.factors["id"].levels)) == (("rt", ["id"], ["prime"]), 24)


def test_file_names_do_not_repeat_a_column():
    for person, rows in renamed(experiment(), person="subject", prime="prime", time="rt").groupby("subject"):
        rows.to_csv(f"s{person}.csv", index=False)
    draft = Drafted("*.csv")
    assert ("read" in draft.spec, draft.spec["random"]) == (False, ["subject"])


@pytest.mark.parametrize(
    ("names", "pattern"),
    [
        ("1.csv 2.csv 10.csv", "{id}.csv"),
        ("sub-1/ses-1.csv sub-1/ses-2.csv sub-2/ses-1.csv sub-2/ses-2.csv", "sub-{id}/ses-{session}.csv"),
        ("ab_task_2024-01-31_10h22.13.123.csv c7_task_2024-02-01_09h01.55.002.csv", "{id}_task_*.csv"),
        ("1_pre.csv 1_post.csv 2_pre.csv 2_post.csv 3_pre.csv 3_post.csv", "{id}_{time}.csv"),
        ("old_1.csv old_2.csv young_3.csv young_4.csv", "{group}_{id}.csv"),
        ("5f3a_data.csv 77b1c_data.csv", "{id}_data.csv"),
        ("an_b_task.csv c_task.csv", "{id}_task.csv"),
    ],
)
def test_patterns_of_file_names(names, pattern):
    assert guess_pattern([Path(name) for name in names.split()], []) == pattern


@pytest.mark.parametrize(
    ("names", "levels"),
    [
        ("beerpos beerneg winepos wineneg waterpos waterneg", [{"beer", "wine", "water"}, {"pos", "neg"}]),
        ("lowpre lowpost highpre highpost", [{"low", "high"}, {"pre", "post"}]),
        ("A1B1 A1B2 A2B1 A2B2", [{"1", "2"}, {"1", "2"}]),
        ("rtSit rtStand", [{"Sit", "Stand"}]),
        ("moodhappy moodsad moodneutral", [{"happy", "sad", "neutral"}]),
        ("prescore postscore", [{"pre", "post"}]),
        ("placebo caffeine", [{"placebo", "caffeine"}]),
    ],
)
def test_repeated_measures_without_a_separator(names, levels):
    frame = pd.DataFrame(noise(20, len(names.split())), columns=names.split())
    draft = Drafted(frame.assign(id=range(20), age=20 + frame.index % 7))
    assert [set(draft.dataset.factors[name].levels) for name in draft.spec["factors"]] == levels
    assert draft.dataset.account.used == frame.size


def test_numbered_predictors_are_not_stacked():
    draft = Drafted(pd.DataFrame(noise(30, 3), columns=["x1", "x2", "y"]))
    assert (draft.spec["response"], "wide" in draft.spec) == ("y", False)


@pytest.mark.parametrize(
    "order", ["pre post follow-up", "pre 2m 4m 12m", "Baseline 3d 2weeks 1y", "pretest posttest", "low medium high"]
)
def test_evident_orders(order):
    assert evident_order(sorted(order.split())) == order.split()


@pytest.mark.parametrize("labels", ["pre red", "a b", "5m 1h", "1 2"])
def test_no_evident_order(labels):
    assert evident_order(labels.split()) is None


def test_levels_are_drafted_in_their_order():
    draft = Drafted(pd.DataFrame(noise(10, 3), columns=["bdi.2m", "bdi.4m", "bdi.pre"]))
    assert list(draft.dataset.factors["time"].shown_levels) == ["pre", "2m", "4m"]


@pytest.mark.parametrize(("values", "success"), [((0, 1), None), (("no", "yes"), "yes"), (("miss", "hit"), "hit")])
def test_a_response_with_two_values(values, success):
    frame = renamed(experiment(), person="id", right="outcome", position="trial", prime="prime")
    draft = Drafted(frame.assign(outcome=np.array(values)[frame.outcome]))
    assert (draft.spec["family"], draft.spec.get("success"), draft.spec["factors"]) == ("binomial", success, ["prime"])
    assert draft.dataset.response.mean() == frame.outcome.mean()


def test_a_count_of_trials():
    frame = experiment().groupby(["person", "prime"]).right.agg(n_correct="sum", n_trials="size").reset_index()
    draft = Drafted(frame)
    assert (draft.spec["response"], draft.spec["out_of"]) == ("n_correct", "n_trials")
    assert draft.spec["space"]["full"] == "prime + person + prime:person"


def test_people_with_one_row_of_counts_are_a_random_factor():
    frame = experiment().groupby(["person", "strategy"]).right.agg(n_correct="sum", n_trials="size").reset_index()
    assert Drafted(frame).spec["space"]["full"] == "strategy + person"


def test_a_draft_runs_as_text():
    frame = renamed(experiment(), person="id", prime="prime", time="rt")
    text = bfmix.init(frame)
    Path("d.yaml").write_text(text, encoding="utf-8")
    pd.testing.assert_frame_equal(bfmix.run(text, frame).models, bfmix.run("d.yaml", frame).models)
    with pytest.raises(BfmixError, match=re.escape("Save the spec as a .yaml file")):
        bfmix.lock(text)


def test_a_missing_code_is_drafted_with_the_markers_that_it_would_replace():
    frame = renamed(experiment(), person="id", prime="prime", time="rt").astype({"rt": object})
    frame.loc[[3, 50, 99, 120], "rt"] = [-999, -999, -999, "NA"]
    draft = Drafted(frame)
    assert (draft.spec["read"], draft.dataset.account.used) == ({"missing": [-999, "NA"]}, len(frame) - 4)
    assert '-999 in "rt"' in draft.doubts


def test_a_missing_code_does_not_hide_a_wide_layout_or_remove_participant_99():
    frame = pd.DataFrame(np.random.default_rng(2).integers(1, 8, (120, 2)), columns=["mood_pre", "mood_post"])
    frame.loc[[4, 9], "mood_post"] = 99
    draft = Drafted(frame.assign(id=range(120)))
    assert (draft.spec["where"], draft.dataset.account.used) == ({"mood": {"not": 99}}, 238)


def test_a_column_that_one_file_lacks_is_accounted_for():
    for person, rows in renamed(experiment(), person="id", prime="prime", time="rt", key="key").groupby("id"):
        rows.drop(columns=[] if person else ["key"]).to_csv(f"s{person}.csv", index=False)
    assert "key: Missing from s0.csv" in Drafted("*.csv").text


def test_the_condition_that_two_stimuli_make_up():
    frame = crossing(id=range(12), word=["red", "green"], ink=["red", "green"], trial=range(9))
    draft = Drafted(frame.assign(rt=noise(432), match=np.where(frame.word == frame.ink, "same", "different")))
    assert draft.spec["factors"] == ["match"]


def test_the_rows_of_a_wide_file_are_people_even_if_sites_repeat():
    frame = pd.DataFrame(noise(60, 2), columns=["pre", "post"]).assign(site=np.repeat(list("abcdefghij"), 6))
    assert Drafted(frame).roles == ("value", ["participant"], ["time"])


def test_like_endings_do_not_make_one_measure():
    frame = pd.DataFrame(noise(40, 2) / 8 + [100, 0], columns=["height", "weight"])
    assert "wide" not in Drafted(frame.assign(id=range(40))).spec


def test_a_short_first_block_is_a_doubt():
    frame = renamed(exports.with_practice(experiment(), "b", 0, 1), person="id", b="block", prime="prime", time="rt")
    assert "where: {block: {not: 0}}" in Drafted(frame).doubts


def test_agreement_is_derived_if_no_column_has_it():
    colours = ["red", "green", "blue"]
    frame = crossing(id=range(12), word=colours, ink=colours[::-1], trial=range(4))
    draft = Drafted(frame.assign(rt=noise(432)))
    factor = draft.dataset.factors["congruent"]
    assert draft.spec["factors"] == ["congruent"]
    assert [factor.levels[code].lower() == "true" for code in factor.codes] == list(frame.word == frame.ink)


@pytest.mark.parametrize(("name", "doubt"), [("{}{}.csv", "taken for two people"), ("{}_{}.csv", "the ids restart")])
def test_file_names_that_may_mean_other_people(name, doubt):
    for person, rows in renamed(experiment(), person="person", prime="prime", time="rt").groupby("person"):
        rows.drop(columns="person").to_csv(name.format(10 + person // 2, "ab"[person % 2]), index=False)
    assert doubt in Drafted("*.csv").doubts


def test_a_column_that_is_distributed_like_a_factor_is_one_whatever_its_name():
    frame = renamed(experiment(), person="id", prime="attention", strategy="response_mode", key="response", time="rt")
    assert Drafted(frame).spec["factors"] == ["response_mode", "attention"]
    draft = Drafted(frame.rename(columns={"response_mode": "version"}))
    assert 'Taken: nothing. Left out: "version"' in draft.doubts


def test_practice_in_a_loop_of_its_own():
    frame = experiment()
    frame = exports.with_rows(frame, frame[frame.position <= 5].assign(early=frame.position, position=None))
    columns = {"early": "first_loop.thisN", "position": "trials.thisN", "time": "key_resp.rt"}
    draft = Drafted(renamed(frame, person="participant", prime="prime", **columns))
    assert (draft.spec["where"], draft.dataset.account.used) == ({"trials.thisN": {"at_least": 0}}, len(experiment()))


def test_two_loops_of_equal_length_are_both_kept():
    frame = renamed(experiment(), person="participant", prime="prime", time="rt", position="position")
    position = frame.pop("position")
    frame["a.thisN"], frame["b.thisN"] = position.where(position <= 12), position.where(position > 12)
    assert Drafted(frame).dataset.account.used == len(frame)


def wide_file(names):
    return pd.DataFrame(noise(30, len(names.split())), columns=names.split()).assign(id=range(30))


@pytest.mark.parametrize(
    ("names", "first", "second"),
    [
        ("anxT1 anxT2 depT1 depT2", "anxT1 anxT2", "depT1 depT2"),
        ("anx1 anx2 dep1 dep2", "anx1 anx2", "dep1 dep2"),
        ("T1_anx T1_dep T2_anx T2_dep", "T1_anx T2_anx", "T1_dep T2_dep"),
        ("bdi_pre bdi_post pss_pre pss_post stai_pre stai_post", "bdi_pre bdi_post", "pss_pre pss_post"),
        ("stresspre stresspost moodpre moodpost", "stresspre stresspost", "moodpre moodpost"),
        ("acc_sit acc_stand rt_sit rt_stand", "rt_sit rt_stand", "acc_sit acc_stand"),
        ("rt_mean_sit rt_mean_stand rt_sd_sit rt_sd_stand", "rt_mean_sit rt_mean_stand", "rt_sd_sit rt_sd_stand"),
    ],
)
def test_one_of_several_measures_is_stacked_and_the_doubt_gives_the_next(names, first, second):
    frame = wide_file(names)
    draft = Drafted(frame)
    assert draft.dataset.response.tolist() == frame[first.split()].to_numpy().ravel().tolist()
    assert f"{', '.join(name for name in names.split() if name not in first)}: Seems to be another" in draft.text
    other = load_plan(bfmix.init("d.csv", wide=re.search(r'--wide "(.+?)"', draft.doubts)[1])).recipe
    assert load_dataset("d.csv", other).response.tolist() == frame[second.split()].to_numpy().ravel().tolist()


@pytest.mark.parametrize(
    ("names", "remedy"),
    [
        ("valence_neg valence_pos arousal_neg arousal_pos", '--wide "valence_{condition}"'),
        ("gain_sure gain_risky loss_sure loss_risky", '--wide "gain_{condition}"'),
        ("bfi_open bfi_agree bfi_extra", "--response"),
        ("Q3_1 Q3_2 Q3_3", "--response"),
        ("congruent_pre congruent_post incongruent_pre incongruent_post", None),
        ("rt_left_T1 rt_left_T2 rt_right_T1 rt_right_T2", None),
        ("rt_same rt_similar rt_diff", None),
    ],
)
def test_stacking_is_a_doubt_unless_the_names_show_conditions(names, remedy):
    draft = Drafted(wide_file(names))
    assert list(draft.dataset.account.wide_columns) == names.split()
    assert remedy in draft.doubts if remedy else draft.doubts == ""


def test_a_computed_column_is_not_stacked():
    frame = wide_file("rt_sit rt_stand")
    frame = frame.assign(rt_diff=frame.rt_stand - frame.rt_sit, rt_mean=((frame.rt_stand + frame.rt_sit) / 2).round())
    assert list(Drafted(frame).dataset.account.wide_columns) == ["rt_sit", "rt_stand"]


def plain_trials(**columns):
    return renamed(experiment(), person="id", prime="prime", time="rt", **columns)


@pytest.mark.parametrize("is_wide", [False, True])
def test_a_trait_that_is_left_out_comes_with_the_option_that_adds_it(is_wide):
    frame = wide_file("pre post") if is_wide else crossing(id=range(30), a="xy", b="xy").assign(score=noise(120))
    draft = Drafted(frame.assign(treatment=frame.id % 3, gender=np.where(frame.id < 14, "F", "M")))
    assert "gender: Could be a factor, but seems to describe the participants" in draft.text
    factors = re.search(r'--factors "(.+)"', draft.text)[1].split(",")
    second = yaml.safe_load(bfmix.init("d.csv", factors=factors))
    assert second["space"]["full"].startswith("*".join([*draft.spec["factors"], "gender"]))


@pytest.mark.parametrize(("labels", "factors"), [("a b c", None), ("1 2 3", None), ("wet dry damp", ["cask"])])
def test_a_column_that_numbers_the_members_of_a_cluster_is_no_factor(labels, factors):
    frame = crossing(batch=list("ABCDEFGHIJ"), cask=labels.split(), assay=range(2)).drop(columns="assay")
    draft = Drafted(frame.assign(sample=frame.batch + ":" + frame.cask, strength=noise(60)))
    assert draft.roles == ("strength", ["sample", "batch"], factors)
    assert ('"cask" was left out' in draft.doubts) == (factors is None)


@pytest.mark.parametrize(
    "names",
    [
        "VP Versuchsleiter Gruppe Bedingung Taste richtig Reaktionszeit Übung",
        "proefpersoon proefleider groep conditie toets goed reactietijd oefening",
        "sujet expérimentateur groupe amorce touche exactitude temps entraînement",
        "sujeto experimentador grupo condición tecla acierto tiempo práctica",
    ],
)
def test_other_languages(names):
    *names, practice = names.split()
    names = dict(zip(["person", "experimenter", "strategy", "prime", "key", "right", "time"], names, strict=True))
    draft = Drafted(renamed(exports.with_practice(experiment(), "part", practice, "test"), part="part", **names))
    assert draft.roles == (names["time"], [names["person"]], [names["strategy"], names["prime"]])
    assert (draft.dataset.account.used, draft.doubts) == (RIGHT_ANSWERS, "")


def test_opensesame_has_a_response_time_beside_its_running_average():
    frame = plain_trials(right="correct").rename(columns={"rt": "response_time"})
    draft = Drafted(frame.assign(avg_rt=frame.groupby("id").response_time.expanding().mean().round().to_numpy()))
    assert draft.dataset.response.tolist() == frame.response_time[frame.correct == 1].tolist()


def test_accuracy_is_known_by_its_labels_or_is_at_least_no_factor():
    frame = plain_trials(right="result")
    draft = Drafted(frame.assign(result=np.where(frame.result, "correct", "incorrect")))
    assert (draft.spec["factors"], draft.dataset.account.used) == (["prime"], RIGHT_ANSWERS)
    draft = Drafted(frame)
    assert (draft.spec["factors"], '"result"' in draft.doubts) == (["prime"], True)
    draft = Drafted(frame.assign(prime=np.where(frame.prime == "related", "correct", "incorrect")))
    assert (draft.spec["factors"], draft.dataset.account.used) == (["prime"], len(frame))


def test_a_short_first_level_of_any_column_is_a_doubt_and_no_factor():
    frame = renamed(exports.with_practice(experiment(), "b", "P", "E"), person="id", b="kind", prime="prime", time="rt")
    draft = Drafted(frame)
    assert (draft.spec["factors"], "where: {kind: {not: P}}" in draft.doubts) == (["prime"], True)


def test_practice_with_negative_trial_numbers():
    frame = plain_trials(position="trial")
    assert Drafted(frame.assign(trial=frame.trial - 5)).dataset.account.used == (frame.trial >= 5).sum()


def test_practice_in_files_of_its_own():
    frame = plain_trials(position="trial")
    for (person, is_practice), rows in frame.groupby(["id", frame.trial <= 6]):
        rows.drop(columns="id").to_csv(f"p{person}_{'practice' if is_practice else 'main'}.csv", index=False)
    draft = Drafted("*.csv")
    assert (draft.spec["factors"], draft.dataset.account.used) == (["prime"], (frame.trial > 6).sum())


@pytest.mark.parametrize(("labels", "rows"), [("related unrelated filler", 160), ("target filler", 160)])
def test_fillers_are_left_out_unless_they_are_the_comparison(labels, rows):
    frame = crossing(id=range(10), trial=range(8), cond=labels.split())
    assert Drafted(frame.assign(rt=noise(len(frame)))).dataset.account.used == rows


def test_ids_that_hold_a_session_are_a_doubt():
    frame = plain_trials()
    draft = Drafted(frame.assign(id=[f"S{person // 2}_{person % 2 + 1}" for person in frame.id]))
    assert '"S0_1", "S0_2" in "id" were taken for different people' in draft.doubts
    assert Drafted(frame.assign(id=[f"S{person % 2}_{person}" for person in frame.id])).doubts == ""


def test_groups_that_come_in_turn_with_the_same_ids_are_a_doubt():
    frame = plain_trials()
    draft = Drafted(frame.assign(id=frame.id % 12, strategy=np.where(frame.id < 12, "imagery", "rote")))
    assert '"strategy" was taken to vary within participants' in draft.doubts


def test_pooled_sessions_are_a_doubt_beside_groups():
    frame = plain_trials(strategy="strategy").assign(session=1 + (experiment().position > 12))
    assert 'The sessions in "session" are pooled' in Drafted(frame).doubts
    assert Drafted(frame.drop(columns="strategy")).doubts == ""


def test_a_column_that_names_the_measure_is_a_doubt():
    frame = crossing(id=range(10), time=["pre", "post"], measure=["anxiety", "cortisol"]).assign(value=noise(40))
    assert "where: {measure: anxiety}" in Drafted(frame).doubts


def test_a_survey_with_nameless_questions_has_doubts():
    frame = exports.qualtrics("liking").rename(columns={"age": "Q9"}).assign(Q10=np.resize([1, 2], 60))
    draft = Drafted(frame)
    assert '"liking". Choose with --response' in draft.doubts
    assert 'Taken: "FL_4_DO", "Q10"' in draft.doubts


def test_a_short_phase_and_a_rare_stimulus_stay_factors():
    frame = plain_trials().assign(
        stage=pd.cut(experiment().position, [0, 4, 14, 24], labels=["habituation", "acquisition", "extinction"]),
        tone=np.where(experiment().right, "standard", "deviant"),
    )
    assert set(Drafted(frame).spec["factors"]) == {"prime", "stage", "tone"}


def test_age_groups_of_equal_size_are_a_factor():
    frame = plain_trials(date="date")
    assert Drafted(frame.assign(age_group=np.where(frame.id < 12, "young", "old"))).spec["between"] == ["age_group"]
    assert Drafted(frame.assign(age_group=np.where(frame.id < 19, "young", "old"))).spec["factors"] == ["prime"]


def test_an_unused_rating_is_a_doubt():
    frame = plain_trials()
    assert '"liking"' in Drafted(frame.assign(liking=np.random.default_rng(1).integers(1, 8, len(frame)))).doubts


@pytest.mark.parametrize(("name", "people", "left"), [("exclude", 3, 21), ("included", 20, 20), ("excluded", 12, 24)])
def test_rows_marked_as_excluded_are_left_out_unless_that_is_the_condition(name, people, left):
    frame = plain_trials()
    assert len(Drafted(frame.assign(**{name: frame.id < people})).dataset.factors["id"].levels) == left
