"""Points for the corrections of a batch of tables, and their weights.

A point is a node of the grid for each g. One set of points serves all the precisions at which a table is needed: it
is drawn from the stand-in's posterior, averaged over them. Where the truth may have other peaks, as many points again
come from a wide proposal.
"""

import math
from typing import NamedTuple

import numpy as np

from bfmix.jzs.split.layout import Split
from bfmix.jzs.split.pairs import Pairs
from bfmix.jzs.split.peaks import Peaks, all_peaks
from bfmix.jzs.split.stand_in import LEAST_LOG, StandIn, Sums
from bfmix.jzs.split.wide import Wide, search

MOST_CONTROL = 0.5  # on the mean of a log weight; beyond it the second order says little about its slope
UNNEEDED = 1e200  # a log total that gives no weight to the precisions that only pad a table's row


class Points(NamedTuple):
    random: np.ndarray  # (tables, points): the node of the random g
    fixed: np.ndarray  # (axes, tables, points): the node of each fixed g


class Weights(NamedTuple):
    """Densities over the proposal's, as (tables, precisions, points), in units of the stand-in's sum."""

    true: np.ndarray  # its mean is the correction
    expected: np.ndarray  # the stand-in's, whose mean is 1
    log_proposal: np.ndarray  # (tables, points): the probability of drawing each point


class Proposal:
    def __init__(
        self,
        split: Split,
        stand_in: StandIn,
        tau: np.ndarray,
        need: np.ndarray,
        cut: float,
        *,
        finer: int = 1,
        controlled: bool = False,
    ) -> None:
        """`tau` is (tables, precisions), and `need` the share of each table's points that each precision gets.

        Either all the tables are doubtful or none is. `finer` multiplies the nodes of the random g. If
        `controlled`, the true weights keep their mean and vary less, but may be negative.
        """
        self.stand_in, self.tau, self.need = stand_in, tau, need
        peaks = all_peaks(split, stand_in.tables) if stand_in.doubtful.any() else None
        least_top = 0.0 if peaks is None else (peaks.h * peaks.spread[:, :, None]).max(axis=1)
        table, level = np.nonzero(need)
        self.sums = sums = Sums(stand_in, table, tau[table, level], cut, keep=True, finer=finer, least_top=least_top)
        self._log_totals = np.full(need.shape, UNNEEDED)
        self._log_totals[table, level] = sums.log_totals

        row_table, row_shares = table[sums.entry], need[table, level][sums.entry] * sums.row_shares
        self._row_ends = np.cumsum(row_shares)  # those of table k run from k to k + 1
        self._row_limits = np.searchsorted(row_table, np.arange(len(need) + 1))
        self.wide: Wide | None = None
        self._pairs = Pairs.of(stand_in) if controlled and peaks is None else None
        self.peak_masses = self.peak_rates = np.zeros((len(need), 1))
        """About the share of the correction in each peak, and the share of the points that fall on it."""
        if peaks is not None:
            fixed = np.add.reduceat(sums.probabilities * row_shares[:, None], self._row_limits[:-1], axis=1)
            random = np.zeros((len(sums.spreads), len(need)))
            np.add.at(random, (sums.node, row_table), row_shares)
            self.wide = Wide(stand_in.tables, sums, random, fixed)
            self.wide.cover(peaks, self._weigh_peaks(peaks, self.wide)[0])
            self.peak_masses, self.peak_rates = self._weigh_peaks(peaks, self.wide)
        self._mean_control = np.zeros(need.shape)
        if self._pairs:
            log_det, residual = self._pairs.mean_excess(sums, row_table)
            by_row = -(log_det + tau[table, level][sums.entry] * residual / sums.spreads[sums.node]) / 2
            self._mean_control[table, level] = np.bincount(sums.entry, sums.row_shares * by_row)
        for node in range(1, len(sums.probabilities)):  # several times quicker than cumsum along this axis
            sums.probabilities[node] += sums.probabilities[node - 1]
        self._cumulative = sums.probabilities.reshape(len(sums.g), -1)

    def _weigh_peaks(self, peaks: Peaks, wide: Wide) -> tuple[np.ndarray, np.ndarray]:
        log_g = np.log(self.sums.g)[:, :, None]  # (nodes, tables, 1, axes)
        fixed = np.abs(log_g - np.log(peaks.h * peaks.spread[:, :, None])).argmin(axis=0)
        random = np.abs(np.log(self.sums.spreads[:, None, None] / peaks.spread)).argmin(axis=0)
        weights = self.weights(np.arange(len(self.need)), Points(random, np.moveaxis(fixed, 2, 0)))
        # A peak spans sqrt(2 pi) SDs of each g. The stand-in's posterior tells how many nodes of the random g that is.
        spans = math.sqrt(2 * math.pi) * peaks.widths
        nodes = (spans / np.maximum(log_g[1] - log_g[0], spans / len(log_g))).prod(axis=2)
        rates = np.exp(weights.log_proposal) * nodes / wide.random.max(axis=0)[:, None]
        return (self.need[:, None] @ weights.true)[:, 0] * rates, rates

    def draw(self, tables: np.ndarray, uniform: np.ndarray) -> Points:
        """Points for some of the tables, from (1 + axes, tables, scrambles, points). The wide ones double them."""
        axes, of_table = len(uniform) - 1, tables[:, None, None]
        row = np.searchsorted(self._row_ends, of_table + uniform[0])
        row = row.clip(self._row_limits[of_table], self._row_limits[of_table + 1] - 1)
        random = self.sums.node[row]
        fixed = search(self._cumulative, row * axes + np.arange(axes)[:, None, None, None], uniform[1:])
        if self.wide:
            wide_random, wide_fixed = self.wide.draw(tables, uniform)
            random, fixed = np.concatenate([random, wide_random], -1), np.concatenate([fixed, wide_fixed], -1)
        return Points(random.reshape(len(tables), -1), fixed.reshape(axes, len(tables), -1))

    def places(self, tables: np.ndarray, points: Points) -> np.ndarray:
        """The flat positions of the points' fixed g's in arrays of (nodes, tables, axes)."""
        _, count, axes = self.sums.g.shape
        return points.fixed * (count * axes) + (tables * axes + np.arange(axes)[:, None])[:, :, None]

    def weights(self, tables: np.ndarray, points: Points) -> Weights:
        stand_in, sums, places = self.stand_in.take(tables), self.sums, self.places(tables, points)
        batch, spread = stand_in.tables, sums.spreads[points.random]
        h = sums.g.take(places) / spread
        log_det, residual = stand_in.likelihood(batch.by_column(h))
        # Past a flat prior the true L and Q are lost to rounding, but their excess over the stand-in's is constant.
        flat = batch.flat_h.T[:, :, None]
        capped = batch.by_column(np.minimum(h, flat))
        approximate = stand_in.likelihood(capped) if (h > flat).any() else (log_det, residual)
        excess_log_det, excess_residual = np.subtract(batch.likelihood(capped), approximate)

        common = sums.weights.take(places).sum(axis=0) + sums.random_weights[points.random]
        common -= (batch.df * np.log(spread) + log_det) / 2
        # A log density is a sum of three products, each of something about the precision and about the point.
        levels = np.stack([np.ones(self.tau[tables].shape), self.tau[tables], self._log_totals[tables]], axis=2)

        def log_densities(intercept: np.ndarray, residual: np.ndarray) -> np.ndarray:
            return levels @ np.stack([intercept, residual / spread / -2, np.full(spread.shape, -1.0)], axis=1)

        expected = log_densities(common, residual)
        true = log_densities(common - excess_log_det / 2, residual + excess_residual)
        wide = self.wide.log_density(tables, points.random, places) if self.wide else np.full(spread.shape, -np.inf)
        largest = np.maximum(expected.max(axis=1), wide)[:, None]  # so that the proposal's density cannot underflow
        for logs in true, expected:
            logs -= largest
            np.exp(logs.clip(LEAST_LOG, -LEAST_LOG, out=logs), out=logs)
        proposal = self.need[tables, None] @ expected
        if self.wide:
            proposal = (proposal + np.exp(wide[:, None] - largest)) / 2
        true /= proposal
        expected /= proposal
        if self._pairs:
            log_det, residual = self._pairs.excess(tables, batch.by_column(h))
            mean = self._mean_control[tables, :, None]
            control = levels[:, :, :2] @ np.stack([log_det / -2, residual / spread / -2], axis=1) - mean
            control *= expected
            control *= np.exp(mean.clip(-MOST_CONTROL, MOST_CONTROL))
            true -= control
        return Weights(true, expected, (np.log(proposal) + largest)[:, 0])
