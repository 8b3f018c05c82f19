"""The paragraphs of `bfmix simulate`: the design and the truth, and then how often each decision came out right."""

from collections.abc import Iterator, Sequence

import pandas as pd

from bfmix.analyses.simulate.command import SimulationResult
from bfmix.analyses.simulate.planning import MARGIN
from bfmix.report.kinds import NUMBER, counted
from bfmix.report.prose.cautions import caution_sentences, cautions
from bfmix.report.prose.methods import lock_sentence, models_and_priors
from bfmix.report.prose.phrases import MINUS, Row, capitalised, series
from bfmix.report.prose.verdicts import thresholds
from bfmix.report.simulation_axes import axis_values, design_axes, varied_axes
from bfmix.report.term_labels import decision_labels
from bfmix.report.wording import wording
from bfmix.spec.plan import Decision, Plan, Simulation
from bfmix.version import __version__

MOST_CELLS = 4  # that are described one by one; of more, the range is given
AXES = {
    "participants": "{} participants",
    "trials": "{} trials in each cell",
    "items": "{} items",
    "baseline": "a baseline probability of {}",
    "effects": "an effect of {} for {term}",
    "variances": "a variance of {} for {term}",
    "setting": "setting {} of the prior scales",
}
TRUTHS = {"h1": "Where the hypothesis was true", "h0": "Where the hypothesis was false"}


def simulation_write_up(result: SimulationResult) -> tuple[str, str]:
    plan = result.plan
    results = [
        *(sentence for rule in plan.decisions for sentence in _decision(result, rule)),
        *_planning(result),
        *_true_model(result),
        *_monte_carlo_error(result),
        *caution_sentences(cautions(result, with_doubts=True)),
    ]
    methods = [*_design(result), *models_and_priors(plan), *_settings(result), *lock_sentence(plan)]
    return " ".join(methods), " ".join(results)


def _design(result: SimulationResult) -> Iterator[str]:
    simulation, plan = result.experiment.simulation, result.plan
    yield (
        f"We simulated {counted(simulation.replications, 'data set')} for each design and truth in bfmix "
        f"{__version__} (seed {simulation.seed})."
    )
    for kind, factors in ("within", simulation.within), ("between", simulation.between):
        if factors:
            named = series(f"{name} ({levels} levels)" for name, levels in factors.items())
            yield f"We varied {named} {kind} participants."
    frame = result.cells if len(result.cells) else result.sequential
    axes = [axis for axis in design_axes(frame, "cells" if len(result.cells) else "sequential") if axis != "setting"]
    values = (_axis(simulation, axis, _either(axis_values(frame[axis].unique()))) for axis in axes)
    yield f"The data sets had {series(values, '; ')}."
    yield f"Effects were in {wording(plan).scale_units}, and variances in their square."
    if simulation.loss:
        yield f"Each trial was lost with probability {NUMBER.text(simulation.loss)}."
    if plan.recipe.aggregate:
        yield f"We analysed the {plan.recipe.aggregate} of each cell."
    if looks := simulation.sequential:
        yield (
            f"A sequential design began with {_people(simulation, f'{looks.minimum:,}')} and added {looks.step:,} at a "
            f"time, until the Bayes factor reached either threshold or there were {looks.maximum:,}."
        )


def _either(values: Sequence[str]) -> str:
    return f"{', '.join(values[:-1])} or {values[-1]}" if len(values) > 1 else values[0]


def _settings(result: SimulationResult) -> Iterator[str]:
    if result.plan.sensitivity:
        count = counted(len(result.experiment.settings), "setting")
        yield f"In place of those scales, we analysed each data set at {count} of them, which the tables list."


def _people(simulation: Simulation, count: str) -> str:
    return f"{count} participants{' per group' if simulation.between else ''}"


def _axis(simulation: Simulation, axis: str, value: str) -> str:
    kind, _, term = axis.partition(".")
    if kind == "participants":
        return _people(simulation, value)
    return AXES[kind].format(value.replace("-", MINUS), term=term)


def _cell(simulation: Simulation, row: Row, axes: Sequence[str]) -> str:
    """What sets a row apart, as in " with 40 participants and an effect of 0.3 for A"."""
    phrases = [_axis(simulation, axis, axis_values([row[axis]])[0]) for axis in axes]
    return f" with {series(phrases)}" if phrases else ""


def _percent(rate: float) -> str:
    return f"{100 * rate:.1f}%"


def _span(values: pd.Series) -> str:
    low, high = _percent(values.min()), _percent(values.max())
    return low if low == high else f"{low} to {high}"


def _planning(result: SimulationResult) -> Iterator[str]:
    simulation, frame = result.experiment.simulation, result.planning
    if simulation.target is None or frame.empty:
        return
    yield (
        f"The target was that the decision “{simulation.target.decision}” reach the right conclusion in "
        f"{100 * simulation.target.probability:g}% of studies."
    )
    if len(frame) > MOST_CELLS:
        sizes = frame["participants"].dropna()
        reached = f"A simulated sample size reached it in {len(sizes):,} of {len(frame):,} cases"
        if len(sizes):
            needed = " to ".join(dict.fromkeys(f"{size:,}" for size in (sizes.min(), sizes.max())))
            reached += f", which needed {_people(simulation, needed)}"
        yield f"{reached}."
        return
    for row in frame.to_dict("records"):
        aim = "evidence against the hypothesis" if row["outcome"] == "against" else "support"
        opening, rate = (
            f"For {aim}{_cell(simulation, row, varied_axes(frame, 'planning'))}",
            _percent(row["probability"]),
        )
        if pd.isna(row["participants"]):
            largest = _people(simulation, f"{max(simulation.participants):,}")
            yield f"{opening}, no simulated sample size reached it: {largest} gave {rate}."
            continue
        is_sure = not pd.isna(row["participants_sure"]) and row["participants_sure"] == row["participants"]
        doubt = "" if is_sure else f", which is within {MARGIN} Monte Carlo errors of the target"
        smallest = _people(simulation, f"{row['participants']:,}")
        yield f"{opening}, the smallest simulated sample that reached it was {smallest} ({rate}{doubt})."


def _decision(result: SimulationResult, rule: Decision) -> Iterator[str]:
    yield f"The decision “{rule.name}” was on {_subject(result.plan, rule)} ({thresholds(rule)})."
    simulation = result.experiment.simulation
    for table, design in ("decisions", "a fixed sample size"), ("sequential", "the sequential design"):
        frame = getattr(result, table)
        if frame.empty:
            continue
        for truth, rows in frame[frame["decision"] == rule.name].groupby("truth", sort=False, dropna=False):
            opening = f"{TRUTHS.get(truth, 'Where neither side of it was true')}, {design} gave"
            axes = varied_axes(rows, table)
            if len(rows) > MOST_CELLS:
                yield f"{opening} {_rates(simulation, rows)}, across the {len(rows):,} simulated cases."
                continue
            cells = [rows.iloc[[position]] for position in range(len(rows))]
            rates = (
                f"{_rates(simulation, cell)}{_cell(simulation, cell.to_dict('records')[0], axes)}" for cell in cells
            )
            yield f"{opening} {series(rates, '; ')}."


def _subject(plan: Plan, rule: Decision) -> str:
    if rule.inclusion is None:
        return f"the contrast “{rule.contrast}”" if rule.contrast else f"the comparison “{rule.comparison}”"
    details = decision_labels(plan)[rule.name].removeprefix(rule.name)
    return f"the inclusion of {plan.variables.label(rule.inclusion)}{details}"


def _rates(simulation: Simulation, rows: pd.DataFrame) -> str:
    text = f"support in {_span(rows['support'])} of data sets and evidence against in {_span(rows['against'])}"
    if "mean_participants" not in rows:
        return text
    sizes = dict.fromkeys(f"{size:,.1f}" for size in (rows["mean_participants"].min(), rows["mean_participants"].max()))
    return f"{text} (stopping at a mean of {_people(simulation, ' to '.join(sizes))})"


def _true_model(result: SimulationResult) -> Iterator[str]:
    if len(result.cells) and len(wins := result.cells["true_model_wins"].dropna()):
        where = "" if len(wins) == len(result.cells) else "where one candidate was the true model, "
        sentence = f"{where}the true model was the most probable in {_span(wins)} of data sets of a fixed size."
        yield capitalised(sentence)


def _monte_carlo_error(result: SimulationResult) -> Iterator[str]:
    keys = ("support_error", "against_error", "true_model_wins_error")
    frames = (result.decisions, result.sequential, result.cells)
    errors = [error for frame in frames for key in keys if key in frame for error in frame[key].dropna()]
    if errors:
        yield f"The Monte Carlo standard error of these rates was at most {100 * max(errors):.1f} percentage points."
