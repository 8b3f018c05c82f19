"""The tables of a series of analyses: over prior scales, over sample sizes, or over data sets."""

from dataclasses import replace

from bfmix.inference.tables.description import Field, Quantity, Record, bound_field
from bfmix.inference.tables.evidence import BAYES_FACTORS, BOUND, ERROR, EVIDENCE, IMPRECISE, LOG_BF
from bfmix.inference.tables.plans import EXCLUSION_TABLES, OUTCOMES, TIED_WITH, UNIDENTIFIED

BEST = Field("best", Quantity.TEXT, "Best model")

# sensitivity

SETTING = Field("setting", Quantity.COUNT, "Setting", identifies=True)
CLASS_SCALES = Record(
    Field("fixed", Quantity.SCALE, "fixed"),
    Field("random", Quantity.SCALE, "random"),
    Field("slope", Quantity.SCALE, "slope", nullable=True, optional=True),
    Field("covariate", Quantity.SCALE, "covariate"),
)
SCALES = Record(*CLASS_SCALES, Field("terms", Quantity.SCALE, "", per_term=True))
SETTINGS = Record(
    SETTING,
    *SCALES,
    BEST,
    Field("posterior", Quantity.POSTERIOR, "Posterior", bound="bound_posterior"),
    IMPRECISE,
)
RANGES = Record(
    Field("name", Quantity.TEXT, "Bayes factor", identifies=True),
    Field("kind", Quantity.TEXT, "Kind", identifies=True),
    Field("min_log_bf", Quantity.LOG_BF, "Lowest", error="error", nullable=True),
    Field("max_log_bf", Quantity.LOG_BF, "Highest", error="error", nullable=True),
    replace(ERROR, meaning="The largest over the settings."),
    Field("direction_changes", Quantity.YES_NO, "Direction changes"),
    IMPRECISE,
    TIED_WITH,
    UNIDENTIFIED,
)

# sequential

PARTICIPANTS = Field("participants", Quantity.COUNT, "N", identifies=True)
LOOKS = Record(
    PARTICIPANTS,
    Field("latest", Quantity.TEXT, meaning="The participant who arrived last."),
    Field("rows", Quantity.COUNT),
    BEST,
    IMPRECISE,
    Field("analysed", Quantity.COUNT, "Analysed", "Those of the participants whom `exclude` left.", optional=True),
)
SKIPPED = Record(PARTICIPANTS, Field("reason", Quantity.PROSE))
TRACES = {name: Record(PARTICIPANTS, *(field for field in table if field.traced)) for name, table in EVIDENCE.items()}
CROSSINGS = Record(
    Field("name", Quantity.TEXT, "Decision", identifies=True),
    Field("support", Quantity.NUMBER, "Support at"),
    Field("against", Quantity.NUMBER, "Against at"),
    Field("outcome", Quantity.OUTCOME, "First crossing", choices=OUTCOMES, nullable=True),
    Field("participants", Quantity.COUNT, "At N", nullable=True),
    Field("log_bf", Quantity.LOG_BF, "BF there", bound="bound", nullable=True),
    Field("final_outcome", Quantity.OUTCOME, "At the end", choices=OUTCOMES),
    Field("final_log_bf", Quantity.LOG_BF, "Final BF", bound="final_bound", nullable=True),
    BOUND,
    bound_field("final_bound"),
)

# batch

BATCH_LABELS = Record(
    Field("file", Quantity.TEXT, "File", identifies=True),
    Field("group", Quantity.TEXT, "Group", identifies=True, nullable=True),
    Field("response", Quantity.TEXT, "Response", identifies=True),
)
BATCH_ROW_COUNTS = Record(
    Field("rows_read", Quantity.COUNT, nullable=True),
    Field("rows_filtered", Quantity.COUNT, nullable=True),
    Field("rows_excluded", Quantity.COUNT, nullable=True, optional=True),
    Field("rows_incomplete", Quantity.COUNT, nullable=True),
    Field("rows_used", Quantity.COUNT, "Rows", nullable=True),
)
BATCH_ANALYSES = Record(
    *BATCH_LABELS,
    Field("status", Quantity.STATUS, meaning="The exit status of this analysis alone.", choices=(0, 1, 2, 3)),
    Field("failure", Quantity.PROSE, nullable=True),
    *BATCH_ROW_COUNTS,
    Field("data_sha256", Quantity.SHA256, nullable=True),
)
BATCH_EXCLUSION_TABLES = {name: Record(*BATCH_LABELS, *table) for name, table in EXCLUSION_TABLES.items()}
BATCH_VALUES = Record(
    Field("kind", Quantity.TEXT, choices=(*BAYES_FACTORS, "decision"), identifies=True),
    Field("name", Quantity.TEXT, identifies=True),
    Field("prior", Quantity.PRIOR, nullable=True),
    Field("posterior", Quantity.POSTERIOR, "Posterior", nullable=True),
    LOG_BF,
    ERROR,
    replace(BOUND, orders_only=False),
    Field("outcome", Quantity.OUTCOME, choices=OUTCOMES, nullable=True),
    IMPRECISE,
    TIED_WITH,
    UNIDENTIFIED,
)
BATCH_RESULTS = Record(*BATCH_LABELS, SETTING, *SCALES, *BATCH_VALUES)
