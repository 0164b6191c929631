"""A whole search in one call."""

import math
import os
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from contextlib import ExitStack
from typing import Any

import numpy as np

from manyarms._util import checks
from manyarms._util.files import PathLike
from manyarms._util.text import counted
from manyarms.live.bandit import Bandit, bandit_for, search_of
from manyarms.live.loop import Loop, Objective, Plan, note
from manyarms.live.records import Record, Trial
from manyarms.live.search import Search
from manyarms.live.settings import checked
from manyarms.live.source import Candidates
from manyarms.policies.base import Policy
from manyarms.policies.find_best import FindBest
from manyarms.simulation.progress import Progress, ProgressOption


def optimize(
    objective: Objective,
    candidates: Candidates | Bandit,
    budget: float,
    *,
    executor: Executor | None = None,
    workers: int | None = None,
    catch: type[Exception] | Iterable[type[Exception]] = (),
    timeout: float | None = None,
    callback: Callable[[Bandit, Record], object] | None = None,
    progress: ProgressOption = None,
    policy: Policy | None = None,
    reward_range: tuple[float, float] | None = None,
    maximize: bool | None = None,
    clip: bool | None = None,
    storage: PathLike | None = None,
    expire_after: float | None = None,
    rng: Any = None,
) -> Bandit:
    """Look for the best candidate with ``budget`` evaluations, and return the bandit.

    After an error or Ctrl-C, every finished result is kept, and the exception is raised with the
    bandit as its ``bandit`` attribute. An error waits for the evaluations that are running.
    Ctrl-C does not: their trials expire, and take their results if they still come.

    Parameters
    ----------
    objective
        Takes a candidate and returns one noisy reward.
    candidates
        As for `Bandit`. Or a bandit that has candidates, to go on with it.
    budget
        Trials that the bandit was told earlier count towards it, so the same call resumes a
        search, and processes that share a file share the budget. Failed trials do not count.
    executor
        Any `concurrent.futures.Executor`. By default, evaluations run here, one at a time.
    workers
        How many evaluations the executor is given at once. By default its own number of workers
        or, if it does not say, this machine's number of cores.
    catch
        Exceptions of the objective that only cancel their trial, with a warning in the log. The
        search gives up after 100 failures in a row, or ``budget`` if that is more.
    timeout
        Seconds after which no more evaluations start. Those that are running are awaited.
    callback
        Called after each result as ``callback(bandit, record)``. If it returns True, the search
        stops as after ``timeout``.
    progress
        True draws a bar on stderr, and None does so on a terminal. A function is called with the
        share of the budget that is spent.
    policy
        `FindBest` by default, and a stored search keeps its own. `KLAIR` aims at a high total
        reward instead.
    expire_after
        Seconds after which an evaluation is no longer waited for. With no executor, each then runs
        on a thread of its own.
    reward_range, maximize, clip, storage, rng
        As for `Bandit`.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(1)
    >>> bandit = optimize(lambda chance: rng.random() < chance, rng.random, budget=3000, rng=1)
    >>> bandit.best().candidate > 0.8
    True
    """
    if not callable(objective):
        raise TypeError(f"objective must be a function of a candidate, not {objective!r:.60}")
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be a function of (bandit, record), not {callback!r:.60}")

    def after_result(trial: Trial) -> bool:
        assert callback is not None
        answer = callback(bandit, search.history(trial.id, trial.id + 1)[0])
        # Not any true value: a callback that ends in file.write() returns a number.
        return isinstance(answer, bool | np.bool_) and bool(answer)

    plan = Plan(
        objective,
        checks.count("budget", budget),
        executor,
        _workers(executor, workers),
        _exceptions(catch),
        math.inf if timeout is None else checks.number("timeout", timeout, at_least=0),
        None if callback is None else after_result,
    )
    settings = {
        "policy": policy,
        "reward_range": reward_range,
        "maximize": maximize,
        "clip": clip,
        "expire_after": expire_after,
        "rng": rng,
    }
    with Progress(progress, "optimize") as report:
        bandit = _bandit(candidates, storage, settings)
        search = search_of(bandit)
        try:
            with bandit, ExitStack() as this_call:
                with search.store.transaction() as journal:
                    owner = search.store.new_owner(until=this_call)
                    journal.set_budget(plan.budget)
                Loop(search, plan, owner).run(report)
        except BaseException as error:
            vars(error)["bandit"] = bandit
            note(error, _what_is_kept(search.store.unsaved))
            raise
    return bandit


def _bandit(
    candidates: Candidates | Bandit | None, storage: PathLike | None, settings: dict[str, Any]
) -> Bandit:
    if (search_of(candidates).source if isinstance(candidates, Bandit) else candidates) is None:
        raise TypeError("optimize needs candidates: an iterable or a function, or [] for no more")
    if not isinstance(candidates, Bandit):
        return bandit_for(Search(checked(**settings), candidates, storage, FindBest()))
    for name, value in (settings | {"storage": storage}).items():
        if value is not None:
            raise ValueError(f"{name} cannot go with a bandit, which has its own settings")
    return candidates


def _what_is_kept(unsaved: dict[int, float]) -> str:
    if not unsaved:
        return "The finished results are kept in this exception's .bandit."
    return (
        f"{counted(len(unsaved), 'finished result')} could not be written to the file. This "
        "exception's .bandit holds them, and writes them with its next call once it can. If this "
        f"program ends first, tell them yourself. By trial, they are {unsaved}."
    )


def _workers(executor: Executor | None, workers: int | None) -> int:
    if executor is None:
        if workers is not None:
            raise ValueError("workers needs an executor, such as ThreadPoolExecutor(workers)")
        return 1
    if not isinstance(executor, Executor):
        raise TypeError(f"executor must be a concurrent.futures.Executor, not {executor!r:.60}")
    if workers is None:
        workers = getattr(executor, "_max_workers", None) or os.cpu_count() or 1
    return checks.count("workers", workers)


def _exceptions(catch: Any) -> tuple[type[Exception], ...]:
    kinds = tuple(catch) if isinstance(catch, Iterable) else (catch,)
    if not all(isinstance(kind, type) and issubclass(kind, Exception) for kind in kinds):
        raise TypeError(
            f"catch must be subclasses of Exception, such as (ValueError,), not {catch!r:.60}"
        )
    return kinds
