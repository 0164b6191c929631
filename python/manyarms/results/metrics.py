"""What a run records, and what can be estimated from that.

Files, frames and exports follow `COLUMNS`. Estimates and figures follow `METRICS`.
"""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from manyarms.results.result import Result


class ColumnType(NamedTuple):
    """How an array with a row for each replication is held."""

    dtype: type
    #: Whether a row has a value for each checkpoint, or only one.
    per_checkpoint: bool = True
    #: Whether it measures rewards, which the core has scaled.
    scaled: bool = False


#: By the names that they have in the core's ``Report``, in `Result` and in a file.
COLUMNS = {
    "regret": ColumnType(np.float64, scaled=True),
    "simple_regret": ColumnType(np.float64, scaled=True),
    "arms": ColumnType(np.int64),
    "stopped": ColumnType(np.int64, per_checkpoint=False),
}
CHECKPOINT_COLUMNS = [name for name, column in COLUMNS.items() if column.per_checkpoint]


class Arms(NamedTuple):
    """The arms at the end of one replication, in the order in which they entered."""

    pulls: NDArray[np.int64]
    means: NDArray[np.float64]
    observed_means: NDArray[np.float64]


class Estimate(NamedTuple):
    """A mean and the ends of its 95% interval, which are NaN for a single replication."""

    mean: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]


def mean_interval(samples: NDArray[Any]) -> Estimate:
    """Student's interval for the mean along the first axis."""
    size = len(samples)
    mean = np.asarray(np.mean(samples, axis=0, dtype=np.float64))
    if size < 2:
        return Estimate(mean, mean * math.nan, mean * math.nan)
    # In a reservoir's own units squares can overflow. A power of two scales them with no rounding.
    unit = np.ldexp(1.0, np.frexp(np.abs(samples).max(axis=0))[1])
    reach = student(size - 1) * np.std(samples / unit, axis=0, ddof=1) * unit / math.sqrt(size)
    return Estimate(mean, mean - reach, mean + reach)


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


class Metric(NamedTuple):
    """Something that has a value in each replication at each checkpoint."""

    #: Its name on a plot.
    title: str
    samples: Callable[["Result"], NDArray[Any]]
    interval: Callable[[NDArray[Any]], Estimate] = mean_interval


METRICS = {
    "regret": Metric("regret", lambda result: result.regret),
    "simple_regret": Metric("simple regret", lambda result: result.simple_regret),
    "arms": Metric("arms tried", lambda result: result.arms),
}


def metric_from(name: object) -> str:
    """A key of `METRICS`, which may be spelled with a hyphen."""
    if not isinstance(name, str) or (metric := name.replace("-", "_")) not in METRICS:
        raise ValueError(f"metric must be one of {', '.join(METRICS)}, not {name!r:.60}")
    return metric
