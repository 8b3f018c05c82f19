"""Finding rows that come twice through a glob: a merged file beside its parts, or one file saved under two names.

Rows are compared by the values of the analysed columns, so the order of columns, further columns and the spelling
of numbers do not matter. Two people can also give the same few answers. So a match stops the run only if it is too
long or too precise for chance, or if the files say themselves that it is the same person.

Copies within one file only get a warning, from `doubled_units`.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pandas as pd

from bfmix.codes import representatives
from bfmix.data.cell_reader import CellReader
from bfmix.data.dataset import Factor
from bfmix.data.labels import likeness
from bfmix.data.numbers import CellType
from bfmix.data.read import Reading, read_table
from bfmix.data.recipe import Recipe
from bfmix.errors import DataError, Place, listing
from bfmix.paths import short_names

_MOST_FILES = 3  # a row that more files have is a common answer
_FEWEST_PARTS = 3  # people's own files, for a file that has them all to look merged
_RUN = 8  # common answers are told apart by comparing so many rows in a row
_SAMPLE = 200  # rows of each file, or of each person, that are compared
_NEARLY_ALL = 0.9
_BEYOND_CHANCE = 20.0  # minus the log of the chance that two people's answers agree
_FEWEST_PAIRED = 16  # distinct values; all come an even number of times by chance once in 2^15 people at most
_MOST_DIGITS = 5  # that one value counts for
_LARGEST_DENOMINATOR, _ROUNDING = 30, 5e-4  # of a simple fraction, which may be written to three decimals
_MANTISSA_BITS = 22  # values that agree to six or seven digits are equal, since programs round as they save


@dataclass(frozen=True)
class _Copy:
    """Rows of one file that another file has too."""

    file: int
    other: int
    rows: np.ndarray  # indices into the table
    is_whole_file: bool
    rows_each: float = 0  # the rows for each person among them


def check_repeats(reading: Reading, cells: CellReader, recipe: Recipe, rows: np.ndarray) -> Iterator[str]:
    """Refuse these rows if some of them are copies, in another file, of others. Warn of a file that looks merged."""
    if len(reading.file_sizes) < 2:
        return
    stacked = len(cells.stacked[1]) if cells.stacked else 1
    files = np.repeat(np.arange(len(reading.file_sizes)), np.array(reading.file_sizes) * stacked)[rows]
    if files[0] == files[-1]:
        return
    derived = {step.name for step in recipe.derive}
    labels = [name for name in recipe.label_columns if name not in reading.name_columns | derived]
    # If a factor comes from the files' names, the same id in two files may be another person or another session.
    unit = next(iter(recipe.variables.random), None) if reading.name_columns.isdisjoint(recipe.label_columns) else None
    groups = files
    if unit is not None and unit in labels:
        units = pd.factorize(_value_hashes(cells, unit, rows))[0]
        groups = pd.factorize(files * len(rows) + units)[0]
        if groups.max() == units.max():  # nobody is in two files
            return
    numeric = [
        recipe.response,
        *(name for name in recipe.variables.covariates if name not in reading.name_columns | derived),
    ]
    keys = _row_keys(cells, [*numeric, *labels], rows, labels)
    judge = _Judge(reading, cells, recipe, has_ids=groups is not files)
    for search in (_copied_groups, _copied_runs, _merged_file):
        if copies := judge.certain(list(search(keys, files, groups, rows))):
            raise _refusal(copies, reading, cells)
    if groups is files:
        return
    # Merging may have changed any column, and cleaning any number of rows, but not who is in which file.
    merged, parts = _merged_and_own_rows(files, units, groups)
    own_files, starts = np.unique(files[parts], return_index=True)
    if len(own_files) < _FEWEST_PARTS:
        return
    holder = int(files[merged[0]])
    copies = [
        _Copy(file, holder, file_rows, is_whole_file=True)
        for file, file_rows in zip(own_files.tolist(), np.split(rows[parts], starts[1:]), strict=True)
    ]
    if keys[merged].sum() == keys[parts].sum() and judge.variety(copies) >= _BEYOND_CHANCE:
        raise _refusal(copies, reading, cells)
    conditions = _row_keys(cells, labels, rows, labels)
    if np.isin(conditions[merged], conditions[parts]).mean() >= _NEARLY_ALL:
        names = short_names(list(reading.files))
        yield (
            f'The file "{names[holder]}" has the same people in the same conditions as '
            f"{listing((names[file] for file in own_files), 5)}. If it was merged from those, its rows count twice: "
            "move it out of the folder, or narrow the pattern."
        )


def doubled_units(cells: CellReader, response: str, rows: np.ndarray, name: str, unit: Factor) -> Iterator[str]:
    """Warn of people who have every response twice, as when their rows were pasted into one file again."""
    hashes = _scrambled(_value_hashes(cells, response, rows, as_labels=False))
    unpaired = np.zeros(len(unit.levels), dtype=np.uint64)
    np.bitwise_xor.at(unpaired, unit.codes, hashes)  # equal values cancel in pairs
    paired = (unpaired == 0)[unit.codes]
    distinct = pd.Series(hashes[paired]).groupby(unit.codes[paired]).nunique()
    if doubled := [unit.levels[code] for code in distinct.index[distinct >= _FEWEST_PAIRED]]:
        yield (
            f'Every value of "{response}" comes twice for {name} {listing(doubled, 5)}. If those rows are copies, '
            "they count double: delete them, or leave them out with `where`."
        )


def _scrambled(keys: np.ndarray) -> np.ndarray:
    """A hash of 64-bit numbers (the last step of SplitMix64)."""
    keys = (keys ^ keys >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ keys >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return keys ^ keys >> np.uint64(31)


def _value_hashes(cells: CellReader, name: str, rows: np.ndarray, as_labels: bool = True) -> np.ndarray:
    """For each row, a number that stands for its value however that is spelt."""
    column = cells.table.columns[name]
    if as_labels:
        labels = cells.entry_labels(name)
        return np.array([hash(likeness(label)) for label in labels.levels]).view(np.uint64)[
            cells.label_codes(name, rows)
        ]
    numbers = cells.entry_numbers(name)
    dropped = np.uint64(52 - _MANTISSA_BITS)
    hashes = numbers.values.view(np.uint64) + (np.uint64(1) << dropped - np.uint64(1)) >> dropped
    hashes[numbers.kinds == CellType.MISSING] = 1
    words = np.flatnonzero(numbers.kinds > CellType.MISSING)
    hashes[words] = np.array([hash(text.casefold()) for text in column.entry_texts(words).tolist()], np.int64).view(
        np.uint64
    )
    return hashes[column.codes[rows]]


def _row_keys(cells: CellReader, names: Sequence[str], rows: np.ndarray, labels: Sequence[str] = ()) -> np.ndarray:
    keys = np.zeros(len(rows), dtype=np.uint64)
    for name in names:
        keys = _scrambled(keys) + _value_hashes(cells, name, rows, as_labels=name in labels)
    return _scrambled(keys)


def _partners(keys: np.ndarray, files: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Positions, and for each another file that has its key equally often. Keys that many files have are left out."""
    key_codes = pd.factorize(keys)[0]
    positions = np.flatnonzero(np.bincount(key_codes)[key_codes] > 1)
    file_count = int(files.max()) + 1
    pair_codes, pairs = pd.factorize(key_codes[positions] * file_count + files[positions])
    is_rare = np.bincount(pairs // file_count)[pairs // file_count] <= _MOST_FILES
    positions = positions[is_rare[pair_codes]]
    pairs, pair_codes, counts = np.unique(
        pairs[pair_codes[is_rare[pair_codes]]], return_inverse=True, return_counts=True
    )
    # The pairs are sorted by key, so the other files that have a key are its neighbours.
    for shift in (*range(1 - _MOST_FILES, 0), *range(1, _MOST_FILES)):
        neighbours = pair_codes + shift
        inside = (neighbours >= 0) & (neighbours < len(pairs))
        mine, theirs = pair_codes[inside], neighbours[inside]
        same = (pairs[mine] // file_count == pairs[theirs] // file_count) & (counts[mine] == counts[theirs])
        yield positions[inside][same], pairs[theirs[same]] % file_count


def _copied_groups(keys: np.ndarray, files: np.ndarray, groups: np.ndarray, rows: np.ndarray) -> Iterator[_Copy]:
    """The groups, which are files or one person's rows in a file, whose keys are nearly all in one other file."""
    # Of large groups a sample will do. It is chosen by key, and so is the same in a copy.
    group_sizes = np.bincount(groups)
    if (one_in := int(group_sizes[group_sizes > 0].min()) // _SAMPLE) > 1:
        sampled = np.flatnonzero(keys <= np.iinfo(np.uint64).max // one_in)
        keys, files, groups, rows = keys[sampled], files[sampled], groups[sampled], rows[sampled]
        if not len(sampled):
            return
    positions, others = map(np.concatenate, zip(*_partners(keys, files), strict=True))
    file_count = int(files.max()) + 1
    pair_codes, pairs = pd.factorize(groups[positions] * file_count + others)
    copied = (np.bincount(pair_codes) >= _NEARLY_ALL * np.bincount(groups)[pairs // file_count])[pair_codes]
    positions, others = positions[copied], others[copied]
    file_sizes = np.bincount(files)
    for pair, members in pd.Series(positions).groupby(files[positions] * file_count + others).indices.items():
        file, other = divmod(int(str(pair)), file_count)
        matched = np.sort(positions[members])
        is_whole_file = len(matched) >= _NEARLY_ALL * file_sizes[file]
        yield _Copy(file, other, rows[matched], is_whole_file, len(matched) / len(np.unique(groups[matched])))


def _copied_runs(keys: np.ndarray, files: np.ndarray, groups: np.ndarray, rows: np.ndarray) -> Iterator[_Copy]:
    """The same for runs of rows, which tell copies from chance where single rows have few values."""
    count = len(keys) - _RUN + 1
    if count <= 0:
        return
    runs = keys[:count].copy()
    for offset in range(1, _RUN):
        runs *= np.uint64(0x9E3779B97F4A7C15)
        runs += keys[offset : offset + count]
    starts = np.flatnonzero((files[:count] == files[_RUN - 1 :]) & (groups[:count] == groups[_RUN - 1 :]))
    if len(starts):
        yield from _copied_groups(runs[starts], files[starts], groups[starts], rows[starts])


def _merged_file(keys: np.ndarray, files: np.ndarray, groups: np.ndarray, rows: np.ndarray) -> Iterator[_Copy]:
    """A file that has exactly the rows of all the others, however few and common those are in each."""
    starts = np.flatnonzero(np.diff(files, prepend=-1))
    sums = np.add.reduceat(keys, starts)
    for merged in files[starts[sums + sums == sums.sum()]][:1].tolist():
        for file, file_rows in zip(files[starts].tolist(), np.split(rows, starts[1:]), strict=True):
            if file != merged:
                yield _Copy(file, merged, file_rows, is_whole_file=True)


def _merged_and_own_rows(files: np.ndarray, units: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For people who are in a file of several and also in one of their own, the positions of their rows in each.

    Of the files of several people, only that with the most such rows is taken.
    """
    is_own = (np.bincount(files[representatives(groups)]) == 1)[files]
    is_shared = ~is_own & np.isin(units, units[is_own])
    merged = np.flatnonzero(is_shared & (files == np.bincount(files, is_shared).argmax()))
    return merged, np.flatnonzero(is_own & np.isin(units, units[merged]))


class _Judge:
    """Decides which matches cannot be chance."""

    def __init__(self, reading: Reading, cells: CellReader, recipe: Recipe, has_ids: bool) -> None:
        self._reading, self._cells, self._recipe, self._has_ids = reading, cells, recipe, has_ids
        self._whole_files: dict[int, CellReader] = {}

    def certain(self, copies: Sequence[_Copy]) -> list[_Copy]:
        """The certain copies in the file that has the most. The evidence of a merged file's parts adds up."""
        by_holder: dict[int, list[_Copy]] = {}
        for copy in copies:
            by_holder.setdefault(copy.other, []).append(copy)
        for held in sorted(by_holder.values(), key=lambda held: -len(held)):
            if self._precision(held) >= _BEYOND_CHANCE and self.variety(held) > 0:
                return held
            if self._suffices(held) and self._suffices(confirmed := list(filter(self._agrees_in_all_columns, held))):
                return confirmed
        return []

    def _suffices(self, copies: Sequence[_Copy]) -> bool:
        whole = [copy for copy in copies if copy.is_whole_file]
        if whole and self._has_ids and self.variety(whole) > 0:
            return True
        # Parts of files do not add up: among many people who answer twice, some give the same answers.
        tried = [whole] if whole else [[copy] for copy in copies if copy.rows_each >= _RUN]
        return any(self.variety(each) + self._precision(each) >= _BEYOND_CHANCE for each in tried)

    def _rows(self, copies: Sequence[_Copy]) -> np.ndarray:
        return np.concatenate([copy.rows for copy in copies])

    def variety(self, copies: Sequence[_Copy]) -> float:
        """The information in the responses: their number times their entropy. One answer throughout has none."""
        answers = _value_hashes(self._cells, self._recipe.response, self._rows(copies), as_labels=False)
        counts = np.unique(answers, return_counts=True)[1]
        return float(counts @ np.log(counts.sum() / counts))

    def _precision(self, copies: Sequence[_Copy]) -> float:
        """The information in the digits of the distinct responses, beyond the first two of each."""
        values = pd.unique(self._cells.numbers(self._recipe.response, self._rows(copies)[:_SAMPLE]))
        return float(np.log(10) * sum(max(_digits(value) - 2, 0) for value in values[~np.isnan(values)].tolist()))

    def _agrees_in_all_columns(self, copy: _Copy) -> bool:
        """Whether the other columns of the two files, such as a date or an id that the spec does not use, agree too."""
        first, second = self._whole_file(copy.file), self._whole_file(copy.other)
        names = [name for name in first.table.columns if name in second.table.columns]
        keys, other_keys = (_row_keys(cells, names, np.arange(cells.table.size)) for cells in (first, second))
        stacked = len(self._cells.stacked[1]) if self._cells.stacked else 1
        positions = copy.rows // stacked - sum(self._reading.file_sizes[: copy.file])
        if positions[-1] >= len(keys) or not np.isin(keys[positions], other_keys).all():
            return False
        span = keys[positions[0] : positions[-1] + 1]
        if len(np.unique(span)) == len(span):  # some column, such as the trial's number, tells the rows apart
            return True
        # Otherwise only the counts of the answers are known to agree, as they often do. Their order must too.
        span = span[np.isin(span, other_keys)]
        return span.tobytes() in other_keys[np.isin(other_keys, span)].tobytes()

    def _whole_file(self, file: int) -> CellReader:
        def named_columns(header: Sequence[str], place: Place) -> dict[str, int]:
            uses = Counter(header)
            return {name: position for position, name in enumerate(header) if name and uses[name] == 1}

        if file not in self._whole_files:
            options = self._recipe.read
            reading = read_table(self._reading.files[file], options, self._reading.expected, named_columns)
            self._whole_files[file] = CellReader(reading.table, options)
        return self._whole_files[file]


def _digits(value: float) -> int:
    """The significant digits of a number. A simple fraction, such as the mean 4.333 of three ratings, counts none."""
    fraction = Fraction(value).limit_denominator(_LARGEST_DENOMINATOR)
    if fraction.denominator > 1 and abs(fraction - value) < _ROUNDING:
        return 0
    mantissa = f"{abs(value):.{_MOST_DIGITS - 1}e}".partition("e")[0]
    return len(mantissa.replace(".", "").rstrip("0"))


def _refusal(copies: Sequence[_Copy], reading: Reading, cells: CellReader) -> DataError:
    names = short_names(list(reading.files))
    parts, holder = listing((names[copy.file] for copy in copies), 5), names[copies[0].other]
    return DataError(
        f'rows of {parts} are also in "{holder}", so they would count twice. The first is at '
        f"{cells.table.place(int(copies[0].rows[0]))}. Move the merged file or the copy out of the folder, or narrow "
        "the pattern.",
        Place(reading.source),
    )
