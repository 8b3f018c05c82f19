import numpy as np
import pandas as pd
import pytest

import bfmix
from bfmix.inference.estimates.summaries import summarise_draws
from bfmix.inference.estimates.tables import TABLES
from tests.analyses import estimate_designs

# Mean, SD, 2.5% and 97.5% from posterior() of R's BayesFactor 0.9.12-4.4: 400,000 iterations, or 200,000 for `within`.
FROM_R = {
    "between": {
        "mean[grand mean]": (20.8171, 0.3072, 20.2088, 21.4217),
        "effect[A, a1 - mean]": (-0.7815, 0.4217, -1.6332, 0.0163),
        "effect[A, a3 - mean]": (0.9095, 0.4158, 0.1189, 1.7460),
        "effect[B, b2 - b1]": (-1.6408, 0.6122, -2.8543, -0.4496),
        "effect[A:B, (a3 - mean) x (b2 - b1)]": (0.3069, 0.6908, -1.0230, 1.7264),
        "sd[residual]": (1.9781, 0.2268, 1.5934, 2.4796),
    },
    "within": {
        "mean[grand mean]": (6.2611, 0.2441, 5.7763, 6.7446),
        "effect[A, a1 - mean]": (-0.6744, 0.2000, -1.0615, -0.2730),
        "effect[A, a3 - mean]": (0.4204, 0.1875, 0.0504, 0.7905),
        "sd[S]": (0.7694, 0.1948, 0.4818, 1.2369),
        "sd[A:S]": (0.5180, 0.1183, 0.3238, 0.7844),
        "sd[residual]": (1.0135, 0.0657, 0.8946, 1.1516),
        "individual[S, mean, s00]": (6.5722, 0.2736, 6.0385, 7.1108),
        "individual[A:S, a1 - mean, s00]": (-0.3657, 0.3348, -1.0134, 0.3031),
    },
    "ancova": {
        "mean[grand mean]": (6.4101, 0.2587, 5.9003, 6.9196),
        "effect[A, a1 - mean]": (-0.2720, 0.3248, -0.9361, 0.3454),
        "effect[A, a3 - mean]": (0.4321, 0.3283, -0.1830, 1.1072),
        "effect[x, slope]": (0.0856, 0.0334, 0.0208, 0.1518),
        "sd[residual]": (1.7214, 0.1895, 1.3975, 2.1379),
    },
}
EFFECT = "effect[cond, hard - easy]"


@pytest.fixture
def weak(trials):
    return trials.assign(rt=trials["rt"] - 0.3 * (trials["cond"] == "hard"))


@pytest.mark.parametrize("design", FROM_R)
def test_summaries_agree_with_long_chains_of_bayesfactor(design):
    data, spec = getattr(estimate_designs, design)()
    draws = bfmix.estimate(spec, data, samples=256_000).draws
    for name, (mean, sd, lower, upper) in FROM_R[design].items():
        assert (draws[name].mean(), draws[name].std()) == pytest.approx((mean, sd), abs=0.02 * sd), name
        assert draws[name].quantile([0.025, 0.975]).tolist() == pytest.approx([lower, upper], abs=0.07 * sd), name


def test_the_tables_summarise_the_joint_draws(four_models, weak):
    result = bfmix.estimate(four_models, weak, samples=2000)
    draws, effect = result.draws, result.effects.iloc[0]
    assert draws[EFFECT].tolist() == pytest.approx((draws["mean[cond, hard]"] - draws["mean[cond, easy]"]).tolist())
    assert (effect["mean"], effect["sd"]) == pytest.approx((draws[EFFECT].mean(), draws[EFFECT].std()))
    assert effect["upper"] == pytest.approx(draws[EFFECT].quantile(0.975))
    assert effect["standardised_mean"] == pytest.approx((draws[EFFECT] / draws["sd[residual]"]).mean())
    assert (draws[EFFECT] == 0).equals(draws["model"].isin(["M3", "M5"]))


@pytest.mark.parametrize("dropped", [0, 5])
def test_averages_weigh_the_models_by_their_probabilities(four_models, weak, dropped):
    data = weak[dropped:]
    posterior = bfmix.run(four_models, data).models.set_index("name")["posterior"][["M4", "M6"]]
    each = [bfmix.estimate(four_models, data, model=name).effects["mean"].iloc[0] for name in posterior.index]
    overall, given = (bfmix.estimate(four_models, data, conditional=flag).effects.iloc[0] for flag in (False, True))
    assert 0.1 < posterior.sum() < 0.9
    assert overall["inclusion"] == pytest.approx(posterior.sum())
    assert overall["mean"] == pytest.approx(posterior @ each, abs=5 * overall["error"])
    assert given["mean"] == pytest.approx(posterior @ each / posterior.sum(), abs=6 * given["error"])
    assert (overall["average"], given["average"]) == ("all models", "models with the term")


@pytest.mark.parametrize("dropped", [0, 5])
def test_results_repeat_exactly_whatever_the_order_of_the_rows(four_models, weak, dropped):
    data = weak[dropped:].round(1)
    first, second = (
        bfmix.estimate(four_models, rows, samples=400) for rows in (data, data.sample(frac=1, random_state=0))
    )
    for name in (*TABLES, "draws"):
        pd.testing.assert_frame_equal(getattr(first, name), getattr(second, name), check_exact=True)
    pd.testing.assert_frame_equal(first.residuals.checks, second.residuals.checks, check_exact=True)


def test_with_little_noise_everything_is_recovered_in_its_own_units():
    rng = np.random.default_rng(0)
    person, hard, _ = np.indices((30, 2, 20)).reshape(3, -1)
    old, x = person % 2, rng.normal(100, 10, len(person))
    effects, slopes = 20 + 30 * (np.arange(30) % 2) + rng.normal(0, 8, 30), rng.normal(2, 0.5, 30)
    signal = 500 + rng.normal(0, 40, 30)[person] + effects[person] * (hard - 0.5) + slopes[person] * (x - x.mean())
    data = pd.DataFrame({"id": person, "cond": hard, "age": old, "x": x, "y": signal + rng.normal(0, 1, len(x))})
    variables = {"response": "y", "factors": ["cond", "age"], "random": ["id"], "covariates": ["x"]}
    result = bfmix.estimate({**variables, "models": {"all": "cond*age + x + id + cond:id + x:id"}}, data, samples=2000)

    people = dict(list(result.individuals.groupby("term")))
    assert people["cond:id"]["mean"].tolist() == pytest.approx(effects, abs=1.2)
    assert people["x:id"]["mean"].tolist() == pytest.approx(slopes, abs=0.06)
    means = data.groupby(["id", "cond"])["y"].mean().unstack()
    assert people["cond:id"]["observed"].tolist() == pytest.approx((means[1] - means[0]).tolist())
    assert people["x:id"]["observed"].iloc[0] == pytest.approx(np.polyfit(x[:40], data["y"][:40], 1)[0])
    assert result.effects.set_index("term")["mean"]["x"] == pytest.approx(slopes.mean(), abs=0.03)
    spread = result.variation.set_index("term")["median"]
    expected = {"cond:id": (effects - 30 * (np.arange(30) % 2)).std(ddof=1), "x:id": slopes.std(ddof=1), "residual": 1}
    assert spread[list(expected)].tolist() == pytest.approx(list(expected.values()), rel=0.1)
    assert 1 - result.r_squared["median"].iloc[1] == pytest.approx(spread["residual"] ** 2 / signal.var(), rel=0.02)
    assert result.residuals.bins["sd"].mean() == pytest.approx(1, abs=0.1)


def test_free_cell_effects_enter_the_marginal_means():
    data, spec = estimate_designs.between()
    draws = bfmix.estimate({**spec, "unconstrained": ["A:B"]}, data, samples=400).draws
    cells = (draws["mean[A:B, a1:b1]"] + draws["mean[A:B, a1:b2]"]) / 2
    assert draws["mean[A, a1]"].tolist() == pytest.approx(cells.tolist())


def test_heavy_tails_get_no_mean_or_sd():
    rng = np.random.default_rng(0)
    spike = rng.normal(3, 1, 8000) * (rng.random(8000) < 0.03)
    found = summarise_draws(
        np.array([rng.normal(size=8000), rng.standard_t(5, 8000), spike, rng.standard_t(1.5, 8000)])
    )
    assert np.isnan(found[:, :2]).tolist() == [[False] * 2] * 3 + [[True] * 2]
    assert np.isfinite(found[:, 2:5]).all()


def test_two_people_leave_their_sd_without_a_mean(four_models, trials):
    variation = bfmix.estimate(four_models, trials[:16], model="M3").variation
    assert variation["mean"].isna().tolist() == [True, False]
    assert "tails are too heavy" in variation["note"][0]
    assert variation["note"][1] is None


def test_a_few_draws_from_a_wide_model_are_not_a_heavy_tail():
    rng = np.random.default_rng(0)
    narrow, counts = rng.normal(0, 1, (40, 19_440)), [19_440, 560]
    summaries = summarise_draws(np.hstack([narrow, rng.normal(0, 4, (40, 560))]), counts)
    assert summaries[:, 1] == pytest.approx(np.sqrt(np.average([1, 16], weights=counts)), rel=0.04)
    assert np.isnan(summarise_draws(np.hstack([narrow, rng.standard_cauchy((40, 560))]), counts)[:, 1]).all()


@pytest.mark.parametrize("conditional", [False, True])
def test_improbable_slopes_leave_every_mean_and_sd(conditional):
    """Random slopes make the effect's posterior four times as wide, in the 3% of the draws that have them."""
    rng = np.random.default_rng(0)
    person, cond, _ = np.indices((47, 2, 440)).reshape(3, -1)
    data = pd.DataFrame({"id": person, "cond": cond, "y": rng.normal(0.3 * cond + rng.normal(0, 0.4, 47)[person])})
    spec = {"response": "y", "factors": ["cond"], "random": ["id"], "scales": {"random": 1}}
    formulas = {"common": "id + cond", "varying": "id*cond"}
    log_bf = bfmix.run({**spec, "models": formulas}, data).models.set_index("name")["log_bf"]["varying"]
    priors = {"common": 0.97, "varying": 0.03 / np.exp(log_bf)}
    spec["models"] = {name: {"formula": formulas[name], "prior": priors[name]} for name in formulas}

    result = bfmix.estimate(spec, data, conditional=conditional)
    sds = np.array([bfmix.estimate(spec, data, model=name).effects["sd"][0] for name in formulas])
    assert result.effects["sd"][0] == pytest.approx(np.sqrt(sds**2 @ [0.97, 0.03]), rel=0.04)
    assert result.individuals[["mean", "sd"]].notna().all(axis=None)


def test_observed_values_are_sample_means_whatever_the_cell_sizes():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"id": rng.integers(0, 6, 300), "A": rng.integers(0, 2, 300), "B": rng.random(300) < 0.2})
    data["y"] = rng.normal(data["A"] + 10 * data["B"])
    data = data[(data["id"] > 0) | (data["A"] == 0)]
    spec = {"response": "y", "factors": ["A", "B"], "random": ["id"], "models": {"full": "A*B + id + A:id"}}
    result = bfmix.estimate(spec, data, samples=400)

    observed = result.means.groupby("term")["observed"].agg(list)
    assert observed["grand mean"] == pytest.approx([data["y"].mean()])
    assert observed["A"] == pytest.approx(data.groupby("A")["y"].mean().tolist())
    people = dict(list(result.individuals.groupby("term")))
    assert people["id"]["observed"].tolist() == pytest.approx(data.groupby("id")["y"].mean().tolist())
    means = data.groupby(["id", "A"])["y"].mean().unstack()
    assert people["A:id"]["observed"].tolist() == pytest.approx((means[1] - means[0]).tolist(), nan_ok=True)
    assert people["A:id"]["note"].iloc[0].startswith("no observed value")


def test_an_effect_takes_the_direction_of_its_contrast(four_models, trials):
    contrasts = {"ease": {"factor": "cond", "weights": {"easy": 1, "hard": -1}}, "pair": {"pairs": "cond"}}
    result = bfmix.estimate({**four_models, "contrasts": contrasts}, trials, model="M6", samples=400)
    draws, means = result.draws, trials.groupby(["id", "cond"])["rt"].mean().unstack()
    difference = (draws["mean[cond, easy]"] - draws["mean[cond, hard]"]).tolist()
    for column in "effect[cond, easy - hard]", "contrast[ease]", "contrast[pair, easy - hard]":
        assert draws[column].tolist() == pytest.approx(difference)
    people = result.individuals.query("level == 'easy - hard'")
    assert sorted(people["observed"]) == pytest.approx(sorted(means["easy"] - means["hard"]))


@pytest.mark.parametrize("sign", [1, -1])
def test_an_interaction_takes_the_direction_of_its_contrast(sign):
    data, spec = estimate_designs.between()
    weights = {"a1:b1": sign, "a1:b2": -sign, "a2:b1": -sign, "a2:b2": sign}
    spec["contrasts"] = {"gain": {"factors": ["A", "B"], "weights": weights}}
    draws = bfmix.estimate(spec, data[data["A"] != "a3"], samples=400).draws
    assert draws.filter(like="effect[A:B").iloc[:, 0].tolist() == pytest.approx(draws["contrast[gain]"].tolist())


def test_a_prior_of_zero_is_warned_of(trials):
    models = {"M3": {"formula": "id", "prior": 0}, "M4": {"formula": "id + cond", "prior": 1}}
    spec = {"response": "rt", "factors": ["cond"], "random": ["id"], "models": models}
    warnings = bfmix.estimate(spec, trials, samples=400).warnings
    assert 'Models with prior probability 0 take no part in averaging: "M3".' in warnings


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "m6"}, 'Did you mean "M6"'),
        ({"model": "M6", "conditional": True}, "Give one"),
        ({"samples": 5}, "from 400"),
    ],
)
def test_bad_options_are_refused(four_models, trials, options, message):
    with pytest.raises(bfmix.BfmixError, match=message):
        bfmix.estimate(four_models, trials, **options)
