"""Prior model probabilities."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from bfmix.errors import SpecError
from bfmix.models.spaces import Rule, parents
from bfmix.models.terms import Term, Variables, varying_terms


@dataclass(frozen=True)
class ModelPrior:
    """A rule for prior model probabilities. The last three fields are for the kind "heredity"."""

    kind: Literal["uniform", "weights", "beta_binomial", "bernoulli", "wilson", "castillo", "heredity"] = "uniform"
    parameters: tuple[float, ...] = ()  # for "weights", one for each model
    heredity: Literal["strong", "weak"] = "strong"
    relax: float = 0.0  # the probability with which a term enters without its parents
    terms: Mapping[Term, float] = field(default_factory=dict)  # the probability given its parents, if not 1/2


def prior_probabilities(
    prior: ModelPrior, models: Sequence[frozenset[Term]], rule: Rule, variables: Variables
) -> list[float]:
    """The prior probability of each model. They sum to 1."""
    if prior.kind == "uniform":
        return [1 / len(models)] * len(models)
    if prior.kind == "weights":
        weights = np.array(prior.parameters)
    else:
        varying = variables.sorted(varying_terms(models))
        if prior.kind == "heredity":
            log_weights = _heredity(prior, models, parents(varying, rule, variables))
        else:
            by_size = np.array([_log_size_weight(prior, k, len(varying)) for k in range(len(varying) + 1)])
            common = len(models[0].difference(varying))
            log_weights = by_size[[len(terms) - common for terms in models]]
        top = log_weights.max()
        weights = np.exp(log_weights - top) if top > -np.inf else np.zeros(len(models))
    if not weights.any():
        raise SpecError("every model has prior probability 0. Give at least one of them some weight.")
    weights = weights / weights.max()
    return (weights / math.fsum(weights)).tolist()


def _log_size_weight(prior: ModelPrior, k: int, n: int) -> float:
    """The log prior weight of a model with k of the n varying terms, up to a constant."""
    if prior.kind == "bernoulli":  # p^k (1 - p)^(n - k)
        (p,) = prior.parameters
        return k * math.log(p) + (n - k) * math.log1p(-p)
    if prior.kind == "wilson":
        a, b = 1.0, prior.parameters[0] * n
    elif prior.kind == "castillo":
        a, b = 1.0, n ** prior.parameters[0]
    else:
        a, b = prior.parameters
    # B(k + a, n - k + b), as rising factorials: log-gammas would cancel when b is huge.
    return math.fsum([*(math.log(a + i) for i in range(k)), *(math.log(b + i) for i in range(n - k))])


def _heredity(
    prior: ModelPrior, models: Sequence[frozenset[Term]], needs: Mapping[Term, tuple[Term, ...]]
) -> np.ndarray:
    """The log of the product, over terms, of the probability of entering or not, given the parents."""
    present = {term: np.array([term in terms for terms in models]) for term in needs}
    enough = np.all if prior.heredity == "strong" else np.any
    log_weights = np.zeros(len(models))
    for term, needed in needs.items():
        allowed = enough([present[parent] for parent in needed], axis=0) if needed else True
        entering = np.where(allowed, prior.terms.get(term, 0.5), prior.relax)
        with np.errstate(divide="ignore"):
            log_weights += np.log(np.where(present[term], entering, 1 - entering))
    return log_weights
