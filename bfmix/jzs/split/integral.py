"""The Bayes factors of the models of a split design: their tables multiplied, and summed over the precision."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from bfmix.jzs.effects import PerfectFit
from bfmix.jzs.exact.grids import PrecisionSum
from bfmix.jzs.exact.quadrature import Quadrature
from bfmix.jzs.model_set import EvidenceSet
from bfmix.jzs.sobol import SCRAMBLES
from bfmix.jzs.split.correction import Correction
from bfmix.jzs.split.layout import Split
from bfmix.jzs.split.proposal import Proposal
from bfmix.jzs.split.stand_in import StandIn, Sums, stand_in_for
from bfmix.jzs.split.tables import Factors
from bfmix.jzs.split.tied import Parts
from bfmix.logs import log_sum
from bfmix.parallel import map_threads


class SplitIntegral:
    """The integral of each model with stand-ins for its tables, which `correct` then mends.

    Its models are the `parts`, which are whole models unless these are tied.
    """

    def __init__(self, split: Split, parts: Parts, accuracy: float) -> None:
        """`accuracy` is that of each trapezoid sum."""
        self.split, self.cut, self._df = split, -math.log(accuracy), split.strata.df.sum()
        self.parts, self.factors = parts, Factors(split, parts.models)
        self.quadrature = Quadrature(split.strata, self.factors.rest)
        self.quadrature.unspanned &= ~self.factors.covered
        batches, self.uses = self.factors.tables(parts.known_pooled)
        self.sampled = np.repeat([not tables.exact for tables in batches], list(map(len, batches))).astype(bool)
        """Whether each table needs a correction."""
        self.stand_ins = [stand_in_for(split, tables) for tables in batches]
        self._starts = np.cumsum([0, *map(len, batches)])
        residual, perfect = self.quadrature.residuals(split.shares[None], np.arange(len(parts.models)))
        if perfect.any():
            raise PerfectFit(int(perfect.argmax()) // len(parts.log_weights))
        # A stand-in may explain up to half of a remainder.
        self.sum = PrecisionSum(self._log_integrand, self._df / 2, residual.min() / 2, self.cut)
        self._uncorrected = self.sum.log_integrand

    def _log_integrand(self, v: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        wanted = np.broadcast_to(wanted, (self.uses.shape[0], len(v)))
        needed = self.uses.T @ wanted > 0
        logs = np.zeros(needed.shape)

        def tabulate(batch: int) -> None:
            start, stop = self._starts[batch : batch + 2]
            table, level = np.nonzero(needed[start:stop])
            if len(table):
                sums = Sums(self.stand_ins[batch], table, self._df * np.exp(v[level]), self.cut)
                logs[start + table, level] = sums.log_totals

        map_threads(tabulate, range(len(self.stand_ins)))
        rest = self.quadrature.log_integrand(self.split.shares[None], np.arange(len(wanted)), v, self.cut)[0]
        return np.where(wanted, rest + self.uses @ logs, -np.inf)

    def users(self, table: int) -> np.ndarray:
        """The models that have this table."""
        return self.uses.indices[self.uses.indptr[table] : self.uses.indptr[table + 1]]

    def posterior(self) -> np.ndarray:
        """The probability of each node of v, as (models, nodes)."""
        return np.exp(self.sum.log_integrand - log_sum(self.sum.log_integrand)[:, None])

    def batches(self, wanted: np.ndarray) -> Iterator[tuple[np.ndarray, StandIn]]:
        """The wanted tables' numbers and stand-ins, with the doubtful ones in batches of their own."""
        for stand_in, start in zip(self.stand_ins, self._starts, strict=False):
            for kind in stand_in.doubtful, ~stand_in.doubtful:
                if len(chosen := np.flatnonzero(kind & wanted[start : start + len(kind)])):
                    yield start + chosen, stand_in.take(chosen)

    def proposal(
        self, stand_in: StandIn, need: np.ndarray, *, finer: int = 1, controlled: bool = False
    ) -> tuple[Proposal, np.ndarray]:
        """The proposal for a need of (tables, nodes of v), and the nodes that its precisions stand for."""
        levels = np.argsort(need == 0, axis=1, kind="stable")[:, : np.count_nonzero(need, axis=1).max()]
        need = np.take_along_axis(need / need.sum(axis=1, keepdims=True), levels, axis=1)
        return Proposal(
            self.split,
            stand_in,
            self._df * np.exp(self.sum.v[levels]),
            need,
            self.cut,
            finer=finer,
            controlled=controlled,
        ), levels

    def correct(self, corrections: Mapping[int, Correction], shared: np.ndarray) -> EvidenceSet:
        """Multiply these tables by their corrections, in place of any earlier ones, and return the evidence.

        `shared` marks the models whose sampled tables other models use too.
        """
        v, (models, tables) = self.sum.v, self.uses.shape
        log_ratios, points = np.zeros((tables, len(v))), np.zeros(tables, np.int64)
        for table, correction in corrections.items():
            log_ratios[table] = np.interp(v, v[correction.levels], correction.log_ratio)
            points[table] = correction.points
        self.sum.log_integrand = self._uncorrected + self.uses @ log_ratios

        posterior, deviations, covered = self.posterior(), np.zeros((models, SCRAMBLES)), np.ones(models)
        for table, correction in sorted(corrections.items()):  # threads finish them in any order
            users = self.users(table)
            shares = posterior[users][:, correction.levels]
            deviations[users] += shares @ correction.deviations
            covered[users] = np.minimum(covered[users], shares.sum(axis=1))
        unshared = np.where(shared, 0, np.linalg.norm(deviations, axis=1))
        deviations[~shared] = 0  # chance alone would correlate them with the others'
        # A term's trapezoid sum errs alike in all the models that have it, so it gets a direction of its own.
        present = self.parts.models.present
        directions = np.random.default_rng(0).choice([-1, 1], (present.shape[1], SCRAMBLES)) / math.sqrt(SCRAMBLES)
        deviations += math.exp(-self.cut) * present @ directions
        # Mass at precisions where a correction was only extrapolated counts as error in full.
        unshared = np.hypot(unshared, 1 - covered + self.factors.rounding)
        errors = np.hypot(np.linalg.norm(deviations, axis=1), unshared)
        points = (self.uses @ points).astype(np.int64)
        return EvidenceSet(self.sum.log_bayes_factors(), errors, np.ones(models, bool), points, deviations)
