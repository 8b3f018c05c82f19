"""The role of every column: used as the response, a unit, a predictor or a filter, or left out for a reason."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bfmix.analyses.init import trials, units
from bfmix.analyses.init.predictors import Predictors
from bfmix.analyses.init.response import Binomial, guess_binomial, guess_response
from bfmix.analyses.init.survey import Profile, complete, names_of, profile_of, resolve, unused_name
from bfmix.data.cell_reader import CellReader
from bfmix.data.numbers import CellType
from bfmix.data.steps import Same
from bfmix.data.table import RawColumn
from bfmix.errors import DataError, Place


@dataclass(frozen=True)
class Choices:
    """The columns whose roles the user gave. None leaves a role to be guessed."""

    response: str | None
    random: Sequence[str] | None
    factors: Sequence[str] | None
    covariates: Sequence[str] | None

    @property
    def taken(self) -> list[str]:
        response = [self.response] if self.response else []
        return [*response, *(self.random or ()), *(self.factors or ()), *(self.covariates or ())]

    def resolved(self, profiles: Mapping[str, Profile], source: str) -> "Choices":
        """The same choices, with each name spelt as its column is."""
        random, factors, covariates = (
            None if names is None else [resolve(name, profiles, source) for name in names]
            for names in (self.random, self.factors, self.covariates)
        )
        return Choices(resolve(self.response, profiles, source) if self.response else None, random, factors, covariates)


@dataclass(frozen=True)
class Roles:
    """The variables of a draft, in the rows that the spec would use. The first random factor is the participant."""

    response: Profile
    binomial: Binomial | None
    random: Sequence[Profile]
    restarts_in: str | None  # the column of groups in which the participants' ids restart
    factors: Sequence[Profile]
    covariates: Sequence[Profile]
    filters: Sequence[trials.RowFilter]
    accuracy: trials.Accuracy | None  # if only right answers are kept
    left_out: Mapping[str, str]  # column -> reason
    rows: np.ndarray  # their indices in the table
    agreement: Same | None  # the spec's `derive`


class _Pool:
    """The columns in the rows that are left so far, and which of them have a role."""

    def __init__(self, cells: CellReader, profiles: Mapping[str, Profile], taken: Sequence[str]) -> None:
        self.cells = cells
        self.profiles = dict(profiles)
        self.rows = np.arange(cells.table.size)
        self.taken = set(taken)

    def named(self, names: Sequence[str]) -> list[Profile]:
        return [self.profiles[name] for name in names]

    def free(self) -> list[Profile]:
        return [profile for name, profile in self.profiles.items() if name not in self.taken]

    def usable(self) -> list[Profile]:
        """The free columns that vary, and that a formula can spell."""
        return [profile for profile in self.free() if profile.distinct > 1 and "`" not in profile.name]

    def take(self, profiles: Sequence[Profile]) -> list[str]:
        self.taken.update(names_of(profiles))
        return names_of(profiles)

    def keep(self, passes: np.ndarray) -> None:
        """Go on with some rows. If there would be none, reading the data with the finished spec will say why."""
        if passes.any() and not passes.all():
            self.rows = self.rows[passes]
            self.profiles = {name: self._in_rows(profile, passes) for name, profile in self.profiles.items()}

    def _in_rows(self, profile: Profile, passes: np.ndarray) -> Profile:
        # A column of text and numbers may be all numbers once the screens of instructions have gone.
        is_in_file = profile.name in self.cells.table.columns
        if is_in_file and profile.labelled and (self.cells.entry_numbers(profile.name).kinds == CellType.NUMBER).any():
            return profile_of(self.cells, profile.name, self.rows)
        return profile.restricted(passes)


def guess_roles(
    cells: CellReader,
    profiles: Mapping[str, Profile],
    choices: Choices,
    stacked: Sequence[str],
    row_names: str | None,
    source: str,
    doubts: list[str],
) -> Roles:
    """After `wide`, `stacked` names the factors that it made, and `row_names` the column that names the old rows."""
    pool = _Pool(cells, profiles, choices.taken)
    if choices.random is not None:
        random = list(choices.random)
    else:
        participants = profiles[row_names] if row_names else units.guess_participants(pool.usable(), doubts)
        random = pool.take([participants] if participants else [])

    def other_units() -> list[Profile]:
        if choices.random is not None or not random:
            return []
        candidates = [column for column in pool.usable() if column.name not in stacked]
        return units.find_other_units(pool.profiles[random[0]], candidates)

    response = choices.response
    if response is None:
        others = other_units()
        candidates = [column for column in pool.usable() if column not in others] or others
        (response,) = pool.take([guess_response(candidates, [*pool.named(random), *others], source, doubts)])

    filters = _filter_rows(pool, response, random, stacked)
    if random and not stacked:
        people = pool.profiles[random[0]]
        if blocks := [column for column in pool.free() if trials.has_short_first_block(column, people)]:
            doubts.append(trials.practice_doubt(blocks[0]))
        if people.name not in cells.options.file_fields:
            doubts += units.doubts_about_ids(people)
    pool.keep(complete(pool.named([response, *random, *choices.taken])))
    # After `wide`, a total that varies is more likely the sum of the stacked columns than a number of trials.
    totals = [column for column in pool.free() if not stacked or column.distinct == 1]
    binomial = guess_binomial(pool.profiles[response], totals, doubts)
    if binomial and binomial.out_of:
        pool.taken.add(binomial.out_of)
        if not random and choices.random is None:
            random = _units_of_counts(pool, doubts)
    accuracy = None if binomial else trials.find_accuracy(pool.free(), pool.profiles[response])
    if accuracy:
        pool.taken.add(accuracy.column)
        pool.keep(accuracy.passes)
    random += pool.take(other_units())

    restart = _guess_restart(pool, choices, random[0], doubts) if random and not stacked else None
    certain = [restart.name] if restart else stacked

    def random_factors() -> list[Profile]:
        plain = pool.named(random)
        return [units.nested_in(plain[0], pool.profiles[restart.name]), *plain[1:]] if restart else plain

    agreement = None
    if choices.factors is None:
        agreement = _derive_agreement(pool, Predictors(pool.free(), pool.profiles[response], random_factors(), doubts))
    factors, covariates, left_out = _guess_predictors(
        pool, choices, certain, pool.profiles[response], random_factors(), doubts
    )
    if not (factors or covariates or random):
        raise DataError("found no predictor. Name one with --factors, --covariates or --random.", Place(source))
    if not random and choices.random is None:
        _doubt_pooling(list(profiles.values()), profiles[response], doubts)
    pool.keep(complete(pool.named([response, *factors, *covariates])))
    for row_filter in filters:
        left_out.pop(row_filter.column, None)
    for name in agreement.columns if agreement else ():
        left_out.pop(name, None)
    return Roles(
        pool.profiles[response],
        binomial,
        random_factors(),
        restart.name if restart else None,
        pool.named(factors),
        pool.named(covariates),
        filters,
        accuracy,
        left_out,
        pool.rows,
        agreement,
    )


def _filter_rows(pool: _Pool, response: str, random: Sequence[str], stacked: Sequence[str]) -> list[trials.RowFilter]:
    """Apply one filter after another, each on a column of its own, until only trials are left."""
    filters: list[trials.RowFilter] = []
    while True:
        used = {*stacked, *(row_filter.column for row_filter in filters)}
        columns = [column for column in pool.free() if column.name not in used]
        participants = pool.profiles[random[0]] if random else None
        screening = trials.next_filter(columns, pool.profiles[response], participants)
        if screening is None and participants is not None:
            screening = trials.loop_filter(columns, pool.profiles[response], participants)
        if screening is None:
            return filters
        filters.append(screening.filter)
        pool.keep(screening.passes)


def _guess_restart(pool: _Pool, choices: Choices, participants: str, doubts: list[str]) -> Profile | None:
    groups = pool.usable() if choices.factors is None else pool.named(choices.factors)
    restart = units.find_restart(pool.profiles[participants], groups, list(pool.profiles.values()))
    if restart:
        doubts.append(
            f'The same "{participants}" has another age or sex in each "{restart.name}", so the ids were taken to '
            "restart in each. If they name the same people, delete `nested`."
        )
    return restart


def _units_of_counts(pool: _Pool, doubts: list[str]) -> list[str]:
    """With one row of counts a person, the people are still a random factor: their trials are not independent."""
    if people := units.find_row_names(pool.usable()):
        return pool.take([people])
    doubts.append(
        "No participant column was found, so the draft pools the trials of all rows, which can overstate the "
        "evidence. If each row is a person, add a column that numbers them."
    )
    return []


def _derive_agreement(pool: _Pool, predictors: Predictors) -> Same | None:
    """Add a column that says whether two others agree, if that seems to be the factor."""
    pair = predictors.agreeing_pair()
    if pair is None:
        return None
    first, second = pair
    name = unused_name("congruent", pool.profiles)
    code_in_first = np.array([first.labels.index(label) for label in second.labels])
    codes = np.where(complete(pair), first.codes == code_in_first[second.codes], -1)
    pool.profiles[name] = Profile(name, codes, None, True, RawColumn.of_texts(codes + 1, ["", "false", "true"]))
    predictors.doubts.append(
        f'"{first.name}" and "{second.name}" have the same values, so whether they agree was taken for the factor. '
        "If they are factors themselves, choose with --factors."
    )
    return Same(name, (first.name, second.name))


def _guess_predictors(
    pool: _Pool,
    choices: Choices,
    certain: Sequence[str],
    response: Profile,
    random: Sequence[Profile],
    doubts: list[str],
) -> tuple[list[str], list[str], dict[str, str]]:
    """The factors, the covariates, and the reason for leaving out each other column. Some factors are `certain`."""
    predictors = Predictors(pool.free(), response, random, doubts)
    factors, covariates = choices.factors, choices.covariates
    if factors is None:
        factors = pool.take(predictors.guess_factors([column for column in pool.free() if column.name in certain]))
    if covariates is None:
        is_complete = bool(choices.factors)  # whoever names the factors would name a covariate too
        covariates = [] if is_complete else pool.take(predictors.guess_covariates(pool.named(factors)))
    if choices.factors is None:
        predictors.doubt_short_scales(pool.free())
    return list(factors), list(covariates), {column.name: predictors.reason(column) for column in pool.free()}


def _doubt_pooling(columns: Sequence[Profile], response: Profile, doubts: list[str]) -> None:
    if sign := units.sign_of_repeats(columns, response):
        doubts.append(
            f"No participant column was found, but the rows look repeated: {sign}. The draft treats each row as "
            "another person, which can greatly overstate the evidence. Name the column with --random."
        )
