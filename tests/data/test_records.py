"""The tokeniser against the standard library's `csv`, on generated files."""

import csv
import io
import random

import pytest

from bfmix.data import records

PIECES = ["a", "word", "1.5", "é", "日本", " ", ",", ";", "\t", "|", '"', '""', "\n", "\r\n", "\r", "x" * 70]


def generated_rows(rng):
    width = rng.randint(1, 5)
    widths = [width if rng.random() < 0.9 else rng.randint(0, 7) for _ in range(rng.randint(1, 25))]
    return [["".join(rng.choices(PIECES, k=rng.randint(0, 4))) for _ in range(count)] for count in widths]


def read_by_csv(text, delimiter):
    """Each row's first line and cells. As bfmix does, it trims cells and skips rows of only spaces and quotes."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter)
    rows, line = [], 1
    for row in reader:
        if "".join(row).strip(f' \t\n"{delimiter}'):
            rows.append((line, [cell.strip() for cell in row]))
        line = reader.line_num + 1
    return rows


def assert_read_alike(text, delimiter):
    rows = []
    for block in records.read_records(text, delimiter, "generated"):
        cells = [block.row(index) for index in range(len(block.lines))]
        rows += zip(block.lines.tolist(), cells, strict=True)
        for position in range(min(map(len, cells), default=0)):  # whole columns are read by other code
            column = block.column(position, slice(None))
            assert column.texts[column.codes].tolist() == [row[position] for row in cells], repr(text)
    assert rows == read_by_csv(text, delimiter), repr(text)


@pytest.fixture(params=[8, 1 << 20], ids=["many blocks", "one block"])
def rng(request, monkeypatch):
    monkeypatch.setattr(records, "BLOCK_LENGTH", request.param)
    return random.Random(request.param)


@pytest.mark.parametrize("delimiter", [",", ";", "\t", "|"])
def test_files_that_csv_writes(rng, delimiter):
    for _ in range(25):
        text = io.StringIO(newline="")
        quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        csv.writer(text, delimiter=delimiter, quoting=quoting).writerows(generated_rows(rng))
        ended = text.getvalue().replace("\r\n", rng.choice(["\r\n", "\n", "\r"]))
        assert_read_alike(ended if rng.random() < 0.5 else ended.rstrip("\r\n"), delimiter)


def test_quotes_inside_plain_cells(rng):
    cells = ['5" screen', 'a "b" c', 'end"', "plain", "", '"with, comma"', '"two\nlines"', '"say ""no"""']
    for _ in range(50):
        assert_read_alike("\n".join(",".join(rng.choices(cells, k=3)) for _ in range(rng.randint(1, 12))), ",")
