"""A whole search in one call."""

import inspect
import math
import os
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sized
from concurrent.futures import Executor
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, TypeVar

from manyarms._util import checks
from manyarms._util.errors import explaining_broken_pools
from manyarms._util.files import PathLike
from manyarms._util.text import counted
from manyarms.live.bandit import Bandit, bandit_for, search_of
from manyarms.live.loop import Loop, Plan, needs_async, note
from manyarms.live.records import Record, Trial
from manyarms.live.search import Search
from manyarms.live.settings import checked
from manyarms.live.source import Candidates
from manyarms.policies.base import Policy
from manyarms.policies.find_best import FindBest
from manyarms.simulation.progress import Progress, ProgressOption

Callback = Callable[[Bandit, Record], object]
Catch = type[Exception] | Iterable[type[Exception]]
_Loop = TypeVar("_Loop", bound=Loop)


def optimize(
    objective: Callable[..., float],
    candidates: Candidates | Bandit,
    budget: float | None = None,
    *,
    examples: Iterable[Any] | int | None = None,
    tolerance: float | None = None,
    confirm: int = 0,
    executor: Executor | None = None,
    workers: int | None = None,
    catch: Catch = (),
    timeout: float | None = None,
    callback: Callback | None = None,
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
    Ctrl-C does not: their trials expire, and take their results if they still come. If the file
    cannot be written, as on a full disk, that bandit holds the finished results and writes them
    with its next call once it can. The error also lists them by trial.

    Parameters
    ----------
    objective
        Takes a candidate and returns one noisy reward. With ``examples``, it takes a candidate and
        an example. For an async one, use `optimize_async`.
    candidates
        As for `Bandit`. Or a bandit that has candidates, to go on with it.
    budget
        Trials that the bandit was told earlier count towards it, so the same call resumes a
        search. Processes that share a file share the budget, and take over the trials of one that
        dies. Failed trials do not count. Only a late result can take a search past its budget.
        None sets no limit. It needs a ``timeout`` or a ``callback``, or else a list of candidates
        with ``examples`` or a ``tolerance``. The policy then plans for no budget, even if the
        search had one before.
    examples
        The fixed examples to score candidates on, as for `Bandit`. The objective gets one of them
        or, if this is a count, its position. The search ends when no candidate has any left.
    tolerance
        The search ends once `Bandit.margin` is at most this, and no evaluation goes to a candidate
        that is already known not to beat the best by more. It may be 0 only with ``examples``. A
        list is first tried whole, and a function or an iterator gives at least 60 candidates.
    confirm
        How many evaluations to keep, at the end of the budget or after the tolerance is met, for
        the candidate that was chosen. They give ``best().confirmed``, and cannot change the choice.
        With ``examples``, they are of those that it has yet to meet, so fewer may be needed. A
        ``timeout`` or a ``callback`` ends these too.
    executor
        Any `concurrent.futures.Executor`. Only the objective runs there. By default, evaluations
        run here, one at a time.
    workers
        How many evaluations the executor is given at once. By default its own number of workers
        or, if it does not say, this machine's number of cores.
    catch
        Exceptions of the objective that only cancel their trial, with a warning in the
        ``manyarms`` log. A reward that is refused counts as one: NaN is a `ValueError`, and None a
        `TypeError`. The search gives up after 100 failures in a row, or ``budget`` if that is more.
    timeout
        Seconds after which no more evaluations start. Those that are running are awaited.
    callback
        Called after each result as ``callback(bandit, record)``. If it returns True, the search
        stops as after ``timeout``.
    progress
        True draws a bar on stderr, and None does so on a terminal or in a notebook. A function is
        called with the share that is spent of the budget or of the ``timeout``, whichever is more.
        With neither, that is 0 until the end.
    policy
        `FindBest` by default, and a stored search keeps its own. `KLAIR` aims at a high total
        reward instead.
    expire_after
        Seconds after which an evaluation is no longer waited for, and another takes its place. It
        is not killed, and a late result still counts. With no executor, each evaluation then runs
        on a thread of its own.
    reward_range, maximize, clip, storage, rng
        As for `Bandit`.

    Returns
    -------
    Bandit
        The search, whose `~Bandit.best` is the answer.

    Raises
    ------
    TypeError
        If the objective or the callback is async.
    ValueError
        If nothing would end the search.
    TimeoutError
        If evaluations that have outlasted ``expire_after`` fill the executor, so that it starts no
        others, or if so many expire in a row that the search gives up, as under ``catch``.

    See Also
    --------
    optimize_async : The same for an async objective.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(1)
    >>> bandit = optimize(lambda chance: rng.random() < chance, rng.random, budget=3000, rng=1)
    >>> bandit.best().candidate > 0.8
    True

    Which divisor goes into most of these numbers? It stops once it is sure to within 0.01.

    >>> bandit = optimize(
    ...     lambda divisor, number: number % divisor == 0,
    ...     [2, 3, 5, 7], examples=range(1, 1001), tolerance=0.01, rng=1,
    ... )
    >>> bandit.best().candidate, bandit.margin() <= 0.01, len(bandit.history()) < 1000
    (2, True, True)
    """
    workers = _workers(executor, workers)
    if _is_async(objective) or _is_async(callback):
        raise needs_async("objective" if _is_async(objective) else "callback")
    with _prepared(Loop, **locals()) as (bandit, loop), explaining_broken_pools():
        loop.run()
    return bandit


async def optimize_async(
    objective: Callable[..., Awaitable[float]],
    candidates: Candidates | Bandit,
    budget: float | None = None,
    *,
    examples: Iterable[Any] | int | None = None,
    tolerance: float | None = None,
    confirm: int = 0,
    workers: int = 32,
    catch: Catch = (),
    timeout: float | None = None,
    callback: Callback | None = None,
    progress: ProgressOption = None,
    policy: Policy | None = None,
    reward_range: tuple[float, float] | None = None,
    maximize: bool | None = None,
    clip: bool | None = None,
    storage: PathLike | None = None,
    expire_after: float | None = None,
    rng: Any = None,
) -> Bandit:
    """Look for the best candidate as `optimize` does, with an async objective.

    Each evaluation is a task on the caller's asyncio loop, and none outlives the call. Drawing a
    candidate and writing to ``storage`` also happen on that loop, and hold it up while they last.

    An error waits for the evaluations that are running. Cancelling the call cancels them and their
    trials, and waits for them to clean up. Either way every finished result is kept, and the
    exception has the bandit as its ``bandit`` attribute. `asyncio.timeout` raises another exception
    in its place, and so does `asyncio.run` after Ctrl-C. The first is then its ``__context__``.

    Parameters
    ----------
    objective
        Takes a candidate, or that and an example, and returns an awaitable that gives one reward.
    candidates, budget, examples, tolerance, confirm
        As for `optimize`.
    workers
        How many evaluations are awaited at once.
    callback
        As for `optimize`, but plain or async. While it is awaited, evaluations run on, and no new
        one starts.
    expire_after
        Seconds after which an evaluation is no longer waited for, and another takes its place. Its
        result still counts if it comes before the search ends. Its task is cancelled then.
    catch, timeout, progress, policy, reward_range, maximize, clip, storage, rng
        As for `optimize`.

    Returns
    -------
    Bandit
        The search, whose `~Bandit.best` is the answer.

    Raises
    ------
    TypeError
        If the objective returns something that cannot be awaited.
    ValueError
        If nothing would end the search.
    TimeoutError
        If so many evaluations in a row outlast ``expire_after`` that the search gives up.

    Examples
    --------
    >>> import asyncio
    >>> async def score(prompt):
    ...     await asyncio.sleep(0.001)
    ...     return len(prompt)
    >>> prompts = ["Answer.", "Think, and then answer.", "Be brief."]
    >>> asyncio.run(optimize_async(score, prompts, budget=30, workers=4)).best().candidate
    'Think, and then answer.'
    """
    arguments = dict(locals())
    from manyarms.live.async_loop import AsyncLoop  # asyncio is slow to import

    with _prepared(AsyncLoop, **arguments) as (bandit, loop):
        await loop.run_async()
    return bandit


@contextmanager
def _prepared(
    kind: type[_Loop],
    *,
    objective: Callable[..., Any],
    candidates: Candidates | Bandit,
    budget: float | None,
    tolerance: float | None,
    confirm: int,
    executor: Executor | None = None,
    workers: int,
    catch: Catch,
    timeout: float | None,
    callback: Callback | None,
    progress: ProgressOption,
    storage: PathLike | None,
    **settings: Any,
) -> Iterator[tuple[Bandit, _Loop]]:
    """Check a call's arguments and open its search. An error in the block carries the bandit."""
    if not callable(objective):
        raise TypeError(f"objective must be a function of a candidate, not {objective!r:.60}")
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be a function of (bandit, record), not {callback!r:.60}")
    if _is_async(candidates) or _is_async(progress):
        raise TypeError("candidates and progress cannot be async functions")

    def after_result(trial: Trial) -> object:
        assert callback is not None
        return callback(bandit, search.history(trial.id, trial.id + 1)[0])

    plan = Plan(
        objective,
        None if budget is None else checks.count("budget", budget),
        checks.optional_number("tolerance", tolerance, at_least=0),
        checks.count("confirm", confirm, at_least=0),
        executor,
        checks.count("workers", workers),
        _exceptions(catch),
        math.inf if timeout is None else checks.number("timeout", timeout, at_least=0),
        None if callback is None else after_result,
    )
    _check_ending(plan, candidates, settings["examples"] is not None)
    with Progress(progress, "optimize") as report:
        bandit = _bandit(candidates, storage, settings)
        search = search_of(bandit)
        if search.settings.examples_digest and search.examples is None:
            bandit.close()
            raise ValueError("this search was made with a sequence of examples: give them again")
        try:
            with bandit, ExitStack() as this_call:
                with search.store.transaction() as journal:
                    owner = search.store.new_owner(until=this_call)
                    journal.set_budget(plan.search_budget or 0)
                yield bandit, kind(search, plan, owner, report)
        except BaseException as error:
            vars(error)["bandit"] = bandit
            note(error, _what_is_kept(search.store.unsaved))
            raise


def _check_ending(plan: Plan, candidates: Candidates | Bandit, has_examples: bool) -> None:
    listed = isinstance(candidates, Sized)
    if isinstance(candidates, Bandit):
        search = search_of(candidates)
        listed = search.source is not None and search.source.listed
        has_examples = search.settings.examples is not None
    if plan.tolerance == 0 and not has_examples:
        raise ValueError("tolerance must be above 0, since without examples no mean is ever exact")
    if plan.budget is not None:
        if plan.confirm >= plan.budget:
            raise ValueError(f"confirm must be less than the budget, not {plan.confirm:,}")
        return
    ends_itself = has_examples or plan.tolerance is not None
    if plan.confirm and not (ends_itself and listed):
        raise ValueError("confirm needs a budget, or a list and a tolerance, to say when it begins")
    if plan.timeout == math.inf and plan.after_result is None and not (ends_itself and listed):
        more = ", since new candidates may keep coming. Or give them as a list" * ends_itself
        raise ValueError(
            "nothing would end this search: give it a budget, a timeout, or a callback that "
            f"returns True{more}"
        )


def _is_async(function: object) -> bool:
    while isinstance(function, partial):
        function = function.func
    return callable(function) and any(
        map(inspect.iscoroutinefunction, (function, type(function).__call__))
    )


def _bandit(
    candidates: Candidates | Bandit | None, storage: PathLike | None, settings: dict[str, Any]
) -> Bandit:
    if (search_of(candidates).source if isinstance(candidates, Bandit) else candidates) is None:
        raise TypeError("optimize needs candidates: an iterable or a function, or [] for no more")
    if not isinstance(candidates, Bandit):
        return bandit_for(Search(checked(**settings), candidates, storage, FindBest()))
    given = checked(examples=settings.pop("examples"))
    for name, value in (settings | {"storage": storage}).items():
        if value is not None:
            raise ValueError(f"{name} cannot go with a bandit, which has its own settings")
    if given:
        search = search_of(candidates)
        search.settings.refuse_conflicts(given, "the bandit")
        if search.examples is not None and search.examples.differ_from(given["examples"]):
            raise ValueError("the bandit has other examples, or the same ones in another order")
        search.examples = given["examples"]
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
        return getattr(executor, "_max_workers", None) or os.cpu_count() or 1
    return workers


def _exceptions(catch: Any) -> tuple[type[Exception], ...]:
    kinds = tuple(catch) if isinstance(catch, Iterable) else (catch,)
    if not all(isinstance(kind, type) and issubclass(kind, Exception) for kind in kinds):
        raise TypeError(
            f"catch must be subclasses of Exception, such as (ValueError,), not {catch!r:.60}"
        )
    return kinds
