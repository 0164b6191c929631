"""What a run records, and what can be estimated from that.

Files, frames and exports follow `COLUMNS`. Estimates and figures follow `METRICS`.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from manyarms.results.intervals import Estimate, mean_interval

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
