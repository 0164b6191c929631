"""An ask and a tell cost microseconds however long the search, and its file reopens quickly."""

import contextlib
import itertools
import sqlite3
import statistics
import time

import numpy as np
import pytest

import manyarms as ma

SMALL, LARGE = 10**3, 10**6
WINDOW, ROUNDS = 500, 40
POLICIES = {"KLAIR": ma.KLAIR(), "UCBAIR": ma.UCBAIR(beta=1), "IMOSS": ma.IMOSS()}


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
        _, (_, events, texts) = late.bandit._store.__reduce__()
        stored._store.write(lambda _: stored._store._replay(events, texts))

    def reopen():
        bandit = ma.Bandit(candidates=candidates(), storage=tmp_path / "search.db")
        return bandit, bandit.best()

    bandit, best = benchmark.pedantic(reopen, rounds=3)
    assert best.pulls == np.count_nonzero(late.run.arm[: late.done] == best.arm)
    following = slice(late.done, late.done + 2000)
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
        f"and {after * 1e6:.1f} µs after 10⁶ (target: 10), ratio {after / before:.2f} (target: 2)"
    )
    assert after < 2 * before


@pytest.mark.benchmark(group=f"{WINDOW} asks and tells in a file")
def test_in_a_file(benchmark, report, tmp_path):
    run = ma.trace(ma.KLAIR(), ma.PowerReservoir(1), SMALL + WINDOW * ROUNDS, rng=1)
    replay, times = Replay(run, SMALL, tmp_path / "search.db"), []
    benchmark.pedantic(lambda: times.append(replay.advance(clock=time.perf_counter)), rounds=ROUNDS)
    report(f"In a file, an ask and a tell take {statistics.mean(times) * 1e6:.0f} µs")
    assert len(ma.Bandit(storage=tmp_path / "search.db").history()) == replay.done
