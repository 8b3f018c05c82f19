import re

import matplotlib.figure

import bfmix


def test_a_result_displays_its_tables_and_styles_nothing_else(trials):
    frame = trials.assign(cond=trials["cond"].map({"easy": "<b>easy</b>", "hard": "hard"}))
    result = bfmix.run(bfmix.init(frame), frame)
    shown = result._repr_html_()
    assert shown.startswith('<div class="bfmix-result') and "<table>" in shown and "<b>" not in shown
    assert all(f">{term}</td>" in shown for term in result.inclusion["term"])
    style = shown.partition("<style>")[2].partition("</style>")[0]
    selectors = ",".join(re.findall(r"(.*)\{", style)).split(",")
    assert all(selector.strip().startswith(".bfmix-result ") for selector in selectors)


def test_figures_and_paragraphs_are_those_of_the_files(write_study, tmp_path):
    write_study()
    result = bfmix.run("spec.yaml")
    bfmix.save(result, figures=tmp_path / "figures", markdown=tmp_path / "report.md")
    assert set(result.figures) == {path.stem for path in (tmp_path / "figures").glob("*.svg")}
    figure = result.figures["models"]
    assert isinstance(figure, matplotlib.figure.Figure) and figure is result.figures["models"]
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert result.paragraphs[0] in (tmp_path / "report.md").read_text(encoding="utf-8")


def test_a_result_without_figures_still_displays(write_study):
    write_study()
    result = bfmix.check("spec.yaml")
    assert "<table>" in result._repr_html_()
    assert (result.figures, result.paragraphs) == ({}, [])
