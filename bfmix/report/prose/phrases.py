"""Numbers and lists, as a sentence in a journal has them."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bfmix.data.dataset import Dataset
from bfmix.inference.tables.description import Record
from bfmix.report.kinds import bounded, from_log, model_names, relative_error

Row = Mapping[Any, Any]

MINUS, TIMES = "\N{MINUS SIGN}", "\N{MULTIPLICATION SIGN}"
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
VISIBLE_ERROR = 0.005  # one that reaches the third digit
CODE = re.compile(r"yes|no|true|false|none|other|.|[-+\d.,]+", re.IGNORECASE)  # these need their factor's name


def series(items: Iterable[str], separator: str = ", ") -> str:
    """Some items joined as in "a, b and c"."""
    *first, last = items
    return f"{separator.join(first)}{' ' if separator == ', ' else separator}and {last}" if first else last


def number(log_value: float) -> str:
    """exp(log_value) as a journal prints it."""
    return _typeset(from_log(log_value))


def _typeset(shown: str) -> str:
    mantissa, _, exponent = shown.partition("e")
    return f"{mantissa} {TIMES} 10{exponent.translate(SUPERSCRIPTS)}" if exponent else mantissa


def in_words(shown: str) -> str:
    """A table's text for a number, with words for the sign of a bound."""
    return _typeset(shown).replace("<", "below ").replace(">", "above ")


def decimal(value: float, decimals: int) -> str:
    return f"{value:z,.{decimals}f}".replace("-", MINUS)


def decimals_for(row: Row, least: int = 0) -> int:
    """The decimals that show the width of an estimate's interval to two or three digits.

    There is one more if an end would be rounded to 0, which would hide whether the interval includes 0.
    """
    width = row["upper"] - row["lower"]
    decimals = max(1 - math.floor(math.log10(width / 3)), least) if width > 0 else 2
    hides_sign = any(end != 0 and round(end, decimals) == 0 for end in (row["lower"], row["upper"]))
    return decimals + 1 if hides_sign else decimals


def bayes_factor(row: Row, table: Record, key: str = "log_bf", *, inverted: bool = False) -> str:
    """A row's Bayes factor, with its error if that is large, or as a bound if it is only that."""
    log_bf, bound, error = row[key], row[table[key].bound], row[table[key].error]
    if inverted:
        log_bf, bound = -log_bf, {"upper": "lower", "lower": "upper"}.get(bound, bound)
    if isinstance(bound, str):
        return "unknown" if bound == "unknown" else in_words(bounded(from_log(log_bf), bound))
    if (table.find("imprecise") and row["imprecise"]) or error > VISIBLE_ERROR:
        return f"{number(log_bf)} ± {relative_error(error)}"
    return number(log_bf)


def side(names: Sequence[str]) -> str:
    """One side of a comparison."""
    return f"“{names[0]}”" if len(names) == 1 else f"the set of {model_names(names)}"


def level_name(dataset: Dataset, factor: str, level: str) -> str:
    """A level's label, with its factor if the labels are codes, such as 1 or yes, or another factor has them too."""
    labels = set(dataset.factors[factor].levels)
    is_shared = any(not labels.isdisjoint(other.levels) for name, other in dataset.factors.items() if name != factor)
    return f"{factor} = {level}" if is_shared or any(map(CODE.fullmatch, labels)) else level


def capitalised(clause: str) -> str:
    return clause[0].upper() + clause[1:]


def typeset_difference(name: str) -> str:
    """A table's name for a difference, such as "(b - a) x (d - c)", with the signs of print."""
    return name.replace(" - ", f" {MINUS} ").replace(" x (", f" {TIMES} (")
