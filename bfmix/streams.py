"""Standard output and standard error, which may be closed, full, or unable to encode a label."""

import contextlib
import os
import re
import sys
from typing import TextIO

from bfmix.errors import OutputError

# Control characters, line separators, direction overrides and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One line of text, with anything that could drive a terminal spelt as an escape."""
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def print_text(text: str) -> None:
    """Write to standard output. A reader that has left, as `head` does, is not an error."""
    try:
        _write(sys.stdout, text)
    except BrokenPipeError:
        pass
    except OSError as error:
        raise OutputError(f"cannot write to standard output: {error.strerror}.") from None


def tell(message: str) -> None:
    """Write a warning or an error to standard error."""
    with contextlib.suppress(OSError):
        _write(sys.stderr, "".join(printable(line) + "\n" for line in message.split("\n")))


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"


def shows_styles(stream: TextIO | None) -> bool:
    """Whether the codes for bold and dim text are understood here, and wanted."""
    if not is_terminal(stream) or os.environ.get("NO_COLOR"):
        return False
    if sys.platform == "win32":  # whose legacy console prints the codes themselves
        from rich.console import detect_legacy_windows

        return not detect_legacy_windows()
    return True


def streams_are_joined() -> bool:
    """Whether what goes to standard output and standard error is read in one place."""
    try:
        return os.path.sameopenfile(sys.stdout.fileno(), sys.stderr.fileno())
    except (OSError, AttributeError):
        return False


def _write(stream: TextIO | None, text: str) -> None:
    if stream is None:  # closed before the start
        return
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    except OSError:
        # Python flushes again at exit, and would report the same failure with a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        raise
