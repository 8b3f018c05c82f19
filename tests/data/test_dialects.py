"""One table, written in many ways, gives one result."""

import csv
import gzip
import io
import random

import numpy as np
import pandas as pd
import pytest

from bfmix.data import records
from bfmix.data.load import load_dataset
from bfmix.errors import BfmixError

KEYS = {"response": "rt", "factors": ["cue"], "random": ["id"], "covariates": ["dose"]}
CUES = ["None", "größer", 'say "a"', "x, y; z", "null"]
NOTES = ["ok", "two\nlines", "a,b;c\td", '5" screen', "un café au lait " * 6, ""]


def make_table(chance):
    return [
        {
            "id": f"p{person}",
            "note": chance.choice(NOTES),
            "cue": cue,
            "dose": round(chance.uniform(-2, 2), 2),
            "rt": None if chance.random() < 0.1 else chance.gauss(900, 300),
        }
        for person in range(1, 13)
        for cue in CUES
    ]


def assert_holds(dataset, table):
    complete = [row for row in table if row["rt"] is not None]
    assert (dataset.account.read, dataset.account.used) == (len(table), len(complete))
    assert dataset.response.tolist() == [row["rt"] for row in complete]
    assert dataset.covariates["dose"].tolist() == [row["dose"] for row in complete]
    for name, factor in dataset.factors.items():
        assert [factor.levels[code] for code in factor.codes] == [row[name] for row in complete]
    assert dataset.factors["id"].levels == tuple(f"p{person}" for person in range(1, 13))


def write_dialect(table, chance):
    delimiter, decimal = chance.choice(",;\t| "), chance.choice(".,")
    quote_all, padded, trailing, row_names, title, gaps = (chance.random() < 0.3 for _ in range(6))
    names = chance.sample(list(table[0]), k=len(table[0]))

    def cell(value):
        text = repr(value).replace(".", decimal) if isinstance(value, float) else value
        if value is None or (value == "" and row_names):
            text = "NA" if row_names else chance.choice(["", "NA", "NaN", "N/A", "null", "."])
        breaks = (delimiter, "\n", "\t") if delimiter == " " else (delimiter, "\n")
        if quote_all or any(mark in text for mark in breaks) or (delimiter == " " and not text):
            text = '"' + text.replace('"', '""') + '"'
        return f" {text} " if padded else text

    lines = [delimiter.join(cell(chance.choice([name, name.upper()])) for name in names)]
    for number, row in enumerate(table):
        cells = [f'"{number}"'] * row_names + [cell(row[name]) for name in names]
        lines.append(delimiter.join(cells) + delimiter * (trailing and not row_names))
        if gaps and chance.random() < 0.2:
            lines.append(chance.choice(["", "  ", delimiter * 4]))
    if title:
        lines[:0] = ["The rt by cue and id and dose of study 2, final", f"exported{delimiter}2024-01-31", ""]
    end = chance.choice(["\n", "\r\n", "\r"])
    raw = (end.join(lines) + chance.choice(["", end])).encode(chance.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return gzip.compress(raw) if chance.random() < 0.2 else raw


@pytest.mark.parametrize("seed", range(150))
def test_text_dialects(seed, load, monkeypatch):
    chance = random.Random(seed)
    monkeypatch.setattr(records, "BLOCK_LENGTH", chance.choice([200, 1 << 20]))
    table = make_table(chance)
    assert_holds(load(write_dialect(table, chance), **KEYS), table)


@pytest.mark.parametrize("form", ["frame", "objects", "categories", "index", "excel", "excel text", "spss"])
def test_other_formats(form, recipe, tmp_path):
    table = make_table(random.Random(1))
    for row in table:  # openpyxl keeps 16 digits
        row["rt"] = row["rt"] and round(row["rt"], 6)
    frame = pd.DataFrame(table)
    source = tmp_path / "data"
    if form == "excel":
        frame.to_excel(source, engine="openpyxl", index=False, startrow=2, startcol=1)
    elif form == "excel text":
        as_text = frame.assign(dose=[str(dose).replace(".", ",") for dose in frame.dose])
        as_text.to_excel(source, engine="openpyxl", na_rep="NA")
    elif form == "spss":
        pytest.importorskip("pyreadstat").write_sav(frame, source)
    else:
        categories = frame.astype({"cue": "category", "rt": "Float64"})
        frames = {"objects": frame.astype(object), "categories": categories, "index": frame.set_index("id")}
        source = frames.get(form, frame)
    assert_holds(load_dataset(source, recipe(**KEYS)), table)


@pytest.mark.parametrize("seed", range(20))
def test_cells_and_lines_agree_with_the_csv_module(seed, monkeypatch):
    chance = random.Random(seed)
    monkeypatch.setattr(records, "BLOCK_LENGTH", 30)
    rows = [
        ["x" + "".join(chance.choices('ab,"\né', k=chance.randrange(30))) + "x" for _ in range(3)] for _ in range(30)
    ]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    found, lines = [], []
    for block in records.read_records(text.getvalue(), ",", "d.csv"):
        columns = [block.column(position, slice(None)) for position in range(3)]
        found += [[column.text(row) for column in columns] for row in range(len(block.lines))]
        lines += block.lines.tolist()
    assert found == rows
    assert lines == np.cumsum([1] + ["".join(row).count("\n") + 1 for row in rows[:-1]]).tolist()


def test_mangled_files_give_only_our_errors(load):
    chance = random.Random(3)
    outcomes = set()
    for _ in range(300):
        raw = bytearray(write_dialect(make_table(chance)[: chance.randrange(1, 12)], chance))
        for _ in range(chance.randrange(1, 6)):
            at = chance.randrange(len(raw) + 1)
            raw[at : at + chance.choice([0, 1, 1, 40])] = bytes(chance.choices(b'",;\t\n\r \x00.-1e\xff', k=2))
        try:
            outcomes.add(bool(np.isfinite(load(bytes(raw), **KEYS).response).all()))
        except BfmixError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}
