"""The document of `bfmix sequential`."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import repeat

import numpy as np
import pandas as pd

from bfmix.analyses.sequential import MOST_MODELS, TRACED, SequentialResult
from bfmix.inference.planned import planned_terms
from bfmix.report import provenance
from bfmix.report.document import Column, Document, Table, document_of, values
from bfmix.report.documents.run import IMPRECISE, imprecision_note, summary_payload
from bfmix.report.figures.sequential import sequential_figures
from bfmix.report.kinds import BAYES_FACTOR, COUNT, FINE_BAYES_FACTOR, NUMBER, TEXT, Kind, bounded, counted
from bfmix.report.plan import scales_table
from bfmix.report.term_labels import by_set, decision_labels, label_notes, mark_unidentified

RESULT_TABLES = ("looks", "skipped", *TRACED, "crossings")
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
    frames = {name: getattr(result, name) for name in RESULT_TABLES}
    tables = (
        provenance.rows_table(dataset),
        scales_table(planned_terms(plan)),
        _trace_table(result),
        _crossings_table(result),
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
    """A row for each look. A cut table shows the crossings and an even spread, since its start says little."""
    looks, crossings = result.looks.copy(), result.crossings.dropna(subset="participants")
    columns = [Column("participants", "N", COUNT)]
    for frame, key in (by_set(result.inclusion), "term"), (mark_unidentified(result.comparisons, "name"), "name"):
        for name, rows in frame.groupby(key, sort=False):
            looks[f"{key} {name}"] = _with_bounds(rows, BAYES_FACTOR)
            columns.append(Column(f"{key} {name}", f"BF {name}", Kind(str)))
    looks["crossed"] = [", ".join(crossings["name"][crossings["participants"] == n]) for n in looks["participants"]]
    columns += [Column("best", "Best model", TEXT), Column("crossed", "First crossing", TEXT), IMPRECISE]
    crossed = np.flatnonzero(looks["crossed"] != "").tolist()

    def first_rows(top: int | None) -> list[int]:
        spread = np.linspace(len(looks) - 1, 0, min(top or SHOWN_LOOKS, len(looks))).round().astype(int)
        return sorted({*spread.tolist(), *crossed})

    notes = (
        "BF above 1 favours the models with the term, or a comparison's H1.",
        *label_notes(result.inclusion),
        *imprecision_note(looks),
    )
    return Table(looks, None, "Evidence by sample size", tuple(columns), notes, first_rows=first_rows)


def _crossings_table(result: SequentialResult) -> Table:
    columns = (
        Column("name", "Decision", TEXT),
        Column("support", "Support at", NUMBER),
        Column("against", "Against at", NUMBER),
        Column("outcome", "First crossing", TEXT),
        Column("participants", "At N", COUNT),
        Column("log_bf", "BF there", Kind(str)),
        Column("final_outcome", "At the end", TEXT),
        Column("final_log_bf", "Final BF", Kind(str)),
    )
    texts = {f"{when}log_bf": _with_bounds(result.crossings, FINE_BAYES_FACTOR, when) for when in ("", "final_")}
    shown = result.crossings.assign(**texts, name=result.crossings["name"].map(decision_labels(result.plan)))
    return Table(shown.fillna({"outcome": "none"}), None, "Decisions", columns)


def _with_bounds(rows: pd.DataFrame, kind: Kind, prefix: str = "") -> list[str]:
    bounds = values(rows[f"{prefix}bound"]) if "bound" in rows else repeat(None)
    return list(map(bounded, map(kind.text, values(rows[f"{prefix}log_bf"])), bounds))


def _notes(result: SequentialResult) -> Iterator[str]:
    for reason, sizes in result.skipped.groupby("reason", sort=False)["participants"]:
        span = f"{sizes.min():,}" if len(sizes) == 1 else f"{sizes.min():,} to {sizes.max():,}"
        yield f"Skipped {counted(len(sizes), 'look')} (N = {span}): {reason}."
    if result.accrual.step is None and result.plan.decisions and result.looks["participants"].diff().max() > 1:
        yield "A threshold may have been crossed between two looks. --step 1 looks after every participant."
    if "bound_posterior" in result.models and result.models["bound_posterior"].notna().any():
        yield "Where an order constraint leaves only a bound, the tables mark it and the figures have a gap."
    if len(result.plan.models) > MOST_MODELS:
        yield f"The files trace the {MOST_MODELS} models that end most probable. All models enter the Bayes factors."
