"""Tables and notes about a plan, which several commands show."""

from collections.abc import Mapping, Sequence

import pandas as pd

from bfmix.report.cells import LIST, NUMBER, TERMS, TEXT, counted, some
from bfmix.report.document import Column, Table
from bfmix.spec.plan import Plan

MOST_AUDIT_NOTES = 5


def scales_table(terms: pd.DataFrame, title: str = "Prior scales") -> Table:
    """Each term's scale, with those of one type and scale on one line."""
    groups = terms.groupby(["type", "scale"], sort=False)["term"].agg(tuple).reset_index()
    columns = Column("type", "Type", TEXT), Column("scale", "Scale", NUMBER), Column("term", "Terms", LIST)
    return Table(groups, title=title, columns=columns)


def legend_table(plan: Plan, models: pd.DataFrame, order: Sequence[int] | None = None) -> Table:
    """The terms behind the models' names, unless the names already tell."""
    shared = frozenset.intersection(*(model.terms for model in plan.models))
    always = [plan.variables.label(term) for term in plan.variables.sorted(shared)]
    skipped = set(always)
    rest = [tuple(term for term in terms if term not in skipped) for terms in models["terms"]]
    columns = Column("name", "Model", TEXT), Column("terms", "Terms", TERMS)
    frame = pd.DataFrame({"name": models["name"], "terms": [("...", *terms) for terms in rest] if always else rest})
    notes = (f"... stands for the terms of every model: {TERMS.text(always)}",) if always else ()
    return Table(frame, None, "What the models contain", columns, notes, order, long=True, pinned=reference_row(plan))


def reference_row(plan: Plan) -> int:
    return [model.name for model in plan.models].index(plan.reference)


def audit_frame(audit: Mapping[str, tuple[str, ...]]) -> pd.DataFrame:
    """One row a reason, with the models to which it applies."""
    models: dict[str, list[str]] = {}
    for name, reasons in audit.items():
        for reason in reasons:
            models.setdefault(reason, []).append(name)
    return pd.DataFrame([(reason, tuple(names)) for reason, names in models.items()], columns=["reason", "models"])


def audit_notes(audit: pd.DataFrame) -> tuple[str, ...]:
    if audit.empty:
        return ()
    notes = [f"{_subject(names)}: {reason}." for reason, names in zip(audit["reason"], audit["models"], strict=True)]
    more = len(notes) - MOST_AUDIT_NOTES
    closing = "Rouder et al. call such models poorly specified; Heck and Bockting average over them. None is dropped."
    if more > 0:
        closing += f" `bfmix check` gives {counted(more, 'more reason')}."
    return (*notes[:MOST_AUDIT_NOTES], closing)


def _subject(names: Sequence[str]) -> str:
    listed = some(names)
    return listed if len(listed) <= 40 or len(names) == 1 else counted(len(names), "model")
