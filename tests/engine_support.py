"""Reservoirs and checks shared by the tests of the engines and the policies."""

import dataclasses

import numpy as np
import plain
import pytest
from study_support import assert_same, public_file

import manyarms as ma
from manyarms.simulation.job import Job


def table(*rows, rewards=(0, 1), **options):
    """Each row has a count for each of ``rewards``."""
    names = [f"n{i}" for i in range(len(rewards))]
    return ma.TableReservoir.from_counts(
        dict(zip(names, zip(*rows, strict=True), strict=True)),
        counts=dict(zip(names, rewards, strict=True)),
        **options,
    )


def captions(**counts):
    return ma.TableReservoir.from_counts(public_file("captions-651.csv"), counts=counts)


_rng = np.random.default_rng(0)
RESERVOIRS = {
    "uniform": ma.PowerReservoir(1),
    "half": ma.PowerReservoir(1, 0.5),
    "rare": ma.PowerReservoir(2, 0.001),
    "thick": ma.PowerReservoir(0.25),
    "continuous": ma.PowerReservoir(1, rewards=ma.Beta(3)),
    "never": table((1, 0)),
    "always": table((0, 1)),
    "never or always": table((1, 0), (1, 0), (0, 1)),
    "one row": table((1, 1)),
    "constant": table((0, 3, 0), rewards=(0, 0.1, 1)),
    "ratings": table(*_rng.integers(0, 9, (30, 3)) + np.array([1, 0, 0]), rewards=(1, 2, 3)),
    "samples": table(*_rng.integers(1, 9, (5, 20)), rewards=_rng.random(20).tolist()),
}


def example(kind, **settings):
    """A policy of this class, with the settings that it cannot do without."""
    needed = {ma.UCBV: {"arms": 9}, ma.IndexPolicy: {"formula": "mean + 1 / pulls"}}
    return kind(**needed.get(kind, {}) | settings)


def assert_follows(policy, definition, reservoir, horizon, seed=1, replication=0, **settings):
    """`trace` makes the definition's every pull, and `simulate` ends where it does."""
    game = plain.Game(reservoir, horizon, seed, replication)
    game.play(definition(game, **settings))
    scale = reservoir.scale

    run = ma.trace(policy, reservoir, horizon, rng=seed, replication=replication)
    np.testing.assert_array_equal(run.arm, game.pulled)
    np.testing.assert_allclose(scale.to_unit(run.reward), game.rewards, atol=2**-31, rtol=0)
    np.testing.assert_allclose(scale.to_unit(run.means), game.means, atol=1e-15)

    job = Job.checked(policy, reservoir, horizon, rng=seed, keep_arms=True)
    result = on_engine(job, "quickest", replication + 1)
    assert_same(on_engine(job, "sweep", replication + 1), result)
    assert_same(on_engine(job, "lockstep", replication + 1), result)
    arms = result.final_arms[-1]
    assert arms.pulls.tolist() == [arm.pulls for arm in game.arms]
    np.testing.assert_allclose(
        scale.to_unit(arms.observed_means), [arm.mean for arm in game.arms], atol=1e-12
    )
    gaps = np.abs(reservoir.best_mean - run.means)
    np.testing.assert_allclose(
        result.regret[-1], np.cumsum(gaps[game.pulled])[result.times - 1], atol=1e-9
    )
    assert result.simple_regret[-1, -1] == pytest.approx(gaps[game.recommendation()], abs=1e-12)
    assert result.stopped[-1] == game.stopped


def on_engine(job, engine, replications=1):
    return dataclasses.replace(job, engine=engine).run(range(replications), threads=1)


def assert_engines_agree(policy, reservoir, horizon, seed=1, replications=1, checkpoints=None):
    job = Job.checked(policy, reservoir, horizon, rng=seed, checkpoints=checkpoints, keep_arms=True)
    swept = on_engine(job, "sweep", replications)
    assert_same(on_engine(job, "step", replications), swept)
    assert_same(on_engine(job, "quickest", replications), swept)
    if horizon * swept.arms.max() <= 10**8:
        assert_same(on_engine(job, "lockstep", replications), swept)
    assert all(arms.pulls.sum() == horizon for arms in swept.final_arms)
