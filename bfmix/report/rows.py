"""The account of the rows: how the rows that were analysed came from those that were read."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from bfmix.data.dataset import Dataset, Exclusion, RowAccount
from bfmix.data.filters import describe_match
from bfmix.data.recipe import Recipe
from bfmix.data.step_words import column_steps, condition, describe_rule, units_noun
from bfmix.data.steps import CellRule, MeanRule
from bfmix.inference.row_tables import excluded_rows, exclusion_frame, exclusion_rows
from bfmix.inference.tables.plans import EXCLUDED, EXCLUSIONS, ROW_ACCOUNT
from bfmix.report.document import Table
from bfmix.report.kinds import counted, some

MOST_NAMED = 10  # of those whom one rule excluded; the files list them all
STEP_LABELS = {"file_name": "File names", "derive": "Derived", "levels": "Levels"}


def percentage(count: int, total: int) -> str:
    percent = 100 * count / total
    if 99.95 <= percent < 100:
        return ">99.9%"
    return "<0.1%" if 0 < percent < 0.05 else f"{percent:.1f}%"


def filter_phrases(account: RowAccount) -> list[str]:
    """What each filter removed, as in "excluded 1,474 rows (2.7%) in which corr was not 1"."""
    total = account.read if account.stacked is None else account.stacked
    return [
        f"excluded {counted(rows, 'row')} ({percentage(rows, total)}) in which {account.filter_reasons[test]}"
        for test, rows in account.filtered.items()
    ]


def exclusion_phrases(account: RowAccount) -> list[str]:
    """What each rule removed, as in "3,272 of 42,240 rows (7.7%) in which correct was 0"."""
    return [_exclusion_phrase(each, number, account) for number, each in enumerate(account.exclusions, 1)]


def _exclusion_phrase(exclusion: Exclusion, number: int, account: RowAccount) -> str:
    rule, rows = exclusion.rule, exclusion.rows
    if isinstance(rule, MeanRule | CellRule):
        count, total = len(exclusion.units), exclusion.units_before or 0
        share = f" ({percentage(count, total)}; {counted(rows, 'row')})" if count else ""
        phrase, judged = f"{count:,} of {total:,} {units_noun(rule.each)}{share} {condition(rule)}", rule.each
    else:
        total = exclusion.rows_before
        phrase, judged = f"{rows:,} of {counted(total, 'row')} ({percentage(rows, total)}) {condition(rule)}", ()
    for factor, members in account.rosters.items():
        if (factor,) != judged and (emptied := sum(member.rule == number for member in members)):
            phrase += f", which left {emptied:,} of the {units_noun([factor])} without rows"
    return phrase


def planned_step_facts(recipe: Recipe) -> Iterator[tuple[str, str]]:
    """The steps from the file to the rows in words, for when there are no rows to count."""
    yield from _column_facts(recipe)
    if recipe.where:
        yield "Kept", f"rows in which {' and '.join(map(describe_match, recipe.where))}"
    yield from ((f"Exclusion {number}", describe_rule(rule)) for number, rule in enumerate(recipe.exclude, 1))


def _column_facts(recipe: Recipe) -> Iterator[tuple[str, str]]:
    return ((STEP_LABELS[key], words) for key, words in column_steps(recipe))


def row_facts(recipe: Recipe, account: RowAccount) -> Iterator[tuple[str, str]]:
    """The account as lines under a title."""
    yield from _column_facts(recipe)
    if account.skipped:
        yield "Not data", "; ".join(f"{counted(rows, 'row')} ({kind})" for kind, rows in account.skipped.items())
    yield "Rows", _rows_in_words(recipe, account)
    if account.wide_columns:
        yield "Stacked", some(account.wide_columns, 100)
    for number, (exclusion, phrase) in enumerate(zip(account.exclusions, exclusion_phrases(account), strict=True), 1):
        names = [unit.name for unit in exclusion.units]
        yield f"Exclusion {number}", f"{phrase}: {some(names, MOST_NAMED)}" if names else phrase


def _rows_in_words(recipe: Recipe, account: RowAccount) -> str:
    parts = [f"{account.read:,} read"]
    if account.stacked is not None:
        parts.append(f"{account.stacked:,} after stacking")
    parts += filter_phrases(account)
    if account.exclusions:
        share = percentage(account.excluded, account.stacked or account.read)
        parts.append(f"excluded {counted(account.excluded, 'row')} ({share}) by {counted(len(recipe.exclude), 'rule')}")
    if account.incomplete:
        columns = ", ".join(f"{rows:,} in {column}" for column, rows in account.missing.items() if rows)
        parts.append(f"{account.incomplete:,} dropped for missing values ({columns})")
    if account.aggregated is not None:
        parts.append(f"{account.aggregated:,} reduced to cell {recipe.aggregate}s")
    return "; ".join([*parts, f"{account.used:,} used"])


def row_tables(dataset: Dataset | None) -> list[Table]:
    """The account as files. Those of the exclusions exist only if the spec has any."""
    steps = _steps(dataset.account) if dataset else ()
    frames = {"rows": pd.DataFrame(steps, columns=ROW_ACCOUNT.keys())}
    if dataset and dataset.account.exclusions:
        frames |= _exclusion_frames(dataset.account)
    return [Table(frame, name) for name, frame in frames.items()]


def _exclusion_frames(account: RowAccount) -> dict[str, pd.DataFrame]:
    return {
        "exclusions": exclusion_frame(exclusion_rows(account), EXCLUSIONS),
        "excluded": exclusion_frame(excluded_rows(account), EXCLUDED),
    }


def _steps(account: RowAccount) -> Iterator[tuple[str, str | None, int]]:
    yield from (("skipped", kind, rows) for kind, rows in account.skipped.items())
    yield "read", None, account.read
    if account.stacked is not None:
        yield "stacked", ", ".join(account.wide_columns), account.stacked
    yield from (("filtered", account.filter_reasons[test], rows) for test, rows in account.filtered.items())
    yield from (("excluded", describe_rule(each.rule), each.rows) for each in account.exclusions)
    yield from (("missing", column, rows) for column, rows in account.missing.items())
    yield "incomplete", None, account.incomplete
    if account.aggregated is not None:
        yield "aggregated", None, account.aggregated
    yield "used", None, account.used


def row_payload(recipe: Recipe, account: RowAccount) -> dict[str, Any]:
    """The account as JSON."""
    payload: dict[str, Any] = {
        "rows_read": account.read,
        "rows_used": account.used,
        "rows_stacked": account.stacked,
        "wide_columns": account.wide_columns,
        "rows_filtered": account.filtered,
        "rows_incomplete": account.incomplete,
        "missing": account.missing,
        "rows_aggregated": account.aggregated,
    }
    if account.skipped:
        payload["rows_skipped"] = dict(account.skipped)
    if steps := [words for _, words in column_steps(recipe)]:
        payload["steps"] = steps
    if account.exclusions:
        payload |= {"rows_excluded": account.excluded, **_exclusion_frames(account)}
    return payload
