"""The labels of a factor's levels: how they are sorted, and when two may mean the same."""

import unicodedata
from collections.abc import Collection
from decimal import Decimal, InvalidOperation

from bfmix.data.header import fold
from bfmix.data.numbers import plain_number
from bfmix.text import natural_key

_INVISIBLE = dict.fromkeys(map(ord, "\x00\u00ad\u200b\u200e\u200f\u2060\ufeff"))


def label_number(label: str) -> Decimal | None:
    """The number that a label spells, if any. It is a Decimal, since two long ids may round to one float."""
    try:
        return Decimal(plain) if (plain := plain_number(label)) else None
    except InvalidOperation:  # an id such as 12e4567890123456789012
        return None


def canonical(label: str) -> str:
    """The label in standard Unicode form without invisible characters, so that labels that look alike are equal."""
    if label.isascii() and label.isprintable():
        return label
    return unicodedata.normalize("NFC", label.translate(_INVISIBLE)).strip()


def likeness(label: str) -> str | Decimal:
    """A key that ignores letter case, spacing, a stray full stop or quote, and how a number is spelt."""
    folded = fold(label)
    folded = folded.strip("\"'").rstrip(".") or folded
    number = label_number(folded)
    return folded if number is None else number


def in_order(labels: Collection[str]) -> list[str]:
    """The labels sorted: numbers first by their value, and then the others in natural order."""
    numbers = {label: label_number(label) for label in labels}
    numeric = sorted((number, label) for label, number in numbers.items() if number is not None)
    words = sorted((label for label, number in numbers.items() if number is None), key=natural_key)
    return [label for _, label in numeric] + words
