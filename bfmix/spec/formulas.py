"""Reads a spec's formulas: the response, the variables, and one coding for each term."""

from collections.abc import Mapping

from bfmix.errors import Place, SpecError
from bfmix.models.effects import Effect
from bfmix.models.formula import Formula, parse_formula, term_text
from bfmix.models.terms import Term, Variables
from bfmix.spec.document import KeyPath, SpecDocument
from bfmix.spec.names import check_declared, find_term
from bfmix.spec.schema import Spec

Formulas = Mapping[KeyPath, Formula]


def read_formulas(spec: Spec, document: SpecDocument) -> Formulas:
    """The formulas that define the models, by their place in the spec."""
    texts: dict[KeyPath, str]
    if spec.space and spec.models:
        raise SpecError("the spec has both `models` and `space`. Keep one of them.", document.place("space"))
    if spec.space:
        texts = {("space", "full"): spec.space.full}
        texts |= {("space", "always", index): text for index, text in enumerate(spec.space.always)}
    elif spec.models:
        texts = {("models", name, "formula"): model.formula for name, model in spec.models.items()}
    else:
        raise SpecError(
            "the spec has no models. List them under `models`, or give a `space`.", document.place("models")
        )
    formulas = {}
    for path, text in texts.items():
        with document.at(*path):
            formulas[path] = parse_formula(text)
    return formulas


def read_response(spec: Spec, formulas: Formulas, document: SpecDocument) -> tuple[str, Place]:
    response, place = spec.response, document.place("response")
    for path, formula in formulas.items():
        if response is None:
            response, place = formula.response, document.place(*path)
        with document.at(*path):
            check_response(formula, response)
    if response is None:
        raise SpecError("the spec has no response. Add `response:` with the column's name.", document.place())
    return response, place


def check_response(formula: Formula, response: str | None) -> None:
    if formula.response not in (None, response):
        raise SpecError(
            f'the formula explains "{formula.response}", but the response is "{response}". '
            f"All models share one response: correct the name, or leave out the part up to ~."
        )


def read_variables(
    spec: Spec, formulas: Formulas, response: str, document: SpecDocument
) -> tuple[Variables, dict[str, Place]]:
    """The predictors, and where each is first named."""
    roles = {response: "response"}
    places = {}
    for key, names in ("factors", spec.factors), ("random", spec.random), ("covariates", spec.covariates):
        for index, name in enumerate(names):
            places[name] = document.place(key, index)
            if name in roles:
                raise SpecError(f'"{name}" is already under `{roles[name]}`. Declare it once.', places[name])
            roles[name] = key
    for path, formula in formulas.items():
        grouping = frozenset[str]().union(*(written.grouping for written in formula.written))
        with document.at(*path):
            for name in formula.positions:
                if name == response:
                    raise formula.error(f'"{name}" is the response, so it cannot be a predictor. Remove it.', name)
                if name in grouping and roles.setdefault(name, "random") == "covariates":
                    raise formula.error(f'the covariate "{name}" cannot be a grouping. Put it before the bar.', name)
                if name in grouping:
                    places.setdefault(name, document.place(*path))
    random = tuple(name for name, role in roles.items() if role == "random")
    variables = Variables(tuple(spec.factors), random, tuple(spec.covariates))
    for path, formula in formulas.items():
        with document.at(*path):
            check_declared(formula, variables)
    return variables, places


def read_effects(spec: Spec, formulas: Formulas, variables: Variables, document: SpecDocument) -> dict[Term, Effect]:
    """Every term of any model, in reading order, with its coding."""
    terms = variables.sorted({term for formula in formulas.values() for term in formula.terms})
    unconstrained = set()
    for index, text in enumerate(spec.unconstrained):
        with document.at("unconstrained", index):
            term = find_term(text, terms, variables)
            if len(term) < 2 or variables.has_covariate(term):
                raise SpecError(f'"{text}" is not an interaction of factors, so it has no cells to free. Remove it.')
            unconstrained.add(term)
    effects: dict[Term, Effect] = {}
    for path, formula in formulas.items():
        for term, grouping in formula.written:
            effect = _effect(term, term if term in unconstrained else grouping, variables)
            if effects.setdefault(term, effect) != effect:
                raise SpecError(
                    f'the term "{variables.label(term)}" is coded in two ways: as {effect_text(effect, variables)} '
                    f"here and as {effect_text(effects[term], variables)} before. A fixed factor has a free effect "
                    "for each level after a bar, and sums to zero elsewhere. Write the term one way throughout.",
                    document.place(*path),
                )
    return {term: effects[term] for term in terms}


def _effect(term: Term, grouping: Term, variables: Variables) -> Effect:
    # The intercept absorbs a main effect's mean, so there indicators and contrasts are the same model.
    indicators = variables.random_part(term) | (grouping if len(term) > 1 else frozenset())
    return Effect(
        contrasts=tuple(sorted(term.intersection(variables.factors) - indicators)),
        indicators=tuple(sorted(indicators)),
        covariates=tuple(sorted(term.intersection(variables.covariates))),
        random=variables.is_random(term),
    )


def effect_text(effect: Effect, variables: Variables) -> str:
    """The term as a formula that gives this coding."""
    grouping, rest = frozenset(effect.indicators), frozenset(effect.contrasts + effect.covariates)
    if not variables.fixed_part(grouping):
        return term_text(variables.ordered(grouping | rest))
    slope = f"0 + {term_text(variables.ordered(rest))}" if rest else "1"
    return f"({slope} | {term_text(variables.ordered(grouping))})"
