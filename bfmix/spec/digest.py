"""The digest of a plan, for a preregistration, and the differences between two plans.

Both come from one list of facts, each worded so that it does not depend on how the spec is arranged.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import Any

from bfmix.data.recipe import Recipe
from bfmix.data.steps import CellRule, Derivation, Filter, Levels, MeanRule, OutlierRule, RowRule, Rule, Same
from bfmix.models.formula import term_text
from bfmix.models.spaces import common_terms
from bfmix.models.terms import Term
from bfmix.spec.build import build_plan
from bfmix.spec.formulas import effect_text
from bfmix.spec.plan import Contrast, Plan, Simulation
from bfmix.spec.release import CURRENT_RELEASE, Release
from bfmix.spec.scales import terms_on_axis

_Facts = Iterator[tuple[str, str | None]]  # a subject, and what the plan says of it
_MOST_MODELS_LISTED = 8


def plan_digest(resolved: dict[str, Any], release: Release = CURRENT_RELEASE) -> str:
    """A SHA-256 digest of a resolved spec, saved by `release`. It changes whenever the analysis does."""
    return _sha256(plan_facts(resolved, release))


def plan_differences(
    locked: dict[str, Any], current: dict[str, Any], locked_by: Release = CURRENT_RELEASE
) -> list[str]:
    """One line for each departure of `current` from `locked`. There are none exactly when the digests agree."""
    before, after = plan_facts(locked, locked_by), plan_facts(current)
    lines = []
    for subject in before | after:
        if subject not in after:
            lines.append(f"{subject}: removed; it was {before[subject]}")
        elif subject not in before:
            lines.append(f"{subject}: added as {after[subject]}")
        elif before[subject] != after[subject]:
            lines.append(f"{subject}: changed from {before[subject]} to {after[subject]}")
    return lines


def plan_facts(resolved: dict[str, Any], release: Release = CURRENT_RELEASE) -> dict[str, str]:
    """What the plan says of each subject. Published digests rest on this wording, so it must never change."""
    plan = build_plan(resolved, release=release)
    wording = _Wording(plan)
    facts = [
        *_recipe(plan.recipe),
        *wording.models(),
        *wording.model_prior(),
        *wording.scales(),
        *wording.hypotheses(),
        *((f"contrast {_quoted([contrast.name])}", _contrast(contrast)) for contrast in plan.contrasts),
        *(_simulation(plan.simulation) if plan.simulation else ()),
        ("tolerance", _numbers([plan.tolerance])),
    ]
    return {subject: value for subject, value in facts if value}


def _sha256(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _numbers(values: Iterable[float]) -> str:
    """Numbers as text. Twelve digits hide the rounding that differs between machines."""
    return ", ".join(f"{value:.12g}" for value in values)


def _json(value: object) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(map(_json, sorted(names)))


def _term(term: Iterable[str]) -> str:
    return term_text(sorted(term))


def _recipe(recipe: Recipe) -> _Facts:
    yield "response", _json(recipe.response)
    if recipe.is_binomial:  # "normal" has no fact, since digests were published before `family` existed
        yield "family", "binomial"
        yield "success", recipe.success and _json(recipe.success)
        yield "out_of", recipe.out_of and _json(recipe.out_of)
    yield "fixed factors", _quoted(recipe.variables.factors)
    yield "random factors", _quoted(recipe.variables.random)
    yield "covariates", _quoted(recipe.variables.covariates)
    yield "between", _quoted(recipe.between or ())
    for name, outer in recipe.nested.items():
        yield f"nesting of {_json(name)}", _quoted(outer)
    for option, value in asdict(recipe.read).items():
        if value is not None:
            yield f"read.{option}", _json(sorted(set(value)) if option == "missing" else value)
    if isinstance(recipe.wide, Mapping):
        yield from ((f"wide column {_json(column)}", _json(levels)) for column, levels in recipe.wide.items())
    elif recipe.wide:
        yield "wide", _json(recipe.wide)
    yield from ((f"derived column {_json(step.name)}", _derivation(step)) for step in recipe.derive)
    yield from ((f"levels of {_json(levels.column)}", _levels(levels)) for levels in recipe.levels)
    for test in recipe.where:
        values = _quoted(test.values) if test.test in ("in", "not") else test.values[0]
        yield f"filter {_json(test.column)} {test.test}", values
    yield from ((f"exclusion {number}", _rule(rule)) for number, rule in enumerate(recipe.exclude, 1))
    yield "transform", recipe.transform
    yield "aggregate", recipe.aggregate


def _value(text: str) -> str:
    """A value in a step. Python spells true as True, and both mean the same."""
    return _json(text.lower() if text.lower() in ("true", "false") else text)


def _within(names: Iterable[str]) -> str:
    return f" within {quoted}" if (quoted := _quoted(names)) else ""


def _derivation(step: Derivation) -> str:
    if isinstance(step, Same):
        return f"same {_quoted(step.columns)}"
    return f"previous {_json(step.column)}{_within(step.within)}"


def _levels(levels: Levels) -> str:
    codes_of: dict[str, list[str]] = {}
    for code, label in zip(levels.codes, levels.labels, strict=True):
        codes_of.setdefault(_value(label), []).append(_value(code))
    return "; ".join(
        label if codes == [label] else f"{', '.join(sorted(codes))} as {label}" for label, codes in codes_of.items()
    )


def _tests(tests: Iterable[Filter]) -> str:
    def values(test: Filter) -> str:
        return ", ".join(sorted(map(_value, test.values))) if test.test in ("in", "not") else test.values[0]

    return " and ".join(sorted(f"{_json(test.column)} {test.test} {values(test)}" for test in tests))


def _rule(rule: Rule) -> str:
    match rule:
        case RowRule():
            return f"rows with {_tests(rule.tests)}"
        case MeanRule():
            return f"each {_quoted(rule.each)} with mean {_tests(rule.tests)}"
        case OutlierRule():
            return (
                f"outliers of {_json(rule.column)} beyond {_numbers([rule.limit])} {rule.spread}{_within(rule.within)}"
            )
        case CellRule():
            return f"each {_quoted(rule.each)} with rows per cell below {rule.fewest}"


class _Wording:
    """Words the facts that mention terms or models."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.terms = {model.name: model.terms for model in plan.models}
        variables = plan.variables.alphabetical()
        self.written = {term: effect_text(plan.effects[term], variables) for term in variables.sorted(plan.effects)}

    def formula(self, terms: Iterable[Term]) -> str:
        present = frozenset(terms)
        return " + ".join(text for term, text in self.written.items() if term in present) or "1"

    def named(self, names: Iterable[str]) -> str:
        if self.plan.space is None:
            return _quoted(names)
        # Generated names follow the order in which the variables are declared; formulas here do not.
        formulas = sorted(self.formula(self.terms[name]) for name in names)
        if len(formulas) > _MOST_MODELS_LISTED:
            return f"{len(formulas):,} models (digest {_sha256(formulas)[:16]})"
        return _quoted(formulas)

    def models(self) -> _Facts:
        plan = self.plan
        if plan.space:
            common = common_terms(plan.space, plan.variables)
            yield "rule of the space", plan.space.rule
            yield "terms in every model", self.formula(common)
            yield "terms that vary", self.formula(plan.space.full - common)
        for model in () if plan.space else plan.models:
            yield f"model {_json(model.name)}", self.formula(model.terms)
            if model.order:
                pairs = ", ".join(f"{_term([f])} {_json(high)} > {_json(low)}" for f, high, low in model.order.pairs)
                holds = f"for each {_term([model.order.each])}" if model.order.each else "on average"
                yield f"order of model {_json(model.name)}", f"{pairs} {holds}"
        yield "reference", self.named([plan.reference])

    def model_prior(self) -> _Facts:
        prior, models = self.plan.model_prior, self.plan.models
        if len({_numbers([p]) for p in {model.prior for model in models}}) == 1:
            yield "model prior", "uniform"
        elif self.plan.space is None:
            yield from ((f"prior probability of {_json(model.name)}", _numbers([model.prior])) for model in models)
        elif prior.kind == "heredity":
            yield "model prior", f"{prior.heredity} heredity, relax {_numbers([prior.relax])}"
            yield from ((f"probability of {_term(t)}", _numbers([p])) for t, p in prior.terms.items() if p != 0.5)
        else:
            yield "model prior", f"{prior.kind} {_numbers(prior.parameters)}"

    def scales(self) -> _Facts:
        plan = self.plan
        for term in self.written:
            yield f"scale of {_term(term)}", _numbers([plan.scale(term)])
        for name, values in plan.sensitivity.items():
            if terms := terms_on_axis(name, plan):
                yield f"sensitivity to the scale of {self.formula(terms)}", _numbers(sorted(values))

    def hypotheses(self) -> _Facts:
        for comparison in self.plan.comparisons:
            yield (
                f"comparison {_json(comparison.name)}",
                f"{self.named(comparison.h1)} against {self.named(comparison.h0)}",
            )
        for decision in self.plan.decisions:
            subject = f"decision {_json(decision.name)}"
            on_inclusion = decision.inclusion and f"the inclusion of {_term(decision.inclusion)}"
            on_contrast = decision.contrast and f"the contrast {_json(decision.contrast)}"
            yield subject, on_inclusion or on_contrast or f"the comparison {_json(decision.comparison)}"
            if decision.across == "matched":  # "all" has no fact, since digests were published before `across` existed
                yield f"{subject}, across", "matched"
            yield f"{subject}, support", _numbers([decision.support])
            yield f"{subject}, against", _numbers([decision.against])
            yield f"{subject}, require", decision.require


def _contrast(contrast: Contrast) -> str:
    if not contrast.factors:
        text = "the average"
    elif contrast.weights is None:
        text = f"all pairs of {_term(contrast.factors)}"
    else:
        cells = {
            ":".join(level for _, level in sorted(zip(contrast.factors, cell, strict=True))): _numbers([weight])
            for cell, weight in contrast.weights.items()
            if weight
        }
        text = f"{_term(contrast.factors)} weighted " + ", ".join(f"{_json(c)} {w}" for c, w in sorted(cells.items()))
    if contrast.covariate:
        text += f" of the slopes of {_term([contrast.covariate])}"
    if contrast.at:
        text += f" at {_json(contrast.at)}"
    if contrast.by:
        text += f" by {_term(contrast.by)}"
    if contrast.direction:
        text += f", predicted to be {contrast.direction}"
    return text


def _simulation(simulation: Simulation) -> _Facts:
    for key, value in asdict(simulation).items():
        if key not in ("effects", "variances", "place") and value:
            yield f"simulate.{key}", _json(value)
    for effect in simulation.effects:
        # Cell means are listed in the order of the term's spelling, so there the spelling matters.
        has_means = any(isinstance(value, tuple) for value in effect.values)
        yield (
            f"simulated effect {term_text(effect.factors) if has_means else _term(effect.factors)}",
            _json(effect.values),
        )
    for variance in simulation.variances:
        yield f"simulated variance {_term(variance.term)}", _json(variance.values)
