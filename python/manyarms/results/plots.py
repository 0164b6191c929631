"""Results as figures: curves over time, curves against a setting, and box plots."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from manyarms._util.extras import require
from manyarms.config import calls
from manyarms.results import guides, styles
from manyarms.results.drawing import OPTIONS, Drawing, setting_for
from manyarms.results.intervals import ENOUGH_REPLICATIONS, moments

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from manyarms.results.result import ByReservoir, Result

Style = Mapping[str, Any]
#: Curves by label. Each has results by their value of a setting, which is None if they lack it.
Series = dict[str, dict[Any, "Result"]]

_CURVE = "manyarms-curve"
#: A band's ``gid`` begins with this, and ends with its words for the legend.
_BAND = "manyarms-band"
_MOST_MARKERS = 12
#: A setting whose values span this factor goes on a log axis.
_LOG_SPAN = 20


def plot(self: Any, ax: "Axes | None" = None, *, label: str | None = None, **style: Any) -> "Axes":
    """Draw the mean against time, in a band. Needs the ``plot`` extra.

    The band is the 95% interval or, below 100 replications, one standard error either way.

    Parameters
    ----------
    ax
        The axes to draw on, which are returned. By default, those of a new figure.
    metric, tolerance
        What to draw, as for `Result.estimate`. By default, regret.
    label
        For the legend: in place of a single policy's name, or after each of several.
    bound
        Also draw `lower_bound`.
    slope
        Also draw a line with the slope of Theorem 4. The reservoir must have a ``beta``.
    quantiles
        Two levels, such as ``(0.05, 0.95)``. The band then lies between these quantiles of
        the replications, and a box's whiskers end at them.
    box
        Draw a box plot of the replications at the horizon instead.
    against
        Draw the mean at the horizon against this setting of a study, such as ``"beta"``.
    xscale, yscale
        ``"log"`` or ``"linear"``. The default is log, except for ``"correct"`` and for a
        setting whose values span less than a factor of 20.
    **style
        Passed to matplotlib for each curve or box, such as ``color`` or ``linestyle``.

    Notes
    -----
    Each curve has its own dashes and markers, so a figure can be read in greyscale. A curve that
    you add with ``ax.plot`` gets the next colour and dashes, and a later call on the same axes
    keeps their scales. The legend marks a policy that was told one horizon.

    If a mean is exactly 0, a logarithmic axis turns linear near 0 to show it. A band that reaches 0
    runs off the bottom. Without ``quantiles``, a box's whiskers end within 1.5 times its height.
    ``"correct"`` has no quantiles and no box.

    The line of ``slope`` is at an arbitrary height. If every curve is of a policy that was told one
    horizon, the bound is a point at that horizon, and no slope is drawn.

    Examples
    --------
    >>> import manyarms as ma
    >>> ax = ma.simulate(ma.UCBAIR(), ma.PowerReservoir(1), 1000, rng=1).plot()
    >>> ax.get_xscale(), ax.get_ylabel()
    ('log', 'regret')
    """
    drawing = Drawing(**{name: style.pop(name) for name in OPTIONS if name in style})
    return draw(self.by_reservoir(), ax, drawing, style, label)


def draw(
    by_reservoir: "ByReservoir",
    ax: "Axes | None",
    drawing: Drawing,
    style: Style,
    label: str | None = None,
) -> "Axes":
    """Add the results to ``ax``, or to a new figure."""
    if isinstance(ax, str):
        raise TypeError(f"ax must be matplotlib axes; for a metric, write metric={ax!r:.60}")
    named: dict[str, Any] = {
        f"{name}, {reservoir}" if len(by_reservoir) > 1 else name: result
        for reservoir, row in by_reservoir.items()
        for name, result in row.items()
    }
    results = list(named.values())
    drawing.check(results[0].metadata["reservoir"], results[0].reservoir is not None)
    if len(by_reservoir) > 1 and (drawing.bound or drawing.slope):
        raise ValueError("bound and slope belong to one reservoir: plot that one's comparison")
    setting = None
    if drawing.against is not None:
        setting = setting_for(drawing.against, (name for r in results for name in r.settings))
        apart = {name: {result.settings.get(setting): result} for name, result in named.items()}
        named = _series(by_reservoir, setting) or apart
    if label is not None:
        named = {label if len(results) == 1 else f"{n}, {label}": each for n, each in named.items()}
    new_figure = ax is None
    if ax is None:
        ax = require("matplotlib.pyplot", "plot").subplots(layout="constrained")[1]
    if _means(ax).any():  # these curves join others, whose scales they keep
        xscale, yscale = (
            "linear" if s == "linear" else None for s in (ax.get_xscale(), ax.get_yscale())
        )
        drawing = replace(drawing, xscale=drawing.xscale or xscale, yscale=drawing.yscale or yscale)
    ax.grid(True, color="0.9")
    ax.set_axisbelow(True)
    if drawing.box:
        _boxes(ax, named, drawing, style)
        return ax
    metric = drawing.measured
    title = "mean " * (results[0].replications > 1 and not metric.is_share) + metric.title
    if setting is None:
        _over_time(ax, named, drawing, style)
    else:
        _against(ax, named, setting, drawing, style)
        title += _at_horizon(results)
    ax.set_ylabel(title)
    styles.set_yscale(ax, drawing.yscale or ("linear" if metric.is_share else None), _means(ax))
    if drawing.bound:
        guides.draw_bound(ax, results)
    if drawing.slope:
        guides.draw_slope(ax, results)
    gids = (str(band.get_gid()) for band in ax.collections)
    bands = dict.fromkeys(gid.split(":")[1] for gid in gids if gid.startswith(_BAND))
    styles.add_legend(ax, "\n".join(f"bands: {words}" for words in bands), widen=new_figure)
    styles.continue_styles(ax)
    return ax


def _means(ax: "Axes") -> NDArray[np.float64]:
    """The heights of all the curves that `draw` has put on these axes."""
    curves = [line.get_ydata() for line in ax.lines if str(line.get_gid()).startswith(_CURVE)]
    return np.concatenate([[], *curves])


def _over_time(ax: "Axes", named: Mapping[str, "Result"], drawing: Drawing, style: Style) -> None:
    for name, result in named.items():
        label = styles.literal(name)
        if not result.columns_are_runs and len(result.times) > 1:
            label += f" (told n = {_rounds(result.horizon)})"
        samples = drawing.measured.samples(result)
        _curve(ax, result.times, samples, drawing, {"label": label, **style}, len(named))
    styles.set_xscale(ax, drawing.xscale or "log")
    ax.set_xlabel("horizon" if result.across_horizons else "round")


def _series(by_reservoir: "ByReservoir", setting: str) -> Series | None:
    """The curves against a setting, or None if two results would fall on one point of a curve.

    A curve joins the results whose names are the same once the setting is left out.
    """
    results = [result for named in by_reservoir.values() for result in named.values()]
    places = [place for result in results for place in result.metadata.get("study", {}).values()]
    names = {place["name"]: place["family"] for place in places if setting in place["settings"]}
    # Where each has a name of its own, its class takes the place of that name.
    stem = "kind" if len(set(names.values())) == len(names) else "family"

    # Lists of other sizes cannot but differ in what they list.
    along = {setting, "means"} if setting == "size" else {setting}

    def without_setting(name: str, result: "Result", sort: str) -> str:
        place = result.metadata.get("study", {}).get(sort)
        if place is None or setting not in place["settings"]:
            return name
        return calls.label(
            place[stem], {k: x for k, x in place["settings"].items() if k not in along}
        )

    policies, reservoirs = [], []
    for reservoir, named in by_reservoir.items():
        policies += [without_setting(name, result, "policy") for name, result in named.items()]
        reservoirs += [without_setting(reservoir, result, "reservoir") for result in named.values()]
    telling = [words for words in (policies, reservoirs) if len(set(words)) > 1] or [policies]
    labels = [", ".join(filter(None, words)) for words in zip(*telling, strict=True)]
    curves = {label for label, r in zip(labels, results, strict=True) if setting in r.settings}
    series: Series = {}
    for label, result in zip(labels, results, strict=True):
        if setting not in result.settings and label in curves:
            label += f", {setting} not set"
        series.setdefault(label, {})[result.settings.get(setting)] = result
    return series if sum(map(len, series.values())) == len(results) else None


def _against(ax: "Axes", series: Series, setting: str, drawing: Drawing, style: Style) -> None:
    values = list({x: None for points in series.values() for x in points if x is not None})
    if all(type(value) in (int, float) for value in values):
        place = {value: value for value in values}
        wide = 0 < min(values) * _LOG_SPAN <= max(values)
        scale = drawing.xscale or ("log" if wide else "linear")
    else:
        place, scale = {value: number for number, value in enumerate(values)}, None
        ax.set_xticks(range(len(values)), [styles.literal(calls.shown(value)) for value in values])
    for name, points in series.items():
        if None in points:  # it has no such setting, so it is a level line to compare with
            points = dict.fromkeys(values, points[None])
        at = sorted(points, key=place.__getitem__)
        samples = np.column_stack([drawing.measured.samples(points[x])[:, -1] for x in at])
        own = {"label": styles.literal(name), **style}
        _curve(ax, [place[x] for x in at], samples, drawing, own, len(series))
    if scale is not None:
        styles.set_xscale(ax, scale)
    ax.set_xlabel(styles.literal(setting))


def _boxes(ax: "Axes", named: Mapping[str, "Result"], drawing: Drawing, style: Style) -> None:
    from matplotlib.colors import to_rgba

    first = len(ax.patches)
    samples = [drawing.measured.samples(result)[:, -1] for result in named.values()]
    labels = [text.get_text() for text in ax.get_xticklabels()][:first]
    labels += map(styles.literal, named)
    parts = ax.boxplot(
        samples,
        positions=range(first, first + len(named)),
        widths=0.5,
        whis=1.5 if drawing.quantiles is None else np.multiply(drawing.quantiles, 100),  # type: ignore[arg-type]
        patch_artist=True,
        showmeans=True,
        manage_ticks=False,
        medianprops={"color": "black"},
        meanprops={"marker": "D", "markerfacecolor": "white", "markeredgecolor": "black"},
        flierprops={"markersize": 3, "markeredgecolor": "0.4"},
    )
    rest = dict(style)
    colour = rest.pop("color", None)
    for number, box in enumerate(parts["boxes"], first):
        own = styles.COLOURS[number % len(styles.COLOURS)] if colour is None else colour
        box.set(**{"facecolor": to_rgba(own, 0.45), **rest})
    crowded = len(labels) * max(map(len, labels)) > 60
    ax.set_xticks(
        range(len(labels)), labels, rotation=30 * crowded, ha="right" if crowded else "center"
    )
    ax.set_xlim(-0.5, len(labels) - 0.5)
    title = drawing.measured.title + _at_horizon(named.values())
    ax.set_ylabel(f"{title}\n(◇ is the mean)")
    drawn = np.concatenate([np.asarray(line.get_ydata(), float) for line in ax.lines])
    styles.set_yscale(ax, drawing.yscale, drawn)


def _curve(
    ax: "Axes", x: ArrayLike, samples: NDArray[Any], drawing: Drawing, style: Style, curves: int
) -> None:
    """The mean, in a band of quantiles, of its interval, or of its standard error."""
    mean, low, high = drawing.measured.interval(samples)
    words = "95% interval"
    if drawing.quantiles is not None:
        low, high = np.quantile(samples, drawing.quantiles, axis=0)
        words = "{:g}% to {:g}%".format(*(100 * level for level in drawing.quantiles))
    elif len(samples) < ENOUGH_REPLICATIONS and not drawing.measured.is_share:
        error = moments(samples)[1]
        low, high, words = mean - error, mean + error, "± 1 standard error"
    own = styles.next_style(ax, style, len(mean) > _MOST_MARKERS and bool(mean.any()))
    (line,) = ax.plot(x, mean, **{"gid": f"{_CURVE}-{len(ax.lines)}", **own})
    ax.update_datalim(np.column_stack([x, x]), updatey=False)  # also where the mean is NaN
    if len(samples) > 1:
        shade = min(0.18, 0.5 / curves)  # so that overlapping bands stay lighter than a curve
        band = ax.fill_between(x, low.clip(0), high, color=line.get_color(), alpha=shade, lw=0)
        band.set_gid(f"{_BAND}-{len(ax.lines)}:{words} of {len(samples):,} runs")


def _at_horizon(results: Iterable["Result"]) -> str:
    horizon, *others = {result.horizon for result in results}
    return " at the horizon" if others else f" at n = {_rounds(horizon)}"


def _rounds(horizon: int) -> str:
    """Such as ``20,000`` or ``10⁹``."""
    power = len(str(horizon)) - 1
    if horizon == 10**power and power > 4:
        return "10" + str(power).translate(str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return f"{horizon:,}"
