"""The logistic engine against the model's definition, summed on plain grids."""

import math
import pickle

import numpy as np
import pytest
from scipy import special, stats

from benchmarks.calibration.binary.cases import draw_binary_case
from benchmarks.calibration.binary.integration import integrate_binary
from bfmix.jzs.draws.order import Constraint
from bfmix.jzs.draws.order_prior import Pair
from bfmix.jzs.draws.readout import Reader
from bfmix.jzs.effects import CollinearCovariates, TooManyCells
from bfmix.jzs.engine import Rows
from bfmix.jzs.logistic.engine import LogisticEngine
from bfmix.jzs.sobol import SCRAMBLES
from tests.jzs.dense import effect, model

A = effect("A")
DIFFERENCE = np.array([math.sqrt(2)])  # the first level of A less the second


def engine(successes, trials, terms, **columns):
    covariates = {name: np.array(values, float) for name, values in columns.items() if name in "xz"}
    factors = {name: np.array(values) for name, values in columns.items() if name not in covariates}
    trials = None if trials is None else np.broadcast_to(trials, len(successes)).astype(float)
    return LogisticEngine(Rows(np.array(successes, float), factors, covariates, trials), model(terms))


def fit(fitter, terms, tolerance=0.01):
    return fitter.fit([model(terms)], tolerance, jobs=1)[0]


def log_likelihood(successes, trials, log_odds):
    return successes * special.log_expit(log_odds) + (trials - successes) * special.log_expit(-log_odds)


def baseline(successes, trials):
    trials = np.broadcast_to(trials, len(successes))
    return special.betaln(np.sum(successes) + 1, np.sum(trials - successes) + 1)


def stretched(reach, count):
    """Midpoints that lie close near 0 and spread out, with their log widths. 0 is the edge of two of them."""
    u = (np.arange(count) + 0.5 - count / 2) * 2 * math.asinh(reach) / count
    return np.sinh(u), np.log(np.cosh(u) * (u[1] - u[0]))


def one_coefficient(successes, trials, column, scale):
    """The grids of the intercept and of a coefficient with a Cauchy prior, and the log Bayes factor's terms on them."""
    (mu, mu_width), (beta, beta_width) = stretched(40, 400), stretched(1e6, 2400)
    logs = (stats.logistic.logpdf(mu) + mu_width)[:, None] + stats.cauchy.logpdf(beta, scale=scale) + beta_width
    for k, n, x in zip(successes, np.broadcast_to(trials, len(successes)), column, strict=True):
        logs += log_likelihood(k, n, mu[:, None] + beta * x)
    return mu, beta, logs - baseline(successes, trials)


def two_groups(successes, trials):
    return one_coefficient(successes, trials, np.array([1, -1]) / math.sqrt(2), 0.5)


def assert_agrees(evidence, expected, tolerance=0.01):
    assert evidence.error <= tolerance / math.sqrt(2)
    assert evidence.log_bf == pytest.approx(expected, abs=4 * evidence.error)


@pytest.mark.parametrize(
    ("successes", "trials"),
    [([12, 7], 20), ([20, 13], 20), ([15, 0], 15), ([2, 1], 2), ([498, 491], 500), ([6, 6], 6), ([0, 0], 40)],
    ids=["ordinary", "one group separated", "both separated", "two trials", "near ceiling", "no failure", "no success"],
)
@pytest.mark.parametrize("tolerance", [0.01, 0.001])
def test_two_groups(successes, trials, tolerance):
    evidence = fit(engine(successes, trials, "A", A=[0, 1]), "A", tolerance)
    assert_agrees(evidence, special.logsumexp(two_groups(successes, trials)[2]), tolerance)


def test_a_covariate_is_scaled_over_trials():
    successes, trials, x = [1, 9, 3, 4], np.array([4, 30, 5, 4]), np.array([10.0, 11, 15, 30])
    each_trial = np.repeat(x, trials)
    logs = one_coefficient(successes, trials, (x - each_trial.mean()) / each_trial.std(), math.sqrt(2) / 4)[2]
    assert_agrees(fit(engine(successes, trials, "x", x=x), "x", 0.003), special.logsumexp(logs), 0.003)


def test_a_covariate_that_separates_many_rows():
    x = np.concatenate([np.linspace(-2, -1, 30), np.linspace(1, 2, 30)])
    logs = one_coefficient(x > 0, 1, x / x.std(), math.sqrt(2) / 4)[2]
    evidence = fit(engine(x > 0, None, "x", x=x), "x")
    assert_agrees(evidence, special.logsumexp(logs))
    assert evidence.points < 20_000


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_the_extreme_scales(scale):
    """A tiny scale is no effect at all, and a huge one is a flat prior of height 1 / (pi scale)."""
    _, beta, logs = two_groups([12, 7], 20)
    flat = special.logsumexp(logs - stats.cauchy.logpdf(beta, scale=0.5)) - math.log(math.pi * scale)
    assert_agrees(engine([12, 7], 20, "A", A=[0, 1]).fit([{A: scale}], 0.01, jobs=1)[0], flat if scale > 1 else 0)


def test_a_product_of_covariates_is_centred_again():
    successes, x, z = [20, 19, 20, 14], np.array([0.0, 1, 2, 7]), np.array([1.0, 0, 3, 9])
    product = (x - x.mean()) * (z - z.mean())
    logs = one_coefficient(successes, 20, (product - product.mean()) / product.std(), math.sqrt(2) / 4)[2]
    assert_agrees(fit(engine(successes, 20, "x:z", x=x, z=z), "x:z"), special.logsumexp(logs))


PEOPLE = [10, 10, 10, 9, 7, 10, 4, 10]  # successes in 10 trials


def people_on_a_grid():
    """The terms of the log Bayes factor over log g and the intercept, and the first person's mean log odds there."""
    t, mu, z = np.arange(-5, 14, 0.25), np.arange(-12, 16, 0.25), np.arange(-6, 6, 0.02)
    log_odds = mu[:, None] + np.exp(t / 2)[:, None, None] * z
    each = {k: np.exp(log_likelihood(k, 10, log_odds)) * stats.norm.pdf(z) * 0.02 for k in set(PEOPLE)}
    logs = sum(np.log(each[k].sum(axis=2) + 1e-300) for k in PEOPLE) + stats.logistic.logpdf(mu) + math.log(0.25**2)
    logs += (stats.invgamma.logpdf(np.exp(t), 0.5, scale=0.5) + t)[:, None]
    return t, logs - baseline(PEOPLE, 10), (each[10] * log_odds).sum(axis=2) / each[10].sum(axis=2)


def assert_mean(draws, expected):
    means = draws.reshape(-1, SCRAMBLES).mean(axis=0)
    assert means.mean() == pytest.approx(expected, abs=4.5 * means.std(ddof=1) / math.sqrt(SCRAMBLES))


def test_people_with_no_errors():
    t, logs, first_person = people_on_a_grid()
    fitter = engine(PEOPLE, 10, "S", S=range(8))
    assert_agrees(fit(fitter, "S", 0.002), special.logsumexp(logs), 0.002)

    posterior = special.softmax(logs)
    draws = fitter.posterior(model("S")).draws(16_000, np.random.default_rng(0))
    assert_mean(np.log(draws.g[effect("S")]), posterior.sum(axis=1) @ t)
    assert_mean(draws.vector[0] + draws.vector[-1], (posterior * first_person).sum())


def test_draws_and_an_order_of_two_groups():
    mu, beta, logs = two_groups([17, 13], 20)
    posterior, fitter = special.softmax(logs), engine([17, 13], 20, "A", A=[0, 1])
    sampler, rng = fitter.posterior(model("A")), np.random.default_rng(0)
    assert len(sampler.draws(5, rng)) == 5
    draws = sampler.draws(24_000, rng)
    assert_mean(draws.vector[0], posterior.sum(axis=0) @ beta)
    assert_mean(draws.vector[0] ** 2, posterior.sum(axis=0) @ beta**2)
    assert_mean(draws.vector[1], posterior.sum(axis=1) @ mu)

    constraint = Constraint.of(Reader(fitter.design, []), [Pair("A", 0, 1)], None)
    order = fitter.order_evidence(model("A"), constraint, 0.005)
    assert order.log_bf == pytest.approx(math.log(2 * posterior[:, beta > 0].sum()), abs=4 * order.error)


def test_the_intercept_alone_has_a_beta_posterior():
    fitter = engine([17, 13], 20, "A", A=[0, 1])
    assert (fit(fitter, "").log_bf, fit(fitter, "").method) == (0, "exact")
    draws = fitter.posterior({}).draws(16_000, np.random.default_rng(0))
    assert_mean(special.expit(draws.vector[-1]), 31 / 42)
    assert not draws.vector[0].any()


@pytest.mark.parametrize(("successes", "trials"), [([17, 13], 20), ([55, 20], 60)])
@pytest.mark.parametrize("sign", [1, -1])
def test_half_of_the_prior(successes, trials, sign):
    _, beta, logs = two_groups(successes, trials)
    evidence = engine(successes, trials, "A", A=[0, 1]).half_evidence(model("A"), {A: sign * DIFFERENCE}, 0.01)
    assert_agrees(evidence, math.log(2) + special.logsumexp(logs[:, sign * beta > 0]))


def test_a_contrast_at_zero():
    """Given that two of three levels are equal, the other coefficient has a t prior with 2 degrees of freedom."""
    successes, fitter = [4, 15, 18], engine([4, 15, 18], 20, "A", A=[0, 1, 2])
    coding = fitter.design.codings[A].matrix().toarray()
    _, beta, logs = one_coefficient(successes, 20, np.array([1, 1, -2]) / math.sqrt(6), 0.5)
    logs += stats.t.logpdf(beta, 2, scale=0.5 / math.sqrt(2)) - stats.cauchy.logpdf(beta, scale=0.5)
    assert_agrees(fitter.null_evidence(model("A"), {A: 3 * (coding[0] - coding[1])}, 0.01), special.logsumexp(logs))


def test_aliased_terms_add_their_scales():
    logs = one_coefficient([17, 9], 20, np.array([1, -1]) / math.sqrt(2), 1.0)[2]
    assert_agrees(fit(engine([17, 9], 20, "A B", A=[0, 1], B=[1, 0]), "A B"), special.logsumexp(logs))


def test_terms_that_differ_in_their_mean_are_not_aliases():
    """Free effects of A's levels can shift the mean, which counts because the intercept's prior is proper."""
    fitter = engine([60, 59], 60, "A A!", A=[0, 1])
    rng, count = np.random.default_rng(0), 400_000
    contrast, free = (0.5 * rng.normal(size=(k, count)) / np.abs(rng.normal(size=count)) for k in (1, 2))
    log_odds = rng.logistic(size=count) + np.array([[1], [-1]]) / math.sqrt(2) * contrast + free
    logs = log_likelihood(np.array([[60], [59]]), 60, log_odds).sum(axis=0)
    expected = special.logsumexp(logs) - math.log(count) - baseline([60, 59], 60)
    assert fit(fitter, "A A!").log_bf == pytest.approx(expected, abs=0.04)


@pytest.mark.parametrize("seed", [1, 3, 7, 11, 164], ids=["separation", "people", "slopes", "aliased", "one error"])
def test_against_the_independent_reference(seed):
    case = draw_binary_case(seed)
    fitter = LogisticEngine(Rows(case.response, case.factors, case.covariates, case.trials), case.model)
    evidence, reference = fitter.fit([case.model], 0.01, jobs=1)[0], integrate_binary(case)
    assert evidence.points < 100_000
    assert evidence.log_bf == pytest.approx(reference.log_bf, abs=4 * math.hypot(evidence.error, reference.error))


def test_the_same_number_from_counts_and_trials_in_any_order():
    rng = np.random.default_rng(0)
    person, item, level = np.indices((6, 4, 2)).reshape(3, -1)
    columns = {"S": person, "I": item, "A": level, "x": rng.normal(size=4)[item]}
    trials = rng.integers(1, 6, len(person))
    successes, terms = rng.binomial(trials, 0.8), "S I A x A:S"
    counted = engine(successes, trials, terms, **columns)
    order = rng.permutation(trials.sum())
    outcomes = np.concatenate([np.arange(n) < k for k, n in zip(successes, trials, strict=True)])[order]
    single = engine(outcomes, None, terms, **{name: np.repeat(x, trials)[order] for name, x in columns.items()})
    in_a_worker = pickle.loads(pickle.dumps(single))
    assert in_a_worker.fit([model("S"), model("A:S x A I S")], 0.01, jobs=1)[1] == fit(counted, terms)


def test_the_shortcuts_for_large_models_change_nothing_but_the_noise(monkeypatch):
    monkeypatch.setattr("bfmix.jzs.logistic.chart.MAX_LOADINGS", 0)
    monkeypatch.setattr("bfmix.jzs.logistic.sites.BATCH_ENTRIES", 1)
    monkeypatch.setattr("bfmix.jzs.logistic.likelihood.SINGLE_TRIALS", 0)
    assert_agrees(fit(engine(PEOPLE, 10, "S", S=range(8)), "S"), special.logsumexp(people_on_a_grid()[1]))


def test_a_missed_tolerance_shows_in_the_error(monkeypatch):
    monkeypatch.setattr("bfmix.jzs.logistic.integral.WORK_LIMIT", 2e7)
    evidence = fit(engine([12, 7], 20, "A", A=[0, 1]), "A", 1e-6)
    assert evidence.error > 1e-6
    assert_agrees(evidence, special.logsumexp(two_groups([12, 7], 20)[2]))


def test_refusals_name_the_model():
    fitter = engine([1, 2, 3], 4, "x z", x=[0, 1, 2], z=[0, 2, 4])
    with pytest.raises(CollinearCovariates) as refusal:
        fitter.fit([model("x"), model("x z")], 0.01, jobs=1)
    assert refusal.value.model == 1

    person, item = np.arange(9000) % 3000, np.arange(9000) // 3
    with pytest.raises(TooManyCells) as refusal:
        engine(item % 2, None, "S I", S=person, I=item).methods([model("S"), model("S I")])
    assert refusal.value.model == 1
