"""How often the interval of a mean holds it, for the table in docs/internals/statistics.md."""

import numpy as np

import manyarms as ma
from manyarms.results.intervals import mean_interval, moments, student

RUNS = 200_000
UNIFORM = ma.PowerReservoir(1)


def run(policy: ma.Policy, reservoir: ma.Reservoir, horizon: float) -> ma.Result:
    return ma.simulate(policy, reservoir, horizon, replications=RUNS, checkpoints=1, rng=1)


if __name__ == "__main__":
    greedy, air = run(ma.Greedy(arms=10), UNIFORM, 1000), run(ma.UCBAIR(), UNIFORM, 1000)
    cases = {
        "Greedy on two arms": run(ma.Greedy(), ma.FiniteReservoir([0.9, 0.5]), 1e6).regret,
        "a rarer failure": run(ma.Greedy(), ma.FiniteReservoir([0.99, 0.5]), 1e6).regret,
        "UCB-AIR": air.regret,
        "Greedy's simple regret": greedy.simple_regret,
        "Greedy on ten arms less UCB-AIR": greedy.regret - air.regret,
    }
    for name, samples in cases.items():
        truth = samples.mean()
        print(f"{name}, mean {truth:.5g}")
        for size in (10, 30, 100, 1000):
            batches = np.random.default_rng(1).choice(samples[:, 0], (size, 20_000))
            mean, low, high = mean_interval(batches)
            hall = np.mean((low <= truth) & (truth <= high))
            plain = np.mean(abs(mean - truth) <= student(size - 1) * moments(batches)[1])
            print(f"{size:6} replications: {hall:.1%}, and Student's {plain:.1%}", flush=True)
