"""Some of a dataset's rows, as a dataset of their own."""

from dataclasses import replace
from itertools import compress

import numpy as np

from bfmix.data.checks import require_levels, require_variation
from bfmix.data.dataset import Dataset, Factor
from bfmix.errors import Place


def subset(dataset: Dataset, kept: np.ndarray, response: str) -> Dataset:
    """The rows that a mask keeps. Raises `DataError` if a column no longer varies."""
    place = Place(dataset.source)
    factors = {}
    for name, factor in dataset.factors.items():
        codes = factor.codes[kept]
        present = np.bincount(codes, minlength=len(factor.levels)) > 0
        factors[name] = Factor((np.cumsum(present) - 1)[codes], tuple(compress(factor.levels, present.tolist())))
        require_levels(name, factors[name], place)
    y, covariates = dataset.response[kept], {name: values[kept] for name, values in dataset.covariates.items()}
    require_variation("response", response, y, place, 0.0)
    for name, values in covariates.items():
        require_variation("covariate", name, values, place, 0.0)
    return replace(dataset, response=y, factors=factors, covariates=covariates, extra={})
