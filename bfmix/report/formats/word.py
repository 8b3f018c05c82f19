"""A document as a Word file, with numbered tables and figures in APA style."""

import io
import zipfile
from collections.abc import Iterable, Sequence
from itertools import count

import docx
from docx.document import Document as WordFile
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml.ns import qn
from docx.shared import Inches, Pt
from docx.styles.style import ParagraphStyle
from docx.text.paragraph import Paragraph

from bfmix.report.document import CODE_SPAN, Document, Figure, Table
from bfmix.report.figures.render import render as render_figure
from bfmix.report.formats import outline
from bfmix.report.formats.word_tables import TABLE_STYLES, TEXT_WIDTH, add_table, element, legible

FONT, CODE_FONT = "Times New Roman", "Courier New"
TALLEST_FIGURE = 540  # points, which leaves room on the page for its title and note
FIGURE_SCALE = 0.9  # two small figures then share a page, and their type is about that of the smallest tables
WHOLE_TABLE = 80  # by default a long table of up to this many rows, about two pages, is not cut
FACT_INDENT = Inches(1.1)


def render(document: Document, top: int | None = None) -> bytes:
    """The file's bytes, with the first `top` rows of long tables."""
    file = _blank_file()
    file.add_paragraph(legible(document.title), "Title")
    _add_facts(file, document.facts)
    _add_section(file, "Warnings", document.warnings, "List Bullet")
    paragraphs = document.write_up()
    methods, results = paragraphs[:1], paragraphs[1:]
    _add_section(file, "Results", results, "Body Text")  # the answer comes first
    table_numbers, figure_numbers = count(1), count(1)
    for section in outline.sections(document):
        if section.table:
            _add_label(file, f"Table {next(table_numbers)}", section.title)
            _add_table_with_note(file, section.table, top)
        if section.figure:
            _add_label(file, f"Figure {next(figure_numbers)}", section.figure.title)
            _add_figure_with_note(file, section.figure)
    for snippet in document.snippets:
        file.add_heading(legible(snippet.title))
        for line in snippet.lines:
            file.add_paragraph(legible(line), "Code")
        _add_note(file, snippet.notes)
    _add_section(file, "Notes", outline.remaining_notes(document), "List Bullet")
    _add_section(file, "Method", methods, "Body Text")
    if provenance := list(outline.provenance_facts(document)):
        file.add_heading("Provenance")
        _add_facts(file, provenance)
    return _undated_bytes(file)


def _add_facts(file: WordFile, facts: Iterable[tuple[str, str]]) -> None:
    for label, text in facts:
        paragraph = file.add_paragraph(style="Fact")
        paragraph.add_run(legible(label)).bold = True
        paragraph.add_run(f"\t{legible(text)}")


def _add_section(file: WordFile, heading: str, paragraphs: Sequence[str], style: str) -> None:
    if paragraphs:
        file.add_heading(legible(heading))
    for text in paragraphs:
        _write(file.add_paragraph(style=style), text)


def _write(paragraph: Paragraph, text: str) -> None:
    """Add the text, with what stands between backticks in the font of code."""
    for index, piece in enumerate(CODE_SPAN.split(legible(text))):
        run = paragraph.add_run(piece)
        if index % 2:
            run.font.name = CODE_FONT


def _add_label(file: WordFile, number: str, title: str) -> None:
    file.add_paragraph(number, "Caption")
    file.add_paragraph(legible(title), "Table Title")


def _add_note(file: WordFile, notes: Sequence[str]) -> None:
    paragraph = file.add_paragraph(style="Note")  # even an empty one, which ends the table above it
    if any(notes):
        paragraph.add_run("Note.").italic = True
        _write(paragraph, f" {' '.join(notes)}")


def _add_table_with_note(file: WordFile, table: Table, top: int | None) -> None:
    rows, rest = table.split(top)
    if top is None and len(table.rows) <= WHOLE_TABLE:
        rows, rest = table.rows, []
    add_table(file, table, rows)
    cut = [f"The table shows {len(rows):,} of {len(rows) + len(rest):,} rows."] if rest else []
    _add_note(file, [*cut, *table.notes])


def _add_figure_with_note(file: WordFile, figure: Figure) -> None:
    width, height = (Inches(side).pt for side in figure.size)
    shrinkage = min(FIGURE_SCALE, TEXT_WIDTH / width, TALLEST_FIGURE / height)
    run = file.add_paragraph(style="Figure").add_run()
    picture = run.add_picture(io.BytesIO(render_figure(figure, "png")), width=Pt(width * shrinkage))
    picture._inline.docPr.set("descr", legible(figure.title))  # for screen readers
    _add_note(file, [figure.caption])


def _blank_file() -> WordFile:
    """An empty file with our styles and page numbers, and without the author, dates and picture of the template."""
    file = docx.Document()
    file.core_properties._element.clear()
    package = file.part.package
    for key, relationship in list(package.rels.items()):
        if relationship.reltype == RELATIONSHIP_TYPE.THUMBNAIL:
            del package.rels[key]
    for setting in file.settings.element.iter(qn("w:compatSetting")):
        if setting.get(qn("w:name")) == "compatibilityMode":
            setting.set(qn("w:val"), "15")  # Word 2013 and later; else it opens in Compatibility Mode
    page = file.sections[0]
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Inches(1)
    page_number = page.header.paragraphs[0]
    page_number.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    field = element("fldSimple", instr="PAGE")
    field.append(page_number.add_run("1")._r)
    page_number._p.append(field)
    _define_styles(file)
    return file


def _define_styles(file: WordFile) -> None:
    """Every paragraph has a named style, so that one change in Word suits the whole file to a journal."""
    _style(file, "Normal", 12)
    _style(file, "Title", 16, after=12).font.bold = True
    _style(file, "Heading 1", 12, before=16, after=6, keep_with_next=True).font.bold = True
    _style(file, "Caption", 12, before=16, after=4, keep_with_next=True).font.bold = True
    _style(file, "Table Title", 12, before=2, after=6, keep_with_next=True).font.italic = True
    _style(file, "Figure", 12, keep_with_next=True)
    _style(file, "Note", 10, before=4).paragraph_format.keep_together = True
    _style(file, "Code", 9, keep_with_next=True).font.name = CODE_FONT
    file.styles["List Bullet"].font.size = Pt(11)
    body = _style(file, "Body Text", 12, after=6).paragraph_format
    body.first_line_indent, body.line_spacing = Inches(0.5), 1.15
    fact = _style(file, "Fact", 10, after=1).paragraph_format
    fact.left_indent, fact.first_line_indent = FACT_INDENT, -FACT_INDENT
    for size, name in TABLE_STYLES.items():
        _style(file, name, size, before=2, after=2)


def _style(
    file: WordFile, name: str, size: int, before: int = 0, after: int = 0, keep_with_next: bool = False
) -> ParagraphStyle:
    """A paragraph style in plain black type, in place of any of that name in the template. Lengths are in points."""
    style = file.styles[name] if name in file.styles else file.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
    for template_format in style.element.xpath("w:rPr | w:pPr/w:pBdr"):
        template_format.getparent().remove(template_format)
    style.font.name, style.font.size = FONT, Pt(size)
    spacing = style.paragraph_format
    spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(before), Pt(after), 1
    spacing.keep_with_next = keep_with_next
    return style


def _undated_bytes(file: WordFile) -> bytes:
    """A Word file is a zip archive, whose entries python-docx stamps with the time. This packs them again without."""
    dated, undated = io.BytesIO(), io.BytesIO()
    file.save(dated)
    with zipfile.ZipFile(dated) as source, zipfile.ZipFile(undated, "w") as target:
        for name in source.namelist():
            target.writestr(zipfile.ZipInfo(name), source.read(name), zipfile.ZIP_DEFLATED)
    return undated.getvalue()
