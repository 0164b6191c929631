"""Measures of time and memory, and of the floor and the scan, built with the wheel's flags."""

import ctypes
import functools
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pytest
from numpy.typing import NDArray

from manyarms.simulation.job import root_key

CORE = Path(__file__).parents[1] / "cpp"
T = TypeVar("T")


def timed(function: Callable[..., T], *arguments: Any, **options: Any) -> tuple[T, float]:
    """The result and its CPU time, which a busy machine disturbs least."""
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def peak_memory(set_up: str, code: str) -> tuple[int, int]:
    """The peak bytes of a new process, before and after ``code``."""
    if sys.platform != "linux":
        pytest.skip("reads /proc")
    # VmHWM is the process's own peak; getrusage would start from its parent's.
    show = "print(open('/proc/self/status').read().partition('VmHWM:')[2].split()[0])"
    script = "\n".join([set_up, show, code, show])
    output = subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parent)
    before, after = (1024 * int(kilobytes) for kilobytes in output.split())
    return before, after


@functools.cache
def _library() -> ctypes.CDLL:
    sources = [Path(__file__).with_suffix(".cpp"), CORE / "policies/growth.cpp"]
    sources += [CORE / f"rewards/{name}.cpp" for name in ("bernoulli", "reservoir", "samples")]
    flags = "-std=c++20 -O3 -ffp-contract=off -fno-math-errno -shared -fPIC".split()  # noqa: SIM905
    with tempfile.TemporaryDirectory() as folder:
        built = f"{folder}/baselines.so"
        command = [os.environ.get("CXX", "c++"), *flags, f"-I{CORE}", "-o", built]
        subprocess.run([*command, *sources], check=True)
        library = ctypes.CDLL(built)
    library.successes.argtypes = [ctypes.c_uint64] * 3
    library.successes.restype = ctypes.c_uint64
    library.scan.argtypes = [*[ctypes.c_uint64] * 3, np.ctypeslib.ndpointer(np.uint64)]
    return library


def floor(pulls: int = 3 * 10**8) -> float:
    """Seconds a pull."""
    successes, seconds = timed(_library().successes, pulls, 1, 2**62)
    assert abs(successes - pulls / 4) < 3 * math.sqrt(pulls)
    return seconds / pulls


def scan(horizon: int, seed: int) -> tuple[NDArray[np.uint64], float]:
    """Each arm's pulls under UCB-AIR on uniform arms, and the seconds that it took."""
    pulls = np.zeros(math.isqrt(horizon - 1) + 1, dtype=np.uint64)
    return pulls, timed(_library().scan, horizon, *root_key(seed), pulls)[1]
