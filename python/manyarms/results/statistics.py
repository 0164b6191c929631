"""Means over replications, with their intervals."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

#: What is recorded at each checkpoint, with its name on a plot.
METRICS = {"regret": "regret", "simple_regret": "simple regret", "arms": "arms tried"}


def metric_from(name: object) -> str:
    """A key of `METRICS`, which may be spelled with a hyphen."""
    if not isinstance(name, str) or (metric := name.replace("-", "_")) not in METRICS:
        raise ValueError(f"metric must be one of {', '.join(METRICS)}, not {name!r:.60}")
    return metric


class Estimate(NamedTuple):
    """A mean and the ends of its 95% interval, which are NaN for a single replication."""

    mean: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]


def estimate(samples: NDArray[np.float64] | NDArray[np.int64]) -> Estimate:
    """Student's interval for the mean along the first axis."""
    size = len(samples)
    mean = np.asarray(np.mean(samples, axis=0, dtype=np.float64))
    if size < 2:
        return Estimate(mean, mean * math.nan, mean * math.nan)
    # In a reservoir's own units squares can overflow. A power of two scales them with no rounding.
    unit = np.ldexp(1.0, np.frexp(np.abs(samples).max(axis=0))[1])
    reach = student(size - 1) * np.std(samples / unit, axis=0, ddof=1) * unit / math.sqrt(size)
    return Estimate(mean, mean - reach, mean + reach)


def paired(first: NDArray[Any], second: NDArray[Any]) -> Estimate:
    """For ``first - second``, where rows of the same number met the same arms and rewards."""
    return estimate(first - second)


def student(freedom: int) -> float:
    """The 97.5% point of Student's t: exact up to 2 degrees, then Fisher's series, to 0.2%."""
    if freedom <= 2:
        return math.tan(0.475 * math.pi) if freedom == 1 else 0.95 / math.sqrt(2 * 0.975 * 0.025)
    z = 1.959963984540054
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return z + sum(term / freedom**power for power, term in enumerate(terms, 1))
