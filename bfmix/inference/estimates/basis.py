"""Which models an estimate rests on, with what weights, and how many draws it takes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bfmix.errors import BfmixError, Place, SpecError, listing, suggestion
from bfmix.inference.estimates.quantities import Block
from bfmix.inference.fitting import Fit
from bfmix.jzs.draws.posterior import draw_cost
from bfmix.jzs.sobol import SCRAMBLES
from bfmix.logs import log_sum
from bfmix.models.averaging import Averaging
from bfmix.models.terms import Term
from bfmix.spec.plan import Plan

FEWEST_SAMPLES, MOST_SAMPLES = 400, 1_000_000
USUAL_SAMPLES = 2000, 20_000
USUAL_VALUES = 5_000_000  # draws times numbers in each
MOST_VALUES = 40_000_000  # draws times quantities, which are all held
REJECTION_WORK = 1e10  # rough nanoseconds to spend on a constraint's draws, at the usual number
NEGLIGIBLE = 0.01  # the share of an average that models known only by a bound may hold

Source = Term | int | None
"""The models that have a term, one model, or all of them."""


def one_model(plan: Plan, name: str, conditional: bool) -> Plan:
    models = {model.name: model for model in plan.models}
    if name not in models:
        raise SpecError(f'no model "{name}". {suggestion(name, models)}', Place("--model"))
    if conditional:
        raise BfmixError("--conditional is a kind of average over models, so it cannot go with --model. Give one.")
    return replace(plan, models=(replace(models[name], prior=1.0),))


def check_samples(samples: int | None) -> None:
    if samples is not None and not FEWEST_SAMPLES <= samples <= MOST_SAMPLES:
        raise BfmixError(f"give a number from {FEWEST_SAMPLES} to {MOST_SAMPLES:,}.", Place("--samples"))


class Basis:
    """A model whose order holds in too few draws has none to give, so it must have next to no weight."""

    def __init__(self, plan: Plan, fit: Fit) -> None:
        self.plan, self.fit = plan, fit
        averaging = Averaging(plan.models, plan.variables)
        self._log_posterior = averaging.log_posterior(fit.log_bf)
        self._has = dict(zip(averaging.terms, averaging.membership.T, strict=True))
        self._log_weights = self._among(np.ones(len(plan.models), bool))
        self._usable = np.isfinite(self._log_weights)
        self.terms = [term for term, has in self._has.items() if self._usable[has].any()]
        self.ranking = np.lexsort((-fit.log_bf, -self._log_weights))
        self.ranking = self.ranking[~fit.bounded[self.ranking]]

    def source(self, block: Block, conditional: bool) -> Source:
        if block.model is not None:
            return block.model if len(self.plan.models) > 1 else None
        varies = block.given is not None and not self._has[block.given][self._usable].all()
        return block.given if conditional and varies else None

    def log_weights(self, source: Source) -> np.ndarray:
        if isinstance(source, int):
            return np.where(np.arange(len(self.plan.models)) == source, 0, -np.inf)
        return self._log_weights if source is None else self._among(self._has[source])

    def labels(self, block: Block, source: Source, model: str | None) -> dict[str, str | float]:
        """What a block's rows are averaged over, and the posterior probability of their term."""
        inclusion = math.nan
        if model is None and block.given is not None:
            inclusion = min(float(np.exp(self._log_weights[self._has[block.given]]).sum()), 1.0)
        average = "one model" if model else "all models" if source is None else "models with the term"
        return {"average": average, "inclusion": inclusion}

    def table(self, counts: np.ndarray) -> pd.DataFrame:
        drawn = self.ranking[counts[self.ranking] > 0]
        names = [self.plan.models[k].name for k in drawn]
        return pd.DataFrame({"name": names, "weight": np.exp(self._log_weights[drawn]), "draws": counts[drawn]})

    def warnings(self) -> Iterator[str]:
        if self.fit.bounded.any():
            yield (
                f"Left out of the average: {self._names(self.fit.bounded)}, whose order holds in too few draws to "
                f"estimate from. Its share is under {NEGLIGIBLE:.0%}."
            )

    def _among(self, members: np.ndarray) -> np.ndarray:
        logs = np.where(members, self._log_posterior, -np.inf)
        weights = np.where(self.fit.bounded, -np.inf, logs)
        if log_sum(weights) < log_sum(logs) + math.log1p(-NEGLIGIBLE):
            raise self.too_rare(self.fit.bounded & members)
        return weights - log_sum(weights)

    def too_rare(self, models: np.ndarray) -> SpecError:
        return SpecError(
            f"the order of {self._names(models)} holds in too few posterior draws to estimate from: the data speak "
            "against it. Name a model without that order with --model.",
            Place(self.plan.source),
        )

    def _names(self, models: np.ndarray) -> str:
        return listing(self.plan.models[k].name for k in np.flatnonzero(models))


def draw_count(asked: int | None, basis: Basis, mixtures: Sequence[np.ndarray], columns: int, quantities: int) -> int:
    """A multiple of `SCRAMBLES`. By default it is lower where draws are large, or most of them break a constraint."""
    tries = np.zeros(len(basis.plan.models))  # for each draw of a mixture
    for model, constraint in basis.fit.constraints.items():
        tries[model] = math.exp(max(weights[model] for weights in mixtures) - constraint.posterior.log)
    affordable = REJECTION_WORK / draw_cost(columns) / max(tries.sum(), 1e-9)
    if affordable < FEWEST_SAMPLES and tries.max() > 1:
        raise basis.too_rare(tries == tries.max())
    if asked is None:
        usual = np.clip(USUAL_VALUES / (columns + quantities), *USUAL_SAMPLES)
        return max(int(min(usual, affordable, MOST_VALUES / quantities)) // FEWEST_SAMPLES, 1) * FEWEST_SAMPLES
    if asked * quantities > MOST_VALUES:
        message = f"{asked:,} draws of {quantities:,} quantities are too many to hold."
        raise BfmixError(f"{message} Ask for at most {MOST_VALUES // quantities:,}.", Place("--samples"))
    return -(-asked // SCRAMBLES) * SCRAMBLES
