"""Hands a policy written in Python to the core."""

import threading

import numpy as np

from manyarms import _core
from manyarms.policies.base import Policy
from manyarms.policies.python_player import Player, check_methods, is_compiled
from manyarms.simulation.progress import Report


def compile_python(
    policy: Policy, horizon: int, seed: int, first: int, report_pulls: Report
) -> tuple[_core.Policy, bool]:
    """The core's policy for the replications from ``first`` on, and whether it can use threads."""

    def start(replication: int) -> Player:
        rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(replication,)))
        player = policy.start(horizon, rng)
        check_methods(player, live=False)
        return player

    current, player = first, start(first)

    def start_python(replication: int, key: list[int]) -> tuple[Player, None]:
        nonlocal current
        current = replication
        return player if replication == first else start(replication), None

    def report(done: int) -> None:
        """A Python player runs on the caller's thread, so it reports its own progress."""
        report_pulls((current - first) * horizon + done)

    if not is_compiled(player):
        return _core.python_policy(start_python, report), False

    from manyarms.policies.compiled_player import entry_points, refuse_sharing, seed_thread

    entry_points(type(player))  # compiles on this thread, where Ctrl-C is seen
    refuse_sharing(player, start(first))
    one_at_a_time = threading.Lock()
    for_numpy, for_random = np.random.SeedSequence(seed).generate_state(2).tolist()

    def start_compiled(replication: int) -> tuple[Player, dict[str, int]]:
        with one_at_a_time:
            seed_thread((for_numpy + replication) % 2**32, (for_random + replication) % 2**32)
            player = start(replication)
        if not is_compiled(player):
            raise TypeError("the policy's start() must return a compiled player always, or never")
        return player, entry_points(type(player))

    return _core.compiled_policy(start_compiled), True
