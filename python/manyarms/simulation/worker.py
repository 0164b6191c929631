"""The part of a job that runs inside an executor."""

import copy
import dataclasses
import json
import os
import platform
import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from manyarms import _core, _version
from manyarms.reservoirs.base import Reservoir
from manyarms.results.result import Result
from manyarms.simulation.job import Job
from manyarms.simulation.progress import ignore

_INSTANCE = os.urandom(8).hex()
_TABLES_KEPT = 8
_tables: dict[str, Reservoir] = {}

#: By ticket, the share done of each task that this process has sent out and still wants. An
#: executor of threads reports its progress here, and learns here that it should stop.
watched: dict[str, list[float]] = {}


class Done(NamedTuple):
    """Replications without their policy and reservoir, which the sender has."""

    result: Result
    seconds: float


class TableNotCached(NamedTuple):
    """The task named a table that this process has not been sent."""

    process: str


class _Abandoned(Exception):
    pass


def versions() -> str:
    return f"manyarms {_version.VERSION} with tape version {_core.TAPE_VERSION}"


def this_process() -> str:
    """Containers can share a process id, and forks share everything else."""
    return f"{_INSTANCE}-{os.getpid()}"


def forget(tickets: Iterable[str], tables: Iterable[str | None]) -> None:
    """Stop these tasks and drop these tables, if they are in this process."""
    for ticket in tickets:
        watched.pop(ticket, None)
    for table in tables:
        _tables.pop(table or "", None)


def work(
    expected: str,
    sender: str,
    ticket: str,
    settings: dict[str, Any],
    description: str,
    reservoir: Reservoir | None,
    replications: range,
    threads: int,
) -> Done | TableNotCached:
    """Run these replications. A table is kept for later tasks, under its description."""
    if versions() != expected:
        raise RuntimeError(
            f"a worker on {platform.node()} has {versions()}, and this run has {expected}: "
            "install the same version everywhere"
        )
    if reservoir is None and (reservoir := _tables.get(description)) is None:
        return TableNotCached(this_process())
    _check_arrival(reservoir, description)
    if reservoir.rewards is None:
        _tables[description] = reservoir
        forget([], list(_tables)[:-_TABLES_KEPT])
    # Threads must not share a policy written in Python, which may be its own player.
    job = Job(reservoir=reservoir, **copy.deepcopy(settings))
    report = _watch(ticket) if sender == this_process() else ignore
    started = time.perf_counter()
    result = job.run(replications, threads, report)
    bare = dataclasses.replace(result, policy=None, reservoir=None)
    return Done(bare, time.perf_counter() - started)


def _check_arrival(reservoir: Reservoir, description: str) -> None:
    """A description has quantiles of the user's distribution and rewards, so this runs them."""
    try:
        if json.dumps(reservoir.describe()) == description:
            return
        outcome = "gives other values than here"
    except Exception as error:
        outcome = f"fails with {error!r}, though it works here"
    raise RuntimeError(
        f"on a worker on {platform.node()}, the reservoir's distribution or ppf {outcome}. It may "
        "read a global that the worker lacks, or pickling may have changed it, as it does SciPy's "
        "Normal(mu=, sigma=): use another object, such as stats.norm, or run with no executor"
    )


def _watch(ticket: str) -> Callable[[float], None]:
    def report(share: float) -> None:
        if (done := watched.get(ticket)) is None:
            raise _Abandoned
        done[0] = share

    return report
