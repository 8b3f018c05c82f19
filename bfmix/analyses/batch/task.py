"""One analysis of a batch, to plain values that can be sent between machines and journaled."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

import pandas as pd

from bfmix.data.dataset import Dataset
from bfmix.errors import BfmixError, DataError
from bfmix.inference.analysis import analyse
from bfmix.inference.scale_grid import vary_scales
from bfmix.inference.status import Status
from bfmix.inference.summary import Summary
from bfmix.spec.plan import Plan

RESULT_COLUMNS = [
    "kind",
    "name",
    "prior",
    "posterior",
    "log_bf",
    "error",
    "bound",
    "outcome",
    "imprecise",
    "tied_with",
    "unidentified",
]
# For each kind of row: its table, and the columns there that give the name, prior, posterior, log_bf, error and bound.
KINDS = {
    "model": ("models", "name", "prior", "posterior", "log_bf", "log_bf_error", "bound"),
    "inclusion": ("inclusion", "term", "prior", "posterior", "log_bf", "error", "bound"),
    "matched": ("inclusion", "term", *(f"{key}_matched" for key in ("prior", "posterior", "log_bf", "error", "bound"))),
    "comparison": ("comparisons", "name", "prior_h1", "posterior_h1", "log_bf", "error", "bound"),
}


class Outcome(TypedDict):
    status: int
    failure: str | None
    rows: dict[str, int]
    warnings: list[str]
    settings: list[list[list[Any]]]  # for each setting of the scales, its rows of RESULT_COLUMNS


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
            "rows_incomplete": account.incomplete,
            "rows_used": account.used,
        },
        warnings=list(result.warnings),
        settings=[list(_tidy(setting)) for setting in ([result] if isinstance(result, Summary) else result.settings)],
    )


def failure(error: BfmixError, plan: Plan) -> Outcome:
    """The message names no folder, so that the outputs do not depend on where the batch was run."""
    message = error.message.replace(plan.source, Path(plan.source).name)
    if error.place and error.place.line:
        message = f"{Path(error.place.source).name}:{error.place.line}: {message}"
    return Outcome(status=int(Status.WRONG_INPUT), failure=message, rows={}, warnings=[], settings=[])


def _tidy(summary: Summary) -> Iterator[list[Any]]:
    for kind, (name, *columns) in KINDS.items():
        table = getattr(summary, name)
        if "bound_posterior" in table:  # the one column for bounds belongs to the Bayes factor
            table = table.assign(posterior=table["posterior"].where(table["bound_posterior"].isna()))
        for *values, imprecise, tied_with, unidentified in _rows(
            table, *columns, "imprecise", "tied_with", "unidentified"
        ):
            yield [kind, *values, None, imprecise, list(tied_with or ()), bool(unidentified)]
    for name, *values in _rows(summary.decisions, "name", "log_bf", "error", "bound", "outcome", "undecidable"):
        yield ["decision", name, None, None, *values, [], False]


def _rows(table: pd.DataFrame, *columns: str) -> Iterator[tuple]:
    """A column that the table lacks, as those for bounds without order constraints, is None."""
    return zip(*(table[key].tolist() if key in table else [None] * len(table) for key in columns), strict=True)
