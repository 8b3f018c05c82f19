"""Posterior draws of the g's in a split model's tables, by resampling weighted points."""

from collections.abc import Iterator, Mapping

import numpy as np

from bfmix.jzs.exact.grids import choose
from bfmix.jzs.sobol import SCRAMBLES
from bfmix.jzs.split.correction import Correction, Stream
from bfmix.jzs.split.integral import SplitIntegral
from bfmix.jzs.split.proposal import Proposal
from bfmix.models.effects import Effect

POINTS_A_DRAW = 3  # so that few draws share a point
LEAST_POINTS = 8  # a scramble


def _resample(
    proposal: Proposal,
    table: np.ndarray,
    level: np.ndarray,
    scramble: np.ndarray,
    wanted: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """For each draw, the nodes of one of the points of its table and scramble, weighted for its precision.

    `wanted` is the number of points a scramble, for each table. A draw takes its point from each new chunk with the
    probability that this chunk has among all so far.
    """
    stream, totals = Stream(proposal, rng), np.zeros(len(table))
    random, fixed = np.zeros(len(table), np.intp), np.zeros((proposal.sums.g.shape[2], len(table)), np.intp)
    for count in np.unique(wanted).tolist():
        for chunk, points in stream.points(np.flatnonzero(wanted == count), 0, count):
            weights = proposal.weights(chunk, points).true
            weights = weights.reshape(*weights.shape[:2], SCRAMBLES, -1)
            draws = np.flatnonzero(np.isin(table, chunk))
            row = np.searchsorted(chunk, table[draws])
            column = np.ravel_multi_index((row, level[draws], scramble[draws]), weights.shape[:3])
            weights = weights.reshape(-1, weights.shape[3])
            masses = weights.sum(axis=1)[column]
            totals[draws] += masses
            taking = rng.random(len(draws)) * totals[draws] < masses
            draws, row = draws[taking], row[taking]
            point = scramble[draws] * weights.shape[1] + choose(weights.T, column[taking], rng)
            random[draws], fixed[:, draws] = points.random[row, point], points.fixed[:, row, point]
    return random, fixed


def table_draws(
    integral: SplitIntegral,
    corrections: Mapping[int, Correction],
    models: np.ndarray,
    nodes: np.ndarray,
    scrambles: np.ndarray,
    finer: int,
    rng: np.random.Generator,
) -> Iterator[tuple[Effect, np.ndarray, np.ndarray]]:
    """Each effect in a table, some of the draws, and its g in those. The first pooled effect stands for them all.

    Draw i is from model `models[i]`, given node `nodes[i]` of v, and uses the points of scramble `scrambles[i]`.
    """
    pairs = integral.uses.tocsr()[models].tocoo()
    counts = np.zeros((pairs.shape[1], len(integral.sum.v)))
    np.add.at(counts, (pairs.col, nodes[pairs.row]), 1)
    for numbers, stand_in in integral.batches(counts.sum(axis=1) > 0):
        tables, chosen = stand_in.tables, np.isin(pairs.col, numbers)
        draws, table = pairs.row[chosen], np.searchsorted(numbers, pairs.col[chosen])
        proposal, _ = integral.proposal(stand_in, counts[numbers], finer=finer)
        level = (np.cumsum(counts[numbers] > 0, axis=1) - 1)[table, nodes[draws]]
        # A table whose correction took many points has uneven weights, and needs as many to resample from.
        needed = [corrections[k].points if k in corrections and proposal.wide else 0 for k in numbers.tolist()]
        wanted = np.maximum(POINTS_A_DRAW * counts[numbers].sum(axis=1), needed) / SCRAMBLES
        wanted = 2 ** np.ceil(np.log2(wanted.clip(min=LEAST_POINTS))).astype(int)
        random, fixed = _resample(proposal, table, level, scrambles[draws], wanted, rng)

        g = proposal.sums.g[fixed, table, np.arange(len(fixed))[:, None]]
        members = tables.members[table].T
        for member in np.unique(members).tolist():
            axis, position = np.nonzero(members == member)
            yield tables.effects[member], draws[position], g[axis, position]
        if tables.random:
            log_g = np.log(proposal.sums.random_g)
            within_step = np.gradient(log_g)[random] * (rng.random(len(random)) - 0.5)
            yield tables.random.effect, draws, np.exp(log_g[random] + within_step)
