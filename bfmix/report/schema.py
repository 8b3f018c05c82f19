"""The JSON Schemas of specs, locks and results. Within a format version, a result may gain fields but loses none."""

from typing import Any

from bfmix.errors import BfmixError, suggestion
from bfmix.spec.schema import SCHEMA_VERSION, spec_schema

Schema = dict[str, Any]

TEXT: Schema = {"type": "string"}
NUMBER: Schema = {"type": "number"}
FLAG: Schema = {"type": "boolean"}
COUNT: Schema = {"type": "integer", "minimum": 0}
ERROR: Schema = {"type": "number", "minimum": 0, "description": "The numerical standard error of a natural log."}
LOG_BF: Schema = {"type": "number", "description": "The natural log of a Bayes factor."}
PROBABILITY: Schema = {"type": "number", "minimum": 0, "maximum": 1 + 1e-9}  # a sum may round to just above 1
SCALE: Schema = {"type": "number", "exclusiveMinimum": 0}
SHA256: Schema = {"type": "string", "pattern": "^[0-9a-f]{64}$"}
TEXTS: Schema = {"type": "array", "items": TEXT}
BOUND: Schema = {"type": ["string", "null"], "description": "upper, lower or unknown, if not an estimate."}
OUTCOMES = ["support", "against", "inconclusive"]
COMMANDS = ["run", "check", "sensitivity", "estimate", "sequential", "simulate", "batch", "lock", "verify"]


def schema(kind: str) -> Schema:
    """The JSON Schema of a "spec", a "result" or a "lock"."""
    builders = {"spec": spec_schema, "result": _result, "lock": _lock}
    if kind not in builders:
        raise BfmixError(f'no schema "{kind}". {suggestion(kind, builders)}')
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$id": f"urn:bfmix:schema:{kind}:{SCHEMA_VERSION}",
        "title": f"bfmix {kind}",
        **builders[kind](),
    }


def _record(optional: Schema | None = None, /, **required: Schema) -> Schema:
    return {"type": "object", "properties": {**required, **(optional or {})}, "required": list(required)}


def _table(optional: Schema | None = None, /, **required: Schema) -> Schema:
    return {"type": "array", "items": _record(optional, **required)}


def _by_name(value: Schema) -> Schema:
    return {"type": "object", "additionalProperties": value}


def _or_null(shape: Schema) -> Schema:
    return {**shape, "type": [shape["type"], "null"]}


def _with_spec(shape: Schema) -> Schema:
    """Adds the definitions behind {"$ref": "#/$defs/spec"}."""
    spec = spec_schema()
    del spec["$schema"]
    return {**shape, "$defs": {**spec.pop("$defs"), "spec": spec}}


def _lock() -> Schema:
    spec = {"$ref": "#/$defs/spec"}
    return _with_spec(_record(schema_version={"const": SCHEMA_VERSION}, bfmix=TEXT, digest=SHA256, spec=spec))


def _result() -> Schema:
    envelope = _record(
        schema_version={"const": SCHEMA_VERSION},
        command={"enum": COMMANDS},
        title=_or_null(TEXT),
        data=_or_null(_data()),
        reference=TEXT,
        warnings=TEXTS,
        provenance=_provenance(),
    )
    bodies = {"run": _run(), "sensitivity": _sensitivity(), "batch": _batch(), "verify": _verify()}
    cases = [{"if": _record(command={"const": command}), "then": body} for command, body in bodies.items()]
    return _with_spec({**envelope, "allOf": cases})


def _data() -> Schema:
    return _record(
        rows_read=COUNT,
        rows_used=COUNT,
        rows_stacked=_or_null(COUNT),
        wide_columns=TEXTS,
        rows_filtered=_by_name(COUNT),
        rows_incomplete=COUNT,
        missing=_by_name(COUNT),
        rows_aggregated=_or_null(COUNT),
        random=_by_name(_record(levels=COUNT, within=TEXTS, between=TEXTS)),
    )


def _provenance() -> Schema:
    status = {"enum": ["matches", "departs", "invalid"]}
    return _record(
        bfmix=TEXT,
        libraries=_by_name(TEXT),
        data_sha256=_or_null(SHA256),
        data_path={**_or_null(TEXT), "description": "From the spec's folder, or else the file's name."},
        lock=_or_null(_record(file=TEXT, status=status, digest=_or_null(SHA256), departures=TEXTS)),
        spec={"$ref": "#/$defs/spec"},
    )


def _summary() -> Schema:
    """The four tables of one analysis."""
    probability, log_bf, error = _or_null(PROBABILITY), _or_null(LOG_BF), _or_null(ERROR)
    sides = dict.fromkeys(["prior", "posterior", "prior_excluded", "posterior_excluded"], probability)
    inclusion = {**sides, "log_bf": log_bf, "error": error}
    own = {"log_bf": log_bf, "error": error, "bound": BOUND}
    constraint = _record(own, prior_probability=PROBABILITY, posterior_probability=PROBABILITY)
    return {
        "models": _table(
            {"constraint": _or_null(constraint), **dict.fromkeys(["bound", "bound_m", "bound_posterior"], BOUND)},
            name=TEXT,
            terms=TEXTS,
            prior=PROBABILITY,
            posterior=probability,
            log_bf={**log_bf, "description": "The natural log of the Bayes factor against the reference."},
            log_bf_error=error,
            log_bf_m={**log_bf, "description": "Against all the other models together."},
            log_bf_m_error=error,
            log_bf_intercept={**LOG_BF, "description": "Against the intercept-only model, with `error`."},
            error=error,
            method=TEXT,
            imprecise=FLAG,
        ),
        "inclusion": _table(
            {"bound": BOUND, "bound_matched": BOUND},
            term=TEXT,
            **inclusion,
            **{f"{key}_matched": shape for key, shape in inclusion.items()},
            imprecise=FLAG,
        ),
        "comparisons": _table(
            {"bound": BOUND},
            name=TEXT,
            h1=TEXTS,
            h0=TEXTS,
            log_bf=log_bf,
            error=error,
            **dict.fromkeys(["prior_h1", "prior_h0", "posterior_h1", "posterior_h0"], probability),
            imprecise=FLAG,
        ),
        "decisions": _table(
            {"bound": BOUND},
            name=TEXT,
            inclusion=_or_null(TEXT),
            comparison=_or_null(TEXT),
            support=NUMBER,
            against=NUMBER,
            require={"enum": [*OUTCOMES, None]},
            log_bf=log_bf,
            error=error,
            outcome={"enum": OUTCOMES},
            undecidable=FLAG,
            held=FLAG,
        ),
    }


def _run() -> Schema:
    number = _or_null(NUMBER)
    criteria = dict.fromkeys(["log_likelihood", "aic", "bic", "delta_aic", "delta_bic"], number)
    tests = _table(term=TEXT, f=number, df=NUMBER, error_df=NUMBER, p=_or_null(PROBABILITY), error_term=TEXT)
    return _record(
        {
            "criteria": _table(name=TEXT, parameters=COUNT, **criteria),
            "classical": _record(tests=tests, reason=_or_null(TEXT)),
        },
        **_summary(),
        terms=_table(term=TEXT, type={"enum": ["fixed", "random", "covariate"]}, coding=TEXT, scale=SCALE),
        audit=_table(reason=TEXT, models=TEXTS),
    )


def _sensitivity() -> Schema:
    scales = _record(fixed=SCALE, random=SCALE, covariate=SCALE, terms=_by_name(SCALE))
    ranges = _table(
        kind={"enum": ["inclusion", "matched", "comparison"]},
        name=TEXT,
        min_log_bf=_or_null(LOG_BF),
        max_log_bf=_or_null(LOG_BF),
        error=_or_null(ERROR),
        direction_changes=FLAG,
        imprecise=FLAG,
    )
    return _record(
        settings=_table(scales=scales, best=TEXT, **_summary()),
        summary=_record(bayes_factors=ranges, best_models=_by_name(COUNT), best_model_changes=FLAG),
    )


def _batch() -> Schema:
    labels = {"file": TEXT, "group": _or_null(TEXT), "response": TEXT}
    counts = dict.fromkeys(["rows_read", "rows_filtered", "rows_incomplete", "rows_used"], _or_null(COUNT))
    results = _table(
        **labels,
        setting=COUNT,
        fixed=SCALE,
        random=SCALE,
        covariate=SCALE,
        kind={"enum": ["model", "inclusion", "matched", "comparison", "decision"]},
        name=TEXT,
        prior=_or_null(PROBABILITY),
        posterior=_or_null(PROBABILITY),
        log_bf=_or_null(LOG_BF),
        error=_or_null(ERROR),
        bound=BOUND,
        outcome={"enum": [*OUTCOMES, None]},
        imprecise=FLAG,
    )
    results["items"]["patternProperties"] = {r"^terms\.": SCALE}
    status = {"enum": [0, 1, 2, 3], "description": "The exit status of this analysis alone."}
    return _record(
        by=_or_null(TEXT),
        sensitivity=FLAG,
        analyses=_table(**labels, status=status, failure=_or_null(TEXT), **counts, data_sha256=_or_null(SHA256)),
        results=results,
    )


def _verify() -> Schema:
    differences = _table(where=TEXT, saved=TEXT, recomputed=TEXT, allowed=_or_null(NUMBER))
    return _record(verified=FLAG, digest=SHA256, differences=differences)
