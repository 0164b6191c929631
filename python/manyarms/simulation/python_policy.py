"""Hands a policy written in Python to the core."""

import numpy as np

from manyarms import _core
from manyarms.policies.base import Policy
from manyarms.policies.python_player import Player, check_methods
from manyarms.simulation.progress import Report


def compile_python(policy: Policy, horizon: int, seed: int, report_pulls: Report) -> _core.Policy:
    """It runs on the caller's thread, so it reports its own progress."""
    started = 0

    def start(replication: int, key: list[int]) -> tuple[Player, None]:
        nonlocal started
        started += 1
        rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(replication,)))
        player = policy.start(horizon, rng)
        check_methods(player, live=False)
        return player, None

    return _core.python_policy(start, lambda done: report_pulls((started - 1) * horizon + done))
