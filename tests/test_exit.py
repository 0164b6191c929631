"""A program ends cleanly while a daemon thread is inside the core."""

import subprocess
import sys

import pytest

SCRIPT = """
import atexit, os, threading, time
atexit.register(lambda: print(ma.trace(ma.UCBAIR(), UNIFORM, 3).arm.size))  # this runs last
import manyarms as ma

class Lingering:
    def __del__(self, sleep=time.sleep):  # gives other threads time to ask for the GIL
        try: sleep(0.2)
        except OSError: pass  # Windows cannot sleep this late

class Busy(ma.Policy):
    def start(self, horizon, rng): return self
    def choose(self, t): return None if t == 1 else 0
    def choose_among(self, t, arms): return arms[0]
    def enter(self, arm): pass
    def update_many(self, *summary): time.sleep(0.001)
    def recommend(self): return 0

def ask_for_ever():
    bandit = ma.Bandit(Busy(), candidates=[1])
    while True:
        bandit.tell(bandit.ask(), 1)

def long_run(reservoir):
    ma.simulate(ma.UCBAIR(exploration="log"), reservoir, 1e11, progress=False)

UNIFORM = ma.PowerReservoir(1)
CUSTOM = ma.PowerReservoir(1, rewards=ma.CustomRewards(lambda u, m: u * m, (0, 1)))
os.lingering = Lingering()
{}
time.sleep(0.2)
"""


def on_a_daemon(call):
    return f"threading.Thread(target=lambda: {call}, daemon=True).start()"


CASES = {
    "simulate": on_a_daemon("long_run(UNIFORM)"),
    "custom rewards": on_a_daemon("long_run(CUSTOM)"),
    "python policy": on_a_daemon("ma.simulate(Busy(), UNIFORM, 1e6)"),
    "trace": on_a_daemon("ma.trace(Busy(), UNIFORM, 1e6)"),
    "short runs": on_a_daemon("[ma.simulate(ma.KLAIR(), UNIFORM, 1e4) for _ in range(10**6)]"),
    "live": on_a_daemon("ask_for_ever()"),
    "expire_after": """
import logging; logging.disable()
ma.optimize(lambda _: long_run(UNIFORM), [1], 1, expire_after=0.05, timeout=0.05)""",
}


@pytest.mark.parametrize("case", CASES)
def test_the_program_ends_cleanly(case):
    command = [sys.executable, "-c", SCRIPT.format(CASES[case])]
    run = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (run.returncode, run.stdout, run.stderr) == (0, "3\n", "")
