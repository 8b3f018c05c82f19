"""A spec's contrasts, written out for the levels in the data, and their Bayes factors against zero."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from bfmix.analyses.fitting import Fit, Fitter, unconstrained_scales
from bfmix.analyses.levels import level_code, level_codes
from bfmix.data.dataset import Dataset
from bfmix.errors import SpecError
from bfmix.jzs.contrast import Weights, null_evidence
from bfmix.jzs.design import Design
from bfmix.jzs.effects import Evidence, Scales
from bfmix.jzs.readout import Readout
from bfmix.parallel import map_tasks
from bfmix.spec.plan import Contrast, Plan

MOST_CONTRASTS = 1000
TEST_COLUMNS = ["model", "log_bf", "log_bf_error", "prior_odds", "log_posterior_odds", "imprecise", "remark"]


@dataclass(frozen=True)
class Line:
    """One weighted sum of cell means."""

    name: str
    level: str  # which pair, and at which levels of other factors
    cells: dict[str, np.ndarray]
    weights: np.ndarray
    prior_odds: float = math.nan  # Westfall's, for one of all the pairs


def contrast_lines(plan: Plan, dataset: Dataset) -> list[Line]:
    lines: list[Line] = []
    for contrast in plan.contrasts:
        lines += itertools.islice(_lines(contrast, dataset), MOST_CONTRASTS + 1)
        if len(lines) > MOST_CONTRASTS:
            message = (
                f'with "{contrast.name}" there are more than {MOST_CONTRASTS:,} contrasts. Give `weights` for fewer.'
            )
            raise SpecError(message, contrast.place)
    return lines


def _lines(contrast: Contrast, dataset: Dataset) -> Iterator[Line]:
    subject, place = f'contrast "{contrast.name}"', contrast.place
    at = {factor: level_code(dataset, factor, level, subject, place) for factor, level in contrast.at.items()}
    by = contrast.by
    for held in [at | {by: code} for code in range(len(dataset.factors[by].levels))] if by else [at]:
        where = ", ".join(f"{factor} = {dataset.factors[factor].levels[code]}" for factor, code in held.items())
        for pair, cells, weights, odds in _sums(contrast, dataset, subject):
            cells |= {factor: np.full(len(weights), code) for factor, code in held.items()}
            yield Line(contrast.name, " at ".join(filter(None, (pair, where))), cells, weights, odds)


def _sums(contrast: Contrast, dataset: Dataset, subject: str) -> Iterator[tuple[str, dict, np.ndarray, float]]:
    if contrast.weights is None:
        levels = dataset.factors[contrast.factors[0]].levels
        odds = 2 ** (2 / len(levels)) - 1
        for first, second in itertools.combinations(range(len(levels)), 2):
            cells = {contrast.factors[0]: np.array([first, second])}
            yield f"{levels[second]} - {levels[first]}", cells, np.array([-1.0, 1.0]), odds
        return
    cells = {}
    for factor, named in zip(contrast.factors, zip(*contrast.weights, strict=True), strict=True):
        code = level_codes(dataset, factor, list(named), subject, contrast.place)
        cells[factor] = np.array([code[level] for level in named])
    yield "", cells, np.array(list(contrast.weights.values())), math.nan


def choose_model(plan: Plan, design: Design, readout: Readout, ranking: np.ndarray) -> int:
    """The first model of `ranking` with the most of a contrast's terms, and if possible without an order."""
    terms = {term for term, effect in plan.effects.items() if readout.on(design, effect).count_nonzero()}
    return max(ranking.tolist(), key=lambda k: (len(terms & plan.models[k].terms), plan.models[k].order is None))


def contrast_tests(
    plan: Plan,
    fitter: Fitter,
    fit: Fit,
    lines: Sequence[Line],
    readouts: Sequence[Readout],
    models: Sequence[int],
    jobs: int | None,
) -> pd.DataFrame:
    """Each contrast's Bayes factor: its model against the same model with the contrast at 0."""
    design, tasks, remarks = fitter.design, {}, []
    chosen = unconstrained_scales(replace(plan, models=tuple(plan.models[k] for k in models)))
    for position, (line, readout, model, scales) in enumerate(zip(lines, readouts, models, chosen, strict=True)):
        weights = {effect: readout.on(design, effect).toarray()[0] for effect in scales if not effect.random}
        weights = {effect: own for effect, own in weights.items() if own.any()}
        remarks.append(_obstacle(plan, design, model, weights))
        if remarks[-1] is None:
            tasks[position] = (
                scales,
                {
                    effect: own[: len(design.columns[effect])] / np.abs(line.weights).max()
                    for effect, own in weights.items()
                },
            )
            if lacking := [
                name
                for name in line.cells
                if not any(name in effect.factors for effect in weights) and np.ptp(line.cells[name]) == 0
            ]:
                remarks[-1] = (
                    f"its model lets it depend on no level of {', '.join(lacking)}, so it is the overall contrast"
                )
    log_bf, error = np.full((2, len(lines)), np.nan)
    nulls = map_tasks(partial(_null, design, plan.tolerance), list(tasks.values()), jobs=jobs)
    for position, null in zip(tasks, nulls, strict=True):
        whole = fit.evidence[models[position]]
        log_bf[position], error[position] = whole.log_bf - null.log_bf, math.hypot(whole.error, null.error)
    odds = np.array([line.prior_odds for line in lines])
    names = [plan.models[model].name for model in models]
    columns = (
        names,
        log_bf,
        error,
        odds,
        log_bf + np.log(odds),
        error > plan.tolerance,
        pd.Series(remarks, dtype=object),
    )
    return pd.DataFrame(dict(zip(TEST_COLUMNS, columns, strict=True)))


def _obstacle(plan: Plan, design: Design, model: int, weights: Weights) -> str | None:
    if not weights:
        return "it has no Bayes factor, since its model fixes it at 0"
    if plan.models[model].order:
        return "it has no Bayes factor, since its model has an order constraint"
    if any(own[len(design.columns[effect]) :].any() for effect, own in weights.items()):
        return "it has no Bayes factor, since it weighs a cell that has a free effect and no rows"
    return None


def _null(design: Design, tolerance: float, task: tuple[Scales, Weights]) -> Evidence:
    return null_evidence(design, *task, tolerance)
