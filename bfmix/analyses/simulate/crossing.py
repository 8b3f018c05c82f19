"""The cells of a simulation, and the limits on its size."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from bfmix.analyses.simulate.generator import EffectSize, Study
from bfmix.errors import SpecError
from bfmix.spec.plan import Plan, Simulation

MAX_ROWS = 10_000_000  # in one data set
MAX_LOOKS = 1_000
MAX_ANALYSES = 100_000_000  # data sets times settings times looks
MAX_TOTAL_ROWS = 200_000_000_000
MAX_CELL_VALUES = 10_000_000  # the Bayes factors of one cell, which are held until it is summarised
MAX_RESULT_ROWS = 1_000_000


@dataclass(frozen=True)
class Cell:
    study: Study
    effects: Mapping[str, EffectSize]  # by the spec's own spelling
    variances: Mapping[str, float]
    looks: tuple[int, ...] = ()  # the sample sizes of a sequential design; the last is the study's


def cross_cells(simulation: Simulation) -> list[Cell]:
    """Those of each fixed sample size, then those of the sequential design."""
    sizes: list[tuple[int, tuple[int, ...]]] = [(size, ()) for size in simulation.participants]
    if design := simulation.sequential:
        early = range(design.minimum, design.maximum, design.step)
        _limit(len(early) + 1, MAX_LOOKS, "looks in its sequential design", "Raise `step`.", simulation)
        sizes.append((design.maximum, (*early, design.maximum)))
    cells = []
    for (participants, looks), trials, items, baseline, effects, variances in product(
        sizes,
        simulation.trials,
        simulation.items or [None],
        simulation.baseline or [None],
        product(*([(effect, value) for value in effect.values] for effect in simulation.effects)),
        product(*([(variance, value) for value in variance.values] for variance in simulation.variances)),
    ):
        study = Study(
            participants=participants,
            trials=trials,
            within=simulation.within,
            between=simulation.between,
            effects={effect.factors: value for effect, value in effects},
            variances={tuple(sorted(variance.term)): value for variance, value in variances},
            items=items,
            baseline=baseline,
            loss=simulation.loss,
            participant=simulation.participant,
            item=simulation.item or "",
        )
        cells.append(Cell(study, {e.label: x for e, x in effects}, {v.label: x for v, x in variances}, looks))
    return cells


def check_size(plan: Plan, simulation: Simulation, cells: Sequence[Cell], settings: int) -> None:
    replications, fewer = simulation.replications, "Lower `replications`, or shorten the lists."
    rows = [cell.study.rows for cell in cells]
    looks = [len(cell.looks) or 1 for cell in cells]
    per_look = len(plan.models) + len(plan.effects) + len(plan.comparisons) + len(plan.decisions)
    reported = sum(len(cell.looks) * len(plan.decisions) or per_look for cell in cells)
    for count, most, noun, remedy in (
        (max(rows), MAX_ROWS, "rows in one data set", "Use fewer participants, trials or items."),
        (sum(looks) * settings * replications, MAX_ANALYSES, "analyses", fewer),
        (sum(map(math.prod, zip(rows, looks, strict=True))) * replications, MAX_TOTAL_ROWS, "rows in all", fewer),
        (replications * settings * len(plan.models), MAX_CELL_VALUES, "Bayes factors in one cell", fewer),
        (reported * settings, MAX_RESULT_ROWS, "rows of results", "Shorten the lists, or use fewer models."),
    ):
        _limit(count, most, noun, remedy, simulation)


def _limit(count: int, most: int, noun: str, remedy: str, simulation: Simulation) -> None:
    if count > most:
        raise SpecError(f"`simulate` asks for {count:,} {noun}; the limit is {most:,}. {remedy}", simulation.place)
