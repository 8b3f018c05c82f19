"""Terms that these data cannot tell apart from each other or from the noise. The audit informs; it drops nothing."""

import math
from collections.abc import Iterator, Sequence
from functools import cache

import pandas as pd

from bfmix.data.dataset import Dataset
from bfmix.errors import listing
from bfmix.inference.fitting import Fitter, effect_label
from bfmix.inference.identification import identification_warnings
from bfmix.jzs.design import Design
from bfmix.models.audit import poor_specification
from bfmix.models.terms import Term
from bfmix.spec.plan import Plan


def data_warnings(plan: Plan, fitter: Fitter) -> tuple[str, ...]:
    """The warnings about what these rows cannot show."""
    dataset, design = fitter.dataset, fitter.design
    between_slopes = dict(_between_slopes(plan, dataset))
    return (
        *_unreplicated(plan, dataset),
        *between_slopes.values(),
        *identification_warnings(plan, fitter, explained=between_slopes),
        *_confounded(plan, dataset, design, explained=set(between_slopes)),
    )


def specification_audit(plan: Plan, dataset: Dataset | None) -> dict[str, tuple[str, ...]]:
    """The poorly specified models with their reasons, given what the data can show."""
    if dataset is None:
        return poor_specification(plan.models, plan.variables)

    @cache
    def unreplicated(slope: Term) -> bool:
        return _one_row_a_cell(dataset, [name for name in plan.variables.ordered(slope) if name in dataset.factors])

    return poor_specification(plan.models, plan.variables, dataset.between, unreplicated)


def cell_counts(dataset: Dataset, factors: Sequence[str]) -> pd.Series:
    """The rows in each observed cell, indexed by the factors' codes in order."""
    return pd.DataFrame({name: dataset.factors[name].codes for name in factors}).groupby(list(factors)).size()


def possible_cells(dataset: Dataset, factors: Sequence[str]) -> int:
    return math.prod(len(dataset.factors[name].levels) for name in factors)


def _one_row_a_cell(dataset: Dataset, factors: Sequence[str]) -> bool:
    rows = dataset.observations
    return possible_cells(dataset, factors) >= rows and len(cell_counts(dataset, factors)) == rows


def _unreplicated(plan: Plan, dataset: Dataset) -> Iterator[str]:
    labels = [
        plan.variables.label(term)
        for term, effect in plan.effects.items()
        if effect.factors and _one_row_a_cell(dataset, effect.factors)
    ]
    if labels and plan.recipe.is_binomial:
        yield (
            f"There is one trial in each cell of {listing(labels)}, so the data cannot tell it from chance and its "
            "Bayes factor mostly reflects the prior. Leave the term out."
        )
    elif labels:
        yield (
            f"There is one row in each cell of {listing(labels)}, so the data cannot tell it from residual noise and "
            "its Bayes factor mostly reflects the prior. Use unaggregated trials, or leave the term out."
        )


def _between_slopes(plan: Plan, dataset: Dataset) -> Iterator[tuple[Term, str]]:
    for term, effect in plan.effects.items():
        slopes = effect.contrasts + effect.covariates
        for group in plan.variables.ordered(plan.variables.random_part(term)):
            if constant := [name for name in slopes if name in dataset.between.get(group, ())]:
                yield (
                    term,
                    f'"{plan.variables.label(term)}" is a slope of {listing(constant)}, which does not vary within '
                    f'"{group}", so the data cannot show how its effect differs from one "{group}" to another. '
                    "Consider leaving the term out.",
                )
                break


def _confounded(plan: Plan, dataset: Dataset, design: Design, explained: set[Term]) -> Iterator[str]:
    effects = {term: effect for term, effect in plan.effects.items() if term not in explained}
    twins = [[effect for effect in effects.values() if effect in group] for group in design.aliases]
    for group in twins:
        if len(group) > 1:
            labels = listing(effect_label(plan, effect) for effect in group)
            yield f"The terms {labels} are the same in these data, so only their priors tell them apart."
    for term, effect in effects.items():
        hosts = [
            plan.variables.label(other)
            for other, host in effects.items()
            if not _spanned_by_design(term, other, dataset)
            and not any(effect in group and host in group for group in twins)
            and design.confounded(effect, host)
        ]
        if hosts:
            yield (
                f'"{plan.variables.label(term)}" is confounded with {listing(hosts)}. The data cannot separate them, '
                "so its Bayes factor depends strongly on the prior scales."
            )


def _spanned_by_design(term: Term, host: Term, dataset: Dataset) -> bool:
    """As a fixed effect lies within its own slope, and a between-participants factor within the participants."""
    return term <= host.union(*(dataset.between.get(name, ()) for name in host))
