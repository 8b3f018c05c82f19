"""The document of `bfmix batch`."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from bfmix.analyses.batch.command import LABELS, BatchResult
from bfmix.data.step_words import describe_rule
from bfmix.inference.planned import planned_contrasts, planned_terms
from bfmix.inference.pointer import data_pointer
from bfmix.inference.tables.series import BATCH_ANALYSES, BATCH_RESULTS, SCALES
from bfmix.report import provenance
from bfmix.report.columns import WRITTEN, column, columns, imprecision_note
from bfmix.report.contrast_notes import series_notes
from bfmix.report.document import Column, Document, Table, document_of
from bfmix.report.figures.batch import batch_figures
from bfmix.report.kinds import ERROR, TEXT, counted, some
from bfmix.report.plan import scales_table, space_facts
from bfmix.report.prose.term_phrases import confounding_note
from bfmix.report.rows import percentage
from bfmix.report.term_labels import decision_labels, label_notes, marked_set, relabelled, set_labels
from bfmix.report.wording import wording

ANALYSIS = [*LABELS, "setting"]


@document_of.register
def document(result: BatchResult) -> Document:
    job, plan = result.job, result.job.plan
    labels, bayes_factors = _labels(result), _bayes_factor_rows(result)
    exclusions = {"exclusions": result.exclusions, "excluded": result.excluded} if plan.recipe.exclude else {}
    tables = (
        Table(result.results, "results"),
        Table(result.analyses, "analyses"),
        *(Table(frame, name) for name, frame in exclusions.items()),
        _bayes_factors_table(bayes_factors, labels, result),
        _best_models_table(result, labels),
        scales_table(planned_terms(plan), "The spec's own prior scales" if job.sensitivity else "Prior scales"),
    )
    body = {"by": job.by, "sensitivity": job.sensitivity, "analyses": result.analyses, "results": result.results}
    payload = provenance.payload("batch", plan, None, result.warnings, **body, **exclusions)
    payload["provenance"]["data_paths"] = _data_paths(result)
    return Document(
        f"{plan.title}: batch" if plan.title else "Batch of analyses",
        tuple(_facts(result)),
        tables,
        payload,
        warnings=result.warnings,
        figures=lambda: batch_figures(bayes_factors, labels),
    )


def _data_paths(result: BatchResult) -> dict[str, str]:
    """Where `verify` finds each file again."""
    files = {name: source for name, source in result.job.sources.items() if isinstance(source, str | Path)}
    return {name: pointer for name, file in files.items() if (pointer := data_pointer(result.plan, file))}


def _facts(result: BatchResult) -> Iterator[tuple[str, str]]:
    job, failed = result.job, len(result.failed)
    yield "Analyses", f"{len(result.analyses):,}" + (f", of which {failed:,} FAILED" if failed else "")
    yield "Data", some(list(job.sources), 4)
    if job.by is not None:
        yield "Groups", f"{job.by}, {counted(result.analyses['group'].nunique(), 'level')}"
    for number, rule in enumerate(job.plan.recipe.exclude, 1):
        rows, before = result.exclusions.loc[result.exclusions["rule"] == number, ["rows", "rows_before"]].sum()
        total = f"{rows:,} of {counted(before, 'row')} ({percentage(rows, before)}) in all"
        yield f"Exclusion {number}", f"{describe_rule(rule)}, within each analysis: {total}"
    yield "Response", ", ".join(wording(plan).response for plan in job.plans)
    yield from space_facts(job.plan)
    if job.sensitivity:
        yield "Settings", f"{result.results['setting'].max():,} of the prior scales, for each analysis"
    decisions, names = result.decisions, decision_labels(job.plan)
    for name, outcomes in _outcomes(decisions).groupby(decisions["name"], sort=False):
        tally = "; ".join(f"{outcome} in {count:,}" for outcome, count in Counter(outcomes).most_common())
        yield "Decision", f"{names[str(name)]}: {tally}"
    yield from provenance.lock_facts(job.plan)


def _labels(result: BatchResult) -> list[Column]:
    """The columns that tell the analyses apart."""
    job, results = result.job, result.results
    labels = []
    if len(job.sources) > 1 or (job.by is None and len(job.plans) == 1):
        labels.append(column(BATCH_RESULTS, "file"))
    if job.by is not None:
        labels.append(column(BATCH_RESULTS, "group", job.by))
    if len(job.plans) > 1:
        labels.append(column(BATCH_RESULTS, "response"))
    return labels + [column(SCALES, key) for key in results.columns if SCALES.find(key) and results[key].nunique() > 1]


def _outcomes(decisions: pd.DataFrame) -> pd.Series:
    return decisions["outcome"].where(~decisions["imprecise"], "undecidable")


def _bayes_factor_rows(result: BatchResult) -> pd.DataFrame:
    """The rows of inclusion, comparisons and decisions as people see them: one for each set of tied terms."""
    inclusion = result.results[result.results["kind"] == "inclusion"]
    # Identification differs between analyses, so the mark goes beside each value and not into the label.
    labels = set_labels(inclusion.drop(columns="unidentified"), "name")
    sets = relabelled(_with_marks(inclusion), labels, "name")
    others = [result.comparisons.assign(kind="comparison"), result.contrasts.assign(kind="contrast")]
    decisions = relabelled(result.decisions.assign(kind="decision"), decision_labels(result.plan), "name")
    parts = [sets, *map(_with_marks, others), decisions]
    return pd.concat([rows for rows in parts if len(rows)] or [sets], ignore_index=True)


def _with_marks(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows with their set's `mark` in that analysis. A set is `unidentified` only if all its members are."""
    analyses = rows.groupby(ANALYSIS, sort=False, dropna=False).ngroup()
    lost = defaultdict(set)
    for analysis, name in zip(analyses[rows["unidentified"]], rows["name"][rows["unidentified"]], strict=True):
        lost[analysis].add(name)
    sets = [([name, *tied], lost[k]) for k, name, tied in zip(analyses, rows["name"], rows["tied_with"], strict=True)]
    return rows.assign(
        mark=[marked_set("", members, names) for members, names in sets],
        unidentified=np.array([names.issuperset(members) for members, names in sets], bool),
    )


def _bayes_factors(rows: pd.DataFrame) -> list[str]:
    texts = column(BATCH_RESULTS, "log_bf").texts(rows)
    return [text + mark for text, mark in zip(texts, rows["mark"], strict=True)]


def _best_models_table(result: BatchResult, labels: list[Column]) -> Table:
    models = result.models
    with np.errstate(divide="ignore"):  # ranked by odds, since a posterior that is only a bound is left empty
        models["log_odds"] = (models["log_bf"] + np.log(models["prior"])).where(models["bound"] != "upper")
    analyses = models.groupby(ANALYSIS, sort=False, dropna=False)
    best = models.assign(imprecise=analyses["imprecise"].transform("any")).loc[analyses["log_odds"].idxmax()]
    best = best.merge(result.analyses[[*LABELS, "rows_used"]], on=LABELS, how="left")
    shown = (
        *labels,
        column(BATCH_ANALYSES, "rows_used"),
        column(BATCH_RESULTS, "name", "Best model"),
        *columns(BATCH_RESULTS, "posterior", "imprecise"),
    )
    return Table(best, None, "Most probable models", shown, imprecision_note(best), long=True)


def _bayes_factors_table(rows: pd.DataFrame, labels: list[Column], result: BatchResult) -> Table:
    """One row an analysis, and one column for each inclusion Bayes factor, comparison and decision."""
    analyses = rows.groupby(ANALYSIS, sort=False, dropna=False)
    wide = rows.assign(error=analyses["error"].transform("max"), imprecise=analyses["imprecise"].transform("any"))
    wide = wide.drop_duplicates(ANALYSIS)
    shown, cells = list(labels), {}
    for (kind, name), each in rows.groupby(["kind", "name"], sort=False):
        key = f"{kind} {name}"
        if kind == "decision":
            cells[key] = _outcomes(each).tolist()
            shown.append(Column(key, f"Decision {name}", TEXT))
        else:
            cells[key] = _bayes_factors(each)
            shown.append(Column(key, f"BF {name}", WRITTEN))
    shown += [Column("error", "Largest error", ERROR), column(BATCH_RESULTS, "imprecise")]
    notes = (
        "BF above 1 favours the models with the term, or a comparison's H1.",
        *series_notes(planned_contrasts(result.plan)),
        *label_notes(result.results),
        *confounding_note(result.plan, result.inclusion.assign(unidentified=False)),
        *imprecision_note(wide),
    )
    return Table(wide.assign(**cells), None, "Bayes factors", tuple(shown), notes, long=True)
