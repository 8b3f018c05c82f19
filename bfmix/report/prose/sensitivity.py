"""The paragraphs of `bfmix sensitivity`: how far each Bayes factor and outcome moved with the prior scales."""

from collections import Counter
from collections.abc import Iterator

from bfmix.inference.scale_grid import SensitivityResult
from bfmix.inference.tables.evidence import BAYES_FACTORS
from bfmix.report.kinds import NUMBER, counted
from bfmix.report.prose.cautions import caution_sentences, cautions, numerical_error
from bfmix.report.prose.methods import methods
from bfmix.report.prose.models import most_probable
from bfmix.report.prose.phrases import Row, number, series, side
from bfmix.report.prose.sample import sample
from bfmix.report.prose.term_phrases import INCLUSION, MATCHED, term_caveats, term_phrases
from bfmix.report.prose.verdicts import thresholds
from bfmix.report.term_labels import decided_across, decided_sets, marked
from bfmix.spec.grid import NARROW_SLOPE, WIDE_SLOPE
from bfmix.spec.plan import SCALE_CLASSES, Decision, Plan, ScaleName, scale_class
from bfmix.spec.scales import terms_on_axis

OUTCOMES = {"support": "support", "against": "evidence against", "inconclusive": "inconclusive"}


def sensitivity_write_up(result: SensitivityResult) -> tuple[str, str]:
    plan, scales = result.plan, result.scales
    if plan.sensitivity:
        grid = "crossing " + series(
            (
                f"r = {series(map(NUMBER.text, values))} for {_axis_subject(name, plan)}"
                for name, values in plan.sensitivity.items()
            ),
            "; ",
        )
    else:
        varied = [name for name in SCALE_CLASSES if scales[name].nunique() > 1]
        grid = f"halving, keeping and doubling those of the {series(varied or ['fixed'])} terms"
        if "slope" in varied:
            grid += f" (those of slopes extended to span {NARROW_SLOPE:g} to {WIDE_SLOPE:g})"
        if len(varied) > 1:
            grid += " in every combination"
    design = f"To assess sensitivity, we ran the analysis at {counted(len(scales), 'setting')} of the scales, {grid}."
    results = [
        *sample(plan, result.dataset),
        *_outcome_tallies(result),
        *_ranges(result),
        _best_models(result),
        *caution_sentences(cautions(result)),
        numerical_error(plan, result.settings),
    ]
    return " ".join([*methods(plan, result.dataset, result.settings), design]), " ".join(results)


def _axis_subject(name: ScaleName, plan: Plan) -> str:
    """In words, the terms whose scale one list under `sensitivity` sets."""
    if not isinstance(name, str):
        return plan.variables.label(name)
    classes = dict.fromkeys(scale_class(term, plan.variables) for term in terms_on_axis(name, plan))
    return f"the {series(classes or [name])} terms without a scale of their own"


def _contrast_subject(row: Row) -> str:
    return (
        f"In the model “{row['model']}”, the Bayes factor for the contrast “{row['label']}” being "
        f"{row['direction'] or 'non-zero'} rather than zero"
    )


def _rule(plan: Plan, rule: Decision) -> str:
    subject = f"the inclusion of {plan.variables.label(rule.inclusion)}" if rule.inclusion else f"“{rule.comparison}”"
    if rule.contrast:
        subject = f"the contrast “{rule.contrast}”"
    if tied := decided_sets(plan).get(rule.name):
        subject = f"the inclusion of {tied} together"
    if across := decided_across(plan).get(rule.name):
        meaning = "the term itself" if rule.across == "matched" else "in any form, its interactions included"
        subject += f" {across}, that is, {meaning}"
    return f"By the decision rule “{rule.name}” on {subject} ({thresholds(rule)}), the outcome was"


def _outcome(outcome: str, undecidable: bool) -> str:
    return "numerically undecidable" if undecidable else OUTCOMES[outcome]


def _tally(counts: Counter[str]) -> str:
    if len(counts) == 1:
        return f"{next(iter(counts))} in every setting"
    return series(f"{name} in {counted(count, 'setting')}" for name, count in counts.most_common())


def _best_models(result: SensitivityResult) -> str:
    best = Counter(f"“{setting.best}”" for setting in result.settings)
    return f"{most_probable(result.full['models'])} {_tally(best)}."


def _ranges(result: SensitivityResult) -> Iterator[str]:
    inclusion = result.settings[0].inclusion
    phrases = term_phrases(result.plan, inclusion)
    ranges = {(row["kind"], row["name"]): row for row in result.summary.dropna(subset="min_log_bf").to_dict("records")}
    subjects = {}
    for term, phrase in phrases.items():
        if ("matched", term) in ranges and (
            phrase.has_higher or _span(ranges["matched", term]) != _span(ranges["inclusion", term])
        ):
            subjects["matched", term] = phrase.matched
    subjects |= {("inclusion", term): phrase.inclusion for term, phrase in phrases.items()}
    pairs = result.settings[0].comparisons.to_dict("records")
    subjects |= {("comparison", pair["name"]): marked(f"“{pair['name']}”", pair["unidentified"]) for pair in pairs}
    contrasts = result.settings[0].full["contrasts"].to_dict("records")
    for line in contrasts:
        subjects["contrast", line["label"]] = marked(f"the contrast “{line['label']}”", line["unidentified"])
    bounded_keys = _bounded_ranges(result)
    known = {key: ranges[key] for key in subjects if key in ranges and key not in bounded_keys}

    for kind, definition in ("matched", MATCHED), ("inclusion", INCLUSION):
        if spans := [f"{_span(row)} for {subjects[key]}" for key, row in known.items() if row["kind"] == kind]:
            yield f"{definition} It ranged {series(spans)}."
    yield from term_caveats(inclusion, list(subjects.values()))
    for pair in result.plan.comparisons:
        if row := known.get(("comparison", pair.name)):
            sides, span = f"{side(pair.h1)} over {side(pair.h0)}", marked(_span(row), row["unidentified"])
            yield f"In the comparison “{pair.name}”, the Bayes factor for {sides} ranged {span}."
    for line in contrasts:
        if row := known.get(("contrast", line["label"])):
            yield f"{_contrast_subject(line)} ranged {marked(_span(row), row['unidentified'])}."
    if changing := dict.fromkeys(subjects[key] for key, row in known.items() if row["direction_changes"]):
        yield f"The direction of the evidence depended on the scales for {series(changing)}."
    elif known:
        yield "None of these Bayes factors changed direction."
    if open_ended := dict.fromkeys(subject for key, subject in subjects.items() if key in bounded_keys):
        yield f"The Bayes factor for {series(open_ended)} was known only as a bound in at least one setting."


def _span(row: Row) -> str:
    return f"from {number(row['min_log_bf'])} to {number(row['max_log_bf'])}"


def _bounded_ranges(result: SensitivityResult) -> set[tuple[str, str]]:
    """The kind and name of each Bayes factor that is only a bound in some setting."""
    return {
        (kind, row[columns.record.label])
        for kind, columns in BAYES_FACTORS.items()
        for row in result.full[columns.table].dropna(subset=columns.bound).to_dict("records")
    }


def _outcome_tallies(result: SensitivityResult) -> Iterator[str]:
    decisions = result.decisions
    for rule in result.plan.decisions:
        rows = decisions[decisions["name"] == rule.name]
        yield f"{_rule(result.plan, rule)} {_tally(Counter(map(_outcome, rows['outcome'], rows['undecidable'])))}."
