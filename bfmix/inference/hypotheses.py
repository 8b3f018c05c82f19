"""The sets of models that a plan weighs against each other."""

from bfmix.errors import Place, SpecError, listing
from bfmix.models.averaging import Averaging, Sides
from bfmix.spec.plan import Decision, Plan


class Hypotheses:
    """Worked out once, since they hold for any data and any scales."""

    def __init__(self, plan: Plan) -> None:
        self.averaging = averaging = Averaging(plan.models, plan.variables)
        labels = {term: plan.variables.label(term) for term in averaging.varying}
        self.inclusion = {label: averaging.inclusion(term) for term, label in labels.items()}
        self.matched = {label: averaging.matched(term) for term, label in labels.items()}
        self.comparisons = {pair.name: averaging.named(pair.h1, pair.h0) for pair in plan.comparisons}
        # A decision on a contrast weighs no sets of models.
        self.decisions = {rule.name: self._sides(rule, plan) for rule in plan.decisions if rule.contrast is None}
        self.warnings = tuple(self._zero_priors(plan))

    def _sides(self, decision: Decision, plan: Plan) -> Sides:
        if decision.inclusion is None:
            sides = self.comparisons[str(decision.comparison)]
        elif decision.across == "matched":
            sides = self.averaging.matched(decision.inclusion)
        else:
            sides = self.averaging.inclusion(decision.inclusion)
        place = plan.recipe.key_places.get("decisions", Place(plan.source))
        if not sides.defined and decision.across == "matched":
            raise SpecError(
                f'decision "{decision.name}" has no matched Bayes factor. That needs a model with the term and one '
                "without it, both with its lower-order terms, none of its higher-order ones and a prior above 0. Add "
                "such models, or write `across: all` to test whether the term matters in any form.",
                place,
            )
        if not sides.defined:
            raise SpecError(
                f'decision "{decision.name}" has no Bayes factor, because one of its sides has no model with a prior '
                "above 0. Change the models, their priors or the decision.",
                place,
            )
        return sides

    def _zero_priors(self, plan: Plan) -> list[str]:
        warnings = []
        if impossible := [model.name for model in plan.models if model.prior == 0]:
            warnings.append(f"Models with prior probability 0 take no part in averaging: {listing(impossible)}.")
        if undefined := [name for name, sides in self.comparisons.items() if not sides.defined]:
            warnings.append(f"Comparisons with prior probability 0 on one side are undefined: {listing(undefined)}.")
        return warnings
