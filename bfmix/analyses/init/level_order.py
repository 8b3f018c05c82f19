"""The evident order of a factor's levels, such as pre before post, 2m before 1y, and low before high."""

import re
from collections.abc import Sequence

_BEFORE = ("baseline", "base", "before", "pre", "immediate")
_AFTER = ("during", "mid", "after", "post", "delayed", "followup", "fu")
_SCALES = (
    ("none", "zero", "low", "lo", "some", "medium", "med", "mid", "moderate", "high", "hi"),
    ("short", "small", "easy", "medium", "long", "large", "hard", "difficult"),
    ("first", "early", "second", "middle", "third", "fourth", "late", "last"),
)
# A bare "m" is taken for months. Beside seconds or hours it could be minutes, and then no order is evident.
_DAYS = {
    "ms": 1e-3 / 86400,
    "s|secs?|seconds?": 1 / 86400,
    "mins?|minutes?": 1 / 1440,
    "h|hrs?|hours?": 1 / 24,
    "d|days?": 1.0,
    "w|wks?|weeks?": 7.0,
    "m|mo|months?": 30.4,
    "y|yrs?|years?": 365.0,
}

OCCASIONS = frozenset((*_BEFORE, *_AFTER))
ORDERED_WORDS = OCCASIONS.union(*_SCALES)


def evident_order(labels: Sequence[str]) -> list[str] | None:
    """The labels in their order of time or amount, if all have a place in one."""
    if order := time_order(labels):
        return order
    for scale in _SCALES:
        if all(_plain(label) in scale for label in labels):
            return sorted(labels, key=lambda label: scale.index(_plain(label)))
    return None


def time_order(labels: Sequence[str]) -> list[str] | None:
    plain = [_plain(label) for label in labels]
    if any(re.fullmatch(r"[\d.]+m", text) for text in plain) and any(
        re.fullmatch(r"[\d.]+[sh]", text) for text in plain
    ):
        return None
    moments = {label: moment for label, text in zip(labels, plain, strict=True) if (moment := _moment(text))}
    if len(set(moments.values())) < len(labels):
        return None
    return sorted(moments, key=moments.__getitem__)


def _plain(label: str) -> str:
    return re.sub(r"[\s_-]|test|treatment", "", label.lower())


def _moment(text: str) -> tuple[int, float] | None:
    """The place of a label in time: its stage, and a number within that stage. Spans such as 6m follow "post"."""
    stages = (*_BEFORE, *_AFTER[:-2], "a span of time", *_AFTER[-2:])
    if match := re.fullmatch(r"(?:t|time|wave|visit)(\d+)", text):
        return stages.index("a span of time"), float(match[1])
    if (match := re.fullmatch(r"([a-z]+)(\d*)", text)) and match[1] in stages:
        return stages.index(match[1]), float(match[2] or 0)
    for unit, days in _DAYS.items():
        if match := re.fullmatch(rf"(\d+(?:\.\d+)?)(?:{unit})|(?=[a-z]{{3}})(?:{unit})(\d+)", text):
            return stages.index("a span of time"), float(match[1] or match[2]) * days
    return None
