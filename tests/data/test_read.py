"""Rows, headers, formats and limits."""

import gzip
import hashlib
import io
import sys
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from bfmix.data import limits
from bfmix.data.load import load_dataset
from bfmix.errors import DataError
from bfmix.paths import source_files

PLAIN = "a,y\nu,1\nv,2\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,y,z\nu,1,1\nv,2\nu,3,3\n", "d.csv:3: this row has 2 cells"),
        ("a,y,z\nu,1,1\nv,2,5,2\nu,3,3\n", "d.csv:3: this row has 4 cells"),
        ("a,y,note\nu,1,\nv,2,5,\nu,3,\n", "d.csv:3: this row has 4 cells"),
        ("id,a,y\n1,u,1,5\n2,v,2,5\n3,u,3,5\n", "d.csv:2: this row has 4 cells"),
        ('Title\r\n\r\na,y,z\r\nu,1,"two\r\nlines"\r\n\r\nv,x,1\r\n', 'd.csv:7: "x" in column "y" is not a number'),
        ('a,y,z\nu,1,1\nv,2,"open\nu,3,3\n', "d.csv:3: a quote"),
        ("a,y,y\nu,1,1\nv,2,2\n", "d.csv:1: columns 2 and 3"),
        ("a,yy\nu,1\nv,2\n", 'no column "y". Did you mean "yy"?'),
        ("1 2\n2 3\n", "read.columns"),
        ("a,y\nu,1\nv,2\nTotal,3\n", 'd.csv:4: the last row, "Total"'),
        ("a,y\n", "no rows"),
        ("", "empty"),
        (gzip.compress(PLAIN.encode(), mtime=0)[:-9], "gzip file is damaged"),
        (b"PK\x03\x04 not a workbook", "Excel"),
    ],
)
def test_faults_are_named(refusal, content, message):
    assert message in refusal(content)


@pytest.mark.parametrize(
    "content",
    [
        "a,y,z,z\nu,1,0,0\nv,2,0,0\n",
        "a,Y,y\nu,7,1\nv,8,2\n",
        "a,y,\nu,1\nv,2\n",
        "a,y\nu,1,\nv,2\n",
        '"","a","y"\n"1","u",1\n"2","v",2\n',
        "a y\n1 u 1\n2 v 2\n",
        "sep=;\na;y\nu;1\nv;2\n",
        "  a    y\n  u \t  1  \n  v    2\n",
    ],
)
def test_harmless_irregularities(load, content):
    dataset = load(content)
    assert (dataset.response.tolist(), dataset.factors["a"].levels) == ([1, 2], ("u", "v"))


def test_reading_keys(load):
    read = {"columns": ("a", "y"), "delimiter": ":", "encoding": "cp1250"}
    dataset = load("ř:1\nů:2\n".encode("cp1250"), read=read)
    assert (dataset.response.tolist(), dataset.factors["a"].levels) == ([1, 2], ("ř", "ů"))
    assert load(PLAIN, read={"columns": ("a", "y")}).account.read == 2


def test_standard_input(monkeypatch, recipe):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(PLAIN.encode())))
    dataset = load_dataset("-", recipe())
    assert (dataset.response.tolist(), dataset.sha256) == ([1, 2], hashlib.sha256(PLAIN.encode()).hexdigest())


def test_glob(save, recipe):
    for folder in ("one", "two [b]"):
        save("y;a\n3;u\n4;v\n", f"{folder}/p10.csv")
        save(PLAIN, f"{folder}/p2.csv")
    first, second = (load_dataset(f"{folder}/*.csv", recipe(random=["file"])) for folder in ("one", "two [b]"))
    assert (first.response.tolist(), first.factors["file"].levels) == ([1, 2, 3, 4], ("p2.csv", "p10.csv"))
    assert first.sha256 == second.sha256
    assert source_files("one/*.csv") == [Path("one/p2.csv"), Path("one/p10.csv")]
    assert source_files("-") == []
    save("a,y\n\nu,oops\n", "one/p3.csv")
    with pytest.raises(DataError, match=r"p3\.csv:3:"):
        load_dataset("one/*.csv", recipe())
    with pytest.raises(DataError, match="no file matches"):
        load_dataset("one/*.tsv", recipe())


def test_glob_tells_equal_names_apart_and_reports_copies(save, recipe):
    save(PLAIN, "s1/trials.csv")
    save(PLAIN, "s2/trials.csv")
    dataset = load_dataset("*/trials.csv", recipe(random=["file"]))
    assert dataset.factors["file"].levels == ("s1/trials.csv", "s2/trials.csv")
    assert "identical" in dataset.warnings[0]


def test_sheets(tmp_path, recipe):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"notes": ["none"]}).to_excel(book, sheet_name="About")
        pd.DataFrame({"a": ["01", "None"], "y": [1, 2], "z": [3, "x"]}).to_excel(book, sheet_name="One", startrow=3)
        pd.DataFrame({"a": ["u", "v"], "y": [5, 6]}).to_excel(book, sheet_name="Two")
    assert load_dataset(path, recipe(read={"sheet": "one"})).factors["a"].levels == ("01", "None")
    with pytest.raises(DataError, match='"One", "Two" could all hold the data'):
        load_dataset(path, recipe())
    with pytest.raises(DataError, match=r"\[One\]:6: \"x\""):
        load_dataset(path, recipe("z"))


def test_merged_labels(tmp_path, recipe):
    frame = pd.DataFrame({"a": ["u", "u", "v", "v"], "trial": [1, 2, 1, 2], "y": [1, 2, 3, 4]})
    frame.set_index(["a", "trial"]).to_excel(tmp_path / "book.xlsx", merge_cells=True)
    assert load_dataset(tmp_path / "book.xlsx", recipe()).factors["a"].codes.tolist() == [0, 0, 1, 1]


def test_a_stray_cell_far_away_is_refused(tmp_path, recipe):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1000000"] = "x"
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(DataError, match="reaches XFD1000000"):
        load_dataset(tmp_path / "book.xlsx", recipe())


def test_spss_value_labels(tmp_path, recipe):
    frame = pd.DataFrame({"a": [1.0, 2, 3], "y": [1.0, 5, 2]})
    labels = {"a": {1: "low", 2: "high"}, "y": {1: "never", 5: "always"}}
    pytest.importorskip("pyreadstat").write_sav(frame, tmp_path / "d.sav", variable_value_labels=labels)
    for value in ("1", "low"):
        dataset = load_dataset(tmp_path / "d.sav", recipe(where=[("a", "not", value)]))
        assert (dataset.response.tolist(), dataset.factors["a"].levels) == ([5, 2], ("3", "high"))


def test_a_frame_is_hashed_by_the_columns_used(recipe):
    frame = pd.DataFrame({"a": ["u", "v"], "y": [1.0, 2.0], "z": [[1], [2]]})
    hashes = [load_dataset(each, recipe()).sha256 for each in (frame, frame[["y", "a"]], frame.assign(y=[1.0, 3.0]))]
    assert hashes[0] == hashes[1] != hashes[2]


@pytest.mark.parametrize(
    ("limit", "value", "content"),
    [
        ("MAX_BYTES", 1000, PLAIN * 100),
        ("MAX_BYTES", 1000, gzip.compress(PLAIN.encode() * 100, mtime=0)),
        ("MAX_ROWS", 5, PLAIN * 3),
        ("MAX_COLUMNS", 3, "a,y,b,c\nu,1,1,1\nv,2,2,2\n"),
        ("MAX_ROW_LENGTH", 1000, PLAIN + "u" * 2_000_000),
    ],
    ids=["bytes", "gzip", "rows", "columns", "row length"],
)
def test_limits(refusal, monkeypatch, limit, value, content):
    monkeypatch.setattr(limits, limit, value)
    assert "more than the limit" in refusal(content)
