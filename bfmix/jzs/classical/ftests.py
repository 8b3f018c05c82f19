"""Conventional F tests of the effects of one model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from bfmix.jzs.design import NULL_EIGENVALUE, Design
from bfmix.jzs.evaluators import checked_grouping
from bfmix.jzs.strata import Strata
from bfmix.jzs.target import has_strata
from bfmix.models.effects import Effect

NO_VARIATION = 1e-13  # a share of the total sum of squares that is only rounding


class NoFTest(Exception):
    """The design has no conventional F tests; the message says why."""


@dataclass(frozen=True)
class FTest:
    """The F test of one effect."""

    effect: Effect
    f: float
    df: int
    error_df: int
    p: float
    error: Effect | None  # the random effect whose stratum is the denominator; None for the residual


def _test(
    effect: Effect, squares: float, df: float, error_squares: float, error_df: float, error: Effect | None
) -> FTest:
    if error_squares < NO_VARIATION:
        raise NoFTest("an error term has no variation.")
    f = float(squares / df / (error_squares / error_df))
    return FTest(effect, f, round(df), round(error_df), float(fdtrc(df, error_df, f)), error)


def _by_strata(strata: Strata, shares: np.ndarray, effects: Sequence[Effect]) -> Iterator[FTest]:
    """The tests of a balanced design.

    An effect's error term is the strata whose expected mean square lacks that effect and nothing else.
    """
    coefficients = np.array([strata.coefficients[effect] for effect in effects])
    spans = coefficients > 0
    for k, effect in enumerate(effects):
        inside = [j for j in range(len(effects)) if not (spans[j] & ~spans[k]).any() and (spans[j] != spans[k]).any()]
        tested = spans[k] & ~spans[inside].any(axis=0)
        if not tested.any():
            continue
        expected = np.where(np.arange(len(effects)) == k, 0, coefficients[:, tested.argmax()])
        error = np.isclose(coefficients.T, expected).all(axis=1) & (strata.df > 0)
        if error.any():
            above = np.flatnonzero(expected)
            term = effects[above[spans[above].sum(axis=1).argmin()]] if len(above) else None
            yield _test(
                effect, shares[tested].sum(), strata.df[tested].sum(), shares[error].sum(), strata.df[error].sum(), term
            )
        elif not effect.random:
            raise NoFTest(
                "a fixed term has no error stratum of its own, as when its slopes vary over two crossed random "
                "factors, it is confounded with another term, or no residual degrees of freedom are left."
            )


def _type_two(design: Design, effects: Sequence[Effect]) -> Iterator[FTest]:
    """Type II tests, without random factors: each effect after all those that do not contain it."""
    checked_grouping(design, effects)
    size, rows = design.gram.shape[0], design.cells.rows

    def residual(kept: Sequence[Effect]) -> tuple[float, int]:
        columns = np.concatenate([*(design.columns[effect] for effect in kept), [size - 2, size - 1]])
        gram = design.gram[columns][:, columns].toarray() / rows
        slopes, _, rank, _ = np.linalg.lstsq(gram[:-1, :-1], gram[:-1, -1], rcond=NULL_EIGENVALUE)
        return gram[-1, -1] - slopes @ gram[:-1, -1], rows - int(rank)

    error_squares, error_df = residual(effects)
    if not error_df:
        raise NoFTest("the terms leave no residual degrees of freedom.")
    for effect in effects:
        others = [e for e in effects if not {*effect.factors, *effect.covariates} <= {*e.factors, *e.covariates}]
        (without, without_df), (within, within_df) = residual(others), residual([*others, effect])
        if without_df > within_df:
            yield _test(effect, max(without - within, 0), without_df - within_df, error_squares, error_df, None)


def f_tests(design: Design, effects: Sequence[Effect]) -> list[FTest]:
    """The test of each effect that has one. Raises `NoFTest` if the design allows none."""
    if design.strata and effects and has_strata(design, effects):
        # An alias, such as the slope of a between-participants factor, adds nothing to the term that it repeats.
        distinct = design.merged({effect: 1.0 for effect in effects if effect.random})
        return list(_by_strata(design.strata, design.shares, [e for e in effects if not e.random or e in distinct]))
    if any(effect.random for effect in effects):
        raise NoFTest("with a random factor they are exact only in a balanced design without covariates.")
    return list(_type_two(design, effects))
