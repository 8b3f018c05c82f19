"""The tables of posterior estimates."""

from dataclasses import replace

from bfmix.inference.tables.description import Field, Quantity, Record, renamed
from bfmix.inference.tables.evidence import IMPRECISE
from bfmix.inference.tables.plans import DIRECTION, UNIDENTIFIED
from bfmix.spec.release import Release

LEVEL = 0.95  # of the central credible intervals

STATISTICS = Record(
    Field("mean", Quantity.MEAN, "Mean", error="error", nullable=True),
    Field("sd", Quantity.SD, "SD", error="error", nullable=True),
    Field("median", Quantity.QUANTILE, "Median", error="error", nullable=True),
    Field("lower", Quantity.QUANTILE, f"{(1 - LEVEL) / 2:.1%}", error="error", nullable=True),
    Field("upper", Quantity.QUANTILE, f"{(1 + LEVEL) / 2:.1%}", error="error", nullable=True),
    Field("error", Quantity.DRAW_ERROR, meaning="The Monte Carlo standard error of the mean.", nullable=True),
)
STANDARDISED = Record(*(replace(field, optional=True) for field in renamed(STATISTICS, "standardised_{}")))
"""The same statistics in units of the residual SD. A binomial response has none."""

TERM = Field("term", Quantity.TEXT, "Term", identifies=True)
EFFECT = Field("level", Quantity.TEXT, "Effect", identifies=True)
OBSERVED = Field("observed", Quantity.STATISTIC, "Observed", nullable=True, optional=True, redefined_in=Release(0, 2))
UNIT = Field("unit", Quantity.TEXT, "Unit", identifies=True)
LEVEL_NAME = replace(EFFECT, heading="Level")
PERSON = Field(
    "person",
    Quantity.TEXT,
    meaning="Whether the probability is that of a typical person and item, or averaged over people and items.",
    choices=("typical", "averaged"),
    identifies=True,
)
AVERAGE = Field("average", Quantity.TEXT, meaning="The models that the row is averaged over.")
INCLUDED = Field("inclusion", Quantity.POSTERIOR, "Included", "The posterior probability of the term.", nullable=True)
NOTE = Field("note", Quantity.PROSE, meaning="Why a value in the row is null.", nullable=True, optional=True)

ESTIMATES = {
    "effects": Record(TERM, EFFECT, *STATISTICS, *STANDARDISED, AVERAGE, INCLUDED, UNIDENTIFIED, NOTE),
    "means": Record(
        TERM,
        LEVEL_NAME,
        Field("rows", Quantity.COUNT),
        OBSERVED,
        *STATISTICS,
        *STANDARDISED,
        AVERAGE,
        INCLUDED,
        NOTE,
    ),
    "variation": Record(TERM, *STATISTICS, *STANDARDISED, AVERAGE, INCLUDED, UNIDENTIFIED, NOTE),
    "r_squared": Record(replace(TERM, heading="Explained by"), *STATISTICS, AVERAGE, INCLUDED, UNIDENTIFIED, NOTE),
    "individuals": Record(
        TERM,
        EFFECT,
        UNIT,
        OBSERVED,
        *STATISTICS,
        *STANDARDISED,
        AVERAGE,
        INCLUDED,
        UNIDENTIFIED,
        NOTE,
    ),
    "contrasts": Record(
        Field("name", Quantity.TEXT, "Contrast", identifies=True),
        replace(EFFECT, heading="Which"),
        *STATISTICS,
        *STANDARDISED,
        Field("model", Quantity.TEXT, "Model"),
        Field("log_bf", Quantity.LOG_BF, "BF", "Against the contrast being 0.", error="log_bf_error", nullable=True),
        Field("log_bf_error", Quantity.LOG_ERROR, "Error", nullable=True),
        Field("prior_odds", Quantity.STATISTIC, "Prior odds", "Westfall's, for one of all pairs.", nullable=True),
        Field("log_posterior_odds", Quantity.LOG_BF, "Posterior odds", error="log_bf_error", nullable=True),
        IMPRECISE,
        Field("remark", Quantity.PROSE, nullable=True),
        DIRECTION,
        UNIDENTIFIED,
        NOTE,
    ),
    "odds_ratios": Record(TERM, EFFECT, *STATISTICS, AVERAGE, INCLUDED, UNIDENTIFIED, NOTE),
    "probabilities": Record(
        TERM,
        LEVEL_NAME,
        Field("rows", Quantity.COUNT, meaning="The number of trials."),
        OBSERVED,
        PERSON,
        *STATISTICS,
        AVERAGE,
        INCLUDED,
        NOTE,
    ),
    "individual_probabilities": Record(
        TERM, LEVEL_NAME, UNIT, OBSERVED, *STATISTICS, AVERAGE, INCLUDED, UNIDENTIFIED, NOTE
    ),
}
NORMAL_ONLY, BINOMIAL_ONLY = ("r_squared",), ("odds_ratios", "probabilities", "individual_probabilities")

WEIGHTS = Record(
    Field("name", Quantity.TEXT, "Model", identifies=True),
    Field("weight", Quantity.POSTERIOR, "Weight"),
    Field("draws", Quantity.DRAWS, "Draws"),
)

RESIDUALS = {
    "checks": Record(
        Field("check", Quantity.TEXT, "Residual check", identifies=True),
        Field("value", Quantity.RESIDUAL, "Found", nullable=True),
        Field("expected", Quantity.STATISTIC, "Expected"),
    ),
    "quantiles": Record(Field("normal", Quantity.STATISTIC), Field("residual", Quantity.RESIDUAL)),
    "bins": Record(
        Field("fitted", Quantity.RESIDUAL),
        Field("rows", Quantity.COUNT),
        Field("mean", Quantity.RESIDUAL),
        Field("sd", Quantity.RESIDUAL, nullable=True),
    ),
}
