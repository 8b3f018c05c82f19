"""What specs, data files and paths share as text: decoding, and natural order."""

import re

from charset_normalizer import from_bytes

_DIGITS = re.compile(r"([0-9]+)")


def decode(raw: bytes) -> str:
    """The text of a UTF-8, UTF-16 or Windows-1252 file, without its byte-order mark.

    Raises `UnicodeError` for bytes that are text in none of these.
    """
    matches = from_bytes(
        raw,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        threshold=float("inf"),
        preemptive_behaviour=False,  # or a spec's `encoding: cp1252`, which is about the data, is taken for its own
    )
    # Ranked by how much it looks like prose, valid UTF-8 with symbols such as the euro sign can lose to cp1252.
    match = next((match for match in matches if "utf_8" in match.could_be_from_charset), None) or matches.best()
    if match is None:
        raise UnicodeError("not UTF-8, UTF-16 or Windows-1252 text")
    return str(match)


def natural_key(text: str) -> tuple[list[object], str]:
    """A key for sorting that takes runs of digits as numbers, so that s2 comes before s10."""
    parts: list = _DIGITS.split(text.casefold())
    parts[1::2] = [(len(digits := run.lstrip("0")), digits) for run in parts[1::2]]
    return parts, text
