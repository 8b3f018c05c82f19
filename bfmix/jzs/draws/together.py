"""Draws from many models through one evaluator, in which a term that a model lacks has g = 0."""

from collections.abc import Iterator, Sequence

import numpy as np

from bfmix.jzs.design import Design
from bfmix.jzs.draws.grid_posterior import draw_log_g
from bfmix.jzs.draws.posterior import Conditional, Draws
from bfmix.jzs.effects import CollinearCovariates, DesignTooLarge, Scales
from bfmix.jzs.evaluators import pooled_whitener
from bfmix.jzs.model_set import ModelSet
from bfmix.jzs.target import LIMIT
from bfmix.models.effects import Effect

CHEAP_POINT = 3e4  # rough nanoseconds for one g, up to which every draw can have its own
SAMPLER_WORK = 1e8  # rough nanoseconds that one model's own sampler would take


class AnyModel(Conditional):
    """The posterior given g, in any model that has some of these effects.

    The prior of the covariate terms depends on which of them are present. So a point has, after the evaluator's
    axes, one more entry for each of them, which is their common log g, or -inf.
    """

    def __init__(self, design: Design, effects: Sequence[Effect]) -> None:
        super().__init__(design, effects)
        self._effects, axes = effects, self.evaluator.axes
        self._pooled = [effect for axis in axes for effect in axis if effect.pooled]
        self.axes |= {effect: len(axes) + k for k, effect in enumerate(self._pooled)}
        if self._pooled:
            counts = [design.codings[effect].count for effect in self._pooled]
            self._column_entries = np.repeat([self.axes[effect] for effect in self._pooled], counts)
            self._unwhitener = np.linalg.inv(pooled_whitener(design, self._pooled)[0])

    def points(self, log_g: np.ndarray) -> np.ndarray:
        """The points for `draws`, from log g as (draws, effects)."""
        columns = [[self._effects.index(effect) for effect in axis] for axis in self.evaluator.axes]
        columns += [[self._effects.index(effect)] for effect in self._pooled]
        return np.column_stack([log_g[:, members].max(axis=1) for members in columns])

    def _solve(
        self, matrices: np.ndarray, t: np.ndarray, repeats: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        if not self._pooled:
            return super()._solve(matrices, t, repeats, rng)
        # The evaluator's coefficients are whitened. Change to those of the covariate columns that are present.
        present = t[:, self._column_entries] > -LIMIT
        place = self.evaluator.crossed_columns + np.arange(present.shape[1])
        mix = np.tile(np.eye(matrices.shape[1]), (len(t), 1, 1))
        mix[:, place[:, None], place] = self._unwhitener * present[:, None]
        matrices = mix.mT @ matrices @ mix
        matrices[:, place, place] += ~present
        sigma, dense = super()._solve(matrices, t, repeats, rng)
        return sigma, (mix[:, :-1, :-1] @ dense.swapaxes(0, 1)).swapaxes(0, 1)


def draw_together(design: Design, models: Sequence[Scales], owners: np.ndarray, size: int) -> Iterator[Draws] | None:
    """One draw from `models[k]` for each k in `owners`, `size` at a time, or None if a sampler for each is better."""
    models = ModelSet.of(models)
    if not models.effects:
        return None
    try:
        conditional = AnyModel(design, models.effects)
    except (DesignTooLarge, CollinearCovariates):  # all the effects together may be, where no one model's are
        return None
    if conditional.evaluator.cost > max(CHEAP_POINT, SAMPLER_WORK * len(models) / len(owners)):
        return None
    rng = np.random.default_rng(1)
    if (log_g := draw_log_g(design, models, owners, rng)) is None:
        return None
    t = conditional.points(log_g)
    return (conditional.draws(t[start : start + size], 1, rng) for start in range(0, len(owners), size))
