"""The candidate models of a spec, listed or generated, with their prior probabilities."""

from collections.abc import Mapping
from typing import Literal

from bfmix.errors import SpecError, listing
from bfmix.models.effects import MAX_EFFECTS
from bfmix.models.order import ordered_pairs
from bfmix.models.priors import ModelPrior, prior_probabilities
from bfmix.models.spaces import Space, space_models
from bfmix.models.terms import Model, Order, Term, Variables, varying_terms
from bfmix.spec.document import SpecDocument
from bfmix.spec.formulas import Formulas
from bfmix.spec.names import check_among, check_new_term, find_term
from bfmix.spec.schema import ModelPriorSection, ModelSection, Spec

_Terms = Mapping[str, frozenset[Term]]  # by model name


def read_space(spec: Spec, formulas: Formulas, document: SpecDocument) -> Space | None:
    if spec.space is None:
        return None
    always = frozenset(term for path, formula in formulas.items() if path[1] == "always" for term in formula.terms)
    full = always | formulas["space", "full"].terms
    if len(full) > MAX_EFFECTS:
        message = f"`full` and `always` have more than {MAX_EFFECTS} terms together. Leave some out."
        raise SpecError(message, document.place("space"))
    return Space(full, spec.space.rule, always, spec.space.test_intercepts)


def read_models(
    spec: Spec, formulas: Formulas, space: Space | None, variables: Variables, document: SpecDocument
) -> tuple[tuple[Model, ...], ModelPrior]:
    if space:
        with document.at("space"):
            terms = space_models(space, variables)
    else:
        terms = {name: formulas["models", name, "formula"].terms for name in spec.models}
    orders = {}
    seen: dict[tuple[frozenset[Term], Order | None], str] = {}
    for name, section in spec.models.items():
        with document.at("models", name):
            if not name.strip():
                raise SpecError("a model has an empty name. Give it one.")
            orders[name] = _read_order(name, section, terms[name], variables, document)
            twin = seen.setdefault((terms[name], orders[name]), name)
            if twin != name:
                raise SpecError(f'the models "{twin}" and "{name}" are identical. Remove or change one of them.')
    prior = _read_weights(spec, document) or _read_model_prior(spec.model_prior, terms, variables, document)
    with document.at("model_prior" if spec.model_prior else "models"):
        priors = prior_probabilities(prior, list(terms.values()), space.rule if space else "separate", variables)
    models = (Model(name, terms[name], p, orders.get(name)) for name, p in zip(terms, priors, strict=True))
    return tuple(models), prior


def _read_order(
    name: str, section: ModelSection, terms: frozenset[Term], variables: Variables, document: SpecDocument
) -> Order | None:
    if section.each is not None:
        with document.at("models", name, "each"):
            if not section.order:
                raise SpecError("`each` says for whom an order holds. Add `order`, as in {A: high > low}.")
            check_among(section.each, variables.random, "random factor")
    pairs = []
    for factor, chains in section.order.items():
        with document.at("models", name, "order", factor):
            check_among(factor, variables.factors, "fixed factor")
            for needed in frozenset([factor]), frozenset([factor, section.each or factor]):
                if needed not in terms:
                    label = variables.label(needed)
                    raise SpecError(f'the order of "{name}" needs the term "{label}". Add it to the formula.')
            pairs += [(factor, higher, lower) for higher, lower in ordered_pairs(chains)]
    return Order(tuple(sorted(pairs)), section.each) if pairs else None


def _read_weights(spec: Spec, document: SpecDocument) -> ModelPrior | None:
    weights = tuple(model.prior for model in spec.models.values() if model.prior is not None)
    if not weights:
        return None
    if spec.model_prior is not None:
        message = "the models have a `prior`, and the spec has a `model_prior`. Keep one of them."
        raise SpecError(message, document.place("model_prior"))
    if lacking := [name for name, model in spec.models.items() if model.prior is None]:
        message = f"no `prior` for {listing(lacking)}. Give it for every model or for none."
        raise SpecError(message, document.place("models", lacking[0]))
    return ModelPrior("weights", weights)


def _read_model_prior(
    section: ModelPriorSection | None, terms: _Terms, variables: Variables, document: SpecDocument
) -> ModelPrior:
    given = section.model_dump(exclude_none=True) if section else {}
    if section is None or not given:
        return ModelPrior()
    by_size: tuple[Literal["beta_binomial", "bernoulli", "wilson", "castillo"], ...]
    by_size = "beta_binomial", "bernoulli", "wilson", "castillo"
    for kind in by_size:
        if kind in given and len(given) > 1:
            raise SpecError(f"`model_prior` mixes {listing(given)}. Keep one kind.", document.place("model_prior"))
        if kind in given:
            return ModelPrior(kind, tuple(section.beta_binomial or [given[kind]]))
    if list(given) == ["relax"]:
        raise SpecError("`relax` loosens a heredity prior. Add `heredity: strong`.", document.place("model_prior"))
    varying = varying_terms(list(terms.values()))
    probabilities: dict[Term, float] = {}
    for text, probability in (section.terms or {}).items():
        with document.at("model_prior", "terms", text):
            term = find_term(text, varying, variables, "that differs between the models")
            probabilities[check_new_term(term, probabilities, variables)] = probability
    return ModelPrior("heredity", (), section.heredity or "strong", section.relax or 0.0, probabilities)
