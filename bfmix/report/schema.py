"""The JSON Schemas of specs, locks and results. Within a format version, a result may gain fields but loses none."""

from typing import Any

from bfmix.errors import BfmixError, suggestion
from bfmix.inference.tables.description import ByName, Field, Quantity, Record, Rows, Shape
from bfmix.report.shapes import BODIES, ENVELOPE
from bfmix.spec.schema import SCHEMA_VERSION, spec_schema

Schema = dict[str, Any]

_SPEC: Schema = {"$ref": "#/$defs/spec"}
_TEXT: Schema = {"type": "string"}
_NUMBER: Schema = {"type": "number"}
_NOT_NEGATIVE: Schema = {**_NUMBER, "minimum": 0}
_PROBABILITY: Schema = {**_NOT_NEGATIVE, "maximum": 1 + 1e-9}  # a sum may round to just above 1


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


def _lock() -> Schema:
    lock = _of_shape(
        Record(
            ENVELOPE["schema_version"],
            Field("bfmix", Quantity.TEXT),
            Field("digest", Quantity.SHA256),
            Field("spec", Quantity.ANYTHING),
        )
    )
    lock["properties"]["spec"] = _SPEC
    return _with_spec(lock)


def _result() -> Schema:
    envelope = _of_shape(ENVELOPE)
    envelope["properties"]["provenance"]["properties"]["spec"] = _SPEC
    cases = [
        {"if": {"properties": {"command": {"const": command}}, "required": ["command"]}, "then": _of_shape(body)}
        for command, body in BODIES.items()
    ]
    return _with_spec({**envelope, "allOf": cases})


def _with_spec(outer: Schema) -> Schema:
    """Adds the definitions that `_SPEC` refers to."""
    spec = spec_schema()
    del spec["$schema"]
    return {**outer, "$defs": {**spec.pop("$defs"), "spec": spec}}


def _of_shape(shape: Shape) -> Schema:
    if isinstance(shape, Quantity):
        return _of_quantity(shape)
    if isinstance(shape, Rows):
        return {"type": "array", "items": _of_shape(shape.record)}
    if isinstance(shape, ByName):
        return {"type": "object", "additionalProperties": _of_shape(shape.holds)}
    named = [field for field in shape if not field.per_term]
    record: Schema = {
        "type": "object",
        "properties": {field.key: _of_field(field) for field in named},
        "required": [field.key for field in named if not (field.optional or field.orders_only)],
    }
    if patterns := {rf"^{field.key}\.": _of_field(field) for field in shape if field.per_term}:
        record["patternProperties"] = patterns
    return record


def _of_field(field: Field) -> Schema:
    if field.choices:
        described: Schema = {"enum": [*field.choices, None] if field.nullable else list(field.choices)}
    else:
        described = dict(_of_shape(field.holds))
        if field.nullable and isinstance(described.get("type"), str):
            described["type"] = [described["type"], "null"]
    if description := f"{described.get('description', '')} {field.meaning}".strip():
        described["description"] = description
    return described


def _of_quantity(quantity: Quantity) -> Schema:
    match quantity:
        case Quantity.TEXT | Quantity.PROSE | Quantity.METHOD | Quantity.OUTCOME | Quantity.BOUND:
            return _TEXT
        case Quantity.TEXTS | Quantity.SENTENCES | Quantity.TERMS | Quantity.MODELS:
            return {"type": "array", "items": _TEXT}
        case Quantity.SHA256:
            return {**_TEXT, "pattern": "^[0-9a-f]{64}$"}
        case Quantity.ANYTHING:
            return {}
        case Quantity.YES_NO | Quantity.DOUBT | Quantity.HELD:
            return {"type": "boolean"}
        case Quantity.COUNT | Quantity.DRAWS:
            return {"type": "integer", "minimum": 0}
        case Quantity.SCALE:
            return {**_NUMBER, "exclusiveMinimum": 0}
        case Quantity.PRIOR | Quantity.POSTERIOR | Quantity.ORDER_PROBABILITY | Quantity.P_VALUE | Quantity.RATE:
            return _PROBABILITY
        case Quantity.LOG_BF:
            return {**_NUMBER, "description": "The natural log of a Bayes factor."}
        case Quantity.LOG_ERROR:
            return {**_NOT_NEGATIVE, "description": "The numerical standard error of a natural log."}
        case Quantity.DRAW_ERROR:
            return _NOT_NEGATIVE
        case Quantity.STUDY_ERROR:  # undefined for a single data set
            return {"type": ["number", "null"], "minimum": 0, "description": "A Monte Carlo standard error."}
        case _:
            return _NUMBER
