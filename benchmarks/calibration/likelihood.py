"""The Bayes factor given g, from explicit design matrices. It shares no numerical code with bfmix.

With V = I + sum_k g_k X_k X_k',

    log S(g) = -L/2 - (N - 1)/2 log Q
    L = log det V + log(1'V^-1 1 / N)
    Q = (y'V^-1 y - (1'V^-1 y)^2 / 1'V^-1 1) / (total sum of squares)

Both come from QR factors of a ridge regression. No cross-product is factorised, so rounding errors grow
with sqrt(g) and not with g.
"""

from collections.abc import Mapping

import numpy as np
from scipy.linalg import helmert

from bfmix.jzs.effects import Scales
from bfmix.models.effects import Effect

Columns = Mapping[str, np.ndarray]

MAX_LOG_G = 46.0  # rounding errors reach 1e-6 here, and the prior has about 1e-10 r beyond
BATCH_ELEMENTS = 200_000


def effect_columns(effect: Effect, factors: Columns, covariates: Columns) -> np.ndarray:
    parts = [helmert(factors[name].max() + 1).T[factors[name]] for name in effect.contrasts]
    parts += [np.eye(factors[name].max() + 1)[factors[name]] for name in effect.indicators]
    for name in effect.covariates:
        parts.append((covariates[name] - covariates[name].mean())[:, None] / covariates[name].std())
    columns = parts[0]
    for part in parts[1:]:
        columns = (columns[:, :, None] * part[:, None, :]).reshape(len(part), -1)
    return columns - columns.mean(axis=0) if effect.pooled else columns


def r_factor(matrix: np.ndarray) -> np.ndarray:
    return np.asarray(np.linalg.qr(matrix, mode="r"))


class Likelihood:
    """One model on one data set. The columns of the largest grouping factor are eliminated person by person."""

    def __init__(self, response: np.ndarray, factors: Columns, covariates: Columns, model: Scales) -> None:
        self.rows = len(response)
        effects = [effect for effect in model if not effect.pooled]
        pooled = [effect for effect in model if effect.pooled]
        matrices = [effect_columns(effect, factors, covariates) for effect in effects]
        if pooled:
            # Covariance g (X'X/N)^-1 on X is covariance g I on an orthogonal basis of squared length N.
            columns = np.hstack([effect_columns(effect, factors, covariates) for effect in pooled])
            matrices.append(np.linalg.qr(columns)[0] * np.sqrt(self.rows))
        self.scales = np.array([model[effect] for effect in effects + pooled[:1]])

        widths = [matrix.shape[1] for matrix in matrices]
        owned = {name: [k for k, effect in enumerate(effects) if name in effect.indicators] for name in factors}
        grouping = max(sorted(owned), key=lambda name: (sum(widths[k] for k in owned[name]), factors[name].max()))
        owner = np.repeat(np.arange(len(matrices)), widths)
        is_local = np.isin(owner, owned[grouping])
        design = np.hstack(matrices)
        centred = response - response.mean()
        shared = np.column_stack([design[:, ~is_local], np.ones(self.rows), centred / np.linalg.norm(centred)])
        self.shared_owner = owner[~is_local]

        # Each person's own columns are those that the effect would have if there were no other people.
        person = factors[grouping]
        as_one_person = {**factors, grouping: np.zeros_like(person)}
        slots = [effect_columns(effects[k], as_one_person, covariates) for k in owned[grouping]]
        self.local_owner = np.repeat(owned[grouping], [slot.shape[1] for slot in slots]).astype(int)
        local = np.hstack([np.empty((self.rows, 0)), *slots])
        self._reduce([(local[person == i], shared[person == i]) for i in np.unique(person)])

    def _reduce(self, people: list[tuple[np.ndarray, np.ndarray]]) -> None:
        """Rotate rows, which changes neither L nor Q, until few of them depend on the people's own g's."""
        slots, width = len(self.local_owner), len(self.shared_owner) + 2
        alike: dict[bytes, tuple[np.ndarray, list[np.ndarray]]] = {}
        remainders = []
        for local, shared in people:
            order = np.lexsort(local.T) if slots else slice(None)
            padded = np.vstack([np.hstack([local, shared])[order], np.zeros((slots, slots + width))])
            triangle = r_factor(padded)
            alike.setdefault(local[order].tobytes(), (triangle[:slots, :slots], []))[1].append(triangle[:slots, slots:])
            remainders.append(triangle[slots:, slots:])
        self.remainder = r_factor(np.vstack(remainders))
        self.blocks = np.array([block for block, _ in alike.values()])
        self.block_counts = np.array([len(members) for _, members in alike.values()])

        # People with the same block can be rotated into each other, which leaves as many as their rank.
        combined = []
        for _, members in alike.values():
            _, lengths, directions = np.linalg.svd(np.array([m.ravel() for m in members]), full_matrices=False)
            combined.append((lengths[:, None] * directions)[lengths > 1e-13])
        self.block_of = np.repeat(np.arange(len(combined)), [len(rows) for rows in combined])
        self.projections = np.vstack(combined).reshape(len(self.block_of), slots, width)

    @property
    def work(self) -> float:
        """Rough operations a point: a measure of time that is the same on every run."""
        people, slots, width = self.projections.shape
        return 4 * len(self.blocks) * slots**3 + (people * slots + 2 * width) * width * (10 + width / 4)

    def log_integrand(self, log_g: np.ndarray) -> np.ndarray:
        """log S(g) plus the log prior density of log g, for each row of `log_g`."""
        log_mode = 2 * np.log(self.scales)
        inside = np.flatnonzero(((log_g > log_mode - 30) & (log_g < MAX_LOG_G)).all(axis=1))
        values = np.full(len(log_g), -np.inf)
        batch = max(32, BATCH_ELEMENTS // (self.projections.size + 2 * self.remainder.shape[1] ** 2))
        for start in range(0, len(inside), batch):
            points = inside[start : start + batch]
            # g ~ InverseGamma(1/2, r^2/2), so with s = log(g/r^2) the density is exp(-s/2 - e^-s/2) / sqrt(2 pi).
            shifted = log_g[points] - log_mode
            log_prior = -0.5 * (shifted + np.exp(-shifted) + np.log(2 * np.pi)).sum(axis=1)
            values[points] = log_prior + self.log_bf_given(log_g[points])
        return values

    def log_bf_given(self, log_g: np.ndarray) -> np.ndarray:
        points, (_, slots, width) = len(log_g), self.projections.shape
        whiteners, log_det = self._whiteners(np.exp(log_g[:, self.local_owner].T / 2))
        whitened = whiteners[self.block_of].reshape(len(self.block_of), slots, slots * points)
        whitened = (self.projections.transpose(0, 2, 1) @ whitened).reshape(len(self.block_of), width, slots, points)

        # The R factor of [X 1 y; G^-1/2 0 0] holds det(X'V^-1 X + G^-1), 1'V^-1 1 and Q on its diagonal.
        penalty = np.zeros((points, width, width))
        shared = np.arange(width - 2)
        penalty[:, shared, shared] = np.exp(-log_g[:, self.shared_owner] / 2)
        remainder = np.broadcast_to(self.remainder.T, (points, *self.remainder.T.shape))
        columns = np.concatenate([remainder, whitened.transpose(3, 1, 0, 2).reshape(points, width, -1), penalty], 2)
        reflected, _ = np.linalg.qr(columns.transpose(0, 2, 1), mode="raw")
        log_diagonal = np.log(np.abs(np.diagonal(reflected, axis1=1, axis2=2)))
        log_det += log_g[:, self.shared_owner].sum(axis=1) + 2 * log_diagonal[:, :-1].sum(axis=1) - np.log(self.rows)
        return -log_det / 2 - (self.rows - 1) * log_diagonal[:, -1]

    def _whiteners(self, root_g: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """R^-1 as [block, row, column, point], where R'R = I + Z G Z', and the log determinant over all people.

        Modified Gram-Schmidt turns [G^1/2 Z'; I] into its Q factor, whose lower half is R^-1.
        """
        slots, points = root_g.shape
        columns = np.zeros((slots, 2 * slots, len(self.blocks), points))
        columns[:, :slots] = self.blocks.transpose(1, 2, 0)[..., None] * root_g[:, None, :]
        log_det = np.zeros(points)
        for j in range(slots):
            columns[j, slots + j] = 1
            column = columns[j, : slots + j + 1]
            squared_length = np.einsum("rbp,rbp->bp", column, column)
            log_det += self.block_counts @ np.log(squared_length)
            column /= np.sqrt(squared_length)
            for later in columns[j + 1 :, : slots + j + 1]:
                later -= np.einsum("rbp,rbp->bp", later, column) * column
        return columns[:, slots:].transpose(2, 1, 0, 3), log_det
