"""The ratio of each true table to its stand-in's, by importance sampling.

The truth and the stand-in are summed over the same points. Their ratio then errs only by how much they differ, and
not by how well the points cover either.
"""

import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bfmix.jzs.blocks import dense_cost
from bfmix.jzs.sampled.sampling import POINTS_EXPONENT
from bfmix.jzs.sobol import CAUTION, MAX_POINTS, SCRAMBLES, Sobol
from bfmix.jzs.split.proposal import Points, Proposal

FIRST_POINTS = 8  # a scramble, where the tables are so many that their cost matters
FIRST_WIDE_POINTS = 64  # a scramble from each proposal, where the stand-in is in doubt
CHEAP_WORK = 1e7  # rough nanoseconds for a batch, below which fewer points would save no time worth having
POINT_WORK = 1000  # rough nanoseconds for a point, beside its Cholesky factor
WEIGHTS_AT_A_TIME = 200_000  # points times precisions or columns, to stay near the cache
ENOUGH_HITS = 50  # on a peak, about three for each scramble


@dataclass(frozen=True)
class Correction:
    """That of one table, at the precisions where it is needed."""

    levels: np.ndarray  # the positions of those precisions among the nodes of v
    log_ratio: np.ndarray
    deviations: np.ndarray  # (levels, scrambles), scaled as in `Evidence`
    points: int
    reached: bool  # whether its error meets the aim


class Stream:
    """Sobol points for a batch of tables. A random digital shift for each table makes their errors uncorrelated."""

    def __init__(self, proposal: Proposal, rng: np.random.Generator) -> None:
        self._proposal, tables = proposal, proposal.stand_in.tables
        self._sobol = Sobol(len(tables.widths) + 1, rng)
        self._shifts = rng.integers(2**32, size=(self._sobol.dimensions, len(tables), SCRAMBLES, 1), dtype=np.uint32)
        self._room = max(WEIGHTS_AT_A_TIME // SCRAMBLES // max(proposal.tau.shape[1], tables.gram.shape[1]), 1)

    def points(self, tables: np.ndarray, start: int, stop: int) -> Iterator[tuple[np.ndarray, Points]]:
        """Some of these tables at a time, with some of their points from `start` to `stop` of each scramble."""
        for first in range(start, stop, self._room):
            words = self._sobol.words(first, min(first + self._room, stop)).transpose(2, 0, 1)[:, None]
            step = self._room // words.shape[3]
            for chunk in np.split(tables, range(step, len(tables), step)):
                yield chunk, self._proposal.draw(chunk, ((words ^ self._shifts[:, chunk]) + 0.5) / 2**32)


def _deviations(true: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Each scramble's pull on the log ratio of two sums, whose terms are on the last axis."""
    shares = true / true.sum(axis=-1, keepdims=True) - expected / expected.sum(axis=-1, keepdims=True)
    return shares * (CAUTION * math.sqrt(SCRAMBLES / (SCRAMBLES - 1)))


def _unseen(masses: np.ndarray, rates: np.ndarray, points: int) -> np.ndarray:
    """The error from the worst of each table's peaks that too few points fall on for the spread to show it."""
    hits = rates * points
    return np.where(hits < ENOUGH_HITS, masses / np.sqrt(np.maximum(hits, 1)), 0).max(axis=1)


def sample_corrections(
    proposal: Proposal, levels: np.ndarray, aims: np.ndarray, limits: np.ndarray
) -> list[Correction]:
    """Double each table's points until its error meets its aim, or plainly cannot within its limit of points."""
    tables, need = proposal.stand_in.tables, proposal.need
    identity = tables.effects, tables.members.tolist(), tables.random and tables.random.effect
    stream = Stream(proposal, np.random.default_rng(zlib.crc32(repr(identity).encode())))
    per_point = SCRAMBLES * (2 if proposal.wide else 1)
    sums = np.zeros((2, *need.shape, SCRAMBLES))  # of the truth and of the stand-in
    deviations, errors, points = np.zeros(sums.shape[1:]), np.zeros(len(tables)), np.zeros(len(tables), int)
    reached = np.zeros(len(tables), bool)
    cheap = CHEAP_WORK / (POINT_WORK + dense_cost(tables.gram.shape[1])) / SCRAMBLES / len(tables)
    first = 2 ** int(math.log2(max(FIRST_WIDE_POINTS if proposal.wide else FIRST_POINTS, cheap)))

    going, start, stop = np.arange(len(tables)), 0, first
    while len(going):
        for chunk, drawn in stream.points(going, start, stop):
            for total, weights in zip(sums, proposal.weights(chunk, drawn)[:2], strict=True):
                by_scramble = weights.reshape(-1, weights.shape[2] // SCRAMBLES)
                total[chunk] += (by_scramble @ np.ones(by_scramble.shape[1])).reshape(len(chunk), -1, SCRAMBLES)
        deviations[going] = _deviations(*sums[:, going])
        spread = (need[going] * np.linalg.norm(deviations[going], axis=2)).sum(axis=1)
        # Stopping at the first small spread would favour lucky ones. So the error may fall no faster than 1 / points.
        errors[going] = np.maximum(spread, errors[going] / 2)
        if proposal.wide:
            ratio = (need[going] * sums[0, going].sum(axis=2) / sums[1, going].sum(axis=2)).sum(axis=1, keepdims=True)
            unseen = _unseen(proposal.peak_masses[going] / ratio, proposal.peak_rates[going], stop * per_point)
            errors[going] = np.maximum(errors[going], unseen)
        deviations[going] *= (errors[going] / np.maximum(spread, 1e-300))[:, None, None]
        points[going], reached[going] = stop * per_point, errors[going] <= aims[going]
        wanted = points[going] * np.maximum((errors[going] / aims[going]) ** POINTS_EXPONENT, 2)
        going = going[~reached[going] & (wanted <= limits[going]) & (2 * stop <= MAX_POINTS)]
        start, stop = stop, 2 * stop

    ratios = sums[0].sum(axis=2) / sums[1].sum(axis=2)
    # A control variate can make a ratio negative, but only with an error of its own size.
    log_ratios = np.log(np.abs(ratios) + 1e-300)
    return [
        Correction(levels[k, :count], log_ratios[k, :count], deviations[k, :count], points[k], reached[k])
        for k, count in enumerate(np.count_nonzero(need, axis=1))
    ]
