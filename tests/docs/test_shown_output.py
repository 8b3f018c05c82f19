"""The commands that the README and the manual show, run in an empty folder and held to the output that they show.

After a deliberate change, rewrite the pages' output, read the difference, and make the prose agree with it:

    UPDATE_SNAPSHOTS=1 .venv/bin/pytest tests/docs/test_shown_output.py

A page is read from top to bottom, and three kinds of block take part.

- A `console` block has commands after `$ `, each followed by passages of its output. A passage runs from any line of
  the output to the next blank line, and is found by its opening words. A line of `...` stands for what is left out.
- A block with `title="NAME"` is that file. It is written if it does not exist yet, and otherwise compared.
- A quotation after the comment `<!-- from NAME -->` is the sentence of that file with the same opening words.
"""

import os
import re
import shlex
import textwrap
from itertools import takewhile
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
PAGES_WITH_BOLD_NUMBERS = [
    "README.md",
    "docs/tutorial.md",
    "docs/sequential.md",
    "docs/simulation.md",
    "docs/binary-responses.md",
]
PAGES = [*PAGES_WITH_BOLD_NUMBERS, "docs/reports.md"]
BLOCK = re.compile(
    r"^```console\n(?P<session>.*?)^```"
    r'|^```yaml title="(?P<file>[^"]+)"\n(?P<content>.*?)^```'
    r"|^<!-- from (?P<source>\S+) -->\n(?P<quotation>(?:> [^\n]*\n)+)",
    re.MULTILINE | re.DOTALL,
)
NUMBER = re.compile(r"(?<![\w.])\d+(?:,\d{3})*(?:\.\d+)?(?:e-?\d+)?(?!\w)")
NUMERICAL_ERROR = re.compile(r"<?\b0\.\d+%")
OMISSION = "..."
OPENING_WORDS = 5
PAGE_WIDTH = 120


def output_of(command, cli):
    command, _, comment = command.partition("#")
    program, *arguments = shlex.split(command)
    if program == "head":
        count, name = arguments
        return "\n".join(Path(name).read_text(encoding="utf-8").splitlines()[: -int(count)])
    assert program == "bfmix", command
    finished = cli(*arguments)
    stated_status = re.search(r"exit status (\d)", comment)
    assert finished.status == (int(stated_status[1]) if stated_status else 0), finished.err
    return f"{finished.out}\n{finished.err}"


def from_opening(shown, output, start, rest):
    """The piece of the output that opens like `shown`. The opening stops before any number, which may have changed."""
    words = shown.splitlines()[0].split()[:OPENING_WORDS]
    opening = " +".join(map(re.escape, takewhile(lambda word: not word[0].isdigit(), words)))
    piece = re.search(rf"{start}{opening}(?!\w){rest}", output, re.MULTILINE)
    assert piece, f'nothing starts like "{" ".join(words)}" in:\n{output}'
    return piece[0]


def current_passage(shown, output):
    return from_opening(shown, output, start="^", rest=r".*(?:\n.+)*")


def current_sentence(shown, text):
    return from_opening(shown, text, start=r"\b", rest=r".*?\.(?= [A-Z]|$)")


def current_session(session, cli):
    text = ""
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.MULTILINE):
        output = output_of(command, cli)
        # The separators are kept, so passages stand at the even places.
        pieces = re.split(rf"(^{re.escape(OMISSION)}\n|^\n)", shown, flags=re.MULTILINE)
        pieces[::2] = [current_passage(passage, output) + "\n" if passage else "" for passage in pieces[::2]]
        text += f"$ {command}\n{''.join(pieces)}"
    return text


def current_block(block, cli):
    if block["session"]:
        return f"```console\n{current_session(block['session'], cli)}```"
    if block["source"]:
        source = Path(block["source"]).read_text(encoding="utf-8")
        sentence = current_sentence(block["quotation"].removeprefix("> "), source)
        lines = textwrap.wrap(sentence, PAGE_WIDTH, initial_indent="> ", subsequent_indent="> ", break_on_hyphens=False)
        return "\n".join([f"<!-- from {block['source']} -->", *lines, ""])
    file = Path(block["file"])
    if not file.exists():
        file.write_text(block["content"], encoding="utf-8")
    assert yaml.safe_load(block["content"]) == yaml.safe_load(file.read_text(encoding="utf-8")), file
    return block[0]


def words_and_numbers(text):
    """The text without its layout and its numerical errors, and apart from it the numbers."""
    text = NUMERICAL_ERROR.sub("ERROR", re.sub("(?m)─+|^> ", "", text))
    return NUMBER.sub("#", text).split(), NUMBER.findall(text)


def agree(shown, printed):
    """Whether two numbers differ by no more than sampling does between versions of numpy and scipy."""
    mantissa, _, exponent = shown.partition("e")
    decimals = len(mantissa.partition(".")[2])
    two_last_digits = 2 * 10.0 ** (int(exponent or 0) - decimals) if decimals else 0
    shown, printed = (float(number.replace(",", "")) for number in (shown, printed))
    return shown == pytest.approx(printed, rel=0.01, abs=two_last_digits)


@pytest.mark.parametrize("name", PAGES)
def test_a_page_shows_what_its_commands_print(name, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / name).read_text(encoding="utf-8")
    assert "```console" in page
    current = BLOCK.sub(lambda block: current_block(block, cli), page)
    if os.environ.get("UPDATE_SNAPSHOTS"):
        (ROOT / name).write_text(current, encoding="utf-8", newline="\n")
        return

    remedy = "if this is meant, run again with UPDATE_SNAPSHOTS=1"
    shown_words, shown_numbers = words_and_numbers(page)
    printed_words, printed_numbers = words_and_numbers(current)
    assert shown_words == printed_words, remedy
    assert [pair for pair in zip(shown_numbers, printed_numbers, strict=True) if not agree(*pair)] == [], remedy


@pytest.mark.parametrize("name", PAGES_WITH_BOLD_NUMBERS)
def test_the_numbers_in_bold_are_those_of_the_output(name):
    page = (ROOT / name).read_text(encoding="utf-8")
    printed = set(NUMBER.findall("\n".join(block[0] for block in BLOCK.finditer(page))))
    quoted = re.findall(rf"\*\*-?({NUMBER.pattern})%?\*\*", BLOCK.sub("", page))
    assert quoted and set(quoted) <= printed
