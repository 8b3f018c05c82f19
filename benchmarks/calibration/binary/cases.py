"""Seeded random designs with simulated binomial data, each with one model.

They have 2 to 500 trials a cell and an accuracy of up to 99.5%, so many have people with no errors. Designs with a
single random intercept may be large. The others are small, which the reference needs and which is where a normal
stand-in is poorest.
"""

import numpy as np
from numpy.random import Generator
from scipy.special import expit, logit

from benchmarks.calibration.designs import (
    COVARIATES,
    Case,
    Layout,
    between,
    correlated,
    crossing,
    factorial,
    is_defined,
    log_uniform,
    term,
)
from benchmarks.calibration.likelihood import effect_columns
from bfmix.jzs.effects import Scales
from bfmix.models.effects import Effect


def groups(rng: Generator) -> Layout:
    return crossing(A=between(rng, 2, 3), B=2), factorial("A", "B")


def separation(rng: Generator) -> Layout:
    """`simulate` gives whole levels of A one outcome."""
    if rng.random() < 0.5:
        return crossing(S=between(rng, 3, 20), A=2), [term("S"), term("A")]
    return crossing(A=between(rng, 2, 4), B=2), [term("A"), term("B")]


def covariates(rng: Generator) -> Layout:
    rows = crossing(A=2, row=between(rng, 4, 20))
    x = rng.normal(size=len(rows["A"]))
    return rows | {"x": x, "w": correlated(rng, x)}, [term("A"), term("x"), term("w"), term("A", "x")]


def many_within(rng: Generator) -> Layout:
    return crossing(S=int(log_uniform(rng, 10, 300)), A=2), [term("S"), term("A")]


def many_between(rng: Generator) -> Layout:
    rows = crossing(G=2, person=int(log_uniform(rng, 5, 150)))
    return rows | {"S": np.arange(len(rows["G"]))}, [term("S"), term("G")]


def slopes(rng: Generator) -> Layout:
    levels = between(rng, 2, 3)
    return crossing(S=between(rng, 3, 24 // levels), A=levels), factorial("A", "S")


def two_slopes(rng: Generator) -> Layout:
    return crossing(S=between(rng, 3, 5), A=2, B=2), factorial("A", "B", "S")


def covariate_slopes(rng: Generator) -> Layout:
    rows = crossing(S=between(rng, 3, 10), time=between(rng, 2, 5))
    return rows | {"x": rows["time"] + 0.0}, factorial("x", "S")


def crossed(rng: Generator) -> Layout:
    rows = crossing(S=between(rng, 3, 12), item=between(rng, 3, 8))
    return rows | {"A": (rows["S"] + rows["item"]) % 2}, [term("S"), term("item"), term("A")]


def crossed_slopes(rng: Generator) -> Layout:
    rows = crossing(S=between(rng, 3, 6), item=between(rng, 3, 5), A=2)
    return rows, [term("S"), term("item"), term("A"), term("A", "S"), term("A", "item")]


def nested(rng: Generator) -> Layout:
    rows = crossing(school=between(rng, 2, 5), pupil=between(rng, 2, 4), A=2)
    return rows | {"S": np.arange(len(rows["A"])) // 2}, [term("school"), term("S"), term("A")]


def aliased(rng: Generator) -> Layout:
    """G is between people, so A:G:S repeats A:S. The unconstrained A:G has the other fixed terms within it."""
    rows = crossing(S=2 * between(rng, 2, 3), A=2)
    effects = [term("S"), term("A"), term("A", "S"), term("A", "G", "S"), term("A", "G", unconstrained=True)]
    return rows | {"G": rows["S"] % 2}, effects


LAYOUTS = (
    groups,
    separation,
    covariates,
    many_within,
    many_between,
    slopes,
    two_slopes,
    covariate_slopes,
    crossed,
    crossed_slopes,
    nested,
    aliased,
)


def simulate(rng: Generator, kind: str, effects: list[Effect], case: Case) -> np.ndarray:
    """Successes at an accuracy of 50% to 99.5%, with effects of which a quarter are 0 and the rest reach 2.5."""
    assert case.trials is not None
    log_odds = np.full(len(case.trials), logit(1 - log_uniform(rng, 0.005, 0.5)))
    for effect in effects:
        columns = effect_columns(effect, case.factors, case.covariates)
        size = 0 if rng.random() < 0.25 else log_uniform(rng, 0.1, 2.5)
        log_odds += size * columns @ rng.normal(size=columns.shape[1])
    if kind == "separation":
        log_odds[case.factors["A"] == 0] = np.inf
        if rng.random() < 0.5:
            log_odds[case.factors["A"] == 1] = -np.inf
    return rng.binomial(case.trials.astype(int), expit(log_odds)).astype(float)


def choose_model(rng: Generator, effects: list[Effect]) -> Scales:
    """A third of the models omit effects at random, true ones included. Half have the default scales."""
    inclusion = rng.choice([1, 1, 0.7])
    chosen = [effect for effect in effects if rng.random() < inclusion]
    if rng.random() < 0.5:
        slope = {effect for effect in chosen if effect.random and (effect.contrasts or effect.covariates)}
        return {e: 2**0.5 / 4 if e.pooled else 0.1 if e in slope else 1.0 if e.random else 0.5 for e in chosen}
    pooled_scale = log_uniform(rng, 0.05, 2)
    return {effect: pooled_scale if effect.pooled else log_uniform(rng, 0.05, 2) for effect in chosen}


def draw_binary_case(seed: int) -> Case:
    """Kinds take turns. Half of the designs lose a tenth of their cells, and some trials of the rest."""
    rng = np.random.default_rng([seed, 2])
    layout = LAYOUTS[seed % len(LAYOUTS)]
    while True:
        rows, effects = layout(rng)
        trials = np.full(len(next(iter(rows.values()))), round(log_uniform(rng, 2, 500)))
        if rng.random() < 0.5:
            trials = rng.binomial(trials, 0.9).clip(min=2) * (rng.random(len(trials)) > 0.1)
        kept = trials > 0
        names = sorted({name for effect in effects for name in effect.factors})
        factors = {name: np.unique(rows[name][kept], return_inverse=True)[1] for name in names}
        values = {name: column[kept] for name, column in rows.items() if name in COVARIATES}
        model = choose_model(rng, effects)
        if not is_defined(model, factors, values):
            continue
        case = Case(seed, layout.__name__, np.zeros(kept.sum()), factors, values, model, trials[kept].astype(float))
        case.response[:] = simulate(rng, layout.__name__, effects, case)
        if 0 < case.response.sum() < trials.sum():
            return case
