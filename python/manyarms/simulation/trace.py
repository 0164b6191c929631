"""One replication, pull by pull."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manyarms._util import checks
from manyarms.policies.base import Policy
from manyarms.reservoirs.base import Reservoir
from manyarms.simulation.job import Job
from manyarms.simulation.progress import ignore

_BYTES_PER_ROUND = 40  # up to three arrays, and the copies made in changing units


@dataclass(frozen=True, eq=False)
class Trace:
    """One run, in the reservoir's own units.

    Attributes
    ----------
    arm, reward
        For each round, the arm pulled and what it paid. Arms are numbered from 0 as they enter.
    pulled_mean
        For each round, the true mean of the arm pulled, before that pull's decay.
    means
        Each arm's true mean. For rotting arms, it is that at the end of the run.
    seed, replication, policy
        What repeats the run.
    """

    arm: NDArray[np.int64]
    reward: NDArray[np.float64]
    means: NDArray[np.float64]
    seed: int
    replication: int
    policy: Policy
    _rotting_means: NDArray[np.float64] | None = field(default=None, repr=False)

    @property
    def pulled_mean(self) -> NDArray[np.float64]:
        return self.means[self.arm] if self._rotting_means is None else self._rotting_means


def trace(
    policy: Policy, reservoir: Reservoir, horizon: float, *, rng: Any = None, replication: int = 0
) -> Trace:
    """Return every pull of the run that `simulate` makes as number ``replication``.

    Parameters
    ----------
    policy, reservoir, horizon, rng
        As for `simulate`. A trace takes 16 bytes a round, or 24 for rotting arms.
    replication
        Counted from 0.

    Examples
    --------
    >>> import manyarms as ma
    >>> run = trace(ma.UCBAIR(), ma.PowerReservoir(beta=1), 20, rng=1)
    >>> np.unique(run.arm, return_index=True)[1] + 1  # the rounds in which arms entered
    array([ 1,  2,  5, 10, 17])
    """
    replication = checks.count("replication", replication, at_least=0)
    horizon = checks.count("horizon", horizon)  # a trace is of one run, so not a list
    job = Job.checked(policy, reservoir, horizon, rng=rng, checkpoints=1)
    job.refuse_part_of_list()
    needs = job.needs(1) | {f"a trace of {job.horizon:,} rounds": job.horizon * _BYTES_PER_ROUND}
    core = job.compile(range(replication, replication + 1), needs, 1, ignore)
    arm, reward, rotting_means, (_, means, _) = core.trace(ignore)
    return Trace(
        arm=arm,
        reward=reservoir.in_own_units(reward),
        means=reservoir.scale.from_unit(means),
        seed=job.seed,
        replication=replication,
        policy=job.policy,
        _rotting_means=rotting_means if rotting_means.size else None,
    )
