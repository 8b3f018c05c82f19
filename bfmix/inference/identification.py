"""Terms that the design cannot identify, and the empty cells that cause this.

A term is unidentified if its columns add no rank to the intercept and its lower-order terms, as the interaction of a
2 x 2 with an empty cell. It still has a Bayes factor, but that only compares two priors on the lower-order effects.
"""

import math
from collections.abc import Collection, Iterator

import numpy as np

from bfmix.data.dataset import Dataset
from bfmix.errors import Place, SpecError, listing
from bfmix.inference.fitting import Fitter
from bfmix.jzs.design import Design
from bfmix.jzs.rank import added_rank
from bfmix.models.effects import Effect
from bfmix.models.terms import Term
from bfmix.spec.plan import Plan
from bfmix.spec.release import UNIDENTIFIED_REFUSED

MOST_CELLS_NAMED = 6
MOST_CELLS_SEARCHED = 10_000_000  # the table of a crossing takes a byte a cell
MOST_RANK_COUNTED = 200  # counting takes a regression for each degree of freedom


def unidentified_terms(plan: Plan, fitter: Fitter) -> tuple[str, ...]:
    """The labels of the terms that add no rank to their lower-order terms."""
    design = fitter.design
    return design.latest("unidentified", tuple(plan.effects), lambda: _find_unidentified(plan, design))


def unidentified_comparisons(plan: Plan, unidentified: Collection[str]) -> dict[str, list[str]]:
    """The comparisons whose sides differ only by unidentified terms, each with those terms."""
    terms = [term for term in plan.effects if plan.variables.label(term) in unidentified]
    if not terms:
        return {}
    models = {model.name: model for model in plan.models}
    empty_comparisons = {}
    for comparison in plan.comparisons:
        h1, h0 = ([models[name] for name in side if models[name].prior > 0] for side in (comparison.h1, comparison.h0))
        rest_h1, rest_h0 = ({(model.terms.difference(terms), model.order) for model in side} for side in (h1, h0))
        differing = [term for term in terms if len({term in model.terms for model in h1 + h0}) > 1]
        if differing and rest_h1 == rest_h0:
            empty_comparisons[comparison.name] = [plan.variables.label(term) for term in differing]
    return empty_comparisons


def require_identified_decisions(plan: Plan, fitter: Fitter) -> None:
    """Refuse a decision on an unidentified term, whether it names the term or a comparison that differs only by it."""
    if plan.release < UNIDENTIFIED_REFUSED:
        return
    unidentified = unidentified_terms(plan, fitter)
    comparisons = unidentified_comparisons(plan, unidentified)
    for decision in plan.decisions:
        if decision.inclusion and (label := plan.variables.label(decision.inclusion)) in unidentified:
            subject = f'"{label}"'
        elif decision.comparison in comparisons:
            subject = f"a comparison whose sides differ only by {listing(comparisons[decision.comparison])}"
        else:
            continue
        raise SpecError(
            f'decision "{decision.name}" is on {subject}, which these data cannot identify: it adds nothing to its '
            "lower-order terms, as when a cell is empty. Remove the decision; `bfmix check` then shows the cause.",
            plan.recipe.key_places.get("decisions", Place(plan.source)),
        )


def identification_warnings(plan: Plan, fitter: Fitter, explained: Collection[Term]) -> Iterator[str]:
    """The empty cells, and what they leave unidentified. The `explained` terms have a warning of their own."""
    dataset, design = fitter.dataset, fitter.design
    unidentified = unidentified_terms(plan, fitter)
    labels = {term: plan.variables.label(term) for term in plan.effects}
    crossings = [term for term in _incomplete_terms(plan, design) if term <= set(plan.variables.factors)]
    yield from _empty_cell_warnings(plan, dataset, design, crossings)
    if lost := [label for term, label in labels.items() if label in unidentified and term not in explained]:
        yield (
            f"Not identified: {listing(lost)}. In these data such a term adds nothing to its lower-order terms, so its "
            "Bayes factor only compares two priors on those and is no evidence for or against it. Leave it out."
        )
    for term in crossings:
        freedom = math.prod(design.cells.levels[name] - 1 for name in term)
        if labels[term] not in unidentified and freedom <= MOST_RANK_COUNTED:
            rank = added_rank(design, plan.effects[term], _lower_effects(plan, term), freedom)
            if rank < freedom:
                yield (
                    f'"{labels[term]}" is only partly identified: empty cells leave {rank} of its {freedom} degrees of '
                    "freedom. Its Bayes factor is about the cells that have rows."
                )
    for name, terms in unidentified_comparisons(plan, unidentified).items():
        yield f'The comparison "{name}" is not identified: its sides differ only by {listing(terms)}.'


def _lower_effects(plan: Plan, term: Term) -> list[Effect]:
    return [effect for lower, effect in plan.effects.items() if lower < term]


def _incomplete_terms(plan: Plan, design: Design) -> list[Term]:
    """The interactions that have a covariate or an empty cell, low orders first. All other terms are identified."""
    complete: list[Term] = []
    incomplete: list[Term] = []
    for term in sorted(plan.effects, key=len, reverse=True):
        if len(term) == 1 or any(term < crossing for crossing in complete):
            continue
        if not plan.effects[term].covariates and _is_complete(design, term):
            complete.append(term)
        else:
            incomplete.append(term)
    return list(plan.variables.sorted(incomplete))


def _is_complete(design: Design, factors: Term) -> bool:
    return design.cells.classes(factors).max() + 1 == math.prod(design.cells.levels[name] for name in factors)


def _find_unidentified(plan: Plan, design: Design) -> tuple[str, ...]:
    labels = []
    for term in _incomplete_terms(plan, design):
        effect, lower = plan.effects[term], _lower_effects(plan, term)
        lower_columns = 1 + sum(design.codings[other].count for other in lower)
        if not effect.covariates and design.codings[effect].group_count > lower_columns:
            continue  # each group has a dimension of its own, which is too many for the lower-order terms to span
        if not added_rank(design, effect, lower, most=1):
            labels.append(plan.variables.label(term))
    return tuple(labels)


def _empty_cell_warnings(plan: Plan, dataset: Dataset, design: Design, crossings: list[Term]) -> Iterator[str]:
    """A cell is named once, in the lowest crossing in which it is empty."""
    empty_cells: dict[Term, np.ndarray] = {}
    for term in crossings:
        names = plan.variables.ordered(term)
        shape = [design.cells.levels[name] for name in names]
        if math.prod(shape) > MOST_CELLS_SEARCHED:
            continue
        empty = np.ones(shape, bool)
        empty[tuple(design.cells.factors[name] for name in names)] = False
        unnamed = empty.copy()
        for lower, lower_empty in empty_cells.items():
            if lower < term:
                unnamed &= ~np.expand_dims(lower_empty, [axis for axis, name in enumerate(names) if name not in lower])
        empty_cells[term] = empty
        if count := int(unnamed.sum()):
            first = zip(*np.unravel_index(np.flatnonzero(unnamed)[:MOST_CELLS_NAMED], shape), strict=True)
            cells = [_cell_text(dataset, names, codes) for codes in first]
            if count > len(cells):
                cells.append(f"and {count - len(cells):,} more")
            how_many = "an empty cell" if count == 1 else f"{count:,} empty cells"
            yield f'"{plan.variables.label(term)}" has {how_many}: {"; ".join(cells)}.'


def _cell_text(dataset: Dataset, names: tuple[str, ...], codes: tuple[int, ...]) -> str:
    return ", ".join(f"{name} = {dataset.factors[name].levels[code]}" for name, code in zip(names, codes, strict=True))
