"""Lockstep and its screen against the step engine, and runs that move between the engines."""

import numpy as np
import pytest
from engine_support import RESERVOIRS, assert_engines_agree, on_engine
from hypothesis import given, settings
from hypothesis import strategies as st
from study_support import assert_same

import manyarms as ma
from manyarms import _core
from manyarms.simulation.job import Job
from manyarms.simulation.progress import ignore

HALF = RESERVOIRS["half"]
NOISY = ma.PowerReservoir(1, 0.5, ma.Gaussian(1))
ANY_REWARDS = RESERVOIRS | {
    "gaussian": NOISY,
    "far from zero": ma.FiniteReservoir(
        [1e3, 1e3 - 0.01, 1e3], rewards=ma.Gaussian(0.01), shuffle=False
    ),
}


def assert_lockstep_agrees(policy, reservoir, horizon, replications, seed=1):
    job = Job.checked(policy, reservoir, horizon, rng=seed, keep_arms=True)
    try:
        expected = on_engine(job, "step", replications)
    except ValueError:
        with pytest.raises(ValueError, match="the formula gives NaN for arm"):
            on_engine(job, "lockstep", replications)
    else:
        assert_same(on_engine(job, "lockstep", replications), expected)


@pytest.mark.parametrize(
    ("policy", "reservoir"),
    [
        (ma.UCB1(), HALF),
        (ma.KLUCB(arms=5), HALF),
        (ma.MOSS(), NOISY),
        (ma.IMOSS(), HALF),
        (ma.Thompson(), HALF),
        (ma.Thompson(arms=3), RESERVOIRS["uniform"]),
        (ma.Thompson(arms=5, sd=0.1), ma.PowerReservoir(1, 1, ma.Gaussian(0.1))),
    ],
    ids=str,
)
def test_a_replication_does_not_depend_on_those_beside_it(policy, reservoir):
    job = Job.checked(policy, reservoir, 4500, rng=1, keep_arms=True)
    whole = on_engine(job, "lockstep", 19).regret
    for size in (1, 2, 3, 4, 7, 8, 13, 16):
        np.testing.assert_array_equal(on_engine(job, "lockstep", size).regret, whole[:size])
    np.testing.assert_array_equal(job.run(range(5, 19), threads=3).regret, whole[5:])


OF_ARM = st.sampled_from(
    [
        *("mean", "variance", "pulls", "(1 - mean)", "(mean - 0.3)", "sqrt(pulls)", "(1 + pulls)"),
        *("log(1 + pulls)", "exp(-pulls)", "(pulls - 3)", "sqrt(mean - 0.01)", "min(mean, 0.4)"),
    ]
)
OF_ROUND = st.sampled_from(
    [
        *("t", "log(t)", "arms", "log(t * arms)", "(t - 40)", "log(log(t))", "exp(-t)", "t ** 0.3"),
        *("2", "-1", "1e-8", "1e8", "1e-30", "1e30", "1e-200", "1e200", "0"),
    ]
)
TERMS = st.recursive(
    OF_ARM | OF_ROUND,
    lambda parts: (
        st.builds("({} {} {})".format, parts, st.sampled_from("**/"), parts)
        | st.builds("sqrt({})".format, parts)
    ),
    max_leaves=4,
)
SUMS = st.builds(
    str.format,
    st.sampled_from(
        [
            "mean + {} * log(t) / pulls",
            "mean + sqrt(log(t) / pulls) + {} - {}",
            "{} + {} - {}",
            "({} + log(t) / pulls) * ({} + t)",
            "kl_upper(mean, {} * log(t) / pulls)",
            "kl_upper({}, {} / pulls)",
        ]
    ),
    *[TERMS] * 3,
)


@settings(max_examples=600)
@given(
    SUMS,
    st.sampled_from(list(ANY_REWARDS.values())),
    st.sampled_from([{"arms": 2}, {"arms": 9}, {"arms": 40}, {"growth": 0.5}]),
    st.integers(1, 1200),
    st.sampled_from([1, 3, 16]),
)
def test_any_sum_of_products(formula, reservoir, arrivals, horizon, replications):
    assert_lockstep_agrees(ma.IndexPolicy(formula, **arrivals), reservoir, horizon, replications)


@pytest.mark.parametrize(
    "formula",
    [
        "mean + 1e-7 * sqrt(log(t) / pulls)",  # the bonus is lost in single precision
        "1e-7 * mean + sqrt(log(t) / pulls)",
        "mean + sqrt(log(t) / pulls) + 1e14 * t",  # the shared term rounds the others away
        "mean + 1e15 * t / pulls - 1e15 * t / pulls",
        "(1e-170 * t) * (1e-170 / pulls) * 1e170 * 1e170 + mean",  # it underflows on the way
        "(1e170 * t) * (1e170 / pulls) * 1e-170 * 1e-170 + mean",
        "1e-42 * mean * t + 1e-42 / pulls",  # too small and too large for single precision
        "1e42 * mean * t + 1e42 / pulls",
        "variance * t + log(t) / pulls",  # equal pulls and sums are not equal records
        "t / pulls",
        "kl_upper(mean, 1e-9 * log(t) / pulls)",
        "kl_upper(mean, t / pulls)",
        "kl_upper(mean, 50 / t / pulls)",
        "kl_upper(mean, log(t) / pulls)",
    ],
)
@pytest.mark.parametrize("name", ["half", "rare", "thick", "ratings", "continuous"])
def test_where_the_screen_is_at_its_limits(name, formula):
    assert_lockstep_agrees(ma.IndexPolicy(formula, arms=12), RESERVOIRS[name], 1500, 16)


@pytest.mark.parametrize(
    ("reservoir", "horizon"),
    [
        (ma.FiniteReservoir([0.5, 0.49], rewards=ma.Gaussian(1)), 80_000),
        (ma.FiniteReservoir([0.02, 0.01]), 20_000),
        (ma.FiniteReservoir(RESERVOIRS["ratings"], size=2), 200_000),
    ],
    ids=["gaussian", "rare", "ratings"],
)
def test_it_reads_the_rewards_of_blocks_one_by_one(reservoir, horizon):
    assert_lockstep_agrees(ma.UCBV(exploration="log"), reservoir, horizon, 3)


def test_more_cells_than_have_a_piece_of_the_tape_at_hand():
    assert_lockstep_agrees(ma.UCB1(arms=1500), NOISY, 4000, 16)


@settings(max_examples=300)
@given(
    st.sampled_from(
        [
            *(ma.UCBAIR(growth=0.5, exploration=kind) for kind in ("held", "log", "loglog")),
            *(ma.UCB1(), ma.UCB1(arms=70), ma.MOSS(), ma.IMOSS(), ma.IMOSS(held=True)),
            *(ma.Greedy(arms=30), ma.IndexPolicy("mean + 30 / sqrt(t * pulls)")),
        ]
    ),
    st.sampled_from(list(ANY_REWARDS.values())),
    st.lists(st.integers(1, 6000), min_size=2, max_size=6),
    st.integers(0, 2**64),
)
def test_the_engines_can_take_over_from_each_other_in_any_round(policy, reservoir, rounds, seed):
    job = Job.checked(policy, reservoir, max(rounds), rng=seed, checkpoints=rounds, keep_arms=True)
    expected = [arms.pulls.tolist() for arms in on_engine(job, "step", 3).final_arms]
    assert _core.relay(job.compile(range(3), job.needs(3), 1, ignore), 3) == expected


@pytest.mark.parametrize(
    "formula", ["t / pulls", "mean + sqrt(2 * log(t) / pulls) + log(t)", "log(t + pulls)"]
)
@pytest.mark.parametrize("replications", [1, 5])
def test_a_formula_that_the_sweep_gives_up_on(formula, replications):
    policy, times = ma.IndexPolicy(formula, arms=40), range(100, 20_001, 100)
    assert_engines_agree(policy, HALF, 20_000, replications=replications, checkpoints=times)


@pytest.mark.parametrize("share", [1e-5, 1e-6, 1e-7])
def test_the_screen_allows_for_the_roundings_of_single_precision(share):
    formula = "(1 + share * mean) * t + (1 + share / sqrt(pulls)) * (t + 0.3)"
    assert_lockstep_agrees(ma.IndexPolicy(formula, share=share, arms=10), HALF, 1000, 32)
