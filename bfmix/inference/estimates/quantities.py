"""What is estimated: effects, means, individual effects and sources of variation, each a function of a draw."""

import itertools
import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from bfmix.codes import representatives
from bfmix.inference.contrasts.directions import reversed_factors
from bfmix.inference.estimates.observed import observed_cells
from bfmix.inference.fitting import Fitter
from bfmix.jzs.draws.posterior import Draws
from bfmix.jzs.draws.readout import POPULATION, Readout, stacked
from bfmix.models.terms import Term
from bfmix.spec.plan import Plan

MOST_WEIGHTS = 20_000_000  # cells times quantities of one term
MOST_QUANTITIES = 50_000
GRAND_MEAN, RESIDUAL, FIXED_R2, WHOLE_R2 = "grand mean", "residual", "fixed terms", "all terms"


@dataclass(frozen=True)
class QuantityGroup:
    """The quantities of one term in one table."""

    table: str
    labels: pd.DataFrame  # a row for each quantity
    term: Term | None = None  # the term on whose inclusion they can be made conditional
    covariate_sd: float = 1.0  # divide a slope by this to get it per unit of the covariate
    is_mean: bool = False  # whether the grand mean is taken off before standardising
    model: int | None = None  # the one model under which they are estimated, whatever is asked of the rest
    readout: Readout | None = None  # their weights on the coefficients, if they are linear in them
    standardised: bool = True  # whether they are also given in residual SDs
    link: Callable[[np.ndarray, Draws], np.ndarray] | None = None  # from the readout's values to theirs
    bounded: bool = False  # whether their range is finite, so that they always have a mean and an SD


@dataclass(frozen=True)
class Differences:
    """The effects of a term, as weighted sums of its cells."""

    names: list[str]
    cells: dict[str, np.ndarray]  # each cell's level of each factor
    weights: np.ndarray  # (effects, cells)


class Quantities:
    """Everything that is computed from each draw, in groups.

    The quantities are numbered through the groups in turn. The first is the grand mean, and the last any residual SD.
    """

    def __init__(self, plan: Plan, fitter: Fitter, terms: Collection[Term], contrasts: Sequence[QuantityGroup]) -> None:
        self._plan, self._variables = plan, plan.variables
        self._design, self._reader = fitter.design, fitter.reader
        self._levels = {name: factor.levels for name, factor in fitter.dataset.factors.items()}
        self._all_factors = fitter.dataset.factors
        self._reversed = reversed_factors(plan, fitter.dataset)
        self._terms = self._variables.sorted(terms)
        self._random_terms = [term for term in self._terms if self._variables.is_random(term)]
        self._fixed_factors = frozenset(self._variables.factors).intersection(self._design.cells.factors)
        self.omitted: list[str] = []  # terms with too many quantities

        linear = self._linear_groups(contrasts)
        self._readout = stacked([group.readout for group in linear if group.readout is not None])
        self.groups = [*linear, *self._variation()]
        ends = np.cumsum([len(group.labels) for group in self.groups])
        self.rows = np.split(np.arange(ends[-1]), ends[:-1])  # the numbers of each group's quantities
        self.count = int(ends[-1])

    def values(self, draws: Draws, rng: np.random.Generator) -> np.ndarray:
        """The value of each quantity in each draw, in the response's units and per SD of any covariates."""
        values = np.vstack([self._readout.values(draws, rng), *self._variation_values(draws)])
        for group, rows in zip(self.groups, self.rows, strict=True):
            if group.link:
                values[rows] = group.link(values[rows], draws)
        return values

    def _linear_groups(self, contrasts: Sequence[QuantityGroup]) -> list[QuantityGroup]:
        """The groups that are read off the coefficients."""
        return [*self._means(), *self._effects(), *self._individuals(), *contrasts]

    def _variation_values(self, draws: Draws) -> list[np.ndarray]:
        """The values of the groups of `_variation`."""
        return [self._r_squared(draws), *self._random_sds(draws), draws.sigma]

    def _random_sds(self, draws: Draws) -> list[np.ndarray]:
        return [
            self._sd_ratio(term) * np.sqrt(draws.g.get(self._plan.effects[term], 0.0)) * draws.sigma
            for term in self._random_terms
        ]

    @cached_property
    def _moments(self) -> list[tuple[np.ndarray, sparse.csr_array, sparse.csr_array]]:
        """Those of the fixed effects' columns, and of all columns."""
        fixed = [columns for effect, columns in self._design.columns.items() if not effect.random]
        return [self._column_moments(each) for each in (fixed, list(self._design.columns.values()))]

    def _column_moments(self, effects: Sequence[np.ndarray]) -> tuple[np.ndarray, sparse.csr_array, sparse.csr_array]:
        """The columns of some effects, with their mean products and their means over the rows.

        The products are folded into their upper triangle, which gives the same quadratic form for half the work.
        """
        columns, gram, rows = np.concatenate([np.zeros(0, int), *effects]), self._design.gram, self._design.cells.rows
        products = gram[columns][:, columns] / rows
        return (
            columns,
            sparse.csr_array(sparse.triu(products) + sparse.triu(products, 1)),
            gram[[-2]][:, columns] / rows,
        )

    def _r_squared(self, draws: Draws) -> np.ndarray:
        """The variance of the fitted values over that plus the residual variance: of the fixed terms, and of all."""
        variances = []
        for columns, products, means in self._moments:
            effects = draws.vector[columns] / draws.sigma
            variances.append(np.einsum("cd,cd->d", effects, products @ effects) - (means @ effects)[0] ** 2)
        return np.maximum(variances, 0) / (variances[1] + 1)

    def _means(self) -> Iterator[QuantityGroup]:
        """The grand mean, the marginal means of each term of fixed factors, and the means of the observed cells."""
        cells = self._design.cells
        fixed = self._fixed_factors
        terms = self._variables.sorted({frozenset(), fixed, *(term for term in self._terms if term <= fixed)})
        for term in sorted(terms, key=len):
            factors, classes = self._variables.ordered(term), cells.classes(term)
            members = representatives(classes)
            ranks = (self._all_factors[name].ranks[cells.factors[name][members]] for name in reversed(factors))
            order = np.lexsort([members, *ranks])
            if not self._admit(term, len(order), 1):
                continue
            wanted = {name: cells.factors[name][members[order]] for name in factors}
            labels = {
                "term": self._variables.label(term) or GRAND_MEAN,
                "level": self._cell_names(wanted) or [""],
                "rows": np.bincount(classes, cells.counts)[order].astype(int),
                "observed": observed_cells(cells, wanted)[:, 0],
            }
            readout = self._reader.read(wanted, sparse.eye_array(len(order), format="csr"))
            modelled = term if term in self._terms else None
            yield QuantityGroup("means", pd.DataFrame(labels), modelled, is_mean=True, readout=readout)

    def _effects(self) -> Iterator[QuantityGroup]:
        for term in self._terms:
            factors, slope = self._factors(term), self._covariates(term)
            size = self._cell_count(factors)
            # Free effects of an incomplete crossing, as in nesting, have no interaction contrasts.
            coding = self._design.codings[self._plan.effects[term]]
            complete = coding.group_count == self._cell_count(coding.effect.indicators)
            if term not in self._random_terms and complete and self._admit(term, size, size):
                effects = self._differences(factors, slope)
                labels = pd.DataFrame({"term": self._variables.label(term), "level": effects.names})
                readout = self._reader.read(effects.cells, effects.weights, POPULATION, slope, only=factors)
                yield QuantityGroup("effects", labels, term, self._covariate_sd(term), readout=readout)

    def _individuals(self) -> Iterator[QuantityGroup]:
        """For each random term, the whole effect of each of its units: what all share plus their own departure."""
        seen, total = set(), 0
        for term in self._random_terms:
            grouping = self._variables.ordered(self._variables.random_part(term))
            units = self._reader.units(grouping)
            within = term.difference(units.factors, units.covariates)
            factors, slope = self._factors(within), self._covariates(within)
            size = self._cell_count(factors)
            if (grouping, within) in seen or not self._admit(term, total + units.count * size, size):
                continue
            seen.add((grouping, within))
            effects = self._differences(factors, slope)
            total += units.count * len(effects.names)
            observed = effects.weights @ observed_cells(self._design.cells, effects.cells, grouping, slope)
            labels = {
                "term": self._variables.label(within.union(grouping)),
                "level": np.repeat(np.array(effects.names, object), units.count),
                "unit": self._cell_names({name: units.factors[name] for name in grouping}) * len(effects.names),
                "observed": observed.ravel(),
            }
            readout = self._reader.read(effects.cells, effects.weights, units, slope, only=factors)
            yield QuantityGroup(
                "individuals", pd.DataFrame(labels), term, self._covariate_sd(within), not within, readout=readout
            )

    def _variation(self) -> Iterator[QuantityGroup]:
        yield QuantityGroup("r_squared", pd.DataFrame({"term": [FIXED_R2, WHOLE_R2]}), standardised=False)
        yield from self._random_sd_groups()
        yield QuantityGroup("variation", pd.DataFrame({"term": [RESIDUAL]}))

    def _random_sd_groups(self) -> Iterator[QuantityGroup]:
        for term in self._random_terms:
            labels = pd.DataFrame({"term": [self._variables.label(term)]})
            yield QuantityGroup("variation", labels, term, self._covariate_sd(term))

    def _differences(self, factors: Sequence[str], slope: Sequence[str]) -> Differences:
        """The effects of some factors, crossed with each other."""
        names = [["slope"]] if slope else []
        weights: np.ndarray = np.ones((1, 1))
        for factor in factors:
            factor_names, factor_weights = self._main_effects(factor)
            if len(factors) > 1 or slope:
                factor_names = [f"({name})" for name in factor_names]
            names.append(factor_names)
            weights = np.kron(weights, factor_weights)
        crossed_names = [" x ".join(crossed) or "mean" for crossed in itertools.product(*names)]
        return Differences(crossed_names, self._crossing(factors), weights)

    def _crossing(self, factors: Sequence[str]) -> dict[str, np.ndarray]:
        """Every combination of these factors' levels as they are shown, with the last factor changing fastest."""
        codes = np.meshgrid(*(self._all_factors[name].shown for name in factors), indexing="ij")
        return {name: levels.ravel() for name, levels in zip(factors, codes, strict=True)}

    def _main_effects(self, factor: str) -> tuple[list[str], np.ndarray]:
        """Names and weights: the difference between two levels, or each of more levels less the mean of all."""
        levels = self._all_factors[factor].shown_levels
        if len(levels) > 2:
            return [f"{level} - mean" for level in levels], np.eye(len(levels)) - 1 / len(levels)
        if factor in self._reversed:
            return [f"{levels[0]} - {levels[1]}"], np.array([[1.0, -1.0]])
        return [f"{levels[1]} - {levels[0]}"], np.array([[-1.0, 1.0]])

    def _sd_ratio(self, term: Term) -> float:
        """The SD of a random term's effects, as `_main_effects` defines them, over that of its coefficients."""
        counts = [len(self._levels[name]) for name in self._plan.effects[term].contrasts]
        return math.sqrt(math.prod(2 if count == 2 else 1 - 1 / count for count in counts))

    def _factors(self, term: Term) -> tuple[str, ...]:
        return self._variables.ordered(term.intersection(self._variables.factors))

    def _covariates(self, term: Term) -> tuple[str, ...]:
        return self._variables.ordered(term.intersection(self._variables.covariates))

    def _covariate_sd(self, term: Term) -> float:
        return math.prod(self._design.cells.covariate_units[name].spread for name in self._covariates(term))

    def _cell_count(self, factors: Sequence[str]) -> int:
        return math.prod(len(self._levels[name]) for name in factors)

    def _cell_names(self, cells: Mapping[str, np.ndarray]) -> list[str]:
        columns = ([self._levels[name][code] for code in codes.tolist()] for name, codes in cells.items())
        return list(map(":".join, zip(*columns, strict=True)))

    def _admit(self, term: Term, quantities: int, cells: int) -> bool:
        """Whether a term's quantities are few enough. If not, it is noted as omitted."""
        admitted = quantities <= MOST_QUANTITIES and quantities * cells <= MOST_WEIGHTS
        if not admitted and self._variables.label(term) not in self.omitted:
            self.omitted.append(self._variables.label(term))
        return admitted
