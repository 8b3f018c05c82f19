"""The engine for a binomial response."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from bfmix.jzs.cost import NANOSECOND, Cause, Seconds, effort
from bfmix.jzs.design import Design, canonical
from bfmix.jzs.draws.contrast import Weights, log_prior_at_zero, merged_around
from bfmix.jzs.draws.order import Constraint, ConstraintEvidence, constraint_evidence
from bfmix.jzs.draws.sampler import Sampler
from bfmix.jzs.effects import Evidence, Scales, blaming
from bfmix.jzs.engine import Engine, Rows
from bfmix.jzs.logistic.integral import FIRST_POINTS, USUAL_AIM, Integral
from bfmix.jzs.logistic.regression import Regression, Restriction, Size
from bfmix.jzs.logistic.resampling import InterceptPosterior, Resampler
from bfmix.jzs.sampled.sampling import evidence_of
from bfmix.models.effects import Effect
from bfmix.parallel import map_tasks, one_blas_thread

# Fitted to CPU times, for one model at the usual aim.
MODEL_SECONDS = 0.03
MODEL_POINTS = 2500  # its search and its points together cost as much as this many points of the stand-in


class LogisticEngine(Engine):
    """Logistic mixed models under the JZS prior, with a standard logistic prior on the intercept."""

    def __init__(self, rows: Rows, effects: Iterable[Effect]) -> None:
        trials = np.ones(len(rows.response)) if rows.trials is None else rows.trials
        self.design = Design(rows.response, rows.factors, rows.covariates, effects, trials)
        cells = self.design.cells
        assert cells.successes is not None
        self._successes = cells.successes
        # The marginal likelihood of the intercept-only model is k! (n - k)! / (n + 1)!.
        k, n = float(cells.successes.sum()), cells.rows
        self._log_baseline = math.lgamma(k + 1) + math.lgamma(n - k + 1) - math.lgamma(n + 2)

    def methods(self, models: Sequence[Scales]) -> Sequence[str]:
        merged = [self._merged(model) for model in models]
        self._sizes(merged)
        return ["sampled" if model else "exact" for model in merged]

    def foresee(self, models: Sequence[Scales], tolerance: float) -> Seconds:
        sizes = self._sizes([merged for model in models if (merged := self._merged(model))])
        usual = sum(MODEL_SECONDS + MODEL_POINTS * NANOSECOND * size.stand_in_cost for size in sizes)
        return {Cause.BINOMIAL: usual * effort(tolerance / math.sqrt(2), USUAL_AIM)}

    def fit(
        self,
        models: Sequence[Scales],
        tolerance: float,
        *,
        jobs: int | None = None,
        progress: Callable[[int], None] | None = None,
    ) -> list[Evidence]:
        """Each error aims at tolerance / sqrt 2, so that the Bayes factor between any two meets the tolerance."""
        with one_blas_thread():
            merged = [self._merged(model) for model in models]
            costs = [size.stand_in_cost for size in self._sizes(merged)]
            # The costliest come first, so that no worker is left with one at the end.
            tasks = sorted(enumerate(merged), key=lambda task: -costs[task[0]])
            guess = FIRST_POINTS * 1e-9 * sum(costs) / max(len(costs), 1)
            results = map_tasks(partial(self._fit_one, tolerance), tasks, jobs=jobs, seconds_each=guess)
            evidence_at = {}
            for (position, _), evidence in zip(tasks, results, strict=True):
                evidence_at[position] = evidence
                if progress:
                    progress(1)
        return [evidence_at[position] for position in range(len(merged))]

    def null_evidence(self, model: Scales, weights: Weights, tolerance: float) -> Evidence:
        """By the Savage-Dickey ratio, with the posterior density at 0 as an integral of its own."""
        evidence = self._restricted(model, Restriction(weights, positive=False), tolerance)
        return replace(evidence, log_bf=evidence.log_bf - log_prior_at_zero(self.design, model, weights))

    def half_evidence(self, model: Scales, weights: Weights, tolerance: float) -> Evidence:
        """The evidence for a model whose prior is cut to the half in which a contrast is positive."""
        evidence = self._restricted(model, Restriction(weights, positive=True), tolerance)
        return replace(evidence, log_bf=evidence.log_bf + math.log(2))

    def order_evidence(self, model: Scales, constraint: Constraint, aim: float) -> ConstraintEvidence | None:
        return constraint_evidence(self.design, model, constraint, aim, self.posterior)

    def posterior(self, model: Scales) -> Sampler:
        if not model:
            return InterceptPosterior(self.design, float(self._successes.sum()))
        return Resampler(self._integral(model))

    def _merged(self, model: Scales) -> Scales:
        return self.design.merged(model, flat_intercept=False)

    def _sizes(self, models: Sequence[Scales]) -> list[Size]:
        """The size of each model. One that is too large is refused before any other is fitted."""
        sizes = []
        for position, model in enumerate(models):
            with blaming(position):
                sizes.append(Size.checked(self.design, list(model)))
        return sizes

    def _fit_one(self, tolerance: float, task: tuple[int, Scales]) -> Evidence:
        position, model = task
        with blaming(position):
            return self._evidence(model, tolerance) if model else Evidence(0.0, 0.0, "exact")

    def _evidence(self, model: Scales, tolerance: float, restriction: Restriction | None = None) -> Evidence:
        evidence = evidence_of(self._integral(model, restriction).compute(tolerance / math.sqrt(2)))
        return replace(evidence, log_bf=evidence.log_bf - self._log_baseline)

    def _restricted(self, model: Scales, restriction: Restriction, tolerance: float) -> Evidence:
        with one_blas_thread():
            return self._evidence(merged_around(model, restriction.weights, self._merged), tolerance, restriction)

    def _integral(self, model: Scales, restriction: Restriction | None = None) -> Integral:
        regression = Regression(self.design, self._successes, canonical(model), restriction)
        return Integral(regression, np.array([model[axis[0]] for axis in regression.axes]))
