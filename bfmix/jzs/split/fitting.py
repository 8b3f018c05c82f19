"""Fit the models of a design that splits: exactly, or with each table sampled as far as its models need."""

import math
import threading
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from bfmix.jzs.design import Design
from bfmix.jzs.effects import blaming
from bfmix.jzs.exact.quadrature import Quadrature
from bfmix.jzs.model_set import EvidenceSet, ModelSet, distinct_rows
from bfmix.jzs.split.correction import Correction, sample_corrections
from bfmix.jzs.split.integral import SplitIntegral
from bfmix.jzs.split.layout import split_of
from bfmix.jzs.split.stand_in import StandIn
from bfmix.jzs.split.tables import Factors
from bfmix.jzs.split.tied import Parts, parts_at, pooled_nodes
from bfmix.parallel import map_threads

PARTS_AT_A_TIME = 100_000  # bounds the memory of the (models, nodes of v) arrays
LEAST_TIED = 100  # tied models need about 30 times the tables, which fewer of them do not repay
USUAL_TOLERANCE = 1e-3
GRID_ERROR = 5e-4  # of each trapezoid sum in a sampled model, as a share of the tolerance
NEGLIGIBLE = 1e-3  # the posterior probability of a node of v that needs no correction, as a share of the tolerance
SLACK = 1.25  # by which the errors of several tables may exceed their root sum of squares, by chance
SUM_SHARE = 0.03  # of a model's aim, kept for the sums and for its parts of little weight
LEAST_PART = 0.01  # the aim of such a part is at most its model's over this
ATTEMPTS = 3  # at a model's error, each with half the aims of the one before
# The points that a table may take for each model that it serves, at the usual tolerance. That is a few seconds,
# which the general sampler needs too on the designs that come to it.
POINTS_A_MODEL = 2_000_000


def split_paths(design: Design, models: ModelSet) -> tuple[np.ndarray, np.ndarray]:
    """Whether each model splits, and whether it then needs sampling."""
    if (split := split_of(design)) is None:
        return np.zeros(len(models), bool), np.zeros(len(models), bool)
    factors = Factors(split, models)
    feasible = factors.feasible & Quadrature(split.strata, factors.rest).feasible
    if np.count_nonzero(feasible & factors.tied) < LEAST_TIED:
        feasible &= ~factors.tied
    return feasible, factors.sampled


def split_rounding(design: Design) -> float:
    """The error that rounding may put in the tables of any model."""
    split = split_of(design)
    return sum(stratum.rounding for stratum in split.unbalanced) if split else 0.0


def integrals(design: Design, models: ModelSet, accuracy: float) -> Iterator[tuple[np.ndarray, SplitIntegral]]:
    """The integrals of many models at a time, with their positions. The order of the models makes no difference."""
    split = split_of(design)
    assert split is not None
    order = np.argsort(distinct_rows(models.scales)[1], kind="stable")
    pooled = np.array([effect.pooled for effect in models.effects])
    tied_scales = np.zeros(len(models))
    if pooled.any():
        tied_scales = models.scales[:, pooled].max(axis=1) * Factors(split, models).tied
    for scale in np.unique(tied_scales).tolist():
        alike = order[tied_scales[order] == scale]
        nodes = pooled_nodes(split, scale, -math.log(accuracy)) if scale else None
        size = len(alike) * (len(nodes[0]) if nodes else 1)
        for positions in np.array_split(alike, math.ceil(size / PARTS_AT_A_TIME)):
            parts = parts_at(models[positions], *nodes) if nodes else Parts.whole(models[positions])
            with blaming(positions):
                integral = SplitIntegral(split, parts, accuracy)
            yield positions, integral


def sum_split(design: Design, models: ModelSet, accuracy: float) -> np.ndarray:
    """The log Bayes factors of models that need no sampling. A perfect fit gives inf."""
    log_bf = np.empty(len(models))
    for positions, integral in integrals(design, models, accuracy):
        log_bf[positions] = integral.sum.log_bayes_factors()
    return log_bf


def sample_split(
    design: Design, models: ModelSet, tolerance: float, report: Callable[[int], None]
) -> tuple[EvidenceSet, np.ndarray]:
    """The evidence for models that need sampling, and whether each one's is precise enough.

    `report` is told how many more models' worth of work is done. Its counts add up to the precise models.
    """
    evidence, precise = EvidenceSet(np.zeros(len(models)), np.zeros(len(models))), np.zeros(len(models), bool)
    for positions, integral in integrals(design, models, GRID_ERROR * min(tolerance, USUAL_TOLERANCE)):
        estimates, precise[positions], _ = corrected(integral, tolerance, report)
        evidence = evidence.replaced(positions, estimates)
    return evidence, precise


def _aims(integral: SplitIntegral, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """Whether each part's error is shared with other models, and the error that each table may have."""
    uses, sampled, parts = integral.uses, integral.sampled, integral.parts
    shared = (uses @ (sampled & (np.diff(uses.indptr) > 1)) > 0) | parts.known_pooled
    table_counts = uses @ sampled
    aims = _model_aims(shared, tolerance) / np.where(table_counts > 1, SLACK * np.sqrt(table_counts), 1 + SUM_SHARE)
    if parts.known_pooled:  # a part's error counts only by its share of its model
        shares = np.exp(parts.log_shares(integral.sum.log_bayes_factors())[1]).ravel()
        aims /= np.nan_to_num(shares * len(parts.log_weights) / SUM_SHARE).clip(LEAST_PART, 1)
    return shared, np.minimum.reduceat(aims[uses.indices], uses.indptr[:-1])


def _model_aims(shared: np.ndarray, tolerance: float) -> np.ndarray:
    """Between models with independent errors tolerance / sqrt 2 is enough, and between any two tolerance / 2."""
    return tolerance / np.where(shared, 2, math.sqrt(2))


def corrected(
    integral: SplitIntegral, tolerance: float, report: Callable[[int], None]
) -> tuple[EvidenceSet, np.ndarray, dict[int, Correction]]:
    """Sample an integral's corrections. Return the models' evidence, which meet their aims, and the corrections."""
    uses, sampled, part_count = integral.uses, integral.sampled, len(integral.parts.log_weights)
    shared, table_aims = _aims(integral, tolerance)
    limits = np.diff(uses.indptr) * POINTS_A_MODEL / math.sqrt(part_count) * max(USUAL_TOLERANCE / tolerance, 1) ** 2
    corrections: dict[int, Correction] = {}
    wanted, unreached, reported = sampled, sampled.copy(), 0
    reporting = threading.Lock()

    def correct_batch(posterior: np.ndarray, aims: np.ndarray, batch: tuple[np.ndarray, StandIn]) -> None:
        nonlocal reported
        tables, stand_in = batch
        need = np.array([posterior[integral.users(table)].max(axis=0) for table in tables])
        need *= need > NEGLIGIBLE * min(tolerance, USUAL_TOLERANCE)
        proposal, levels = integral.proposal(stand_in, need, controlled=True)
        results = sample_corrections(proposal, levels, aims[tables], limits[tables])
        with reporting:
            corrections.update(zip(tables.tolist(), results, strict=True))
            unreached[tables] = [not correction.reached for correction in results]
            # Models that share tables all finish at the end, so progress goes by the share of the tables.
            share = 1 - float(unreached[sampled].mean())
            finished = max(int(share * len(shared) / part_count), reported)
            report(finished - reported)
            reported = finished

    for attempt in range(ATTEMPTS):
        map_threads(
            partial(correct_batch, integral.posterior(), table_aims / 2**attempt), list(integral.batches(wanted))
        )
        evidence = integral.parts.combined(integral.correct(corrections, shared))
        precise = (evidence.error <= _model_aims(shared[::part_count], tolerance)) & np.isfinite(evidence.log_bf)
        worth_retrying = np.repeat(~precise, part_count) & (uses @ unreached == 0)
        if not (wanted := sampled & (uses.T @ worth_retrying > 0)).any():
            break
    report(int(precise.sum()) - reported)
    return evidence, precise, corrections
