"""What a call costs when it has little or nothing to simulate."""

import numpy as np
import pytest
from baselines import timed

import manyarms as ma
from manyarms.results import figures
from manyarms.study import run


def rates(rows):
    wins = np.random.default_rng(0).integers(1, 99, rows)
    return ma.TableReservoir.from_rates({"s": wins, "n": np.full_like(wins, 100)}, "s", "n")


def wide_rows(rows):
    log = {"arm": np.arange(rows) // 100, "reward": np.random.default_rng(0).random(rows)}
    return ma.TableReservoir.from_log(log, "arm", "reward")


#: Each makes a reservoir from this many rows, and has a limit for the ratio. A shuffle still lays
#: out the rows' numbers in each replication.
RESERVOIRS = {
    "a table": (rates, 1.5),
    "a table with wide rows": (wide_rows, 1.5),
    "a list": (lambda rows: ma.FiniteReservoir(np.linspace(0, 1, rows), shuffle=False), 1.5),
    "a shuffled table": (lambda rows: ma.FiniteReservoir(rates(rows)), 3),
}


@pytest.mark.parametrize("kind", RESERVOIRS)
def test_a_short_run_on_a_large_reservoir(report, kind):
    make, limit = RESERVOIRS[kind]
    reservoirs = make(1000), make(10**6)
    runs = [
        [timed(ma.simulate, ma.KLAIR(), each, 100, rng=1, threads=1) for each in reservoirs]
        for _ in range(200)
    ]
    small, large = np.median([[seconds for _, seconds in pair] for pair in runs], axis=0)
    report(
        f"100 rounds on {kind} of 10⁶ rows: {large * 1e3:.2f} ms, {large / small:.2f} times the "
        f"time on 1,000 (target: {limit}), after {runs[0][1][1] * 1e3:.0f} ms for the first call"
    )
    assert runs[-1][1][0].regret.tolist() == runs[0][1][0].regret.tolist()
    assert large <= limit * small


def test_resuming_a_finished_study(report, tmp_path, monkeypatch):
    study = {
        "horizon": 1000,
        "policies": [{"policy": "ucb-v", "arms": list(range(2, 12))}],
        "reservoirs": [{"beta": [1 + k / 10 for k in range(20)]}],
    }
    first = ma.run_study(study, tmp_path)
    runs = [timed(ma.run_study, study, tmp_path) for _ in range(3)]
    seconds = min(seconds for _, seconds in runs)
    monkeypatch.setattr(run, "update_figure", figures.write_figure)
    _, redrawing = timed(ma.run_study, study, tmp_path)
    report(
        f"resuming a finished study of 200 pairs: {seconds:.2f} s, {seconds / redrawing:.3f} of "
        "the time with its 20 figures drawn again (target: 0.1)"
    )
    assert str(runs[0][0]) == str(first)
    assert seconds <= 0.1 * redrawing
