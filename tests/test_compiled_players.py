"""Players that Numba compiles, against the same classes run by Python."""

import gc
import math
import multiprocessing
import random
import signal
import sys
import threading
import weakref
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

numba = pytest.importorskip("numba")

from compiled_support import COMPILED, Explorer, Playing, Threshold  # noqa: E402
from engine_support import RESERVOIRS  # noqa: E402
from live_support import play  # noqa: E402
from numba.core import event  # noqa: E402
from numba.experimental import jitclass  # noqa: E402
from numba.typed import List  # noqa: E402
from study_support import assert_same  # noqa: E402

import manyarms as ma  # noqa: E402

UNIFORM = RESERVOIRS["uniform"]
THREE = ma.FiniteReservoir([0.1, 0.9, 0.2])
GAUSSIAN = ma.PowerReservoir(1, rewards=ma.Gaussian(2))
RUNS = {"replications": 6, "rng": 1}


class Starting(ma.Policy):
    def __init__(self, make):
        self.make = make

    def start(self, horizon, rng):
        return self.make(rng)


def changed(**methods):
    """`Threshold` with other methods, as a plain class."""
    return type("Changed", (Threshold,), methods)


@pytest.mark.parametrize("name", COMPILED)
@pytest.mark.parametrize("reservoir", [UNIFORM, RESERVOIRS["continuous"], GAUSSIAN], ids=repr)
def test_a_class_makes_the_same_pulls_compiled_as_in_python(name, reservoir):
    both = {"compiled": Playing(name), "plain": Playing(name, compiled=False)}
    assert_same(*ma.compare(both, reservoir, 3000, threads=3, **RUNS).values())
    ours, plain = (ma.trace(each, reservoir, 3000, rng=1, replication=4) for each in both.values())
    np.testing.assert_array_equal(ours.arm, plain.arm)


def test_it_chooses_among_the_arms_of_a_finite_reservoir():
    ours, plain = (ma.trace(Playing("Explorer", c), THREE, 900, rng=1).arm for c in (True, False))
    np.testing.assert_array_equal(ours, plain)
    with pytest.raises(ValueError, match=r"all 3 are in play.*choose_among"):
        ma.simulate(Playing("FirstToTen"), THREE, 10)


def test_the_threshold_rule_leaves_an_arm_as_its_mean_falls_below_the_level():
    run = ma.trace(Playing("Threshold"), UNIFORM, 20_000, rng=2)
    assert run.arm[-1] > 5
    assert (np.diff(run.arm) >= 0).all()
    for arm in range(run.arm[-1]):
        totals = run.reward[run.arm == arm].cumsum()
        below = totals < 0.9 * np.arange(1, len(totals) + 1)
        assert below.nonzero()[0].tolist() == [len(totals) - 1]


def test_it_stops():
    result = ma.simulate(Playing("FirstToTen"), UNIFORM, 1e12, rng=1)
    run = ma.trace(Playing("FirstToTen"), UNIFORM, 200, rng=1)
    earned = (run.reward[:, None] * (run.arm[:, None] == np.arange(4))).cumsum(axis=0)
    assert result.stopped[0] == 1 + (earned.max(axis=1) >= 10).argmax()


def test_it_plays_on_several_threads_and_python_is_called_only_to_start():
    threads, calls = set(), []
    ma.simulate(Playing("Threshold"), UNIFORM, 10)  # compiles it

    def make(rng):
        threads.add(threading.get_ident())
        sys.setprofile(lambda frame, *_: calls.append(frame.f_code.co_name))
        return COMPILED["Threshold"](rng)

    try:
        ma.simulate(Starting(make), UNIFORM, 3e6, threads=2, **RUNS)
    finally:
        sys.setprofile(None)
    assert len(threads - {threading.get_ident()}) == 2
    assert "start" in calls
    assert len(calls) < 10_000


def test_the_seed_reaches_the_generators_of_numba():
    def choose(self, t):
        return None if t == 1 or np.random.random() < random.random() else 0  # noqa: NPY002

    policy = Starting(jitclass(changed(choose=choose)))
    one, three = (ma.simulate(policy, UNIFORM, 10_000, threads=n, **RUNS) for n in (1, 3))
    assert_same(one, three)
    assert one.arms[:, -1] == pytest.approx(5000, abs=200)
    assert len(set(one.arms[:, -1])) > 3
    assert ma.trace(policy, UNIFORM, 10_000, rng=1, replication=4).arm.max() + 1 == one.arms[4, -1]


def test_a_class_is_compiled_once():
    ma.simulate(Playing("Threshold"), UNIFORM, 10)
    with event.install_recorder("numba:compile") as compiles:
        ma.simulate(Playing("Threshold"), GAUSSIAN, 99, replications=5)
    assert compiles.buffer == []


def test_players_are_freed():
    class Watched(np.random.Generator):
        pass

    alive = weakref.WeakSet()

    def make(rng):
        alive.add(watched := Watched(rng.bit_generator))
        return COMPILED["Explorer"](watched)

    ma.simulate(Starting(make), UNIFORM, 99, replications=20)
    gc.collect()
    assert not alive


@pytest.mark.parametrize("name", ["Threshold", "Commit"])
def test_progress_moves_and_ctrl_c_ends_a_run_that_would_take_days(name):
    shares = set()

    def interrupt(share):
        shares.add(share)
        if len(shares - {0}) == 2:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        ma.simulate(Playing(name), RESERVOIRS["continuous"], 1e13, progress=interrupt, **RUNS)


BAD_VALUES = {
    "too high": {"choose": lambda self, t: None if t == 1 else 1},
    "negative": {"choose": lambda self, t: None if t == 1 else -1},
    "no_arm in the core": {"choose": lambda self, t: None if t == 1 else 2**32 - 1},
    "no pulls": {"choose": lambda self, t: (None, 0.0)},
    "NaN pulls": {"choose": lambda self, t: (None, math.nan)},
    "no update_many": {"choose": lambda self, t: (None, 2.0)},
    "recommended": {"recommend": lambda self: 99},
    "a pair recommended": {"recommend": lambda self: (0, 1.0)},
    "no answer": {"stopped": lambda self: True},
}


@pytest.mark.parametrize("case", BAD_VALUES)
def test_a_bad_answer_is_refused_as_it_is_in_python(case):
    plain, messages = changed(**BAD_VALUES[case]), set()
    for player in plain, jitclass(plain):
        with pytest.raises(ValueError, match=r"the policy's \w+\(\) returned") as error:
            ma.simulate(Starting(player), UNIFORM, 10, threads=2, **RUNS)
        messages.add(str(error.value))
    assert len(messages) == 1


def overwrite(self, t, arms):
    arms[0] = 1


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({"choose": lambda self, t: 0.0}, r"choose\(\) returns float64"),
        ({"choose": lambda self, t: t > 1}, r"choose\(\) returns bool"),
        ({"choose": lambda self, t: (None, True)}, r"choose\(\) returns Tuple"),
        ({"choose": lambda self, t: (0, 1, 2)}, r"choose\(\) returns .*Tuple"),
        ({"recommend": lambda self: "0"}, r"recommend\(\) returns .*str|unicode"),
        ({"stopped": lambda self: 5}, "True or False"),
        ({"choose": lambda self, t: 0 if t else (0, 1)}, r"cannot compile Changed.choose\(\)"),
        ({"choose_among": overwrite}, r"cannot compile Changed.choose_among\(\)"),
        ({"update": lambda self, arm: None}, r"cannot compile Changed.update\(\)"),
    ],
)
def test_a_wrong_type_is_refused_before_the_run(methods, message):
    with pytest.raises(TypeError, match=message):
        ma.simulate(Starting(jitclass(changed(**methods))), UNIFORM, 10)


def fail(self, arm, reward):
    raise KeyError("fixed text")


def fail_with_values(self, t):
    if t == 77:
        raise RuntimeError("in round", t)


@pytest.mark.parametrize(
    ("methods", "kind", "message"),
    [
        ({"update": fail}, KeyError, "fixed text"),
        ({"choose": fail_with_values}, RuntimeError, "'in round', 77"),
        ({"recommend": lambda self: 1 // (self.arm - self.arm)}, ZeroDivisionError, "zero"),
    ],
)
def test_an_exception_comes_through_from_a_thread(methods, kind, message):
    with pytest.raises(kind, match=message):
        ma.simulate(Starting(jitclass(changed(**methods))), UNIFORM, 99, threads=3, **RUNS)


class Tabled(Threshold):
    table: numba.float64[:]

    def __init__(self, table):
        self.table = table

    def note(self, arm):
        self.table[arm] = 1

    def choose(self, t):
        return None

    def choose_among(self, t, arms):
        return arms[0]

    def update_many(self, arm, pulls, mean, variance):
        pass

    def enter(self, arm):
        self.note(arm)


@pytest.mark.parametrize(
    "run", [lambda p: ma.simulate(p, UNIFORM, 1e6), lambda p: play(ma.Bandit(p, rng=1), 9)]
)
def test_an_index_past_an_array_is_an_error_even_if_the_method_was_compiled_before(run):
    player = jitclass(Tabled)
    player(np.zeros(4)).note(0)
    with pytest.raises(IndexError):
        run(Starting(lambda rng: player(np.zeros(4))))


def test_players_that_could_change_each_other_are_refused():
    one, table, player = COMPILED["Threshold"](None), np.zeros(99), jitclass(Tabled)
    with pytest.raises(ValueError, match="a new compiled player each time"):
        ma.simulate(Starting(lambda rng: one), UNIFORM, 10)
    with pytest.raises(ValueError, match="share the attribute table"):
        ma.simulate(Starting(lambda rng: player(table)), UNIFORM, 10)


@jitclass
class Listing(Explorer):
    def __init__(self, rng, scores, forgotten):
        if forgotten != "rng":
            self.rng = rng
        if forgotten != "scores":
            self.scores = scores


def test_a_shared_list_is_refused():
    scores = List([0.0])
    with pytest.raises(ValueError, match="share the attribute scores"):
        ma.simulate(Starting(lambda rng: Listing(rng, scores, "")), UNIFORM, 10)


@pytest.mark.parametrize("name", ["rng", "scores"])
def test_an_attribute_that_was_never_set_is_an_error(name):
    policy = Starting(lambda rng: Listing(rng, List([0.0]), name))
    with pytest.raises(TypeError, match=f"must set the attribute {name}"):
        ma.simulate(policy, UNIFORM, 10)
    with pytest.raises(TypeError, match=f"must set the attribute {name}"):
        ma.Bandit(policy)


def test_a_python_player_cannot_follow_a_compiled_one():
    kinds = iter([COMPILED["Threshold"]] * 3 + [Threshold])
    with pytest.raises(TypeError, match="always, or never"):
        ma.simulate(Starting(lambda rng: next(kinds)(rng)), UNIFORM, 10, replications=2)


@pytest.mark.parametrize("processes", [False, True])
def test_on_an_executor(processes):
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn) if processes else ThreadPoolExecutor(2) as pool:
        result = ma.simulate(Playing("Explorer"), UNIFORM, 500, executor=pool, **RUNS)
    assert_same(result, ma.simulate(Playing("Explorer", compiled=False), UNIFORM, 500, **RUNS))


def test_a_study_resumes_and_notices_other_code(tmp_path, monkeypatch):
    def run(replications):
        study = {"horizon": 500, "replications": replications, "seed": 1, "figures": []}
        study |= {"policies": {"mine": Playing("Explorer")}, "reservoirs": {"arms": UNIFORM}}
        return ma.run_study(study, tmp_path / "study")

    run(3)
    plain = ma.simulate(Playing("Explorer", compiled=False), UNIFORM, 500, **RUNS)
    assert_same(run(6)["arms"]["mine"], plain)
    monkeypatch.setitem(COMPILED, "Explorer", COMPILED["Threshold"])
    with pytest.raises(ValueError, match="mine"):
        run(9)


@pytest.mark.filterwarnings("error")
def test_live_it_makes_the_same_choices_as_in_python():
    ours, plain = (
        play(ma.Bandit(Playing("Explorer", compiled), candidates=range(4), rng=1), 80)
        for compiled in (True, False)
    )
    assert ours == plain
