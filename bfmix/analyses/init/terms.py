"""The model space of a draft: every term that the design supports.

No slope is left out for speed. Without it, the differences between people or items would count as evidence for the
fixed effect.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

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
    row_count, factors = len(roles.response.codes), roles.factors
    # A row of counts holds several trials, and a logistic model has no residual to stand in for a slope.
    rows_have_trials = bool(roles.binomial and roles.binomial.out_of)
    highest = len(factors) if len(factors) <= _MOST_FACTORS_CROSSED else 1
    fixed = [term for term in _terms(factors, highest) if _coverage(term) == 1]
    fixed = [term for term in fixed if len(term) == 1 or cell_count(term) < row_count]
    slopes: list[tuple[Profile, ...]] = []
    unreplicated = []
    for unit in roles.random:
        within = [each for each in factors if not determines(unit, each)]
        for term in _terms(within, highest):
            slope = (*term, unit)
            if _degrees_of_freedom(term, unit) <= 0:
                continue
            if cell_count(slope) == row_count and not rows_have_trials:
                unreplicated.append(slope)
            else:
                slopes.append(slope)
        if row_count > 2 * unit.distinct:  # a line through two rows leaves no residual
            slopes += [(each, unit) for each in roles.covariates if not determines(unit, each)]

    crossed = len(factors) > 1 and len(fixed) == 2 ** len(factors) - 1
    summands = [_spelt(factors, "*")] if crossed else [_spelt(term) for term in fixed]
    summands += [_spelt([each]) for each in (*roles.covariates, *roles.random)] + [_spelt(slope) for slope in slopes]
    varied = len(fixed) + len(roles.covariates) + len(slopes)
    return DraftSpace(
        " + ".join(summands),
        "separate" if varied <= _MOST_TERMS_VARIED or not slopes else "maximal",
        varied > 0,
        [each.name for each in factors if roles.random and determines(roles.random[0], each)],
        [_spelt(slope) for slope in unreplicated],
        highest < len(factors),
    )


def _terms(factors: Sequence[Profile], highest: int) -> list[tuple[Profile, ...]]:
    return [term for order in range(1, highest + 1) for term in itertools.combinations(factors, order)]


def _degrees_of_freedom(term: Sequence[Profile], unit: Profile) -> int:
    """What a slope adds to its lower orders: (a - 1)(b - 1) = ab - a - b + 1, counting each unit's observed cells."""
    return sum(
        (-1) ** (len(term) - len(lower)) * cell_count([*lower, unit]) for lower in [(), *_terms(term, len(term))]
    )


def _coverage(term: Sequence[Profile]) -> float:
    return cell_count(term) / math.prod(each.distinct for each in term)


def _spelt(term: Sequence[Profile], operator: str = ":") -> str:
    return operator.join(quoted(each.name) for each in term)
