"""Thousands of short runs of every policy, among tied arms and at low rates.

A fault at a tie shows in one run of a hundred or fewer, so a few long runs would not find it.
"""

import numpy as np
import plain
import pytest
from engine_support import assert_engines_agree, assert_follows, example, on_engine, table
from study_support import EXAMPLES, assert_same

import manyarms as ma
from manyarms.policies import BUILT_IN
from manyarms.simulation.job import Job

CLICKS = ma.TableReservoir.from_rates(
    EXAMPLES / "made-up-clicks.csv", "clicks", "views", arm="headline", beta=1, tail_constant=1
)
TIED_OR_RARE = {
    "clicks": CLICKS,
    "low rates": ma.PowerReservoir(1, 0.05),
    "one coin": table((1, 1), beta=1, tail_constant=1),
    "high rates": table((1, 30), (0, 1), (1, 9), beta=1, tail_constant=1),
    "seldom sure": table(*[(20, 1)] * 50, (0, 1), beta=1, tail_constant=1),
    "few ratings": table(
        (30, 1, 0), (1, 0, 0), (0, 1, 0), rewards=(0, 0.5, 1), beta=1, tail_constant=1
    ),
}
POLICIES = [
    *map(example, BUILT_IN),
    ma.KLAIR(growth=0.5),
    ma.IMOSS(held=True),
    ma.UCBAIR(exploration="log"),
    ma.KLUCB(held=True),
    ma.KLUCB(arms=4),
    ma.UCB1(arms=4),
    ma.Thompson(arms=4),
    ma.UCB1(arms=4, initial_pulls=3, recommend="mean"),
    ma.IndexPolicy("mean", new_arm="average"),
]
NEED_A_SURE_ARM = ma.SuccessRun | ma.TwoTarget | ma.CBT | ma.EmpiricalCBT


def cases():
    for policy in POLICIES:
        for name, reservoir in TIED_OR_RARE.items():
            if reservoir.best_mean == 1 or not isinstance(policy, NEED_A_SURE_ARM):
                yield pytest.param(policy, reservoir, id=f"{policy} on {name}")


@pytest.mark.parametrize(("policy", "reservoir"), list(cases()))
def test_every_engine_makes_the_pulls_of_the_definition(policy, reservoir):
    job = Job.checked(policy, reservoir, 1024, rng=1, keep_arms=True)
    stepped = on_engine(job, "step", 400)
    for engine in ("quickest", "sweep", "lockstep"):
        assert_same(on_engine(job, engine, 400), stepped)
    for replication in range(0, 400, 20):
        run = ma.trace(policy, reservoir, 1024, rng=1, replication=replication)
        pulls = np.bincount(run.arm, minlength=len(run.means))
        np.testing.assert_array_equal(pulls, stepped.final_arms[replication].pulls)


@pytest.mark.parametrize(
    ("reservoir", "seed"),
    [(CLICKS, seed) for seed in (30, 57, 95, 4596, 7858)]
    + [(TIED_OR_RARE["low rates"], seed) for seed in (133, 174)],
)
def test_klair_where_arms_that_never_paid_tie_with_the_level(reservoir, seed):
    assert_follows(ma.KLAIR(), plain.klair, reservoir, 1024, seed)


WANT_MANY_ARMS = [
    *(ma.UCBV(arms=300, exploration=exploration) for exploration in ("held", "log", "loglog")),
    ma.UCBF(growth=1, exploration="log"),
    ma.UCBAIR(growth=1, exploration="loglog"),
    ma.IMOSS(growth=1),
    ma.KLAIR(growth=1),
    *(kind(arms=300) for kind in (ma.UCB1, ma.MOSS, ma.KLUCB, ma.Greedy, ma.Thompson)),
    ma.UCB1(growth=1, initial_pulls=2),
]


@pytest.mark.parametrize("policy", WANT_MANY_ARMS, ids=repr)
def test_the_engines_agree_where_a_policy_wants_more_arms_than_there_are(policy):
    assert_engines_agree(policy, ma.FiniteReservoir([0.6, 0.5, 0.4]), 400, replications=100)
