"""The paper's policies against their definition, and the sweep against the step engine."""

import math

import numpy as np
import plain
import pytest
from engine_support import RESERVOIRS, assert_engines_agree, assert_follows
from hypothesis import given, settings
from hypothesis import strategies as st
from study_support import assert_same

import manyarms as ma
from manyarms import _core
from manyarms.simulation.job import Job

EXPLORATIONS = ["held", "loglog", "log", 0, 0.3, math.log]
SWEPT = [
    ma.UCBAIR(growth=0.5),
    ma.UCBAIR(growth=0.25, exploration=0.3),
    ma.UCBF(growth=0.5, exploration=math.log),
    ma.UCBV(arms=7, exploration=0),
    ma.KLAIR(),
    ma.KLAIR(growth=0.5),
    ma.IMOSS(held=True),
    ma.Greedy(arms=30),
]


@pytest.mark.parametrize("exploration", EXPLORATIONS)
@pytest.mark.parametrize("name", RESERVOIRS)
def test_every_pull_on_every_kind_of_reward(name, exploration):
    policy = ma.UCBAIR(growth=0.5, exploration=exploration)
    assert_follows(policy, plain.ucbv, RESERVOIRS[name], 1500, growth=0.5, exploration=exploration)


@pytest.mark.parametrize(
    ("beta", "best_mean", "growth"),
    [
        (0.25, 1, 1 / 5),
        (0.25, 0.7, 1 / 8),
        (0.5, 1, 1 / 3),
        (0.5, 0.7, 1 / 4),
        (0.7319, 0.7, 0.7319 / 2),
        (1, 0.7, 1 / 2),
        (2, 1, 2 / 3),
        (2.4142, 1, 2.4142 / 3.4142),
        (3, 0.7, 3 / 4),
    ],
)
def test_both_regimes_of_growth(beta, best_mean, growth):
    reservoir = ma.PowerReservoir(beta, best_mean)
    assert_follows(ma.UCBAIR(), plain.ucbv, reservoir, 1100, replication=2, growth=growth)
    assert_follows(ma.UCBF(), plain.ucbv, reservoir, 1000, arms=plain.ceil_power(1000, growth))


@pytest.mark.parametrize("horizon", [1, 2, 3, 4, 5, 15, 16, 17, 18, 100, 101, 102, 511, 512, 513])
@pytest.mark.parametrize("exploration", ["held", "log"])
def test_horizons_beside_powers_of_two_and_entries(horizon, exploration):
    uniform, given = RESERVOIRS["uniform"], {"exploration": exploration}
    assert_follows(ma.UCBAIR(**given), plain.ucbv, uniform, horizon, growth=0.5, **given)
    assert_follows(ma.UCBV(arms=16, **given), plain.ucbv, uniform, horizon, arms=16, **given)


@pytest.mark.parametrize("name", ["uniform", "thick", "half", "ratings"])
@pytest.mark.parametrize("exploration", ["held", "loglog"])
def test_every_pull_where_the_tape_has_blocks_to_skip(name, exploration):
    """Blocks begin after 2**16 pulls of an arm, so a few arms need a long run."""
    policy = ma.UCBV(arms=2, exploration=exploration)
    assert_follows(policy, plain.ucbv, RESERVOIRS[name], 150_000, arms=2, exploration=exploration)


@settings(max_examples=120)
@given(
    reservoir=st.sampled_from(list(RESERVOIRS.values()))
    | st.builds(ma.PowerReservoir, st.floats(0.25, 3), st.floats(0.001, 1)),
    growth=st.sampled_from([0.125, 0.25, 1 / 3, 0.5, 2 / 3, 0.75, 1, 0.41421356]),
    exploration=st.sampled_from(EXPLORATIONS) | st.floats(0, 5),
    horizon=st.integers(1, 700),
    seed=st.integers(0, 2**64),
)
def test_every_pull_of_any_setting(reservoir, growth, exploration, horizon, seed):
    given = {"growth": growth, "exploration": exploration}
    assert_follows(ma.UCBAIR(**given), plain.ucbv, reservoir, horizon, seed, **given)


@pytest.mark.parametrize("policy", SWEPT, ids=repr)
@pytest.mark.parametrize("name", RESERVOIRS)
def test_the_engines_agree(name, policy):
    assert_engines_agree(policy, RESERVOIRS[name], 200_001, replications=2)


@pytest.mark.parametrize(
    ("policy", "name", "horizon"),
    [
        (ma.UCBAIR(), "uniform", 10**8),
        (ma.UCBAIR(), "half", 10**7),
        (ma.UCBAIR(beta=1), "ratings", 5 * 10**6),
        (ma.UCBAIR(), "thick", 10**7),
        (ma.UCBV(arms=2), "half", 10**13),
        (ma.UCBV(arms=3), "ratings", 10**9),
        (ma.KLAIR(), "uniform", 10**10),
        (ma.IMOSS(held=True), "half", 10**8),
    ],
    ids=str,
)
def test_the_engines_agree_far_out(policy, name, horizon):
    assert_engines_agree(policy, RESERVOIRS[name], horizon)


@pytest.mark.parametrize(
    "policy",
    [
        ma.UCBAIR(growth=0.5),
        ma.UCBAIR(growth=0.5, exploration="log"),
        ma.UCB1(arms=300),
        ma.KLAIR(growth=0.5),
        ma.IMOSS(held=True),
        ma.Greedy(arms=300),
    ],
    ids=repr,
)
@pytest.mark.parametrize("name", ["uniform", "half", "rare", "never or always", "ratings"])
def test_the_engines_agree_where_close_checkpoints_share_a_shortlist(name, policy):
    times = [*range(1000, 200_000, 1000), *range(200_000, 201_000, 3)]
    assert_engines_agree(policy, RESERVOIRS[name], times[-1], checkpoints=times)


@pytest.mark.parametrize(
    "policy", [ma.UCB1(), ma.MOSS(), ma.UCBV(), ma.UCBV(exploration="log")], ids=repr
)
def test_the_engines_agree_where_a_long_record_stays_within_rounding_of_a_level(policy):
    reservoir = ma.FiniteReservoir([1000, 999, 998], rewards=ma.Gaussian(0.01))
    assert_engines_agree(policy, reservoir, 10**12)


@pytest.mark.parametrize(
    "policy",
    [
        ma.UCBAIR(growth=0.6),
        ma.UCBF(growth=0.6),
        ma.UCBAIR(growth=0.6, exploration="log"),
        ma.KLAIR(growth=0.6),
    ],
    ids=repr,
)
@pytest.mark.parametrize("name", ["half", "ratings"])
def test_threads_that_share_one_replication_change_nothing(name, policy):
    job = Job.checked(policy, RESERVOIRS[name], 10**7, rng=1, keep_arms=True)
    assert_same(job.run(range(1), threads=3), job.run(range(1), threads=1))


def test_arms_that_always_pay_are_level_at_the_longest_horizon():
    """No arm's last pull began at an index below that at which another ends."""
    policy = ma.UCBV(arms=7, exploration=3.3)
    pulls = ma.simulate(policy, RESERVOIRS["always"], 1e15, keep_arms=True).final_arms[0].pulls
    before, after = (
        [(plain.ucbv_index(plain.Arm([(1, int(s))]), 3.3), -arm) for arm, s in enumerate(counts)]
        for counts in (pulls - 1, pulls)
    )
    assert pulls.sum() == 10**15
    assert min(before) >= max(after)


@settings(max_examples=250)
@given(
    policy=st.sampled_from(SWEPT),
    reservoir=st.sampled_from(list(RESERVOIRS.values()))
    | st.builds(ma.PowerReservoir, st.floats(0.25, 3), st.floats(0.001, 1)),
    rounds=st.lists(st.integers(1, 40_000), min_size=1, max_size=5),
    seed=st.integers(0, 2**64),
)
def test_the_engines_agree_at_any_checkpoints(policy, reservoir, rounds, seed):
    assert_engines_agree(policy, reservoir, max(rounds), seed, checkpoints=rounds)


@pytest.mark.parametrize(
    ("beta", "rounds"), [(1, [1, 2, 5, 10, 17]), (2, [1, 2, 3, 6, 9, 12, 15, 19, 23, 28])]
)
def test_the_first_entries(beta, rounds):
    run = ma.trace(ma.UCBAIR(), ma.PowerReservoir(beta), rounds[-1], rng=1)
    assert (np.unique(run.arm, return_index=True)[1] + 1).tolist() == rounds


@given(
    exponent=st.sampled_from([(1, 2), (1, 3), (2, 3), (3, 4), (1, 8), (3, 5), (7, 17), (99, 100)]),
    root=st.integers(1, 3000),
    offset=st.integers(-1, 1),
)
def test_entries_are_exact_beside_whole_powers(exponent, root, offset):
    p, q = exponent
    arms = min(root**p, int(1e15 ** (p / q))) + offset
    entry = _core.entry(p / q, arms)
    assert (entry - 1) ** p <= arms**q < entry**p


def test_an_entry_too_late_to_count_never_comes():
    assert ma.simulate(ma.UCBAIR(), ma.PowerReservoir(1e-9), 1e15, rng=1).arms[0, -1] == 2


def test_a_constant_reward_has_no_variance():
    assert _core.ucbv_index(1.0, [(0.1, 3)]) == pytest.approx(1.1, abs=2**-31)


sizes = st.integers(0, 15).flatmap(lambda digits: st.integers(0, 10**digits // 3))
outcomes = st.lists(st.tuples(st.sampled_from([0, 0.1, 0.5, 1]), sizes), min_size=1, max_size=3)


@settings(max_examples=300)
@given(outcomes, st.floats(0, 40))
def test_the_index_is_the_same_to_the_last_bit_at_any_size(arm, exploration):
    arm = [*arm, (1, 1)]
    assert _core.ucbv_index(exploration, arm) == plain.ucbv_index(plain.Arm(arm), exploration)


@pytest.mark.parametrize("pulls", [10**3, 10**9, 10**12, 10**14, 10**15 - 10**7])
@pytest.mark.parametrize("rewards", [(0, 1), (0, 0.5, 1), (0.1, 0.3)])
def test_a_skipped_block_never_hides_a_fall_to_the_level(pulls, rewards):
    """The level is the lowest index on a path through the block, so it must not be skipped."""
    rng = np.random.default_rng(pulls)
    for _ in range(40):
        chances = rng.dirichlet(np.ones(len(rewards)) * rng.choice([0.05, 1]))
        arm = list(zip(rewards, rng.multinomial(pulls, chances).tolist(), strict=True))
        counts = rng.multinomial(rng.choice([1, 2, 64, 200]), rng.choice([chances, chances[::-1]]))
        block = list(zip(rewards, counts.tolist(), strict=True))
        e = rng.choice([0, 0.01, 11.7])
        state, lowest = plain.Arm(arm), math.inf
        for reward in np.repeat(rewards, counts):  # the worst first
            state.add(reward)
            lowest = min(lowest, plain.ucbv_index(state, e))
        assert not _core.ucbv_survives(e, lowest, arm, block)
        # Nor is the bound idle.
        assert _core.ucbv_survives(e, lowest * (1 - 1e-13) - 250 / pulls, arm, block)


@pytest.mark.parametrize("pulls", [10**8, 2**40 - 150, 10**12, 2**49 - 40, 2**49, 10**15 - 10**7])
@pytest.mark.parametrize("failure", [0, 0.3])
def test_a_run_of_successes_is_skipped_exactly_as_far_as_the_level(pulls, failure):
    """Here the index moves by less than a rounding, or not at all, from one pull to the next."""
    rng = np.random.default_rng(pulls)
    skipped = 0
    for _ in range(150):
        failures, e = int(rng.choice([0, 1, 5, 60, 3000])), rng.uniform(0, 12)
        arm = [(failure, failures), (1, pulls - failures)]
        state, indices = plain.Arm(arm), []
        for _ in range(200):
            state.add(1)
            indices.append(plain.ucbv_index(state, e))
        assert not _core.ucbv_survives(e, min(indices), arm, [(1, 200)])
        below = math.nextafter(min(*indices, plain.ucbv_index(plain.Arm(arm), e)), 0)
        skipped += _core.ucbv_survives(e, below, arm, [(1, 200)])
    assert skipped > 100 or pulls.bit_length() != (pulls + 300).bit_length() or pulls == 2**49
