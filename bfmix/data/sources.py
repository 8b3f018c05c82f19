"""From a path, a glob or "-" to bytes."""

import glob
import gzip
import io
import os
import sys
import zlib
from pathlib import Path
from typing import IO

from bfmix.data import limits
from bfmix.data.labels import natural_key
from bfmix.errors import DataError, Place, nearest

STANDARD_INPUT = "-"


def source_files(source: object) -> list[Path]:
    """The files that a path or a glob names, in natural order. Standard input and a DataFrame name none."""
    if not isinstance(source, str | os.PathLike) or str(source) == STANDARD_INPUT:
        return []
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path.expanduser raises for an unknown user)
    if not is_glob(path):
        return [path]
    # Folders that exist are taken literally, so that brackets in their names are not read as a pattern.
    folder = next(parent for parent in path.parents if os.path.isdir(parent))  # noqa: PTH112
    names = glob.glob(str(path.relative_to(folder)), root_dir=folder, recursive=True)  # noqa: PTH207
    files = (folder / name for name in sorted(set(names), key=natural_key))
    return [file for file in files if file.is_file() and not file.name.startswith("~$")]  # Excel's lock files


def is_glob(path: Path) -> bool:
    return any(mark in str(path) for mark in "*?[") and not os.path.lexists(path.absolute())


def short_names(files: list[Path]) -> list[str]:
    """The files' names, with as many folders as tell them apart."""
    folder = os.path.commonpath([file.absolute().parent for file in files])
    return [file.absolute().relative_to(folder).as_posix() for file in files]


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
    if not raw.startswith(b"\x1f\x8b"):
        return raw
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(raw)) as stream:
            size = 0
            while block := stream.read(1 << 20):  # measured first, so that a refusal takes no memory
                size += len(block)
                limits.check_bytes(size, name)
            stream.rewind()
            return stream.read(size)
    except (OSError, EOFError, zlib.error):
        raise DataError("the gzip file is damaged or cut short. Copy or compress it again.", Place(name)) from None
