"""The conventional statistics that Bayes factors are contrasted with: AIC, BIC and F tests."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bfmix.errors import BfmixError, Place
from bfmix.inference.fitting import Fitter, effect_label, model_scales
from bfmix.spec.plan import Plan
from bfmix.spec.release import TYPE_THREE_TESTS

TEST_COLUMNS = ["term", "f", "df", "error_df", "p", "error_term"]


@dataclass(frozen=True, eq=False)
class Classical:
    tests: pd.DataFrame
    reason: str | None = None  # why there are no tests
    sums_of_squares: str | None = None  # their type, "II" or "III", unless the design is balanced


def require_applicable(plan: Plan, *, criteria: bool, classical: bool) -> None:
    """Refuse the statistics that were asked for, if the response is binomial."""
    if plan.recipe.is_binomial and classical:
        message = "F tests assume normal errors, so they do not apply to a binomial response. Leave this option out."
        raise BfmixError(message, Place("--classical"))
    if plan.recipe.is_binomial and criteria:
        message = "AIC and BIC need a maximised likelihood, which bfmix computes only for a normal response."
        raise BfmixError(f"{message} Leave this option out.", Place("--criteria"))


def information_criteria(plan: Plan, fitter: Fitter) -> pd.DataFrame:
    """AIC = -2 log L + 2 k and BIC = -2 log L + k log N, with each one's excess over the smallest."""
    from bfmix.jzs.classical.likelihood import maximum_likelihood

    fits = []
    for model, scales in zip(plan.models, model_scales(plan), strict=True):
        with fitter.explaining(plan, [model]):
            fits.append(maximum_likelihood(fitter.design, list(scales)))
    table = pd.DataFrame(
        {
            "name": [model.name for model in plan.models],
            "parameters": [fit.parameters for fit in fits],
            "log_likelihood": [fit.log_likelihood for fit in fits],
        }
    )
    # A saturated model's likelihood has no maximum.
    deviance = -2 * table["log_likelihood"].where(np.isfinite(table["log_likelihood"]))
    aic = deviance + 2 * table["parameters"]
    bic = deviance + np.log(len(fitter.dataset.response)) * table["parameters"]
    return table.assign(aic=aic, bic=bic, delta_aic=aic - aic.min(), delta_bic=bic - bic.min())


def classical_tests(plan: Plan, fitter: Fitter) -> Classical:
    from bfmix.jzs.classical.ftests import NoFTest, f_tests

    try:
        with fitter.explaining(plan, ()):
            tests, sums_of_squares = f_tests(fitter.design, list(plan.effects.values()))
        if sums_of_squares == "III" and plan.release < TYPE_THREE_TESTS:
            raise NoFTest("with a random factor they are exact only in a balanced design without covariates.")
    except NoFTest as refusal:
        return Classical(pd.DataFrame(columns=TEST_COLUMNS), str(refusal))
    rows = [
        (
            effect_label(plan, test.effect),
            *(test.f, test.df, test.error_df, test.p),
            "residual" if test.error is None else effect_label(plan, test.error),
        )
        for test in tests
    ]
    return Classical(pd.DataFrame(rows, columns=TEST_COLUMNS), sums_of_squares=sums_of_squares)
