"""The body of a table in a Word file, in APA style: three horizontal rules and no vertical one."""

import re
from collections.abc import Sequence

from docx.document import Document as WordFile
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.oxml.xmlchemy import BaseOxmlElement
from docx.shared import Pt
from docx.text.paragraph import Paragraph

from bfmix.report.document import Table
from bfmix.report.formats import layout
from bfmix.report.formats.layout import MeasuredColumn
from bfmix.streams import printable

TEXT_WIDTH = 468  # points: a Letter page within margins of one inch
TABLE_STYLES = {10: "Table Text", 9: "Table Text Small", 8: "Table Text Smallest"}  # by their size in points
CHARACTER_WIDTH = 0.53  # of the font's size. A digit of Times takes 0.5, and the rest allows for capitals.
CELL_MARGIN = 60  # twentieths of a point, on each side
# Blanks as wide as a digit and as a decimal point, with their share of the font's size in Times.
DIGIT_BLANK, POINT_BLANK = "\N{FIGURE SPACE}", "\N{PUNCTUATION SPACE}"
BLANK_WIDTHS = {DIGIT_BLANK: 0.5, POINT_BLANK: 0.25}
MOST_UNSPLIT_ROWS = 25  # a longer table may run over the end of a page, rather than leave much of it empty
_DECIMALS = re.compile(r"(?<=\.)\d+")
_EXPONENT = re.compile(r"(?<=\d)e\+?(-?)0*(\d+)")
_POWER = re.compile(r"\^(\N{MINUS SIGN}?\d+)")


def legible(text: str) -> str:
    """Text that XML can hold, with any other character spelt as an escape."""
    return printable(text).replace("\ufffe", r"\ufffe").replace("\uffff", r"\uffff")


def element(tag: str, **attributes: object) -> BaseOxmlElement:
    """An element of Word's XML, for what python-docx has no property for."""
    return OxmlElement(f"w:{tag}", {qn(f"w:{name}"): str(value) for name, value in attributes.items()})


def add_table(file: WordFile, table: Table, rows: Sequence[int]) -> None:
    """Add these rows in the largest type that fits the page, and in panels if even the smallest does not."""
    columns = []
    for column, texts in table.cells(rows):
        written = _aligned(list(map(_typeset, texts))) if column.kind.numeric else texts
        columns.append(layout.measure(legible(column.heading), list(map(legible, written)), column.kind.numeric))
    fitting = [size for size in TABLE_STYLES if len(layout.panels(columns, _room(size))) == 1]
    size = max(fitting, default=min(TABLE_STYLES))
    for index, panel in enumerate(layout.panels(columns, _room(size))):
        if index:
            file.add_paragraph("(continued)", "Table Title")
        _add_panel(file, panel, size)


def _typeset(number: str) -> str:
    """A number with a true minus sign, and with a power of ten in place of an exponent. ^ marks the power."""
    if number == "-":
        return "\N{EM DASH}"
    return _EXPONENT.sub("\xa0\N{MULTIPLICATION SIGN}\xa010^\\1\\2", number).replace("-", "\N{MINUS SIGN}")


def _aligned(numbers: list[str]) -> list[str]:
    """A column's numbers, with blanks after them that line up their decimal points, unless it has powers of ten."""
    if any(map(_POWER.search, numbers)):
        return numbers
    decimals = [len(digits[0]) if (digits := _DECIMALS.search(number)) else 0 for number in numbers]
    most = max(decimals)
    return [
        number + (POINT_BLANK if most and not count else "") + DIGIT_BLANK * (most - count) if number else ""
        for number, count in zip(numbers, decimals, strict=True)
    ]


def _room(size: int) -> int:
    """The characters in a line of a table."""
    return int(TEXT_WIDTH / (CHARACTER_WIDTH * size)) - layout.GAP


def _add_panel(file: WordFile, columns: list[MeasuredColumn], size: int) -> None:
    characters = layout.fitted_widths(columns, _room(size))
    points = [width * CHARACTER_WIDTH * size for width in characters]
    gap = (TEXT_WIDTH - sum(points)) / len(columns)  # the same beside every column
    grid = file.add_table(0, len(columns))
    grid.autofit = False
    for grid_column, width in zip(grid.columns, points, strict=True):
        grid_column.width = Pt(width + gap)
    margins = element("tblCellMar")
    margins.extend(element(side, w=CELL_MARGIN, type="dxa") for side in ("left", "right"))
    grid._tbl.tblPr.find(qn("w:tblLayout")).addnext(margins)
    grid._tbl.tblPr.find(qn("w:tblLayout")).addprevious(_rules("tblBorders", "top", "bottom"))

    style = file.styles[TABLE_STYLES[size]].style_id
    lines = list(zip(*([column.heading, *column.texts] for column in columns), strict=True))
    for number, texts in enumerate(lines):
        row, is_heading = grid.add_row(), number == 0
        row._tr.get_or_add_trPr().append(element("cantSplit"))
        if is_heading:
            row._tr.get_or_add_trPr().append(element("tblHeader"))  # repeats it on every page
        for index, (cell, column, text) in enumerate(zip(row.cells, columns, texts, strict=True)):
            paragraph = cell.paragraphs[0]
            paragraph._p.style = style  # by its id, since python-docx searches all the styles for each name
            # Set here, since LibreOffice overlooks it in a table's styles. The last row stays with the note.
            paragraph.paragraph_format.keep_with_next = len(lines) <= MOST_UNSPLIT_ROWS or number in (0, len(lines) - 1)
            if column.numeric:
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
            elif index and columns[index - 1].numeric:  # or it would touch the number on its left
                paragraph.paragraph_format.left_indent = Pt(size / 2)
            if is_heading:
                cell._tc.get_or_add_tcPr().extend([_rules("tcBorders", "bottom"), element("vAlign", val="bottom")])
            if column.numeric and not is_heading:
                _write_number(paragraph, text, size)
            else:
                paragraph.add_run(_breakable(text, characters[index]))


def _rules(tag: str, *sides: str) -> BaseOxmlElement:
    borders = element(tag)
    borders.extend(element(side, val="single", sz=6, space=0, color="000000") for side in sides)
    return borders


def _write_number(paragraph: Paragraph, text: str, size: int) -> None:
    # The blanks become an indent. A decimal tab would follow the reader's locale, and might line up the commas.
    number = text.rstrip(DIGIT_BLANK + POINT_BLANK)
    if blanks := text[len(number) :]:
        paragraph.paragraph_format.right_indent = Pt(size * sum(BLANK_WIDTHS[blank] for blank in blanks))
    for index, piece in enumerate(_POWER.split(number)):
        run = paragraph.add_run(piece)
        if index % 2:
            run.font.superscript = True


def _breakable(text: str, width: int) -> str:
    """Let a term that is too long for its column break after a colon, where Word would break it inside a name."""
    return re.sub(rf"\S{{{width + 1},}}", lambda term: term[0].replace(":", ":\N{ZERO WIDTH SPACE}"), text)
