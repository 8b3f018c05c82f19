"""How a result names its data without an absolute path, and how they are found again after a move."""

import os
from collections.abc import Iterator
from itertools import dropwhile
from pathlib import Path, PurePosixPath

from bfmix.paths import glob_folder, is_glob, source_files, user_path
from bfmix.spec.plan import Plan


def data_pointer(plan: Plan, source: str | Path) -> str | None:
    """The path from the spec's folder, if the spec gives it or the data lie inside; else the file's name.

    It depends neither on the working directory nor on where the result goes. Data without a file have none.
    """
    path = user_path(source)
    if not any(file.is_file() for file in source_files(path)):
        return None
    real = _real(path)
    if plan.file:
        folder = plan.file.parent
        if plan.data and _real(plan.data) == real and plan.data.is_relative_to(folder):
            return plan.data.relative_to(folder).as_posix()
        for inner, outer in (Path(os.path.abspath(path)), Path(os.path.abspath(folder))), (real, folder.resolve()):  # noqa: PTH100
            if inner.is_relative_to(outer):
                return inner.relative_to(outer).as_posix()
    if is_glob(real):  # "*.csv" alone would match too much, so it keeps its folder
        return real.relative_to(glob_folder(real).parent).as_posix()
    return real.name


def find_data(pointer: str, folder: Path) -> list[Path]:
    """The likeliest paths that exist, for a result in `folder`.

    Wider searches are made only if nearer ones find nothing, so that a stray copy cannot hide an edit to the data.
    """
    for places in _searches(PurePosixPath(pointer), folder.resolve()):
        distinct = dict.fromkeys(Path(os.path.normpath(place)) for place in places)
        if found := [path for path in distinct if any(map(os.path.isfile, source_files(path)))]:
            return found
    return []


def _searches(pointer: PurePosixPath, folder: Path) -> Iterator[list[Path]]:
    tail = Path(*dropwhile(lambda part: part == "..", pointer.parts))
    yield [folder / pointer, folder / tail]
    near = [folder, *folder.parents[:2], Path.cwd()]
    yield [base / path for base in near for path in (pointer, tail, tail.name)]
    for depth in "*/", "*/*/":
        yield [below / tail for base in (folder, Path.cwd()) for below in sorted(base.glob(depth))]


def _real(path: Path) -> Path:
    """Links among the folders are followed, but the file keeps its own name."""
    return path.parent.resolve() / path.name
