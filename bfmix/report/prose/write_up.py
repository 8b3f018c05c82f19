"""A paragraph of methods and one of results, for a paper. They give the numbers and leave verdicts to the author."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bfmix.inference.analysis import RunResult
from bfmix.inference.scale_grid import SensitivityResult
from bfmix.inference.summary import Summary
from bfmix.inference.tables.description import Record
from bfmix.inference.tables.evidence import BAYES_FACTORS, COMPARISONS, CONSTRAINT_COLUMNS, MODELS
from bfmix.inference.tables.evidence import INCLUSION as INCLUSION_TABLE
from bfmix.report.kinds import NUMBER, bounded, counted, from_log, model_names, prior, probability, relative_error
from bfmix.report.prose.methods import MOST_NAMED, methods, series
from bfmix.report.prose.term_phrases import term_caveats, term_phrases
from bfmix.report.term_labels import decided_across, decided_sets, marked
from bfmix.spec.grid import NARROW_SLOPE, WIDE_SLOPE
from bfmix.spec.plan import SCALE_CLASSES, Decision, Plan, ScaleName, scale_class
from bfmix.spec.scales import terms_on_axis

Row = Mapping[Any, Any]

VISIBLE_ERROR = 0.005  # one that reaches the third digit
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
INCLUSION = (
    "An inclusion Bayes factor is the change from prior to posterior odds for all models with a term against all "
    "models without it, so values above 1 favour the term."
)
MATCHED = (
    "A matched Bayes factor compares the models with and without a term, among those that have its lower-order terms "
    "and no higher ones, so values above 1 favour the term itself."
)
SAME_LOG_BF = 1e-6  # a matched Bayes factor this close to the inclusion one is not repeated
OUTCOMES = {"support": "support", "against": "evidence against", "inconclusive": "inconclusive"}


def run_write_up(result: RunResult) -> tuple[str, str]:
    results = [
        *_best_model(result),
        *_constraints(result.full["models"]),
        *_inclusion(result),
        *_comparisons(result),
        *_contrasts(result),
        *_decisions(result),
    ]
    return " ".join(methods(result.plan, result.dataset, [result])), " ".join([*results, _error(result.plan, [result])])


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
    results = [_best_models(result), *_ranges(result), *_outcome_tallies(result), _error(plan, result.settings)]
    return " ".join([*methods(plan, result.dataset, result.settings), design]), " ".join(results)


def _axis_subject(name: ScaleName, plan: Plan) -> str:
    """In words, the terms whose scale one list under `sensitivity` sets."""
    if not isinstance(name, str):
        return plan.variables.label(name)
    classes = dict.fromkeys(scale_class(term, plan.variables) for term in terms_on_axis(name, plan))
    return f"the {series(classes or [name])} terms without a scale of their own"


def number(log_value: float) -> str:
    """exp(log_value) as a journal prints it."""
    return _typeset(from_log(log_value))


def _typeset(shown: str) -> str:
    mantissa, _, exponent = shown.partition("e")
    return f"{mantissa} \N{MULTIPLICATION SIGN} 10{exponent.translate(SUPERSCRIPTS)}" if exponent else mantissa


def _in_words(shown: str) -> str:
    return _typeset(shown).replace("<", "below ").replace(">", "above ")


def _bayes_factor(row: Row, table: Record, key: str = "log_bf") -> str:
    """A row's Bayes factor, with its error if that is large, or as a bound if it is only that."""
    bound, error = row[table[key].bound], row[table[key].error]
    if isinstance(bound, str):
        return "unknown" if bound == "unknown" else _in_words(bounded(from_log(row[key]), bound))
    if (table.find("imprecise") and row["imprecise"]) or error > VISIBLE_ERROR:
        return f"{number(row[key])} ± {relative_error(error)}"
    return number(row[key])


def _posterior(model: Row) -> str:
    return f"posterior probability {_in_words(bounded(probability(model['posterior']), model['bound_posterior']))}"


def _most_probable(models: pd.DataFrame) -> str:
    if models["constraint_bound"].notna().any():
        return "Leaving aside models with only an upper bound on their Bayes factor, the most probable was"
    return "The most probable model was"


def _best_model(result: Summary) -> Iterator[str]:
    ranked = result.full["models"].sort_values(["posterior", "log_bf"], ascending=False, kind="stable")
    if len(ranked) == 1:
        (only,) = ranked.to_dict("records")
        value = _bayes_factor(only, MODELS, "log_bf_intercept")
        yield f"The Bayes factor for “{only['name']}” over the intercept-only model was {value}."
        return
    ranked = ranked[ranked["constraint_bound"].isna()]
    if ranked.empty:
        return
    best, *others = ranked.head(2).to_dict("records")
    before = f"prior probability {_in_words(prior(best['prior']))}"
    second = "".join(f", followed by “{other['name']}” ({_posterior(other)})" for other in others)
    yield f"{_most_probable(result.full['models'])} “{best['name']}” ({before}, {_posterior(best)}){second}."
    if best["name"] != (reference := result.plan.reference):
        value = _bayes_factor(best, MODELS)
        yield f"The Bayes factor for “{best['name']}” over the reference, “{reference}”, was {value}."
    elif others:
        value = _bayes_factor({**others[0], "log_bf": -others[0]["log_bf"]}, MODELS)
        yield f"The Bayes factor for “{reference}” over “{others[0]['name']}” was {value}."


def _constraints(models: pd.DataFrame) -> Iterator[str]:
    for row in models.dropna(subset="constraint_log_bf").to_dict("records"):
        value = _bayes_factor(row, CONSTRAINT_COLUMNS, "constraint_log_bf")
        after = bounded(probability(row["constraint_posterior_probability"]), row["constraint_bound"])
        yield (
            f"The constraint of “{row['name']}” had prior probability "
            f"{_in_words(prior(row['constraint_prior_probability']))} and posterior probability {_in_words(after)}, "
            f"so its Bayes factor over the unconstrained model was {value}."
        )


def _inclusion(result: Summary) -> Iterator[str]:
    inclusion = result.full["inclusion"]
    phrases = term_phrases(result.plan, inclusion)
    defined = inclusion[inclusion["term"].isin(phrases)].dropna(subset="log_bf")
    if defined.empty:
        return
    strongest = defined[["log_bf", "log_bf_matched"]].max(axis=1).nlargest(MOST_NAMED - 2)
    chosen = defined.index.isin(strongest.index) | defined["bound"].notna()
    named = defined if len(defined) <= MOST_NAMED else defined[chosen]
    matched = [
        _evidence(row, phrases[row["term"]].matched, "log_bf_matched")
        for row in named.dropna(subset="log_bf_matched").to_dict("records")
        if phrases[row["term"]].has_higher or abs(row["log_bf_matched"] - row["log_bf"]) > SAME_LOG_BF
    ]
    if matched:
        yield f"{MATCHED} It was {series(matched)}."
    values = [_evidence(row, phrases[row["term"]].inclusion) for row in named.to_dict("records")]
    yield f"{INCLUSION} It was {series(values)}."
    if len(rest := defined["log_bf"].drop(named.index)):
        yield f"For the other {len(rest)} terms it lay between {number(rest.min())} and {number(rest.max())}."
    yield from term_caveats(inclusion, phrases)


def _evidence(row: Row, subject: str, key: str = "log_bf") -> str:
    """The phrase for one inclusion Bayes factor, as in "0.25 for A (4.00 to 1 against)"."""
    text, log_bf = f"{_bayes_factor(row, INCLUSION_TABLE, key)} for {subject}", row[key]
    if log_bf < 0 and not row[INCLUSION_TABLE[key].bound] and not row["unidentified"]:
        return f"{text} ({number(-log_bf)} to 1 against)"
    return text


def _side(names: Sequence[str]) -> str:
    return f"“{names[0]}”" if len(names) == 1 else f"the set of {model_names(names)}"


def _comparisons(result: Summary) -> Iterator[str]:
    for row in result.full["comparisons"].dropna(subset="log_bf").to_dict("records"):
        yield (
            f"In the comparison “{row['name']}”, the Bayes factor for {_side(row['h1'])} over {_side(row['h0'])} was "
            f"{marked(_bayes_factor(row, COMPARISONS), row['unidentified'])}."
        )


def _contrasts(result: Summary) -> Iterator[str]:
    for row in result.full["contrasts"].dropna(subset="log_bf").to_dict("records"):
        caveat = f"; {row['remark']}" if row["remark"] else ""
        yield f"{_contrast_subject(row)} was {marked(number(row['log_bf']), row['unidentified'])}{caveat}."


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
    thresholds = f"support above {NUMBER.text(rule.support)}, against below {NUMBER.text(rule.against)}"
    return f"By the decision rule “{rule.name}” on {subject} ({thresholds}), the outcome was"


def _outcome(outcome: str, undecidable: bool) -> str:
    return "numerically undecidable" if undecidable else OUTCOMES[outcome]


def _decisions(result: Summary) -> Iterator[str]:
    for rule, row in zip(result.plan.decisions, result.decisions.to_dict("records"), strict=True):
        yield f"{_rule(result.plan, rule)} {_outcome(row['outcome'], row['undecidable'])}."


def _error(plan: Plan, fits: Sequence[Summary]) -> str:
    keys = [("models", "error"), *((columns.table, columns.error) for columns in BAYES_FACTORS.values())]
    largest = max(np.nanmax(fit.full[table][key].to_numpy(float), initial=1e-9) for fit in fits for table, key in keys)
    exact = all((fit.models["method"] == "exact").all() for fit in fits) and not any(m.order for m in plan.models)
    exact = exact and fits[0].full["contrasts"].empty
    size = _in_words(relative_error(largest)) + ("" if exact else " (one standard error, for sampled values)")
    missed = ""
    if any(fit.imprecise for fit in fits):
        missed = f", and some values missed the tolerance of {100 * plan.tolerance:g}%"
    return f"The largest relative numerical error of a Bayes factor was {size}{missed}."


def _tally(counts: Counter[str]) -> str:
    if len(counts) == 1:
        return f"{next(iter(counts))} in every setting"
    return series(f"{name} in {counted(count, 'setting')}" for name, count in counts.most_common())


def _best_models(result: SensitivityResult) -> str:
    best = Counter(f"“{setting.best}”" for setting in result.settings)
    return f"{_most_probable(result.full['models'])} {_tally(best)}."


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
    subjects |= {("comparison", pair.name): f"“{pair.name}”" for pair in result.plan.comparisons}
    contrasts = result.settings[0].full["contrasts"].to_dict("records")
    subjects |= {("contrast", line["label"]): f"the contrast “{line['label']}”" for line in contrasts}
    bounded_keys = _bounded_ranges(result)
    known = {key: ranges[key] for key in subjects if key in ranges and key not in bounded_keys}

    for kind, definition in ("matched", MATCHED), ("inclusion", INCLUSION):
        if spans := [f"{_span(row)} for {subjects[key]}" for key, row in known.items() if row["kind"] == kind]:
            yield f"{definition} It ranged {series(spans)}."
    yield from term_caveats(inclusion, phrases)
    for pair in result.plan.comparisons:
        if row := known.get(("comparison", pair.name)):
            sides, span = f"{_side(pair.h1)} over {_side(pair.h0)}", marked(_span(row), row["unidentified"])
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
