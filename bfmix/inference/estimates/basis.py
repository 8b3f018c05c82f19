"""Which models an estimate rests on, with what weights, and how many draws it takes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bfmix.errors import BfmixError, Place, SpecError, listing
from bfmix.inference.estimates.quantities import QuantityGroup
from bfmix.inference.fitting import Fit
from bfmix.jzs.draws.posterior import draw_cost
from bfmix.jzs.sobol import SCRAMBLES
from bfmix.logs import log_sum
from bfmix.models.averaging import Averaging
from bfmix.models.terms import Term
from bfmix.spec.plan import Plan

FEWEST_SAMPLES, MOST_SAMPLES = 400, 1_000_000
USUAL_SAMPLES = 2000, 20_000  # the range of the default
USUAL_VALUES = 5_000_000  # draws times the numbers in each, which sets the default within that range
MOST_VALUES = 40_000_000  # draws times quantities, which are all held in memory
REJECTION_WORK = 1e10  # rough nanoseconds to spend on finding draws that satisfy an order
NEGLIGIBLE = 0.01  # the share of an average that models known only by a bound may hold


@dataclass(frozen=True)
class AllModels:
    """An average over every model."""


@dataclass(frozen=True)
class ModelsWith:
    """An average over the models that have a term."""

    term: Term


@dataclass(frozen=True)
class OneModel:
    """No average: the draws of a single model."""

    position: int


Scope = AllModels | ModelsWith | OneModel


class Basis:
    """The models that an estimate averages over, and their weights."""

    def __init__(self, plan: Plan, fit: Fit) -> None:
        self.plan, self.fit = plan, fit
        averaging = Averaging(plan.models, plan.variables)
        self._log_posterior = averaging.log_posterior(fit.log_bf)
        self._has_term = dict(zip(averaging.terms, averaging.membership.T, strict=True))
        self._log_weights = self._weights_among(np.ones(len(plan.models), bool))
        self._usable = np.isfinite(self._log_weights)
        self.terms = [term for term, has_term in self._has_term.items() if self._usable[has_term].any()]
        ranking = np.lexsort((-fit.log_bf, -self._log_weights))
        self.ranking = ranking[~fit.bounded[ranking]]  # the models' positions, the most probable first

    def scope(self, group: QuantityGroup, conditional: bool) -> Scope:
        """The models from which a group of quantities is estimated."""
        if group.model is not None and len(self.plan.models) > 1:
            return OneModel(group.model)
        return self.term_scope(group.term, conditional)

    def term_scope(self, term: Term | None, conditional: bool) -> Scope:
        if conditional and term is not None and not self._has_term[term][self._usable].all():
            return ModelsWith(term)
        return AllModels()

    def log_weights(self, scope: Scope) -> np.ndarray:
        """Each model's weight in an average, which is 0 outside its scope."""
        if isinstance(scope, OneModel):
            return np.where(np.arange(len(self.plan.models)) == scope.position, 0, -np.inf)
        if isinstance(scope, ModelsWith):
            return self._weights_among(self._has_term[scope.term])
        return self._log_weights

    def inclusion(self, term: Term) -> float:
        """The posterior probability of a term."""
        return min(float(np.exp(self._log_weights[self._has_term[term]]).sum()), 1.0)

    def table(self, counts: np.ndarray) -> pd.DataFrame:
        """The models that got draws, the most probable first."""
        drawn = self.ranking[counts[self.ranking] > 0]
        names = [self.plan.models[k].name for k in drawn]
        return pd.DataFrame({"name": names, "weight": np.exp(self._log_weights[drawn]), "draws": counts[drawn]})

    def warnings(self) -> Iterator[str]:
        if self.fit.bounded.any():
            yield (
                f"Left out of the average: {self._names(self.fit.bounded)}, whose order holds in too few draws to "
                f"estimate from. Its share is under {NEGLIGIBLE:.0%}."
            )

    def too_rare(self, models: np.ndarray) -> SpecError:
        """The refusal to estimate from models whose order the data contradict."""
        return SpecError(
            f"the order of {self._names(models)} holds in too few posterior draws to estimate from: the data speak "
            "against it. Name a model without that order with --model.",
            Place(self.plan.source),
        )

    def _weights_among(self, members: np.ndarray) -> np.ndarray:
        log_posterior = np.where(members, self._log_posterior, -np.inf)
        # A model whose order holds in too few draws has none to give. It is left out if its weight is negligible.
        log_weights = np.where(self.fit.bounded, -np.inf, log_posterior)
        if log_sum(log_weights) < log_sum(log_posterior) + math.log1p(-NEGLIGIBLE):
            raise self.too_rare(self.fit.bounded & members)
        return log_weights - log_sum(log_weights)

    def _names(self, models: np.ndarray) -> str:
        return listing(self.plan.models[k].name for k in np.flatnonzero(models))


def check_samples(samples: int | None) -> None:
    if samples is not None and not FEWEST_SAMPLES <= samples <= MOST_SAMPLES:
        raise BfmixError(f"give a number from {FEWEST_SAMPLES} to {MOST_SAMPLES:,}.", Place("--samples"))


def draw_count(asked: int | None, basis: Basis, averages: Sequence[np.ndarray], columns: int, quantities: int) -> int:
    """The number of draws for each of `averages`, given as log weights. It is a multiple of `SCRAMBLES`.

    The default is lower where draws are large, or where most of them break an order and are rejected.
    """
    tries = np.zeros(len(basis.plan.models))  # that each ordered model needs for one draw of an average
    for model, constraint in basis.fit.constraints.items():
        tries[model] = math.exp(max(log_weights[model] for log_weights in averages) - constraint.posterior.log)
    affordable = REJECTION_WORK / draw_cost(columns) / float(tries.sum()) if tries.any() else math.inf
    if affordable < FEWEST_SAMPLES and tries.max() > 1:
        raise basis.too_rare(tries == tries.max())
    if asked is None:
        usual = np.clip(USUAL_VALUES / (columns + quantities), *USUAL_SAMPLES)
        return max(int(min(usual, affordable, MOST_VALUES / quantities)) // FEWEST_SAMPLES, 1) * FEWEST_SAMPLES
    if asked * quantities > MOST_VALUES:
        message = f"{asked:,} draws of {quantities:,} quantities are too many to hold."
        raise BfmixError(f"{message} Ask for at most {MOST_VALUES // quantities:,}.", Place("--samples"))
    return math.ceil(asked / SCRAMBLES) * SCRAMBLES
