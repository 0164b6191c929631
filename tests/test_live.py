"""What a `Bandit` chooses, accepts and reports."""

import copy
import doctest
import importlib
import itertools
import math
import pickle
import random
import statistics
import subprocess
import sys
import time
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from live_support import PAPER, play, rewards, state, states, unflushed  # noqa: F401
from scipy import optimize, special

import manyarms as ma
from manyarms.live import candidates as limits
from manyarms.policies import BUILT_IN

EXPLORATIONS = ["held", "loglog", "log", 0, 1.5, math.log]
LIVE = [
    ma.KLAIR(),
    ma.KLAIR(growth=0.4),
    ma.IMOSS(),
    ma.IMOSS(growth=0.6, held=True),
    ma.Greedy(arms=7),
    ma.UCB1(arms=9),
    ma.KLUCB(),
    ma.IndexPolicy("mean + sqrt(variance * log(t / arms) / pulls) + 1 / pulls"),
    ma.UCBAIR(beta=0.5, best_mean=0.7),
    ma.UCBAIR(growth=1),
    *(ma.UCBAIR(beta=2, exploration=kind) for kind in EXPLORATIONS),
    *(ma.UCBV(arms=9, exploration=kind) for kind in EXPLORATIONS),
]
RESERVOIRS = [
    ma.PowerReservoir(1),
    ma.PowerReservoir(2, best_mean=0.01),
    ma.PowerReservoir(0.5, best_mean=0.7, rewards=ma.Beta(3)),
    ma.TableReservoir.from_counts(
        {"a": [5, 1, 0, 3], "b": [2, 2, 9, 0], "c": [1, 4, 0, 3]}, {"a": 0, "b": 0.3, "c": 1}
    ),
]
NOT_NUMBERS = None, "1", [1], 1j, np.ones(2), np.complex64(1), np.str_(1), np.timedelta64(1, "s")


@pytest.fixture
def clock(monkeypatch):
    now = [1000.0]
    monkeypatch.setattr(time, "time", lambda: now[0])
    return now


@pytest.mark.parametrize("policy", LIVE, ids=repr)
def test_a_traces_rewards_give_its_choices(policy):
    for seed, reservoir in enumerate(RESERVOIRS):
        run = ma.trace(policy, reservoir, 2500, rng=seed)
        bandit = ma.Bandit(policy, candidates=itertools.count() if seed % 2 else None)
        chosen = []
        for reward in run.reward.tolist():
            if len(chosen) % 3 == 0 and not seed % 2:
                bandit.cancel(bandit.ask())  # which must leave no mark
            bandit.tell(trial := bandit.ask(), reward)
            chosen.append(trial.arm)
        assert chosen == run.arm.tolist()


def test_every_other_policy_is_refused_with_its_reason():
    refused = [kind for kind in BUILT_IN if isinstance(kind.why_not_live, str)]
    assert {ma.UCBF, ma.SiRI, ma.CBT, ma.SuccessiveHalving} <= set(refused)
    for kind in refused:
        with pytest.raises(ValueError, match=f"{kind.__name__} cannot run live: (it|each) "):
            ma.Bandit(kind())
    assert ma.Bandit().policy == ma.KLAIR()


@pytest.mark.parametrize("seed", range(4))
def test_late_results_follow_the_definition(seed):
    """UCB-AIR written plainly, with each pending trial as a round and as an assumed reward.

    No trial is overtaken by far and no arm fails twice in a row, which have rules of their own.
    """
    rng = random.Random(seed)
    bandit = ma.Bandit(ma.UCBAIR(beta=1, exploration="log"), candidates=itertools.count())
    seen, pending, retired, failed = [], [], set(), set()
    generation, born, late_zeros = 0, {}, Counter()

    def index(arm, t):
        if not (s := len(seen[arm])):
            return math.inf
        told = [value for value in seen[arm].values() if value is not None]
        heard = len(told) + late_zeros[arm]
        mean = (sum(told) + (s - heard) * sum(told) / (heard + 1)) / s
        variance = statistics.pvariance(told or [0])
        return mean + math.sqrt(2 * variance * math.log(t) / s) + 3 * math.log(t) / s

    for _ in range(700):
        action = rng.random()
        if action < 0.5 or not pending:
            t = sum(map(len, seen)) + 1
            indices = {arm: index(arm, t) for arm in range(len(seen)) if arm not in retired}
            top = max(indices.values(), default=None)
            trial = bandit.ask()
            assert trial.new == (top is None or (top < math.inf and len(seen) ** 2 < t))
            if trial.new:
                seen.append({})
            else:
                assert indices[trial.arm] == pytest.approx(top, rel=1e-12)
            seen[trial.arm][trial.id] = None
            pending.append(trial)
            born[trial.id] = generation
        elif action < 0.98:
            late = generation - born[pending[0].id] >= 2
            trial = pending.pop(0 if late else rng.randrange(len(pending)))
            if action < 0.9 or trial.arm in failed or not bandit.arms()[trial.arm].pulls:
                failed.discard(trial.arm)
                generation = max(generation, born[trial.id] + 1)
                seen[trial.arm][trial.id] = rng.randrange(65) / 64
                bandit.tell(trial.id, seen[trial.arm][trial.id])
                late_zeros[trial.arm] = bandit.arms()[trial.arm].pending
            else:
                failed.add(trial.arm)
                del seen[trial.arm][trial.id]
                bandit.cancel(trial)
                late_zeros[trial.arm] = min(late_zeros[trial.arm], bandit.arms()[trial.arm].pending)
        elif action < 0.99:
            assert bandit.add(f"own {len(seen)}") == len(seen)
            seen.append({})
        else:
            retired.add(arm := rng.randrange(len(seen)))
            bandit.retire(arm)
    assert [arm.pulls + arm.pending for arm in bandit.arms()] == list(map(len, seen))


@pytest.mark.parametrize("policy", LIVE, ids=repr)
def test_unanswered_asks_spread(policy):
    for candidates in itertools.count(), ["a", "b", "c"]:
        bandit = ma.Bandit(policy, candidates=candidates)
        assert max(Counter(bandit.ask().arm for _ in range(100)).values()) <= 50


@pytest.mark.parametrize("policy", [ma.KLAIR(), ma.Greedy(arms=3), PAPER], ids=repr)
def test_a_clear_leader_takes_a_whole_batch(policy):
    bandit = ma.Bandit(policy, candidates=iter([0.2, 0.9, 0.4]))
    for _ in range(3000):
        bandit.tell(trial := bandit.ask(), trial.candidate)
    asked = [bandit.ask().arm for _ in range(100)]
    assert asked.count(1) == 100


def test_pending_trials_count_towards_growth():
    bandit = ma.Bandit(PAPER, candidates=itertools.count())
    assert [t for t in range(1, 30) if bandit.ask().new] == [1, 2, 5, 10, 17, 26]


@pytest.mark.parametrize("policy", LIVE[:5], ids=repr)
def test_added_candidates_get_one_each_of_the_next_asks(policy):
    bandit = ma.Bandit(policy)
    play(bandit, 50)
    added = [bandit.add({"own": n}) for n in range(10)]
    trials = [bandit.ask() for _ in added]
    assert [(t.arm, t.new, t.candidate) for t in trials] == [
        (arm, False, {"own": n}) for n, arm in enumerate(added)
    ]


def test_a_new_arm_waits_for_its_candidate():
    bandit = ma.Bandit(PAPER)
    first, second, third = trials = [bandit.ask() for _ in range(3)]
    assert [(t.arm, t.new, t.candidate) for t in trials] == [(k, True, None) for k in range(3)]
    assert len({*trials, *copy.deepcopy(trials)}) == 3
    bandit.attach(second, {"a": 1, "b": (2,)})
    assert second.candidate == {"a": 1, "b": [2]}
    assert {bandit.ask().arm for _ in range(5)} == {1}
    bandit.attach(second.id, {"b": [2], "a": 1})
    with pytest.raises(ValueError, match="arm 1 already has another candidate"):
        bandit.attach(second, {"a": True, "b": [2]})
    bandit.tell(third, 1)
    assert bandit.ask().arm == 2
    bandit.attach(third, "afterwards")
    bandit.cancel(first)
    assert [arm.candidate for arm in bandit.arms()] == [second.candidate, "afterwards"]
    assert bandit.add("next") == 0
    assert bandit.history()[0].candidate is None
    with pytest.raises(ValueError, match="trial 0 was cancelled"):
        bandit.attach(first, "next")


def test_cancelling_everything_is_a_fresh_start():
    bandit = ma.Bandit()
    for trial in [bandit.ask() for _ in range(500)]:
        bandit.cancel(trial)
    assert bandit.arms() == []
    assert play(bandit, 300) == play(ma.Bandit(), 300)


def test_a_cancelled_trial_keeps_its_drawn_candidate_and_takes_no_result():
    bandit = ma.Bandit(candidates=iter("ab"))
    bandit.cancel(trial := bandit.ask())
    bandit.cancel(trial)
    with pytest.raises(ValueError, match="trial 0 was cancelled"):
        bandit.tell(trial, 1)
    again = bandit.ask()
    assert (again.id, again.new, again.candidate) == (1, False, "a")
    bandit.tell(again, 1)
    with pytest.raises(ValueError, match="trial 1 already has a reward"):
        bandit.cancel(again)


def test_an_expired_trial_holds_nothing_and_still_takes_its_result(clock):
    bandit = ma.Bandit(ma.UCBV(arms=2), candidates=iter("ab"), expire_after=60)
    lost = bandit.ask()
    clock[0] += 59
    bandit.ask()
    assert states(bandit) == ["pending", "pending"]
    clock[0] += 1
    assert bandit.ask().candidate == "a"
    assert states(bandit) == ["expired", "pending", "pending"]
    bandit.tell(lost, 0.75)
    arm = bandit.arms()[0]
    assert (arm.pulls, arm.pending, arm.mean) == (1, 1, 0.75)


@pytest.mark.parametrize("answer", ["attach", "tell"])
def test_an_expired_new_arm_comes_back_with_a_late_answer(clock, answer):
    bandit = ma.Bandit(ma.UCBV(arms=1), expire_after=1)
    slow = bandit.ask()
    clock[0] += 5
    assert bandit.ask().arm == 1
    assert [arm.arm for arm in bandit.arms()] == [1]
    getattr(bandit, answer)(slow, 0.5)
    assert bandit.ask().arm == 0
    assert [arm.arm for arm in bandit.arms()] == [0, 1]


def test_a_retired_arm_is_not_offered_or_recommended():
    bandit = ma.Bandit(PAPER, candidates=range(4))
    play(bandit, 300)
    best, late = bandit.best(), bandit.ask()
    bandit.retire(best)
    bandit.retire(late.arm)
    bandit.tell(late, 1)
    assert not {best.arm, late.arm} & {*play(bandit, 100), bandit.best().arm}
    for arm in range(4):
        bandit.retire(arm)
    with pytest.raises(LookupError, match="run out"):
        bandit.ask()
    with pytest.raises(ValueError, match="no best arm"):
        bandit.best()
    with pytest.raises(ValueError, match="there is no arm 4"):
        bandit.retire(4)


@pytest.mark.parametrize("source", [list, iter, lambda items: iter(items).__next__, np.array])
def test_play_goes_on_when_the_candidates_run_out(source):
    bandit = ma.Bandit(PAPER, candidates=source([7, 8, 7, 9]))
    assert set(play(bandit, 200)) == {0, 1, 2}
    assert sorted(arm.candidate for arm in bandit.arms()) == [7, 8, 9]


def test_a_failed_draw_changes_nothing_and_loses_nothing():
    outcomes = iter([lambda: "a", lambda: 1 / 0, object, lambda: math.nan, lambda: "b"])
    bandit = ma.Bandit(PAPER, candidates=lambda: next(outcomes)())
    bandit.ask()
    before = state(bandit)
    for error in ZeroDivisionError, TypeError, ValueError:
        with pytest.raises(error):
            bandit.ask()
        assert state(bandit) == before
    trial = bandit.ask()
    assert (trial.id, trial.arm, trial.candidate) == (1, 1, "b")


def test_a_candidate_function_may_look_at_the_bandit():
    bandit = ma.Bandit(PAPER, candidates=lambda: bandit.best().candidate + "'")
    bandit.add("x")
    play(bandit, 2)
    assert [arm.candidate for arm in bandit.arms()] == ["x", "x'"]


def test_candidates_are_copies():
    given = [{"sizes": [1]}]
    bandit = ma.Bandit(candidates=given)
    given[0]["sizes"].append(2)
    bandit.tell(trial := bandit.ask(), 1)
    for holder in trial, bandit.best(), bandit.arms()[0], bandit.history()[0]:
        holder.candidate["sizes"].append(3)
    assert bandit.ask().candidate == {"sizes": [1]}


def nested(depth, width=1):
    value = 0
    for _ in range(depth):
        value = [value] * width
    return value


@pytest.mark.parametrize(
    "candidate",
    [
        *(None, True, -0.0, 1e308, 10**400, "\0\ud800é'); DROP TABLE events;--"),
        *(nested(limits.MAX_DEPTH), "x" * (limits.MAX_SIZE - 2), {"b": 1, "a": 1.0}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_json_values_come_back_as_they_were(candidate, tmp_path):
    ma.Bandit(storage=tmp_path / "s.db").add(candidate)
    assert repr(ma.Bandit(storage=tmp_path / "s.db").ask().candidate) == repr(candidate)


def test_numpy_values_become_plain():
    bandit = ma.Bandit(candidates=[{np.str_("a"): (np.int8(3), np.True_, np.eye(1, dtype="f4"))}])
    assert repr(bandit.ask().candidate) == "{'a': [3, True, [[1.0]]]}"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: {1: 2}, "keys are strings"),
        (lambda: [{1}], "type set"),
        (lambda: b"x", "type bytes"),
        (lambda: np.datetime64("2020", "ns"), "type datetime64"),
        (lambda: [math.inf], "holds inf"),
        (lambda: 10**4000, "4,000 digits"),
        (lambda: nested(limits.MAX_DEPTH + 1), "nested more than 100"),
        (lambda: (loop := []).append(loop) or loop, "contains itself"),
        (lambda: "é" * (limits.MAX_SIZE // 2), "larger than the limit"),
        (lambda: nested(50, 10), "larger than the limit"),
        (lambda: np.broadcast_to(0.0, 10**12), "larger than the limit"),
        (lambda: np.empty((10**12, 0)), "larger than the limit"),
    ],
)
def test_other_candidates_are_refused(make, message):
    bandit = ma.Bandit()
    with pytest.raises((TypeError, ValueError), match=message):
        bandit.add(make())
    assert bandit.arms() == []


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"policy": ma.UCBAIR()}, "needs beta"),
        ({"policy": ma.Greedy()}, "arms="),
        ({"policy": ma.KLAIR}, "policy must be a policy"),
        ({"policy": ma.Policy()}, "must define start"),
        ({"clip": True}, "clip=True needs a reward_range"),
        ({"budget": 0}, "budget"),
        ({"rng": -1}, "rng"),
        ({"candidates": np.array([1, np.nan])}, r"candidates\[1\]"),
        ({"candidates": "abc"}, "candidates must be"),
        ({"candidates": {"C": [1, 2]}}, "candidates must be"),
        ({"candidates": 3}, "candidates must be"),
        ({"candidates": [1, print]}, r"candidates\[1\]"),
        ({"reward_range": (1, 1)}, "reward_range"),
        ({"reward_range": (0, math.inf)}, "reward_range"),
        ({"reward_range": (0, 1e300)}, "reward_range"),
        ({"maximize": "no"}, "maximize"),
        ({"clip": 1}, "clip"),
        ({"expire_after": 0}, "expire_after"),
        ({"storage": 3}, "storage"),
        ({"storage": ":memory:"}, "storage"),
        ({"candidates": pd.DataFrame({"rate": [1, 2]})}, "data frame"),
    ],
)
def test_bad_settings_are_refused_and_make_no_file(settings, message, tmp_path):
    with pytest.raises((TypeError, ValueError, NotImplementedError), match=message):
        ma.Bandit(**{"storage": tmp_path / "s.db"} | settings)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("stored", [False, True])
def test_bad_answers_change_nothing(stored, tmp_path):
    bandit = ma.Bandit(candidates=range(9), storage=tmp_path / "s.db" if stored else None)
    told, pending = bandit.ask(), bandit.ask()
    bandit.tell(told, 0.5)
    before = state(bandit)
    for trial, reward, message in [
        (pending, math.nan, "NaN"),
        *((pending, bad, "must be a number") for bad in NOT_NUMBERS),
        *((pending, bad, "outside reward_range") for bad in (-1e-300, 2, math.inf)),
        (pending, 10**400, "too large"),
        (told, 0.5 + 1e-16, "already has a different reward"),
        *((bad, 1, "there is no trial") for bad in (2, 2**32 + 1)),
        *((bad, 1, "trial must be") for bad in (-1, True, 1.5, "1", None, 2**70)),
        (ma.Bandit().ask(), 0.5, "another bandit"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            bandit.tell(trial, reward)
    bandit.tell(np.int64(told.id), np.float32(0.5))
    assert state(bandit) == before


@pytest.mark.parametrize("policy", [None, PAPER, ma.IMOSS()], ids=repr)
def test_units_and_direction_change_no_choice(policy):
    run = ma.trace(policy or ma.KLAIR(), RESERVOIRS[2], 1500, rng=5)
    answers = []
    for sign, maximize in (1, True), (-1, False):
        bandit = ma.Bandit(policy, reward_range=(-64, 64), maximize=maximize)
        for arm, reward in zip(run.arm, run.reward, strict=True):
            trial = bandit.ask()
            assert trial.arm == arm
            bandit.tell(trial, sign * (128 * reward - 64))
        answers.append(bandit.best())
    up, down = answers
    assert (up.arm, up.mean) == (down.arm, -down.mean)
    assert up.mean == pytest.approx(128 * run.reward[run.arm == up.arm].mean() - 64)
    assert up.interval == pytest.approx((-down.interval[1], -down.interval[0]))


def test_the_policy_sees_clipped_rewards_and_the_history_whole_ones(tmp_path):
    wild = ma.Bandit(reward_range=(0, 1), clip=True, storage=tmp_path / "s.db")
    tame = ma.Bandit()
    assert play(wild, 99, to_units=lambda won: 1e308 if won else -math.inf) == play(tame, 99)
    reopened = ma.Bandit(storage=tmp_path / "s.db")
    assert reopened.arms() == tame.arms()
    assert set(rewards(reopened)) == {1e308, -math.inf}
    with pytest.raises(ValueError, match="NaN"):
        wild.tell(wild.ask(), math.nan)


@pytest.mark.parametrize(("usual", "pulls"), [(0.7, 20), (0.02, 2000)])
def test_best_is_not_fooled_by_a_lucky_pull(usual, pulls):
    bandit = ma.Bandit(candidates=["steady"])
    with pytest.raises(ValueError, match="no results"):
        bandit.best()
    for _ in range(pulls):
        bandit.tell(bandit.ask(), usual)
    bandit.add("lucky")
    bandit.tell(bandit.ask(), 1)
    assert bandit.best().candidate == "steady"
    assert [arm.mean for arm in bandit.arms()] == [pytest.approx(usual), 1]


def test_best_prefers_a_clearly_better_arm_to_the_most_pulled():
    bandit = ma.Bandit(candidates=[0.85])
    for told in range(310):
        if told == 250:
            bandit.add(0.94)
        bandit.tell(trial := bandit.ask(), trial.candidate)
    assert [arm.pulls for arm in bandit.arms()] == [250, 60]
    assert bandit.best().candidate == 0.94


def test_intervals_solve_their_equation():
    bandit = ma.Bandit(ma.UCBV(arms=2), reward_range=(10, 20))
    play(bandit, 400, to_units=lambda won: 10 + 10 * won)
    bandit.add("untried")
    *tried, untried = bandit.arms()
    assert (untried.mean, untried.interval) == (None, (10, 20))
    for arm in tried:
        m, s = arm.mean / 10 - 1, arm.pulls

        def excess(q, m=m, s=s):
            kl = special.rel_entr(m, q) + special.rel_entr(1 - m, 1 - q)
            return s * kl - math.log(2 * math.sqrt(s + 1) * 3 * 4 / 0.05)

        ends = optimize.brentq(excess, 1e-12, m), optimize.brentq(excess, m, 1 - 1e-12)
        assert arm.interval == pytest.approx([10 + 10 * end for end in ends])


def test_intervals_hold_together_at_all_times():
    rng, failures = random.Random(3), 0
    for _ in range(60):
        bandit, held = ma.Bandit(candidates=rng.random), True
        for _ in range(20):
            for _ in range(10):
                bandit.tell(trial := bandit.ask(), rng.random() < trial.candidate)
            held &= all(a.interval[0] <= a.candidate <= a.interval[1] for a in bandit.arms())
        failures += not held
    assert failures <= 3


def test_printing_shows_the_leading_arms_as_text():
    names = ["=1+1", "[red]", "a\x1b[2J\nb\x9b\u202e", "é" * 99]
    bandit = ma.Bandit(ma.UCBV(arms=4), candidates=names)
    assert str(bandit) == (
        "Bandit: UCBV(arms=4), rewards 0 to 1; 0 arms, 0 results, 0 pending, "
        "4 candidates never tried"
    )
    play(bandit, 200)
    _, header, *rows, footer, _, _ = str(bandit).split("\n")
    assert header.split() == ["arm", "pulls", "mean", "interval", "candidate"]
    assert rows[0].split()[:2] == [str(bandit.best().arm), str(bandit.best().pulls)]
    assert {row.split()[-1] for row in rows} == {
        *('"=1+1"', '"[red]"', r'"a\u001b[2J\nb\x9b\u202e"', '"' + "é" * 56 + "...")
    }
    assert "95%" in footer


@pytest.mark.parametrize("protocol", [0, pickle.HIGHEST_PROTOCOL])
def test_a_copy_goes_on_alike_and_apart(protocol):
    bandit = ma.Bandit(candidates=list(range(99)))
    play(bandit, 100)
    pending = bandit.ask()
    twins = [copy.deepcopy(bandit), pickle.loads(pickle.dumps(bandit, protocol))]
    for each in [*twins, bandit]:
        each.tell(pickle.loads(pickle.dumps(pending, protocol)), 1)
        play(each, 200)
    assert state(twins[0]) == state(twins[1]) == state(bandit)
    assert len(bandit.history()) == 301


def test_memory_needs_neither_sqlite_nor_rich():
    code = "import sys, manyarms as m; m.optimize(float, [1], 2); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "manyarms.live.bandit" in loaded
    assert not {"sqlite3", "rich"} & set(loaded)


@pytest.mark.parametrize("name", ["bandit", "optimize", "records"])
def test_docstring_examples(name):
    failed, tried = doctest.testmod(importlib.import_module(f"manyarms.live.{name}"))
    assert tried > 0
    assert not failed
