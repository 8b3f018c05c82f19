"""Seeded data from a factorial design with participants, and optionally items crossed with them.

    y = cell mean + the draws of each random term + e,   e ~ N(0, 1)

For two conditions this is Heck and Bockting's y = a_i + (d + t_i) x + e, with x = -1/2 or +1/2.
For a binomial response there is no e, and the rest is added to the log odds of the baseline probability.
"""

import hashlib
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce

import numpy as np
import pandas as pd
from scipy import special

Names = tuple[str, ...]
EffectSize = float | tuple[float, ...]
"""A difference between two levels (of differences, for an interaction), or cell means with the last factor fastest."""


@dataclass(frozen=True)
class Study:
    """A design and the truth behind its data, in units of the residual SD or, with a `baseline`, in log odds.

    A data set is an array over the participants of a group, the between factors, the within factors, items and
    trials. Participants come first, so that a prefix of it is the same study with fewer of them.
    """

    participants: int  # in each between-participants cell
    trials: int = 1  # for each participant, within-participants cell and item
    within: Mapping[str, int] = field(default_factory=dict)  # a factor -> its number of levels
    between: Mapping[str, int] = field(default_factory=dict)
    effects: Mapping[Names, EffectSize] = field(default_factory=dict)
    # Of an intercept, or of a slope's difference between any two levels (of differences, for an interaction).
    variances: Mapping[Names, float] = field(default_factory=dict)
    items: int | None = None
    baseline: float | None = None  # the probability of a success where all effects are 0; None for a normal response
    loss: float = 0.0  # the probability that a trial is lost
    participant: str | None = "id"  # the names of the random factors
    item: str = "item"

    @cached_property
    def factors(self) -> Mapping[str, int]:
        """In the order of their axes, which does not depend on the order in which they were given."""
        return dict(sorted(self.between.items()) + sorted(self.within.items()))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.participants, *self.factors.values(), self.items or 1, self.trials

    @property
    def rows(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def axes(self) -> Mapping[str, tuple[int, ...]]:
        """The axes that tell the levels of each column apart."""
        axes = {self.participant: tuple(range(1 + len(self.between)))} if self.participant else {}
        axes |= {name: (axis,) for axis, name in enumerate(self.factors, 1)}
        return axes | ({self.item: (len(self.factors) + 1,)} if self.items else {})

    def shape_of(self, names: Iterable[str]) -> tuple[int, ...]:
        """The shape of what varies with these columns alone."""
        spanned = {axis for name in names for axis in self.axes[name]}
        return tuple(size if axis in spanned else 1 for axis, size in enumerate(self.shape))

    @cached_property
    def means(self) -> np.ndarray:
        """The sum of the effects in each cell."""
        means = np.zeros(self.shape_of(self.factors))
        for names in sorted(self.effects, key=sorted):
            if np.any(size := self.effects[names]):
                if isinstance(size, tuple):
                    pattern = np.reshape(size, [self.factors[name] for name in names])
                else:
                    pattern = size * reduce(np.multiply.outer, [np.array([-0.5, 0.5])] * len(names))
                means += pattern.transpose(np.argsort([self.axes[n][0] for n in names])).reshape(self.shape_of(names))
        return means

    @cached_property
    def random_terms(self) -> list[tuple[Names, float]]:
        """Those that vary, with their variances."""
        return sorted((tuple(sorted(names)), float(value)) for names, value in self.variances.items() if value)

    def codes(self) -> dict[str, np.ndarray]:
        """Each row's level of each column, from 0."""
        codes = {}
        for name in self.axes:
            shape = self.shape_of([name])
            levels = np.arange(math.prod(shape), dtype=np.min_scalar_type(-math.prod(shape) - 1))
            codes[name] = np.broadcast_to(levels.reshape(shape), self.shape).ravel()
        return codes


def responses(study: Study, seed: int, replications: Sequence[int]) -> np.ndarray:
    """Data sets, as (replications, *study.shape), with NaN for lost trials.

    Each has its own stream of random numbers, which depends only on the study, the seed and its number.
    """
    shapes = [study.shape, *(study.shape_of(names) for names, _ in study.random_terms)]
    ends = np.cumsum([math.prod(shape) for shape in shapes])
    normals = np.empty((len(replications), ends[-1]))
    fingerprint = _fingerprint(study)
    for row, replication in zip(normals, replications, strict=True):
        stream = np.random.default_rng([fingerprint, replication, seed])
        stream.standard_normal(out=row)
        if study.loss:
            row[: study.rows][stream.random(study.rows) < study.loss] = np.nan
    y, *draws = (part.reshape(-1, *shape) for part, shape in zip(np.split(normals, ends[:-1], 1), shapes, strict=True))
    if study.baseline is not None:
        # A trial succeeds if its log odds plus logistic noise are above 0, so the normal noise is made logistic.
        y = special.logit(study.baseline) + special.log_ndtr(y) - special.log_ndtr(-y)
    y += study.means
    for (names, variance), values in zip(study.random_terms, draws, strict=True):
        slopes = [1 + study.axes[name][0] for name in names if name in study.factors]
        for axis in slopes:
            values -= values.mean(axis=axis, keepdims=True)
        y += values * math.sqrt(variance / 2 ** len(slopes))  # each difference doubles the variance
    return y if study.baseline is None else np.heaviside(y, 1)


def generate(study: Study, seed: int = 1, replication: int = 0, response: str = "y") -> pd.DataFrame:
    """One data set with a row for each trial that was not lost. Levels are numbered from 1."""
    y = responses(study, seed, [replication]).ravel()
    kept = ~np.isnan(y) if study.loss else slice(None)
    columns = {name: codes[kept] + 1 for name, codes in study.codes().items()}
    values = y[kept] if study.baseline is None else y[kept].astype(int)
    return pd.DataFrame({**columns, response: values}, copy=False)


def _fingerprint(study: Study) -> int:
    terms = [(study.shape_of(names), variance) for names, variance in study.random_terms]
    baseline = [] if study.baseline is None else [study.baseline]
    text = json.dumps([study.shape, study.means.ravel().tolist(), terms, float(study.loss), *baseline])
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8])
