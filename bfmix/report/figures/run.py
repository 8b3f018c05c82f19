"""The figures of `bfmix run`."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bfmix.inference.analysis import RunResult
from bfmix.inference.tables.evidence import INCLUSION
from bfmix.report.columns import column, without_bounds
from bfmix.report.document import DEFAULT_TOP, SHORT_TABLE, Figure
from bfmix.report.figures import style
from bfmix.report.figures.observed import observed_figures
from bfmix.report.figures.terms import noting_left_out, term_figures
from bfmix.report.kinds import PROBABILITY, bounded, counted
from bfmix.report.prose.term_phrases import confounding_note
from bfmix.report.term_labels import by_set, label_notes

if TYPE_CHECKING:
    import matplotlib.figure


def run_figures(result: RunResult) -> list[Figure]:
    inclusion = by_set(result.full["inclusion"]).dropna(subset="log_bf")
    figures = [_models_figure(result.full["models"])]
    if not inclusion.empty:
        figures.append(_inclusion_figure(inclusion, confounding_note(result.plan, result.full["inclusion"])))
    if result.estimates:
        profiles = result.estimates.profiles
        figures = noting_left_out([*figures, *term_figures(result.plan, profiles)], profiles)
    return [*figures, *observed_figures(result.plan, result.dataset)]


def _models_figure(models: pd.DataFrame) -> Figure:
    ranked = models.sort_values(["posterior", "log_bf"], ascending=False, kind="stable")
    ranked = ranked[["name", "prior", "posterior", "bound_posterior"]]
    bars = list(ranked.itertuples(index=False, name=None))
    caption = "Each model's probability before and after seeing the data."
    if ranked["bound_posterior"].notna().any():
        caption += " A hollow bar is only a bound."
    if len(bars) > SHORT_TABLE:
        rest = ranked.iloc[DEFAULT_TOP:]
        bound = "unknown" if rest["bound_posterior"].notna().any() else None
        bars[DEFAULT_TOP:] = [(counted(len(rest), "other model"), rest["prior"].sum(), rest["posterior"].sum(), bound)]
        caption += " The last bars sum over the less probable models."
    names, prior, posterior, bounds = zip(*bars, strict=True)

    def draw(figure: "matplotlib.figure.Figure") -> None:
        axes, rows = figure.subplots(), np.arange(len(bars))
        before = axes.barh(rows - 0.2, prior, 0.36, color=style.GREY, alpha=0.55)
        fills = ["white" if isinstance(bound, str) else style.BLUE for bound in bounds]
        after = axes.barh(rows + 0.2, posterior, 0.36, color=fills, edgecolor=style.BLUE, linewidth=0.6)
        axes.bar_label(after, list(map(bounded, map(PROBABILITY.text, posterior), bounds)), padding=3, fontsize=8)
        style.row_labels(axes, names)
        axes.set(xlabel="Probability", xlim=(0, 1.12 * max(*prior, *posterior)))
        axes.grid(axis="x")
        solid = after[fills.index(style.BLUE) if style.BLUE in fills else 0]
        style.legend(figure, [before[0], solid], ["Prior", "Posterior"], loc="outside upper right", ncols=2)

    return Figure("models", "Model probabilities", caption, style.rows_size(names, 0.38), draw)


def _inclusion_figure(inclusion: pd.DataFrame, notes: tuple[str, ...]) -> Figure:
    caption = (
        "Inclusion Bayes factors on a logarithmic axis. To the right of 1 the data favour the models with the term, "
        "and to the left those without it."
    )
    if _needs_compression(inclusion):
        caption += " The axis is compressed away from 1, so that small Bayes factors can be read beside huge ones."
    caption = " ".join([caption, *label_notes(inclusion), *notes])
    size = style.rows_size(inclusion["term"].tolist())
    return Figure("inclusion", "Inclusion Bayes factors", caption, size, partial(_draw_inclusion, inclusion))


def _plotted_logs(inclusion: pd.DataFrame) -> np.ndarray:
    logs = np.concatenate([inclusion["log_bf"], without_bounds(inclusion, INCLUSION, "log_bf_matched")]).astype(float)
    return logs[np.isfinite(logs)]


def _needs_compression(inclusion: pd.DataFrame) -> bool:
    return bool(np.ptp([0, *_plotted_logs(inclusion)]) > style.LONGEST_PLAIN_AXIS)


def _draw_inclusion(inclusion: pd.DataFrame, figure: "matplotlib.figure.Figure") -> None:
    axes, rows = figure.subplots(), np.arange(len(inclusion))
    log_bf, matched = (
        inclusion["log_bf"].to_numpy(),
        without_bounds(inclusion, INCLUSION, "log_bf_matched").to_numpy(),
    )
    colours = np.where(log_bf > 0, style.BLUE, style.ORANGE).tolist()
    axes.hlines(rows, 0, log_bf, colours, linewidth=1.5)
    for marker, chosen in (
        ("o", inclusion["bound"].isna()),
        ("<", inclusion["bound"] == "upper"),
        (">", inclusion["bound"] == "lower"),
    ):
        axes.scatter(log_bf[chosen], rows[chosen], 30, np.array(colours)[chosen].tolist(), marker=marker, zorder=3)
    if (np.abs(matched - log_bf) > 0.01).any():
        rings = axes.plot(matched, rows, "D", markersize=7, color=style.INK, fillstyle="none", markeredgewidth=0.7)
        dots = axes.plot([], [], "o", color=style.INK)
        style.legend(figure, dots + rings, ["All models", "Matched models"], loc="outside upper right", ncols=2)
    style.row_labels(axes, inclusion["term"].tolist())
    if _needs_compression(inclusion):
        style.compressed_bayes_factor_axis(axes, _plotted_logs(inclusion))
    else:
        style.bayes_factor_axis(axes.xaxis, most=6)
    axes.set_xlabel("Inclusion Bayes factor")
    axes.grid(axis="x")
    values = axes.secondary_yaxis("right")
    flags = np.where(inclusion["imprecise"], " !", "")
    texts = column(INCLUSION, "log_bf").texts(inclusion)
    values.set_yticks(rows, [text + flag for text, flag in zip(texts, flags, strict=True)])
    values.tick_params(length=0)
    values.spines["right"].set_visible(False)
