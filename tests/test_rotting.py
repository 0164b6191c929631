"""Rotting arms: every pull against the definition, the rewards' law, and the ways in and out."""

import hashlib
import json
import math
import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import plain
import plain_formula
import plain_rotting
import pytest
from engine_support import RESERVOIRS, assert_engines_agree, example, on_engine, table
from scipy import stats
from study_support import UNIFORM, Alternate, assert_same
from tape_support import UNLIKELY, assert_fits, assert_unrelated

import manyarms as ma
from manyarms.cli import main
from manyarms.policies import BUILT_IN
from manyarms.simulation.job import Job

NOISY = ma.PowerReservoir(1, rewards=ma.Gaussian(0.5))
CLICKS = table((9, 1), (1, 1), (0, 3), (2, 0))
DECAYS = [
    "0",
    "0.002",
    "0.3",
    "0.2 / pulls",
    "min(0.5, max(pulls - 5, 0))",
    "horizon ** -0.7",
    "0.5 / t",
    "1e-4 * t / pulls",
]


def formula(text, **settings):
    return ma.IndexPolicy(text, **settings), plain_formula.definition, {"formula": text, **settings}


ANY_REWARDS = [
    formula("mean + sqrt(2 * log(t) / pulls)", arms=4),
    formula("mean + sqrt(variance * log(t) / pulls) + 1 / pulls", growth=0.4, held=True),
    formula("mean - 0.001 * pulls + sqrt(1 / pulls)", new_arm="0.8"),
    formula("mean", arms=5, initial_pulls=3, recommend="mean"),
    (ma.UCBV(arms=3), plain.ucbv, {"arms": 3}),
    (ma.UCBAIR(growth=0.5), plain.ucbv, {"growth": 0.5}),
    (ma.SiRI(beta=1), plain.siri, {"beta": 1}),
    (ma.BracketedHalving(), plain.bracketed_halving, {}),
]
ZERO_OR_ONE = [
    (ma.KLAIR(), plain.klair, {}),
    (ma.SuccessRun(length=6), plain.success_run, {"length": 6}),
    (ma.CBT(target=0.2), plain.cbt, {"target": 0.2}),
    (ma.EmpiricalCBT(), plain.empirical_cbt, {}),
]


def assert_follows(policy, game, seed, replication=0):
    """`trace` makes the game's pulls, and every engine reports its regret and its last means."""
    arms, horizon = game.rotting, game.horizon
    run = ma.trace(policy, arms, horizon, rng=seed, replication=replication)
    assert run.arm.tolist() == game.pulled
    assert run.reward.tolist() == game.rewards
    assert run.pulled_mean.tolist() == game.pulled_means
    job = Job.checked(policy, arms, horizon, rng=seed, keep_arms=True)
    result = on_engine(job, "quickest", replication + 1)
    for engine in ("sweep", "lockstep", "step"):
        assert_same(on_engine(job, engine, replication + 1), result)
    regret = np.cumsum(arms.best_mean - np.array(game.pulled_means))
    np.testing.assert_allclose(result.regret[-1], regret[result.times - 1], 1e-12, 1e-12)
    now = [game.now[arm] for arm in range(len(game.arms))]
    assert result.final_arms[-1].means.tolist() == run.means.tolist() == now
    return result


def play_at_random(seed, longest):
    rng = np.random.default_rng(seed)

    def pick(choices):
        return choices[rng.integers(len(choices))]

    fresh = pick([UNIFORM, NOISY, NOISY, CLICKS])
    policy, definition, settings = pick(ANY_REWARDS + ZERO_OR_ONE * fresh.binary)
    arms = ma.RottingReservoir(fresh, pick(DECAYS), floor=pick([None, None, 0.4]))
    horizon, replication = round(longest ** rng.uniform(0, 1) ** 0.5), pick([0, 2])
    game = plain_rotting.Game(arms, horizon, seed, replication)
    game.play(definition(game, **settings))
    result = assert_follows(policy, game, seed, replication)
    assert result.simple_regret[-1, -1] == arms.best_mean - game.now[game.recommendation()]


@pytest.mark.parametrize(("seeds", "longest"), [(range(1000), 100), (range(1000, 1100), 3000)])
def test_every_pull_follows_the_definition(seeds, longest):
    for seed in seeds:
        play_at_random(seed, longest)


EVERY_POLICY = [example(kind) for kind in BUILT_IN] + [ma.Thompson(arms=3), Alternate()]


@pytest.mark.parametrize("decay", ["0.02 / pulls", "0.1 / t"])
@pytest.mark.parametrize("policy", EVERY_POLICY, ids=repr)
def test_every_policy_is_paid_by_the_means_at_the_time(policy, decay):
    arms = ma.RottingReservoir(UNIFORM, decay)
    game = plain_rotting.Game(arms, 3000, 1)
    game.play(ma.trace(policy, arms, 3000, rng=1).arm.tolist())
    assert_follows(policy, game, 1)


@pytest.mark.parametrize("decay", ["1e-5", "0.01 / pulls", "0.1 / t"])
@pytest.mark.parametrize("fresh", [UNIFORM, NOISY, ma.FiniteReservoir(NOISY, size=3)], ids=repr)
@pytest.mark.parametrize("policy", [ma.UCBAIR(), ma.UCB1(), ma.Thompson()], ids=repr)
def test_the_engines_agree_on_long_runs(policy, fresh, decay):
    assert_engines_agree(policy, ma.RottingReservoir(fresh, decay), 60_000, replications=3)


@pytest.mark.parametrize("policy", [ma.Greedy(), ma.Thompson(), ma.FindBest()], ids=repr)
@pytest.mark.parametrize("law", [ma.Bernoulli(), ma.Gaussian([0.1, 2])], ids=repr)
def test_no_decay_gives_the_fresh_arms_run(policy, law):
    if isinstance(policy, ma.Thompson) and not law.binary:
        policy = ma.Thompson(sd=1)
    fresh = ma.FiniteReservoir([0.99, 0.5], rewards=law)
    still, usual = (
        ma.trace(policy, arms, 40_000, rng=1) for arms in (ma.RottingReservoir(fresh, 0), fresh)
    )
    for name in ("arm", "reward", "means", "pulled_mean"):
        np.testing.assert_array_equal(getattr(still, name), getattr(usual, name))


def test_the_rewards_follow_the_falling_mean():
    def run(law):
        arm = ma.RottingReservoir(ma.FiniteReservoir([0.8], rewards=law), 4e-6)
        return ma.trace(ma.Greedy(), arm, 200_000, rng=1)

    means = 0.8 - 4e-6 * np.arange(200_000)
    assert_fits(run(ma.Gaussian(0.1)).reward - means, stats.norm(0, 0.1))
    noise = (run(ma.Bernoulli()).reward - means)[:-10_000]
    scores = noise / np.sqrt(means * (1 - means))[:-10_000]
    blocks = scores.reshape(190, 1000).sum(axis=1) / math.sqrt(1000)
    assert stats.kstest(blocks, "norm").pvalue > UNLIKELY
    for lag in (1, 2, 8, 64):
        assert_unrelated(scores[lag:], scores[:-lag])


@pytest.mark.parametrize(("fresh", "known"), [(UNIFORM, "e582102fb3c9"), (NOISY, "07237ec6a374")])
def test_the_tape_is_that_of_its_revision(fresh, known):
    """A change here gives every seed another run, so rotting needs a new revision."""
    arms = ma.RottingReservoir(fresh, "0.02 / t + 1e-6")
    rewards = ma.trace(ma.UCBV(arms=3), arms, 100_000, rng=1).reward
    assert (arms.revision, hashlib.sha256(rewards.tobytes()).hexdigest()[:12]) == (2, known)


def test_regret_by_hand():
    two = ma.FiniteReservoir([1, 0.3], rewards=ma.Gaussian(1e-6))
    turns = ma.IndexPolicy("-pulls", recommend="mean")
    arms = ma.RottingReservoir(two, "t / 10", floor=0.4)
    assert ma.trace(turns, arms, 7).pulled_mean == pytest.approx([1, 0.3, 0.9, 0.3, 0.6, 0.3, 0.4])
    result = ma.simulate(turns, arms, 7, checkpoints=[1, 3], rng=1)
    assert result.regret[0] == pytest.approx([0, 0.8, 3.2])
    assert result.simple_regret[0] == pytest.approx([0.1, 0.4, 0.6])
    assert result.estimate("correct").mean.tolist() == [0, 0, 0]
    assert result.estimate("correct", tolerance=0.4).mean.tolist() == [1, 1, 0]


def test_a_pools_regret_is_against_its_best_fresh_arm():
    pool = ma.FiniteReservoir(NOISY, size=5)
    best = ma.trace(ma.UCB1(), pool, 5, rng=1).means.max()
    run = ma.UCB1(), ma.RottingReservoir(pool, 0.01), 500
    regret = (best - ma.trace(*run, rng=1).pulled_mean).sum()
    assert ma.simulate(*run, rng=1).regret[0, -1] == pytest.approx(regret)


@pytest.mark.parametrize("decay", ["1e-5 * (1000 - pulls)", "1e-5 * sqrt(1000 - pulls)"])
@pytest.mark.parametrize("engine", ["quickest", "sweep", "lockstep", "step"])
def test_a_bad_decay_counts_only_at_a_pull_that_is_made(decay, engine):
    """No arm has its 1,001st pull before round 3,001, though the tape and the sweep look ahead."""

    def run(horizon):
        arms = ma.RottingReservoir(ma.FiniteReservoir([0.9, 0.8, 0.1]), decay)
        return on_engine(Job.checked(ma.IndexPolicy("1 / pulls"), arms, horizon, rng=1), engine, 2)

    assert run(3000).regret.min() >= 0
    with pytest.raises(ValueError, match=r"decay gives (-1e-05|NaN) at pulls = 1001, but"):
        run(3001)


@pytest.mark.parametrize("policy", [ma.Greedy(arms=3), ma.UCB1(arms=3)], ids=repr)
def test_the_sweep_may_overshoot_into_a_bad_decay(policy):
    for seed in range(30):
        options = {"horizon": 100 + 30 * seed, "rng": seed, "keep_arms": True}
        result = ma.simulate(policy, ma.RottingReservoir(UNIFORM, 1e-4), **options)
        most = result.final_arms[0].pulls.max()
        arms = ma.RottingReservoir(UNIFORM, f"1e-4 + 0 * sqrt({most} - pulls)")
        assert_same(on_engine(Job.checked(policy, arms, **options), "sweep"), result)


@pytest.mark.parametrize("policy", [ma.UCBAIR(), ma.Thompson(), ma.FindBest(), Alternate()])
def test_a_late_fault_names_its_round(policy):
    arms = ma.RottingReservoir(NOISY, "(700 - t) / 1e6")
    ma.simulate(policy, arms, 700, replications=3)
    with pytest.raises(ValueError, match="decay gives -1e-06 in round t = 701, but"):
        ma.simulate(policy, arms, 2000, replications=3)


def test_a_mean_cannot_fall_without_limit():
    with pytest.raises(ValueError, match=r"below the limit of -4e\+07: give a floor"):
        ma.simulate(ma.Greedy(arms=1), ma.RottingReservoir(NOISY, "exp(pulls)"), 100)
    endless = ma.RottingReservoir(NOISY, "1 / (pulls - 1)", floor=-2)
    assert ma.trace(ma.Greedy(arms=1), endless, 3).pulled_mean[1:].tolist() == [-2, -2]


def test_a_decay_in_the_horizon_makes_each_horizon_a_run():
    arms = ma.RottingReservoir(UNIFORM, "1 / sqrt(horizon)")
    several = ma.simulate(ma.UCBAIR(), arms, [100, 400], replications=3, rng=1)
    for column, horizon in enumerate((100, 400)):
        fixed = ma.RottingReservoir(UNIFORM, 1 / math.sqrt(horizon))
        one = ma.simulate(ma.UCBAIR(), fixed, horizon, replications=3, rng=1)
        assert one.columns_are_runs
        np.testing.assert_array_equal(several.regret[:, column], one.regret[:, -1])
    assert ma.fit_rate(several, since=100).theorem_4 is None
    single = ma.simulate(ma.UCBAIR(), arms, 400, rng=1)
    assert "The decay uses the horizon" in str(single)
    with pytest.raises(ValueError, match="the decay uses the horizon"):
        ma.fit_rate(single)


ROTTING = ma.RottingReservoir(UNIFORM, "c / t", c=0.1)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ma.RottingReservoir([0.5], 0.1), "reservoir must be a reservoir"),
        (lambda: ma.RottingReservoir(RESERVOIRS["continuous"], 0.1), "how Beta rewards"),
        (lambda: ma.RottingReservoir(RESERVOIRS["ratings"], 0.1), "how this table's rewards"),
        (lambda: ma.RottingReservoir(table((1, 1), maximize=False), 0.1), "with 1 the better"),
        (lambda: ma.RottingReservoir(ROTTING, 0.1), "already rot"),
        (lambda: ma.FiniteReservoir(ROTTING, size=3), "the decay goes outside"),
        (lambda: ma.RottingReservoir(UNIFORM, -0.1), "decay must be at least 0"),
        (lambda: ma.RottingReservoir(UNIFORM, math.nan), "decay must be a finite number"),
        (lambda: ma.RottingReservoir(UNIFORM, None), "decay must be a number"),
        (lambda: ma.RottingReservoir(UNIFORM, "rho", rho=-1), "decay gives -1, but"),
        (lambda: ma.RottingReservoir(UNIFORM, "sqrt(-pulls)"), "decay gives NaN at pulls = 1"),
        (lambda: ma.RottingReservoir(UNIFORM, "mean / 2"), "neither a variable (pulls, t, hor"),
        (lambda: ma.RottingReservoir(UNIFORM, "rho", rho=[1]), "rho must be a number"),
        (lambda: ma.RottingReservoir(UNIFORM, 0.1, flor=0), "'flor' is not used in decay"),
        (lambda: ma.RottingReservoir(UNIFORM, "t", t=1), "t has its own meaning"),
        (lambda: ma.RottingReservoir(UNIFORM, 0.1, floor=-0.1), "floor must be at least 0"),
        (lambda: ma.RottingReservoir(NOISY, 0.1, floor=2), "floor must be at most 1"),
        (
            lambda: Job.checked(ma.UCBAIR(), ma.RottingReservoir(NOISY, "horizon - 9"), [5, 50]),
            "decay gives -4, but",
        ),
        (
            lambda: ma.trace(
                ma.Greedy(arms=1), ma.RottingReservoir(ma.FiniteReservoir([0, 1]), 0), 9
            ),
            "their order matters",
        ),
        (lambda: ma.lower_bound(ROTTING, 100), "these rot"),
        (lambda: ma.simulate(ma.UCBAIR(), ROTTING, 9).plot(bound=True), "these rot"),
        (lambda: ma.simulate(ma.UCBAIR(), ROTTING, 9).plot(slope=True), "these rot"),
    ],
)
def test_refusals(make, message):
    with pytest.raises((TypeError, ValueError), match=re.escape(message)):
        make()


@pytest.mark.parametrize(
    "arms",
    [
        ROTTING,
        ma.RottingReservoir(ma.FiniteReservoir(NOISY, size=4), 0.01, floor=-1),
        ma.RottingReservoir(ma.FiniteReservoir([0.2, 0.7]), "1 / horizon"),
        ma.RottingReservoir(CLICKS, 0.01),
    ],
    ids=["power", "pool", "list", "table"],
)
def test_results_keep_the_decay(arms, tmp_path):
    policies = {"a": ma.UCB1(), "b": ma.Thompson()}
    options = {"replications": 4, "rng": 1, "keep_arms": True}
    results = ma.compare(policies, arms, 300, **options)
    with ThreadPoolExecutor(2) as pool:
        copy = pickle.loads(pickle.dumps(arms))
        assert_same(ma.compare(policies, copy, 300, executor=pool, **options), results)
    results.save(tmp_path / "r.npz")
    loaded = ma.load(tmp_path / "r.npz")
    assert_same(loaded, results)
    assert loaded["a"].reservoir == (None if arms.reservoir is CLICKS else arms)
    assert f"decay={arms.decay}" in str(loaded)
    fresh = ma.simulate(ma.UCB1(), arms.reservoir, 300, **options)
    with pytest.raises(ValueError, match="rotting"):
        ma.Comparison({"rotting": loaded["a"], "fresh": fresh})


def test_flags(capsys):
    def run(*flags):
        code = main(["run", "--horizon", "500", "--seed", "1", "--json", *flags])
        return capsys.readouterr()[bool(code)]

    found = run("--sd", "0.5", "--decay", "min(c / t, 0.1),c=0.3", "--floor", "-1")
    (result,) = json.loads(found)["results"]
    arms = ma.RottingReservoir(NOISY, "min(c / t, 0.1)", c=0.3, floor=-1)
    assert result["reservoir"] == arms.describe()
    assert '"decay": 0.003' in run("--decay", "3e-3")
    assert "--decay must be at least 0" in run("--decay", "-0.1")
    assert "--floor needs --decay" in run("--floor", "0")
    assert "does not use" in run("--decay", "0.1,beta=2")
    assert "FORMULA,NAME=VALUE" in run("--decay", "0.1,0.2")
    assert "--beta is a setting of the reservoir" in run("--decay", "beta / t")
    assert "--decay is a setting of the reservoir" in run("--decay", "decay,decay=1")


def study(**reservoir):
    return {
        "horizon": 200,
        "replications": 3,
        "seed": 1,
        "figures": [],
        "policies": {"policy": "ucbair"},
        "reservoirs": {"beta": 1, **reservoir},
    }


def test_a_list_of_a_parameter_spans_a_grid(tmp_path, ran):
    found = ma.run_study(study(decay="rho / t", rho=[0.1, 0.2]), tmp_path, against="rho")
    for results, rho in zip(found.values(), (0.1, 0.2), strict=True):
        arms = ma.RottingReservoir(UNIFORM, "rho / t", rho=rho)
        assert results["UCBAIR"].settings == {"rho": rho}
        assert_same(results["UCBAIR"], ma.simulate(ma.UCBAIR(), arms, 200, replications=3, rng=1))
    ran.clear()
    ma.run_study(study(decay="rho / t", rho=[0.1, 0.2, 0.3]), tmp_path, against="rho")
    assert ran == [0, 1, 2]


def test_studies_of_several_decays_and_of_ready_made_reservoirs(tmp_path):
    found = ma.run_study(study(decay=[0.01, "c / t"], c=0.1), tmp_path / "a")
    made = [results["UCBAIR"].reservoir for results in found.values()]
    assert made == [ma.RottingReservoir(UNIFORM, 0.01), ROTTING]
    made = [ma.RottingReservoir(UNIFORM, "c / t", c=c) for c in (0.1, 0.2)]
    found = ma.run_study(study(), tmp_path / "b", reservoirs=made)
    assert [each["UCBAIR"].settings for each in found.values()] == [{"c": 0.1}, {"c": 0.2}]


def test_a_parameter_with_the_name_of_a_setting_keeps_its_values(tmp_path):
    two = ma.FiniteReservoir([0.5, 0.9])
    for name, fresh in ("size", two), ("beta", UNIFORM):
        made = [ma.RottingReservoir(fresh, name, **{name: value}) for value in (0.1, 0.2)]
        found = ma.run_study(study(), tmp_path / name, reservoirs=made, policies=[ma.UCB1()])
        assert [each["UCB1"].settings[name] for each in found.values()] == [0.1, 0.2]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"decay": "rho", "rho": 0.1, "roh": 0.2}, "roh: unknown key"),
        ({"rho": 0.1}, "rho: unknown key"),
        ({"decay": "rho", "rho": [0.1, "x"]}, r"rho\[1\]: rho must be a number"),
        ({"decay": "rho", "rho": [0.1, -1]}, "decay gives -1"),
        ({"decay": "rho"}, "give rho="),
        ({"decay": 0.1, "concentration": 3}, "how Beta rewards"),
    ],
)
def test_a_studys_faults_come_before_its_work(keys, message, tmp_path, ran):
    with pytest.raises(ValueError, match=message):
        ma.run_study(study(**keys), tmp_path)
    assert not ran
