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
from manyarms.live.state import SearchState
from manyarms.simulation.progress import Progress

Objective = Callable[[Any], float]

#: The failures in a row after which a search gives up, unless its budget is larger.
MOST_FAILURES = 100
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
    """A trial stays in `_out` until the search has its end, so Ctrl-C can come at any line."""

    def __init__(self, search: Search, plan: Plan, owner: int) -> None:
        self._search, self._plan, self._owner = search, plan, owner
        self._out: dict[int, tuple[Trial, Future[float]]] = {}
        #: Those of `_out` that have expired. Nobody waits for them, but their results are taken.
        self._hung: set[int] = set()
        # `concurrent.futures.wait` misses a cancelled future, and Ctrl-C can leave its locks held.
        self._ended: SimpleQueue[int] = SimpleQueue()
        self._deadline = time.monotonic() + plan.timeout
        self._next_look = 0.0
        self._failures = self._unstarted = 0
        self._calling_back = plan.after_result is not None
        self._executor = plan.executor
        if self._executor is None and search.read(SearchState.lifetime) < math.inf:
            self._executor = _Detached()

    @explaining_broken_pools()
    def run(self, progress: Progress) -> None:
        budget = self._plan.budget
        earlier = min(self._search.read(SearchState.told_count), budget - 1)
        progress.begin(done=earlier / budget)
        try:
            while True:
                if time.monotonic() >= self._next_look:
                    self._look_for_lost()
                told = self._search.read(SearchState.told_count)
                progress(min((told - earlier) / (budget - earlier), 1.0))
                going = told < budget and time.monotonic() < self._deadline
                if not self._ended.empty():
                    self._collect()
                elif not going and not self._awaited:
                    return
                elif not (going and self._awaited < self._plan.workers and self._start()):
                    self._collect()  # or wait, while other processes hold the rest of the budget
        except Exception:
            self._calling_back = False
            while self._awaited:
                with suppress(Exception):  # the first error is the one to raise
                    self._collect()
                    self._look_for_lost()
            raise
        finally:
            with delayed_interrupt():
                self._let_go()

    @property
    def _awaited(self) -> int:
        return len(self._out) - len(self._hung)

    def _start(self) -> bool:
        future: Future[float] = Future()
        if not (trials := self._search.ask(1, self._owner, self._plan.budget)):
            return False
        [trial] = trials
        self._out[trial.id] = trial, future
        if self._executor is None:
            try:
                future.set_result(self._plan.objective(trial.candidate))
            except Exception as error:
                future.set_exception(error)
            self._ended.put(trial.id)
            return True
        call = self._plan.objective, trial.candidate, os.urandom(16).hex()
        with delayed_interrupt():
            try:
                submitted = self._executor.submit(_evaluate, *call)
            except Exception:
                self._search.write(SearchState.cancel, trial.id, False)
                raise
            finally:
                del self._out[trial.id]
            self._out[trial.id] = trial, submitted
            submitted.add_done_callback(lambda _: self._ended.put(trial.id))
        return True

    def _collect(self) -> None:
        try:
            number = self._ended.get(timeout=_POLL)  # on Windows, Ctrl-C cannot end a wait
        except Empty:
            return
        with nullcontext() if self._executor is None else delayed_interrupt():
            trial, future = self._out[number]
            try:
                failure = self._end(trial, future)
            except Exception:  # the search holds the result, if there is one
                self._forget(number)
                raise
            was_hung = self._forget(number)
        if failure is None:
            self._failures = self._unstarted = 0
            after_result = self._plan.after_result
            if self._calling_back and after_result is not None and after_result(trial):
                self._deadline = -math.inf
        elif not (was_hung and future.cancelled()):
            self._take_failure(trial, failure, future.cancelled())

    def _forget(self, number: int) -> bool:
        was_hung = number in self._hung
        self._hung.discard(number)
        del self._out[number]
        return was_hung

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
                self._search.keep(trial.id, reward)
                return None
        failed = isinstance(error, Exception) and not future.cancelled()
        with suppress(ValueError):  # someone else has told it
            self._search.write(SearchState.cancel, trial.id, failed)
        return error

    def _take_failure(self, trial: Trial, error: BaseException, cancelled: bool) -> None:
        if cancelled or not isinstance(error, self._plan.catch):
            note(error, f"It came from trial {trial.id}, of arm {trial.arm}.")
            raise error
        _log.warning("trial %d, of arm %d, failed: %.200r", trial.id, trial.arm, error)
        self._count_failure(error)

    def _count_failure(self, error: BaseException) -> None:
        self._failures += 1
        if self._failures >= max(MOST_FAILURES, self._plan.budget):
            note(error, f"The search gave up after {self._failures:,} failures in a row.")
            raise error

    def _look_for_lost(self) -> None:
        self._next_look = time.monotonic() + _POLL
        pending = self._search.expire_lost()
        for number, (trial, future) in self._out.items():
            if number in pending or number in self._hung or future.done():
                continue
            if not self._search.read(_is_too_old, number):  # someone else has closed it
                continue
            self._hung.add(number)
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
        with suppress(Exception):  # those still running, and any that Ctrl-C kept from `_out`
            self._search.write(_expire_owned, self._owner)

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


def _is_too_old(state: SearchState, trial: int) -> bool:
    [(*_, began)] = state.trials(trial, trial + 1)
    return time.time() - began >= state.lifetime()


def _expire_owned(state: SearchState, owner: int) -> None:
    for trial, holder in state.pending().items():
        if holder == owner:
            state.expire(trial, False)


def _evaluate(objective: Objective, candidate: Any, ticket: str) -> float:
    """The ticket keeps Dask from answering a repeated call with the first one's noise."""
    return objective(candidate)


def note(error: BaseException, text: str) -> None:
    with suppress(AttributeError):  # the user's exception may be frozen
        error.add_note(text)
