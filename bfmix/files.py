"""The only module that writes files. A command's files are written all or none, and never over its inputs."""

import contextlib
import errno
import os
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from bfmix.errors import OutputError, Place
from bfmix.paths import STANDARD_INPUT, STANDARD_OUTPUT, is_glob, real_path, source_files, would_match
from bfmix.streams import print_text

Identity = tuple[int, int] | str


class InputFiles:
    """The files that a command reads, under any name or link. `sources` are paths, globs, or "-"."""

    def __init__(self, sources: Iterable[str | Path]) -> None:
        self._identities: set[Identity] = set()
        for source in sources:
            if str(source) == STANDARD_INPUT:  # it may be redirected from a file
                with contextlib.suppress(OSError, AttributeError):
                    status = os.fstat(sys.stdin.fileno())
                    self._identities.add((status.st_dev, status.st_ino))
            for file in source_files(source):
                with contextlib.suppress(OSError):
                    self._identities.add(_identity(file))

    def __contains__(self, path: Path) -> bool:
        return path.exists() and _identity(path) in self._identities


def check_paths(paths: Sequence[Path], inputs: Sequence[str | Path], folders: Sequence[Path] = ()) -> None:
    """Refuse paths that cannot or must not be written.

    `inputs` are paths, globs, or "-" for standard input. `folders` may be created; other folders must exist.
    """
    if sum(path in STANDARD_OUTPUT for path in paths) > 1:
        raise OutputError("only one output can go to standard output. Give the others a path.")
    files = [path for path in paths if path not in STANDARD_OUTPUT]
    if not files:
        return
    protected = InputFiles(inputs)
    patterns = list(filter(is_glob, map(Path, inputs)))
    to_create = {parent for folder in map(real_path, folders) for parent in (folder, *folder.parents)}
    taken: set[Path] = set()
    for path in files:
        target = real_path(path)
        fault: str | None
        try:
            if _is_stream(path):
                continue
            if target in protected:
                fault = "this is the spec or the data, which bfmix never overwrites"
            elif any(would_match(target, pattern) for pattern in patterns):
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


def write_together(contents: Mapping[Path, bytes], remove: Sequence[Path] = ()) -> None:
    """Write these files and remove those. After an error or an interruption, all are as they were."""
    streams = [path for path in contents if _is_stream(path)]
    changes = {path: _Change(real_path(path), content) for path, content in contents.items() if path not in streams}
    changes |= {path: _Change(real_path(path), None) for path in remove}
    new_folders: list[Path] = []
    try:
        for path in changes:
            _make_folders(changes[path].target.parent, new_folders)
            changes[path].prepare()
        for path in streams:
            if path in STANDARD_OUTPUT:
                print_text(contents[path].decode())
            else:
                path.write_bytes(contents[path])
        for path in changes:
            changes[path].apply()
    except BaseException as error:
        not_undone = [remark for change in changes.values() if (remark := change.undo())]
        if not isinstance(error, OSError):
            raise
        action = "write this file" if path in contents else "remove this file of an earlier run"
        outcome = " ".join(not_undone) or "No file was changed."
        raise OutputError(f"cannot {action}: {_cause(error)} {outcome}", Place(str(path))) from None
    finally:
        for change in changes.values():
            change.tidy()
        for folder in reversed(new_folders):
            with contextlib.suppress(OSError):  # it stays if it now holds a file
                folder.rmdir()


def append_to_journal(path: Path, content: bytes) -> None:
    """A journal alone is written piece by piece, since it has to survive an interruption."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            file.write(content)
    except OSError as error:
        raise OutputError(f"cannot keep finished work here: {_cause(error)}", Place(str(path))) from None


class _Change:
    """New content for one file, or its removal if the content is None. It can be undone until it is tidied."""

    def __init__(self, target: Path, content: bytes | None) -> None:
        self.target, self._content = target, content
        stem = f".bfmix-{os.urandom(6).hex()}"
        self._new, self._old = target.with_name(f"{stem}.tmp"), target.with_name(f"{stem}.old")
        self._begun = self._keep_old = False

    def prepare(self) -> None:
        """Write the new file beside its place, and a copy of the one that it will replace."""
        if self._content is None:
            return
        with self._new.open("xb") as file:
            if self.target.exists():
                shutil.copymode(self.target, self._new)
                shutil.copy2(self.target, self._old)
            file.write(self._content)
            file.flush()
            os.fsync(file.fileno())  # a full disk may show only here

    def apply(self) -> None:
        self._begun = True
        if self._content is None:
            self.target.replace(self._old)
        else:
            self._new.replace(self.target)

    def undo(self) -> str | None:
        """Restore what was there. If even that fails, the result is a sentence that says so."""
        try:
            applied = self._old.exists() if self._content is None else not self._new.exists()
            if self._begun and applied:
                if self._old.exists():
                    self._old.replace(self.target)
                else:
                    self.target.unlink()
        except OSError:
            self._keep_old = os.path.lexists(self._old)
            if self._keep_old:
                return f'The earlier "{self.target.name}" could not be put back, and is kept as "{self._old}".'
            return f'The new "{self.target.name}" could not be taken away again.'
        return None

    def tidy(self) -> None:
        for temporary in [self._new] if self._keep_old else [self._new, self._old]:
            with contextlib.suppress(OSError):
                temporary.unlink()


def _cause(error: OSError) -> str:
    """What the system said, and what to do about it."""
    if isinstance(error, PermissionError) or error.errno == errno.EBUSY:  # so Windows reports a file that is open
        remedy = "If it is open in another program, such as Excel, close it there; or choose another path."
    elif error.errno in (errno.ENOSPC, errno.EDQUOT):
        remedy = "Free some space or choose another path."
    else:
        remedy = "Choose another path."
    return f"{(error.strerror or str(error)).rstrip('.')}. {remedy}"


def _make_folders(folder: Path, new_folders: list[Path]) -> None:
    for step in (*reversed(folder.parents), folder):
        if not step.exists():
            new_folders.append(step)
            step.mkdir(exist_ok=True)


def _obstacle(target: Path, to_create: set[Path]) -> str | None:
    if target.is_dir() or target in to_create:
        return "this is a folder, not a file"
    folder = next((parent for parent in target.parents if parent.exists()), None)
    if folder is None:
        return "its drive does not exist"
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


def _identity(path: Path) -> Identity:
    """The same for every name and link of a file."""
    status = path.stat()
    if status.st_ino == 0:  # as for every file on some network drives, which also ignore letter case
        return str(real_path(path)).casefold()
    return status.st_dev, status.st_ino
