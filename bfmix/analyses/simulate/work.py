"""The pieces into which a simulation is cut. They depend on the spec alone, so workers cannot change a result."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bfmix.analyses.simulate.contrasts import contrast_bayes_factors, with_decided_contrasts
from bfmix.analyses.simulate.crossing import Cell
from bfmix.analyses.simulate.evidence import log_bayes_factors
from bfmix.analyses.simulate.generator import responses
from bfmix.inference.decisions import INCONCLUSIVE, outcome_codes
from bfmix.inference.hypotheses import Hypotheses
from bfmix.parallel import one_blas_thread
from bfmix.spec.plan import Plan

# Limits on one piece, which keep its memory small and its progress visible.
MOST_DATA_SETS = 250
MOST_ROWS = 2_000_000
MOST_MODELS = 20_000
MOST_FITTED_SINGLY = 10  # data sets that cannot share one exact sum


@dataclass(frozen=True)
class Piece:
    """Some replications of one cell."""

    cell: Cell
    replications: range


def pieces(cell: Cell, replications: int, models: int, has_contrasts: bool = False) -> Iterator[Piece]:
    study = cell.study
    # Crossed items with slopes are often too deep for exact sums, and a binomial response and contrasts have none.
    singly = study.loss or study.items or study.baseline or has_contrasts
    most = min(MOST_FITTED_SINGLY if singly else MOST_DATA_SETS, MOST_ROWS // study.rows, MOST_MODELS // models)
    size = max(most, 1)
    return (Piece(cell, range(start, min(start + size, replications))) for start in range(0, replications, size))


def work(settings: Sequence[Plan], seed: int, piece: Piece) -> dict[str, Any]:
    """Generate and analyse a piece's data sets.

    The result holds lists with an entry for each data set, as the journal keeps them. `error` is each one's largest.
    """
    with one_blas_thread():  # the number of threads would change the rounding
        y = responses(piece.cell.study, seed, piece.replications)
        if piece.cell.looks:
            return _until_decided(piece.cell, y, settings)
        log_bf, error = log_bayes_factors(piece.cell.study, y, settings)
        contrasts, contrast_error = contrast_bayes_factors(piece.cell.study, y, settings)
    largest_error = np.concatenate([error, contrast_error], axis=2).max(axis=(1, 2))
    return {"log_bf": log_bf.tolist(), "contrasts": contrasts.tolist(), "error": largest_error.tolist()}


def decision_outcomes(plan: Plan, hypotheses: Hypotheses, log_bf: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
    """The outcome codes as (data sets, settings, decisions), from the Bayes factors of the models and the contrasts."""
    log_posterior = hypotheses.averaging.log_posterior(log_bf)
    names = [contrast.name for contrast in with_decided_contrasts(plan).contrasts]
    outcomes = []
    for decision in plan.decisions:
        evidence: np.ndarray | None
        if decision.contrast:
            evidence = contrasts[:, :, names.index(decision.contrast)]
        else:
            evidence = hypotheses.averaging.odds(hypotheses.decisions[decision.name], log_posterior, np.zeros(1)).log_bf
        assert evidence is not None
        outcomes.append(outcome_codes(decision, evidence))
    return np.stack(outcomes, axis=2)


def _until_decided(cell: Cell, y: np.ndarray, settings: Sequence[Plan]) -> dict[str, Any]:
    """The outcomes of a sequential design, in which each decision, at each setting, stops by its own thresholds."""
    plan = settings[0]
    hypotheses = Hypotheses(plan)
    outcome = np.full((len(y), len(settings), len(plan.decisions)), INCONCLUSIVE)
    stop, worst = np.zeros_like(outcome), np.zeros(len(y))
    for size in cell.looks:
        going = outcome == INCONCLUSIVE
        live = np.flatnonzero(going.any(axis=(1, 2)))
        if not len(live):
            break
        study = replace(cell.study, participants=size)
        log_bf, error = log_bayes_factors(study, y[live, :size], settings)
        contrasts, contrast_error = contrast_bayes_factors(study, y[live, :size], settings)
        outcome[live] = np.where(going[live], decision_outcomes(plan, hypotheses, log_bf, contrasts), outcome[live])
        stop[going] = size
        worst[live] = np.maximum(worst[live], np.concatenate([error, contrast_error], axis=2).max(axis=(1, 2)))
    return {"outcome": outcome.tolist(), "stop": stop.tolist(), "error": worst.tolist()}
