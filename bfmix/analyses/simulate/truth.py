"""Which model, and which side of each Bayes factor, is true of a study's data."""

from collections.abc import Iterable, Mapping
from itertools import combinations
from typing import Literal

import numpy as np

from bfmix.analyses.simulate.contrasts import decided_lines, true_value
from bfmix.analyses.simulate.generator import Study
from bfmix.models.terms import Model, Term
from bfmix.spec.plan import Decision, Plan

Side = Literal["h1", "h0"]
ROUNDING = 1e-12  # relative to the largest mean


def generating_terms(study: Study) -> frozenset[Term]:
    """The terms that are not 0. A pattern of cell means may hold main effects as well as their interaction."""
    terms = {frozenset(names) for names, _ in study.random_terms}
    varying = sorted({name for names, size in study.effects.items() if np.any(size) for name in names})
    for order in range(1, len(varying) + 1):
        for names in combinations(varying, order):
            effect = study.means
            for axis, name in enumerate(study.factors, 1):
                mean = effect.mean(axis=axis, keepdims=True)
                effect = effect - mean if name in names else mean
            if np.abs(effect).max() > ROUNDING * np.abs(study.means).max():
                terms.add(frozenset(names))
    return frozenset(terms)


def true_model(models: Iterable[Model], terms: frozenset[Term]) -> str | None:
    """The smallest model that has all of the terms, if there is just one."""
    smallest = _smallest(models, terms)
    return smallest[0].name if len(smallest) == 1 else None


def true_side(
    decision: Decision, plan: Plan, terms: frozenset[Term], tied: Mapping[Term, tuple[Term, ...]]
) -> Side | None:
    """The side of a decision that is true, given the generating terms.

    A decision on a term is about its whole `tied` set, which is present if any of its terms is. For a comparison, it is
    the side of its smallest model that has every generating term that any of its models has.
    """
    if decision.inclusion is not None:
        return "h0" if terms.isdisjoint(tied[decision.inclusion]) else "h1"
    pair = next(pair for pair in plan.comparisons if pair.name == decision.comparison)
    h1, h0 = set(pair.h1), set(pair.h0)
    models = [model for model in plan.models if model.name in h1 or model.name in h0]
    at_issue = frozenset(term for term in terms if any(term in model.terms for model in models))
    names = {model.name for model in _smallest(models, at_issue)}
    if names and names <= h0:
        return "h0"
    return "h1" if names and not names & h0 else None


def true_contrast_side(name: str, plan: Plan, study: Study) -> Side:
    """The side of a decision on a contrast that is true. An effect against its direction makes H1 false."""
    line = decided_lines(study, plan)[name]
    value = true_value(line, study)
    size = value if line.contrast.direction else abs(value)
    return "h1" if size > ROUNDING * np.abs(study.means).max() else "h0"


def _smallest(models: Iterable[Model], terms: frozenset[Term]) -> list[Model]:
    sufficient = [model for model in models if terms <= model.terms]
    fewest = min((len(model.terms) for model in sufficient), default=0)
    return [model for model in sufficient if len(model.terms) == fewest]
