"""An ask and a tell cost microseconds however long the search, and its file reopens quickly."""

import contextlib
import itertools
import json
import os
import random
import sqlite3
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import manyarms as ma
from manyarms.live.bandit import search_of

SMALL, LARGE = 10**3, 10**6
WINDOW, ROUNDS = 500, 40
POLICIES = {"KLAIR": ma.KLAIR(), "UCBAIR": ma.UCBAIR(beta=1)}


def candidates():
    return ({"rate": 0.001 * number, "depth": 3} for number in itertools.count())


def play(bandit, rewards):
    return [bandit.tell(trial := bandit.ask(), reward) or trial.arm for reward in rewards]


class Replay:
    """A bandit on a trace's rewards, so that every choice that is timed is also checked."""

    def __init__(self, run, results, storage=None):
        self.run, self.done = run, 0
        self.bandit = ma.Bandit(run.policy, candidates=candidates(), storage=storage)
        self.advance(results)

    def advance(self, rounds=WINDOW, clock=time.process_time):
        """Seconds for each ask and tell."""
        window = slice(self.done, self.done + rounds)
        rewards = self.run.reward[window].tolist()
        start = clock()
        arms = play(self.bandit, rewards)
        seconds = clock() - start
        assert arms == self.run.arm[window].tolist()
        self.done += rounds
        return seconds / rounds


@pytest.fixture(scope="module", params=POLICIES)
def late(request):
    horizon = LARGE + 2 * WINDOW * ROUNDS
    return Replay(ma.trace(POLICIES[request.param], ma.PowerReservoir(1), horizon, rng=1), LARGE)


@pytest.mark.benchmark(group="reopen a million results")
def test_reopening(benchmark, report, late, tmp_path):
    # One transaction writes the same rows as a million would.
    with ma.Bandit(late.run.policy, storage=tmp_path / "search.db") as stored:
        played, empty = search_of(late.bandit).store, search_of(stored).store
        with played.reading() as source, empty.transaction() as journal:
            journal.follow(source, source.event_count())

    def reopen():
        bandit = ma.Bandit(candidates=candidates(), storage=tmp_path / "search.db")
        return bandit, bandit.best()

    bandit, best = benchmark.pedantic(reopen, rounds=3)
    assert best.pulls == np.count_nonzero(late.run.arm[: late.done] == best.arm)
    following = slice(late.done, late.done + 100)
    assert play(bandit, late.run.reward[following]) == late.run.arm[following].tolist()

    with contextlib.closing(sqlite3.connect(tmp_path / "rows.db")) as plain:
        with plain:
            plain.execute("CREATE TABLE results (arm, reward)")
            rows = zip(late.run.arm[:LARGE].tolist(), late.run.reward.tolist(), strict=False)
            plain.executemany("INSERT INTO results VALUES (?, ?)", rows)
        start = time.perf_counter()
        assert len(plain.execute("SELECT * FROM results").fetchall()) == LARGE
        baseline = time.perf_counter() - start
    ours, size = benchmark.stats["min"], (tmp_path / "search.db").stat().st_size
    report(
        f"{late.run.policy!r}: {size / 1e6:.0f} MB reopen in {ours:.2f} s (target: about 1); "
        f"fetching one plain row for each result takes {baseline:.2f} s"
    )
    assert ours < 2 * baseline


@pytest.mark.benchmark(group=f"{WINDOW} asks and tells in memory, after a million")
def test_in_memory(benchmark, report, late):
    small, large = [], []

    def set_up():  # in turns, so that both see the same load on the machine
        small.append(Replay(late.run, SMALL).advance())

    benchmark.pedantic(lambda: large.append(late.advance()), setup=set_up, rounds=ROUNDS)
    before, after = statistics.median(small), statistics.median(large)
    report(
        f"{late.run.policy!r}: an ask and a tell take {before * 1e6:.1f} µs after 10³ results "
        f"and {after * 1e6:.1f} µs after 10⁶ (target: 20), ratio {after / before:.2f} (target: 2)"
    )
    assert after < 2 * before


@pytest.mark.parametrize("noise", [0, 0.1, 4])
def test_the_default_of_optimize_in_memory(report, noise):
    """With no noise nearly every trial is of a new arm, which is the slowest kind."""
    rng = random.Random(1)
    bandit = ma.Bandit(ma.FindBest(), candidates=lambda: {"mean": rng.random(), "depth": 3})
    noises = itertools.cycle([rng.gauss(0, noise) for _ in range(10_007)])

    def advance(rounds):
        start = time.process_time()
        for _ in range(rounds):
            bandit.tell(trial := bandit.ask(), trial.candidate["mean"] + next(noises))
        return (time.process_time() - start) / rounds

    advance(SMALL)
    early = statistics.median(advance(WINDOW) for _ in range(5))
    advance(LARGE // 4)
    late = statistics.median(advance(WINDOW) for _ in range(ROUNDS))
    report(
        f"FindBest, noise {noise}: an ask and a tell take {early * 1e6:.1f} µs after 10³ results "
        f"and {late * 1e6:.1f} µs after 250,000 (target: 20), "
        f"ratio {late / early:.2f} (target: 2)"
    )
    assert bandit.best().candidate["mean"] > 0.9
    assert late < 2 * early


def in_turns(rounds, clock=time.perf_counter, **steps):
    """The median seconds of each step. They take turns, so that all see the same disk."""
    times = {name: [] for name in steps}
    for _ in range(rounds):
        for name, step in steps.items():
            start = clock()
            step()
            times[name].append(clock() - start)
    return {name: statistics.median(values) for name, values in times.items()}


def stored_step(path):
    bandit, rng = ma.Bandit(candidates=candidates(), storage=path), random.Random(1)
    return lambda: bandit.tell(bandit.ask(), rng.random())


def test_in_a_file_beside_plain_commits(report, tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "plain.db", isolation_level=None)) as plain:
        plain.execute("PRAGMA synchronous=FULL")
        plain.execute("PRAGMA fullfsync=ON")
        plain.execute("CREATE TABLE results (arm, reward)")

        def commits():
            for _ in range(2):
                plain.execute("INSERT INTO results VALUES (1, 0.5)")

        times = in_turns(60, ours=stored_step(tmp_path / "search.db"), plain=commits)
    ratio = times["ours"] / times["plain"]
    report(
        f"In a file, an ask and a tell take {times['ours'] * 1e3:.2f} ms, {ratio:.2f} times two "
        "plain durable commits (target: 1.5)"
    )
    assert len(ma.Bandit(storage=tmp_path / "search.db").history()) == 60
    assert ratio <= 1.5


def test_in_a_file_beside_optuna(report, tmp_path):
    """Optuna has its random sampler, so that only its storage is timed."""
    optuna = pytest.importorskip("optuna")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(
        storage=f"sqlite:///{tmp_path / 'optuna.db'}", sampler=optuna.samplers.RandomSampler(1)
    )

    def theirs():
        trial = study.ask()
        study.tell(trial, trial.suggest_float("rate", 0, 1) + trial.suggest_int("depth", 1, 9))

    times = in_turns(30, ours=stored_step(tmp_path / "search.db"), optuna=theirs)
    ratio = times["ours"] / times["optuna"]
    report(
        f"In a file, an ask and a tell take {ratio:.2f} of Optuna's {times['optuna'] * 1e3:.1f} ms "
        "(target: 0.25)"
    )
    assert len(study.trials) == 30
    assert ratio <= 0.25


def test_a_large_file_of_candidates(report, tmp_path):
    lines = map(json.dumps, itertools.islice(candidates(), 10**5))
    (tmp_path / "all.jsonl").write_text("\n".join(lines))
    files = (f"{number}.db" for number in itertools.count())

    def ask(*arguments):
        command = [sys.executable, "-m", "manyarms", "ask", *arguments]
        return subprocess.check_output(command, cwd=tmp_path)

    assert b"rate" in ask("large.db", "--candidates", "all.jsonl")
    times = in_turns(
        5,
        clock=lambda: os.times().children_user + os.times().children_system,
        bare=lambda: ask("bare.db"),
        later=lambda: ask("large.db", "--candidates", "all.jsonl"),
        first=lambda: ask(next(files), "--candidates", "all.jsonl"),
    )
    first, later = times["first"] / times["bare"], times["later"] / times["bare"]
    report(
        f"ask --candidates on 10⁵ lines takes {later:.2f} times the {times['bare']:.2f} s of a "
        f"bare ask (target: 1.25), and {first:.2f} times when it makes the search"
    )
    assert later <= 1.25


def test_a_batch_of_results_in_a_file(report, tmp_path):
    """Both write to the same search, whose trials were all asked for beforehand."""
    bandit, rounds = ma.Bandit(candidates=candidates(), storage=tmp_path / "search.db"), 9
    trials, rng = iter(bandit.ask(rounds * 2010)), random.Random(1)
    rewards = [rng.random() for _ in range(2000)]
    times = in_turns(
        rounds,
        batch=lambda: bandit.tell(itertools.islice(trials, 2000), rewards),
        singly=lambda: [bandit.tell(next(trials), reward) for reward in rewards[:10]],
    )
    ratio = times["batch"] / times["singly"]
    report(
        f"In a file, a tell of 2,000 results takes {times['batch'] * 1e3:.1f} ms, {ratio:.2f} "
        "times ten single tells (target: 1.5)"
    )
    assert ma.Bandit(storage=tmp_path / "search.db").pending() == []
    assert ratio <= 1.5


@pytest.mark.parametrize("threads", [4, 0])
@pytest.mark.parametrize("budget", [4000, 40_000])
@pytest.mark.parametrize("noisy", [True, False])
def test_a_callback_that_looks_at_the_best_arm(report, noisy, budget, threads):
    """The manual's objective and callback, with a threshold that never stops the search."""

    def search(callback):
        rng = random.Random(1)

        def evaluate(candidate):
            mean = 1 - abs(candidate["rate"] - 0.3)
            return rng.random() < mean if noisy else mean

        def draw():
            return {"rate": rng.random()}

        with ThreadPoolExecutor(threads) if threads else contextlib.nullcontext() as pool:
            bandit = ma.optimize(evaluate, draw, budget, executor=pool, callback=callback, rng=1)
        with search_of(bandit).store.reading() as journal:
            assert journal.told_count() == budget

    def look(bandit, record):
        return record.id > 100 and bandit.best().interval[0] > 2

    times = in_turns(3, plain=lambda: search(None), looking=lambda: search(look))
    ratio = times["looking"] / times["plain"]
    report(
        f"A budget of {budget:,}, {'0/1 rewards' if noisy else 'no noise'}, {threads} threads: a "
        f"best() callback takes {ratio:.2f} times the {times['plain']:.2f} s without (target: 2)"
    )
    assert ratio <= 2
