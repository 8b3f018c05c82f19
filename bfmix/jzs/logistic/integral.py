"""The marginal likelihood of one logistic model, by importance sampling in t = log g."""

import math
import zlib

import numpy as np

from bfmix.jzs.logistic.chart import Chart
from bfmix.jzs.logistic.likelihood import Likelihood
from bfmix.jzs.logistic.regression import Regression
from bfmix.jzs.logistic.search import Summit, find_shoulders, find_summits, log_height
from bfmix.jzs.logistic.sites import settle
from bfmix.jzs.sampled.estimator import Estimator
from bfmix.jzs.sampled.mixture import Mixture, around_peaks, refit
from bfmix.jzs.sampled.sampling import WORK_LIMIT, refine
from bfmix.jzs.sampled.surrogate import Surrogate
from bfmix.jzs.sobol import SCRAMBLES
from bfmix.jzs.target import Target

# The charts.
MAX_CHARTS = 8  # each costs as much to make as a few hundred points
PEAK_CUT = 9  # fall in log mass below which a peak gets none: exp(-9) is 0.0001
UNCOVERED = 1.2  # a point gets one if the proposal would give it a log weight above this, three times the mean
HEAVY_POINTS = 6  # of the greatest weights, that are tried as centres in each round
ADDED_CHARTS = 2  # in each round

# The rule for the blocks.
PILOT_POINTS = 32  # they give the variance of the rule to within a third
BLOCK_VARIANCE = 0.02  # that it may add to a log weight: about as much as the other sources
MAX_SHELLS = 64  # past this, more points are the better buy

# When to stop.
FIRST_POINTS = 1000  # at the usual aims
COSTLY = 5e5  # rough nanoseconds a point, from which half as many come first
ROUGH_AIM = 0.03  # from which a quarter as many do
EVEN = 0.6  # effective sample size over points; below it, a better proposal is looked for
COSTLY_EVEN = 0.3  # the same for costly points, where a new proposal costs more than it saves
PATIENCE = 20_000  # points for the first proposal at the usual aim; each later one gets four times the last
USUAL_AIM = 0.007  # the default tolerance over sqrt 2; a tighter aim gets more patience, as Monte Carlo error needs
ROUNDS = 3  # of improving the proposal
STUDENTS = 2  # that a refitted proposal gets in each round


class Integral:
    """The integral of one model, with its first proposal and the rule for its blocks."""

    def __init__(self, regression: Regression, scales: np.ndarray) -> None:
        """`scales` has the r of each axis."""
        self._regression, self._scales = regression, scales
        self._rng = np.random.default_rng(zlib.crc32(repr(regression.axes).encode()))
        summits = find_summits(regression, scales)
        charts = [self._chart_at(summits[0])]
        summits += find_shoulders(regression, scales, charts[0].lines)
        for summit in summits[1:]:
            if len(charts) < MAX_CHARTS and summit.peak.log_mass > summits[0].peak.log_mass - PEAK_CUT:
                covered = max(chart.log_mass + chart.log_density(summit.peak.t[None])[0] for chart in charts)
                if summit.peak.log_density > covered + UNCOVERED:
                    charts.append(self._chart_at(summit))
        self.likelihood = Likelihood(regression, charts, self._rng)
        self.target = Target(self.likelihood, scales, 1)
        surrogates = [Surrogate([chart]) for chart in self.likelihood.charts]
        self._first_proposal = around_peaks(surrogates, [summit.peak for summit in summits])
        if regression.width:
            self._choose_shells(surrogates[0])

    def _chart_at(self, summit: Summit) -> Chart:
        return Chart(self._regression, self._scales, *settle(self._regression, [summit.peak.t], [summit.sites]))

    def _choose_shells(self, surrogate: Surrogate) -> None:
        """Refine the blocks' rule until two estimates from the same dense draws nearly agree."""
        likelihood = self.likelihood
        t = surrogate.sample(self._rng.random((PILOT_POINTS, surrogate.dimensions)))
        while likelihood.shells < MAX_SHELLS:
            scores = likelihood.random_scores(PILOT_POINTS, self._rng)
            first, second = likelihood.log_estimates(np.tile(t, (2, 1)), np.tile(scores, 2)).reshape(2, -1)
            if np.mean(np.square(first - second)) / 2 <= BLOCK_VARIANCE:
                break
            likelihood.set_shells(2 * likelihood.shells)

    def compute(self, aim: float) -> Estimator:
        """Sample until the standard error is at most `aim`, or as near as the work limit allows."""
        limit = WORK_LIMIT / self.likelihood.cost
        patience = PATIENCE * max(USUAL_AIM / aim, 1) ** 2
        even = COSTLY_EVEN if self.likelihood.cost > COSTLY else EVEN
        tried = [self._start(self._first_proposal, aim)]
        for effort in range(ROUNDS):
            estimator = tried[-1]
            # Uneven weights mean that the proposal lacks some region, and then the error cannot be trusted.
            allowed = min(patience * 4**effort, limit)
            if estimator.efficiency > even and refine(estimator, aim, allowed) and estimator.efficiency > even:
                return estimator
            if sum(each.points for each in tried) > limit / 2:
                return estimator
            tried.append(self._start(self._improved(estimator, effort), aim))
        # New points, since the best proposal so far may only have been lucky.
        estimator = self._start(max(tried, key=lambda each: each.efficiency).mixture, aim)
        refine(estimator, aim, limit)
        return estimator

    def _start(self, mixture: Mixture, aim: float) -> Estimator:
        """An estimator with its first points."""
        points = FIRST_POINTS / (4 if aim > ROUGH_AIM else 2 if self.likelihood.cost > COSTLY else 1)
        estimator = Estimator(self.target, mixture, self._rng)
        estimator.extend(2 ** max(math.ceil(math.log2(points / SCRAMBLES / sum(mixture.counts))), 1))
        return estimator

    def _improved(self, last: Estimator, effort: int) -> Mixture:
        """The last proposal with charts where it was thin, refitted to its weighted points."""
        t = np.concatenate([batch.t for batch in last.batches])
        log_weights = np.concatenate([batch.log_weights for batch in last.batches])
        added = [Surrogate([chart]) for chart in self._charts_at_heavy_points(last)]
        return refit(last.mixture, added, t, log_weights, STUDENTS * (1 + effort), self._rng)

    def _charts_at_heavy_points(self, last: Estimator) -> list[Chart]:
        """New charts at the heaviest points, unless it was only the draws of the coefficients that made them heavy."""
        charts = self.likelihood.charts
        t = last.heaviest.t[np.argsort(-last.heaviest.log_weights, kind="stable")[:HEAVY_POINTS]]
        nearest = np.argmin([chart.distance(t) for chart in charts], axis=0)
        guesses = [charts[number].at(point[:, None])[0].take(0) for number, point in zip(nearest, t, strict=True)]
        added: list[Chart] = []
        for match in settle(self._regression, list(t), guesses):
            covered = [charts[0].log_mass + last.mixture.log_densities(match.t[None])[1][0]]
            covered += [chart.log_mass + chart.log_density(match.t[None])[0] for chart in added]
            room = len(added) < ADDED_CHARTS and len(charts) + len(added) < MAX_CHARTS
            if room and log_height(match, self._scales) > max(covered) + UNCOVERED:
                added.append(Chart(self._regression, self._scales, match))
        charts += added
        return added
