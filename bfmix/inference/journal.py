"""Finished pieces of a long job, kept on disk so that an interrupted job can be resumed."""

import hashlib
import json
from pathlib import Path
from typing import Any

from bfmix.errors import OutputError, Place
from bfmix.files import append_to_journal
from bfmix.paths import user_path
from bfmix.version import __version__


def journal_key(*parts: object) -> str:
    """A key from this version of bfmix and everything else, JSON-ready, that a piece of work depends on."""
    return hashlib.sha256(json.dumps([__version__, *parts]).encode()).hexdigest()


class Journal:
    """An append-only file with one JSON `[key, value]` a line. Without a path, it keeps nothing.

    Earlier entries are read only with `resume`, but never erased, so forgetting `--resume` once loses no work.
    """

    def __init__(self, path: str | Path | None, resume: bool) -> None:
        self._path = None if path is None else user_path(path)
        self._offsets: dict[str, int] = {}  # values stay on disk
        if resume and self._path and self._path.exists():
            self._index(self._path)

    @classmethod
    def at(cls, journal: "str | Path | Journal | None") -> "Journal":
        """The journal that a command's function was given. One that is named by its path always resumes."""
        return journal if isinstance(journal, Journal) else cls(journal, resume=True)

    def __contains__(self, key: str) -> bool:
        return key in self._offsets

    def get(self, key: str) -> Any:
        """The value that an earlier run stored, or None."""
        if self._path is None or key not in self._offsets:
            return None
        with self._path.open("rb") as file:
            file.seek(self._offsets[key])
            return json.loads(file.readline())[1]

    def put(self, key: str, value: Any) -> None:
        """Floats come back exactly, NaN and infinities included. Tuples come back as lists."""
        if self._path:
            # The line break comes first, to close a line that a kill cut short.
            append_to_journal(self._path, b"\n" + json.dumps([key, value], separators=(",", ":")).encode())

    def discard(self) -> None:
        """Call this once the job's outputs are safely written."""
        self._offsets.clear()
        if self._path:
            self._path.unlink(missing_ok=True)

    def _index(self, path: Path) -> None:
        offset = 0
        try:
            with path.open("rb") as file:
                for line in file:
                    try:
                        key, _ = json.loads(line)
                        self._offsets[key] = offset
                    except (ValueError, TypeError):
                        pass  # cut short, so that piece is done again
                    offset += len(line)
        except OSError as error:
            message = f"cannot read the finished work: {error.strerror}. Run without --resume."
            raise OutputError(message, Place(str(path))) from None
