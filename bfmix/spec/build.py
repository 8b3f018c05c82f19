"""From a spec, as a file or a mapping, to a validated plan. The lock plays no part here."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from bfmix.errors import Place, SpecError
from bfmix.models.spaces import common_terms
from bfmix.paths import user_path
from bfmix.spec.candidates import read_models, read_space
from bfmix.spec.comparisons import ModelFinder, read_comparisons, read_decisions
from bfmix.spec.contrast_models import require_decidable_contrasts
from bfmix.spec.contrasts import read_contrasts
from bfmix.spec.document import read_document, spec_file
from bfmix.spec.family import stated_tolerance
from bfmix.spec.formulas import read_effects, read_formulas, read_response, read_variables
from bfmix.spec.plan import Plan
from bfmix.spec.reading import read_recipe
from bfmix.spec.release import CURRENT_RELEASE, Release
from bfmix.spec.scales import (
    DEFAULT_SCALES,
    read_overrides,
    read_scales,
    read_sensitivity,
    unused_scale_warnings,
    with_scales,
)
from bfmix.spec.simulation import read_simulation
from bfmix.spec.steps import rule_order_warnings
from bfmix.spec.validate import validate


def build_plan(
    spec: str | Path | Mapping,
    *,
    scales: Sequence[str] | Mapping[str, object] = (),
    tolerance: float | None = None,
    release: Release = CURRENT_RELEASE,
) -> Plan:
    """Validate a spec and fill in its defaults. For a saved spec, `release` is the one that saved it."""
    document = replace(read_document(spec), release=release)
    keys = validate(document)
    if tolerance is not None and not 0 < tolerance <= 1:
        raise SpecError(f"the tolerance must be above 0 and at most 1, not {tolerance:g}.", Place("--tolerance"))

    formulas = read_formulas(keys, document)
    response, response_place = read_response(keys, formulas, document)
    variables, places = read_variables(keys, formulas, response, document)
    effects = read_effects(keys, formulas, variables, document)
    space = read_space(keys, formulas, document)
    models, model_prior = read_models(keys, formulas, space, variables, document)

    finder = ModelFinder(models, common_terms(space, variables) if space else frozenset(), response, variables)
    with document.at("reference"):
        reference = finder.one(keys.reference) if keys.reference else models[0].name

    stated_scales = read_scales(keys.scales, effects, variables, document)
    overrides = read_overrides(scales, effects, variables)
    sensitivity = read_sensitivity(keys.sensitivity, effects, variables, document)
    plan = Plan(
        source=document.source,
        title=keys.title,
        data=_data_path(keys.data, spec),
        recipe=read_recipe(keys, response, variables, {response: response_place, **places}, document),
        models=models,
        reference=reference,
        effects=effects,
        scales=with_scales(DEFAULT_SCALES, stated_scales | overrides),
        comparisons=read_comparisons(keys.comparisons, finder, document),
        decisions=read_decisions(keys.decisions, list(keys.comparisons), list(keys.contrasts), finder, document),
        tolerance=stated_tolerance(keys) if tolerance is None else float(tolerance),
        space=space,
        model_prior=model_prior,
        sensitivity=sensitivity,
        contrasts=read_contrasts(keys.contrasts, effects, variables, document),
        simulation=read_simulation(keys, variables, document),
        release=release,
        scale_overrides=tuple(overrides),
        file=spec_file(spec),
    )
    require_decidable_contrasts(plan)
    return replace(
        plan, warnings=(*_unused_factor_warnings(plan), *unused_scale_warnings(plan), *rule_order_warnings(plan.recipe))
    )


def _data_path(data: str | None, spec: str | Path | Mapping) -> Path | None:
    if data is None:
        return None
    if data == "-":
        return Path(data)
    file = spec_file(spec)
    return user_path(data) if file is None else file.parent / user_path(data)


def _unused_factor_warnings(plan: Plan) -> Iterator[str]:
    for factor in plan.variables.random:
        if not any(factor in term for term in plan.effects):
            yield f'No model has the random factor "{factor}", so rows that share a level of it count as independent.'
