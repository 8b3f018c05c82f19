"""Effects: terms together with the coding of their columns."""

from typing import NamedTuple

MAX_EFFECTS = 255


class Effect(NamedTuple):
    """A term with its coding: the row-wise Kronecker product of its variables' columns. Names are sorted."""

    contrasts: tuple[str, ...] = ()  # factors coded by orthonormal sum-to-zero contrasts
    indicators: tuple[str, ...] = ()  # factors coded by one indicator a level
    covariates: tuple[str, ...] = ()
    random: bool = False  # whether any of its factors is random

    @property
    def factors(self) -> tuple[str, ...]:
        return self.contrasts + self.indicators

    @property
    def pooled(self) -> bool:
        """Whether it is one of the fixed terms with a covariate, which share one g."""
        return bool(self.covariates) and not self.random
