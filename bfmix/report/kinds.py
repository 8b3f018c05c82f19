"""How each kind of value is shown to people."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Kind:
    """One way of writing values, such as that of Bayes factors or of probabilities."""

    show: Callable[[Any], str]
    numeric: bool = True  # numbers are set to the right and never folded
    note: str = ""  # what it means, for a heading that does not say

    def text(self, value: Any) -> str:
        if value is None:
            return "-" if self.numeric else ""
        return self.show(value)


def from_log(log_value: float, digits: int = 3) -> str:
    """exp(log_value), which may be far beyond the range of a float, as in 3.9e428."""
    log10 = log_value / math.log(10)
    if -3 <= log10 < 5:
        return significant(math.exp(log_value), digits)
    exponent = math.floor(log10)
    mantissa, carry = f"{10 ** (log10 - exponent):.{digits - 2}e}".split("e")
    return f"{mantissa}e{exponent + int(carry)}"


def significant(value: float, digits: int = 3) -> str:
    """At least this many significant digits, without an exponent."""
    exponent = int(f"{value:.{digits - 1}e}".split("e")[1])
    return f"{value:,.{max(digits - 1 - exponent, 0)}f}"


def probability(value: float) -> str:
    """An estimated probability, which is never shown as certain."""
    return "<0.001" if value < 0.001 else ">0.999" if value > 0.999 else f"{value:.3f}"


def prior(value: float) -> str:
    if value in (0, 1):
        return f"{value:.0f}"
    return from_log(math.log(value)) if value < 0.001 else probability(value)


def relative_error(log_error: float) -> str:
    """The error of a log as a percentage of the value. It is empty for 0, as for the reference model."""
    if log_error == 0:
        return ""
    return "<0.001%" if log_error < 1e-5 else f"{significant(100 * log_error, 2)}%"


def bounded(shown: str, bound: object) -> str:
    """A value's text, with a sign if an order constraint leaves it only an "upper" or "lower" bound."""
    if not isinstance(bound, str):
        return shown
    sign = {"upper": "<", "lower": ">"}.get(bound)
    if sign is None or (shown[0] in "<>" and shown[0] != sign):
        return "unknown"
    return sign + shown.removeprefix(sign)


def some(names: Sequence[str], most: int) -> str:
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def model_names(names: Sequence[str]) -> str:
    """The names of a few models, or else their number, as in "12 models"."""
    listed = ", ".join(names[:9])
    return listed if len(names) == 1 or (len(names) < 9 and len(listed) <= 60) else counted(len(names), "model")


TEXT = Kind(str, numeric=False)
TERMS = Kind(lambda terms: " + ".join(terms) or "1", numeric=False)
NAMES = Kind(model_names, numeric=False)
LIST = Kind(", ".join, numeric=False)
YES_NO = Kind(lambda value: "yes" if value else "no", numeric=False)
FLAG = Kind(lambda raised: "!" if raised else "", numeric=False)
COUNT = Kind("{:,.0f}".format)
NUMBER = Kind("{:.4g}".format)
DECIMAL = Kind("{:,.3f}".format)
PRIOR = Kind(prior)
PROBABILITY = Kind(probability)
BAYES_FACTOR = Kind(from_log)  # of a log Bayes factor
FINE_BAYES_FACTOR = Kind(lambda log_bf: from_log(log_bf, 5))  # beside a threshold, where rounding would mislead
ERROR = Kind(relative_error, note="Error is the numerical error in computing a BF, not uncertainty from the data.")
