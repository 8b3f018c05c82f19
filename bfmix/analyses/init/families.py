"""Families of column names that may be one measure under several conditions, such as rt_sit and rt_stand."""

import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from bfmix.analyses.init import vocabulary
from bfmix.analyses.init.level_order import ORDERED_WORDS, time_order
from bfmix.data.wide import stray_columns

_SEPARATORS = "_.- "
_PIECE = re.compile(r"(?:T|Time|Wave|Visit)\d+|[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_MOST_JOINED = 200  # names among which to look for words without a separator; the search is quadratic
MEASURES = vocabulary.LATENCY | vocabulary.OUTCOME | vocabulary.ACCURACY
_KNOWN_WORDS = ORDERED_WORDS | MEASURES | vocabulary.CONDITION


@dataclass(frozen=True)
class Family:
    """Column names, each cut into equally many parts. The parts that vary are the levels of factors."""

    parts: dict[str, tuple[str, ...]]
    separator: str | None  # None if no pattern should join the parts

    @property
    def places(self) -> list[tuple[str, ...]]:
        """For each place in the names, the part that each has there."""
        return list(zip(*self.parts.values(), strict=True))

    def only(self, names: Collection[str]) -> "Family":
        return Family({name: parts for name, parts in self.parts.items() if name in names}, self.separator)


def families_of(names: Sequence[str]) -> Iterator[Family]:
    """Every way in which some of these names belong together. Of two that are equally large, the first is clearer."""
    for separator in _SEPARATORS:
        yield from _by_parts({name: tuple(name.split(separator)) for name in names}, separator)
    yield from _by_parts({name: tuple(_PIECE.findall(name)) for name in names}, "")  # rtSitHigh, A1B2
    words = [name for name in names if name.isalnum()][:_MOST_JOINED]
    yield from _joined_crossing(words)
    yield from _by_kind(names)
    yield from _joined_stems(words)


def whole_names(names: Sequence[str]) -> Family:
    """The family in which each name is a level of one factor."""
    return Family({name: (name,) for name in names}, None)


def _by_parts(split_names: dict[str, tuple[str, ...]], separator: str) -> Iterator[Family]:
    """Names with equally many parts: all of them, and those that share their first or their last."""
    groups: dict[tuple[object, ...], dict[str, tuple[str, ...]]] = {}
    for name, parts in split_names.items():
        if len(parts) > 1 and all(parts) and separator.join(parts) == name and not {"{", "}"}.intersection(name):
            for key in ((len(parts),), (len(parts), "first", parts[0]), (len(parts), "last", parts[-1])):
                groups.setdefault(key, {})[name] = parts
    for group in groups.values():
        strays = stray_columns(group)
        yield Family({name: parts for name, parts in group.items() if name not in strays}, separator)


def _by_kind(names: Sequence[str]) -> Iterator[Family]:
    """Whole names of one kind: pre and post, congruent and incongruent, or codes such as LDLF."""
    groups: dict[str, list[str]] = {}
    for name in names:
        if time_order([name]):
            kind = "occasions"
        elif name.isupper() and len(name) > 2:
            kind = f"codes of {len(name)}"
        else:
            kind = re.sub(r"^(in|un|non)", "", re.sub(r"\d+", "0", name.lower()))
        groups.setdefault(kind, []).append(name)
    return map(whole_names, groups.values())


def _cuts(names: Sequence[str]) -> list[tuple[str, str]]:
    """Every way to cut a name into two words of at least two letters."""
    return [(name[:length], name[length:]) for name in names for length in range(2, len(name) - 1)]


def _joined_crossing(names: Sequence[str]) -> Iterator[Family]:
    """The largest set of names in which some beginnings cross some endings: beerpos, beerneg, winepos, wineneg."""
    endings_of: dict[str, set[str]] = {}
    for beginning, ending in _cuts(names):
        endings_of.setdefault(beginning, set()).add(ending)
    endings_of = {beginning: endings for beginning, endings in endings_of.items() if len(endings) > 1}
    shared_sets = {frozenset(first & second) for first, second in itertools.combinations(endings_of.values(), 2)}
    crossings = [
        ([beginning for beginning, endings in endings_of.items() if shared <= endings], sorted(shared))
        for shared in sorted(shared_sets, key=sorted)
        if len(shared) > 1
    ]

    def clarity(crossing: tuple[list[str], list[str]]) -> tuple[int, ...]:
        """lowpre is low and pre, and not lowp and re."""
        beginnings, endings = crossing
        words = [word.lower() for word in (*beginnings, *endings)]
        return len(beginnings) * len(endings), len(_KNOWN_WORDS.intersection(words)), min(map(len, words))

    if crossings:
        cells = {"".join(parts): parts for parts in itertools.product(*max(crossings, key=clarity))}
        yield Family({name: cells[name] for name in names if name in cells}, "")


def _joined_stems(names: Sequence[str]) -> Iterator[Family]:
    """Names that begin or end with the same word: moodhappy and moodsad, or prescore and postscore."""
    groups: dict[tuple[int, str], dict[str, tuple[str, ...]]] = {}
    for parts in _cuts(names):
        for side, stem in enumerate(parts):
            level = parts[1 - side]
            if stem.lower() in MEASURES or level.lower() in ORDERED_WORDS or (len(stem) > 3 and len(level) > 2):
                groups.setdefault((side, stem), {})["".join(parts)] = parts

    def clarity(key: tuple[int, str]) -> tuple[int, int]:
        known = _KNOWN_WORDS.intersection(word.lower() for parts in groups[key].values() for word in parts)
        return len(known), len(key[1])

    # Two unknown words may share letters by chance, as creativity and activity do.
    keys = [key for key, group in groups.items() if len(group) > 2 or clarity(key)[0] > 0]
    return (Family(groups[key], "") for key in sorted(keys, key=clarity, reverse=True))
