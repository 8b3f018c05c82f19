"""The `contrasts` of a spec."""

import math
from collections.abc import Collection, Mapping

from bfmix.errors import SpecError
from bfmix.models.terms import Term, Variables
from bfmix.spec.document import SpecDocument
from bfmix.spec.names import check_among
from bfmix.spec.plan import Contrast
from bfmix.spec.schema import ContrastSection


def read_contrasts(
    sections: Mapping[str, ContrastSection], terms: Collection[Term], variables: Variables, document: SpecDocument
) -> tuple[Contrast, ...]:
    contrasts = []
    for name, section in sections.items():
        with document.at("contrasts", name):
            factors = _factors(section)
            by = tuple(section.by or ())
            mentioned = [*factors, *section.at, *by]
            for factor in mentioned:
                if factor in variables.covariates:
                    raise SpecError(f'"{factor}" is a covariate. To test its slope, write `covariate: {factor}`.')
                check_among(factor, variables.factors, "fixed factor")
                if not any(factor in term for term in terms):
                    raise SpecError(f'no model has the factor "{factor}", so it has no effect to contrast. Add it.')
                if mentioned.count(factor) > 1:
                    raise SpecError(f'the contrast uses "{factor}" twice. `at` and `by` take other factors.')
        if section.covariate:
            with document.at("contrasts", name, "covariate"):
                _check_covariate(section.covariate, terms, variables)
        if section.pairs and section.direction:
            message = "`pairs` takes no `direction`, since it does not say which level comes first. Give `weights`."
            raise SpecError(message, document.place("contrasts", name, "direction"))
        with document.at("contrasts", name, "weights"):
            weights = None if section.pairs else _weights(section.weights, factors)
        place = document.place("contrasts", name)
        contrasts.append(Contrast(name, factors, weights, section.at, by, section.covariate, section.direction, place))
    return tuple(contrasts)


def _check_covariate(covariate: str, terms: Collection[Term], variables: Variables) -> None:
    check_among(covariate, variables.covariates, "covariate")
    if not any(covariate in term and not variables.is_random(term) for term in terms):
        raise SpecError(f'no model has a fixed term with "{covariate}", so it has no slope to test. Add one.')


def _factors(section: ContrastSection) -> tuple[str, ...]:
    given = sum(map(bool, (section.factor, section.factors, section.pairs)))
    if section.covariate and not given and section.weights is None:
        return ()
    if given != 1 or (section.weights is None) != bool(section.pairs):
        raise SpecError(
            "a contrast needs `factor` with `weights`, `factors` with `weights`, or `pairs` alone. For a slope, give "
            "`covariate`."
        )
    single = section.factor or section.pairs
    return (single,) if single else tuple(section.factors)


def _weights(given: Mapping[str, float] | None, factors: tuple[str, ...]) -> dict[tuple[str, ...], float]:
    if given is None:  # a covariate's slope itself
        return {(): 1.0}
    weights = {}
    for text, weight in given.items():
        cell = tuple(level.strip() for level in (text.split(":") if len(factors) > 1 else [text]))
        if len(cell) != len(factors) or not all(cell):
            raise SpecError(f'"{text}" is not a cell. Give one level of each factor, in the order {":".join(factors)}.')
        if cell in weights:
            raise SpecError(f'"{text}" has two weights. Keep one.')
        weights[cell] = weight
    largest = max(map(abs, weights.values()), default=0)
    if largest == 0:
        raise SpecError("all the weights are 0. Give some levels positive weights and others negative ones.")
    total = math.fsum(weight / largest for weight in weights.values())
    if abs(total) > 1e-9:
        raise SpecError(f"the weights sum to {total * largest:.6g}. Make them sum to zero; write a third as 1/3.")
    return weights
