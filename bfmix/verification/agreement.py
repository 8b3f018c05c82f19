"""Where a saved result differs from its recomputation.

The two are walked side by side along the shape of their command's JSON. Rows are paired by their names, and each
pair of values is judged by the allowance of its column.
"""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from bfmix.inference.tables.description import ByName, Field, Quantity, Record, Row, Rows, Shape
from bfmix.report.shapes import BODIES, ENVELOPE
from bfmix.spec.plan import Plan
from bfmix.verification.allowances import Allowances, RowPair, is_number

ABSENT = "(absent)"
_UNDESCRIBED = Field("", Quantity.ANYTHING)


@dataclass(frozen=True)
class Difference:
    where: str
    saved: Any
    recomputed: Any
    allowed: float | None = None


def differences(saved: Row, fresh: Row, plan: Plan, *, same_release: bool) -> list[Difference]:
    """The differences between two results that numerical error, or a change of release, does not explain."""
    walk = _Walk(same_release)
    walk.records("", saved, fresh, Record(*ENVELOPE, *BODIES[fresh["command"]]))
    allowances = Allowances(plan, [pair for _, pair in walk.pairs], same_release=same_release)
    found = [
        difference
        for where, pair in walk.pairs
        if pair.saved != pair.fresh
        for difference in _in_values(where, pair, allowances)
    ]
    if allowances.same_draws:
        return [*walk.found, *walk.found_if_same_draws, *found]
    return [*walk.found, *found]


class _Walk:
    """Pairs the rows of two results, and notes the keys and rows that only one of them has."""

    def __init__(self, same_release: bool) -> None:
        self._same_release = same_release
        self.pairs: list[tuple[str, RowPair]] = []
        self.found: list[Difference] = []
        self.found_if_same_draws: list[Difference] = []

    def records(self, where: str, saved: Row, fresh: Row, record: Record) -> None:
        self.pairs.append((where, RowPair(record, saved, fresh)))
        if saved.keys() != fresh.keys():
            for key in {**fresh, **saved}:
                if key not in fresh or (key not in saved and not self._may_be_newer(where, record.find(key))):
                    self.found.append(Difference(_path(where, key), saved.get(key, ABSENT), fresh.get(key, ABSENT)))
        for field in record.nested:
            if field.key in saved and field.key in fresh:
                self._nested(_path(where, field.key), saved[field.key], fresh[field.key], field.holds)

    def _may_be_newer(self, where: str, field: Field | None) -> bool:
        """A result of another release may lack any column, but not a table that every release has written."""
        return not self._same_release and (bool(where) or field is None or field.optional)

    def _nested(self, where: str, saved: Any, fresh: Any, shape: Shape) -> None:
        if isinstance(shape, Record) and isinstance(saved, dict) and isinstance(fresh, dict):
            self.records(where, saved, fresh, shape)
        elif isinstance(shape, ByName) and isinstance(saved, dict) and isinstance(fresh, dict):
            if saved.keys() == fresh.keys():
                self.records(where, saved, fresh, Record(*(Field(name, shape.holds) for name in fresh)))
            else:
                self.found.append(Difference(where, saved, fresh))
        elif isinstance(shape, Rows) and _is_table(saved) and _is_table(fresh):
            self._rows(where, saved, fresh, shape)
        elif saved != fresh:
            self.found.append(Difference(where, saved, fresh))

    def _rows(self, where: str, saved: list[Row], fresh: list[Row], table: Rows) -> None:
        if table.prose and not self._same_release:
            return
        if table.follows_draws:
            inner = _Walk(self._same_release)
            inner._rows(where, saved, fresh, Rows(table.record))
            self.found_if_same_draws += inner.found
            self.pairs += [(place, pair.of_draws()) for place, pair in inner.pairs]
            return
        keys = table.record.identity(saved[0] if saved else fresh[0] if fresh else ())
        saved_rows, fresh_rows = (_by_identity(rows, keys, saved[0] if saved else {}) for rows in (saved, fresh))
        known = {json.dumps(row.get(table.grows_by)) for row in saved} if table.grows_by else set()
        for number, (identity, row) in enumerate((fresh_rows | saved_rows).items(), 1):
            here = f"{where}[{_row_name(row, keys) or number}]"
            if identity in saved_rows and identity in fresh_rows:
                self.records(here, row, fresh_rows[identity], table.record)
            elif table.negligible and table.negligible(row):
                self.found_if_same_draws.append(_lone_row(here, identity in saved_rows))
            else:
                is_new_kind = table.grows_by in row and json.dumps(row[table.grows_by]) not in known
                if self._same_release or not is_new_kind:
                    self.found.append(_lone_row(here, identity in saved_rows))


def _in_values(where: str, pair: RowPair, allowances: Allowances) -> Iterator[Difference]:
    for key, fresh in pair.fresh.items():
        saved, field = pair.saved.get(key, fresh), pair.record.find(key) or _UNDESCRIBED
        if saved == fresh or not isinstance(field.holds, Quantity) or allowances.excuses(field, pair):
            continue
        if is_number(saved) and is_number(fresh):
            allowed = allowances.allowed(field, key, pair)
            if not abs(saved - fresh) <= allowed:
                yield Difference(_path(where, key), saved, fresh, allowed or None)
        else:
            yield Difference(_path(where, key), saved, fresh)


def _by_identity(rows: list[Row], keys: list[str], example: Row) -> dict[tuple[str, int], Row]:
    """The rows under the values that identify them, and a count that tells apart those with the same values."""
    seen: Counter[str] = Counter()
    identified = {}
    for row in rows:
        identity = repr([_comparable(row.get(key), example.get(key)) for key in keys])
        seen[identity] += 1
        identified[identity, seen[identity]] = row
    return identified


def _comparable(value: Any, example: Any) -> Any:
    """A value without the keys that the saved example lacks, whatever their order and however numbers are spelt."""
    if isinstance(value, Mapping) and isinstance(example, Mapping):
        return [_comparable(value.get(key), example[key]) for key in sorted(example)]
    return f"{value:.12g}" if is_number(value) else value


def _row_name(row: Row, keys: list[str]) -> str:
    return ", ".join(str(row[key]) for key in keys if isinstance(row.get(key), str | int) and row[key] != "")


def _lone_row(where: str, is_saved: bool) -> Difference:
    return Difference(where, "a row", ABSENT) if is_saved else Difference(where, ABSENT, "a row")


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(row, dict) for row in value)


def _path(where: str, key: str) -> str:
    return f"{where}.{key}" if where else key
