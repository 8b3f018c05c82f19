"""A paragraph of methods and one of results, for a paper. They give the numbers and leave verdicts to the author."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from bfmix.analyses.run import RunResult
from bfmix.analyses.sensitivity import SensitivityResult
from bfmix.analyses.summary import Summary
from bfmix.report.cells import NUMBER, counted, from_log, model_names, prior, probability, relative_error
from bfmix.report.methods import MOST_NAMED, methods, series
from bfmix.spec.plan import Decision, Plan

SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
INCLUSION = (
    "An inclusion Bayes factor is the change from prior to posterior odds for all models with a term against all "
    "models without it, so values above 1 favour the term."
)
OUTCOMES = {"support": "support", "against": "evidence against", "inconclusive": "inconclusive"}


def run_write_up(result: RunResult) -> tuple[str, str]:
    results = [*_best_model(result), *_inclusion(result.inclusion), *_comparisons(result), *_decisions(result)]
    return " ".join(methods(result.plan, result.dataset, [result])), " ".join([*results, _error(result.plan, [result])])


def sensitivity_write_up(result: SensitivityResult) -> tuple[str, str]:
    plan, scales = result.plan, result.scales
    if plan.sensitivity:
        grid = "crossing " + series(
            (
                f"r = {series(map(NUMBER.text, values))} for "
                + (
                    f"the {name} terms without a scale of their own"
                    if isinstance(name, str)
                    else plan.variables.label(name)
                )
                for name, values in plan.sensitivity.items()
            ),
            "; ",
        )
    else:
        varied = [name for name in ("fixed", "random", "covariate") if scales[name].nunique() > 1]
        grid = f"halving, keeping and doubling those of the {series(varied or ['fixed'])} terms"
        grid += " in every combination" * (len(varied) > 1)
    design = f"To assess sensitivity, we ran the analysis at {counted(len(scales), 'setting')} of the scales, {grid}."
    results = [_best_models(result), *_ranges(result), *_outcome_tallies(result), _error(plan, result.settings)]
    return " ".join([*methods(plan, result.dataset, result.settings), design]), " ".join(results)


def number(log_value: float) -> str:
    """exp(log_value) as a journal prints it."""
    return _typeset(from_log(log_value))


def _typeset(shown: str) -> str:
    mantissa, _, exponent = shown.partition("e")
    return f"{mantissa} \N{MULTIPLICATION SIGN} 10{exponent.translate(SUPERSCRIPTS)}" if exponent else mantissa


def _in_words(shown: str) -> str:
    return _typeset(shown).replace("<", "below ").replace(">", "above ")


def _bayes_factor(log_bf: float, error: float, imprecise: bool) -> str:
    return number(log_bf) + (f" ± {relative_error(error)}" if imprecise else "")


def _best_model(result: Summary) -> Iterator[str]:
    ranked = result.models.sort_values(["posterior", "log_bf"], ascending=False, kind="stable")
    best, *others = ranked.head(2).to_dict("records")
    if not others:
        log_bf = _bayes_factor(best["log_bf_intercept"], best["error"], best["imprecise"])
        yield f"The Bayes factor for “{best['name']}” over the intercept-only model was {log_bf}."
        return
    second, reference = others[0], result.plan.reference
    yield (
        f"The most probable model was “{best['name']}” (prior probability {_in_words(prior(best['prior']))}, "
        f"posterior probability {_in_words(probability(best['posterior']))}), followed by “{second['name']}” "
        f"(posterior probability {_in_words(probability(second['posterior']))})."
    )
    if best["name"] == reference:
        log_bf = _bayes_factor(-second["log_bf"], second["log_bf_error"], second["imprecise"])
        yield f"The Bayes factor for “{reference}” over “{second['name']}” was {log_bf}."
    else:
        log_bf = _bayes_factor(best["log_bf"], best["log_bf_error"], best["imprecise"])
        yield f"The Bayes factor for “{best['name']}” over the reference, “{reference}”, was {log_bf}."


def _inclusion(inclusion: pd.DataFrame) -> Iterator[str]:
    defined = inclusion.dropna(subset="log_bf")
    if defined.empty:
        return
    yield INCLUSION
    strongest = defined[["log_bf", "log_bf_matched"]].max(axis=1).nlargest(MOST_NAMED - 2)
    named = defined if len(defined) <= MOST_NAMED else defined.loc[strongest.index.sort_values()]
    values = [
        f"{_bayes_factor(row['log_bf'], row['error'], row['imprecise'])} for {row['term']}"
        + (f" ({number(-row['log_bf'])} to 1 against)" if row["log_bf"] < 0 else "")
        for row in named.to_dict("records")
    ]
    yield f"It was {series(values)}."
    if len(rest := defined["log_bf"].drop(named.index)):
        yield f"For the other {len(rest)} terms it lay between {number(rest.min())} and {number(rest.max())}."
    differing = named[(named["log_bf_matched"] - named["log_bf"]).abs() > 1e-6]
    matched = [
        f"{_bayes_factor(row['log_bf_matched'], row['error_matched'], row['imprecise'])} for {row['term']}"
        for row in differing.to_dict("records")
    ]
    if matched:
        yield f"Across matched models, with the term's lower-order terms and no higher ones, it was {series(matched)}."


def _side(names: Sequence[str]) -> str:
    return f"“{names[0]}”" if len(names) == 1 else f"the set of {model_names(names)}"


def _comparisons(result: Summary) -> Iterator[str]:
    for row in result.comparisons.dropna(subset="log_bf").to_dict("records"):
        yield (
            f"In the comparison “{row['name']}”, the Bayes factor for {_side(row['h1'])} over {_side(row['h0'])} was "
            f"{_bayes_factor(row['log_bf'], row['error'], row['imprecise'])}."
        )


def _rule(plan: Plan, rule: Decision) -> str:
    subject = f"the inclusion of {plan.variables.label(rule.inclusion)}" if rule.inclusion else f"“{rule.comparison}”"
    thresholds = f"support above {NUMBER.text(rule.support)}, against below {NUMBER.text(rule.against)}"
    return f"By the decision rule “{rule.name}” on {subject} ({thresholds}), the outcome was"


def _outcome(outcome: str, undecidable: bool) -> str:
    return "undecidable within numerical error" if undecidable else OUTCOMES[outcome]


def _decisions(result: Summary) -> Iterator[str]:
    for rule, row in zip(result.plan.decisions, result.decisions.to_dict("records"), strict=True):
        yield f"{_rule(result.plan, rule)} {_outcome(row['outcome'], row['undecidable'])}."


def _error(plan: Plan, fits: Sequence[Summary]) -> str:
    errors = [fit.models[["error", "log_bf_error"]] for fit in fits]
    errors += [fit.inclusion[["error", "error_matched"]] for fit in fits] + [fit.comparisons[["error"]] for fit in fits]
    largest = max(np.nanmax(table.to_numpy(float), initial=1e-9) for table in errors)
    exact = all((fit.models["method"] == "exact").all() for fit in fits) and not any(m.order for m in plan.models)
    size = _in_words(relative_error(largest)) + ("" if exact else " (one standard error, for sampled values)")
    missed = f", and some values missed the tolerance of {100 * plan.tolerance:g}%" * any(fit.imprecise for fit in fits)
    return f"The largest relative numerical error of a Bayes factor was {size}{missed}."


def _tally(counts: Counter[str]) -> str:
    if len(counts) == 1:
        return f"{next(iter(counts))} in every setting"
    return series(f"{name} in {counted(count, 'setting')}" for name, count in counts.most_common())


def _best_models(result: SensitivityResult) -> str:
    return f"The most probable model was {_tally(Counter(f'“{setting.best}”' for setting in result.settings))}."


def _ranges(result: SensitivityResult) -> Iterator[str]:
    summary = result.summary[result.summary["kind"] != "matched"].dropna(subset="min_log_bf")
    spans = {
        (row["kind"], row["name"]): f"from {number(row['min_log_bf'])} to {number(row['max_log_bf'])}"
        for row in summary.to_dict("records")
    }
    if terms := [f"{span} for {name}" for (kind, name), span in spans.items() if kind == "inclusion"]:
        yield f"{INCLUSION} It ranged {series(terms)}."
    for pair in result.plan.comparisons:
        if span := spans.get(("comparison", pair.name)):
            sides = f"{_side(pair.h1)} over {_side(pair.h0)}"
            yield f"In the comparison “{pair.name}”, the Bayes factor for {sides} ranged {span}."
    changing = summary[summary["direction_changes"]]
    if len(changing):
        names = (name if kind == "inclusion" else f"“{name}”" for kind, name in changing[["kind", "name"]].to_numpy())
        yield f"The direction of the evidence depended on the scales for {series(names)}."
    elif spans:
        yield "None of these Bayes factors changed direction."


def _outcome_tallies(result: SensitivityResult) -> Iterator[str]:
    decisions = result.decisions
    for rule in result.plan.decisions:
        rows = decisions[decisions["name"] == rule.name]
        yield f"{_rule(result.plan, rule)} {_tally(Counter(map(_outcome, rows['outcome'], rows['undecidable'])))}."
