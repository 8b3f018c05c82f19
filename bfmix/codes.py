"""Factor codes: the levels of a factor as whole numbers from 0, one for each row."""

from collections.abc import Iterable

import numpy as np


def combine(codes: Iterable[np.ndarray], length: int) -> np.ndarray:
    """Number the observed combinations of codes from 0, in lexical order."""
    key = np.zeros(length, dtype=np.int64)
    for code in codes:
        key = key * (int(code.max()) + 1) + code
        if key.max() > 4 * length:
            key = np.unique(key, return_inverse=True)[1]
    return (np.cumsum(np.bincount(key) > 0) - 1)[key]


def representatives(labels: np.ndarray) -> np.ndarray:
    """The position of the first member of each class."""
    members = np.zeros(int(labels.max()) + 1, dtype=np.intp)
    members[labels[::-1]] = np.arange(len(labels))[::-1]
    return members
