"""Fit the models of a design that splits: exactly, or with each table sampled as far as its models need."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from bfmix.jzs.design import Design
from bfmix.jzs.effects import blaming
from bfmix.jzs.exact.quadrature import Quadrature
from bfmix.jzs.model_set import EvidenceSet, ModelSet, distinct_rows
from bfmix.jzs.split.correction import Correction, sample_corrections
from bfmix.jzs.split.integral import SplitIntegral
from bfmix.jzs.split.layout import split_of
from bfmix.jzs.split.tables import Factors

MODELS_AT_A_TIME = 40_000  # bounds the memory of the (models, nodes of v) arrays
USUAL_TOLERANCE = 1e-3
GRID_ERROR = 5e-4  # of each trapezoid sum in a sampled model, as a share of the tolerance
NEGLIGIBLE = 1e-3  # the posterior probability of a node of v that needs no correction, as a share of the tolerance
SLACK = 1.25  # by which the errors of several tables may exceed their root sum of squares, by chance
ATTEMPTS = 3  # at a model's error, each with half the aims of the one before
# The points that a table may take for each model that it serves, at the usual tolerance. Beyond this, the general
# sampler is quicker.
POINTS_A_MODEL = 400_000


def split_paths(design: Design, models: ModelSet) -> tuple[np.ndarray, np.ndarray]:
    """Whether each model splits, and whether it then needs sampling."""
    if (split := split_of(design)) is None:
        return np.zeros(len(models), bool), np.zeros(len(models), bool)
    factors = Factors(split, models)
    return factors.feasible & Quadrature(split.strata, factors.rest).feasible, factors.sampled


def split_rounding(design: Design) -> float:
    """The error that rounding may put in the tables of any model."""
    split = split_of(design)
    return sum(stratum.rounding for stratum in split.unbalanced) if split else 0.0


def integrals(design: Design, models: ModelSet, accuracy: float) -> Iterator[tuple[np.ndarray, SplitIntegral]]:
    """The integrals of many models at a time, with their positions. The order of the models makes no difference."""
    split = split_of(design)
    assert split is not None
    order = np.argsort(distinct_rows(models.scales)[1], kind="stable")
    for positions in np.array_split(order, math.ceil(len(order) / MODELS_AT_A_TIME)):
        with blaming(positions):
            integral = SplitIntegral(split, models[positions], accuracy)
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

    `report` is told how many more models have become so.
    """
    evidence, precise = EvidenceSet(np.zeros(len(models)), np.zeros(len(models))), np.zeros(len(models), bool)
    for positions, integral in integrals(design, models, GRID_ERROR * min(tolerance, USUAL_TOLERANCE)):
        estimates, precise[positions] = corrected(integral, tolerance, report)
        evidence = evidence.replaced(positions, estimates)
    return evidence, precise


def corrected(
    integral: SplitIntegral, tolerance: float, report: Callable[[int], None]
) -> tuple[EvidenceSet, np.ndarray]:
    """Sample an integral's corrections until every model's error meets its aim, and say which do."""
    uses, sampled = integral.uses, integral.sampled
    user_counts, table_counts = np.diff(uses.indptr), uses @ sampled
    # Between models with independent errors tolerance / sqrt 2 is enough, and between any two tolerance / 2.
    sharing = uses @ (sampled & (user_counts > 1)) > 0
    aims = tolerance / np.where(sharing, 2, math.sqrt(2))
    aims_a_table = aims / np.where(table_counts > 1, SLACK * np.sqrt(table_counts), 1 + 20 * NEGLIGIBLE)
    table_aims = np.minimum.reduceat(aims_a_table[uses.indices], uses.indptr[:-1])
    limits = user_counts * POINTS_A_MODEL * max(USUAL_TOLERANCE / tolerance, 1) ** 2

    corrections: dict[int, Correction] = {}
    wanted, reached, reported = sampled, np.zeros(len(sampled), bool), 0
    for attempt in range(ATTEMPTS):
        posterior = integral.posterior()
        for tables, stand_in in integral.batches(wanted):
            need = np.array([posterior[integral.users(table)].max(axis=0) for table in tables])
            proposal, levels = integral.proposal(stand_in, need * (need > NEGLIGIBLE * min(tolerance, USUAL_TOLERANCE)))
            batch = sample_corrections(proposal, levels, table_aims[tables] / 2**attempt, limits[tables])
            corrections.update(zip(tables.tolist(), batch, strict=True))
            reached[tables] = [correction.reached for correction in batch]
            finished = int(np.count_nonzero((uses @ reached == table_counts) & (table_counts == 1) & ~sharing))
            report(max(finished - reported, 0))
            reported = max(finished, reported)
        evidence = integral.correct(corrections)
        precise = (evidence.error <= aims) & np.isfinite(evidence.log_bf)
        wanted = sampled & (uses.T @ (~precise & (uses @ reached == table_counts)) > 0)
        if not wanted.any():
            break
    report(int(precise.sum()) - reported)
    assert evidence.deviations is not None
    evidence.deviations[~sharing] = 0  # chance alone would correlate them with the others'
    return evidence, precise
