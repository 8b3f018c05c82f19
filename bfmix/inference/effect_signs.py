"""Which way each effect goes, found without posterior draws.

In unbalanced data an effect's sign can depend on what it is adjusted for. So the effect is fitted in several models,
with little and with much shrinkage, and gets a direction only if all these fits tell the same story.
"""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd

from bfmix.data.dataset import Dataset
from bfmix.inference.fitting import Fit
from bfmix.jzs.design import Design
from bfmix.jzs.draws.readout import Reader
from bfmix.jzs.penalised import penalised_coefficients
from bfmix.models.averaging import Averaging
from bfmix.models.effects import Effect
from bfmix.models.terms import Term
from bfmix.spec.plan import Plan

MOST_VARIABLES = 2  # the direction of a higher interaction does not fit into a few words
LEADING_MODELS, LEADING_SHARE = 3, 0.99  # the most probable models are fitted: this many, or until they hold this share
SMALLEST_RATIO = 0.2  # of the smallest fitted effect to the largest; below it, another model might reverse the sign
FLAT_G = 1e3  # leaves an effect as good as unshrunk
FREE_RANDOM_G, SHRUNK_RANDOM_G, SHRUNK_FIXED_G = 10.0, 0.01, 0.25


def effect_directions(
    plan: Plan, dataset: Dataset, design: Design, fit: Fit, inclusion: pd.DataFrame
) -> dict[str, str]:
    """The direction of each main effect, slope and 2 x 2 interaction that the data favour in itself."""
    favoured = inclusion[(inclusion["log_bf_matched"] > 0) & ~inclusion["unidentified"].astype(bool)]
    labels = {label for label, tied_with in zip(favoured["term"], favoured["tied_with"], strict=True) if not tied_with}
    terms = [term for term in plan.effects if plan.variables.label(term) in labels and _has_sign(plan, dataset, term)]
    if not terms:
        return {}
    averaging, reader = Averaging(plan.models, plan.variables), Reader(design, plan.variables.random)
    log_posterior = averaging.log_posterior(fit.log_bf)

    @cache
    def coefficients(model: int, shrunk: bool) -> np.ndarray:
        g = {effect: _g(effect, shrunk) for term, effect in plan.effects.items() if term in plan.models[model].terms}
        return penalised_coefficients(design, g, binomial=plan.recipe.is_binomial)

    directions = {}
    for term in terms:
        factors = plan.variables.ordered(term.intersection(plan.variables.factors))
        models = _telling_models(plan, averaging, log_posterior, term)
        if any(fit.constraints[model].log_bf < 0 for model in models if model in fit.constraints):
            continue  # an order that the data speak against may force the estimate the other way
        levels = [dataset.factors[name].shown_levels for name in factors]
        cells = np.meshgrid(*(dataset.factors[name].shown for name in factors), indexing="ij")
        codes = {name: cell_levels.ravel() for name, cell_levels in zip(factors, cells, strict=True)}
        readout = reader.read(codes, np.eye(math.prod(map(len, levels))), slope=term.difference(factors), only=factors)
        fits = np.array([readout.weights @ coefficients(k, shrunk) for k in models for shrunk in (False, True)])
        if not readout.owners and (words := _in_words(fits, levels, is_slope=len(factors) < len(term))):
            directions[plan.variables.label(term)] = words
    return directions


def _has_sign(plan: Plan, dataset: Dataset, term: Term) -> bool:
    if plan.variables.is_random(term) or len(term) > MOST_VARIABLES:
        return False
    factors = term.intersection(plan.variables.factors)
    return len(term) == 1 or all(len(dataset.factors[name].levels) == 2 for name in factors)


def _g(effect: Effect, shrunk: bool) -> float:
    if effect.random:
        return SHRUNK_RANDOM_G if shrunk else FREE_RANDOM_G
    # The prior of covariates shrinks them all alike, which changes no sign.
    return SHRUNK_FIXED_G if shrunk and not effect.pooled else FLAT_G


def _telling_models(plan: Plan, averaging: Averaging, log_posterior: np.ndarray, term: Term) -> list[int]:
    """Of the models with the term: the most probable, and the best one in which it has no interaction.

    If those leave much weight to others, the smallest and the largest model stand for the extremes of adjustment.
    """
    with_term = np.flatnonzero(averaging.membership[:, list(averaging.terms).index(term)])
    ranked = with_term[np.argsort(-log_posterior[with_term], kind="stable")]
    cumulative = np.exp(log_posterior[ranked] - log_posterior[ranked[0]]).cumsum()
    needed = int(np.searchsorted(cumulative, LEADING_SHARE * cumulative[-1])) + 1
    models = ranked[: min(needed, LEADING_MODELS)].tolist()
    if needed > LEADING_MODELS:
        term_counts = averaging.membership[ranked].sum(axis=1)
        models += [int(ranked[term_counts.argmin()]), int(ranked[term_counts.argmax()])]
    interactions = [term < other and not plan.variables.is_random(other) for other in averaging.terms]
    additive = ranked[~averaging.membership[ranked][:, interactions].any(axis=1)]
    return [*models, *additive[:1].tolist()]


def _in_words(fits: np.ndarray, levels: Sequence[Sequence[str]], *, is_slope: bool) -> str:
    """As in "hard > easy", or "" if the fits disagree. `fits` is (fits, cells), with the last factor fastest."""
    if levels and len(levels[0]) > 2:
        return _extremes(fits, levels[0])
    sizes = fits.reshape(len(fits), *map(len, levels))
    for _ in levels:
        sizes = sizes[..., 1] - sizes[..., 0]
    largest = sizes[np.abs(sizes).argmax()]
    if largest == 0 or not (sizes / largest >= SMALLEST_RATIO).all():
        return ""
    if not levels:
        return "positive" if largest > 0 else "negative"
    lower, higher = levels[-1] if largest > 0 else reversed(levels[-1])
    if is_slope:
        return f"slope: {higher} > {lower}"
    if len(levels) == 1:
        return f"{higher} > {lower}"
    return f"({levels[0][1]} - {levels[0][0]}) higher at {higher}"


def _extremes(fits: np.ndarray, levels: Sequence[str]) -> str:
    """As in "highest: hard; lowest: easy". A level is named only if it stands apart from the others in every fit."""
    phrases = []
    for word, values in ("highest", fits), ("lowest", -fits):
        leader = int(values[0].argmax())
        lead = values[:, leader] - np.delete(values, leader, axis=1).max(axis=1)
        if (lead > SMALLEST_RATIO * np.ptp(values, axis=1)).all():
            phrases.append(f"{word}: {levels[leader]}")
    return "; ".join(phrases)
