"""What each inclusion Bayes factor is evidence for, in the words of a sentence.

Where every model with A:B also has A, the models with A against the rest weigh A in any form, and an interaction
alone can make that Bayes factor large. The evidence for the main effect is the matched Bayes factor. Where every
model with the slope A:S has A, even that one gives A the credit for its slope.
"""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass

import pandas as pd

from bfmix.data.step_words import units_noun
from bfmix.errors import listing
from bfmix.models.averaging import Averaging, Sides
from bfmix.models.terms import Term
from bfmix.report.prose.phrases import TIMES, series
from bfmix.report.term_labels import set_labels
from bfmix.spec.plan import Plan

ANY_FORM = "mattering in any form"
INCLUSION = (
    "An inclusion Bayes factor is the change from prior to posterior odds for all models with a term against all "
    "models without it, so values above 1 favour the term."
)
MATCHED = (
    "A matched Bayes factor compares the models with and without a term, among those that have its lower-order terms "
    "and no higher ones, so values above 1 favour the term itself."
)


@dataclass(frozen=True)
class TermPhrases:
    """The subjects of the two Bayes factors of a term, or of a set of tied terms."""

    inclusion: str
    matched: str
    has_higher: bool  # whether some models have a higher-order relative, which the matched Bayes factor leaves out
    any_form: bool  # whether the inclusion Bayes factor also counts the term's interactions or slopes
    alone: bool  # whether the matched Bayes factor is about this one term, and no tied term, slope or other term
    confounded: bool  # whether the models with it differ from the rest in unrelated terms too


def term_phrases(plan: Plan, inclusion: pd.DataFrame) -> dict[str, TermPhrases]:
    """By the term whose row stands for each set."""
    variables = plan.variables
    averaging = Averaging(plan.models, variables)
    tied = averaging.tied_sets()
    terms = {variables.label(term): term for term in averaging.varying}
    phrases = {}
    for name, label in set_labels(inclusion).items():
        term = terms[name]
        higher = [other for other in averaging.higher_relatives(term) if other not in tied[term]]
        slopes = [
            other
            for other in averaging.varying
            if variables.fixed_part(other) == term and other not in tied[term] and averaging.implies(other, term)
        ]
        any_form = bool(higher or slopes) and all(averaging.implies(other, term) for other in higher)
        if len(tied[term]) > 1:
            subject = matched = f"{label} together"
        else:
            matched = effect_name(plan, term) + label.removeprefix(name)  # with any mark that the label has
            subject = label if any_form else matched
        if slopes:
            matched += f" on average or through {' or '.join(map(variables.label, slopes))}"
        sides = averaging.matched(term) if averaging.matched(term).defined else averaging.inclusion(term)
        confounded = _differ_otherwise(plan, sides, {*tied[term], *slopes, *higher})
        if confounded:
            matched = f"the models with {matched}, which differed from the rest in other terms too"
            subject = subject if any_form else matched
        if any_form:
            subject += f" {ANY_FORM}"
        alone = len(tied[term]) == 1 and not slopes and not confounded
        phrases[name] = TermPhrases(subject, matched, bool(higher), any_form, alone, confounded)
    return phrases


def confounding_note(plan: Plan, inclusion: pd.DataFrame) -> tuple[str, ...]:
    """For a table or figure, the warning that a term's Bayes factors may be due to other terms."""
    if plan.space and plan.space.rule not in ("top", "bottom"):
        return ()  # the other rules match their models, and may have too many to search in a plain run
    labels = set_labels(inclusion)
    names = [labels[term] for term, phrases in term_phrases(plan, inclusion).items() if phrases.confounded]
    if not names:
        return ()
    return (f"Other terms can drive the BF of {listing(names)}: the models differ in those too.",)


def _differ_otherwise(plan: Plan, sides: Sides, named: Set[Term]) -> bool:
    """Whether the two sides differ in more than the `named` terms, as the models A and B do for either term."""
    with_term, without = ({plan.models[k].terms - named for k in side} for side in (sides.h1, sides.h0))
    offered = frozenset[Term]().union(*with_term)
    return sides.defined and not (with_term <= without and all(terms <= offered for terms in without))


def effect_name(plan: Plan, term: Term) -> str:
    """A term as a paper names it, such as "a main effect of A" or "differences between items"."""
    variables = plan.variables
    fixed, label = variables.ordered(variables.fixed_part(term)), variables.label(term)
    if len(term) > 1 and set(fixed).intersection(plan.effects[term].indicators):
        return f"the term {label}"  # with a free effect in each cell, it is more than an interaction
    crossed = f" {TIMES} ".join(fixed)
    if variables.is_random(term):
        differences = f"differences between {units_noun(variables.ordered(variables.random_part(term)))}"
        if not fixed:
            return differences
        return f"{differences} in the {f'{crossed} interaction' if len(fixed) > 1 else f'effect of {crossed}'}"
    if len(fixed) > 1:
        return f"the {crossed} interaction"
    interacts = any(term < other and not variables.is_random(other) for other in plan.effects)
    return f"a main effect of {label}" if interacts else f"an effect of {label}"


def term_caveats(inclusion: pd.DataFrame, sentences: Sequence[str]) -> Iterator[str]:
    """The explanations that some sentences on these terms need."""
    if any(ANY_FORM in sentence for sentence in sentences):
        yield "“In any form” means on its own or as part of a higher-order term."
    if any(inclusion["tied_with"]):
        yield "Terms named together were always in the same models, so the analysis gives no evidence on any one alone."
    if lost := inclusion["term"][inclusion["unidentified"]].tolist():
        yield (
            f"The design did not identify {series(lost)}: such a term adds nothing to its lower-order terms, and its "
            "Bayes factor is no evidence for or against it."
        )
