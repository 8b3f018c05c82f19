"""The reference log Bayes factor of a binomial design, by adaptive importance sampling."""

from dataclasses import replace

import numpy as np
from scipy.stats import qmc

from benchmarks.calibration.binary.integrands import integrand_for
from benchmarks.calibration.designs import Case
from benchmarks.calibration.proposals import Blend, Mixture, Proposal, fit_mixture, log_sum
from benchmarks.calibration.reference import Reference

SCRAMBLES = 16
PILOT_POINTS = 512
MAX_ROUNDS = 15
GOALS = (0.002, 0.0035, np.inf)  # the errors at which sampling stops, as the points double


def integrate_binary(case: Case) -> Reference:
    """The proposal starts very wide and closes in. None of the points that shaped it count towards the result."""
    rng = np.random.default_rng([case.seed, 3])
    integrand = integrand_for(case)

    def weigh(proposal: Proposal, sobol: qmc.Sobol, count: int) -> tuple[np.ndarray, np.ndarray]:
        points = proposal.draw(sobol.random(count) + 2.0**-31)  # the middle of each cell, so never 0
        return points, integrand.log_integrand(points, rng) - proposal.log_density(points)

    wide = Mixture(np.ones(1), integrand.centre[None], 2 * np.eye(integrand.size)[None], heavy=True)
    proposal: Proposal = wide
    untempered = 0
    for _ in range(MAX_ROUNDS):
        count = PILOT_POINTS * 2**untempered
        points, log_weights = weigh(proposal, qmc.Sobol(integrand.size + 2, seed=rng), count)
        # The weights are flattened until enough points share them to fit a density.
        for power in 0.7 ** np.arange(60):
            weights = np.exp(power * log_weights - log_sum(power * log_weights))
            if 1 / (weights**2).sum() > count / 16:
                break
        close = fit_mixture(points, weights, 1 + 2 * untempered, 10)
        proposal = Blend(np.array([22, 9, 1]) / 32, (close, replace(close, heavy=True), wide))
        untempered += power == 1
        if untempered == 2:
            break

    sequences = [qmc.Sobol(integrand.size + 2, seed=rng) for _ in range(SCRAMBLES)]
    log_totals, count = np.full(SCRAMBLES, -np.inf), 0
    for goal in GOALS:
        more = max(count, integrand.points // SCRAMBLES)
        log_totals = np.logaddexp(log_totals, [log_sum(weigh(proposal, sobol, more)[1]) for sobol in sequences])
        count += more
        log_mean = log_sum(log_totals) - np.log(SCRAMBLES)
        error = np.exp(log_totals - log_mean).std(ddof=1) / np.sqrt(SCRAMBLES)
        if error <= goal:
            break
    return Reference(float(log_mean - np.log(count)), float(error), SCRAMBLES * count)
