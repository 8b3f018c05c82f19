"""The rules under `exclude`, against the same steps in pandas."""

import numpy as np
import pandas as pd
import pytest

from bfmix.data.load import load_dataset
from bfmix.errors import DataError
from bfmix.spec.load import load_plan

SPEC = {"response": "rt", "factors": ["cond"], "random": ["id"], "space": "cond + id"}


def load(rows, *rules, **keys):
    return load_dataset(rows, load_plan(SPEC | {"exclude": list(rules)} | keys).recipe)


def names(dataset, rule=0):
    return [unit.name for unit in dataset.account.exclusions[rule].units]


def table(text):
    header, *lines = (line.split(",") for line in text.split())
    return pd.DataFrame(lines, columns=header)


def messy(seed):
    rng = np.random.default_rng(seed)
    person, block, _ = np.indices((14, 3, 24)).reshape(3, -1)
    size = len(person)
    rows = pd.DataFrame(
        {
            "id": person,
            "block": block,
            "cond": rng.integers(3, size=size),
            "correct": (rng.random(size) < rng.uniform(0.7, 1, 14)[person]).astype(float),
            "rt": rng.lognormal(6, 0.4, size).round(),
        }
    )
    for column in "correct", "rt", "cond":
        rows[column] = rows[column].mask(rng.random(size) < 0.03)
    return rows.sample(frac=1, random_state=seed).reset_index(drop=True)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("spread", ["sd", "mad"])
def test_all_the_steps_agree_with_pandas(seed, spread):
    rows = messy(seed)
    dataset = load(
        rows,
        {"each": "id", "mean": {"correct": {"below": 0.78}}},
        {"rows": {"correct": 0}},
        {"rows": {"before": 0}},
        {"outliers": "rt", spread: 2, "within": ["id", "cond"]},
        {"each": "id", "rows_per_cell": {"below": 12}},
        derive={"before": {"previous": "correct", "within": ["id", "block"]}},
        levels={"cond": {0: "easy", 1: "neutral", 2: "hard"}},
        where={"cond": {"not": "neutral"}},
        transform="log",
    )

    def outliers(left):
        def by_cell(values, statistic):
            return values.groupby([left["id"], left["cond"]]).transform(statistic)

        if spread == "sd":
            return (left["rt"] - by_cell(left["rt"], "mean")).abs() > 2 * by_cell(left["rt"], "std")
        distance = (left["rt"] - by_cell(left["rt"], "median")).abs()
        return distance > 2 * 1.4826 * by_cell(distance, "median")

    def too_few(left):
        counts = left.groupby(["id", "cond"])["rt"].count().unstack(fill_value=0)
        return left["id"].map(counts.min(axis=1)) < 12

    left = rows.assign(before=rows.groupby(["id", "block"])["correct"].shift()).query("cond != 1")
    removed = []
    for rule in (
        lambda left: left.groupby("id")["correct"].transform("mean") < 0.78,
        lambda left: left["correct"] == 0,
        lambda left: left["before"] == 0,
        outliers,
        too_few,
    ):
        hit = rule(left)
        removed.append(int(hit.sum()))
        left = left[~hit]
    left = left.dropna(subset=["rt", "cond"])

    account = dataset.account
    assert [each.rows for each in account.exclusions] == removed and all(removed)
    assert dataset.response.tolist() == np.log(left["rt"]).tolist()
    assert sum(account.filtered.values()) + account.excluded + account.incomplete + account.used == account.read
    analysed = [member.name for member in account.rosters["id"] if member.lost_at is None]
    assert analysed == list(map(str, sorted(left["id"].unique()))) and len(account.rosters["id"]) == 14


ACCURACY = table("""id,cond,ok,rt
    1,a,TRUE,1 1,b,true,2 1,a,TRUE,3 1,b,FALSE,4
    2,a,TRUE,5 2,b,TRUE,6 2,a,FALSE, 2,b,FALSE,
    3,a,TRUE,7 3,b,TRUE,8 3,a,,9 3,b,,10""")


def test_a_trial_without_a_time_counts_towards_accuracy_and_one_without_a_score_does_not():
    dataset = load(ACCURACY, {"each": "id", "mean": {"ok": {"below": 0.75}}})
    (unit,) = dataset.account.exclusions[0].units
    assert (unit.name, unit.value, unit.rows) == ("2", 0.5, 4)
    assert 'could not judge 2 of the rows used, since they have no value in "ok"' in dataset.warnings[0]


def test_a_mean_takes_the_numbers_that_levels_give():
    rows = ACCURACY.assign(ok=ACCURACY["ok"].str.upper().replace({"TRUE": "hit", "FALSE": "miss"}))
    rule = {"each": "id", "mean": {"ok": {"below": 0.75}}}
    assert names(load(rows, rule, levels={"ok": {"hit": 1, "miss": 0}})) == ["2"]
    with pytest.raises(DataError, match="`levels` can give each word a number"):
        load(rows, rule)


def test_a_rule_for_rows_needs_all_its_filters_and_a_missing_value_meets_no_bound():
    dataset = load(ACCURACY, {"rows": {"cond": "a", "rt": {"below": 4}}})
    assert (dataset.account.excluded, dataset.account.incomplete) == (2, 2)


def test_text_in_an_excluded_row_is_no_obstacle():
    rows = ACCURACY.assign(rt=ACCURACY["rt"].replace("", "timeout"))
    assert load(rows, {"rows": {"ok": False}}, {"outliers": "rt", "sd": 3}).account.used == 9


@pytest.mark.parametrize("spread", ["sd", "mad"])
def test_a_group_without_spread_loses_nothing(spread):
    times = [0.1] * 7 + [9] + [1, 2, 3, 4, 5]
    rows = pd.DataFrame({"id": [1] * 7 + [2] + [3] * 5, "cond": ["a", "b"] * 6 + ["a"], "rt": times})
    assert load(rows, {"outliers": "rt", spread: 0.5, "within": "id"}).response.tolist() == [0.1] * 7 + [9, 3]


def test_a_mad_of_zero_spares_even_a_far_value():
    rows = pd.DataFrame({"id": [1, 1, 1, 2, 2], "cond": list("ababa"), "rt": [5, 5, 5, 7, 900]})
    assert load(rows, {"outliers": "rt", "mad": 3}).account.excluded == 0


def test_each_person_needs_only_the_cells_of_their_own_group():
    rows = table("""id,group,cond,rt
        1,x,a,1 1,x,b,2 2,x,a,3 2,x,a,4 3,x,a,5 3,x,b,
        4,y,a,6 4,y,b,7 5,y,a,8 5,y,b,9""")
    dataset = load(rows, {"each": "id", "rows_per_cell": {"below": 1}}, factors=["group", "cond"])
    assert names(dataset) == ["2", "3"]
    lost = [(member.groups["group"], member.rule) for member in dataset.account.rosters["id"]]
    assert lost == [("x", None), ("x", 1), ("x", 1), ("y", None), ("y", None)]


def test_a_level_that_an_earlier_rule_removed_is_not_a_missing_cell():
    rows = table("id,cond,rt 1,a,1 1,b,2 1,c,3 2,a,4 2,b,5")
    assert names(load(rows, {"rows": {"cond": "c"}}, {"each": "id", "rows_per_cell": {"at_most": 0}}), 1) == []


def test_ids_that_restart_in_each_group_are_different_people():
    rows = table("id,cond,rt 1,a,1 2,a,2 1,b,30 2,b,4")
    dataset = load(rows, {"each": "id", "mean": {"rt": {"above": 10}}}, nested={"id": "cond"})
    assert names(dataset) == ["b/1"] and dataset.factors["id"].levels == ("a/1", "a/2", "b/2")


def test_the_roster_says_which_step_took_each_person():
    rows = table("id,cond,ok,rt 1,a,1,1 1,b,1,2 2,a,0,3 2,b,0,4 3,a,1, 4,a,1,5 5,a,1,6 5,b,0,7")
    members = load(rows, {"rows": {"ok": 0}}, where={"id": {"not": 4}}).account.rosters["id"]
    assert [member.lost_at for member in members] == [None, "exclude", "missing", "where", None]


WIDE = table("age,pre_rt,mid_rt,post_rt 20,1,2,3 17,4,5,6 30,7,,9 40,10,11,12 50,13,14,15")


def test_rules_apply_to_wide_data_once_they_are_stacked():
    rules = {"rows": {"age": {"below": 18}}}, {"each": "id", "rows_per_cell": {"below": 1}}
    assert load(WIDE, *rules, wide="{cond}_rt").factors["id"].levels == ("1", "4", "5")


def test_a_rule_may_name_a_wide_column():
    rule = {"rows": {"pre_rt": {"above": 12}}}
    listed = load(WIDE, rule, wide={f"{time}_rt": {"cond": time} for time in ("pre", "mid", "post")})
    assert (listed.account.excluded, len(listed.factors["cond"].levels)) == (3, 3)
    assert '"pre_rt" fits the wide pattern, but was not stacked' in load(WIDE, rule, wide="{cond}_rt").warnings[0]


def test_a_rule_that_removes_nothing_is_still_accounted_for():
    dataset = load(ACCURACY, {"rows": {"id": 99}})
    assert [each.rows for each in dataset.account.exclusions] == [0]
    assert 'names "99", but no row has that in column "id"' in dataset.warnings[0]


@pytest.mark.parametrize("test", [{"ok": 0}, {"ok": "flase"}, {"id": False}])
def test_a_value_that_must_be_a_slip_is_refused(test):
    with pytest.raises(DataError, match="no row has"):
        load(ACCURACY, {"rows": test})


def test_a_rule_that_removes_everything_is_named():
    with pytest.raises(
        DataError, match="no rows are left: 12 went with the participants whose mean of ok was below 75"
    ):
        load(ACCURACY, {"each": "id", "mean": {"ok": {"below": 75}}}, {"outliers": "rt", "sd": 3})


def test_a_column_that_only_flags_some_rows_draws_no_warning():
    dataset = load(table("id,cond,note,rt 1,a,,1 1,b,,2 2,a,,3 2,b,cough,4"), {"rows": {"note": "cough"}})
    assert dataset.account.excluded == 1 and not dataset.warnings


@pytest.mark.parametrize(
    ("bound", "excluded"),
    [
        ({"below": 0.7}, []),
        ({"at_most": 0.8}, ["0", "1"]),
        ({"above": 0.8}, ["2", "3"]),
        ({"at_least": 0.9}, ["2", "3"]),
    ],
)
def test_a_mean_that_equals_its_bound_is_not_moved_by_rounding(bound, excluded):
    row = np.arange(96)
    rows = pd.DataFrame({"id": row // 24, "cond": row % 2, "rt": row, "score": np.repeat([0.7, 0.8, 0.9, 1], 24)})
    assert names(load(rows, {"each": "id", "mean": {"score": bound}})) == excluded


def test_a_row_exactly_on_the_limit_is_no_outlier():
    offsets = [-0.1, *[0] * 7, 0.1]  # their SD is 0.05
    times = np.add.outer(np.arange(300, 400) / 1000, offsets).round(3).ravel()
    rows = pd.DataFrame({"id": np.arange(900) // 9, "cond": np.arange(900) % 2, "rt": times})
    for limit, removed in (2, 0), (1.999, 200):
        assert load(rows, {"outliers": "rt", "sd": limit, "within": "id"}).account.excluded == removed


@pytest.mark.parametrize(
    ("values", "earlier_rules", "span"),
    [
        ([2, 2, 2, 1], [], "1 to 2"),
        ([18, 20, 9, 12], [], "9 to 20"),
        ([1, 1, 1, 1, 1, 1, 1, -1], [], "-1 to 1"),
        ([1, 1, 1, 1, 1, 1, 1, -1], [{"rows": {"score": -1}}], None),
        ([1, 1, 1, 0], [], None),
        ([0.5, 1.2, 0.9, 0.7], [], None),
    ],
)
def test_a_bound_for_proportions_on_counts_or_codes_gets_a_warning(values, earlier_rules, span):
    row = np.arange(32)
    rows = pd.DataFrame({"id": row // 8, "cond": row % 2, "rt": row, "score": np.resize(values, 32)})
    warnings = load(rows, *earlier_rules, {"each": "id", "mean": {"score": {"below": 0.7}}}).warnings
    assert len(warnings) == (span is not None)
    assert all(f'"score" holds whole numbers from {span},' in warning for warning in warnings)
