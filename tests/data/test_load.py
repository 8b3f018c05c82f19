"""wide, where, transform, aggregate, and the structure of the factors."""

import numpy as np
import pandas as pd
import pytest

from bfmix.data.load import load_dataset, load_groups
from bfmix.errors import DataError

TRIALS = "a,y,ok,block\nu,1,TRUE,01\nv,2,TRUE,2.0\nu,3,FALSE,2\nv,4,TRUE,3\nw,5,TRUE,\nu,late,FALSE,3\n"
WIDE = "id,lo_sit,hi_sit,lo_stand,hi_stand\np1,1,2,3,4\np2,5,,7,8\n"
WIDE_KEYS = {"wide": "{a}_{b}", "factors": ["a", "b"], "random": ["id"]}
RESTARTING = "id,a,y\n1,u,1\n2,u,2\n1,u,3\n1,v,4\n2,v,5\n"


def labels(factor):
    return [factor.levels[code] for code in factor.codes]


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ([("ok", "in", "true")], [1, 2, 4, 5]),
        ([("block", "in", "1", "2")], [1, 2, 3]),
        ([("block", "not", "3")], [1, 2, 3, 5]),
        ([("block", "below", "3")], [1, 2, 3]),
        ([("y", "above", "1"), ("y", "at_most", "5"), ("ok", "not", "false")], [2, 4, 5]),
        ([("block", "at_least", "1"), ("ok", "in", "true")], [1, 2, 4]),
    ],
)
def test_where(load, where, kept):
    dataset = load(TRIALS, where=where)
    assert dataset.response.tolist() == kept
    assert sum(dataset.account.filtered.values()) + dataset.account.used == dataset.account.read == 6


def test_each_filter_has_its_count(load):
    account = load(TRIALS, where=[("ok", "in", "true"), ("a", "not", "w")]).account
    assert account.filtered == {"ok is true": 2, "a is not w": 1}


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        (TRIALS, {"where": [("a", "not", "x")]}, 'no row has "x" in column "a". Its values are "u", "v", "w"'),
        (TRIALS, {"where": [("y", "above", "1")]}, 'd.csv:7: "late"'),
        (TRIALS, {"where": [("block", "above", "9")]}, "no rows are left: block was at most 9 or missing in 6"),
        ("a,y,c\nu,1,x\nv,2,X\nv,2,z\n", {"where": [("c", "not", "x")]}, "read.similar_labels"),
        ("a,y\nu,1\nv,1\n", {}, 'the response "y" is constant'),
        ("a,y\nu,0.1\nu,0.2\nv,0.15\n", {"aggregate": "mean"}, 'the response "y" is constant'),
        ("a,y\nu,1\nu,2\nv,\n", {}, 'the factor "a" has only one level, "u"'),
        ("a,y,x\nu,1,3\nv,2,3\n", {"covariates": ["x"]}, 'the covariate "x" is constant'),
        ("a,y\nu,1\n\nv,0\n", {"transform": "log"}, 'd.csv:4: the transform "log" needs values above 0'),
        ("a,y\nu,0\nv,-1\n", {"transform": "sqrt"}, "d.csv:3:"),
        ("a,y\nu,1\nv,-1\n", {"transform": "inverse"}, "d.csv:3:"),
        (RESTARTING, {"random": ["id"], "between": ("a",)}, "nested: {id: a}"),
        (WIDE.replace("7", "x"), WIDE_KEYS, 'd.csv:3: "x" in column "lo_stand"'),
        ("id,lo_a,hi_a,lo_b,hi_b,age_years\n1,1,2,3,4,5\n", WIDE_KEYS, '"age_years" shares no level'),
        ("id,lo_a,hi_a,lo_b\n1,1,2,3\n", WIDE_KEYS, "not a complete crossing"),
        (WIDE.replace("id", "ids"), WIDE_KEYS, 'no column "id". Did you mean "ids"?'),
        ("a,y,t\nu,1,1\nv,2,\n", {"extra": ["t"]}, 'd.csv:3: column "t" has no value'),
        ("a,y,t\nu,1,01/02/2024\nv,2,02/01/2024\n", {"extra": ["t"]}, "cannot be ordered"),
    ],
)
def test_faults_are_named(refusal, content, keys, message):
    assert message in refusal(content, **keys)


def test_wide(load):
    dataset = load(WIDE, **WIDE_KEYS)
    assert dataset.response.tolist() == [1, 2, 3, 4, 5, 7, 8]
    assert labels(dataset.factors["a"]) == ["lo", "hi", "lo", "hi", "lo", "lo", "hi"]
    assert labels(dataset.factors["b"])[:4] == ["sit", "sit", "stand", "stand"]
    assert labels(dataset.factors["id"]) == ["p1"] * 4 + ["p2"] * 3
    account = dataset.account
    assert (account.read, account.stacked, account.missing, account.used) == (2, 8, {"y": 1}, 7)
    assert account.wide_columns == ("lo_sit", "hi_sit", "lo_stand", "hi_stand")


def test_listed_wide_columns_without_an_id(load):
    wide = {"pre": {"day": "0"}, "post": {"day": "7"}}
    dataset = load("PRE,POST,x\n1,2,0\n3,4,0\n", wide=wide, factors=[], covariates=["day"], random=["person"])
    assert dataset.covariates["day"].tolist() == [0, 7, 0, 7]
    assert labels(dataset.factors["person"]) == ["1", "1", "2", "2"]


@pytest.mark.parametrize(("transform", "values"), [("log", [0, np.log(4)]), ("sqrt", [1, 2]), ("inverse", [-1, -0.25])])
def test_transform(load, transform, values):
    assert load("a,y\nu,1\nv,4\n", transform=transform).response.tolist() == values


@pytest.mark.parametrize("statistic", ["mean", "median"])
def test_aggregate_follows_the_transform(recipe, statistic):
    chance = np.random.default_rng(1)
    frame = pd.DataFrame({"id": chance.integers(5, size=200), "a": chance.integers(2, size=200)})
    frame[["y", "x"]] = chance.lognormal(size=(200, 2))
    keys = recipe(random=["id"], covariates=["x"], transform="log", aggregate=statistic)
    dataset = load_dataset(frame, keys)
    cells = list(zip(labels(dataset.factors["id"]), labels(dataset.factors["a"]), strict=True))
    assert cells == list(dict.fromkeys(zip(map(str, frame.id), map(str, frame.a), strict=True)))
    for (person, level), y, x in zip(cells, dataset.response, dataset.covariates["x"], strict=True):
        rows = frame[(frame.id == int(person)) & (frame.a == int(level))]
        average = getattr(np, statistic)
        assert (y, x) == pytest.approx((average(np.log(rows.y)), average(rows.x)), rel=1e-12)
    assert (dataset.account.aggregated, dataset.account.used) == (200, 10)


def test_nested_ids_name_different_people(load):
    assert load(RESTARTING, random=["id"]).between == {"id": ()}
    dataset = load(RESTARTING, random=["id"], nested={"id": ("a",)}, between=("a",))
    assert labels(dataset.factors["id"]) == ["u/1", "u/2", "u/1", "v/1", "v/2"]
    assert dataset.between == {"id": ("a",)}


def test_nesting_is_inherited(load):
    content = "school,room,pupil,y\n1,1,1,1\n2,1,1,2\n2,2,1,3\n"
    nested = {"pupil": ("room",), "room": ("school",)}
    dataset = load(content, factors=[], random=["school", "room", "pupil"], nested=nested)
    assert dataset.factors["pupil"].levels == ("1/1/1", "2/1/1", "2/2/1")


def test_extra_columns_are_in_ascending_order(load):
    content = "a,y,t\nu,1,10\nv,5,9.5\nu,3,-1\n"
    assert load(content, extra=["t"]).extra["t"].codes.tolist() == [2, 1, 0]
    assert labels(load(content, extra=["t"], aggregate="mean").extra["t"]) == ["-1", "9.5"]


def test_a_bad_group_does_not_lose_the_others(save, recipe):
    path = save("lab,a,y\nb,u,1\na,u,x\nb,v,2\na,v,3\nc,u,5\nc,v,6\n,u,7\npilot,u,1\n")
    groups = dict(load_groups(path, recipe(where=[("lab", "not", "pilot")]), "lab"))
    assert list(groups) == ["a", "b", "c"]
    assert isinstance(groups["a"], DataError)
    assert "d.csv:3" in str(groups["a"])
    assert (groups["b"].response.tolist(), groups["c"].response.tolist()) == ([1, 2], [5, 6])
    assert groups["b"].account.read == 2
    assert "belong to no group" in groups["b"].warnings[0]
