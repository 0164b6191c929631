"""Studies that hold code of the user's, which is checked by playing a stored replication again."""

import dataclasses
import math
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from study_support import UNIFORM, Alternate, assert_same

import manyarms as ma
from manyarms.study import run

STUDY = {
    "horizon": 100,
    "replications": 4,
    "seed": 1,
    "figures": [],
    "policies": {"mine": ma.UCBV(arms=5)},
    "reservoirs": {"arms": UNIFORM},
}


@pytest.fixture(autouse=True)
def replay_all(monkeypatch):
    """However slow the machine is."""
    monkeypatch.setattr(run, "REPLAY_SECONDS", math.inf)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.*") if path.name != ".lock"}


class Asking(ma.Policy):
    """It asks a function for its number of arms. Its description has nothing of that."""

    def __init__(self, ask):
        self.ask = ask

    def start(self, horizon, rng):
        return Alternate(self.ask()).start(horizon, rng)


@dataclasses.dataclass
class Options:
    arms: int

    def __call__(self):
        return self.arms


def private(arms):
    class Private(ma.Policy):
        def __init__(self):
            self._arms = arms

        def start(self, horizon, rng):
            return Alternate(self._arms).start(horizon, rng)

    return Private()


def derived(arms):
    class Base(ma.Policy):
        def start(self, horizon, rng):
            return Alternate(arms).start(horizon, rng)

    class Derived(Base):
        pass

    return Derived()


def subclass(arms):
    class Tuned(ma.UCBV):
        def to_core(self, problem):
            return ma.UCBV(arms=arms).to_core(problem)

    return Tuned(arms=5)


def law(change):
    """The change lies between the quantiles that a description has, and keeps the mean."""

    def ppf(u, m):
        return m + u - 0.5 + change * np.interp(u, [0.25, 0.3, 0.45, 0.5], [0, -0.01, 0.01, 0])

    return ma.CustomRewards(ppf)


class Bent:
    """The same for a distribution."""

    def __init__(self, change):
        self.change = change

    def ppf(self, u):
        return u + self.change * np.interp(u, [0.5, 0.6, 0.75], [0, 0.01, 0])


#: Each makes a policy or a reservoir from a number that its description does not show.
CASES = {
    "a partial": lambda n: Asking(partial(max, n, 1)),
    "a closure": lambda n: Asking(lambda: n),
    "a dataclass argument": lambda n: Asking(Options(n)),
    "a private attribute": private,
    "a base class": derived,
    "a subclass of a built-in policy": subclass,
    "CustomRewards": lambda n: ma.PowerReservoir(1, rewards=law(n)),
    "CustomRewards in a list of arms": lambda n: ma.FiniteReservoir([0.5] * 5, rewards=law(n)),
    "a distribution": lambda n: ma.DistributionReservoir(Bent(n)),
    "a distribution in a pool": lambda n: ma.FiniteReservoir(
        ma.DistributionReservoir(Bent(n)), size=9
    ),
}


def holding(**named):
    section = "policies" if isinstance(next(iter(named.values())), ma.Policy) else "reservoirs"
    return STUDY | {section: named, "keep_arms": True}


def simulated(made, replications):
    policy, reservoir = (made, UNIFORM) if isinstance(made, ma.Policy) else (ma.UCBV(arms=5), made)
    return ma.simulate(policy, reservoir, 100, replications=replications, rng=1, keep_arms=True)


def results_of(study):
    return [result for comparison in study.values() for result in comparison.values()]


every_case = pytest.mark.parametrize("make", CASES.values(), ids=CASES)


@every_case
@pytest.mark.parametrize("replications", [4, 5])
def test_changed_code_is_refused_and_a_new_name_runs_it_afresh(make, replications, tmp_path):
    ma.run_study(holding(own=make(2)), tmp_path)
    before, changed = contents(tmp_path), make(3)
    sort = "policy" if isinstance(changed, ma.Policy) else "reservoir"
    words = f"replication . differs in its .* of the {sort} 'own' has changed.*a new name"
    with pytest.raises(ValueError, match=words):
        ma.run_study(holding(own=changed), tmp_path, replications=replications)
    assert contents(tmp_path) == before
    (result,) = results_of(ma.run_study(holding(new=changed), tmp_path))
    assert_same(result, simulated(changed, 4))


@every_case
@pytest.mark.parametrize(("seconds", "replayed"), [(0, [0]), (math.inf, [0, 1, 2, 3])])
def test_the_same_code_resumes_after_one_or_more_replications_are_played_again(
    make, seconds, replayed, tmp_path, ran, monkeypatch
):
    monkeypatch.setattr(run, "REPLAY_SECONDS", seconds)
    ma.run_study(holding(own=make(2)), tmp_path)
    ran.clear()
    (result,) = results_of(ma.run_study(holding(own=make(2)), tmp_path, replications=5))
    assert sorted(ran) == [*replayed, 4]
    assert_same(result, simulated(make(2), 5))


@every_case
def test_two_with_one_description_do_not_share_their_runs(make, tmp_path):
    found = results_of(ma.run_study(holding(two=make(2), three=make(3)), tmp_path))
    for result, number in zip(found, (2, 3), strict=True):
        assert_same(result, simulated(make(number), 4))


def test_an_edit_that_the_first_replication_does_not_show_is_found(tmp_path):
    old, new = (simulated(CASES["a distribution"](number), 1) for number in (2, 3))
    assert_same(old, new)
    ma.run_study(holding(own=old.reservoir), tmp_path)
    with pytest.raises(ValueError, match=r"replication [123] differs"):
        ma.run_study(holding(own=new.reservoir), tmp_path)


def test_a_changed_law_shows_in_the_regret_when_no_arms_are_kept(tmp_path):
    study = STUDY | {"policies": [ma.Greedy(arms=30)], "horizon": 10_000}
    ma.run_study(study, tmp_path, reservoirs={"beta": 1, "rewards": law(0)})
    with pytest.raises(ValueError, match="differs in its regret"):
        ma.run_study(study, tmp_path, reservoirs={"beta": 1, "rewards": law(4)})


def test_stored_replications_past_those_asked_for_are_checked_too(tmp_path):
    ma.run_study(holding(own=private(2)), tmp_path, replications=1)
    (first,) = tmp_path.glob("runs/*/0-0.npz")
    part = ma.simulate(private(2), UNIFORM, 100, replications=4, rng=1, keep_arms=True)
    last = {name: values[3:] for name, values in part.columns.items()}
    metadata = part.metadata | {"first_replication": 3}
    part = dataclasses.replace(part, **last, final_arms=part.final_arms[3:], metadata=metadata)
    part.save(first.with_name("3-3.npz"))  # as if only this one had finished before a kill
    first.unlink()
    with pytest.raises(ValueError, match="replication 3 differs"):
        ma.run_study(holding(own=private(3)), tmp_path, replications=2)
    for count in (2, 5):
        (result,) = results_of(ma.run_study(holding(own=private(2)), tmp_path, replications=count))
        assert_same(result, simulated(private(2), count))


def test_what_a_file_could_hold_is_not_played_again(tmp_path, ran):
    table = ma.TableReservoir.from_rates({"s": [1, 2], "n": [3, 3]}, "s", "n")
    reservoirs = [{"distribution": "beta(2, 3)"}, {"means": [0.1, 0.2]}, ma.FiniteReservoir(table)]
    policies = [ma.UCBV(arms=2, exploration=np.log), ma.IndexPolicy("mean", arms=2)]
    for _ in range(2):
        ran.clear()
        ma.run_study(STUDY, tmp_path, policies=policies, reservoirs=reservoirs)
    assert ran == []


def test_the_check_runs_on_the_executor_and_leaves_the_policy_and_the_progress_alone(tmp_path):
    threads, shares = set(), []

    class Counting(Alternate):
        def start(self, horizon, rng):
            threads.add(threading.current_thread().name)
            self.pulls = 0
            return super().start(horizon, rng)

        def update(self, arm, reward):
            self.pulls += reward

    study = holding(own=(policy := Counting()))
    with ThreadPoolExecutor(1, "theirs") as pool:
        ma.run_study(study, tmp_path, executor=pool)
        ma.run_study(study, tmp_path, executor=pool, replications=8, progress=shares.append)
    assert (threads, vars(policy)) == ({"theirs_0"}, {"arms": 3})
    assert 0.5 <= shares[0] <= shares[-1] == 1
    assert shares == sorted(shares)


def test_a_mapping_holds_python_policies_and_spans_their_settings(tmp_path):
    policies = {"policy": Alternate, "arms": range(2, 4)}
    reservoirs = {"beta": 1, "rewards": ma.Beta(3)}
    (results,) = ma.run_study(STUDY, tmp_path, policies=policies, reservoirs=reservoirs).values()
    expected = {f"Alternate arms={arms}": Alternate(arms) for arms in (2, 3)}
    reservoir = ma.PowerReservoir(1, rewards=ma.Beta(3))
    assert_same(results, ma.compare(expected, reservoir, 100, replications=4, rng=1))
    assert [result.settings for result in results.values()] == [
        {"policy_arms": 2},
        {"policy_arms": 3},
    ]
