"""The theorems as lines on a plot of regret.

They say how regret grows with the horizon. The checkpoints of a run that was told its horizon do
not show that, so beside only such runs there is no slope, and the bound is a single point.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from manyarms.theory.bound import lower_bound
from manyarms.theory.exponents import exponents

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from manyarms.results.result import Result

#: The ``gid`` of these lines begins with this.
GUIDE = "manyarms-guide"

_POINTS = 16


def draw_bound(ax: "Axes", results: Sequence["Result"]) -> None:
    """Theorem 3's lower bound."""
    first, last, reservoir = int(results[0].times[0]), results[0].horizon, results[0].reservoir
    assert reservoir is not None
    if not any(result.columns_are_runs for result in results):
        first = last
    times = np.unique(np.rint(np.geomspace(min(max(first, 2), last), last, _POINTS)))
    bounds = lower_bound(reservoir, times)
    label = "lower bound (Theorem 3)" + " is 0" * (not bounds.any())
    style = "-" if len(times) > 1 else "D"
    ax.plot(times, bounds, style, color="0.45", linewidth=3, label=label, gid=f"{GUIDE}-bound")


def draw_slope(ax: "Axes", results: Sequence["Result"]) -> None:
    """A curve with Theorem 4's power of the horizon, which is straight on log axes."""
    powers = exponents(results[0].metadata["reservoir"])
    assert powers is not None
    comparable = [result for result in results if result.columns_are_runs]
    if not comparable:
        label = "no slope for runs told one horizon: give several"
        ax.plot([], [], linestyle="none", color="none", label=label, gid=f"{GUIDE}-slope")
        return
    label = f"slope {powers.upper:.3g} (Theorem 4, without its logs)"
    if len(comparable) < len(results):
        label += ",\nnot for the runs that were told n"
    first, last = int(results[0].times[0]), results[0].horizon
    straight = ax.get_xscale() == ax.get_yscale() == "log"
    times = np.geomspace((first * last) ** 0.5, last, 2 if straight else _POINTS)
    # The theorem's constant is unknown, so the line just floats above the curves.
    highest = max(result.regret[:, -1].mean() for result in comparable)
    heights = 2 * highest * (times / last) ** powers.upper
    ax.plot(times, heights, color="0.2", lw=1, dashes=(8, 3), label=label, gid=f"{GUIDE}-slope")
