"""The tables of what is known before any model is fitted."""

from bfmix.inference.tables.description import Field, Quantity, Record

OUTCOMES = ("support", "against", "inconclusive")

TIED_WITH = Field(
    "tied_with", Quantity.TEXTS, meaning="The other terms that are in the same models.", optional=True, traced=True
)
UNIDENTIFIED = Field(
    "unidentified",
    Quantity.YES_NO,
    meaning="Whether the values come from the priors alone.",
    optional=True,
    traced=True,
)

PLANNED_MODELS = Record(
    Field("name", Quantity.TEXT, "Model", identifies=True, traced=True),
    Field("terms", Quantity.TERMS),
    Field("prior", Quantity.PRIOR, "Prior"),
    Field("order", Quantity.PROSE, meaning="The model's order constraint.", nullable=True, orders_only=True),
)
CHECKED_MODELS = Record(*PLANNED_MODELS, Field("method", Quantity.METHOD, "Path", optional=True))

PLANNED_COMPARISONS = Record(
    Field("name", Quantity.TEXT, "Comparison", identifies=True, traced=True),
    Field("h1", Quantity.MODELS, "H1"),
    Field("h0", Quantity.MODELS, "H0"),
    UNIDENTIFIED,
)

DIRECTION = Field(
    "direction", Quantity.TEXT, "Direction", choices=("positive", "negative"), nullable=True, optional=True
)
PLANNED_CONTRASTS = Record(
    Field("name", Quantity.TEXT, meaning="As in the spec.", traced=True),
    Field("level", Quantity.TEXT, meaning="Which pair, and at which levels of other factors."),
    Field("label", Quantity.TEXT, "Contrast", "With the level, if the name has several.", identifies=True, traced=True),
    DIRECTION,
    Field("model", Quantity.TEXT, "Tested in"),
    UNIDENTIFIED,
    Field("remark", Quantity.PROSE, nullable=True),
)

PLANNED_DECISIONS = Record(
    Field("name", Quantity.TEXT, "Decision", identifies=True, traced=True),
    Field("inclusion", Quantity.TEXT, nullable=True),
    Field("across", Quantity.TEXT, "Across", choices=("all", "matched"), nullable=True, optional=True),
    Field("comparison", Quantity.TEXT, nullable=True),
    Field("contrast", Quantity.TEXT, nullable=True, optional=True),
    Field("support", Quantity.NUMBER, "Support"),
    Field("against", Quantity.NUMBER, "Against"),
    Field("require", Quantity.TEXT, "Required", choices=OUTCOMES, nullable=True),
)

TERMS = Record(
    Field("term", Quantity.TEXT, "Term", identifies=True),
    Field("type", Quantity.PROSE, "Type", "The class of scales that the term belongs to."),
    Field("scale", Quantity.SCALE, "Scale"),
    Field("prior", Quantity.PRIOR, "Prior", "That the term is included. Only `check` gives it.", optional=True),
    Field("coding", Quantity.PROSE, "Coding"),
    UNIDENTIFIED,
)

AUDIT = Record(Field("reason", Quantity.PROSE, "Reason"), Field("models", Quantity.MODELS, "Models"))

ROW_ACCOUNT = Record(
    Field("step", Quantity.TEXT, "Step"),
    Field("detail", Quantity.TEXT, "Detail", nullable=True),
    Field("rows", Quantity.COUNT, "Rows"),
)

_RULE = Field("rule", Quantity.COUNT, "Rule", "Its position under `exclude`, from 1.", identifies=True)
EXCLUSIONS = Record(
    _RULE,
    Field("description", Quantity.PROSE, "Excluded"),
    Field("rows", Quantity.COUNT, "Rows"),
    Field("rows_before", Quantity.COUNT, meaning="The rows that the earlier steps had left."),
    Field("share", Quantity.NUMBER, meaning="`rows` over `rows_before`."),
    Field("units", Quantity.COUNT, meaning="The participants or items that a rule with `each` removed.", nullable=True),
    Field("units_before", Quantity.COUNT, nullable=True),
)
EXCLUDED = Record(
    _RULE,
    Field("factor", Quantity.TEXT, "Factor", identifies=True),
    Field("name", Quantity.TEXT, "Name", identifies=True),
    Field("reason", Quantity.PROSE, "Reason"),
    Field("value", Quantity.NUMBER, "Value", "The mean, or the rows in the smallest cell.", nullable=True),
)
EXCLUSION_TABLES = {"exclusions": EXCLUSIONS, "excluded": EXCLUDED}

PARTICIPANTS = Record(
    Field("factor", Quantity.TEXT, "Unit"),
    Field("by", Quantity.TEXT),
    Field("level", Quantity.TEXT),
    Field("read", Quantity.COUNT, "In the data"),
    Field("filtered", Quantity.COUNT, "Filtered"),
    Field("excluded", Quantity.COUNT, "Excluded"),
    Field("missing", Quantity.COUNT, "No data"),
    Field("analysed", Quantity.COUNT, "Analysed"),
    Field("incomplete", Quantity.COUNT, "Incomplete"),
)
DESCRIPTIVES = Record(
    Field("levels", Quantity.TEXT, per_term=True),
    Field("n", Quantity.COUNT, "n"),
    Field("observations", Quantity.COUNT, "Observations"),
    Field("mean", Quantity.NUMBER),
    Field("sd", Quantity.NUMBER, nullable=True),
    Field("original_mean", Quantity.NUMBER, optional=True),
    Field("original_sd", Quantity.NUMBER, nullable=True, optional=True),
)

FACTORS = Record(
    Field("name", Quantity.TEXT, "Factor", identifies=True),
    Field("type", Quantity.TEXT, "Type"),
    Field("count", Quantity.COUNT, "Levels"),
    Field("levels", Quantity.TEXTS, "Labels"),
)

BALANCE = Record(
    Field("factors", Quantity.TEXTS, "Crossing"),
    Field("cells", Quantity.COUNT, "Cells"),
    Field("empty", Quantity.COUNT, "Empty"),
    Field("min_rows", Quantity.COUNT, "Fewest rows"),
    Field("max_rows", Quantity.COUNT, "Most rows"),
)

CELL_COUNTS = Record(Field("cell", Quantity.TEXTS, "Cell"), Field("rows", Quantity.COUNT, "Rows"))

LOCKED_FACTS = Record(Field("subject", Quantity.TEXT, "Subject"), Field("value", Quantity.TEXT, "Locked as"))

WARNINGS = Record(Field("warning", Quantity.PROSE))

DIFFERENCES = Record(
    Field("where", Quantity.TEXT, "Where"),
    Field("saved", Quantity.TEXT, "Saved"),
    Field("recomputed", Quantity.TEXT, "Recomputed"),
    Field("allowed", Quantity.NUMBER, "Allowed", nullable=True),
)
