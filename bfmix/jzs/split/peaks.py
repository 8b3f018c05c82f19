"""Where the posterior of each table's g's peaks.

One peak becomes the centre of the stand-in. Correlated terms that can take each other's place give further peaks,
which the stand-in may lack. Where these are possible they are searched for, so that the sampler knows what it misses.
"""

from typing import NamedTuple

import numpy as np

from bfmix.jzs.split.layout import Split
from bfmix.jzs.split.tables import FLAT, Tables

MAX_STEPS = 10
SETTLED = 0.3  # a step in log h after which a peak is near enough
SWITCHED_OFF = 1e-2  # h times a column's sum of squares, at which its effect is shrunk to almost nothing
# Given sigma, the posterior of the effects is log-concave, and so has one peak, if their precision exceeds the most
# that the Cauchy prior can take from it, (columns + 1) / (8 r^2). This is the ratio at which that comes into doubt.
CONCAVE = 0.5
# Terms whose variances the others inflate by less than this cannot take each other's place.
NEARLY_ORTHOGONAL = 1.2


class Peaks(NamedTuple):
    """The tables are on the first axis, and any further peaks of a table on the second."""

    h: np.ndarray  # (..., axes)
    widths: np.ndarray  # about the posterior SD of each log h
    spread: np.ndarray  # lambda


def _noise(split: Split, tables: Tables, unexplained: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Lambda and tau / lambda for tables that leave this Q. Other strata are taken to be fully explained."""
    df, shares = split.strata.df, split.shares
    if tables.random is None:
        remainder = tables.stratum.remainder
        return np.ones(len(tables)), (df[remainder] + tables.df) / (shares[remainder] + unexplained)
    spanned = np.any([values for effect, values in split.strata.coefficients.items() if effect.random], axis=0)
    remainders = [k for k in range(split.remainders) if df[k] and shares[k] > 0]
    tau = max(df[k] / shares[k] for k in [k for k in remainders if not spanned[k]] or remainders)
    least = 1 + tables.random.coefficient * tables.random.scale**2 / (tables.df + 1)  # where its prior peaks
    spread = np.maximum(tau * unexplained / tables.df, least)
    return spread, tau / spread


def climb(split: Split, tables: Tables, h: np.ndarray) -> Peaks:
    """The peak that each start leads to. Each term has about its mean shrinkage there."""
    h, widths, spreads = h.copy(), np.empty(h.shape), np.empty(len(h))
    going, axis_df = np.arange(len(h)), tables.widths * tables.copies
    for _ in range(MAX_STEPS):
        batch, previous = tables.take(going), h[going]
        covariance, means = batch.posterior(previous)
        spread, precision = _noise(split, batch, batch.squares - np.einsum("tjc,tjc->t", batch.cross, means))
        # The density of log h is stationary where h = (precision * |effects|^2 + r^2 / lambda) / (their df + 1).
        df = (axis_df - batch.copies * batch.by_axis(np.einsum("tjj->tj", covariance)) / previous).clip(min=0)
        size = precision[:, None] * batch.by_axis(np.square(means).sum(axis=2))
        moved = (size + batch.scales**2 / spread[:, None]) / (df + 1)
        if tables.first_known:
            moved[:, 0] = batch.scales[:, 0] ** 2 / spread
        h[going] = np.minimum(moved, batch.flat_h)
        widths[going], spreads[going] = np.sqrt(2 / (df + 1)), spread
        if not len(going := going[np.abs(np.log(h[going] / previous)).max(axis=1) > SETTLED]):
            break
    return Peaks(h, widths, spreads)


def may_have_several(tables: Tables, centre: Peaks) -> np.ndarray:
    """Whether each table could have a peak that a stand-in around its centre lacks."""
    variances = np.einsum("tjj->tj", tables.posterior(tables.flat_h)[0])
    curvature = centre.spread[:, None] * (tables.widths * tables.copies + 1) / (8 * tables.scales**2)
    if tables.first_known:
        curvature[:, 0] = 0  # its prior is then normal
    concave = (tables.by_axis(variances, np.maximum) * curvature).max(axis=1) < CONCAVE
    return ~concave & ((variances * np.einsum("tjj->tj", tables.gram)).max(axis=1) > NEARLY_ORTHOGONAL)


def all_peaks(split: Split, tables: Tables) -> Peaks:
    """The peaks that are reached with all terms free or switched off, or all but one. Many are the same."""
    alone = np.eye(len(tables.widths), dtype=bool)
    free = np.vstack([alone, ~alone, alone.any(axis=0), ~alone.any(axis=0)])
    repeated = tables.take(np.repeat(np.arange(len(tables)), len(free)))
    off = np.minimum(repeated.flat_h * (SWITCHED_OFF / FLAT), repeated.scales**2)
    peaks = climb(split, repeated, np.where(np.tile(free, (len(tables), 1)), repeated.flat_h, off))
    return Peaks(*(field.reshape(len(tables), len(free), *field.shape[1:]) for field in peaks))
