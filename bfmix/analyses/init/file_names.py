"""Guessing `read.file_name` from the names of a glob's files, such as "P{id}_s{session}.csv" from P1_s1.csv, ..."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path, PurePosixPath

from bfmix.analyses.init import vocabulary
from bfmix.analyses.init.level_order import time_order
from bfmix.analyses.init.survey import unused_name
from bfmix.data.file_names import fields_of
from bfmix.errors import listing
from bfmix.paths import short_names

# A date with or without a time, as PsychoPy and others add it: 2024-01-31_10h22.13.123 or 2024_Jan_31_1022.
_TIMESTAMP = re.compile(r"(?:19|20)\d\d([-_.])(?:\d\d|[A-Z][a-z]{2})\1\d\d(?:[-_ T]\d\d[h:.-]?\d\d(?:[.:-]\d+)*)?")
_SEPARATOR = re.compile(r"([-_. /])")
_DIGITS = re.compile(r"(\d+)")

Slot = tuple[str, ...]  # the text at one place of the name, for each file


def guess_pattern(files: Sequence[Path], columns: Collection[str]) -> str | None:
    """A pattern with a field for each place at which the names differ. The fields are named unlike the `columns`."""
    names = [name.removesuffix(".gz") for name in short_names(list(files))]
    if len(files) < 2 or any(mark in name for name in names for mark in "{}*"):
        return None
    extensions = {PurePosixPath(name).suffix for name in names}
    stems = [_TIMESTAMP.sub("*", name.removesuffix(PurePosixPath(name).suffix)) for name in names]
    slots = [finer for slot in _split(stems, _SEPARATOR) or _common_ends(stems) for finer in _split_digits(slot)]
    fields = _name_fields(slots, columns)
    pieces = [
        f"{{{fields[place]}}}" if place in fields else "*" if _varies(slot) else slot[0]
        for place, slot in enumerate(slots)
    ]
    pattern = "".join(pieces) + (extensions.pop() if len(extensions) == 1 else "")
    expected = [{name: slots[place][index] for place, name in fields.items()} for index in range(len(files))]
    return pattern if fields and [fields_of(pattern, file) for file in files] == expected else None


def doubts_about(fields: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """How the files' names could mean other people than the pattern says. `fields` has each field's distinct values."""
    for name, values in fields.items():
        numbers = [_DIGITS.findall(value) for value in values]
        if name.endswith("id") and all(len(each) == 1 for each in numbers):
            first_with: dict[str, str] = {}
            twins = [
                (first_with[number], value)
                for (number,), value in zip(numbers, values, strict=True)
                if first_with.setdefault(number, value) != value
            ]
            if twins:
                yield (
                    f"{listing(twins[0])} in the files' names were taken for two people. If they are one, rename the "
                    "files as in P01_a.csv and P01_b.csv, and draft again."
                )
        elif name.endswith("condition") and vocabulary.words_in(" ".join(values)).isdisjoint(vocabulary.PRACTICE):
            yield (
                f"{listing(values)} in the files' names were taken for conditions that the same people went through. "
                f"If they are groups in which the ids restart, remove the slopes and add `nested: {{id: {name}}}`."
            )


def _varies(slot: Slot) -> bool:
    return len({text.casefold() for text in slot}) > 1


def _split(texts: Sequence[str], boundary: re.Pattern[str]) -> list[Slot] | None:
    """The texts cut at the same places, if they have equally many and no two that vary would touch."""
    pieces = [boundary.split(text) for text in texts]
    if len(set(map(len, pieces))) > 1:
        return None
    slots = [slot for slot in zip(*pieces, strict=True) if any(slot)]
    touch = any(_varies(slot) and _varies(following) for slot, following in pairwise(slots))
    return None if touch or not all(map(all, slots)) else slots


def _split_digits(slot: Slot) -> list[Slot]:
    """P10Stroop1 and P11Stroop2 differ at two places, and not at one."""
    return (_split(slot, _DIGITS) if _varies(slot) else None) or [slot]


def _common_ends(texts: Sequence[str]) -> list[Slot]:
    """For names with unequally many words: those at the end that all have, and one slot for everything before."""
    words = [_SEPARATOR.split(text) for text in texts]
    shared = 0
    while all(len(each) > shared + 1 and each[-1 - shared] == words[0][-1 - shared] for each in words):
        shared += 1
    ending = "".join(words[0][len(words[0]) - shared :])
    return [tuple(text.removesuffix(ending) for text in texts), (ending,) * len(texts)]


def _name_fields(slots: Sequence[Slot], columns: Collection[str]) -> dict[int, str]:
    """The participant is the slot that is announced as one, or else that with the most values."""

    def words_before(place: int) -> frozenset[str]:
        texts = [slot[0] for slot in slots[:place] if not _SEPARATOR.fullmatch(slot[0])]
        return vocabulary.words_in(texts[-1]) if texts else frozenset()

    def evidence(place: int) -> tuple[bool, bool, int]:
        is_person = not words_before(place).isdisjoint(vocabulary.PARTICIPANT | {"p"})
        return is_person, words_before(place).isdisjoint(vocabulary.SITTING), len(set(slots[place]))

    varying = [place for place, slot in enumerate(slots) if _varies(slot)]
    fields: dict[int, str] = {}
    for place in sorted(varying, key=evidence, reverse=True):
        values = slots[place]
        if not fields:
            name = "id"
        else:
            people = slots[next(iter(fields))]
            is_between = len(set(zip(people, values, strict=True))) == len(set(people))
            if len(set(values)) > len(values) / 2:  # a second spelling of the id, or a time of day
                continue
            if is_between:
                name = "group"
            elif all(map(str.isdigit, values)):
                name = "session"
            else:
                name = "time" if time_order(sorted(set(values))) else "condition"
        taken = [*columns, *fields.values()]
        fields[place] = name if unused_name(name, taken) == name else unused_name(f"file_{name}", taken)
    return fields
