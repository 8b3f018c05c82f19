"""From the models' Bayes factors to posterior probabilities, and to Bayes factors between sets of models.

Sums are in logs, since one side may outweigh the other by more than a float can hold. Arrays of log Bayes factors
and their errors have the models on their last axis; any axes before it, such as data sets, are kept.

A model's `error` here is the part that is independent of the other models'. Any part that models share is given as
their `deviations`, one row a model, whose inner products are the covariances. Both are propagated to first order.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bfmix.logs import log_sum
from bfmix.models.terms import Model, Term, Variables, membership


class Sides(NamedTuple):
    """The positions of two sets of models, which may overlap. Models with prior 0 are in neither."""

    h1: np.ndarray
    h0: np.ndarray

    @property
    def defined(self) -> bool:
        return bool(len(self.h1) and len(self.h0))


@dataclass(frozen=True)
class Odds:
    """The evidence for `h1` over `h0`. The Bayes factor is undefined when a side is empty."""

    prior_h1: float
    prior_h0: float
    posterior_h1: np.ndarray
    posterior_h0: np.ndarray
    log_bf: np.ndarray | None
    error: np.ndarray | None


class Averaging:
    """What averaging needs to know of a model space. It does not depend on the data or the scales."""

    def __init__(self, models: Sequence[Model], variables: Variables) -> None:
        self._variables = variables
        self._position = {model.name: index for index, model in enumerate(models)}
        self.prior = np.array([model.prior for model in models])
        self._possible = self.prior > 0
        self.log_prior = _log(self.prior)
        self.terms = variables.sorted(set().union(*(model.terms for model in models)))
        self.membership = membership(models, self.terms)
        self._has = dict(zip(self.terms, self.membership.T, strict=True))
        self.varying = tuple(term for term in self.terms if not self._has[term].all())
        self._open = [term for term in self.varying if self.inclusion(term).defined]

    def inclusion(self, term: Term) -> Sides:
        """The models with a term against the rest."""
        return self._sides(self._has[term], ~self._has[term])

    def against_rest(self, model: int) -> Sides:
        own = np.arange(len(self.prior)) == model
        return self._sides(own, ~own)

    def matched(self, term: Term) -> Sides:
        """The same, among the models with all of the term's lower-order relatives and none of its higher-order ones."""
        random = self._variables.random_part
        keep = np.ones(len(self.prior), bool)
        for relative in self._open:
            if relative < term and random(relative) == random(term):
                keep &= self._has[relative]
        for relative in self.higher_relatives(term):
            keep &= ~self._has[relative]
        return self._sides(keep & self._has[term], keep & ~self._has[term])

    def higher_relatives(self, term: Term) -> list[Term]:
        """The terms under test that contain this one and have the same random factors."""
        return list(self._variables.higher_relatives(term, self._open))

    def implies(self, term: Term, other: Term) -> bool:
        """Whether every model that has `term` has `other` too."""
        return bool(self._has[other][self._has[term] & self._possible].all())

    def tied_sets(self) -> dict[Term, tuple[Term, ...]]:
        """For each varying term, all the terms that are in the same models, itself included."""
        sets: dict[bytes, list[Term]] = {}
        for term in self.varying:
            # A model with prior 0 has no part in a Bayes factor, so it cannot separate two terms that have one.
            counted = self._has[term] & self._possible if term in self._open else self._has[term]
            sets.setdefault(counted.tobytes(), []).append(term)
        return {term: tuple(members) for members in sets.values() for term in members}

    def named(self, h1: Iterable[str], h0: Iterable[str]) -> Sides:
        masks = np.zeros((2, len(self.prior)), bool)
        for mask, names in zip(masks, (h1, h0), strict=True):
            mask[[self._position[name] for name in names]] = True
        return self._sides(*masks)

    def log_posterior(self, log_bf: np.ndarray) -> np.ndarray:
        joint = log_bf + self.log_prior
        joint = joint - joint.max(axis=-1, keepdims=True)
        return joint - np.log(np.exp(joint).sum(axis=-1, keepdims=True))

    def model_odds(
        self, log_bf: np.ndarray, error: np.ndarray, deviations: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Log BF_M, each model against all the others, and its error. Both are NaN where it is undefined."""
        odds, odds_error = np.full((2, *log_bf.shape), np.nan)
        live = self._possible
        if live.sum() > 1:
            posterior, prior = self.log_posterior(log_bf)[..., live], self.log_prior[live]
            error = np.broadcast_to(error, log_bf.shape)[..., live]
            others = _log_sum_of_others(posterior)
            odds[..., live] = posterior - others - prior + _log_sum_of_others(prior)
            variance_of_others = np.exp(_log_sum_of_others(2 * (posterior + _log(error))) - 2 * others)
            shared = 0.0 if deviations is None else _shared_against_others(posterior, deviations[live])
            odds_error[..., live] = np.sqrt(error**2 + variance_of_others + shared)
        return odds, odds_error

    def odds(
        self, sides: Sides, log_posterior: np.ndarray, error: np.ndarray, deviations: np.ndarray | None = None
    ) -> Odds:
        """The Bayes factor between two sets of models: their posterior odds over their prior odds."""
        prior = [float(log_sum(self.log_prior[side])) for side in sides]
        posterior = [log_sum(log_posterior[..., side]) for side in sides]
        log_bf = odds_error = None
        if sides.defined:
            log_bf = posterior[0] - posterior[1] - prior[0] + prior[1]
            odds_error = propagated(influence(sides, log_posterior), error, deviations)
        prior_h1, prior_h0 = np.minimum(np.exp(prior), 1).tolist()  # rounding can carry a sum past 1
        posterior_h1, posterior_h0 = np.minimum(np.exp(posterior), 1)
        return Odds(prior_h1, prior_h0, posterior_h1, posterior_h0, log_bf, odds_error)

    def _sides(self, h1: np.ndarray, h0: np.ndarray) -> Sides:
        return Sides(np.flatnonzero(h1 & self._possible), np.flatnonzero(h0 & self._possible))


def influence(sides: Sides, log_posterior: np.ndarray) -> np.ndarray:
    """The derivative of the sides' log Bayes factor in each model's: its share of `h1` less its share of `h0`."""
    shares = np.zeros(log_posterior.shape)
    for sign, side in zip((1, -1), sides, strict=True):
        logs = log_posterior[..., side]
        shares[..., side] += sign * np.exp(logs - log_sum(logs)[..., None])
    return shares


def propagated(shares: np.ndarray, error: np.ndarray, deviations: np.ndarray | None) -> np.ndarray:
    """The error of a sum of the models' log Bayes factors with these weights."""
    variance = np.square(shares * error).sum(axis=-1)
    return np.sqrt(variance if deviations is None else variance + np.square(shares @ deviations).sum(axis=-1))


def _shared_against_others(log_posterior: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """The variance that deviations give each model's Bayes factor against all the others, for one data set."""
    posterior, best = np.exp(log_posterior), log_posterior.argmax()
    rest = np.arange(len(posterior)) != best
    others = np.empty(deviations.shape)
    others[rest] = (posterior @ deviations - posterior[rest, None] * deviations[rest]) / (1 - posterior[rest, None])
    # The best model may hold all but a rounding error of the probability, so its share cannot be subtracted.
    others[best] = np.exp(log_posterior[rest] - log_sum(log_posterior[rest])) @ deviations[rest]
    return np.square(deviations - others).sum(axis=1)


def _log(values: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(values)


def _log_sum_of_others(logs: np.ndarray) -> np.ndarray:
    """For each entry, the log sum of those before and after it. Subtracting it from the total would cancel."""
    nothing = np.full((*logs.shape[:-1], 1), -np.inf)
    before = np.logaddexp.accumulate(np.concatenate([nothing, logs[..., :-1]], axis=-1), axis=-1)
    after = np.logaddexp.accumulate(np.concatenate([nothing, logs[..., :0:-1]], axis=-1), axis=-1)
    return np.logaddexp(before, after[..., ::-1])
