"""Values that are only bounds, because an order constraint held in too few draws."""

from collections.abc import Sequence

import pandas as pd

from bfmix.report.document import Column, Table
from bfmix.report.kinds import bounded

BOUND_OF = {
    "log_bf": "bound",
    "log_bf_m": "bound_m",
    "log_bf_matched": "bound_matched",
    "posterior": "bound_posterior",
    "constraint_posterior_probability": "constraint_bound",
    "constraint_log_bf": "constraint_bound",
}
"""For a column of values, the column that says which of them are bounds."""
ERROR_OF = {
    "log_bf_error": "bound",
    "error": "bound",
    "error_matched": "bound_matched",
    "constraint_error": "constraint_bound",
}


class BoundedTable(Table):
    """Shows a bound with its sign, and without an error."""

    def cells(self, rows: Sequence[int]) -> list[tuple[Column, list[str]]]:
        cells = super().cells(rows)
        for column, texts in cells:
            if (key := (BOUND_OF | ERROR_OF).get(column.key)) in self.frame:
                for position, bound in enumerate(self.frame[key].iloc[list(rows)]):
                    if isinstance(bound, str):
                        texts[position] = "-" if column.key in ERROR_OF else bounded(texts[position], bound)
        return cells


def bound_note(table: pd.DataFrame) -> tuple[str, ...]:
    any_bound = table.filter(regex="^bound").notna().any(axis=None)
    return ("A BF with < or > is a bound, since an order held in too few draws.",) if any_bound else ()
