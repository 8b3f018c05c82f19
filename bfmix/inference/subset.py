"""Some of a dataset's rows, as a dataset of their own."""

from dataclasses import replace

import numpy as np

from bfmix.data.checks import require_levels, require_variation
from bfmix.data.dataset import Dataset
from bfmix.data.recipe import Recipe
from bfmix.errors import Place


def subset(dataset: Dataset, kept: np.ndarray, recipe: Recipe) -> Dataset:
    """The rows that a mask keeps. Raises `DataError` if a column no longer varies."""
    place = Place(dataset.source)
    factors = {}
    for name, factor in dataset.factors.items():
        factors[name] = factor.subset(kept)
        require_levels(name, factors[name], place)
    y, covariates = dataset.response[kept], {name: values[kept] for name, values in dataset.covariates.items()}
    if not recipe.is_binomial:  # a logistic model has a Bayes factor even without any failure
        require_variation("response", recipe.response, y, place, 0.0)
    for name, values in covariates.items():
        require_variation("covariate", name, values, place, 0.0)
    trials = None if dataset.trials is None else dataset.trials[kept]
    return replace(dataset, response=y, trials=trials, factors=factors, covariates=covariates, extra={})
