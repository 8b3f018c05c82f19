"""Bytes to text, for specs and data files alike."""

from charset_normalizer import from_bytes


def decode(raw: bytes) -> str:
    """The text of a UTF-8, UTF-16 or Windows-1252 file, without its byte-order mark.

    Raises `UnicodeError` for bytes that are text in none of these.
    """
    match = from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if match is None:
        raise UnicodeError("not UTF-8, UTF-16 or Windows-1252 text")
    return str(match)
