import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from bfmix.analyses.init.command import init
from bfmix.analyses.init.examples import example_files, example_names
from bfmix.cli.init import init as command
from bfmix.data.load import load_dataset
from bfmix.errors import BfmixError
from bfmix.spec.load import load_plan


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def crossing(**levels):
    return pd.DataFrame(itertools.product(*levels.values()), columns=list(levels))


def noise(*shape):
    return np.random.default_rng(1).normal(600, 80, shape).round(1)


def trials():
    frame = crossing(subject=range(1, 9), cue=["valid", "invalid"], trial=range(6))
    group = np.where(frame.subject > 4, "old", "young")
    return frame.assign(
        rt=noise(len(frame)), group=group, correct=(frame.trial > 0).astype(int), age=20 + frame.subject
    )


def drafted(frame, **options):
    """The spec's keys, and the data as that spec reads them."""
    frame.to_csv("d.csv", index=False)
    Path("d.yaml").write_text(init("d.csv", **options), encoding="utf-8")
    plan = load_plan("d.yaml")
    return yaml.safe_load(Path("d.yaml").read_bytes()), load_dataset(plan.data, plan.recipe)


def test_trials():
    spec, dataset = drafted(trials())
    assert (spec["response"], spec["random"], spec["between"]) == ("rt", ["subject"], ["group"])
    assert spec["space"] == {"full": "group*cue + subject + cue:subject", "rule": "separate"}
    assert (spec["exclude"], dataset.account.used) == ([{"rows": {"correct": 0}}], 80)


def test_no_slope_without_replicates():
    spec, _ = drafted(crossing(id=range(6), a=["x", "y"], b=["u", "v"]).assign(score=noise(24)))
    assert spec["space"]["full"] == "a*b + id + a:id + b:id"


def test_items_get_slopes_only_for_factors_within_them():
    frame = crossing(participant=range(6), word=[f"w{number}" for number in range(10)])
    frame = frame.assign(rt=noise(60), kind=np.where(frame.word < "w5", "noun", "verb"))
    spec, _ = drafted(frame)
    assert spec["space"]["full"] == "kind + participant + word + kind:participant"


@pytest.mark.filterwarnings("ignore::UserWarning")  # the open choices
def test_like_named_measures_are_not_stacked():
    frame = crossing(species=["a", "b"], sex=["f", "m"], copy=range(10)).drop(columns="copy")
    frame[["bill_length", "bill_depth", "wing", "mass"]] = noise(40, 4)
    spec, _ = drafted(frame.assign(year=2007 + frame.index % 3))
    assert (spec["response"], spec["space"]["full"], "wide" in spec) == ("mass", "species*sex", False)


@pytest.mark.parametrize(
    ("columns", "factors"),
    [(["lo_sit", "hi_sit", "lo_stand", "hi_stand"], 2), (["pre", "post"], 1), (["rt_1", "rt_2", "rt_3"], 1)],
)
@pytest.mark.parametrize("extra", [{}, {"Subject": range(10), "age_years": range(20, 30)}])
def test_wide_files(columns, factors, extra):
    values = noise(10, len(columns))
    _, dataset = drafted(pd.DataFrame(values, columns=columns).assign(**extra))
    assert dataset.response.tolist() == values.ravel().tolist()
    assert sorted(len(factor.levels) for factor in dataset.factors.values())[factors:] == [10]


def test_options_override_the_guesses():
    spec, _ = drafted(trials(), response="trial", random=[], factors="CUE", covariates=["age"])
    assert (spec["response"], spec["space"]["full"], "random" in spec) == ("trial", "cue + age", False)
    marked = [line.split(":")[0] for line in Path("d.yaml").read_text().splitlines() if "# GUESS" in line[1:]]
    assert marked == []


def test_a_wide_pattern_with_a_new_random_factor():
    frame = pd.DataFrame(noise(5, 2), columns=["day1", "day2"])
    spec, dataset = drafted(frame, wide="day{time}", response="mood", random="rat")
    assert (spec["space"]["full"], dataset.account.used) == ("time + rat", 10)


@pytest.mark.parametrize("name", ["no", "a: b # c", "größe [cm]", "x\nmodels: 1", "2", 'say "a"', "a+b", "*", "{x}"])
def test_odd_names_are_quoted(name):
    spec, dataset = drafted(trials().rename(columns={"cue": name}))
    name = name.replace("\n", " ")
    assert spec["factors"] == ["group", name]
    assert dataset.factors[name].levels == ("invalid", "valid")


def test_similar_labels_are_a_marked_guess():
    frame = trials()
    frame.loc[1, "cue"] = "Valid"
    spec, dataset = drafted(frame)
    assert (spec["read"], len(dataset.factors["cue"].levels)) == ({"similar_labels": "merge"}, 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"response": "rtt"}, 'Did you mean "rt"'),
        ({"response": "label"}, "is not a number"),
        ({"random": "cue", "factors": "cue"}, "given twice"),
    ],
)
def test_wrong_options(options, message):
    with pytest.raises(BfmixError, match=message):
        drafted(trials().assign(label=list("abc") * 32), **options)


def test_the_command_never_overwrites():
    trials().to_csv("study.csv", index=False)
    command("study.csv", output=Path("specs/first.yaml"))
    assert load_plan("specs/first.yaml").data.resolve() == Path("study.csv").resolve()
    Path("study.yaml").write_text("mine")
    with pytest.raises(BfmixError, match="never overwrites"):
        command("study.csv")
    assert Path("study.yaml").read_text() == "mine"


@pytest.mark.parametrize("name", example_names())
def test_each_example_finds_its_data_when_copied(name):
    command(example=name)
    plan = load_plan(f"{name}.yaml")
    assert plan.data is None or load_dataset(plan.data, plan.recipe).account.used > 0
    assert all(Path(file).read_bytes() == content for file, content in example_files(name).items())


def test_crossed_random_factors_keep_the_slopes_of_interactions():
    frame = crossing(participant=range(6), word=[f"w{number}" for number in range(12)], a=["x", "y"], b=["u", "v"])
    spec, _ = drafted(frame.assign(rt=noise(len(frame))))
    assert {"a:b:participant", "a:b:word"} <= set(spec["space"]["full"].split(" + "))
    assert "random" not in spec["scales"]  # which would cover the slopes too


def test_a_slope_is_kept_when_each_person_has_only_some_levels():
    frame = crossing(subject=range(12), dose=list("abcd"), trial=range(5))
    frame = frame[(frame.dose.map("abcd".index) + frame.subject) % 4 < 2]
    spec, _ = drafted(frame.assign(rt=noise(len(frame))), factors=["dose"])
    assert spec["space"]["full"] == "dose + subject + dose:subject"


def test_four_factors_keep_their_interactions_and_slopes():
    frame = crossing(subject=range(4), a="xy", b="xy", c="xy", d="xy", trial=range(2))
    spec, _ = drafted(frame.assign(rt=noise(len(frame))), factors=list("abcd"))
    assert {"a*b*c*d", "a:b:c:d:subject"} <= set(spec["space"]["full"].split(" + "))
