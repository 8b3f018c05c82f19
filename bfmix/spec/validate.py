"""Checks a document against the schema, and puts pydantic's findings into words for researchers."""

import re

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from bfmix.errors import SpecError, suggestion
from bfmix.spec.document import KeyPath, SpecDocument
from bfmix.spec.schema import SCHEMA_VERSION, Spec
from bfmix.spec.values import shown

_EXPECTED = {
    "string_type": "one name or one piece of text",
    "list_type": "a list such as [a, b]",
    "dict_type": "a mapping of `name: value` lines, indented under it",
    "model_type": "a mapping of `key: value` lines, indented under it",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
}


def validate(document: SpecDocument) -> Spec:
    if not isinstance(document.content, dict):
        found = "empty" if document.content is None else "not made of `key: value` lines"
        raise SpecError(
            f"the spec is {found}. It needs `response`, the variables, and `models` or `space`; "
            "`bfmix init DATA` writes one. If this is the data file, name the spec first.",
            document.place(),
        )
    # "null" is a usual name for a model, so as a reference it stays text.
    content = {
        key: value
        for key, value in document.content.items()
        if key not in Spec.model_fields or (value is not None and (value != "null" or key == "reference"))
    }
    version = content.get("schema_version", str(SCHEMA_VERSION))
    if version != str(SCHEMA_VERSION):
        raise SpecError(
            f"`schema_version` is {shown(version)}, but this bfmix reads version {SCHEMA_VERSION}. Upgrade bfmix.",
            document.place("schema_version"),
        )
    try:
        return Spec.model_validate(content)
    except ValidationError as error:
        found_errors = [_explain(details, document) for details in error.errors(include_url=False)[:100]]
        raise min(found_errors, key=lambda found: (found.place and found.place.line) or 0) from None


def _explain(details: ErrorDetails, document: SpecDocument) -> SpecError:
    path = _written_path(details["loc"], document.content)
    key = "`" + ".".join(part for part in path if isinstance(part, str)) + "`"
    kind, context, value = details["type"], details.get("ctx", {}), details["input"]
    if kind == "unknown_key":
        inside = f" under {key}" if path else ""
        return SpecError(
            f'unknown key "{context["key"]}"{inside}. {context["remedy"]}', document.place(*path, context["key"])
        )
    if kind == "missing":
        message = f"{key} lacks the key `{details['loc'][-1]}`. Add it."
    elif value is None:
        message = f"{key} has no value. Write one after a colon and a space, or remove the key."
    elif kind == "value_error":
        message = f"{key} {context['error']}"
    elif kind == "literal_error":
        choices = re.findall("'(.*?)'", context["expected"])
        message = f"{key} cannot be {shown(value)}. {suggestion(shown(value)[1:-1], choices)}"
    elif kind == "too_short":
        message = f"{key} is empty. Give at least one value, or remove the key."
    elif kind in _EXPECTED:
        message = f"{key} must be {_EXPECTED[kind]}, not {shown(value)}."
    else:
        message = f"{key} cannot be {shown(value)}: {details['msg']}."
    return SpecError(message, document.place(*path))


def _written_path(location: KeyPath, content: object) -> KeyPath:
    """Pydantic's location without the steps that short forms and unions add to it."""
    path: list[str | int] = []
    for step in location:
        if (isinstance(content, dict) and step in content) or (isinstance(content, list) and isinstance(step, int)):
            path.append(step)
            content = content[step]  # type: ignore[index]
    return tuple(path)
