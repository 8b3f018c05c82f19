"""A hint to the C library, for work that makes and frees many arrays of a few megabytes."""

import numpy as np

_KEPT_BYTES = 30 * 2**20  # just under the largest allocation that the GNU C library will learn to keep


def keep_freed_memory() -> None:
    """Save the fifth or so of the time that would go on getting the same memory from the system again and again.

    The GNU C library keeps up to twice the size of the largest array that has been freed. This one is never touched.
    """
    np.empty(_KEPT_BYTES, dtype=np.uint8)
