"""Each printed number is the one that its heading names: the text is read back and compared with the DataFrames."""

import re
from pathlib import Path

import numpy as np
import pytest

import bfmix
from bfmix.report.api import document_of
from bfmix.report.formats import terminal

STUDY = Path(__file__).parent / "study"
INTERVAL = {"2.5%": "lower", "97.5%": "upper"}
POSTERIOR = {"Mean": "mean", "SD": "sd", **INTERVAL}


@pytest.fixture
def shown():
    """A function that renders a result, and gives its blocks of text by their first lines."""

    def show(result):
        text = terminal.render(document_of(result), terminal.Screen(width=200), top=100)  # so that no heading folds
        return {block.split("\n")[0]: block.split("\n")[1:] for block in text.split("\n\n")}

    return show


def assert_column(lines, heading, expected):
    """The numbers that end where the heading ends are the expected ones, rounded."""
    rule = next(index for index, line in enumerate(lines) if line.startswith("─"))
    end = re.search(rf"(^ ?|  |BF ){re.escape(heading)}(?=  |$)", lines[rule - 1]).end()
    texts = [line[:end].split()[-1] for line in lines[rule + 1 : rule + 1 + len(expected)]]
    assert len(texts) == len(expected) > 0
    for text, value in zip(texts, expected, strict=True):
        rounding = 0.5001 * 10.0 ** -len(text.partition(".")[2]) if text != "0" else 0
        assert float(text.replace(",", "")) == pytest.approx(value, abs=rounding), heading


def assert_table(lines, frame, columns):
    for heading, key in columns.items():
        assert_column(lines, heading, np.exp(frame[key]) if "log_bf" in key else frame[key])


@pytest.mark.parametrize("spec", ["spec.yaml", "order.yaml"])
def test_run(spec, shown):
    result = bfmix.run(STUDY / spec)
    tables, probabilities = shown(result), {"Prior": "prior", "Posterior": "posterior"}
    ranked = result.models.sort_values("posterior", ascending=False)
    assert_table(tables["Models"], ranked, {**probabilities, "BF_M": "log_bf_m", "BF": "log_bf"})
    assert_table(
        tables["Inclusion"], result.inclusion, {**probabilities, "BF": "log_bf", "Matched BF": "log_bf_matched"}
    )
    assert_table(tables["Comparisons"], result.comparisons, {"BF": "log_bf"})


def test_decisions_criteria_and_f_tests(shown):
    result = bfmix.run(STUDY / "spec.yaml", criteria=True, classical=True)
    tables = shown(result)
    assert_table(tables["Decisions"], result.decisions, {"Support": "support", "Against": "against", "BF": "log_bf"})
    assert_table(tables["Information criteria"], result.criteria.sort_values("aic"), {"AIC": "aic", "BIC": "bic"})
    assert_table(tables["F tests"], result.classical.tests, {"df": "df", "Error df": "error_df", "F": "f"})


def test_order_constraints(shown):
    result = bfmix.run(STUDY / "order.yaml")
    columns = {
        "Prior": "constraint_prior_probability",
        "Posterior": "constraint_posterior_probability",
        "BF": "constraint_log_bf",
    }
    assert_table(shown(result)["Order constraints"], result.models.query("name == 'slower'"), columns)


def test_sensitivity(shown):
    result = bfmix.sensitivity(STUDY / "spec.yaml")
    tables = shown(result)
    assert_table(tables["Range over the settings"], result.summary, {"Lowest": "min_log_bf", "Highest": "max_log_bf"})
    for term, rows in result.inclusion.groupby("term"):
        assert_table(tables["Settings"], rows, {term: "log_bf"})


def test_estimate(shown):
    result = bfmix.estimate(STUDY / "spec.yaml")
    tables = shown(result)
    standardised = {heading: f"standardised_{key}" for heading, key in POSTERIOR.items()}
    assert_table(tables["Effects on rt"], result.effects, POSTERIOR)
    assert_table(tables["Standardised effects"], result.effects, {**standardised, "Included": "inclusion"})
    assert_table(tables["Means"], result.means, {"Observed": "observed", **POSTERIOR})
    assert_table(tables["Contrasts"], result.contrasts, {**POSTERIOR, "Std.": "standardised_median"})
    assert_table(tables["Contrasts against zero"], result.contrasts, {"BF": "log_bf"})
    assert_table(tables["Standard deviations"], result.variation, {"Median": "median", **INTERVAL})
    assert_table(tables["R squared"], result.r_squared, {"Median": "median", **INTERVAL})
    assert_table(tables["Individual estimates of id: mean"], result.individuals, {"Observed": "observed", **POSTERIOR})
    assert_table(tables["Residuals"], result.residuals.checks, {"Found": "value", "Expected": "expected"})


def test_sequential(shown):
    result = bfmix.sequential(STUDY / "spec.yaml", step=2)
    table = shown(result)["Evidence by sample size"]
    for name, rows in [*result.inclusion.groupby("term"), *result.comparisons.groupby("name")]:
        assert_table(table, rows, {"N": "participants", name: "log_bf"})


def test_simulate(shown):
    result = bfmix.simulate(STUDY / "planning.yaml")
    tables = shown(result)
    rule = "difficulty (support at 3, against at 0.3333)"
    rates = {"Support": "support", "Neither": "inconclusive", "Against": "against", "Misleading": "misleading"}
    assert_table(tables[f"Rates of the decision {rule}"], result.decisions, rates)
    assert_table(tables[f"Sequential design: rates of {rule}"], result.sequential, rates)
    for model, rows in result.models.groupby("model"):
        assert_table(tables["Mean posterior probabilities"], rows, {model: "mean_posterior"})
    for heading, key in {"5%": "q05", "Median": "q50", "95%": "q95"}.items():
        assert_column(tables["Quantiles of the inclusion Bayes factor: cond"], heading, np.exp(result.inclusion[key]))


def test_batch(shown):
    result = bfmix.batch(STUDY / "spec.yaml", by="lab")
    tables = shown(result)
    assert_column(tables["Most probable models"], "Posterior", result.models.groupby("group")["posterior"].max())
    for name, rows in result.results.query("kind in ['inclusion', 'comparison']").groupby("name"):
        assert_table(tables["Bayes factors"], rows, {name: "log_bf"})
