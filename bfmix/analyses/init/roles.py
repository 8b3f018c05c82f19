"""Guessing the response, the random factors and the predictors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bfmix.analyses.init import vocabulary as words
from bfmix.analyses.init.survey import Profile, cell_count, complete_rows, determines
from bfmix.data.cell_reader import CellReader
from bfmix.errors import DataError, Place

MOST_FACTORS = 3  # more would make a first run slow and its tables long
_MOST_LEVELS = 8
_MOST_CODES = 4  # a column with more distinct numbers is more likely a measure than a factor


@dataclass(frozen=True)
class Choices:
    """The roles that the user gave. None leaves one to be guessed."""

    response: Profile | None
    random: Sequence[Profile] | None
    factors: Sequence[Profile] | None
    covariates: Sequence[Profile] | None

    @property
    def taken(self) -> list[Profile]:
        response = [self.response] if self.response else []
        return [*response, *(self.random or ()), *(self.factors or ()), *(self.covariates or ())]


@dataclass(frozen=True)
class Roles:
    response: Profile
    random: Sequence[Profile]
    factors: Sequence[Profile]
    covariates: Sequence[Profile]
    where: Mapping[str, str]
    rows: np.ndarray  # those that the spec would use
    spare_factors: Sequence[Profile]
    spare_covariates: Sequence[Profile]


def guess_roles(
    profiles: Sequence[Profile], choices: Choices, stacked: Sequence[str], cells: CellReader, source: str
) -> Roles:
    """`stacked` names the factors that `wide` made."""

    def without(pool: Sequence[Profile], used: Sequence[Profile]) -> list[Profile]:
        names = {each.name for each in used}
        return [each for each in pool if each.name not in names]

    # A formula cannot spell a name with a backtick.
    free = [each for each in without(profiles, choices.taken) if each.distinct > 1 and "`" not in each.name]
    random = _guess_random(free) if choices.random is None else choices.random
    free = without(free, random)
    response = choices.response or _guess_response(free, random, source)
    free = without(free, [response])
    where, rows = _guess_filter(free, response, cells)
    rows = complete_rows([response, *random, *choices.taken], rows)
    free = [each for each in free if len(complete_rows([each], rows)) >= 0.8 * len(rows) and each.name not in where]

    others = [each for each in free if each.name not in stacked and _could_be_factor(each)]
    possible = [each for each in free if each.name in stacked]
    possible += sorted(others, key=lambda each: _factor_rank(each, random, rows))
    factors = _pick_factors(possible, random, rows) if choices.factors is None else choices.factors
    rows = complete_rows(factors, rows)
    measures = [each for each in without(free, possible) if each.numbers is not None and not each.labelled]
    measures = [
        each for each in measures if not each.called(words.NO_MEASURE - {"age"} | words.ANSWER | words.ACCURACY)
    ]
    covariates = choices.covariates
    if covariates is None:
        covariates = [] if factors else [each for each in measures if _varies(each, rows)][:1]
    if not (factors or covariates or random):
        raise DataError("found no predictor. Name one with --factors, --covariates or --random.", Place(source))
    rows = complete_rows(covariates, rows)
    return Roles(
        response, random, factors, covariates, where, rows, without(possible, factors), without(measures, covariates)
    )


def _varies(profile: Profile, rows: np.ndarray) -> bool:
    return cell_count([profile], complete_rows([profile], rows)) > 1


def _guess_random(free: Sequence[Profile]) -> list[Profile]:
    """The participants, and one more column of items or clusters. Each must have levels that repeat."""
    repeated = [
        each
        for each in free
        if 3 <= each.distinct <= each.filled / 1.5
        and each.filled >= len(each.codes) / 2
        and (each.labelled or each.whole)
    ]
    many = [each for each in repeated if each.distinct > _MOST_LEVELS]
    people = sorted(
        (each for each in repeated if each.names_people), key=lambda each: not each.called(words.PARTICIPANT)
    )
    people += [each for each in repeated if each.name == "file"]
    items = [
        each
        for each in many
        if each.called(words.ITEM) and (each.labelled or each.words <= words.ITEM | words.QUALIFIERS)
    ]
    items += [each for each in many if each.called(words.CLUSTER) and each.words <= words.CLUSTER | words.QUALIFIERS]
    unnamed = [each for each in many if each.labelled and not each.called(words.BOOKKEEPING | words.ANSWER)]
    found = (people or items or unnamed)[:1]
    for item in items:
        rows = complete_rows([*found, item], np.arange(len(item.codes)))
        if not (determines(item, found[0], rows) and determines(found[0], item, rows)):
            return [*found, item]
    return found


def _guess_response(free: Sequence[Profile], random: Sequence[Profile], source: str) -> Profile:
    def rank(position: int) -> tuple[int, ...]:
        each = numeric[position]
        rows = complete_rows([each, *random], np.arange(len(each.codes)))
        return (
            not any(determines(unit, each, rows) for unit in random),
            each.called(words.LATENCY) and each.distinct > _MOST_LEVELS,
            not each.called(words.NO_MEASURE),
            each.distinct > 2,
            each.called(words.OUTCOME | words.ANSWER),
            each.distinct > _MOST_LEVELS,
            -len(each.name) if each.called(words.LATENCY) else position,  # rt before log_rt; else outcomes come last
        )

    numeric = [each for each in free if each.numbers is not None]
    if not numeric:
        raise DataError("found no column of numbers to analyse. Name it with --response.", Place(source))
    return numeric[max(range(len(numeric)), key=rank)]


def _guess_filter(free: Sequence[Profile], response: Profile, cells: CellReader) -> tuple[dict[str, str], np.ndarray]:
    """Response times are usually analysed for right answers only."""
    rows = np.arange(len(response.codes))
    for each in free:
        if response.called(words.LATENCY) and each.called(words.ACCURACY) and each.distinct == 2:
            usual = np.flatnonzero(each.codes == np.bincount(each.codes[each.codes >= 0]).argmax())
            label = cells.table.columns[each.name].text(int(usual[0])).removesuffix(".0")
            if label.lower() in words.RIGHT_ANSWERS:
                return {each.name: label}, usual
    return {}, rows


def _could_be_factor(profile: Profile) -> bool:
    if profile.called(words.ACCURACY | words.ANSWER | words.BOOKKEEPING) and not profile.called(
        words.CONDITION | {"type"}
    ):
        return False
    plain_codes = not profile.labelled and not profile.called(words.CONDITION)
    return profile.distinct <= min(_MOST_CODES if plain_codes else _MOST_LEVELS, profile.filled / 2)


def _factor_rank(profile: Profile, random: Sequence[Profile], rows: np.ndarray) -> tuple[bool, ...]:
    between = bool(random) and determines(random[0], profile, complete_rows([profile], rows))
    return not profile.called(words.CONDITION), not profile.labelled, between


def _pick_factors(possible: Sequence[Profile], random: Sequence[Profile], rows: np.ndarray) -> list[Profile]:
    """Factors that cross completely: with an empty cell, one would partly stand for another."""
    chosen: list[Profile] = []
    for candidate in possible:
        left = complete_rows([candidate], rows)
        together = [*chosen, candidate]
        levels = [cell_count([each], left) for each in together]
        crossed = min(levels) > 1 and cell_count(together, left) == np.prod(levels) < len(left)
        if len(chosen) < MOST_FACTORS and crossed and not any(determines(candidate, unit, left) for unit in random):
            chosen, rows = together, left
    return chosen
