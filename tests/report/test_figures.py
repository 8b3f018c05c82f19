import math
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import matplotlib
import matplotlib.figure
import numpy as np
import pandas as pd
import pytest

import bfmix
from bfmix.report.document import Figure
from bfmix.report.figures import style
from bfmix.report.figures.render import render
from bfmix.report.figures.run import run_figures
from bfmix.report.figures.sensitivity import sensitivity_figures


def panels(figures, name):
    (figure,) = [figure for figure in figures if figure.name == name]
    canvas = matplotlib.figure.Figure(layout="constrained")
    figure.draw(canvas)
    return canvas.axes


def labelled(text):
    def draw(figure):
        axes = figure.subplots()
        style.legend(axes, axes.plot([1, 100], [0, 1]), [text])
        axes.set(xscale="log", title=text)

    return Figure("labels", "Labels", "", (3, 2), draw)


@pytest.mark.parametrize(("file_format", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF"), ("png", b"\x89PNG")])
def test_the_bytes_depend_on_neither_the_date_nor_the_users_settings(file_format, start, monkeypatch):
    first = render(labelled("a"), file_format)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    with matplotlib.rc_context({"font.size": 30, "lines.linewidth": 9}):
        before = dict(matplotlib.rcParams.copy())
        assert render(labelled("a"), file_format) == first
        assert dict(matplotlib.rcParams.copy()) == before
    assert first.startswith(start)


def test_threads_get_the_same_bytes_and_leave_the_settings_alone():
    expected, before = render(labelled("a"), "svg"), dict(matplotlib.rcParams.copy())
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(render, [labelled("a")] * 8, ["svg"] * 8)) == {expected}
    assert dict(matplotlib.rcParams.copy()) == before


def test_labels_stay_text():
    texts = [text.strip() for text in ElementTree.fromstring(render(labelled("_$\\x$<i>\x07"), "svg")).itertext()]
    assert texts.count(r"_$\x$<i>\x07") == 2
    assert {"1", "10", "100"} <= set(texts)


def test_missing_glyphs_give_one_warning(capsys):
    render(labelled("\U00013000\U00013001"), "png")
    assert capsys.readouterr().err.count("\n") == 1


@pytest.mark.parametrize(("low", "high"), [(-1.25, 1.25), (-3, 4), (-1.25, 9), (-30, 2), (-50, 987), (-4e6, 2e5)])
def test_ticks_stand_at_the_logs_of_their_labels(low, high):
    ticks = style.bayes_factor_ticks(low, high)
    assert 3 <= len(ticks) <= 8
    for position, text in ticks.items():
        plain = text.replace(",", "")
        size = int(plain[2:]) * math.log(10) if "e" in plain else math.log(float(plain.removeprefix("1/")))
        assert position == pytest.approx(-size if "/" in plain else size)
        assert low <= position <= high


def test_means_and_effects_are_those_of_the_data(trials, four_models):
    rows = trials.drop(index=[0, 1, 13])
    figures = run_figures(bfmix.run(four_models, rows, tolerance=0.05))
    means = rows.pivot_table("rt", "id", "cond")
    *people, average = panels(figures, "cell_means")[0].lines
    assert np.allclose([line.get_ydata() for line in people], means)
    assert np.allclose(average.get_ydata(), means.mean())
    (axes,) = panels(figures, "individual_effects")
    assert axes.get_title() == "cond\nhard \N{MINUS SIGN} easy"
    assert np.allclose(axes.lines[-1].get_ydata(), np.sort(means["hard"] - means["easy"]))


def test_slopes_are_least_squares(trials):
    rows = trials.assign(x=np.random.default_rng(2).normal(size=len(trials)))
    spec = {"response": "rt", "random": ["id"], "covariates": ["x"], "models": {"a": "id", "b": "id + x"}}
    figures = run_figures(bfmix.run(spec, rows, tolerance=0.05))
    slopes = sorted(np.polyfit(own["x"], own["rt"], 1)[0] for _, own in rows.groupby("id"))
    assert np.allclose(panels(figures, "individual_effects")[0].lines[-1].get_ydata(), slopes)
    x, y = panels(figures, "covariates")[0].lines[-1].get_data()
    assert np.allclose(y, np.polyval(np.polyfit(rows["x"], rows["rt"], 1), x))


def test_thousands_of_people_give_small_files(four_models, tmp_path):
    person, cond, _ = np.indices((3000, 2, 2)).reshape(3, -1)
    rows = pd.DataFrame({"id": person, "cond": cond, "rt": cond + np.random.default_rng(3).normal(size=len(cond))})
    result = bfmix.run(four_models, rows)
    assert result.inclusion["log_bf"].max() > 710  # beyond a float
    bfmix.save(result, figures=tmp_path / "new")
    sizes = {path.name: path.stat().st_size for path in (tmp_path / "new").glob("[!.]*")}
    assert set(sizes) == {"models.svg", "inclusion.svg", "term_cond.svg", "cell_means.svg", "individual_effects.svg"}
    assert max(sizes.values()) < 300_000


def test_the_bold_curve_holds_the_other_scales_at_the_specs(trials, four_models):
    grid = {"random": [0.25, 1, 2], "terms": {"cond": [1, 0.25]}}
    four_models["scales"] = {"random": 1}
    result = bfmix.sensitivity({**four_models, "sensitivity": grid}, trials)
    axes = panels(sensitivity_figures(result), "sensitivity")
    assert [each.get_xlabel() for each in axes[-2:]] == ["Scale of random terms", "Scale of cond"]
    (bold,) = [line for line in axes[1].lines if line.get_marker() == "o"]
    expected = [bfmix.run(four_models, trials, scales={"cond": r}).inclusion["log_bf"][0] for r in (0.25, 1)]
    assert list(bold.get_xdata()) == [0.25, 1]
    assert np.allclose(bold.get_ydata(), expected)


def test_individual_effects_take_the_direction_of_a_contrast(four_models, trials):
    contrasts = {"ease": {"factor": "cond", "weights": {"easy": 1, "hard": -1}}}
    (axes,) = panels(run_figures(bfmix.run({**four_models, "contrasts": contrasts}, trials)), "individual_effects")
    means = trials.groupby(["id", "cond"])["rt"].mean().unstack()
    assert axes.get_title().endswith("easy \N{MINUS SIGN} hard")
    assert np.allclose(axes.lines[-1].get_ydata(), sorted(means["easy"] - means["hard"]))
