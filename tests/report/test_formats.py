import csv
import io
import json
import math
import time

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from bfmix.report import kinds as cells
from bfmix.report import progress
from bfmix.report.document import Column, Document, Table
from bfmix.report.formats import csv_text, json_text, markdown, terminal

LABELS = ["rt [ms]", "[bold]x[/bold]", "group:id:time", "a|b", "*a* _b_ `c`", "<b>x</b> &amp;", "$x$", "[a](b)"]


def page(labels, numbers=1, **options):
    frame = pd.DataFrame({"name": labels, "log_bf": 987.0})
    columns = Column("name", "Model", cells.TEXT), *[Column("log_bf", "BF", cells.BAYES_FACTOR)] * numbers
    return Document(labels[0], (("Data", labels[0]),), (Table(frame, "models", "Models", columns, **options),), {})


@pytest.mark.parametrize(
    ("log_bf", "text"),
    [
        (math.log(3.9) + 428 * math.log(10), "3.9e428"),
        (math.log(9.97) + 428 * math.log(10), "1.0e429"),
        (math.log(2.5) - 400 * math.log(10), "2.5e-400"),
        (math.log(0.354), "0.354"),
        (math.log(9.999), "10.0"),
        (math.log(1240), "1,240"),
        (0, "1.00"),
        (None, "-"),
    ],
)
def test_bayes_factors_of_any_size(log_bf, text):
    assert cells.BAYES_FACTOR.text(log_bf) == text


def test_only_a_prior_is_ever_shown_as_certain():
    assert [cells.PROBABILITY.text(value) for value in (0, 0.25, 1)] == ["<0.001", "0.250", ">0.999"]
    assert [cells.PRIOR.text(value) for value in (0, 1 / 7580, 1)] == ["0", "1.3e-4", "1"]


def test_labels_stay_text_in_the_terminal():
    text = terminal.render(page([*LABELS, "a\x1b[2J\rb\u202e"]), terminal.Screen())
    assert all(label in text for label in LABELS)
    assert r"a\x1b[2J\rb\u202e" in text


@pytest.mark.parametrize("numbers", [1, 5, 20])
def test_wide_tables_fit_and_lose_no_number(numbers):
    text = terminal.render(page(["long" * 50, "反応時間" * 20], numbers), terminal.Screen())
    assert max(map(cell_len, text.splitlines())) <= 80
    assert text.count("4.5e428") == 2 * numbers


def test_long_tables_keep_their_first_rows_and_the_pinned_one():
    document = page([f"m{number}" for number in range(100)], order=range(99, -1, -1), long=True, pinned=7)
    text = terminal.render(document, terminal.Screen(), top=2)
    assert [line.split()[0] for line in text.splitlines() if "e428" in line] == ["m99", "m98", "m7"]
    assert "3 of 100 rows" in text
    assert markdown.render(document).count("e428") == 100


def test_labels_stay_text_in_markdown():
    tokens = MarkdownIt("commonmark").enable("table").parse(markdown.render(page(LABELS)))
    inline = [token.children for token in tokens if token.type == "inline"]
    assert set(LABELS) <= {"".join(part.content for part in parts) for parts in inline}
    assert not any(":id:" in part.content for parts in inline for part in parts if part.type == "text")


@pytest.mark.parametrize(
    "text",
    ["bfmix 0.1.0. It (n = 12) was", "log_rt", "BF_M < 3 & p <0.001", "95% CI [1.2, 3.4]", "A:B:C", "a:cond:b", "A*B"],
)
def test_markdown_leaves_alone_what_is_no_markup(text):
    assert markdown.escape(text) == text


def test_any_text_is_rendered_as_itself_in_markdown():
    pieces = [*"\\`*_[]()<>|~&#!-+.:;=a1 ", "amp;", "a:id:b", "<b>", "](", "1. ", "---", "http://a.b"]
    parser, rng = MarkdownIt("commonmark").enable(["table", "strikethrough"]), np.random.default_rng(1)
    for _ in range(300):
        text = "".join(rng.choice(pieces, rng.integers(1, 7))).strip() or "a"
        tokens = parser.parse(markdown.render(page([text], notes=(text,))))
        inline = [token.children for token in tokens if token.type == "inline"]
        plain = [parts for parts in inline if all(part.type in ("text", "code_inline") for part in parts)]
        shown = ["".join(part.content for part in parts) for parts in plain]
        assert shown == [text, "Models", "Model", "BF", text, "4.5e428", text]


@pytest.mark.parametrize(
    "heading", ["BF (VC - OJ) at dose = 2 - (VC - OJ) at dose = 1", "BF therapy_by_subgroup: drug = No, length = <6m"]
)
def test_a_long_heading_takes_few_lines_and_breaks_no_name(heading):
    frame = pd.DataFrame({"log_bf": [1.0]})
    table = Table(frame, None, "Settings", (Column("log_bf", heading, cells.BAYES_FACTOR),) * 3)
    text = terminal.render(Document("Title", (), (table,), {}), terminal.Screen())
    assert len(text.partition("Settings\n")[2].partition("─")[0].splitlines()) in (2, 3)
    assert set(heading.split()) <= set(text.split())


def test_csv_disarms_formulas_but_not_negative_numbers():
    frame = pd.DataFrame({"=name": ["=1+1", "+a", "-b", " @c", "d"], "log_bf": [-1.5, np.nan, 0.1, np.inf, 1e-300]})
    assert list(csv.reader(io.StringIO(csv_text.render(frame)))) == [
        ["'=name", "log_bf"],
        ["'=1+1", "-1.5"],
        ["'+a", ""],
        ["'-b", "0.1"],
        ["' @c", ""],
        ["d", "1e-300"],
    ]


def test_json_has_null_for_what_is_undefined():
    frame = pd.DataFrame({"terms": [(), ("A",)], "log_bf": [np.nan, np.inf], "name": ["é", None]})
    text = json_text.render({"settings": [{"models": frame, "none": frame[:0], "scales": {}}]})
    rows = [{"terms": [], "log_bf": None, "name": "é"}, {"terms": ["A"], "log_bf": None, "name": None}]
    assert json.loads(text) == {"settings": [{"models": rows, "none": [], "scales": {}}]}


def test_the_progress_bar_appears_only_for_long_work(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "DELAY", 60)
    with progress.progress_bar("Fitting") as report:
        report(3, 7)
    assert capsys.readouterr() == ("", "")

    monkeypatch.setattr(progress, "DELAY", 0)
    with progress.progress_bar("Fitting") as report:
        report(3, 7)
        for _ in range(200):
            time.sleep(0.05)
            if shown := "3/7" in capsys.readouterr().err:
                break
    assert shown


def test_the_further_lines_of_a_cell_are_indented():
    text = terminal.render(page(["m", " + ".join(["term"] * 20), "反応時間" * 20]), terminal.Screen())
    body = text.partition("─\n")[2].splitlines()
    assert len(body) > 4
    assert all(line.startswith("  ") == ("e428" not in line) for line in body)


def test_the_reference_has_no_error_and_errors_are_explained_once(write_study, cli):
    write_study()
    text = cli("run", "spec.yaml").out
    assert [line for line in text.splitlines() if line.startswith("M3 ") and line.endswith(" 1.00")]
    assert text.count("Error is") == 1
