"""A pilot study as a `simulate` block: its design, and its estimated effects and variances in that block's units."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
import yaml
from scipy import special

from bfmix.data.dataset import Dataset
from bfmix.errors import listing
from bfmix.inference.contrasts.directions import reversed_factors
from bfmix.models.terms import Term
from bfmix.spec.plan import Plan

LEAST_LOSS = 0.1  # a smaller share of missing rows is not worth the slower simulation of unbalanced data


@dataclass(frozen=True)
class Pilot:
    """A study as `bfmix simulate` would make it again."""

    simulate: dict[str, Any] | None  # what goes under a spec's key `simulate`
    reason: str | None = None  # why there is none

    @property
    def yaml(self) -> str:
        """The block as text, to paste into the spec."""
        if self.simulate is None:
            return ""
        return yaml.safe_dump({"simulate": self.simulate}, default_flow_style=None, sort_keys=False, allow_unicode=True)


def pilot_of(plan: Plan, dataset: Dataset, tables: Mapping[str, pd.DataFrame]) -> Pilot:
    """The block for these tables of estimates."""
    if reason := _obstacle(plan, dataset, tables["effects"]):
        return Pilot(None, reason)
    levels = {name: len(dataset.factors[name].levels) for name in plan.variables.factors}
    random = plan.variables.random
    between = {name: count for name, count in levels.items() if not random or name in dataset.between[random[0]]}
    within = {name: count for name, count in levels.items() if name not in between}
    block = {**_sizes(plan, dataset, math.prod(within.values()), math.prod(between.values()))}
    block |= {"within": within, "between": between}
    if plan.recipe.is_binomial:
        log_odds = tables["means"]["median"].iloc[0]
        rarer = _rounded(special.expit(-abs(log_odds)))  # so that a probability near 1 is not rounded to it
        block["baseline"] = rarer if log_odds < 0 else round(1 - rarer, 15)
    block["effects"] = _effects(plan, dataset, tables["effects"], levels)
    block["variances"] = _variances(plan, tables["variation"], levels, between)
    return Pilot({key: value for key, value in block.items() if value})


def _obstacle(plan: Plan, dataset: Dataset, effects: pd.DataFrame) -> str | None:
    """What in this study `simulate` cannot make."""
    variables = plan.variables
    if variables.covariates:
        return "covariates cannot be simulated"
    if len(variables.random) > 2:
        return "two random factors at most can be simulated"
    if len(variables.random) == 2:
        participant, item = variables.random
        first, second = (dataset.factors[name] for name in variables.random)
        pairs = len(np.unique(first.codes.astype(np.int64) * len(second.levels) + second.codes))
        if pairs == max(len(first.levels), len(second.levels)):
            return f'"{participant}" and "{item}" are nested, and simulated random factors are crossed'
        if constant := dataset.between[item]:
            return (
                f'{listing(constant)} is constant within each "{item}", and simulated items appear in every condition'
            )
    if effects["unidentified"].any():
        return f"these data cannot identify {listing(effects['term'][effects['unidentified']].unique().tolist())}"
    for term, effect in plan.effects.items():
        lower = (term - {name} for name in effect.indicators if len(term) > 1)
        if not effect.random and any(other not in plan.effects for other in lower):
            return f'the free effects of "{variables.label(term)}" hold lower-order terms that no model has'
    return None


def _sizes(plan: Plan, dataset: Dataset, within_cells: int, between_cells: int) -> dict[str, Any]:
    """The pilot's own size, with unequal cells evened out."""
    observations = float(dataset.weights.sum())
    if not plan.variables.random:
        return {"participants": max(round(observations / between_cells), 2)}
    participants, *items = (len(dataset.factors[name].levels) for name in plan.variables.random)
    trials = observations / (participants * within_cells * math.prod(items))
    sizes: dict[str, Any] = {"participants": max(round(participants / between_cells), 2)}
    if items:
        sizes["items"] = items[0]
    sizes["trials"] = max(round(trials), 1)
    if trials < 1 - LEAST_LOSS:  # as when each participant meets each item in only one condition
        sizes["loss"] = math.floor(100 * (1 - trials)) / 100
    return sizes


def _effects(plan: Plan, dataset: Dataset, effects: pd.DataFrame, levels: Mapping[str, int]) -> dict[str, Any]:
    """Each term's difference, second level minus first, or its cells' departures from the lower-order terms."""
    backwards, means = reversed_factors(plan, dataset), _moments(plan, effects)[0]
    sizes: dict[str, Any] = {}
    for term in plan.effects:
        label, factors = plan.variables.label(term), plan.variables.ordered(term)
        values = means[(effects["term"] == label).to_numpy()] * (-1) ** len(term & backwards)
        if len(values) == 1:
            sizes[label] = _rounded(values[0])
        elif len(values):
            # A factor with two levels has one estimate, their difference. Any other has one for each level.
            spreads = (np.array([[-0.5], [0.5]]) if levels[name] == 2 else np.eye(levels[name]) for name in factors)
            sizes[label] = {"means": list(map(_rounded, reduce(np.kron, spreads) @ values))}
    return sizes


def _variances(
    plan: Plan, variation: pd.DataFrame, levels: Mapping[str, int], between: Mapping[str, int]
) -> dict[str, float]:
    """The variance of each intercept, and of each slope's difference between any two levels."""
    variables = plan.variables
    means, sds = _moments(plan, variation)
    # The posterior mean of the variance. A median would drop a doubtful slope altogether, and overstate the power.
    estimated = dict(zip(variation["term"], means**2 + sds**2, strict=True))
    variances: dict[Term, float] = {}
    for term, effect in plan.effects.items():
        if not effect.random or variables.label(term) not in estimated:
            continue
        # For each fixed factor: the names that it adds to a simulated term, with the multiple of the variance.
        shares: list[list[tuple[set[str], float]]] = []
        for name in variables.fixed_part(term):
            count, is_free = levels[name], name in effect.indicators
            if name in between and variables.random[0] in term:  # each participant has only one of its levels
                shares.append([(set(), 1 / 4 if count == 2 and not is_free else 1)])
            elif is_free:  # independent effects vary in their mean as well as in their differences
                shares.append([({name}, 2), (set(), 1 / count)])
            else:  # with more than two levels, the estimate is of a level's departure from the mean of all
                shares.append([({name}, 1 if count == 2 else 2 * count / (count - 1))])
        for chosen in itertools.product(*shares):
            simulated = variables.random_part(term).union(*(names for names, _ in chosen))
            variance = estimated[variables.label(term)] * math.prod(multiple for _, multiple in chosen)
            variances[simulated] = variances.get(simulated, 0) + variance
    return {variables.label(term): _rounded(variances[term]) for term in variables.sorted(variances)}


def _moments(plan: Plan, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The posterior means and SDs, in residual SDs or log odds. The median stands in for a mean that is blank."""
    prefix = "" if plan.recipe.is_binomial else "standardised_"
    mean, median, sd = (table[prefix + key].to_numpy(float) for key in ("mean", "median", "sd"))
    return np.where(np.isnan(mean), median, mean), np.nan_to_num(sd)


def _rounded(value: float) -> float:
    return float(f"{value:.3g}") + 0.0  # the sum turns -0 into 0
