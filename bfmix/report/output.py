"""Where a command's document goes: its files, the terminal, and its warnings."""

import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from bfmix.errors import OutputError, Place
from bfmix.files import InputFiles, check_paths, write_together
from bfmix.inference.result import Result
from bfmix.paths import STANDARD_OUTPUT, real_path, user_path
from bfmix.report.document import Document, Figure, document_of
from bfmix.report.folders import FILE_LIST, PROVENANCE, refill
from bfmix.report.formats import csv_text, json_text, terminal
from bfmix.spec.plan import Plan
from bfmix.streams import is_terminal, print_text, shows_styles, streams_are_joined, tell

NARROWEST_SCREEN, WIDEST_SCREEN = 40, 100
FIGURE_FORMATS = ("svg", "pdf", "png")


@dataclass(frozen=True)
class Output:
    json: Path | None = None
    csv: Path | None = None
    markdown: Path | None = None
    html: Path | None = None
    figures: Path | None = None
    figure_format: str | None = None
    top: int | None = None
    quiet: bool = False
    draws: Path | None = None
    docx: Path | None = None

    def __post_init__(self) -> None:
        for option, path in vars(self).items():
            if isinstance(path, Path):
                object.__setattr__(self, option, user_path(path))

    def check(self, plan: Plan, tables: Sequence[str] = (), figures: Sequence[str] = ("NAME",)) -> None:
        """Refuse paths that cannot or must not be written.

        Which `tables` and `figures` there are depends on the result, so before the work only their folders are checked.
        """
        paths = list(filter(None, (self.json, self.markdown, self.html, self.docx, self.draws)))
        if self.draws in STANDARD_OUTPUT:
            raise OutputError("--draws needs the path of a file.")
        if self.docx in STANDARD_OUTPUT:
            raise OutputError("--docx needs the path of a file, such as report.docx.")
        if self.csv in STANDARD_OUTPUT:
            raise OutputError("--csv writes one file a table, so it needs a folder. For standard output use --json -.")
        if self.figures in STANDARD_OUTPUT:
            raise OutputError("--figures writes one file a figure, so it needs a folder.")
        if self.figure_format and not self.figures:
            raise OutputError("--figure-format applies to the files of --figures DIR. Give that too.")
        if self.figures:
            paths += [self.figures / f"{name}.{self._figure_suffix}" for name in figures]
        if self.csv:
            paths += [self.csv / f"{name}.csv" for name in (*tables, "warnings")]
            paths.append(self.csv / PROVENANCE)
        for path in paths:
            if plan.lock_file and not plan.lock and path.resolve() == plan.lock_file.resolve():
                raise OutputError("the lock itself goes here. Choose another path.", Place(str(path)))
        check_paths(paths, plan.inputs, folders=list(filter(None, (self.csv, self.figures))))

    def save(self, document: Document, plan: Plan) -> None:
        """Write all the files that were asked for, or none. `plan` names the inputs, which are never overwritten."""
        figures = document.figures() if self.figures else ()
        tables = (*document.tables, *document.further_files()) if self.csv else ()
        frames = {table.name: table.frame for table in tables if table.name}
        self.check(plan, list(frames), [figure.name for figure in figures])
        files = {path: text.encode() for path, text in self._text_files(document)}
        if self.docx:
            from bfmix.report.formats import word

            files[self.docx] = word.render(document, self.top)
        if self.figures and not figures:
            tell(f"warning: this result has no figures, so nothing was written to {self.figures}.")
        provenance = json_text.render(document.payload.get("provenance", {})).encode()
        outdated: list[Path] = []
        for folder, contents in self._folders(document, frames, figures, provenance).items():
            fresh, earlier = refill(folder, contents, provenance, InputFiles(plan.inputs))
            named = set(map(real_path, files))  # another option may name a file in this folder
            outdated += [path for path in earlier if real_path(path) not in named]
            files |= fresh
        write_together(files, remove=outdated)

    def deliver(self, result: Result) -> None:
        """Write the files, then print."""
        document = document_of(result)
        self.save(document, result.plan)
        printed = not (self.quiet or any(path in STANDARD_OUTPUT for path in (self.json, self.markdown, self.html)))
        if printed:
            show(document, self.top)
        if not (printed and streams_are_joined()):  # else they would be seen twice
            for warning in document.warnings:
                tell(f"warning: {warning}")

    @property
    def _figure_suffix(self) -> str:
        suffix = (self.figure_format or FIGURE_FORMATS[0]).lower()
        if suffix not in FIGURE_FORMATS:
            raise OutputError(f'there is no figure format "{self.figure_format}". Use svg, pdf or png.')
        return suffix

    def _text_files(self, document: Document) -> Iterator[tuple[Path, str]]:
        if self.json:
            yield self.json, json_text.render(document.payload)
        if self.markdown:
            from bfmix.report.formats import markdown

            yield self.markdown, markdown.render(document)
        if self.html:
            from bfmix.report.formats import html

            yield self.html, html.render(document)
        if self.draws:
            yield self.draws, csv_text.render_draws(document.draws())

    def _folders(
        self, document: Document, frames: Mapping[str, pd.DataFrame], figures: Sequence[Figure], provenance: bytes
    ) -> dict[Path, dict[str, bytes]]:
        """The files of `--csv` and of `--figures` by their folder, which may be the same, and their name."""
        folders: dict[Path, dict[str, bytes]] = {}
        if self.csv:
            frames = {**frames, "warnings": pd.DataFrame({"warning": document.warnings})}
            tables = {f"{name}.csv": csv_text.render(frame).encode() for name, frame in frames.items()}
            snippets = {snippet.file: snippet.text.encode() for snippet in document.snippets}
            folders[self.csv] = {**tables, **snippets, PROVENANCE: provenance}
        if self.figures and (figures or (self.figures / FILE_LIST).exists()):
            from bfmix.report.figures.render import render

            suffix = self._figure_suffix
            folder = self.csv if self.csv and real_path(self.csv) == real_path(self.figures) else self.figures
            drawn = {f"{figure.name}.{suffix}": render(figure, suffix) for figure in figures}
            folders[folder] = folders.get(folder, {}) | drawn
        return folders


def show(document: Document, top: int | None = None) -> None:
    interactive = is_terminal(sys.stdout)
    width = shutil.get_terminal_size().columns if interactive else 80
    screen = terminal.Screen(
        width=min(max(width, NARROWEST_SCREEN), WIDEST_SCREEN),
        styled=shows_styles(sys.stdout),
        rule="─" if (getattr(sys.stdout, "encoding", None) or "utf").lower().startswith("utf") else "-",
    )
    print_text(terminal.render(document, screen, top))
