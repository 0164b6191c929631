"""Carpentier and Valko (2015), Figures 1 and 2: simple regret against the horizon. Needs SciPy.

python examples/papers/carpentier-valko.py carpentier-valko
"""

import dataclasses
import sys

import numpy as np
from scipy.special import ndtri

import manyarms as ma

CLIPPED = ma.CustomRewards(lambda u, m: np.clip(m + ndtri(u), 0, 1))

STUDY = {
    "horizon": range(1000, 10_001, 1000),
    "replications": 300,
    "seed": 1,
    "figures": [],
    "policies": {"SiRI": ma.SiRI(), "UCBF": ma.UCBF(recommend="pulls")},
    "reservoirs": {f"β = {beta}": ma.PowerReservoir(beta, rewards=CLIPPED) for beta in (1, 2, 3)},
}


def before_clipping(result: ma.Result) -> ma.Result:
    """With simple regret in the reservoir's draw m, as the paper has it, and not in true means."""
    draws = np.linspace(0, 1, 101)
    means = CLIPPED.ppf((np.arange(4000) + 0.5) / 4000, draws[:, None]).mean(axis=1)
    gaps = 1 - np.interp(means[-1] - result.simple_regret, means, draws)
    return dataclasses.replace(result, simple_regret=gaps)


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    found = ma.run_study(STUDY, sys.argv[1])
    figure, axes = plt.subplots(1, 3, figsize=(11, 3.6), layout="constrained")
    for ax, (title, results) in zip(axes, found.items(), strict=True):
        ax.set_title(title)
        for name, result in results.items():
            shown = before_clipping(result)
            shown.plot(ax, metric="simple_regret", xscale="linear", yscale="linear")
            mean, low, high = (values[-1] for values in shown.estimate("simple_regret"))
            print(f"{title}, {name}: {mean:.3f} ({low:.3f} to {high:.3f})")
    figure.savefig(f"{sys.argv[1]}/simple-regret.png", dpi=110)
