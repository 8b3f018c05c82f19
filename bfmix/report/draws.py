"""The file of posterior draws."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from bfmix.errors import OutputError
from bfmix.report import csv_text
from bfmix.report.document import Document
from bfmix.report.files import STANDARD_OUTPUT, check_paths
from bfmix.report.output import Output


@dataclass(frozen=True)
class OutputWithDraws(Output):
    """The draws are one more of the files that are written together."""

    path: Path = Path()
    draws: pd.DataFrame | None = None

    def check(
        self, inputs: Iterable[str | Path], csv_tables: Sequence[str] = (), figures: Sequence[str] = ("NAME",)
    ) -> None:
        if self.path in STANDARD_OUTPUT:
            raise OutputError("--draws needs the path of a file.")
        super().check(inputs := list(inputs), csv_tables, figures)
        others = list(filter(None, (self.json, self.markdown, self.html)))
        if self.csv:
            others += [self.csv / "provenance.json", *(self.csv / f"{name}.csv" for name in (*csv_tables, "warnings"))]
        if self.figures:
            others += [self.figures / f"{name}.{self._figure_suffix}" for name in figures]
        check_paths([*others, self.path], inputs, list(filter(None, (self.csv, self.figures))))

    def _files(self, document: Document) -> Iterator[tuple[Path, str]]:
        assert self.draws is not None
        yield from super()._files(document)
        yield self.path, _draws_text(self.draws)


def _draws_text(draws: pd.DataFrame) -> str:
    """The general writer takes several times as long over millions of numbers."""
    models = draws["model"].unique()
    escaped = dict(zip(models, csv_text.render(pd.DataFrame({"model": models})).split("\n")[1:], strict=False))
    numbers = ",%.10g" * (draws.shape[1] - 1) + "\n"
    rows = zip(draws["model"], draws.iloc[:, 1:].to_numpy(), strict=True)
    return csv_text.render(pd.DataFrame(columns=draws.columns)) + "".join(
        escaped[model] + numbers % tuple(row.tolist()) for model, row in rows
    )
