"""The tables of a plan that need no data: its models, terms, comparisons, contrasts and decisions."""

from itertools import compress
from typing import Any

import pandas as pd

from bfmix.inference.tables.plans import PLANNED_CONTRASTS, PLANNED_DECISIONS
from bfmix.models.averaging import Averaging
from bfmix.models.effects import Effect
from bfmix.models.order import order_text
from bfmix.models.terms import Term, Variables
from bfmix.spec.contrast_models import contrast_model
from bfmix.spec.plan import Plan, scale_class
from bfmix.spec.release import SLOPE_CLASS


def planned_models(plan: Plan, averaging: Averaging) -> dict[str, Any]:
    """The first columns of a table of models."""
    labels = [plan.variables.label(term) for term in averaging.terms]
    terms = [tuple(compress(labels, row)) for row in averaging.membership.tolist()]
    orders = pd.Series([model.order and order_text(model.order) for model in plan.models], dtype=object)
    return {"name": [model.name for model in plan.models], "terms": terms, "prior": averaging.prior, "order": orders}


def planned_comparisons(plan: Plan) -> pd.DataFrame:
    return pd.DataFrame([(pair.name, pair.h1, pair.h0) for pair in plan.comparisons], columns=["name", "h1", "h0"])


def planned_contrasts(plan: Plan) -> pd.DataFrame:
    rows = [
        (each.name, "", each.name, each.direction, plan.models[contrast_model(plan, each)].name, False, None)
        for each in plan.contrasts
    ]
    return pd.DataFrame(rows, columns=PLANNED_CONTRASTS.keys(), dtype=object).astype({"unidentified": bool})


def planned_decisions(plan: Plan) -> pd.DataFrame:
    label = plan.variables.label
    rows = [
        (
            rule.name,
            rule.inclusion and label(rule.inclusion),
            rule.across,
            rule.comparison,
            rule.contrast,
            rule.support,
            rule.against,
            rule.require,
        )
        for rule in plan.decisions
    ]
    return pd.DataFrame(rows, columns=PLANNED_DECISIONS.keys())


def planned_terms(plan: Plan) -> pd.DataFrame:
    rows = [
        (
            plan.variables.label(term),
            _type(term, plan),
            _coding(effect, plan.variables),
            plan.scale(term),
        )
        for term, effect in plan.effects.items()
    ]
    return pd.DataFrame(rows, columns=["term", "type", "coding", "scale"])


def _type(term: Term, plan: Plan) -> str:
    kind = scale_class(term, plan.variables)
    return "random" if kind == "slope" and plan.release < SLOPE_CLASS else kind


def _coding(effect: Effect, variables: Variables) -> str:
    parts = (
        ("slope of", " x ", effect.covariates),
        ("sums to zero over", ", ", effect.contrasts),
        ("free for each", " x ", effect.indicators),
    )
    return "; ".join(f"{how} {joint.join(variables.ordered(frozenset(names)))}" for how, joint, names in parts if names)
