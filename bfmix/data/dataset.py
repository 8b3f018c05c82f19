"""Rows that are ready to be fitted, and the account of how they came from the file."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Literal

import numpy as np

from bfmix.data.steps import Rule


@dataclass(frozen=True)
class Factor:
    """A column of levels. The codes never depend on the order in which levels are shown, so no Bayes factor does."""

    codes: np.ndarray  # for each row, an index into `levels`
    levels: tuple[str, ...]  # all observed, in an order that does not depend on the order of the rows
    order: tuple[int, ...] | None = None  # the codes as people see them, if the spec or the data give an order
    aliases: Mapping[str, str] = field(default_factory=dict)  # a value in the data -> the label that it was given

    @property
    def shown(self) -> list[int]:
        """The codes in the order of tables and figures."""
        return list(range(len(self.levels)) if self.order is None else self.order)

    @property
    def shown_levels(self) -> tuple[str, ...]:
        return tuple(self.levels[code] for code in self.shown)

    @property
    def ranks(self) -> np.ndarray:
        """For each code, its position in `shown`."""
        return np.argsort(self.shown)

    def as_shown(self) -> "Factor":
        """The factor with its levels numbered in the order that people see. It is not for the engines."""
        return self if self.order is None else Factor(self.ranks[self.codes], self.shown_levels, None, self.aliases)

    def subset(self, kept: np.ndarray) -> "Factor":
        """The factor in some of the rows, with only the levels that those have."""
        codes = self.codes[kept]
        present = np.bincount(codes, minlength=len(self.levels)) > 0
        renumbered = np.cumsum(present) - 1
        order = self.order and tuple(int(renumbered[code]) for code in self.order if present[code])
        return Factor(renumbered[codes], tuple(compress(self.levels, present.tolist())), order, self.aliases)


@dataclass(frozen=True)
class ExcludedUnit:
    """A participant or item that a rule removed whole."""

    name: str
    value: float  # what the rule judged: the mean of its first column, or the rows in the smallest cell
    rows: int


@dataclass(frozen=True)
class Exclusion:
    """What one rule under `exclude` removed."""

    rule: Rule
    rows: int
    rows_before: int  # those that the rule saw
    units: tuple[ExcludedUnit, ...] = ()
    units_before: int | None = None  # None for a rule about single rows


@dataclass(frozen=True)
class Member:
    """One level of a random factor among the rows that were read, such as a participant."""

    name: str
    groups: Mapping[str, str]  # each fixed factor that is between such members -> this one's level, or ""
    lost_at: Literal["where", "exclude", "missing"] | None  # the step that took its last rows; None if it is analysed
    rule: int | None = None  # which rule under `exclude`, from 1


@dataclass(frozen=True)
class RowAccount:
    read: int
    used: int  # the rows that the models are fitted to
    skipped: Mapping[str, int] = field(default_factory=dict)  # a kind of row that is not data, nor `read` -> how many
    stacked: int | None = None  # rows after `wide`
    wide_columns: tuple[str, ...] = ()
    filtered: Mapping[str, int] = field(default_factory=dict)  # a filter, in words -> the rows that it removed
    filter_reasons: Mapping[str, str] = field(default_factory=dict)  # the same filter -> what those rows were like
    exclusions: tuple[Exclusion, ...] = ()  # one for each rule
    missing: Mapping[str, int] = field(default_factory=dict)  # a column -> its missing values in the rows still left
    incomplete: int = 0  # rows dropped for a missing value in any column
    aggregated: int | None = None  # rows that went into `aggregate`
    rosters: Mapping[str, tuple[Member, ...]] = field(default_factory=dict)  # of each random factor

    @property
    def excluded(self) -> int:
        return sum(exclusion.rows for exclusion in self.exclusions)


@dataclass(frozen=True)
class Dataset:
    """The data that are analysed: the complete rows that passed the filters and rules, in the file's order."""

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

    def as_shown(self) -> "Dataset":
        """The rows with each factor's levels numbered in the order that people see. It is not for the engines."""
        return replace(self, factors={name: factor.as_shown() for name, factor in self.factors.items()})
