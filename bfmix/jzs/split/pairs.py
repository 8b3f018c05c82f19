"""The second-order part of what a stand-in misses, which serves as a control variate.

In the eigenvectors of each axis, let p_j be column j's posterior precision at the centre, R the posterior
correlations between columns of different axes, and z the standardised posterior means. With
u_j = 1 - p_j h / (1 + c_j h), which is 0 at the centre, the truth exceeds the stand-in by about

    in L:  -copies / 2 * sum_jk R_jk^2 u_j u_k        in Q:  -sum_jk R_jk z_j z_k u_j u_k

The stand-in's axes are independent given a row, so the mean of these sums follows from the means of the u's.
"""

from dataclasses import dataclass

import numpy as np

from bfmix.jzs.exact.grids import CHUNK
from bfmix.jzs.split.stand_in import StandIn, Sums


@dataclass(frozen=True)
class Pairs:
    """The two quadratic forms of each table in a batch."""

    stand_in: StandIn
    forms: np.ndarray  # (tables, 2, columns, columns): that of L, and that of Q

    @classmethod
    def of(cls, stand_in: StandIn) -> "Pairs":
        tables, informed = stand_in.tables, stand_in.coefficients > 0
        axis = np.repeat(np.arange(len(tables.widths)), tables.widths)
        roots = np.sqrt(stand_in.precisions) * informed
        correlations = stand_in.covariance * roots[:, :, None] * roots[:, None] * (axis[:, None] != axis)
        z = stand_in.means * roots[:, :, None]
        return cls(stand_in, np.stack([-tables.copies / 2 * correlations**2, -correlations * (z @ z.mT)], axis=1))

    def _u(self, tables: np.ndarray, h: np.ndarray) -> np.ndarray:
        """For h as (..., tables, columns)."""
        return 1 - self.stand_in.precisions[tables] / (1 / h + self.stand_in.coefficients[tables])

    def excess(self, tables: np.ndarray, h: np.ndarray) -> np.ndarray:
        """The two sums as (2, tables, points), for h as (columns, tables, points)."""
        u = self._u(tables, h.T).transpose(1, 2, 0)
        return np.einsum("tfcn,tcn->ftn", self.forms[tables] @ u[:, None], u)

    def mean_excess(self, sums: Sums, row_table: np.ndarray) -> np.ndarray:
        """Their means given each row of the stand-in's sums, as (2, rows). The rows are sorted by table."""
        widths, count = self.stand_in.tables.widths, len(sums.spreads)
        kinds, kind = np.unique(row_table * count + sums.node, return_inverse=True)
        h = np.repeat(sums.g[:, kinds // count] / sums.spreads[kinds % count, None], widths, axis=2)
        u, mean_u = self._u(kinds // count, h), np.empty((len(kind), widths.sum()))
        step = max(2 * CHUNK // u[:, 0].size, 1)
        for start in range(0, len(kind), step):
            probabilities = np.repeat(sums.probabilities[:, start : start + step], widths, axis=2)
            mean_u[start : start + step] = np.einsum(
                "nrc,nrc->rc", probabilities, u.take(kind[start : start + step], 1)
            )
        by_table = np.split(mean_u, np.searchsorted(row_table, np.arange(1, len(self.forms))))
        return np.hstack([(rows @ forms * rows).sum(axis=2) for rows, forms in zip(by_table, self.forms, strict=True)])
