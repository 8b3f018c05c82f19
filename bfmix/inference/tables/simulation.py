"""The tables of a simulation. Each row starts with the columns of `DESIGN`, which name its cell and its setting."""

from dataclasses import replace

from bfmix.inference.tables.description import Field, Quantity, Record
from bfmix.inference.tables.plans import TIED_WITH, UNIDENTIFIED
from bfmix.inference.tables.series import SETTING

QUANTILE_HEADINGS = {"q05": "5%", "q25": "25%", "q50": "Median", "q75": "75%", "q95": "95%"}

CELL = Field("cell", Quantity.COUNT)
DESIGN = Record(
    Field("participants", Quantity.COUNT, "N", identifies=True),
    Field("trials", Quantity.COUNT, "Trials", identifies=True),
    Field("items", Quantity.COUNT, "Items", identifies=True),
    Field("baseline", Quantity.NUMBER, "Baseline", "The probability of a success.", identifies=True, optional=True),
    Field("effects", Quantity.NUMBER, "Effect", identifies=True, per_term=True),
    Field("variances", Quantity.NUMBER, "Var", identifies=True, per_term=True),
    SETTING,
)


def _simulated(key: str, quantity: Quantity, heading: str | None = None) -> tuple[Field, Field]:
    """A summary over the data sets, and its Monte Carlo error."""
    error = Field(f"{key}_error", Quantity.STUDY_ERROR, nullable=True)
    return Field(key, quantity, heading, error=error.key, nullable=True), error


def _quantiles(quantity: Quantity) -> list[Field]:
    return [field for key, heading in QUANTILE_HEADINGS.items() for field in _simulated(key, quantity, heading)]


_DECISION = Field("decision", Quantity.TEXT)
_TRUTH = Field("truth", Quantity.TEXT, "True", "The side that generated the data.", choices=("h1", "h0"), nullable=True)
_OUTCOME_RATES = (
    *_simulated("support", Quantity.RATE, "Support"),
    *_simulated("inconclusive", Quantity.RATE, "Neither"),
    *_simulated("against", Quantity.RATE, "Against"),
)
_BAYES_FACTORS = (*_simulated("mean_log_bf", Quantity.LOG_BF), *_quantiles(Quantity.LOG_BF))

RATES = Record(_DECISION, _TRUTH, *_OUTCOME_RATES, *_simulated("misleading", Quantity.RATE, "Misleading"))
STOPPING_SIZES = Record(*_simulated("mean_participants", Quantity.NUMBER, "Mean"), *_quantiles(Quantity.COUNT))

FINDINGS = {
    "cells": Record(
        Field("true_model", Quantity.TEXT, "True", nullable=True), *_simulated("true_model_wins", Quantity.RATE, "Wins")
    ),
    "models": Record(
        Field("model", Quantity.TEXT),
        *_simulated("mean_posterior", Quantity.POSTERIOR),
        *_simulated("wins", Quantity.RATE),
    ),
    "inclusion": Record(Field("term", Quantity.TEXT), *_BAYES_FACTORS, TIED_WITH, UNIDENTIFIED),
    "comparisons": Record(Field("name", Quantity.TEXT), *_BAYES_FACTORS, UNIDENTIFIED),
    "decisions": RATES,
    "sequential": Record(*RATES, *STOPPING_SIZES),
    "stopping": Record(_DECISION, Field("participants", Quantity.COUNT), *_OUTCOME_RATES),
    "planning": Record(
        _DECISION,
        Field("outcome", Quantity.TEXT, "Outcome"),
        Field("target", Quantity.NUMBER),
        Field("participants", Quantity.COUNT, "Smallest N", nullable=True),
        Field("probability", Quantity.RATE, "Probability", error="probability_error"),
        Field("probability_error", Quantity.STUDY_ERROR, "Error"),
        replace(DESIGN["participants"], key="participants_sure", heading="Sure N", identifies=False, nullable=True),
    ),
}
"""What each table adds to the design. In two of them `participants` is a finding, and not part of the design."""

SIMULATED = {name: Record(CELL, *DESIGN, *findings) for name, findings in FINDINGS.items()}
