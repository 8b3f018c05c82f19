"""The integral and its standard error from the points of one proposal."""

import math
from typing import NamedTuple

import numpy as np

from bfmix.jzs.evaluators import MAX_ROUNDING
from bfmix.jzs.sampled.mixture import Mixture
from bfmix.jzs.sobol import SCRAMBLES, Sobol
from bfmix.jzs.target import Target

FOLDS = 4
TRAINING = 256  # points a scramble on which the control variates are fitted
MAX_CONTROLS = 80
HEAVIEST = 32  # points of greatest weight that are remembered
BATCH = 512  # points a scramble at a time


class Batch(NamedTuple):
    """The first scramble's points, then the second's, and so on."""

    t: np.ndarray
    log_weights: np.ndarray
    log_target: np.ndarray


class Estimate(NamedTuple):
    log_integral: float
    error: float  # its standard error
    rounding: float


def _slopes(controls: np.ndarray, weights: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Regress the weights on the components' densities, which come first, and on other controls that clearly help."""
    controls, weights = controls - controls.mean(axis=1, keepdims=True), weights - weights.mean()
    sizes = np.sqrt(np.einsum("kn,kn->k", controls, controls)) + 1e-150
    # The others have an SD near 1. One that varies far less here varies where no point fell, and would extrapolate.
    unseen = sizes < 0.4 * math.sqrt(len(weights))
    chosen, slopes = np.arange(len(shares)), np.zeros(len(controls))
    # A component with few points may have mass where none of them fell, so it must not get a large slope.
    penalties = np.full(len(controls), 1e-4)
    penalties[: len(shares) - 1] += np.minimum(1 / (shares[:-1] * sizes[: len(shares) - 1]), 1e3) ** 2
    room = min(len(weights) // 10, MAX_CONTROLS)
    for final in (False, False, False, True):
        own = controls[chosen] / sizes[chosen, None]
        fit = np.linalg.solve(own @ own.T + np.diag(penalties[chosen]), own @ weights)
        if final:
            break
        left = weights - fit @ own
        scores = np.abs(controls @ left) / sizes / (left.std() + 1e-150)
        scores[chosen] = scores[unseen] = 0
        best = np.argsort(-scores, kind="stable")[: max(min(room - len(chosen), room // 2), 0)]
        chosen = np.concatenate([chosen, best[scores[best] > 2.5]])
    slopes[chosen] = fit / sizes[chosen]
    return slopes


class Estimator:
    """Importance sampling with control variates: each component's density, and products of a surrogate's axes.

    Each fold of scrambles uses slopes fitted to the other folds, so no estimate is fitted to its own noise.
    """

    def __init__(self, target: Target, mixture: Mixture, rng: np.random.Generator) -> None:
        self.target, self.mixture = target, mixture
        self.streams = [Sobol(component.dimensions, rng) for component in mixture.components]
        self.units = 0  # each scramble has drawn this many times the mixture's counts
        self.batches: list[Batch] = []  # the first ones, which serve for refitting and for posterior draws
        t, heights = np.array([p.t for p in mixture.peaks]), np.array([p.log_density for p in mixture.peaks])
        self._at_peaks = self.heaviest = Batch(t, heights - mixture.log_densities(t)[1], heights)
        self._offset: float | None = None
        self._training: list[np.ndarray] = []
        self._slopes: np.ndarray | None = None
        self._totals: np.ndarray | float = 0.0  # (1 + controls, scrambles): sums of the weights and of the controls
        self._halfway = self._totals
        self._largest_miss = 0.0  # of the control variates' prediction of a weight
        self._rounding = 0.0
        self._squares = 0.0

    @property
    def points(self) -> int:
        return self.units * sum(self.mixture.counts) * SCRAMBLES

    def extend(self, units: int) -> None:
        """Draw up to this many units, a power of two above 1."""
        step = min(units - self.units, 2 ** int(math.log2(max(BATCH / sum(self.mixture.counts), 1))))
        while self.units < units:
            self._add(self.units, self.units + step, units // 2)
            self.units += step

    def _add(self, start: int, stop: int, half: int) -> None:
        parts, early = [], []
        for component, stream, count in zip(self.mixture.components, self.streams, self.mixture.counts, strict=True):
            uniform = stream.points(start * count, stop * count)
            parts.append(
                component.sample(uniform.reshape(-1, stream.dimensions)).reshape(SCRAMBLES, -1, len(self.target))
            )
            early.append(np.arange(start * count, stop * count) < half * count)
        t = np.concatenate(parts, axis=1).reshape(-1, len(self.target))
        values = self.target.values(t)
        log_target = self.target.log_density(t, values)
        each, mixed = self.mixture.log_densities(t)
        if self._offset is None:
            self._offset = float((log_target - mixed).max())
        weights = np.exp((log_target - mixed - self._offset).clip(max=300))

        ratios = np.exp(each - mixed)
        rows = [weights[None], ratios - 1]
        rows += [surrogate.controls(t, mixed) for surrogate in self.mixture.main_surrogates]
        table = np.concatenate(rows).reshape(-1, SCRAMBLES, len(t) // SCRAMBLES)
        if start <= half:
            self._halfway = self._totals + table @ np.concatenate(early)
        self._totals = self._totals + table.sum(axis=2)
        # The mass at the brink of what rounding leaves stands for the mass beyond it, which no point can weigh.
        rounding = np.nan_to_num(values.rounding)
        self._rounding += float(weights @ np.where(rounding > MAX_ROUNDING / 7, 1, rounding))
        self._squares += float(weights @ weights)
        if start * sum(self.mixture.counts) < TRAINING:
            self._training.append(table)
            self._slopes = None
        batch = Batch(t, log_target - mixed, log_target)
        if start * sum(self.mixture.counts) < 4 * TRAINING:
            self.batches.append(batch)
        both = Batch(*(np.concatenate(pair) for pair in zip(self.heaviest, batch, strict=True)))
        heaviest = np.argpartition(-both.log_weights, HEAVIEST)[:HEAVIEST]
        self.heaviest = Batch(*(part[heaviest] for part in both))

    def _fitted(self) -> np.ndarray:
        """(controls, scrambles)."""
        if self._slopes is None:
            table, fold = np.concatenate(self._training, axis=2), np.arange(SCRAMBLES) % FOLDS
            others = (table[:, fold != k].reshape(len(table), -1) for k in range(FOLDS))
            self._slopes = np.array([_slopes(rest[1:], rest[0], self.mixture.shares) for rest in others])[fold].T
            left = table[0] - np.einsum("ks,ksn->sn", self._slopes, table[1:])
            self._largest_miss = float(np.abs(left - left.mean()).max())
        return self._slopes

    @property
    def efficiency(self) -> float:
        """The effective sample size over the number of points."""
        return float(np.asarray(self._totals)[0].sum() ** 2 / self._squares / self.points)

    def estimate(self) -> Estimate:
        assert self._offset is not None
        totals, halfway = np.asarray(self._totals), np.asarray(self._halfway)
        plain = totals[0].mean()
        full, half = (sums[0] - (self._fitted() * sums[1:]).sum(axis=0) for sums in (totals, halfway))
        if not 0.5 < full.mean() / plain < 2:  # a few huge weights have misled the regression
            full, half = totals[0], halfway[0]
        # Stopping at the first small spread would favour lucky ones. So the error may fall no faster than 1 / points.
        spread = max(full.std(ddof=1), half.std(ddof=1)) / math.sqrt(SCRAMBLES)
        # Nor is it less than the pull of one point: rare large weights show in the spread only once they are drawn.
        error = max(spread, self._largest_miss / SCRAMBLES) / full.mean()
        log_integral = self._offset + math.log(full.mean() * SCRAMBLES / self.points)
        # A known peak that the proposal hardly reaches counts as error in full.
        shares = np.exp(np.minimum([peak.log_mass - log_integral for peak in self.mixture.peaks], 0))
        unreached = self._at_peaks.log_weights - log_integral > np.log(np.maximum(self.points * shares / 10, 30))
        error = math.hypot(error, shares[unreached].sum())
        return Estimate(log_integral, error, self._rounding / (plain * SCRAMBLES))
