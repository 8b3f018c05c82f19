"""Files as experiment software and spreadsheets write them. All the data are simulated."""

import datetime
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

from bfmix.data import records
from bfmix.data.load import load_dataset
from bfmix.data.read import read_table
from bfmix.data.recipe import FirstReadOptions, ReadOptions
from bfmix.errors import DataError
from bfmix.text import decode

HEADER = ["StartDate", "Progress", "ResponseId", "a", "y"]
QUESTIONS = ["Start Date", "Progress", "Response ID", "a", 'How "good" do you feel,\nfrom 1 to 7?']
IMPORT_IDS = [f'{{"ImportId":"{name}"}}' for name in ("startDate", "progress", "_recordId", "a", "QID1")]
ANSWERS = [["2024-01-31 10:00:00", 100, f"R_{n}", "ab"[n % 2], n % 7 + 1] for n in range(10)]
RATINGS = [row[-1] for row in ANSWERS]


def written(rows, form):
    if form == "xlsx":
        content = io.BytesIO()
        pd.DataFrame(rows).to_excel(content, header=False, index=False)
        return content.getvalue()
    text = pd.DataFrame(rows).to_csv(header=False, index=False, sep="\t" if form == "utf-16" else ",")
    return text.encode(form)


def every_column(header, place):
    return {name: position for position, name in enumerate(header)}


@pytest.mark.parametrize("form", ["utf-8", "utf-8-sig", "utf-16", "xlsx"])
@pytest.mark.parametrize("descriptions", [[QUESTIONS, IMPORT_IDS], [QUESTIONS], [IMPORT_IDS]])
def test_qualtrics(load, form, descriptions):
    dataset = load(written([HEADER, *descriptions, *ANSWERS], form))
    assert dataset.response.tolist() == RATINGS
    assert dataset.account.skipped == {"description of the columns": len(descriptions)}
    assert read_table("d.csv", ReadOptions(), (), every_column).table.size == 10


@pytest.mark.parametrize("form", ["utf-8-sig", "xlsx"])
def test_two_qualtrics_exports_joined(load, form):
    export = [HEADER, QUESTIONS, IMPORT_IDS, *ANSWERS]
    content = written(export * 2, form) if form == "xlsx" else written(export, form) * 2
    assert load(content).response.tolist() == RATINGS * 2


def test_qualtrics_in_a_dataframe(recipe):
    frame = pd.read_csv(io.BytesIO(written([HEADER, QUESTIONS, IMPORT_IDS, *ANSWERS], "utf-8")))
    assert load_dataset(frame, recipe()).response.tolist() == RATINGS


def test_questions_are_told_without_qualtrics_columns(load, refusal):
    assert load("a,x,y\nGroup,Your age,Your mood\nl,20,1\nr,30,2\n").response.tolist() == [1, 2]
    assert "is not a number" in refusal("a,x,y\nl,no answer,no answer\nl,20,1\nr,30,2\n")


def test_a_filter_that_names_a_skipped_row_still_works(load):
    content = written([HEADER, QUESTIONS, *ANSWERS], "utf-8")
    assert load(content, where=[("ResponseId", "not", "Response ID")]).account.used == 10


@pytest.mark.parametrize("closing", ["END OF FILE", "END OF FILE,,", '"END OF FILE"'])
def test_gorilla_files_joined(load, closing):
    dataset = load(f"n,a,y\n1,l,1\n2,r,2\n{closing}\nn,a,y\n1,l,3\n2,r,4\n{closing}")
    assert dataset.response.tolist() == [1, 2, 3, 4]
    assert dataset.account.skipped == {"repeated header": 1, "END OF FILE": 2}
    assert dataset.account.read == 4


def test_a_gorilla_file_without_trials(save, recipe):
    save("n,a,y\n1,l,1\n2,r,2\nEND OF FILE\n", "raw/1.csv")
    save("n,a,y\nEND OF FILE\n", "raw/2.csv")
    dataset = load_dataset("raw/*.csv", recipe())
    assert (dataset.account.skipped, dataset.warnings) == ({"END OF FILE": 2}, ('The file "2.csv" has no rows.',))


@pytest.mark.parametrize(
    "second",
    [
        "a,y,ok\nl,3,1\nr,4,0",
        "A,Y,OK\nl,3,1\nr,4,0",
        "a, y, ok\nl, 3, 1\nr, 4, 0",
        '"a","y","ok"\nl,3,1\nr,4,0',
        "\ufeffa,y,ok\r\nl,3,1\r\nr,4,0",
        "a,ok,y\nl,1,3\nr,0,4",
        "y,a\n3,l\n4,r",
        "new,a,ok,y\n9,l,1,3\n9,r,0,4",
        "day,hour,room,y,note,a\n1,1,1,3,,l\n1,1,1,4,,r",
    ],
)
@pytest.mark.parametrize("block_length", [1, 1 << 20])
def test_a_second_header_is_followed(load, monkeypatch, second, block_length):
    monkeypatch.setattr(records, "BLOCK_LENGTH", block_length)
    dataset = load(f"a,y,ok\nl,1,1\nr,2,0\n{second}\na,y,ok\nl,5,1\n", where=[("a", "in", "l", "r")])
    assert dataset.response.tolist() == [1, 2, 3, 4, 5]
    assert sum(dataset.account.skipped.values()) == 2


def test_a_second_header_in_a_workbook(load):
    rows = [["a", "y", "ok"], ["l", 1, 1], ["r", 2, 0], ["a", "ok", "y"], ["l", 1, 3], ["r", 0, 4]]
    assert load(written(rows, "xlsx")).response.tolist() == [1, 2, 3, 4]


def test_a_second_header_without_a_needed_column_is_refused(refusal):
    message = refusal("a,y,ok\nl,1,1\nr,2,0\na,time,ok\nl,3,1\n", where=[("a", "in", "l", "r")])
    assert message.startswith('d.csv:4: this row is a second header, and under it: no column "y"')


def test_values_that_are_also_names_are_data(load):
    assert load("a,left,right,y\nleft,left,right,1\nright,right,left,2\n").account.used == 2
    assert load("a,1,2,y\nl,1,2,1\nr,2,1,2\n").account.used == 2


def test_a_result_of_the_first_release_reads_every_row(save, recipe):
    path = save("a,y\nl,1\nr,2\na,y\nl,-999\nr,3\n")
    old = recipe(where=[("a", "in", "l", "r")])
    dataset = load_dataset(path, type(old)(**{**vars(old), "read": FirstReadOptions()}))
    assert (dataset.account.read, dataset.account.skipped, dataset.warnings) == (5, {}, ())


def test_psychopy(load):
    dataset = load("a,y\nl,[0.53]\nr,[]\nl,None\nr,0.61\nNone,['5']\n[],1\nr,[np.float64(1.234)]\n")
    assert dataset.response.tolist() == [0.53, 0.61, 5, 1.234]
    assert dataset.factors["a"].levels == ("l", "None", "r")
    assert dataset.account.missing == {"y": 2, "a": 1}


def test_two_key_presses_are_not_guessed(refusal):
    message = refusal('a,y\nl,[0.5]\nr,"[0.53, 0.61]"\n')
    assert message.startswith('d.csv:3: "[0.53, 0.61]" in column "y" holds several numbers')


@pytest.mark.parametrize("error", ["#DIV/0!", "#N/A", "#VALUE!", "#NAME?", "#WERT!", "#NV", "#¡REF!", "Err:502"])
def test_an_error_cell_is_missing(load, error):
    dataset = load(f"a,y\n#1,1\n#yes!,2\n{error},3\n#1,{error}\n", read={"missing": ("-99",)})
    assert dataset.response.tolist() == [1, 2]
    assert dataset.account.missing == {"y": 1, "a": 1}


def test_a_file_may_lack_a_column_that_is_not_used(save, recipe):
    save("a,y,note\nl,1,x\nr,2,x\n", "raw/1.csv")
    save("y,a\n3,l\n4,r\n", "raw/2.csv")
    assert load_dataset("raw/*.csv", recipe()).response.tolist() == [1, 2, 3, 4]
    table = read_table("raw/*.csv", ReadOptions(), (), every_column).table
    assert list(table.columns) == ["a", "y", "file"]
    assert table.asides.lacking["note"].source.endswith("2.csv")
    with pytest.raises(DataError, match=r'2.csv:1: no column "note"'):
        load_dataset("raw/*.csv", recipe(factors=("a", "note")))


@pytest.mark.parametrize("number_format", ["[h]:mm:ss", "yyyy-mm-dd"])
@pytest.mark.parametrize("impossible", [1e300, 3e6, -1e7])
def test_formats_in_a_workbook_change_nothing(tmp_path, recipe, number_format, impossible):
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.append([])
    sheet.append([None, "a", "y", "when"])
    for number in range(4):
        sheet.append([None, datetime.date(2024, 1, 1 + number % 2), number, impossible if number == 2 else 1.5])
        sheet.cell(number + 3, 4).number_format = number_format
    sheet["XFD1048576"].fill = openpyxl.styles.PatternFill("solid", fgColor="FFFF00")
    book.save(tmp_path / "book.xlsx")
    dataset = load_dataset(tmp_path / "book.xlsx", recipe())
    assert np.array_equal(dataset.response, range(4))
    assert dataset.factors["a"].levels == ("2024-01-01", "2024-01-02")


def test_a_text_does_not_choose_its_own_encoding():
    text = "read: {encoding: cp1252}\nwhere: {block: Übung}\n"
    assert decode(text.encode()) == decode(text.encode("cp1252")) == text
