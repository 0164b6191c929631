"""FindBest's simple regret beside two baselines that are tuned with hindsight, and its speed."""

import collections
import itertools
import random
import time

import numpy as np
import pytest
from baselines import timed
from best_tasks import RARE, SUITE, UNSEEN, VARIED, captions, cartpole, task
from cases import HALF, UNIFORM
from scipy import stats

import manyarms as ma

RUNS = {50: 2000, 200: 2000, 1000: 400}


def simulate(policy, reservoir, budget, runs, **options):
    options |= {"replications": runs, "rng": 2027, "checkpoints": [budget]}
    return ma.simulate(policy, reservoir, budget, **options)


def regrets(policy, reservoir, budget, runs):
    return simulate(policy, reservoir, budget, runs).simple_regret[:, -1]


def random_search(reservoir, budget, repeats, runs=None):
    """Exploration this large pulls the arms in turn. The best observed mean wins."""
    in_turn = ma.UCBV(arms=budget // repeats, exploration=1e12)
    runs = simulate(in_turn, reservoir, budget, runs or RUNS[budget], keep_arms=True).final_arms
    assert all(np.ptp(arms.pulls) <= 1 for arms in runs)
    return reservoir.best_mean - np.mean(
        [arms.means[arms.observed_means.argmax()] for arms in runs]
    )


def ratios(report, names):
    """Each cell's regret over that of the better baseline, and over random search's."""
    cells = []
    for name, budget in itertools.product(names, RUNS):
        reservoir = task(name).reservoir
        search = min(random_search(reservoir, budget, each) for each in (1, 2, 3, 5, 10, 20, 50))
        starts = (ma.SuccessiveHalving(arms=max(budget // k, 2)) for k in (2, 4, 8, 16, 32))
        halving = min(regrets(each, reservoir, budget, RUNS[budget]).mean() for each in starts)
        regret = regrets(ma.FindBest(), reservoir, budget, RUNS[budget]).mean()
        cells.append((regret / min(search, halving), regret / search))
        report(
            f"{name}, budget {budget:,}: FindBest {regret:.3g}, random search {search:.3g}, "
            f"halving {halving:.3g}; ratios {cells[-1][0]:.2f} and {cells[-1][1]:.2f}"
        )
    return np.array(cells)


@pytest.mark.parametrize(
    "names", [SUITE, RARE, VARIED, UNSEEN], ids=["suite", "rare", "varied", "unseen"]
)
def test_against_baselines_tuned_with_hindsight(report, names):
    cells = ratios(report, names)
    mean, worst = stats.gmean(cells), cells.max(0)
    report(
        f"FindBest on {len(names)} tasks, over the better baseline and over random search: "
        f"geometric means {mean[0]:.2f} and {mean[1]:.2f} (targets: 1 and 0.7), "
        f"worst {worst[0]:.2f} and {worst[1]:.2f} (targets: 1.5 and 1.1)"
    )
    assert (mean <= [1, 0.7]).all()
    # Elsewhere one missed candidate can decide a cell, so the next test has more runs.
    assert names is not SUITE or (cells <= [1.5, 1.1]).all()


@pytest.mark.parametrize("name", [name for name in RARE if "sd 0.25" in name])
def test_rare_candidates_far_above_the_noise(report, name):
    reservoir, cells = task(name).reservoir, []
    for budget, runs in (50, 20_000), (200, 20_000), (1000, 10_000):
        search = min(random_search(reservoir, budget, each, runs) for each in (1, 2, 3))
        cells.append(regrets(ma.FindBest(), reservoir, budget, runs).mean() / search)
    report(f"{name}: {np.round(cells, 2)} times the regret of random search (target: 2)")
    assert max(cells) <= 2


@pytest.mark.parametrize("budget", RUNS)
def test_one_stray_result(report, budget):
    def named(seed):
        rng, calls = random.Random(seed), itertools.count()
        when = rng.randrange(budget)

        def score(mean):
            return 100 if next(calls) == when else rng.gauss(mean, 0.1)

        return ma.optimize(score, rng.random, budget).best().candidate

    poor = np.mean([named(seed) < 0.8 for seed in range(RUNS[budget] // 4)])
    report(f"One stray in {budget:,} results: {poor:.1%} name a poor candidate (target: 5%)")
    assert poor < 0.05


def live_regret(name, seed, pending, budget=1000, known=True):
    rng, arms, waiting = random.Random(seed), [], collections.deque()
    bandit = ma.Bandit(ma.FindBest(), budget=budget if known else None)
    for asked in range(budget + pending - 1):
        if asked < budget:
            waiting.append(bandit.ask())
            if waiting[-1].new:
                arms.append(task(name).draw(rng))
        if asked >= pending - 1:
            trial = waiting.popleft()
            bandit.tell(trial, arms[trial.arm][1]())
    return task(name).reservoir.best_mean - arms[bandit.best().arm][0]


def pending_loss(name):
    """The two tasks that lose most get the most runs."""
    runs = 2000 if name in {"CartPole", "uniform, 0/1"} else 250
    alone = regrets(ma.FindBest(), task(name).reservoir, 1000, 4 * runs).mean()
    return np.mean([live_regret(name, seed, 16) for seed in range(runs)]) / alone


def test_with_no_budget(report):
    def regret(name, known):
        return np.mean([live_regret(name, seed, 1, 200, known) for seed in range(500)])

    mean = stats.gmean([regret(name, False) / regret(name, True) for name in SUITE])
    report(f"FindBest with no budget, over the right one: {mean:.2f} (target: 1.1)")
    assert mean <= 1.1


def test_with_sixteen_trials_pending(report):
    losses = {name: pending_loss(name) for name in SUITE}
    mean = stats.gmean(list(losses.values()))
    each = "; ".join(f"{name} {loss:.2f}" for name, loss in losses.items())
    report(f"FindBest with 16 trials pending, over none: {mean:.2f} (target: 1.15). {each}")
    assert mean <= 1.15


@pytest.mark.parametrize(
    ("name", "budget", "runs"), [("CartPole", 1000, 1000), ("captions 691", 100_000, 100)]
)
def test_a_whole_list(report, name, budget, runs):
    table = cartpole() if name == "CartPole" else captions(691)
    reservoir = ma.FiniteReservoir(table.reservoir)
    found = [
        (regrets(policy, reservoir, budget, runs) == 0).mean()
        for policy in (ma.FindBest(), ma.SuccessiveHalving(), ma.KLAIR())
    ]
    report(
        f"All of {name}, budget {budget:,}: the best is found by FindBest in {found[0]:.1%} of "
        f"{runs:,} runs, by halving in {found[1]:.1%} and by KLAIR in {found[2]:.1%}"
    )
    assert found[0] >= found[1]


@pytest.mark.parametrize("sd", [0, 0.01, 1])
def test_an_ask_and_a_tell(report, sd):
    """The last window is long enough to include one rescoring of all arms."""
    rng, means = random.Random(1), []
    bandit = ma.Bandit(ma.FindBest(), candidates=itertools.count())

    def microseconds(rounds):
        noise = [rng.gauss(0, sd) for _ in range(rounds)]
        means.extend(rng.random() for _ in range(rounds))
        start = time.process_time()
        for error in noise:
            trial = bandit.ask()
            bandit.tell(trial, means[trial.arm] + error)
        return (time.process_time() - start) / rounds * 1e6

    early, _, late = map(microseconds, (5000, 235_000, 60_000))
    report(
        f"FindBest, noise {sd}: an ask and a tell take {early:.1f} µs at first, and {late:.1f} µs "
        f"after 240,000 (target: 20)"
    )
    assert max(early, late) < 20


@pytest.mark.parametrize("reservoir", [UNIFORM, HALF], ids=["uniform", "half"])
def test_a_long_simulation(report, reservoir):
    result, seconds = timed(simulate, ma.FindBest(), reservoir, 10**8, 1)
    report(
        f"FindBest, μ* = {reservoir.best_mean}: 10⁸ rounds in {seconds:.1f} s, with "
        f"{result.arms[0, -1]:,} arms and simple regret {result.simple_regret[0, -1]:.1e}"
    )
    assert seconds < 10
    assert result.simple_regret[0, -1] < 1e-3
