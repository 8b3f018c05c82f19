"""Seeded designs that have lost some trials or cells, each with a whole space of models."""

from collections.abc import Callable
from itertools import product

import numpy as np
from numpy.random import Generator

from benchmarks.calibration.designs import (
    COVARIATES,
    Case,
    Layout,
    between,
    crossing,
    factorial,
    is_defined,
    log_uniform,
    term,
)
from benchmarks.calibration.likelihood import effect_columns
from benchmarks.calibration.split import Space, default_scale, marginal_models
from bfmix.jzs.effects import Scales

MOST_MODELS = 100  # a larger space keeps all its slopes in every model
MOST_LOST = 0.25  # of the trials
MOST_CELLS_LOST = 0.15  # where each cell has one row


def people(rng: Generator, most: int) -> int:
    return int(log_uniform(rng, 6, most))


def trials(rng: Generator) -> Layout:
    rows = crossing(S=people(rng, 120), A=between(rng, 2, 3), B=2, trial=between(rng, 2, 20))
    return rows, factorial("A", "B", "S")


def three_factors(rng: Generator) -> Layout:
    rows = crossing(S=people(rng, 40), A=3, B=between(rng, 2, 3), C=2, trial=between(rng, 2, 5))
    return rows, [*factorial("A", "B", "C"), term("S"), term("A", "S"), term("C", "S")]


def lost_cells(rng: Generator) -> Layout:
    rows = crossing(S=people(rng, 40), A=between(rng, 2, 3), B=2, C=2)
    return rows, [effect for effect in factorial("A", "B", "C", "S") if len(effect.factors) < 4]


def four_factors(rng: Generator) -> Layout:
    """Cell means with all their slopes, and few enough fixed terms to keep the space small."""
    rows = crossing(S=people(rng, 40), A=between(rng, 2, 3), B=between(rng, 2, 3), C=2, D=2)
    slopes = [effect for effect in factorial("A", "B", "C", "D", "S") if effect.random and len(effect.factors) < 5]
    return rows, [*factorial("A", "B"), term("C"), *slopes]


def groups_and_trials(rng: Generator) -> Layout:
    rows = crossing(S=people(rng, 90) + 6, A=between(rng, 2, 3), trial=between(rng, 2, 10))
    rows["G"] = rows["S"] % between(rng, 2, 3)
    return rows, [*factorial("A", "G"), term("S"), term("A", "S")]


def latin_square(rng: Generator) -> Layout:
    levels = between(rng, 2, 3)
    rows = crossing(S=people(rng, 40), item=levels * between(rng, 3, 12))
    rows["A"] = (rows["S"] + rows["item"]) % levels
    return rows, [*factorial("A", "S"), term("item"), term("A", "item")]


def crossed_groups(rng: Generator) -> Layout:
    """Two groups of people see two kinds of item."""
    rows = crossing(S=people(rng, 40), item=between(rng, 6, 30))
    rows["G"], rows["A"] = rows["S"] % 2, rows["item"] % 2
    return rows, [*factorial("A", "G"), term("S"), term("item"), term("A", "S"), term("G", "item")]


def trial_covariate(rng: Generator) -> Layout:
    rows = crossing(S=people(rng, 80), A=2, trial=between(rng, 3, 10))
    rows["x"] = rng.normal(size=len(rows["S"])) + rng.choice([0, 1]) * rows["A"]
    return rows, [*factorial("A", "x"), term("S"), term("A", "S"), term("x", "S")]


LAYOUTS: tuple[Callable[[Generator], Layout], ...] = (
    trials,
    three_factors,
    lost_cells,
    four_factors,
    groups_and_trials,
    latin_square,
    crossed_groups,
    trial_covariate,
)


def separate_models(scales: Scales) -> list[Scales]:
    """Each marginal set of fixed effects with each set of slopes, unless these are too many."""
    marginal = marginal_models(list(scales))
    slopes = [effect for effect in scales if effect.random and (effect.contrasts or effect.covariates)]
    if len(marginal) * 2 ** len(slopes) > MOST_MODELS:
        slopes = []
    dropped = [set(choice) for choice in product(*((None, slope) for slope in slopes))]
    return [{effect: scales[effect] for effect in model if effect not in out} for model in marginal for out in dropped]


def draw_nearly_balanced(seed: int) -> Space:
    """Kinds take turns. Two thirds have the default scales, with 0.1 for slopes, and the rest scales from 0.02 to 5.

    A third of the effects are 0. The others have SDs from 0.03 to 2 residual SDs, as in real experiments.
    """
    rng = np.random.default_rng(seed)
    layout = LAYOUTS[seed % len(LAYOUTS)]
    while True:
        rows, effects = layout(rng)
        most_lost = MOST_CELLS_LOST if layout in (lost_cells, four_factors) else MOST_LOST
        kept = rng.random(len(rows["S"])) > log_uniform(rng, 0.01, most_lost)
        names = sorted({name for effect in effects for name in effect.factors})
        factors = {name: np.unique(rows[name][kept], return_inverse=True)[1] for name in names}
        covariates = {name: values[kept] for name, values in rows.items() if name in COVARIATES}
        scales = {effect: 0.1 if effect.random and effect.covariates else default_scale(effect) for effect in effects}
        if rng.random() < 1 / 3:
            pooled = log_uniform(rng, 0.02, 5)
            scales = {effect: pooled if effect.pooled else log_uniform(rng, 0.02, 5) for effect in effects}
        if not kept.all() and is_defined(scales, factors, covariates):
            break
    response = rng.normal(size=kept.sum())
    for effect in effects:
        columns = effect_columns(effect, factors, covariates)
        if rng.random() > 1 / 3:
            response += log_uniform(rng, 0.03, 2) * columns @ rng.normal(size=columns.shape[1])
    models = separate_models(scales)
    return Space(Case(seed, layout.__name__, response, factors, covariates, models[rng.integers(len(models))]), models)
