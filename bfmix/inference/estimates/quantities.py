"""What is estimated: effects, means, individual effects and sources of variation, each a function of a draw."""

import itertools
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from bfmix.codes import representatives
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
class Block:
    """The quantities of one term in one table."""

    table: str
    labels: pd.DataFrame
    given: Term | None = None  # the term on whose inclusion they can be made conditional
    per: float = 1.0  # a slope per SD of its covariates, over this, is per unit
    is_mean: bool = False  # whether the grand mean is taken off before standardising
    model: int | None = None  # the one model under which they are estimated, whatever is asked of the rest
    readout: Readout | None = None  # if they are linear in the coefficients


class Quantities:
    """Their rows are those of the `blocks` in turn. The first is the grand mean, and the last the residual SD."""

    def __init__(self, plan: Plan, fitter: Fitter, terms: Collection[Term], contrasts: Sequence[Block]) -> None:
        self._plan, self._variables, self._reader = plan, plan.variables, fitter.reader
        self._design, self._levels = fitter.design, {name: f.levels for name, f in fitter.dataset.factors.items()}
        self._terms = self._variables.sorted(terms)
        self._random = [term for term in self._terms if self._variables.is_random(term)]
        self.omitted: list[str] = []  # terms with too many quantities
        linear = [*self._means(), *self._effects(), *self._individuals(), *contrasts]
        self._readout = stacked([block.readout for block in linear if block.readout is not None])
        self.blocks = [*linear, *self._variation()]
        ends = np.cumsum([len(block.labels) for block in self.blocks])
        self.rows = np.split(np.arange(ends[-1]), ends[:-1])
        self.count = int(ends[-1])

        gram, columns = self._design.gram, self._design.columns
        fixed = np.concatenate([np.zeros(0, int), *(own for effect, own in columns.items() if not effect.random)])
        every, rows = np.arange(gram.shape[0] - 2), self._design.cells.rows
        self._moments = [(own, gram[own][:, own] / rows, gram[[-2]][:, own] / rows) for own in (fixed, every)]

    def values(self, draws: Draws, rng: np.random.Generator) -> np.ndarray:
        """(quantities, draws), in the response's units and per SD of any covariates."""
        explained, sigma = [], draws.sigma
        for own, squares, means in self._moments:
            effects = draws.vector[own] / sigma
            explained.append(np.einsum("cd,cd->d", effects, squares @ effects) - (means @ effects)[0] ** 2)
        roots = [
            self._norm(term) * np.sqrt(draws.g.get(self._plan.effects[term], 0.0)) * sigma for term in self._random
        ]
        r_squared = np.maximum(explained, 0) / (explained[1] + 1)
        return np.vstack([self._readout.values(draws, rng), r_squared, *roots, sigma])

    def _means(self) -> Iterator[Block]:
        """The grand mean, the marginal means of each term of fixed factors, and the means of the observed cells."""
        fixed = frozenset(self._variables.factors).intersection(self._design.cells.factors)
        terms = self._variables.sorted({frozenset(), fixed, *(term for term in self._terms if term <= fixed)})
        for term in sorted(terms, key=len):
            factors, classes = self._variables.ordered(term), self._design.cells.classes(term)
            members = representatives(classes)
            order = np.lexsort([members, *(self._design.cells.factors[name][members] for name in reversed(factors))])
            cells = {name: self._design.cells.factors[name][members[order]] for name in factors}
            if self._fits(term, len(order), 1):
                labels = {
                    "term": self._variables.label(term) or GRAND_MEAN,
                    "level": self._names(cells) or [""],
                    "rows": np.bincount(classes, self._design.cells.counts)[order].astype(int),
                    "observed": observed_cells(self._design.cells, fixed, cells, (), ())[:, 0],
                }
                readout = self._reader.read(cells, sparse.eye_array(len(order), format="csr"))
                given = term if term in self._terms else None
                yield Block("means", pd.DataFrame(labels), given, is_mean=True, readout=readout)

    def _effects(self) -> Iterator[Block]:
        for term in self._terms:
            factors, slope = self._parts(term)
            size = math.prod(len(self._levels[name]) for name in factors)
            # Free effects of an incomplete crossing, as in nesting, have no interaction contrasts.
            coding = self._design.codings[self._plan.effects[term]]
            complete = coding.group_count == math.prod(len(self._levels[name]) for name in coding.effect.indicators)
            if term not in self._random and complete and self._fits(term, size, size):
                names, cells, weights = self._differences(factors, slope)
                labels = pd.DataFrame({"term": self._variables.label(term), "level": names})
                readout = self._reader.read(cells, weights, POPULATION, slope, only=factors)
                yield Block("effects", labels, term, self._per(slope), readout=readout)

    def _individuals(self) -> Iterator[Block]:
        """For each random term, the whole effect of each of its units: what all share plus their own departure."""
        seen, total = set(), 0
        fixed = frozenset(self._variables.factors).intersection(self._design.cells.factors)
        for term in self._random:
            grouping = self._variables.ordered(self._variables.random_part(term))
            units = self._reader.units(grouping)
            within = term.difference(units.factors, units.covariates)
            factors, slope = self._parts(within)
            size = math.prod(len(self._levels[name]) for name in factors)
            if (grouping, within) in seen or not self._fits(term, total + units.count * size, size):
                continue
            seen.add((grouping, within))
            names, cells, weights = self._differences(factors, slope)
            total += units.count * len(names)
            labels = {
                "term": self._variables.label(within.union(grouping)),
                "level": np.repeat(np.array(names, object), units.count),
                "unit": self._names({name: units.factors[name] for name in grouping}) * len(names),
                "observed": (weights @ observed_cells(self._design.cells, fixed, cells, grouping, slope)).ravel(),
            }
            readout = self._reader.read(cells, weights, units, slope, only=factors)
            yield Block("individuals", pd.DataFrame(labels), term, self._per(slope), not within, readout=readout)

    def _variation(self) -> Iterator[Block]:
        yield Block("r_squared", pd.DataFrame({"term": [FIXED_R2, WHOLE_R2]}))
        for term in self._random:
            labels = pd.DataFrame({"term": [self._variables.label(term)]})
            yield Block("variation", labels, term, self._per(self._parts(term)[1]))
        yield Block("variation", pd.DataFrame({"term": [RESIDUAL]}))

    def _differences(
        self, factors: Sequence[str], slope: Sequence[str]
    ) -> tuple[list[str], dict[str, np.ndarray], np.ndarray]:
        """Their names, the cells, and the weights: two levels give their difference, more give each less their mean."""
        names: list[list[str]] = [["slope"]] if slope else []
        weights: np.ndarray = np.ones((1, 1))
        for levels in map(self._levels.__getitem__, factors):
            two = len(levels) == 2
            own = [f"{levels[1]} - {levels[0]}"] if two else [f"{level} - mean" for level in levels]
            names.append([f"({name})" for name in own] if len(factors) + bool(slope) > 1 else own)
            weights = np.kron(weights, [[-1.0, 1.0]] if two else np.eye(len(levels)) - 1 / len(levels))
        codes = np.indices([len(self._levels[name]) for name in factors])
        cells = {name: own.ravel() for name, own in zip(factors, codes, strict=True)}
        joined = [" x ".join(parts) or "mean" for parts in itertools.product(*names)]
        return joined, cells, weights

    def _norm(self, term: Term) -> float:
        """The SD of a random term's effects, as `_differences` defines them, over that of its coefficients."""
        counts = [len(self._levels[name]) for name in self._plan.effects[term].contrasts]
        return math.sqrt(math.prod(2 if count == 2 else 1 - 1 / count for count in counts))

    def _parts(self, term: Term) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Its fixed factors and its covariates."""
        variables = self._variables
        return variables.ordered(term.intersection(variables.factors)), variables.ordered(
            term.intersection(variables.covariates)
        )

    def _per(self, slope: Sequence[str]) -> float:
        return math.prod(self._design.cells.covariate_units[name].spread for name in slope)

    def _names(self, cells: dict[str, np.ndarray]) -> list[str]:
        columns = ([self._levels[name][code] for code in codes.tolist()] for name, codes in cells.items())
        return list(map(":".join, zip(*columns, strict=True)))

    def _fits(self, term: Term, quantities: int, cells: int) -> bool:
        fits = quantities <= MOST_QUANTITIES and quantities * cells <= MOST_WEIGHTS
        if not fits and self._variables.label(term) not in self.omitted:
            self.omitted.append(self._variables.label(term))
        return fits
