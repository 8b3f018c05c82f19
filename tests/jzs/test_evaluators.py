import numpy as np
import pytest

from bfmix.jzs import blocks, evaluators
from bfmix.jzs.coding import contrasts
from bfmix.jzs.evaluators import BlockEvaluator, StrataEvaluator
from bfmix.jzs.lost_cells import LostCellComplement, LostCells
from bfmix.jzs.nesting import NestedEvaluator, cheapest_evaluator, find_nesting
from tests.jzs.dense import crossing, model

WITHIN = crossing(S=6, A=3, B=2, trial=2)
CROSSED = crossing(S=6, I=4, A=2)
LATIN = CROSSED.take((CROSSED.factors["S"] + CROSSED.factors["I"]) % 2 == CROSSED.factors["A"])

ORTHOGONAL = [
    (WITHIN, "A B A:B"),
    (WITHIN, "S A B A:B A:S B:S A:B:S"),
    (WITHIN, "S W A A:W A:S A:S:W"),
    (WITHIN, "S A A:S! A:B!"),
    (WITHIN, "room S A A:room"),
    (CROSSED, "S I A A:S A:I I:S"),
    (LATIN, "S I A A:S A:I"),
]
OTHERS = [
    (WITHIN.thinned(), "A B A:B"),
    (WITHIN.thinned(0.6), "S A B A:B A:S B:S A:B:S"),
    (WITHIN.thinned(), "S W A A:S! A:W!"),
    (WITHIN.thinned(), "room S A A:room"),
    (WITHIN, "x z x:z A A:x"),
    (WITHIN.thinned(), "S x x:S A:x:S x:z:S"),
    (CROSSED.thinned(), "S I A A:S A:I x"),
    (crossing(S=50, I=45).thinned(0.9), "S I x"),
]


def assert_matches_dense(data, evaluator):
    t = np.random.default_rng(0).normal(0, 3, (6, len(evaluator.axes)))
    t[1, 1:] = t[0, 1:]
    log_det, q = data.terms(evaluator.axes, t)
    assert evaluator(t).log_det == pytest.approx(log_det, abs=1e-8)
    assert evaluator(t).residual == pytest.approx(q, rel=1e-8)


@pytest.mark.parametrize(("data", "terms"), ORTHOGONAL)
def test_strata_match_the_definition(data, terms):
    assert_matches_dense(data, StrataEvaluator(data.design(model(terms)), list(model(terms))))


@pytest.mark.parametrize("route", ["table", "each point", "sparse"])
@pytest.mark.parametrize(("data", "terms"), ORTHOGONAL + OTHERS)
def test_blocks_match_the_definition(data, terms, route, monkeypatch):
    design = data.design(model(terms))
    BlockEvaluator(design, list(model(terms)))  # chooses the grouping under the usual limits
    monkeypatch.setattr(evaluators, "LEAST_BLOCK_SIZE", np.inf)
    if route != "table":
        monkeypatch.setattr(blocks, "MAX_TABLE", 0)
    if route == "sparse":
        monkeypatch.setattr(blocks, "MAX_BLOCK_ENTRIES", 0)
    assert_matches_dense(data, BlockEvaluator(design, list(model(terms))))


@pytest.fixture
def by_lost_cells(monkeypatch):
    monkeypatch.setattr(evaluators, "LEAST_BLOCK_SIZE", 1)
    monkeypatch.setattr(LostCells, "cost", lambda *_: 0)


@pytest.mark.parametrize(("data", "terms"), [case for case in ORTHOGONAL + OTHERS if "S" in case[1]])
def test_lost_cells_match_the_definition(data, terms, by_lost_cells):
    evaluator = BlockEvaluator(data.design(model(terms)), list(model(terms)))
    assert isinstance(evaluator.complement, LostCellComplement)
    assert_matches_dense(data, evaluator)


def test_large_blocks_are_corrected_for_just_the_cells_that_they_lack():
    complete = crossing(S=10, A=3, B=3, C=2)
    data = complete.take(np.setdiff1d(np.arange(180), [0, 1, 2, 20, 50, 170]))
    scales = model("A B C A:B S A:S B:S C:S A:B:S A:C:S B:C:S")
    evaluator = BlockEvaluator(data.design(scales), list(scales))
    assert isinstance(evaluator.complement, LostCellComplement)
    assert LostCells(data.design(scales), evaluator.complement.blocks).counts.tolist() == [3, 1, 1, 0, 0, 0, 0, 0, 0, 1]
    assert_matches_dense(data, evaluator)


@pytest.mark.parametrize("terms", ["S A A:S B:S", "S A B A:B A:S B:S A:B:S"])
def test_the_stated_rounding_of_lost_cells_covers_their_difference_from_whole_blocks(terms, request):
    data, scales = crossing(S=8, A=3, B=2).thinned(0.2), model(terms)
    t = np.random.default_rng(0).uniform(-10, 24, (300, len(scales)))
    expected = BlockEvaluator(data.design(scales), list(scales))(t)
    request.getfixturevalue("by_lost_cells")
    values = BlockEvaluator(data.design(scales), list(scales))(t)
    miss = values.log_det - expected.log_det + (len(data.y) - 1) * np.log(values.residual / expected.residual)
    assert (np.abs(miss) / 2 < 3 * (values.rounding + expected.rounding)).all()


@pytest.mark.parametrize(
    "terms",
    [
        "room S",
        "room S A A:room",
        "room S A B x A:S A:room B:room x:S",
        "room S W A:W A:S B:S A:B:S A:room B:room A:B:room x:room",
        "room S A A:S! A:room!",
    ],
)
@pytest.mark.parametrize("lost", [0, 0.1, 0.7])
def test_nested_factors_match_the_definition(terms, lost):
    data, effects = crossing(S=11, A=3, B=2, trial=2).thinned(lost), list(model(terms))  # the last room has one person
    design = data.design(model(terms))
    assert_matches_dense(data, NestedEvaluator(design, effects, *find_nesting(design, effects)))


@pytest.mark.parametrize(
    ("terms", "nested"),
    [("room S A:S A:room", True), ("S I A:S A:I", False), ("room S I A:S", False), ("S A:S", False)],
)
def test_only_nested_factors_are_eliminated_in_turn(terms, nested):
    data = crossing(S=200, I=30, A=3).thinned(0.5)
    data.factors["room"] = data.factors["S"] // 10
    design = data.design(model(terms))
    assert isinstance(cheapest_evaluator(design, list(model(terms))), NestedEvaluator) == nested


@pytest.mark.parametrize(("data", "terms"), OTHERS[:4] + OTHERS[6:])
def test_unbalanced_designs_have_no_strata(data, terms):
    assert data.design(model(terms)).strata is None


def test_equal_margins_alone_are_not_orthogonal():
    data = crossing(S=4, I=4)
    ring = data.take(np.isin((data.factors["S"] - data.factors["I"]) % 4, [0, 1]))
    assert ring.design(model("S I")).strata is None


@pytest.mark.parametrize("levels", [2, 3, 7, 16])
def test_contrasts_are_orthonormal_and_sum_to_zero(levels):
    matrix = np.zeros((levels, levels - 1))
    column, value = contrasts(levels)
    np.add.at(matrix, (np.arange(levels)[:, None], column), value)
    assert matrix @ matrix.T == pytest.approx(np.eye(levels) - 1 / levels)


def test_points_lost_to_rounding_spare_the_rest_of_the_batch():
    data, scales = crossing(S=6, A=2, B=2).thinned(0.1), model("S A B A:B A:S B:S A:B:S")
    evaluator = BlockEvaluator(data.design(scales), list(scales))
    values = evaluator(np.array([[0.0], [45.0], [1.0]]) * np.ones(7))
    assert np.isfinite(values.residual).tolist() == [True, False, True]
