"""The paragraphs of `bfmix estimate`. They give sizes, and leave it to `bfmix run` to say whether an effect exists."""

import re
from collections.abc import Iterator

from bfmix.inference.estimates.quantities import RESIDUAL
from bfmix.inference.estimates.result import EstimateResult
from bfmix.inference.summary import tied_with
from bfmix.models.averaging import Averaging
from bfmix.report.kinds import probability
from bfmix.report.prose.cautions import caution_sentences, cautions
from bfmix.report.prose.contrasts import MOST_LINES, contrast_amount, contrast_models
from bfmix.report.prose.methods import methods
from bfmix.report.prose.phrases import in_words, series, typeset_difference
from bfmix.report.prose.sample import sample
from bfmix.report.prose.sizes import Sizes, amount
from bfmix.report.prose.term_phrases import effect_name, term_phrases
from bfmix.spec.plan import Plan

MOST_TERMS = 8  # of each kind, fixed and random, that get a sentence
PROBABLE = 0.75  # the posterior probability of a term from which its direction is put into words: odds of 3 to 1


def estimate_write_up(result: EstimateResult) -> tuple[str, str]:
    plan, dataset = result.plan, result.dataset
    sizes = Sizes(plan, dataset, result)
    draws = f"The estimates rest on {result.samples:,} posterior draws."
    results = [
        *sample(plan, dataset),
        *_terms(result, sizes, "effects"),
        *sizes.adjustment(),
        *_contrasts(result),
        *_terms(result, sizes, "variation"),
        *_open_intervals(result),
        *_residual(result),
        *caution_sentences(cautions(result, with_doubts=True)),
    ]
    return " ".join([*methods(plan, dataset, []), *sizes.basis(_averaging(result)), draws]), " ".join(results)


def _averaging(result: EstimateResult) -> str:
    if result.model or len(result.plan.models) == 1:
        return f"under the model “{result.model or result.plan.models[0].name}”"
    if result.conditional:
        return "averaged over the models that contain the term"
    return "averaged over all the models, with 0 for a term that a model lacks"


def _terms(result: EstimateResult, sizes: Sizes, table: str) -> Iterator[str]:
    """A sentence for each term of a table, or for the most probable ones."""
    plan = result.plan
    terms = {plan.variables.label(term): term for term in plan.effects}
    rows = getattr(result, table).drop_duplicates("term")
    rows = rows[rows["term"].isin(list(terms))]
    if lost := rows["term"][rows["unidentified"]].tolist():
        yield f"The design did not identify {series(lost)}, so the data give no estimate there."
    rows = rows[~rows["unidentified"]].assign(inclusion=rows["inclusion"].astype(float).fillna(1.0))
    shown = rows.nlargest(MOST_TERMS, "inclusion").sort_index()
    probable = [terms[label] for label in rows["term"][rows["inclusion"] >= PROBABLE]]
    owners = _probability_owners(plan)
    for row in shown.to_dict("records"):
        term = terms[row["term"]]
        subject = re.sub("^an? ", "the ", effect_name(plan, term))
        if not result.model and any(term not in model.terms for model in plan.models):
            subject += f" (posterior probability {in_words(probability(row['inclusion']))}{owners[row['term']]})"
        size = sizes.of_term(term, supported=term in probable)
        if row["lower"] == row["upper"] == 0:  # an interval of no width would read as a precise estimate
            yield f"For {subject}, the average rests almost wholly on models that fix it at 0."
            continue
        higher = [other for other in probable if term < other]
        others = plan.variables.ordered(frozenset[str]().union(*higher) - term) if table == "effects" else ()
        yield f"For {subject}, {f'averaged over {series(others)}, ' if others else ''}{size}."
    if len(rows) > len(shown):
        yield f"The tables give the other {len(rows) - len(shown):,} terms."


def _probability_owners(plan: Plan) -> dict[str, str]:
    """For each term that some models lack, what its posterior probability is of, if that is more than the term."""
    averaging = Averaging(plan.models, plan.variables)
    tied = tied_with(plan, averaging).set_axis(list(map(plan.variables.label, averaging.varying)))
    owners: dict[str, str] = {}
    for term, phrases in term_phrases(plan, tied.rename_axis("term").reset_index(name="tied_with")).items():
        owner = "" if phrases.alone and not phrases.any_form else f" for {phrases.inclusion}"
        owners |= dict.fromkeys([term, *tied[term]], owner)
    return owners


def _open_intervals(result: EstimateResult) -> Iterator[str]:
    if any(((rows["lower"] == 0) != (rows["upper"] == 0)).any() for rows in (result.effects, result.variation)):
        yield "An interval that ends exactly at no effect includes it, as the value in the models without the term."


def _contrasts(result: EstimateResult) -> Iterator[str]:
    for name, frame in result.contrasts.groupby("name", sort=False):
        lines = frame.to_dict("records")
        if len(lines) > MOST_LINES:
            yield f"The tables give the {len(lines):,} estimates of the contrast “{name!s}”."
            continue
        values = []
        for line in lines:
            value = "not identified" if line["unidentified"] else contrast_amount(result.plan, line)
            values.append(f"{value} for {typeset_difference(line['level'])}" if line["level"] else value)
        yield f"The contrast “{name!s}” was {series(values, '; ')}."
        remarks = frame["remark"][frame["log_bf"].notna()].dropna().unique()
        yield from (f"For “{name!s}”, {remark}." for remark in remarks)
    yield from contrast_models(result.contrasts.to_dict("records"))


def _residual(result: EstimateResult) -> Iterator[str]:
    for row in result.variation[result.variation["term"] == RESIDUAL].to_dict("records"):
        yield f"The residual SD was {amount(row, median=True)}."
