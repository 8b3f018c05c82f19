"""A plan written out as a spec again, with every default filled in and no paths."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from bfmix.data.recipe import Recipe
from bfmix.data.steps import CellRule, Derivation, Filter, Levels, MeanRule, OutlierRule, RowRule, Rule, Same
from bfmix.models.formula import term_text
from bfmix.models.terms import Model, Term
from bfmix.spec.formulas import effect_text
from bfmix.spec.plan import Contrast, Decision, Plan, Side, Simulation
from bfmix.spec.schema import SCHEMA_VERSION


def resolved_spec(plan: Plan) -> dict[str, Any]:
    """A JSON-ready spec that loads to the same analysis. A space stays a rule, so this is cheap at any size."""
    writer = _Writer(plan)
    return _given(
        schema_version=SCHEMA_VERSION,
        title=plan.title,
        **_recipe(plan.recipe),
        **writer.models(),
        reference=plan.reference,
        scales=writer.scales(),
        unconstrained=[writer.term(term) for term in writer.unconstrained],
        model_prior=writer.model_prior(),
        comparisons={
            c.name: {"h1": writer.side(c.written[0] or c.h1), "h0": writer.side(c.written[1] or c.h0)}
            for c in plan.comparisons
        },
        sensitivity=writer.sensitivity(),
        decisions={decision.name: writer.decision(decision) for decision in plan.decisions},
        contrasts={contrast.name: _contrast(contrast) for contrast in plan.contrasts} or None,
        simulate=_simulation(plan.simulation) if plan.simulation else None,
        tolerance=plan.tolerance,
    )


def _given(**values: Any) -> dict[str, Any]:
    """A JSON mapping of the values that are not None."""
    return {
        key: list(value) if isinstance(value, tuple) else value for key, value in values.items() if value is not None
    }


class _Writer:
    """Writes the parts of a spec that mention terms."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.unconstrained = [
            term
            for term, effect in plan.effects.items()
            if len(effect.indicators) == len(term) and plan.variables.fixed_part(term)
        ]
        self.written = {term: effect_text(effect, plan.variables) for term, effect in plan.effects.items()}
        self.written |= {term: self.term(term) for term in self.unconstrained}

    def term(self, term: Term) -> str:
        return term_text(self.plan.variables.ordered(term))

    def formula(self, terms: frozenset[Term]) -> str:
        return " + ".join(text for term, text in self.written.items() if term in terms) or "1"

    def by_term(self, values: Mapping[Any, Any]) -> dict[str, Any]:
        return {self.term(term): values[term] for term in self.plan.effects if term in values}

    def models(self) -> dict[str, Any]:
        plan, space = self.plan, self.plan.space
        if space:
            always = [text for term, text in self.written.items() if term in space.always]
            full = self.formula(space.full)
            return {"space": _given(full=full, rule=space.rule, always=always, test_intercepts=space.test_intercepts)}
        weights: Iterable[float | None] = [None] * len(plan.models)
        if plan.model_prior.kind == "weights":
            weights = plan.model_prior.parameters
        return {"models": {m.name: self.model(m, weight) for m, weight in zip(plan.models, weights, strict=True)}}

    def model(self, model: Model, weight: float | None) -> str | dict[str, Any]:
        chains: dict[str, list[str]] = {}
        for factor, higher, lower in model.order.pairs if model.order else ():
            chains.setdefault(factor, []).append(f"{higher} > {lower}")
        more = _given(prior=weight, order=chains or None, each=model.order and model.order.each)
        return {"formula": self.formula(model.terms), **more} if more else self.formula(model.terms)

    def model_prior(self) -> str | dict[str, Any] | None:
        prior = self.plan.model_prior
        if prior.kind in ("uniform", "weights"):
            return "uniform" if prior.kind == "uniform" else None
        if prior.kind == "heredity":
            return {"heredity": prior.heredity, "relax": prior.relax, "terms": self.by_term(prior.terms)}
        return {prior.kind: list(prior.parameters) if prior.kind == "beta_binomial" else prior.parameters[0]}

    def side(self, side: Side) -> list[str | dict[str, list[str]]]:
        return [
            part
            if isinstance(part, str)
            else {"with": list(map(self.term, part.present)), "without": list(map(self.term, part.absent))}
            for part in side
        ]

    def scales(self) -> dict[str, Any]:
        scales, lists = self.plan.scales, self.plan.sensitivity
        classes = scales.by_class()
        if "random" in lists and "slope" not in lists and not scales.slope_stated:
            # Slopes follow the list for `random`, which a stated `slope` would stop.
            del classes["slope"]
            if scales.slope != scales.random:  # both are defaults, and a stated `random` would cover slopes
                del classes["random"]
        return {**classes, "terms": self.by_term(scales.terms)}

    def sensitivity(self) -> dict[str, Any] | None:
        lists = {name: list(values) for name, values in self.plan.sensitivity.items()}
        classes = {str(name): values for name, values in lists.items() if isinstance(name, str)}
        return {**classes, "terms": self.by_term(lists)} if lists else None

    def decision(self, decision: Decision) -> dict[str, Any]:
        return _given(
            inclusion=self.term(decision.inclusion) if decision.inclusion else None,
            across=decision.across,
            comparison=decision.comparison,
            contrast=decision.contrast,
            support=decision.support,
            against=decision.against,
            require=decision.require,
        )


def _recipe(recipe: Recipe) -> dict[str, Any]:
    wide = recipe.wide
    return _given(
        response=recipe.response,
        family=recipe.family,
        success=recipe.success,
        out_of=recipe.out_of,
        **asdict(recipe.variables),
        between=recipe.between or (),
        nested={name: list(outer) for name, outer in recipe.nested.items()},
        read=_given(**asdict(recipe.read)),
        wide={column: dict(levels) for column, levels in wide.items()} if isinstance(wide, Mapping) else wide,
        derive={step.name: _derivation(step) for step in recipe.derive} or None,
        levels={levels.column: _levels(levels) for levels in recipe.levels} or None,
        where=_filters(recipe.where),
        exclude=[_rule(rule) for rule in recipe.exclude] or None,
        transform=recipe.transform,
        aggregate=recipe.aggregate,
    )


def _derivation(step: Derivation) -> dict[str, Any]:
    return _given(same=step.columns) if isinstance(step, Same) else _given(previous=step.column, within=step.within)


def _levels(levels: Levels) -> list[str | dict[str, str]]:
    """A list, since a JSON object would not keep the order."""
    return [code if code == label else {code: label} for code, label in zip(levels.codes, levels.labels, strict=True)]


def _filters(tests: Iterable[Filter]) -> dict[str, dict[str, Any]]:
    filters: dict[str, dict[str, Any]] = {}
    for test in tests:
        values = list(test.values) if test.test in ("in", "not") else float(test.values[0])
        filters.setdefault(test.column, {})[test.test] = values
    return filters


def _rule(rule: Rule) -> dict[str, Any]:
    match rule:
        case RowRule():
            return {"rows": _filters(rule.tests)}
        case MeanRule():
            return _given(each=rule.each, mean=_filters(rule.tests))
        case OutlierRule():
            return {"outliers": rule.column, rule.spread: rule.limit, "within": list(rule.within)}
        case CellRule():
            return _given(each=rule.each, rows_per_cell={"below": rule.fewest})


def _contrast(contrast: Contrast) -> dict[str, Any]:
    by = contrast.by[0] if len(contrast.by) == 1 else list(contrast.by) or None
    held = _given(at=dict(contrast.at) or None, by=by, covariate=contrast.covariate, direction=contrast.direction)
    if not contrast.factors:
        return held
    if contrast.weights is None:
        return {"pairs": contrast.factors[0], **held}
    weights = {":".join(cell): weight for cell, weight in contrast.weights.items()}
    return {"factors": list(contrast.factors), "weights": weights, **held}


def _simulation(simulation: Simulation) -> dict[str, Any]:
    return _given(
        participants=simulation.participants,
        trials=simulation.trials,
        items=simulation.items,
        within=dict(simulation.within),
        between=dict(simulation.between),
        baseline=simulation.baseline or None,
        effects={
            effect.label: [{"means": list(value)} if isinstance(value, tuple) else value for value in effect.values]
            for effect in simulation.effects
        },
        variances={variance.label: list(variance.values) for variance in simulation.variances},
        loss=simulation.loss,
        replications=simulation.replications,
        seed=simulation.seed,
        target=asdict(simulation.target) if simulation.target else None,
        sequential=asdict(simulation.sequential) if simulation.sequential else None,
    )
