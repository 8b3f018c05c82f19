"""Every command on a binomial response. All data are simulated."""

import json
from pathlib import Path

import jsonschema
import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

import bfmix
from bfmix.analyses.simulate.generator import Study, generate, responses
from bfmix.inference.estimates.binomial import mean_probability

GROUPS = pd.DataFrame({"group": ["a", "b"], "hits": [12, 24], "n": [30, 32]})
TWO_GROUPS = {
    "response": "hits",
    "family": "binomial",
    "out_of": "n",
    "factors": ["group"],
    "models": {"none": "1", "effect": "group"},
}
ACCURACY = {"response": "correct", "family": "binomial"}


@pytest.fixture(scope="module")
def grid():
    """The two groups' grand mean and log odds ratio on a grid, with prior times likelihood times each cell's area."""
    mean, effect = np.meshgrid(np.arange(-4, 4, 0.01), np.arange(-4, 6, 0.01) + 0.005)
    mass = stats.logistic.pdf(mean) * stats.cauchy.pdf(effect, scale=0.5 * np.sqrt(2)) * 0.01**2
    for sign, hits, trials in zip((-0.5, 0.5), GROUPS["hits"], GROUPS["n"], strict=True):
        probability = special.expit(mean + sign * effect)
        mass *= probability**hits * (1 - probability) ** (trials - hits)
    return mean, effect, mass / special.beta(36 + 1, 26 + 1)  # over the marginal likelihood without an effect


@pytest.fixture
def answers():
    study = Study(8, 12, within={"cond": 2}, baseline=0.75, effects={("cond",): -1.0}, variances={("id",): 1.0})
    rows = generate(study, response="correct")
    return rows.assign(cond=np.where(rows["cond"] == 1, "easy", "hard"), lab=rows["id"] % 2)


def as_counts(answers):
    return answers.groupby(["id", "cond"], as_index=False)["correct"].agg(correct="sum", n="size")


def test_bayes_factors_of_effects_contrasts_and_orders_match_a_grid(grid):
    _, effect, mass = grid
    models = {**TWO_GROUPS["models"], "ordered": {"formula": "group", "order": {"group": "a > b"}}}
    result = bfmix.run({**TWO_GROUPS, "models": models}, GROUPS).models.set_index("name")
    for name, expected in ("effect", mass.sum()), ("ordered", 2 * mass[effect < 0].sum()):
        assert result["log_bf"][name] == pytest.approx(np.log(expected), abs=4 * result["error"][name] + 1e-4)
    spec = {**TWO_GROUPS, "contrasts": {"gain": {"factor": "group", "weights": {"a": -1, "b": 1}}}}
    contrast = bfmix.estimate(spec, GROUPS, samples=400).contrasts.iloc[0]
    assert contrast["log_bf"] == pytest.approx(np.log(mass.sum()), abs=4 * contrast["log_bf_error"] + 1e-4)


def test_log_odds_odds_ratios_and_probabilities_match_a_grid(grid):
    mean, effect, mass = grid
    result, posterior = bfmix.estimate(TWO_GROUPS, GROUPS, model="effect"), mass / mass.sum()
    assert result.effects["mean"][0] == pytest.approx((posterior * effect).sum(), abs=0.02)
    ends = np.interp([0.025, 0.5, 0.975], posterior.sum(axis=1).cumsum(), effect[:, 0] + 0.005)
    assert result.odds_ratios.loc[0, ["lower", "median", "upper"]].tolist() == pytest.approx(np.exp(ends), rel=0.06)
    cells = result.probabilities.query("term == 'group'")
    expected = [(posterior * special.expit(mean + sign * effect)).sum() for sign in (-0.5, 0.5)]
    assert cells["mean"].tolist() == pytest.approx(expected, abs=0.004)
    assert (cells["observed"].tolist(), cells["rows"].tolist()) == (pytest.approx([0.4, 0.75]), [30, 32])


def test_a_result_has_only_the_tables_of_its_family(cli, write_study, trials, answers):
    only_binomial = {"odds_ratios", "probabilities", "individual_probabilities"}
    write_study(trials)
    normal = cli("estimate", "spec.yaml", "--samples", 400, "--json", "-").json
    write_study(answers, **ACCURACY, tolerance=0.05)
    binomial = cli("estimate", "spec.yaml", "--samples", 400, "--json", "-", "--jobs", 1).json
    assert (binomial.keys() - normal.keys(), normal.keys() - binomial.keys()) == (only_binomial, {"r_squared"})
    assert binomial["residuals"] is None and "standardised_mean" not in binomial["effects"][0]


def test_an_odds_ratio_of_a_slope_is_per_unit():
    dose = np.arange(0, 100, 10)
    data = pd.DataFrame({"dose": dose, "hits": np.rint(5000 * special.expit(0.04 * dose - 2)), "n": 5000})
    spec = {**TWO_GROUPS, "factors": [], "covariates": ["dose"], "models": {"slope": "dose"}}
    result = bfmix.estimate(spec, data, samples=400)
    assert result.effects["mean"][0] == pytest.approx(0.04, abs=2e-4)
    assert result.odds_ratios["median"][0] == pytest.approx(np.exp(0.04), abs=2e-4)


@pytest.mark.parametrize(("log_odds", "sd"), [(0.7, 0), (2.5, 1), (-6, 0.3), (4, 12)])
def test_the_mean_probability_is_the_integral(log_odds, sd):
    expected = integrate.quad(lambda z: special.expit(log_odds + sd * z) * stats.norm.pdf(z), -9, 9, limit=200)[0]
    assert mean_probability(np.array(log_odds), np.array(sd**2)) == pytest.approx(expected, abs=1e-8)


def test_averaged_probabilities_are_those_of_the_population_and_typical_ones_of_its_median():
    truth = {"baseline": 0.85, "effects": {("cond",): 1.0}, "variances": {("id",): 1.5, ("cond", "id"): 2.0}}
    counts = as_counts(generate(Study(300, 60, within={"cond": 2}, **truth), response="correct"))
    spec = {**ACCURACY, "out_of": "n", "factors": ["cond"], "random": ["id"], "models": {"full": "cond*id"}}
    result = bfmix.estimate(spec, counts, samples=400, tolerance=0.1)
    cells = result.probabilities.query("term == 'cond'").groupby("person")["mean"].agg(list)
    proportions = (counts["correct"] / counts["n"]).groupby(counts["cond"])
    assert cells["averaged"] == pytest.approx(proportions.mean().tolist(), abs=0.008)
    assert cells["typical"] == pytest.approx(special.expit(special.logit(0.85) + np.array([-0.5, 0.5])), abs=0.025)
    assert result.variation["median"].tolist() == pytest.approx(np.sqrt([1.5, 2.0]), rel=0.15)

    people = result.individual_probabilities.astype({"unit": int, "level": int}).set_index(["unit", "level"])
    observed = (counts["correct"] / counts["n"]).to_numpy()
    assert people.sort_index()["observed"].tolist() == pytest.approx(observed.tolist())
    assert np.abs(people.sort_index()["mean"] - observed).max() < 0.08


def test_counts_and_single_trials_give_the_same_result(four_models, answers):
    single = bfmix.run({**four_models, **ACCURACY}, answers)
    counted = bfmix.run({**four_models, **ACCURACY, "out_of": "n"}, as_counts(answers))
    assert counted.models["log_bf"].tolist() == pytest.approx(single.models["log_bf"].tolist(), abs=1e-6)
    assert counted.warnings == single.warnings


def test_a_look_is_a_run_on_the_first_people(four_models, answers):
    spec, counts = {**four_models, **ACCURACY, "out_of": "n"}, as_counts(answers)
    looks = bfmix.sequential(spec, counts, minimum=5, step=3, jobs=1).models.query("participants == 5")
    assert looks["log_bf"].tolist() == pytest.approx(bfmix.run(spec, counts[:10]).models["log_bf"].tolist())


def test_a_look_without_any_error_has_a_bayes_factor(four_models, answers):
    answers.loc[answers["id"] <= 2, "correct"] = 1
    result = bfmix.sequential({**four_models, **ACCURACY}, answers, step=6, jobs=1)
    assert result.looks["participants"].tolist() == [2, 8]
    assert np.isfinite(result.models["log_bf"]).all()


@pytest.mark.parametrize("command", ["run", "estimate", "sensitivity", "sequential --step 6", "batch --by lab"])
def test_a_locked_result_fits_the_schema_and_verifies(cli, write_study, answers, command):
    write_study(answers, **ACCURACY, sensitivity={"fixed": [0.5, 1]}, tolerance=0.05)
    assert cli("lock", "spec.yaml").status == 0
    done = cli(*command.split(), "spec.yaml", "--locked", "--jobs", 1, "--json", "r.json", "--csv", "tables")
    assert done.status == 0
    assert "residual" not in done.out.lower()
    jsonschema.validate(json.loads(Path("r.json").read_text()), cli("schema", "result").json)
    assert cli("verify", "r.json", "--jobs", 1).status == 0


@pytest.mark.parametrize("command", ["run", "estimate"])
def test_reports_speak_of_proportions_and_odds(cli, write_study, answers, command):
    write_study(answers, **ACCURACY, tolerance=0.05)
    assert cli(command, "spec.yaml", "--html", "r.html", "--jobs", 1).status == 0
    page = Path("r.html").read_text(encoding="utf-8")
    assert f"{answers['correct'].sum()} of 192 trials" in page
    assert "log odds" in page and "proportion" in page
    assert "residual" not in page.lower() and "linear mixed" not in page


@pytest.mark.parametrize(("option", "reason"), [("--classical", "normal errors"), ("--criteria", "AIC and BIC")])
def test_what_does_not_apply_is_refused_with_the_reason(cli, write_study, answers, option, reason):
    write_study(answers, **ACCURACY)
    done = cli("run", "spec.yaml", option)
    assert done.status == 2 and option in done.err and reason in done.err


def test_two_values_need_a_family_except_in_a_result_of_the_first_release(cli, write_study, answers):
    write_study(answers, response="correct")
    for command in "run", "check":
        done = cli(command, "spec.yaml")
        assert done.status == 2 and "family: binomial" in done.err and "family: normal" in done.err

    write_study(answers, response="correct", family="normal", scales={"random": 1})
    saved = cli("run", "spec.yaml", "--json", "-").json
    saved["provenance"]["bfmix"] = "0.1.0"
    del saved["provenance"]["spec"]["family"]
    Path("old.json").write_text(json.dumps(saved))
    assert cli("verify", "old.json").status == 0


def test_simulated_trials_have_the_stated_probabilities():
    study = Study(1, 200_000, within={"cond": 2}, baseline=0.9, effects={("cond",): 1.0}, loss=0.1)
    trials = responses(study, 1, [0]).reshape(2, -1)
    expected = special.expit(special.logit(0.9) + np.array([-0.5, 0.5]))
    assert np.nanmean(trials, axis=1) == pytest.approx(expected, abs=0.003)
    assert np.isnan(trials).mean() == pytest.approx(0.1, abs=0.003)


@pytest.mark.parametrize("keys", [{}, {"success": "yes"}, {"out_of": "n"}])
def test_a_simulation_gives_the_numbers_of_run(four_models, keys):
    design = {"participants": 6, "trials": 10, "within": {"cond": 2}, "effects": {"cond": 1}, "replications": 1}
    spec = {**four_models, **ACCURACY, **keys, "simulate": {**design, "baseline": [0.6, 0.8]}, "tolerance": 0.05}
    result = bfmix.simulate(spec, jobs=1)
    simulated = result.models.query("baseline == 0.8")["mean_posterior"]
    assert simulated.tolist() == pytest.approx(bfmix.run(spec, result.data(2)).models["posterior"].tolist())
