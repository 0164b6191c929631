"""``optimize_async``, and what ``optimize`` does with async functions."""

import asyncio
import gc
import itertools
import random
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial, wraps

import pytest
from live_support import rewards, state, states, unflushed  # noqa: F401

import manyarms as ma

pytestmark = pytest.mark.filterwarnings("error")  # such as for a coroutine that is never awaited


def on_a_loop(test):
    """Runs an async test, which must leave no task behind."""

    async def main(**arguments):
        async with asyncio.timeout(30):
            await test(**arguments)
        assert asyncio.all_tasks() == {asyncio.current_task()}

    @wraps(test)
    def run(**arguments):
        asyncio.run(main(**arguments))
        gc.collect(1)

    return run


async def half(*_):
    await asyncio.sleep(0)
    return 0.5


class Half:
    async def __call__(self, *_):
        return 0.5


def hides_half(*_):
    return half()


ASYNC = [half, partial(half, 1), Half(), partial(Half(), 1), Half().__call__]


@on_a_loop
async def test_one_worker_makes_the_search_of_optimize(tmp_path):
    rng = random.Random(1)

    async def objective(candidate):
        return rng.gauss(candidate, 30)

    ours = await ma.optimize_async(
        objective, range(99), 150, workers=1, rng=1, storage=tmp_path / "s.db"
    )
    rng.seed(1)
    plain = ma.optimize(lambda c: rng.gauss(c, 30), range(99), 150, rng=1)
    assert state(ours) == state(plain) == state(ma.Bandit(storage=tmp_path / "s.db"))
    assert [file.name for file in tmp_path.iterdir()] == ["s.db"]


@on_a_loop
async def test_the_workers_are_kept_busy_on_the_callers_loop():
    together, loop, pending = asyncio.Barrier(32), asyncio.get_running_loop(), []
    bandit = ma.Bandit(candidates=range(99))

    async def objective(candidate):
        pending.append(len(bandit.pending()))
        await together.wait()
        return asyncio.get_running_loop() is loop

    await ma.optimize_async(objective, bandit, 96)
    assert max(pending) == 32
    assert rewards(bandit) == [1] * 96


@pytest.mark.parametrize("objective", [*ASYNC, hides_half])
@pytest.mark.parametrize("waits", [True, False])
@on_a_loop
async def test_a_callback_is_plain_or_async(objective, waits):
    seen = []

    def report(bandit, record):
        seen.append(record)
        return len(seen) == 7

    async def slow_report(bandit, record):
        await asyncio.sleep(0.001)
        return report(bandit, record)

    callback = slow_report if waits else report
    bandit = await ma.optimize_async(objective, range(99), workers=3, callback=callback)
    assert bandit.history() == seen
    assert 7 <= len(seen) <= 9


@pytest.mark.parametrize("culprit", ["objective", "callback", "reward"])
@on_a_loop
async def test_an_error_waits_for_running_evaluations(culprit):
    calls, together = itertools.count(), asyncio.Barrier(3)

    async def objective(candidate):
        first = next(calls) == 0
        await together.wait()
        await asyncio.sleep(0 if first else 0.02)
        return {"objective": int, "callback": len, "reward": str}[culprit]("x") if first else 1

    async def report(bandit, record):
        raise ValueError

    with pytest.raises((ValueError, TypeError)) as caught:
        await ma.optimize_async(objective, range(9), 9, workers=3, callback=report)
    first = "told" if culprit == "callback" else "cancelled"
    assert states(caught.value.bandit) == [first, "told", "told"]


@on_a_loop
async def test_catch_timeout_and_exit():
    async def objective(candidate):
        return 1 / (candidate % 2)

    bandit = await ma.optimize_async(objective, range(99), 50, catch=ZeroDivisionError, rng=1)
    assert rewards(bandit) == [1] * 50
    assert set(states(await ma.optimize_async(half, range(99), timeout=0.05))) == {"told"}

    async def leave(candidate):
        sys.exit()

    with pytest.raises(SystemExit) as caught:
        await ma.optimize_async(leave, [1], 5, workers=1)
    assert states(caught.value.bandit) == ["cancelled"]


@on_a_loop
async def test_an_objective_that_is_cancelled_by_another_ends_the_search():
    async def objective(candidate):
        raise asyncio.CancelledError

    with pytest.raises(RuntimeError, match="cancelled an evaluation"):
        await ma.optimize_async(objective, [1], 5, catch=Exception)


@on_a_loop
async def test_an_expired_evaluation_counts_if_it_ends_and_is_cancelled_if_not():
    calls, replaced = itertools.count(), asyncio.Event()

    async def objective(candidate):
        if (call := next(calls)) < 2:
            await (replaced.wait() if call else asyncio.Future())
        replaced.set()
        return 1

    bandit = await ma.optimize_async(objective, range(9), 4, workers=2, expire_after=0.05)
    assert states(bandit)[:2] == ["cancelled", "told"]


@pytest.mark.parametrize("twice", [False, True])
@on_a_loop
async def test_cancelling_at_any_moment_loses_nothing_and_leaves_nothing(twice, tmp_path):
    async def objective(candidate):
        try:
            for _ in range(rng.randrange(20)):
                await asyncio.sleep(0)
        except asyncio.CancelledError:
            await asyncio.sleep(0)  # cleaning up takes time, and may end in a result
            if rng.random() < 0.5:
                raise
        finished.append(rng.random())
        return finished[-1]

    for moment in range(1, 80):
        rng, finished, path = random.Random(moment), [], tmp_path / f"{moment}.db"
        search = asyncio.create_task(
            ma.optimize_async(objective, range(99), 999, workers=4, callback=half, storage=path)
        )
        for _ in range(moment):
            await asyncio.sleep(0)
        search.cancel()
        if twice:
            await asyncio.sleep(0)
            search.cancel()
        with pytest.raises(asyncio.CancelledError) as caught:
            await search
        assert asyncio.all_tasks() == {asyncio.current_task()}
        stored = ma.Bandit(storage=path)
        assert state(caught.value.bandit) == state(stored)
        assert sorted(rewards(stored)) == sorted(finished)
        assert set(states(stored)) <= {"told", "cancelled"}
        assert not any(arm.failures for arm in stored.arms())


@on_a_loop
async def test_cancelling_does_not_hide_an_error_that_was_waiting():
    async def objective(candidate):
        await asyncio.sleep(600 if candidate == 0 else 0)
        raise KeyError

    with pytest.raises(TimeoutError) as caught:
        async with asyncio.timeout(0.1):
            await ma.optimize_async(objective, iter(range(9)), 9, workers=2)
    cancelled = caught.value.__context__
    assert states(cancelled.bandit) == ["cancelled"] * 2
    assert isinstance(cancelled.__context__, KeyError)


@on_a_loop
async def test_a_plain_objective_is_refused_whatever_is_caught():
    with pytest.raises(TypeError, match="not async, so use optimize") as caught:
        await ma.optimize_async(float, [1], 9, catch=Exception)
    assert caught.value.bandit.arms()[0].failures == 0


@pytest.mark.parametrize("function", ASYNC)
@pytest.mark.parametrize("name", ["objective", "callback", "candidates", "progress"])
def test_optimize_refuses_an_async_function_before_any_work(name, function, tmp_path):
    good = {"objective": pytest.fail, "candidates": [1], "budget": 3, "storage": tmp_path / "s.db"}
    with pytest.raises(
        TypeError, match=rf"{name} is async.*optimize_async|{name}.*cannot be async"
    ):
        ma.optimize(**good | {name: function})
    assert not list(tmp_path.iterdir())


@pytest.mark.filterwarnings("ignore:.*use of fork.*:DeprecationWarning")
@pytest.mark.parametrize("kind", [ThreadPoolExecutor, ProcessPoolExecutor, None])
@pytest.mark.parametrize("name", ["objective", "callback"])
def test_optimize_refuses_a_function_that_returns_a_coroutine(name, kind):
    pool = kind and kind(1)
    good = {"objective": float, "candidates": [1], "budget": 3, "catch": Exception}
    with pytest.raises(TypeError, match=f"{name} is async.*optimize_async") as caught:
        ma.optimize(**good | {name: hides_half}, executor=pool)
    assert states(caught.value.bandit) == ["told" if name == "callback" else "cancelled"]
    assert caught.value.bandit.arms()[0].failures == 0
    if pool:
        pool.shutdown()
