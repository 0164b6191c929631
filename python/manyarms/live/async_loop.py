"""The loop of `optimize_async`: the turns of `Loop`, with a task for each evaluation."""

import asyncio
import inspect
from concurrent.futures import Executor, Future
from typing import Any

from manyarms.live.loop import Loop, Plan, WrongCall
from manyarms.live.records import Trial
from manyarms.live.search import Search
from manyarms.simulation.progress import Progress


class AsyncLoop(Loop):
    def __init__(self, search: Search, plan: Plan, owner: int, progress: Progress) -> None:
        super().__init__(search, plan, owner, progress)
        self._executor = Executor()  # it only says that evaluations do not run in `_start`
        self._tasks: set[asyncio.Task[None]] = set()
        self._news = asyncio.Event()

    async def run_async(self) -> None:
        try:
            while self._unfinished():
                try:
                    await self._pause()
                    answer = self._collect(0)
                    self._heed(await answer if inspect.isawaitable(answer) else answer)
                    self._advance()
                except Exception as error:
                    self._fail(error)
            if self._error is not None:
                raise self._error
        finally:
            self._let_go()
            for task in self._tasks:
                task.cancel()
            # If this call is cancelled again, `gather` passes that on and still waits for them.
            await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _pause(self) -> None:
        """Let other tasks run, and wait if there is nothing to do."""
        self._news.clear()
        idle = self._patience and self._ended.empty()
        timer = asyncio.get_running_loop().call_later(self._patience if idle else 0, self._news.set)
        try:
            await self._news.wait()
        finally:
            timer.cancel()

    def _submit(self, executor: Executor, trial: Trial) -> Future[float]:
        def ended(task: asyncio.Task[None]) -> None:
            self._tasks.remove(task)
            future.cancel()  # which does nothing if it has an outcome
            self._news.set()

        future: Future[float] = Future()
        task = asyncio.create_task(self._evaluate(trial.candidate, future))
        self._tasks.add(task)
        task.add_done_callback(ended)
        return future

    async def _evaluate(self, candidate: Any, future: Future[float]) -> None:
        try:
            if not inspect.isawaitable(answer := self._plan.objective(candidate)):
                raise WrongCall("the objective is not async, so use optimize, not optimize_async")
            future.set_result(await answer)
        except (asyncio.CancelledError, GeneratorExit):
            raise
        except BaseException as error:  # from a task, SystemExit would stop the caller's whole loop
            future.set_exception(error)
