"""How far a mean over the replications, which lie along the first axis, may be from the truth."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

#: Fewer replications often miss a rare bad run, so tables and plots claim no coverage for them.
ENOUGH_REPLICATIONS = 100
#: The 97.5% point of the normal law.
_NORMAL = 1.959963984540054


class Estimate(NamedTuple):
    """A mean and the ends of its interval, which are NaN for a single replication.

    The interval aims at 95%. With fewer than 100 replications it can fall far short of that.

    Attributes
    ----------
    mean, low, high
        Each has a value for each of the result's ``times``.
    """

    mean: Floats
    low: Floats
    high: Floats


def moments(samples: NDArray[Any]) -> tuple[Floats, Floats, Floats]:
    """The mean, its standard error, and the skewness of the samples."""
    size = len(samples)
    mean = np.asarray(np.mean(samples, axis=0, dtype=np.float64))
    if size < 2:
        return mean, mean * math.nan, mean * math.nan
    # In a reservoir's own units cubes can overflow. A power of two scales them with no rounding.
    unit = np.ldexp(1.0, np.frexp(np.abs(samples).max(axis=0))[1])
    deviations = (samples - mean) / unit
    squares = deviations * deviations
    variance = squares.mean(axis=0)
    skewness = (squares * deviations).mean(axis=0) / np.where(variance > 0, variance, 1) ** 1.5
    return mean, np.sqrt(variance / (size - 1)) * unit, skewness


def mean_interval(samples: NDArray[Any]) -> Estimate:
    """Student's interval, with Hall's (1992) transformation to allow for skew.

    With a = skewness / √size, the statistic T + aT²/3 + a²T³/27 + a/6 has no skew to first order.
    """
    mean, error, skewness = moments(samples)
    a = skewness / math.sqrt(len(samples))

    def end(quantile: float) -> Floats:
        # T = 3(root − 1)/a, in a form that also holds where a is 0.
        shifted = quantile - a / 6
        root = np.cbrt(1 + a * shifted)
        return np.asarray(mean - error * 3 * shifted / (root * root + root + 1))

    quantile = student(len(samples) - 1)
    return Estimate(mean, end(quantile), end(-quantile))


def share_interval(samples: NDArray[Any], paired: bool = False) -> Estimate:
    """For samples of 0 or 1, Agresti and Coull's interval; for differences, Bonett and Price's.

    Each is the normal interval after a few made-up runs are added, which keep it open when all the
    real ones agree.
    """
    added = [-1.0, 1.0] if paired else [0.0, 0.0, 1.0, 1.0]
    padded = np.concatenate([samples, np.multiply.outer(added, np.ones(samples.shape[1:]))])
    reach = _NORMAL * np.sqrt(padded.var(axis=0) / len(padded)) if len(samples) > 1 else math.nan
    low, high = (np.clip(padded.mean(axis=0) + end, added[0], 1) for end in (-reach, reach))
    return Estimate(samples.mean(axis=0), low, high)


def student(freedom: int) -> float:
    """The 97.5% point of Student's t: exact up to 2 degrees, then Fisher's series, to 0.2%."""
    if freedom <= 2:
        return math.tan(0.475 * math.pi) if freedom == 1 else 0.95 / math.sqrt(2 * 0.975 * 0.025)
    z = _NORMAL
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return z + sum(term / freedom**power for power, term in enumerate(terms, 1))
