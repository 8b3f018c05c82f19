"""A spec's contrasts, written out for the levels in the data."""

import itertools
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np

from bfmix.data.dataset import Dataset
from bfmix.errors import SpecError
from bfmix.inference.contrasts.directions import reversed_factors
from bfmix.inference.levels import level_code, level_codes
from bfmix.spec.plan import Contrast, Plan

MOST_CONTRASTS = 1000


@dataclass(frozen=True)
class ContrastLine:
    """One weighted sum of cell means, or of slopes. A contrast with `pairs` or `by` has several."""

    contrast: Contrast
    level: str  # which pair, and at which levels of other factors
    cells: dict[str, np.ndarray]  # each cell's level of each factor
    weights: np.ndarray
    prior_odds: float = math.nan  # Westfall's, for one of all the pairs

    @property
    def unit(self) -> float:
        """Dividing by this makes the largest weight 1 in size, and any direction the positive one."""
        return float(np.abs(self.weights).max()) * (-1 if self.contrast.direction == "negative" else 1)

    @property
    def label(self) -> str:
        """A name that no other line has."""
        return f"{self.contrast.name}: {self.level}" if self.contrast.has_several_lines else self.contrast.name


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
    subject = f'contrast "{contrast.name}"'
    at = {factor: level_code(dataset, factor, level, subject, contrast.place) for factor, level in contrast.at.items()}
    for codes in itertools.product(*(dataset.factors[factor].shown for factor in contrast.by)):
        held = at | dict(zip(contrast.by, codes, strict=True))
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
            yield ContrastLine(contrast, label, {factor: pair}, np.array([-1.0, 1.0]), odds)
        return
    cells = {}
    for factor, named in zip(contrast.factors, zip(*contrast.weights, strict=True), strict=True):
        code = level_codes(dataset, factor, list(named), f'contrast "{contrast.name}"', contrast.place)
        cells[factor] = np.array([code[level] for level in named])
    yield ContrastLine(contrast, "", cells, np.array(list(contrast.weights.values())))
