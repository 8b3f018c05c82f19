"""The reference log Bayes factor: find the mass with many Markov chains, then integrate by importance sampling."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.stats import qmc

from benchmarks.calibration.likelihood import Likelihood
from benchmarks.calibration.proposals import Blend, Mixture, Proposal, fit_mixture, fit_warped, log_sum

CHAINS = 192
SCRAMBLES = 32
# Pairs of error and work: the more work that has been spent, the larger the error at which sampling stops.
GOALS = ((0.00005, 0.0), (0.0002, 1.5e9), (0.0003, 4e9), (0.0005, 1e10), (0.001, 4e10), (np.inf, 2e11))
PROPOSAL_WORK = 4000  # of drawing one point, in the units of `Likelihood.work`


@dataclass(frozen=True)
class Reference:
    log_bf: float
    error: float  # a standard error
    points: int


def explore(likelihood: Likelihood, rng: Generator) -> np.ndarray:
    """States of Metropolis chains from scattered starts. None is resampled, so every peak that is found stays."""
    log_mode = 2 * np.log(likelihood.scales)
    shape = CHAINS, len(log_mode)

    def scattered() -> np.ndarray:
        """Each g is either where its prior puts it or anywhere that the data might."""
        prior = log_mode - np.log(rng.chisquare(1, shape))
        return np.where(rng.random(shape) < 0.5, prior, rng.uniform(log_mode - 2, 14, shape))

    state = scattered()
    height = likelihood.log_integrand(state)
    states, heights = [], []
    steps = 40 + 30 * len(log_mode)
    for step in range(steps):
        lengths = np.exp(rng.uniform(np.log(0.1), np.log(8), (CHAINS, 1))) * rng.normal(size=(CHAINS, 1))
        if step % 5 == 3:  # along ridges, which the differences between chains follow
            move = (rng.permutation(state) - rng.permutation(state)) * rng.choice([0.1, 0.4, 1], (CHAINS, 1))
        elif step % 5 == 4:  # all large g's together, as when the residual variance changes
            move = lengths * (state > log_mode + rng.uniform(-3, 6, (CHAINS, 1)))
        else:
            move = lengths * np.eye(len(log_mode))[rng.integers(len(log_mode), size=CHAINS)]
        proposed = likelihood.log_integrand(state + move)
        accepted = proposed - height > -rng.exponential(size=CHAINS)
        state, height = np.where(accepted[:, None], state + move, state), np.where(accepted, proposed, height)
        if step >= steps // 2 and step % 4 == 0:
            states.append(state)
            heights.append(height)
    visited = np.concatenate(heights)
    return np.concatenate(states)[visited > visited.max() - 20 - len(log_mode)]


def weigh(likelihood: Likelihood, proposal: Proposal, sobol: qmc.Sobol, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The next points of a Sobol sequence, and their log importance weights."""
    points = proposal.draw(sobol.random(count) + 2.0**-31)  # the middle of each cell, so never 0
    return points, likelihood.log_integrand(points) - proposal.log_density(points)


def adapt(likelihood: Likelihood, rng: Generator) -> Proposal:
    """A close fit to the posterior, blended with heavy tails around it and around all that the chains found."""
    size = len(likelihood.scales)
    found = explore(likelihood, rng)
    around_chains = replace(fit_mixture(found, np.full(len(found), 1 / len(found)), 12, 10), heavy=True)
    wide = Mixture(np.ones(1), found.mean(axis=0)[None], 4 * np.eye(size)[None], heavy=True)
    proposal = Blend(np.array([7, 1]) / 8, (around_chains, wide))
    counts = (2048, 4096) if size <= 3 else (4096, 4096, 8192, 16384)
    for count in counts:
        points, log_weights = weigh(likelihood, proposal, qmc.Sobol(size + 2, seed=rng), count)
        # Capping the largest weights keeps a few lucky points from taking over the fit.
        log_weights = np.minimum(log_weights, np.sort(log_weights)[-10])
        weights = np.exp(log_weights - log_sum(log_weights))
        points, weights = points[weights > 1e-12], weights[weights > 1e-12]
        close = fit_warped(points, weights, min(2 * size - 1, 8), 25)
        around_close = replace(fit_mixture(points, weights, 4, 8), heavy=True)
        shares = np.array([56, 5, 2, 1] if count == counts[-1] else [40, 14, 8, 2]) / 64
        proposal = Blend(shares, (close, around_close, around_chains, wide))
    return proposal


def integrate(likelihood: Likelihood, seed: int) -> Reference:
    """The error is the spread between independent scrambles, none of whose points shaped the proposal."""
    rng = np.random.default_rng([seed, 1])
    proposal = adapt(likelihood, rng)
    sequences = [qmc.Sobol(len(likelihood.scales) + 2, seed=rng) for _ in range(SCRAMBLES)]
    log_totals, count = np.full(SCRAMBLES, -np.inf), 0
    while True:
        more = max(count, 512)
        log_sums = [log_sum(weigh(likelihood, proposal, sobol, more)[1]) for sobol in sequences]
        log_totals, count = np.logaddexp(log_totals, log_sums), count + more
        log_mean = log_sum(log_totals) - np.log(SCRAMBLES)
        error = np.exp(log_totals - log_mean).std(ddof=1) / np.sqrt(SCRAMBLES)
        if not np.isfinite(error):
            raise FloatingPointError(f"The reference for seed {seed} is not finite.")
        work = SCRAMBLES * count * (likelihood.work + PROPOSAL_WORK)
        if any(error <= goal and work >= spent for goal, spent in GOALS):
            return Reference(float(log_mean - np.log(count)), float(error), SCRAMBLES * count)
