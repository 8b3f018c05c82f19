"""The interaction plots, the compressed axis of Bayes factors, and the folding of names. The data are simulated."""

import itertools
import math

import matplotlib.figure
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import bfmix
from bfmix.report import api  # noqa: F401 (it registers the documents)
from bfmix.report.api import document_of
from bfmix.report.figures import style
from bfmix.report.figures.labels import label
from bfmix.report.figures.render import render

DOSES = ["low", "mid: 2$x$", "high"]


def figures_of(result):
    return {figure.name: figure for figure in document_of(result).figures() if figure.name.startswith("term_")}


def drawn(figure):
    canvas = matplotlib.figure.Figure(layout="constrained")
    figure.draw(canvas)
    return canvas


def points(axes, marker="o"):
    return next(line for line in axes.lines if line.get_marker() == marker).get_ydata()


def bars(axes, index=0):
    return np.array([bar[:, 1] for bar in axes.collections[index].get_segments()])


@pytest.fixture(scope="module")
def rows():
    rng, count = np.random.default_rng(1), 360
    frame = pd.DataFrame({name: rng.choice(["a", "b"], count) for name in ("group", "site", "hand", "room")})
    frame = frame.assign(dose=rng.choice(DOSES, count), age=rng.uniform(20, 60, count), iq=rng.normal(100, 15, count))
    in_b = frame["group"] == "b"
    score = 2 * frame["dose"].map(DOSES.index) * in_b + 3 * (frame["site"] == "b") + frame["age"] * (0.1 + 0.2 * in_b)
    return frame.assign(score=score + rng.normal(size=count))


def spec_of(formula, factors, **more):
    return {"response": "score", "factors": factors, "models": {"full": formula, "none": "1"}, **more}


def test_means_are_pooled_draw_by_draw_and_follow_the_levels(rows):
    spec = spec_of("group*dose + site", ["group", "dose", "site"], levels={"dose": DOSES})
    result = bfmix.estimate(spec, rows, model="full")
    figure = figures_of(result)["term_group_x_dose"]
    canvas = drawn(figure)
    (axes,) = canvas.axes
    assert [" ".join(tick.get_text().split()) for tick in axes.get_xticklabels()] == DOSES
    assert [text.get_text() for text in canvas.legends[0].get_texts()] == ["a", "b"]
    for index, (group, marker) in enumerate(zip("ab", "os", strict=True)):
        cells = [[f"mean[group:dose:site, {group}:{dose}:{site}]" for site in "ab"] for dose in DOSES]
        pooled = np.array([result.draws[sites].mean(axis=1) for sites in cells])
        assert_allclose(points(axes, marker), pooled.mean(axis=1))
        assert_allclose(bars(axes, index), np.quantile(pooled, [0.025, 0.975], axis=1).T)
    assert_allclose(points(axes, "x"), rows.query("group == 'a'").groupby("dose")["score"].mean()[DOSES])
    assert "95% credible intervals, under the model full. They are pooled over site" in figure.caption
    assert b"mid: 2$x$" in render(figure, "svg")


def test_a_run_draws_its_tested_terms_given_that_they_are_present(rows):
    spec = {"response": "score", "factors": ["hand", "site"], "space": {"full": "hand + site", "always": ["site"]}}
    result = bfmix.run(spec, rows)
    (figure,) = figures_of(result).values()
    means = result.estimates.means.query("term == 'hand'")
    assert_allclose(bars(drawn(figure).axes[0]), means[["lower", "upper"]])
    assert "averaged over the models that have hand" in figure.caption


def test_slopes_are_near_least_squares_in_the_covariates_units(rows):
    result = bfmix.estimate(spec_of("group*age + site", ["group", "site"], covariates=["age"]), rows, model="full")
    (axes,) = drawn(figures_of(result)["term_group_x_age"]).axes
    in_b, age = (rows["group"] == "b").to_numpy(float), rows["age"].to_numpy()
    columns = np.column_stack([np.ones(len(rows)), in_b, age, in_b * age, (rows["site"] == "b") - 0.5])
    fit = np.linalg.lstsq(columns, rows["score"], rcond=None)[0]
    lines = [line for line in axes.lines if line.get_linewidth() > 1]
    assert len({line.get_linestyle() for line in lines}) == 2
    for group, line in enumerate(lines):
        x = line.get_xdata()
        assert_allclose(x[[0, -1]], [age.min(), age.max()])
        assert_allclose(line.get_ydata(), fit[0] + fit[1] * group + (fit[2] + fit[3] * group) * x, atol=0.1)


def test_a_second_covariate_is_held_one_sd_from_its_mean(rows):
    rows = rows.assign(score=rows["score"] + (rows["age"] - 40) * (rows["iq"] - 100) / 20)
    result = bfmix.estimate(spec_of("age*iq", [], covariates=["age", "iq"]), rows, model="full")
    (axes,) = drawn(figures_of(result)["term_age_x_iq"]).axes
    low, high = (np.polyfit(*line.get_data(), 1)[0] for line in axes.lines if line.get_linewidth() > 1)
    interaction = result.effects.set_index("term").loc["age:iq", "mean"]
    assert_allclose(high - low, 2 * rows["iq"].std(ddof=0) * interaction)


def test_probabilities_are_pooled_as_probabilities():
    rng = np.random.default_rng(2)
    rows = pd.DataFrame(itertools.product(range(20), "ab", "ab"), columns=["id", "cue", "load"])
    log_odds = rng.normal(size=20)[rows["id"]] + (rows["cue"] == "b") + 3 * (rows["load"] == "b") - 1
    rows = rows.assign(score=rng.binomial(30, expit(log_odds)), trials=30)
    spec = spec_of("cue + load + id", ["cue", "load"], random=["id"], family="binomial", out_of="trials")
    result = bfmix.estimate(spec, rows, model="full")
    (axes,) = drawn(figures_of(result)["term_cue"]).axes
    cells = [[f"probability[cue:load, {cue}:{load}, averaged]" for load in "ab"] for cue in "ab"]
    pooled = np.array([result.draws[loads].mean(axis=1) for loads in cells])
    assert_allclose(bars(axes), np.quantile(pooled, [0.025, 0.975], axis=1).T)
    assert_allclose(points(axes), rows.groupby("cue")["score"].mean() / 30, atol=0.03)


def test_a_cell_without_rows_gets_no_point(rows):
    rows = rows.query("group == 'a' or dose != 'high'")
    result = bfmix.estimate(spec_of("group*dose", ["group", "dose"]), rows, model="full")
    (axes,) = drawn(figures_of(result)["term_group_x_dose"]).axes
    assert (len(points(axes, "o")), len(points(axes, "s"))) == (3, 2)


def test_a_caption_names_the_terms_that_are_left_out(rows):
    factors = ["group", "site", "hand", "room"]
    figures = list(figures_of(bfmix.estimate(spec_of("*".join(factors), factors), rows, samples=400)).values())
    assert len(figures) == 8
    assert "There is no figure of" in figures[-1].caption


def test_a_term_with_too_many_levels_is_named_although_no_term_is_drawn(rows):
    rows = rows.assign(word=[f"w{row % 45}" for row in range(len(rows))])
    figures = document_of(bfmix.run(spec_of("word", ["word"]), rows)).figures()
    assert [figure.name for figure in figures if 'means for "word"' in figure.caption] == ["inclusion"]


def test_a_small_bayes_factor_can_be_read_beside_a_huge_one():
    logs = np.array([math.log(0.39), 259 * math.log(10)])
    axes = matplotlib.figure.Figure().subplots()
    style.compressed_bayes_factor_axis(axes, logs)
    small, one, huge = (axes.transScale + axes.transLimits).transform([[logs[0], 0], [0, 0], [logs[1], 0]])[:, 0]
    assert 0 < small < one - 0.05 < huge < 1
    ticks = dict(zip((tick.get_text() for tick in axes.get_xticklabels()), axes.get_xticks(), strict=True))
    assert {"1/3", "1", "3", "10", "1e100"} <= set(ticks)
    for text, position in ticks.items():
        assert position == pytest.approx(-math.log(float(text[2:])) if "/" in text else math.log(float(text)))


@pytest.mark.parametrize(
    ("text", "width", "lines", "expected"),
    [
        ("congruency:posture:participant", 20, 2, "congruency:posture:\nparticipant"),
        ("first_factor*second_factor", 20, 2, "first_factor*\nsecond_factor"),
        ("incongruent", 6, 2, "incongruent"),
        ("bdi.pre + reaction_time", 16, 2, "bdi.pre +\nreaction_time"),
        ("mean_reaction_time", 14, 2, "mean_reaction_\ntime"),
        ("one two three four five six seven", 16, 1, "one …six seven"),
        ("x" * 100, 30, 2, "x" * 22 + "…" + "x" * 21),
        ("", 10, 1, ""),
    ],
)
def test_names_break_between_words(text, width, lines, expected):
    assert label(text, width, lines) == expected
