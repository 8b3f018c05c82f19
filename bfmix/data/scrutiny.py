"""Looking over the chosen rows for faults that would change a result without any other sign."""

import itertools
from collections.abc import Iterator

from bfmix.data import dominance, grouping, missing_codes
from bfmix.data.dataset import Dataset
from bfmix.data.read import Reading
from bfmix.data.recipe import Recipe
from bfmix.data.repeats import check_repeats, doubled_units
from bfmix.data.selection import Chosen, Selection
from bfmix.data.steps import MeanRule, OutlierRule

_LARGE_SHARE = 0.2  # of the rows, dropped as missing


def refuse_faults(reading: Reading, selection: Selection, chosen: Chosen) -> list[str]:
    """Refuse rows that come twice, and unlisted codes for missing values. Returns warnings about doubtful ones."""
    cells, recipe = selection.cells, selection.recipe
    if not recipe.read.knows_exports:
        return []
    warnings = list(check_repeats(reading, cells, recipe, chosen.rows))
    rows_of = dict.fromkeys(_measures(recipe), chosen.rows)
    if recipe.out_of:  # a code among the successes would exceed its trials, unless they have it too
        rows_of[recipe.out_of] = chosen.rows
    # A code also distorts the means and SDs of a rule, even if that rule or a later one then removes it.
    for position, rule in reversed(list(enumerate(recipe.exclude))):
        if isinstance(rule, OutlierRule | MeanRule):
            names = [rule.column] if isinstance(rule, OutlierRule) else [test.column for test in rule.tests]
            rows_of |= dict.fromkeys(names, chosen.screened.seen_by(position))
    for name, rows in rows_of.items():
        warnings += missing_codes.check_column(reading, cells, name, rows)
    return warnings


def warnings_about(reading: Reading, selection: Selection, chosen: Chosen, dataset: Dataset) -> Iterator[str]:
    """Warn of a large loss of rows, and of what dominates the fit."""
    cells, recipe, rows = selection.cells, selection.recipe, chosen.rows
    if not recipe.read.knows_exports:
        return
    yield from _large_loss(selection, chosen)
    units = recipe.variables.random
    person = units[0] if units else None
    for name in _measures(recipe):
        values = cells.numbers(name, rows)
        if name == recipe.response:
            factors = dataset.factors
            if recipe.aggregate:  # the dataset then has cells, and not the file's rows
                factors = grouping.nest(
                    {each: cells.factor(each, rows) for each in recipe.label_columns}, recipe.nested
                )
            if person is not None:
                yield from doubled_units(cells, name, rows, person, factors[person])
            scales = [dominance.other_scale(reading, cells, name, rows, unit, factors[unit]) for unit in units]
            scales.append(dominance.seconds_among_milliseconds(reading, cells, name, rows, person))
            if warning := next(itertools.chain.from_iterable(scales), None):
                yield warning
                continue
            values = recipe.transformed(values)
        if recipe.aggregate != "median":
            yield from dominance.far_rows(reading, cells, name, rows, values, person)


def _measures(recipe: Recipe) -> tuple[str, ...]:
    """The columns that are fitted as amounts. A binomial response has checks of its own."""
    return recipe.variables.covariates if recipe.is_binomial else (recipe.response, *recipe.variables.covariates)


def _large_loss(selection: Selection, chosen: Chosen) -> Iterator[str]:
    account, cells, rows = chosen.account, selection.cells, chosen.screened.kept
    derived = {step.name for step in selection.recipe.derive}  # a block's first trial has no previous one
    if account.incomplete < _LARGE_SHARE * len(rows) or derived.issuperset(account.missing):
        return
    counts = ", ".join(f'"{name}" in {count:,}' for name, count in account.missing.items())
    warning = (
        f"{account.incomplete:,} of {len(rows):,} rows ({account.incomplete / len(rows):.0%}) were dropped for a "
        f"missing value: {counts}. Check why, or leave them out with `where` if they are not trials."
    )
    for name in selection.recipe.variables.factors:
        if name in account.missing and cells.options.missing is None and "NA" in cells.entry_labels(name).levels:
            warning += f' If "NA" is a level of "{name}", state `read: {{missing: []}}`.'
    yield warning
