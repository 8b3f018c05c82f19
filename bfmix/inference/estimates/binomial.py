"""What is estimated for a binomial response: the effects in log odds, and from them odds ratios and probabilities."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

from bfmix.inference.estimates.observed import observed_cells
from bfmix.inference.estimates.quantities import Quantities, QuantityGroup
from bfmix.jzs.draws.posterior import Draws
from bfmix.models.effects import Effect
from bfmix.models.terms import Term

TYPICAL, AVERAGED = "typical", "averaged"
LARGEST_LOG_ODDS = 300  # the square of its odds is still a finite number

# logistic(x) = sum of weight * Phi(slope * x), to within 3e-9 (Monahan & Stefanski, 1992).
PROBIT_MIXTURE = (
    (0.003246343272134, 1.365340806296348),
    (0.051517477033972, 1.059523971016916),
    (0.195077912673858, 0.830791313765644),
    (0.315569823632818, 0.650732166639391),
    (0.274149576158423, 0.508135425366489),
    (0.131076880695470, 0.396313345166341),
    (0.027912418727972, 0.308904252267995),
    (0.001449567805354, 0.238212616409306),
)


def mean_probability(log_odds: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """The mean of logistic(log_odds + u) over a normal u with mean 0 and this variance."""
    # The mean of Phi(s (m + u)) is Phi(s m / sqrt(1 + s^2 variance)).
    terms = (weight * ndtr(slope * log_odds / np.sqrt(1 + slope**2 * variance)) for weight, slope in PROBIT_MIXTURE)
    return np.minimum(sum(terms, np.zeros(())), 1)


def random_variance(
    g: Mapping[Effect, np.ndarray], levels: Mapping[str, Sequence[str]], covariates: Mapping[str, np.ndarray]
) -> np.ndarray:
    """The variance of a cell's log odds over the population of every random factor, given each random effect's g.

    `covariates` are standardised. Any other is at its mean, where its random slopes add nothing.
    """
    variance = np.zeros(())
    for effect in sorted(g):
        # Orthonormal contrasts of k levels have a sum of squares of 1 - 1/k at each level.
        share = math.prod(1 - 1 / len(levels[name]) for name in effect.contrasts)
        product = math.prod(covariates.get(name, 0.0) for name in effect.covariates)
        variance = variance + share * product**2 * g[effect]
    return variance


class BinomialQuantities(Quantities):
    """The quantities of a logistic model. It has no residual SD, so nothing is standardised."""

    def _linear_groups(self, contrasts: Sequence[QuantityGroup]) -> list[QuantityGroup]:
        groups = [replace(group, standardised=False) for group in super()._linear_groups(contrasts)]
        # An observed proportion has no place beside log odds, so it stands with the probabilities.
        log_odds = [replace(group, labels=group.labels.drop(columns="observed", errors="ignore")) for group in groups]
        return [
            *log_odds,
            *(_odds_ratios(group) for group in groups if group.table == "effects"),
            *self._probabilities([group for group in groups if group.table == "means"]),
            *self._individual_probabilities(),
        ]

    def _variation(self) -> Iterator[QuantityGroup]:
        return (replace(group, standardised=False) for group in self._random_sd_groups())

    def _variation_values(self, draws: Draws) -> list[np.ndarray]:
        return self._random_sds(draws)

    def _probabilities(self, means: Sequence[QuantityGroup]) -> Iterator[QuantityGroup]:
        """Each mean as the probability of a typical unit, and the cells also as averages over the units."""
        for group in means:
            labels = group.labels.assign(person=TYPICAL)
            yield replace(group, table="probabilities", labels=labels, link=_probability, bounded=True)
        cells = means[-1]  # the crossing of all fixed factors, unless that has too many cells
        if self._random_terms and self._variables.label(self._fixed_factors) not in self.omitted:
            labels = cells.labels.assign(person=AVERAGED)
            yield replace(cells, table="probabilities", labels=labels, link=self._averaged, bounded=True)

    def _averaged(self, log_odds: np.ndarray, draws: Draws) -> np.ndarray:
        """The probability in a cell, averaged over the population of every random factor."""
        g = {effect: variance for effect, variance in draws.g.items() if effect.random}
        return mean_probability(log_odds, random_variance(g, self._levels, {}))

    def _individual_probabilities(self) -> Iterator[QuantityGroup]:
        """Each person's or item's probability in each cell of the factors that vary within it."""
        total = 0
        groupings: dict[Term, None] = dict.fromkeys(map(self._variables.random_part, self._random_terms))
        for random_part in groupings:
            grouping = self._variables.ordered(random_part)
            units = self._reader.units(grouping)
            factors = self._variables.ordered(self._fixed_factors.difference(units.factors))
            term, size = random_part.union(factors), self._cell_count(factors)
            if not self._admit(term, total + units.count * size, size):
                continue
            total += units.count * size
            cells = self._crossing(factors)
            labels = {
                "term": self._variables.label(term),
                "level": np.repeat(np.array(self._cell_names(cells) or [""], object), units.count),
                "unit": self._cell_names({name: units.factors[name] for name in grouping}) * size,
                "observed": observed_cells(self._design.cells, cells, grouping).ravel().clip(0, 1),
            }
            yield QuantityGroup(
                "individual_probabilities",
                pd.DataFrame(labels),
                readout=self._reader.read(cells, np.eye(size), units),
                standardised=False,
                link=_probability,
                bounded=True,
            )


def _odds_ratios(effects: QuantityGroup) -> QuantityGroup:
    return replace(effects, table="odds_ratios", covariate_sd=1.0, link=partial(_odds_ratio, effects.covariate_sd))


def _odds_ratio(covariate_sd: float, log_odds: np.ndarray, draws: Draws) -> np.ndarray:
    return np.exp(np.clip(log_odds / covariate_sd, -LARGEST_LOG_ODDS, LARGEST_LOG_ODDS))


def _probability(log_odds: np.ndarray, draws: Draws) -> np.ndarray:
    return expit(log_odds)
