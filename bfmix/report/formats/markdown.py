"""A document as GitHub-flavoured Markdown."""

import re
from collections.abc import Iterable, Iterator

from bfmix.report.document import Document, Table
from bfmix.streams import printable

# Inline markup anywhere, the start of a web address, and what would start a list.
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$#@]|:(?=//)|(?<=www)\.|^[-+](?=\s|-)|(?<=\d)[.)](?=\s)")
_EMOJI_START = re.compile(r":(?=[a-z0-9\\_+-]+:)")


def render(document: Document) -> str:
    blocks = [f"# {escape(document.title)}"]
    blocks.append("\n".join(f"- **{escape(label)}:** {escape(text)}" for label, text in document.facts))
    if document.warnings:  # first, since a job summary is seldom read to its end
        blocks += ["## Warnings", _bullets(document.warnings)]
    for table in document.visible_tables:
        blocks += [f"## {escape(table.title)}", *_folded(table), *map(escape, table.notes)]
    for snippet in document.snippets:
        indented = "\n".join(f"    {printable(line)}" for line in snippet.lines)  # no name can close such a block
        blocks += [f"## {escape(snippet.title)}", indented, *map(escape, snippet.notes)]
    if document.notes:
        blocks += ["## Notes", _bullets(document.notes)]
    if paragraphs := document.write_up():
        blocks += ["## Methods and results", *map(escape, paragraphs)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def escape(text: str) -> str:
    # A backslash does not stop an emoji code such as the :id: of group:id:time; an invisible word joiner does.
    return _EMOJI_START.sub(":&NoBreak;", _MARKUP.sub(r"\\\g<0>", printable(text).strip()))


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {escape(item)}" for item in items)


def _folded(table: Table) -> Iterator[str]:
    first, rest = table.split()
    yield _table(table, first)
    if rest:
        yield from (f"<details><summary>The other {len(rest):,} rows</summary>", _table(table, rest), "</details>")


def _table(table: Table, rows: list[int]) -> str:
    columns = [
        [escape(column.heading), "--:" if column.kind.numeric else ":--", *map(escape, texts)]
        for column, texts in table.cells(rows)
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*columns, strict=True))
