"""The logistic model from explicit design matrices, reduced in two ways to an integral of few dimensions.

Each integrand has `size` dimensions and a `centre` to start from. The mean of exp(`log_integrand`) integrates to the
Bayes factor against the intercept-only model.
"""

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist
from scipy.special import betaln, expit, gammaln, ndtr

from benchmarks.calibration.designs import Case
from benchmarks.calibration.likelihood import effect_columns
from benchmarks.calibration.proposals import log_sum

MAX_LOG_G = 26.0  # the prior has 2e-6 r beyond


def softplus(x: np.ndarray) -> np.ndarray:
    """log(1 + e^x), to within 1e-16."""
    grown = np.minimum(x, 50)
    np.exp(grown, out=grown)
    grown += 1
    return np.maximum(np.log(grown, out=grown), x, out=grown)


def log_prior_of_log_g(t: np.ndarray, scales: np.ndarray) -> np.ndarray:
    return (np.log(scales) - (np.log(2 * np.pi) + t + scales**2 * np.exp(-t)) / 2).sum(axis=-1)


class Model:
    """The columns of each g, with covariates centred and scaled over the trials."""

    def __init__(self, case: Case) -> None:
        assert case.trials is not None
        self.successes, self.trials = case.response, case.trials
        repeats = case.trials.astype(int)
        factors, covariates = (
            {k: np.repeat(v, repeats) for k, v in d.items()} for d in (case.factors, case.covariates)
        )
        firsts = np.cumsum(repeats) - repeats
        self.effects = [effect for effect in case.model if not effect.pooled]
        self.matrices = [
            effect_columns(effect, factors, covariates)[firsts]
            if effect.covariates
            else effect_columns(effect, case.factors, {})
            for effect in self.effects
        ]
        if pooled := [effect for effect in case.model if effect.pooled]:
            columns = np.hstack([effect_columns(effect, factors, covariates) for effect in pooled])
            self.matrices.append(np.linalg.qr(columns)[0][firsts] * np.sqrt(len(columns)))
            self.effects.append(pooled[0])
        self.scales = np.array([case.model[effect] for effect in self.effects])
        self.log_baseline = betaln(self.successes.sum() + 1, (self.trials - self.successes).sum() + 1)


class ByQuadrature:
    """For fixed effects and one random intercept. Each person is integrated by the trapezoid rule.

    The dimensions are the intercept, the fixed coefficients under their Cauchy priors, and the people's log g.
    """

    NODES = 41
    NEWTON_STEPS = 12
    points = 8192

    def __init__(self, model: Model, person: np.ndarray) -> None:
        self.model = model
        self.fixed = [k for k, effect in enumerate(model.effects) if not effect.random]
        self.scale = model.scales[[effect.random for effect in model.effects]]
        columns = np.column_stack([np.ones(len(person)), *(model.matrices[k] for k in self.fixed)])
        self.owner = np.repeat(self.fixed, [model.matrices[k].shape[1] for k in self.fixed])
        # One row a person, padded with cells of no trials. People with the same data are integrated once.
        table = np.zeros((person.max() + 1, np.bincount(person).max(), 2 + columns.shape[1]))
        for who in range(len(table)):
            rows = np.column_stack([model.successes, model.trials, columns])[person == who]
            table[who, : len(rows)] = rows
        table, self.repeats = np.unique(table, axis=0, return_counts=True)
        self.successes, self.trials, self.columns = table[..., 0, None], table[..., 1, None], table[..., 2:]
        self.size = columns.shape[1] + 1
        self.centre = np.zeros(self.size)

    def log_integrand(self, points: np.ndarray, rng: Generator) -> np.ndarray:
        step = max(100_000 // (self.trials.size * self.NODES), 8)
        return np.concatenate([self._evaluate(points[k : k + step]) for k in range(0, len(points), step)])

    def _evaluate(self, points: np.ndarray) -> np.ndarray:
        intercept, coefficients, t = points[:, 0], points[:, 1:-1], points[:, -1].clip(-MAX_LOG_G, MAX_LOG_G)
        total = intercept - 2 * softplus(intercept) + log_prior_of_log_g(t[:, None], self.scale)
        for k in self.fixed:
            scaled = coefficients[:, self.owner == k] / self.model.scales[k]
            half = (scaled.shape[1] + 1) / 2
            total += gammaln(half) - half * np.log(np.pi * (1 + (scaled**2).sum(axis=1)))
            total -= scaled.shape[1] * np.log(self.model.scales[k])

        offset, g = self.columns @ points[:, :-1].T, np.exp(t)  # (people, cells, points)
        # A person's integrand is log-concave, and falls at least as fast as the prior from its peak.
        peak, bound = np.zeros((len(offset), len(g))), 2.0
        for _ in range(self.NEWTON_STEPS):
            p = expit(offset + peak[:, None])
            curvature = (self.trials * p * (1 - p)).sum(axis=1) + 1 / g
            peak += (((self.successes - self.trials * p).sum(axis=1) - peak / g) / curvature).clip(-bound, bound)
            bound *= 0.9
        spacing = 2 * np.minimum(curvature**-0.5, 1)
        reach = np.arcsinh(7 * np.sqrt(g) / spacing)
        u = reach * np.linspace(-1, 1, self.NODES)[:, None, None]
        effect = peak + spacing * np.sinh(u)
        log_odds = offset + effect[:, :, None]
        logs = (self.successes * log_odds - self.trials * softplus(log_odds)).sum(axis=2) - effect**2 / (2 * g)
        people = log_sum(logs + np.log(np.cosh(u))) + np.log(spacing * 2 * reach / (self.NODES - 1))
        total += self.repeats @ (people - (np.log(2 * np.pi) + t) / 2)
        return np.where(np.abs(points[:, -1]) < MAX_LOG_G, total - self.model.log_baseline, -np.inf)


class BySampling:
    """For any small model. The dimensions are the log g's, and all the coefficients are sampled together at each.

    The proposal is a multivariate Student t around the normal distribution that is closest to their posterior by the
    Kullback-Leibler divergence. That is too narrow where a cell has only one outcome and wide log odds, so such cells
    lose much of their weight. Some draws come from the prior, which bounds the weights under separation.
    """

    MAX_STEPS = 40
    REMEMBERED = 1500
    DRAWS = 64  # and as many mirror images
    PRIOR_DRAWS = 16
    DF = 8
    NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(7)
    points = 4096

    def __init__(self, model: Model) -> None:
        self.model = model
        self.owner = np.repeat(np.arange(len(model.matrices)), [matrix.shape[1] for matrix in model.matrices])
        self.columns = np.column_stack([*model.matrices, np.ones(len(model.trials))])
        # The intercept's prior density is p (1 - p).
        self.columns = np.vstack([self.columns, np.eye(self.columns.shape[1])[-1]])
        self.successes, self.trials = np.append(model.successes, 1), np.append(model.trials, 2)
        self.outer = (self.columns[:, :, None] * self.columns[:, None]).reshape(len(self.columns), -1)
        self.size, self.centre = len(model.scales), np.log(model.scales)
        # Solutions so far, of which the nearest is the start for a new one.
        share = (self.successes + 0.5) / (self.trials + 1)
        weight = self.trials * share * (1 - share)
        self.known = np.zeros((1, self.size)), weight[None], (weight * np.log(share / (1 - share)))[None]

    def log_integrand(self, points: np.ndarray, rng: Generator) -> np.ndarray:
        t = points.clip(-MAX_LOG_G, MAX_LOG_G)
        logs = np.concatenate([self._evaluate(t[k : k + 128], rng) for k in range(0, len(t), 128)])
        logs += log_prior_of_log_g(t, self.model.scales) - self.model.log_baseline
        return np.where(np.abs(points).max(axis=1) < MAX_LOG_G, logs, -np.inf)

    def _closest_normal(self, t: np.ndarray, prior_precision: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Its mean and precision matrix, by weighted least squares with the mean slope and curvature of each cell."""
        size = self.columns.shape[1]
        felt = np.logaddexp(t, -1)  # a small g hardly changes the weights
        nearest = cdist(felt, self.known[0]).argmin(axis=1)
        weights, workings = self.known[1][nearest], self.known[2][nearest]
        means, sds, moving = np.zeros((len(t), size)), np.zeros(weights.shape), np.arange(len(t))
        for step in range(self.MAX_STEPS):
            weight, working = weights[moving], workings[moving]
            covariance = np.linalg.inv(self._precision(weight, prior_precision[moving]))
            mean = (covariance @ (working @ self.columns)[:, :, None])[:, :, 0]
            centre = mean @ self.columns.T
            sd = np.sqrt((covariance.reshape(len(mean), -1) @ self.outer.T).clip(min=0))
            slope, curvature = self._averages(centre, sd)
            gradient = (slope - working + weight * centre) @ self.columns
            misfit = np.einsum("ni,nij,nj->n", gradient, covariance, gradient)
            misfit += np.square((curvature - weight) * sd**2).sum(axis=1)
            taken = 0.8 if step < 5 else 0.4
            weights[moving] += taken * (curvature - weight)
            workings[moving] += taken * (slope + curvature * centre - working)
            means[moving], sds[moving] = mean, sd
            moving = moving[misfit > 0.1]
            if not len(moving):
                break
        if len(self.known[0]) < self.REMEMBERED:
            solved = np.setdiff1d(np.arange(len(t)), moving)
            self.known = tuple(
                np.vstack([old, new[solved]]) for old, new in zip(self.known, (felt, weights, workings), strict=True)
            )
        one_outcome = (self.successes == 0) | (self.successes == self.trials)
        return means, self._precision(weights * (1 - 0.8 * one_outcome * sds**2 / (sds**2 + 5)), prior_precision)

    def _precision(self, weights: np.ndarray, prior_precision: np.ndarray) -> np.ndarray:
        size = self.columns.shape[1]
        precision = (weights @ self.outer).reshape(-1, size, size)
        precision[:, range(size), range(size)] *= 1 + 1e-12
        precision[:, range(size), range(size)] += prior_precision
        return precision

    def _averages(self, centre: np.ndarray, sd: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of each cell's slope and curvature. For a broad cell, the logistic curve is taken as a normal CDF."""
        p = 1 / (1 + np.exp(-(centre + sd * self.NODES[:, None, None]).clip(-50, 50)))
        mean, curvature = (np.tensordot(self.WEIGHTS / self.WEIGHTS.sum(), f, 1) for f in (p, p * (1 - p)))
        broad = sd > 2
        spread = np.sqrt(sd[broad] ** 2 + np.pi**2 / 3)
        mean[broad] = ndtr(centre[broad] / spread)
        curvature[broad] = np.exp(-((centre[broad] / spread) ** 2) / 2) / (spread * np.sqrt(2 * np.pi))
        return self.successes - self.trials * mean, self.trials * curvature

    def _evaluate(self, t: np.ndarray, rng: Generator) -> np.ndarray:
        size = self.columns.shape[1]
        prior_precision = np.column_stack([np.exp(-t[:, self.owner]), np.zeros(len(t))])
        mean, precision = self._closest_normal(t, prior_precision)
        root = np.linalg.cholesky(precision)
        df = self.DF + size // 2
        scores = rng.standard_normal((len(t), self.DRAWS, size))
        offsets = scores * np.sqrt(df / rng.chisquare(df, (len(t), self.DRAWS, 1))) @ np.linalg.inv(root)
        from_prior = rng.standard_normal((len(t), self.PRIOR_DRAWS, size))
        from_prior[:, :, :-1] *= np.exp(t[:, None, self.owner] / 2)
        from_prior[:, :, -1] = rng.logistic(size=from_prior.shape[:2])
        draws = np.concatenate([mean[:, None] + offsets, mean[:, None] - offsets, from_prior], axis=1)

        white = (draws - mean[:, None]) @ root
        log_student = gammaln((df + size) / 2) - gammaln(df / 2) - size / 2 * np.log(df * np.pi)
        log_student = log_student + np.log(np.diagonal(root, axis1=1, axis2=2)).sum(axis=1, keepdims=True)
        log_student = log_student - (df + size) / 2 * np.log1p(np.einsum("ndk,ndk->nd", white, white) / df)
        log_prior = (
            draws[:, :, -1] - 2 * softplus(draws[:, :, -1]) - (draws**2 @ prior_precision[..., None])[..., 0] / 2
        )
        log_prior -= (t[:, self.owner] + np.log(2 * np.pi)).sum(axis=1, keepdims=True) / 2
        logs = log_prior - np.logaddexp(np.log(2 * self.DRAWS) + log_student, np.log(self.PRIOR_DRAWS) + log_prior)
        logs += draws @ (self.model.successes @ self.columns[:-1])
        for k in range(0, len(t), 8):
            logs[k : k + 8] -= softplus(draws[k : k + 8] @ self.columns[:-1].T) @ self.model.trials
        return log_sum(logs.T)


def integrand_for(case: Case) -> ByQuadrature | BySampling:
    model = Model(case)
    if case.kind.startswith("many") and any(effect.random for effect in case.model):
        return ByQuadrature(model, case.factors["S"])
    return BySampling(model)
