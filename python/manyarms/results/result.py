"""The outcome of `simulate`."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from manyarms.policies.base import Policy
from manyarms.reservoirs.base import Reservoir
from manyarms.results.statistics import estimate


class Arms(NamedTuple):
    """The arms at the end of one replication, in the order in which they entered."""

    pulls: NDArray[np.int64]
    means: NDArray[np.float64]
    observed_means: NDArray[np.float64]


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Regret over time, in the reservoir's own units. Printing it gives a short table.

    Attributes
    ----------
    times
        The checkpoints. The last is the horizon.
    regret
        ``[replication, checkpoint]``: the sum over rounds of the gap between the best mean and
        the mean of the arm pulled.
    simple_regret
        The same shape: that gap for the arm that the policy would recommend.
    arms
        The same shape: the number of arms tried.
    stopped
        For each replication, the round after which the policy declared its answer, or 0 if it
        had not by the horizon. Only `KLLUCB` ever does.
    final_arms
        With ``keep_arms``, each replication's `Arms`; otherwise None.
    seed
        ``rng=result.seed`` repeats the run.
    policy, reservoir
        What ran, the policy with the settings that it took from the reservoir.
    metadata
        The same as JSON values, with the versions of the package and the tape.
    """

    times: NDArray[np.int64]
    regret: NDArray[np.float64]
    simple_regret: NDArray[np.float64]
    arms: NDArray[np.int64]
    stopped: NDArray[np.int64]
    final_arms: tuple[Arms, ...] | None
    seed: int
    policy: Policy | None
    reservoir: Reservoir | None
    metadata: dict[str, Any]

    @property
    def horizon(self) -> int:
        return int(self.times[-1])

    @property
    def replications(self) -> int:
        return len(self.regret)

    def __repr__(self) -> str:
        return f"{self.policy} on {self.reservoir}: {estimate(self.regret[:, -1])}"
