"""The part of `bfmix estimate`'s document that plans the next study."""

from collections.abc import Iterator

from bfmix.analyses.estimate.command import EstimateResult
from bfmix.report.document import Snippet
from bfmix.report.kinds import some
from bfmix.report.wording import wording


def pilot_snippets(result: EstimateResult) -> tuple[Snippet, ...]:
    if result.pilot.simulate is None:
        return ()
    return (Snippet("simulate.yaml", "For planning the next study", result.pilot.yaml, tuple(_notes(result))),)


def pilot_obstacle(result: EstimateResult) -> tuple[str, ...]:
    """The note that stands in for the block, if there is none."""
    reason = result.pilot.reason
    return (f"There is no `simulate` block for planning: {reason}.",) if reason else ()


def _notes(result: EstimateResult) -> Iterator[str]:
    plan = result.plan
    units = "log odds" if plan.recipe.is_binomial else f"residual SDs of {wording(plan).linear}"
    yield (
        f"Paste this into the spec, list other sizes, and run `bfmix simulate`. Effects are in {units}. Whatever the "
        "models leave out, such as a random slope, is simulated as 0."
    )
    if plan.variables.factors:
        orders = (f"{name}: {some(result.dataset.factors[name].shown_levels, 6)}" for name in plan.variables.factors)
        yield f"A difference is the second level minus the first, in the order {'; '.join(orders)}."
    if plan.recipe.aggregate:
        yield "The rows were aggregated, so the block holds only for as many trials a cell as this study had."
    yield (
        "A pilot's estimates are uncertain, and one that looked promising tends to overstate its effect. Also simulate "
        "the end of the effect's interval that is nearer to 0, or the smallest effect that would matter."
    )
