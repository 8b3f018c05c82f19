"""What the random g's alone determine: the part of L and Q that all the models of a family have in common.

Fit every fixed column of the design by generalised least squares, given the random g's. That leaves a restricted log
determinant L_0, a residual Q_0, and estimates b with covariance sigma^2 C. Any model of the family then has

    L = L_0 + log det(C + G),    Q = Q_0 + b'(C + G)^-1 b

where G is diagonal and holds each column's g, or 0 for a term that the model lacks.
"""

from typing import NamedTuple

import numpy as np

from bfmix.jzs.design import Design
from bfmix.jzs.evaluators import EPSILON, BlockEvaluator
from bfmix.jzs.prior import log_prior

MAX_ROUNDING = 1e-6  # in log S; interpolation magnifies it
MAX_INFLATION = 20  # of a fixed column's variance by the others; beyond it their g's depend too much on each other
DIFFERENCE = 1e-3  # the step in x for derivatives
START = -2.0  # a usual log g
MAX_STEPS = 6  # towards the anchor; a balanced design needs one
SETTLED = 0.5  # a step of fewer posterior SDs ends the search, since the anchor need not be exact
OFFSETS = 0.05 * np.sinh(np.linspace(-6, 6, 161))  # in t: where one step may lead, in fine steps near its start
VARIANCE_OFFSETS = 0.5 * np.sinh(np.linspace(-4, 4, 17))  # the same for the log residual variance, in its least SDs
SMALLEST = 1e-2  # g times the rate, below which derivatives are taken further up

# Whether other random terms can stand in for one. They are raised by this much in x, and then ...
TAKEOVER = 5
MIN_KEPT = 0.6  # ... it must keep this share of its degrees of freedom, to the power sqrt(other terms), and ...
MAX_RELIEF = 3  # ... its log density may not gain more than this ...
MAX_MOVE = 0.5  # ... by moving further than this in x
MAX_FALL = 0.5  # in log Q_0 as all raised g's grow by a factor of e; it is 1 without a residual and 0 with one


class Unsuitable(Exception):
    """The family's posterior may have a shape that only the general sampler can follow."""


class Summary(NamedTuple):
    """The random part at several points."""

    vectors: np.ndarray  # (points, 2 + columns): L_0, Q_0 and b
    covariances: np.ndarray  # (points, columns, columns): C
    rounding: np.ndarray  # the error that rounding may have put in log S


class RandomPart:
    """Exact values, as a function of x = log(1 + g rate) for each random term.

    The rate is a typical diagonal entry of the term's X'X. In a balanced design, exp(x) is the term's expected mean
    square over the residual's, so L_0 is linear in x, Q_0 in exp(-x) and C in exp(x), and the axes do not interact.
    """

    def __init__(self, design: Design, evaluator: BlockEvaluator) -> None:
        self.evaluator = evaluator
        self.df = design.cells.rows - 1
        self.names = [repr(axis) for axis in self.evaluator.axes]  # they seed the scrambles
        self.fixed_axes = self.evaluator.fixed_axes
        self.column_axes = self.evaluator.column_axes[self.evaluator.crossed_columns :]
        diagonal, rates, counts = design.gram.diagonal(), [], []
        for (effect,) in self.evaluator.axes[self.fixed_axes :]:
            width = design.codings[effect].width
            by_level = diagonal[design.columns[effect]].reshape(-1, width).mean(axis=1)  # whatever the contrasts' basis
            by_level = by_level[by_level >= EPSILON * by_level.max()]
            rates.append(np.exp(np.log(by_level).mean()))
            counts.append(len(by_level) * width)
        self.rates = np.array(rates)
        self.widths = np.sqrt(2 / (np.array(counts) + 1))  # the posterior SD of x, where the data show a term clearly

    def x_of(self, t: np.ndarray) -> np.ndarray:
        return np.log1p(np.exp(t) * self.rates)

    def t_of(self, x: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(np.expm1(x), EPSILON) / self.rates)

    def require_distinct_columns(self, covariance: np.ndarray) -> None:
        """Refuse fixed terms that can replace one another, given C. Covariates cannot, since they share their g."""
        inflation = np.diag(covariance) * np.diag(np.linalg.inv(covariance))
        pooled = np.array([axis[0].pooled for axis in self.evaluator.axes])[self.column_axes]
        if (inflation[~pooled] > MAX_INFLATION).any():
            raise Unsuitable

    def __call__(self, x: np.ndarray) -> Summary:
        """`x` is (points, random axes)."""
        t = np.hstack([np.zeros((len(x), self.fixed_axes)), self.t_of(x)])
        log_det, growth, products = self.evaluator.after_random(t)
        products = np.moveaxis(products, 2, 0)
        gram, cross = products[:, :-1, :-1], products[:, :-1, -1]
        sign, fixed_log_det = np.linalg.slogdet(gram)
        if not (sign > 0).all():
            raise Unsuitable
        inverse = np.linalg.inv(gram)
        estimates = np.einsum("nij,nj->ni", inverse, cross)
        rows = self.evaluator.rows
        residual = (products[:, -1, -1] - np.einsum("ni,ni->n", estimates, cross)) / rows
        inflation = np.einsum("nii,nii->ni", inverse, gram)
        rounding = EPSILON * (growth + inflation.sum(axis=1) + rows / residual)
        if not ((residual > 0) & (rounding < MAX_ROUNDING) & (inflation > 0).all(axis=1)).all():
            raise Unsuitable
        # The last column is the intercept, whose prior is flat.
        vectors = np.column_stack([log_det + fixed_log_det - np.log(rows), residual, estimates[:, :-1] / np.sqrt(rows)])
        return Summary(vectors, inverse[:, :-1, :-1], rounding)


class _Strata(NamedTuple):
    """Each random term as the balanced stratum that has the same slopes of L_0 and Q_0 at `x`."""

    x: np.ndarray
    df: np.ndarray
    shares: np.ndarray  # of Q_0 at `x`

    @classmethod
    def matching(cls, x: np.ndarray, at: np.ndarray, above: np.ndarray) -> "_Strata":
        """From `Summary.vectors` at x, and with each axis raised by `DIFFERENCE`."""
        slopes = (above - at) / DIFFERENCE
        return cls(x, slopes[:, 0].clip(min=0), (-slopes[:, 1]).clip(min=0))

    def log_density(self, part: RandomPart, t: np.ndarray, scales: np.ndarray, variance: float) -> np.ndarray:
        shift = part.x_of(t) - self.x
        return log_prior(t, scales) - (self.df * shift + self.shares / variance * np.exp(-shift)) / 2

    def peak(self, part: RandomPart, scales: np.ndarray, variance: float) -> np.ndarray:
        """The best t of each axis, given the residual variance."""
        t = part.t_of(self.x) + OFFSETS[:, None]
        return t[self.log_density(part, t, scales, variance).argmax(axis=0), np.arange(len(scales))]


def _next_guess(part: RandomPart, x: np.ndarray, scales: np.ndarray) -> tuple[_Strata, float]:
    """The strata that match the data at x, and the most probable residual variance under them."""
    vectors = part(np.vstack([x, x + DIFFERENCE * np.eye(len(x))])).vectors
    strata = _Strata.matching(x, vectors[0], vectors[1:])
    df, residual = part.df - len(part.column_axes), max(vectors[0, 1] - strata.shares.sum(), 0)
    variances = vectors[0, 1] / df * np.exp(VARIANCE_OFFSETS * np.sqrt(2 / df))
    if residual and df > strata.df.sum():  # the estimate of an ANOVA, which is best unless the priors are strong
        variances = np.append(variances, residual / (df - strata.df.sum()))
    heights = strata.log_density(part, part.t_of(x) + OFFSETS[:, None], scales, variances[:, None, None])
    totals = heights.max(axis=1).sum(axis=1) - (df * np.log(variances) + residual / variances) / 2
    return strata, variances[totals.argmax()]


def find_anchor(part: RandomPart, scales: np.ndarray) -> np.ndarray:
    """An x near the peak of the model with all fixed terms, through which to interpolate."""
    x = part.x_of(np.full(len(scales), START)) + 1
    for _ in range(MAX_STEPS):
        strata, variance = _next_guess(part, x, scales)
        x = part.x_of(strata.peak(part, scales, variance)).clip(min=SMALLEST)
        if (np.abs(x - strata.x) < SETTLED * part.widths).all():
            break
    else:
        x = (x + strata.x) / 2  # on a flat axis the steps can swing between two points
    _require_distinct_terms(part, x, scales, variance, strata.df)
    return x


def _require_distinct_terms(
    part: RandomPart, x: np.ndarray, scales: np.ndarray, variance: float, df: np.ndarray
) -> None:
    """Refuse a family in which the random terms can replace the residual or one another.

    Each way of sharing the variance would be a peak or a ridge, of which curves through one anchor show nothing.
    """
    others_raised = x + TAKEOVER * (1 - np.eye(len(x)))
    all_raised = x.max() + TAKEOVER + np.array([[0], [1]]) * np.ones(len(x))
    vectors = part(np.vstack([all_raised, others_raised, others_raised + DIFFERENCE * np.eye(len(x))])).vectors
    strata = _Strata.matching(x, *np.split(vectors[2:], 2))
    t = np.array([part.t_of(x), strata.peak(part, scales, variance)])
    before, after = strata.log_density(part, t, scales, variance)
    relieved = (after - before > MAX_RELIEF) & (np.abs(part.x_of(t[1]) - x) > MAX_MOVE)
    overlapped = strata.df < MIN_KEPT ** np.sqrt(max(len(x) - 1, 1)) * df
    if np.log(vectors[0, 1] / vectors[1, 1]) > MAX_FALL or (relieved | overlapped).any():
        raise Unsuitable
