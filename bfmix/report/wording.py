"""How the response is spoken of in tables, figures and sentences. This depends on its family."""

from dataclasses import dataclass

from bfmix.spec.plan import Plan

TRANSFORMS = {"log": "log({})", "sqrt": "sqrt({})", "inverse": "-1/{}"}


@dataclass(frozen=True)
class Wording:
    """Each field's comment gives it for a normal response, and then for a binomial one."""

    response: str  # what is analysed: "log(rt)"; "the proportion of trials in which r2 was Y"
    observed: str  # the axis of the data: "log(rt)"; "proportion r2 = Y"
    linear: str  # the scale of effects, contrasts and their SDs: "log(rt)"; "log odds of r2 = Y"
    mean: str  # the average of some rows: "mean"; "proportion"
    regression: str  # the kind of model: "linear"; "logistic"
    scale_units: str  # those of prior scales and simulated effects: "residual SDs"; "log odds"
    event: str = ""  # what a probability is of: "r2 = Y"


def wording(plan: Plan) -> Wording:
    recipe = plan.recipe
    if not recipe.is_binomial:
        name = TRANSFORMS.get(str(recipe.transform), "{}").format(recipe.response)
        return Wording(name, name, name, "mean", "linear", "residual SDs")
    if recipe.out_of:
        event, response = recipe.response, f"{recipe.response} as a proportion of {recipe.out_of}"
    else:
        success = recipe.success or "1"
        event = f"{recipe.response} = {success}"
        response = f"the proportion of trials in which {recipe.response} was {success}"
    return Wording(response, f"proportion {event}", f"log odds of {event}", "proportion", "logistic", "log odds", event)
