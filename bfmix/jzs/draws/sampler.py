"""What the posterior of any engine offers."""

from typing import Protocol

import numpy as np

from bfmix.jzs.draws.posterior import Draws


class Sampler(Protocol):
    """A source of equally weighted draws from one model's posterior."""

    independent: float  # how many independent g's the draws so far are worth
    work: float  # rough nanoseconds spent on them

    def draws(self, count: int, rng: np.random.Generator, *, blocks: bool = True) -> Draws:
        """Further draws. Without `blocks`, the random effects may be left at 0."""
        ...
