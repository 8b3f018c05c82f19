"""The profile of each tested term: the mean response at its levels and along its covariates, for a figure.

While the draws are made, only sums of coefficients are kept. They are pooled and summarised when a figure asks.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bfmix.codes import combine, representatives
from bfmix.inference.estimates.basis import AllModels, Basis, Scope
from bfmix.inference.estimates.binomial import mean_probability, random_variance
from bfmix.inference.estimates.observed import observed_cells
from bfmix.inference.estimates.summaries import summarise_draws
from bfmix.inference.fitting import Fitter
from bfmix.inference.identification import unidentified_terms
from bfmix.inference.tables.estimates import STATISTICS
from bfmix.jzs.cells import Cells
from bfmix.jzs.draws.posterior import Draws
from bfmix.jzs.draws.readout import Individuals, Readout
from bfmix.models.effects import Effect
from bfmix.models.terms import Term, varying_terms

MOST_PROFILES = 8  # all the terms of three crossed factors, and a covariate
MOST_LEVELS_ACROSS, MOST_LINES, MOST_PANELS = 40, 8, 12  # what one figure can hold
MOST_POOLED_CELLS = 500  # of all the fixed factors; a binomial response keeps the draws of each
COVARIATE_STEPS = 15  # enough for a band to look smooth
HELD_AT = {"mean - 1 SD": -1.0, "mean + 1 SD": 1.0}  # the values of a term's second and later covariates


@dataclass(frozen=True)
class Layout:
    """Where a term's means are read. Its points are its cells, each at every combination of the covariates' values."""

    term: Term
    variables: tuple[str, ...]  # the one along the x axis, the one that tells lines apart, and those of the panels
    cells: Mapping[str, np.ndarray]  # the codes of the cells that are read: the term's own, or finer ones to pool
    covariates: Mapping[str, np.ndarray]  # standardised; the first has its two ends, and changes slowest
    scope: Scope


@dataclass(frozen=True, eq=False)
class Profile:
    """One term's estimated means, in the response's units or as probabilities."""

    term: str
    variables: tuple[str, ...]  # as in `Layout`
    points: pd.DataFrame  # a column for each variable: ordered categories, or the numbers of a covariate on the x axis
    summary: pd.DataFrame  # for each point, the posterior's `STATISTICS` and the plain mean of its rows, `observed`
    conditional: bool  # whether the average is over only the models that have the term
    unidentified: bool


class ProfileReader:
    """Chooses the terms that get a profile, and reads what these need from each draw."""

    def __init__(self, basis: Basis, fitter: Fitter, conditional: bool) -> None:
        self._plan, self._fitter = basis.plan, fitter
        tested = _tested_terms(basis)
        layouts = [self._layout(term, basis.term_scope(term, conditional)) for term in tested]
        decided = {decision.inclusion for decision in self._plan.decisions}
        ranked = sorted(
            filter(self._fits, layouts), key=lambda each: (each.term not in decided, -basis.inclusion(each.term))
        )
        chosen = [layout.term for layout in ranked[:MOST_PROFILES]]
        self.layouts = [layout for layout in layouts if layout.term in chosen]
        self._left_out = tuple(self._plan.variables.label(term) for term in tested if term not in chosen)
        self._readouts = [self._readout(layout) for layout in self.layouts]
        effects = self._plan.effects.values()
        self._random_effects = [effect for effect in effects if effect.random and self._plan.recipe.is_binomial]
        # Each profile's rows of `values` are its own, and then the variances of the random effects.
        *own_rows, variances = np.split(
            np.arange(sum(map(len, self._readouts)) + len(self._random_effects)),
            np.cumsum([len(readout) for readout in self._readouts], dtype=int),
        )
        self.rows = [np.concatenate([rows, variances]) for rows in own_rows]
        self._rng = np.random.default_rng(0)

    def values(self, draws: Draws) -> np.ndarray:
        """What the profiles need, as (rows, draws)."""
        absent = np.zeros(len(draws))
        means = [readout.values(draws, self._rng) for readout in self._readouts]
        return np.vstack(
            [np.empty((0, len(draws))), *means, *(draws.g.get(each, absent) for each in self._random_effects)]
        )

    def profiles(self, values: Sequence[np.ndarray]) -> "Profiles":
        """The profiles, given each one's `rows` in all the draws of its scope."""
        unidentified = unidentified_terms(self._plan, self._fitter)
        labels = [self._plan.variables.label(layout.term) for layout in self.layouts]
        levels = {name: factor.levels for name, factor in self._fitter.dataset.factors.items()}
        shown = {name: factor.shown_levels for name, factor in self._fitter.dataset.factors.items()}
        return Profiles(
            tuple(zip(labels, self.layouts, values, strict=True)),
            self._left_out,
            frozenset(unidentified),
            self._fitter.design.cells,
            levels,
            shown,
            tuple(self._random_effects) if self._plan.recipe.is_binomial else None,
        )

    def _layout(self, term: Term, scope: Scope) -> Layout:
        variables, dataset, cells = self._plan.variables, self._fitter.dataset, self._fitter.design.cells
        between = dataset.between.get(self._plan.participant or "", ())
        covariates = variables.ordered(term.intersection(variables.covariates))
        factors = sorted(
            variables.ordered(term.difference(covariates)), key=lambda name: (-self._size(name), name in between)
        )
        values = [list(HELD_AT.values()) for _ in covariates]
        if covariates:
            values[0] = [cells.covariates[covariates[0]].min(), cells.covariates[covariates[0]].max()]
        combinations = dict(zip(covariates, np.array(list(itertools.product(*values))).T, strict=True))
        return Layout(term, (*covariates[:1], *factors, *covariates[1:]), self._cells(factors), combinations, scope)

    def _cells(self, factors: Sequence[str]) -> dict[str, np.ndarray]:
        """The cells that have rows. Probabilities are not linear, so for those the cells of all fixed factors."""
        cells = self._fitter.design.cells
        if self._plan.recipe.is_binomial:
            factors = [name for name in self._plan.variables.factors if name in cells.factors]
            sizes = [self._size(name) for name in factors]
            has_free_effects = any(effect.indicators and not effect.random for effect in self._plan.effects.values())
            if factors and not has_free_effects and math.prod(sizes) <= MOST_POOLED_CELLS:
                return dict(zip(factors, np.indices(sizes).reshape(len(sizes), -1), strict=True))
        members = representatives(cells.classes(factors))
        return {name: cells.factors[name][members] for name in factors}

    def _size(self, name: str) -> int:
        factors = self._fitter.dataset.factors
        return len(factors[name].levels) if name in factors else len(HELD_AT)

    def _fits(self, layout: Layout) -> bool:
        across, lines, *panels = [*map(self._size, layout.variables), 1]
        fits_figure = across <= MOST_LEVELS_ACROSS and lines <= MOST_LINES and math.prod(panels) <= MOST_PANELS
        return fits_figure and (not self._plan.recipe.is_binomial or _count(layout.cells) <= MOST_POOLED_CELLS)

    def _readout(self, layout: Layout) -> Readout:
        at_covariates = Individuals(_count(layout.covariates), covariates=layout.covariates)
        return self._fitter.reader.read(
            layout.cells, sparse.eye_array(_count(layout.cells), format="csr"), at_covariates
        )


@dataclass(frozen=True, eq=False)
class Profiles:
    """The draws behind the profiles, and their summaries."""

    draws: tuple[tuple[str, Layout, np.ndarray], ...]  # each term's label and layout, and its rows of values
    left_out: tuple[str, ...]  # tested terms that are too large for a figure, or beyond `MOST_PROFILES`
    unidentified: frozenset[str]
    cells: Cells
    levels: Mapping[str, tuple[str, ...]]  # of each factor, by code
    shown_levels: Mapping[str, tuple[str, ...]]
    random_effects: tuple[Effect, ...] | None  # over which probabilities are averaged; None for a normal response

    @cached_property
    def terms(self) -> list[Profile]:
        return [self._profile(*each) for each in self.draws]

    def _profile(self, label: str, layout: Layout, values: np.ndarray) -> Profile:
        cell_count, corner_count = _count(layout.cells), _count(layout.covariates)
        means, variances = np.split(values, [cell_count * corner_count])
        means = means.reshape(cell_count, corner_count, -1)
        covariates = {name: _between_ends(corners) for name, corners in layout.covariates.items()}
        own_cells = {name: codes for name, codes in layout.cells.items() if name in layout.term}
        classes = combine(own_cells.values(), cell_count)
        pooled = []
        for members in (classes == each for each in range(classes.max() + 1)):
            cell_means = (_between_ends(corners) if covariates else corners for corners in means[members])
            if self.random_effects is not None:
                g = dict(zip(self.random_effects, variances, strict=True))
                at = {name: steps[:, None] for name, steps in covariates.items()}
                variance = random_variance(g, self.levels, at)
                cell_means = (mean_probability(log_odds, variance) for log_odds in cell_means)
            pooled.append(summarise_draws(sum(cell_means, np.zeros(())) / members.sum(), bounded=True))

        own_cells = {name: codes[representatives(classes)] for name, codes in own_cells.items()}
        steps = _count(covariates)
        summary = pd.DataFrame(np.vstack(pooled), columns=STATISTICS.keys())
        summary["observed"] = observed_cells(self.cells, own_cells)[:, 0].repeat(steps)
        points = self._points(layout, own_cells, covariates)
        order = points[summary["observed"].notna()].sort_values(list(reversed(layout.variables))).index
        return Profile(
            label,
            layout.variables,
            points.loc[order].reset_index(drop=True),
            summary.loc[order].reset_index(drop=True),
            layout.scope != AllModels(),
            label in self.unidentified,
        )

    def _points(
        self, layout: Layout, cells: Mapping[str, np.ndarray], covariates: Mapping[str, np.ndarray]
    ) -> pd.DataFrame:
        """Each cell at each step of the covariates, by the names and in the units that people know."""
        columns: dict[str, Any] = {}
        for name, codes in cells.items():
            labels = np.array(self.levels[name], object)[codes].repeat(_count(covariates))
            columns[name] = pd.Categorical(labels, self.shown_levels[name], ordered=True)
        for name, steps in covariates.items():
            standardised, units = np.tile(steps, _count(cells)), self.cells.covariate_units[name]
            if name == layout.variables[0]:
                columns[name] = units.centre + units.spread * standardised
            else:
                columns[name] = pd.Categorical.from_codes((standardised > 0).astype(int), pd.Index(HELD_AT), True)
        return pd.DataFrame(columns)


def _tested_terms(basis: Basis) -> list[Term]:
    """The fixed terms that some models lack, or whose random slopes they lack. If there are none, all fixed terms."""
    variables = basis.plan.variables
    fixed = [term for term in variables.sorted(basis.terms) if not variables.is_random(term)]
    tested = set(map(variables.fixed_part, varying_terms([model.terms for model in basis.plan.models])))
    return [term for term in fixed if term in tested] or fixed


def _count(columns: Mapping[str, np.ndarray]) -> int:
    """The length of these columns. No column at all stands for one point."""
    return max(map(len, columns.values()), default=1)


def _between_ends(corners: np.ndarray) -> np.ndarray:
    """Even steps from the first half of the rows to the second. A mean is linear in each covariate."""
    low, high = np.split(corners, 2)
    return np.concatenate(np.linspace(low, high, COVARIATE_STEPS))
