"""The evidence in real data as participants accrue."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from bfmix.data.dataset import Dataset
from bfmix.errors import BfmixError, DataError, Place, suggestion
from bfmix.inference.analysis import RunResult, analyse
from bfmix.inference.contrasts.evidence import contrast_table
from bfmix.inference.contrasts.placement import place_contrasts, untestable_decisions
from bfmix.inference.decisions import settle
from bfmix.inference.evidence_result import WithEvidence, public
from bfmix.inference.fitting import Fitter
from bfmix.inference.hypotheses import Hypotheses
from bfmix.inference.identification import unidentified_terms
from bfmix.inference.inputs import DataSource, ScaleOverrides, SpecSource, data_source, open_plan
from bfmix.inference.result import Result
from bfmix.inference.samples import GrowingSample, read_sample
from bfmix.inference.status import Status
from bfmix.inference.summary import Summary, summarise
from bfmix.inference.tables.series import CROSSINGS, LOOKS, SKIPPED, TRACES
from bfmix.inference.watcher import PYTHON, Watcher, command
from bfmix.parallel import map_tasks
from bfmix.spec.plan import Plan
from bfmix.spec.release import CONTRASTS_ARE_HYPOTHESES, UNIDENTIFIED_LOOKS_SKIPPED

EVERY_ONE_UP_TO = 200  # by default; in a larger sample the looks are
GROWTH = 1.05  # this factor apart
MAX_LOOKS = 10_000
MOST_MODELS = 25  # traced: the most probable at the end
UNIT_WARNING = "The sample grows by"


@dataclass(frozen=True)
class Accrual:
    """Who arrives, in which order, and when the evidence is looked at."""

    unit: str | None = None  # a random factor; by default the first, and without any the rows
    order: str | None = None  # a column; by default the file's order
    minimum: int = 2
    step: int | None = None

    def sizes(self, total: int) -> list[int]:
        """The looks before the last, which has everyone."""
        if self.step:
            if (count := len(range(self.minimum, total, self.step))) >= MAX_LOOKS:
                message = f"this makes {count + 1:,} looks; the limit is {MAX_LOOKS:,}. Raise the step."
                raise BfmixError(message, Place("--step"))
            return list(range(self.minimum, total, self.step))
        sizes = [self.minimum]
        while sizes[-1] < total:
            sizes.append(sizes[-1] + 1 if total <= EVERY_ONE_UP_TO else math.ceil(sizes[-1] * GROWTH))
        return sizes[:-1]


@dataclass(frozen=True, eq=False, repr=False)
class SequentialResult(WithEvidence, Result):
    """`models`, `inclusion` and the other tables of an analysis stack those of all looks, under `participants`."""

    final: RunResult
    accrual: Accrual
    looks: pd.DataFrame
    skipped: pd.DataFrame
    full: Mapping[str, pd.DataFrame]  # the crossings too

    @property
    def crossings(self) -> pd.DataFrame:
        """The first look at which each decision is past a threshold."""
        return public(self.full["crossings"], CROSSINGS, self.plan)

    @property
    def status(self) -> Status:
        """A decision is required of the whole data, as in `run`."""
        return Status.IMPRECISE if self.looks["imprecise"].any() else self.final.status

    def doubts(self) -> tuple[str, ...]:
        return (*self.final.doubts(), *_numerical_warnings(self.looks))

    def __repr__(self) -> str:
        return f"<bfmix result for {len(self.looks):,} looks: see .looks, .inclusion, .comparisons, .crossings>"


@dataclass(frozen=True)
class _Look:
    participants: int
    analysed: int  # those of the participants who are not excluded
    rows: int
    best: str
    imprecise: bool
    tables: Mapping[str, pd.DataFrame]


@command
def sequential(
    spec: SpecSource,
    data: DataSource = None,
    *,
    order: str | None = None,
    unit: str | None = None,
    minimum: int = 2,
    step: int | None = None,
    scales: ScaleOverrides = (),
    tolerance: float | None = None,
    locked: bool = False,
    jobs: int | None = None,
    watcher: Watcher = PYTHON,
) -> SequentialResult:
    """Fit a spec's models to the first participants, and to more and more of them.

    They arrive in the file's order, or by their lowest value in the column `order`. `unit` is their random factor.
    The spec's `exclude` is applied afresh at each look.
    """
    plan = open_plan(spec, data, watcher, scales=scales, tolerance=tolerance, locked=locked)
    accrual = _checked(Accrual(unit, order, minimum, step), plan)
    sample = read_sample(data_source(plan, data), plan.recipe, accrual.unit, order)
    dataset, names = sample.whole, sample.names
    if accrual.minimum > len(names):
        message = f"the minimum {accrual.minimum:,} is above the sample size, {len(names):,}. Lower it."
        raise BfmixError(message, Place("--minimum"))
    sizes = accrual.sizes(len(names))
    final = analyse(plan, dataset, jobs=jobs, progress=watcher.progress)
    traced = np.sort(np.argsort(-final.models["posterior"].to_numpy(), kind="stable")[:MOST_MODELS])
    looks, reasons = [], []
    unidentified = final.inclusion["term"][final.inclusion["unidentified"]].tolist()
    results = map_tasks(
        partial(_look, plan, Hypotheses(plan), sample, accrual.unit, traced, unidentified), sizes, jobs=jobs
    )
    for done, (size, look) in enumerate(zip(sizes, results, strict=True), 1):
        if isinstance(look, str):
            reasons.append((size, look))
        else:
            looks.append(look)
        watcher.progress(done, len(sizes))
    looks.append(_reduced(final, len(names), dataset, accrual.unit, traced))

    overview = pd.DataFrame(
        [(k.participants, str(names[k.participants - 1]), k.rows, k.best, k.imprecise, k.analysed) for k in looks],
        columns=LOOKS.keys(),
    )
    if not plan.recipe.exclude:
        del overview["analysed"]
    skipped = pd.DataFrame(reasons, columns=SKIPPED.keys())
    tables = {name: _stack(looks, name) for name in TRACES}
    tables["crossings"] = _crossings(final.full["decisions"], tables["decisions"])
    warnings = (
        *final.warnings,
        *_unit_warnings(plan, unit),
        *_late_start(overview, skipped),
        *_numerical_warnings(overview),
    )
    return SequentialResult(plan, final, accrual, overview, skipped, tables, warnings=warnings)


def _checked(accrual: Accrual, plan: Plan) -> Accrual:
    random = plan.variables.random
    if accrual.unit is not None and accrual.unit not in random:
        raise BfmixError(f'no random factor "{accrual.unit}". {suggestion(accrual.unit, random)}', Place("--unit"))
    if accrual.minimum < 2 or (accrual.step is not None and accrual.step < 1):
        raise BfmixError("the minimum must be at least 2, and the step at least 1.")
    return replace(accrual, unit=accrual.unit or plan.participant)


def _unit_warnings(plan: Plan, unit: str | None) -> Iterator[str]:
    """The digest ignores the order of `random`, so under a lock a unit that was chosen by that order is announced."""
    if unit is None and len(plan.locked_random) > 1:
        yield (
            f'{UNIT_WARNING} "{plan.participant}", the first random factor when the plan was locked. The digest '
            "does not cover that choice: name the factor in the preregistration, and with --unit."
        )


def _look(
    plan: Plan,
    hypotheses: Hypotheses,
    sample: GrowingSample,
    unit: str | None,
    traced: np.ndarray,
    unidentified: Sequence[str],
    size: int,
) -> _Look | str:
    """The result for the first participants, or the reason why there is none.

    `unidentified` has the terms that even the whole data cannot identify.
    """
    try:
        dataset = sample.first(size)
        fitter = Fitter(plan, dataset, jobs=1)
        if plan.release >= UNIDENTIFIED_LOOKS_SKIPPED:  # or a prior alone could cross a threshold
            for term in unidentified_terms(plan, fitter):
                if term in hypotheses.inclusion and term not in unidentified:
                    return f'"{term}" is not yet identified'
        contrasts = place_contrasts(plan, fitter) if plan.release >= CONTRASTS_ARE_HYPOTHESES else []
        for decision, _ in untestable_decisions(plan, contrasts):
            return f'the contrast of "{decision}" is not yet identified'
        fit = fitter.fit(plan)
        tests = contrast_table(plan, fitter, contrasts, fit, jobs=1)
        summary = summarise(plan, hypotheses, settle(plan, hypotheses, fit, fitter), unidentified, tests)
    except DataError as error:
        return error.finding  # its remedy is for whole files
    return _reduced(summary, size, dataset, unit, traced)


def _reduced(summary: Summary, participants: int, dataset: Dataset, unit: str | None, traced: np.ndarray) -> _Look:
    tables = {name: summary.full[name].filter(trace.keys()) for name, trace in TRACES.items()}
    tables["models"] = tables["models"].iloc[traced]
    rows = len(dataset.response)
    analysed = len(dataset.factors[unit].levels) if unit else rows
    return _Look(participants, analysed, rows, summary.best, summary.status == Status.IMPRECISE, tables)


def _stack(looks: Sequence[_Look], name: str) -> pd.DataFrame:
    stacked = pd.concat([look.tables[name] for look in looks], ignore_index=True)
    stacked.insert(0, "participants", np.repeat([look.participants for look in looks], len(looks[0].tables[name])))
    return stacked


def _crossings(final: pd.DataFrame, traces: pd.DataFrame) -> pd.DataFrame:
    first = traces[traces["outcome"] != "inconclusive"].drop_duplicates("name").set_index("name").reindex(final["name"])
    return final[["name", "support", "against"]].assign(
        participants=first["participants"].astype("Int64").array,
        outcome=first["outcome"].to_numpy(),
        log_bf=first["log_bf"].to_numpy(),
        final_outcome=final["outcome"],
        final_log_bf=final["log_bf"],
        bound=first["bound"].to_numpy(),
        final_bound=final["bound"],
    )


def _late_start(looks: pd.DataFrame, skipped: pd.DataFrame) -> Iterator[str]:
    first, total = looks["participants"].iloc[[0, -1]]
    if len(skipped) and first > max(total / 3, 10):
        yield (
            f"The trace starts only at {first:,} of {total:,}, since before that {skipped['reason'].iloc[-1]}. If "
            "the file is sorted by group, name the order of testing with --order COLUMN."
        )


def _numerical_warnings(looks: pd.DataFrame) -> Iterator[str]:
    earlier = looks.iloc[:-1]
    if sizes := earlier["participants"][earlier["imprecise"]].tolist():
        yield (
            f"At {len(sizes):,} of the earlier looks, the first with a sample of {sizes[0]:,}, a value missed the "
            "tolerance or a decision was within numerical error of a threshold. The tables flag them."
        )
