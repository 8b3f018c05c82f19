"""A validated analysis plan, with every default filled in."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from bfmix.data.recipe import Recipe
from bfmix.jzs.effects import Effect
from bfmix.models.terms import Model, Term, Variables


@dataclass(frozen=True)
class PriorScales:
    fixed: float
    random: float
    covariate: float
    terms: Mapping[Term, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Comparison:
    name: str
    h1: tuple[str, ...]  # model names
    h0: tuple[str, ...]


Outcome = Literal["support", "against", "inconclusive"]


@dataclass(frozen=True)
class Decision:
    """A preregistered rule on the Bayes factor of either `inclusion` or `comparison`."""

    name: str
    support: float  # at or above this, the outcome is support
    against: float  # at or below this, it is against
    inclusion: Term | None = None
    comparison: str | None = None
    require: Outcome | None = None


@dataclass(frozen=True)
class Plan:
    source: str  # the spec as the user named it, for messages
    title: str | None
    data: Path | None  # the spec's `data`, joined to the spec's folder; it may be a glob
    recipe: Recipe
    models: tuple[Model, ...]
    reference: str
    effects: Mapping[Term, Effect]  # every term of any model, in reading order, with its coding
    scales: PriorScales
    comparisons: tuple[Comparison, ...]
    decisions: tuple[Decision, ...]
    tolerance: float

    @property
    def variables(self) -> Variables:
        return self.recipe.variables

    def scale(self, term: Term) -> float:
        effect = self.effects[term]
        if effect.pooled:
            return self.scales.covariate
        return self.scales.terms.get(term, self.scales.random if effect.random else self.scales.fixed)
