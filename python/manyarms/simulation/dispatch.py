"""Runs jobs here, or cuts them into tasks for an executor."""

import dataclasses
import itertools
import json
import os
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from typing import NamedTuple

from manyarms._util import memory
from manyarms._util.errors import explaining_broken_pools
from manyarms.results.result import Result, joined
from manyarms.simulation import worker
from manyarms.simulation.job import Job, thread_count
from manyarms.simulation.progress import Report, part

#: Long enough to hide the cost of sending a task, and short enough that losing one costs little.
TASK_SECONDS = 1.0
MAX_TASKS_OUT = 1024

#: Takes the job's place in the list, some of its replications, and their result.
Receive = Callable[[int, range, Result], object]


def run_all(
    jobs: Sequence[Job],
    count: int,
    threads: int | None,
    executor: Executor | None,
    report: Report,
) -> list[Result]:
    """The first ``count`` replications of each job."""
    for job in jobs:
        job.refuse_part_of_list()
    check(jobs, count, threads, executor)
    if executor is None:
        return [
            job.run(range(count), threads, part(report, index / len(jobs), 1 / len(jobs)))
            for index, job in enumerate(jobs)
        ]
    parts: list[dict[int, Result]] = [{} for _ in jobs]

    def receive(index: int, replications: range, result: Result) -> None:
        parts[index][replications.start] = result

    distribute([(job, [range(count)]) for job in jobs], executor, threads or 1, receive, report)
    return [joined([found.pop(start) for start in sorted(found)]) for found in parts]


def check(jobs: Sequence[Job], count: int, threads: int | None, executor: Executor | None) -> int:
    """Refuse jobs that would not fit here. Returns how many replications can run here at once."""
    if not isinstance(executor, Executor | None):
        raise TypeError(
            "executor must be a concurrent.futures.Executor, such as a Dask client's "
            f"get_executor(), not {executor!r:.60}"
        )
    wanted = thread_count(threads)
    arms = [job.needs(0) for job in jobs]
    results = sum(sum(job.needs(count).values()) for job in jobs) - sum(map(_total, arms))
    largest = max(arms, key=_total) if executor is None else {}
    room = memory.room_after(largest | {f"the results of {count:,} replications": results})
    return min(wanted, 1 + room // max(_total(largest), 1))


def _total(needs: dict[str, int]) -> int:
    return sum(needs.values())


class _Backlog:
    """The replications of one job that have not been sent, and how fast they run."""

    def __init__(self, index: int, job: Job, ranges: Iterable[range], threads: int) -> None:
        self.index, self.job, self.threads = index, job, threads
        self.ranges = deque(ranges)
        self.size = sum(map(len, self.ranges))
        self.per_second = 0.0
        self.may_send = 1
        self.description = json.dumps(job.reservoir.describe())
        self.table = self.description if job.reservoir.rewards is None else None

    def take(self, seconds: float) -> range | None:
        """About this many seconds of replications, or a single one to time if none has been."""
        if not self.ranges or not self.may_send:
            return None
        self.may_send -= 1
        size = (int(self.per_second * seconds / self.threads) + 1) * self.threads
        whole = self.ranges.popleft()
        if whole[size:]:
            self.ranges.appendleft(whole[size:])
        return whole[:size]


class _Task(NamedTuple):
    number: int
    ticket: str
    backlog: _Backlog
    replications: range


def _lost_by_dask(error: BaseException | None) -> bool:
    """If a worker dies as its result is fetched, Dask's executor fails in its own code."""
    frames = traceback.extract_tb(error.__traceback__) if error else []
    return bool(frames) and frames[-1].name == "_cascade_future" and "unpack" in str(error)


@explaining_broken_pools()
def distribute(
    jobs: Sequence[tuple[Job, Iterable[range]]],
    executor: Executor,
    threads: int,
    receive: Receive,
    report: Report,
    tasks_out: int = MAX_TASKS_OUT,
) -> None:
    """Run each job's ranges of replications, and pass on the parts in the order they finish.

    Nobody knows the number of workers, or at first how long a replication takes. So a job sends
    two tasks for each that comes back, and one more whenever it has waited for a tenth of a second.
    A task lasts as long as the run has so far, up to a second.

    Tasks name their table and do not carry it. A worker that lacks it says so, and the task goes
    out again with the table. An executor cannot address a worker, but the one that lacks a table
    is idle, so it is the likeliest to get it.
    """
    threads = thread_count(threads)
    backlogs = [_Backlog(index, *job, threads) for index, job in enumerate(jobs)]
    total, finished = sum(backlog.size for backlog in backlogs), 0
    out: dict[Future[worker.Done | worker.TableNotCached], _Task] = {}
    numbers = itertools.count()
    supplied: dict[tuple[str, str | None], int] = {}

    def send(backlog: _Backlog, replications: range, with_table: bool = False) -> int:
        # A new ticket also keeps Dask from answering a repeated call from its cache.
        task = _Task(next(numbers), os.urandom(16).hex(), backlog, replications)
        settings = backlog.job.__getstate__()
        reservoir = settings.pop("reservoir")
        worker.watched[task.ticket] = [0.0]
        tickets.append(task.ticket)
        future = executor.submit(
            worker.work,
            *(worker.versions(), worker.this_process(), task.ticket, settings, backlog.description),
            *(reservoir if with_table or backlog.table is None else None, replications, threads),
        )
        out[future] = task
        return task.number

    tickets: list[str] = []
    started = time.monotonic()
    try:
        while finished < total:
            seconds = min(time.monotonic() - started, TASK_SECONDS)
            for backlog in backlogs:
                while len(out) < tasks_out and (replications := backlog.take(seconds)):
                    send(backlog, replications)
            ready = wait(out, timeout=0.1, return_when=FIRST_COMPLETED).done
            if not ready:
                for backlog in backlogs:
                    backlog.may_send += 1
            # `wait` never returns the futures that shutdown(cancel_futures=True) has cancelled.
            cancelled = {future for future in out if future.cancelled()}
            ready -= cancelled
            # Failures come last, so that what has finished is passed on first.
            for future in sorted(ready, key=lambda f: (f.exception() is not None, out[f].number)):
                number, ticket, backlog, replications = out.pop(future)
                del worker.watched[ticket]
                if _lost_by_dask(future.exception()):
                    send(backlog, replications)
                elif isinstance(answer := future.result(), worker.Done):
                    backlog.per_second = len(replications) / max(answer.seconds, 1e-6)
                    backlog.may_send += 2
                    job = backlog.job
                    result = dataclasses.replace(
                        answer.result, policy=job.policy, reservoir=job.reservoir
                    )
                    receive(backlog.index, replications, result)
                    finished += len(replications)
                elif number > supplied.get(key := (answer.process, backlog.table), -1):
                    supplied[key] = send(backlog, replications, with_table=True)
                else:  # this task left before the table did
                    send(backlog, replications)
            if cancelled:
                raise RuntimeError("the executor cancelled a task: it was shut down, or was lost")
            running = sum(worker.watched[t.ticket][0] * len(t.replications) for t in out.values())
            report((finished + running) / total)
    finally:
        for future in out:
            future.cancel()
        worker.forget(tickets, (backlog.table for backlog in backlogs))
