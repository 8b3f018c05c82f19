"""One plan on many files, groups or responses."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from bfmix.analyses.batch.parts import BatchData, Part, Parts, named_sources, response_plans
from bfmix.analyses.batch.task import Outcome, Task, failure, perform
from bfmix.data.read import Source
from bfmix.errors import DataError, listing
from bfmix.inference.hypotheses import Hypotheses
from bfmix.inference.inputs import ScaleOverrides, SpecSource, with_inputs
from bfmix.inference.journal import Journal, journal_key
from bfmix.inference.result import Result
from bfmix.inference.row_tables import exclusion_frame
from bfmix.inference.scale_grid import scales_frame
from bfmix.inference.status import Status
from bfmix.inference.tables.description import Quantity
from bfmix.inference.tables.series import (
    BATCH_ANALYSES,
    BATCH_EXCLUSION_TABLES,
    BATCH_LABELS,
    BATCH_ROW_COUNTS,
    BATCH_VALUES,
)
from bfmix.inference.watcher import PYTHON, Watcher, command
from bfmix.parallel import map_tasks
from bfmix.spec.grid import sensitivity_settings
from bfmix.spec.load import load_plan
from bfmix.spec.lock import marked, require_lock
from bfmix.spec.plan import Plan
from bfmix.spec.resolved import resolved_spec

LABELS = BATCH_LABELS.keys()
ROW_COUNTS = BATCH_ROW_COUNTS.keys()
SEVERITY = (Status.DONE, Status.NOT_HELD, Status.IMPRECISE, Status.WRONG_INPUT)
MOST_FAILURES_LISTED = 10


@dataclass(frozen=True)
class BatchJob:
    plan: Plan  # the first response's, marked with the departures of all
    plans: tuple[Plan, ...]  # one a response
    sources: Mapping[str, Source]
    by: str | None
    sensitivity: bool


@dataclass(frozen=True, eq=False, repr=False)
class BatchResult(Result):
    """The results of all the analyses of a batch, in one tidy table."""

    job: BatchJob
    analyses: pd.DataFrame  # one row an analysis, failed ones included
    results: pd.DataFrame  # one row a Bayes factor
    resumed: int  # the analyses taken from the journal
    exclusions: pd.DataFrame  # one row for each analysis and rule under `exclude`
    excluded: pd.DataFrame  # one row for each participant or item that a rule removed from an analysis

    @property
    def models(self) -> pd.DataFrame:
        return self._kind("model")

    @property
    def inclusion(self) -> pd.DataFrame:
        return self._kind("inclusion").rename(columns={"name": "term"})

    @property
    def comparisons(self) -> pd.DataFrame:
        return self._kind("comparison")

    @property
    def contrasts(self) -> pd.DataFrame:
        return self._kind("contrast").drop(columns=["prior", "posterior"])

    @property
    def decisions(self) -> pd.DataFrame:
        return self._kind("decision")

    @property
    def failed(self) -> pd.DataFrame:
        return self.analyses[self.analyses["failure"].notna()]

    @property
    def status(self) -> Status:
        return max(map(Status, self.analyses["status"]), key=SEVERITY.index)

    def doubts(self) -> tuple[str, ...]:
        if self.status not in (Status.WRONG_INPUT, Status.IMPRECISE):
            return ()
        return tuple(warning for warning in self.warnings if warning not in self.plan.warnings)

    def _kind(self, kind: str) -> pd.DataFrame:
        unused = ["prior", "posterior"] if kind == "decision" else ["outcome"]
        return self.results[self.results["kind"] == kind].drop(columns=["kind", *unused]).reset_index(drop=True)

    def __repr__(self) -> str:
        return f"<bfmix batch of {len(self.analyses):,} analyses, {len(self.failed):,} failed: see .results, .analyses>"


@command
def batch(
    spec: SpecSource,
    data: BatchData = None,
    *,
    by: str | None = None,
    responses: str | Sequence[str] = (),
    sensitivity: bool = False,
    scales: ScaleOverrides = (),
    tolerance: float | None = None,
    locked: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    journal: str | Path | Journal | None = None,
    watcher: Watcher = PYTHON,
) -> BatchResult:
    """Analyse each file, each level of `by` and each response on its own. `results` is one tidy DataFrame.

    `data` is a path, a glob, a list of them, a DataFrame, or a mapping from names to paths or DataFrames.
    Finished work is kept in the file `journal`, and a later call with the same file skips it.
    """
    plan = load_plan(spec, scales=scales, tolerance=tolerance)
    responses = [responses] if isinstance(responses, str) else responses
    job = _prepare(plan, data, by=by, responses=responses, sensitivity=sensitivity, locked=locked)
    watcher.starting(job.plan)
    return _run_batch(job, Journal.at(journal), jobs, scheduler, watcher)


def _prepare(
    plan: Plan, data: BatchData, *, by: str | None, responses: Sequence[str], sensitivity: bool, locked: bool
) -> BatchJob:
    """Everything that can be refused before any data are read."""
    Hypotheses(plan)
    plans = response_plans(plan, responses, by)
    checks = [each.lock for each in plans if each.lock]
    departures = tuple(dict.fromkeys(departure for check in checks for departure in check.departures))
    worst = next((replace(check, departures=departures) for check in checks if check.departures), plans[0].lock)
    plan = marked(plans[0], worst)
    if locked:
        require_lock(plan)
    sources = named_sources(plan, data)
    # The plan's own warnings are given once, not by each analysis.
    silent_plans = tuple(replace(each, warnings=()) for each in plans)
    return BatchJob(with_inputs(plan, *sources.values()), silent_plans, sources, by, sensitivity)


def _run_batch(
    job: BatchJob, journal: Journal, jobs: int | None, scheduler: str | None, watcher: Watcher
) -> BatchResult:
    reader, parts = Parts(job.sources, job.plans, job.by), []
    for part in reader.survey():
        parts.append(part)
        watcher.progress(0, len(parts))
    plan_keys = {plan.recipe.response: journal_key(resolved_spec(plan), job.by, job.sensitivity) for plan in job.plans}
    keys = [journal_key(plan_keys[part.plan.recipe.response], part.sha256, part.group) for part in parts]
    outcomes: list[Any] = [
        failure(part.fault, part.plan) if part.fault else journal.get(key)
        for part, key in zip(parts, keys, strict=True)
    ]
    pending = [index for index, outcome in enumerate(outcomes) if outcome is None]
    resumed = sum(part.fault is None for part in parts) - len(pending)
    inner_jobs = jobs if len(pending) == 1 and not scheduler else 1

    def task(position: int) -> Task:
        part = parts[pending[position]]
        return Task(part.plan, reader.rows(part), job.sensitivity, inner_jobs)

    if pending:
        finished = map_tasks(perform, _Lazy(task, len(pending)), jobs=jobs, scheduler=scheduler)
        for position, outcome in enumerate(finished):
            outcomes[pending[position]] = outcome
            if outcome["failure"] is None:
                journal.put(keys[pending[position]], outcome)
            watcher.progress(len(parts) - len(pending) + position + 1, len(parts))
    return _gather(job, parts, outcomes, resumed)


class _Lazy(Sequence[Task]):
    """Tasks whose rows are loaded only as they are handed out."""

    def __init__(self, make: Callable[[int], Task], count: int) -> None:
        self._make, self._count = make, count

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, position: Any) -> Any:
        return self._make(position)


def _gather(job: BatchJob, parts: Sequence[Part], outcomes: Sequence[Outcome], resumed: int) -> BatchResult:
    analyses, results, failures = [], [], []
    exclusions, excluded = [], []
    concerned: dict[str, list[str]] = {}
    for part, outcome in zip(parts, outcomes, strict=True):
        labels, name = [part.file, part.group, part.plan.recipe.response], _name(job, part)
        counts = [outcome["rows"].get(count) for count in ROW_COUNTS]
        analyses.append([*labels, outcome["status"], outcome["failure"], *counts, part.sha256])
        results += [[*labels, number, *row] for number, rows in enumerate(outcome["settings"], 1) for row in rows]
        exclusions += [[*labels, *row] for row in outcome["exclusions"]]
        excluded += [[*labels, *row] for row in outcome["excluded"]]
        if outcome["failure"]:
            failures.append(f"{name} was not analysed: {outcome['failure']}")
        for warning in outcome["warnings"]:
            concerned.setdefault(warning, []).append(name)
    if len(failures) == len(parts):
        more = len(failures) - MOST_FAILURES_LISTED
        lines = [*failures[:MOST_FAILURES_LISTED], *([f"and {more:,} more."] if more > 0 else [])]
        raise DataError("\n  - ".join(["nothing could be analysed.", *lines]))
    warnings = [
        f"{'Every analysis' if len(names) == len(parts) else listing(names)}: {warning}"
        for warning, names in concerned.items()
    ]
    overview = pd.DataFrame(analyses, columns=BATCH_ANALYSES.keys())
    return BatchResult(
        job.plan,
        job,
        overview.astype(dict.fromkeys(ROW_COUNTS, "Int64")),
        _with_scales(job, pd.DataFrame(results, columns=[*LABELS, "setting", *BATCH_VALUES.keys()])),
        resumed,
        exclusion_frame(exclusions, BATCH_EXCLUSION_TABLES["exclusions"]),
        exclusion_frame(excluded, BATCH_EXCLUSION_TABLES["excluded"]),
        warnings=(*job.plan.warnings, *failures, *warnings),
    )


def _with_scales(job: BatchJob, results: pd.DataFrame) -> pd.DataFrame:
    """The scales stand in every row, so that the tables of reruns with other scales can be stacked."""
    settings = sensitivity_settings(job.plan) if job.sensitivity else [job.plan.scales]
    scales = scales_frame([replace(job.plan, scales=setting) for setting in settings])
    merged = results.merge(scales, on="setting", how="left")[[*LABELS, *scales.columns, *BATCH_VALUES.keys()]]
    merged["tied_with"] = merged["tied_with"].map(tuple)  # the journal holds lists
    numbers = BATCH_VALUES.keys(Quantity.PRIOR, Quantity.POSTERIOR, Quantity.LOG_BF, Quantity.LOG_ERROR)
    return merged.astype(dict.fromkeys(numbers, float))


def _name(job: BatchJob, part: Part) -> str:
    group = [] if part.group is None else [f"{job.by} {part.group}"]
    return ", ".join([part.file, *group, *([part.plan.recipe.response] if len(job.plans) > 1 else [])])
