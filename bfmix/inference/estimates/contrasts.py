"""The contrasts among the estimates: each under the model that tests it, beside its Bayes factor."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bfmix.inference.contrasts.evidence import contrast_table
from bfmix.inference.contrasts.placement import PlacedContrast
from bfmix.inference.estimates.basis import Basis
from bfmix.inference.estimates.quantities import QuantityGroup
from bfmix.inference.fitting import Fitter


def contrast_group(contrast: PlacedContrast, fitter: Fitter) -> QuantityGroup:
    """The quantity to estimate. It is not held to the contrast's direction, so that it can show the opposite."""
    line, covariate = contrast.line, contrast.line.contrast.covariate
    covariate_sd = fitter.design.cells.covariate_units[covariate].spread if covariate else 1.0
    labels = pd.DataFrame({"name": [line.contrast.name], "level": line.level})
    return QuantityGroup("contrasts", labels, covariate_sd=covariate_sd, model=contrast.model, readout=contrast.readout)


def contrast_tests(basis: Basis, fitter: Fitter, contrasts: Sequence[PlacedContrast], jobs: int | None) -> pd.DataFrame:
    """The Bayes factors that `run` gives, with Westfall's odds for pairs."""
    tests = contrast_table(basis.plan, fitter, contrasts, basis.fit, jobs)
    odds = np.array([contrast.line.prior_odds for contrast in contrasts])
    return tests[["model", "log_bf"]].assign(
        log_bf_error=tests["error"],
        prior_odds=odds,
        log_posterior_odds=tests["log_bf"] + np.log(odds),
        **tests[["imprecise", "remark", "direction", "unidentified"]],
    )
