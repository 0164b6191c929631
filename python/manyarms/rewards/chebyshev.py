"""Adaptive Chebyshev interpolation, for integrating and tabulating a function of the user's.

SciPy is not a dependency, and its integrators call a function on one point or one interval at a
time. Here each call covers every open interval of many functions. Sums are taken in a fixed order,
without BLAS, so that every processor gives the same result.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]

_DEGREE = 16
_ORDERS = np.arange(_DEGREE + 1)
# Rounded, since the last bit of a cosine differs between processors.
_COSINES = np.cos(np.pi / _DEGREE * np.outer(_ORDERS, _ORDERS[::-1])).round(14)
_ENDS_HALVED = np.where(_ORDERS % _DEGREE == 0, 0.5, 1)
#: Entry [k, j] is the weight of the value at node j in coefficient k.
_TRANSFORM = _COSINES * np.outer(_ENDS_HALVED, _ENDS_HALVED) * (2 / _DEGREE)
#: The nodes on [0, 1]. They include both ends, so a jump next to an end is noticed.
_NODES = (_COSINES[1] + 1) / 2


class TooRough(ValueError):
    """A function needs more pieces than were allowed."""


class Pieces(NamedTuple):
    """Polynomials on intervals. Piece i belongs to function ``owners[i]``."""

    owners: Ints
    lows: Floats
    highs: Floats
    coefficients: Floats  # [order, piece]

    def errors(self) -> Floats:
        """How far each piece may be from its function, judging by its last terms."""
        return np.asarray(np.abs(self.coefficients[-3:]).max(axis=0))

    def integrals(self) -> Floats:
        averages = sum(self.coefficients[k] / (1 - k * k) for k in range(0, _DEGREE + 1, 2))
        return np.asarray(averages * (self.highs - self.lows))


def fit(
    function: Callable[[Floats, Ints], Floats],
    count: int,
    edges: Floats,
    good: Callable[[Pieces], NDArray[np.bool_]],
    most_pieces: int,
) -> Pieces:
    """Fit ``count`` functions between the ``edges``, halving each interval until it is ``good``.

    ``function(x, owners)`` takes flat arrays, and gives the value of function ``owners[i]`` at
    ``x[i]``.
    """
    owners = np.repeat(np.arange(count), len(edges) - 1)
    lows, highs = np.tile(edges[:-1], count), np.tile(edges[1:], count)
    done: list[Pieces] = []
    while owners.size:
        if owners.size + sum(len(each.owners) for each in done) > most_pieces:
            raise TooRough
        points = np.minimum(lows + np.outer(_NODES, highs - lows), highs)
        values = function(points.ravel(), np.tile(owners, len(_NODES))).reshape(points.shape)
        coefficients = np.zeros_like(values)
        for weights, row in zip(_TRANSFORM.T, values - values[0], strict=True):
            coefficients += np.outer(weights, row)
        coefficients[0] += values[0]
        pieces = Pieces(owners, lows, highs, coefficients)
        middles = (lows + highs) / 2
        split = ~good(pieces) & (lows < middles) & (middles < highs)
        done.append(Pieces._make(part[..., ~split] for part in pieces))
        owners = np.tile(owners[split], 2)
        lows, highs = np.r_[lows[split], middles[split]], np.r_[middles[split], highs[split]]
    return Pieces._make(np.concatenate(parts, axis=-1) for parts in zip(*done, strict=True))


class Curve:
    """The function that some pieces make together. It is constant beyond their ends."""

    def __init__(self, pieces: Pieces) -> None:
        order = np.argsort(pieces.lows)
        self._pieces = Pieces._make(part[..., order] for part in pieces)

    def __call__(self, x: Floats) -> Floats:
        _, lows, highs, coefficients = self._pieces
        x = np.clip(x, lows[0], highs[-1])
        at = np.searchsorted(lows, x, side="right") - 1
        within = 2 * (x - lows[at]) / np.maximum(highs[at] - lows[at], 5e-324) - 1
        return np.asarray(
            np.polynomial.chebyshev.chebval(within, coefficients[..., at], tensor=False)
        )
