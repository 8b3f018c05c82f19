"""Warnings about the few rows, or the one person, that would decide a fit."""

from collections.abc import Iterator

import numpy as np

from bfmix.data.cell_reader import CellReader
from bfmix.data.dataset import Factor
from bfmix.data.grouping import summarise
from bfmix.data.read import Reading
from bfmix.errors import listing

_SAMPLE = 20_000  # rows that are enough to find the central values
_CENTRAL = (0.1, 0.9)  # the quantiles that bound them
_FAR = 3  # times their width beyond them: about 9 SD from the mean of a normal sample
_DOMINANT = 1 / 3  # of the sum of squares
_FEWEST_ROWS = 8  # with fewer, nothing can be said of what is usual
_NAMED_ROWS = 3
_OTHER_SCALE = 8  # a person's typical value is this many times that of the next person
_MOSTLY = 0.9


def far_rows(
    reading: Reading, cells: CellReader, name: str, rows: np.ndarray, values: np.ndarray, unit: str | None
) -> Iterator[str]:
    """Warn of rows that lie far from the rest and hold much of the variance. `values` are those that are fitted."""
    if len(rows) < _FEWEST_ROWS:
        return
    # A stride could fall in step with the design, and meet one condition only.
    sample = values if len(values) <= _SAMPLE else np.random.default_rng(0).choice(values, _SAMPLE)
    low, high = np.quantile(sample, _CENTRAL[0], method="higher"), np.quantile(sample, _CENTRAL[1], method="lower")
    with np.errstate(all="ignore"):  # absurdly large values are refused later
        reach = _FAR * (high - low)
        far = np.flatnonzero((values < low - reach) | (values > high + reach))
        # A few distinct values, as of ratings near the top of their scale, have no meaningful width.
        if not len(far) or reach == 0 or _is_short_scale(sample, values[far]):
            return
        share = 1 - np.delete(values, far).var() * (len(values) - len(far)) / (values.var() * len(values))
    if not share >= _DOMINANT:
        return
    worst = rows[far[np.argsort(-np.abs(values[far] - (low + high) / 2), kind="stable")[:_NAMED_ROWS]]].tolist()
    named = [_describe_row(reading, cells, name, row, unit) for row in worst]
    if len(far) > len(named):
        named.append(f"and {len(far) - len(named):,} more")
    central = cells.numbers(name, rows[(values >= low) & (values <= high)])
    subject = "One row holds" if len(far) == 1 else f"{len(far):,} of the {len(rows):,} rows hold"
    yield (
        f'{subject} {min(share, 0.99):.0%} of the variance of "{name}", whose values are mostly {central.min():g} to '
        f"{central.max():g}: {'; '.join(named)}. So few rows can decide the result. If they are faults, correct them "
        "or leave them out with `where` or `exclude`."
    )


def _is_short_scale(sample: np.ndarray, far: np.ndarray) -> bool:
    return bool((sample == sample.round()).all() and np.ptp(np.append(sample, far)) <= 10)


def _describe_row(reading: Reading, cells: CellReader, name: str, row: int, unit: str | None) -> str:
    heading = cells.heading(name, row)
    column = "" if heading == name else f' in "{heading}"'
    person = "" if unit is None else f' ({unit} "{cells.table.columns[unit].text(row)}")'
    return f"{cells.table.columns[name].text(row)}{column} at {reading.position(cells.table.place(row))}{person}"


def other_scale(
    reading: Reading, cells: CellReader, name: str, rows: np.ndarray, unit: str, members: Factor
) -> Iterator[str]:
    """Warn of people whose values are on another scale than everybody else's, as seconds are among milliseconds."""
    values = cells.numbers(name, rows)
    if len(members.levels) < 2 or (values > 0).mean() < _MOSTLY:
        return
    means = np.bincount(members.codes, values) / np.bincount(members.codes)
    if means.max() < _OTHER_SCALE * means.min():  # the usual case, which needs no medians
        return
    medians = summarise(values, members.codes, "median")
    if medians.min() <= 0:
        return
    order = np.argsort(medians, kind="stable")
    logs = np.log(medians[order])
    split = int(np.diff(logs).argmax()) + 1
    odd, usual = sorted([order[:split], order[split:]], key=len)
    gap = logs[split] - logs[split - 1]
    if gap < max(np.log(_OTHER_SCALE), np.ptp(np.log(medians[usual]))):
        return
    start = reading.position(cells.table.place(int(rows[np.isin(members.codes, odd).argmax()])))
    names = listing(members.levels[code] for code in sorted(odd))
    yield (
        f'"{name}" is typically {np.median(medians[odd]):g} for {unit} {names}, starting at {start}, but '
        f"{np.median(medians[usual]):g} for the others. If that is another unit, such as seconds among milliseconds, "
        "convert it: the difference can decide the result."
    )


def seconds_among_milliseconds(
    reading: Reading, cells: CellReader, name: str, rows: np.ndarray, unit: str | None
) -> Iterator[str]:
    """Warn of rows that are a thousandth of the usual size, but are not all of one person's, such as one session."""
    values = cells.numbers(name, rows)
    mean = values.mean()
    tiny = (values > 0) & (values < mean / 100)
    # In data that simply span many sizes, the tiny values have plenty of neighbours.
    if tiny.sum() <= np.count_nonzero(~tiny & (values < mean / 10)):
        return
    low, high = np.quantile(values[~tiny], [0.01, 0.99])
    if low <= 1000 * np.median(values[tiny]) <= high:
        first = _describe_row(reading, cells, name, int(rows[tiny.argmax()]), unit)
        yield (
            f'"{name}" is about a thousandth of its usual size in {tiny.sum():,} of the {len(rows):,} rows, first '
            f"{first}. If those are seconds among milliseconds, convert them: they can decide the result."
        )
