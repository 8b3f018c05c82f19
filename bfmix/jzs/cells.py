"""The rows, reduced to the mean and count of each distinct combination of predictors."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from bfmix.codes import combine, representatives


@dataclass(frozen=True)
class Units:
    """The mean and SD of a column. A standardised value v stands for `centre + spread * v`."""

    centre: float
    spread: float

    @classmethod
    def of(cls, ordered: np.ndarray) -> "Units":
        """The mean and the SD (divisor N). Sorted values give sums that ignore the order of the rows."""
        middle = ordered[len(ordered) // 2]
        extent = max(ordered[-1] - middle, middle - ordered[0])
        scaled = (ordered - middle) / extent  # squares neither overflow nor cancel
        return cls(float(middle + extent * scaled.mean()), float(extent * scaled.std()))

    def standardise(self, values: np.ndarray) -> np.ndarray:
        return (values - self.centre) / self.spread


@dataclass(frozen=True)
class Cells:
    """All that the models need of the rows. A cell is one observed combination of the predictors' values.

    The response and the covariates are standardised to mean 0 and variance 1 over the rows.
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

    def __len__(self) -> int:
        return len(self.counts)

    def classes(self, factors: Iterable[str]) -> np.ndarray:
        """For each cell, the number of its combination of these factors' levels."""
        return combine((self.factors[name] for name in sorted(factors)), len(self))


def summarise(response: np.ndarray, factors: Mapping[str, np.ndarray], covariates: Mapping[str, np.ndarray]) -> Cells:
    """Reduce the rows to their cells."""
    ranks = [np.unique(covariates[name], return_inverse=True)[1] for name in sorted(covariates)]
    cell = combine([*(factors[name] for name in sorted(factors)), *ranks], len(response))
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
    return Cells(
        rows=len(response),
        counts=counts,
        means=means,
        pure_error=float(np.square(ordered - means[cell]).sum()),
        factors={name: codes[members].astype(np.int64) for name, codes in factors.items()},
        levels={name: int(codes.max()) + 1 for name, codes in factors.items()},
        covariates={name: covariate_units[name].standardise(values[members]) for name, values in covariates.items()},
        response_units=units,
        covariate_units=covariate_units,
    )
