"""Every kind of policy that runs live is restored from a stored search."""

import pickle
import random

import numpy as np
import pytest
from live_support import play, state, unflushed  # noqa: F401

import manyarms as ma
from manyarms.cli import main


class Sampler(ma.Policy):
    """Thompson sampling in Python, on up to ``arms`` arms."""

    def __init__(self, arms=5):
        self.arms = arms

    def start(self, horizon, rng):
        self.rng, self.wins, self.losses, self.results = rng, [], [], 0
        return self

    def enter(self, arm):
        self.wins.append(1)
        self.losses.append(1)

    def choose(self, t):
        return None if len(self.wins) < self.arms else self.choose_among(t, range(len(self.wins)))

    def choose_among(self, t, arms):
        return arms[np.argmax(self.rng.beta(self.wins, self.losses)[list(arms)])]

    def update_many(self, arm, pulls, mean, variance):
        self.wins[arm] += pulls * mean
        self.losses[arm] += pulls * (1 - mean)

    def recommend(self):
        return len(self.wins) - 1


POLICIES = [
    *(ma.Thompson(), ma.Thompson(sd=0.5), ma.FindBest(), ma.UCB1(), ma.KLUCB(arms=4)),
    *(ma.IndexPolicy("mean - 5 - 1 / sqrt(t) + 1 / pulls"), Sampler()),
    ma.IndexPolicy("mean", new_arm="average", initial_pulls=2, recommend="mean"),
]


def step(bandit, pending, rng):
    """A result, a failure, a loss or an earlier result, or else an ask."""
    luck = rng.random()
    if len(pending) > 3 * luck and luck < 0.8:
        trial = pending.pop(rng.randrange(len(pending)))
        if luck < 0.65:
            bandit.tell(trial.id, rng.random() < trial.candidate / 30)
        elif luck < 0.75:
            bandit.cancel(trial.id)
    elif luck > 0.98:
        bandit.record(rng.randrange(30), successes=2, trials=9)
    else:
        pending.append(bandit.ask())


@pytest.mark.parametrize("policy", POLICIES, ids=repr)
def test_a_reopened_search_goes_on_as_an_unbroken_one(policy, tmp_path):
    settings = {"candidates": range(30), "rng": 1, "budget": 120}
    unbroken = ma.Bandit(policy, **settings)
    stored = ma.Bandit(policy, storage=tmp_path / "s.db", **settings)
    theirs, ours = [], []
    for moment in range(400):
        if moment % 50 == 10:
            again = policy if isinstance(policy, Sampler) else None
            stored = ma.Bandit(again, candidates=range(30), storage=tmp_path / "s.db")
        elif moment % 50 == 30:
            stored = pickle.loads(pickle.dumps(stored))
        step(unbroken, theirs, random.Random(moment))
        step(stored, ours, random.Random(moment))
    assert state(stored) == state(unbroken)
    assert stored.best() == unbroken.best()


@pytest.mark.parametrize("policy", [ma.Thompson(), Sampler()], ids=repr)
def test_the_seed_keys_the_policys_draws(policy):
    first, again, other = (play(ma.Bandit(policy, rng=seed), 100) for seed in (1, 1, 2))
    assert first == again != other


def test_a_python_policy_is_needed_only_to_ask(tmp_path, capsys):
    path = tmp_path / "s.db"
    play(bandit := ma.Bandit(Sampler(), storage=path), 20)
    assert bandit.best().arm == 4
    assert main(["tell", str(path), str(bandit.ask().id), "1"]) == main(["best", str(path)]) == 0
    assert "Sampler(arms=5), rewards 0 to 1; 5 arms, 21 results" in capsys.readouterr().out
    with pytest.raises(ValueError, match=r"Sampler\(arms=5\), is written in Python"):
        ma.Bandit(storage=path).ask()
    for other in Sampler(6), ma.KLAIR():
        with pytest.raises(ValueError, match=r"was made with policy=Sampler\(arms=5\)"):
            ma.Bandit(other, storage=path)


@pytest.mark.parametrize("stored", [False, True])
def test_an_index_of_nan_changes_nothing_even_in_a_batch(stored, tmp_path):
    policy = ma.IndexPolicy("sqrt(3 - pulls)", arms=2)
    bandit = ma.Bandit(policy, candidates=range(2), storage=tmp_path / "s.db" if stored else None)
    play(bandit, 2)
    before = state(bandit)
    with pytest.raises(ValueError, match="NaN"):
        bandit.ask(20)
    assert state(bandit) == before
    assert bandit.ask().id == 2


@pytest.mark.parametrize("formula", ["1 / (0 * pulls)", "-1 / (0 * pulls)", "mean - 1"])
def test_pending_trials_spread_over_infinite_and_negative_indices(formula):
    bandit = ma.Bandit(ma.IndexPolicy(formula, arms=4), candidates=range(4))
    assert max(np.bincount([trial.arm for trial in bandit.ask(40)])) <= 11


def test_a_known_loser_gets_none_of_a_large_batch():
    bandit = ma.Bandit(candidates=[])
    bandit.record("good", successes=30_000, trials=10**6)
    bandit.record("poor", successes=10_000, trials=10**6)
    assert {trial.candidate for trial in bandit.ask(4000)} == {"good"}


def test_a_batch_goes_to_the_arms_that_are_in_doubt():
    bandit = ma.Bandit(candidates=[])
    for name, clicks, views in ("lucky", 1, 1), ("known", 600, 1000), ("poor", 100, 1000):
        bandit.record(name, successes=clicks, trials=views)
    asked = [trial.candidate for trial in bandit.ask(1000)]
    assert 1 < asked.count("lucky") < 200
    assert "poor" not in asked
