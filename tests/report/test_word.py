import io
import zipfile
from dataclasses import replace

import docx
import pandas as pd
import pytest
from docx.oxml.ns import qn
from docx.shared import Inches, Pt
from markdown_it import MarkdownIt

import bfmix
from bfmix.report import kinds
from bfmix.report.document import Column, Document, Snippet, Table
from bfmix.report.formats import html, markdown, word


def document_with(labels, numbers=1, **options):
    frame = pd.DataFrame({"name": labels, "log_bf": -987.0})
    columns = Column("name", "Model", kinds.TEXT), *[Column("log_bf", "BF", kinds.BAYES_FACTOR)] * numbers
    table = Table(frame, None, labels[0], columns, notes=(labels[0],), **options)
    snippet = Snippet("a.yaml", "To copy", "simulate:\n  participants: 12\n")
    return Document(labels[0], (("Data", labels[0]),), (table,), {}, warnings=(labels[0],), snippets=(snippet,))


def opened(document, top=None):
    return docx.Document(io.BytesIO(word.render(document, top)))


def test_the_file_of_a_run_has_its_paragraphs_tables_and_figures(write_study, cli):
    write_study()
    assert cli("run", "spec.yaml", "--docx", "report.docx").status == 0
    file, result = docx.Document("report.docx"), bfmix.run("spec.yaml")
    texts = [paragraph.text for paragraph in file.paragraphs]
    assert result.paragraphs and set(result.paragraphs) <= set(texts)
    labels = [paragraph.text for paragraph in file.paragraphs if paragraph.style.name == "Caption"]
    for noun, count in ("Table", len(file.tables)), ("Figure", len(result.figures)):
        assert [label for label in labels if label.startswith(noun)] == [f"{noun} {n + 1}" for n in range(count)]
    assert len(file.inline_shapes) == len(result.figures) > 0
    cells = {cell.text for table in file.tables for row in table.rows for cell in row.cells}
    assert set(result.models["name"]) <= cells


def test_a_table_has_three_rules_a_repeated_heading_and_powers_of_ten():
    (table,) = opened(document_with(["a", "b"])).tables
    assert [rule.tag for rule in table._tbl.xpath(".//w:tblBorders/*")] == [qn("w:top"), qn("w:bottom")]
    assert [len(row._tr.xpath(".//w:tcBorders/w:bottom")) for row in table.rows] == [2, 0, 0]
    assert [len(row._tr.xpath(".//w:tblHeader")) for row in table.rows] == [1, 0, 0]
    mantissa, power = table.cell(1, 1).paragraphs[0].runs[:2]  # exp(-987) = 2.2e-429
    assert mantissa.text.split() == ["2.2", "\N{MULTIPLICATION SIGN}", "10"]
    assert (power.text, power.font.superscript) == ("\N{MINUS SIGN}429", True)


def test_decimal_points_line_up():
    column = Column("value", "Value", kinds.Kind(str))
    table = Table(pd.DataFrame({"value": ["1,240", "-71.0", "0.908"]}), None, "Values", (column,))
    paragraphs = [cell.paragraphs[0] for cell in opened(Document("Title", (), (table,), {})).tables[0].column_cells(0)]
    assert [paragraph.text for paragraph in paragraphs[1:]] == ["1,240", "\N{MINUS SIGN}71.0", "0.908"]
    # In Times of 10 points, a digit is 5 points wide and a full stop 2.5.
    assert [paragraph.paragraph_format.right_indent for paragraph in paragraphs[1:]] == [Pt(17.5), Pt(10), None]


@pytest.mark.parametrize("numbers", [1, 6, 20])
def test_wide_tables_fit_the_page_and_lose_no_number(numbers):
    tables = opened(document_with(["long" * 50], numbers)).tables
    assert all(sum(column.width for column in table.columns) <= Inches(6.51) for table in tables)
    assert sum(cell.text.endswith("429") for table in tables for cell in table.rows[1].cells) == numbers


def test_a_long_table_says_that_it_is_cut():
    document = document_with([f"m{number}" for number in range(90)], long=True)
    assert any("shows 10 of 90 rows" in paragraph.text for paragraph in opened(document).paragraphs)
    assert len(opened(document, top=90).tables[0].rows) == 91


def test_labels_and_snippets_stay_text():
    file = opened(document_with(["<w:b/>&\x00\x1b\uffff"]))
    assert file.paragraphs[0].text == r"<w:b/>&\x00\x1b\uffff"
    assert "  participants: 12" in [paragraph.text for paragraph in file.paragraphs]


def test_the_file_has_no_date_or_author():
    content = word.render(document_with(["a"]))
    assert content == word.render(document_with(["a"]))
    assert {entry.date_time for entry in zipfile.ZipFile(io.BytesIO(content)).infolist()} == {(1980, 1, 1, 0, 0, 0)}
    properties = docx.Document(io.BytesIO(content)).core_properties
    assert (properties.author, properties.comments, properties.created) == ("", "", None)


@pytest.mark.parametrize(("path", "message"), [("-", "needs the path of a file"), ("trials.csv", "never overwrites")])
def test_paths_that_are_refused(write_study, cli, path, message):
    write_study()
    finished = cli("run", "spec.yaml", "--docx", path)
    assert finished.status == 2 and message in finished.err


def test_every_report_sets_the_backticks_of_warnings_and_notes_as_code():
    text = "Leave <them> out with `read: {missing: [<x>]}`."
    table = replace(document_with(["a"]).tables[0], notes=(text,))
    document = Document("Title", (), (table,), {}, (text,), (text,), snippets=(Snippet("a", "A", "b", (text,)),))
    runs = [run for paragraph in opened(document).paragraphs for run in paragraph.runs]
    assert [run.text for run in runs if run.font.name == word.CODE_FONT] == ["read: {missing: [<x>]}"] * 4
    assert not any("`" in run.text for run in runs)
    for page in html.render(document), MarkdownIt("commonmark").render(markdown.render(document)):
        assert page.count("Leave &lt;them&gt; out with <code>read: {missing: [&lt;x&gt;]}</code>.") == 4
