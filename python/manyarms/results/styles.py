"""How figures look. Each curve has its own dashes and markers, so colour is never needed."""

import textwrap
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from manyarms._util.text import printable
from manyarms.results.guides import GUIDE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The lengths share no factor, so a pair of dashes and markers comes back only after 36 curves.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#000000", "#b8508a", "#a87400", "#5d3a9b")
_DASHES = ("-", "--", "-.", ":")
_MARKERS = "os^DvPX*<"
_LABEL_WIDTH = 60
_LONGEST_LABEL = 150
_MOST_INSIDE = 8
_LEGEND_ROWS = 20


def next_style(ax: "Axes", overrides: Mapping[str, Any], sparse_markers: bool) -> dict[str, Any]:
    """Keywords for a curve that looks unlike those already on ``ax``, the user's included."""
    from matplotlib import cbook, lines

    number = _curves_on(ax)
    style = {
        "color": COLOURS[number % len(COLOURS)],
        "linestyle": _DASHES[number % len(_DASHES)],
        "marker": _MARKERS[number % len(_MARKERS)],
        "markevery": (number % 4 * 0.03, 0.12) if sparse_markers else None,
        "markerfacecolor": "white" if number % 2 else "auto",
        "markersize": 5,
    }
    return style | cbook.normalize_kwargs(dict(overrides), lines.Line2D)


def continue_styles(ax: "Axes") -> None:
    """Give a later ``ax.plot`` our next style. Matplotlib's first would look like our first."""
    first = _curves_on(ax)
    numbers = range(first, first + len(COLOURS) * len(_DASHES))
    ax.set_prop_cycle(
        color=[COLOURS[number % len(COLOURS)] for number in numbers],
        linestyle=[_DASHES[number % len(_DASHES)] for number in numbers],
    )


def _curves_on(ax: "Axes") -> int:
    return sum(not str(line.get_gid()).startswith(GUIDE) for line in ax.lines)


def literal(name: str) -> str:
    """Matplotlib would set ``$x$`` as mathematics, and leave ``_x`` out of a legend."""
    shown = printable(name)
    if len(shown) > _LONGEST_LABEL:  # names in a grid differ at their ends
        shown = f"{shown[: _LONGEST_LABEL // 2]}…{shown[-_LONGEST_LABEL // 2 :]}"
    if len(shown) > _LABEL_WIDTH:  # two formulas may differ anywhere
        shown = textwrap.fill(shown, _LABEL_WIDTH)
    return "\N{ZERO WIDTH SPACE}" * shown.startswith("_") + shown.replace("$", r"\$")


def add_legend(ax: "Axes", widen: bool) -> None:
    """A long legend would hide the curves, so it goes beside them."""
    size = len(ax.get_legend_handles_labels()[1])
    legend = ax.legend(handlelength=3.5, fontsize="small", ncols=-(-size // _LEGEND_ROWS))
    if size > _MOST_INSIDE:
        legend.set_loc("upper left")
        legend.set_bbox_to_anchor((1, 1))
        if widen:
            figure: Any = ax.figure
            figure.set_figwidth(
                figure.get_figwidth() + legend.get_window_extent().width / figure.dpi
            )


def set_yscale(ax: "Axes", scale: str | None, values: NDArray[np.float64]) -> None:
    """A log axis has no place for 0, so if one of the values is 0 the axis is linear near it."""
    if scale == "linear" or not (values > 0).any():
        ax.set_yscale("linear")
    elif values.all():
        ax.set_yscale("log")
    else:
        least = values[values > 0].min()
        ax.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(least)), linscale=0.5)
    ax.autoscale_view()
