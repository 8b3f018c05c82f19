"""The results about whole models: the most probable one, the comparisons and the order constraints."""

import math
from collections.abc import Iterator

import pandas as pd

from bfmix.inference.summary import Summary
from bfmix.inference.tables.evidence import CONSTRAINT_COLUMNS, MODELS
from bfmix.report.kinds import bounded, prior, probability
from bfmix.report.prose.methods import order_in_words
from bfmix.report.prose.phrases import Row, bayes_factor, in_words, number, series, side
from bfmix.report.prose.verdicts import Verdict

CLOSE_TO_CEILING = 0.9  # the posterior probability of an order from which its Bayes factor can rise little further


def _posterior(model: Row) -> str:
    return f"posterior probability {in_words(bounded(probability(model['posterior']), model['bound_posterior']))}"


def most_probable(models: pd.DataFrame) -> str:
    if models["constraint_bound"].notna().any():
        return "Leaving aside models with only an upper bound on their Bayes factor, the most probable was"
    return "The most probable model was"


def best_model(result: Summary) -> Iterator[str]:
    ranked = result.full["models"].sort_values(["posterior", "log_bf"], ascending=False, kind="stable")
    if len(ranked) == 1:
        (only,) = ranked.to_dict("records")
        value = bayes_factor(only, MODELS, "log_bf_intercept")
        yield f"The Bayes factor for “{only['name']}” over the intercept-only model was {value}."
        return
    ranked = ranked[ranked["constraint_bound"].isna()]
    if ranked.empty:
        return
    best, *others = ranked.head(2).to_dict("records")
    before = f"prior probability {in_words(prior(best['prior']))}"
    second = "".join(f", followed by “{other['name']}” ({_posterior(other)})" for other in others)
    yield f"{most_probable(result.full['models'])} “{best['name']}” ({before}, {_posterior(best)}){second}."
    inclusion = result.full["inclusion"]
    if lost := [term for term in inclusion["term"][inclusion["unidentified"]] if term in best["terms"]]:
        yield f"Its lead is no evidence for {series(lost)}, which the design did not identify."
    if best["name"] != (reference := result.plan.reference):
        value = bayes_factor(best, MODELS)
        yield f"The Bayes factor for “{best['name']}” over the reference, “{reference}”, was {value}."
    elif others:
        value = bayes_factor({**others[0], "log_bf": -others[0]["log_bf"]}, MODELS)
        yield f"The Bayes factor for “{reference}” over “{others[0]['name']}” was {value}."


def comparison_sentence(row: Row, reading: Verdict) -> str:
    h1, h0, name = side(row["h1"]), side(row["h0"]), f"in the comparison “{row['name']}”"
    if row["unidentified"]:
        return f"The design could not tell {h1} from {h0} {name}, so its Bayes factor is no evidence for either."
    unsettled = "known only as a bound" if reading.is_open else "inconclusive"
    clauses = {
        "support": f"the data favoured {h1} over {h0}",
        "against": f"the data favoured {h0} over {h1}",
        "inconclusive": f"the evidence for {h1} over {h0} was {unsettled}",
    }
    return reading.opened(f"{clauses[reading.outcome]} {name} ({reading.value}).")


def orders(result: Summary) -> Iterator[str]:
    """These get no verdict: an order's Bayes factor cannot exceed 1 over its prior probability, which may be just 2."""
    constraints = {model.name: model.order for model in result.plan.models if model.order}
    for row in result.full["models"].dropna(subset="constraint_log_bf").to_dict("records"):
        value = bayes_factor(row, CONSTRAINT_COLUMNS, "constraint_log_bf")
        before, after = row["constraint_prior_probability"], row["constraint_posterior_probability"]
        ceiling = f", where {number(-math.log(before))} is the most possible" if after > CLOSE_TO_CEILING else ""
        yield (
            f"The order of “{row['name']}”, {order_in_words(constraints[row['name']])}, had prior probability "
            f"{in_words(prior(before))} and posterior probability "
            f"{in_words(bounded(probability(after), row['constraint_bound']))}, "
            f"so its Bayes factor over the unconstrained model was {value}{ceiling}."
        )
