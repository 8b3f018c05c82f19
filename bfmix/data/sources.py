"""Reading a file or standard input into bytes, and unpacking them, within the limit on size."""

import bz2
import gzip
import io
import lzma
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO

from bfmix.data import limits
from bfmix.errors import DataError, Place, nearest

# By their first bytes. R packs its .rds files in any of these.
_PACKINGS: dict[bytes, tuple[str, Callable]] = {
    b"\x1f\x8b": ("gzip", gzip.open),
    b"BZh91AY&SY": ("bzip2", bz2.open),
    b"\xfd7zXZ\x00": ("xz", lzma.open),
}


def read_bytes(path: Path | None, name: str) -> bytes:
    """The bytes of a file, or of standard input if there is no path."""
    try:
        if path is None:
            if sys.stdin is None or sys.stdin.isatty():
                raise DataError("nothing is piped in. Pipe the data in, or name a file.", Place(name))
            return _read_to_limit(sys.stdin.buffer, name)
        if path.is_file():
            limits.check_bytes(path.stat().st_size, name)
            return path.read_bytes()
        if path.is_dir():
            raise DataError(f'this is a folder. Name a file, or several with "{path / "*.csv"}".', Place(name))
        with path.open("rb") as pipe:
            return _read_to_limit(pipe, name)
    except FileNotFoundError:
        assert path is not None
        match = nearest(path.name, sorted(sibling.name for sibling in path.parent.glob("*")))
        advice = f'Did you mean "{match}"?' if match else "Check the path."
        raise DataError(f"no such file. {advice}", Place(name)) from None
    except OSError as error:
        raise DataError(f"cannot read the file: {error.strerror}.", Place(name)) from None


def _read_to_limit(stream: IO[bytes], name: str) -> bytes:
    content = io.BytesIO()
    while block := stream.read(1 << 20):
        content.write(block)
        limits.check_bytes(content.tell(), name)
    return content.getvalue()


def unpacked(raw: bytes, name: str) -> bytes:
    packing = next((packing for start, packing in _PACKINGS.items() if raw.startswith(start)), None)
    if packing is None:
        return raw
    kind, open_packed = packing
    try:
        with open_packed(io.BytesIO(raw)) as stream:
            size = 0
            while block := stream.read(1 << 20):  # measured first, so that a refusal takes no memory
                size += len(block)
                limits.check_bytes(size, name)
            stream.seek(0)
            return stream.read(size)
    except (OSError, EOFError, zlib.error, lzma.LZMAError):
        raise DataError(f"the {kind} file is damaged or cut short. Copy or compress it again.", Place(name)) from None
