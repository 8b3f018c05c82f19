"""The Bayes factors of many data sets with one layout, from the engine of `run`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bfmix.analyses.simulate.generator import Study
from bfmix.data.dataset import Dataset, Factor, RowAccount
from bfmix.errors import DataError, SpecError
from bfmix.inference.fitting import fit_responses
from bfmix.spec.plan import Plan


def layout(study: Study, plan: Plan) -> Dataset:
    """The rows that the models are fitted to when none is lost, with a placeholder for the response."""
    if plan.recipe.aggregate:
        study = replace(study, trials=1)
    factors = {name: Factor(c, tuple(map(str, range(1, int(c[-1]) + 2)))) for name, c in study.codes().items()}
    between = {study.participant: tuple(study.between)} if study.participant else {}
    account = RowAccount(study.rows, study.rows)
    placeholder = np.arange(study.rows, dtype=float)
    if plan.recipe.is_binomial:
        placeholder %= 2
    return Dataset(placeholder, factors, {}, account, plan.source, "", between)


def log_bayes_factors(study: Study, y: np.ndarray, settings: Sequence[Plan]) -> tuple[np.ndarray, np.ndarray]:
    """Log Bayes factors and their errors, as (data sets, settings, models), for the generator's responses `y`."""
    plan = settings[0]
    y = _aggregated(y, plan.recipe.aggregate).reshape(len(y), -1)
    try:
        return fit_responses(settings, layout(study, plan), y)
    except DataError as error:
        assert plan.simulation is not None
        cause = f"a simulated data set with `participants: {study.participants}` and `trials: {study.trials}`"
        detail = "too few trials were left. Lower `loss`, or enlarge the design." if study.loss else error.message
        raise SpecError(f"{cause} cannot be analysed: {detail}", plan.simulation.place) from None


def _aggregated(y: np.ndarray, statistic: str | None) -> np.ndarray:
    if statistic is None:
        return y
    empty = np.isnan(y).all(axis=-1, keepdims=True)
    reduced = (np.nanmean if statistic == "mean" else np.nanmedian)(np.where(empty, 0, y), axis=-1, keepdims=True)
    return np.where(empty, np.nan, reduced)
