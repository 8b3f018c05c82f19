"""The shape of each command's JSON, put together from the descriptions of its tables.

The JSON Schema is generated from these shapes, and `verify` walks a result along them.
"""

from collections.abc import Mapping

from bfmix.inference.tables import estimates, evidence, plans, series, simulation
from bfmix.inference.tables.description import ByName, Field, Quantity, Record, Row, Rows
from bfmix.spec.schema import SCHEMA_VERSION

NEGLIGIBLE_WEIGHT = 0.01  # a model with less may get no draws in an estimate

_DATA = Record(
    Field("rows_read", Quantity.COUNT),
    Field(
        "rows_skipped", ByName(Quantity.COUNT), meaning="Rows that are not data, nor among those read.", optional=True
    ),
    Field("rows_used", Quantity.COUNT),
    Field("rows_stacked", Quantity.COUNT, nullable=True),
    Field("wide_columns", Quantity.TEXTS),
    Field("rows_filtered", ByName(Quantity.COUNT)),
    Field("rows_excluded", Quantity.COUNT, optional=True),
    *(Field(name, Rows(table), optional=True) for name, table in plans.EXCLUSION_TABLES.items()),
    Field("steps", Quantity.SENTENCES, meaning="How columns were made and labelled.", optional=True),
    Field("rows_incomplete", Quantity.COUNT),
    Field("missing", ByName(Quantity.COUNT)),
    Field("rows_aggregated", Quantity.COUNT, nullable=True),
    Field("trials", Quantity.COUNT, meaning="In the rows used, for a binomial response.", optional=True),
    Field("successes", Quantity.COUNT, meaning="Among those trials.", optional=True),
    Field(
        "random",
        ByName(
            Record(Field("levels", Quantity.COUNT), Field("within", Quantity.TEXTS), Field("between", Quantity.TEXTS))
        ),
    ),
)
_LOCK = Record(
    Field("file", Quantity.TEXT),
    Field("status", Quantity.TEXT, choices=("matches", "departs", "invalid")),
    Field("digest", Quantity.SHA256, nullable=True),
    Field("departures", Quantity.SENTENCES),
)
PROVENANCE = Record(
    Field("bfmix", Quantity.TEXT),
    Field("libraries", ByName(Quantity.TEXT)),
    Field("data_sha256", Quantity.SHA256, nullable=True),
    Field("data_path", Quantity.TEXT, meaning="From the spec's folder, or else the file's name.", nullable=True),
    Field(
        "data_paths",
        ByName(Quantity.TEXT),
        meaning="For each file of a batch that exists, its path as in `data_path`.",
        optional=True,
    ),
    Field("lock", _LOCK, nullable=True),
    Field("spec", Quantity.ANYTHING),
    Field(
        "key_order",
        ByName(Quantity.TEXTS),
        meaning="The order of the keys in the spec's mappings, in case a program sorts them.",
        optional=True,
    ),
)

_NESTED_MODELS = Record(
    *(field for field in evidence.MODELS if not evidence.CONSTRAINT_COLUMNS.find(field.key)),
    Field("constraint", evidence.CONSTRAINT, nullable=True, orders_only=True),
)


def _tables(records: Mapping[str, Record]) -> list[Field]:
    return [Field(name, Rows(table), optional=name in evidence.ONLY_IF_ASKED) for name, table in records.items()]


_ANALYSIS = Record(*_tables(evidence.EVIDENCE), Field("models", Rows(_NESTED_MODELS)))
_SCALES = Field("scales", Record(*series.CLASS_SCALES, Field("terms", ByName(Quantity.SCALE))), identifies=True)
_TERMS = Field("terms", Rows(plans.TERMS))
_AUDIT = Field("audit", Rows(plans.AUDIT, prose=True))

_RUN = Record(
    *_ANALYSIS,
    _TERMS,
    _AUDIT,
    Field("criteria", Rows(evidence.CRITERIA), optional=True),
    Field(
        "classical",
        Record(
            Field("tests", Rows(evidence.F_TESTS)),
            Field("reason", Quantity.PROSE, nullable=True),
            Field("sums_of_squares", Quantity.TEXT, nullable=True, optional=True),
        ),
        optional=True,
    ),
)

_CHECK = Record(
    Field("steps", Quantity.SENTENCES, meaning="From the file to the rows, if the spec has any.", optional=True),
    Field("factors", Rows(plans.FACTORS)),
    Field("cells", Rows(plans.BALANCE)),
    Field("counts", Rows(plans.CELL_COUNTS)),
    _TERMS,
    Field("models", Rows(plans.CHECKED_MODELS)),
    Field("comparisons", Rows(plans.PLANNED_COMPARISONS)),
    Field("contrasts", Rows(plans.PLANNED_CONTRASTS), optional=True),
    Field("decisions", Rows(plans.PLANNED_DECISIONS)),
    _AUDIT,
    Field(
        "time",
        Record(
            Field("seconds", Quantity.NUMBER, meaning="That `run` is expected to take on one core."),
            Field("advice", Quantity.SENTENCES, meaning="What makes it slow, and what would help."),
        ),
        optional=True,
    ),
)

_SENSITIVITY = Record(
    Field("settings", Rows(Record(_SCALES, series.BEST, *_ANALYSIS))),
    Field(
        "summary",
        Record(
            Field("bayes_factors", Rows(series.RANGES, grows_by="kind")),
            Field("best_models", ByName(Quantity.COUNT)),
            Field("best_model_changes", Quantity.YES_NO),
        ),
    ),
)


def _has_little_weight(model: Row) -> bool:
    weight = model.get("weight")
    return isinstance(weight, float) and weight < NEGLIGIBLE_WEIGHT


_RESIDUALS = Record(
    Field("checks", Rows(estimates.RESIDUALS["checks"], grows_by="check")),
    Field("quantiles", Rows(estimates.RESIDUALS["quantiles"])),
    Field("bins", Rows(estimates.RESIDUALS["bins"], follows_draws=True)),
)
_ESTIMATE = Record(
    Field("model", Quantity.TEXT, meaning="The one model, or null for an average over all.", nullable=True),
    Field("conditional", Quantity.YES_NO),
    Field("samples", Quantity.COUNT),
    Field("level", Quantity.NUMBER, meaning="Of the credible intervals."),
    Field("models", Rows(estimates.WEIGHTS, negligible=_has_little_weight)),
    *(
        Field(name, Rows(table, grows_by="term"), optional=name in estimates.NORMAL_ONLY + estimates.BINOMIAL_ONLY)
        for name, table in estimates.ESTIMATES.items()
    ),
    Field(
        "simulate",
        Quantity.ANYTHING,
        meaning="The study as a spec's `simulate` block, or null if it cannot be simulated.",
        nullable=True,
        optional=True,
        follows_draws=True,
    ),
    Field("residuals", _RESIDUALS, meaning="Null for a binomial response.", nullable=True),
)

_ACCRUAL = Record(
    Field("unit", Quantity.TEXT, nullable=True),
    Field("order", Quantity.TEXT, nullable=True),
    Field("minimum", Quantity.COUNT),
    Field("step", Quantity.COUNT, nullable=True),
)
_SEQUENTIAL = Record(
    Field("accrual", _ACCRUAL),
    Field("looks", Rows(series.LOOKS)),
    Field("skipped", Rows(series.SKIPPED)),
    *_tables(series.TRACES),
    Field("crossings", Rows(series.CROSSINGS)),
    Field("final", _ANALYSIS),
)

_FINDINGS = simulation.FINDINGS
_SIMULATED_DESIGN = Record(
    Field("trials", Quantity.COUNT, nullable=True),
    Field("items", Quantity.COUNT, nullable=True),
    simulation.DESIGN["baseline"],
    Field("effects", ByName(Quantity.ANYTHING), meaning='Each is a number, or {"means": [...]}.'),
    Field("variances", ByName(Quantity.NUMBER)),
    series.SETTING,
    _SCALES,
)
_SIMULATED_CELL = Record(
    simulation.CELL,
    simulation.DESIGN["participants"],
    *_SIMULATED_DESIGN,
    *_FINDINGS["cells"],
    *(Field(field.key, ByName(field.holds)) for field in _FINDINGS["models"] if field.holds is not Quantity.TEXT),
    *(Field(name, Rows(_FINDINGS[name])) for name in ("inclusion", "comparisons", "decisions")),
)
_SIMULATED_LOOKS = Record(
    simulation.CELL,
    *(Field(key, Quantity.COUNT) for key in ("minimum", "step", "maximum")),
    *_SIMULATED_DESIGN,
    Field("decisions", Rows(_FINDINGS["sequential"])),
    Field("stopping", Rows(_FINDINGS["stopping"])),
)
_SIMULATE = Record(
    Field("replications", Quantity.COUNT),
    Field("imprecise_data_sets", Quantity.COUNT),
    Field("cells", Rows(_SIMULATED_CELL)),
    Field("planning", Rows(Record(*_SIMULATED_DESIGN, *_FINDINGS["planning"]))),
    Field("sequential", Rows(_SIMULATED_LOOKS)),
)

_BATCH = Record(
    Field("by", Quantity.TEXT, nullable=True),
    Field("sensitivity", Quantity.YES_NO),
    Field("analyses", Rows(series.BATCH_ANALYSES)),
    Field("results", Rows(series.BATCH_RESULTS, grows_by="kind")),
    *(Field(name, Rows(table), optional=True) for name, table in series.BATCH_EXCLUSION_TABLES.items()),
)

_DIGEST = Field("digest", Quantity.SHA256)

BODIES = {
    "run": _RUN,
    "check": _CHECK,
    "sensitivity": _SENSITIVITY,
    "estimate": _ESTIMATE,
    "sequential": _SEQUENTIAL,
    "simulate": _SIMULATE,
    "batch": _BATCH,
    "lock": Record(_DIGEST, Field("facts", Rows(plans.LOCKED_FACTS))),
    "verify": Record(Field("verified", Quantity.YES_NO), _DIGEST, Field("differences", Rows(plans.DIFFERENCES))),
}
"""What each command adds to `ENVELOPE`."""

ENVELOPE = Record(
    Field("schema_version", Quantity.COUNT, choices=(SCHEMA_VERSION,)),
    Field("command", Quantity.TEXT, choices=tuple(BODIES)),
    Field("title", Quantity.TEXT, nullable=True),
    Field("data", _DATA, nullable=True),
    Field("reference", Quantity.TEXT),
    Field("warnings", Quantity.SENTENCES),
    Field("provenance", PROVENANCE),
)
