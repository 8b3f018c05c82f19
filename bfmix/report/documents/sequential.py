"""The document of `bfmix sequential`."""

from collections.abc import Iterator
from dataclasses import asdict

import numpy as np

from bfmix.analyses.sequential import MOST_MODELS, SequentialResult
from bfmix.inference.planned import planned_terms
from bfmix.inference.tables.series import CROSSINGS, LOOKS
from bfmix.report import provenance
from bfmix.report.columns import bayes_factor_columns, column, imprecision_note, shown_columns
from bfmix.report.contrast_notes import series_notes
from bfmix.report.document import Column, Document, Table, document_of
from bfmix.report.documents.run import summary_payload
from bfmix.report.figures.sequential import sequential_figures
from bfmix.report.kinds import FINE_BAYES_FACTOR, TEXT, counted
from bfmix.report.plan import scales_table
from bfmix.report.prose.term_phrases import confounding_note
from bfmix.report.rows import row_tables
from bfmix.report.term_labels import decision_labels, label_notes

SHOWN_LOOKS = 15


@document_of.register
def document(result: SequentialResult) -> Document:
    plan, dataset, accrual = result.plan, result.final.dataset, result.accrual
    sizes = result.looks["participants"]
    order = f"by {accrual.order}" if accrual.order else "in the file's order"
    facts = (
        *provenance.facts(plan, dataset),
        ("Accrual", f"{accrual.unit or 'rows'} {order}"),
        ("Looks", f"{len(sizes):,}, from {sizes.iloc[0]:,} to {sizes.iloc[-1]:,}"),
    )
    frames = {"looks": result.looks, "skipped": result.skipped, **result.written_tables, "crossings": result.crossings}
    tables = (
        *row_tables(dataset),
        _crossings_table(result),
        _trace_table(result),
        scales_table(planned_terms(plan)),
        *(Table(frame, name) for name, frame in frames.items()),
    )
    body = {"accrual": asdict(accrual), **frames, "final": summary_payload(result.final)}
    return Document(
        f"{provenance.title(plan)}: sequential evidence",
        facts,
        tables,
        provenance.payload("sequential", plan, dataset, result.warnings, **body),
        tuple(_notes(result)),
        result.warnings,
        figures=lambda: sequential_figures(result),
    )


def _trace_table(result: SequentialResult) -> Table:
    """A row for each look. When it is cut short, it keeps the crossings and an even spread of the other looks."""
    texts, bayes_factors = bayes_factor_columns(result.full)
    looks, crossings = result.looks.assign(**texts), result.crossings.dropna(subset="participants")
    looks["crossed"] = [", ".join(crossings["name"][crossings["participants"] == n]) for n in looks["participants"]]
    shown = (
        *(column(LOOKS, key) for key in ("participants", "analysed") if key in looks),
        *bayes_factors,
        column(LOOKS, "best"),
        Column("crossed", "First crossing", TEXT),
        column(LOOKS, "imprecise"),
    )
    crossed = np.flatnonzero(looks["crossed"] != "").tolist()

    def first_rows(top: int | None) -> list[int]:
        spread = np.linspace(len(looks) - 1, 0, min(top or SHOWN_LOOKS, len(looks))).round().astype(int)
        return sorted({*spread.tolist(), *crossed})

    notes = (
        "BF above 1 favours the models with the term, or a comparison's H1.",
        *series_notes(result.final.full["contrasts"]),
        *label_notes(result.inclusion),
        *confounding_note(result.plan, result.final.inclusion),
        *imprecision_note(looks),
    )
    return Table(looks, None, "Evidence by sample size", shown, notes, first_rows=first_rows)


def _crossings_table(result: SequentialResult) -> Table:
    crossings = result.full["crossings"]
    rows = crossings.assign(name=crossings["name"].map(decision_labels(result.plan))).fillna({"outcome": "none"})
    shown = shown_columns(CROSSINGS, log_bf=FINE_BAYES_FACTOR, final_log_bf=FINE_BAYES_FACTOR)
    return Table(rows, None, "Decisions", shown)


def _notes(result: SequentialResult) -> Iterator[str]:
    if result.plan.recipe.exclude:
        yield "The exclusions were applied afresh at each look. N counts all who had been tested, excluded or not."
    for reason, sizes in result.skipped.groupby("reason", sort=False)["participants"]:
        span = f"{sizes.min():,}" if len(sizes) == 1 else f"{sizes.min():,} to {sizes.max():,}"
        yield f"Skipped {counted(len(sizes), 'look')} (N = {span}): {reason}."
    if result.accrual.step is None and result.plan.decisions and result.looks["participants"].diff().max() > 1:
        yield "A threshold may have been crossed between two looks. --step 1 looks after every participant."
    if result.full["models"]["bound_posterior"].notna().any():
        yield "Where an order constraint leaves only a bound, the tables mark it and the figures have a gap."
    if len(result.plan.models) > MOST_MODELS:
        yield f"The files trace the {MOST_MODELS} models that end most probable. All models enter the Bayes factors."
