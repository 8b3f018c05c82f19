"""Proposals that mix surrogates with Student t's, and their refitting to weighted points."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from bfmix.jzs.sampled.peaks import Peak
from bfmix.jzs.sampled.surrogate import Surrogate, pooled_moments
from bfmix.logs import log_sum

FITTED_DF = 6
WIDE_DF = 2
UNITS = 128  # a refitted mixture draws about this many points a scramble at a time
EM_STEPS = 10


class StudentT:
    def __init__(self, mean: np.ndarray, covariance: np.ndarray, df: int) -> None:
        """`df` is even, so that the radius comes from a product of uniform numbers."""
        self.mean, self.covariance, self.df = mean, covariance, df
        self.dimensions = len(mean) + df // 2
        self._root = np.linalg.cholesky(covariance + np.diag(1e-9 * np.diag(covariance) + 1e-12))
        self._whitener = np.linalg.inv(self._root)
        self._constant = (
            math.lgamma((df + len(mean)) / 2) - math.lgamma(df / 2) - len(mean) / 2 * math.log(df * math.pi)
        ) - np.log(np.diag(self._root)).sum()

    def sample(self, uniform: np.ndarray) -> np.ndarray:
        chi_square = -2 * np.log(uniform[:, len(self.mean) :]).sum(axis=1, keepdims=True)
        return self.mean + ndtri(uniform[:, : len(self.mean)]) @ self._root.T * np.sqrt(self.df / chi_square)

    def distance(self, t: np.ndarray) -> np.ndarray:
        white = self._whitener @ (t - self.mean).T
        return np.einsum("kn,kn->n", white, white)

    def log_density(self, t: np.ndarray) -> np.ndarray:
        return self._constant - (self.df + len(self.mean)) / 2 * np.log1p(self.distance(t) / self.df)


Component = Surrogate | StudentT


@dataclass(frozen=True)
class Mixture:
    """Each component draws its own Sobol points, as many as its count. Surrogates come first; the last is wide."""

    components: tuple[Component, ...]
    counts: tuple[int, ...]  # powers of two, which keep the points balanced
    peaks: Sequence[Peak]  # all that were found, whether or not they have a component of their own

    @property
    def shares(self) -> np.ndarray:
        return np.array(self.counts) / sum(self.counts)

    @property
    def surrogates(self) -> list[Surrogate]:
        return [component for component in self.components if isinstance(component, Surrogate)]

    @property
    def main_surrogates(self) -> list[Surrogate]:
        """Those that draw enough of the points for their control variates to pay."""
        return [surrogate for surrogate, share in zip(self.surrogates, self.shares, strict=False) if share > 0.6]

    def log_densities(self, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each component's, as (components, points), and the mixture's."""
        each = np.array([component.log_density(t) for component in self.components])
        return each, log_sum(each + np.log(self.shares)[:, None], axis=0)


def _counts(shares: np.ndarray, units: int) -> tuple[int, ...]:
    return tuple(2 ** round(math.log2(max(share * units, 1))) for share in shares)


def around_peaks(surrogates: Sequence[Surrogate], peaks: Sequence[Peak]) -> Mixture:
    logs = np.array([surrogate.log_mass for surrogate in surrogates])
    shares = np.exp(logs - log_sum(logs))
    mean, covariance = pooled_moments(shares, surrogates)
    counts = (8, 1) if len(surrogates) == 1 else (*_counts(shares, 32), 4)
    return Mixture((*surrogates, StudentT(mean, 1.5 * covariance, WIDE_DF)), counts, peaks)


def effective_size(weights: np.ndarray) -> float:
    return float(weights.sum() ** 2 / np.square(weights).sum())


def _flattened(log_weights: np.ndarray, least: float) -> np.ndarray:
    """Weights, raised to a power below 1 if a few points would otherwise decide the fit."""
    for power in 0.8 ** np.arange(40):
        weights = np.exp(power * (log_weights - log_weights.max()))
        if effective_size(weights) >= least:
            break
    return weights / weights.sum()


def _moments(t: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean = weights @ t / weights.sum()
    return mean, (t - mean).T * weights @ (t - mean) / weights.sum()


def _seeded(t: np.ndarray, weights: np.ndarray, count: int, rng: np.random.Generator) -> list[StudentT]:
    """Student t's on clusters around seeds that are drawn far apart, as in k-means++."""
    whole = StudentT(*_moments(t, weights), FITTED_DF)
    distances = [np.full(len(t), 1e6)]
    for _ in range(count):
        chance = weights * np.min(distances, axis=0) + 1e-300
        distances.append(StudentT(t[rng.choice(len(t), p=chance / chance.sum())], whole.covariance, 2).distance(t))
    nearest = np.argmin(distances[1:], axis=0)
    clusters = [_moments(t, weights * (nearest == k) + 1e-300) for k in range(count)]
    return [StudentT(mean, 0.8 * covariance + 0.1 * whole.covariance, FITTED_DF) for mean, covariance in clusters]


def refit(
    mixture: Mixture,
    added: Sequence[Surrogate],
    t: np.ndarray,
    log_weights: np.ndarray,
    count: int,
    rng: np.random.Generator,
) -> Mixture:
    """Weighted EM for the shares of the mixture's surrogates and the added ones, and for `count` Student t's."""
    axes = t.shape[1]
    weights = _flattened(log_weights, min(20.0 * axes + 10 * count, len(t) / 8))
    t, weights = t[weights > 1e-4 / len(t)], weights[weights > 1e-4 / len(t)]
    surrogates = [*mixture.surrogates, *added]
    fitted = [component for component in mixture.components[:-1] if isinstance(component, StudentT)]
    if len(fitted) < count:
        fitted = _seeded(t, weights, count, rng)
    fixed = [surrogate.log_density(t) for surrogate in surrogates]
    shares = np.full(len(surrogates) + len(fitted), 1 / (len(surrogates) + len(fitted)))
    for _ in range(EM_STEPS):
        joint = np.array(fixed + [component.log_density(t) for component in fitted]) + np.log(shares)[:, None]
        members = np.exp(joint - log_sum(joint, axis=0)) * weights + 1e-300
        shares = members.sum(axis=1) / members.sum()
        for k, (component, member) in enumerate(zip(fitted, members[len(surrogates) :], strict=True)):
            pull = (FITTED_DF + axes) / (FITTED_DF + component.distance(t))
            mean, covariance = _moments(t, member * pull)
            trust = 1 / (1 + (axes + 2) / effective_size(member / member.max()))  # few points may not collapse it
            fitted[k] = StudentT(mean, trust * covariance + (1 - trust) * component.covariance, FITTED_DF)
    mean, covariance = _moments(t, weights)
    wide = StudentT(mean, 1.5 * covariance, WIDE_DF)
    return Mixture((*surrogates, *fitted, wide), (*_counts(shares, UNITS), UNITS // 16), mixture.peaks)
