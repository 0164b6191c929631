"""The loop of `optimize`: it starts evaluations, and takes what comes of them."""

import contextvars
import inspect
import logging
import math
import os
import sys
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

import numpy as np

from manyarms.live.interrupts import delayed_interrupt
from manyarms.live.journal import Tally
from manyarms.live.records import Trial
from manyarms.live.rewards import checked_reward
from manyarms.live.search import Search
from manyarms.simulation.progress import Progress

#: The failures in a row after which a search gives up, unless its budget is larger.
_MOST_FAILURES = 100
#: Those after which it ends, if all the examples that are left have failed.
_ENOUGH_FAILURES = 20
#: For each worker, the trials in a row that may expire before the executor starts them.
_MOST_UNSTARTED = 10
#: Seconds between looks for trials that have expired or lost their owners.
_POLL = 0.1

_log = logging.getLogger("manyarms")


class WrongCall(TypeError):
    """A function was given to `optimize` that belongs in `optimize_async`, or the reverse."""


@dataclass(frozen=True)
class Plan:
    """The checked arguments of `optimize`."""

    objective: Callable[..., Any]
    budget: int | None
    tolerance: float | None
    #: How much of the budget is kept for the chosen arm.
    confirm: int
    executor: Executor | None
    workers: int
    catch: tuple[type[Exception], ...]
    timeout: float
    #: Takes a trial that has just been told, and returns what the user's callback does.
    after_result: Callable[[Trial], object] | None

    @property
    def search_budget(self) -> int | None:
        return None if self.budget is None else self.budget - self.confirm


class Loop:
    """`run` takes turns of `_collect` and `_advance`, which hold all the rules.

    A trial stays in `_out` until it is told or cancelled, so Ctrl-C can come at any line.
    """

    def __init__(self, search: Search, plan: Plan, owner: int, progress: Progress) -> None:
        self._search, self._store, self._plan, self._owner = search, search.store, plan, owner
        self._out: dict[int, tuple[Trial, Future[float]]] = {}
        #: Those of `_out` that have not expired. The others' results are still taken.
        self._awaited: set[int] = set()
        # `concurrent.futures.wait` misses a cancelled future, and Ctrl-C can leave its locks held.
        self._ended: SimpleQueue[int] = SimpleQueue()
        self._began = time.monotonic()
        self._next_look = 0.0
        self._failures = self._unstarted = 0
        #: Whether more evaluations may start.
        self._going = True
        self._confirming = False
        #: The arm that was last seen to keep the margin above the tolerance.
        self._doubt = 0
        #: The journal's length when there was last nothing to do.
        self._idle_at = -1
        #: Seconds for which the next turn may wait for an evaluation to end.
        self._patience = 0.0
        #: The first error, which is raised once the running evaluations have ended.
        self._error: Exception | None = None
        self._executor = plan.executor
        with self._store.reading() as journal:
            if self._executor is None and journal.lifetime() < math.inf:
                self._executor = _Detached()
        self._progress = progress
        self._earlier = min(self._told(), plan.budget - 1) if plan.budget else 0
        progress.begin(done=self._earlier / (plan.budget or 1))

    def run(self) -> None:
        try:
            while self._unfinished():
                try:
                    self._heed(plain("callback", self._collect(self._patience)))
                    self._advance()
                except Exception as error:
                    self._fail(error)
            if self._error is not None:
                raise self._error
        finally:
            self._let_go()

    def _unfinished(self) -> bool:
        return self._going or bool(self._awaited) or not self._ended.empty()

    def _heed(self, answer: object) -> None:
        # Not any true value: a callback that ends in file.write() returns a number.
        if answer is True or answer is np.True_:
            self._going = False

    def _fail(self, error: Exception) -> None:
        self._going = False
        if self._error is None:
            self._error = error

    def _advance(self) -> None:
        """Start an evaluation, if one is due. Other processes may hold the rest of the budget."""
        self._patience = _POLL
        if time.monotonic() >= self._next_look:
            self._expire()
        if self._error is None and self._spent() >= 1:
            self._going = False
        room = len(self._awaited) < self._plan.workers and self._ended.empty()
        if self._going and room and self._start():
            self._patience = 0.0

    def _spent(self) -> float:
        """The share of this call's budget or of its time, whichever is more. It is reported too."""
        told, budget, timeout = self._told(), self._plan.budget, self._plan.timeout
        if budget is None and timeout == math.inf:
            self._progress.count(told, "result")
            return 0
        elapsed = time.monotonic() - self._began
        share = 1.0 if elapsed >= timeout else elapsed / timeout
        if budget is not None:
            share = max(share, min((told - self._earlier) / (budget - self._earlier), 1.0))
        self._progress(share)
        return share

    def _told(self) -> int:
        with self._store.reading() as journal:
            return journal.told_count()

    def _start(self) -> bool:
        if not (trials := self._ask()):
            return self._end_stage_if_idle()
        [trial] = trials
        if self._executor is None:
            future: Future[float] = Future()
            self._watch(trial, future)
            try:
                future.set_result(_evaluate(self._plan.objective, self._search.arguments(trial)))
            except Exception as error:
                future.set_exception(error)
            return True
        with delayed_interrupt():
            try:
                self._watch(trial, self._submit(self._executor, trial))
            except Exception:
                with self._store.transaction() as journal:
                    journal.cancel(trial.id, failed=False)
                raise
        return True

    def _ask(self) -> list[Trial]:
        plan = self._plan
        if self._confirming:
            return self._search.ask_confirming(plan.confirm, self._owner, plan.budget)
        tolerance = plan.tolerance and plan.tolerance / self._search.settings.problem.scale.width
        if tolerance is not None and self._is_settled(tolerance):
            return []
        return self._search.ask(1, self._owner, plan.search_budget, tolerance)

    def _is_settled(self, tolerance: float) -> bool:
        with self._store.reading() as journal:
            if self._search.source is not None and self._search.source.too_few_tried(journal):
                return False
            doubt = journal.unsettled(tolerance, self._doubt)
        self._doubt = doubt or 0
        return doubt is None

    def _end_stage_if_idle(self) -> bool:
        """For when there was nothing to ask. Returns False to wait for results that may alter that.

        Another process may have changed the search since the ask, so it must be seen twice alike.
        """
        with self._store.reading() as journal:
            if journal.owned_count():
                return False
            before, self._idle_at = self._idle_at, journal.event_count()
        if before == self._idle_at:
            self._end_stage()
        return True

    def _end_stage(self) -> None:
        self._going = self._going and self._plan.confirm > 0 and not self._confirming
        self._confirming, self._idle_at, self._failures = True, -1, 0

    def _submit(self, executor: Executor, trial: Trial) -> Future[float]:
        ticket = os.urandom(16).hex()
        return executor.submit(
            _evaluate, self._plan.objective, self._search.arguments(trial), ticket
        )

    def _watch(self, trial: Trial, future: Future[float]) -> None:
        self._out[trial.id] = trial, future
        self._awaited.add(trial.id)
        future.add_done_callback(lambda _: self._ended.put(trial.id))

    def _collect(self, patience: float) -> object:
        """Take an evaluation that has ended, if there is one, and return the callback's answer."""
        try:
            number = self._ended.get(timeout=patience)  # on Windows, Ctrl-C cannot end a wait
        except Empty:
            return None
        with nullcontext() if self._executor is None else delayed_interrupt():
            (trial, future), awaited = self._out[number], number in self._awaited
            self._awaited.discard(number)
            failure = self._end(trial, future)
            del self._out[number]
        if failure is None:
            self._failures = self._unstarted = 0
            if self._plan.after_result is not None and self._error is None:
                return self._plan.after_result(trial)
        elif awaited or not future.cancelled():  # or else `_expire` cancelled it
            if _is_no_failure(future) or not isinstance(failure, self._plan.catch):
                note(failure, f"It came from trial {trial.id}, of arm {trial.arm}.")
                raise failure
            _log.warning("trial %d, of arm %d, failed: %.200r", trial.id, trial.arm, failure)
            self._count_failure(failure)
            if self._failures >= _ENOUGH_FAILURES and self._only_failures_are_left():
                _log.warning("the examples that are left keep failing, and are given up")
                self._end_stage()
        return None

    def _only_failures_are_left(self) -> bool:
        """Whether each example that is left has failed before, or its arm has never worked."""
        source = self._search.source
        if self._search.settings.examples is None or source is None:
            return False
        with self._store.reading() as journal:
            arms = list(
                map(Tally._make, journal.leaders(1) if self._confirming else journal.arms())
            )
            if not journal.told_count() or (source.left(journal) != 0 and not self._confirming):
                return False
        return all(
            arm.handed_all or arm.retired or (arm.set_aside and not arm.pulls) for arm in arms
        )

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
        failed = isinstance(error, Exception) and not _is_no_failure(future)
        # It is refused if someone else has told it.
        with suppress(ValueError), self._store.transaction() as journal:
            journal.cancel(trial.id, failed)
        return error

    def _count_failure(self, error: BaseException) -> None:
        self._failures += 1
        if self._failures >= max(_MOST_FAILURES, self._plan.budget or 0):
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
        if self._error is not None and (cut := sys.exception()) and cut is not self._error:
            cut.__context__ = self._error  # Ctrl-C must not hide the error that was waiting
        with delayed_interrupt():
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


def _evaluate(objective: Callable[..., Any], arguments: tuple[Any, ...], ticket: str = "") -> Any:
    """The ticket keeps Dask from answering a repeated call with the first one's noise."""
    return plain("objective", objective(*arguments))


def _is_no_failure(future: Future[float]) -> bool:
    """Whether it ended with no result for a reason that is not its candidate's fault."""
    return future.cancelled() or isinstance(future.exception(), WrongCall)


def plain(name: str, answer: object) -> object:
    """What a function of the user's returned. Only this shows that a lambda is async."""
    if inspect.iscoroutine(answer):
        answer.close()  # or Python would warn that it was never awaited
        raise needs_async(name)
    return answer


def needs_async(name: str) -> WrongCall:
    return WrongCall(f"the {name} is async, so use `await optimize_async(...)`, not optimize")


def note(error: BaseException, text: str) -> None:
    with suppress(AttributeError):  # the user's exception may be frozen
        error.add_note(text)
