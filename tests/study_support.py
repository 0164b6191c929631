"""Helpers for the tests of results, executors, studies and the command line."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import manyarms as ma

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests" / "fixtures"
EXAMPLES = ROOT / "examples"
SAMPLE = FIXTURES / "comparison-v1.npz"
UNIFORM = ma.PowerReservoir(1)
AWKWARD_NAMES = ["=1+1", "$x$", r"$\nonsense$", "_x", "[red]", "../x", "a\x1b[2J\nb", "@a", "é,\"'"]


def public_file(name):
    """A public data file (docs/internals/data.md). The test skips if MANYARMS_DATA lacks it."""
    folder = os.environ.get("MANYARMS_DATA")
    if not folder or not Path(folder, name).exists():
        pytest.skip(f"needs {name} in the folder that MANYARMS_DATA names")
    return Path(folder, name)


class Alternate(ma.Policy):
    """It is its own player and draws from ``rng``, so sharing either would show."""

    def __init__(self, arms=3):
        self.arms = arms

    def start(self, horizon, rng):
        self._rng = rng
        return self

    def choose(self, t):
        return None if t <= self.arms else int(self._rng.integers(self.arms))

    def update(self, arm, reward):
        pass

    def recommend(self):
        return None


def assert_same(first, second):
    """Two results, or mappings of them, with the same seed and arrays."""
    if not isinstance(first, ma.Result):
        assert list(first) == list(second)
        for name in first:
            assert_same(first[name], second[name])
        return
    assert first.seed == second.seed
    for name in ("times", "regret", "simple_regret", "arms", "stopped"):
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name), strict=True)
    assert (first.final_arms is None) == (second.final_arms is None)
    for ours, theirs in zip(first.final_arms or (), second.final_arms or (), strict=True):
        for column, other in zip(ours, theirs, strict=True):
            np.testing.assert_array_equal(column, other, strict=True)


def rewritten(path, edit):
    """The sample, after ``edit(header, arrays)``."""
    with np.load(SAMPLE) as archive:
        arrays = dict(archive)
    header = json.loads(arrays.pop("metadata").item())
    edit(header, arrays)
    np.savez(path, metadata=json.dumps(header).encode(), **arrays)
    return path


@contextmanager
def command(*arguments, **options):
    """``manyarms`` in a process of its own, which is killed on the way out."""
    environment = os.environ | {"PYTHONPATH": str(Path(ma.__file__).parents[1]), "TERM": "xterm"}
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    words = [sys.executable, "-m", "manyarms", *map(str, arguments)]
    with subprocess.Popen(words, env=environment, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.*") if path.name != ".lock"}
