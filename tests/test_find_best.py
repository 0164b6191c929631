"""FindBest against its definition, and what it promises in a simulation."""

import numpy as np
import pytest
from engine_support import RESERVOIRS, assert_follows, table
from plain_find_best import find_best
from scipy import stats

import manyarms as ma

UNIFORM = RESERVOIRS["uniform"]
FINITE = {
    "one": ma.FiniteReservoir([0.5]),
    "three": ma.FiniteReservoir([0.5, 0.6, 0.55], shuffle=False),
    "constant": ma.FiniteReservoir(table(*np.eye(9, dtype=int), rewards=np.arange(9) / 8)),
    "many": ma.FiniteReservoir(np.arange(1, 15) / 16, rewards=ma.Beta(30), shuffle=False),
}


def final(reservoir, horizon, replications=200, policy=None):
    return ma.simulate(
        policy or ma.FindBest(), reservoir, horizon, replications=replications, rng=1
    )


def gaussian(sd):
    return ma.PowerReservoir(1, rewards=ma.Gaussian(sd))


@pytest.mark.parametrize("name", RESERVOIRS)
def test_every_pull(name):
    for horizon in (1, 2, 5, 6, 40, 500):
        assert_follows(ma.FindBest(), find_best, RESERVOIRS[name], horizon, seed=horizon)


@pytest.mark.parametrize("sd", [0.003, 0.1, 2])
def test_every_pull_of_unbounded_rewards(sd):
    assert_follows(ma.FindBest(), find_best, gaussian(sd), 400)


@pytest.mark.parametrize("name", FINITE)
def test_every_pull_when_the_arms_run_out(name):
    reservoir = FINITE[name]
    for horizon in (3, 10, 11, 300):
        assert_follows(ma.FindBest(), find_best, reservoir, horizon, supply=reservoir.size)


def test_every_pull_of_a_run_long_enough_for_batches():
    assert_follows(ma.FindBest(), find_best, FINITE["three"], 35_000, supply=3)


def test_the_more_noise_the_fewer_arms():
    arms = [final(gaussian(sd), 1000, 50).arms[:, -1].mean() for sd in (1e-4, 0.1, 0.5)]
    assert arms[0] > 950 > 800 > arms[1] > 500 > arms[2] > 144


def needles(share, rewards):
    return ma.DistributionReservoir(stats.bernoulli(share), rewards=rewards)


@pytest.mark.parametrize(("share", "budget"), [(0.05, 200), (0.01, 1000)])
def test_it_keeps_drawing_while_all_arms_look_alike(share, budget):
    """Half as many arms as the budget hold no good one in 0.6% of runs."""
    reservoir = needles(share, ma.Gaussian(0.5))
    assert final(reservoir, budget, 1000).simple_regret[:, -1].mean() < 0.02


def test_one_evaluation_each_is_nearly_enough_for_arms_far_above_the_noise():
    """Random search with one evaluation each has a regret of 0.09."""
    assert final(needles(0.05, ma.Gaussian(0.25)), 50, 4000).simple_regret[:, -1].mean() < 0.18


def test_a_middle_tier_does_not_end_the_search_for_a_higher_one():
    means = stats.rv_discrete(values=([0, 1, 2], [0.7, 0.28, 0.02]))
    reservoir = ma.DistributionReservoir(means, rewards=ma.Gaussian(0.4))
    assert final(reservoir, 1000, 500).simple_regret[:, -1].mean() < 0.01


def test_broken_arms_do_not_make_the_ordinary_ones_stand_out():
    means = stats.rv_discrete(values=([-10, 0, 1], [0.4, 0.55, 0.05]))
    reservoir = ma.DistributionReservoir(means, rewards=ma.Gaussian(0.5))
    assert final(reservoir, 200, 1000).simple_regret[:, -1].mean() < 0.02


def test_a_leader_with_one_wild_result_is_tested_again():
    student = ma.CustomRewards(lambda u, m: m + 0.3 * (2 * u - 1) / np.sqrt(2 * u * (1 - u)))
    assert final(needles(0.2, student), 200, 2000).simple_regret[:, -1].mean() < 0.007


def test_pure_noise_does_not_fill_the_memory_with_arms():
    noise = ma.PowerReservoir(1, rewards=ma.Gaussian(1e4))
    assert final(noise, 10**5, 3).arms[:, -1].max() < 20_000


def test_it_beats_halving_on_uniform_arms():
    halving = [ma.SuccessiveHalving(arms=1000 // share) for share in (4, 8, 16)]
    theirs = min(final(UNIFORM, 1000, 400, each).simple_regret[:, -1].mean() for each in halving)
    assert final(UNIFORM, 1000, 400).simple_regret[:, -1].mean() < 0.9 * theirs


def test_arms_that_seldom_fail_are_tested_one_at_a_time():
    reliable = ma.DistributionReservoir(stats.uniform(0.9, 0.1))
    assert final(reliable, 1000).simple_regret[:, -1].mean() < 0.012


def test_two_close_leaders_do_not_take_the_chance_from_an_unlucky_arm():
    means = [0.7, 0.6, 0.6, *[0.1] * 200]
    assert (
        final(ma.FiniteReservoir(means, shuffle=False), 20_000, 100).simple_regret[:, -1].max() == 0
    )


@pytest.mark.parametrize("means", [np.linspace(0.3, 0.7, 9), np.linspace(0.01, 0.09, 5)])
def test_a_large_budget_makes_up_for_an_unlucky_start(means):
    assert final(ma.FiniteReservoir(means), 20_000, 100).simple_regret[:, -1].max() == 0
