"""The classes that describe a table, or any other part of a result."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import Any

from bfmix.spec.release import Release

Row = Mapping[Any, Any]


class Quantity(Enum):
    """What the values of a column are."""

    TEXT = auto()
    PROSE = auto()  # a sentence or label that another release may word differently
    TEXTS = auto()  # a list in a meaningful order
    SENTENCES = auto()  # a list of prose
    TERMS = auto()  # the terms of a model
    MODELS = auto()  # the names of some models
    METHOD = auto()  # how a value was computed
    OUTCOME = auto()  # of a decision
    SHA256 = auto()
    ANYTHING = auto()  # any JSON value

    YES_NO = auto()
    DOUBT = auto()  # true where numerical error is too large
    HELD = auto()  # whether a decision has its required outcome
    STATUS = auto()  # an exit status
    BOUND = auto()  # "upper", "lower" or "unknown", where a value is not an estimate

    # Numbers that follow from the spec and the data without numerical error.
    COUNT = auto()
    NUMBER = auto()
    SCALE = auto()
    PRIOR = auto()
    STATISTIC = auto()
    P_VALUE = auto()
    CRITERION = auto()  # from a maximised likelihood

    # Numbers from integration.
    LOG_BF = auto()
    LOG_ERROR = auto()  # the numerical standard error of a log
    POSTERIOR = auto()  # a probability, whose error is that of its log odds
    ORDER_PROBABILITY = auto()  # that an order holds; its error is that of its log

    # Numbers from posterior draws.
    MEAN = auto()
    SD = auto()
    QUANTILE = auto()
    DRAW_ERROR = auto()  # the Monte Carlo error of a posterior mean
    DRAWS = auto()  # how many a model got
    RESIDUAL = auto()  # a statistic of the standardised residuals

    # Numbers from simulated data sets.
    RATE = auto()
    STUDY_ERROR = auto()  # the Monte Carlo error over the data sets


@dataclass(frozen=True)
class Field:
    """One column of a table, or one key of a JSON object."""

    key: str
    holds: "Shape"
    heading: str | None = None  # without one, it is only in the files
    meaning: str = ""  # for the JSON Schema
    error: str | None = None  # the key of its standard error
    bound: str | None = None  # the key that says whether it is only a bound
    choices: tuple[Any, ...] = ()  # its possible values, if they are few
    identifies: bool = False  # whether it helps to tell the rows apart
    nullable: bool = False
    optional: bool = False  # true for what only some results have, and so for all that is newer than bfmix 0.1.0
    orders_only: bool = False  # always calculated, but given to users only if the spec has an order constraint
    traced: bool = False  # whether `sequential` keeps it for every look
    redefined_in: Release | None = None  # the release that changed its meaning; earlier values are not verified
    follows_draws: bool = False  # whether it can be verified only against the very same posterior draws
    per_term: bool = False  # whether it stands for the columns `KEY.TERM`, one for each of some terms

    def describes(self, key: str) -> bool:
        return key.startswith(f"{self.key}.") if self.per_term else key == self.key

    def term_of(self, key: str) -> str:
        """The term in the key of one of the columns that this field stands for."""
        return key.removeprefix(f"{self.key}.")


class Record:
    """The columns of a table in the order in which people see them, or the keys of a JSON object."""

    def __init__(self, *fields: Field) -> None:
        self._fields = {field.key: field for field in fields}  # a later field replaces one with the same key
        self.nested = [field for field in self if not isinstance(field.holds, Quantity)]

    def __iter__(self) -> Iterator[Field]:
        return iter(self._fields.values())

    def __getitem__(self, key: str) -> Field:
        if field := self.find(key):
            return field
        raise KeyError(f'the column "{key}" is not described in bfmix/inference/tables')

    def find(self, key: str) -> Field | None:
        return self._fields.get(key) or next((field for field in self if field.describes(key)), None)

    def select(self, *keys: str) -> list[Field]:
        return [self[key] for key in keys]

    def keys(self, *quantities: Quantity) -> list[str]:
        """The keys of the columns that hold these quantities, or of all columns."""
        return [field.key for field in self if not quantities or field.holds in quantities]

    def identity(self, keys: Iterable[str]) -> list[str]:
        """Those of a table's keys that tell its rows apart."""
        return [key for key in keys if (field := self.find(key)) and field.identifies]

    @cached_property
    def label(self) -> str:
        """The key of the one column that names the rows."""
        (key,) = self.identity(self._fields)
        return key

    def bound_of(self, key: str) -> str | None:
        """The key that says whether this value is only a bound. An error has the bound of its Bayes factor."""
        if self[key].holds is Quantity.LOG_ERROR:
            return next((field.bound for field in self if field.error == key and field.holds is Quantity.LOG_BF), None)
        return self[key].bound


@dataclass(frozen=True)
class Rows:
    """A list of records: a table, as it stands in JSON."""

    record: Record
    grows_by: str | None = None  # a key for which a later release may add rows with new values
    prose: bool = False  # whether another release may word and group the rows differently
    negligible: Callable[[Row], bool] | None = None  # picks the rows that numerical error alone may add or remove
    follows_draws: bool = False  # whether other posterior draws give other rows altogether


@dataclass(frozen=True)
class ByName:
    """A JSON object whose keys are the user's names, such as those of models or terms."""

    holds: "Shape"


Shape = Quantity | Record | Rows | ByName


def renamed(fields: Iterable[Field], pattern: str) -> list[Field]:
    """The same fields under keys such as `constraint_{}`, with their errors and bounds under such keys too."""
    return [
        replace(
            field,
            key=pattern.format(field.key),
            error=field.error and pattern.format(field.error),
            bound=field.bound and pattern.format(field.bound),
        )
        for field in fields
    ]


def bound_field(key: str, *, traced: bool = False) -> Field:
    meaning = "upper, lower or unknown, if the value is not an estimate."
    return Field(key, Quantity.BOUND, meaning=meaning, nullable=True, orders_only=True, traced=traced)
