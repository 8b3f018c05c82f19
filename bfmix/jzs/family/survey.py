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


def _climb(
    members: Members, models: np.ndarray, starts: np.ndarray, known: Places | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The model, end and widths of each climb, without those that come near their model's `known` peak."""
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


def survey(stand_in: StandIn, scales: np.ndarray) -> tuple[Members, Places, Places]:
    """The models; the highest peak of each; and all the peaks and shoulders that their proposals must reach."""
    part, everyone = stand_in.part, np.arange(scales.shape[1])
    usual = 2 * np.log(scales)
    low = np.minimum(usual, 0) - START_OFFSET
    start = np.maximum(usual, 0)
    start[part.fixed_axes :] = part.t_of(stand_in.anchor)[:, None]
    t = np.where(scales > 0, start, -LIMIT)
    for _ in range(CENTRINGS if stand_in.columns > FEW_COLUMNS else 1):
        _, t, widths = _climb(Members.around(stand_in, scales, t), everyone, t)
    members = Members.around(stand_in, scales, t)
    peaks = Places.at(members, everyone, t, widths)

    # Where one term can stand in for another, each choice is a peak. So start from all g's low and from all high, and
    # switch off each g that the prior or the data charge for, with the others raised to take over.
    high = np.maximum(np.maximum(peaks.t.max(axis=0), usual), 0)
    charged = (peaks.t - usual > ACTIVE) & (members.scales > 0)
    charged[part.fixed_axes :] = (peaks.t - start > DISPLACED * peaks.widths)[part.fixed_axes :]
    axes, switched = np.nonzero(charged)
    exchanged = high[:, switched]
    exchanged[axes, np.arange(len(axes))] = np.where(axes < part.fixed_axes, low[axes, switched], start[axes, switched])
    # A g that the data do not yet feel at its prior's peak may have a second peak higher up.
    axes, dormant = np.nonzero((peaks.widths > DORMANT_WIDTH) & (members.scales > 0))
    raised = peaks.t[:, dormant]
    raised[axes, np.arange(len(axes))] = high[axes, dormant] + START_OFFSET
    starts = np.hstack([low, high + START_OFFSET, exchanged, raised])
    others = _climb(members, np.concatenate([everyone, everyone, switched, dormant]), starts, peaks)

    # With one g held far from the peak, others may give way, with no second peak to show it.
    axes, held = np.tile(np.nonzero((peaks.widths > BROAD_WIDTH) & (members.scales > 0)), len(SHOULDER_SHIFTS))
    shifts = np.zeros((len(usual), len(held)))
    shifts[axes, np.arange(len(held))] = np.repeat(SHOULDER_SHIFTS, len(held) // len(SHOULDER_SHIFTS))
    shifted = peaks.t[:, held] + shifts
    moved, widths = members.stride(held, shifted) if len(held) else (shifted, shifted)
    shoulders = held, np.where(shifts != 0, shifted, moved), widths

    places = Places.at(members, *(np.hstack(field) for field in zip(peaks[:3], others, shoulders, strict=True)))
    summits = len(members) + len(others[0])
    order = np.lexsort((-places.log_masses[:summits], places.models[:summits]))
    return members, places.take(order[np.searchsorted(places.models[order], everyone)]), places
