"""`new_arm`, `initial_pulls` and `recommend`, against a plain scan and through each interface."""

import math
import re

import numpy as np
import pytest
from engine_support import RESERVOIRS, assert_engines_agree, assert_follows
from hypothesis import given, settings
from hypothesis import strategies as st
from plain_formula import ANY_RESERVOIR, FORMULAS, NEW_ARMS, Undefined, definition
from study_support import assert_same

import manyarms as ma
from manyarms.cli import main

UNIFORM = RESERVOIRS["uniform"]
FAILURES = "(1 - mean) * pulls"
BOUND = f"1 - max({FAILURES} - sqrt({FAILURES}), {FAILURES} / 3) / pulls"
INDICES = st.sampled_from(["mean", "mean + sqrt(1 / pulls)", "mean + sqrt(log(t) / pulls)", BOUND])
RULES = {
    "growth": st.sampled_from([0.25, 0.5]),
    "arms": st.sampled_from([1, 3, 30]),
    "held": st.booleans(),
    "initial_pulls": st.sampled_from([2, 5, 70]),
    "recommend": FORMULAS,
}


def rules(**required):
    drawn = st.fixed_dictionaries(required, optional=RULES)
    return drawn.filter(lambda given: not {"growth", "arms"} <= given.keys())


def assert_follows_or_stops(formula, reservoir, horizon, seed, rules):
    policy = ma.IndexPolicy(formula, **rules)
    resolved = ma.trace(policy, reservoir, 1).policy
    rules = rules | {"growth": resolved.growth, "arms": resolved.arms, "formula": formula}
    rules["supply"] = reservoir.supply or math.inf
    try:
        assert_follows(policy, definition, reservoir, horizon, seed, **rules)
    except Undefined:
        with pytest.raises(ValueError, match="gives NaN"):
            ma.simulate(policy, reservoir, horizon, rng=seed)
    except ValueError as error:  # the definition recommends only at the horizon
        if "recommend gives NaN" not in str(error):
            raise


SIZES = st.integers(1, 400), st.integers(0, 2**64)


@settings(max_examples=500)
@given(INDICES | FORMULAS, ANY_RESERVOIR, *SIZES, rules(new_arm=NEW_ARMS))
def test_every_pull_with_any_new_arm(formula, reservoir, horizon, seed, rules):
    assert_follows_or_stops(formula, reservoir, horizon, seed, rules)


@settings(max_examples=300)
@given(INDICES | FORMULAS, ANY_RESERVOIR, *SIZES, rules())
def test_every_pull_with_initial_pulls_or_a_recommendation(
    formula, reservoir, horizon, seed, rules
):
    assert_follows_or_stops(formula, reservoir, horizon, seed, rules)


@pytest.mark.parametrize(
    ("formula", "new_arm"),
    [
        ("mean", "0.5"),
        ("mean", "average"),
        (BOUND, "1 - (1 - average) / 2"),
        ("mean + 1 / pulls", "1.5 * average - arms / t"),
        ("mean + sqrt(log(t) / pulls)", "1 - average + 9 / log(t + 9)"),
    ],
)
def test_every_pull_where_rewards_are_skipped_and_where_values_tie(formula, new_arm):
    for name in ("uniform", "one row", "ratings", "continuous"):
        assert_follows_or_stops(formula, RESERVOIRS[name], 700, 1, {"new_arm": new_arm})
    policy = ma.IndexPolicy(formula, new_arm=new_arm)
    for name in ("uniform", "one row", "ratings"):
        # A checkpoint in every round leaves nothing to skip.
        job = policy, RESERVOIRS[name], 2000
        options = {"replications": 100, "rng": 1, "keep_arms": True}
        each = ma.simulate(*job, checkpoints=range(1, 2001), **options)
        last = ma.simulate(*job, checkpoints=1, **options)
        for ours, theirs in zip(each.final_arms, last.final_arms, strict=True):
            np.testing.assert_array_equal(ours.pulls, theirs.pulls)


@pytest.mark.parametrize("policy", [ma.UCB1, ma.MOSS, ma.Greedy])
@pytest.mark.parametrize("name", ["half", "ratings", "continuous"])
def test_the_engines_agree_with_initial_pulls(policy, name):
    policy = policy(arms=90, initial_pulls=37)
    rounds = [5, 37, 38, 1000, 3330, 3331]
    assert_engines_agree(policy, RESERVOIRS[name], 40_000, replications=19, checkpoints=rounds)


def test_an_index_counts_only_after_the_initial_pulls():
    formula = "mean + sqrt(variance / (pulls - 1))"
    policy = ma.IndexPolicy(formula, arms=5, initial_pulls=2, recommend=formula)
    assert_engines_agree(policy, UNIFORM, 500, replications=20)


def test_equal_allocation_recommends_the_best_mean():
    arms = ma.FiniteReservoir([0.1] + [0] * 999, rewards=ma.Gaussian(1))
    result = ma.simulate(ma.UCB1(), arms, 1000, replications=200, rng=1, keep_arms=True)
    best = [arms.observed_means.argmax() for arms in result.final_arms]
    np.testing.assert_allclose(result.simple_regret[:, -1], np.where(best, 0.1, 0))
    assert result.simple_regret[:, -1].mean() > 0.099


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"new_arm": "mean"}, "new_arm, character 1 (at 'mean'): mean is neither a variable"),
        ({"recommend": "average"}, "recommend, character 1"),
        ({"new_arm": ""}, "new_arm must be some text"),
        ({"new_arm": True}, "new_arm must be some text"),
        ({"new_arm": "average", "average": 1}, "average has its own meaning"),
        ({"initial_pulls": 0}, "initial_pulls must be at least 1"),
        ({"new_arm": "sqrt(5 - t) - 9"}, "new_arm gives NaN, with t = 6, arms = 1, average = "),
        ({"recommend": "sqrt(-pulls)"}, "recommend gives NaN for arm 0, with mean = "),
    ],
)
def test_a_refusal_names_the_setting(settings, message):
    with pytest.raises((TypeError, ValueError), match=re.escape(message)):
        ma.simulate(ma.IndexPolicy("mean", **settings), UNIFORM, 100, rng=1)


def test_the_horizon_counts_in_any_formula():
    for policy in ma.IndexPolicy("mean", new_arm="1 - 1 / horizon"), ma.UCB1(recommend="horizon"):
        assert policy.uses_horizon
        with pytest.raises(ValueError, match="must know the horizon"):
            ma.Bandit(policy, candidates=[1, 2])


def test_flags_studies_and_files_give_the_same_run(tmp_path):
    policy = ma.IndexPolicy("mean", new_arm="0.9", initial_pulls=2, recommend="mean-c/pulls", c=1)
    expected = ma.simulate(policy, UNIFORM, 1e4, replications=10, rng=1)
    flag = "index:formula=mean,new_arm=0.9,initial-pulls=2,recommend=mean-c/pulls,c=1"
    out = tmp_path / "a.npz"
    assert main(["run", "--policy", flag, "--horizon=1e4", "--seed=1", f"--out={out}"]) == 0
    assert_same(ma.load(out), expected)
    assert ma.load(out).policy == policy
    table = {"policy": "index", "name": "mine", **policy.describe()["settings"]}
    study = {"horizon": 1e4, "seed": 1, "figures": [], "reservoirs": {"beta": 1}}
    results = ma.run_study(study, tmp_path / "b", policies=table | {"new_arm": [0.8, 0.9]})
    assert_same(results["beta=1"]["mine new_arm=0.9"], expected)


@pytest.mark.parametrize(
    "policy",
    [
        ma.IndexPolicy("mean", new_arm="0.9", recommend="pulls"),
        ma.IndexPolicy(BOUND, new_arm="1 - (1 - average) / 2", recommend="mean * pulls"),
        ma.UCB1(growth=0.5, initial_pulls=4, recommend="mean"),
        ma.UCBAIR(growth=0.5, recommend="variance"),
        ma.Greedy(arms=9, initial_pulls=5, recommend="-mean"),
    ],
)
def test_a_live_search_makes_the_pulls_and_the_choice_of_a_simulation(policy):
    run = ma.trace(policy, UNIFORM, 600, rng=3)
    numbers = iter(range(600))
    bandit = ma.Bandit(policy, candidates=lambda: next(numbers), reward_range=(0, 1))
    for arm, reward in zip(run.arm, run.reward, strict=True):
        trial = bandit.ask()
        assert trial.candidate == arm
        bandit.tell(trial, reward)
    gap = ma.simulate(policy, UNIFORM, 600, rng=3).simple_regret[0, -1]
    assert 1 - run.means[bandit.best().candidate] == gap


def two_known_arms(recommend):
    bandit = ma.Bandit(ma.UCB1(arms=2, recommend=recommend), candidates=["a", "b"])
    bandit.record("a", successes=900, trials=1000)
    bandit.record("b", successes=10, trials=100)
    return bandit


def test_a_live_search_recommends_an_arm_that_is_set_aside_but_not_one_that_is_retired():
    bandit = two_known_arms("mean")
    bandit.record("c", successes=1, trials=1)
    bandit.retire(bandit.best())
    while not bandit.arms()[0].set_aside:
        bandit.cancel(bandit.ask())
    assert bandit.best().candidate == "a"


def test_pending_trials_do_not_change_the_recommendation():
    bandit = two_known_arms("-abs(t - 1000 - pulls)")
    assert bandit.best().candidate == "b"
    bandit.ask(900)
    assert bandit.best().candidate == "b"


def test_a_search_that_cannot_recommend_still_prints():
    assert "No ranking: recommend gives NaN" in repr(two_known_arms("sqrt(-pulls)"))


def test_simple_regrets_by_different_rules_are_not_compared(monkeypatch):
    new = ma.simulate(ma.UCB1(), UNIFORM, 100, replications=3, rng=1)
    monkeypatch.setattr("manyarms.simulation.job.RECOMMENDATION_REVISION", 1)
    old = ma.simulate(ma.UCB1(), UNIFORM, 100, replications=3, rng=1)
    both = ma.Comparison({"old": old, "new": new})
    assert not both.difference("new").mean.any()
    with pytest.raises(ValueError, match="recommend by different rules"):
        both.difference("new", metric="simple_regret")
