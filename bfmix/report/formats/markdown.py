"""A document as GitHub-flavoured Markdown."""

import re
from collections.abc import Iterable, Iterator

from rich.emoji import Emoji

from bfmix.report.document import CODE_SPAN, Document, Table
from bfmix.streams import printable

# Each character that would be read as markup where it stands, so that everything else can be left as it is.
_INLINE_MARKUP = r"""
      `
    | \\(?![A-Za-z0-9])               # a backslash escapes only punctuation
    | (?<![^\W_])_ | _(?![^\W_])      # an underscore inside a word is no emphasis
    | \](?=[(\[{])                    # a link or an image
    | <(?=[A-Za-z/!?])                # a tag
    | &(?=\#?\w+;)                    # an entity
    | :(?=//) | (?<=www)\. | @(?=\w)  # an address
"""
_PAIRED_MARKS = "*~$"  # emphasis, deletion and maths each need two, and one between spaces is none of them
_BLOCK_START = re.compile(r"^(?:\d{1,9}(?=[.)](?:\s|$))|(?=[-+*](?:[-*\s]|$)|#+(?:\s|$)|[>\[]|~~~))")
_HEADING_END = re.compile(r"(?<=\s)#+$")
_TERM_OF_THREE = r"\w+(?:[.-]\w+)*(?::\w+(?:[.-]\w+)*){2,}"
_EMOJI_CODE = re.compile(r"(?=(:[a-z0-9_+-]+:))")


def render(document: Document) -> str:
    blocks = [f"# {escape(document.title)}"]
    blocks.append("\n".join(f"- **{_inline(label)}:** {_inline(text)}" for label, text in document.facts))
    if document.warnings:  # first, since a job summary is seldom read to its end
        blocks += ["## Warnings", _bullets(document.warnings)]
    for table in document.report_tables:
        blocks += [f"## {escape(table.title)}", *_folded(table), *map(_note, table.notes)]
    for snippet in document.snippets:
        indented = "\n".join(f"    {printable(line)}" for line in snippet.lines)  # no name can close such a block
        blocks += [f"## {escape(snippet.title)}", indented, *map(_note, snippet.notes)]
    if document.notes:
        blocks += ["## Notes", _bullets(document.notes)]
    if paragraphs := document.write_up():
        blocks += ["## Methods and results", *map(escape, paragraphs)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def escape(text: str, *, with_code: bool = False) -> str:
    """A paragraph, heading or list item that is rendered as this text, or `with_code` where it has backticks."""
    return _HEADING_END.sub(r"\\\g<0>", _BLOCK_START.sub(r"\g<0>\\", _inline(text, with_code=with_code)))


def _note(text: str) -> str:
    return escape(text, with_code=True)


def _cell(text: str) -> str:
    return _inline(text).replace("|", r"\|")


def _inline(text: str, *, with_code: bool = False) -> str:
    text = printable(text).strip()
    paired = [re.escape(mark) for mark in _PAIRED_MARKS if text.count(mark) > 1]
    markup = _INLINE_MARKUP + "".join(rf"| (?<!\s){mark} | {mark}(?!\s)" for mark in paired)
    # No backslash stops GitHub from drawing the :id: of group:id:time as an emoji, so such a term is set as code.
    written, start = [], 0
    for span in re.finditer(f"{CODE_SPAN.pattern}|{_TERM_OF_THREE}" if with_code else _TERM_OF_THREE, text):
        if span[0].startswith("`") or any(Emoji.replace(code) != code for code in _EMOJI_CODE.findall(span[0])):
            written += [_backslashed(markup, text[start : span.start()]), f"`{span[0].strip('`')}`"]
            start = span.end()
    return "".join([*written, _backslashed(markup, text[start:])])


def _backslashed(markup: str, text: str) -> str:
    return re.sub(markup, r"\\\g<0>", text, flags=re.VERBOSE)


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {_note(item)}" for item in items)


def _folded(table: Table) -> Iterator[str]:
    first, rest = table.split()
    yield _table(table, first)
    if rest:
        yield from (f"<details><summary>The other {len(rest):,} rows</summary>", _table(table, rest), "</details>")


def _table(table: Table, rows: list[int]) -> str:
    columns = [
        [_cell(column.heading), "--:" if column.kind.numeric else ":--", *map(_cell, texts)]
        for column, texts in table.cells(rows)
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*columns, strict=True))
