"""Models whose covariate terms lie in several strata, as `age` and `age:time` do.

Those terms share one g, which ties their strata together. Given that g, the strata are independent again. So each such
model is a trapezoid sum of *parts*, one for each node of that g, and the parts share tables as models do.
"""

from typing import NamedTuple

import numpy as np

from bfmix.jzs.exact.grids import g_nodes
from bfmix.jzs.model_set import EvidenceSet, ModelSet
from bfmix.jzs.split.layout import Split
from bfmix.logs import log_sum


class Parts(NamedTuple):
    """Some models, each as the same number of consecutive parts."""

    models: ModelSet  # the parts; if `known_pooled`, the scale of a covariate term is the square root of its known g
    log_weights: np.ndarray  # of each of a model's parts
    known_pooled: bool

    @classmethod
    def whole(cls, models: ModelSet) -> "Parts":
        """Models that are their own only part."""
        return cls(models, np.zeros(1), False)

    def log_shares(self, log_bf: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From the parts' log Bayes factors: each model's, and the log shares in it as (models, parts)."""
        summands = log_bf.reshape(-1, len(self.log_weights)) + self.log_weights
        with np.errstate(invalid="ignore"):  # a perfect fit is infinite
            return (total := log_sum(summands)), summands - total[:, None]

    def combined(self, evidence: EvidenceSet) -> EvidenceSet:
        """The evidence for the models, from that for their parts."""
        if not self.known_pooled:
            return evidence
        assert evidence.deviations is not None
        log_bf, log_shares = self.log_shares(evidence.log_bf)
        shares = np.exp(log_shares)
        deviations = np.einsum("mp,mps->ms", shares, evidence.deviations.reshape(*shares.shape, -1))
        unshared = (shares * evidence.unshared_error.reshape(shares.shape)).sum(axis=1)
        errors = np.hypot(np.linalg.norm(deviations, axis=1), unshared)
        points = evidence.points.reshape(shares.shape).sum(axis=1)
        return EvidenceSet(log_bf, errors, np.ones(len(errors), bool), points, deviations)


def pooled_nodes(split: Split, scale: float, cut: float) -> tuple[np.ndarray, np.ndarray]:
    """Nodes for the covariates' g, and their log weights."""
    blocks = [stratum.whole for stratum in split.unbalanced]
    columns = sum(block.widths[: block.pooled].sum() * block.cross.shape[1] for block in blocks)
    df, shares = split.strata.df[: split.remainders], split.shares[: split.remainders]
    # Covariates that explained everything would have g = 1 / Q, and the noise in some stratum bounds Q from below.
    top = (df[shares > 0] / shares[shares > 0]).max() / split.strata.df.sum()
    return g_nodes(scale, columns, top, cut, full_rank=False)


def parts_at(models: ModelSet, g: np.ndarray, log_weights: np.ndarray) -> Parts:
    pooled = np.array([effect.pooled for effect in models.effects])
    scales = np.where(pooled & models.present[:, None], np.sqrt(g)[:, None], models.scales[:, None])
    return Parts(ModelSet(models.effects, scales.reshape(-1, len(pooled))), log_weights, True)
