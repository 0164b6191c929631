"""FindBest in a live search, and the example that tunes a classifier with it."""

import collections
import heapq
import itertools
import pickle
import random
import runpy
import sys

import numpy as np
import pytest
from engine_support import RESERVOIRS
from study_support import EXAMPLES

import manyarms as ma

LAWS = {
    "clicks": lambda rng, mean: float(rng.random() < mean),
    "scores": lambda rng, mean: sum(rng.random() < mean for _ in range(7)) / 7,
    "gaussian": lambda rng, mean: rng.gauss(mean, 0.2),
    "steps without noise": lambda rng, mean: round(mean, 1),
}


def search(law, budget, seed=1, pending=1, units=(1, 0), told_budget=True):
    """The arm of each trial, and the true mean of the best candidate."""
    (factor, offset), rng = units, random.Random(seed)
    bandit = ma.Bandit(
        ma.FindBest(),
        candidates=rng.random,
        maximize=factor > 0,
        budget=budget if told_budget else None,
    )
    arms, waiting = [], collections.deque()
    while len(arms) < budget or waiting:
        if len(arms) < budget and len(waiting) < pending:
            waiting.append(bandit.ask())
            arms.append(waiting[-1].arm)
        else:
            trial = waiting.popleft()
            bandit.tell(trial, factor * LAWS[law](rng, trial.candidate) + offset)
    return arms, bandit.best().candidate


def recorded(**results):
    bandit = ma.Bandit(ma.FindBest(), candidates=[])
    for candidate, rewards in results.items():
        for reward in rewards:
            bandit.record(candidate, reward)
    return bandit


@pytest.mark.parametrize("name", ["uniform", "continuous", "ratings", "never or always"])
def test_it_chooses_as_in_a_simulation(name):
    reservoir = RESERVOIRS[name]
    run = ma.trace(ma.FindBest(), reservoir, 1500, rng=3)
    bandit = ma.Bandit(ma.FindBest(), candidates=itertools.count(), budget=1500)
    for arm, reward in zip(run.arm, run.reward, strict=True):
        trial = bandit.ask()
        assert trial.arm == arm
        bandit.tell(trial, reward)


@pytest.mark.parametrize("pending", [1, 16])
@pytest.mark.parametrize("law", LAWS)
def test_the_units_change_no_choice(law, pending):
    for seed in range(5, 8):  # with seed 7, rounding alone would break a tie
        plain = search(law, 600, seed, pending)
        for units in ((0.1, 0.3), (1e-9, 0), (3e12, -1e12), (-1 / 3, 1000)):
            assert search(law, 600, seed, pending, units) == plain


def test_without_noise_it_tries_nearly_all_that_it_can():
    for seed in range(5):
        bandit = ma.optimize(lambda c: c / 1000, list(range(2000)), 1000, rng=seed)
        assert len(bandit.arms()) >= 994
        assert bandit.best().candidate == max(arm.candidate for arm in bandit.arms())


def test_rising_results_are_not_each_repeated():
    assert ma.optimize(float, iter(range(2000)), 1000).best().candidate >= 993


def tried(score, count, budget, seed, workers):
    """How many of a list get a result. Some trials take long enough to become overdue."""
    rng, running, now = random.Random(seed), [], 0
    bandit = ma.Bandit(ma.FindBest(), candidates=range(count), budget=budget, rng=seed)
    for asked in range(budget + workers - 1):
        if asked < budget:
            trial = bandit.ask()
            heapq.heappush(running, (now + rng.lognormvariate(0, 1.5), trial.id, trial))
        if asked >= workers - 1:
            now, _, trial = heapq.heappop(running)
            bandit.tell(trial, score(rng, trial.candidate))
    return sum(arm.pulls > 0 for arm in bandit.arms())


NOISELESS = {
    "distinct": lambda rng, number: number,
    "tied": lambda rng, number: number % 2 + 2 * (number == 3),
    "last bit": lambda rng, number: (1 + number % 3) * (1 + rng.randrange(3) * 2**-52),
}


@pytest.mark.parametrize("workers", [1, 4])
@pytest.mark.parametrize("score", NOISELESS)
def test_a_noiseless_list_that_the_budget_covers_is_tried_whole(score, workers):
    for (count, budget), seed in itertools.product([(5, 5), (20, 25), (99, 100)], range(15)):
        assert tried(NOISELESS[score], count, budget, seed, workers) == count


@pytest.mark.parametrize("workers", [1, 4])
def test_a_noisy_list_of_half_the_budget_is_tried_whole(workers):
    for seed in range(5):
        assert tried(lambda rng, c: rng.random() < c / 200, 200, 400, seed, workers) == 200


@pytest.mark.parametrize("stray", [100, 1e15])
@pytest.mark.parametrize("candidates", [8, 1000])
def test_one_stray_result_misleads_it_little(candidates, stray):
    def named(seed):
        rng, calls = random.Random(seed), itertools.count()

        def score(number):
            return stray if next(calls) == seed else rng.gauss(number / (candidates - 1), 0.1)

        return ma.optimize(score, range(candidates), 100, rng=seed).best().candidate

    assert sum(named(seed) < 0.8 * (candidates - 1) for seed in range(60)) <= 2


@pytest.mark.parametrize(("when", "budget"), [(3, 300), (4, 300), (5, 300), (199, None)])
def test_a_stray_at_the_very_start_or_end_misleads_it_little(when, budget):
    def named(seed):
        rng, bandit = random.Random(seed), ma.Bandit(ma.FindBest(), budget=budget)
        means = collections.defaultdict(rng.random)
        for _ in range(budget or when + 1):
            trial = bandit.ask()
            bandit.tell(trial, 100 if trial.id == when else rng.gauss(means[trial.arm], 0.1))
        return means[bandit.best().arm]

    assert sum(named(seed) < 0.8 for seed in range(100)) < 5


def test_rare_large_rewards_still_count_in_full():
    bandit = recorded(rare=[0] * 18 + [100] * 10, a=[0.9, 1.1] * 9, b=[0.8, 1] * 9, c=[0, 1] * 9)
    assert bandit.best().candidate == "rare"


@pytest.mark.parametrize("noise", [2**-53, 1e-7])
def test_tiny_noise_does_not_hide_the_best(noise):
    assert recorded(best=[0.97], next=[0.85, 0.85 + noise]).best().candidate == "best"
    rng = random.Random(1)
    for _ in range(50):
        bandit = ma.optimize(lambda c: c + rng.choice([0, noise]), rng.random, 20)
        assert bandit.best().candidate == max(arm.candidate for arm in bandit.arms())


def test_asking_for_the_best_changes_no_later_answer():
    rng = random.Random(1)
    watched = ma.Bandit(ma.FindBest(), candidates=iter(range(10**6)))
    for told in range(600):
        trial = watched.ask()
        watched.tell(trial, rng.gauss(trial.arm * 0.618 % 1, 0.3))
        best = watched.best()
        if told % 37 == 0:
            assert pickle.loads(pickle.dumps(watched)).best() == best


def test_a_short_search_without_noise_returns_the_best_that_it_saw():
    for count, budget in itertools.product(range(1, 9), range(1, 12)):
        bandit = ma.optimize(float, range(count), budget, rng=count * budget)
        assert bandit.best().candidate == max(arm.candidate for arm in bandit.arms())


def test_diverged_results_do_not_hide_small_differences():
    rng = random.Random(1)

    def loss(candidate):
        return (1e15 if candidate > 0.7 else 1 + candidate) * rng.gauss(1, 0.02)

    found = [ma.optimize(loss, rng.random, 300, maximize=False).best() for _ in range(20)]
    assert np.mean([arm.candidate for arm in found]) < 0.015


@pytest.mark.parametrize("options", [{"pending": 16}, {"told_budget": False}], ids=str)
def test_it_does_well_with_pending_trials_and_with_no_budget(options):
    """Successive halving, at its best, is 0.014 short."""
    assert np.mean([search("clicks", 1000, seed, **options)[1] for seed in range(60)]) > 0.984


def test_pending_trials_spread_over_the_arms():
    bandit = recorded(a=[0.5, 0.7], b=[0.4, 0.6], c=[0.45, 0.65], d=[0.3, 0.6])
    counts = collections.Counter(trial.candidate for trial in bandit.ask(16))
    assert len(counts) == 4
    assert max(counts.values()) <= 6


def test_a_leader_gets_few_trials_at_a_time():
    rivals = {name: [0.1, 0.3] * 20 for name in "bcdefghijklm"}
    trials = recorded(a=[0.8, 1] * 4, **rivals).ask(8)
    assert sum(trial.candidate == "a" for trial in trials) == 3


def test_a_cancelled_trial_leaves_no_trace():
    run = ma.trace(ma.FindBest(), RESERVOIRS["half"], 400, rng=3)
    bandit = ma.Bandit(ma.FindBest(), budget=400)
    for number, (arm, reward) in enumerate(zip(run.arm, run.reward, strict=True)):
        if number % 25 == 0:  # not so often that an arm is set aside as failing
            for trial in bandit.ask(3):
                bandit.cancel(trial)
        trial = bandit.ask()
        assert trial.arm == arm
        bandit.tell(trial, reward)


@pytest.mark.parametrize("candidates", [12, 1000])
def test_a_reopened_search_chooses_alike(candidates, tmp_path):
    rng, path = random.Random(1), tmp_path / "search.db"
    settings = {"candidates": range(candidates), "budget": 300, "rng": 1}
    kept = ma.Bandit(ma.FindBest(), **settings)
    for _ in range(15):
        with ma.Bandit(ma.FindBest(), storage=path, **settings) as reopened:
            for _ in range(5):
                trials = kept.ask(4)
                assert reopened.ask(4) == trials
                for trial in reversed(trials):
                    reward = rng.gauss(trial.candidate / candidates, 0.5)
                    kept.tell(trial, reward)
                    reopened.tell(trial.id, reward)


def test_a_retired_leader_is_neither_offered_nor_recommended():
    bandit = recorded(a=[0.9, 0.8, 0.9], b=[0.4, 0.6], c=[0.1, 0.2])
    bandit.retire(bandit.best())
    assert bandit.best().candidate == "b"
    assert "a" not in {trial.candidate for trial in bandit.ask(20)}


def test_failed_trials_do_not_cost_the_leader_its_place():
    bandit = recorded(a=[0.9, 0.8, 0.9], b=[0.4, 0.6, 0.5, 0.5])
    for _ in range(4):
        bandit.cancel(bandit.ask())
    assert "set aside" in str(bandit)
    assert bandit.best().candidate == "a"


def test_one_result_must_be_well_clear_of_the_noise_to_beat_many():
    assert recorded(lucky=[0.9], steady=[0.5, 0.9] * 10).best().candidate == "steady"
    assert recorded(once=[0], often=[0] * 20).best().candidate == "often"
    assert recorded(good=[1], fair=[0.9], poor=[0.1, 0.11]).best().candidate == "good"


def test_the_same_rule_names_the_next_best_once_the_best_is_retired():
    bandit = recorded(a=[0.9], b=[0.8], c=[0.5, 0.5], d=[0.1])
    bandit.retire(bandit.best())
    assert bandit.best().candidate == "b"


def test_recorded_counts_are_not_taken_for_a_large_budget():
    rng = random.Random(1)
    bandit = ma.Bandit(ma.FindBest(), candidates=rng.random)
    bandit.record(0.5, successes=5 * 10**8, trials=10**9)
    ma.optimize(lambda chance: rng.random() < chance, bandit, 400)
    assert 20 < len(bandit.arms()) < 200
    assert bandit.best().candidate > 0.8


def test_recorded_counts_do_not_give_the_leader_every_repeat():
    bandit = recorded(a=[0.6, 0.8] * 4, b=[0.5, 0.8])
    bandit.record("old", successes=10**8, trials=10**9)
    assert bandit.ask().candidate == "b"


def test_the_scikit_learn_example(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["tune_sklearn.py", "--budget", "15", "--seeds", "2"])
    runpy.run_path(str(EXAMPLES / "tune_sklearn.py"), run_name="__main__")
    title, _, *rows = capsys.readouterr().out.splitlines()
    assert "15 evaluations, 2 seeds" in title
    assert len(rows) == 4
    assert all(5 < float(row[36:43]) < 100 for row in rows)
    assert float(rows[0][36:43]) > 80  # guessing scores 10


def test_a_long_noisy_list_is_tested_although_the_budget_only_just_covers_it():
    rng = random.Random(1)
    runs = [
        ma.optimize(lambda x: rng.random() < x / 500, range(500), 500, rng=seed)
        for seed in range(40)
    ]
    assert np.mean([bandit.best().candidate for bandit in runs]) > 440  # one each would give 333
    for score in float, lambda x: x % 2:
        assert len(ma.optimize(score, range(500), 516, rng=1).arms()) == 500
        assert len(ma.optimize(score, range(256), 256, rng=1).arms()) == 256
