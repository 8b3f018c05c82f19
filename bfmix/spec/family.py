"""The keys of a spec that say what kind of response it has: `family`, `success` and `out_of`."""

from bfmix.data.header import fold
from bfmix.data.recipe import Family
from bfmix.errors import SpecError
from bfmix.spec.document import SpecDocument
from bfmix.spec.release import FAMILY_REQUIRED
from bfmix.spec.schema import Spec

BINOMIAL_TOLERANCE = 0.01  # every logistic model is sampled, and 1% changes no conclusion
NOT_FOR_BINOMIAL = {
    "transform": "the model already works on the log odds",
    "aggregate": "the model needs the number of trials behind each proportion, and pools the trials itself",
}


def read_family(spec: Spec, response: str, document: SpecDocument) -> Family | None:
    """The family, once the keys that go with it are checked. None means that the spec does not say."""
    if spec.family == "binomial":
        _check_binomial(spec, response, document)
        return "binomial"
    for key in "success", "out_of":
        if getattr(spec, key) is not None:
            message = f"`{key}` describes a binomial response. Write `family: binomial`, or remove it."
            raise SpecError(message, document.place(key))
    return "normal" if document.release < FAMILY_REQUIRED else spec.family


def stated_tolerance(spec: Spec) -> float:
    """The spec's tolerance, or the default of its family."""
    if spec.family == "binomial" and "tolerance" not in spec.model_fields_set:
        return BINOMIAL_TOLERANCE
    return spec.tolerance


def _check_binomial(spec: Spec, response: str, document: SpecDocument) -> None:
    for key, reason in NOT_FOR_BINOMIAL.items():
        if getattr(spec, key):
            message = f"`{key}` does not apply to a binomial response: {reason}. Remove it."
            raise SpecError(message, document.place(key))
    if spec.out_of is None:
        return
    with document.at("out_of"):
        if spec.success is not None:
            raise SpecError("`success` is for single trials, and `out_of` for counts of successes. Keep one.")
        if fold(spec.out_of) == fold(response):
            raise SpecError(f'"{response}" is the response. `out_of` names the column with the number of trials.')
