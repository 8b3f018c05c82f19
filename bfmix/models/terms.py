"""Variables, and the terms and models built from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

Term = frozenset[str]
"""The variables of one term. It is a set, so `A:B` is `B:A`."""


@dataclass(frozen=True)
class Variables:
    """The predictors by type, each in the order in which the spec declares them."""

    factors: tuple[str, ...] = ()
    random: tuple[str, ...] = ()
    covariates: tuple[str, ...] = ()

    @cached_property
    def names(self) -> tuple[str, ...]:
        return self.factors + self.covariates + self.random

    def alphabetical(self) -> "Variables":
        """The same variables, for what must not depend on the order in which they are declared."""
        return Variables(tuple(sorted(self.factors)), tuple(sorted(self.random)), tuple(sorted(self.covariates)))

    def ordered(self, term: Term) -> tuple[str, ...]:
        """The variables of a term, in the order of `names`."""
        return tuple(name for name in self.names if name in term)

    def label(self, term: Term) -> str:
        return ":".join(self.ordered(term))

    def random_part(self, term: Term) -> Term:
        return term.intersection(self.random)

    def fixed_part(self, term: Term) -> Term:
        return term.difference(self.random)

    def is_random(self, term: Term) -> bool:
        return not term.isdisjoint(self.random)

    def higher_relatives(self, term: Term, among: Iterable[Term]) -> tuple[Term, ...]:
        """The terms that add fixed variables to `term`: A:B for A, and A:B:S for A:S, but not A:S for A."""
        return self.sorted(other for other in among if other > term and not self.is_random(other - term))

    def has_covariate(self, term: Term) -> bool:
        return not term.isdisjoint(self.covariates)

    def sorted(self, terms: Iterable[Term]) -> tuple[Term, ...]:
        """Reading order: random intercepts, fixed terms, random slopes; low orders first."""

        def rank(term: Term) -> tuple[int, int, list[int]]:
            kind = 0 if term == self.random_part(term) else 2 if self.is_random(term) else 1
            return kind, len(term), [self.names.index(name) for name in self.ordered(term)]

        return tuple(sorted(terms, key=rank))


@dataclass(frozen=True)
class Order:
    """A constraint on a model's effects: each pair is (factor, higher level, lower level)."""

    pairs: tuple[tuple[str, str, str], ...]
    each: str | None = None  # the random factor for every level of which it holds; else it holds on average


@dataclass(frozen=True)
class Model:
    """One candidate model."""

    name: str
    terms: frozenset[Term]
    prior: float  # a probability: the priors of a plan's models sum to 1
    order: Order | None = None


def membership(models: Sequence[Model], terms: Sequence[Term]) -> np.ndarray:
    """Whether each model has each term. `terms` must hold all that they have."""
    column, term_sets = {term: position for position, term in enumerate(terms)}, [model.terms for model in models]
    rows = np.repeat(np.arange(len(models)), np.fromiter(map(len, term_sets), np.intp))
    table = np.zeros((len(models), len(terms)), bool, order="F")
    table[rows, np.fromiter(map(column.__getitem__, chain.from_iterable(term_sets)), np.intp)] = True
    return table


def varying_terms(term_sets: Sequence[frozenset[Term]]) -> frozenset[Term]:
    """The terms that some of the models have and others lack."""
    return frozenset[Term]().union(*term_sets) - term_sets[0].intersection(*term_sets)
