"""Writing a command's files: all or none, and never over its inputs."""

import contextlib
import os
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from bfmix.data.sources import STANDARD_INPUT, is_glob, source_files
from bfmix.errors import OutputError, Place
from bfmix.streams import print_text

STANDARD_OUTPUT = (Path("-"), Path("/dev/stdout"))


def check_paths(paths: Sequence[Path], inputs: Iterable[str | Path], folders: Sequence[Path] = ()) -> None:
    """Refuse paths that cannot or must not be written.

    `inputs` are paths, globs, or "-" for standard input. `folders` may be created; other folders must exist.
    """
    if sum(path in STANDARD_OUTPUT for path in paths) > 1:
        raise OutputError("only one output can go to standard output. Give the others a path.")
    files = [path for path in paths if path not in STANDARD_OUTPUT]
    if not files:
        return
    sources = [Path(source) for source in inputs]
    protected = {identity for source in sources for identity in _identities(source)}
    patterns = list(filter(is_glob, sources))
    to_create = {parent for folder in map(_real, folders) for parent in (folder, *folder.parents)}
    taken: set[Path] = set()
    for path in files:
        target = _real(path)
        fault: str | None
        try:
            if _is_stream(path):
                continue
            if target.exists() and _identity(target.stat()) in protected:
                fault = "this is the spec or the data, which bfmix never overwrites"
            elif any(_would_match(target, pattern) for pattern in patterns):
                fault = "a later run would read this file as data"
            elif target in taken:
                fault = "two outputs would be written to this file"
            else:
                fault = _obstacle(target, to_create)
        except OSError as error:
            fault = f"this cannot be written ({error.strerror})"
        if fault:
            raise OutputError(f"{fault}. Choose another path.", Place(str(path)))
        taken.add(target)


def write_together(contents: Mapping[Path, bytes]) -> None:
    """Write each file beside its place, and move them into place only when all are complete."""
    staged: dict[Path, Path] = {}
    created: list[Path] = []
    streams = [path for path in contents if _is_stream(path)]
    try:
        for path in contents:
            if path not in streams:
                target = _real(path)
                _make_folders(target.parent, created)
                staged[path] = target.with_name(f".bfmix-{os.urandom(6).hex()}.tmp")
                _stage(staged[path], contents[path], target)
        for path in streams:
            if path in STANDARD_OUTPUT:
                print_text(contents[path].decode())
            else:
                path.write_bytes(contents[path])
        try:
            for path, temporary in staged.items():
                temporary.replace(_real(path))
        except KeyboardInterrupt:  # too late to keep the old set, so complete the new one
            for path, temporary in staged.items():
                if temporary.exists():
                    temporary.replace(_real(path))
            raise
    except OSError as error:
        message = f"cannot write this file: {error.strerror}. Free some space or choose another path."
        raise OutputError(message, Place(str(path))) from None
    finally:
        for temporary in staged.values():
            with contextlib.suppress(OSError):
                temporary.unlink()
        for folder in reversed(created):
            with contextlib.suppress(OSError):  # it stays if it now holds a file
                folder.rmdir()


def _stage(temporary: Path, content: bytes, target: Path) -> None:
    with temporary.open("xb") as file:
        if target.exists():
            shutil.copymode(target, temporary)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())  # a full disk may show only here


def _make_folders(folder: Path, created: list[Path]) -> None:
    for step in (*reversed(folder.parents), folder):
        if not step.exists():
            created.append(step)
            step.mkdir(exist_ok=True)


def _obstacle(target: Path, to_create: set[Path]) -> str | None:
    if target.is_dir() or target in to_create:
        return "this is a folder, not a file"
    folder = next(parent for parent in target.parents if parent.exists())
    if not folder.is_dir():
        return f'"{folder.name}" is a file, not a folder'
    if folder != target.parent and target.parent not in to_create:
        return "its folder does not exist"
    if not os.access(folder, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
        return "you have no permission to write here"
    return None


def _is_stream(path: Path) -> bool:
    """Devices and pipes are written to, since replacing them would destroy them."""
    return path in STANDARD_OUTPUT or path.is_char_device() or path.is_fifo()


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _identity(status: os.stat_result) -> tuple[int, int]:
    """The same for every name and link of a file."""
    return status.st_dev, status.st_ino


def _identities(source: Path) -> list[tuple[int, int]]:
    found = []
    if str(source) == STANDARD_INPUT:  # it may be redirected from a file
        with contextlib.suppress(OSError, AttributeError):
            found.append(_identity(os.fstat(sys.stdin.fileno())))
    for file in source_files(source):
        with contextlib.suppress(OSError):
            found.append(_identity(file.stat()))
    return found


def _would_match(target: Path, pattern: Path) -> bool:
    folder = next(parent for parent in pattern.parents if parent.is_dir())
    if not target.is_relative_to(_real(folder)):
        return False
    wanted, found = pattern.relative_to(folder), target.relative_to(_real(folder))
    if "**" in wanted.parts:
        return found.match(wanted.name)
    return len(found.parts) == len(wanted.parts) and found.match(str(wanted))
