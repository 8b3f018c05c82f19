"""Effects, means and contrasts as linear functions of a design's coefficients.

A factor that is not named is averaged over with equal weights if it is fixed, and stands at its population mean of 0
if it is random. A covariate that is not named is at its mean.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from bfmix.codes import combine, representatives
from bfmix.jzs.design import Design
from bfmix.jzs.draws.posterior import Draws
from bfmix.models.effects import Effect

CANCELLED = 1e-12  # a weight this small beside the largest is the rounding of a sum that is 0


@dataclass(frozen=True)
class Readout:
    """Some quantities, each a weighted sum of a draw's coefficients."""

    weights: sparse.csr_array  # (quantities, the design's columns and then the intercept)
    # A free effect of a cell without rows has no column, and keeps its prior. These are the weights on such effects.
    unseen: sparse.csr_array
    owners: tuple[Effect, ...]  # of each column of `unseen`

    def __len__(self) -> int:
        return self.weights.shape[0]

    def values(self, draws: Draws, rng: np.random.Generator) -> np.ndarray:
        """Each quantity in each draw, as (quantities, draws)."""
        values = self.weights @ draws.vector
        if self.owners:
            roots = np.sqrt([draws.g.get(owner, np.zeros(len(draws))) for owner in self.owners])
            values += self.unseen @ (roots * draws.sigma * rng.standard_normal(roots.shape))
        return values

    def on(self, design: Design, effect: Effect) -> sparse.csr_array:
        """The weights on all of one effect's coefficients, seen or not."""
        unseen = np.array([k for k, owner in enumerate(self.owners) if owner == effect], int)
        return sparse.hstack([self.weights[:, design.columns[effect]], self.unseen[:, unseen]], format="csr")


def stacked(readouts: Sequence[Readout]) -> Readout:
    """One readout with the quantities of all these, in order."""
    return Readout(
        sparse.vstack([readout.weights for readout in readouts], format="csr"),
        sparse.csr_array(sparse.block_diag([readout.unseen for readout in readouts])),
        tuple(owner for readout in readouts for owner in readout.owners),
    )


@dataclass(frozen=True)
class Individuals:
    """Whom a quantity is about: the population, or each level of a random factor.

    `factors` and `covariates` hold the variables that are constant within each individual, such as a person's group.
    """

    count: int = 1
    factors: Mapping[str, np.ndarray] = field(default_factory=dict)
    covariates: Mapping[str, np.ndarray] = field(default_factory=dict)


POPULATION = Individuals()


class Reader:
    """Builds the readouts of one design."""

    def __init__(self, design: Design, random: Collection[str]) -> None:
        """`random` names the random factors."""
        self.design = design
        self._random = set(random)

    def units(self, grouping: Collection[str]) -> Individuals:
        """An individual for each observed combination of these factors."""
        cells = self.design.cells
        classes = cells.classes(grouping)
        members = representatives(classes)

        def constant(columns: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
            return {name: x[members] for name, x in columns.items() if np.array_equal(x[members][classes], x)}

        return Individuals(len(members), constant(cells.factors), constant(cells.covariates))

    def read(
        self,
        cells: Mapping[str, np.ndarray],
        weights: np.ndarray | sparse.csr_array,
        units: Individuals = POPULATION,
        slope: Collection[str] = (),
        only: Collection[str] = (),
    ) -> Readout:
        """Weighted sums over cells of the mean, or of its slope in some standardised covariates.

        `weights` is (sums, cells), and sum k for unit i is row k * units.count + i. Effects that lack one of the
        factors in `only` are known to cancel.
        """
        count, size = weights.shape[1] * units.count, self.design.gram.shape[0] - 1
        factors = {name: np.tile(codes, weights.shape[1]) for name, codes in units.factors.items()}
        factors |= {name: np.repeat(codes, units.count) for name, codes in cells.items()}
        covariates = {name: np.tile(values, weights.shape[1]) for name, values in units.covariates.items()}
        entries = [(np.full(count, float(not slope)), np.arange(count), np.full(count, size - 1))]
        owners: list[Effect] = []
        for effect in self.design.effects:
            held = [name for name in effect.covariates if name not in slope]
            needed = {*effect.contrasts, *self._random.intersection(effect.indicators)}
            enters = {*slope, *only} <= {*effect.covariates, *effect.factors}
            if not (enters and needed <= factors.keys() and set(held) <= covariates.keys()):
                continue
            coding = self.design.codings[effect]
            product = np.prod([np.ones(count), *(covariates[name] for name in held)], axis=0)
            point, group, share = self._groups(effect, factors, count)
            levels = {name: factors[name][point] for name in effect.contrasts}
            rows = coding.at(np.zeros_like(group), levels, share * product[point])
            # The columns of unseen groups follow the design's.
            first = np.where(
                group < coding.group_count,
                self.design.columns[effect][0] + group * coding.width,
                size + len(owners) + (group - coding.group_count) * coding.width,
            )
            entries.append(
                (rows.data, point.repeat(coding.entries_a_row), first.repeat(coding.entries_a_row) + rows.indices)
            )
            owners += [effect] * ((int(group.max()) + 1 - coding.group_count) * coding.width)
        value, row, column = map(np.concatenate, zip(*entries, strict=True))
        means = sparse.csr_array((value, (row, column)), shape=(count, size + len(owners)))
        sums = sparse.kron(weights, sparse.eye_array(units.count), format="csr") @ means
        sums.data[np.abs(sums.data) < CANCELLED * abs(weights).max()] = 0
        sums.eliminate_zeros()
        return Readout(sparse.csr_array(sums[:, :size]), sparse.csr_array(sums[:, size:]), tuple(owners))

    def _groups(
        self, effect: Effect, factors: Mapping[str, np.ndarray], count: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The groups of an effect that each point averages over, as entries (point, group, the group's share).

        A combination of levels that has no rows gets a new group number.
        """
        if not effect.indicators:
            return np.arange(count), np.zeros(count, int), np.ones(count)
        members = representatives(self.design.codings[effect].groups)
        named = [name for name in effect.indicators if name in factors]
        both = (np.concatenate([self.design.cells.factors[name][members], factors[name]]) for name in named)
        seen, wanted = np.split(combine(both, len(members) + count), [len(members)])
        unseen = np.setdiff1d(wanted, seen)
        keys = np.concatenate([seen, unseen])
        order = np.argsort(keys, kind="stable")
        start, stop = (np.searchsorted(keys[order], wanted, side) for side in ("left", "right"))
        matches = stop - start
        point = np.repeat(np.arange(count), matches)
        within = np.arange(len(point)) - np.repeat(np.cumsum(matches) - matches, matches)
        return point, order[start[point] + within], 1 / matches[point]
