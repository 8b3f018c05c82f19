"""From a fit to every table of estimates."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from bfmix.errors import listing
from bfmix.inference.contrasts.evidence import contrast_warnings
from bfmix.inference.contrasts.placement import place_contrasts
from bfmix.inference.estimates.basis import AllModels, Basis, Scope, draw_count
from bfmix.inference.estimates.binomial import BinomialQuantities
from bfmix.inference.estimates.contrasts import contrast_group, contrast_tests
from bfmix.inference.estimates.model_average import ModelAverage, allot, needed_draws, sample
from bfmix.inference.estimates.profiles import ProfileReader, Profiles
from bfmix.inference.estimates.quantities import Quantities, QuantityGroup
from bfmix.inference.estimates.residuals import Residuals, residuals
from bfmix.inference.estimates.tables import TABLES, draws_frame, group_table, joined, with_notes
from bfmix.inference.fitting import Fit, Fitter, Progress, counter
from bfmix.inference.identification import unidentified_terms
from bfmix.parallel import one_blas_thread, threads
from bfmix.spec.plan import Plan


@dataclass(frozen=True, eq=False)
class Estimates:
    """The posterior summaries of one analysis."""

    samples: int
    models: pd.DataFrame  # those that got draws
    tables: Mapping[str, pd.DataFrame]  # one for each of `TABLES`
    residuals: Residuals | None  # None for a binomial response
    profiles: Profiles  # the means of each tested term, for figures
    draws: Callable[[], pd.DataFrame]  # builds the table of the joint draws, which is large
    warnings: tuple[str, ...]
    imprecision: tuple[str, ...]  # a message for each kind of number that missed the tolerance


def estimate_tables(
    plan: Plan,
    fitter: Fitter,
    fit: Fit,
    *,
    conditional: bool = False,
    named_model: bool = False,
    samples: int | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Estimates:
    """Draw from the posterior, averaged over the plan's models, and summarise the draws.

    With `conditional`, each term's estimates average over only the models that have it. `named_model` says that the
    user has cut the plan down to one model, so that no term has a probability of inclusion.
    """
    basis = Basis(plan, fit)
    contrasts = place_contrasts(plan, fitter, basis.ranking.tolist())
    tests = contrast_tests(basis, fitter, contrasts, jobs)
    binomial = plan.recipe.is_binomial
    quantities_type = BinomialQuantities if binomial else Quantities
    quantities = quantities_type(
        plan, fitter, basis.terms, [contrast_group(contrast, fitter) for contrast in contrasts]
    )

    scopes = [basis.scope(group, conditional) for group in quantities.groups]
    log_weights = {scope: basis.log_weights(scope) for scope in dict.fromkeys([AllModels(), *scopes])}
    count = draw_count(samples, basis, list(log_weights.values()), fitter.design.gram.shape[0], quantities.count)
    averages = {
        scope: ModelAverage(allot(weights, count), _wanted_rows(quantities, scopes, scope))
        for scope, weights in log_weights.items()
    }
    reader = ProfileReader(basis, fitter, conditional)
    wanted = list(averages.values())
    for layout, rows in zip(reader.layouts, reader.rows, strict=True):
        wanted.append(ModelAverage(allot(basis.log_weights(layout.scope), count), quantities.count + rows))
    advance = counter(progress, int(needed_draws(wanted).sum()))
    with one_blas_thread(), threads(jobs):  # the number of BLAS's own threads would change the rounding
        sampled, coefficients = sample(plan, fitter, quantities, reader.values, wanted, advance)
    values = dict(zip(averages, sampled[: len(averages)], strict=True))

    group_tables: dict[str, list[pd.DataFrame]] = {name: [] for name in TABLES}
    for group, rows, scope in zip(quantities.groups, quantities.rows, scopes, strict=True):
        average = averages[scope]
        with threads(jobs):
            table = group_table(group, values[scope], np.searchsorted(average.rows, rows), average.counts)
        group_tables[group.table].append(table.assign(**_basis_columns(basis, group, scope, named_model)))
    tables = {name: joined(name, each, plan) for name, each in group_tables.items()}
    unidentified = unidentified_terms(plan, fitter)
    for name in "effects", "odds_ratios", "variation", "individuals":
        tables[name]["unidentified"] = tables[name]["term"].isin(unidentified)
    tables["contrasts"] = pd.concat([tables["contrasts"], tests], axis=1)

    counts, names = averages[AllModels()].counts, [model.name for model in plan.models]
    warnings = [*basis.warnings(), *contrast_warnings(contrasts)]
    if quantities.omitted:
        warnings.append(f"Some estimates are left out, since they are too many: {listing(quantities.omitted)}.")
    return Estimates(
        count,
        basis.table(counts),
        {name: with_notes(table) for name, table in tables.items()},
        None if binomial else residuals(fitter.dataset, fitter.design, coefficients),
        reader.profiles(sampled[len(averages) :]),
        partial(draws_frame, names, counts, quantities.groups, values[AllModels()]),
        tuple(warnings),
        tuple(_imprecision(basis, counts, tables["contrasts"])),
    )


def _wanted_rows(quantities: Quantities, scopes: Sequence[Scope], scope: Scope) -> np.ndarray:
    """All the quantities for the overall average. For any other, those in its scope and the two that standardise."""
    if scope == AllModels():
        return np.arange(quantities.count)
    in_scope = [rows for rows, other in zip(quantities.rows, scopes, strict=True) if other == scope]
    grand_mean, residual_sd = 0, quantities.count - 1
    return np.concatenate([[grand_mean], *in_scope, [residual_sd]])


def _basis_columns(basis: Basis, group: QuantityGroup, scope: Scope, named_model: bool) -> dict[str, str | float]:
    """What a group's rows are averaged over, and the posterior probability of their term."""
    if group.model is not None:  # a contrast names its model instead
        return {}
    if named_model:
        return {"average": "one model", "inclusion": math.nan}
    return {
        "average": "all models" if scope == AllModels() else "models with the term",
        "inclusion": math.nan if group.term is None else basis.inclusion(group.term),
    }


def _imprecision(basis: Basis, counts: np.ndarray, contrasts: pd.DataFrame) -> Iterator[str]:
    plan = basis.plan
    missed = (counts > 0) & (basis.fit.fitted_error > plan.tolerance) & (len(plan.models) > 1)
    for what, names in (
        ("the weights of the models", [plan.models[k].name for k in np.flatnonzero(missed)]),
        ("the Bayes factors of the contrasts", contrasts["name"][contrasts["imprecise"]].unique().tolist()),
    ):
        if names:
            yield f"Not computed to the tolerance of {plan.tolerance:g}: {what} {listing(names)}."
