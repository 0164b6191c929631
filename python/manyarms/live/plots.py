"""A search as a figure: its leading arms, and its progress."""

import math
from collections.abc import Iterator, Sequence, Sized
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from manyarms._util.extras import require
from manyarms.live import standings
from manyarms.live.intervals import RISK
from manyarms.live.labels import labels
from manyarms.live.records import Arm
from manyarms.live.search import Search
from manyarms.results.styles import literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_BEST, _OTHERS, _RESULTS = "#d55e00", "#0072b2", "0.65"
_MOMENTS = 100
_MOST_DOTS = 3000


def draw(search: Search, axes: "Sequence[Axes] | None", most: int) -> "Figure":
    if axes is not None and not (isinstance(axes, Sized) and len(axes) == 2):
        raise TypeError("axes must be two matplotlib axes, as from plt.subplots(1, 2)")
    with search.store.reading() as journal:
        leaders = standings.leaders(journal, most)
    if not leaders:
        raise ValueError("there is nothing to plot: no results yet, or only those of retired arms")
    if axes is None:
        size = (11, max(4, 1 + 0.25 * len(leaders)))
        axes = require("matplotlib.pyplot", "plot").subplots(
            1, 2, figsize=size, layout="constrained"
        )[1]
    noun = "reward" if search.settings.maximize else "loss"
    _draw_leaders(axes[0], leaders, noun)
    _draw_progress(axes[1], search, noun)
    for ax in axes:
        ax.grid(True, color="0.9")
        ax.set_axisbelow(True)
    figure: Any = axes[0].figure
    figure._repr_mimebundle_ = partial(_leave_pyplot, figure)
    return figure  # type: ignore[no-any-return]


def _leave_pyplot(figure: "Figure", **_: object) -> None:
    """IPython calls this as it shows the figure, which pyplot would show again after the cell."""
    pyplot = require("matplotlib.pyplot", "plot")
    if isinstance(figure, pyplot.Figure) and "inline" in pyplot.get_backend():
        pyplot.close(figure)


def _draw_leaders(ax: "Axes", leaders: list[Arm], noun: str) -> None:
    places = np.arange(len(leaders))
    means = np.array([arm.mean for arm in leaders])
    ends = np.array([arm.interval for arm in leaders])
    # An infinite interval is a dotted line across the whole axis.
    finite = np.isfinite(ends).all(axis=1)
    colours = np.array([_BEST] + [_OTHERS] * (len(leaders) - 1))
    if finite.any():
        ax.hlines(places[finite], ends[finite, 0], ends[finite, 1], colors=list(colours[finite]))
    for place in places[~finite]:
        ax.axhline(place, color=colours[place], linestyle=":")
    ax.scatter(means, places, c=colours, zorder=3)
    names = zip(leaders, labels(_rounded(_differences(leaders)), 48), strict=True)
    ticks = [literal(f"{arm.arm}: {name} ({arm.pulls:,})") for arm, name in names]
    ax.set_yticks(places, ticks, fontsize="small")
    ax.set_ylim(len(leaders) - 0.5, -0.5)
    ax.set(
        title="Leading arms: candidate (results)",
        xlabel=f"mean {noun}, with {1 - RISK:.0%} interval",
    )


def _draw_progress(ax: "Axes", search: Search, noun: str) -> None:
    low, high = search.settings.reward_range or (-math.inf, math.inf)
    results = [(r.id + 1, r.reward) for r in search.history() if r.reward is not None]
    trials, rewards = np.array(results[:: -(-len(results) // _MOST_DOTS)]).T
    ax.plot(trials, rewards.clip(low, high), ".", color=_RESULTS, markersize=3, label="results")
    ax.step(
        *zip(*_retraced(search), strict=True),
        where="post",
        color=_BEST,
        marker="o",
        markevery=[-1],
        label="mean of the best arm at the time",
    )
    ax.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    ax.set(title="Progress", xlabel="trials", ylabel=noun)
    ax.legend(fontsize="small", loc="lower right" if search.settings.maximize else "upper right")


def _retraced(search: Search) -> Iterator[tuple[int, float | None]]:
    """The trials so far and the best arm's mean, at evenly spaced moments, the present last."""
    with search.store.reading() as journal:
        events = journal.event_count()
    past = journal.as_of(0)
    for stop in sorted({-(-events * step // _MOMENTS) for step in range(1, _MOMENTS + 1)}):
        past.follow(journal, stop)
        if not past.rewards_too_small():
            yield from ((past.trial_count(), arm.mean) for arm in standings.leaders(past, 1))


def _differences(arms: list[Arm]) -> list[object]:
    """Their candidates, without the items that all share, which would fill a short label."""
    candidates = [arm.candidate for arm in arms]
    if len(arms) < 2 or not all(isinstance(each, dict) for each in candidates):
        return candidates
    first, *others = candidates
    common = {k for k, v in first.items() if all(k in each and each[k] == v for each in others)}
    return [{k: v for k, v in each.items() if k not in common} or each for each in candidates]


def _rounded(value: Any) -> Any:
    """With floats cut to four digits, so that a label has room for more than one."""
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_rounded, value))
    return float(f"{value:.4g}") if isinstance(value, float) else value
