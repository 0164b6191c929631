"""The clicks that the default live policy loses in large batches, beside Thompson sampling."""

import numpy as np
import pytest

import manyarms as ma

BATCHES = 24


def lost_clicks(policy, ads, size, seed):
    rng = np.random.default_rng(seed)
    rates = rng.uniform(0.01, 0.05, ads)
    bandit, lost = ma.Bandit(policy, candidates=range(ads), rng=seed), 0
    for _ in range(BATCHES):
        trials = bandit.ask(size)
        shown = rates[[trial.candidate for trial in trials]]
        lost += (rates.max() - shown).sum()
        for trial, clicked in zip(trials, (rng.random(size) < shown).tolist(), strict=True):
            bandit.tell(trial, clicked)
    return lost


@pytest.mark.parametrize("ads", [2, 10, 100])
@pytest.mark.parametrize(("size", "runs"), [(100, 300), (1000, 40), (10_000, 6)])
def test_against_thompson(report, ads, size, runs):
    ours, theirs = (
        np.mean([lost_clicks(policy, ads, size, seed) for seed in range(runs)])
        for policy in (None, ma.Thompson(arms=ads))
    )
    report(
        f"{ads} ads in {BATCHES} batches of {size:,}: Bandit() loses {ours:.1f} clicks, "
        f"{ours / theirs:.2f} times as many as Thompson (target: 1.3)"
    )
    assert ours <= 1.3 * theirs
