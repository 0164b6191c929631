"""Reservoirs that run out: their arms, their regret, and their flags, keys and stored form."""

import itertools
import json
import pickle

import numpy as np
import pytest
from engine_support import on_engine, table
from scipy import stats
from study_support import EXAMPLES, Alternate, assert_same
from tape_support import UNLIKELY

import manyarms as ma
from manyarms.cli import main
from manyarms.simulation.job import Job

ROWS = table(*[(8 - ones, ones) for ones in range(4)])
NOISY = ma.PowerReservoir(1, rewards=ma.Gaussian(1))


def arms_of(reservoir, replications):
    options = {"replications": replications, "rng": 1, "keep_arms": True}
    result = ma.simulate(ma.UCBV(), reservoir, len(reservoir), **options)
    return np.array([arms.means for arms in result.final_arms])


def test_a_list_keeps_its_order():
    means = np.random.default_rng(1).random(301)
    np.testing.assert_array_equal(arms_of(ma.FiniteReservoir(means), 2), [means, means])
    np.testing.assert_array_equal(arms_of(ma.FiniteReservoir(ROWS, shuffle=False), 1), [ROWS.means])


@pytest.mark.parametrize(
    "reservoir",
    [
        ma.FiniteReservoir(ROWS),
        ma.FiniteReservoir(ROWS, size=2),
        ma.FiniteReservoir(ROWS.means, shuffle=True),
        ma.FiniteReservoir(ROWS.means, size=3),
    ],
    ids=repr,
)
def test_every_order_of_distinct_rows_is_equally_likely(reservoir):
    orders, counts = np.unique(arms_of(reservoir, 3000), axis=0, return_counts=True)
    assert list(map(tuple, orders)) == list(itertools.permutations(ROWS.means, len(reservoir)))
    assert stats.chisquare(counts).pvalue > UNLIKELY


def test_a_long_list_is_shuffled_whole():
    means = np.linspace(0, 1, 5003)
    (met,) = arms_of(ma.FiniteReservoir(means, shuffle=True), 1)
    np.testing.assert_array_equal(np.sort(met), means)
    assert stats.pearsonr(met, means).pvalue > UNLIKELY


@pytest.mark.parametrize(
    "reservoir",
    [
        ma.FiniteReservoir(NOISY, size=130),
        ma.FiniteReservoir(ROWS, size=2),
        ma.FiniteReservoir([0.1, 0.2, 0.9], shuffle=False),
        ma.FiniteReservoir(table((1, 2), (3, 1), (1, 1), rewards=(10, 30), maximize=False), size=2),
        ma.FiniteReservoir(
            ma.PowerReservoir(1, rewards=ma.CustomRewards(lambda u, m: 5 * u * m, (0, 5))), size=9
        ),
    ],
    ids=["pool", "rows", "list", "losses", "custom"],
)
def test_regret_is_against_the_best_arm_of_the_replication_even_if_it_never_enters(reservoir):
    means = arms_of(reservoir, 20)
    best = means.max(axis=1) if reservoir.maximize else means.min(axis=1)
    result = ma.simulate(ma.UCBV(arms=1), reservoir, 100, replications=20, rng=1)
    np.testing.assert_allclose(result.simple_regret[:, -1], abs(best - means[:, 0]), atol=1e-12)
    np.testing.assert_allclose(result.regret[:, -1], 100 * abs(best - means[:, 0]), atol=1e-10)


@pytest.mark.parametrize(
    "policy",
    [
        ma.UCBV(),
        ma.UCBV(arms=10**9),
        ma.Greedy(),
        ma.UCBAIR(growth=1),
        ma.UCBF(growth=0.9, exploration="log"),
        ma.IMOSS(),
        ma.KLAIR(growth=1),
        ma.SiRI(beta=1),
        ma.BracketedHalving(),
    ],
    ids=repr,
)
def test_a_policy_plays_among_the_arms_that_there_are(policy):
    result = ma.simulate(policy, ma.FiniteReservoir([0.2, 0.8, 0.5]), 5000, rng=1, keep_arms=True)
    assert result.arms[0, -1] == 3
    assert result.final_arms[0].pulls.sum() == 5000


@pytest.mark.parametrize(
    ("policy", "rewards", "mean", "error"),
    [
        (ma.UCBV(arms=141, exploration="loglog"), ma.Gaussian(1), 5912, 191),
        (ma.Greedy(arms=736), ma.Gaussian(1), 1059, 63),
        (ma.Greedy(arms=141), ma.Bernoulli(), 288, 22),
        (ma.Greedy(), ma.Bernoulli(), 987, 16),
    ],
    ids=str,
)
def test_the_regret_on_a_pool_is_that_of_published_code(policy, rewards, mean, error):
    """Bayati, Hamidi, Johari and Khosravi (2020), figure 1, from runs of their code."""
    pool = ma.FiniteReservoir(ma.PowerReservoir(1, rewards=rewards), size=1000)
    regret = ma.simulate(policy, pool, 20_000, replications=100, rng=1).regret[:, -1]
    assert abs(regret.mean() - mean) < 3 * np.hypot(error, stats.sem(regret))


def test_the_regret_on_two_arms_is_the_published_one():
    """Kalvit and Zeevi (2023), figure 1, read off the plot."""
    result = ma.simulate(ma.UCB1(), ma.FiniteReservoir([0.6, 0.4]), 1e5, replications=200, rng=1)
    assert result.regret[:, -1].mean() == pytest.approx(99, rel=0.06)


@pytest.mark.parametrize("options", [{}, {"shuffle": True}, {"size": 2}])
def test_each_arm_pays_as_it_would_if_all_had_its_sd(options):
    """Past 16,384 pulls too, where rewards are drawn in blocks."""
    means, sds = [0.1, 0.0, -0.1], [1, 0.01, 30]
    uneven = ma.FiniteReservoir(means, rewards=ma.Gaussian(sds), **options)
    run = ma.trace(ma.IndexPolicy("-pulls"), uneven, 60_000, rng=2)
    for arm, mean in enumerate(run.means):
        sd = sds[means.index(mean)]
        even = ma.FiniteReservoir(means, rewards=ma.Gaussian(sd), **options)
        twin = ma.trace(ma.IndexPolicy("-pulls"), even, 60_000, rng=2)
        np.testing.assert_array_equal(run.reward[run.arm == arm], twin.reward[twin.arm == arm])
        assert run.reward[run.arm == arm].std() == pytest.approx(sd, rel=0.03)


@pytest.mark.parametrize("engine", ["sweep", "lockstep"])
def test_the_engines_agree_on_arms_with_their_own_sds(engine):
    uneven = ma.FiniteReservoir([0.1, 0, 0.09], rewards=ma.Gaussian([1, 0.01, 3]), shuffle=True)
    job = Job.checked(ma.UCBV(), uneven, 100_000, rng=1, keep_arms=True)
    assert_same(on_engine(job, engine, 5), on_engine(job, "step", 5))


def test_thompson_is_not_told_one_sd_of_several():
    with pytest.raises(ValueError, match="give it sd="):
        ma.simulate(ma.Thompson(), ma.FiniteReservoir([0, 1], rewards=ma.Gaussian([1, 2])), 9)


def test_long_lists_of_sds_are_told_apart_in_few_words():
    laws = (ma.Gaussian([1] * 10_000 + [last]) for last in (1, 2))
    first, second = (ma.FiniteReservoir(np.zeros(10_001), rewards=law) for law in laws)
    assert first.describe() != second.describe()
    assert len(f"{first}{first.describe()}") < 600


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, r"ppf\(1\) is inf, but with Bernoulli rewards .* between 0 and 1: truncate"),
        ({"rewards": ma.Gaussian()}, r"^\D*1\) is inf\D* no draw reaches and take a pool"),
        ({"rewards": ma.Gaussian(), "best_mean": 3}, r"is 3.09023, .* best_mean \(3\): raise it"),
    ],
)
def test_a_distribution_with_no_top_is_refused_with_the_remedy(options, message):
    with pytest.raises(ValueError, match=message):
        ma.DistributionReservoir(stats.norm(), **options)
    normal = ma.DistributionReservoir(stats.norm(), best_mean=9, rewards=ma.Gaussian())
    assert 2 < arms_of(ma.FiniteReservoir(normal, size=1000), 1).max() < 5


@pytest.mark.parametrize(
    ("policy", "horizon"),
    [
        (ma.KLLUCB(), 1e5),
        (ma.UCB1(arms=999), 1e4),
        (ma.UCBF(growth=0.6), [1e3, 1e6]),
        (ma.UCBAIR(growth=0.5), [1e3, 1e7]),
        (ma.Thompson(arms=50), 500),
        (ma.UCB1(), 500),
        (ma.KLAIR(), 1e7),
        (ma.FindBest(), 1e5),
        (ma.IndexPolicy("mean", new_arm="0.5"), 1e7),
    ],
    ids=str,
)
def test_part_of_a_list_is_taken_only_in_an_order_that_was_chosen(policy, horizon, ran):
    means = np.linspace(0, 1, 1000)
    with pytest.raises(ValueError, match=r"some of the list's 1,000.*shuffle=True.*shuffle=False"):
        ma.simulate(policy, ma.FiniteReservoir(means), horizon, rng=1)
    assert ran == []
    for shuffle in (False, True):
        chosen = ma.FiniteReservoir(means, shuffle=shuffle)
        assert 0 < ma.simulate(policy, chosen, 100, rng=1).arms[0, -1] < 1000


@pytest.mark.parametrize("policy", [ma.FindBest(), ma.KLAIR(), Alternate(1)], ids=str)
def test_a_short_list_needs_no_shuffle(policy):
    result = ma.simulate(policy, ma.FiniteReservoir([0.4, 0.6]), 100, rng=1)
    assert result.arms[0, -1] == getattr(policy, "arms", 2)


def test_a_study_checks_the_order_only_of_what_it_has_to_run(tmp_path):
    study = {"horizon": 100, "figures": [], "policies": [ma.KLAIR()]}
    arms = {"name": "list", "means": [0.5] * 20}
    with pytest.raises(ValueError, match="shuffle=True"):
        ma.run_study(study, tmp_path, reservoirs=arms)
    done = ma.run_study(study, tmp_path, reservoirs=arms | {"shuffle": False})
    assert_same(ma.run_study(study, tmp_path, reservoirs=arms)["list"], done["list"])


def test_greedy_on_all_of_a_list_is_not_told_the_horizon():
    two = ma.FiniteReservoir([0.9, 0.5])
    result = ma.simulate(ma.Greedy(), two, 1000, rng=1)
    assert result.columns_are_runs
    assert "told" not in str(result)
    assert not ma.simulate(ma.Greedy(beta=1), two, 1000, rng=1).columns_are_runs


def test_the_lower_bound_refuses_it():
    with pytest.raises(ValueError, match="does not hold for a finite reservoir"):
        ma.lower_bound(ma.FiniteReservoir(NOISY, size=10), 1000)


@pytest.mark.parametrize(
    ("arms", "options", "message"),
    [
        ([], {}, "at least one"),
        ([0.5, 1.5], {}, "that of arm 1 is 1.5"),
        ([np.nan], {"rewards": ma.Gaussian()}, "that of arm 0 is nan"),
        ([[0.5]], {}, "list of numbers"),
        ([[0.5], 0.5], {}, "list of numbers"),
        (["0.5"], {}, "list of numbers"),
        ([True], {}, "list of numbers"),
        (5, {}, "list of numbers"),
        ([0.5], {"size": 2}, "at most the 1 arms"),
        ([0.5], {"size": 0}, "size"),
        ([0.5], {"shuffle": 1}, "shuffle"),
        ([0.5], {"beta": 0}, "beta"),
        ([0.5], {"rewards": ma.Gaussian}, "reward law"),
        ([0.5, 0.6], {"size": 1, "shuffle": False}, "shuffle cannot be False"),
        (NOISY, {}, "needs size="),
        (NOISY, {"size": 1e9}, "size must be at most"),
        (ROWS, {"rewards": ma.Gaussian()}, "pay by their own"),
        (ma.FiniteReservoir([0.5]), {}, "already a finite"),
    ],
)
def test_bad_arguments_are_named(arms, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ma.FiniteReservoir(arms, **options)


def test_it_keeps_its_own_copy_of_the_means():
    means = np.array([0.6, 0.4])
    reservoir = ma.FiniteReservoir(means)
    means[0] = 0
    copy = pickle.loads(pickle.dumps(reservoir))
    assert copy == reservoir == ma.FiniteReservoir([0.6, 0.4]) != ma.FiniteReservoir(means)
    assert hash(copy) == hash(reservoir)
    with pytest.raises(ValueError, match="read-only"):
        copy.means[0] = 1


WAYS = [
    ("--means 0.6,0.4", "means = [0.6, 0.4]", ma.FiniteReservoir([0.6, 0.4])),
    ("--means 0.6", "means = [0.6]", ma.FiniteReservoir([0.6])),
    (
        "--means -1,0,2 --sd 3 --shuffle",
        "means = [-1, 0, 2], sd = 3, shuffle = true",
        ma.FiniteReservoir([-1, 0, 2], rewards=ma.Gaussian(3), shuffle=True),
    ),
    (
        "--means 0.1,0,0 --sd 1,2,2",
        "means = [0.1, 0, 0], sd = [[1, 2, 2]]",
        ma.FiniteReservoir([0.1, 0, 0], rewards=ma.Gaussian(np.array([1, 2, 2]))),
    ),
    ("--pool 30 --sd 1", "beta = 1, pool = 30, sd = 1", ma.FiniteReservoir(NOISY, size=30)),
    (
        "--rewards gaussian:sd=2 --best-mean 5",
        'beta = 1, rewards = "gaussian", sd = 2, best_mean = 5',
        ma.PowerReservoir(1, 5, ma.Gaussian(2)),
    ),
]


@pytest.mark.parametrize(("flags", "keys", "reservoir"), WAYS, ids=[way[0] for way in WAYS])
def test_flags_keys_and_stored_results_give_the_same_reservoir(flags, keys, reservoir, tmp_path):
    saved = str(tmp_path / "run.npz")
    run = ["run", "--policy", "ucb-v:arms=9", "--horizon", "50", "--out", saved]
    assert not main([*run, *flags.split()])
    assert ma.load(saved).reservoir == reservoir
    study = tmp_path / "study.toml"
    study.write_text(f'horizon = 50\npolicies = {{policy = "imoss"}}\nreservoirs = {{{keys}}}')
    (comparison,) = ma.run_study(study, tmp_path / "out").values()
    assert [result.reservoir for result in comparison.values()] == [reservoir]


def test_the_flag_for_a_tables_rows(capsys):
    clicks = f"--table {EXAMPLES}/made-up-clicks.csv --successes clicks --trials views".split()
    assert not main(["run", *clicks, "--finite", "--policy", "ucb-v", "--horizon", "99", "--json"])
    described = json.loads(capsys.readouterr().out)["results"][0]["reservoir"]
    assert (described["kind"], described["size"]) == ("finite", described["of"]["rows"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--finite", "needs --pool"),
        ("--shuffle", "needs --means or --finite"),
        ("--means 0.5,x", "list of numbers"),
        ("--means 0.5 --best-mean 1", "takes no --best-mean"),
        ("--sd 1,2", "not a list of means"),
        ("--means 0,1,2 --sd 1,2", "sd lists 2 values, one for each arm, but there are 3"),
        ("--means 0,1 --sd 1,0", "--sd must be at least 1e-06"),
        ("--means 0,1 --sd 1,x", "--sd must be a number"),
        ("--pool 2.5", "whole number"),
        ("--sd 1 --concentration 2", "one reward law"),
    ],
)
def test_bad_flags_are_named(flags, message, capsys):
    assert main(["run", "--policy", "imoss", "--horizon", "9", *flags.split()])
    assert message in capsys.readouterr().err


def test_a_table_is_converted_once_and_its_finite_forms_and_copies_leave_it_alone():
    table = ma.TableReservoir.from_rates({"s": [1, 5, 8], "n": [10, 10, 10]}, "s", "n")
    kinds = [table, ma.FiniteReservoir(table, size=2), ma.FiniteReservoir([0.1, 0.5])]
    unused = pickle.dumps(kinds)
    runs = [ma.trace(ma.KLAIR(), each, 200, rng=1) for each in kinds]
    assert [len(run.means) for run in runs][1:] == [2, 2]
    assert len(runs[0].means) > 3
    assert pickle.dumps(kinds) == unused
    for each, copied, run in zip(kinds, pickle.loads(unused), runs, strict=True):
        assert each.to_core() is each.to_core()
        for again in each, copied:
            assert ma.trace(ma.KLAIR(), again, 200, rng=1).arm.tolist() == run.arm.tolist()


def test_the_summary_says_how_few_observations_the_best_row_has():
    table = ma.TableReservoir.from_rates({"s": [1, 50, 8], "n": [1, 100, 100]}, "s", "n")
    for size, best in (3, "best mean 1"), (2, "best mean at most 1"):
        finite = ma.FiniteReservoir(table, size=size)
        assert f"{best} from 1 observation\n" in str(ma.simulate(ma.UCBV(), finite, 9, rng=1))
        assert "best mean 1 from 1 observation" in repr(finite)
