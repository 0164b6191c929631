"""Policies written in Python: moves of many pulls, finite reservoirs and live use."""

import math
import pickle
import signal

import numpy as np
import pytest
from engine_support import RESERVOIRS
from live_support import play
from study_support import Alternate, assert_same

import manyarms as ma

UNIFORM = RESERVOIRS["uniform"]


class Halving(ma.Policy):
    def __init__(self, arms):
        self.arms = arms

    def start(self, horizon, rng):
        self._share = horizon // math.ceil(math.log2(self.arms))
        self._totals, self._alive, self._turn = {}, list(range(self.arms)), 0
        return self

    def choose(self, t):
        arm = self._alive[self._turn]
        pulls = self._share // len(self._alive) if len(self._alive) > 1 else math.inf
        return (arm if arm in self._totals else None), pulls

    def update_many(self, arm, pulls, mean, variance):
        self._totals[arm] = self._totals.get(arm, 0) + round(pulls * mean)
        self._turn += 1
        if self._turn == len(self._alive):
            ranked = sorted(self._alive, key=lambda arm: -self._totals[arm])
            self._alive, self._turn = sorted(ranked[: len(ranked) // 2]), 0

    def recommend(self):
        return self._alive[0] if len(self._alive) == 1 else None


def test_halving_in_python_reaches_a_billion_rounds_and_agrees_with_the_core():
    ours, cores = (
        ma.simulate(policy, UNIFORM, 1e9 + 5, replications=2, rng=1, keep_arms=True)
        for policy in (Halving(1024), ma.SuccessiveHalving(arms=1024))
    )
    np.testing.assert_array_equal(ours.regret, cores.regret)
    np.testing.assert_array_equal(ours.simple_regret[:, -1], cores.simple_regret[:, -1])


class Scripted(ma.Policy):
    def __init__(self, *moves):
        self.moves, self.seen = list(moves), []

    def start(self, horizon, rng):
        return self

    def choose(self, t):
        return self.moves[len(self.seen)]

    def update(self, arm, reward):
        self.seen.append((arm, reward))

    def update_many(self, *summary):
        self.seen.append(summary)

    def recommend(self):
        return None


@pytest.mark.parametrize(
    "reservoir",
    [UNIFORM, RESERVOIRS["continuous"], ma.PowerReservoir(1, rewards=ma.Gaussian(2))],
    ids=repr,
)
def test_a_summary_is_that_of_the_moves_own_rewards(reservoir):
    policy = Scripted((None, 5), 0, (0, np.int64(300)), (None, 1), (0, 1e3), (1, 2**80))
    reward = ma.trace(policy, reservoir, 1400, rng=1).reward
    parts = np.split(reward, [5, 6, 306, 307, 1307])[:-1]
    expected = [(a, len(x), x.mean(), x.var()) for a, x in zip([0, 0, 0, 1, 0], parts, strict=True)]
    expected[1] = (0, reward[5])
    assert policy.seen == [pytest.approx(summary, abs=1e-9) for summary in expected]


@pytest.mark.parametrize("pulls", [0, -1, 1.5, math.nan, True, None, "3"])
def test_the_pulls_of_a_move_must_be_a_count(pulls):
    with pytest.raises(ValueError, match="whole number"):
        ma.simulate(Scripted((None, pulls)), UNIFORM, 10)


def test_a_move_of_many_pulls_needs_somewhere_to_put_its_summary():
    class Lacking(Scripted):
        update_many = None

    with pytest.raises(ValueError, match="needs update_many"):
        ma.simulate(Lacking((None, 2)), UNIFORM, 10)


def test_an_attribute_is_not_taken_for_an_optional_method():
    policy = Alternate()
    policy.begin = policy.enter = 7
    assert_same(
        ma.simulate(policy, UNIFORM, 99, rng=1), ma.simulate(Alternate(), UNIFORM, 99, rng=1)
    )


def test_ctrl_c_ends_a_move_that_would_take_days():
    def interrupt(share):
        if share > 0:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        ma.simulate(Scripted((None, math.inf)), RESERVOIRS["continuous"], 1e13, progress=interrupt)


class Explorer(ma.Policy):
    """Greedy on about √t arms, with a random one in one round of five."""

    def start(self, horizon, rng):
        self._rng, self._pulls, self._sums, self._pending = rng, [], [], []
        return self

    def enter(self, arm):
        assert arm == len(self._pulls)
        for column in (self._pulls, self._sums, self._pending):
            column.append(0)

    def begin(self, arm, pulls):
        self._pending[arm] += pulls

    def cancel(self, arm):
        self._pending[arm] -= 1

    def update_many(self, arm, pulls, mean, variance):
        self._pending[arm] -= pulls
        assert self._pending[arm] >= 0
        self._pulls[arm] += pulls
        self._sums[arm] += pulls * mean + self._rng.random() * 1e-3

    def choose(self, t):
        return None if len(self._pulls) ** 2 < t else self.choose_among(t, range(len(self._pulls)))

    def choose_among(self, t, arms):
        if self._rng.random() < 0.2:
            return self._rng.choice(arms)
        return max(arms, key=lambda k: self._sums[k] / (self._pulls[k] + self._pending[k] + 1))

    def recommend(self):
        return None


def test_on_a_finite_reservoir_it_chooses_among_the_arms_that_there_are():
    three = ma.FiniteReservoir([0.1, 0.9, 0.2])
    assert np.bincount(ma.trace(Explorer(), three, 500, rng=1).arm).argmax() == 1
    with pytest.raises(ValueError, match=r"all 3 are in play.*choose_among"):
        ma.simulate(Alternate(arms=4), three, 10)


def test_a_stored_search_goes_on_as_if_it_had_not_stopped(tmp_path):
    policy, path = Explorer(), tmp_path / "search.db"
    whole = ma.Bandit(policy, rng=3)
    with ma.Bandit(policy, rng=3, storage=path) as first:
        assert play(first, 6) == play(whole, 6)
    reopened = ma.Bandit(policy, storage=path)
    assert [t.arm for t in reopened.ask(40)] == [t.arm for t in whole.ask(40)]
    play(whole, 200)
    assert play(pickle.loads(pickle.dumps(whole)), 200) == play(whole, 200)


def test_live_it_takes_added_arms_first_and_leaves_retired_ones_alone():
    bandit = ma.Bandit(Explorer(), candidates=["a", "b"], rng=1)
    play(bandit, 50)
    added = bandit.add("c")
    assert play(bandit, 1) == [added]
    bandit.record("d", successes=10**12, trials=10**12)
    bandit.retire(0)
    arms = play(bandit, 200)
    assert set(arms) == {1, 2, 3}
    assert arms.count(3) > 150


@pytest.mark.parametrize("answer", [None, 3, -1, True, "0", (0, 0)])
def test_a_simulation_and_a_live_search_refuse_the_same_answers(answer):
    class Stubborn(Explorer):
        def choose(self, t):
            return None

        def choose_among(self, t, arms):
            return answer

    with pytest.raises(ValueError, match=r"choose_among\(\) returned") as simulated:
        ma.simulate(Stubborn(), ma.FiniteReservoir([0.1, 0.9, 0.2]), 10)
    with pytest.raises(ValueError, match=r"choose_among\(\) returned") as live:
        play(ma.Bandit(Stubborn(), candidates=range(3)), 10)
    assert str(live.value) == str(simulated.value)


def test_an_error_halfway_through_an_update_leaves_the_search_sound():
    failures = [ZeroDivisionError]

    class Fickle(Explorer):
        def update_many(self, arm, *summary):
            super().update_many(arm, *summary)
            if sum(self._pulls) == 20 and failures:
                raise failures.pop()

    bandit, steady = ma.Bandit(Fickle(), rng=1), ma.Bandit(Explorer(), rng=1)
    assert play(bandit, 20) == play(steady, 20)
    with pytest.raises(ZeroDivisionError):
        bandit.ask()
    assert play(bandit, 50) == play(steady, 50)


def test_live_use_names_the_methods_that_are_missing():
    with pytest.raises(TypeError, match=r"enter\(\), choose_among\(\), update_many\(\)"):
        ma.Bandit(Alternate())


class Stopping(Scripted):
    def __init__(self, verdict):
        super().__init__((None, 5), None, (0, 4), 1)
        self.verdict = verdict

    def stopped(self):
        return self.verdict if len(self.seen) == 3 else False

    def recommend(self):
        return len(self.seen) // 3


@pytest.mark.parametrize("verdict", [True, np.True_])
def test_a_player_that_stops_gives_the_other_rounds_to_its_answer(verdict):
    policy = Stopping(verdict)
    result = ma.simulate(policy, UNIFORM, 1e12, rng=1, keep_arms=True)
    assert (result.stopped[0], len(policy.seen)) == (10, 3)
    assert result.final_arms[0].pulls.tolist() == [9, 10**12 - 9]
    assert result.simple_regret[0, -1] == 1 - result.final_arms[0].means[1]
    assert [ma.simulate(Stopping(verdict), UNIFORM, n).stopped[0] for n in (9, 10)] == [0, 10]


@pytest.mark.parametrize("verdict", [None, 1, "no"])
def test_stopped_must_return_true_or_false(verdict):
    with pytest.raises(ValueError, match=r"stopped\(\) returned .*True or False"):
        ma.simulate(Stopping(verdict), UNIFORM, 99)
