"""Every engine, processor path and thread count makes the definition's run on the other laws."""

import hashlib

import numpy as np
import plain
import pytest
from engine_support import RESERVOIRS, assert_engines_agree, assert_follows
from hypothesis import given, settings
from hypothesis import strategies as st
from study_support import assert_same
from tape_support import read

import manyarms as ma
from manyarms import _core


def bent(u, m):
    return m * m + (1 - m * m) * u * u


def wild(u, m):
    """Heavy tails on both sides, from arithmetic that every processor does alike."""
    return m + 0.3 * (1 / np.sqrt(np.sqrt(1 - u)) - 1 / np.sqrt(np.sqrt(u)))


LAWS = {
    "gaussian": ma.PowerReservoir(1, rewards=ma.Gaussian(0.5)),
    "quiet": ma.PowerReservoir(1, 0.001, ma.Gaussian(1e-6)),
    "loud": ma.PowerReservoir(2, 1e5, ma.Gaussian(1e5)),
    "negative": ma.FiniteReservoir([-3, -3.001, -3, -4], rewards=ma.Gaussian(2), shuffle=False),
    "near zero": ma.FiniteReservoir([0, 0, -1e-3], rewards=ma.Gaussian(0.1), shuffle=False),
    "far out": ma.FiniteReservoir([-1e6, -1e6 + 1e-5], rewards=ma.Gaussian(1e-3), shuffle=False),
    "bent": ma.PowerReservoir(1, rewards=ma.CustomRewards(bent, (0, 1))),
    "wild": ma.PowerReservoir(1, rewards=ma.CustomRewards(wild)),
    "no noise": ma.FiniteReservoir(
        [-2, -2, -5], rewards=ma.CustomRewards(lambda u, m: m), shuffle=False
    ),
    "two coins": ma.FiniteReservoir([0.6, 0.4], shuffle=False),
    "rows": ma.FiniteReservoir(RESERVOIRS["samples"]),
    "rated rows": ma.FiniteReservoir(RESERVOIRS["ratings"]),
}
POOL = ma.FiniteReservoir(ma.PowerReservoir(1, rewards=ma.Beta(3)), size=40)
FORMULA = ma.IndexPolicy("mean + sqrt(2 * variance * log(t) / pulls) + 1 / pulls", arms=3)
SWEPT = [
    ma.UCBAIR(growth=0.5),
    ma.UCBAIR(growth=0.4, exploration="log"),
    ma.UCBV(arms=3, exploration=0),
    ma.IMOSS(held=True),
    ma.Greedy(arms=30),
    FORMULA,
]


@pytest.mark.parametrize("exploration", ["held", "log", 0])
@pytest.mark.parametrize("name", [name for name in LAWS if name not in ("loud", "far out")])
def test_every_pull_is_the_definitions(name, exploration):
    reservoir = LAWS[name]
    arms = min(12, reservoir.supply or 12)
    policy = ma.UCBV(arms=12, exploration=exploration)
    assert_follows(policy, plain.ucbv, reservoir, 1000, arms=arms, exploration=exploration)


@pytest.mark.parametrize("name", ["negative", "near zero"])
def test_every_pull_where_the_tape_has_blocks_to_skip(name):
    assert_follows(ma.UCBV(arms=2), plain.ucbv, LAWS[name], 70_000, arms=2)


@pytest.mark.parametrize("policy", SWEPT, ids=repr)
@pytest.mark.parametrize("name", LAWS)
def test_the_engines_agree(name, policy):
    assert_engines_agree(policy, LAWS[name], 100_001)


@pytest.mark.parametrize("name", ["gaussian", "negative", "near zero", "loud"])
@pytest.mark.parametrize("policy", [ma.UCBV(arms=3), FORMULA], ids=["built in", "formula"])
def test_skipping_makes_the_run_of_single_pulls(name, policy):
    """A trace asks for each reward, so it passes over no block."""
    horizon = 400_000
    pulls = ma.simulate(policy, LAWS[name], horizon, rng=2, keep_arms=True).final_arms[0].pulls
    assert pulls.tolist() == np.bincount(ma.trace(policy, LAWS[name], horizon, rng=2).arm).tolist()


@pytest.mark.parametrize(
    ("policy", "name", "horizon"),
    [
        (ma.UCBAIR(), "gaussian", 10**7),
        (ma.UCBV(arms=3), "gaussian", 10**15),
        (ma.UCBV(), "near zero", 10**9),
    ],
    ids=str,
)
def test_the_engines_agree_far_out(policy, name, horizon):
    assert_engines_agree(policy, LAWS[name], horizon)


@settings(max_examples=60)
@given(
    policy=st.sampled_from(SWEPT),
    reservoir=st.sampled_from([*LAWS.values(), POOL]),
    rounds=st.lists(st.integers(1, 60_000), min_size=1, max_size=5),
    seed=st.integers(0, 2**64),
)
def test_the_engines_agree_at_any_checkpoints(policy, reservoir, rounds, seed):
    assert_engines_agree(policy, reservoir, max(rounds), seed, checkpoints=rounds)


@pytest.mark.parametrize("reservoir", [*LAWS.values(), POOL], ids=[*LAWS, "pool"])
def test_a_seed_gives_one_run_on_any_processor_and_threads(reservoir):
    def run(threads):
        options = {"replications": 3, "rng": 1, "threads": threads, "keep_arms": True}
        return ma.simulate(ma.UCBAIR(growth=0.3), reservoir, 80_000, **options)

    usual, had_avx2 = run(1), _core.uses_avx2()
    _core.use_avx2(False)
    try:
        assert_same(run(3), usual)
    finally:
        _core.use_avx2(had_avx2)


KNOWN = {
    "gaussian": (1, "fe5f1b0d78f1"),
    "bent": (1, "2799715811a8"),
    "wild": (1, "f382a6f151ba"),
    "rated rows": (1, "6e2767ba18d9"),
}


@pytest.mark.parametrize("name", KNOWN)
def test_the_tape_is_that_of_its_revision(name):
    """A change here gives every seed another run, so the law needs a new revision."""
    digest = hashlib.sha256()
    for arm in range(10):
        for start in (0, 70_000) if name in ("bent", "wild") else (0, 70_000, 10**14):
            digest.update(read(LAWS[name], 3000, start, arm=arm, replication=3).tobytes())
    assert (LAWS[name].revision, digest.hexdigest()[:12]) == KNOWN[name]
