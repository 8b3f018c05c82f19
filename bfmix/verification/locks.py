"""Whether what a result says of its lock is true: of the plan inside it, and of the lock as it is now."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from bfmix.inference.pointer import find_data
from bfmix.paths import real_path, user_path
from bfmix.spec.lock import compared_with_lock
from bfmix.verification.agreement import Difference
from bfmix.verification.saved import SavedResult

LEVELS_UP = 2  # how far above the result a spec's folder is looked for


def find_locks(saved: SavedResult) -> list[Path]:
    """The files that may be the result's lock.

    A lock lies beside its spec, and the path of the data starts there. So a lock from which that path leads to the
    data is preferred to any other of the same name.
    """
    if saved.plan.lock is None:
        return []
    name, folder = Path(saved.plan.lock.file).name, saved.path.parent.resolve()
    data = next(iter(saved.data.values()))
    files = [real_path(user_path(source)) for source in data.candidates if isinstance(source, str | Path)]
    if data.pointer and files:
        bases = dict.fromkeys([folder, *folder.parents[:LEVELS_UP], *files[0].parents, Path.cwd()])
        near = [lock for base in bases for lock in (base / name, *(below / name for below in base.glob("*/")))]
        beside_spec = [
            lock
            for lock in near
            if os.path.isfile(lock)  # noqa: PTH113 (Path.is_file raises in a folder that may not be read)
            and real_path(lock.parent / data.pointer) in files
        ]
        if beside_spec:
            return beside_spec[:1]
    return find_data(name, folder)


def lock_differences(saved: SavedResult, digest: str, lock_files: list[Path]) -> Iterator[Difference]:
    """`digest` is that of the plan in the result."""
    if (lock := saved.plan.lock) is None:
        return
    matches = lock.digest == digest and len(saved.responses) <= 1  # a lock has one response
    status = "invalid" if lock.digest is None else "matches" if matches else "departs"
    if lock.status != status:
        yield Difference("provenance.lock.status", lock.status, status)
    if lock.digest is not None and lock_files:
        digests = [_digest_in(file, saved) for file in lock_files]
        if lock.digest not in digests:
            yield Difference("provenance.lock.digest", lock.digest, digests[0] or "none: the lock is damaged")


def _digest_in(lock_file: Path, saved: SavedResult) -> str | None:
    check = compared_with_lock(replace(saved.plan, file=lock_file.with_suffix(".yaml"))).lock
    return check.digest if check else None
