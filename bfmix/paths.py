"""Paths as users give them: with `~`, as a glob, or as "-" for a standard stream."""

import glob
import os
from pathlib import Path

from bfmix.text import natural_key

STANDARD_INPUT = "-"
STANDARD_OUTPUT = (Path("-"), Path("/dev/stdout"))


def user_path(path: str | os.PathLike[str]) -> Path:
    """The path with a leading `~` as the home folder. Python and Windows have no shell that would see to it."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises for an unknown user)


def real_path(path: Path) -> Path:
    """The absolute path with its links followed. Unlike `Path.resolve`, it does not raise for a loop of links."""
    return Path(os.path.realpath(path))


def source_files(source: object) -> list[Path]:
    """The files that a path or a glob names, in natural order. Standard input and a DataFrame name none."""
    if not isinstance(source, str | os.PathLike) or str(source) == STANDARD_INPUT:
        return []
    path = user_path(source)
    if not is_glob(path):
        return [path]
    folder = glob_folder(path)
    names = glob.glob(str(path.relative_to(folder)), root_dir=folder, recursive=True)  # noqa: PTH207
    files = (folder / name for name in sorted(set(names), key=natural_key))
    return [file for file in files if file.is_file() and not file.name.startswith("~$")]  # Excel's lock files


def is_glob(path: Path) -> bool:
    return any(mark in str(path) for mark in "*?[") and not os.path.lexists(path.absolute())


def glob_folder(pattern: Path) -> Path:
    """The deepest folder of a glob that exists. It is taken literally, so brackets in its name are no pattern."""
    drive = Path(pattern.anchor)  # on Windows even this may be absent, and then nothing matches
    return next((parent for parent in pattern.parents if os.path.isdir(parent)), drive)  # noqa: PTH112


def would_match(path: Path, pattern: Path) -> bool:
    """Whether the glob would find a file at this path, once there is one."""
    folder = glob_folder(pattern)
    target, real_folder = real_path(path), real_path(folder)
    if not target.is_relative_to(real_folder):
        return False
    wanted, inside = pattern.relative_to(folder), target.relative_to(real_folder)
    if "**" in wanted.parts:
        return inside.match(wanted.name)
    return len(inside.parts) == len(wanted.parts) and inside.match(str(wanted))


def short_names(files: list[Path]) -> list[str]:
    """The files' names, with as many folders as tell them apart."""
    files = [file.absolute() for file in files]
    try:
        folder = os.path.commonpath([file.parent for file in files])
    except ValueError:  # they are on different drives
        return [file.as_posix() for file in files]
    return [file.relative_to(folder).as_posix() for file in files]
