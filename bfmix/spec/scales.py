"""Prior scales: the spec's, the `--scale` overrides, and the lists under `sensitivity`."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from bfmix.errors import Place, SpecError, nearest
from bfmix.models.effects import Effect
from bfmix.models.terms import Term, Variables
from bfmix.spec.document import SpecDocument, as_text
from bfmix.spec.names import check_new_term, find_term
from bfmix.spec.plan import SCALE_CLASSES, Plan, PriorScales, ScaleName, scale_class
from bfmix.spec.schema import ScalesSection, SensitivitySection
from bfmix.spec.values import parse_scale

MAX_SETTINGS = 10_000

_FACTOR_SCALES = {"medium": 1 / 2, "wide": math.sqrt(2) / 2, "ultrawide": 1.0, "nuisance": 1.0}
_COVARIATE_SCALES = {"medium": math.sqrt(2) / 4, "wide": 1 / 2, "ultrawide": math.sqrt(2) / 2}
DEFAULT_SCALES = PriorScales(
    fixed=_FACTOR_SCALES["medium"],
    random=_FACTOR_SCALES["nuisance"],
    slope=0.1,  # 20 ms over 200 ms. BayesFactor's 1 all but rules out the individual differences that real trials show.
    covariate=_COVARIATE_SCALES["medium"],
)

Effects = Mapping[Term, Effect]


def with_scales(scales: PriorScales, changes: Mapping[ScaleName, float]) -> PriorScales:
    """The scales with some of them set. Setting `random` sets `slope` too, unless that is stated."""
    classes: dict[str, Any] = {name: value for name, value in changes.items() if isinstance(name, str)}
    terms = {name: value for name, value in changes.items() if not isinstance(name, str)}
    slope_stated = scales.slope_stated or "slope" in classes
    if "random" in classes and not slope_stated:
        classes["slope"] = classes["random"]
    return replace(scales, **classes, terms={**scales.terms, **terms}, slope_stated=slope_stated)


def terms_set_by(name: ScaleName, scales: PriorScales, plan: Plan) -> list[Term]:
    """The plan's terms whose scale changes when `name` is set in `scales`."""
    if not isinstance(name, str):
        return [name]
    classes = ("random", "slope") if name == "random" and not scales.slope_stated else (name,)
    return [term for term in plan.effects if scale_class(term, plan.variables) in classes and term not in scales.terms]


def terms_on_axis(name: ScaleName, plan: Plan) -> list[Term]:
    """The terms whose scale follows the list for `name` under `sensitivity`."""
    first_setting = with_scales(plan.scales, {key: values[0] for key, values in plan.sensitivity.items()})
    return terms_set_by(name, first_setting, plan)


def unused_scale_warnings(plan: Plan) -> Iterator[str]:
    """Warnings about the scales that the spec sets and no term takes."""
    # Equal scales of random terms and slopes count as one, so that a plan and its saved form warn alike.
    shared = plan.scales.slope == plan.scales.random
    scales = replace(plan.scales, slope_stated=not shared)
    for name in SCALE_CLASSES:
        if getattr(scales, name) == getattr(DEFAULT_SCALES, name) or (name == "slope" and shared):
            continue
        if terms_set_by(name, replace(scales, terms={}), plan) and not terms_set_by(name, scales, plan):
            yield f"The {name} scale has no effect, since every {name} term has its own scale."
    for listed in plan.sensitivity:
        if not terms_on_axis(listed, plan):
            yield f"The {listed} scales under `sensitivity` have no effect, since no term takes the {listed} scale."


def read_scales(
    section: ScalesSection | None, effects: Effects, variables: Variables, document: SpecDocument
) -> dict[ScaleName, float]:
    """The scales that the spec sets."""
    lists = _read_lists("scales", section, effects, variables, document)
    return {name: values[0] for name, values in lists.items()}


def read_sensitivity(
    section: SensitivitySection | None, effects: Effects, variables: Variables, document: SpecDocument
) -> dict[ScaleName, tuple[float, ...]]:
    """The values to try for each scale that `sensitivity` lists."""
    lists = _read_lists("sensitivity", section, effects, variables, document)
    settings = math.prod(map(len, lists.values()))
    if settings > MAX_SETTINGS:
        raise SpecError(
            f"`sensitivity` crosses to {settings:,} settings; the limit is {MAX_SETTINGS:,}. Shorten its lists.",
            document.place("sensitivity"),
        )
    return lists


def _read_lists(
    key: str,
    section: ScalesSection | SensitivitySection | None,
    effects: Effects,
    variables: Variables,
    document: SpecDocument,
) -> dict[ScaleName, tuple[float, ...]]:
    def numbers(name: ScaleName, given: float | str | list[float | str]) -> tuple[float, ...]:
        return tuple(dict.fromkeys(_value(name, item) for item in (given if isinstance(given, list) else [given])))

    lists: dict[ScaleName, tuple[float, ...]] = {}
    if section is None:
        return lists
    for name in SCALE_CLASSES:
        if name in section.model_fields_set and getattr(section, name) is not None:
            with document.at(key, name):
                lists[name] = numbers(name, getattr(section, name))
    for text, given in section.terms.items():
        with document.at(key, "terms", text):
            term = check_new_term(_scaled_term(text, effects, variables), lists, variables)
            lists[term] = numbers(term, given)
    # A fixed order keeps the grid's rows the same however the spec is arranged.
    return {name: lists[name] for name in (*SCALE_CLASSES, *effects) if name in lists}


def read_overrides(
    overrides: Sequence[str] | Mapping[str, object], effects: Effects, variables: Variables
) -> dict[ScaleName, float]:
    """`--scale NAME=VALUE` options, or a mapping from names to values."""
    if isinstance(overrides, Mapping):
        nested = overrides.get("terms")
        flat = {**overrides, **nested} if isinstance(nested, Mapping) else overrides
        overrides = [f"{name}={as_text(value)}" for name, value in flat.items() if name != "terms" or flat is overrides]
    changes: dict[ScaleName, float] = {}
    for option in [overrides] if isinstance(overrides, str) else overrides:
        text, _, value = (part.strip() for part in option.rpartition("="))
        try:
            if not text:
                raise SpecError(
                    "write NAME=VALUE, where NAME is fixed, random, slope, covariate or a term, as in fixed=0.5."
                )
            name = _overridden_name(text, effects, variables)
            scale = _value(name, parse_scale(value))
            if changes.setdefault(name, scale) != scale:
                raise SpecError(f'"{text}" is given two scales. Keep one, or list both under `sensitivity`.')
        except (SpecError, ValueError) as error:
            message = error.message if isinstance(error, SpecError) else f"the value {error}"
            raise SpecError(message, Place(f"--scale {option}")) from None
    return changes


def _overridden_name(text: str, effects: Effects, variables: Variables) -> ScaleName:
    if text == "slope" and frozenset([text]) in effects:  # a column of that name, whose term this has always meant
        return _scaled_term(text, effects, variables)
    for name in SCALE_CLASSES:
        if text == name:
            return name
    match = nearest(text, [*SCALE_CLASSES, *map(variables.label, effects)])
    if match in SCALE_CLASSES and text not in variables.names and ":" not in text:
        raise SpecError(f'no scale or term "{text}". Did you mean "{match}"?')
    return _scaled_term(text, effects, variables)


def _scaled_term(text: str, effects: Effects, variables: Variables) -> Term:
    term = find_term(text, effects, variables)
    if effects[term].pooled:
        raise SpecError(
            f'"{text}" cannot have its own scale, since all fixed terms with a covariate share one. '
            "Set the `covariate` scale."
        )
    return term


def _value(name: ScaleName, scale: float | str) -> float:
    if not isinstance(scale, str):
        return scale
    named = _COVARIATE_SCALES if name == "covariate" else _FACTOR_SCALES
    if scale not in named:
        raise SpecError(f'"{scale}" is not a scale for covariates. Use a number, medium, wide or ultrawide.')
    return named[scale]
