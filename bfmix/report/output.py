"""Where a command's document goes: its files, the terminal, and its warnings."""

import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from bfmix.errors import OutputError
from bfmix.report import csv_text, json_text, markdown, terminal
from bfmix.report.document import Document
from bfmix.report.files import STANDARD_OUTPUT, check_paths, write_together
from bfmix.report.progress import progress_bar
from bfmix.report.streams import is_terminal, print_text, streams_are_joined, tell

NARROWEST_SCREEN, WIDEST_SCREEN = 40, 100


@dataclass(frozen=True)
class Output:
    json: Path | None = None
    csv: Path | None = None
    markdown: Path | None = None
    top: int | None = None
    quiet: bool = False

    def check(self, inputs: Iterable[str | Path], csv_tables: Sequence[str] = ()) -> None:
        """Refuse bad paths before the work starts. `csv_tables` names the tables that will be written."""
        paths = list(filter(None, (self.json, self.markdown)))
        if self.csv in STANDARD_OUTPUT:
            raise OutputError("--csv writes one file a table, so it needs a folder. For standard output use --json -.")
        if self.csv:
            paths += [self.csv / f"{name}.csv" for name in (*csv_tables, "warnings")]
            paths.append(self.csv / "provenance.json")
        check_paths(paths, inputs, folders=[self.csv] if self.csv else [])

    def progress(self, label: str) -> AbstractContextManager[Callable[[int, int], None] | None]:
        return progress_bar(label) if is_terminal(sys.stderr) and not self.quiet else nullcontext()

    def save(self, document: Document, inputs: Iterable[str | Path]) -> None:
        self.check(inputs, [table.name for table in document.tables if table.name])
        write_together({path: text.encode() for path, text in self._files(document)})

    def deliver(self, document: Document, inputs: Iterable[str | Path]) -> None:
        """Write the files, then print."""
        self.save(document, inputs)
        printed = not (self.quiet or self.json in STANDARD_OUTPUT or self.markdown in STANDARD_OUTPUT)
        if printed:
            show(document, self.top)
        if not (printed and streams_are_joined()):  # else they would be seen twice
            for warning in document.warnings:
                tell(f"warning: {warning}")

    def _files(self, document: Document) -> Iterator[tuple[Path, str]]:
        if self.json:
            yield self.json, json_text.render(document.payload)
        if self.markdown:
            yield self.markdown, markdown.render(document)
        if self.csv:
            # Empty tables are written too, so that they replace those of an earlier run.
            for table in document.tables:
                if table.name:
                    yield self.csv / f"{table.name}.csv", csv_text.render(table.frame)
            yield self.csv / "warnings.csv", csv_text.render(pd.DataFrame({"warning": document.warnings}))
            yield self.csv / "provenance.json", json_text.render(document.payload.get("provenance", {}))


def show(document: Document, top: int | None = None) -> None:
    interactive = is_terminal(sys.stdout)
    width = shutil.get_terminal_size().columns if interactive else 80
    screen = terminal.Screen(
        width=min(max(width, NARROWEST_SCREEN), WIDEST_SCREEN),
        styled=interactive and not os.environ.get("NO_COLOR"),
        rule="─" if (getattr(sys.stdout, "encoding", None) or "utf").lower().startswith("utf") else "-",
    )
    print_text(terminal.render(document, screen, top))
