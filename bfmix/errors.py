"""The errors that users see. Each says where, what was found and what to do."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Place:
    """A file, or another source such as `--scale`, and the line in it if there is one."""

    source: str
    line: int | None = None

    def __str__(self) -> str:
        return self.source if self.line is None else f"{self.source}:{self.line}"


class BfmixError(Exception):
    """The command line, spec or data is wrong."""

    def __init__(self, message: str, place: Place | None = None) -> None:
        super().__init__(message, place)
        self.message = message
        self.place = place

    @property
    def finding(self) -> str:
        """The first sentence, which says what was found. A full stop within a quoted name does not end it."""
        sentence = re.match(r'(?:"[^"]*"|.)*?(?=\.(?: |$)|$)', self.message, re.DOTALL)
        return sentence[0] if sentence else self.message

    def __str__(self) -> str:
        return self.message if self.place is None else f"{self.place}: {self.message}"


class SpecError(BfmixError):
    """The spec, or an option that overrides it, is wrong."""


class DataError(BfmixError):
    """The data cannot be read or analysed."""


class LockError(BfmixError):
    """The plan departs from its lock, or the lock cannot be trusted."""


class OutputError(BfmixError):
    """A result cannot be written where it was asked for."""


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` most probably misspells."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    matches = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return by_folded[matches[0]] if matches else None


def listing(names: Iterable[object], most: int = 12) -> str:
    """Quoted names, cut short so that a message stays readable."""
    names = list(names)
    shown = ", ".join(f'"{name}"' for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def suggestion(name: str, known: Iterable[str]) -> str:
    """The sentence that follows "no such ...": the nearest name, or else the choices."""
    known = list(known)
    if match := nearest(name, known):
        return f'Did you mean "{match}"?'
    return f"Choose from {listing(known)}." if known else "There are none."
