"""UCB-AIR through `simulate`, on one core, against the floor, the textbook scan and a peer."""

import os
import subprocess
import sys
import time
from pathlib import Path

import baselines
import numpy as np
import pytest
from baselines import timed
from cases import HALF, UNIFORM, captions, rows

import manyarms as ma
from manyarms import _core


def seconds_a_pull(policy, reservoir, horizon, replications=1, seeds=5):
    """For each seed, once the result has been checked."""
    times = []
    for seed in range(seeds):
        options = {"replications": replications, "rng": seed, "threads": 1}
        result, seconds = timed(ma.simulate, policy, reservoir, horizon, **options)
        assert (abs(result.arms[:, -1] - horizon**result.policy.growth) < 1.001).all()
        assert (np.diff(result.regret) >= 0).all()
        times.append(seconds / horizon / replications)
    return np.array(times)


CASES = {
    "β = 1, μ* = 1, n = 10⁹": (lambda: UNIFORM, 1e9, 1, 0.25),
    "β = 1, μ* = 0.5, n = 10⁹": (lambda: HALF, 1e9, 1, 0.3),
    "β = 2, μ* = 1, n = 10⁹": (lambda: ma.PowerReservoir(2), 1e9, 1, 2),
    "β = 1, n = 10⁶, 200 replications": (lambda: UNIFORM, 1e6, 200, 3),
    "β = 1, n = 10⁴, 10,000 replications": (lambda: UNIFORM, 1e4, 10_000, 10),
    "captions, β = 1, n = 10⁹": (lambda: captions(1, 2, 3), 1e9, 1, 1.5),
    "β = 1, μ* = 1, n = 10¹²": (lambda: UNIFORM, 1e12, 1, 0.1),
}


@pytest.mark.benchmark(group="UCB-AIR, five seeds")
@pytest.mark.parametrize("name", CASES, ids=range(len(CASES)))
def test_against_the_floor(benchmark, report, name):
    make, horizon, replications, target = CASES[name]
    arguments = ma.UCBAIR(), make(), horizon, replications
    floors, runs = [], []
    benchmark.pedantic(  # in turns, so that both see the same load on the machine
        lambda: runs.append(seconds_a_pull(*arguments)),
        setup=lambda: floors.append(baselines.floor()),
        rounds=3,
    )
    ours, floor = np.min(runs, axis=0).mean(), min(floors)
    report(
        f"{name}: {ours * 1e9:.3g} ns a pull, {ours / floor:.3g} × the floor of "
        f"{floor * 1e9:.2f} ns (target: {target})"
    )
    assert ours / floor <= target


def test_a_trillion_pulls_that_must_be_read(report):
    before, ours, after = (
        baselines.floor(),
        seconds_a_pull(ma.UCBAIR(), HALF, 1e12, seeds=2),
        baselines.floor(),
    )
    ratio = ours.mean() / min(before, after)
    report(
        f"β = 1, μ* = 0.5, n = 10¹²: {ours.mean() * 1e12:.1f} s, "
        f"{ratio:.3g} × the floor (target: 0.008)"
    )
    assert ratio <= 0.008


@pytest.mark.benchmark(group="UCB-AIR, n = 10⁷")
def test_against_the_scan(benchmark, report):
    pulls, theirs = baselines.scan(10**7, seed=1)
    options = {"rng": 1, "threads": 1, "keep_arms": True}
    result = benchmark(ma.simulate, ma.UCBAIR(), UNIFORM, 1e7, **options)
    np.testing.assert_array_equal(result.final_arms[0].pulls, pulls)
    ratio = theirs / benchmark.stats["median"]
    report(f"n = 10⁷: {ratio:,.0f} times the speed of the scan's {theirs:.1f} s (target: 200)")
    assert ratio >= 200


@pytest.mark.skipif("PEER_PYTHON" not in os.environ, reason="`make bench` installs the peer")
def test_against_smpybandits(report):
    arms, horizon = 1000, 200_000
    command = [os.environ["PEER_PYTHON"], Path(__file__).with_name("peer.py"), f"{arms}"]
    theirs = float(subprocess.check_output([*command, f"{horizon}"]).split()[-1])
    for exploration in ("log", "held"):
        policy = ma.UCBV(arms=arms, exploration=exploration)
        _, ours = timed(ma.simulate, policy, UNIFORM, horizon, replications=10, rng=1, threads=1)
        report(
            f"{policy}, n = {horizon:,}: {10 * theirs / ours:,.0f} times the speed of "
            f"SMPyBandits' UCBV at {theirs / horizon * 1e6:.0f} µs a pull"
        )
        assert ours / 10 < theirs


def test_two_threads(report):
    def run(threads):
        start = time.perf_counter()
        result = ma.simulate(ma.UCBAIR(), UNIFORM, 1e6, replications=1000, rng=1, threads=threads)
        return time.perf_counter() - start, result.regret.sum()

    (one, regret), (two, same) = np.min([(run(1), run(2)) for _ in range(5)], axis=0)
    report(f"Two threads: {one / two:.2f} times the speed of one (target: 1.8)")
    assert regret == same
    assert one / two >= 1.8


def test_the_portable_path(report):
    vectorised = seconds_a_pull(ma.UCBAIR(), HALF, 1e9).mean()
    _core.use_avx2(False)
    portable = seconds_a_pull(ma.UCBAIR(), HALF, 1e9).mean()
    _core.use_avx2(True)
    report(f"μ* = 0.5, n = 10⁹, without AVX2: {portable / vectorised:.2f} times the time")
    assert portable > 1.1 * vectorised or not _core.uses_avx2()


AWKWARD = {
    "all rewards 0": rows((1, 0, 0)),
    "all rewards 1": rows((0, 0, 1)),
    "all rewards ½": rows((0, 1, 0)),
    "arms of 0 or of 1": rows((1, 0, 0), (0, 0, 1)),
    "one row of 0 and 1": rows((1, 0, 1)),
    "one row of three ratings": rows((1, 1, 1)),
    "μ* = 0.001": ma.PowerReservoir(1, 0.001),
}


@pytest.mark.parametrize("name", AWKWARD, ids=range(len(AWKWARD)))
def test_awkward_reservoirs(report, name):
    """The usual is μ* = 0.5, with as many arms. With μ* = 1 nearly all rewards go unread."""
    policy = ma.UCBAIR(growth=0.5)
    ours, usual, easy = (
        seconds_a_pull(policy, r, 1e8).max() for r in (AWKWARD[name], HALF, UNIFORM)
    )
    report(
        f"{name}, n = 10⁸: {ours * 1e9:.2f} ns a pull, {ours / usual:.1f} × μ* = 0.5 (target: 10), "
        f"{ours / easy:.0f} × μ* = 1"
    )
    assert ours < 10 * usual


@pytest.mark.parametrize("reservoir", [UNIFORM, HALF], ids=["1", "0.5"])
def test_unlucky_seeds(report, reservoir):
    times = seconds_a_pull(ma.UCBAIR(), reservoir, 1e8, seeds=100)
    ratio = times.max() / np.median(times)
    report(
        f"μ* = {reservoir.best_mean}: slowest of 100 seeds, {ratio:.1f} × the median (target: 10)"
    )
    assert ratio < 10


def test_importing(report, monkeypatch, tmp_path):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path))

    def seconds(module):
        clock = "__import__('time').perf_counter()"
        script = f"start = {clock}; import {module}; print({clock} - start)"
        return float(subprocess.check_output([sys.executable, "-c", script]))

    numpys, ours = np.min([(seconds("numpy"), seconds("manyarms")) for _ in range(15)], axis=0)
    report(f"import manyarms: {ours * 1e3:.0f} ms, {ours / numpys:.2f} times NumPy's import")
    assert ours < 2 * numpys
