"""Find the peaks of the posterior of t.

Where one term can stand in for another, each choice is a peak. So the climbs start with all g's low, with all high,
and with each one low and the others high.
"""

from typing import NamedTuple

import numpy as np

from bfmix.jzs.logistic.regression import Regression
from bfmix.jzs.logistic.sites import Match, Sites, first_sites, update
from bfmix.jzs.prior import log_prior
from bfmix.jzs.sampled.peaks import Peak

WARM_UP = 2  # updates that all the climbs share
START_OFFSET = 1  # in t; effects in log odds are rarely far above 1, so the starts can lie close
MAX_STRIDE = 3  # in t, so that the sites can keep up
MAX_STRIDES = 40  # a climb mostly ends within ten
ARRIVED = 0.1  # a stride of fewer posterior SDs ends a climb ...
SITES_ARRIVED = 1  # ... if the sites' misfit is below this
SAME_PEAK = 1  # a climber within this many SDs of a known peak is dropped ...
SAME_CLIMBER = 0.5  # ... and within this many of a higher climber


class Summit(NamedTuple):
    """A peak, with the sites near it."""

    peak: Peak
    sites: Sites


def log_height(match: Match, scales: np.ndarray) -> float:
    """The approximate log integrand at a point."""
    return match.log_likelihood + float(log_prior(match.t, scales).sum())


def find_summits(regression: Regression, scales: np.ndarray) -> list[Summit]:
    """The peaks that the climbs reach, with the greatest mass first."""
    usual = 2 * np.log(scales)
    low, high = np.minimum(usual, 0) - START_OFFSET, np.maximum(usual, 0) + START_OFFSET
    sites = first_sites(regression)
    for _ in range(WARM_UP):
        sites = update(regression, [np.zeros(len(scales))], [sites])[0].sites
    starts = np.unique([high, low, *np.where(np.eye(len(scales)), low, high)], axis=0)
    climbers = [Summit(Peak(start, np.ones(len(scales)), -np.inf, 0), sites) for start in starts]

    summits: list[Summit] = []
    for remaining in reversed(range(MAX_STRIDES)):
        matches = update(regression, [each.peak.t for each in climbers], [each.sites for each in climbers])
        climbers = []
        for match in sorted(matches, key=lambda match: -log_height(match, scales)):
            # The density is stationary where g = (squared means + r^2) / (freedom + 1).
            stationary = np.log((match.squared_means + scales**2) / (match.freedom + 1))
            t = stationary.clip(match.t - MAX_STRIDE, match.t + MAX_STRIDE)
            if _near(t, summits, SAME_PEAK) or _near(t, climbers, SAME_CLIMBER):
                continue
            moved = Summit(Peak(t, match.width, log_height(match, scales), 0), match.sites)
            arrived = _near(match.t, [moved], ARRIVED) and match.misfit < SITES_ARRIVED
            (summits if arrived or not remaining else climbers).append(moved)
        if not climbers:
            break
    return sorted(summits, key=lambda summit: -summit.peak.log_mass)


def _near(t: np.ndarray, others: list[Summit], widths: float) -> bool:
    return any((np.abs(t - other.peak.t) < widths * other.peak.width).all() for other in others)
