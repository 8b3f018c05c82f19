import numpy as np
import pytest
from pytest import approx

from bfmix.models.averaging import Averaging
from bfmix.models.terms import Model, Variables

VARIABLES = Variables(factors=("A", "B"), random=("S",))
TWO_WAY = ["", "A", "B", "A B", "A B AB"]
BF = np.array([1.0, 4, 0.5, 3, 9])
PRIOR = np.array([0.4, 0.1, 0.2, 0.05, 0.25])
ERROR = np.array([0, 1, 2, 3, 4]) * 1e-3
A, AB = frozenset("A"), frozenset("AB")


def space(formulas=TWO_WAY, priors=PRIOR):
    pairs = zip(formulas, priors, strict=True)
    return Averaging([Model(text, frozenset(map(frozenset, text.split())), prior) for text, prior in pairs], VARIABLES)


def odds(averaging, sides, log_bf, error=0.0):
    return averaging.odds(sides, averaging.log_posterior(np.asarray(log_bf, float)), error)


def propagated(function, log_bf):
    """The error of function(log_bf), by finite differences."""
    slopes = [(function(log_bf + step) - function(log_bf - step)) / 2e-6 for step in np.eye(len(log_bf)) * 1e-6]
    return np.sqrt(sum((slope * error) ** 2 for slope, error in zip(slopes, ERROR, strict=True)))


def test_posterior_and_bf_m_follow_bayes_rule():
    posterior = BF * PRIOR / (BF @ PRIOR)
    assert np.exp(space().log_posterior(np.log(BF))) == approx(posterior)
    log_bf_m, error = space().model_odds(np.log(BF), ERROR)
    assert np.exp(log_bf_m) == approx(posterior / (1 - posterior) / (PRIOR / (1 - PRIOR)))
    assert error == approx(propagated(lambda log_bf: space().model_odds(log_bf, ERROR)[0], np.log(BF)))


def test_inclusion_is_posterior_odds_over_prior_odds():
    found = odds(space(), space().inclusion(A), np.log(BF))
    assert (found.prior_h1, found.prior_h0) == approx((0.4, 0.6))
    assert (found.posterior_h1, found.posterior_h0) == approx((2.8 / 3.3, 0.5 / 3.3))
    assert np.exp(found.log_bf) == approx((2.8 / 0.5) / (0.4 / 0.6))


def test_matched_models_have_lower_relatives_and_no_higher_ones():
    assert [side.tolist() for side in space().matched(A)] == [[1, 3], [0, 2]]
    assert [side.tolist() for side in space().matched(AB)] == [[4], [3]]


def test_a_slope_is_no_relative_of_its_fixed_effect():
    averaging = space(["S", "S A", "S AS", "S A AS"], [0.25] * 4)
    assert averaging.varying == (A, frozenset("AS"))
    assert [side.tolist() for side in averaging.matched(A)] == [[1, 3], [0, 2]]


def test_an_empty_side_is_undefined():
    averaging = space(["", "A B AB"], [0.5, 0.5])
    found = odds(averaging, averaging.matched(A), [0, 1])
    assert found.log_bf is None and found.error is None
    assert (found.prior_h1, found.prior_h0) == (0, 0.5)


@pytest.mark.parametrize(("h1", "h0"), [(["A", "A B"], ["", "B"]), (["A", "B"], ["B", "A B AB"])])
def test_errors_are_propagated_also_when_sides_overlap(h1, h0):
    sides = space().named(h1, h0)
    expected = propagated(lambda log_bf: odds(space(), sides, log_bf).log_bf, np.log(BF))
    assert odds(space(), sides, np.log(BF), ERROR).error == approx(expected)


def test_a_dominant_model_leaves_everything_finite():
    averaging = space(["", "A", "B"], [1 / 3] * 3)
    log_bf = np.array([0, 50_000.0, 0])
    assert odds(averaging, averaging.inclusion(A), log_bf).log_bf == approx(50_000, abs=1e-9)
    assert averaging.model_odds(log_bf, np.zeros(3))[0] == approx([np.log(2) - 50_000, 50_000, np.log(2) - 50_000])


def test_a_model_with_prior_zero_takes_no_part():
    with_it, without = space(["", "A", "B", "A B"], [0.5, 0.25, 0, 0.25]), space(["", "A", "A B"], [0.5, 0.25, 0.25])
    log_bf, kept = np.array([0, 1, 900, 2.0]), [0, 1, 3]
    assert (
        odds(with_it, with_it.inclusion(A), log_bf).log_bf == odds(without, without.inclusion(A), log_bf[kept]).log_bf
    )
    log_bf_m, _ = with_it.model_odds(log_bf, np.zeros(4))
    assert np.isnan(log_bf_m[2]) and log_bf_m[kept] == approx(without.model_odds(log_bf[kept], np.zeros(3))[0])
    assert odds(with_it, with_it.named(["B"], [""]), log_bf).log_bf is None


def test_a_batch_of_data_sets_gives_what_each_gives_alone():
    averaging, batch = space(), np.random.default_rng(0).normal(0, 30, (7, 5))
    together = odds(averaging, averaging.inclusion(A), batch, ERROR)
    for index, log_bf in enumerate(batch):
        alone = odds(averaging, averaging.inclusion(A), log_bf, ERROR)
        assert (together.log_bf[index], together.error[index]) == approx((alone.log_bf, alone.error))
        assert averaging.model_odds(batch, ERROR)[0][index] == approx(averaging.model_odds(log_bf, ERROR)[0])
