"""How sure a live search is of its choice, when it stops, and the score that confirms it."""

import asyncio
import math
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from live_support import rewards, state, unflushed  # noqa: F401
from score_support import grades, play, questions, regret, rivals, search

import manyarms as ma


def noisy(seed, sd=1.0):
    rng = random.Random(seed)
    return lambda mean: rng.gauss(mean, sd)


def plain_margin(bandit, examples=None):
    """As the manual defines it."""
    history, best, results = bandit.history(), bandit.best().arm, {}
    for record in history:
        results.setdefault(record.arm, {})[record.example if examples else record.id] = (
            record.reward
        )
    leader = results.pop(best)
    if len(history) < 60:
        return math.inf
    z = math.sqrt(9.5 + math.log(len(history) / len(leader)))
    bounds = [0]
    for rival in results.values():
        span = np.ptp([*leader.values(), *rival.values()])
        if examples:
            samples = [[rival[key] - leader[key] for key in rival.keys() & leader.keys()]]
        else:
            samples = [list(rival.values()), [-value for value in leader.values()]]
        unseen = 1 - len(samples[0]) / (examples or math.inf)
        variance = sum((np.var(s) * len(s) + 2 * span**2) / len(s) ** 2 for s in samples) * unseen
        bounds.append(sum(map(np.mean, samples)) + z * math.sqrt(variance))
    return min(max(bounds), np.ptp(rewards(bandit)))


def test_the_margin_is_as_defined():
    for seed in range(100):
        scores, budget = grades(seed, 5, 60, ability=0.1), 50 + 2 * seed
        paired = ma.Bandit(ma.FindBest(), candidates=range(5), examples=60, rng=seed)
        assert play(paired, scores, budget, 8).margin() == pytest.approx(plain_margin(paired, 60))
        apart = ma.optimize(noisy(seed), [0, 0.5, 1], budget, rng=seed)
        assert apart.margin() == pytest.approx(plain_margin(apart))


def test_it_is_in_the_rewards_units():
    scores = questions(1, 5, 200)
    bandits = [
        search(scores, 600, 1),
        search(100 - 100 * scores, 600, 1, maximize=False, reward_range=(0, 100)),
    ]
    assert 0 < bandits[0].margin() < 0.5
    assert bandits[1].margin() == pytest.approx(100 * bandits[0].margin())
    stopped = search(100 * scores, None, 1, reward_range=(0, 100), tolerance=10)
    assert 5 < stopped.margin() <= 10


def test_it_is_infinite_while_nothing_can_be_said():
    bandit = ma.Bandit(candidates=["a", "b", "c"])
    assert bandit.margin() == math.inf
    bandit.record("a", successes=0, trials=1000)
    bandit.record("b", successes=0, trials=1000)
    bandit.record("c", successes=0, trials=1000)
    assert 0 < bandit.margin() < 0.01  # the range says how large a rare result can be
    bandit.record("a", successes=900, trials=1000)
    assert bandit.margin() == 0
    bandit.add("d")
    assert bandit.margin() == math.inf
    assert "too early to say" in str(bandit)
    listed = ma.Bandit(candidates=["a", "b"])
    listed.record("a", successes=90, trials=100)
    assert listed.margin() == math.inf


@pytest.mark.parametrize("rate", [0.5, 0.02])
def test_a_stop_among_rivals_just_outside_the_tolerance_is_seldom_wrong(rate):
    scores = rivals(1, 6, 100, rate, 0.08)
    stops = [search(scores, None, seed, tolerance=0.08) for seed in range(150)]
    assert sum(bandit.best().candidate != 0 for bandit in stops) <= 7
    assert np.mean([len(bandit.history()) for bandit in stops]) < 0.9 * scores.size


@pytest.mark.parametrize("budget", [None, 10**6])
@pytest.mark.parametrize("policy", [ma.FindBest(), ma.KLAIR(), ma.Thompson()], ids=repr)
def test_a_tolerance_ends_a_search_with_or_without_examples(policy, budget):
    scores, rng = questions(1, 30, 1000, ability=1), random.Random(1)
    options = {"tolerance": 0.03, "policy": policy}
    paired = search(scores, budget, 1, **options)
    apart = ma.optimize(lambda row: rng.choice(scores[row]), range(30), budget, rng=1, **options)
    for bandit, most in (paired, 6000), (apart, 30000):
        assert bandit.margin() <= 0.03
        assert regret(scores, bandit.best().candidate) <= 0.03
        assert len(bandit.arms()) == 30
        assert len(bandit.history()) < most


@pytest.mark.parametrize("examples", [None, 200])
def test_a_tolerance_ends_a_search_of_a_function_only_after_a_fair_sample(examples):
    def run(draw):
        return ma.optimize(
            lambda x, *_: rng.gauss(x, 0.05), draw, 5000, tolerance=0.1, examples=examples, rng=1
        )

    rng = random.Random(1)
    bandit = run(rng.random)
    assert len(bandit.arms()) >= 60
    assert bandit.best().candidate > 0.9
    for few in iter([0, 1, 2]), lambda: rng.randrange(3):
        bandit = run(few)
        assert (bandit.best().candidate, len(bandit.history()) < 400) == (2, True)


def test_a_tolerance_that_is_out_of_reach_costs_a_small_budget_nothing():
    scores = questions(1, 50, 500)
    for seed in range(10):
        assert state(search(scores, 500, seed, tolerance=0.001)) == state(search(scores, 500, seed))


def test_a_stop_with_evaluations_running_waits_for_them_and_looks_again():
    async def score(row, column):
        for _ in range(rng.randrange(9)):
            await asyncio.sleep(0)
        return scores[row, column]

    scores, rng = questions(1, 10, 300, ability=1), random.Random(1)
    for seed in range(10):
        call = ma.optimize_async(score, range(10), examples=300, tolerance=0.05, rng=seed)
        bandit = asyncio.run(call)
        assert (bandit.margin() <= 0.05, bandit.pending()) == (True, [])
        assert len(bandit.history()) < 2000


@pytest.mark.parametrize("options", [{}, {"reward_range": (-1, 1)}])
@pytest.mark.parametrize("rates", [[0.85, 0.95], [0.02, 0.05, 0.15], [0, 0, 0, 0.08]])
def test_scores_that_nearly_agree_at_first_do_not_pass_for_certainty(rates, options):
    wrong = 0
    for seed in range(60):
        passes, penalty = np.random.default_rng(seed).random((2, len(rates), 500))
        scores = (passes < np.array(rates)[:, None]) - penalty / 1000
        wrong += (
            regret(scores, search(scores, None, seed, tolerance=0.02, **options).best().candidate)
            > 0
        )
    assert wrong <= 3


def test_constant_scores_end_at_the_tolerance():
    bandit = ma.optimize(lambda _: 0, [1, 2, 3], tolerance=0.1)
    assert (bandit.margin() <= 0.1, len(bandit.history()) < 400) == (True, True)


@pytest.mark.parametrize("examples", [None, 300])
def test_a_best_candidate_that_often_fails_is_still_found(examples):
    def score(row, *column):
        if row == 4 and rng.random() < 0.5:
            raise OSError
        return rng.random() < [0.5, 0.5, 0.5, 0.6, 0.8][row]

    for seed in range(40):
        rng, options = random.Random(seed), {"catch": OSError, "examples": examples}
        bandit = ma.optimize(score, range(5), 5000, tolerance=0.1, rng=seed, **options)
        assert (bandit.best().candidate, bandit.margin() <= 0.1) == (4, True)


def test_a_search_that_was_settled_and_confirmed_resumes_with_no_calls():
    for seed in range(10):
        options = {"tolerance": 0.3, "confirm": 50}
        bandit = ma.optimize(noisy(seed), [0, 0.1, 0.2, 0.3], rng=seed, **options)
        assert bandit.margin() <= 0.3
        ma.optimize(pytest.fail, bandit, **options)


def test_an_outage_does_not_pass_for_a_settled_search():
    def score(mean):
        if 30 < next(calls) < 90:
            raise OSError
        return draw(mean)

    calls, draw = iter(range(10**6)), noisy(1)
    bandit = ma.optimize(score, [0, 0.1, 0.2, 0.6], tolerance=0.2, catch=OSError, rng=1)
    assert min(arm.pulls for arm in bandit.arms()) > 25


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tolerance": -1}, "tolerance must be"),
        ({"tolerance": math.nan}, "tolerance must be"),
        ({"tolerance": 0}, "above 0"),
        ({"tolerance": 0.1, "candidates": random.random}, "may keep coming"),
        ({"examples": 5, "candidates": iter([1])}, "may keep coming"),
        ({"budget": 10, "confirm": 10}, "less than the budget"),
        ({"budget": 10, "confirm": -1}, "confirm must be"),
        ({"timeout": 1, "confirm": 10}, "confirm needs a budget"),
    ],
)
def test_a_search_that_makes_no_sense_is_refused(options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        ma.optimize(float, **{"candidates": [1, 2], "storage": tmp_path / "s.db"} | options)
    assert not any(tmp_path.iterdir())


def test_the_last_of_the_budget_confirms_the_choice_and_cannot_change_it():
    for seed in range(30):
        chosen = ma.optimize(noisy(seed), np.linspace(0, 0.1, 50), 150, rng=seed)
        bandit = ma.optimize(noisy(seed), np.linspace(0, 0.1, 50), 200, confirm=50, rng=seed)
        best, last = bandit.best(), bandit.history()[150:]
        assert [record.arm for record in last] == [chosen.best().arm] * 50 == [best.arm] * 50
        assert best.confirmed.mean == pytest.approx(np.mean([record.reward for record in last]))
    assert [arm.arm for arm in bandit.arms() if arm.confirmed] == [best.arm]
    assert ("optimistic" in str(chosen), "optimistic" in str(bandit)) == (True, False)
    assert chosen.best().confirmed is None


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("make", [questions, grades])
def test_a_confirmed_score_is_unbiased_and_covers(make, paired):
    scores, errors, luck, held = make(1, 30, 150, ability=0.01), [], [], []
    for seed in range(200):
        rng = random.Random(seed)
        if paired:
            best = search(scores, 180, seed, confirm=40).best()
        else:
            draw = lambda row, rng=rng: rng.choice(scores[row])  # noqa: E731
            best = ma.optimize(draw, range(30), 180, confirm=40, rng=seed).best()
        truth = scores[best.candidate].mean()
        errors.append(best.confirmed.mean - truth)
        luck.append(best.mean - truth)
        held.append(best.confirmed.low <= truth <= best.confirmed.high)
    assert abs(np.mean(errors)) < 3 * np.std(errors) / 200**0.5 < np.mean(luck)
    assert 0.93 < np.mean(held) < 1


def test_a_confirmed_interval_allows_for_a_rare_result():
    def score(_):
        return 0.5 * (rng.random() > 0.05)

    rng = random.Random(1)
    for options in {}, {"reward_range": (0, 1)}:
        runs = (ma.optimize(score, range(9), 200, confirm=10, rng=s, **options) for s in range(100))
        found = [bandit.best().confirmed for bandit in runs]
        assert sum(low <= 0.475 <= high for _, low, high in found) >= 95


def test_a_winner_that_has_met_every_example_needs_no_confirming():
    scores = questions(1, 3, 20)
    bandit = search(scores, 1000, 1, confirm=50)
    assert bandit.best().confirmed == pytest.approx([scores.mean(axis=1).max()] * 3)
    assert (len(bandit.history()), "is exact" in str(bandit)) == (60, True)


def test_confirming_follows_a_tolerance_and_works_in_parallel():
    with ThreadPoolExecutor(4) as pool:
        bandit = ma.optimize(noisy(1), [0, 3], tolerance=0.5, confirm=25, executor=pool)
    fresh = rewards(bandit)[-25:]
    assert bandit.best().confirmed.mean == pytest.approx(np.mean(fresh))


def test_confirming_resumes_and_is_void_once_the_search_goes_on(tmp_path):
    def run(budget, **options):
        return ma.optimize(draw, range(9), budget, storage=tmp_path / "s.db", rng=1, **options)

    whole, draw = ma.optimize(noisy(1), range(9), 100, confirm=20, rng=1), noisy(1)
    run(100, confirm=20, callback=lambda _, record: record.id == 89)
    for _ in range(2):
        assert state(run(100, confirm=20)) == state(whole)
    assert run(110).best().confirmed is None
    bandit = run(150, confirm=10)
    assert bandit.best().confirmed.mean == pytest.approx(np.mean(rewards(bandit)[-10:]))


def test_an_interval_that_rounds_to_a_point_is_not_called_exact():
    bandit = ma.Bandit(ma.FindBest())
    for reward in [1.0] * 200 + [1 + 2**-52]:
        bandit.record("a", reward)
    assert bandit.best().interval[0] == bandit.best().interval[1]
    assert ("optimistic" in str(bandit), "every example" in str(bandit)) == (True, False)
