"""Draws the study in theory.toml as one figure: python examples/theory.py FOLDER FIGURE."""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import manyarms as ma

FIRST_ROUND = 100
STYLES = (
    {"color": "#0072b2", "linestyle": "-", "marker": "o"},
    {"color": "#d55e00", "linestyle": "--", "marker": "s", "markerfacecolor": "white"},
)


def draw(results: list[ma.Result]) -> Figure:
    """A column for each β, and in it a curve for each μ*."""
    betas = sorted({result.reservoir.beta for result in results})
    figure = Figure(figsize=(10, 6), layout="constrained")
    rows = figure.subplots(2, len(betas), sharex=True, sharey="row", squeeze=False)
    for beta, above, below in zip(betas, *rows, strict=True):
        column = [result for result in results if result.reservoir.beta == beta]
        for result, style in zip(column, STYLES, strict=True):
            fit = ma.fit_rate(result)
            print(f"beta {beta:g}, best mean {result.reservoir.best_mean:g}\n{fit}\n")
            shown = result.times >= FIRST_ROUND
            times = result.times[shown]
            mean, low, high = (values[shown] for values in result.estimate())
            rate = np.log(times) ** 2 * times**fit.theorem_4
            name = f"μ* = {result.reservoir.best_mean:g}"
            for ax, unit, label in (
                (above, 1, f"UCB-AIR, {name}"),
                (below, rate, f"{name}, e = {fit.theorem_4:.2g}"),
            ):
                ax.loglog(times, mean / unit, label=label, markevery=3, markersize=5, **style)
                ax.fill_between(times, low / unit, high / unit, color=style["color"], alpha=0.2)
            bound = ma.lower_bound(result.reservoir, times)
            above.plot(times, bound, f"k{style['linestyle']}", lw=1, label=f"lower bound, {name}")
        above.set_title(f"β = {beta:g}")
        below.set_xlabel("round n")
        below.legend(handlelength=3, loc="lower left")
    rows[0, 0].legend(handlelength=3)
    rows[0, 0].set_ylabel("mean regret")
    rows[1, 0].set_ylabel(r"mean regret / $(\ln n)^2\, n^e$")
    for ax in rows.flat:
        ax.grid(color="0.9")
    return figure


if __name__ == "__main__":
    folder, path = sys.argv[1:]
    draw([ma.load(file)["UCBAIR"] for file in sorted(Path(folder).glob("*.npz"))]).savefig(path)
