"""Seeded random designs with simulated data, each with one model, chosen to be awkward."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.random import Generator

from benchmarks.calibration.likelihood import effect_columns
from bfmix.jzs.effects import Scales
from bfmix.models.effects import Effect

Columns = dict[str, np.ndarray]
Layout = tuple[Columns, list[Effect]]
"""Complete rows by variable, and the effects that may shape their response."""

RANDOM_FACTORS = frozenset({"S", "item", "school", "room"})
COVARIATES = frozenset({"x", "w", "v"})


@dataclass(frozen=True)
class Case:
    seed: int
    kind: str
    response: np.ndarray
    factors: Columns  # codes from 0, every level present
    covariates: Columns
    model: Scales
    trials: np.ndarray | None = None  # behind each row of a binomial response, which counts the successes


def term(*names: str, unconstrained: bool = False) -> Effect:
    factors = sorted(set(names) - COVARIATES)
    indicators = tuple(name for name in factors if unconstrained or name in RANDOM_FACTORS)
    contrasts = tuple(name for name in factors if name not in indicators)
    covariates = tuple(sorted(COVARIATES.intersection(names)))
    return Effect(contrasts, indicators, covariates, random=not RANDOM_FACTORS.isdisjoint(names))


def factorial(*names: str) -> list[Effect]:
    return [term(*subset) for size in range(1, len(names) + 1) for subset in combinations(names, size)]


def crossing(**levels: int) -> Columns:
    return dict(zip(levels, np.indices(tuple(levels.values())).reshape(len(levels), -1), strict=True))


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def people(rng: Generator, most: int = 300) -> int:
    return int(log_uniform(rng, 3, most + 1))


def between(rng: Generator, low: int, high: int) -> int:
    return int(rng.integers(low, high, endpoint=True))


def near_copy(rng: Generator, codes: np.ndarray) -> np.ndarray:
    """The same factor but for one to three entries."""
    copy, levels = codes.copy(), codes.max() + 1
    changed = rng.choice(len(codes), between(rng, 1, 3), replace=False)
    copy[changed] = (copy[changed] + rng.integers(1, levels, len(changed))) % levels
    return copy


def correlated(rng: Generator, values: np.ndarray) -> np.ndarray:
    """A covariate in other units whose correlation with `values` lies between 0.3 and 0.9999."""
    correlation = 1 - log_uniform(rng, 1e-4, 0.7)
    mixed = correlation * values / values.std() + np.sqrt(1 - correlation**2) * rng.normal(size=len(values))
    return log_uniform(rng, 0.01, 100) * (mixed + rng.normal(0, 5))


def one_within(rng: Generator) -> Layout:
    return crossing(S=people(rng), A=between(rng, 2, 4), trial=between(rng, 2, 5)), factorial("A", "S")


def two_within(rng: Generator) -> Layout:
    count = people(rng)
    rows = crossing(S=count, A=2, B=between(rng, 2, 3 if count < 30 else 2), trial=between(rng, 2, 3))
    return rows, factorial("A", "B", "S")


def three_within(rng: Generator) -> Layout:
    rows = crossing(S=people(rng, 60), A=2, B=2, C=2, trial=between(rng, 1, 2))
    return rows, [*factorial("A", "B", "C"), term("S"), *(term(name, "S") for name in "ABC")]


def cell_means(rng: Generator) -> Layout:
    """One row a cell, so that the full model has no residual degrees of freedom."""
    if rng.random() < 0.5:
        return crossing(S=people(rng), A=between(rng, 2, 4)), factorial("A", "S")
    return crossing(S=people(rng), A=2, B=2), factorial("A", "B", "S")


def between_only(rng: Generator) -> Layout:
    levels = {name: between(rng, 2, 3) for name in "ABC"[: between(rng, 1, 3)]}
    cells = int(np.prod(list(levels.values())))
    return crossing(**levels, person=max(1, people(rng) // cells)), factorial(*levels)


def mixed(rng: Generator) -> Layout:
    groups = between(rng, 2, 3)
    rows = crossing(S=groups * max(2, people(rng) // groups), A=between(rng, 2, 3), trial=between(rng, 1, 3))
    rows["G"] = rows["S"] % groups
    return rows, [*factorial("A", "G"), term("S"), term("A", "S")]


def crossed(rng: Generator) -> Layout:
    rows = crossing(S=people(rng, 80), item=between(rng, 3, 8), A=2)
    return rows, [*factorial("A", "S"), term("item"), term("A", "item")]


def nested(rng: Generator) -> Layout:
    schools, rooms = between(rng, 2, 4), between(rng, 2, 3)
    rows = crossing(S=schools * rooms * max(1, people(rng) // (schools * rooms)), A=2, trial=between(rng, 1, 2))
    rows["room"] = rows["S"] % (schools * rooms)
    rows["school"] = rows["room"] % schools
    return rows, [term("S"), term("room"), *factorial("A", "school")]


def unconstrained(rng: Generator) -> Layout:
    rows = crossing(S=people(rng), A=between(rng, 2, 3), B=2, trial=between(rng, 1, 2))
    interactions = [term("A", "S", unconstrained=True), term("A", "B", unconstrained=bool(rng.random() < 0.5))]
    return rows, [term("S"), term("A"), term("B"), *interactions]


def near_random(rng: Generator) -> Layout:
    """Two random factors that are nearly the same: either can explain the data."""
    rows = crossing(room=between(rng, 3, 20), A=2, person=between(rng, 1, 7))
    rows["school"] = near_copy(rng, rows["room"])
    return rows, [term("room"), term("school"), term("A")]


def near_fixed(rng: Generator) -> Layout:
    rows = crossing(S=people(rng), A=between(rng, 2, 3), trial=2)
    rows["B"] = near_copy(rng, rows["A"])
    rows["C"] = near_copy(rng, rows["A"])
    return rows, [term("S"), term("C"), *factorial("A", "B")]


def aliased(rng: Generator) -> Layout:
    """Terms that repeat others exactly: a copied factor, and slopes of a factor that is constant within people."""
    rows = crossing(S=2 * max(2, people(rng) // 2), A=2, trial=between(rng, 1, 3))
    rows["G"] = rows["S"] % 2
    rows["B"] = rows["A"]
    return rows, [*factorial("A", "G", "S"), term("B")]


def regression(rng: Generator) -> Layout:
    rows = crossing(A=between(rng, 2, 3), B=2, person=max(2, people(rng) // 6))
    rows["x"] = rng.normal(size=len(rows["A"])) + rng.choice([0, 1, 10]) * rows["A"]
    rows["w"], rows["v"] = correlated(rng, rows["x"]), correlated(rng, rows["x"])
    return rows, [*factorial("A", "B"), *factorial("x", "w"), term("v"), term("A", "x")]


def covariate_slopes(rng: Generator) -> Layout:
    rows = crossing(S=people(rng), A=2, trial=between(rng, 1, 4))
    shared_times = rng.random() < 0.4
    rows["x"] = 2.0 * rows["trial"] + rows["A"] if shared_times else rng.normal(3, 2, len(rows["S"]))
    rows["w"] = correlated(rng, rows["x"])
    second_slope = [term("w", "S"), term("A", "S"), term("A", "x", "S")][between(rng, 0, 2)]
    return rows, [*factorial("x", "S"), term("w"), term("A"), second_slope]


LAYOUTS: tuple[Callable[[Generator], Layout], ...] = (
    one_within,
    two_within,
    three_within,
    cell_means,
    between_only,
    mixed,
    crossed,
    nested,
    unconstrained,
    near_random,
    near_fixed,
    aliased,
    regression,
    covariate_slopes,
)


def kept_rows(rng: Generator, rows: Columns) -> np.ndarray:
    """All rows a quarter of the time. Otherwise up to 40% go missing, and sometimes a whole cell as well."""
    count = len(next(iter(rows.values())))
    kept = np.ones(count, dtype=bool)
    if rng.random() < 0.25:
        return kept
    kept[rng.choice(count, max(1, int(rng.uniform(0, 0.4) * count)), replace=False)] = False
    other = next((name for name in ("B", "G", "item", "school") if name in rows), None)
    if other and rng.random() < 0.25:
        kept &= (rows["A"] > 0) | (rows[other] > 0)
    return kept


def simulate(rng: Generator, effects: list[Effect], factors: Columns, covariates: Columns) -> np.ndarray:
    """Unit noise, plus effects of which a quarter are 0 and the rest reach 1, 10 or 100 SDs."""
    response = rng.normal(size=len(next(iter(factors.values()))))
    largest = rng.choice([1, 10, 100])
    for effect in effects:
        columns = effect_columns(effect, factors, covariates)
        size = 0 if rng.random() < 0.25 else log_uniform(rng, largest / 100, largest)
        response += size * columns @ rng.normal(size=columns.shape[1])
    return log_uniform(rng, 0.01, 1000) * (response + rng.normal(0, 100))


def choose_model(rng: Generator, effects: list[Effect]) -> Scales:
    """Half of the models omit effects at random, true ones included. A third have the default scales."""
    inclusion = rng.choice([1, 1, 0.8, 0.5])
    chosen = [effect for effect in effects if rng.random() < inclusion]
    if rng.random() < 1 / 3:
        return {effect: 2**0.5 / 4 if effect.pooled else 1.0 if effect.random else 0.5 for effect in chosen}
    pooled_scale = log_uniform(rng, 0.01, 10)
    return {effect: pooled_scale if effect.pooled else log_uniform(rng, 0.01, 10) for effect in chosen}


def is_defined(model: Scales, factors: Columns, covariates: Columns) -> bool:
    """Continuous noise rules out a perfect fit, so only lost levels and collinear covariates remain."""
    if not model or any(len(codes) < 3 or codes.max() == 0 for codes in factors.values()):
        return False
    if any(np.ptp(values) == 0 for values in covariates.values()):
        return False
    pooled = [effect_columns(effect, factors, covariates) for effect in model if effect.pooled]
    if not pooled:
        return True
    columns = np.hstack(pooled)
    return len(columns) > columns.shape[1] and np.linalg.cond(columns) < 1e4


def draw_case(seed: int) -> Case:
    """Kinds take turns, so that any run of consecutive seeds covers them evenly."""
    rng = np.random.default_rng(seed)
    layout = LAYOUTS[seed % len(LAYOUTS)]
    while True:
        rows, effects = layout(rng)
        kept = kept_rows(rng, rows)
        names = sorted({name for effect in effects for name in effect.factors})
        factors = {name: np.unique(rows[name][kept], return_inverse=True)[1] for name in names}
        covariates = {name: values[kept] for name, values in rows.items() if name in COVARIATES}
        model = choose_model(rng, effects)
        if is_defined(model, factors, covariates):
            return Case(seed, layout.__name__, simulate(rng, effects, factors, covariates), factors, covariates, model)
