"""Replications of one policy on one reservoir."""

from collections.abc import Iterable
from concurrent.futures import Executor
from typing import Any

from manyarms._util import checks
from manyarms.policies.base import Policy
from manyarms.reservoirs.base import Reservoir
from manyarms.results.result import Result
from manyarms.simulation.dispatch import run_all
from manyarms.simulation.job import Job
from manyarms.simulation.progress import Progress, ProgressOption


def simulate(
    policy: Policy,
    reservoir: Reservoir,
    horizon: float | Iterable[float],
    *,
    replications: float = 1,
    rng: Any = None,
    checkpoints: float | Iterable[float] | None = None,
    threads: int | None = None,
    executor: Executor | None = None,
    progress: ProgressOption = None,
    keep_arms: bool = False,
) -> Result:
    """Run a policy on a reservoir and record its regret.

    Parameters
    ----------
    policy, reservoir
        What the policy must know and was not told, it takes from the reservoir.
    horizon
        The number of rounds, at most 1e15. Whole floats such as ``1e9`` count. With a list of
        horizons, column j of the result is a run that was told horizon j. A policy that does not
        use its horizon runs only once.
    replications
        The number of independent runs.
    rng
        An integer seed, or anything that ``numpy.random.default_rng`` takes, from which a seed is
        drawn. The seed alone decides the arms and their rewards.
    checkpoints
        The rounds to record, or how many to space evenly on a log scale. The horizon is always
        among them. By default, the powers of two, which cost no time. Points of a list
        are rounded, as are those of ``horizon``.
    threads
        How many threads to use. By default, one for each core. With an executor, how many to use
        in each of its tasks; by default one.
    executor
        Any ``concurrent.futures.Executor`` to run them on, such as a process pool or Dask's
        ``client.get_executor()``. The arrays are the same as without one.
    progress
        True or False for a bar on stderr, or a function that takes the share done. By default a
        terminal gets a bar, and any stderr a line if, at a steady pace, it will take hours.
    keep_arms
        Also keep each arm's pulls and means at the horizon.

    Raises
    ------
    MemoryError
        Before any work, if the arms or the results would not fit.

    Notes
    -----
    A list of horizons is rounded and sorted, and takes the place of ``checkpoints``. All its runs
    meet the same arms and rewards, and ``stopped`` and ``final_arms`` are those of the longest.

    Each checkpoint that is not a power of two costs time in proportion to the arms. Threads that
    have no replication of their own help with a very long run of `UCBAIR`, `UCBF`, `UCBV`, `KLAIR`
    or `IMOSS`.

    The progress bar shows the time left once the pace is steady. A long run plays its rounds ever
    faster, so that may be only after its first replications. A process pool or a cluster reports
    only the replications that have finished.

    Examples
    --------
    >>> import manyarms as ma
    >>> result = simulate(ma.UCBAIR(), ma.PowerReservoir(beta=1), 1e6, replications=20, rng=7)
    >>> result.regret.shape, int(result.arms[0, -1])
    ((20, 21), 1000)
    """
    count = checks.count("replications", replications)
    job = Job.checked(
        policy, reservoir, horizon, rng=rng, checkpoints=checkpoints, keep_arms=keep_arms
    )
    with Progress(progress, type(policy).__name__) as report:
        return run_all([job], count, threads, executor, report)[0]
