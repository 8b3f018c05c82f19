"""The document of `bfmix batch`."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from bfmix.analyses.batch.command import LABELS, BatchResult
from bfmix.inference.planned import planned_terms
from bfmix.report import provenance
from bfmix.report.document import Column, Document, Table, document_of, values
from bfmix.report.documents.run import IMPRECISE, imprecision_note
from bfmix.report.figures.batch import batch_figures
from bfmix.report.kinds import BAYES_FACTOR, COUNT, ERROR, NUMBER, PROBABILITY, TEXT, Kind, bounded, counted, some
from bfmix.report.plan import scales_table, space_facts

ANALYSIS = [*LABELS, "setting"]


@document_of.register
def document(result: BatchResult) -> Document:
    job, plan = result.job, result.job.plan
    labels = _labels(result)
    tables = (
        Table(result.results, "results"),
        Table(result.analyses, "analyses"),
        scales_table(planned_terms(plan), "The spec's own prior scales" if job.sensitivity else "Prior scales"),
        _best_models_table(result, labels),
        _bayes_factors_table(result, labels),
    )
    body = {"by": job.by, "sensitivity": job.sensitivity, "analyses": result.analyses, "results": result.results}
    return Document(
        f"{plan.title}: batch" if plan.title else "Batch of analyses",
        tuple(_facts(result)),
        tables,
        provenance.payload("batch", plan, None, result.warnings, **body),
        warnings=result.warnings,
        figures=lambda: batch_figures(result.results, labels),
    )


def _facts(result: BatchResult) -> Iterator[tuple[str, str]]:
    job, failed = result.job, len(result.failed)
    yield "Analyses", f"{len(result.analyses):,}" + (f", of which {failed:,} FAILED" if failed else "")
    yield "Data", some(list(job.sources), 4)
    if job.by is not None:
        yield "Groups", f"{job.by}, {counted(result.analyses['group'].nunique(), 'level')}"
    yield "Response", ", ".join(map(provenance.response_text, job.plans))
    yield from space_facts(job.plan)
    if job.sensitivity:
        yield "Settings", f"{result.results['setting'].max():,} of the prior scales, for each analysis"
    decisions = result.decisions
    for name, outcomes in _outcomes(decisions).groupby(decisions["name"], sort=False):
        tally = "; ".join(f"{outcome} in {count:,}" for outcome, count in Counter(outcomes).most_common())
        yield "Decision", f"{name}: {tally}"
    yield from provenance.lock_facts(job.plan)


def _labels(result: BatchResult) -> list[Column]:
    """The columns that tell the analyses apart."""
    job, results = result.job, result.results
    columns = [Column("file", "File", TEXT)] if len(job.sources) > 1 or (job.by is None and len(job.plans) == 1) else []
    if job.by is not None:
        columns.append(Column("group", job.by, TEXT))
    if len(job.plans) > 1:
        columns.append(Column("response", "Response", TEXT))
    scales = results.loc[:, "fixed":"kind"].columns[:-1]
    return columns + [Column(key, key.removeprefix("terms."), NUMBER) for key in scales if results[key].nunique() > 1]


def _outcomes(decisions: pd.DataFrame) -> pd.Series:
    return decisions["outcome"].where(~decisions["imprecise"], "undecidable")


def _bayes_factors(rows: pd.DataFrame) -> list[str]:
    pairs = zip(values(rows["bound"]), values(rows["log_bf"]), strict=True)
    return [bounded(BAYES_FACTOR.text(log_bf), bound) for bound, log_bf in pairs]


def _best_models_table(result: BatchResult, labels: list[Column]) -> Table:
    models = result.models
    with np.errstate(divide="ignore"):  # ranked by odds, since a posterior that is only a bound is left empty
        models["log_odds"] = (models["log_bf"] + np.log(models["prior"])).where(models["bound"] != "upper")
    analyses = models.groupby(ANALYSIS, sort=False, dropna=False)
    best = models.assign(imprecise=analyses["imprecise"].transform("any")).loc[analyses["log_odds"].idxmax()]
    best = best.merge(result.analyses[[*LABELS, "rows_used"]], on=LABELS, how="left")
    columns = (
        *labels,
        Column("rows_used", "Rows", COUNT),
        Column("name", "Best model", TEXT),
        Column("posterior", "Posterior", PROBABILITY),
        IMPRECISE,
    )
    return Table(best, None, "Most probable models", columns, imprecision_note(best), long=True)


def _bayes_factors_table(result: BatchResult, labels: list[Column]) -> Table:
    """One row an analysis, and one column for each inclusion Bayes factor, comparison and decision."""
    results = result.results
    rows = results[results["kind"].isin(["inclusion", "comparison", "decision"])]
    analyses = rows.groupby(ANALYSIS, sort=False, dropna=False)
    wide = rows.assign(error=analyses["error"].transform("max"), imprecise=analyses["imprecise"].transform("any"))
    wide = wide.drop_duplicates(ANALYSIS)
    columns, cells = list(labels), {}
    for (kind, name), each in rows.groupby(["kind", "name"], sort=False):
        shown = TEXT if kind == "decision" else Kind(str)
        cells[f"{kind} {name}"] = _outcomes(each).tolist() if kind == "decision" else _bayes_factors(each)
        columns.append(Column(f"{kind} {name}", f"{'Decision' if kind == 'decision' else 'BF'} {name}", shown))
    columns += [Column("error", "Largest error", ERROR), IMPRECISE]
    notes = "BF above 1 favours the models with the term, or a comparison's H1.", *imprecision_note(wide)
    return Table(wide.assign(**cells), None, "Bayes factors", tuple(columns), notes, long=True)
