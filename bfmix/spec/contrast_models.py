"""The model in which a contrast is tested. It follows from the spec alone, so a lock fixes it before there are data."""

from collections.abc import Iterable

from bfmix.errors import Place, SpecError, listing
from bfmix.models.terms import Model, Term
from bfmix.spec.plan import Contrast, Plan


def contrast_model(plan: Plan, contrast: Contrast) -> int:
    """The position of the model with the most of the contrast's terms, then of their slopes, then of all terms.

    The fullest model assumes least: the data cannot first drop a slope, and then overstate the contrast.
    """
    fixed, slopes = _relevant_terms(plan, contrast)

    def merit(model: Model) -> tuple[int, ...]:
        unordered = model.order is None
        return len(fixed & model.terms), unordered, model.prior > 0, len(slopes & model.terms), len(model.terms)

    merits = [merit(model) for model in plan.models]
    best = max(merits)
    tied = [position for position, each in enumerate(merits) if each == best]
    # Alphabetical, since the digest does not cover the order of the models.
    return min(tied, key=lambda position: sorted(map(sorted, plan.models[position].terms)))


def lacking_terms(plan: Plan, contrast: Contrast, model: Model) -> list[str]:
    """The labels of the contrast's terms and slopes that a model lacks, and so takes to be 0."""
    fixed, slopes = _relevant_terms(plan, contrast)
    lacking = set(fixed | slopes) - model.terms
    if not _covers(plan, model.terms, contrast.variables):
        lacking.add(contrast.variables)
    return [plan.variables.label(term) for term in plan.variables.sorted(lacking)]


def require_decidable_contrasts(plan: Plan) -> None:
    """Refuse a decision on a contrast that has no single Bayes factor, or no model that tests what it says."""
    place = plan.recipe.key_places.get("decisions", Place(plan.source))
    contrasts = {contrast.name: contrast for contrast in plan.contrasts}
    for decision in plan.decisions:
        if decision.contrast is None:
            continue
        contrast = contrasts[decision.contrast]
        subject = f'decision "{decision.name}" is on the contrast "{contrast.name}"'
        if contrast.has_several_lines:
            raise SpecError(
                f"{subject}, which stands for several. A decision needs one Bayes factor: give it a contrast of its "
                "own, with `weights` in place of `pairs` and `at` in place of `by`.",
                place,
            )
        model = plan.models[contrast_model(plan, contrast)]
        if lacking := lacking_terms(plan, contrast, model):
            raise SpecError(
                f'{subject}, but no model has all that it needs: the nearest, "{model.name}", lacks '
                f"{listing(lacking)}. Add a model that has all its terms and their slopes.",
                place,
            )
        if model.order:
            message = f'{subject}, whose only suitable model, "{model.name}", has an order constraint.'
            raise SpecError(f"{message} Add the same model without the order.", place)


def _relevant_terms(plan: Plan, contrast: Contrast) -> tuple[frozenset[Term], frozenset[Term]]:
    """The plan's fixed terms that the contrast draws on, and their random slopes."""
    variables = plan.variables
    compared = {contrast.covariate} if contrast.covariate else set(contrast.factors)
    relevant = frozenset(
        term for term in plan.effects if term & compared and variables.fixed_part(term) <= contrast.variables
    )
    slopes = frozenset(filter(variables.is_random, relevant))
    return relevant - slopes, slopes


def _covers(plan: Plan, terms: Iterable[Term], wanted: Term) -> bool:
    """Whether one of the terms is the wanted one, or contains it through a free effect for each cell."""
    return any(
        not plan.variables.is_random(term) and wanted <= term and term - wanted <= set(plan.effects[term].indicators)
        for term in terms
    )
