"""The tables of one analysis."""

from dataclasses import dataclass, replace

from bfmix.inference.tables.description import Field, Quantity, Record, bound_field, renamed
from bfmix.inference.tables.plans import (
    OUTCOMES,
    PLANNED_COMPARISONS,
    PLANNED_CONTRASTS,
    PLANNED_DECISIONS,
    PLANNED_MODELS,
    TIED_WITH,
    UNIDENTIFIED,
)

LOG_BF = Field("log_bf", Quantity.LOG_BF, "BF", error="error", bound="bound", nullable=True, traced=True)
ERROR = Field("error", Quantity.LOG_ERROR, "Error", nullable=True, traced=True)
BOUND = bound_field("bound", traced=True)
IMPRECISE = Field("imprecise", Quantity.DOUBT, "", "Whether a value of the row missed the tolerance.", traced=True)

CONSTRAINT = Record(
    Field("prior_probability", Quantity.ORDER_PROBABILITY, "Prior", error="error"),
    Field("posterior_probability", Quantity.ORDER_PROBABILITY, "Posterior", error="error", bound="bound"),
    replace(LOG_BF, meaning="Against the same model without the order."),
    ERROR,
    BOUND,
)
"""How a model's order constraint fared. It is nested in the JSON, and flat in the models table."""
CONSTRAINT_COLUMNS = Record(*renamed(CONSTRAINT, "constraint_{}"))

MODELS = Record(
    *PLANNED_MODELS,
    Field(
        "posterior",
        Quantity.POSTERIOR,
        "Posterior",
        error="log_bf_m_error",
        bound="bound_posterior",
        nullable=True,
        traced=True,
    ),
    Field(
        "log_bf_m",
        Quantity.LOG_BF,
        "BF_M",
        "Against all the other models together.",
        error="log_bf_m_error",
        bound="bound_m",
        nullable=True,
    ),
    Field("log_bf_m_error", Quantity.LOG_ERROR, nullable=True),
    replace(LOG_BF, meaning="Against the reference.", error="log_bf_error"),
    replace(ERROR, key="log_bf_error"),
    Field(
        "log_bf_intercept",
        Quantity.LOG_BF,
        meaning="Against the intercept-only model, with `error`.",
        error="error",
        bound="constraint_bound",
    ),
    Field("error", Quantity.LOG_ERROR, nullable=True),
    Field("method", Quantity.METHOD),
    IMPRECISE,
    BOUND,
    bound_field("bound_m"),
    bound_field("bound_posterior", traced=True),
    *(replace(field, heading=None, nullable=True, orders_only=True, traced=False) for field in CONSTRAINT_COLUMNS),
)

INCLUSION = Record(
    Field("term", Quantity.TEXT, "Term", identifies=True, traced=True),
    Field("prior", Quantity.PRIOR, "Prior", nullable=True),
    Field("posterior", Quantity.POSTERIOR, "Posterior", error="error", nullable=True, traced=True),
    replace(LOG_BF, meaning="For the models with the term, against those without it."),
    ERROR,
    Field("prior_excluded", Quantity.PRIOR, nullable=True),
    Field("posterior_excluded", Quantity.POSTERIOR, error="error", nullable=True),
    Field("prior_matched", Quantity.PRIOR, nullable=True),
    Field("posterior_matched", Quantity.POSTERIOR, nullable=True),
    *renamed([replace(LOG_BF, heading="Matched BF", meaning="Across matched models only."), ERROR], "{}_matched"),
    Field("prior_excluded_matched", Quantity.PRIOR, nullable=True),
    Field("posterior_excluded_matched", Quantity.POSTERIOR, nullable=True),
    IMPRECISE,
    BOUND,
    bound_field("bound_matched", traced=True),
    TIED_WITH,
    UNIDENTIFIED,
)

COMPARISONS = Record(
    *PLANNED_COMPARISONS.select("name", "h1", "h0"),
    replace(LOG_BF, meaning="For h1, against h0."),
    ERROR,
    Field("prior_h1", Quantity.PRIOR, nullable=True),
    Field("prior_h0", Quantity.PRIOR, nullable=True),
    # Each is a share of all the models, so the row's error, which is that of their ratio, does not cover it.
    Field("posterior_h1", Quantity.POSTERIOR, nullable=True),
    Field("posterior_h0", Quantity.POSTERIOR, nullable=True),
    IMPRECISE,
    BOUND,
    UNIDENTIFIED,
)

CONTRASTS = Record(
    *PLANNED_CONTRASTS,
    replace(LOG_BF, meaning="For its model, on the side of any direction, against the contrast being 0."),
    ERROR,
    IMPRECISE,
    BOUND,
)

DECISIONS = Record(
    *PLANNED_DECISIONS,
    LOG_BF,
    replace(ERROR, heading=None),
    Field("outcome", Quantity.OUTCOME, "Outcome", choices=OUTCOMES, traced=True),
    Field("undecidable", Quantity.DOUBT, meaning="Whether numerical error leaves the outcome open.", traced=True),
    Field("held", Quantity.HELD),
    BOUND,
)

EVIDENCE = {
    "models": MODELS,
    "inclusion": INCLUSION,
    "comparisons": COMPARISONS,
    "contrasts": CONTRASTS,
    "decisions": DECISIONS,
}
ONLY_IF_ASKED = ("contrasts",)  # the tables that are written only for a spec that has rows for them


@dataclass(frozen=True)
class BayesFactorColumns:
    """Where the tables of an analysis hold one kind of Bayes factor, and the probabilities that go with it."""

    table: str
    log_bf: str
    prior: str | None = None
    posterior: str | None = None

    @property
    def record(self) -> Record:
        return EVIDENCE[self.table]

    @property
    def error(self) -> str:
        return str(self.record[self.log_bf].error)

    @property
    def bound(self) -> str:
        return str(self.record[self.log_bf].bound)


BAYES_FACTORS = {
    "model": BayesFactorColumns("models", "log_bf", "prior", "posterior"),
    "inclusion": BayesFactorColumns("inclusion", "log_bf", "prior", "posterior"),
    "matched": BayesFactorColumns("inclusion", "log_bf_matched", "prior_matched", "posterior_matched"),
    "comparison": BayesFactorColumns("comparisons", "log_bf", "prior_h1", "posterior_h1"),
    "contrast": BayesFactorColumns("contrasts", "log_bf"),
}
"""By the name that each has in the column `kind` of `batch` and `sensitivity`."""

CRITERIA = Record(
    Field("name", Quantity.TEXT, "Model", identifies=True),
    Field("parameters", Quantity.COUNT, "Parameters"),
    Field("log_likelihood", Quantity.CRITERION, nullable=True),
    Field("aic", Quantity.CRITERION, "AIC", nullable=True),
    Field("delta_aic", Quantity.CRITERION, "Above best", nullable=True),
    Field("bic", Quantity.CRITERION, "BIC", nullable=True),
    Field("delta_bic", Quantity.CRITERION, "Above best", nullable=True),
)

F_TESTS = Record(
    Field("term", Quantity.TEXT, "Term", identifies=True),
    Field("error_term", Quantity.TEXT, "Tested against"),
    Field("df", Quantity.COUNT, "df"),
    Field("error_df", Quantity.COUNT, "Error df"),
    Field("f", Quantity.STATISTIC, "F", nullable=True),
    Field("p", Quantity.P_VALUE, "p", nullable=True),
)
