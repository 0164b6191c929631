"""Li, Fan and Hong, Figure 3: the chance that greedy play selects the best of k Gaussian arms.

python examples/papers/li-fan-hong.py li-fan-hong
"""

import sys

import manyarms as ma

STUDY = {
    "horizon_per_arm": 100,
    "checkpoints": 1,
    "replications": 1000,
    "seed": 1,
    "metrics": "correct",
    "against": "size",
    "policies": {
        name: ma.Greedy(initial_pulls=pulls, recommend="mean")
        for name, pulls in (("greedy", 1), ("80 pulls first", 80), ("equal allocation", 100))
    },
    "reservoirs": {
        f"{k} arms": ma.FiniteReservoir([0.1] + [0] * (k - 1), rewards=ma.Gaussian(1))
        for k in (4**power for power in range(1, 9))
    },
}

if __name__ == "__main__":
    print(ma.run_study(STUDY, sys.argv[1]))
