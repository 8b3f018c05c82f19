"""Tables and notes about a plan, which several commands show."""

from collections.abc import Mapping

import pandas as pd

from bfmix.inference.tables import plans
from bfmix.models.spaces import common_terms
from bfmix.report.columns import column, shown_columns
from bfmix.report.document import Table
from bfmix.report.kinds import LIST, TERMS, counted, model_names
from bfmix.spec.plan import Plan

MOST_AUDIT_NOTES = 5
AUDIT_STANCE = (
    "Rouder et al. would call some of these models poorly specified, while Heck and Bockting average over such "
    "models. None was dropped."
)


def scales_table(terms: pd.DataFrame, title: str = "Prior scales") -> Table:
    """Each term's scale, with those of one type and scale on one line."""
    groups = terms.groupby(["type", "scale"], sort=False)["term"].agg(tuple).reset_index()
    columns = column(plans.TERMS, "type"), column(plans.TERMS, "scale"), column(plans.TERMS, "term", "Terms", LIST)
    return Table(groups, title=title, columns=columns)


def legend_table(plan: Plan, models: pd.DataFrame) -> Table:
    """The terms of each listed model. It is not shown for a space, whose models are named by their terms."""
    columns = (
        () if plan.space else (column(plans.PLANNED_MODELS, "name"), column(plans.PLANNED_MODELS, "terms", "Terms"))
    )
    return Table(models, title="Candidate models", columns=columns, long=True)


def space_facts(plan: Plan) -> tuple[tuple[str, str], ...]:
    """The line that gives a space's rule, and the terms that all its models have and their names leave out."""
    if plan.space is None:
        return ()
    common = plan.variables.sorted(common_terms(plan.space, plan.variables))
    text = f"{counted(len(plan.models), 'model')} by the rule {plan.space.rule}"
    if common:
        text += f", each with {TERMS.text([plan.variables.label(term) for term in common])}"
    return (("Space", text),)


def reference_row(plan: Plan) -> int:
    return [model.name for model in plan.models].index(plan.reference)


def audit_frame(audit: Mapping[str, tuple[str, ...]]) -> pd.DataFrame:
    """One row a reason, with the models to which it applies."""
    models: dict[str, list[str]] = {}
    for name, reasons in audit.items():
        for reason in reasons:
            models.setdefault(reason, []).append(name)
    return pd.DataFrame([(reason, tuple(names)) for reason, names in models.items()], columns=plans.AUDIT.keys())


def audit_table(audit: pd.DataFrame) -> Table:
    columns = shown_columns(plans.AUDIT)
    return Table(audit, "audit", "Specification audit", columns, (AUDIT_STANCE,), long=True)


def audit_notes(audit: pd.DataFrame) -> tuple[str, ...]:
    if audit.empty:
        return ()
    notes = [f"{model_names(names)}: {reason}." for reason, names in zip(audit["reason"], audit["models"], strict=True)]
    if (more := len(notes) - MOST_AUDIT_NOTES) > 0:
        notes[MOST_AUDIT_NOTES:] = [f"`bfmix check` gives {counted(more, 'more reason')}."]
    return (AUDIT_STANCE, *notes)
