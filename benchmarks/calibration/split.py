"""Seeded designs with unequal groups and complete people, each with a whole space of models."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from benchmarks.calibration.designs import (
    COVARIATES,
    Case,
    Columns,
    Layout,
    between,
    correlated,
    crossing,
    factorial,
    is_defined,
    log_uniform,
    simulate,
    term,
)
from benchmarks.calibration.likelihood import effect_columns
from bfmix.jzs.effects import Scales
from bfmix.models.effects import Effect

MOST_MODELS = 1000  # of a large space, to bound the time


@dataclass(frozen=True)
class Space:
    case: Case  # the data, with one of the models
    models: list[Scales]


def groups(rng: Generator, names: str, *, empty: bool = False, most: int = 300) -> Columns:
    """People in groups whose expected sizes differ a little or a lot. With `empty`, one combination has nobody."""
    cells = crossing(**{name: int(rng.choice([2, 2, 3])) for name in names})
    count = len(cells[names[0]])
    people = int(log_uniform(rng, count / 2, max(most, 5 * count)))
    sizes = 1 + rng.multinomial(people + 1, rng.dirichlet(np.full(count, rng.choice([1, 5, 50]))))
    if empty:
        sizes[rng.integers(count)] = 0
    return {name: np.repeat(codes, sizes) for name, codes in cells.items()}


def repeated(people: Columns, **levels: int) -> Columns:
    """Each person in every combination of the within factors."""
    rows = crossing(S=len(next(iter(people.values()))), **levels)
    return rows | {name: values[rows["S"]] for name, values in people.items()}


def unequal_cells(rng: Generator) -> Layout:
    names = "UVWX"[: between(rng, 1, 4)]
    return groups(rng, names), factorial(*names)


def empty_cell(rng: Generator) -> Layout:
    names = "UVW"[: between(rng, 2, 3)]
    return groups(rng, names, empty=True), factorial(*names)


def unequal_groups(rng: Generator) -> Layout:
    rows = repeated(groups(rng, "W"), A=between(rng, 2, 4), B=2, trial=between(rng, 1, 3))
    return rows, [*factorial("A", "B", "W"), term("S"), term("A", "S"), term("B", "S")]


def several_between(rng: Generator) -> Layout:
    names = "UVW"[: between(rng, 2, 3)]
    rows = repeated(groups(rng, names), A=between(rng, 2, 3), trial=between(rng, 2, 4))
    return rows, [*factorial("A", *names), term("S"), term("A", "S")]


def empty_group(rng: Generator) -> Layout:
    rows = repeated(groups(rng, "VW", empty=True), A=between(rng, 2, 3), trial=2)
    return rows, [*factorial("A", "V", "W"), term("S"), term("A", "S")]


def group_means(rng: Generator) -> Layout:
    """One row a cell, so that a model with the slope has no residual degrees of freedom."""
    return repeated(groups(rng, "W"), A=between(rng, 2, 3)), [*factorial("A", "W"), term("S"), term("A", "S")]


def between_covariate(rng: Generator) -> Layout:
    people = groups(rng, "W")
    people["x"] = rng.normal(size=len(people["W"])) + rng.choice([0, 1, 4]) * people["W"]
    rows = repeated(people, A=between(rng, 2, 3), trial=2)
    return rows, [*factorial("A", "W"), term("x"), term("W", "x"), term("A", "x"), term("S"), term("A", "S")]


def covariates(rng: Generator) -> Layout:
    rows = groups(rng, "W")
    rows["x"] = rng.normal(size=len(rows["W"])) + rng.choice([0, 1]) * rows["W"]
    rows["w"], rows["v"] = correlated(rng, rows["x"]), correlated(rng, rows["x"])
    return rows, [term("W"), *factorial("x", "w"), term("v")]


def five_between(rng: Generator) -> Layout:
    cells = crossing(**dict.fromkeys("TUVWX", 2))
    sizes = 1 + rng.multinomial(between(rng, 60, 600), rng.dirichlet(np.full(32, rng.choice([3, 30]))))
    return {name: np.repeat(codes, sizes) for name, codes in cells.items()}, factorial(*cells)


def five_mixed(rng: Generator) -> Layout:
    rows = repeated(groups(rng, "UVW"), A=2, B=2, trial=between(rng, 1, 2))
    return rows, [*factorial(*"ABUVW"), term("S"), term("A", "S"), term("B", "S")]


def covariate_by_within(rng: Generator) -> Layout:
    """The covariate terms lie in four strata."""
    people = groups(rng, "W")
    rows = repeated(people | {"x": rng.normal(size=len(people["W"]))}, A=2, B=2)
    return rows, [*factorial("A", "B", "W", "x"), term("S"), term("A", "S"), term("B", "S")]


LARGE_LAYOUTS = (five_between, five_mixed, covariate_by_within)
LAYOUTS: tuple[Callable[[Generator], Layout], ...] = (
    unequal_cells,
    empty_cell,
    unequal_groups,
    several_between,
    empty_group,
    group_means,
    between_covariate,
    covariates,
)


def default_scale(effect: Effect) -> float:
    if effect.random:
        return 0.1 if effect.contrasts else 1.0
    return 2**0.5 / 4 if effect.pooled else 0.5


def marginal_models(effects: list[Effect]) -> list[list[Effect]]:
    """All the random effects with each set of fixed effects that has its members' lower-order effects."""
    variables = {effect: {*effect.factors, *effect.covariates} for effect in effects if not effect.random}
    models = [[effect for effect in effects if effect.random]]
    for effect in sorted(variables, key=lambda effect: len(variables[effect])):
        parents = {other for other in variables if variables[other] < variables[effect]}
        models += [[*model, effect] for model in models if parents.issubset(model)]
    return models


def draw_large_space(seed: int) -> Space:
    """Up to 1,000 models of four or five factors, so many that tables get their fewest points.

    The scales are the defaults, and half of the terms have effects of 0.1 to 2 SDs.
    """
    space, rng = draw_space(seed, LARGE_LAYOUTS), np.random.default_rng([seed, 1])
    case, response = space.case, rng.normal(size=len(space.case.response))
    for effect in space.models[-1]:
        if rng.random() < 0.5:
            columns = effect_columns(effect, case.factors, case.covariates)
            response += log_uniform(rng, 0.1, 2) * columns @ rng.normal(size=columns.shape[1])
    kept = rng.permutation(len(space.models))[:MOST_MODELS]
    models: list[Scales] = [{effect: default_scale(effect) for effect in space.models[k]} for k in kept]
    return Space(replace(case, response=response, model=models[0]), models)


def draw_space(seed: int, layouts: Sequence[Callable[[Generator], Layout]] = LAYOUTS) -> Space:
    """Kinds take turns. Half of the spaces have the default scales, and the rest scales from 0.02 to 5."""
    rng = np.random.default_rng(seed)
    layout = layouts[seed % len(layouts)]
    while True:
        rows, effects = layout(rng)
        factors = {name: rows[name] for effect in effects for name in effect.factors}
        numeric = {name: values for name, values in rows.items() if name in COVARIATES}
        scales = {effect: default_scale(effect) for effect in effects}
        if rng.random() < 0.5:
            pooled = log_uniform(rng, 0.02, 5)
            scales = {effect: pooled if effect.pooled else log_uniform(rng, 0.02, 5) for effect in effects}
        if is_defined(scales, factors, numeric):
            break
    models: list[Scales] = [{effect: scales[effect] for effect in model} for model in marginal_models(effects)]
    chosen = models[-1] if rng.random() < 0.5 else models[between(rng, 1, len(models) - 1)]
    response = simulate(rng, effects, factors, numeric)
    return Space(Case(seed, layout.__name__, response, factors, numeric, chosen), models)
