"""The paragraphs of `bfmix run`: the methods, and then the results, with the decisions first."""

from collections.abc import Iterator, Sequence

from bfmix.inference.analysis import RunResult
from bfmix.inference.tables.evidence import COMPARISONS, CONTRASTS
from bfmix.report.prose.cautions import caution_sentences, cautions, numerical_error
from bfmix.report.prose.contrasts import contrast_models, contrast_sentence
from bfmix.report.prose.methods import methods
from bfmix.report.prose.models import best_model, comparison_sentence, orders
from bfmix.report.prose.phrases import Row, series
from bfmix.report.prose.sample import sample
from bfmix.report.prose.sizes import Sizes
from bfmix.report.prose.terms import TermResults
from bfmix.report.prose.verdicts import CONVENTION, decided, verdict

MOST_REASONS = 2
LONGEST_PARAGRAPH = 1500  # characters, about half a page
MATCHED = (
    "Unless stated otherwise, a term's Bayes factor is across matched models: those with and without it, among the "
    "models that have its lower-order terms and no higher ones. The Bayes factor across all models follows it, and is "
    "marked “in any form” where it also counts the term as part of a higher-order one."
)
ACROSS_ALL = "A term's Bayes factor is the change from prior to posterior odds of the models with it against the rest."


def run_write_up(result: RunResult) -> tuple[str, ...]:
    plan, dataset = result.plan, result.dataset
    sizes = Sizes(plan, dataset, result.estimates)
    findings = cautions(result)
    terms = TermResults(result, sizes, findings)
    conventions = [CONVENTION]
    if len(result.full["inclusion"]):
        conventions.append(MATCHED if terms.has_matched else ACROSS_ALL)
    if result.estimates:
        conventions += sizes.basis("averaged over the models that contain the term")
    closing = [
        *best_model(result),
        *_poor_specification(result),
        *caution_sentences(findings),
        numerical_error(plan, [result]),
    ]
    results = _paragraphs([list(sample(plan, dataset)), [*_hypotheses(result, terms, sizes), *orders(result)], closing])
    return " ".join([*methods(plan, dataset, [result]), *conventions]), *results


def _paragraphs(topics: Sequence[Sequence[str]]) -> list[str]:
    """One paragraph if all the passages fit in it. Otherwise each topic starts one, and breaks between its passages."""
    whole = " ".join(passage for topic in topics for passage in topic)
    if len(whole) <= LONGEST_PARAGRAPH:
        return [whole]
    paragraphs: list[str] = []
    for topic in topics:
        for position, passage in enumerate(topic):
            if position and len(paragraphs[-1]) + len(passage) < LONGEST_PARAGRAPH:
                paragraphs[-1] += f" {passage}"
            else:
                paragraphs.append(passage)
    return paragraphs


def _hypotheses(result: RunResult, terms: TermResults, sizes: Sizes) -> Iterator[str]:
    """Each hypothesis stands once: under its decision if it has one."""
    plan = result.plan
    comparisons = {row["name"]: row for row in result.full["comparisons"].dropna(subset="log_bf").to_dict("records")}
    lines: Sequence[Row] = result.full["contrasts"].to_dict("records")
    contrasts: dict[str, list[Row]] = {}
    for line in lines:
        contrasts.setdefault(line["name"], []).append(line)

    for rule, outcome in zip(plan.decisions, result.full["decisions"].to_dict("records"), strict=True):
        if rule.contrast:
            own = contrasts[rule.contrast]
            yield contrast_sentence(plan, own, sizes, decided(own[0], CONTRASTS, "log_bf", rule, outcome))
        elif rule.comparison:
            row = comparisons[rule.comparison]
            yield comparison_sentence(row, decided(row, COMPARISONS, "log_bf", rule, outcome))
        else:
            yield terms.decision(rule)
    yield from terms.others()
    for name, row in comparisons.items():
        if all(rule.comparison != name for rule in plan.decisions):
            yield comparison_sentence(row, verdict(row, COMPARISONS))
    for name, own in contrasts.items():
        if all(rule.contrast != name for rule in plan.decisions):
            yield contrast_sentence(plan, own, sizes)
    yield from contrast_models(lines)
    yield from sizes.adjustment()


def _poor_specification(result: RunResult) -> Iterator[str]:
    if reasons := result.audit.get(result.best):
        more = f", among {len(reasons):,} such reasons" if len(reasons) > MOST_REASONS else ""
        named = series(reasons[:MOST_REASONS])
        yield f"Rouder et al. (2023) would call “{result.best}” poorly specified, since it has {named}{more}."
