"""Proposals that mix surrogates with Student t's, and their refitting to weighted points."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy  # which loads scipy.special on first use, so that most runs start without it

from bfmix.jzs.sampled.peaks import Peak
from bfmix.jzs.sampled.surrogate import Surrogate, pooled_moments
from bfmix.logs import log_sum

FITTED_DF = 6  # near enough to a normal to fit a peak, with tails to spare
WIDE_DF = 2  # tails heavier than any posterior's, which keeps the weights bounded
WIDE_INFLATION = 1.5  # the wide part's covariance over the posterior's

# The points that a scramble draws at a time. The wide part takes about a tenth: it is insurance, and mostly wasted.
ONE_PEAK_COUNTS = (8, 1)
SEVERAL_PEAKS_COUNTS = (32, 4)  # for all the surrogates, and for the wide part
REFITTED_COUNTS = (128, 8)  # more, so that many components can each get their share

MAIN_SHARE = 0.6  # of the points; the control variates of a surrogate with fewer do not repay their cost

# Refitting.
EM_STEPS = 10  # the next round goes on from these, so convergence is not needed
POINTS_PER_AXIS = 20.0  # the effective sample size that the fit needs for each axis ...
POINTS_PER_STUDENT = 10  # ... and for each Student t
MAX_NEEDED_SHARE = 1 / 8  # of the points; asking for more would flatten weights that are good enough
FLATTENING_POWERS = 0.8 ** np.arange(40)  # from the weights as they are to nearly equal ones
MIN_WEIGHT = 1e-4  # of the mean weight; lighter points only cost time
CLUSTER_SHARE, WHOLE_SHARE = 0.8, 0.1  # of the covariances in a new Student t's, so that a tiny cluster is not singular


class StudentT:
    """A multivariate Student t. `covariance` is its scale matrix."""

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
        return self.mean + scipy.special.ndtri(uniform[:, : len(self.mean)]) @ self._root.T * np.sqrt(
            self.df / chi_square
        )

    def distance(self, t: np.ndarray) -> np.ndarray:
        """The squared Mahalanobis distance of each point from the mean."""
        white = self._whitener @ (t - self.mean).T
        return np.einsum("kn,kn->n", white, white)

    def log_density(self, t: np.ndarray) -> np.ndarray:
        return self._constant - (self.df + len(self.mean)) / 2 * np.log1p(self.distance(t) / self.df)


Component = Surrogate | StudentT


@dataclass(frozen=True)
class Mixture:
    """A proposal: surrogates first, then any fitted Student t's, and last a wide Student t.

    Each component draws its own Sobol points, in proportion to its count.
    """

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
        return [surrogate for surrogate, share in zip(self.surrogates, self.shares, strict=False) if share > MAIN_SHARE]

    def log_densities(self, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each component's, as (components, points), and the mixture's."""
        each = np.array([component.log_density(t) for component in self.components])
        return each, log_sum(each + np.log(self.shares)[:, None], axis=0)


def _counts(shares: np.ndarray, units: int) -> tuple[int, ...]:
    """Powers of two that divide about `units` points by these shares."""
    return tuple(2 ** round(math.log2(max(share * units, 1))) for share in shares)


def around_peaks(surrogates: Sequence[Surrogate], peaks: Sequence[Peak]) -> Mixture:
    """The first proposal: the surrogates in proportion to their masses, and a wide part over them all."""
    logs = np.array([surrogate.log_mass for surrogate in surrogates])
    shares = np.exp(logs - log_sum(logs))
    mean, covariance = pooled_moments(shares, surrogates)
    shared, wide = SEVERAL_PEAKS_COUNTS
    counts = ONE_PEAK_COUNTS if len(surrogates) == 1 else (*_counts(shares, shared), wide)
    return Mixture((*surrogates, StudentT(mean, WIDE_INFLATION * covariance, WIDE_DF)), counts, peaks)


def effective_size(weights: np.ndarray) -> float:
    return float(weights.sum() ** 2 / np.square(weights).sum())


def _flattened(log_weights: np.ndarray, least: float) -> np.ndarray:
    """Weights, raised to a power below 1 if a few points would otherwise decide the fit."""
    for power in FLATTENING_POWERS:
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
    distances = [np.full(len(t), 1e6)]  # before the first seed, all points are equally far
    for _ in range(count):
        chance = weights * np.min(distances, axis=0) + 1e-300
        distances.append(StudentT(t[rng.choice(len(t), p=chance / chance.sum())], whole.covariance, 2).distance(t))
    nearest = np.argmin(distances[1:], axis=0)
    clusters = [_moments(t, weights * (nearest == k) + 1e-300) for k in range(count)]
    return [
        StudentT(mean, CLUSTER_SHARE * covariance + WHOLE_SHARE * whole.covariance, FITTED_DF)
        for mean, covariance in clusters
    ]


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
    needed = min(POINTS_PER_AXIS * axes + POINTS_PER_STUDENT * count, MAX_NEEDED_SHARE * len(t))
    weights = _flattened(log_weights, needed)
    kept = weights > MIN_WEIGHT / len(t)
    t, weights = t[kept], weights[kept]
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
    wide = StudentT(mean, WIDE_INFLATION * covariance, WIDE_DF)
    shared_count, wide_count = REFITTED_COUNTS
    return Mixture((*surrogates, *fitted, wide), (*_counts(shares, shared_count), wide_count), mixture.peaks)
