import math

import numpy as np
import pytest
from scipy import special, stats

from bfmix.jzs.draws.order import Constraint, constraint_evidence, satisfying
from bfmix.jzs.draws.order_prior import Pair, prior_probability
from bfmix.jzs.draws.posterior import Posterior
from bfmix.jzs.draws.readout import Reader
from tests.jzs.dense import RANDOM, Data, crossing, effect, model

UP, CHAIN = [Pair("A", 1, 0)], [Pair("A", 1, 0), Pair("A", 2, 1)]
DIAMOND = [Pair("A", 1, 0), Pair("A", 2, 0), Pair("A", 3, 1), Pair("A", 3, 2)]


def constrained(data, scales, pairs, each=None):
    design = data.design(scales)
    return design, Constraint.of(Reader(design, RANDOM), pairs, each)


def prior(data, scales, pairs, each=None, seed=0):
    design, constraint = constrained(data, scales, pairs, each)
    rng = np.random.default_rng(seed)
    return prior_probability(design, scales, constraint.pairs, constraint.differences, 0.01, 2e8, rng)


def simulated_prior(data, scales, pairs, each, draws=200_000):
    """Draw every row's mean from the model's definition, and average the rows of each level. The crossing is full."""
    rng, means = np.random.default_rng(1), 0
    entering = [e for e in scales if not e.pooled and (each or not e.random)]
    for axis in filter(None, [*([e] for e in entering), [e for e in scales if e.pooled]]):
        values, vectors = np.linalg.eigh(data.kernel(axis))
        root = vectors[:, values > 1e-9] * np.sqrt(values[values > 1e-9])
        root_g = scales[axis[0]] / np.abs(rng.normal(size=draws))
        means = means + root @ rng.normal(size=(root.shape[1], draws)) * root_g
    holds = np.ones(draws, bool)
    units = data.factors[each] if each else np.zeros(len(data.y), int)
    for unit in np.unique(units):
        for factor, higher, lower in pairs:
            high, low = (
                means[(units == unit) & (data.factors[factor] == level)].mean(axis=0) for level in (higher, lower)
            )
            holds &= high > low
    return holds.mean()


@pytest.mark.parametrize(
    ("terms", "pairs", "expected"),
    [
        ("A", UP, 1 / 2),
        ("A B A:B S A:S", CHAIN, 1 / 6),
        ("A B A:B!", DIAMOND, 2 / 24),
        ("A B A:B!", [*CHAIN, Pair("B", 0, 1)], 1 / 12),
    ],
)
def test_orders_on_average_are_counted(terms, pairs, expected):
    found = prior(crossing(S=3, A=4, B=2), model(terms), pairs)
    assert math.exp(found.log) == pytest.approx(expected, rel=1e-12)


def test_everyone_of_121_has_a_prior_probability_of_14_percent():
    scales = {effect("S"): 1, effect("A"): 1 / 6, effect("A:S"): 0.1}
    rng = np.random.default_rng(0)
    ratio = (1 / 6) / 0.1 * rng.standard_cauchy(10**6) * np.abs(rng.normal(size=10**6))
    found = math.exp(prior(crossing(S=121, A=2), scales, UP, "S").log)
    assert found == pytest.approx(np.mean(special.ndtr(ratio) ** 121), abs=1.2e-3)
    assert round(found, 3) == 0.140


@pytest.mark.parametrize(
    ("levels", "terms", "pairs"),
    [
        ({"A": 2}, "S A A:S!", UP),
        ({"A": 3}, "S A A:S", UP),
        ({"A": 3}, "S A A:S", CHAIN),
        ({"A": 4}, "S A A:S", DIAMOND),
        ({"A": 2}, "S A W A:W A:S", UP),
        ({"A": 2}, "S A A:x x A:S", UP),
        ({"A": 2, "B": 2}, "S A B A:B! A:S A:B:S!", UP),
        ({"A": 2, "B": 2}, "S A B A:B A:S B:S", [*UP, Pair("B", 1, 0)]),
    ],
)
def test_the_prior_probability_for_everyone_follows_the_model_as_fitted(levels, terms, pairs):
    data = crossing(S=4, **levels)
    data = Data(data.y, data.factors, {"x": data.factors["S"] ** 2.0})
    scales = {e: 0.3 * r if e.random else r for e, r in model(terms).items()}
    found, expected = prior(data, scales, pairs, "S"), simulated_prior(data, scales, pairs, "S")
    assert found.log == pytest.approx(math.log(expected), abs=4 * math.hypot(found.error, (200_000 * expected) ** -0.5))


def test_a_missing_cell_with_a_free_effect_keeps_its_prior():
    data, scales = crossing(S=6, A=2), model("S A A:S!")
    assert prior(data.take(np.arange(1, 12)), scales, UP, "S").log == pytest.approx(prior(data, scales, UP, "S").log)


def test_the_simulated_prior_is_precise_for_hundreds_of_people_and_its_error_is_honest():
    data, scales = crossing(S=200, A=3), model("S A A:S")
    logs, errors = np.array([prior(data, scales, CHAIN, "S", seed) for seed in range(10)]).T
    assert errors.max() < 0.03
    assert logs.std(ddof=1) < 1.6 * errors.mean()


@pytest.mark.parametrize("shift", [-1.0, 0.0, 0.7])
def test_a_one_sided_posterior_probability_matches_a_mixture_of_t_distributions(shift):
    data, scales = crossing(A=2, trial=10), model("A")
    data = data.shifted(shift * data.factors["A"])
    x, y, rows = (data.factors["A"] - 0.5) * math.sqrt(2), data.y - data.y.mean(), 20
    t = np.arange(-10, 30, 0.1)
    precision = x @ x + np.exp(-t)
    squares = y @ y - (x @ y) ** 2 / precision
    weights = special.softmax(-(2 * t + np.log(precision) + (rows - 1) * np.log(squares) + 0.25 * np.exp(-t)) / 2)
    expected = weights @ stats.t.cdf(x @ y / np.sqrt(precision * squares / (rows - 1)), rows - 1)

    design, constraint = constrained(data, scales, UP)
    found = constraint_evidence(design, scales, constraint, 0.01)
    assert not found.bound
    assert found.log_bf == pytest.approx(math.log(2 * expected), abs=4 * found.error)


def test_an_order_that_never_holds_gives_a_bound_and_not_zero(monkeypatch):
    monkeypatch.setattr("bfmix.jzs.draws.order.WORK", 2e7)
    data, scales = crossing(A=2, trial=20), model("A")
    design, constraint = constrained(data.shifted(-20 * data.factors["A"]), scales, UP)
    found = constraint_evidence(design, scales, constraint, 0.01)
    assert found.bound
    assert 1e-5 < math.exp(found.posterior.log) < 1e-3


def test_satisfying_draws_fill_each_position_once():
    data, scales = crossing(S=4, A=2, trial=3), model("S A A:S")
    design, constraint = constrained(data, scales, UP, "S")
    rng = np.random.default_rng(0)
    parts = list(satisfying(Posterior(design, scales), constraint, 203, rng))
    assert sorted(np.concatenate([positions for positions, _ in parts])) == list(range(203))
    assert all(constraint.holds(draws, rng).all() for _, draws in parts)
