"""Who and what was analysed, and who and what was left out."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from bfmix.data.dataset import Dataset, Member, RowAccount
from bfmix.data.step_words import units_noun
from bfmix.report.kinds import counted
from bfmix.report.prose.phrases import level_name, series
from bfmix.report.provenance import successes_in_words
from bfmix.report.rows import exclusion_phrases, filter_phrases, percentage
from bfmix.spec.plan import Plan

MOST_LEVELS = 8  # of a factor whose groups are counted one by one
HEAVY_DROP_OUT = 0.1  # the share of participants without data at a level, from which the results depend on why
LOSSES = {"where": "the selection of rows", "exclude": "the exclusions", "missing": "missing values"}


def sample(plan: Plan, dataset: Dataset) -> Iterator[str]:
    """The sentences that open the results."""
    yield from _rows(plan, dataset)
    units = _used(plan, plan.variables.random)
    for position, unit in enumerate(sorted(units, key=lambda name: name != plan.participant)):
        yield _units(plan, dataset, unit, is_first=position == 0)
    if plan.participant in units:
        yield from _drop_out(plan, dataset, str(plan.participant))
    elif not units and (groups := _group_sizes(dataset, _used(plan, plan.variables.factors), slice(None))):
        yield f"The group sizes were{',' if groups.startswith('by ') else ''} {groups}."
    if plan.recipe.is_binomial:
        yield f"The outcome occurred in {successes_in_words(dataset)}."


def _used(plan: Plan, names: Sequence[str]) -> list[str]:
    return [name for name in names if any(name in term for term in plan.effects)]


def _rows(plan: Plan, dataset: Dataset) -> Iterator[str]:
    account = dataset.account
    steps = filter_phrases(account)
    if account.stacked is not None:
        steps.insert(0, f"stacked {counted(len(account.wide_columns), 'column')} into {account.stacked:,} rows")
    start = f"From {counted(account.read, 'row')} of data we"
    if account.exclusions:
        if steps:
            yield f"{start} {series(steps)}."
            start = "We then"
        else:
            yield f"The data had {counted(account.read, 'row')}."
            start = "We"
        in_order = ", in this order," if account.exclusions[1:] else ""
        yield f"{start} excluded{in_order} {series(exclusion_phrases(account), '; ')}."
        start, steps = "We then", []
    if account.incomplete:
        steps.append(_dropped(account))
    if account.aggregated is not None:
        after = " after the transformation" if plan.recipe.transform else ""
        steps.append(f"took the {plan.recipe.aggregate} of each cell{after}")
    used = f"{account.used:,} {'observations' if dataset.trials is None else 'rows of counts'}"
    if steps:
        yield f"{start} {series(steps)}, leaving {used}."
    elif account.exclusions:
        yield f"This left {used}."
    else:
        yield f"There were {used}."


def _dropped(account: RowAccount) -> str:
    share = percentage(account.incomplete, account.incomplete + (account.aggregated or account.used))
    columns = series(f"{rows:,} in {column}" for column, rows in account.missing.items() if rows)
    return f"dropped {counted(account.incomplete, 'row')} ({share}) with missing values ({columns})"


def _units(plan: Plan, dataset: Dataset, unit: str, *, is_first: bool) -> str:
    """The number of participants or items that were analysed, by group, and what became of the others."""
    factor = dataset.factors[unit]
    between = [name for name in _used(plan, plan.variables.factors) if name in dataset.between.get(unit, ())]
    first_rows = np.unique(factor.codes, return_index=True)[1]
    roster = dataset.account.rosters.get(unit, ())
    lost = [member for member in roster if member.lost_at]
    count = f"{len(factor.levels):,} of the {len(roster):,}" if lost else f"{len(factor.levels):,}"
    opening = "The analysis included" if is_first else "It also included"
    sentence = f"{opening} {count} {units_noun([unit])}"
    if groups := _group_sizes(dataset, between, first_rows):
        sentence += f" ({groups})"
    if not lost:
        return f"{sentence}."
    reasons = [
        _loss([member for member in lost if member.lost_at == step], cause, between)
        for step, cause in LOSSES.items()
        if any(member.lost_at == step for member in lost)
    ]
    return f"{sentence}, having lost {series(reasons)}."


def _group_sizes(dataset: Dataset, factors: Sequence[str], rows: np.ndarray | slice) -> str:
    """How many of these rows have each level, as in "n = 20 for young and 18 for old"."""
    phrases = []
    for name in factors:
        factor = dataset.factors[name]
        if len(factor.levels) <= MOST_LEVELS:
            counts = np.bincount(factor.codes[rows], minlength=len(factor.levels))
            by = f"by {name}, " if len(factors) > 1 else ""
            labels = [level_name(dataset, name, level) for level in factor.levels]
            if by and not any(level[0].isdigit() for level in factor.levels):
                labels = list(factor.levels)  # "by" has named the factor
            sizes = (f"{counts[code]:,} for {labels[code]}" for code in factor.shown)
            phrases.append(f"{by}n = {series(sizes)}")
    return "; ".join(phrases)


def _loss(members: Sequence[Member], cause: str, between: Sequence[str]) -> str:
    groups = []
    for name in between:
        counts = Counter(member.groups.get(name) or "unknown" for member in members)
        if len(counts) <= MOST_LEVELS and set(counts) != {"unknown"}:
            groups.append(series(f"{count:,} with {name} = {level}" for level, count in counts.items()))
    return f"{len(members):,} to {cause}" + (f" ({'; '.join(groups)})" if groups else "")


def _drop_out(plan: Plan, dataset: Dataset, unit: str) -> Iterator[str]:
    """The participants at each level of a within-participants factor, if some have no rows there."""
    people, noun = dataset.factors[unit], units_noun([unit])
    if noun != "participants" and not dataset.account.incomplete:
        return  # a school without pupils of some kind has lost no data
    total, largest_gap = len(people.levels), 0
    for name in _used(plan, plan.variables.factors):
        if name in dataset.between.get(unit, ()):
            continue
        factor = dataset.factors[name]
        pairs = np.unique(people.codes.astype(np.int64) * len(factor.levels) + factor.codes)
        present = np.bincount(pairs % len(factor.levels))
        if present.min() == total:
            continue
        largest_gap = max(largest_gap, total - int(present.min()))
        if len(factor.levels) > MOST_LEVELS:
            yield f"Each level of {name} had data from between {present.min():,} and {present.max():,} {noun}."
        else:
            counts = (f"{present[code]:,} at {factor.levels[code]}" for code in factor.shown)
            yield f"By {name}, the number of {noun} with data was {series(counts)}."
    if largest_gap >= HEAVY_DROP_OUT * total:
        yield (
            f"With up to {percentage(largest_gap, total)} of them absent at a level, the results rest on the "
            "assumption that those data were missing at random."
        )
