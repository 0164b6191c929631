"""Draws the time of a run against the horizon:  python bench/plot_engines.py engines.png"""

import dataclasses
import sys
from collections.abc import Callable
from functools import partial

import baselines
import matplotlib.pyplot as plt
from cases import HALF, UNIFORM

import manyarms as ma
from manyarms.simulation.job import Job

FORMULA = ma.IndexPolicy("mean + sqrt(2 * variance * log(t) / pulls) + 3 * log(t) / pulls")


def engine(policy: ma.Policy, reservoir: ma.Reservoir, name: str, horizon: int) -> float:
    job = dataclasses.replace(Job.checked(policy, reservoir, horizon, rng=1), engine=name)
    runs = max(10**7 // horizon, 1)
    return baselines.timed(job.run, range(runs), threads=1)[1] / runs


def main(path: str) -> None:
    floor = baselines.floor()
    curves: list[tuple[str, str, int, Callable[[int], float]]] = [
        ("textbook scan", "s:", 7, lambda horizon: baselines.scan(horizon, 1)[1]),
        ("step engine", "^-.", 9, partial(engine, ma.UCBAIR(), UNIFORM, "step")),
        ("simulate, μ* = 0.5", "D--", 11, partial(engine, ma.UCBAIR(), HALF, "quickest")),
        (
            "simulate, as a formula with ln t",
            "v-",
            11,
            partial(engine, FORMULA, UNIFORM, "quickest"),
        ),
        ("simulate", "o-", 13, partial(engine, ma.UCBAIR(), UNIFORM, "quickest")),
    ]
    figure, ax = plt.subplots(figsize=(7, 4.2), layout="constrained")
    for label, style, digits, seconds in curves:
        horizons = [10**power for power in range(4, digits + 1)]
        ax.loglog(horizons, [seconds(horizon) for horizon in horizons], style, label=label)
    ax.loglog([1e4, 1e11], [1e4 * floor, 1e11 * floor], color="0.6", label="floor", zorder=0)
    ax.set(xlabel="horizon", ylabel="CPU seconds a run", title="UCB-AIR, β = 1, one core")
    ax.grid(alpha=0.3)
    ax.legend()
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    main(sys.argv[1])
