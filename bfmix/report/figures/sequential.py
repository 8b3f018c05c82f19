"""The figures of `bfmix sequential`: traces over the sample size."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from bfmix.analyses.sequential import SequentialResult
from bfmix.inference.tables.evidence import COMPARISONS, CONTRASTS, DECISIONS, INCLUSION, MODELS
from bfmix.report.columns import without_bounds
from bfmix.report.document import Figure
from bfmix.report.figures import style
from bfmix.report.term_labels import by_set, decided_sets, mark_unidentified, relabelled, unmarked
from bfmix.spec.plan import Decision

if TYPE_CHECKING:
    import matplotlib.figure
    from matplotlib.axes import Axes

MOST_PANELS = 12
CAPTION = (
    "Each Bayes factor as the sample grows, on a log scale. Dashed lines are a decision's thresholds, and a ring marks "
    "the first look that is past one."
)


def sequential_figures(result: SequentialResult) -> list[Figure]:
    posterior = "The posterior probabilities of the models that end most probable, as the sample grows."
    models = Figure("models", "Models by sample size", posterior, (style.WIDTH, 3.2), partial(_draw_models, result))
    return [*_bayes_factor_figures(result), models]


def _bayes_factor_figures(result: SequentialResult) -> Iterator[Figure]:
    plan, full = result.plan, result.full
    on_terms = {rule.name: plan.variables.label(rule.inclusion) for rule in plan.decisions if rule.inclusion}
    on_terms |= decided_sets(plan)
    matched = [rule.name for rule in plan.decisions if rule.across == "matched"]
    on_matched = {name: on_terms.pop(name) for name in matched}
    on_pairs = {rule.name: rule.comparison for rule in plan.decisions if rule.comparison}
    on_contrasts = {rule.name: rule.contrast for rule in plan.decisions if rule.contrast}
    for name, title, table, frame, subjects in (
        ("inclusion", "Inclusion Bayes factors", INCLUSION, by_set(full["inclusion"]), on_terms),
        ("matched", "Matched Bayes factors", DECISIONS, _traces_of(full["decisions"], on_matched), on_matched),
        ("comparisons", "Comparisons", COMPARISONS, mark_unidentified(full["comparisons"], "name"), on_pairs),
        ("contrasts", "Contrasts", CONTRASTS, mark_unidentified(full["contrasts"], "label"), on_contrasts),
    ):
        defined = frame.dropna(subset="log_bf")
        groups = defined.assign(log_bf=without_bounds(defined, table, "log_bf")).groupby(table.label, sort=False)
        traces = sorted(((str(key), rows) for key, rows in groups), key=lambda t: t[0] not in subjects.values())
        if traces:
            shown = dict(traces[:MOST_PANELS])
            more = f" The first {MOST_PANELS} of {len(traces)} are shown." if len(traces) > len(shown) else ""
            size = style.WIDTH, 0.6 + 2.2 * math.ceil(len(shown) / 2)
            draw = partial(_draw_traces, result, shown, subjects)
            yield Figure(name, f"{title} by sample size", CAPTION + more, size, draw)


def _traces_of(decisions: pd.DataFrame, subjects: Mapping[str, str]) -> pd.DataFrame:
    """The traces of some decisions, named by their subjects. Decisions with the same subject share one."""
    return relabelled(decisions, subjects, "name").drop_duplicates(["participants", "name"])


def _draw_traces(
    result: SequentialResult,
    traces: Mapping[str, pd.DataFrame],
    subjects: Mapping[str, str],
    figure: "matplotlib.figure.Figure",
) -> None:
    for position, (name, rows) in enumerate(traces.items(), 1):
        axes = figure.add_subplot(math.ceil(len(traces) / 2), min(len(traces), 2), position)
        axes.plot(rows["participants"], rows["log_bf"], marker="o", markersize=2)
        for rule in result.plan.decisions:
            if subjects.get(rule.name) == unmarked(name):
                _mark(axes, rule, result.crossings.set_index("name").loc[[rule.name]].dropna(subset="participants"))
        axes.set_title(style.label(name, 45))
        axes.locator_params(axis="x", integer=True)
        style.bayes_factor_axis(axes.yaxis)
    figure.supxlabel(_sample_size(result))
    figure.supylabel("Bayes factor")


def _mark(axes: "Axes", rule: Decision, crossing: pd.DataFrame) -> None:
    for threshold in rule.support, rule.against:
        axes.axhline(math.log(threshold), color=style.ORANGE, linestyle="--", linewidth=0.8)
    for size, log_bf in zip(crossing["participants"], crossing["log_bf"], strict=True):
        axes.plot(size, log_bf, "o", markersize=9, markerfacecolor="none", color=style.ORANGE)
        box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 1}
        axes.annotate(f"N = {size:,}", (size, log_bf), (0, 8), textcoords="offset points", ha="center", bbox=box)


def _draw_models(result: SequentialResult, figure: "matplotlib.figure.Figure") -> None:
    axes = figure.subplots()
    names = result.final.models.nlargest(len(style.PALETTE), "posterior").sort_index()["name"].tolist()
    for index, name in enumerate(names):
        rows = result.full["models"][result.full["models"]["name"] == name]
        marks: dict[str, Any] = {"marker": style.marker(index), "markevery": max(len(rows) // 12, 1), "markersize": 4}
        axes.plot(rows["participants"], without_bounds(rows, MODELS, "posterior"), color=style.colour(index), **marks)
    axes.set(xlabel=_sample_size(result), ylabel="Posterior probability", ylim=(-0.03, 1.03))
    axes.locator_params(axis="x", integer=True)
    style.legend(figure, axes.lines, names, loc="outside right center")


def _sample_size(result: SequentialResult) -> str:
    return f"Sample size ({style.label(result.accrual.unit or 'rows', 40, 1)})"
