"""A spec's contrasts, written out for the levels in the data, and their Bayes factors against zero."""

import itertools
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from bfmix.data.dataset import Dataset
from bfmix.errors import SpecError
from bfmix.inference.estimates.basis import Basis
from bfmix.inference.estimates.directions import reversed_factors
from bfmix.inference.estimates.quantities import QuantityGroup
from bfmix.inference.fitting import Fitter, unconstrained_scales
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
class ContrastLine:
    """One weighted sum of cell means. A contrast with `pairs` or `by` has several."""

    name: str
    level: str  # which pair, and at which levels of other factors
    cells: dict[str, np.ndarray]  # each cell's level of each factor
    weights: np.ndarray
    prior_odds: float = math.nan  # Westfall's, for one of all the pairs


@dataclass(frozen=True)
class PlacedContrast:
    """A contrast in the one model that estimates and tests it."""

    line: ContrastLine
    readout: Readout
    model: int

    def group(self) -> QuantityGroup:
        labels = pd.DataFrame({"name": [self.line.name], "level": self.line.level})
        return QuantityGroup("contrasts", labels, model=self.model, readout=self.readout)


def contrast_lines(plan: Plan, dataset: Dataset) -> list[ContrastLine]:
    """All the plan's contrasts. Raises `SpecError` if one names a level that the data lack."""
    lines: list[ContrastLine] = []
    backwards = reversed_factors(plan, dataset)
    for contrast in plan.contrasts:
        lines += itertools.islice(_lines(contrast, dataset, backwards), MOST_CONTRASTS + 1)
        if len(lines) > MOST_CONTRASTS:
            message = f'with "{contrast.name}" there are more than {MOST_CONTRASTS:,} contrasts.'
            raise SpecError(f"{message} Give `weights` for fewer.", contrast.place)
    return lines


def _lines(contrast: Contrast, dataset: Dataset, backwards: Collection[str]) -> Iterator[ContrastLine]:
    """The contrast's sums, at each setting of the factors under `at` and `by`."""
    subject, by = f'contrast "{contrast.name}"', contrast.by
    at = {factor: level_code(dataset, factor, level, subject, contrast.place) for factor, level in contrast.at.items()}
    settings = [at | {by: code} for code in dataset.factors[by].shown] if by else [at]
    for held in settings:
        where = ", ".join(f"{factor} = {dataset.factors[factor].levels[code]}" for factor, code in held.items())
        for line in _sums(contrast, dataset, backwards):
            cells = line.cells | {factor: np.full(len(line.weights), code) for factor, code in held.items()}
            yield replace(line, level=" at ".join(filter(None, (line.level, where))), cells=cells)


def _sums(contrast: Contrast, dataset: Dataset, backwards: Collection[str]) -> Iterator[ContrastLine]:
    """The one sum that `weights` gives, or the difference within each pair of levels."""
    if contrast.weights is None:
        factor = contrast.factors[0]
        levels, shown = dataset.factors[factor].levels, dataset.factors[factor].shown
        odds = 2 ** (2 / len(levels)) - 1
        pairs = itertools.combinations(shown[::-1] if factor in backwards else shown, 2)
        for first, second in pairs:
            label, pair = f"{levels[second]} - {levels[first]}", np.array([first, second])
            yield ContrastLine(contrast.name, label, {factor: pair}, np.array([-1.0, 1.0]), odds)
        return
    cells = {}
    for factor, named in zip(contrast.factors, zip(*contrast.weights, strict=True), strict=True):
        code = level_codes(dataset, factor, list(named), f'contrast "{contrast.name}"', contrast.place)
        cells[factor] = np.array([code[level] for level in named])
    yield ContrastLine(contrast.name, "", cells, np.array(list(contrast.weights.values())))


def place_contrasts(basis: Basis, fitter: Fitter) -> list[PlacedContrast]:
    """Give each contrast the most probable model with the most of its terms, if possible one without an order."""
    plan, placed = basis.plan, []
    for line in contrast_lines(plan, fitter.dataset):
        readout = fitter.reader.read(line.cells, line.weights[None])
        terms = {term for term, effect in plan.effects.items() if readout.on(fitter.design, effect).count_nonzero()}
        merits = {k: (len(terms & plan.models[k].terms), plan.models[k].order is None) for k in basis.ranking.tolist()}
        placed.append(PlacedContrast(line, readout, max(merits, key=merits.__getitem__)))
    return placed


def contrast_tests(basis: Basis, fitter: Fitter, contrasts: Sequence[PlacedContrast], jobs: int | None) -> pd.DataFrame:
    """Each contrast's Bayes factor: its model against the same model with the contrast at 0."""
    plan, design = basis.plan, fitter.design
    models = tuple(plan.models[contrast.model] for contrast in contrasts)
    tasks, remarks = {}, []
    for position, scales in enumerate(unconstrained_scales(replace(plan, models=models))):
        contrast = contrasts[position]
        weights = _coefficient_weights(contrast, design, scales)
        obstacle = _obstacle(plan, design, contrast.model, weights)
        remarks.append(obstacle or _caveat(contrast.line, weights))
        if obstacle is None:
            tasks[position] = scales, {effect: row[: len(design.columns[effect])] for effect, row in weights.items()}
    log_bf, error = np.full((2, len(contrasts)), np.nan)
    with fitter.explaining(plan, ()):
        nulls = map_tasks(partial(_null, fitter.engine, plan.tolerance), list(tasks.values()), jobs=jobs)
        for position, null in zip(tasks, nulls, strict=True):
            whole = basis.fit.evidence[contrasts[position].model]
            log_bf[position], error[position] = whole.log_bf - null.log_bf, math.hypot(whole.error, null.error)
    odds = np.array([contrast.line.prior_odds for contrast in contrasts])
    return pd.DataFrame(
        {
            "model": [model.name for model in models],
            "log_bf": log_bf,
            "log_bf_error": error,
            "prior_odds": odds,
            "log_posterior_odds": log_bf + np.log(odds),
            "imprecise": error > plan.tolerance,
            "remark": pd.Series(remarks, dtype=object),
        }
    )


def _coefficient_weights(contrast: PlacedContrast, design: Design, model: Scales) -> Weights:
    """The contrast's weights on each fixed effect that it involves, with those on cells without rows at the end."""
    largest = np.abs(contrast.line.weights).max()
    weights = {effect: contrast.readout.on(design, effect).toarray()[0] for effect in model if not effect.random}
    return {effect: row / largest for effect, row in weights.items() if row.any()}


def _caveat(line: ContrastLine, weights: Weights) -> str | None:
    entering = {name for effect in weights for name in effect.factors}
    ignored = [name for name, codes in line.cells.items() if name not in entering and np.ptp(codes) == 0]
    if not ignored:
        return None
    return f"its model has no interaction with {', '.join(ignored)}, so this is the overall contrast"


def _obstacle(plan: Plan, design: Design, model: int, weights: Weights) -> str | None:
    """Why a contrast has no Bayes factor, if it has none."""
    if not weights:
        return "a dash means no Bayes factor, since the model fixes the contrast at 0"
    if plan.models[model].order:
        return "a dash means no Bayes factor, since the model has an order constraint"
    if any(row[len(design.columns[effect]) :].any() for effect, row in weights.items()):
        return "a dash means no Bayes factor, since a cell with a free effect has no rows"
    return None


def _null(engine: Engine, tolerance: float, task: tuple[Scales, Weights]) -> Evidence:
    return engine.null_evidence(*task, tolerance)
