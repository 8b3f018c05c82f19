"""The tables of what the spec's `exclude` removed, as rows of plain values."""

from typing import Any

import pandas as pd

from bfmix.data.dataset import RowAccount
from bfmix.data.step_words import describe_rule
from bfmix.data.steps import CellRule, MeanRule
from bfmix.inference.tables.description import Quantity, Record


def exclusion_rows(account: RowAccount) -> list[list[Any]]:
    """One row of the table `EXCLUSIONS` for each rule."""
    return [
        [
            number,
            describe_rule(each.rule),
            each.rows,
            each.rows_before,
            each.rows / each.rows_before,
            None if each.units_before is None else len(each.units),
            each.units_before,
        ]
        for number, each in enumerate(account.exclusions, 1)
    ]


def excluded_rows(account: RowAccount) -> list[list[Any]]:
    """One row of the table `EXCLUDED` for each participant or item that a rule left without rows."""
    rows: list[list[Any]] = []
    for number, exclusion in enumerate(account.exclusions, 1):
        rule, reason = exclusion.rule, describe_rule(exclusion.rule)
        judged = None
        if isinstance(rule, MeanRule | CellRule):
            judged = "/".join(rule.each)
            rows += [[number, judged, unit.name, reason, unit.value] for unit in exclusion.units]
        for factor, members in account.rosters.items():
            if factor != judged:
                emptied = (member.name for member in members if member.rule == number)
                rows += [[number, factor, name, f"no rows were left without the {reason}", None] for name in emptied]
    return rows


def exclusion_frame(rows: list[list[Any]], table: Record) -> pd.DataFrame:
    """Such rows as a DataFrame, in which counts stay whole numbers beside empty cells."""
    types = dict.fromkeys(table.keys(Quantity.COUNT), "Int64") | dict.fromkeys(table.keys(Quantity.NUMBER), "float64")
    return pd.DataFrame(rows, columns=table.keys()).astype(types)
