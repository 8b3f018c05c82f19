"""Owen-scrambled Sobol points.

scipy.stats.qmc would double the time of a typical run merely by being imported, so the direction numbers of Joe and
Kuo (2008) that it uses are stored here, and a test holds the points to scipy's.
"""

from functools import cache
from pathlib import Path

import numpy as np

SCRAMBLES = 16  # their spread is the error; with fewer, the error itself is too noisy
CAUTION = 1.15  # the spread of 16 scrambles is itself uncertain: this gives 3.5 errors the coverage of a normal's 3.5
MAX_POINTS = 2**18  # of one scramble: the stored direction numbers go no further


@cache
def _reversals() -> np.ndarray:
    """Each 16-bit number with its bits in reverse order."""
    bits = np.arange(16, dtype=np.uint32)
    table = np.zeros(1, dtype=np.uint32)
    for bit in bits:
        table = np.concatenate([table, table | (np.uint32(1) << (15 - bit))])
    return table


def _reverse(words: np.ndarray) -> np.ndarray:
    table = _reversals()
    return (table.take(words & 0xFFFF) << 16) | table.take(words >> 16)


@cache
def _directions() -> np.ndarray:
    """The direction numbers as (bits, dimensions), with the first binary digit in the lowest bit."""
    odd = np.load(Path(__file__).with_name("sobol_directions.npy"))
    return _reverse(odd << np.arange(31, 31 - len(odd), -1, dtype=np.uint32)[:, None])


def _digits(start: int, stop: int, dimensions: int) -> np.ndarray:
    """The unscrambled points from `start` to `stop`, with their bits in reverse order."""
    index, words = np.arange(start, stop, dtype=np.uint32), np.zeros((stop - start, dimensions), dtype=np.uint32)
    for bit in range((stop - 1).bit_length()):
        words ^= (index[:, None] >> bit & 1) * _directions()[bit, :dimensions]
    return words


class Sobol:
    """`SCRAMBLES` independent randomisations of one sequence."""

    def __init__(self, dimensions: int, rng: np.random.Generator) -> None:
        self.dimensions = dimensions
        self._offsets, self._factors = rng.integers(2**32, size=(2, SCRAMBLES, 1, dimensions), dtype=np.uint32)

    def points(self, start: int, stop: int) -> np.ndarray:
        """The points from `start` to `stop` as (scrambles, points, dimensions), strictly between 0 and 1."""
        return (self.words(start, stop) + 0.5) / 2**32

    def words(self, start: int, stop: int) -> np.ndarray:
        """The first 32 binary digits of the same points, as whole numbers."""
        # Sums and products carry only upwards, so each digit is flipped by a hash of the digits before it, which is
        # Owen's nested scramble (Laine and Karras, 2011; the multipliers are Vegdahl's).
        words = _digits(start, stop, self.dimensions)
        words = (words ^ words * np.uint32(0x3D20ADEA)) + self._offsets
        words *= self._factors | 1
        words ^= words * np.uint32(0x05526C56)
        words ^= words * np.uint32(0x53A22864)
        return _reverse(words)
