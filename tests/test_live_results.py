"""Recorded results, batches, the order of candidates, the best arm and its interval, and views."""

import decimal
import fractions
import itertools
import json
import math
import random
import time
from collections import Counter

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from live_support import PAPER, play, rewards, state, states, unflushed  # noqa: F401
from scipy import optimize, stats
from sklearn.model_selection import ParameterGrid

import manyarms as ma
from manyarms.live.bandit import search_of
from manyarms.live.labels import labels

EVERY_KIND = pytest.mark.parametrize(
    "policy", [ma.KLAIR(), PAPER, ma.Thompson(), ma.UCB1(), ma.FindBest()], ids=repr
)


def given(policy, results, **settings):
    bandit = ma.Bandit(policy, **settings)
    for candidate, values in results.items():
        for value in values:
            bandit.record(candidate, value)
    return bandit


class Tensor:
    def __float__(self):
        return 0.25


@pytest.mark.parametrize(
    "reward", [Tensor(), decimal.Decimal("0.25"), fractions.Fraction(1, 4), np.full((1, 1), 0.25)]
)
def test_a_reward_is_anything_with_a_float(reward):
    assert rewards(ma.optimize(lambda candidate: reward, [1], 1)) == [0.25]


@pytest.mark.parametrize("maximize", [True, False])
def test_means_are_accurate_far_from_zero(maximize):
    low = 1.7e12
    bandit = ma.Bandit(candidates=["a"], reward_range=(low, low + 1), maximize=maximize)
    for told in range(20_000):
        bandit.tell(bandit.ask(), low + (0.7 if told < 10_000 else 0.6 + told % 2 / 5))
    best = bandit.best()
    assert best.mean - low == pytest.approx(0.7, abs=3e-4)
    assert low + 0.69 < best.interval[0] < best.mean < best.interval[1] < low + 0.71
    assert "1700000000000.7" in str(bandit)


@pytest.mark.parametrize("policy", [PAPER, ma.IMOSS(), ma.KLUCB()], ids=repr)
@pytest.mark.parametrize("settings", [{}, {"reward_range": (-1, 3), "maximize": False}], ids=repr)
def test_counts_equal_their_single_results(policy, settings):
    singly = given(policy, {"a": [1] * 31 + [0] * 69, "b": [0] * 7}, **settings)
    counted = ma.Bandit(policy, **settings)
    assert counted.record("a", successes=31, trials=100) == 0
    assert counted.record("b", successes=0, trials=7) == 1
    for ours, theirs in zip(counted.arms(), singly.arms(), strict=True):
        assert (ours.mean, ours.pulls) == (theirs.mean, theirs.pulls)
        assert ours.interval == pytest.approx(theirs.interval)
    assert play(counted, 200) == play(singly, 200)
    first = counted.history()[0]
    assert (first.state, first.reward, first.count) == ("recorded", 0.31, 100)


@EVERY_KIND
def test_a_huge_count_is_stored_at_once_and_uses_no_budget(policy, tmp_path):
    ma.Bandit(policy, storage=tmp_path / "s.db").record(0.5, successes=4e12, trials=1e13)
    bandit = ma.optimize(float, [0.1, 0.2], 10, storage=tmp_path / "s.db")
    assert states(bandit) == ["recorded"] + ["told"] * 10
    assert (bandit.best().candidate, bandit.best().mean) == (0.5, pytest.approx(0.4))


def test_bad_records_change_nothing():
    bandit = ma.Bandit()
    bandit.record("a", successes=0, trials=1e14)
    before = state(bandit)
    for results, message in [
        ({}, "a reward, or else"),
        ({"reward": 1, "trials": 2}, "a reward, or else"),
        ({"reward": 2}, "outside reward_range"),
        ({"successes": 3, "trials": 2}, "at most trials"),
        ({"successes": 0.5, "trials": 2}, "whole number"),
        ({"successes": 0, "trials": 0}, "trials must be at least 1"),
        ({"successes": 0, "trials": 1}, "at most 10\\^14"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            bandit.record("b", **results)
        assert state(bandit) == before
    with pytest.raises(ValueError, match="does not hold both"):
        ma.Bandit(reward_range=(1, 5)).record("a", successes=1, trials=2)


@EVERY_KIND
@pytest.mark.parametrize("source", [range, lambda size: iter(range(size))])
def test_a_batch_is_that_many_asks(policy, source):
    one, many = (ma.Bandit(policy, candidates=source(99), rng=1) for _ in range(2))
    assert play(one, 30) == play(many, 30)
    assert many.ask(0) == []
    assert many.ask(40) == [one.ask() for _ in range(40)]


def test_a_batch_that_fails_leaves_nothing_pending():
    bandit = ma.Bandit(ma.UCBV(arms=9), candidates=(1 / n for n in (2, 1, 0)))
    with pytest.raises(ZeroDivisionError):
        bandit.ask(5)
    assert [(arm.pending, arm.failures) for arm in bandit.arms()] == [(0, 0)] * 2
    assert [trial.candidate for trial in bandit.ask(2)] == [0.5, 1]


def drawn(candidates, count, **settings):
    bandit = ma.Bandit(ma.UCBAIR(growth=1), candidates=candidates, **settings)
    return [trial.candidate for trial in bandit.ask(count)]


@pytest.mark.parametrize("kind", [list, tuple, np.array, pd.Series, lambda items: items])
def test_sequences_are_shuffled_by_the_seed(kind, tmp_path):
    order = drawn(kind(range(50)), 50, rng=1)
    assert order == drawn(range(50), 50, rng=1) != drawn(kind(range(50)), 50, rng=2)
    assert order != sorted(order) == list(range(50))
    assert drawn(range(50), 50) != drawn(range(50), 50)
    start = drawn(kind(range(50)), 20, rng=1, storage=tmp_path / "s.db")
    assert start + drawn(kind(range(50)), 30, storage=tmp_path / "s.db") == order


def test_every_order_is_as_likely():
    orders = Counter(tuple(drawn(["a", "b", "c"], 3, rng=seed)) for seed in range(600))
    assert len(orders) == 6
    assert stats.chisquare(list(orders.values())).pvalue > 0.01


def test_huge_grids_are_not_listed_and_iterators_stay_in_order():
    assert min(drawn(range(10**18), 9, rng=1)) > 10**12
    grid = ParameterGrid({name: list(range(100)) for name in "abcdef"})
    assert len({candidate["a"] for candidate in drawn(grid, 9, rng=1)}) > 5
    assert drawn(iter(range(50)), 9, rng=1) == list(range(9))
    assert drawn({"b", "a", "c"}, 3, rng=1) == drawn(["a", "b", "c"], 3, rng=1)


def test_optimize_finds_the_best_with_no_range():
    assert ma.optimize(lambda c: c / 1000, list(range(1000)), 1000, rng=1).best().candidate > 990
    rng = random.Random(1)
    bandit = ma.optimize(lambda ms: rng.gauss(ms, 3), range(30, 300), 600, maximize=False, rng=1)
    assert bandit.policy == ma.FindBest()
    assert bandit.best().candidate <= 33
    assert bandit.best().interval[0] < bandit.best().candidate < bandit.best().interval[1]


def test_optimize_tells_the_policy_its_budget():
    def history(bandit):
        rng = random.Random(1)
        for _ in range(200):
            bandit.tell(trial := bandit.ask(), rng.gauss(trial.candidate, 200))
        return bandit.history()

    rng = random.Random(1)
    ours = ma.optimize(lambda c: rng.gauss(c, 200), range(999), 200, rng=1).history()
    assert ours == history(ma.Bandit(ma.FindBest(), candidates=range(999), rng=1, budget=200))
    assert ours != history(ma.Bandit(ma.FindBest(), candidates=range(999), rng=1))


def test_a_callback_sees_each_result_and_can_stop_the_search():
    seen = []

    def report(bandit, record):
        seen.append(record)
        return np.True_ if len(rewards(bandit)) == 7 else 99

    assert ma.optimize(float, range(99), 50, callback=report).history() == seen
    assert len(seen) == 7


def test_no_evaluation_starts_after_the_timeout(monkeypatch):
    now = [0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])

    def objective(candidate):
        now[0] += 10
        return 1

    assert states(ma.optimize(objective, range(99), 50, timeout=35, progress=False)) == ["told"] * 4


@EVERY_KIND
@pytest.mark.parametrize(
    "results",
    [
        {"worse": [0.8] * 30, "better": [0.86] * 10},
        {"worse": [0.78, 0.82] * 50, "better": [0.84, 0.88] * 4},
        {"worse": [1], "better": [1, 1, 0] * 20},
        {"worse": [1] * 3, "better": ([1] * 9 + [0]) * 50},
    ],
)
def test_best_weighs_the_observed_noise(policy, results):
    assert given(policy, results).best().candidate == "better"


@pytest.mark.parametrize("steady", [[0.7] * 20, [0.02] * 2000])
def test_only_find_best_takes_equal_results_for_a_lack_of_noise(steady):
    results = {"once": [1], "steady": steady}
    assert given(ma.KLAIR(), results).best().candidate == "steady"
    assert given(ma.FindBest(), results).best().candidate == "once"


@EVERY_KIND
def test_quiet_arms_are_separated_within_5000_results(policy):
    rng = random.Random(1)
    bandit = ma.optimize(lambda c: rng.gauss(c, 0.02), iter([0.85, 0.83]), 5000, policy=policy)
    better, worse = bandit.arms()
    assert bandit.best() == better
    assert worse.interval[1] < better.interval[0]


@pytest.mark.parametrize("seed", range(5))
def test_a_bounded_interval_holds_every_mean_that_no_fixed_bet_rules_out(seed):
    rng = np.random.default_rng(seed)
    values = rng.beta(*rng.uniform(0.2, 30, 2), size=rng.integers(2, 300))
    [arm] = given(None, {"a": values}).arms()
    threshold = math.log(2 * math.sqrt(len(values) + 1) * 2 / 0.05)
    for q in arm.interval:
        found = optimize.minimize_scalar(
            lambda bet, q=q: -np.log(bet * values / q + (1 - bet) * (1 - values) / (1 - q)).sum(),
            bounds=(0, 1),
            method="bounded",
            options={"xatol": 1e-10},
        )
        assert threshold - 1e-4 <= -found.fun < 3 * threshold


NOISES = {
    "normal": lambda rng, mean: rng.gauss(mean, 0.1),
    "0/1": lambda rng, mean: rng.random() < mean,
    "rare": lambda rng, mean: 20 * (rng.random() < mean / 20),
    "skewed": lambda rng, mean: mean * rng.lognormvariate(-0.125, 0.5),
    "unequal": lambda rng, mean: rng.gauss(mean, 0.3 * (1 - mean)),
}


@pytest.mark.parametrize("noise", NOISES)
def test_intervals_with_no_range_hold_together_at_all_times(noise):
    rng, failures = random.Random(1), 0
    for _ in range(40):
        bandit, held = ma.Bandit(ma.FindBest(), candidates=rng.random), True
        for told in range(1, 257):
            bandit.tell(trial := bandit.ask(), NOISES[noise](rng, trial.candidate))
            if told & (told - 1) == 0:
                held &= all(a.interval[0] <= a.candidate <= a.interval[1] for a in bandit.arms())
        failures += not held
    assert failures <= 2


def test_bounded_intervals_allow_for_a_rare_disaster():
    rng, failures = random.Random(1), 0
    for _ in range(40):
        bandit, held = ma.Bandit(), True
        for _ in range(100):
            bandit.record("a", 0.9 * (rng.random() < 0.97))
            low, high = bandit.best().interval
            held &= low <= 0.9 * 0.97 <= high
        failures += not held
    assert failures <= 2


def test_with_no_range_an_interval_is_infinite_until_the_noise_shows():
    bandit = given(ma.FindBest(), {"a": [5], "b": [7]})
    assert bandit.best().interval == (-math.inf, math.inf)
    exact = ma.optimize(float, range(300), 200, rng=1).best()
    assert exact.mean - 50 < exact.interval[0] < exact.mean < exact.interval[1] < exact.mean + 50


def scaled_search(factor, budget=300, broken=None, **settings):
    """The losses are near ``factor``, except that a fifth of the candidates may give ``broken``."""
    rng = random.Random(1)

    def loss(c):
        return broken if broken and c % 5 == 0 else factor * rng.gauss(2 + c / 100, 0.2)

    return ma.optimize(loss, range(100), budget, maximize=False, rng=1, **settings)


@pytest.mark.parametrize("factor", [1e99, 1e-20, 1e-100, 1e-129])
def test_small_rewards_give_the_search_that_ordinary_ones_do(factor):
    ours, usual = scaled_search(factor), scaled_search(1)
    assert [r.arm for r in ours.history()] == [r.arm for r in usual.history()]
    assert [end / factor for end in ours.best().interval] == pytest.approx(usual.best().interval)


@pytest.mark.parametrize(
    ("factor", "settings"),
    [
        *((factor, {}) for factor in (1e-131, 1e-160, 1e-200, -1e-200, 1e-315)),
        (1e-160, {"broken": 1.0}),
        (1e-160, {"catch": ValueError}),
        (1e-160, {"policy": ma.KLAIR()}),
        (1e-12, {"policy": ma.KLAIR()}),
    ],
)
def test_rewards_too_small_to_tell_apart_are_kept_and_give_no_answer(factor, settings, tmp_path):
    with pytest.raises(ValueError, match="too small"):
        scaled_search(factor, 30, **settings).best()
    with pytest.raises(ValueError, match="too small"):
        scaled_search(factor, storage=tmp_path / "s.db", **settings)
    reopened = ma.Bandit(storage=tmp_path / "s.db")
    assert states(reopened) == ["told"] * 100
    assert "too small" in str(reopened)


def test_tiny_rewards_do_no_harm_in_a_range_that_fits_without_noise_or_beside_better_ones():
    fitting = scaled_search(1e-160, policy=ma.KLAIR(), reward_range=(0, 4e-160))
    usual = scaled_search(1, policy=ma.KLAIR(), reward_range=(0, 4))
    assert fitting.best().candidate == usual.best().candidate
    assert ma.optimize(lambda c: c * 1e-200, range(99), 200).best().candidate == 98
    rng = random.Random(1)
    bandit = given(ma.FindBest(), {-1: [1e-200, 2e-200]}, candidates=range(99), rng=1)
    ma.optimize(lambda c: math.exp(-((c - 50) ** 2) / 5) * rng.uniform(1, 1.1), bandit, 300)
    assert bandit.best().candidate == 50
    plt.close(bandit.plot())


def test_frames_have_a_row_for_each_trial_or_arm():
    bandit = ma.Bandit(ma.UCBV(arms=3), candidates=iter([{"id": 2**60 + 1, "x": 0.5}, "plain"]))
    assert list(bandit.to_frame()) == [
        *("id", "arm", "new", "state", "reward", "count", "asked_at", "candidate")
    ]
    first, _ = bandit.ask(2)
    bandit.tell(first, 0.25)
    bandit.record({"x": 1.5}, successes=1, trials=8)
    trials, arms = bandit.to_frame(), bandit.to_frame("arms")
    assert trials["state"].tolist() == ["told", "pending", "recorded"]
    assert trials["candidate.id"].tolist() == [2**60 + 1, None, None]
    np.testing.assert_array_equal(trials["reward"], [0.25, np.nan, 0.125])
    np.testing.assert_array_equal(arms["candidate.x"], [0.5, np.nan, 1.5])
    assert abs(trials["asked_at"][0].timestamp() - time.time()) < 600
    assert list(zip(arms["low"], arms["high"], strict=True)) == [a.interval for a in bandit.arms()]
    with pytest.raises(ValueError, match="rows must be"):
        bandit.to_frame("pulls")


@pytest.mark.parametrize("policy", [ma.KLAIR(), ma.FindBest()], ids=repr)
def test_a_plot_shows_the_leaders_and_the_best_so_far(policy):
    bandit, means = ma.Bandit(policy, candidates=[r"$\x$", "_b", "c"], rng=1), {}
    with pytest.raises(ValueError, match="nothing to plot"):
        bandit.plot()
    for told in range(1, 41):
        play(bandit, 1, told)
        means[told] = bandit.best().mean
    figure = bandit.plot(leaders=2)
    figure.canvas.draw()
    leaders, progress = figure.axes
    best = bandit.best()
    assert leaders.get_yticklabels()[0].get_text().endswith(f"({best.pulls})")
    assert tuple(leaders.collections[0].get_segments()[0][:, 0]) == best.interval
    assert progress.lines[0].get_ydata().tolist() == rewards(bandit)
    assert dict(progress.lines[1].get_xydata().tolist()) == means
    plt.close(figure)


def test_a_plot_tells_long_candidates_apart():
    figures = pytest.importorskip("matplotlib.figure")
    bandit, axes = ma.Bandit(), figures.Figure().subplots(1, 2)
    for depth in 2, 3:
        bandit.record({"model": "gradient-boosted regression trees", "depth": depth}, depth / 4)
    bandit.plot(axes)
    assert [label.get_text() for label in axes[0].get_yticklabels()] == [
        '1: {"depth": 3} (1)',
        '0: {"depth": 2} (1)',
    ]


def test_the_plot_and_the_summary_tell_apart_prompts_with_one_opening():
    opening, middle = "You are a careful assistant. " * 9, " Answer the question below." * 9
    bandit = ma.Bandit()
    for tone, ending in itertools.product(["Polite", "Blunt"], ["Explain.", "Guess."]):
        bandit.record(f"{opening}{tone}{middle} {ending}", 1)
    figure = bandit.plot()
    ticks = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    plt.close(figure)
    for lines in ticks, str(bandit).splitlines()[2:6]:
        for line, arm in zip(lines, bandit.arms(), strict=True):
            assert ("Polite" in line, "Explain" in line) == (arm.arm < 2, arm.arm % 2 == 0)
            assert "You are" in line


def test_unequal_candidates_get_unequal_labels_that_fit():
    rng = random.Random(1)
    for _ in range(500):
        fillers = [
            rng.choice(["", "a ", "漢", "some words "]) * rng.randrange(40) for _ in range(4)
        ]
        texts = ["".join(f + rng.choice("xy") for f in fillers) for _ in range(rng.randrange(1, 6))]
        short = labels(texts, 60)
        assert len(set(short)) == len(set(texts))
        for text, label in zip(texts, short, strict=True):
            assert len(label) <= 70
            assert len(text) > 58 or label == json.dumps(text, ensure_ascii=False)


@pytest.mark.parametrize("kind", [list, np.array, lambda items: items])
def test_the_summary_counts_the_candidates_never_tried(kind, tmp_path):
    ma.optimize(bool, kind(range(50)), 8, policy=ma.UCBV(arms=50), storage=tmp_path / "s.db")
    bandit = ma.Bandit(candidates=kind(range(50)), storage=tmp_path / "s.db")
    assert "0 pending, 42 candidates never tried\n" in str(bandit)
    untried = sorted(set(range(50)) - {arm.candidate for arm in bandit.arms()})
    bandit.record(untried[0], 1)
    bandit.record("not on the list", 1)
    bandit.add(untried[1])
    assert ", 41 candidates never tried\n" in str(bandit)


def test_the_summary_does_not_read_a_huge_list_or_count_a_function():
    assert "up to 1,000,000,000 candidates never" in str(ma.Bandit(candidates=range(10**9)))
    assert "never" not in str(ma.optimize(float, random.random, 5))
    assert "never" not in str(ma.optimize(float, [1, 2, 2], 50))


@EVERY_KIND
@pytest.mark.parametrize("form", [list, iter, np.array, pd.Series])
def test_telling_a_batch_is_that_many_tells(policy, form):
    one, many = (ma.Bandit(policy, candidates=range(99), rng=1) for _ in range(2))
    values = [number * 0.618 % 1 for number in range(30)]
    for trial, value in zip(one.ask(30), values, strict=True):
        one.tell(trial, value)
    many.tell([], [])
    many.tell(form([trial.id for trial in many.ask(30)]), form(values))
    assert state(one) == state(many)
    assert play(one, 30) == play(many, 30)


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize(
    ("trials", "values", "message"),
    [
        ([0, 1, 2], [1, 0, math.nan], "trial 2: reward is NaN"),
        ([0, 1], [1, None], "trial 1: reward must be a number"),
        ([0, 1, 99], [1, 0, 1], "no trial 99"),
        ([0, 1, 3], [1, 0, 1], "trial 3 was cancelled"),
        ([0, 1, 0], [1, 0, 0], "different reward"),
        ([0, 1], [1], "2 trials cannot take 1 reward"),
        ([0, 1], 1, "a reward each"),
        ([0, 1], "10", "a reward each"),
        ({0, 1}, [1, 0], "not as a set"),
        ([0, 1], {0: 1, 1: 1}, "not as a dict"),
        ([0, 1], pd.DataFrame([[1, 1], [1, 1]]), "not as a DataFrame"),
    ],
)
def test_a_batch_is_told_whole_or_not_at_all(trials, values, message, stored, tmp_path):
    bandit, twin = (
        ma.Bandit(ma.Thompson(), candidates=range(9), rng=1, storage=path)
        for path in (tmp_path / "s.db" if stored else None, None)
    )
    for each in bandit, twin:
        each.cancel(each.ask(4)[3])
    with pytest.raises((TypeError, ValueError), match=message):
        bandit.tell(trials, values)
    assert state(bandit) == state(twin)
    assert play(bandit, 30) == play(twin, 30)


@pytest.mark.parametrize("seed", range(20))
def test_the_pooled_noise_is_that_of_the_history_however_often_it_is_read(seed):
    rng, bandit = random.Random(seed), ma.Bandit(ma.FindBest())
    for _ in range(60):
        bandit.tell(trial := bandit.ask(), rng.randrange(4))
        if trial.candidate is None and rng.random() < 0.5:
            bandit.attach(trial, rng.randrange(5))  # which may merge two arms
        if rng.random() < 0.5:
            arms = [arm.arm for arm in bandit.arms()]
            told = [np.array([r.reward for r in bandit.history() if r.arm == arm]) for arm in arms]
            means = {values.mean() for values in told}
            with search_of(bandit).store.reading() as journal:
                assert journal.arm_limit() == arms[-1] + 1
                assert journal.noise() == pytest.approx(
                    (
                        sum(len(values) - 1 for values in told),
                        sum(len(values) * values.var() for values in told),
                        max(means) - min(means),
                        len(means),
                    )
                )
