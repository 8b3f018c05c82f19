"""The Bayes factors of many data sets with one layout, from the engine of `run`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bfmix.analyses.simulate.generator import Study
from bfmix.codes import combine
from bfmix.data.dataset import Dataset, Factor, RowAccount
from bfmix.errors import DataError, SpecError
from bfmix.inference.fitting import Fitter, model_scales
from bfmix.inference.subset import subset
from bfmix.jzs.design import Design
from bfmix.jzs.exact.quadrature import Quadrature
from bfmix.spec.plan import Plan

ACCURACY = 1e-6  # of each exact sum: far below any Monte Carlo error


def layout(study: Study, plan: Plan) -> Dataset:
    """The rows that the models are fitted to when none is lost, with a placeholder for the response."""
    if plan.recipe.aggregate:
        study = replace(study, trials=1)
    factors = {name: Factor(c, tuple(map(str, range(1, int(c[-1]) + 2)))) for name, c in study.codes().items()}
    between = {study.participant: tuple(study.between)} if study.participant else {}
    account = RowAccount(study.rows, study.rows)
    return Dataset(np.arange(study.rows, dtype=float), factors, {}, account, plan.source, "", between)


def log_bayes_factors(study: Study, y: np.ndarray, settings: Sequence[Plan]) -> tuple[np.ndarray, np.ndarray]:
    """Log Bayes factors and their errors, as (data sets, settings, models), for the generator's responses `y`."""
    plan = settings[0]
    rows = layout(study, plan)
    y = _aggregated(y, plan.recipe.aggregate).reshape(len(y), -1)
    try:
        log_bf = None if study.loss else _all_at_once(rows, y, settings)
        if log_bf is not None:
            return log_bf, np.full(log_bf.shape, min(ACCURACY, plan.tolerance))
        datasets = (subset(replace(rows, response=each), ~np.isnan(each), plan.recipe.response) for each in y)
        fits = [Fitter(plan, dataset, jobs=1).fit_each(settings) for dataset in datasets]
    except DataError as error:
        assert plan.simulation is not None
        cause = f"a simulated data set with `participants: {study.participants}` and `trials: {study.trials}`"
        detail = "too few trials were left. Lower `loss`, or enlarge the design." if study.loss else error.message
        raise SpecError(f"{cause} cannot be analysed: {detail}", plan.simulation.place) from None
    return np.array([[f.log_bf for f in each] for each in fits]), np.array([[f.error for f in each] for each in fits])


def _aggregated(y: np.ndarray, statistic: str | None) -> np.ndarray:
    if statistic is None:
        return y
    empty = np.isnan(y).all(axis=-1, keepdims=True)
    reduced = (np.nanmean if statistic == "mean" else np.nanmedian)(np.where(empty, 0, y), axis=-1, keepdims=True)
    return np.where(empty, np.nan, reduced)


def _all_at_once(rows: Dataset, y: np.ndarray, settings: Sequence[Plan]) -> np.ndarray | None:
    """None unless every model has an exact sum."""
    design = Fitter(settings[0], rows).design
    models = [design.merged(model) for setting in settings for model in model_scales(setting)]
    fitted = [position for position, model in enumerate(models) if model]
    log_bf = np.zeros((len(y), len(models)))
    if fitted:
        if design.strata is None:
            return None
        quadrature = Quadrature(design.strata, [models[position] for position in fitted])
        if not quadrature.feasible.all():
            return None
        log_bf[:, fitted] = quadrature.log_bayes_factors(_shares(design, rows, y), min(ACCURACY, settings[0].tolerance))
    return log_bf.reshape(len(y), len(settings), -1)


def _shares(design: Design, rows: Dataset, y: np.ndarray) -> np.ndarray:
    assert design.strata is not None
    cell = combine([rows.factors[name].codes for name in sorted(design.cells.factors)], y.shape[1])
    y = y[:, np.argsort(cell, kind="stable")].reshape(len(y), len(design.cells), -1)
    means = y.mean(axis=2)
    y -= means[:, :, None]
    return design.strata.shares(means.T, np.einsum("dct,dct->d", y, y))
