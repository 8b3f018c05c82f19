"""Conventional F tests of the effects of one model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import fdtrc

from bfmix.jzs.design import NULL_EIGENVALUE, Design
from bfmix.jzs.evaluators import checked_grouping
from bfmix.jzs.split.layout import Block, Split, split_of
from bfmix.jzs.strata import Strata
from bfmix.jzs.target import has_strata
from bfmix.models.effects import Effect

NO_VARIATION = 1e-13  # a share of the total sum of squares that is only rounding

SumsOfSquares = Literal["II", "III"] | None
"""The type of the tests. None is for a balanced design, in which the types agree."""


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


def _error_term(effects: Sequence[Effect], spans: np.ndarray, expected: np.ndarray) -> Effect | None:
    """Of the effects in an expected mean square, the one that spans the fewest strata. None is the residual."""
    above = np.flatnonzero(expected)
    return effects[above[spans[above].sum(axis=1).argmin()]] if len(above) else None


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
            term = _error_term(effects, spans, expected)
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


def _reduction(block: Block, effect: Effect) -> tuple[float, int]:
    """The sum of squares that an effect adds to the others of its block, and its degrees of freedom."""
    values = np.linalg.eigvalsh(block.gram)
    if values[0] <= NULL_EIGENVALUE * values[-1]:
        raise NoFTest("a combination of the groups is empty, or terms are confounded, so Type III tests are undefined.")
    covariance = np.linalg.inv(block.gram)
    tested = np.repeat(np.arange(len(block.effects)), block.widths) == block.effects.index(effect)
    slopes = (covariance @ block.cross)[tested]
    return float(np.sum(slopes * np.linalg.solve(covariance[np.ix_(tested, tested)], slopes))), slopes.size


def _type_three(split: Split, effects: Sequence[Effect]) -> Iterator[FTest]:
    """The tests with unequal groups: each effect after all the others, against the remainder of its stratum."""
    strata, remainders = split.strata, slice(split.remainders)
    random = [effect for effect in effects if effect.random]
    coefficients = np.array([strata.coefficients[effect] for effect in random])
    blocks = {effect: block for each in split.unbalanced for block in each.blocks for effect in block.effects}
    errors = replace(
        strata, df=strata.df[remainders], coefficients=dict(zip(random, coefficients[:, remainders], strict=True))
    )
    of_random = {test.effect: test for test in _by_strata(errors, split.shares[remainders], random)}
    for effect in effects:
        if effect.random:
            if effect in of_random:
                yield of_random[effect]
            continue
        if effect in blocks:
            stratum, (squares, df) = blocks[effect].strata[0], _reduction(blocks[effect], effect)
        else:
            stratum = int(strata.coefficients[effect].argmax())
            squares, df = split.shares[stratum], strata.df[stratum]
        expected = coefficients[:, stratum]
        error = np.isclose(coefficients[:, remainders].T, expected).all(axis=1)
        term = _error_term(random, coefficients[:, remainders] > 0, expected)
        yield _test(effect, squares, df, split.shares[remainders] @ error, errors.df @ error, term)


def f_tests(design: Design, effects: Sequence[Effect]) -> tuple[list[FTest], SumsOfSquares]:
    """The test of each effect that has one, and their type. Raises `NoFTest` if the design allows none."""
    # An alias, such as the slope of a between-participants factor, adds nothing to the term that it repeats.
    random = design.merged({effect: 1.0 for effect in effects if effect.random})
    distinct = [effect for effect in effects if not effect.random or effect in random]
    if design.strata and effects and has_strata(design, effects):
        return list(_by_strata(design.strata, design.shares, distinct)), None
    if not any(effect.random for effect in effects):
        return list(_type_two(design, effects)), "II"
    split = split_of(design)
    if split is None or not random or not split.effects.issuperset(distinct):
        raise NoFTest(
            "with a random factor they are exact only if each person has the same number of rows in every cell, "
            "covariates are constant within people, and the terms leave degrees of freedom for error."
        )
    return list(_type_three(split, distinct)), "III"
