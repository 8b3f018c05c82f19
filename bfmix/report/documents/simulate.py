"""The document of `bfmix simulate`."""

from collections.abc import Iterator

import pandas as pd

from bfmix.analyses.simulate.command import SimulationResult
from bfmix.analyses.simulate.planning import MARGIN
from bfmix.inference.planned import planned_terms
from bfmix.inference.tables.series import SETTINGS
from bfmix.inference.tables.simulation import FINDINGS, RATES, SIMULATED, STOPPING_SIZES
from bfmix.report import provenance
from bfmix.report.columns import column, shown_columns
from bfmix.report.document import Column, Document, Table, document_of
from bfmix.report.documents.simulation_json import simulation_body
from bfmix.report.figures.simulate import simulation_figures
from bfmix.report.kinds import PROBABILITY, TEXT, Kind, counted
from bfmix.report.plan import legend_table, scales_table, space_facts
from bfmix.report.prose.term_phrases import confounding_note
from bfmix.report.simulation_axes import axis_values, design_axes, varied_axes
from bfmix.report.term_labels import by_set, decision_labels, label_notes, mark_unidentified

MOST_MODEL_COLUMNS = 8
SHORT_NAME = 10  # characters; longer names are numbered in headings
RATE_COLUMNS = shown_columns(RATES, truth=Kind(str.upper, numeric=False))
MISLEADING = "Misleading is support when H0 is true, or evidence against when H1 is."

BINOMIAL_UNITS = "as successes and failures. Effects and variances are in log odds, about the baseline probability"


@document_of.register
def document(result: SimulationResult) -> Document:
    plan = result.plan
    models = pd.DataFrame(
        [(model.name, [plan.variables.label(t) for t in plan.variables.sorted(model.terms)]) for model in plan.models],
        columns=["name", "terms"],
    )
    tables = (
        _planning_table(result),
        *_decision_tables(result),
        *_sequential_tables(result),
        *_evidence_tables(result),
        _models_table(result),
        legend_table(plan, models),
        _settings_table(result),
        scales_table(planned_terms(plan), "The spec's own prior scales" if plan.sensitivity else "Prior scales"),
        *(Table(getattr(result, name), name) for name in SIMULATED),
    )
    units = BINOMIAL_UNITS if plan.recipe.is_binomial else "with a residual SD of 1"
    return Document(
        plan.title or f"Simulation of {plan.recipe.response}",
        (*_facts(result), *space_facts(plan), *provenance.lock_facts(plan)),
        tables,
        provenance.payload("simulate", plan, None, result.warnings, **simulation_body(result)),
        (
            f"All data are simulated, {units}. The files give each value's Monte Carlo error.",
            *confounding_note(plan, result.inclusion),
        ),
        result.warnings,
        figures=lambda: simulation_figures(result),
        write_up=lambda: _write_up(result),
    )


def _facts(result: SimulationResult) -> Iterator[tuple[str, str]]:
    experiment = result.experiment
    simulation = experiment.simulation
    size = f"{counted(len(experiment.cells), 'cell')} x {counted(simulation.replications, 'data set')}"
    if len(experiment.settings) > 1:
        size += f" x {counted(len(experiment.settings), 'setting')}"
    yield "Study", f"{size}; seed {simulation.seed}"
    for label, factors in ("Within", simulation.within), ("Between", simulation.between):
        if factors:
            yield label, ", ".join(f"{name} ({levels} levels)" for name, levels in factors.items())
    group = " in each between-participants cell" if simulation.between else ""
    if simulation.participants:
        yield "N", f"{', '.join(map(str, simulation.participants))} participants{group}"
    if looks := simulation.sequential:
        yield "Sequential", f"N from {looks.minimum:,} to {looks.maximum:,} in steps of {looks.step:,}{group}"
    frame = result.cells if len(result.cells) else result.sequential
    for axis in design_axes(frame, "cells"):
        if axis not in ("participants", "setting"):
            kind, _, term = axis.partition(".")
            values = ", ".join(axis_values(frame[axis].unique()))
            yield (kind[:-1].capitalize(), f"{term}: {values}") if term else (kind.capitalize(), values)
    if simulation.loss:
        yield "Loss", f"{100 * simulation.loss:g}% of trials, at random"


def _design_columns(frame: pd.DataFrame, table: str) -> list[Column]:
    """The axes that vary. An effect with a pattern of means among its values is text."""
    return [
        column(SIMULATED[table], axis, kind=None if frame[axis].dtype.kind in "if" else TEXT)
        for axis in varied_axes(frame, table)
    ]


def _error_note(frame: pd.DataFrame, table: str, *keys: str) -> tuple[str, ...]:
    largest = pd.concat([frame[FINDINGS[table][key].error] for key in keys]).astype(float).max()
    return () if pd.isna(largest) else (f"Monte Carlo standard errors are at most {largest:.2g}.",)


def _settings_table(result: SimulationResult) -> Table:
    scales = result.scales
    varied = tuple(column(SETTINGS, key) for key in scales.columns if scales[key].nunique() > 1)
    return Table(scales, "settings", "Settings", varied, long=True)


def _models_table(result: SimulationResult) -> Table:
    names = [model.name for model in result.plan.models]
    posterior = result.models["mean_posterior"].to_numpy(float).reshape(-1, len(names))
    key = []
    if len(names) <= MOST_MODEL_COLUMNS:
        short = {name: name if max(map(len, names)) <= SHORT_NAME else f"#{k}" for k, name in enumerate(names, 1)}
        shown = {f"model {name}": values for name, values in zip(names, posterior.T, strict=True)}
        shown["true_model"] = result.cells["true_model"].map(short).to_numpy()
        columns = [Column(f"model {name}", short[name], PROBABILITY) for name in names]
        key = [f"{label} is {name}." for name, label in short.items() if label != name]
    else:
        shown = {"best": pd.Series(names).to_numpy()[posterior.argmax(axis=1)], "posterior": posterior.max(axis=1)}
        columns = [Column("best", "Most probable", TEXT), Column("posterior", "Posterior", PROBABILITY)]
    columns += shown_columns(FINDINGS["cells"])
    notes = (
        *key,
        "Wins is how often the true model is the most probable.",
        *_error_note(result.models, "models", "mean_posterior", "wins"),
    )
    frame, title = result.cells.assign(**shown), "Mean posterior probabilities"
    return Table(frame, None, title, (*_design_columns(frame, "cells"), *columns), notes, long=True)


def _evidence_tables(result: SimulationResult) -> Iterator[Table]:
    for frame, table, key, title in (
        (by_set(result.inclusion), "inclusion", "term", "inclusion"),
        (mark_unidentified(result.comparisons, "name"), "comparisons", "name", "comparison"),
    ):
        for name, rows in frame.groupby(key, sort=False):
            heading = f"Quantiles of the {title} Bayes factor: {name!s}"
            columns = *_design_columns(rows, table), *shown_columns(FINDINGS[table])
            yield Table(rows, None, heading, columns, label_notes(rows), long=True)


def _by_decision(result: SimulationResult, frame: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    labels = decision_labels(result.plan)
    for rule in result.plan.decisions:
        yield (
            f"{labels[rule.name]} (support at {rule.support:.4g}, against at {rule.against:.4g})",
            frame[frame["decision"] == rule.name],
        )


def _decision_tables(result: SimulationResult) -> Iterator[Table]:
    for name, rows in _by_decision(result, result.decisions):
        notes = MISLEADING, *_error_note(rows, "decisions", "support", "inconclusive", "against")
        yield Table(
            rows,
            None,
            f"Rates of the decision {name}",
            (*_design_columns(rows, "decisions"), *RATE_COLUMNS),
            notes,
            long=True,
        )


def _planning_table(result: SimulationResult) -> Table:
    frame, target = result.planning, result.experiment.simulation.target
    if target is None:
        return Table(frame)
    columns = (*_design_columns(frame, "planning"), *shown_columns(FINDINGS["planning"]))
    notes = [f"At Sure N the probability is at least {MARGIN} Monte Carlo errors above the target."]
    if frame["participants"].isna().any():
        notes.append("Where no simulated N reaches the target, the probability is that of the largest.")
    title = (
        f"Sample size to settle {decision_labels(result.plan)[target.decision]} with probability {target.probability:g}"
    )
    return Table(frame, None, title, columns, tuple(notes), long=True)


def _sequential_tables(result: SimulationResult) -> Iterator[Table]:
    stops = shown_columns(STOPPING_SIZES, mean_participants=Kind("{:,.1f}".format))
    for name, rows in _by_decision(result, result.sequential):
        design = _design_columns(rows, "sequential")
        notes = (
            f"Neither means that the maximum was reached. {MISLEADING}",
            *_error_note(rows, "sequential", "support", "against"),
        )
        yield Table(rows, None, f"Sequential design: rates of {name}", (*design, *RATE_COLUMNS), notes, long=True)
        yield Table(rows, None, f"Sequential design: N at stopping for {name}", (*design, *stops), long=True)


def _write_up(result: SimulationResult) -> tuple[str, str]:
    from bfmix.report.prose.simulate import simulation_write_up  # only reports pay for this import

    return simulation_write_up(result)
