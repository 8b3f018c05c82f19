"""The terms that the data can identify, in a space that runs in seconds."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bfmix.analyses.init.roles import MOST_FACTORS, Roles
from bfmix.analyses.init.survey import Profile, cell_count, determines
from bfmix.models.formula import quoted

_LEAST_COVERAGE = 0.75  # the share of a random factor's cells with data, for a slope
_MOST_TERMS_VARIED = 6


@dataclass(frozen=True)
class DraftSpace:
    full: str
    rule: str
    varies: bool  # whether it has any term besides the random intercepts
    between: Sequence[str]  # the factors that are constant within the first random factor
    unreplicated: Sequence[str]  # slopes that cannot be told from the residual
    left_out: Sequence[str]  # slopes that would slow a first run


def propose_space(roles: Roles) -> DraftSpace:
    rows, factors = roles.rows, roles.factors
    highest = len(factors) if len(factors) <= MOST_FACTORS else 1
    fixed = [term for term in _terms(factors, highest) if _coverage(term, rows) == 1]
    fixed = [term for term in fixed if len(term) == 1 or cell_count(term, rows) < len(rows)]
    slopes: list[tuple[Profile, ...]] = []
    unreplicated, left_out = [], []
    for unit in roles.random:
        within = [each for each in factors if not determines(unit, each, rows)]
        for term in _terms(within, highest):
            slope = (*term, unit)
            if _coverage(slope, rows) < _LEAST_COVERAGE:
                continue
            if cell_count(slope, rows) == len(rows):
                unreplicated.append(slope)
            elif len(term) > 1 and len(roles.random) > 1:
                left_out.append(slope)
            else:
                slopes.append(slope)
        lines = [(each, unit) for each in roles.covariates]
        slopes += [line for line in lines if cell_count(line, rows) > 2 * cell_count([unit], rows)]

    crossed = len(factors) > 1 and len(fixed) == 2 ** len(factors) - 1
    parts = [_spelt(factors, "*")] if crossed else [_spelt(term) for term in fixed]
    parts += [_spelt([each]) for each in (*roles.covariates, *roles.random)] + [_spelt(slope) for slope in slopes]
    varied = len(fixed) + len(roles.covariates) + len(slopes)
    return DraftSpace(
        " + ".join(parts),
        "separate" if varied <= _MOST_TERMS_VARIED or not slopes else "maximal",
        varied > 0,
        [each.name for each in factors if roles.random and determines(roles.random[0], each, rows)],
        [_spelt(slope) for slope in unreplicated],
        [_spelt(slope) for slope in left_out],
    )


def _terms(factors: Sequence[Profile], highest: int) -> list[tuple[Profile, ...]]:
    return [term for order in range(1, highest + 1) for term in itertools.combinations(factors, order)]


def _coverage(term: Sequence[Profile], rows: np.ndarray) -> float:
    return cell_count(term, rows) / math.prod(cell_count([each], rows) for each in term)


def _spelt(term: Sequence[Profile], operator: str = ":") -> str:
    return operator.join(quoted(each.name) for each in term)
