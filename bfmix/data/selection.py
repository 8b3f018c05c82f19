"""Choosing the rows to analyse: `where`, then `exclude`, and then those without a missing value.

Incomplete rows go last, so that a trial without a response time still counts towards a participant's accuracy.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bfmix.data import binomial, filters
from bfmix.data.cell_reader import CellReader
from bfmix.data.dataset import RowAccount
from bfmix.data.exclusions import Screened, Screening
from bfmix.data.numbers import CellType
from bfmix.data.recipe import Recipe
from bfmix.data.roster import FILTERED
from bfmix.data.step_words import describe_rule
from bfmix.errors import DataError, Place


@dataclass(frozen=True)
class Chosen:
    rows: np.ndarray  # indices into the table
    account: RowAccount
    screened: Screened


class Selection:
    """Some rows of a table, to which `where` has been applied once. `candidates` are those that passed it."""

    def __init__(
        self, cells: CellReader, recipe: Recipe, verdicts: Sequence[filters.Verdict], rows: np.ndarray, place: Place
    ) -> None:
        self.cells, self.recipe, self.rows, self.place = cells, recipe, rows, place
        account = RowAccount(read=len(rows), used=0)
        if cells.stacked is not None:
            columns = tuple(cells.stacked[1])
            read = 1 + int(np.count_nonzero(np.diff(rows // len(columns))))
            account = RowAccount(read=read, used=0, stacked=len(rows), wide_columns=columns)
        self.candidates, filtered, reasons = filters.apply(verdicts, cells, rows)
        self._account = replace(account, filtered=filtered, filter_reasons=reasons)
        self.screening = Screening(cells, recipe, self.candidates)

    def choose(self, among: np.ndarray | None = None) -> Chosen:
        """The rows to analyse, from all the candidates or from those of a mask."""
        screened = self.screening.apply(among)
        rows, gaps = screened.kept, self._gaps(screened.kept)
        missing = {name: int(gap.sum()) for name, gap in gaps.items() if gap.any()}
        complete = rows[~np.logical_or.reduce(list(gaps.values()))] if missing else rows
        account = replace(
            self._account,
            used=len(complete),
            exclusions=screened.exclusions,
            missing=missing,
            incomplete=len(rows) - len(complete),
        )
        if not len(complete):
            raise _nothing_left(account, self.place)
        for levels in self.recipe.levels:
            self.cells.require_listed(levels.column, complete)
        return Chosen(complete, account, screened)

    def stages(self, chosen: Chosen) -> np.ndarray:
        """How far each row got, as `roster` counts it."""
        stages = np.full(self.cells.table.size, FILTERED, dtype=np.int16)
        for stage, rows in enumerate((*chosen.screened.removed, chosen.screened.kept, chosen.rows), FILTERED + 1):
            stages[rows] = stage
        return stages[self.rows]

    def _gaps(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """For each declared variable, which of the rows lack a value."""
        cells, recipe = self.cells, self.recipe
        if recipe.family is None:
            binomial.refuse_two_labels(cells, recipe, rows)
        gaps = binomial.missing_responses(cells, recipe, rows) if recipe.is_binomial else {}
        covariates = recipe.variables.covariates
        for name in covariates if recipe.is_binomial else (recipe.response, *covariates):
            cells.require_numbers(name, rows)
            gaps[name] = cells.kinds(name, rows) == CellType.MISSING
        return gaps | {name: cells.missing_labels(name, rows) for name in recipe.label_columns}


def _nothing_left(account: RowAccount, place: Place) -> DataError:
    causes = [f"{account.filter_reasons[words]} in {count:,}" for words, count in account.filtered.items() if count]
    causes += [f"{each.rows:,} went with the {describe_rule(each.rule)}" for each in account.exclusions if each.rows]
    causes += [f'column "{name}" is missing in {count:,}' for name, count in account.missing.items()]
    advice = "Check the filters and the columns."
    if account.excluded:
        advice += " `where` names the rows to keep, and `exclude` those to leave out."
    return DataError(f"no rows are left: {', '.join(causes)}. {advice}", place)
