"""The loop, with and without an executor."""

import itertools
import multiprocessing
import os
import random
import signal
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from live_support import PAPER, noise, rewards, state, states, unflushed  # noqa: F401
from study_support import wait_until

import manyarms as ma
from manyarms.live.search import Search


def failing(calls, outcome):
    """Pays 0.5, except in call number ``calls``, counted from 0."""
    counter = itertools.count()
    return lambda candidate: outcome() if next(counter) == calls else 0.5


def interrupt():
    raise KeyboardInterrupt


def test_it_is_the_plain_loop():
    rng, shares = random.Random(1), []
    settings = {"policy": PAPER, "reward_range": (0, 2), "maximize": False}
    ours = ma.optimize(
        lambda x: x + rng.random(), rng.random, 1e2, progress=shares.append, **settings
    )
    rng.seed(1)
    plain = ma.Bandit(candidates=rng.random, **settings)
    for _ in range(100):
        plain.tell(trial := plain.ask(), trial.candidate + rng.random())
    assert state(ours) == state(plain)
    assert shares == sorted(shares)
    assert set(shares) == {told / 100 for told in range(101)}


def test_it_draws_a_bar(capsys):
    ma.optimize(float, [1], 3, progress=True)
    assert "100.0%" in capsys.readouterr().err


@pytest.mark.parametrize("threads", [0, 1])
@pytest.mark.parametrize(
    ("outcome", "error"),
    [
        (lambda: 1 / 0, ZeroDivisionError),
        (lambda: next(iter([])), StopIteration),
        (lambda: None, TypeError),
        (lambda: 1e999, ValueError),
        (interrupt, KeyboardInterrupt),
        (sys.exit, SystemExit),
    ],
)
def test_a_failure_keeps_finished_work_and_can_be_resumed(outcome, error, threads):
    objective = failing(7, outcome)
    with ThreadPoolExecutor(1) as pool, pytest.raises(error) as caught:
        ma.optimize(objective, range(99), 20, executor=pool if threads else None)
    bandit = caught.value.bandit
    assert states(bandit) == ["told"] * 7 + ["cancelled"]
    assert ma.optimize(objective, bandit, 20) is bandit
    assert rewards(bandit) == [0.5] * 20


def test_the_same_call_resumes_a_stored_search(tmp_path):
    objective = failing(7, interrupt)
    options = {"policy": PAPER, "storage": tmp_path / "s.db"}
    with pytest.raises(KeyboardInterrupt):
        ma.optimize(objective, iter("abcdefg"), 20, **options)
    for _ in range(2):
        bandit = ma.optimize(objective, iter("abcdefg"), 20, **options)
        assert [file.name for file in tmp_path.iterdir()] == ["s.db"]
        assert len(rewards(bandit)) == 20
        assert [arm.candidate for arm in bandit.arms()] == list("abcde")
        bandit.close()


def test_an_executor_is_kept_full_and_no_fuller():
    together, pending = threading.Barrier(3), []
    bandit = ma.Bandit(candidates=range(99))

    def objective(candidate):
        pending.append(states(bandit).count("pending"))
        together.wait(30)
        return 1

    with ThreadPoolExecutor(3) as pool:
        ma.optimize(objective, bandit, 30, executor=pool)
    assert max(pending) == 3
    assert states(bandit) == ["told"] * 30


@pytest.mark.parametrize("culprit", ["objective", "candidates"])
def test_an_error_waits_for_running_evaluations(culprit):
    failed = threading.Event()

    def fail():
        threading.Timer(0.05, failed.set).start()
        raise KeyError(culprit)

    def objective(candidate):
        return fail() if candidate == 2 else failed.wait(30)

    items = (fail() if (n, culprit) == (2, "candidates") else n for n in range(3))
    with ThreadPoolExecutor(3) as pool:
        with pytest.raises(KeyError, match=culprit) as caught:
            ma.optimize(objective, items, 9, executor=pool, policy=ma.UCBV(arms=3))
        assert rewards(caught.value.bandit) == [1, 1]
    assert "pending" not in states(caught.value.bandit)


@pytest.fixture
def sigint():
    """Ctrl-C raises, even where the tests were started with it ignored."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, previous) is signal.default_int_handler


def test_ctrl_c_inside_submit_loses_no_evaluation(sigint):
    class Interrupted(ThreadPoolExecutor):
        def submit(self, *call):
            future = super().submit(*call)
            future.result()
            signal.raise_signal(signal.SIGINT)
            return future

    with Interrupted(1) as pool, pytest.raises(KeyboardInterrupt) as caught:
        ma.optimize(float, [0.5], 9, executor=pool)
    assert rewards(caught.value.bandit) == [0.5]


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_ctrl_c_does_not_wait_and_late_results_still_count(sigint):
    release, bandit = threading.Event(), ma.Bandit(ma.UCBV(arms=9), candidates=iter(range(9)))
    full = threading.Event()

    def objective(candidate):
        if candidate == 1:
            assert full.wait(30)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            release.wait(30)
        return 1

    def progress(share):
        if len(bandit.history()) == 3:
            full.set()

    with ThreadPoolExecutor(1) as pool:
        with pytest.raises(KeyboardInterrupt):
            ma.optimize(objective, bandit, 9, executor=pool, workers=2, progress=progress)
        during = states(bandit)
        release.set()
    assert during == ["told", "expired", "cancelled"]
    assert states(bandit) == ["told", "told", "cancelled"]


def test_an_executor_that_is_shut_down_ends_the_search():
    pool, bandit = ThreadPoolExecutor(1), ma.Bandit(candidates=range(9))

    def objective(candidate):
        wait_until(lambda: len(bandit.history()) >= 3)
        pool.shutdown(wait=False, cancel_futures=True)
        return 1

    with pytest.raises(RuntimeError, match=r"cancelled|shutdown"):
        ma.optimize(objective, bandit, 9, executor=pool, workers=3)
    assert rewards(bandit) == [1]
    assert "pending" not in states(bandit)


def test_worker_processes(tmp_path):
    method = "fork" if hasattr(os, "fork") else "spawn"
    with ProcessPoolExecutor(2, multiprocessing.get_context(method)) as pool:
        bandit = ma.optimize(noise, range(99), 40, executor=pool, storage=tmp_path / "s.db")
        returned = pool.submit(ma.optimize, noise, range(99), 10).result()
    assert len(set(rewards(bandit))) == 40
    assert len(rewards(returned)) == 10


def test_dask_evaluates_a_repeated_candidate_afresh():
    distributed = pytest.importorskip("distributed")
    options = {"processes": False, "dashboard_address": None, "host": "127.0.0.1"}
    with distributed.Client(n_workers=1, protocol="tcp://", **options) as client:
        bandit = ma.optimize(noise, ["only"], 8, executor=client.get_executor(), workers=4)
    assert len(set(rewards(bandit))) == 8


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"objective": 3}, "objective"),
        ({"candidates": None}, "needs candidates"),
        ({"candidates": ma.Bandit()}, "needs candidates"),
        ({"candidates": ma.Bandit(candidates=[1])}, "storage cannot go with a bandit"),
        ({"budget": 0}, "budget"),
        ({"budget": True}, "budget"),
        ({"budget": None}, "nothing would end this search"),
        ({"executor": 4}, "executor"),
        ({"workers": 4}, "workers needs an executor"),
        ({"progress": "yes"}, "progress"),
        ({"catch": (KeyboardInterrupt,)}, "catch must be"),
        ({"catch": "ValueError"}, "catch must be"),
        ({"timeout": -1}, "timeout"),
        ({"callback": 3}, "callback"),
        ({"clip": True, "maximize": False}, "clip=True needs a reward_range"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(changes, message, tmp_path):
    good = {"objective": pytest.fail, "candidates": [1], "budget": 3, "storage": tmp_path / "s.db"}
    with pytest.raises((TypeError, ValueError), match=message):
        ma.optimize(**good | changes)
    assert not list(tmp_path.iterdir())


def test_ctrl_c_between_an_ask_and_its_evaluation_leaves_nothing_pending(monkeypatch):
    def ask(*arguments, real=Search.ask):
        real(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(Search, "ask", ask)
    with pytest.raises(KeyboardInterrupt) as caught:
        ma.optimize(float, [1], 9)
    assert states(caught.value.bandit) == ["expired"]
    assert caught.value.bandit.arms()[0].failures == 0


@pytest.mark.parametrize("stored", [None, 50])
def test_with_no_budget_the_policy_gets_none(stored, tmp_path):
    def arms(bandit, stop_at):
        rng = random.Random(1)
        for _ in range(stop_at):
            bandit.tell(trial := bandit.ask(), rng.gauss(trial.candidate, 200))
        return [record.arm for record in bandit.history()]

    def fresh(**settings):
        return ma.Bandit(ma.FindBest(), candidates=range(999), rng=1, **settings)

    rng, shares = random.Random(1), []
    bandit = fresh(storage=tmp_path / "s.db", budget=stored)
    ma.optimize(
        lambda c: rng.gauss(c, 200),
        bandit,
        callback=lambda bandit, record: record.id == 199,
        progress=shares.append,
    )
    ours = arms(ma.Bandit(storage=tmp_path / "s.db"), 0)
    assert ours == arms(fresh(), 200) != arms(fresh(budget=50), 200)
    assert set(shares[:-1]) == {0}
    assert shares[-1] == 1


@pytest.mark.parametrize("budget", [None, 1000])
def test_progress_follows_the_clock_if_that_ends_the_search(budget, monkeypatch):
    now, shares = [0], []
    monkeypatch.setattr(time, "monotonic", lambda: now[0])

    def objective(candidate):
        now[0] += 10
        return 1

    bandit = ma.optimize(objective, range(99), budget, timeout=40, progress=shares.append)
    assert states(bandit) == ["told"] * 4
    assert sorted(set(shares)) == [0, 0.25, 0.5, 0.75, 1]


def test_a_bar_with_no_end_counts_the_results(capsys):
    def report(bandit, record):
        time.sleep(0.11)
        return 1 / (1 - record.id)

    with pytest.raises(ZeroDivisionError):
        ma.optimize(float, [1], callback=report, progress=True)
    assert "1 result" in capsys.readouterr().err


def test_with_no_budget_failures_still_end_the_search():
    with pytest.raises(ZeroDivisionError, match="100 failures in a row"):
        ma.optimize(lambda c: 1 / 0, range(999), timeout=600, catch=ZeroDivisionError)
