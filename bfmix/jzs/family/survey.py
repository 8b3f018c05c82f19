"""Find each model's peak on the stand-in, and the places away from it that may hold mass, for many models at once."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bfmix.jzs.family.stand_in import StandIn
from bfmix.jzs.family.surfaces import Diagonal, Exact, Interpolated, Surface
from bfmix.jzs.prior import log_prior
from bfmix.jzs.sampled.peaks import (
    ACTIVE,
    BROAD_WIDTH,
    DIFFERENCE,
    DORMANT_WIDTH,
    MAX_STEPS,
    SAME_PEAK,
    SETTLED,
    START_OFFSET,
)
from bfmix.jzs.target import LIMIT

FEW_COLUMNS = 10  # fixed ones; with more, a diagonal surface is much cheaper than the stand-in
CENTRINGS = 2  # of a diagonal surface, each followed by a climb on it
DISPLACED = 2  # posterior SDs above the anchor, from which a random g may be doing the work of another term
SHOULDER_SHIFTS = (-2.5, 4)  # in t
RIDGE_SHARES = (0, 0.1, 0.35)  # of its rise over the anchor, which a displaced g keeps
RIDGE_STEPS = 4


@dataclass(frozen=True)
class Members:
    """Some models of a family."""

    stand_in: StandIn
    scales: np.ndarray  # (axes, models): r, or 0 where a model lacks the term
    ladder: tuple[Surface, ...]  # from the cheapest to the exact one

    @classmethod
    def around(cls, stand_in: StandIn, scales: np.ndarray, centres: np.ndarray) -> "Members":
        ladder: tuple[Surface, ...] = Interpolated(stand_in), Exact(stand_in)
        if stand_in.columns > FEW_COLUMNS:
            ladder = Diagonal(stand_in, centres), *ladder
        return cls(stand_in, scales, ladder)

    def __len__(self) -> int:
        return self.scales.shape[1]

    def log_density(self, models: np.ndarray, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The stand-in's log integrand and its Q, at one point for each of `models`."""
        log_det, residual = self.stand_in(t)
        scales = self.scales[:, models]
        prior = np.where(scales > 0, log_prior(t, scales), 0).sum(axis=0)
        heights = prior - (log_det + self.stand_in.part.df * np.log(residual)) / 2
        return np.where(np.isnan(heights), -np.inf, heights), residual

    def stride(self, models: np.ndarray, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The points after one step uphill, as in `sampled.peaks.stride`, and the posterior SD along each axis."""
        log_det, residual = self.ladder[0](models, t[:, :, None] + DIFFERENCE * np.eye(len(t), len(t) + 1, 1)[:, None])
        scales, gamma = self.scales[:, models], np.fmax(log_det[:, 1:] - log_det[:, :1], 0).T / DIFFERENCE
        explained = self.stand_in.part.df * np.fmax(1 - residual[:, 1:] / residual[:, :1], 0).T / DIFFERENCE
        moved = np.log((explained * np.exp(t) + scales**2) / (gamma + 1)).clip(max=LIMIT / 4)
        return np.where(scales > 0, moved, -LIMIT), np.sqrt(2 / (gamma + 1))


class Places(NamedTuple):
    """Points of some models. Each is taken as the centre of a normal peak."""

    models: np.ndarray
    t: np.ndarray  # (axes, places)
    widths: np.ndarray
    heights: np.ndarray  # the log integrand
    residual: np.ndarray  # Q
    log_masses: np.ndarray

    @classmethod
    def at(cls, members: Members, models: np.ndarray, t: np.ndarray, widths: np.ndarray) -> "Places":
        heights, residual = members.log_density(models, t)
        spreads = np.where(members.scales[:, models] > 0, np.log(widths * np.sqrt(2 * np.pi)), 0).sum(axis=0)
        return cls(models, t, widths, heights, residual, heights + spreads)

    def take(self, chosen: np.ndarray) -> "Places":
        return Places(*(field[..., chosen] for field in self))


Ends = tuple[np.ndarray, np.ndarray, np.ndarray]
"""The model, the point and the widths at the end of each of some climbs."""


def _climb(members: Members, models: np.ndarray, starts: np.ndarray, known: Places | None = None) -> Ends:
    """The peaks that these starts lead to, without those that come near their model's `known` peak."""
    t, widths = np.where(members.scales[:, models] > 0, starts, -LIMIT), np.ones_like(starts)
    going, distinct = np.arange(len(models)), np.ones(len(models), dtype=bool)
    for _ in range(MAX_STEPS):
        if not len(going):
            break
        before = t[:, going]
        t[:, going], widths[:, going] = members.stride(models[going], before)
        if known:
            distance = np.abs(t[:, going] - known.t[:, models[going]]) / known.widths[:, models[going]]
            distinct[going] = distance.max(axis=0) > SAME_PEAK
        moving = (np.abs(t[:, going] - before) > SETTLED * widths[:, going]).any(axis=0)
        going = going[moving & distinct[going]]
    return models[distinct], t[:, distinct], widths[:, distinct]


def _replaced(t: np.ndarray, axes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """These points, each with one of its axes at another value."""
    return np.where(np.arange(len(t))[:, None] == axes, values, t)


def _climb_holding(members: Members, models: np.ndarray, t: np.ndarray, axes: np.ndarray, steps: int) -> Ends:
    """Some steps uphill from each point, with one of its axes held."""
    t = widths = np.where(members.scales[:, models] > 0, t, -LIMIT)
    values = t[axes, np.arange(len(axes))]
    for _ in range(steps if len(models) else 0):
        moved, widths = members.stride(models, t)
        t = _replaced(moved, axes, values)
    return models, t, widths


def _other_peaks(members: Members, peaks: Places, anchor: np.ndarray, high: np.ndarray, displaced: np.ndarray) -> Ends:
    """Where one term can stand in for another, each choice is a peak. So start from every side that could hide one."""
    present, usual, everyone = members.scales > 0, 2 * np.log(members.scales), np.arange(len(members))
    low = np.minimum(usual, 0) - START_OFFSET
    # Switch off each g that the prior or the data charge for, with the others raised to take over.
    fixed = np.arange(len(usual))[:, None] < members.stand_in.part.fixed_axes
    axes, charged = np.nonzero(np.where(fixed, present & (peaks.t - usual > ACTIVE), displaced))
    exchanged = _replaced(high[:, charged], axes, np.where(fixed, low, anchor)[axes, charged])
    # A g that the data do not yet feel at its prior's peak may have a second peak higher up.
    axes, dormant = np.nonzero(present & (peaks.widths > DORMANT_WIDTH))
    raised = _replaced(peaks.t[:, dormant], axes, high[axes, dormant] + START_OFFSET)
    starts = np.hstack([low, high + START_OFFSET, exchanged, raised])
    return _climb(members, np.concatenate([everyone, everyone, charged, dormant]), starts, peaks)


def _shoulders(members: Members, peaks: Places) -> Ends:
    """With one broad g held far from the peak, others may give way, with no second peak to show it."""
    broad = np.nonzero((members.scales > 0) & (peaks.widths > BROAD_WIDTH))
    axes, models = np.tile(broad, len(SHOULDER_SHIFTS))
    shifted = peaks.t[axes, models] + np.repeat(SHOULDER_SHIFTS, len(broad[0]))
    return _climb_holding(members, models, _replaced(peaks.t[:, models], axes, shifted), axes, 1)


def _ridges(members: Members, peaks: Places, anchor: np.ndarray, high: np.ndarray, displaced: np.ndarray) -> Ends:
    """Points on the way back from the peak to the anchor, as a displaced g hands its work to others."""
    several_random = (members.scales[members.stand_in.part.fixed_axes :] > 0).sum(axis=0) > 1
    axes, models = np.tile(np.nonzero(displaced & several_random), len(RIDGE_SHARES))
    shares = np.repeat(RIDGE_SHARES, len(axes) // len(RIDGE_SHARES))
    held = np.log(shares * np.exp(peaks.t[axes, models]) + (1 - shares) * np.exp(anchor[axes, models]))
    return _climb_holding(members, models, _replaced(high[:, models], axes, held), axes, RIDGE_STEPS)


def survey(stand_in: StandIn, scales: np.ndarray) -> tuple[Members, Places, Places]:
    """The models; the highest peak of each; and all the places that were found, which their proposals must reach."""
    part, everyone = stand_in.part, np.arange(scales.shape[1])
    anchor = np.maximum(2 * np.log(scales), 0)  # with the fixed g's so large that they shrink little
    anchor[part.fixed_axes :] = part.t_of(stand_in.anchor)[:, None]
    t = np.where(scales > 0, anchor, -LIMIT)
    for _ in range(CENTRINGS if stand_in.columns > FEW_COLUMNS else 1):
        _, t, widths = _climb(Members.around(stand_in, scales, t), everyone, t)
    members = Members.around(stand_in, scales, t)
    peaks = Places.at(members, everyone, t, widths)

    high = np.maximum(np.maximum(t.max(axis=0), 2 * np.log(scales)), 0)
    displaced = t - anchor > DISPLACED * widths
    displaced[: part.fixed_axes] = False
    others = _other_peaks(members, peaks, anchor, high, displaced)
    ends = peaks[:3], others, _shoulders(members, peaks), _ridges(members, peaks, anchor, high, displaced)
    places = Places.at(members, *(np.hstack(field) for field in zip(*ends, strict=True)))
    summits = len(members) + len(others[0])
    order = np.lexsort((-places.log_masses[:summits], places.models[:summits]))
    return members, places.take(order[np.searchsorted(places.models[order], everyone)]), places
