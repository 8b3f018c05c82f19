"""A Monte Carlo study of a spec's models, for studying the method or for planning a sample size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd

from bfmix.analyses.simulate.contrasts import decided_lines, numbering_warnings, with_decided_contrasts
from bfmix.analyses.simulate.crossing import Cell, check_size, cross_cells
from bfmix.analyses.simulate.evidence import layout, stated_labels
from bfmix.analyses.simulate.generator import Study, generate
from bfmix.analyses.simulate.planning import plan_sizes
from bfmix.analyses.simulate.tables import Tables
from bfmix.analyses.simulate.work import pieces, work
from bfmix.errors import Place, SpecError, listing
from bfmix.inference.analysis import setup_warnings
from bfmix.inference.audit import data_warnings
from bfmix.inference.contrasts.placement import hypothesised_contrasts
from bfmix.inference.fitting import Fitter
from bfmix.inference.hypotheses import Hypotheses
from bfmix.inference.identification import require_identified_decisions, unidentified_terms
from bfmix.inference.inputs import ScaleOverrides, SpecSource, open_plan
from bfmix.inference.journal import Journal, journal_key
from bfmix.inference.result import Result
from bfmix.inference.scale_grid import scales_frame
from bfmix.inference.status import Status
from bfmix.inference.watcher import PYTHON, Watcher, command
from bfmix.parallel import map_tasks
from bfmix.spec.grid import override_warnings, sensitivity_settings
from bfmix.spec.plan import Plan, Simulation
from bfmix.spec.resolved import resolved_spec


@dataclass(frozen=True, eq=False, repr=False)
class Experiment:
    """A simulation that is ready to run. Cells and settings are numbered from 1 in the results."""

    plan: Plan
    simulation: Simulation
    cells: Sequence[Cell]
    settings: Sequence[Plan]

    @property
    def data_sets(self) -> int:
        return len(self.cells) * self.simulation.replications

    def data(self, cell: int, replication: int = 1) -> pd.DataFrame:
        """One of the data sets that the simulation analyses."""
        if not (1 <= cell <= len(self.cells) and replication >= 1):
            raise SpecError(f"cells are numbered from 1 to {len(self.cells):,}, and replications from 1.")
        recipe, study = self.plan.recipe, self.cells[cell - 1].study
        rows = generate(study, self.simulation.seed, replication - 1, recipe.response)
        # Named levels and a binomial response are written as the spec reads them.
        for name, count in study.factors.items():
            if value_of := {label: value for value, label in stated_labels(self.plan, name, count).items()}:
                rows[name] = np.array(list(value_of.values()), object)[rows[name] - 1]
        if recipe.success:
            rows[recipe.response] = np.where(rows[recipe.response], recipe.success, f"not {recipe.success}")
        if recipe.out_of:
            rows[recipe.out_of] = 1
        return rows


@dataclass(frozen=True, eq=False, repr=False)
class SimulationResult(Result):
    """Each table has a row for each cell and setting, and for each model, term or decision."""

    experiment: Experiment
    cells: pd.DataFrame
    models: pd.DataFrame
    inclusion: pd.DataFrame
    comparisons: pd.DataFrame
    decisions: pd.DataFrame
    sequential: pd.DataFrame
    stopping: pd.DataFrame
    planning: pd.DataFrame
    imprecise: int  # data sets in which a Bayes factor missed the tolerance
    resumed: int  # data sets that an earlier run had finished

    @property
    def scales(self) -> pd.DataFrame:
        return scales_frame(self.experiment.settings)

    @property
    def status(self) -> Status:
        return Status.IMPRECISE if self.imprecise else Status.DONE

    def data(self, cell: int, replication: int = 1) -> pd.DataFrame:
        """One of the data sets that were analysed."""
        return self.experiment.data(cell, replication)

    def doubts(self) -> tuple[str, ...]:
        return tuple(_numerical_warnings(self.plan, self.imprecise))

    def __repr__(self) -> str:
        return f"<bfmix simulation of {len(self.experiment.cells):,} cells: see .cells, .models, .decisions, .planning>"


@command
def simulate(
    spec: SpecSource,
    *,
    scales: ScaleOverrides = (),
    tolerance: float | None = None,
    locked: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    journal: str | Path | Journal | None = None,
    watcher: Watcher = PYTHON,
) -> SimulationResult:
    """Run the study under a spec's `simulate`, at each setting under its `sensitivity`.

    `scheduler` is the address of a Dask cluster. `journal` is a file that keeps finished work, and from which a
    second call resumes.
    """
    experiment = prepare(open_plan(spec, None, watcher, scales=scales, tolerance=tolerance, locked=locked))
    return _run_experiment(experiment, Journal.at(journal), jobs, scheduler, watcher)


def prepare(plan: Plan) -> Experiment:
    """Everything that can be refused before any data set is made."""
    simulation = plan.simulation
    if simulation is None:
        example = "simulate: {participants: [20, 40], trials: 10, within: {cond: 2}, effects: {cond: [0, 0.5]}}"
        raise SpecError(f"the spec has no `simulate` block. Add one, as in `{example}`.", Place(plan.source))
    if ordered := [model.name for model in plan.models if model.order]:
        message = f"models with an order constraint cannot be simulated. Remove `order` from {listing(ordered)}."
        raise SpecError(message, simulation.place)
    settings = [replace(plan, scales=scales) for scales in sensitivity_settings(plan)] if plan.sensitivity else [plan]
    cells = cross_cells(simulation)
    check_size(plan, simulation, cells, len(settings))
    if decided_lines(cells[0].study, plan):
        hypothesised_contrasts(with_decided_contrasts(plan), Fitter(plan, layout(cells[0].study, plan)))
    return Experiment(plan, simulation, cells, settings)


def _run_experiment(
    experiment: Experiment, journal: Journal, jobs: int | None, scheduler: str | None, watcher: Watcher
) -> SimulationResult:
    plan, cells = experiment.plan, experiment.cells
    hypotheses = Hypotheses(plan)
    smallest = min((cell.study for cell in cells), key=lambda study: (study.trials, study.rows))
    fitter = Fitter(plan, layout(smallest, plan))
    require_identified_decisions(plan, fitter)
    tables = Tables(plan, hypotheses, cells, len(experiment.settings))
    done = imprecise = resumed = 0
    for position, group in groupby(_finished(experiment, journal, jobs, scheduler), key=lambda piece: piece[0]):
        finished = []
        for _, earlier, piece in group:
            finished.append({key: np.array(values) for key, values in piece.items()})
            done += len(piece["error"])
            if earlier:
                resumed += len(piece["error"])
            watcher.progress(done, experiment.data_sets)
        results = {key: np.concatenate([piece[key] for piece in finished]) for key in finished[0]}
        imprecise += int(np.count_nonzero(~(results["error"] <= plan.tolerance)))
        tables.add(position, results)
    frames = tables.frames(unidentified_terms(plan, fitter))
    return SimulationResult(
        plan,
        experiment,
        **frames,
        planning=plan_sizes(frames["decisions"], experiment.simulation.target),
        imprecise=imprecise,
        resumed=resumed,
        warnings=(
            *setup_warnings(plan, hypotheses, None),
            *override_warnings(plan),
            *_design_warnings(experiment, smallest, fitter),
            *_numerical_warnings(plan, imprecise),
        ),
    )


def _finished(
    experiment: Experiment, journal: Journal, jobs: int | None, scheduler: str | None
) -> Iterator[tuple[int, bool, dict]]:
    """Each piece in order: its cell's position, whether the journal had it, and its result."""
    simulation, settings = experiment.simulation, experiment.settings
    spec, models = journal_key(resolved_spec(experiment.plan)), len(settings) * len(experiment.plan.models)
    has_contrasts = any(decision.contrast for decision in experiment.plan.decisions)
    every = [
        (position, f"{spec}:{position}:{piece.replications.start}", piece)
        for position, cell in enumerate(experiment.cells)
        for piece in pieces(cell, simulation.replications, models, has_contrasts)
    ]
    missing = [piece for _, key, piece in every if key not in journal]
    results = map_tasks(partial(work, settings, simulation.seed), missing, jobs=jobs, scheduler=scheduler)
    for position, key, _ in every:
        if key in journal:
            yield position, True, journal.get(key)
        else:
            result = next(results)
            journal.put(key, result)
            yield position, False, result
    if missing:
        next(results, None)  # lets the workers go


def _design_warnings(experiment: Experiment, smallest: Study, fitter: Fitter) -> Iterator[str]:
    """`fitter` has the rows of the `smallest` study, in which a design shows its faults first."""
    plan, simulation = experiment.plan, experiment.simulation
    trials = "one trial" if smallest.trials == 1 else f"{smallest.trials:,} trials"
    for warning in data_warnings(plan, fitter):
        yield f"With {trials}, {warning[0].lower()}{warning[1:]}"
    steps = [key for key in ("wide", "derive", "where", "exclude", "transform") if getattr(plan.recipe, key)]
    if steps := ["read.file_name", *steps] if plan.recipe.read.file_name else steps:
        yield f"The simulated rows stand for the analysed ones, so the spec's {listing(steps)} did not apply."
    for levels in plan.recipe.levels:
        count = smallest.factors.get(levels.column)
        if count and not stated_labels(plan, levels.column, count):
            yield f'"{levels.column}" has {count} simulated levels, which its labels under `levels` do not fit.'
    yield from numbering_warnings(smallest, plan)
    if plan.recipe.exclude:
        yield "The sizes of a simulation count what is left after exclusions, so plan for more people and trials."
    if simulation.target and not simulation.participants:
        yield "`target` has no effect, since it chooses among the sizes under `participants` and there are none."


def _numerical_warnings(plan: Plan, imprecise: int) -> Iterator[str]:
    if imprecise:
        yield (
            f"In {imprecise:,} of the data sets a Bayes factor was not computed to the tolerance of "
            f"{plan.tolerance:g}. They are counted with the others. Raise the tolerance, since 0.01 is small beside "
            "the spread between data sets."
        )
