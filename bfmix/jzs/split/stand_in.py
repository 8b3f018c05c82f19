"""An orthogonal stand-in for each table, and its exact sums.

Hold all the h's but one at a centre. L and Q then depend on that one as they would in an orthogonal design, with one
stratum for each eigenvector j of its columns given the others. The stand-in adds up these one-axis curves:

    L(h) = L_0 + copies * sum_j log(1 + c_j h),    Q(h) = Q_0 + sum_j SS_j / (1 + c_j h)

It misses only how the other terms' shrinkage, as it varies around the centre, changes each term's evidence. That is
the product of two small things. With one axis it misses nothing.
"""

from dataclasses import dataclass, replace

import numpy as np

from bfmix.jzs.design import NULL_EIGENVALUE
from bfmix.jzs.exact.grids import CHUNK, MARGIN, g_nodes, log_factor
from bfmix.jzs.split.layout import Split
from bfmix.jzs.split.peaks import climb, may_have_several
from bfmix.jzs.split.tables import FLAT, RandomTerm, Tables
from bfmix.logs import log_sum

LEAST_LOG = -300.0  # lower ones would be slow to exponentiate, and add nothing


@dataclass(frozen=True)
class StandIn:
    """The stand-ins of a batch of tables. Each array has the tables on its first axis."""

    tables: Tables
    coefficients: np.ndarray  # c_j
    squares: np.ndarray  # SS_j
    log_det: np.ndarray  # L_0
    residual: np.ndarray  # Q_0
    doubtful: np.ndarray  # whether the true posterior may have a peak that the stand-in lacks
    covariance: np.ndarray  # the factor of the effects' posterior at the centre, in the same eigenvectors
    means: np.ndarray  # their means there, as (tables, columns, copies)

    @property
    def precisions(self) -> np.ndarray:
        return 1 / np.einsum("tjj->tj", self.covariance)

    def take(self, positions: np.ndarray) -> "StandIn":
        arrays = {name: value[positions] for name, value in vars(self).items() if name != "tables"}
        return replace(self, tables=self.tables.take(positions), **arrays)

    def likelihood(self, h: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """L and Q, like `Tables.likelihood`."""
        spreads = 1 + self.coefficients.T[:, :, None] * h
        log_det = self.log_det[:, None] + self.tables.copies * np.log(spreads).sum(axis=0)
        return log_det, self.residual[:, None] + (self.squares.T[:, :, None] / spreads).sum(axis=0)


def stand_in_for(split: Split, tables: Tables) -> StandIn:
    h, doubtful = tables.flat_h / FLAT, np.zeros(len(tables), bool)  # with one axis, any centre gives the same
    if not tables.exact:
        peak = climb(split, tables, tables.flat_h)
        h, doubtful = peak.h, may_have_several(tables, peak)
    covariance, means = tables.posterior(h)
    for start, width in zip(np.cumsum(tables.widths) - tables.widths, tables.widths, strict=True):
        if width > 1:
            columns = slice(start, start + width)
            values, vectors = np.linalg.eigh(covariance[:, columns, columns])
            covariance[:, columns] = vectors.mT @ covariance[:, columns]
            covariance[:, :, columns] = covariance[:, :, columns] @ vectors
            covariance[:, columns, columns] = values[:, None] * np.eye(width)
            means[:, columns] = vectors.mT @ means[:, columns]
    # Taking an axis's own prior out of its posterior leaves the precision and the score that the data give it.
    precisions = 1 / np.einsum("tjj->tj", covariance)
    centre = np.repeat(h, tables.widths, axis=1)
    coefficients = precisions - 1 / centre
    informed = coefficients > NULL_EIGENVALUE * np.repeat(tables.by_axis(precisions, np.maximum), tables.widths, axis=1)
    coefficients *= informed
    squares = np.divide(
        np.square(means).sum(axis=2) * precisions**2, coefficients, np.zeros(centre.shape), where=informed
    )

    curves = StandIn(tables, coefficients, squares, np.zeros(len(h)), np.zeros(len(h)), doubtful, covariance, means)
    log_det, residual = np.subtract(tables.likelihood(centre.T[:, :, None]), curves.likelihood(centre.T[:, :, None]))
    # Correlated terms can each claim the same sum of squares. Their claims must leave some of the remainder.
    remainder = split.shares[tables.stratum.remainder]
    least = remainder / 2 if tables.random else -remainder / 2 / len(tables.stratum.blocks)
    return replace(curves, log_det=log_det[:, 0], residual=np.maximum(residual[:, 0], least))


class Sums:
    """The stand-in's tables at some precisions. An *entry* is one table at one precision.

    Each entry is a sum over the random g, whose summands that matter are the *rows*. Given a row the fixed g's are
    independent, so it is a product of one sum for each axis.
    """

    def __init__(
        self,
        stand_in: StandIn,
        table: np.ndarray,
        tau: np.ndarray,
        cut: float,
        *,
        keep: bool = False,
        finer: int = 1,
        least_top: np.ndarray | float = 0.0,
    ) -> None:
        """For sampling: `keep` asks for the probabilities of the fixed g's, `finer` for more nodes of the random g,
        and `least_top` for evenly spaced nodes up to these fixed g's.
        """
        self._least_top = least_top
        self._stand_in, self._table, self._tau, self._cut = stand_in, table, tau, cut
        tables = stand_in.tables
        self.spreads, self.random_weights = np.ones(1), np.zeros(1)  # lambda and the log prior weight at each node
        if tables.random:
            self._lay_random_nodes(tables.random, finer)
        left_df = tables.df - tables.copies * tables.gram.shape[1]
        outer = log_factor(left_df, (tau * stand_in.residual[table])[:, None], self.spreads)
        outer += self.random_weights - stand_in.log_det[table, None] / 2

        self.entry, self.node = self._rows(outer)
        summands = np.full(outer.shape, -np.inf)
        summands[self.entry, self.node] = outer[self.entry, self.node] + self._inner(self.entry, self.node, keep)
        self.log_totals = log_sum(summands)
        self.row_shares = np.exp(summands[self.entry, self.node] - self.log_totals[self.entry])

    def _lay_random_nodes(self, random: RandomTerm, finer: int) -> None:
        tables = self._stand_in.tables
        least_df = max(tables.df - tables.copies * tables.gram.shape[1], 1)
        top = max(self._tau.max() * tables.squares / least_df, 1) / random.coefficient
        self.random_g, self.random_weights = g_nodes(random.scale, tables.df, top, self._cut, finer=finer)
        self.spreads = 1 + random.coefficient * self.random_g

    def _rows(self, outer: np.ndarray) -> tuple[np.ndarray, ...]:
        """A fixed g can at best raise a stratum's spread to its mean square. Skip what is negligible even then."""
        entries, stand_in, tables = np.arange(len(outer)), self._stand_in, self._stand_in.tables
        if len(self.spreads) == 1:
            return entries, np.zeros_like(entries)
        bound = outer.copy()
        for column, x in enumerate((stand_in.squares[self._table].T * self._tau)[:, :, None]):
            if tables.first_known and column < tables.widths[0]:
                added = stand_in.coefficients[self._table, column] * tables.scales[self._table, 0] ** 2
                bound += log_factor(tables.copies, x, self.spreads + added[:, None])
            else:
                bound += log_factor(tables.copies, x, np.maximum(self.spreads, x / tables.copies))
        best = bound.argmax(axis=1)
        attained = outer[entries, best] + self._inner(entries, best, keep=False)
        return np.nonzero(bound > attained[:, None] - self._cut - MARGIN)

    def _lay_fixed_nodes(self, table: np.ndarray, tau: np.ndarray, spread: np.ndarray) -> None:
        """`g` and `weights` as (nodes, tables, axes), to suit these rows."""
        stand_in, tables = self._stand_in, self._stand_in.tables
        most_tau, most_spread = np.zeros((2, len(tables)))
        np.maximum.at(most_tau, table, tau)
        np.maximum.at(most_spread, table, spread)
        squares = np.maximum(most_tau[:, None] * stand_in.squares / tables.copies, most_spread[:, None])
        tops = np.divide(squares, stand_in.coefficients, np.zeros(squares.shape), where=stand_in.coefficients > 0)
        self.top = np.maximum(tables.by_axis(tops, np.maximum), self._least_top)
        self.g, self.weights = g_nodes(
            tables.scales, tables.widths * tables.copies, self.top, self._cut, full_rank=False
        )
        if tables.first_known:  # all its nodes lie on the one value
            self.g[:, :, 0], self.weights[:, :, 0] = tables.scales[:, 0] ** 2, -np.log(len(self.g))

    def _inner(self, entry: np.ndarray, node: np.ndarray, keep: bool) -> np.ndarray:
        """The log product of the sums over the fixed g's, for these rows."""
        stand_in, tables = self._stand_in, self._stand_in.tables
        table, tau = self._table[entry], self._tau[entry]
        self._lay_fixed_nodes(table, tau, self.spreads[node])
        # A log summand is linear in tau, so rows that differ only in tau share its intercept and its slope.
        pairs, pair = np.unique(table * len(self.spreads) + node, return_inverse=True)
        pair_table, pair_node = np.divmod(pairs, len(self.spreads))
        spreads = np.repeat(self.g, tables.widths, axis=2) * stand_in.coefficients
        spreads = spreads[:, pair_table] + self.spreads[pair_node, None]
        intercepts = self.weights[:, pair_table] - tables.copies / 2 * tables.by_axis(np.log(spreads))
        slopes = tables.by_axis(stand_in.squares[pair_table] / -2 / spreads)

        products = np.empty(len(entry))
        if keep:
            self.probabilities = np.empty((len(self.g), len(entry), len(tables.widths)))  # given each row
        step = max(2 * CHUNK // self.g[:, 0].size, 1)
        for start in range(0, len(entry), step):
            rows = slice(start, start + step)
            summands = slopes.take(pair[rows], axis=1)
            summands *= tau[rows, None]
            summands += intercepts.take(pair[rows], axis=1)
            top = summands.max(axis=0)
            summands -= top
            totals = np.exp(summands.clip(min=LEAST_LOG, out=summands), out=summands).sum(axis=0)
            products[rows] = (np.log(totals) + top).sum(axis=1)
            if keep:
                np.divide(summands, totals, out=self.probabilities[:, rows])
        return products
