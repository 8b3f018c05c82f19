"""The random quadrature rule for the coefficients of one block, in the stand-in's standard scores.

The stand-in is nearly right at its centre and worst in its tails, where the true likelihood is linear in the log. So
the scores are cut into shells by their radius, and the outer shells hold far less probability than the inner ones. Each
shell gets one random node and its mirror image. The weighted sum is unbiased, and its variance falls faster than that
of independent draws.
"""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np
from scipy import special

TAPER = 3.3  # shell j of m leaves the probability (1 - j / m)^TAPER outside it; 3 to 4 give the least variance
RADII = 1024  # to choose from in an inner shell, each standing for an equal part; this biases a block by under 1e-7
# Beyond the edge of the outermost shell, the radius starts to fall like the normal's and ends as a power: (1 + excess /
# (TAIL_SCALE * TAIL_POWER))^-TAIL_POWER. That is heavier than any posterior's tail, so the weights are bounded.
TAIL_SCALE, TAIL_POWER = 0.5, 3


@cache
def _shells(width: int, count: int) -> tuple[np.ndarray, np.ndarray, float]:
    """The inner shells' radii as (shells, RADII), their log probabilities, and the edge of the outermost shell."""
    outside = (1 - np.arange(count) / count) ** TAPER
    squares = 2 * special.gammainccinv(width / 2, np.linspace(outside[:-1], outside[1:], RADII + 1, axis=1))
    # Each part is represented by its mean squared radius, which the chi-square with two more degrees of freedom gives.
    probabilities = -np.diff(outside)
    means = -width * np.diff(special.gammaincc(width / 2 + 1, squares / 2)) * RADII / probabilities[:, None]
    return np.sqrt(means), np.log(probabilities), math.sqrt(squares[-1, -1])


def nodes(
    width: int, count: int, shape: tuple[int, ...], dtype: type[np.floating], rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each of `count` shells, a node for each block in `shape`, as (width, *shape), and its log weight.

    The mean of f at a node and at its mirror image, times the weight and summed over the shells, estimates the
    integral of f over the scores, divided by (2 pi)^(width / 2).
    """
    radii, log_probabilities, edge = _shells(width, count)
    radii, choice = radii.astype(dtype), rng.integers(RADII, size=shape)
    direction = np.ones((1, *shape), dtype)
    if width > 1:
        direction = rng.standard_normal((width, *shape), dtype)
        direction /= np.sqrt(np.square(direction).sum(axis=0) + np.finfo(dtype).tiny)
    for shell in range(count):
        if shell < count - 1:
            # One choice serves all shells. It counts from the other end in every second one, so that errors cancel.
            radius = radii[shell, :: -1 if shell % 2 else 1].take(choice)
            log_weight = radius * radius / 2 + float(log_probabilities[shell])
        else:
            exponential = rng.standard_exponential(shape, dtype)
            radius = edge + TAIL_SCALE * TAIL_POWER * (np.exp(exponential / TAIL_POWER) - 1)
            # The chi density over that of the draw; its factor exp(-radius^2 / 2) cancels the normal density's.
            constant = math.log(TAIL_SCALE) - (width / 2 - 1) * math.log(2) - math.lgamma(width / 2)
            log_weight = (width - 1) * np.log(radius) + (1 + 1 / TAIL_POWER) * exponential + constant
        yield direction * radius, log_weight
        if width > 1:  # a turned direction is as uniform as a new one, and far cheaper
            direction = (_turn(width, shell).astype(dtype) @ direction.reshape(width, -1)).reshape(direction.shape)


@cache
def _turn(width: int, shell: int) -> np.ndarray:
    """An orthogonal matrix that turns vectors far from themselves: the Cayley transform of a skew one."""
    skew = np.random.default_rng(shell).standard_normal((width, width))
    skew -= skew.T
    skew *= (0.6 if shell % 2 else 1) * math.sqrt(width) / np.linalg.norm(skew)  # by about 60 and 90 degrees in turn
    return np.linalg.solve(np.eye(width) - skew, np.eye(width) + skew)
