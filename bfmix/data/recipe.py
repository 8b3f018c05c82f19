"""What a spec asks of a data file: the steps from the file to the rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal

import numpy as np

from bfmix.data.file_names import field_names
from bfmix.data.steps import Derivation, Filter, Levels, Rule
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
    file_name: str | None = None  # a pattern such as "P{id}.csv"
    knows_exports: ClassVar[bool] = True

    @property
    def file_fields(self) -> list[str]:
        """The columns that are taken from each file's name."""
        return field_names(self.file_name or "")


class FirstReadOptions(ReadOptions):
    """The options of a result saved by bfmix 0.1.0, which took every row and cell as it stood, and doubted none."""

    knows_exports = False


@dataclass(frozen=True)
class Recipe:
    response: str
    variables: Variables
    between: tuple[str, ...] | None = None
    nested: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # random factor -> where its labels restart
    read: ReadOptions = ReadOptions()
    wide: str | Mapping[str, Mapping[str, str]] | None = None  # a pattern, or column -> factor -> level
    derive: tuple[Derivation, ...] = ()  # each after those that it uses
    levels: tuple[Levels, ...] = ()
    follows_stored_order: bool = True  # whether levels are shown in the order that the data give them, if any
    where: tuple[Filter, ...] = ()
    exclude: tuple[Rule, ...] = ()
    transform: Literal["log", "sqrt", "inverse"] | None = None
    aggregate: Literal["mean", "median"] | None = None
    family: Family | None = None  # None is normal, and refuses a response with only two values
    success: str | None = None  # the value of a binomial response that counts as 1, unless that is 1 or true
    out_of: str | None = None  # the column of trials, if a binomial response counts successes
    # Where the spec names each variable, and has each of its top-level keys, for messages.
    variable_places: Mapping[str, Place] = field(default_factory=dict, compare=False)
    key_places: Mapping[str, Place] = field(default_factory=dict, compare=False)

    @property
    def label_columns(self) -> tuple[str, ...]:
        """The factors, fixed and random, and the columns in which a random factor is nested."""
        parents = [parent for parents in self.nested.values() for parent in parents]
        return tuple(dict.fromkeys([*self.variables.factors, *self.variables.random, *parents]))

    @property
    def is_binomial(self) -> bool:
        return self.family == "binomial"

    def transformed(self, response: np.ndarray) -> np.ndarray:
        if self.transform is None:
            return response
        return -1 / response if self.transform == "inverse" else getattr(np, self.transform)(response)

    def untransformed(self, response: np.ndarray) -> np.ndarray:
        if self.transform is None:
            return response
        if self.transform == "inverse":
            return -1 / response
        return np.exp(response) if self.transform == "log" else np.square(response)
