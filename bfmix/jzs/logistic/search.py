"""Find the peaks of the posterior of t.

Where one term can stand in for another, each choice is a peak. So the climbs start with all g's low, with all high,
and with each one low and the others high.
"""

from collections.abc import Sequence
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

# Shoulders.
SHOULDER_CUT = 7  # fall in log density below which a shoulder is left to the wide part of the proposal
LEAST_GAIN = 0.3  # in log density, that a first stride must promise; the whole climb gains several times as much
SHOULDER_STRIDES = 4  # they get near enough for a chart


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
            t = match.t + _stride(match, scales)
            if _near(t, summits, SAME_PEAK) or _near(t, climbers, SAME_CLIMBER):
                continue
            moved = Summit(Peak(t, match.width, log_height(match, scales), 0), match.sites)
            arrived = _near(match.t, [moved], ARRIVED) and match.misfit < SITES_ARRIVED
            (summits if arrived or not remaining else climbers).append(moved)
        if not climbers:
            break
    return sorted(summits, key=lambda summit: -summit.peak.log_mass)


def find_shoulders(regression: Regression, scales: np.ndarray, lines: Sequence[Sequence[Match]]) -> list[Summit]:
    """The best points with one g held away from a peak. Others may give way there, with no second peak to show it.

    `lines` holds the points along each axis through the peak.
    """
    top = max(log_height(knot, scales) for knot in lines[0])
    matches, free = [], []
    for axis, line in enumerate(lines):
        others = np.arange(len(scales)) != axis
        for knot in line:
            stride = _stride(knot, scales) * others
            gain = float((np.expm1(stride) - stride) @ (knot.freedom + 1)) / 2  # at least
            if gain > LEAST_GAIN and log_height(knot, scales) + 2 * gain > top - SHOULDER_CUT:
                matches.append(knot)
                free.append(others)
    for _ in range(SHOULDER_STRIDES):
        t = [match.t + _stride(match, scales) * others for match, others in zip(matches, free, strict=True)]
        matches = update(regression, t, [match.sites for match in matches])
    shoulders = [
        Summit(Peak(m.t, m.width, log_height(m, scales), 0), m.sites) for m in matches if m.misfit < SITES_ARRIVED
    ]
    high = [shoulder for shoulder in shoulders if shoulder.peak.log_density > top - SHOULDER_CUT]
    return sorted(high, key=lambda shoulder: -shoulder.peak.log_mass)


def _stride(match: Match, scales: np.ndarray) -> np.ndarray:
    """A step uphill in t. The density is stationary where g = (squared means + r^2) / (freedom + 1)."""
    return (np.log((match.squared_means + scales**2) / (match.freedom + 1)) - match.t).clip(-MAX_STRIDE, MAX_STRIDE)


def _near(t: np.ndarray, others: list[Summit], widths: float) -> bool:
    return any((np.abs(t - other.peak.t) < widths * other.peak.width).all() for other in others)
