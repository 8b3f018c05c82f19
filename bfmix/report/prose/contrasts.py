"""The contrasts: how each was defined, and its evidence and size."""

import math
from collections.abc import Iterator, Sequence

from bfmix.inference.tables.evidence import CONTRASTS
from bfmix.report.kinds import NUMBER
from bfmix.report.prose.phrases import CODE, MINUS, Row, series, typeset_difference
from bfmix.report.prose.sizes import Sizes, amount, ratio, units
from bfmix.report.prose.verdicts import Verdict, verdict
from bfmix.spec.plan import Contrast, Plan

MOST_LINES = 10  # of one contrast with `pairs` or `by`; more are counted
MOST_WEIGHTS = 8


def definitions(plan: Plan) -> Iterator[str]:
    """A sentence of methods for each contrast."""
    for contrast in plan.contrasts:
        where = "".join(f" at {factor} = {level}" for factor, level in contrast.at.items())
        if contrast.by:
            where += f", at each level of {series(contrast.by)}"
        yield f"The contrast “{contrast.name}” {_definition(contrast)}{where}."


def _definition(contrast: Contrast) -> str:
    slopes = f" in the slope of {contrast.covariate}" if contrast.covariate else ""
    if contrast.weights is None:
        return f"compared all pairs of levels of {contrast.factors[0]}{slopes}, without adjustment for their number"
    if not contrast.factors:
        return f"was the slope of {contrast.covariate}"
    weights = {":".join(cell): weight for cell, weight in contrast.weights.items() if weight}
    factors = f" ({series(contrast.factors)})"
    if len(contrast.factors) == 1 and any(map(CODE.fullmatch, weights)):
        weights, factors = {f"{contrast.factors[0]} = {level}": weight for level, weight in weights.items()}, ""
    if sorted(weights.values()) == [-1, 1]:
        low, high = sorted(weights, key=weights.__getitem__)
        return f"was the difference{slopes} for {high} minus {low}{factors}"
    if len(weights) > MOST_WEIGHTS:
        return f"was a weighted sum{slopes} over {len(weights)} cells of {series(contrast.factors)}"
    listed = series(f"{NUMBER.text(weight).replace('-', MINUS)} for {cell}" for cell, weight in weights.items())
    return f"had the weights {listed}{factors}{slopes}"


def contrast_sentence(plan: Plan, lines: Sequence[Row], sizes: Sizes, reading: Verdict | None = None) -> str:
    """The result of one contrast, from its rows in the table. `reading` is that of a decision on it."""
    name, direction = lines[0]["name"], lines[0]["direction"]
    claim = f"a {direction if isinstance(direction, str) else 'non-zero'} value"
    tested = [line for line in lines if not math.isnan(line["log_bf"]) and not line["unidentified"]]
    sentences = []
    if len(lines) == 1 and tested:
        (line,) = tested
        level = f" for {typeset_difference(line['level'])}" if line["level"] else ""
        against = ", as opposed to zero" if isinstance(direction, str) else ""
        evidence = (reading or verdict(line, CONTRASTS)).on(f"{claim} of the contrast “{name}”{level}{against}")
        size = _size(plan, line, sizes)
        sentences.append(f"{evidence}; its estimate was {size}." if size else f"{evidence}.")
    elif tested:
        sentences.append(f"In the contrast “{name}”, the data {series(_by_outcome(plan, tested, sizes, claim), '; ')}.")
    if lost := [typeset_difference(line["label"]) for line in lines if line not in tested]:
        named = series(f"“{label}”" for label in lost) if len(lost) <= MOST_LINES else f"{len(lost)} lines of “{name}”"
        sentences.append(f"These data and models could not test the contrast {named}.")
    remarks = dict.fromkeys(line["remark"] for line in tested if isinstance(line["remark"], str))
    return " ".join([*sentences, *(f"For “{name}”, {remark}." for remark in remarks)])


def _by_outcome(plan: Plan, lines: Sequence[Row], sizes: Sizes, claim: str) -> Iterator[str]:
    openings = {
        "support": f"favoured {claim} over zero",
        "against": f"favoured zero over {claim}",
        "inconclusive": "were inconclusive",
    }
    readings = [(line, verdict(line, CONTRASTS)) for line in lines]
    for outcome, opening in openings.items():
        chosen = [(line, reading) for line, reading in readings if reading.outcome == outcome]
        if chosen and len(lines) > MOST_LINES:
            yield f"{opening} in {len(chosen):,} of {len(lines):,} cases"
        elif chosen:
            yield f"{opening} {series(_line(plan, line, reading, sizes) for line, reading in chosen)}"


def _line(plan: Plan, line: Row, reading: Verdict, sizes: Sizes) -> str:
    size = _size(plan, line, sizes)
    return f"for {typeset_difference(line['level'])} ({reading.value}{f'; estimated at {size}' if size else ''})"


def _size(plan: Plan, line: Row, sizes: Sizes) -> str | None:
    row = sizes.of_contrast(line["name"], line["level"])
    if row is None:
        return None
    size = contrast_amount(plan, row)
    if (line["direction"] == "positive" and row["upper"] < 0) or (line["direction"] == "negative" and row["lower"] > 0):
        size += ", which is opposite to the prediction"
    return size


def contrast_amount(plan: Plan, row: Row) -> str:
    """A contrast's estimate. That of a binomial response is also an odds ratio, if it is a plain difference."""
    contrast = next(contrast for contrast in plan.contrasts if contrast.name == row["name"])
    if contrast.covariate:
        return f"{amount(row)}{units(plan, [contrast.covariate])}"
    is_difference = contrast.weights is None or sorted(filter(None, contrast.weights.values())) == [-1, 1]
    if plan.recipe.is_binomial and is_difference:
        return f"an odds ratio of {ratio(row)}"
    return f"{amount(row)}{units(plan)}"


def contrast_models(lines: Sequence[Row]) -> Iterator[str]:
    """The sentence that names the models in which the contrasts were tested."""
    if models := dict.fromkeys(f"“{line['model']}”" for line in lines):
        one_sided = any(isinstance(line["direction"], str) for line in lines)
        free = ", and their estimates were free to take either sign" if one_sided else ""
        noun = "models" if len(models) > 1 else "model"
        yield f"Contrasts were computed in the {noun} {series(models)}{free}."
