import numpy as np
import pytest
from scipy.linalg import helmert

from bfmix.jzs.classical.ftests import NoFTest, f_tests
from bfmix.jzs.classical.likelihood import maximum_likelihood
from tests.jzs.dense import crossing, effect, model
from tests.jzs.test_split import grouped

BALANCED = crossing(S=8, A=3, B=2, trial=2)
UNBALANCED = BALANCED.thinned()


# lme4 1.1-31 with REML = FALSE, and lm for the last.
@pytest.mark.parametrize(
    ("data", "terms", "log_likelihood", "parameters"),
    [
        (UNBALANCED, "S A B A:B", -106.136400, 8),
        (UNBALANCED, "S B B:S", -106.499572, 5),
        (UNBALANCED, "S x x:S", -106.685413, 5),
        (crossing(S=8, I=5, A=2).thinned(), "S I A", -88.566679, 5),
        (UNBALANCED, "A x A:x", -112.554669, 7),
    ],
)
def test_maximum_likelihood_matches_r(data, terms, log_likelihood, parameters):
    fit = maximum_likelihood(data.design(model(terms)), list(model(terms)))
    assert (fit.log_likelihood, fit.parameters) == (pytest.approx(log_likelihood, abs=1e-5), parameters)


def table(data, terms):
    return {test.effect: test for test in f_tests(data.design(model(terms)), list(model(terms)))[0]}


def test_a_mixed_design_matches_aov():
    tests = table(BALANCED, "S W A A:W A:S A:S:W")
    expected = {"W": (0.32794, 1, 6, 0.58768), "A": (1.47508, 2, 12, 0.26743), "A:W": (0.18923, 2, 12, 0.83002)}
    for term, row in expected.items():
        test = tests[effect(term)]
        assert (test.f, test.df, test.error_df, test.p) == pytest.approx(row, abs=1e-5)
    assert [tests[effect(term)].error for term in ("W", "A", "A:S")] == [effect("S"), effect("A:S"), None]


def by_regression(y, columns, tested):
    """The F test of some of the columns in the regression of each of y's columns on them all."""

    def residual(x):
        return np.square(y - x @ np.linalg.lstsq(x, y, rcond=None)[0]).sum()

    x, others = np.hstack(list(columns.values())), np.hstack([x for name, x in columns.items() if name != tested])
    df, error_df = columns[tested].shape[1] * y.shape[1], (len(x) - x.shape[1]) * y.shape[1]
    return (residual(others) - residual(x)) / df / (residual(x) / error_df), df, error_df


def test_unequal_groups_get_the_type_three_tests_of_each_persons_means_and_contrasts():
    data = grouped(11, A=3, trial=2)
    tests = table(data, "G z A A:G A:z S A:S A:G:S")
    means, first_rows = data.y.reshape(11, 3, 2).mean(axis=2), slice(None, None, 6)
    columns = {"": np.ones((11, 1))} | {name: data.columns(effect(name))[first_rows] for name in "Gz"}
    for within, scores, error in ("", means.mean(axis=1, keepdims=True), "S"), ("A", means @ helmert(3).T, "A:S"):
        for between in columns:
            if term := ":".join(within + between):
                test = tests[effect(term)]
                assert (test.f, test.df, test.error_df) == pytest.approx(by_regression(scores, columns, between))
                assert test.error == effect(error)
    assert (tests[effect("A:S")].df, tests[effect("A:S")].error_df) == (14, 33)


def test_an_empty_group_leaves_no_type_three_tests():
    with pytest.raises(NoFTest, match="empty"):
        table(grouped(A=2).take(np.arange(2, 18)), "G W G:W A S")


def test_type_two_matches_r():
    tests = table(UNBALANCED, "A B A:B")
    assert np.array([test.f for test in tests.values()]) == pytest.approx([1.12860, 2.34625, 0.38752], abs=1e-5)


@pytest.mark.parametrize(
    ("data", "terms", "reason"),
    [(UNBALANCED, "S A", "same number of rows"), (crossing(S=4, I=3, A=2), "S I A A:S A:I", "no error stratum")],
)
def test_the_reason_is_given_where_there_is_no_test(data, terms, reason):
    with pytest.raises(NoFTest, match=reason):
        table(data, terms)
