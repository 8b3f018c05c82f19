import itertools
import json

import numpy as np
import pandas as pd
import pytest

import bfmix
from bfmix.report.api import to_json
from bfmix.report.document import document_of
from bfmix.report.prose.phrases import number
from bfmix.report.term_labels import by_set

VARIABLES = {"response": "y", "factors": ["A", "B"], "random": ["S"]}
ALL_OR_NONE = {
    **VARIABLES,
    "models": {"none": "S", "full": "S + A*B"},
    "decisions": {"H": {"inclusion": "A:B", "support": 10, "against": 0.1}},
}
SET = "A + B + A:B"


@pytest.fixture(scope="module")
def trials():
    """An interaction and no main effects."""
    frame = pd.DataFrame(list(itertools.product(range(6), "ab", "ab")) * 3, columns=["S", "A", "B"])
    return frame.assign(y=np.random.default_rng(0).normal(size=len(frame)) + 1.5 * (frame.A == frame.B))


def texts(result):
    """Every title, heading and cell of the tables."""
    tables = document_of(result).visible_tables
    cells = [(column.heading, *cells) for table in tables for column, cells in table.cells(table.rows)]
    return [*(table.title for table in tables), *itertools.chain(*cells)]


def test_programs_get_a_row_for_each_term(trials):
    rows = json.loads(to_json(bfmix.run(ALL_OR_NONE, trials)))["inclusion"]
    assert {row["term"]: row["tied_with"] for row in rows} == {"A": ["B", "A:B"], "B": ["A", "A:B"], "A:B": ["A", "B"]}


@pytest.mark.parametrize("command", ["run", "sensitivity", "sequential", "batch"])
def test_people_get_one_row_for_the_set(command, trials):
    shown = texts(getattr(bfmix, command)(ALL_OR_NONE, trials, jobs=1))
    assert {SET, f"BF {SET}"} & set(shown)
    assert not {"A", "BF A", "A:B", "BF A:B"} & set(shown)


@pytest.mark.parametrize("command", ["run", "sensitivity"])
def test_the_paragraph_credits_the_set(command, trials):
    results = " ".join(document_of(getattr(bfmix, command)(ALL_OR_NONE, trials, jobs=1)).write_up()[1:])
    assert f"for {SET} together" in results
    assert "no evidence on any one alone" in results
    assert "was higher" not in results


def test_a_simulated_decision_is_true_if_any_term_of_its_set_is():
    study = {"participants": 6, "trials": 2, "within": {"A": 2, "B": 2}, "effects": {"A": 1}, "replications": 4}
    result = bfmix.simulate({**ALL_OR_NONE, "simulate": study}, jobs=1)
    assert result.decisions["truth"].tolist() == ["h1"]
    assert [text for text in texts(result) if "inclusion" in text] == [
        f"Quantiles of the inclusion Bayes factor: {SET}"
    ]
    assert any(f"H (on {SET} together)" in text for text in texts(result))


def test_the_matched_bayes_factor_of_a_pair_leaves_out_the_interaction(trials):
    result = bfmix.run({**VARIABLES, "space": {"full": "A*B + S + A:S", "rule": "paired"}}, trials, jobs=1)
    evidence = {frozenset(row.terms) - {"S"}: np.exp(row.log_bf) for row in result.models.itertuples()}
    with_pair = evidence[frozenset(["A", "A:S"])] + evidence[frozenset(["A", "A:S", "B"])]
    without = evidence[frozenset()] + evidence[frozenset("B")]
    shown = by_set(result.inclusion).set_index("term")
    assert shown.index.tolist() == ["A + A:S", "B", "A:B"]
    assert shown.loc["A + A:S", "log_bf_matched"] == pytest.approx(np.log(with_pair / without))


def test_the_main_effect_gets_the_matched_bayes_factor(trials):
    spec = {**VARIABLES, "space": {"full": "A*B + S"}}
    result = bfmix.run(spec, trials, jobs=1)
    row = result.inclusion.iloc[0]
    assert row["log_bf_matched"] < 0 < row["log_bf"]
    results = " ".join(document_of(result).write_up()[1:])
    matched, any_form = number(row["log_bf_matched"]), number(row["log_bf"])
    assert f"inconclusive about a main effect of A (BF₁₀ = {matched}; in any form, BF₁₀ = {any_form})" in results
    assert "This concerns only the average over B, since the data supported the A " in results

    grid = bfmix.sensitivity(spec, trials, jobs=1)
    highest = grid.inclusion.query("term == 'A'")[["log_bf", "log_bf_matched"]].max()
    results = " ".join(document_of(grid).write_up()[1:])
    assert f"to {number(highest['log_bf_matched'])} for a main effect of A" in results
    assert f"to {number(highest['log_bf'])} for A mattering in any form" in results


def test_without_marginality_a_term_is_not_credited_in_any_form(trials):
    result = bfmix.run({**VARIABLES, "space": {"full": "A*B + S", "rule": "all"}}, trials, jobs=1)
    assert "any form" not in " ".join(document_of(result).write_up()[1:])


def test_a_term_that_its_slope_needs_is_not_credited_with_the_mean_effect_alone(trials):
    result = bfmix.run({**VARIABLES, "space": {"full": "A*B + S + A:S", "rule": "marginal"}}, trials, jobs=1)
    assert "a main effect of A on average or through A:S" in " ".join(document_of(result).write_up()[1:])
