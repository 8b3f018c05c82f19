"""Rows that are ready to be fitted, and the account of how they came from the file."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Factor:
    codes: np.ndarray  # for each row, an index into `levels`
    levels: tuple[str, ...]  # all observed, in an order that does not depend on the order of the rows


@dataclass(frozen=True)
class RowAccount:
    read: int
    used: int  # the rows that the models are fitted to
    stacked: int | None = None  # rows after `wide`
    wide_columns: tuple[str, ...] = ()
    filtered: Mapping[str, int] = field(default_factory=dict)  # a filter, in words -> the rows that it removed
    filter_reasons: Mapping[str, str] = field(default_factory=dict)  # the same filter -> what those rows were like
    missing: Mapping[str, int] = field(default_factory=dict)  # a column -> its missing values among filtered rows
    incomplete: int = 0  # rows dropped for a missing value in any column
    aggregated: int | None = None  # rows that went into `aggregate`


@dataclass(frozen=True)
class Dataset:
    """The data that are analysed: the complete rows that passed the filters, in the file's order."""

    response: np.ndarray  # if binomial, each row's proportion of successes
    factors: Mapping[str, Factor]  # fixed and random
    covariates: Mapping[str, np.ndarray]
    account: RowAccount
    source: str  # the file as the user named it, for messages
    sha256: str
    # For each random factor, the other predictors that are constant within each of its levels. The rest are within.
    between: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    # Further columns that a command asked for, with levels in ascending order. An aggregated row has its lowest.
    extra: Mapping[str, Factor] = field(default_factory=dict)
    trials: np.ndarray | None = None  # behind each proportion, if the file has counts of successes

    @property
    def weights(self) -> np.ndarray:
        """The observations that each row stands for, and so its weight in a mean of the response."""
        return np.ones(len(self.response)) if self.trials is None else self.trials

    @property
    def observations(self) -> int:
        return len(self.response) if self.trials is None else int(self.trials.sum())

    @property
    def successes(self) -> int:
        """Their number in all, for a binomial response."""
        return round(float(self.response @ self.weights))
