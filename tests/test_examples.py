"""Searches on a fixed set of examples."""

import asyncio
import math
import pickle
import random
import runpy
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from http import HTTPStatus
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from live_support import state, unflushed  # noqa: F401
from score_support import grades, play, questions, regret, search, shared_halving
from study_support import EXAMPLES

import manyarms as ma

POLICIES = [ma.FindBest(), ma.KLAIR(), ma.Thompson(), ma.UCBV(arms=8, recommend="pulls")]


def bandit_on(scores, seed=1, policy=None, **options):
    rows, columns = scores.shape
    return ma.Bandit(
        policy or ma.FindBest(), candidates=range(rows), examples=columns, rng=seed, **options
    )


def met(bandit, states=("told",)):
    """Each candidate's examples, in the order of asking."""
    found = defaultdict(list)
    for record in bandit.history():
        if record.state in states:
            found[record.candidate].append(record.example)
    return found


@pytest.mark.parametrize("pending", [1, 32])
@pytest.mark.parametrize("policy", POLICIES, ids=repr)
def test_all_meet_the_examples_in_one_order_until_the_best_is_known(policy, pending):
    for seed in range(20):
        scores = questions(seed, 8, 30)
        bandit = play(bandit_on(scores, seed, policy), scores, 10**6, pending, seed)
        [order] = {tuple(examples) for examples in met(bandit).values()}
        assert sorted(order) == list(range(30)) != list(order)
        assert len(bandit.history()) == 240
        best = bandit.best()
        assert best.mean == pytest.approx(scores.mean(axis=1).max())
        assert (best.interval, bandit.margin()) == ((best.mean, best.mean), 0)
    assert bandit.ask(5) == []
    with pytest.raises(LookupError, match="nothing is left"):
        bandit.ask()


def test_a_bandit_with_examples_looks_for_the_best():
    assert (ma.Bandit(examples=3).policy, ma.Bandit().policy) == (ma.FindBest(), ma.KLAIR())


def test_the_order_is_a_fair_shuffle():
    bandits = (ma.Bandit(candidates=[0], examples=3, rng=seed) for seed in range(1200))
    orders = Counter(tuple(trial.example for trial in bandit.ask(3)) for bandit in bandits)
    assert len(orders) == 6
    assert all(150 < count < 250 for count in orders.values())


def plain_choice(table, examples, noise, focus):
    """The rule as the manual states it, for rows of scores with nothing pending or left to draw."""
    lengths, costs = [len(row) for row in table], {}
    for arm, (row, n) in enumerate(zip(table, lengths, strict=True)):
        sums = [sum(other[:n]) for other in table if len(other) >= n]
        if n < examples and len(sums) > 1:
            behind = (max(sums) - sum(row)) / (noise * math.sqrt(n * (1 - n / examples)))
            further = sum(length > n for length in lengths)
            costs[arm] = math.log(n) + focus * (0.75 * math.log(further + 1) + 1.25 * behind)
    return min(costs, key=costs.get)


def plain_noise(table):
    columns = [[row[j] for row in table if j < len(row)] for j in range(max(map(len, table)))]
    spreads = [(np.var(column, ddof=1), len(column) - 1) for column in columns if len(column) > 1]
    median = sorted(variance for variance, _ in spreads)[(len(spreads) - 1) // 2]
    variances, weights = zip(*(each for each in spreads if each[0] <= 25 * median), strict=True)
    return math.sqrt(np.average(variances, weights=weights))


def test_it_chooses_as_the_plain_rule_does():
    for seed in range(100):
        scores, table, due = grades(seed, 6, 20, ability=0.1), [[] for _ in range(6)], 2
        bandit = bandit_on(scores, seed, budget=60)
        for told in range(60):
            trial = bandit.ask()
            if told == due:
                noise, due = plain_noise([row for row in table if row]), told + told // 16 + 1
            assert trial.arm == (
                told if told < 6 else plain_choice(table, 20, noise, 0.4 + (told + 1) / 60)
            )
            table[trial.arm].append(scores[trial.candidate, trial.example])
            bandit.tell(trial, table[trial.arm][-1])


@pytest.mark.parametrize("make", [questions, grades])
def test_it_keeps_up_with_shared_halving(make):
    ours, halving = [], []
    for seed in range(60):
        scores = make(seed, 40, 200, ability=0.4 if make is questions else 0.04)
        ours.append(regret(scores, search(scores, 800, seed).best().candidate))
        halving += [regret(scores, shared_halving(scores, 800, each)) for each in range(4)]
    assert np.mean(ours) < 1.25 * np.mean(halving)  # bench/ has runs enough for a closer limit


def test_hopeless_candidates_do_not_blur_the_good_ones():
    plain, spoilt = [], []
    for seed in range(60):
        scores = grades(seed, 40, 200, ability=0.04)
        wild = np.vstack([scores, grades(seed, 5, 200, noise=1e5) - 1e6])
        plain.append(regret(scores, search(scores, 800, seed).best().candidate))
        spoilt.append(regret(wild, search(wild, 820, seed).best().candidate))
    assert np.mean(spoilt) < 1.5 * np.mean(plain) + 0.001


def test_the_difficulty_of_examples_and_the_direction_change_no_choice():
    scores = grades(1, 20, 100, difficulty=0)
    shifted = -(scores + 50 * np.arange(100))
    assert met(search(scores, 500, 1)) == met(search(shifted, 500, 1, maximize=False))


def test_candidates_that_keep_coming_are_drawn_and_the_best_of_them_finished():
    rng, noise = random.Random(1), np.random.default_rng(1).normal(0, 0.05, 5)
    bandit = ma.optimize(
        lambda x, fold: x + noise[fold] + rng.gauss(0, 0.02), rng.random, 1000, examples=5, rng=1
    )
    assert 200 < len(bandit.arms()) < 900
    assert (bandit.best().pulls, bandit.best().candidate > 0.97) == (5, True)


def test_the_objective_gets_the_example_itself_through_every_way_of_running():
    async def waiting(candidate, word):
        return word.count(candidate)

    words = ["banana", "bandana", "abba", "cab"]
    with ThreadPoolExecutor(3) as pool:
        bandits = [
            ma.optimize(lambda c, word: word.count(c), list("abc"), examples=iter(words)),
            ma.optimize(lambda c, word: word.count(c), list("abc"), examples=words, executor=pool),
            asyncio.run(
                ma.optimize_async(waiting, list("abc"), examples=pd.Series(words, [4, 3, 2, 9]))
            ),
        ]
    for bandit in bandits:
        assert (bandit.best().candidate, bandit.best().mean) == ("a", 9 / 4)
        frame = bandit.to_frame()
        assert len(frame) == 12
        assert all(
            words[row.example].count(row.candidate) == row.reward for row in frame.itertuples()
        )


def test_a_cancelled_trials_example_is_handed_out_again():
    bandit = ma.Bandit(ma.FindBest(), candidates=["a"], examples=9)
    bandit.cancel(first := bandit.ask())
    assert bandit.ask().example == first.example


def test_a_lost_trials_example_is_handed_out_again_and_counts_once():
    scores = grades(1, 3, 20)
    bandit = bandit_on(scores)
    lost = bandit.ask()
    play(bandit, scores, 10**6)
    assert [len(examples) for examples in met(bandit).values()] == [20] * 3
    bandit.tell(lost, 99)
    assert bandit.history()[0].reward == 99
    for arm in bandit.arms():
        assert (arm.pulls, arm.mean) == (20, pytest.approx(scores[arm.candidate].mean()))


def test_any_mix_of_mishaps_ends_with_every_mean_exact_and_replays_alike():
    for seed in range(300):
        rng, scores, out = random.Random(seed), questions(seed, 5, 6), []
        bandit = ma.Bandit(POLICIES[seed % 4], examples=6, rng=seed)
        for _ in range(60):
            if not out or rng.random() < 0.5:
                out.append(bandit.ask())
                continue
            trial, luck = out.pop(rng.randrange(len(out))), rng.random()
            if luck < 0.2:
                bandit.cancel(trial)
            elif luck < 0.9:
                row = rng.randrange(5) if trial.candidate is None else trial.candidate
                early = rng.random() < 0.5
                if early:
                    bandit.attach(trial, row)
                bandit.tell(trial, scores[row, trial.example])
                bandit.attach(trial, row)
        for trial in bandit.pending():
            bandit.cancel(trial)
        copy = pickle.loads(pickle.dumps(bandit))
        for each in bandit, copy:
            each._search.source = ma.Bandit(candidates=range(5), rng=1)._search.source
            play(each, scores, 10**6)
        assert state(copy) == state(bandit)
        means = {arm.candidate: arm.mean for arm in bandit.arms()}
        assert means == pytest.approx(dict(enumerate(scores.mean(axis=1)))), seed
        assert bandit.best().mean == max(means.values())


def test_an_example_or_a_candidate_that_always_fails_holds_nothing_up():
    def score(row, column):
        return scores[row, column] / int(row != 3 and column != broken)

    scores, broken = grades(1, 10, 100, ability=0.2), None
    with np.errstate(all="raise"):
        bandit = ma.optimize(score, range(10), examples=100, catch=FloatingPointError, rng=1)
        assert sorted(arm.pulls for arm in bandit.arms()) == [0] + [100] * 9
        broken = bandit.history()[0].example
        options = {"examples": 100, "tolerance": 0.02, "catch": FloatingPointError, "rng": 1}
        bandit = ma.optimize(score, range(10), **options)
    assert bandit.best().mean == pytest.approx(np.delete(scores, 3, 0).mean(axis=1).max(), abs=0.1)
    assert bandit.margin() <= 0.02


@pytest.mark.parametrize("options", [{}, {"budget": 5000}, {"budget": 100, "confirm": 50}])
@pytest.mark.parametrize("fails", [lambda row, column: column == 7, lambda row, column: row == 0])
def test_a_search_ends_when_only_failures_are_left(fails, options):
    def score(row, column):
        return row / (not fails(row, column))

    for seed in range(20):
        options |= {"examples": 10, "catch": ZeroDivisionError, "rng": seed}
        bandit = ma.optimize(score, range(3), **options)
        assert (bandit.best().candidate, bandit.best().pulls >= 9) == (2, True)
        assert len(bandit.history()) < 100
    with pytest.raises(ZeroDivisionError):
        ma.optimize(lambda row, column: 1 / 0, range(3), examples=2, catch=ZeroDivisionError)


@pytest.mark.parametrize("tolerance", [0, 0.02])
def test_many_failing_examples_do_not_keep_a_tolerance_from_the_others(tolerance):
    def score(row, column):
        return rows[row][column] / (column % 10 != 3)

    rows = questions(1, 5, 100, ability=0.1).tolist()
    for seed in range(20):
        options = {"examples": 100, "catch": ZeroDivisionError, "rng": seed}
        bandit = ma.optimize(score, range(5), tolerance=tolerance, **options)
        assert bandit.margin() <= tolerance or {arm.pulls for arm in bandit.arms()} == {90}


def test_a_retired_leader_gives_way_to_the_next_best():
    scores = grades(1, 6, 10)
    bandit = search(scores, None, 1)
    for row in np.argsort(-scores.mean(axis=1)):
        assert bandit.best().candidate == row
        bandit.retire(bandit.best())


def test_a_stored_search_resumes_with_the_same_choices(tmp_path):
    scores = questions(1, 20, 50)
    whole = play(bandit_on(scores), scores, 300)
    for _ in range(3):
        parts = play(bandit_on(scores, storage=tmp_path / "s.db"), scores, 100)
    assert state(parts) == state(whole)


@dataclass(slots=True)
class Question:
    text: str
    extras: list


def test_other_examples_are_refused_on_reopening(tmp_path):
    def asked(*texts):
        return [
            Question(text, [np.arange(3), Path(text), date.min, HTTPStatus.OK, {1, b"a"}])
            for text in texts
        ]

    def resume(budget, **options):
        return ma.optimize(lambda c, q: len(q.text), [1, 2], budget, storage=path, **options)

    path = tmp_path / "s.db"
    before = state(resume(2, examples=asked("a", "b", "c")))
    for other in asked("a", "b", "x"), asked("b", "a", "c"), asked("a", "b"), 4, range(3):
        with pytest.raises(ValueError, match=r"was made with (other|3) examples"):
            resume(9, examples=other)
    with pytest.raises(ValueError, match="give them again"):
        resume(9)
    assert state(ma.Bandit(storage=path, examples=3)) == before
    assert len(resume(9, examples=asked("a", "b", "c")).history()) == 6
    ma.Bandit(storage=tmp_path / "plain.db")
    with pytest.raises(ValueError, match="made with no examples, not 3"):
        ma.Bandit(storage=tmp_path / "plain.db", examples=3)


@pytest.mark.parametrize(
    ("examples", "message"),
    [
        (0, "at least 1"),
        (2.5, "whole number"),
        (True, "examples"),
        (10**9 + 1, "at most"),
        (range(10**30), "give their number"),
        ([], "empty"),
        ("questions.txt", "a sequence or a count"),
        ({"a", "b"}, "a sequence or a count"),
        (pd.DataFrame({"a": [1]}), "data frame"),
        ([1, iter(x for x in [])], r"examples\[1\] cannot be recognised"),
    ],
)
def test_bad_examples_are_refused_before_a_file_is_made(examples, message, tmp_path):
    with pytest.raises((TypeError, ValueError), match=message):
        ma.Bandit(examples=examples, storage=tmp_path / "s.db")
    assert not any(tmp_path.iterdir())


def test_a_bandit_in_memory_refuses_other_examples():
    bandit = ma.optimize(max, [1, 2], 2, examples=range(5))
    with pytest.raises(ValueError, match="other examples"):
        ma.optimize(max, bandit, 4, examples=range(100, 105))
    assert len(ma.optimize(max, bandit, examples=[0, 1, 2, 3, 4]).history()) == 10


def test_a_huge_count_costs_nothing_and_recorded_results_are_refused():
    bandit = ma.Bandit(ma.FindBest(), candidates=[1, 2], examples=10**9, rng=1)
    assert max(trial.example for trial in bandit.ask(100)) > 10**8
    with pytest.raises(ValueError, match="only the results that it asks for"):
        bandit.record(3, 0.5)
    assert len(bandit.arms()) == 2


def test_the_example_replays_a_score_matrix(tmp_path, monkeypatch, capsys):
    np.savetxt(tmp_path / "scores.csv", scores := questions(1, 20, 100), delimiter=",")
    monkeypatch.setattr(sys, "argv", ["replay_scores.py", str(tmp_path / "scores.csv")])
    runpy.run_path(str(EXAMPLES / "replay_scores.py"), run_name="__main__")
    assert f"the best has {scores.mean(axis=1).max():.3f}" in capsys.readouterr().out
