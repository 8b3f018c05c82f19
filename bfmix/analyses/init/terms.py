"""The model space of a draft: every term that the design supports.

No slope is left out for speed. Without it, the differences between people or items would count as evidence for the
fixed effect.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bfmix.analyses.init.roles import Roles
from bfmix.analyses.init.survey import Profile, cell_count, determines
from bfmix.models.formula import quoted

_MOST_FACTORS_CROSSED = 4  # four give 167 models, and five would give 7,580
_MOST_TERMS_VARIED = 6  # with more, testing the slopes too would make hundreds of models


@dataclass(frozen=True)
class DraftSpace:
    full: str
    rule: str
    varies: bool  # whether it has any term besides the random intercepts
    between: Sequence[str]  # the factors that are constant within the first random factor
    unreplicated: Sequence[str]  # slopes that cannot be told from the residual
    main_effects_only: bool  # whether there are too many factors to cross


def propose_space(roles: Roles) -> DraftSpace:
    rows, factors = roles.rows, roles.factors
    highest = len(factors) if len(factors) <= _MOST_FACTORS_CROSSED else 1
    fixed = [term for term in _terms(factors, highest) if _coverage(term, rows) == 1]
    fixed = [term for term in fixed if len(term) == 1 or cell_count(term, rows) < len(rows)]
    slopes: list[tuple[Profile, ...]] = []
    unreplicated = []
    for unit in roles.random:
        within = [each for each in factors if not determines(unit, each, rows)]
        for term in _terms(within, highest):
            slope = (*term, unit)
            if _degrees_of_freedom(term, unit, rows) <= 0:
                continue
            if cell_count(slope, rows) == len(rows):
                unreplicated.append(slope)
            else:
                slopes.append(slope)
        if len(rows) > 2 * cell_count([unit], rows):  # a line through two rows leaves no residual
            slopes += [(each, unit) for each in roles.covariates if not determines(unit, each, rows)]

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
        highest < len(factors),
    )


def _terms(factors: Sequence[Profile], highest: int) -> list[tuple[Profile, ...]]:
    return [term for order in range(1, highest + 1) for term in itertools.combinations(factors, order)]


def _degrees_of_freedom(term: Sequence[Profile], unit: Profile, rows: np.ndarray) -> int:
    """What a slope adds to its lower orders: (a - 1)(b - 1) = ab - a - b + 1, counting each unit's observed cells."""
    return sum(
        (-1) ** (len(term) - len(lower)) * cell_count([*lower, unit], rows) for lower in [(), *_terms(term, len(term))]
    )


def _coverage(term: Sequence[Profile], rows: np.ndarray) -> float:
    return cell_count(term, rows) / math.prod(cell_count([each], rows) for each in term)


def _spelt(term: Sequence[Profile], operator: str = ":") -> str:
    return operator.join(quoted(each.name) for each in term)
