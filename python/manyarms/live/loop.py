"""The loop of `optimize`: it starts evaluations, and takes what comes of them."""

import contextvars
import logging
import math
import os
import threading
import time
from collections.abc import Callable
from concurrent import futures
from concurrent.futures import Executor, Future
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from manyarms._util.errors import explaining_broken_pools
from manyarms.live.interrupts import delayed_interrupt
from manyarms.live.records import Trial
from manyarms.live.rewards import checked_reward
from manyarms.live.search import Search
from manyarms.simulation.progress import Progress

Objective = Callable[[Any], float]

#: The failures in a row after which a search gives up, unless its budget is larger.
_MOST_FAILURES = 100
#: For each worker, the trials in a row that may expire before the executor starts them.
_MOST_UNSTARTED = 10
#: Seconds between looks for trials that have expired or lost their owners.
_POLL = 0.1

_log = logging.getLogger("manyarms")


@dataclass(frozen=True)
class Plan:
    """The checked arguments of `optimize`."""

    objective: Objective
    budget: int
    executor: Executor | None
    workers: int
    catch: tuple[type[Exception], ...]
    timeout: float
    #: Takes a trial that has just been told, and says whether to stop.
    after_result: Callable[[Trial], bool] | None


class Loop:
    """A trial stays in `_out` until it is told or cancelled, so Ctrl-C can come at any line."""

    def __init__(self, search: Search, plan: Plan, owner: int) -> None:
        self._search, self._store, self._plan, self._owner = search, search.store, plan, owner
        self._out: dict[int, tuple[Trial, Future[float]]] = {}
        #: Those of `_out` that have not expired. The others' results are still taken.
        self._awaited: set[int] = set()
        # `concurrent.futures.wait` misses a cancelled future, and Ctrl-C can leave its locks held.
        self._ended: SimpleQueue[int] = SimpleQueue()
        self._deadline = time.monotonic() + plan.timeout
        self._next_look = 0.0
        self._failures = self._unstarted = 0
        self._after_result = plan.after_result
        self._executor = plan.executor
        with self._store.reading() as journal:
            if self._executor is None and journal.lifetime() < math.inf:
                self._executor = _Detached()

    @explaining_broken_pools()
    def run(self, progress: Progress) -> None:
        budget = self._plan.budget
        earlier = min(self._told(), budget - 1)
        progress.begin(done=earlier / budget)
        try:
            while True:
                if time.monotonic() >= self._next_look:
                    self._expire()
                told = self._told()
                progress(min((told - earlier) / (budget - earlier), 1.0))
                going = told < budget and time.monotonic() < self._deadline
                if not self._ended.empty():
                    self._collect()
                elif not going and not self._awaited:
                    return
                elif not (going and len(self._awaited) < self._plan.workers and self._start()):
                    self._collect()  # or wait, while other processes hold the rest of the budget
        except Exception:
            self._after_result = None
            while self._awaited:
                with suppress(Exception):  # the first error is the one to raise
                    self._collect()
                    self._expire()
            raise
        finally:
            with delayed_interrupt():
                self._let_go()

    def _told(self) -> int:
        with self._store.reading() as journal:
            return journal.told_count()

    def _start(self) -> bool:
        if not (trials := self._search.ask(1, self._owner, self._plan.budget)):
            return False
        [trial] = trials
        if self._executor is None:
            future: Future[float] = Future()
            self._watch(trial, future)
            try:
                future.set_result(self._plan.objective(trial.candidate))
            except Exception as error:
                future.set_exception(error)
            return True
        call = self._plan.objective, trial.candidate, os.urandom(16).hex()
        with delayed_interrupt():
            try:
                self._watch(trial, self._executor.submit(_evaluate, *call))
            except Exception:
                with self._store.transaction() as journal:
                    journal.cancel(trial.id, failed=False)
                raise
        return True

    def _watch(self, trial: Trial, future: Future[float]) -> None:
        self._out[trial.id] = trial, future
        self._awaited.add(trial.id)
        future.add_done_callback(lambda _: self._ended.put(trial.id))

    def _collect(self) -> None:
        try:
            number = self._ended.get(timeout=_POLL)  # on Windows, Ctrl-C cannot end a wait
        except Empty:
            return
        with nullcontext() if self._executor is None else delayed_interrupt():
            (trial, future), awaited = self._out[number], number in self._awaited
            self._awaited.discard(number)
            failure = self._end(trial, future)
            del self._out[number]
        if failure is None:
            self._failures = self._unstarted = 0
            if self._after_result is not None and self._after_result(trial):
                self._deadline = -math.inf
        elif awaited or not future.cancelled():  # or else `_expire` cancelled it
            if future.cancelled() or not isinstance(failure, self._plan.catch):
                note(failure, f"It came from trial {trial.id}, of arm {trial.arm}.")
                raise failure
            _log.warning("trial %d, of arm %d, failed: %.200r", trial.id, trial.arm, failure)
            self._count_failure(failure)

    def _end(self, trial: Trial, future: Future[float]) -> BaseException | None:
        """Tell the trial its result, or else cancel it and return the reason."""
        if future.cancelled():
            error: BaseException | None = RuntimeError("the executor cancelled an evaluation")
        elif (error := future.exception()) is None:
            try:
                reward = checked_reward(future.result(), self._search.settings)
            except (TypeError, ValueError) as refusal:
                error = refusal
            else:
                self._store.keep(trial.id, reward)
                return None
        failed = isinstance(error, Exception) and not future.cancelled()
        # It is refused if someone else has told it.
        with suppress(ValueError), self._store.transaction() as journal:
            journal.cancel(trial.id, failed)
        return error

    def _count_failure(self, error: BaseException) -> None:
        self._failures += 1
        if self._failures >= max(_MOST_FAILURES, self._plan.budget):
            note(error, f"The search gave up after {self._failures:,} failures in a row.")
            raise error

    def _expire(self) -> None:
        """Let trials expire that are too old or whose owners have ended, and stop awaiting ours."""
        self._next_look = time.monotonic() + _POLL
        with self._store.transaction() as journal:
            journal.expire_old(now := time.time())
            for owner in set(journal.pending().values()) - {0}:
                if not self._store.is_alive(owner):
                    journal.expire_owned(owner, failed=True)
            too_old = [n for n in self._awaited if now - journal.began(n) >= journal.lifetime()]
        for number in sorted(too_old):
            trial, future = self._out[number]
            if future.done():
                continue
            self._awaited.remove(number)
            _log.warning("trial %d, of arm %d, is no longer waited for", number, trial.arm)
            self._unstarted += self._cancel(future)
            if self._unstarted >= _MOST_UNSTARTED * self._plan.workers:
                raise TimeoutError("the executor starts no evaluations: all its workers are hung")
            self._count_failure(TimeoutError("an evaluation took longer than expire_after"))

    def _cancel(self, future: Future[float]) -> bool:
        """Cancel an evaluation that is known not to be running.

        Dask never marks a future as running, so it would discard one that is.
        """
        known = self._executor is None or isinstance(
            self._executor, futures.ThreadPoolExecutor | futures.ProcessPoolExecutor
        )
        return known and future.cancel()

    def _let_go(self) -> None:
        for trial, future in self._out.values():
            self._cancel(future)
            future.add_done_callback(partial(self._end_quietly, trial))
        # Those that are still running, and any that Ctrl-C kept from `_out`.
        with suppress(Exception), self._store.transaction() as journal:
            journal.expire_owned(self._owner, failed=False)

    def _end_quietly(self, trial: Trial, future: Future[float]) -> None:
        with suppress(Exception):
            self._end(trial, future)


class _Detached(Executor):
    """Runs each call on a thread of its own, which cannot keep the program from ending."""

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()

        def work() -> None:
            try:
                future.set_result(function(*args, **kwargs))
            except BaseException as error:
                future.set_exception(error)

        threading.Thread(target=contextvars.copy_context().run, args=[work], daemon=True).start()
        return future


def _evaluate(objective: Objective, candidate: Any, ticket: str) -> float:
    """The ticket keeps Dask from answering a repeated call with the first one's noise."""
    return objective(candidate)


def note(error: BaseException, text: str) -> None:
    with suppress(AttributeError):  # the user's exception may be frozen
        error.add_note(text)
