"""Which models rest on a coincidence, by the arguments of Rouder, Schnuerch, Haaf and Morey."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache

from bfmix.models.terms import Model, Term, Variables


def poor_specification(
    models: Sequence[Model],
    variables: Variables,
    between: Mapping[str, Collection[str]] | None = None,
    unreplicated: Callable[[Term], bool] = lambda slope: False,
) -> dict[str, tuple[str, ...]]:
    """The name of each poorly specified model, with the reasons.

    `between` gives, for a random factor, the predictors that are constant within its levels. Where that is not
    known, an effect counts as one that could differ between the levels only if some model lets it.
    No model is faulted for lacking an `unreplicated` slope, which the data cannot tell from noise.
    """
    terms = variables.sorted(frozenset[Term]().union(*(model.terms for model in models)))
    needs = {term: needed for term in terms if (needed := _needed_fixed_terms(term, variables))}
    slopes = list(_expected_slopes(terms, variables, between or {}, unreplicated))

    @cache
    def lacks(term: Term, missing: frozenset[Term]) -> str:
        names = ", ".join(variables.label(lower) for lower in variables.sorted(missing))
        if variables.is_random(term):
            return f"the slope {variables.label(term)} without its mean effect {names}"
        kind = "main effect" if all(len(lower) == 1 for lower in missing) else "lower-order term"
        return f"the interaction {variables.label(term)} without its {kind}{'s' * (len(missing) > 1)} {names}"

    poor = {}
    for model in models:
        has = model.terms
        reasons = [lacks(term, needed - has) for term, needed in needs.items() if term in has and not needed <= has]
        reasons += [reason for term, any_of, reason in slopes if term in has and has.isdisjoint(any_of)]
        if reasons:
            poor[model.name] = tuple(reasons)
    return poor


def _needed_fixed_terms(term: Term, variables: Variables) -> frozenset[Term]:
    fixed = variables.fixed_part(term)
    if fixed != term:
        return frozenset([fixed] if fixed else [])
    if len(term) == 1:
        return frozenset()
    # The orders in between are found missing when the next lower terms are checked in their turn.
    return frozenset(lower for name in term for lower in (frozenset([name]), term - {name}))


def _expected_slopes(
    terms: Sequence[Term],
    variables: Variables,
    between: Mapping[str, Collection[str]],
    unreplicated: Callable[[Term], bool],
) -> Iterator[tuple[Term, frozenset[Term], str]]:
    """Each fixed term, the slopes of which any one frees it for a random factor's levels, and the reason otherwise."""
    for group in variables.random:
        grouped = [term for term in terms if variables.random_part(term) == {group}]
        constant = between.get(group, ())
        for term in terms:
            within = term.difference(constant)
            if variables.is_random(term) or not within or not grouped:
                continue
            any_of = frozenset(slope for slope in grouped if slope.difference(constant) == within | {group})
            if (any_of or group in between) and not unreplicated(within | {group}):
                slope = variables.label(within | {group})
                reason = f"the effect {variables.label(term)} forced to be the same for every {group} (no {slope})"
                yield term, any_of, reason
