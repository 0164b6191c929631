"""What a run records, and what can be estimated from that.

Files, frames and exports follow `COLUMNS`. Estimates and figures follow `METRICS`.
"""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from manyarms._util import checks
from manyarms.results.intervals import Estimate, mean_interval, share_interval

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
    """The arms at the end of one replication, in the order in which they entered.

    Attributes
    ----------
    pulls
        How often each arm was pulled.
    means
        Each arm's true mean. That of a rotting arm is the one that it has fallen to.
    observed_means
        The mean of each arm's rewards, or NaN for an arm that was never pulled.
    """

    pulls: NDArray[np.int64]
    means: NDArray[np.float64]
    observed_means: NDArray[np.float64]


class Metric(NamedTuple):
    """Something that has a value in each replication at each checkpoint."""

    #: Its name on a plot.
    title: str
    samples: Callable[["Result"], NDArray[Any]]
    #: Whether that value is 0 or 1, so that its mean is a share of the runs.
    is_share: bool = False

    def interval(self, samples: NDArray[Any], paired: bool = False) -> Estimate:
        """For its samples or, if ``paired``, for the differences of two policies' samples."""
        return share_interval(samples, paired) if self.is_share else mean_interval(samples)


def _correct(result: "Result", tolerance: float = 0) -> NDArray[np.float64]:
    # The margin is for rounding: 0.8 − 0.7 is more than 0.1, and 0.1 + 0.2 more than 0.3.
    reservoir = result.metadata["reservoir"]
    size = max(map(abs, [tolerance, reservoir["best_mean"], *reservoir.get("reward_range", ())]))
    return (result.simple_regret <= tolerance + 1e-12 * size).astype(np.float64)


def _until_stopped(result: "Result") -> NDArray[np.float64]:
    stopped = result.stopped[:, None]
    known = (stopped > 0) & (stopped <= result.times)
    if result.across_horizons and result.metadata["uses_horizon"]:
        known[:, :-1] = False  # each horizon had its own run, and only the last one's stop is kept
    return np.where(known, stopped, np.nan)


METRICS = {
    "regret": Metric("regret", lambda result: result.regret),
    "simple_regret": Metric("simple regret", lambda result: result.simple_regret),
    "arms": Metric("arms tried", lambda result: result.arms),
    "regret_per_round": Metric("regret per round", lambda result: result.regret / result.times),
    "correct": Metric("share correct", _correct, is_share=True),
    "stopped": Metric("stopping time, if all have stopped", _until_stopped),
}


def measure(name: object, tolerance: object = None) -> Metric:
    """The metric of this name. Only ``"correct"`` takes a tolerance."""
    metric = METRICS[metric_from(name)]
    if tolerance is None:
        return metric
    if name != "correct":
        raise ValueError(f"tolerance is for the metric correct, and cannot go with {name}")
    gap = checks.number("tolerance", tolerance, at_least=0)
    title = f"{metric.title} to within {gap:g}"
    return metric._replace(title=title, samples=partial(_correct, tolerance=gap))


def metric_from(name: object) -> str:
    """A key of `METRICS`, which may be spelled with a hyphen."""
    if not isinstance(name, str) or (metric := name.replace("-", "_")) not in METRICS:
        raise ValueError(f"metric must be one of {', '.join(METRICS)}, not {name!r:.60}")
    return metric
