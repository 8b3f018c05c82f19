"""What each figure plots, read back from Matplotlib and compared with the result's DataFrames.

The study is that of the snapshots, whose values all differ. The figures of the raw data are in test_figures.py.
"""

import math
from pathlib import Path

import matplotlib.figure
import numpy as np
import pytest
from numpy.testing import assert_allclose

import bfmix
from bfmix.report import api  # noqa: F401 (it registers the documents)
from bfmix.report.api import document_of

STUDY = Path(__file__).parents[1] / "snapshots" / "study"
OUTCOMES = ["support", "inconclusive", "against"]


def drawn(result, name):
    (figure,) = [figure for figure in document_of(result).figures() if figure.name == name]
    canvas = matplotlib.figure.Figure(layout="constrained")
    figure.draw(canvas)
    return canvas


def texts(labels):
    return [label.get_text() for label in labels]


def rows_of(axes):
    """The names of the rows, which stand at y = 0, 1, ..."""
    assert list(axes.get_yticks()) == list(range(len(axes.get_yticks())))
    return texts(axes.get_yticklabels())


def marked(axes, marker):
    """The first line that has this marker."""
    return next(line for line in axes.lines if line.get_marker() == marker)


def assert_points(line, x, y):
    assert_allclose(line.get_xydata(), np.column_stack([x, y]).astype(float))


def colour_of(artist):
    is_line = hasattr(artist, "get_xydata")
    return matplotlib.colors.to_hex(artist.get_color() if is_line else artist.get_facecolor())


def named(canvas, artists):
    """The artists by the name that the legend gives to their colour, which is how a reader finds them."""
    (legend,) = canvas.legends
    names = dict(zip(map(colour_of, legend.legend_handles), texts(legend.get_texts()), strict=True))
    groups = {name: [] for name in names.values()}
    for artist in artists:
        if colour_of(artist) in names:
            groups[names[colour_of(artist)]].append(artist)
    return groups


@pytest.fixture(scope="module")
def run():
    return bfmix.run(STUDY / "spec.yaml")


@pytest.fixture(scope="module")
def estimate():
    return bfmix.estimate(STUDY / "spec.yaml")


@pytest.fixture(scope="module")
def sequential():
    return bfmix.sequential(STUDY / "spec.yaml", step=2)


@pytest.fixture(scope="module")
def simulation():
    return bfmix.simulate(STUDY / "planning.yaml")


def test_model_probabilities(run):
    canvas = drawn(run, "models")
    (axes,) = canvas.axes
    models, bars = run.models.set_index("name").loc[rows_of(axes)], named(canvas, axes.patches)
    assert len(models) == len(run.models)
    assert_allclose([bar.get_width() for bar in bars["Prior"]], models["prior"])
    assert_allclose([bar.get_width() for bar in bars["Posterior"]], models["posterior"])
    assert texts(axes.texts) == [f"{value:.3f}" for value in models["posterior"]]


def test_inclusion_bayes_factors(run):
    canvas = drawn(run, "inclusion")
    axes, inclusion = canvas.axes[0], run.inclusion
    stems, dots, *_ = axes.collections
    assert rows_of(axes) == inclusion["term"].tolist()
    assert_allclose(dots.get_offsets(), np.column_stack([inclusion["log_bf"], range(3)]))
    assert_allclose([stem[:, 0] for stem in stems.get_segments()], [(0, value) for value in inclusion["log_bf"]])
    assert_points(marked(axes, "D"), inclusion["log_bf_matched"], range(3))
    (legend,) = canvas.legends
    assert [handle.get_marker() for handle in legend.legend_handles] == ["o", "D"]
    assert texts(legend.get_texts()) == ["All models", "Matched models"]
    assert rows_of(axes.child_axes[0]) == [f"{math.exp(value):.3g}" for value in inclusion["log_bf"]]


def test_sensitivity_curves():
    result = bfmix.sensitivity(STUDY / "spec.yaml")
    curves = {f"Inclusion of {term}": rows for term, rows in result.inclusion.groupby("term")}
    curves |= {f"Comparison: {name}": rows for name, rows in result.comparisons.groupby("name")}
    curves["Contrast: cost"] = result.contrasts
    panels = {axes.get_title("left"): axes for axes in drawn(result, "sensitivity").axes}
    assert set(panels) == set(curves)
    for title, axes in panels.items():
        assert_points(marked(axes, "o"), [0.25, 0.5, 1], curves[title]["log_bf"])


@pytest.mark.parametrize("name", ["effects", "contrasts"])
def test_intervals(estimate, name):
    (axes,) = drawn(estimate, name).axes
    table = getattr(estimate, name)
    assert_points(marked(axes, "o"), table["mean"], range(len(table)))
    assert_allclose([bar[:, 0] for bar in axes.collections[0].get_segments()], table[["lower", "upper"]])
    for label, level in zip(rows_of(axes), table["level"], strict=True):
        assert "".join(label.split()).endswith("".join((level or "").split()))


def test_individual_estimates(estimate):
    canvas = drawn(estimate, "individuals")
    (axes,) = canvas.axes
    people, lines = estimate.individuals.sort_values("observed"), named(canvas, axes.lines)
    assert_points(*lines["Observed"], range(1, 13), people["observed"])
    assert_points(*lines["Shrunken"], range(1, 13), people["mean"])
    assert_allclose([bar[:, 1] for bar in axes.collections[0].get_segments()], people[["lower", "upper"]])


def test_residuals(estimate):
    left, right = drawn(estimate, "residuals").axes
    quantiles, bins = estimate.residuals.quantiles, estimate.residuals.bins
    assert_points(marked(left, "o"), quantiles["normal"], quantiles["residual"])
    assert_points(marked(right, "o"), bins["fitted"], bins["mean"])
    spans = np.column_stack([bins["mean"] - bins["sd"], bins["mean"] + bins["sd"]])
    assert_allclose([bar[:, 1] for bar in right.collections[0].get_segments()], spans)


@pytest.mark.parametrize(
    ("name", "key", "thresholds"),
    [("inclusion", "term", {"cond": [3, 1 / 4]}), ("comparisons", "name", {"interplay": [10, 1 / 6]})],
)
def test_sequential_bayes_factors(sequential, name, key, thresholds):
    traces = dict(list(getattr(sequential, name).groupby(key)))
    panels = {axes.get_title(): axes for axes in drawn(sequential, name).axes}
    assert set(panels) == set(traces)
    for title, axes in panels.items():
        assert_points(axes.lines[0], traces[title]["participants"], traces[title]["log_bf"])
        dashed = [line.get_ydata()[0] for line in axes.lines if line.get_linestyle() == "--"]
        assert_allclose(np.exp(dashed), thresholds.get(title, []))
        rings = [line for line in axes.lines if line.get_markerfacecolor() == "none"]
        assert len(rings) == (1 if title == "cond" else 0)  # only this one passes a threshold, at the last look
        for ring in rings:
            assert_points(ring, [12], traces[title]["log_bf"].tail(1))


def test_sequential_model_probabilities(sequential):
    canvas = drawn(sequential, "models")
    lines = named(canvas, canvas.axes[0].lines)
    for name, rows in sequential.models.groupby("name"):
        assert_points(*lines[name], rows["participants"], rows["posterior"])


def by_effect(canvas, frame):
    """Each panel, with the rows of the true effect that its title names."""
    assert len(canvas.axes) == 2
    return [(axes, frame[frame["effects.cond"] == float(axes.get_title().split("=")[1])]) for axes in canvas.axes]


def test_simulated_model_probabilities(simulation):
    canvas = drawn(simulation, "posterior")
    for axes, cells in by_effect(canvas, simulation.models):
        true_model = "effect" if cells["effects.cond"].iloc[0] else "none"
        for name, rows in cells.groupby("model"):
            thin, bold = named(canvas, axes.lines)[name]
            assert_points(thin, rows["participants"], rows["mean_posterior"])
            assert np.isfinite(bold.get_ydata()).all() == (name == true_model)


def test_simulated_bayes_factors(simulation):
    canvas = drawn(simulation, "bayes_factors")
    frames = {"any": simulation.comparisons, "inclusion of cond": simulation.inclusion}
    panels = np.reshape(canvas.axes, (2, 2))
    for row in panels:
        frame = frames[row[-1].get_ylabel()]
        for axes, top in zip(row, panels[0], strict=True):
            rows = frame[frame["participants"] == int(top.get_title().split("=")[1])]
            assert_points(axes.lines[0], rows["effects.cond"], rows["mean_log_bf"])


def test_simulated_rates(simulation):
    canvas = drawn(simulation, "rates_1")
    for axes, rows in by_effect(canvas, simulation.decisions):
        lines = named(canvas, axes.lines)
        for outcome, bars in zip(OUTCOMES, axes.collections, strict=True):
            assert_points(*lines[outcome], rows["participants"], rows[outcome])
            rate, error = rows[outcome], rows[f"{outcome}_error"]
            assert_allclose([bar[:, 1] for bar in bars.get_segments()], np.column_stack([rate - error, rate + error]))
        assert [line.get_ydata()[0] for line in axes.lines if line.get_linestyle() == "--"] == [0.5]


def test_simulated_stopping_sizes(simulation):
    canvas = drawn(simulation, "stopping_1")
    for axes, rows in by_effect(canvas, simulation.stopping):
        bars = named(canvas, axes.patches)
        for outcome in OUTCOMES:
            assert_allclose([bar.get_height() for bar in bars[outcome]], rows[outcome], atol=1e-12)
            assert_allclose([bar.get_center()[0] for bar in bars[outcome]], rows["participants"])


def test_batch():
    result = bfmix.batch(STUDY / "spec.yaml", by="lab")
    rows = result.results.query("kind in ['inclusion', 'comparison']")
    for number, (name, labs) in enumerate(rows.groupby("name", sort=False), 1):
        (axes,) = drawn(result, f"batch-{number}").axes
        assert axes.get_xlabel().endswith(f" {name}: Bayes factor")
        assert rows_of(axes) == ["lab north", "lab south"] == [f"lab {lab}" for lab in labs["group"]]
        assert_points(marked(axes, "o"), labs["log_bf"], [0, 1])
