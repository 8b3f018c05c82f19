"""A spec's contrasts, written out for the levels in the data, and their Bayes factors against zero."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from bfmix.data.dataset import Dataset
from bfmix.errors import SpecError
from bfmix.inference.fitting import Fit, Fitter, unconstrained_scales
from bfmix.inference.levels import level_code, level_codes
from bfmix.jzs.design import Design
from bfmix.jzs.draws.contrast import Weights
from bfmix.jzs.draws.readout import Readout
from bfmix.jzs.effects import Evidence, Scales
from bfmix.jzs.engine import Engine
from bfmix.parallel import map_tasks
from bfmix.spec.plan import Contrast, Plan

MOST_CONTRASTS = 1000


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
        weights = {effect: own / np.abs(line.weights).max() for effect, own in weights.items() if own.any()}
        obstacle = _obstacle(plan, design, model, weights)
        remarks.append(obstacle or _caveat(line, weights))
        if obstacle is None:
            tasks[position] = scales, {effect: own[: len(design.columns[effect])] for effect, own in weights.items()}
    log_bf, error = np.full((2, len(lines)), np.nan)
    with fitter.explaining(plan, ()):
        nulls = map_tasks(partial(_null, fitter.engine, plan.tolerance), list(tasks.values()), jobs=jobs)
        for position, null in zip(tasks, nulls, strict=True):
            whole = fit.evidence[models[position]]
            log_bf[position], error[position] = whole.log_bf - null.log_bf, math.hypot(whole.error, null.error)
    odds = np.array([line.prior_odds for line in lines])
    return pd.DataFrame(
        {
            "model": [plan.models[model].name for model in models],
            "log_bf": log_bf,
            "log_bf_error": error,
            "prior_odds": odds,
            "log_posterior_odds": log_bf + np.log(odds),
            "imprecise": error > plan.tolerance,
            "remark": pd.Series(remarks, dtype=object),
        }
    )


def _caveat(line: Line, weights: Weights) -> str | None:
    entering = {name for effect in weights for name in effect.factors}
    ignored = [name for name, codes in line.cells.items() if name not in entering and np.ptp(codes) == 0]
    return (
        f"its model has no interaction with {', '.join(ignored)}, so this is the overall contrast" if ignored else None
    )


def _obstacle(plan: Plan, design: Design, model: int, weights: Weights) -> str | None:
    if not weights:
        return "a dash means no Bayes factor, since the model fixes the contrast at 0"
    if plan.models[model].order:
        return "a dash means no Bayes factor, since the model has an order constraint"
    if any(own[len(design.columns[effect]) :].any() for effect, own in weights.items()):
        return "a dash means no Bayes factor, since a cell with a free effect has no rows"
    return None


def _null(engine: Engine, tolerance: float, task: tuple[Scales, Weights]) -> Evidence:
    return engine.null_evidence(*task, tolerance)
