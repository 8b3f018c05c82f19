"""The kinds of value in a spec: how each is read from text, and how editors should expect it."""

import math
import re
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, WithJsonSchema

from bfmix.errors import nearest

SCALE_NAMES = ("medium", "wide", "ultrawide", "nuisance")
SMALLEST_SCALE, LARGEST_SCALE = 1e-6, 1e6

_DECIMAL = r"(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:e[+-]?[0-9]+)?"
_OPERAND = rf"(?:{_DECIMAL}|sqrt\({_DECIMAL}\))"
_NUMBER = re.compile(rf"([+-]?)({_OPERAND})(?: */ *({_OPERAND}))?")


def shown(value: object) -> str:
    """A value as an error message quotes it."""
    if isinstance(value, str):
        return f'"{value[:60]}"'
    return {type(None): "nothing", list: "a list", dict: "a mapping"}.get(type(value), f"a {type(value).__name__}")


def parse_number(value: object) -> float:
    """A decimal number, or a fraction such as 50/200 or sqrt(2)/2."""
    match = isinstance(value, str) and _NUMBER.fullmatch(value.strip().lower().replace("\N{MINUS SIGN}", "-"))
    if not match:
        raise ValueError(f"must be a number such as 0.5 or 1/2, not {shown(value)}.")
    sign, numerator, denominator = match.groups("1")
    top, bottom = _operand(numerator), _operand(denominator)
    if bottom == 0 or not math.isfinite(top / bottom):
        raise ValueError(f"must be a finite number, not {shown(value)}.")
    return (-top if sign == "-" else top) / bottom + 0.0  # adding 0 turns -0 into 0


def _operand(text: str) -> float:
    if text.startswith("sqrt"):
        return math.sqrt(_operand(text[5:-1]))
    if re.fullmatch(r"[1-9][0-9]{0,2},[0-9]{3}", text):
        raise ValueError(
            f'is "{text}", which reads two ways. Write {text.replace(",", "")} or {text.replace(",", ".")}.'
        )
    return float(text.replace(",", "."))


def parse_scale(value: object) -> float | str:
    """A prior scale: a number, or a name such as "wide". A name stays text, since its value depends on the term."""
    if isinstance(value, str) and not re.search("[0-9]", value):
        if value.strip().lower() in SCALE_NAMES:
            return value.strip().lower()
        hint = f' Did you mean "{match}"?' if (match := nearest(value, SCALE_NAMES)) else ""
        raise ValueError(f"must be a number, a fraction or one of {', '.join(SCALE_NAMES)}, not {shown(value)}.{hint}")
    scale = parse_number(value)
    if not SMALLEST_SCALE <= scale <= LARGEST_SCALE:
        raise ValueError(
            f"must be a positive scale, from {SMALLEST_SCALE:g} to {LARGEST_SCALE:g}, not {shown(value)}. "
            "Write decimals with a point, as in 0.5."
        )
    return scale


def _whole(value: object) -> int:
    if isinstance(value, str) and re.fullmatch(r"[0-9]{1,40}", value):
        return int(value)
    if isinstance(value, str) and re.fullmatch(r"[1-9][0-9]{0,2}[.,][0-9]{3}", value):
        raise ValueError(f'is "{value}", which reads two ways. Write a whole number without a separator.')
    number = parse_number(value)
    if not number.is_integer():
        raise ValueError(f"must be a whole number, not {shown(value)}.")
    return int(number)


def such_that(holds: Callable[[Any], bool], wording: str) -> AfterValidator:
    """A validator that refuses a value with "must be WORDING" unless the condition holds."""

    def check(value: Any) -> Any:
        if not holds(value):
            found = f", not {value:g}" if isinstance(value, float | int) else ""
            raise ValueError(f"must be {wording}{found}.")
        return value

    return AfterValidator(check)


def listed(item: Any, separator: str | None = None) -> BeforeValidator:
    """A validator that reads a single item as a list of one. With a `separator`, it also splits `a, b` into a list."""

    def to_list(value: object) -> object:
        if isinstance(value, str) and separator:
            return re.split(separator, value)
        return value if isinstance(value, list) else [value]

    return BeforeValidator(to_list, json_schema_input_type=item | list[item])


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


AnyCase = BeforeValidator(_lower)
Filled = Field(min_length=1)

_SCALAR = WithJsonSchema({"type": ["string", "number", "boolean", "null"]})  # editors type what we read as text
_NUMERIC = WithJsonSchema({"anyOf": [{"type": "number"}, {"type": "string", "pattern": "[0-9]"}]})
_SCALE = WithJsonSchema(
    {
        "anyOf": [
            {"type": "number", "exclusiveMinimum": 0},
            {"enum": list(SCALE_NAMES)},
            {"type": "string", "pattern": "[0-9]"},
        ]
    }
)

Label = Annotated[str, _SCALAR]  # a value in the data, which may be empty
Labels = Annotated[list[Label], listed(Label)]
Text = Annotated[str, AfterValidator(str.strip), such_that(bool, "some text, not empty"), _SCALAR]
Texts = Annotated[list[Text], listed(Text)]
Names = Annotated[list[Text], listed(Text, separator=",")]

Number = Annotated[float, BeforeValidator(parse_number), _NUMERIC]
NonNegative = Annotated[Number, such_that(lambda x: x >= 0, "0 or more")]
Positive = Annotated[Number, such_that(lambda x: x > 0, "above 0")]
Probability = Annotated[Number, such_that(lambda x: 0 <= x <= 1, "a probability from 0 to 1")]
OpenProbability = Annotated[Number, such_that(lambda x: 0 < x < 1, "a probability above 0 and below 1")]
Tolerance = Annotated[Number, such_that(lambda x: 0 < x <= 1, "above 0 and at most 1")]

Whole = Annotated[int, BeforeValidator(_whole), WithJsonSchema({"type": "integer"})]
Count = Annotated[Whole, such_that(lambda n: 1 <= n <= 10**7, "from 1 to 10,000,000")]
Size = Annotated[Whole, such_that(lambda n: 2 <= n <= 10**7, "from 2 to 10,000,000")]

Scale = Annotated[float | str, PlainValidator(parse_scale), _SCALE]
Scales = Annotated[list[Scale], Filled, listed(Scale, separator=", ")]
