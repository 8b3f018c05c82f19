"""The rows, reduced to the mean and count of each distinct combination of predictors."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from bfmix.codes import combine, representatives


@dataclass(frozen=True)
class Units:
    """The mean and SD of a column. A standardised value v stands for `centre + spread * v`."""

    centre: float
    spread: float

    @classmethod
    def of(cls, ordered: np.ndarray, counts: np.ndarray | None = None) -> "Units":
        """The mean and the SD (divisor N) of values that occur once, or `counts` times.

        Sorted values give sums that ignore the order of the rows.
        """
        middle = ordered[len(ordered) // 2]
        extent = max(ordered[-1] - middle, middle - ordered[0])
        scaled = (ordered - middle) / extent  # squares neither overflow nor cancel
        mean = np.average(scaled, weights=counts)
        variance = np.average(np.square(scaled - mean), weights=counts)
        return cls(float(middle + extent * mean), float(extent * np.sqrt(variance)))

    def standardise(self, values: np.ndarray) -> np.ndarray:
        return (values - self.centre) / self.spread


@dataclass(frozen=True)
class Cells:
    """All that the models need of the rows. A cell is one observed combination of the predictors' values.

    The response and the covariates are standardised to mean 0 and variance 1 over the rows. For a binomial response
    every trial counts as a row, with the response 0 or 1.
    """

    rows: int
    counts: np.ndarray  # of rows in each cell
    means: np.ndarray  # of the response in each cell
    pure_error: float  # the sum of squares within cells
    factors: Mapping[str, np.ndarray]  # each cell's level
    levels: Mapping[str, int]  # how many each factor has
    covariates: Mapping[str, np.ndarray]
    response_units: Units
    covariate_units: Mapping[str, Units]
    successes: np.ndarray | None = None  # in each cell, for a binomial response

    def __len__(self) -> int:
        return len(self.counts)

    def classes(self, factors: Iterable[str]) -> np.ndarray:
        """For each cell, the number of its combination of these factors' levels."""
        return combine((self.factors[name] for name in sorted(factors)), len(self))


def summarise(response: np.ndarray, factors: Mapping[str, np.ndarray], covariates: Mapping[str, np.ndarray]) -> Cells:
    """Reduce the rows to their cells."""
    cell = _cell_numbers(factors, covariates, len(response))
    members = representatives(cell)

    # Adding in order of size makes every sum the same, bit for bit, whatever the order of the rows.
    order = np.argsort(response)
    ordered, cell = response[order].astype(float, copy=False), cell[order]
    units = Units.of(ordered)
    ordered = units.standardise(ordered)
    ordered -= ordered.mean()  # a large centre is itself rounded
    ordered /= ordered.std()
    counts = np.bincount(cell).astype(float)
    means = np.bincount(cell, ordered) / counts

    covariate_units = {name: Units.of(np.sort(values)) for name, values in covariates.items()}
    pure_error = float(np.square(ordered - means[cell]).sum())
    return _cells(counts, means, pure_error, units, members, factors, covariates, covariate_units)


def summarise_counts(
    successes: np.ndarray, trials: np.ndarray, factors: Mapping[str, np.ndarray], covariates: Mapping[str, np.ndarray]
) -> Cells:
    """Reduce the rows of a binomial response to their cells, which are the same for counts as for single trials."""
    cell = _cell_numbers(factors, covariates, len(trials))
    members = representatives(cell)
    counts, successes = np.bincount(cell, trials), np.bincount(cell, successes)
    overall, proportions = float(successes.sum() / counts.sum()), successes / counts
    units = Units(overall, math.sqrt(overall * (1 - overall)) or 1.0)  # simulated trials may all have one outcome
    pure_error = float(successes @ (1 - proportions)) / units.spread**2

    covariate_units = {}
    for name, values in covariates.items():
        distinct, position = np.unique(values[members], return_inverse=True)
        covariate_units[name] = Units.of(distinct, np.bincount(position, counts))
    cells = _cells(
        counts, units.standardise(proportions), pure_error, units, members, factors, covariates, covariate_units
    )
    return replace(cells, successes=successes)


def _cell_numbers(factors: Mapping[str, np.ndarray], covariates: Mapping[str, np.ndarray], rows: int) -> np.ndarray:
    """Each row's cell."""
    ranks = [np.unique(covariates[name], return_inverse=True)[1] for name in sorted(covariates)]
    return combine([*(factors[name] for name in sorted(factors)), *ranks], rows)


def _cells(
    counts: np.ndarray,
    means: np.ndarray,
    pure_error: float,
    units: Units,
    members: np.ndarray,
    factors: Mapping[str, np.ndarray],
    covariates: Mapping[str, np.ndarray],
    covariate_units: Mapping[str, Units],
) -> Cells:
    """The cells with these responses, and with the predictors of the rows `members`, one from each cell."""
    return Cells(
        rows=int(counts.sum()),
        counts=counts,
        means=means,
        pure_error=pure_error,
        factors={name: codes[members].astype(np.int64) for name, codes in factors.items()},
        levels={name: int(codes.max()) + 1 for name, codes in factors.items()},
        covariates={name: covariate_units[name].standardise(values[members]) for name, values in covariates.items()},
        response_units=units,
        covariate_units=covariate_units,
    )
