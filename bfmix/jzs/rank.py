"""How many dimensions an effect's columns add to those of other effects, and which sums the data determine."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse

from bfmix.jzs.design import NULL_EIGENVALUE, Design
from bfmix.models.effects import Effect

RIDGE = 1e-12  # makes the other effects' columns, which may be redundant, solvable
# A share of a sum of squares that is only the ridge and rounding. One row among 50 million still leaves more.
NEGLIGIBLE = 1e-9


def added_rank(design: Design, effect: Effect, others: Sequence[Effect], most: int) -> int:
    """rank [1 X_others X_effect] - rank [1 X_others], or `most` if that is smaller.

    Random mixtures of the effect's columns, `most` of them, are regressed on the other columns, and the rank is that
    of their residuals. Only cross-products are used, so the cost does not grow with the rows.
    """
    from scipy.sparse.linalg import splu

    gram, columns = design.gram, design.columns[effect]
    intercept = gram.shape[0] - 2
    given = np.concatenate([*(design.columns[other] for other in others), [intercept]])
    given = given[gram.diagonal()[given] > 0]
    draws = np.random.default_rng(0).standard_normal((len(columns), min(most, len(columns))))
    mixtures = np.linalg.qr(draws)[0]

    total = mixtures.T @ (gram[columns][:, columns] @ mixtures)
    cross = gram[given][:, columns] @ mixtures
    given_gram = gram[given][:, given]
    ridged = (given_gram + sparse.diags_array(RIDGE * given_gram.diagonal())).tocsc()
    slopes = splu(ridged, diag_pivot_thresh=0, options={"SymmetricMode": True}).solve(cross)
    # (M - X B)'(M - X B), in the form in which an error in B counts only to second order.
    residual = total - cross.T @ slopes - slopes.T @ cross + slopes.T @ (given_gram @ slopes)
    return int((np.linalg.eigvalsh(residual) > NEGLIGIBLE * total.diagonal().max()).sum())


def is_estimable(design: Design, effects: Sequence[Effect], weights: Mapping[Effect, np.ndarray]) -> bool:
    """Whether the data determine a weighted sum of these effects' coefficients: whether it is in the row space of X."""
    columns = np.concatenate([*(design.columns[effect] for effect in effects), [design.gram.shape[0] - 2]])

    def null_space() -> np.ndarray:
        values, vectors = np.linalg.eigh(design.gram[columns][:, columns].toarray())
        return vectors[:, values < NULL_EIGENVALUE * values[-1]]

    c = np.zeros(design.gram.shape[0])
    for effect, column_weights in weights.items():
        c[design.columns[effect]] = column_weights
    undetermined = c[columns] @ design.latest("null space", tuple(effects), null_space)
    return bool(undetermined @ undetermined <= NEGLIGIBLE * (c @ c))
