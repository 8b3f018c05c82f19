"""What each inclusion Bayes factor is evidence for, in the words of a sentence.

Where every model with A:B also has A, the models with A against the rest weigh A in any form, and an interaction
alone can make that Bayes factor large. The evidence for the main effect is the matched Bayes factor. Where every
model with the slope A:S has A, even that one gives A the credit for its slope.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from bfmix.models.averaging import Averaging
from bfmix.models.terms import Term, Variables
from bfmix.report.prose.methods import series
from bfmix.report.term_labels import set_labels
from bfmix.spec.plan import Plan

ANY_FORM = "mattering in any form"


@dataclass(frozen=True)
class TermPhrases:
    """The subjects of the two Bayes factors of a term, or of a set of tied terms."""

    inclusion: str
    matched: str
    has_higher: bool  # whether some models have a higher-order relative, which the matched Bayes factor leaves out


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
            subject, matched = label, _term_itself(term, label, variables) if higher else label
        if slopes:
            matched += f" (on average or through {' or '.join(map(variables.label, slopes))})"
        phrases[name] = TermPhrases(f"{subject} {ANY_FORM}" if any_form else subject, matched, bool(higher))
    return phrases


def _term_itself(term: Term, label: str, variables: Variables) -> str:
    return f"the main effect of {label}" if len(term) == 1 and not variables.is_random(term) else f"{label} itself"


def term_caveats(inclusion: pd.DataFrame, phrases: dict[str, TermPhrases]) -> Iterator[str]:
    """The sentences that explain those subjects."""
    if any(phrase.inclusion.endswith(ANY_FORM) for phrase in phrases.values()):
        yield "“In any form” means on its own or as part of a higher-order term."
    if any(inclusion["tied_with"]):
        yield "Terms named together were always in the same models, so the analysis gives no evidence on any one alone."
    if lost := inclusion["term"][inclusion["unidentified"]].tolist():
        yield (
            f"The design did not identify {series(lost)}: such a term adds nothing to its lower-order terms, and its "
            "Bayes factor is no evidence for or against it."
        )
