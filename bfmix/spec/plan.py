"""A validated analysis plan, with every default filled in."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

from bfmix.data.recipe import Recipe
from bfmix.errors import Place
from bfmix.models.effects import Effect
from bfmix.models.priors import ModelPrior
from bfmix.models.spaces import Space
from bfmix.models.terms import Model, Term, Variables
from bfmix.spec.release import CURRENT_RELEASE, Release


@dataclass(frozen=True)
class PriorScales:
    """The prior scale of each class of terms, and of the terms that have their own."""

    fixed: float
    random: float
    slope: float
    covariate: float
    terms: Mapping[Term, float] = field(default_factory=dict)
    slope_stated: bool = field(default=False, compare=False)  # if not, setting `random` sets `slope` too

    def by_class(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in SCALE_CLASSES}


ScaleClass = Literal["fixed", "random", "slope", "covariate"]
SCALE_CLASSES: tuple[ScaleClass, ...] = get_args(ScaleClass)

ScaleName = ScaleClass | Term
"""What a scale is set for: a class of terms, or one term."""


def scale_class(term: Term, variables: Variables) -> ScaleClass:
    """A slope is a term with a random factor and a fixed factor or covariate, whatever its coding."""
    if variables.is_random(term):
        return "slope" if variables.fixed_part(term) else "random"
    return "covariate" if variables.has_covariate(term) else "fixed"


@dataclass(frozen=True)
class Selection:
    """The models that have all the terms of `present` and none of `absent`."""

    present: tuple[Term, ...] = ()
    absent: tuple[Term, ...] = ()


Side = tuple[str | Selection, ...]
"""One side of a comparison as the spec gives it: model names and selections."""


@dataclass(frozen=True)
class Comparison:
    """A Bayes factor between two sets of models."""

    name: str
    h1: tuple[str, ...]  # model names
    h0: tuple[str, ...]
    written: tuple[Side, Side] = field(default=((), ()), compare=False)  # far shorter than the names, in a large space


Outcome = Literal["support", "against", "inconclusive"]

Across = Literal["all", "matched"]
"""The models behind an inclusion Bayes factor: all of them, or those matched on the term's relatives."""


@dataclass(frozen=True)
class Decision:
    """A preregistered rule on the Bayes factor of `inclusion`, `comparison` or `contrast`."""

    name: str
    support: float  # at or above this, the outcome is support
    against: float  # at or below this, it is against
    inclusion: Term | None = None
    comparison: str | None = None
    require: Outcome | None = None
    across: Across | None = None  # only with `inclusion`
    contrast: str | None = None


Direction = Literal["positive", "negative"]
"""The side of 0 on which a hypothesis puts a contrast."""


@dataclass(frozen=True)
class Contrast:
    """Weights on the levels or cells of fixed factors. Only the data can tell whether the levels exist."""

    name: str
    factors: tuple[str, ...]
    weights: Mapping[tuple[str, ...], float] | None  # a level of each factor -> its weight; None for all pairs
    at: Mapping[str, str] = field(default_factory=dict)  # another factor -> the level at which it is held
    by: tuple[str, ...] = ()  # other factors, for every combination of whose levels the contrast is repeated
    covariate: str | None = None  # with one, the weights are on its slopes and not on means
    direction: Direction | None = None
    place: Place | None = field(default=None, compare=False)

    @property
    def variables(self) -> Term:
        """All that the contrast names."""
        return frozenset(filter(None, (*self.factors, *self.at, *self.by, self.covariate)))

    @property
    def has_several_lines(self) -> bool:
        """Whether it stands for one contrast for each pair of levels, or for each level of other factors."""
        return self.weights is None or bool(self.by)


@dataclass(frozen=True)
class SimulatedEffect:
    """The true sizes to simulate for one fixed term."""

    label: str  # the term as the spec spells it
    factors: tuple[str, ...]  # in the label's order
    # Each value is a difference (all factors have two levels, or it is 0), or cell means with the last factor fastest.
    values: tuple[float | tuple[float, ...], ...]

    @property
    def term(self) -> Term:
        return frozenset(self.factors)


@dataclass(frozen=True)
class SimulatedVariance:
    """The true variances to simulate for one random term."""

    label: str  # the term as the spec spells it
    term: Term
    values: tuple[float, ...]


@dataclass(frozen=True)
class PlanningTarget:
    """Planning: the probability with which a decision should reach support."""

    decision: str
    probability: float


@dataclass(frozen=True)
class SequentialDesign:
    """The sample sizes at which a simulated study looks at its data, in participants per between-participants cell."""

    minimum: int
    step: int
    maximum: int


@dataclass(frozen=True)
class Simulation:
    """The design and true effects of a simulation.

    `participants`, `trials`, `items`, `baseline` and the values of each effect and variance are crossed.
    """

    participant: str | None  # the first random factor
    item: str | None  # the second, crossed with the first
    participants: tuple[int, ...]  # in each between-participants cell; may be empty in a sequential design
    trials: tuple[int, ...]
    items: tuple[int, ...]  # empty without `item`
    within: Mapping[str, int]  # a factor -> its number of levels
    between: Mapping[str, int]
    effects: tuple[SimulatedEffect, ...]
    variances: tuple[SimulatedVariance, ...]
    loss: float  # the share of trials lost at random
    replications: int
    seed: int
    baseline: tuple[float, ...] = ()  # for a binomial response, the probability where every effect is 0
    target: PlanningTarget | None = None
    sequential: SequentialDesign | None = None
    place: Place | None = field(default=None, compare=False)


@dataclass(frozen=True)
class LockCheck:
    """The result of comparing a plan with the lock beside its spec."""

    file: str  # the lock's name, without its folder
    status: Literal["matches", "departs", "invalid"]
    digest: str | None  # of the locked plan
    departures: tuple[str, ...]  # for an invalid lock, what is wrong with it

    @property
    def warnings(self) -> tuple[str, ...]:
        start = "Departure from the lock" if self.status == "departs" else "The plan is not vouched for by the lock"
        return tuple(f"{start} {self.file}: {departure}." for departure in self.departures)


@dataclass(frozen=True)
class Plan:
    """Everything that a spec says about an analysis, validated."""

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
    space: Space | None = None  # what generated the models, unless the spec lists them
    model_prior: ModelPrior = field(default_factory=ModelPrior)
    sensitivity: Mapping[ScaleName, tuple[float, ...]] = field(default_factory=dict)
    contrasts: tuple[Contrast, ...] = ()
    simulation: Simulation | None = None
    warnings: tuple[str, ...] = ()  # about departures from the lock, and parts of the spec that have no effect
    file: Path | None = field(default=None, compare=False)  # of the spec, unless it is a mapping
    lock: LockCheck | None = field(default=None, compare=False)  # None if there is no lock
    locked_random: tuple[str, ...] = field(default=(), compare=False)  # the random factors, in the lock's order
    scale_overrides: tuple[ScaleName, ...] = field(default=(), compare=False)  # those that `--scale` set
    release: Release = CURRENT_RELEASE  # an earlier one only for the plan in a saved result or lock
    inputs: tuple[Path, ...] = field(default=(), compare=False)  # the command's files, which no output may overwrite

    @property
    def lock_file(self) -> Path | None:
        """Where the lock is, or would be."""
        return self.file and self.file.with_suffix(".lock")

    @property
    def variables(self) -> Variables:
        return self.recipe.variables

    @property
    def participant(self) -> str | None:
        """The first random factor, in the lock's order if there is a lock, since the digest ignores that order."""
        declared = self.variables.random
        return next((name for name in (*self.locked_random, *declared) if name in declared), None)

    def scale(self, term: Term) -> float:
        """The prior scale of a term: its own if it has one, and otherwise that of its class."""
        if term in self.scales.terms:
            return self.scales.terms[term]
        return float(getattr(self.scales, scale_class(term, self.variables)))
