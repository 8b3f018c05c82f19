import pandas as pd
import pytest

from bfmix.data.load import load_dataset

BINOMIAL = {"family": "binomial"}
COUNTS = {"family": "binomial", "out_of": "n"}


def trials(*values):
    return "a,y\n" + "".join(f"{'uv'[row % 2]},{value}\n" for row, value in enumerate(values))


def counts(*rows):
    return "a,y,n\n" + "".join(f"{'uv'[row % 2]},{values}\n" for row, values in enumerate(rows))


@pytest.mark.parametrize(
    ("values", "success"),
    [
        (("1", "0", "0", "1"), None),
        (("1.0", "0", "0.0", "1"), None),
        (("TRUE", "false", "False", "true"), None),
        (("0", "1", "1", "0"), "0"),
        (("2", "1", "1", "2.0"), "2"),
        (("hit", "miss", "miss", "hit"), "hit"),
        (("FALSE", "TRUE", "TRUE", "FALSE"), "false"),
    ],
)
def test_single_trials_become_ones_and_zeros(load, values, success):
    dataset = load(trials(*values), success=success, **BINOMIAL)
    assert (dataset.response.tolist(), dataset.trials, dataset.successes) == ([1, 0, 0, 1], None, 2)


@pytest.mark.parametrize("dtype", [bool, "boolean", int, float, "category"])
def test_a_frame_may_hold_any_type(recipe, dtype):
    frame = pd.DataFrame({"a": list("uvuv"), "y": pd.Series([1, 0, 0, 1]).astype(dtype)})
    assert load_dataset(frame, recipe(**BINOMIAL)).response.tolist() == [1, 0, 0, 1]


def test_missing_trials_are_dropped_and_not_counted_as_failures(load):
    dataset = load(trials("yes", "no", "", "NA", "N/A", "yes"), success="yes", **BINOMIAL)
    assert (dataset.response.tolist(), dataset.account.missing) == ([1, 0, 1], {"y": 3})


def test_counts_become_proportions_with_their_trials(load):
    dataset = load(counts("3,4", "0,0", "5,10", "0,2", "1,"), **COUNTS)
    assert (dataset.response.tolist(), dataset.trials.tolist()) == ([0.75, 0.5, 0], [4, 10, 2])
    assert (dataset.successes, dataset.observations, dataset.account.missing) == (8, 16, {"n": 2})


def test_wide_counts_share_their_number_of_trials(load):
    dataset = load("n,y_u,y_v\n10,3,4\n20,5,20\n", wide="y_{a}", **COUNTS)
    assert dataset.response.tolist() == [0.3, 0.4, 0.25, 1]


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        (trials(0, 1, 1, 2), BINOMIAL, 'd.csv:5: column "y" has "2" beside "0", "1"'),
        (trials(1, 1, -1, 0), BINOMIAL, 'd.csv:4: column "y" has "-1"'),
        (trials(0, 1, 0.5), BINOMIAL, 'd.csv:4: column "y" has "0.5"'),
        (trials("late", "no", "yes", "no"), {**BINOMIAL, "success": "yes"}, 'd.csv:2: column "y" has "late"'),
        (trials("no", "yes"), BINOMIAL, "as in `success: yes`"),
        (trials(1, 2), BINOMIAL, "as in `success: 2`"),
        (trials("correct", "error"), BINOMIAL, "`success: error` or `success: correct`"),
        (trials(0.5, 0.75, 0.9), BINOMIAL, "A proportion will not do"),
        (trials(7, 9, 12), BINOMIAL, "name the trials with `out_of`"),
        (trials("no", "yes"), {**BINOMIAL, "success": "yess"}, 'Did you mean "yes"?'),
        (trials(0, 0, 0), BINOMIAL, 'd.csv:2: "y" has no successes'),
        (trials(1, 1, 1), BINOMIAL, 'd.csv:2: "y" has no failures'),
        (counts("0,4", "0,5"), COUNTS, 'd.csv:2: "y" has no successes'),
        (counts("3,4", "6,5"), COUNTS, 'd.csv:3: column "y" counts 6 successes, but "n" only 5 trials'),
        (counts("3,4", "1,0"), COUNTS, 'd.csv:3: column "y" counts 1 successes'),
        (counts("3,4", "-1,5"), COUNTS, 'd.csv:3: the count -1 in column "y" is negative'),
        (counts("0.75,4", "1,5"), COUNTS, 'd.csv:2: the count 0.75 in column "y" is not a whole number'),
        (counts("3,4", "1,5.5"), COUNTS, 'd.csv:3: the count 5.5 in column "n" is not a whole number'),
        (counts("3,4", "1,many"), COUNTS, 'd.csv:3: "many" in column "n" is not a number'),
        (trials(1, 2), COUNTS, 'no column "n"'),
    ],
)
def test_bad_responses_are_named_by_their_line(refusal, content, keys, message):
    assert message in refusal(content, **keys)


@pytest.mark.parametrize(
    ("values", "advice"),
    [
        ((0, 1, 1, 0), "Add `family: binomial` for a logistic model"),
        ((1, 2, 2, 1), "Add `family: binomial` and `success: 2`"),
        (("no", "yes", "", "no"), "as in `success: yes`"),
        (("True", "False"), "Add `family: binomial` for a logistic model. "),
    ],
)
def test_a_response_with_two_values_needs_a_family(refusal, values, advice):
    message = refusal(trials(*values), family=None)
    assert advice in message and "`family: normal`" in message


def test_it_is_the_fitted_response_that_counts(load, refusal):
    rows = "a,y\nu,0\nu,0\nv,0\nv,1\nw,1\nw,1\n"
    assert load(rows, family=None, aggregate="mean").response.tolist() == [0, 0.5, 1]
    assert "needs a `family`" in refusal(trials(0, 1, 9, 9), family=None, where=[("y", "below", "9")])


@pytest.mark.parametrize("usual", [["15,20"] * 12, ["15,20", "9,18", "19,19"] * 4])
@pytest.mark.parametrize("coded", [["999,999"], ["12,999"], ["99,99"] * 3])
def test_a_code_for_a_missing_number_of_trials_stops_the_run(load, refusal, usual, coded):
    content, code = counts(*usual, *coded), coded[0].split(",")[1]
    assert refusal(content, **COUNTS).startswith(f'd.csv:14: column "n" has {code} in')
    assert load(content, read={"missing": (code,)}, **COUNTS).account.used == 12


@pytest.mark.parametrize("rows", [["70,99", "20,33"] * 6, ["70,99", *["80,100"] * 11], ["70,88", *["20,22"] * 11]])
def test_a_real_number_of_trials_is_no_code(load, rows):
    assert load(counts(*rows), **COUNTS).warnings == ()
