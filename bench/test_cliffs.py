"""Runs that should cost about what a like run does, on one core."""

import time

import baselines
import numpy as np
import pytest
from baselines import timed
from cases import HALF, UNIFORM

import manyarms as ma


def fastest(*runs, turns=3):
    """The least seconds of each run, timed in turns."""
    return np.min([[timed(run)[1] for run in runs] for _ in range(turns)], axis=0)


def simulation(policy, reservoir, horizon, **options):
    def run():
        result = ma.simulate(policy, reservoir, horizon, rng=1, threads=1, **options)
        assert 0 < result.regret[:, -1].mean() < horizon / 2

    return run


def test_thompson_with_an_arm_that_never_fails(report):
    sure, nearly = fastest(
        *(
            simulation(ma.Thompson(), ma.FiniteReservoir([best, 0.5]), 1e9, replications=20)
            for best in (1, 0.999)
        )
    )
    report(f"Thompson on [1, 0.5], n = 10⁹: {sure / nearly:.2f} × [0.999, 0.5] (target: 1.25)")
    assert sure <= 1.25 * nearly


def test_means_far_from_zero(report):
    far, near = fastest(
        *(
            simulation(
                ma.UCB1(),
                ma.FiniteReservoir([best, best - 1], rewards=ma.Gaussian(0.01)),
                1e13,
                replications=4,
            )
            for best in (1000, 1)
        )
    )
    report(f"UCB1 on [1000, 999], n = 10¹³: {far / near:.2f} × [1, 0] (target: 1.25)")
    assert far <= 1.25 * near


@pytest.mark.parametrize("reservoir", [UNIFORM, HALF], ids=["1", "0.5"])
def test_a_trace(report, reservoir):
    (seconds,) = fastest(lambda: ma.trace(ma.UCBAIR(), reservoir, 1e7, rng=1))
    ratio = seconds / 1e7 / baselines.floor()
    report(
        f"trace of UCB-AIR, μ* = {reservoir.best_mean}, n = 10⁷: {seconds * 100:.0f} ns a pull, "
        f"{ratio:.0f} × the floor (target: 55)"
    )
    assert ratio <= 55


def test_a_million_runs_of_100_rounds(report):
    (seconds,) = fastest(simulation(ma.UCBAIR(), UNIFORM, 100, replications=10**6))
    ratio = seconds / 1e8 / baselines.floor()
    report(
        f"10⁶ replications of 100 rounds: {seconds * 10:.1f} ns a pull, {ratio:.0f} × the floor "
        "(target: 25)"
    )
    assert ratio <= 25


@pytest.mark.parametrize("reservoir", [UNIFORM, HALF], ids=["1", "0.5"])
def test_many_checkpoints(report, reservoir):
    many, usual = fastest(
        *(
            simulation(ma.UCBAIR(), reservoir, 1e9, replications=3, checkpoints=times)
            for times in (np.linspace(1e6, 1e9, 1000), None)
        )
    )
    report(
        f"1,000 evenly spaced checkpoints, μ* = {reservoir.best_mean}, n = 10⁹: "
        f"{many / usual:.1f} × the default (target: 3)"
    )
    assert many <= 3 * usual


def test_two_threads_on_one_replication(report):
    def run(threads):
        start = time.perf_counter()
        result = ma.simulate(ma.UCBAIR(), UNIFORM, 1e13, rng=1, threads=threads)
        return time.perf_counter() - start, result.regret.sum()

    (one, regret), (two, same) = np.min([(run(1), run(2)) for _ in range(3)], axis=0)
    report(
        f"One replication of 10¹³ rounds on two threads: {one / two:.2f} times the speed of one "
        "(target: 1.6)"
    )
    assert regret == same
    assert one / two >= 1.6
