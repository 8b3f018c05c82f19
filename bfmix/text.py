"""Bytes to text, for specs and data files alike."""

from charset_normalizer import from_bytes


def decode(raw: bytes) -> str:
    """The text of a UTF-8, UTF-16 or Windows-1252 file, without its byte-order mark.

    Raises `UnicodeError` for bytes that are text in none of these.
    """
    matches = from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=float("inf"))
    # Ranked by how much it looks like prose, valid UTF-8 with symbols such as the euro sign can lose to cp1252.
    match = next((match for match in matches if "utf_8" in match.could_be_from_charset), None) or matches.best()
    if match is None:
        raise UnicodeError("not UTF-8, UTF-16 or Windows-1252 text")
    return str(match)
