"""Densities of log g to sample from. Each maps the unit cube to points, and knows its own density exactly."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import gammaln, ndtri


class Proposal(Protocol):
    def draw(self, cube: np.ndarray) -> np.ndarray:
        """Points from uniform ones with two extra columns: the first picks a component, the last a radius."""

    def log_density(self, points: np.ndarray) -> np.ndarray: ...


def pick(shares: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    return np.searchsorted(np.cumsum(shares)[:-1], uniform, side="right")


def log_sum(terms: np.ndarray) -> np.ndarray:
    """Over the first axis; several times faster than scipy's logsumexp."""
    largest = np.maximum(terms.max(axis=0), -1e300)
    with np.errstate(divide="ignore"):
        return largest + np.log(np.exp(terms - largest).sum(axis=0))


@dataclass(frozen=True)
class Mixture:
    """Normal components or, if `heavy`, Student's t with 2 degrees of freedom."""

    shares: np.ndarray
    means: np.ndarray
    roots: np.ndarray  # Cholesky factors of the covariances
    heavy: bool = False

    def draw(self, cube: np.ndarray) -> np.ndarray:
        standard = ndtri(cube[:, 1:-1])
        if self.heavy:
            standard /= np.sqrt(-np.log(cube[:, -1:]))
        component = pick(self.shares, cube[:, 0])
        return self.means[component] + np.einsum("nij,nj->ni", self.roots[component], standard)

    def component_log_densities(self, points: np.ndarray) -> np.ndarray:
        size = points.shape[1]
        standard = np.linalg.inv(self.roots) @ (np.ascontiguousarray(points.T) - self.means[:, :, None])
        distances = np.einsum("kin,kin->kn", standard, standard)
        log_volumes = np.log(np.diagonal(self.roots, axis1=1, axis2=2)).sum(axis=1) + size / 2 * np.log(2 * np.pi)
        kernels = gammaln(1 + size / 2) - (1 + size / 2) * np.log1p(distances / 2) if self.heavy else -distances / 2
        return kernels + (np.log(self.shares) - log_volumes)[:, None]

    def log_density(self, points: np.ndarray) -> np.ndarray:
        return log_sum(self.component_log_densities(points))


def fit_mixture(points: np.ndarray, weights: np.ndarray, components: int, steps: int) -> Mixture:
    """Weighted EM. It starts from the cells around points that are heavy and far apart."""
    size = points.shape[1]
    spread = np.atleast_2d(np.cov(points.T, aweights=weights, ddof=0)) + 1e-4 * np.eye(size)
    distances = [((points - weights @ points) ** 2).sum(axis=1)]
    for _ in range(components - 1):
        centre = points[np.argmax(np.sqrt(weights) * np.min(distances, axis=0))]
        distances.append(((points - centre) ** 2).sum(axis=1))
    membership = np.argmin(distances, axis=0) == np.arange(components)[:, None]
    columns = np.ascontiguousarray(points.T)
    for _ in range(steps):
        mass = membership * weights
        mass = mass[mass.sum(axis=1) > 1e-9]
        shares = mass.sum(axis=1)
        mass /= shares[:, None]
        means = mass @ points
        centred = columns - means[:, :, None]
        covariances = (centred * mass[:, None, :]) @ centred.transpose(0, 2, 1)
        # A component that rests on few effective points borrows from the overall spread.
        borrowed = (2 / (2 + 1 / (mass**2).sum(axis=1)))[:, None, None]
        mixture = Mixture(shares / shares.sum(), means, np.linalg.cholesky(covariances + borrowed * spread))
        log_densities = mixture.component_log_densities(points)
        membership = np.exp(log_densities - log_sum(log_densities))
    return mixture


@dataclass(frozen=True)
class Warped:
    """A normal mixture of scores, each a piecewise linear function of one log g that makes its margin normal."""

    knots: np.ndarray  # [axis, knot], in log g
    scores: np.ndarray  # at the knots
    mixture: Mixture

    def draw(self, cube: np.ndarray) -> np.ndarray:
        return interpolate(self.mixture.draw(cube), self.scores, self.knots)[0]

    def log_density(self, points: np.ndarray) -> np.ndarray:
        scores, log_jacobian = interpolate(points, self.knots, self.scores)
        return self.mixture.log_density(scores) + log_jacobian


def interpolate(points: np.ndarray, inputs: np.ndarray, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Map each axis through its table, whose end segments run on for ever. Also gives the log Jacobian."""
    mapped, log_jacobian = np.empty_like(points), np.zeros(len(points))
    for axis, (source, target) in enumerate(zip(inputs, outputs, strict=True)):
        segment = np.searchsorted(source[1:-1], points[:, axis])
        slopes = (np.diff(target) / np.diff(source))[segment]
        mapped[:, axis] = target[segment] + slopes * (points[:, axis] - source[segment])
        log_jacobian += np.log(slopes)
    return mapped, log_jacobian


def fit_warped(points: np.ndarray, weights: np.ndarray, components: int, steps: int) -> Warped:
    """The margins are smoothed histograms whose bins widen away from the median."""
    knots, scores = [], []
    for values in points.T:
        low, median, high = np.quantile(values, [0.25, 0.5, 0.75], weights=weights, method="inverted_cdf")
        width = np.clip(high - low, 0.05, 3)
        reach = np.arcsinh(60 / width)
        edges = median + width * np.sinh(np.linspace(-reach, reach, 513))
        mass = gaussian_filter1d(np.histogram(values, edges, weights=weights)[0], 0.07 * 256 / reach) + 1e-7
        knots.append(edges[1:-1])
        scores.append(ndtri(np.cumsum(mass)[:-1] / mass.sum()))
    tables = np.array(knots), np.array(scores)
    return Warped(*tables, fit_mixture(interpolate(points, *tables)[0], weights, components, steps))


@dataclass(frozen=True)
class Blend:
    shares: np.ndarray
    parts: tuple[Proposal, ...]

    def draw(self, cube: np.ndarray) -> np.ndarray:
        chosen = pick(self.shares, cube[:, 0])
        points = np.empty((len(cube), cube.shape[1] - 2))
        for index, part in enumerate(self.parts):
            own = cube[chosen == index]
            own[:, 0] = (own[:, 0] - self.shares[:index].sum()) / self.shares[index]
            points[chosen == index] = part.draw(own)
        return points

    def log_density(self, points: np.ndarray) -> np.ndarray:
        return log_sum(np.array([part.log_density(points) for part in self.parts]) + np.log(self.shares)[:, None])
