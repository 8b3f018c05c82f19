"""The steps that make and label columns: `read.file_name`, `derive` and `levels`."""

import pandas as pd
import pytest

from bfmix.data.file_names import fields_of
from bfmix.data.load import load_dataset
from bfmix.errors import DataError
from bfmix.spec.load import load_plan

SPEC = {"response": "rt", "factors": ["cond"], "random": ["id"], "space": "cond + id"}
BY_NAME = {"file_name": "P{id}_s{session}.csv"}


def load(source, **keys):
    return load_dataset(source, load_plan(SPEC | keys).recipe)


def labels(dataset, name):
    factor = dataset.factors[name]
    return [factor.levels[code] for code in factor.codes]


@pytest.fixture
def sessions(save):
    for number, name in enumerate(["P1_s1", "P1_s2", "P10_s1", "P2_s1"]):
        save(f"cond,rt\na,{number}1\nb,{number}2\n", f"raw/{name}.csv")
    return "raw/*.csv"


@pytest.mark.parametrize(
    ("pattern", "name", "fields"),
    [
        ("P{id}_s{session}.csv", "raw/p07_S2.CSV", {"id": "07", "session": "2"}),
        ("P{id}.csv", "P7.csv.gz", {"id": "7"}),
        ("P{id}", "P7.csv", {"id": "7"}),
        ("{id}_*.csv", "7_stroop_2024-01-31.csv", {"id": "7"}),
        ("{group}/s({id}).csv", "raw/drug/s(7).csv", {"group": "drug", "id": "7"}),
        ("P{id}.csv", "merged.csv", None),
        ("P{id}.csv", "P7.txt", None),
    ],
)
def test_fields_of_a_name(pattern, name, fields):
    assert fields_of(pattern, name) == fields


def test_columns_come_from_the_names_of_files(sessions):
    dataset = load(sessions, read=BY_NAME, where={"session": 1})
    people = dict(zip(dataset.response.tolist(), labels(dataset, "id"), strict=True))
    assert people == {1: "1", 2: "1", 21: "10", 22: "10", 31: "2", 32: "2"}


def test_a_file_that_does_not_fit_is_named(sessions, save):
    save("cond,rt\na,1\n", "raw/pilot.csv")
    with pytest.raises(DataError, match=r"pilot\.csv: the name of this file does not fit"):
        load(sessions, read=BY_NAME)


def test_a_new_column_may_not_hide_one_in_the_data(sessions):
    with pytest.raises(DataError, match=r'already have a column "cond", and `read\.file_name`'):
        load(sessions, read={"file_name": "P{id}_s{cond}.csv"})
    with pytest.raises(DataError, match='already have a column "cond", and `derive`'):
        load(sessions, read=BY_NAME, derive={"cond": {"previous": "rt"}})


def test_a_frame_holds_the_fields_as_columns():
    rows = pd.DataFrame({"id": [1, 1, 2], "cond": list("aba"), "rt": [1, 2, 3]})
    assert load(rows, read=BY_NAME).account.used == 3
    with pytest.raises(DataError, match="no file name"):
        load(rows.drop(columns="id"), read=BY_NAME)


def test_file_names_go_with_wide_files(save):
    save("a,b\n1,2\n", "w/P1_s1.csv")
    save("a,b\n3,4\n", "w/P2_s1.csv")
    assert labels(load("w/*.csv", read=BY_NAME, wide="{cond}"), "id") == ["1", "1", "2", "2"]


def previous(sessions, within):
    derive = {"before": {"previous": "rt", "within": within}}
    return load(sessions, read=BY_NAME, derive=derive, covariates=["before"])


@pytest.mark.parametrize("within", [["id", "session"], ["file"]])
def test_the_first_row_of_a_group_has_no_previous_one(sessions, within):
    dataset = load(
        sessions, read=BY_NAME, derive={"before": {"previous": "rt", "within": within}}, exclude={"rows": {"before": 1}}
    )
    assert sorted(dataset.response) == [1, 11, 12, 21, 22, 31, 32] and not dataset.warnings


def test_a_previous_row_in_another_file_or_person_is_warned_of(sessions):
    across_files = previous(sessions, ["id"])
    assert (across_files.response - across_files.covariates["before"]).tolist() == [1, 9, 1, 1, 1]
    assert "1 of its values from another file, first at P1_s2.csv:2" in across_files.warnings[0]
    assert 'from another level of "id"' in previous(sessions, []).warnings[0]


def test_the_previous_row_may_be_one_that_is_filtered_out():
    rows = pd.DataFrame({"id": [1, 2] * 4, "cond": list("aannbbaa"), "rt": range(8)})
    derive = {"twice": {"previous": "before", "within": "id"}, "before": {"previous": "cond", "within": "id"}}
    dataset = load(rows, derive=derive, where={"cond": {"not": "n"}}, factors=["cond", "before", "twice"])
    assert (labels(dataset, "before"), labels(dataset, "twice")) == (list("nnbb"), list("aann"))


def test_same_ignores_spelling_and_is_empty_beside_a_missing_value(save):
    path = save("id,word,ink,rt\n1,RED,red,1\n1,red,blue,2\n2,1.0,1,3\n2,,,4\n2,red,NA,5\n")
    dataset = load(path, derive={"cond": {"same": ["word", "ink"]}})
    assert labels(dataset, "cond") == ["true", "false", "true"] and dataset.account.missing == {"cond": 2}


def test_a_missing_code_of_zero_does_not_make_false_missing(save):
    path = save("id,word,ink,rt\n1,red,red,1\n1,red,blue,2\n2,red,blue,3\n2,red,red,0\n")
    assert load(path, read={"missing": 0}, derive={"cond": {"same": ["word", "ink"]}}).account.missing == {"rt": 1}


@pytest.mark.parametrize(
    ("levels", "success"),
    [({1: 0, 2: 1, 3: 1, 0: 0}, None), ({0: "wrong", 1: "wrong", 2: "right", 3: "right"}, "right")],
)
def test_levels_recode_a_binomial_response(levels, success):
    rows = pd.DataFrame({"id": [1, 1, 2, 2], "cond": list("abab"), "rt": [0, 1, 2, 3]})
    assert load(rows, family="binomial", success=success, levels={"rt": levels}).response.tolist() == [0, 0, 1, 1]


def test_columns_that_never_agree_are_warned_of(save):
    path = save("id,cond,word,ink,rt\n1,a,red,r,1\n1,b,red,b,2\n2,a,blue,b,3\n")
    assert "never true" in load(path, derive={"match": {"same": ["word", "ink"]}}).warnings[0]


CODED = pd.DataFrame({"id": [1, 2] * 4, "cond": ["0", "0", "1", "1.0", "2", "2", "3", ""], "rt": range(8)})


def test_levels_label_merge_and_order():
    dataset = load(CODED, levels={"cond": {3: "late", 0: "early", 1: "mid", 2: "late", 9: "never"}})
    assert labels(dataset, "cond") == ["early", "early", "mid", "mid", "late", "late", "late"]
    assert dataset.factors["cond"].shown_levels == ("late", "early", "mid")


@pytest.mark.parametrize(("value", "left"), [("late", 4), (3, 6), ("3.0", 6), ("never", 7)])
def test_a_filter_takes_a_label_or_a_code(value, left):
    levels = {"cond": {0: "early", 1: "mid", 2: "late", 3: "late", 9: "never"}}
    assert load(CODED, levels=levels, where={"cond": {"not": value}}).account.used == left


def test_a_label_outranks_a_code_and_bounds_see_labels_that_are_numbers():
    levels = {"cond": {0: 1, 1: 2, 2: 3, 3: 4}}
    assert load(CODED, levels=levels, where={"cond": [1, 2]}).response.tolist() == [0, 1, 2, 3]
    assert load(CODED, levels=levels, where={"cond": {"below": 3}}).response.tolist() == [0, 1, 2, 3]


def test_a_level_that_is_left_but_not_listed_is_refused():
    levels = {"cond": {0: 2, 1: 3}}
    with pytest.raises(DataError, match='row 4: column "cond" has "2", but `levels` lists only "0", "1"'):
        load(CODED, levels=levels)
    assert load(CODED, levels=levels, where={"rt": {"below": 4}}).account.used == 4


def test_levels_may_merge_spellings():
    rows = pd.DataFrame({"id": [1, 2, 1, 2], "cond": ["Pre", "pre", "post", "post"], "rt": range(4)})
    dataset = load(rows, levels={"cond": {"Pre": "pre", "pre": "pre", "post": "post"}})
    assert dataset.factors["cond"].shown_levels == ("pre", "post")


TIMES = ["pre", "2m", "10m"]


def test_an_ordered_categorical_gives_the_order():
    rows = pd.DataFrame({"id": [1, 2, 1, 2], "cond": ["10m", "pre", "2m", None], "rt": range(4)})
    shown = [
        load(rows.astype({"cond": pd.CategoricalDtype(TIMES, ordered)})).factors["cond"].shown_levels
        for ordered in (True, False)
    ]
    assert shown == [("pre", "2m", "10m"), ("2m", "10m", "pre")]


def test_spss_codes_give_the_order_unless_levels_do(tmp_path):
    pyreadstat = pytest.importorskip("pyreadstat")
    rows = pd.DataFrame({"id": [1.0, 2, 1], "cond": [3.0, 1, 2], "rt": [1.0, 2, 3]})
    path = tmp_path / "d.sav"
    pyreadstat.write_sav(rows, path, variable_value_labels={"cond": dict(enumerate(TIMES, 1))})
    factor = load(path).factors["cond"]
    assert factor.shown_levels == tuple(TIMES) and factor.aliases["1"] == "pre"
    relabelled = load(path, levels={"cond": {3: "after", "2m": "after", 1: "before"}})
    assert relabelled.factors["cond"].shown_levels == ("after", "before")
