"""The Bayes factors of many data sets with one layout, from the engine of `run`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from bfmix.analyses.simulate.generator import Study
from bfmix.data.dataset import Dataset, Factor, RowAccount
from bfmix.data.labels import canonical
from bfmix.errors import DataError, SpecError
from bfmix.inference.fitting import fit_responses
from bfmix.spec.plan import Plan


def layout(study: Study, plan: Plan) -> Dataset:
    """The rows that the models are fitted to when none is lost, with a placeholder for the response."""
    if plan.recipe.aggregate:
        study = replace(study, trials=1)
    factors = {name: _factor(name, codes, plan) for name, codes in study.codes().items()}
    between = {study.participant: tuple(study.between)} if study.participant else {}
    account = RowAccount(study.rows, study.rows)
    placeholder = np.arange(study.rows, dtype=float)
    if plan.recipe.is_binomial:
        placeholder %= 2
    return Dataset(placeholder, factors, {}, account, plan.source, "", between)


def _factor(name: str, codes: np.ndarray, plan: Plan) -> Factor:
    """A simulated column. Its levels have the spec's labels if there are any, or else numbers."""
    count = int(codes[-1]) + 1
    labels = stated_labels(plan, name, count)
    return Factor(codes, tuple(dict.fromkeys(labels.values() or map(str, range(1, count + 1)))), aliases=labels)


def stated_labels(plan: Plan, name: str, count: int) -> dict[str, str]:
    """Each value of a factor with its label, if the spec's `levels` gives it `count` labels."""
    for levels in plan.recipe.levels:
        labels = dict(zip(levels.codes, map(canonical, levels.labels), strict=True))
        if levels.column == name and len(set(labels.values())) == count:
            return labels
    return {}


def log_bayes_factors(study: Study, y: np.ndarray, settings: Sequence[Plan]) -> tuple[np.ndarray, np.ndarray]:
    """Log Bayes factors and their errors, as (data sets, settings, models), for the generator's responses `y`."""
    plan = settings[0]
    y = aggregated(y, plan.recipe.aggregate).reshape(len(y), -1)
    with blaming_design(study, plan):
        return fit_responses(settings, layout(study, plan), y)


@contextmanager
def blaming_design(study: Study, plan: Plan) -> Iterator[None]:
    """Turn a complaint about simulated rows into one about the design that made them."""
    try:
        yield
    except DataError as error:
        assert plan.simulation is not None
        cause = f"a simulated data set with `participants: {study.participants}` and `trials: {study.trials}`"
        detail = "too few trials were left. Lower `loss`, or enlarge the design." if study.loss else error.message
        raise SpecError(f"{cause} cannot be analysed: {detail}", plan.simulation.place) from None


def aggregated(y: np.ndarray, statistic: str | None) -> np.ndarray:
    """The responses as the spec's `aggregate` leaves them."""
    if statistic is None:
        return y
    empty = np.isnan(y).all(axis=-1, keepdims=True)
    reduced = (np.nanmean if statistic == "mean" else np.nanmedian)(np.where(empty, 0, y), axis=-1, keepdims=True)
    return np.where(empty, np.nan, reduced)
