"""The same analysis over a grid of prior scales."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bfmix.data.dataset import Dataset
from bfmix.inference.analysis import setup_warnings
from bfmix.inference.contrasts.evidence import contrast_table, contrast_warnings
from bfmix.inference.contrasts.placement import hypothesised_contrasts
from bfmix.inference.decisions import settle
from bfmix.inference.evidence_result import WithEvidence
from bfmix.inference.fitting import Fitter, Progress
from bfmix.inference.hypotheses import Hypotheses
from bfmix.inference.identification import require_identified_decisions, unidentified_terms
from bfmix.inference.result import Result
from bfmix.inference.scale_conflict import scale_warnings
from bfmix.inference.status import Status
from bfmix.inference.summary import Summary, summarise
from bfmix.inference.tables.evidence import BAYES_FACTORS, EVIDENCE
from bfmix.spec.grid import override_warnings, sensitivity_settings
from bfmix.spec.plan import SCALE_CLASSES, Plan


@dataclass(frozen=True, eq=False, repr=False)
class SensitivityResult(WithEvidence, Result):
    """`models`, `inclusion` and the other tables of an analysis stack those of all settings, numbered from 1."""

    dataset: Dataset
    settings: tuple[Summary, ...]
    summary: pd.DataFrame  # the range of each Bayes factor

    @property
    def scales(self) -> pd.DataFrame:
        """The scales of each setting. A term's own scale is in the column `terms.TERM`."""
        return scales_frame([setting.plan for setting in self.settings])

    @cached_property
    def full(self) -> Mapping[str, pd.DataFrame]:  # type: ignore[override]
        return {name: _stack([setting.full[name] for setting in self.settings]) for name in EVIDENCE}

    @property
    def status(self) -> Status:
        """A decision is required at the spec's own scales only, so here no outcome is a failure."""
        imprecise = any(setting.status == Status.IMPRECISE for setting in self.settings)
        return Status.IMPRECISE if imprecise else Status.DONE

    def doubts(self) -> tuple[str, ...]:
        return tuple(_numerical_warnings(self.settings))

    def __repr__(self) -> str:
        return f"<bfmix result for {len(self.settings):,} settings: see .summary, .scales, .models, .inclusion>"


def vary_scales(
    plan: Plan, dataset: Dataset, *, jobs: int | None = None, progress: Progress | None = None
) -> SensitivityResult:
    """Fit the plan's models, to rows that have been read, at each setting of its grid."""
    hypotheses = Hypotheses(plan)
    plans = [replace(plan, scales=scales) for scales in sensitivity_settings(plan)]
    fitter = Fitter(plan, dataset, jobs=jobs, progress=progress)
    require_identified_decisions(plan, fitter)
    unidentified = unidentified_terms(plan, fitter)
    contrasts = hypothesised_contrasts(plan, fitter)
    fits = fitter.fit_each(plans)
    settings = tuple(
        summarise(
            setting,
            hypotheses,
            settle(setting, hypotheses, fit, fitter),
            unidentified,
            contrast_table(setting, fitter, contrasts, fit, jobs),
        )
        for setting, fit in zip(plans, fits, strict=True)
    )
    warnings = [*setup_warnings(plan, hypotheses, fitter), *contrast_warnings(contrasts), *override_warnings(plan)]
    if own_fit := next((fit for setting, fit in zip(plans, fits, strict=True) if setting.scales == plan.scales), None):
        warnings += scale_warnings(plan, hypotheses.averaging, own_fit, fitter)
    warnings += _numerical_warnings(settings)
    return SensitivityResult(plan, dataset, settings, _ranges(settings), warnings=tuple(warnings))


def scales_frame(plans: Sequence[Plan]) -> pd.DataFrame:
    """One numbered row for each of some plans that differ only in their scales."""
    own = [term for term in plans[0].effects if any(term in plan.scales.terms for plan in plans)]
    columns = {"setting": np.arange(len(plans)) + 1.0}
    for kind in SCALE_CLASSES:
        columns[kind] = np.array([getattr(plan.scales, kind) for plan in plans], float)
    for term in own:
        columns[f"terms.{plans[0].variables.label(term)}"] = np.array([plan.scale(term) for plan in plans], float)
    return pd.DataFrame(columns).astype({"setting": int})


def _ranges(settings: Sequence[Summary]) -> pd.DataFrame:
    """The lowest and the highest value of each Bayes factor other than a model's."""
    rows = []
    for kind, columns in BAYES_FACTORS.items():
        if columns.table == "models":
            continue
        tables = [setting.full[columns.table] for setting in settings]
        log_bf, error = (np.array([table[key] for table in tables]) for key in (columns.log_bf, columns.error))
        bounded = np.any([table[columns.bound].notna() for table in tables], axis=0)
        for position, row in enumerate(tables[0].to_dict("records")):
            low, high, largest_error = log_bf[:, position].min(), log_bf[:, position].max(), error[:, position].max()
            # A range that rests on a bound is not known either.
            imprecise = largest_error > settings[0].plan.tolerance or bounded[position]
            marks = row.get("tied_with", ()), row["unidentified"]
            rows.append((kind, row[columns.record.label], low, high, largest_error, low < 0 < high, imprecise, *marks))
    keys = ["min_log_bf", "max_log_bf", "error", "direction_changes", "imprecise", "tied_with", "unidentified"]
    return pd.DataFrame(rows, columns=["kind", "name", *keys])


def _numerical_warnings(settings: Sequence[Summary]) -> list[str]:
    """Each message once, with the settings to which it applies."""
    numbers: dict[str, list[str]] = {}
    for number, setting in enumerate(settings, 1):
        for message in setting.doubts():
            numbers.setdefault(message, []).append(str(number))
    return [f"Setting {', '.join(found)}: {message}" for message, found in numbers.items()]


def _stack(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    stacked = pd.concat(tables, ignore_index=True)
    stacked.insert(0, "setting", np.repeat(np.arange(len(tables)) + 1, len(tables[0])))
    return stacked
