"""The warnings of an analysis, as its reader needs them: what was found, without the advice to the analyst."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from bfmix.inference.result import Result
from bfmix.inference.summary import Summary
from bfmix.inference.tables.evidence import BAYES_FACTORS
from bfmix.report.kinds import relative_error
from bfmix.report.prose.phrases import in_words
from bfmix.spec.plan import Plan

SENTENCE_END = re.compile(r'(?<=\.) (?=[A-Z"])')
ADVICE = re.compile(r"^(Check|Consider|Correct|Exclude|Give|If|Leave|Remove|Report|State|Try|Use)\b|`| --[a-z]")
# These stand beside the results that they are about, or in the sentences on the sample.
SAID_ELSEWHERE = re.compile(
    r'Not identified:|Decision |The comparison ".*" is not identified|.* rows \S+ were dropped '
)


def cautions(result: Result, *, with_doubts: bool = False) -> list[str]:
    """Every warning about the data or the priors. Those about the plan are in the methods, or change nothing."""
    skipped = {*result.plan.warnings, *(() if with_doubts else result.doubts())}
    kept = (text for text in result.warnings if text not in skipped and not SAID_ELSEWHERE.match(text))
    return list(dict.fromkeys(map(_finding, kept)))


def _finding(warning: str) -> str:
    first, *rest = SENTENCE_END.split(warning)
    return " ".join([first, *(sentence for sentence in rest if not ADVICE.search(sentence))])


def caution_sentences(findings: Sequence[str]) -> Iterator[str]:
    for position, finding in enumerate(findings):
        clause = re.sub(r'"([^"]*)"', r"“\1”", finding[0].lower() + finding[1:]).replace("`", "")
        yield f"{'A further caution' if position else 'A caution'}: {clause}"


def numerical_error(plan: Plan, fits: Sequence[Summary]) -> str:
    keys = [("models", "error"), *((columns.table, columns.error) for columns in BAYES_FACTORS.values())]
    largest = max(np.nanmax(fit.full[table][key].to_numpy(float), initial=1e-9) for fit in fits for table, key in keys)
    exact = all((fit.models["method"] == "exact").all() for fit in fits) and not any(m.order for m in plan.models)
    exact = exact and fits[0].full["contrasts"].empty
    size = in_words(relative_error(largest)) + ("" if exact else " (one standard error, for sampled values)")
    missed = ""
    if any(fit.imprecise for fit in fits):
        missed = f", and some values missed the tolerance of {100 * plan.tolerance:g}%"
    return f"The largest relative numerical error of a Bayes factor was {size}{missed}."
