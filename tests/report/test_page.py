import os
import re
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import partial
from html.parser import HTMLParser
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

import bfmix

SCRIPT = "<script>alert(1)</script>"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, text):
        self.texts.append(text.strip())


@pytest.fixture
def awkward(trials):
    """Awkward labels, and 128 models."""
    long = "_a_very_long_name_for_a_condition" * 3
    rows = trials.assign(
        cond=trials["cond"].map({"easy": SCRIPT, "hard": '$x$ id="a" \x1b'}),
        age=trials["age"].map({"young": "_young", "old": "年長"}),
        **{long: ["first", "second"] * 48},
    )
    spec = {"response": "rt", "random": ["id"], "factors": ["cond", "age", long], "title": "<b>R&D</b>"}
    return bfmix.run({**spec, "space": {"full": f"id + cond*age*{long}", "rule": "all"}}, rows)


def test_the_page_is_self_contained_and_its_labels_stay_text(awkward, tmp_path, capsys):
    bfmix.save(awkward, html=tmp_path / "page.html")
    text = (tmp_path / "page.html").read_text(encoding="utf-8")
    page = Page(text)
    assert page.tags.count("svg") == 11
    assert not {"script", "b", "img"} & set(page.tags)
    for label in SCRIPT, r'$x$ id="a" \x1b', "_young", "年長", "<b>R&D</b>", awkward.dataset.sha256:
        assert label in "".join(page.texts)
    assert "\x1b" not in text
    ids = [value for name, value in page.attributes if name == "id"]
    assert len(set(ids)) == len(ids)
    links = [value for name, value in page.attributes if name in ("href", "xlink:href", "src") and value != "data:,"]
    assert {*links, *re.findall(r"url\((.*?)\)", text)} <= {f"#{name}" for name in ids}
    assert "The other 117 rows" in page.texts  # beside the best ten and the reference
    assert set(awkward.models["name"]) <= set(page.texts)
    assert capsys.readouterr().err == ""


def test_the_page_of_a_run(write_study, cli):
    write_study(where={"rt": {"above": 3.5}})
    finished = cli("run", "spec.yaml", "--html", "-")
    assert finished.out.startswith("<!DOCTYPE html>")
    headings = re.findall("<h2>(.*)</h2>", finished.out)
    assert headings[-4:] == ["Account of the rows", "Specification audit", "Provenance", "Methods and results"]
    assert "<td>Excluded because</td><td>rt was at most 3.5</td>" in finished.out
    assert finished.out == cli("run", "spec.yaml", "--html", "-").out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--html", "trials.csv"], "never overwrites"),
        (["--html", "absent/page.html"], "folder does not exist"),
        (["--figures", "trials.csv"], "is a file, not a folder"),
        (["--figures", "-"], "needs a folder"),
        (["--figures", "out", "--figure-format", "gif"], "svg, pdf or png"),
        (["--figure-format", "png"], "--figures DIR"),
    ],
)
def test_bad_destinations_are_refused_before_the_data_are_read(write_study, cli, options, message):
    folder = write_study(response="absent")
    finished = cli("run", "spec.yaml", *options)
    assert finished.status == 2
    assert message in finished.err
    assert sorted(path.name for path in folder.iterdir()) == ["spec.yaml", "trials.csv"]


def test_a_figure_does_not_replace_an_input(write_study, cli):
    folder = write_study()
    (folder / "spec.yaml").rename("models.svg")
    assert cli("run", "models.svg", "--figures", ".", "--html", "page.html").status == 2
    assert sorted(path.name for path in folder.iterdir()) == ["models.svg", "trials.csv"]


def test_drawing_libraries_are_imported_only_on_request(write_study):
    write_study()
    code = (
        "import sys, bfmix; result = bfmix.run('spec.yaml'); bfmix.save(result, json='a.json', markdown='a.md');"
        "assert not {'matplotlib', 'jinja2'} & set(sys.modules);"
        "bfmix.save(result, html='a.html'); assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@contextmanager
def serve(folder):
    """A browser lets one page measure another only if both come from the same server."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_page_fits_a_phone_and_a_desktop_in_a_browser(awkward, tmp_path):
    bfmix.save(awkward, html=tmp_path / "page.html")
    (tmp_path / "frames.html").write_text(
        """<iframe src="page.html" width="360"></iframe><iframe src="page.html" width="1280"></iframe><script>
        onload = () => { document.title = [0, 1].map(index => {
            const page = frames[index].document, root = page.documentElement;
            const seen = query => [...page.querySelectorAll(query)].filter(node => node.checkVisibility());
            const drawn = seen("svg").filter(svg => svg.getBoundingClientRect().height > 100);
            return [root.scrollWidth - root.clientWidth, drawn.length, seen("tr").length].join(" ");
        }).join(" "); };</script>"""
    )
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    with serve(tmp_path) as address:
        command = ["chromium", *flags, "--dump-dom", f"{address}/frames.html"]
        dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    measured = [int(word) for word in re.search("<title>(.*)</title>", dom)[1].split()]
    for overflow, figures, rows in measured[:3], measured[3:]:
        assert (overflow, figures) == (0, 11)
        assert 20 < rows < 60


def test_a_narrow_figure_is_not_stretched_to_the_page(trials, four_models, tmp_path):
    result = bfmix.run(four_models, trials, jobs=1)
    bfmix.save(result, html=tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    widths = dict(re.findall(r'aria-label="([^"]+)" style="--inches: ([\d.]+)"', page))
    assert float(widths["Estimated means by cond"]) == result.figures["term_cond"].get_figwidth() < 7
    assert "max-width: calc(var(--inches) * 48rem / 7)" in page


@pytest.mark.parametrize("pattern", ["raw/*.csv", "raw/**/*.csv"])
def test_the_data_line_of_a_glob_has_its_folder(write_study, cli, pattern):
    folder = write_study()
    (folder / "raw").mkdir()
    shutil.copy("trials.csv", "raw")
    assert f"<dt>Data</dt><dd>{pattern}</dd>" in cli("run", "spec.yaml", folder / pattern, "--html", "-").out
