"""Lost trials, failing candidates, repeated candidates, and workers that die or hang."""

import errno
import heapq
import itertools
import math
import multiprocessing
import os
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from live_support import PAPER, play, rewards, states, unflushed  # noqa: F401
from study_support import wait_until

import manyarms as ma
from manyarms.live import file_format

forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork.*:DeprecationWarning")


def later_regret(policy, seed, *, at_once=0, share_lost=0, workers=1):
    """Over the 600 results that follow the first 200, after which the losses begin."""
    pay, luck = random.Random(seed), random.Random(-seed - 1)
    bandit = ma.Bandit(policy, candidates=random.Random(seed + 99).random, rng=seed)
    running, now, regret = [], 0, 0
    for told in range(800):
        if told == 200:
            bandit.ask(at_once)
        while len(running) < workers:
            trial = bandit.ask()
            if told < 200 or luck.random() >= share_lost:
                heapq.heappush(running, (now + luck.expovariate(1), trial.id, trial))
        now, _, trial = heapq.heappop(running)
        bandit.tell(trial, pay.random() < trial.candidate)
        regret += (told >= 200) * (1 - trial.candidate)
    return regret


@pytest.mark.parametrize(
    ("policy", "workers"),
    [(ma.KLAIR(), 1), (ma.KLAIR(), 8), (PAPER, 1), (ma.Thompson(), 1)],
    ids=repr,
)
def test_lost_trials_cost_little_regret(policy, workers):
    def total(**losses):
        return sum(later_regret(policy, seed, workers=workers, **losses) for seed in range(16))

    unbroken = total()
    for losses in {"at_once": 16}, {"at_once": 1000}, {"share_lost": 0.1}, {"share_lost": 0.3}:
        assert total(**losses) <= 1.25 * unbroken, losses
    assert total(share_lost=0.6) <= 1.75 * unbroken


@pytest.mark.parametrize("lost", [11, 12, 500])
def test_lost_trials_stay_pending_and_take_late_results(lost):
    bandit = ma.Bandit(candidates=iter([0.2, 0.9, 0.4]))
    for _ in range(1000):
        bandit.tell(trial := bandit.ask(), trial.candidate)
    dead = bandit.ask(lost)
    for _ in range(1000):
        bandit.tell(trial := bandit.ask(), trial.candidate)
    assert [record.arm for record in bandit.history()[-1000:]].count(1) >= 990
    assert [record.id for record in bandit.pending()] == [trial.id for trial in dead]
    for trial in dead:
        bandit.tell(trial, trial.candidate)
    assert sum(arm.pulls for arm in bandit.arms()) == 2000 + lost
    assert bandit.pending() == []


def test_failures_that_are_told_late_still_count_against_their_arms():
    """As on a web page, a click is known at once, and its absence only much later."""

    def regret(seed, delay):
        luck, late = random.Random(seed), []
        bandit = ma.Bandit(candidates=lambda: 0.3 * luck.random())
        lost = 0
        for _ in range(4000):
            trial = bandit.ask()
            lost += 0.3 - trial.candidate
            clicked = luck.random() < trial.candidate
            late.append(None if clicked else trial)
            if clicked:
                bandit.tell(trial, 1)
            if len(late) > delay and (due := late.pop(0)):
                bandit.tell(due, 0)
        return lost

    late, prompt = (sum(regret(seed, delay) for seed in range(30)) for delay in (200, 0))
    assert late < 1.15 * prompt


def test_a_good_candidate_that_is_slow_is_not_starved():
    bandit, running, now = ma.Bandit(candidates=iter([0.2, 0.9, 0.4])), [], 0
    for _ in range(2000):
        while len(running) < 16:
            trial = bandit.ask()
            heapq.heappush(running, (now + (20 if trial.candidate == 0.9 else 1), trial.id, trial))
        now, _, trial = heapq.heappop(running)
        bandit.tell(trial, trial.candidate)
    assert rewards(bandit)[-1000:].count(0.9) > 700


def test_a_slow_candidate_does_not_gather_the_workers():
    bandit, running, now = ma.Bandit(PAPER, candidates=iter(["slow", "a", "b"])), [], 0
    for _ in range(2000):
        while len(running) < 16:
            trial = bandit.ask()
            ends = now + (1e6 if trial.candidate == "slow" else 1 + trial.id % 3)
            heapq.heappush(running, (ends, trial.id, trial))
        now, _, trial = heapq.heappop(running)
        bandit.tell(trial, 0.9)
    assert now < 1e6
    assert bandit.arms()[0].pending <= 12


@pytest.mark.parametrize("way", ["drawn", "added", "after results", "never answered"])
@pytest.mark.parametrize("policy", [ma.KLAIR(), PAPER, ma.FindBest(), ma.Thompson()], ids=repr)
def test_a_failing_candidate_is_set_aside(policy, way):
    bandit, asked = ma.Bandit(policy, candidates=["bad", 0.2, 0.6], rng=1), Counter()
    if way == "added":
        bandit.add("bad")
    if way == "after results":
        bandit.record("bad", successes=3, trials=3)
    for _ in range(1000):
        asked[(trial := bandit.ask()).candidate] += 1
        if trial.candidate != "bad":
            bandit.tell(trial, trial.candidate)
        elif way != "never answered":
            bandit.cancel(trial)
    [bad] = [arm for arm in bandit.arms() if arm.set_aside]
    assert bad.candidate == "bad"
    assert "1 arm set aside" in str(bandit)
    if way == "never answered":
        assert bad.pending == asked["bad"] < 30
    else:
        assert bad.failures == asked["bad"] < 10


@pytest.mark.parametrize("seed", range(5))
def test_a_good_arm_that_fails_now_and_then_keeps_its_place(seed):
    bandit, rng = ma.Bandit(candidates=[0.2, 0.9, 0.4], rng=seed), random.Random(seed)
    for _ in range(2000):
        trial = bandit.ask()
        if trial.candidate == 0.9 and rng.random() < 0.3:
            bandit.cancel(trial)
        else:
            bandit.tell(trial, trial.candidate)
    assert rewards(bandit).count(0.9) > 0.93 * len(rewards(bandit))


def test_a_cancelled_batch_is_one_failure_and_an_outage_passes():
    bandit = ma.Bandit(candidates=iter([0.2, 0.9, 0.4]))

    def told(count):
        for _ in range(count):
            bandit.tell(trial := bandit.ask(), trial.candidate)
        return rewards(bandit)[-count:]

    told(300)
    for trial in bandit.ask(50):
        bandit.cancel(trial)
    assert not any(arm.set_aside for arm in bandit.arms())
    for _ in range(500):
        bandit.cancel(bandit.ask())
    assert all(arm.set_aside for arm in bandit.arms())
    assert told(100).count(0.9) >= 80


def test_resuming_gets_past_a_failing_candidate(tmp_path):
    for _ in range(7):
        try:
            bandit = ma.optimize(lambda c: 1 / c, range(5), 100, storage=tmp_path / "s.db", rng=1)
            break
        except ZeroDivisionError:
            bandit = None
    assert len(rewards(bandit)) == 100


def test_caught_failures_are_logged_and_use_no_budget(caplog):
    def objective(candidate):
        return [1 / candidate, math.nan][candidate == 1]

    bandit = ma.optimize(objective, range(5), 50, catch=(ZeroDivisionError, ValueError), rng=1)
    assert len(rewards(bandit)) == 50
    assert {arm.candidate for arm in bandit.arms() if arm.set_aside} == {0, 1}
    assert caplog.text.count("failed") == states(bandit).count("cancelled") <= 10
    with pytest.raises(ZeroDivisionError):
        ma.optimize(objective, [0], 50, catch=ValueError)


@pytest.mark.parametrize("candidates", [["only"], random.random])
def test_a_search_in_which_all_fails_gives_up(candidates):
    with pytest.raises(KeyError) as caught:
        ma.optimize({}.__getitem__, candidates, 5, catch=[KeyError])
    assert states(caught.value.bandit) == ["cancelled"] * 100
    assert "100 failures in a row" in caught.value.__notes__[0]


def test_equal_candidates_are_one_arm():
    bandit = ma.Bandit()
    assert bandit.add({"a": 0.0, "b": (1,)}) == bandit.add({"b": [1], "a": -0.0}) == 0
    assert bandit.record({"b": [1], "a": 0.0}, 1) == 0
    assert [bandit.add(value) for value in (1, 1.0, True, "1", "-0.0", "0.0")] == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("kind", ["function", "iterator", "attached", "attached late"])
@pytest.mark.parametrize("policy", [ma.KLAIR(), ma.FindBest()], ids=repr)
def test_three_values_make_three_arms(policy, kind):
    rng, calls = random.Random(1), itertools.count()

    def draw():
        next(calls)
        return rng.choice([0.2, 0.9, 0.4])

    source = {
        "function": draw,
        "iterator": iter(draw, None),
    }.get(kind)
    bandit = ma.Bandit(policy, candidates=source)
    for _ in range(2000):
        candidate = (trial := bandit.ask()).candidate or draw()
        if kind == "attached":
            bandit.attach(trial, candidate)
            assert bandit.arms()[trial.arm].candidate == trial.candidate
        bandit.tell(trial, rng.random() < candidate)
        if kind == "attached late":
            bandit.attach(trial, candidate)
    assert sum(arm.pulls for arm in bandit.arms()) == 2000
    assert len(bandit.arms()) == 3
    assert bandit.best().candidate == 0.9
    assert bandit.best().pulls > (1900 if policy == ma.KLAIR() else 600)
    assert next(calls) < {"function": 2200, "iterator": 3100}.get(kind, 100)


@pytest.mark.parametrize("policy", [ma.KLAIR(), ma.UCBV(arms=1), ma.Thompson()], ids=repr)
def test_an_arm_that_proves_to_be_a_repeat_hands_over_all_its_trials(policy, tmp_path):
    bandit = ma.Bandit(policy, storage=tmp_path / "s.db", rng=1)
    bandit.tell(first := bandit.ask(), 1)
    told, pending, cancelled = [trial for trial in bandit.ask(9) if trial.arm == 0][:3]
    bandit.tell(told, 0.5)
    bandit.cancel(cancelled)
    twin = bandit.record("same", 0)
    waiting = bandit.arms()[0].pending
    bandit.attach(first, "same")
    bandit.tell(pending, 0.25)
    for view in bandit, ma.Bandit(storage=tmp_path / "s.db"):
        best = view.best()
        assert (best.arm, best.pulls, best.mean, best.pending) == (twin, 4, 0.4375, waiting - 1)
    assert 0 not in {each.arm for each in [*bandit.ask(20), *bandit.arms(), *bandit.history()]}


def test_a_function_that_has_long_repeated_itself_is_heard_when_it_has_something_new():
    latest = ["old"]
    bandit = ma.Bandit(ma.UCBAIR(growth=1), candidates=lambda: latest[-1])
    play(bandit, 500)
    latest.append("new")
    assert bandit.ask().candidate == "new"


def test_a_seeded_function_goes_on_to_new_values_after_resuming(tmp_path):
    for _ in range(2):
        draw = random.Random(1).random
        bandit = ma.Bandit(ma.UCBAIR(growth=1), candidates=draw, storage=tmp_path / "s.db")
        bandit.ask(150)
    rng = random.Random(1)
    assert [arm.candidate for arm in bandit.arms()] == [rng.random() for _ in range(300)]


def test_expire_after_can_change_for_every_process(tmp_path, monkeypatch):
    first = ma.Bandit(candidates=range(9), storage=tmp_path / "s.db")
    first.ask()
    ma.Bandit(storage=tmp_path / "s.db", expire_after=60)
    for hours in 1, 2:
        monkeypatch.setattr(time, "time", lambda hours=hours: 1e10 + 3600 * hours)
        first.ask()
        ma.Bandit(storage=tmp_path / "s.db", expire_after=math.inf)
    assert states(first) == ["expired", "pending", "pending"]


@pytest.mark.parametrize("threads", [0, 2])
def test_expire_after_frees_optimize_from_a_hung_evaluation(threads):
    release, calls = threading.Event(), itertools.count()

    def objective(candidate):
        return 0.25 if next(calls) == 3 and release.wait(60) else 0.5

    with ThreadPoolExecutor(2) as pool:
        options = {"executor": pool if threads else None, "expire_after": 0.2}
        bandit = ma.optimize(objective, range(99), 10, **options)
        during = rewards(bandit)
        release.set()
    assert set(during) == {0.5}
    assert len(during) >= 10
    wait_until(lambda: 0.25 in rewards(bandit))


def test_optimize_ends_when_every_worker_is_hung():
    release = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        with pytest.raises(TimeoutError, match="all its workers are hung"):
            ma.optimize(lambda c: release.wait(60), range(99), 5, executor=pool, expire_after=0.01)
        release.set()


def share_the_budget(path, barrier, log):
    def objective(candidate):
        with log.open("a") as file:
            file.write(".")
        time.sleep(0.02)
        return random.random()

    barrier.wait(30)
    with ThreadPoolExecutor(3) as pool:
        bandit = ma.optimize(objective, range(99), 40, storage=path, executor=pool)
    assert len(rewards(bandit)) == 40


@forks
def test_processes_that_share_a_budget_spend_exactly_that(tmp_path):
    context = multiprocessing.get_context("fork")
    arguments = tmp_path / "s.db", context.Barrier(4), tmp_path / "calls"
    processes = [context.Process(target=share_the_budget, args=arguments) for _ in range(4)]
    for process in processes:
        process.start()
    for process in processes:
        process.join(60)
    assert [process.exitcode for process in processes] == [0] * 4
    assert (tmp_path / "calls").read_text() == "." * 40


@forks
def test_a_killed_process_gives_up_its_share_of_the_budget(tmp_path):
    def hang():
        os.getpid = lambda: 2**22 + 1  # as in a container, where ids mean nothing to others
        pool = ThreadPoolExecutor(16)
        ma.optimize(lambda c: time.sleep(99), range(99), 16, storage=path, executor=pool)

    bandit = ma.Bandit(storage=(path := tmp_path / "s.db"))
    (process := multiprocessing.get_context("fork").Process(target=hang)).start()
    try:
        wait_until(lambda: len(bandit.pending()) == 16)
        ma.optimize(pytest.fail, range(99), 16, storage=path, timeout=0.2)
        assert len(bandit.pending()) == 16
    finally:
        process.kill()
    ma.optimize(lambda c: 1, range(99), 16, storage=path, timeout=30)
    process.join()
    assert states(bandit) == ["expired"] * 16 + ["told"] * 16
    assert list(tmp_path.iterdir()) == [path]


def test_optimize_waits_for_an_evaluation_that_someone_else_has_closed():
    bandit, calls = ma.Bandit(candidates=range(99)), itertools.count()

    def objective(candidate):
        if next(calls) == 0:
            bandit.cancel(0)
            time.sleep(0.3)
        return 1

    with ThreadPoolExecutor(1) as pool:
        ma.optimize(objective, bandit, 1, executor=pool)
    assert bandit.history()[1].asked_at - bandit.history()[0].asked_at >= 0.3


def test_a_full_disk_loses_no_finished_evaluation(tmp_path, monkeypatch):
    finished, real = [], file_format.Tables.put_events

    def put_events(*arguments):
        if len(finished) >= 20:
            raise OSError(errno.ENOSPC, "database or disk is full")
        real(*arguments)

    def objective(candidate):
        time.sleep(0.005)
        finished.append(reward := random.random())
        return reward

    with monkeypatch.context() as patch, ThreadPoolExecutor(8) as pool:
        patch.setattr(file_format.Tables, "put_events", put_events)
        with pytest.raises(OSError, match="full") as caught:
            ma.optimize(objective, range(99), 99, executor=pool, storage=tmp_path / "s.db")
        assert sorted(rewards(caught.value.bandit)) == sorted(finished)
        unsaved = set(finished) - set(rewards(ma.Bandit(storage=tmp_path / "s.db")))
    assert unsaved
    assert all(repr(reward) in caught.value.__notes__[-1] for reward in unsaved)
    caught.value.bandit.close()
    assert sorted(rewards(ma.Bandit(storage=tmp_path / "s.db"))) == sorted(finished)


def wait_for_file(path):
    wait_until(lambda: os.path.exists(path))  # noqa: PTH110
    return 0.5


def test_ctrl_c_keeps_the_evaluations_that_dask_is_running(tmp_path):
    distributed = pytest.importorskip("distributed")
    bandit = ma.Bandit(candidates=[str(tmp_path / "release")])

    def progress(share):
        if len(bandit.pending()) == 2:
            raise KeyboardInterrupt

    options = {"processes": False, "dashboard_address": None, "host": "127.0.0.1"}
    with distributed.Client(n_workers=1, protocol="tcp://", **options) as client:
        executor = client.get_executor()
        with pytest.raises(KeyboardInterrupt):
            ma.optimize(wait_for_file, bandit, 9, executor=executor, workers=2, progress=progress)
        assert states(bandit) == ["expired"] * 2
        (tmp_path / "release").touch()
        wait_until(lambda: rewards(bandit) == [0.5] * 2)
