"""A spec as nested mappings, lists and text, with the line of each part.

Every scalar stays text, since YAML's own typing reads `no` as false, `01` as 1 and `1:3` as 63.
"""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from numbers import Number
from pathlib import Path

import numpy as np
import yaml

from bfmix.errors import Place, SpecError
from bfmix.paths import user_path
from bfmix.spec.release import CURRENT_RELEASE, Release
from bfmix.text import decode

MAX_BYTES = 1_000_000
MAX_VALUES = 200_000  # with aliases written out
MAX_DEPTH = 12

KeyPath = tuple[str | int, ...]

_LOADER = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader
_TOO_MANY = f"the spec has more than {MAX_VALUES:,} values. Use `space` in place of a long list of models."
_TOO_DEEP = f"the spec is nested more than {MAX_DEPTH} levels deep. Check its brackets and indentation."


@dataclass(frozen=True)
class SpecDocument:
    """The content of a spec before validation, which can say where each part was written."""

    source: str
    content: object
    lines: Mapping[KeyPath, int] | None = None  # None when the spec is a mapping
    release: Release = CURRENT_RELEASE  # whose rules it is read by

    def place(self, *path: str | int) -> Place:
        if self.lines is None:
            keys = ".".join(key for key in path if isinstance(key, str))
            return Place(f"{self.source}, {keys}" if keys else self.source)
        while path and path not in self.lines:
            path = path[:-1]
        return Place(self.source, self.lines.get(path))

    @contextmanager
    def at(self, *path: str | int) -> Iterator[None]:
        """Gives this place to any error raised inside that has none yet."""
        try:
            yield
        except SpecError as error:
            raise SpecError(error.message, error.place or self.place(*path)) from None


def spec_file(spec: str | Path | Mapping) -> Path | None:
    """The file that a spec is in. A mapping has none, nor has YAML text, which its line breaks tell from a path."""
    if isinstance(spec, Mapping) or (isinstance(spec, str) and "\n" in spec.strip()):
        return None
    return user_path(spec)


def read_document(spec: str | Path | Mapping) -> SpecDocument:
    if isinstance(spec, Mapping):
        return SpecDocument("spec", as_text(spec))
    source, path = str(spec), spec_file(spec)
    if path is None:
        return _Reader("spec", source).document()
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
        if len(raw) > MAX_BYTES:
            raise SpecError(
                f"a spec may have at most {MAX_BYTES:,} bytes. If this is the data file, name the spec first.",
                Place(source),
            )
        text = decode(raw)
    except OSError as error:
        raise SpecError(f"cannot read the spec: {error.strerror}. Check the path.", Place(source)) from None
    except ValueError:
        raise SpecError("the spec is not a text file. Save it as plain text in UTF-8.", Place(source)) from None
    return _Reader(source, text).document()


def as_text(value: object) -> object:
    """A Python mapping in the form that its YAML would have."""
    count = 0

    def convert(value: object, depth: int) -> object:
        nonlocal count
        count += 1
        if count > MAX_VALUES or depth > MAX_DEPTH:
            raise SpecError(_TOO_DEEP if depth > MAX_DEPTH else _TOO_MANY, Place("spec"))
        if isinstance(value, Mapping):
            return {
                "null" if key is None else str(convert(key, depth)): convert(item, depth + 1)
                for key, item in value.items()
            }
        if isinstance(value, list | tuple | range) or (isinstance(value, np.ndarray) and value.ndim):
            return ["null" if item is None else convert(item, depth + 1) for item in value]
        if isinstance(value, bool):
            return str(value).lower()
        return str(value) if isinstance(value, Number | Path | np.generic) else value

    return convert(value, 0)


class _Reader:
    """Builds the content from the parser's events, so that the limits hold before anything large exists."""

    def __init__(self, source: str, text: str) -> None:
        self.source = source
        text = unicodedata.normalize("NFC", text)  # so that names that look the same are the same
        # Text pasted from a web page or a word processor is indented with no-break spaces.
        self.text = re.sub(r"\r\n?", "\n", text).replace("\N{NO-BREAK SPACE}", " ")
        self.events = yaml.parse(self.text, Loader=_LOADER)
        self.lines: dict[KeyPath, int] = {}
        self.anchors: dict[str, tuple[object, int]] = {}  # the value, and how many values it holds
        self.count = 0

    def document(self) -> SpecDocument:
        content = None
        try:
            for event in self.events:
                if isinstance(event, yaml.NodeEvent):
                    value = self.value(event, ())
                    if content is not None and value is not None:
                        raise self.error("a file holds one spec. Remove the --- above this line.", event)
                    content = content if value is None else value
        except yaml.MarkedYAMLError as error:
            raise self.syntax_error(error) from None
        except yaml.YAMLError:
            control = re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", self.text)
            place = Place(self.source, self.text.count("\n", 0, control.start()) + 1 if control else None)
            raise SpecError("the spec holds a control character. Save it as plain text.", place) from None
        return SpecDocument(self.source, content, self.lines)

    def value(self, event: yaml.Event, path: KeyPath) -> object:
        if len(path) > MAX_DEPTH:
            raise self.error(_TOO_DEEP, event)
        before = self.count
        self.count += 1
        anchor = getattr(event, "anchor", None)
        value: object
        if isinstance(event, yaml.AliasEvent):
            if anchor not in self.anchors:
                raise self.error(f"*{anchor} refers to no anchor. Put text that starts with * in quotes.", event)
            value, size = self.anchors[anchor]
            self.count += size
        elif getattr(event, "tag", None):
            raise self.error('YAML tags are not allowed. Put text that starts with "!" in quotes.', event)
        elif isinstance(event, yaml.ScalarEvent):
            value = None if not event.style and event.value in ("", "~") else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self.sequence(path)
        else:
            value = self.mapping(path)
        if self.count > MAX_VALUES:
            raise self.error(_TOO_MANY, event)
        if anchor and not isinstance(event, yaml.AliasEvent):
            self.anchors[anchor] = value, self.count - before
        return value

    def sequence(self, path: KeyPath) -> list[object]:
        items: list[object] = []
        events = []
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            self.lines[(*path, len(items))] = _line(event)
            items.append(self.value(event, (*path, len(items))))
            events.append(event)
        # [1,2,3] is a list, but [0,25, 0,5] and [0,05] hold decimal commas.
        splits = [(first, digits) for first, second in pairwise(events) if (digits := _split_number(first, second))]
        for first, digits in splits:
            if len(splits) < len(events) - 1 or (digits[0] == "0" and re.match(r"0\d", digits[1])):
                raise self.comma_error(*digits, first)
        return items

    def mapping(self, path: KeyPath) -> dict[str, object]:
        items: dict[str, object] = {}
        previous = None
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self.error("a key must be plain text. Put text that starts with [ or { in quotes.", event)
            key = event.value
            if key in items:
                first = self.lines[(*path, key)]
                raise self.error(f'duplicate key "{key}", first given on line {first}. Remove or rename one.', event)
            self.lines[(*path, key)] = _line(event)
            value_event = next(self.events)
            items[key] = self.value(value_event, (*path, key))
            if items[key] is None and previous and (digits := _split_number(previous, event)):
                raise self.comma_error(*digits, event)
            previous = value_event
        return items

    def error(self, message: str, event: yaml.Event) -> SpecError:
        return SpecError(message, Place(self.source, _line(event)))

    def comma_error(self, whole: str, decimals: str, event: yaml.Event) -> SpecError:
        return self.error(
            f'"{whole},{decimals}" reads as two values inside brackets. Write a decimal point, as in '
            f"{whole}.{decimals}, or a space after the comma if they are two.",
            event,
        )

    def syntax_error(self, error: yaml.MarkedYAMLError) -> SpecError:
        context, problem = error.context or "", error.problem or ""
        unfinished = "flow" in context or "quoted" in context or "simple key" in context
        mark = (error.context_mark if unfinished else None) or error.problem_mark
        lines = self.text.rstrip("\n").split("\n")
        number = min(mark.line if mark else 0, len(lines) - 1)
        line = lines[number]
        if re.match(r" *\t", line):
            message = "this line is indented with a tab. Indent with spaces."
        elif "depth" in problem:
            message = _TOO_DEEP
        elif line.startswith("```"):
            message = "this line is a Markdown code fence, not part of the spec. Remove both fences."
        elif "flow" in context:
            message = "a bracket opened on this line is not closed, or a comma is missing inside it."
        elif "escape" in problem or "hex" in problem:
            message = "a backslash has a meaning inside double quotes. Use single quotes, or / in a path."
        elif "quoted" in context:
            message = "a quote opened on this line is not closed. Close it."
        else:
            message = (
                f"this is not valid YAML ({problem}). Write `key: value` with a space after the colon, indent the "
                'keys of one level alike, and put a value in quotes if it holds ": " or starts with a symbol.'
            )
        return SpecError(f"{message}\n    {line.strip()[:100]}", Place(self.source, number + 1))


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1


def _split_number(first: yaml.Event, second: yaml.Event) -> tuple[str, str] | None:
    """Two whole numbers that stand around a comma with no space, as in `0,5`."""
    if not (isinstance(first, yaml.ScalarEvent) and isinstance(second, yaml.ScalarEvent)):
        return None
    end, start = first.end_mark, second.start_mark
    if not end or not start or (end.line, end.column + 1) != (start.line, start.column) or first.style or second.style:
        return None
    return (first.value, second.value) if first.value.lstrip("+-").isdigit() and second.value.isdigit() else None
