"""How long `fit.fit_models` will take, foreseen from sizes alone.

The constants are fitted to CPU times on one core of an ordinary machine. Nothing here reads a clock, and nothing here
steers a fit.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from enum import Enum, auto
from itertools import combinations

import numpy as np

from bfmix.jzs.blocks import Grouping
from bfmix.jzs.design import Design
from bfmix.jzs.effects import Scales
from bfmix.jzs.evaluators import BlockEvaluator, grouping_of
from bfmix.jzs.family.grouping import family_of, suits_a_family
from bfmix.jzs.fit import Path, paths_for
from bfmix.jzs.model_set import ModelSet
from bfmix.jzs.nesting import cheapest_evaluator
from bfmix.jzs.sampled.sampling import AXIS_COST, RIDGE_DF, TRUSTED_POINTS
from bfmix.jzs.split.fitting import USUAL_TOLERANCE
from bfmix.jzs.split.layout import split_of
from bfmix.jzs.split.tables import Factors
from bfmix.jzs.target import has_strata

NANOSECOND = 1e-9
EFFORT_EXPONENT = 1.3  # sampling grows as (1 / tolerance)^1.3, since the first points often do better than needed
LEAST_EFFORT = 0.3  # the first points are drawn at any tolerance
EXAMPLES = 8  # models that are sized, and stand for the others on their path

# Seconds.
EXACT_MODEL = 1e-5
SPLIT_BATCH = 0.01  # for a batch of tables of one shape
SPLIT_ENTRY = 1e-6  # for each entry of a table's X'X
FAMILY_OVERHEAD = 0.01
AXIS_PAIR = 2e-5  # for the stand-in's points of one model, times the square of its number of terms
GENERAL_OVERHEAD = 0.04  # for the peaks and the proposal of one model

TIED_TABLES = 30  # times as many tables, where covariate terms lie in several strata
BUILDING_POINTS = 8  # exact points for a family's stand-in, times the square of its number of random terms
MODEL_POINTS = 20  # exact points that correct the stand-in for one model
RIDGE_POINTS = 15  # of the general sampler, times the cube of the number of random terms, whose variances trade off
FEW_ROWS = 2  # for each random coefficient; with fewer, the residual is hard to tell from the slopes ...
LOSS_POINTS = 200  # ... and the points grow by this multiple of the random terms times the squared share of lost cells
GREATEST_LOSS = 0.2  # beyond this share they grow no further


class Cause(Enum):
    """What time is spent on."""

    MODELS = auto()  # the ordinary work on each model
    CROSSING = auto()  # random columns outside the largest grouping
    LOST_CELLS = auto()  # in data with about one row a cell
    GENERAL = auto()  # models that share no work
    BINOMIAL = auto()


Seconds = dict[Cause, float]


def effort(tolerance: float, usual: float) -> float:
    """The sampling that a tolerance needs, as a multiple of that for the usual one."""
    return max(float((usual / tolerance) ** EFFORT_EXPONENT), LEAST_EFFORT)


def foresee(design: Design, models: Sequence[Scales], tolerance: float) -> Seconds:
    """The time to fit some models, by its cause."""
    merged = ModelSet.of(models).merged(design)
    paths, multiple = paths_for(design, merged), effort(tolerance, USUAL_TOLERANCE)
    seconds: Seconds = defaultdict(float, {Cause.MODELS: EXACT_MODEL * len(merged)})
    if len(positions := np.flatnonzero(paths == Path.SPLIT_SAMPLED)):
        seconds[Cause.MODELS] += _split_seconds(design, merged[positions], multiple)
    if len(positions := np.flatnonzero(paths == Path.GENERAL)):
        general = sorted(merged[positions], key=lambda model: (len(model), sorted(model)))
        builds_a_model = len({family_of(model) for model in general}) / len(general)
        for alike in np.array_split(np.arange(len(general)), min(EXAMPLES, len(general))):
            example = general[alike[len(alike) // 2]]
            for cause, each in _model_seconds(design, example, builds_a_model, multiple).items():
                seconds[cause] += len(alike) * each
    return dict(seconds)


def _split_seconds(design: Design, models: ModelSet, multiple: float) -> float:
    split = split_of(design)
    assert split is not None
    factors = Factors(split, models)
    batches, _ = factors.tables(known_pooled=False)
    seconds = sum(SPLIT_BATCH + multiple * SPLIT_ENTRY * batch.gram.size for batch in batches if not batch.exact)
    return seconds * TIED_TABLES if factors.tied.any() else seconds


def _model_seconds(design: Design, model: Scales, builds: float, multiple: float) -> Seconds:
    """The time for one model of the general path. In a family, it pays for `builds` of a stand-in."""
    effects = [effect for effect in model if not effect.pooled]  # covariates add few columns
    if not effects or has_strata(design, model):
        return {Cause.GENERAL: multiple * GENERAL_OVERHEAD}
    random_terms = sum(effect.random for effect in model)
    loss = min(_lost_share(design, model), GREATEST_LOSS)
    hard_multiple = max(multiple, 1)  # on a hard posterior a looser tolerance saves little: the proposal takes the time
    grouping = grouping_of(design, model)
    lacks_residual = loss > 0 and _rows_beyond_blocks(design, grouping) < RIDGE_DF
    if lacks_residual or not suits_a_family(design, model) or _has_nesting(design, model):
        point = NANOSECOND * cheapest_evaluator(design, effects).cost
        trusted = next(count for cost, count in TRUSTED_POINTS if point < NANOSECOND * cost)
        points = max(multiple * trusted, hard_multiple * RIDGE_POINTS * random_terms**3)
        seconds = GENERAL_OVERHEAD + points * (point + NANOSECOND * AXIS_COST * len(model))
        return {Cause.LOST_CELLS if lacks_residual else Cause.GENERAL: seconds}

    evaluator = BlockEvaluator(design, effects)
    point = NANOSECOND * evaluator.cost
    # A tighter tolerance is met mostly on the stand-in, so the exact points grow more slowly.
    exact = point * (builds * BUILDING_POINTS * random_terms**2 + math.sqrt(multiple) * MODEL_POINTS)
    on_stand_in = AXIS_PAIR * len(model) ** 2
    crossing = exact if evaluator.crossed_columns else 0.0
    return {
        Cause.MODELS: builds * FAMILY_OVERHEAD + multiple * on_stand_in + exact - crossing,
        Cause.CROSSING: crossing,
        Cause.LOST_CELLS: hard_multiple * on_stand_in * LOSS_POINTS * random_terms * loss**2,
    }


def _rows_beyond_blocks(design: Design, grouping: Grouping) -> float:
    """The residual degrees of freedom that the blocks leave, if each fits as many rows as it has columns."""
    return float(np.maximum(np.bincount(grouping.level, design.cells.counts) - grouping.size, 0).sum())


def _has_nesting(design: Design, model: Scales) -> bool:
    """Whether one random factor lies within another, which as a rule defeats a family's stand-in."""

    def levels(*names: str) -> int:
        return int(design.cells.classes(names).max()) + 1

    factors = sorted({effect.indicators[0] for effect in model if effect.random and len(effect.indicators) == 1})
    return any(levels(*pair) == max(map(levels, pair)) for pair in combinations(factors, 2))


def _lost_share(design: Design, model: Scales) -> float:
    """The share of cells that the levels of the grouping lack. It counts as 0 where rows are plentiful."""
    grouping = grouping_of(design, model)
    if not grouping.effects or design.cells.rows >= FEW_ROWS * grouping.levels * grouping.size:
        return 0.0
    cells_a_level = np.bincount(grouping.parents[0][design.codings[grouping.effects[0]].groups])
    return float(1 - cells_a_level.mean() / cells_a_level.max())
