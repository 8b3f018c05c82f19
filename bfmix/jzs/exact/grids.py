"""The nodes of the trapezoid sums, over a log g and over the log precision v.

A `cut` is minus the log of the relative error that is allowed in a sum.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from bfmix.jzs.prior import log_prior
from bfmix.logs import log_sum

PERFECT = 1e-20  # a share of the total sum of squares that is only rounding
FIRST_NODES = 24  # of v, before any interval is halved
BEND = 2.5  # how far in log g past the last peak the nodes begin to spread out
HEAVY_TAILED = 10  # a peak with a smaller shape may fall as slowly as the prior
MARGIN = 2  # added to the cut where nodes are skipped, since several skipped nodes add up
CHUNK = 30_000  # grid points at a time, to stay in the cache


@cache
def trapezoid_step(shape: float, cut: float) -> float:
    """The step at which the trapezoid rule errs by exp(-cut) on exp(shape t - e^t), the sharpest peak there can be.

    That error is |Gamma(shape + i w)| / Gamma(shape) at w = 2 pi / step; Stirling's formula gives it.
    """
    w = math.sqrt(2 * shape * cut) + cut
    for _ in range(20):
        slope = math.atan(w / shape)
        w -= (w * slope - (shape - 0.5) / 2 * math.log1p((w / shape) ** 2) - cut) / slope
    return 2 * math.pi / w


def peak_reach(shape: float, cut: float) -> tuple[float, float]:
    """How far such a peak extends before it falls by `cut`: on its steep side, and on its gentle side."""
    return math.log1p(1.5 * cut / shape + math.sqrt(2 * cut / shape)), cut / shape + math.sqrt(2 * cut / shape)


def g_nodes(
    scale: np.ndarray | float,
    df: np.ndarray | float,
    top: np.ndarray | float,
    cut: float,
    *,
    full_rank: bool = True,
    finer: int = 1,
) -> tuple[np.ndarray, np.ndarray]:
    """Nodes in g and their log weights under the prior, for a term of `df` columns whose last peak is below `top`.

    For arrays of terms each result is (nodes, *terms). Without `full_rank`, the data may inform fewer columns.
    `finer` multiplies the number of nodes.
    """
    shape = (np.asarray(df) + 1) / 2
    limits = np.array([(trapezoid_step(a, cut), *peak_reach(a, cut)) for a in shape.ravel().tolist()])
    step, steep, gentle = limits.T.reshape(3, *shape.shape)
    peak = np.log(np.maximum(np.square(scale), top))
    # The tail may fall as slowly as the prior's, exp(-t / 2). Past the last peak the nodes spread out to cover it.
    tail = np.where((shape >= HEAVY_TAILED) & full_rank, gentle, 2 * cut)
    bend = peak + BEND
    first, last = np.log(np.square(scale) / (2 * shape)) - steep, np.minimum(peak + tail, bend + np.log(tail))
    even, spacing = np.linspace(first, last, math.ceil(((last - first) / step).max()) * finer + 1, retstep=True)
    stretch = np.exp(even - bend)
    return np.exp(even + stretch), log_prior(even + stretch, scale) + np.log(spacing * (1 + stretch))


def log_factor(df: float, x: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """The log of one stratum's factor in the likelihood, where its lambda_s is `spread`."""
    return np.log(spread) * (-df / 2) - (x / 2) / spread


def choose(weights: np.ndarray, columns: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each draw, a row with probability proportional to the weights in that draw's column."""
    cumulative = weights.cumsum(axis=0)
    stacked = (cumulative / cumulative[-1] + np.arange(weights.shape[1])).T.ravel()
    rows = np.searchsorted(stacked, columns + rng.random(len(columns)), "right") - columns * len(weights)
    return rows.clip(max=len(weights) - 1)


class PrecisionSum:
    """The outermost sum, over v, for several models at once."""

    def __init__(
        self,
        log_integrand: Callable[[np.ndarray, np.ndarray], np.ndarray],
        shape: float,
        least_residual: float,
        cut: float,
    ) -> None:
        """`log_integrand(v, wanted)` has the nodes on its last axis. It may leave out what the mask does not want.

        `shape` is (N - 1) / 2, and no model's Q falls below `least_residual`.
        """
        step, (steep, gentle) = trapezoid_step(shape, cut), peak_reach(shape, cut)
        lowest, highest = -gentle, steep - math.log(max(least_residual, PERFECT * math.exp(-cut)))

        # Halve only the intervals that can matter. The log integrand less a v is convex in e^v, so over an interval
        # of length w it exceeds the larger of its ends by at most a w^2 / 8.
        stride = 2 ** max(math.ceil(math.log2((highest - lowest) / step / FIRST_NODES)), 0)
        nodes = np.arange(math.floor(lowest / step / stride), math.ceil(highest / step / stride) + 1) * stride
        values = log_integrand(nodes * step, np.ones(len(nodes), bool))
        while stride > 1:
            height = values - values.max(axis=-1, keepdims=True)
            bound = np.maximum(height[..., 1:], height[..., :-1]) + shape * (stride * step) ** 2 / 8
            wanted = (bound > -cut - MARGIN) & (np.diff(nodes) == stride)
            halved = wanted.reshape(-1, len(nodes) - 1).any(axis=0)
            added = nodes[:-1][halved] + stride // 2
            values = np.concatenate([values, log_integrand(added * step, wanted[..., halved])], axis=-1)
            order = np.argsort(np.concatenate([nodes, added]))
            nodes, values, stride = np.concatenate([nodes, added])[order], values[..., order], stride // 2
        self.v, self.log_integrand = nodes * step, values
        self._log_weight = math.log(step) + shape * math.log(shape) - math.lgamma(shape)
        self._beyond_rounding, self._cut = self.v > steep - math.log(PERFECT), cut

    def log_bayes_factors(self) -> np.ndarray:
        """Infinite where the sum diverges, as it does without residual degrees of freedom if a smaller model fits."""
        total = log_sum(self.log_integrand)
        far = self.log_integrand[..., self._beyond_rounding].max(axis=-1, initial=-np.inf)
        return np.where(far > total - self._cut / 2, np.inf, total + self._log_weight)
