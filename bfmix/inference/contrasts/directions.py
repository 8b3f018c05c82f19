"""Which way round the difference between a factor's two levels is taken, so that all tables agree."""

from bfmix.data.dataset import Dataset
from bfmix.errors import SpecError
from bfmix.inference.levels import level_code
from bfmix.spec.plan import Contrast, Plan
from bfmix.spec.release import EFFECTS_FOLLOW_CONTRASTS


def reversed_factors(plan: Plan, dataset: Dataset) -> frozenset[str]:
    """The factors with two levels whose effect is the first level minus the second.

    An effect is the second level minus the first, unless the first contrast that compares the two says otherwise.
    """
    if plan.release < EFFECTS_FOLLOW_CONTRASTS:
        return frozenset()
    leading: dict[str, int] = {}  # a factor -> the position of the level from which the other is subtracted
    for contrast in plan.contrasts:
        try:
            weights = _coded_weights(contrast, dataset)
        except SpecError:  # a level that the data lack, which is reported where the contrast is computed
            continue
        compared = {
            factor: axis
            for axis, factor in enumerate(contrast.factors)
            if len(dataset.factors[factor].levels) == 2 and _compares(weights, axis)
        }
        # A cell with a positive weight has the leading level of each factor, as post:drug has in a 2 x 2.
        for cell, weight in sorted(weights.items(), reverse=True):
            if weight > 0 and all(leading.get(factor, cell[axis]) == cell[axis] for factor, axis in compared.items()):
                leading |= {factor: cell[axis] for factor, axis in compared.items()}
                break
    return frozenset(factor for factor, code in leading.items() if code == 0)


def _coded_weights(contrast: Contrast, dataset: Dataset) -> dict[tuple[int, ...], float]:
    """The contrast's weights, with each level numbered by its position among those that are shown."""

    def code(factor: str, level: str) -> int:
        subject = f'contrast "{contrast.name}"'
        return dataset.factors[factor].shown.index(level_code(dataset, factor, level, subject, contrast.place))

    return {tuple(map(code, contrast.factors, cell)): weight for cell, weight in (contrast.weights or {}).items()}


def _compares(weights: dict[tuple[int, ...], float], axis: int) -> bool:
    """Whether swapping the two levels on this axis changes the sign of every weight."""
    return all(
        weights.get((*cell[:axis], 1 - cell[axis], *cell[axis + 1 :]), 0) == -weight for cell, weight in weights.items()
    )
