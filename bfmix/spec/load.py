"""From a spec, as a file or a mapping, to a validated plan."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from bfmix.errors import Place, SpecError
from bfmix.models.spaces import common_terms
from bfmix.models.terms import Variables
from bfmix.spec.candidates import read_models, read_space
from bfmix.spec.comparisons import ModelFinder, read_comparisons, read_decisions
from bfmix.spec.contrasts import read_contrasts
from bfmix.spec.document import read_document
from bfmix.spec.formulas import read_effects, read_formulas, read_response, read_variables
from bfmix.spec.plan import Plan, ScaleName
from bfmix.spec.reading import read_recipe
from bfmix.spec.scales import (
    DEFAULT_SCALES,
    Effects,
    governed_terms,
    read_overrides,
    read_scales,
    read_sensitivity,
    with_scales,
)
from bfmix.spec.simulation import read_simulation
from bfmix.spec.validate import validate


def load_plan(
    spec: str | Path | Mapping,
    *,
    scales: Sequence[str] | Mapping[str, object] = (),
    tolerance: float | None = None,
    locked: bool = False,
) -> Plan:
    """Validate a spec. `scales` and `tolerance` override it, as `--scale` and `--tolerance` do.

    The plan is marked with how it stands to the lock beside the spec. With `locked`, it must match.
    """
    from bfmix.spec import lock  # which loads the locked plan with this function

    plan = _resolve(spec, scales, tolerance)
    plan = lock.marked(plan, lock.check_lock(plan))
    if locked:
        lock.require_lock(plan)
    return plan


def _resolve(spec: str | Path | Mapping, scales: Sequence[str] | Mapping[str, object], tolerance: float | None) -> Plan:
    document = read_document(spec)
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

    set_scales = read_scales(keys.scales, effects, variables, document) | read_overrides(scales, effects, variables)
    sensitivity = read_sensitivity(keys.sensitivity, effects, variables, document)
    prior_scales = with_scales(DEFAULT_SCALES, set_scales)
    changed = [
        name for name, r in set_scales.items() if isinstance(name, frozenset) or r != getattr(DEFAULT_SCALES, name)
    ]
    return Plan(
        source=document.source,
        title=keys.title,
        data=_data_path(keys.data, spec),
        recipe=read_recipe(keys, response, variables, {response: response_place, **places}, document),
        models=models,
        reference=reference,
        effects=effects,
        scales=prior_scales,
        comparisons=read_comparisons(keys.comparisons, finder, document),
        decisions=read_decisions(keys.decisions, list(keys.comparisons), finder, document),
        tolerance=keys.tolerance if tolerance is None else float(tolerance),
        space=space,
        model_prior=model_prior,
        sensitivity=sensitivity,
        contrasts=read_contrasts(keys.contrasts, effects, variables, document),
        simulation=read_simulation(keys.simulate, keys.decisions, variables, document) if keys.simulate else None,
        warnings=tuple(_idle_parts(changed, list(sensitivity), effects, variables)),
        file=None if isinstance(spec, Mapping) else Path(spec),
    )


def _data_path(data: str | None, spec: str | Path | Mapping) -> Path | None:
    if data is None:
        return None
    if data == "-":
        return Path(data)
    path = Path.home() / data[2:] if data.startswith("~/") else Path(data)
    return path if isinstance(spec, Mapping) else Path(spec).parent / path


def _idle_parts(
    scales: Sequence[ScaleName], sensitivity: Sequence[ScaleName], effects: Effects, variables: Variables
) -> Iterator[str]:
    """Warnings about what the spec declares or sets, and no model uses."""
    for factor in variables.random:
        if not any(factor in term for term in effects):
            yield f'No model has the random factor "{factor}", so rows that share a level of it count as independent.'
    for name in scales:
        if governed_terms(name, (), effects) and not governed_terms(name, scales, effects):
            yield f"The {name} scale has no effect, since every {name} term has its own scale."
    for name in sensitivity:
        if not governed_terms(name, [*scales, *sensitivity], effects):
            yield f"The {name} scales under `sensitivity` have no effect, since no term takes the {name} scale."
