"""What a spec asks of a data file: the steps from the file to the rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from bfmix.errors import Place
from bfmix.models.terms import Variables

Family = Literal["normal", "binomial"]


@dataclass(frozen=True)
class ReadOptions:
    columns: tuple[str, ...] | None = None  # the names, for a file without a header
    sheet: str | None = None
    missing: tuple[str, ...] | None = None  # replaces the default list
    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    similar_labels: Literal["merge", "distinct"] | None = None


@dataclass(frozen=True)
class Filter:
    """One test under `where`. The values are the spec's text; the column decides how they compare."""

    column: str
    test: Literal["in", "not", "above", "below", "at_least", "at_most"]
    values: tuple[str, ...]
    place: Place | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Recipe:
    response: str
    variables: Variables
    between: tuple[str, ...] | None = None
    nested: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # random factor -> where its labels restart
    read: ReadOptions = ReadOptions()
    wide: str | Mapping[str, Mapping[str, str]] | None = None  # a pattern, or column -> factor -> level
    where: tuple[Filter, ...] = ()
    transform: Literal["log", "sqrt", "inverse"] | None = None
    aggregate: Literal["mean", "median"] | None = None
    family: Family | None = None  # None is normal, and refuses a response with only two values
    success: str | None = None  # the value of a binomial response that counts as 1, unless that is 1 or true
    out_of: str | None = None  # the column of trials, if a binomial response counts successes
    # Where the spec names each variable, and has each of its top-level keys, for messages.
    variable_places: Mapping[str, Place] = field(default_factory=dict, compare=False)
    key_places: Mapping[str, Place] = field(default_factory=dict, compare=False)

    @property
    def is_binomial(self) -> bool:
        return self.family == "binomial"
