"""Model spaces: the models that a rule admits between a smallest and a full one.

While a space is counted, a model is a bitmask over the terms that vary.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal, get_args

from bfmix.errors import SpecError
from bfmix.models.formula import quoted, term_text
from bfmix.models.terms import Term, Variables

Rule = Literal["all", "marginal", "separate", "paired", "maximal", "top", "bottom"]

MAX_MODELS = 100_000


@dataclass(frozen=True)
class Space:
    """A full model, and the rule that picks which of its submodels are compared."""

    full: frozenset[Term]  # includes `always`
    rule: Rule = "separate"
    always: frozenset[Term] = frozenset()
    test_intercepts: bool = False


def parents(terms: Sequence[Term], rule: Rule, variables: Variables) -> dict[Term, tuple[Term, ...]]:
    """The lower-order terms that each of `terms` requires. A rule that requires none is treated as `separate`."""

    def is_parent(lower: Term, term: Term) -> bool:
        if rule == "paired" and variables.is_random(term):
            return lower == variables.fixed_part(term)
        return rule == "marginal" or variables.is_random(lower) == variables.is_random(term)

    return {term: tuple(lower for lower in terms if lower < term and is_parent(lower, term)) for term in terms}


def common_terms(space: Space, variables: Variables) -> frozenset[Term]:
    """The terms that every model of the space has."""

    def is_common(term: Term) -> bool:
        fixed = variables.fixed_part(term)
        if not fixed:
            return not space.test_intercepts
        if fixed == term:
            return False
        return space.rule == "maximal" or (space.rule == "paired" and fixed in space.always)

    return space.always.union(filter(is_common, space.full))


def space_models(space: Space, variables: Variables) -> dict[str, frozenset[Term]]:
    """Each model's name and terms, the smallest model first."""
    common = common_terms(space, variables)
    # Several models tie for the smallest under "top", and the first becomes the default reference.
    varying = (variables.alphabetical() if space.rule == "top" else variables).sorted(space.full - common)
    if not varying:
        raise SpecError("the space has only one model: no term of `full` is left to vary. Add one, or change `rule`.")
    bits = {term: 1 << index for index, term in enumerate(varying)}
    masks = _masks(space.rule, bits, variables)
    if len(masks) > MAX_MODELS:
        raise SpecError(_refusal(space, varying, variables))
    masks.sort(key=lambda mask: (mask.bit_count(), mask))
    names = _top_names(masks, varying, variables) if space.rule == "top" else _names(masks, bits, variables)
    return dict(zip(names, _term_sets(masks, varying, common), strict=True))


def _refusal(space: Space, varying: Sequence[Term], variables: Variables) -> str:
    """The message for a space that is too large, with only the remedies that apply to it."""
    remedies = ["move terms to `always`"]
    if any(len(variables.fixed_part(term)) > 2 for term in varying):
        remedies.append("limit the order of `full` as in (A + B + C)^2")
    counts = {rule: _model_count(replace(space, rule=rule), variables) for rule in get_args(Rule) if rule != space.rule}
    rules = [f"{rule} ({count:,} models)" for rule, count in counts.items() if 1 < count <= MAX_MODELS]
    return (
        f'the rule "{space.rule}" gives more than {MAX_MODELS:,} models for these {len(varying)} varying terms. '
        f"Narrow the space: {', '.join(remedies)}, or take one of these rules: {', '.join(rules)}."
    )


def _model_count(space: Space, variables: Variables) -> int:
    """The number of models, counted no further than just past the limit. It is 0 if the rule does not apply."""
    varying = variables.sorted(space.full - common_terms(space, variables))
    try:
        return len(_masks(space.rule, {term: 1 << index for index, term in enumerate(varying)}, variables))
    except SpecError:
        return 0


def _masks(rule: Rule, bits: Mapping[Term, int], variables: Variables) -> list[int]:
    """The bitmask of each model that the rule admits. The list stops soon after `MAX_MODELS`."""
    everything = sum(bits.values())
    if rule == "top":
        return [everything, *(everything - bit for bit in bits.values())]
    if rule == "bottom":
        return [0, *bits.values()]
    steps = _paired_steps(bits, variables) if rule == "paired" else bits
    needs = parents(list(steps), rule, variables)
    masks = [0]
    # Parents come before their children, so the list only grows, and counting can stop at the limit.
    for term in sorted(steps, key=len):
        is_free = rule == "all" or (rule in ("paired", "maximal") and variables.is_random(term))
        needed, step = 0 if is_free else sum(bits[parent] for parent in needs[term]), steps[term]
        masks += [mask | step for mask in masks if mask & needed == needed]
        if len(masks) > MAX_MODELS:
            break
    return masks


def _paired_steps(bits: Mapping[Term, int], variables: Variables) -> dict[Term, int]:
    """For each fixed term, the mask of that term and its slopes, which enter together."""
    steps: dict[Term, int] = {}
    for term, bit in bits.items():
        leader = variables.fixed_part(term) or term
        if leader not in bits:
            raise SpecError(
                f'the rule "paired" ties the slope "{variables.label(term)}" to "{variables.label(leader)}", '
                "which `full` lacks. Add it, or move the slope to `always`."
            )
        steps[leader] = steps.get(leader, 0) | bit
    return steps


def _term_sets(masks: Sequence[int], varying: Sequence[Term], common: frozenset[Term]) -> list[frozenset[Term]]:
    # A table for each byte of the masks makes a model a few unions, not a loop over its terms.
    columns = []
    for shift in range(0, len(varying), 8):
        table: list[frozenset[Term]] = [frozenset()]
        for term in varying[shift : shift + 8]:
            table += [terms | {term} for terms in table]
        columns.append([table[mask >> shift & 255] for mask in masks])
    return [common.union(*parts) for parts in zip(*columns, strict=True)]


def _top_names(masks: Iterable[int], varying: Sequence[Term], variables: Variables) -> list[str]:
    everything = (1 << len(varying)) - 1
    names = {everything - (1 << i): f"without {term_text(variables.ordered(term))}" for i, term in enumerate(varying)}
    return [names.get(mask, "full model") for mask in masks]


def _names(masks: Iterable[int], bits: Mapping[Term, int], variables: Variables) -> list[str]:
    """Each model's name: its varying terms as a formula, shortened with *, such as `A*B + (A*B):S`."""
    phrases = [(bit, bit, term_text(variables.ordered(term))) for term, bit in bits.items()]
    crossings = [crossing for term in bits if (crossing := _crossing(term, bits, variables))]
    # Higher orders come first, so that they cover the lower ones.
    phrases = sorted(phrases + crossings, key=lambda phrase: phrase[:2], reverse=True)
    names = []
    for mask in masks:
        parts, uncovered = [], mask
        for bit, covered, text in phrases:
            if uncovered & bit and mask & covered == covered:
                parts.append(text)
                uncovered &= ~covered
                if not uncovered:
                    break
        names.append(" + ".join(reversed(parts)) or "null model")
    return names


def _crossing(term: Term, bits: Mapping[Term, int], variables: Variables) -> tuple[int, int, str] | None:
    """The phrase `A*B` for the term A:B, as (the term's bit, the bits covered, the text). None unless all vary."""
    fixed, random = variables.ordered(variables.fixed_part(term)), variables.random_part(term)
    if len(fixed) < 2 or 2 ** len(fixed) - 1 > len(bits):
        return None
    members = [random.union(names) for order in range(len(fixed)) for names in combinations(fixed, order + 1)]
    if not all(member in bits for member in members):
        return None
    text = "*".join(map(quoted, fixed))
    text = f"({text}):{term_text(variables.ordered(random))}" if random else text
    return bits[term], sum(bits[member] for member in members), text
