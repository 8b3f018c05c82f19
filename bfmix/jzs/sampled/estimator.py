"""The integral and its standard error from the points of one proposal."""

import math
from typing import NamedTuple

import numpy as np

from bfmix.jzs.evaluators import MAX_ROUNDING
from bfmix.jzs.sampled.mixture import Mixture
from bfmix.jzs.sobol import SCRAMBLES, Sobol
from bfmix.jzs.target import Target

FOLDS = 4  # groups of scrambles, so that three quarters of the points fit the slopes for the rest
TRAINING = 256  # points a scramble on which the control variates are fitted
KEPT = 4 * TRAINING  # points a scramble that are kept for refitting and for posterior draws
HEAVIEST = 32  # points of greatest weight that are remembered
BATCH = 512  # points a scramble at a time, which bounds the memory

# Choosing the control variates.
MAX_CONTROLS = 80  # more cost more time than they save
POINTS_PER_CONTROL = 10  # with fewer, the noise of a slope outweighs its gain
SELECTION_ROUNDS = 3  # each adds the controls that best explain what the last fit left
MIN_SCORE = 2.5  # the z value at which a control clearly helps
MIN_SEEN_SD = 0.4  # of a control whose true SD is near 1
RIDGE_PENALTY = 1e-4  # keeps the regression solvable: the components' densities are linearly dependent
MAX_ROOT_PENALTY = 1e3  # holds a slope at 0 already

# Guards on the stated error.
BRINK = MAX_ROUNDING / 7  # rounding grows as g does, so this marks the last two units of t that can be evaluated
MAX_CORRECTION = 2  # the factor by which control variates may move the plain mean
MIN_PEAK_POINTS = 10  # a peak is unreached if the proposal would put fewer points on it ...
MIN_PEAK_WEIGHT = 30  # ... and their weights would exceed the mean by this factor
MAX_LOG_WEIGHT = 300  # the square of a weight must not overflow


class Batch(NamedTuple):
    """Weighted points: the first scramble's, then the second's, and so on."""

    t: np.ndarray
    log_weights: np.ndarray
    log_target: np.ndarray


class Estimate(NamedTuple):
    log_integral: float
    error: float  # its standard error
    rounding: float  # the error that rounding may have put in the log integral


def _slopes(controls: np.ndarray, weights: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The slopes of the weights on the controls, which are (controls, points).

    The first controls are the densities of the components with these `shares`, and are always used. The others get a
    slope only if they clearly help.
    """
    controls, weights = controls - controls.mean(axis=1, keepdims=True), weights - weights.mean()
    sizes = np.sqrt(np.einsum("kn,kn->k", controls, controls)) + 1e-150
    # The others have an SD near 1. One that varies far less here varies where no point fell, and would extrapolate.
    unseen = sizes < MIN_SEEN_SD * math.sqrt(len(weights))
    chosen, slopes = np.arange(len(shares)), np.zeros(len(controls))
    # A component with few points may have mass where none of them fell, so it must not get a large slope.
    penalties = np.full(len(controls), RIDGE_PENALTY)
    penalties[: len(shares) - 1] += np.minimum(1 / (shares[:-1] * sizes[: len(shares) - 1]), MAX_ROOT_PENALTY) ** 2
    room = min(len(weights) // POINTS_PER_CONTROL, MAX_CONTROLS)
    for rounds_done in range(SELECTION_ROUNDS + 1):
        scaled = controls[chosen] / sizes[chosen, None]
        fit = np.linalg.solve(scaled @ scaled.T + np.diag(penalties[chosen]), scaled @ weights)
        if rounds_done == SELECTION_ROUNDS:
            break
        unexplained = weights - fit @ scaled
        scores = np.abs(controls @ unexplained) / sizes / (unexplained.std() + 1e-150)
        scores[chosen] = scores[unseen] = 0
        best = np.argsort(-scores, kind="stable")[: max(min(room - len(chosen), room // 2), 0)]
        chosen = np.concatenate([chosen, best[scores[best] > MIN_SCORE]])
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
        """Draw and weigh the units from `start` to `stop`. Those before `half` also count towards `_halfway`."""
        drawn, early = [], []
        for component, stream, count in zip(self.mixture.components, self.streams, self.mixture.counts, strict=True):
            uniform = stream.points(start * count, stop * count)
            drawn.append(
                component.sample(uniform.reshape(-1, stream.dimensions)).reshape(SCRAMBLES, -1, len(self.target))
            )
            early.append(np.arange(start * count, stop * count) < half * count)
        t = np.concatenate(drawn, axis=1).reshape(-1, len(self.target))
        values = self.target.values(t)
        log_target = self.target.log_density(t, values)
        each, mixed = self.mixture.log_densities(t)
        if self._offset is None:
            self._offset = float((log_target - mixed).max())
        weights = np.exp((log_target - mixed - self._offset).clip(max=MAX_LOG_WEIGHT))

        ratios = np.exp(each - mixed)
        rows = [weights[None], ratios - 1]
        rows += [surrogate.controls(t, mixed) for surrogate in self.mixture.main_surrogates]
        table = np.concatenate(rows).reshape(-1, SCRAMBLES, len(t) // SCRAMBLES)
        if start <= half:
            self._halfway = self._totals + table @ np.concatenate(early)
        self._totals = self._totals + table.sum(axis=2)
        # The mass at the brink of what rounding leaves stands for the mass beyond it, which no point can weigh.
        rounding = np.nan_to_num(values.rounding)
        self._rounding += float(weights @ np.where(rounding > BRINK, 1, rounding))
        self._squares += float(weights @ weights)
        if start * sum(self.mixture.counts) < TRAINING:
            self._training.append(table)
            self._slopes = None
        batch = Batch(t, log_target - mixed, log_target)
        if start * sum(self.mixture.counts) < KEPT:
            self.batches.append(batch)
        both = Batch(*(np.concatenate(pair) for pair in zip(self.heaviest, batch, strict=True)))
        heaviest = np.argpartition(-both.log_weights, HEAVIEST)[:HEAVIEST]
        self.heaviest = Batch(*(field[heaviest] for field in both))

    def _cross_fitted_slopes(self) -> np.ndarray:
        """The slopes that each scramble uses, as (controls, scrambles)."""
        if self._slopes is None:
            table, fold = np.concatenate(self._training, axis=2), np.arange(SCRAMBLES) % FOLDS
            others = (table[:, fold != k].reshape(len(table), -1) for k in range(FOLDS))
            self._slopes = np.array([_slopes(rest[1:], rest[0], self.mixture.shares) for rest in others])[fold].T
            unexplained = table[0] - np.einsum("ks,ksn->sn", self._slopes, table[1:])
            self._largest_miss = float(np.abs(unexplained - unexplained.mean()).max())
        return self._slopes

    @property
    def efficiency(self) -> float:
        """The effective sample size over the number of points."""
        return float(np.asarray(self._totals)[0].sum() ** 2 / self._squares / self.points)

    def estimate(self) -> Estimate:
        """The log integral from all points so far, with its standard error."""
        assert self._offset is not None
        totals, halfway = np.asarray(self._totals), np.asarray(self._halfway)
        plain = totals[0].mean()
        full, half = (sums[0] - (self._cross_fitted_slopes() * sums[1:]).sum(axis=0) for sums in (totals, halfway))
        if not 1 / MAX_CORRECTION < full.mean() / plain < MAX_CORRECTION:  # a few huge weights misled the regression
            full, half = totals[0], halfway[0]
        # Stopping at the first small spread would favour lucky ones. So the error may fall no faster than 1 / points.
        spread = max(full.std(ddof=1), half.std(ddof=1)) / math.sqrt(SCRAMBLES)
        # Nor is it less than the pull of one point: rare large weights show in the spread only once they are drawn.
        error = max(spread, self._largest_miss / SCRAMBLES) / full.mean()
        log_integral = self._offset + math.log(full.mean() * SCRAMBLES / self.points)
        # A known peak that the proposal hardly reaches counts as error in full.
        shares = np.exp(np.minimum([peak.log_mass - log_integral for peak in self.mixture.peaks], 0))
        heaviest_allowed = np.maximum(self.points * shares / MIN_PEAK_POINTS, MIN_PEAK_WEIGHT)
        unreached = self._at_peaks.log_weights - log_integral > np.log(heaviest_allowed)
        error = math.hypot(error, shares[unreached].sum())
        return Estimate(log_integral, error, self._rounding / (plain * SCRAMBLES))
