"""One analysis of a batch, to plain values that can be sent between machines and journaled."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

import pandas as pd

from bfmix.data.dataset import Dataset
from bfmix.errors import BfmixError, DataError
from bfmix.inference.analysis import analyse
from bfmix.inference.row_tables import excluded_rows, exclusion_rows
from bfmix.inference.scale_grid import vary_scales
from bfmix.inference.status import Status
from bfmix.inference.summary import Summary
from bfmix.inference.tables.evidence import BAYES_FACTORS
from bfmix.inference.tables.series import BATCH_VALUES
from bfmix.spec.plan import Plan

_EMPTY_VALUES = {"tied_with": (), "unidentified": False}  # for the rows that have no such column; any other is None


class Outcome(TypedDict):
    status: int
    failure: str | None
    rows: dict[str, int]
    exclusions: list[list[Any]]
    excluded: list[list[Any]]
    warnings: list[str]
    settings: list[list[list[Any]]]  # for each setting of the scales, its rows of BATCH_VALUES


@dataclass(frozen=True)
class Task:
    plan: Plan
    rows: Dataset | DataError
    sensitivity: bool
    jobs: int | None


def perform(task: Task) -> Outcome:
    if isinstance(task.rows, DataError):
        return failure(task.rows, task.plan)
    try:
        result = (vary_scales if task.sensitivity else analyse)(task.plan, task.rows, jobs=task.jobs)
    except BfmixError as error:
        return failure(error, task.plan)
    except MemoryError:
        return failure(DataError("it needs more memory than is free. Try --jobs 1."), task.plan)
    account = task.rows.account
    return Outcome(
        status=int(result.status),
        failure=None,
        rows={
            "rows_read": account.read,
            "rows_filtered": sum(account.filtered.values()),
            "rows_excluded": account.excluded,
            "rows_incomplete": account.incomplete,
            "rows_used": account.used,
        },
        exclusions=exclusion_rows(account),
        excluded=excluded_rows(account),
        warnings=list(result.warnings),
        settings=[list(_tidy(setting)) for setting in ([result] if isinstance(result, Summary) else result.settings)],
    )


def failure(error: BfmixError, plan: Plan) -> Outcome:
    """The message names no folder, so that the outputs do not depend on where the batch was run."""
    message = error.message.replace(plan.source, Path(plan.source).name)
    if error.place and error.place.line:
        message = f"{Path(error.place.source).name}:{error.place.line}: {message}"
    return Outcome(
        status=int(Status.WRONG_INPUT), failure=message, rows={}, exclusions=[], excluded=[], warnings=[], settings=[]
    )


def _tidy(summary: Summary) -> Iterator[list[Any]]:
    """One row for each Bayes factor and each decision."""
    for kind, columns in BAYES_FACTORS.items():
        table = summary.full[columns.table]
        if columns.prior is None or columns.posterior is None:
            yield from _rows(kind, table, name=table[columns.record.label])
            continue
        posterior = table[columns.posterior]
        if bound := columns.record[columns.posterior].bound:  # the one column for bounds belongs to the Bayes factor
            posterior = posterior.where(table[bound].isna())
        yield from _rows(
            kind,
            table,
            name=table[columns.record.label],
            prior=table[columns.prior],
            posterior=posterior,
            log_bf=table[columns.log_bf],
            error=table[columns.error],
            bound=table[columns.bound],
        )
    decisions = summary.full["decisions"]
    yield from _rows("decision", decisions, imprecise=decisions["undecidable"])


def _rows(kind: str, table: pd.DataFrame, **chosen: pd.Series) -> Iterator[list[Any]]:
    """Rows of BATCH_VALUES. A column that is not chosen is the table's own of that name, or else empty."""
    columns = []
    for key in (field.key for field in BATCH_VALUES):
        column = chosen[key] if key in chosen else table.get(key)
        filler = kind if key == "kind" else _EMPTY_VALUES.get(key)
        columns.append([filler] * len(table) if column is None else column.tolist())
    return map(list, zip(*columns, strict=True))
