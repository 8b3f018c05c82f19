"""The steps of a recipe that make columns, label levels and choose rows, as the spec states them."""

from dataclasses import dataclass, field
from typing import Literal

from bfmix.errors import Place


@dataclass(frozen=True)
class Filter:
    """One test of a column. The values are the spec's text; the column decides how they compare."""

    column: str
    test: Literal["in", "not", "above", "below", "at_least", "at_most"]
    values: tuple[str, ...]
    place: Place | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Previous:
    """A new column with another's value in the row before, among the rows that share their values of `within`."""

    name: str
    column: str
    within: tuple[str, ...]
    place: Place | None = field(default=None, compare=False)

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column, *self.within)


@dataclass(frozen=True)
class Same:
    """A new column that says whether two others agree."""

    name: str
    columns: tuple[str, ...]
    place: Place | None = field(default=None, compare=False)


Derivation = Previous | Same


@dataclass(frozen=True)
class Levels:
    """The label of each value in a column. The labels' order is that of the levels, and equal labels merge."""

    column: str
    codes: tuple[str, ...]  # the values as the data have them
    labels: tuple[str, ...]  # one for each code
    place: Place | None = field(default=None, compare=False)


@dataclass(frozen=True)
class RowRule:
    """Excludes the rows that pass all of some filters."""

    tests: tuple[Filter, ...]
    place: Place | None = field(default=None, compare=False)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(test.column for test in self.tests))


@dataclass(frozen=True)
class MeanRule:
    """Excludes each unit, such as a participant, whose means are within all of some bounds."""

    each: tuple[str, ...]  # the columns that identify a unit
    tests: tuple[Filter, ...]
    place: Place | None = field(default=None, compare=False)

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.each, *(test.column for test in self.tests))


@dataclass(frozen=True)
class OutlierRule:
    """Excludes the rows that are more than `limit` SDs from their group's mean, or MADs from its median."""

    column: str
    spread: Literal["sd", "mad"]
    limit: float
    within: tuple[str, ...]
    place: Place | None = field(default=None, compare=False)

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column, *self.within)


@dataclass(frozen=True)
class CellRule:
    """Excludes each unit that has fewer than `fewest` complete rows in one of the cells that it should have."""

    each: tuple[str, ...]
    fewest: int
    place: Place | None = field(default=None, compare=False)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.each


Rule = RowRule | MeanRule | OutlierRule | CellRule
