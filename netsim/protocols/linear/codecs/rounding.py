"""A summary (G, b) rounded to small whole numbers, around the sender's estimate θ₀.

1. The unit μ is the ridge, or 16 times G's mean diagonal if that is less, as a power of 2. The second
   keeps a faint summary from being rounded away. From here on, G and b are divided by μ.
2. Column j has the scale s_j: the j-th diagonal entry of the Cholesky factor of I + G, as a power of √2.
3. With G = RᵀR, R_ij is rounded to a multiple of step · s_j. So Ĝ = R̂ᵀR̂ is never indefinite.
4. b̂ = b + (Ĝ - G)θ₀. The squared error then keeps its gradient at θ₀, however coarse Ĝ is.
5. With I + Ĝ = UᵀU, z = U⁻ᵀb̂ is rounded to a multiple of ‖θ₀‖ / 32, as a power of 2.
"""

import math
from typing import NamedTuple

import numpy as np

from netsim.numerics.jit import kernel

_FAINT = 16
_MOMENT_STEPS = 32  # in the length of θ₀
_MOMENT_RANGE = 4096  # where θ₀ is next to nothing, z's largest entry over this stands in for its length
_NOISE = 1e-10  # a pivot below this share of its diagonal entry is only rounding


class Rounded(NamedTuple):
    """All that is kept of a summary. Every entry is a whole number."""

    unit: int
    """log₂ μ."""
    scales: np.ndarray
    """2 log₂ s_j."""
    factor: np.ndarray
    """R̂, in steps. It is upper triangular, and n observations fill only n of its rows."""
    grain: int
    """log₂ of z's step."""
    moment: np.ndarray
    """z, in steps."""


def rounded(sums: np.ndarray, centre: np.ndarray, ridge: float, step: float) -> Rounded:
    """These packed sums, rounded around the estimate `centre`."""
    gram, moment = _unpacked(sums, len(centre))
    strength = _FAINT * gram.trace() / len(centre)
    unit = round(math.log2(min(ridge, strength) if strength > _NOISE * ridge else ridge))
    scales, factor, whitened = _round_gram(gram / 2.0**unit, moment / 2.0**unit, centre, step)
    length = max(math.sqrt(centre @ centre), np.abs(whitened).max() / _MOMENT_RANGE)
    grain = round(math.log2(length / _MOMENT_STEPS)) if length > 1e-300 else 0
    return Rounded(unit, scales, factor, grain, np.rint(whitened / 2.0**grain).astype(np.int64))


def restored(kept: Rounded, step: float) -> np.ndarray:
    """The packed sums Ĝ and b̂."""
    return _restore(kept.scales, kept.factor, kept.moment * 2.0**kept.grain, step) * 2.0**kept.unit


@kernel
def _unpacked(sums: np.ndarray, dimension: int) -> tuple[np.ndarray, np.ndarray]:
    gram, moment, at = np.empty((dimension, dimension)), np.empty(dimension), 0
    for i in range(dimension):
        for j in range(i, dimension):
            gram[i, j] = gram[j, i] = sums[at]
            at += 1
        moment[i] = sums[at]
        at += 1
    return gram, moment


@kernel
def _cholesky(gram: np.ndarray, ridge: float) -> np.ndarray:
    """The upper triangular factor of G + ridge I. A row whose pivot is lost in rounding is left bare."""
    dimension = len(gram)
    upper = gram.copy()
    for i in range(dimension):
        pivot = upper[i, i] + ridge
        usable = pivot > _NOISE * (1 + abs(gram[i, i]))
        root = math.sqrt(pivot) if usable else math.sqrt(ridge * (1 + _NOISE * abs(gram[i, i])))
        for j in range(dimension):
            upper[i, j] = upper[i, j] / root if usable and j > i else 0.0
        upper[i, i] = root
        for k in range(i + 1, dimension):
            for j in range(k, dimension):
                upper[k, j] -= upper[i, k] * upper[i, j]
    return upper


@kernel
def _gram(scales: np.ndarray, factor: np.ndarray, step: float) -> np.ndarray:
    """Ĝ."""
    dimension = len(scales)
    gram, steps = np.zeros((dimension, dimension)), np.empty(dimension)
    for j in range(dimension):
        steps[j] = step * 2.0 ** (scales[j] / 2)
    for row in range(dimension):
        for i in range(row, dimension):
            entry = factor[row, i] * steps[i]
            if entry != 0:
                for j in range(row, dimension):
                    gram[i, j] += entry * factor[row, j] * steps[j]
    return gram


@kernel
def _round_gram(
    gram: np.ndarray, moment: np.ndarray, centre: np.ndarray, step: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rules 2 to 5: the scales, R̂, and z before it is rounded."""
    dimension = len(gram)
    scales, factor = np.empty(dimension, np.int64), np.zeros((dimension, dimension), np.int64)
    ridged, bare = _cholesky(gram, 1.0), _cholesky(gram, 0.0)
    for j in range(dimension):
        scales[j] = round(2 * math.log2(ridged[j, j]))
        width, most = step * 2.0 ** (scales[j] / 2), math.sqrt(abs(gram[j, j]))
        for i in range(j + 1):  # only an indefinite G, which a merge rule can make, has entries above `most`
            factor[i, j] = round(min(max(bare[i, j], -most), most) / width)
    coarse = _gram(scales, factor, step)
    upper, whitened = _cholesky(coarse, 1.0), moment.copy()
    for i in range(dimension):
        for j in range(dimension):
            whitened[i] += (coarse[i, j] - gram[i, j]) * centre[j]
        for j in range(i):
            whitened[i] -= upper[j, i] * whitened[j]
        whitened[i] /= upper[i, i]
    return scales, factor, whitened


@kernel
def _restore(scales: np.ndarray, factor: np.ndarray, whitened: np.ndarray, step: float) -> np.ndarray:
    dimension, gram = len(scales), _gram(scales, factor, step)
    upper, sums, at = _cholesky(gram, 1.0), np.zeros(dimension * (dimension + 3) // 2), 0
    for i in range(dimension):
        for j in range(i, dimension):
            sums[at] = gram[i, j]
            at += 1
        for j in range(i + 1):
            sums[at] += upper[j, i] * whitened[j]
        at += 1
    return sums
