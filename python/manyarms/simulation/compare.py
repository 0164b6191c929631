"""Several policies on the same arms and rewards."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from typing import Any

from manyarms._util import checks
from manyarms.policies.base import Policy
from manyarms.reservoirs.base import Reservoir
from manyarms.results.result import Comparison
from manyarms.simulation.dispatch import run_all
from manyarms.simulation.job import Job
from manyarms.simulation.progress import Progress, ProgressOption


def compare(
    policies: Mapping[str, Policy],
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
) -> Comparison:
    """Run several policies on the same arms and rewards.

    Each result is the one that `simulate` gives for that policy and seed. All the policies are
    checked before any of them runs.

    Parameters
    ----------
    policies
        By name. The first is the baseline for differences.
    reservoir, horizon, replications, rng, checkpoints, threads, executor, progress, keep_arms
        As for `simulate`.

    Examples
    --------
    >>> import manyarms as ma
    >>> policies = {"UCB-AIR": ma.UCBAIR(), "two arms": ma.UCBV(arms=2)}
    >>> results = compare(policies, ma.PowerReservoir(beta=1), 1e6, replications=40, rng=7)
    >>> bool(results.difference("two arms").low[-1] > 0)  # clearly worse at the horizon
    True
    """
    jobs = paired_jobs(
        policies, reservoir, horizon, rng=rng, checkpoints=checkpoints, keep_arms=keep_arms
    )
    count = checks.count("replications", replications)
    first, *others = jobs.values()
    label = f"{len(jobs)} policies" if others else type(first.policy).__name__
    with Progress(progress, label) as report:
        results = run_all([first, *others], count, threads, executor, report)
    return Comparison(dict(zip(jobs, results, strict=True)))


def paired_jobs(
    policies: Mapping[str, Policy], reservoir: Reservoir, horizon: Any, **options: Any
) -> dict[str, Job]:
    """A job for each policy, all with one seed. The options are those of `Job.checked`."""
    if not isinstance(policies, Mapping) or not all(isinstance(name, str) for name in policies):
        raise TypeError(f"policies must map names to policies, not {policies!r:.60}")
    if not policies:
        raise ValueError("policies must have at least one policy")
    lead = Job.checked(next(iter(policies.values())), reservoir, horizon, **options)
    return {name: lead.playing(policy) for name, policy in policies.items()}
