"""The engine for a normal response."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from bfmix.codes import combine
from bfmix.jzs.cost import Seconds, foresee
from bfmix.jzs.design import Design
from bfmix.jzs.draws.contrast import Weights, half_evidence, null_evidence
from bfmix.jzs.draws.order import Constraint, ConstraintEvidence, constraint_evidence
from bfmix.jzs.draws.posterior import Draws, Posterior
from bfmix.jzs.draws.together import draw_together
from bfmix.jzs.effects import Evidence, Scales
from bfmix.jzs.engine import Engine, Rows
from bfmix.jzs.fit import fit_models, fit_responses_exactly, methods_for
from bfmix.models.effects import Effect

BULK_ACCURACY = 1e-6  # of exact sums over many responses: far below any Monte Carlo error


class NormalEngine(Engine):
    """Linear mixed models under the JZS prior."""

    def __init__(self, rows: Rows, effects: Iterable[Effect]) -> None:
        self.design = Design(rows.response, rows.factors, rows.covariates, effects)

    def methods(self, models: Sequence[Scales]) -> Sequence[str]:
        return methods_for(self.design, models)

    def foresee(self, models: Sequence[Scales], tolerance: float) -> Seconds:
        return foresee(self.design, models, tolerance)

    def fit(
        self,
        models: Sequence[Scales],
        tolerance: float,
        *,
        jobs: int | None = None,
        progress: Callable[[int], None] | None = None,
    ) -> Sequence[Evidence]:
        return fit_models(self.design, models, tolerance, jobs=jobs, progress=progress)

    def null_evidence(self, model: Scales, weights: Weights, tolerance: float) -> Evidence:
        return null_evidence(self.design, model, weights, tolerance)

    def half_evidence(self, model: Scales, weights: Weights, tolerance: float) -> Evidence:
        return half_evidence(self.design, model, weights, tolerance)

    def order_evidence(self, model: Scales, constraint: Constraint, aim: float) -> ConstraintEvidence | None:
        return constraint_evidence(self.design, model, constraint, aim)

    def posterior(self, model: Scales) -> Posterior:
        return Posterior(self.design, model)

    def draw_together(self, models: Sequence[Scales], owners: np.ndarray, size: int) -> Iterator[Draws] | None:
        return draw_together(self.design, models, owners, size)

    @classmethod
    def fit_responses(
        cls, layout: Rows, responses: np.ndarray, models: Sequence[Scales], tolerance: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Where every model has an exact sum, all the responses share its grids."""
        design = cls(layout, {effect for model in models for effect in model}).design
        rows_per_cell = design.cells.counts
        if not layout.covariates and (rows_per_cell == rows_per_cell[0]).all():
            cell = combine([layout.factors[name] for name in sorted(design.cells.factors)], len(layout.response))
            by_cell = responses[:, np.argsort(cell, kind="stable")].reshape(len(responses), len(design.cells), -1)
            means = by_cell.mean(axis=2)
            by_cell -= means[:, :, None]
            pure_error = np.einsum("rct,rct->r", by_cell, by_cell)
            accuracy = min(BULK_ACCURACY, tolerance)
            log_bf = fit_responses_exactly(design, means.T, pure_error, models, accuracy)
            if log_bf is not None:
                return log_bf, np.full(log_bf.shape, accuracy)
        return super().fit_responses(layout, responses, models, tolerance)
