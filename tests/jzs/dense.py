"""Simulated designs, and the model's definition computed with plain N by N matrices."""

import functools
import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, special

from bfmix.jzs.design import Design
from bfmix.jzs.fit import fit_models
from bfmix.models.effects import Effect

RANDOM, COVARIATES = {"S", "I", "room"}, {"x", "z"}


def effect(text):
    """`A:S`, or `A:S!` for one free effect a cell."""
    names = sorted(text.rstrip("!").split(":"))
    factors = [name for name in names if name not in COVARIATES]
    indicators = tuple(name for name in factors if name in RANDOM or text.endswith("!"))
    contrasts = tuple(name for name in factors if name not in indicators)
    return Effect(contrasts, indicators, tuple(n for n in names if n in COVARIATES), bool(RANDOM & set(names)))


def model(text):
    effects = [effect(term) for term in text.split()]
    return {e: 1.0 if e.random else math.sqrt(2) / 4 if e.pooled else 0.5 for e in effects}


def wiggle(count, key):
    """Noise that no random generator's version can change, for values frozen from R."""
    return np.sin(key * np.arange(1, count + 1) ** 2.0) + np.sin(key * 0.37 * np.arange(count) ** 1.5)


@dataclass(frozen=True)
class Data:
    y: np.ndarray
    factors: dict
    covariates: dict

    def take(self, rows):
        factors = {name: np.unique(codes[rows], return_inverse=True)[1] for name, codes in self.factors.items()}
        return Data(self.y[rows], factors, {name: values[rows] for name, values in self.covariates.items()})

    def thinned(self, share=0.25):
        return self.take(np.sort(np.argsort(wiggle(len(self.y), 0.9))[int(share * len(self.y)) :]))

    def shifted(self, by):
        return replace(self, y=self.y + by)

    def design(self, *models):
        return Design(self.y, self.factors, self.covariates, [e for one in models for e in one])

    def fit(self, scales, tolerance=1e-3):
        return fit_models(self.design(scales), [scales], tolerance, jobs=1)[0]

    def columns(self, e):
        parts = [linalg.helmert(self.factors[n].max() + 1).T[self.factors[n]] for n in e.contrasts]
        parts += [np.eye(self.factors[n].max() + 1)[self.factors[n]] for n in e.indicators]
        parts += [
            ((self.covariates[n] - self.covariates[n].mean()) / self.covariates[n].std())[:, None] for n in e.covariates
        ]
        return functools.reduce(lambda a, b: (a[:, :, None] * b[:, None, :]).reshape(len(a), -1), parts)

    def kernel(self, effects):
        x = np.hstack([self.columns(e) for e in effects])
        if effects[0].pooled:
            x = x - x.mean(axis=0)
            return x @ np.linalg.solve(x.T @ x / len(x), x.T)
        return x @ x.T

    def terms(self, axes, t):
        """L and Q for each row of t."""
        rows = len(self.y)
        v = np.eye(rows) + np.tensordot(np.exp(t), np.array([self.kernel(axis) for axis in axes]), 1)
        both = np.column_stack([np.ones(rows), self.y - self.y.mean()])
        gram = both.T @ np.linalg.solve(v, both[None])
        q = (gram[:, 1, 1] - gram[:, 0, 1] ** 2 / gram[:, 0, 0]) / (both[:, 1] @ both[:, 1])
        return np.linalg.slogdet(v)[1] + np.log(gram[:, 0, 0] / rows), q

    def grid_log_bf(self, scales, step=0.4, top=22):
        """By a product grid: for one or two g's."""
        r = np.array(list(scales.values()))
        t = np.stack(np.meshgrid(*[np.arange(2 * math.log(s) - 6, top, step) for s in r]), -1).reshape(-1, len(r))
        log_det, q = self.terms([(e,) for e in scales], t)
        prior = (np.log(r) - (math.log(2 * math.pi) + t + r**2 * np.exp(-t)) / 2).sum(axis=1)
        return special.logsumexp(prior - log_det / 2 - (len(self.y) - 1) / 2 * np.log(q)) + len(r) * math.log(step)


def crossing(**levels):
    """A balanced crossing with modest effects. W splits the people in two, and rooms hold two people each."""
    factors = dict(zip(levels, np.indices(tuple(levels.values())).reshape(len(levels), -1), strict=True))
    rows = math.prod(levels.values())
    y = wiggle(rows, 1.3)
    for key, (name, codes) in enumerate(factors.items()):
        y = y + 0.5 * (name != "trial") * wiggle(levels[name], 2.1 + key)[codes]
    if "S" in factors:
        factors |= {"W": factors["S"] % 2, "room": factors["S"] // 2}
    x = wiggle(rows, 0.7)
    return Data(y + 0.3 * x, factors, {"x": 3 * x + 10, "z": x + wiggle(rows, 1.9)})
