"""Figures as files. They are drawn without pyplot, so they need no display."""

import hashlib
from pathlib import Path

from manyarms._util.extras import require
from manyarms._util.files import PathLike, replacing
from manyarms._version import VERSION
from manyarms.results import plots, styles
from manyarms.results.drawing import Drawing
from manyarms.results.result import ByReservoir

FORMATS = ("png", "svg", "pdf")


def write_figure(
    results: ByReservoir, path: PathLike, drawing: Drawing, title: str | None = None
) -> None:
    """Write a figure in the format that the path ends with. One reservoir's name is its title."""
    kind, stamp = format_from(Path(path).suffix), _stamp(results, drawing, title)
    figure = require("matplotlib.figure", "plot").Figure(figsize=(7.5, 5.2))
    ax = plots.draw(results, figure.subplots(), drawing, {})
    ax.set_title(styles.literal(title or next(iter(results)) * (len(results) == 1)))
    with replacing(path) as file:
        figure.savefig(
            file, format=kind, dpi=150, bbox_inches="tight", metadata={"Keywords": stamp}
        )


def update_figure(results: ByReservoir, path: Path, drawing: Drawing) -> None:
    """Write a figure unless the file already shows it, since drawing is slow."""
    if not (path.exists() and _stamp(results, drawing, None).encode() in path.read_bytes()):
        write_figure(results, path, drawing)


def _stamp(results: ByReservoir, drawing: Drawing, title: str | None) -> str:
    """A digest of all that decides a figure, the user's Matplotlib settings included."""
    matplotlib = require("matplotlib", "plot")
    # Reading the backend would load pyplot.
    style = [matplotlib.rcParams[key] for key in matplotlib.rcParams if key != "backend"]
    digest = hashlib.sha256(repr((VERSION, matplotlib.__version__, style, drawing, title)).encode())
    for reservoir, named in results.items():
        for name, result in named.items():
            digest.update(repr((reservoir, name, result.metadata)).encode())
            for values in (result.times, *result.columns.values()):
                digest.update(values.tobytes())
    return digest.hexdigest()


def format_from(suffix: object) -> str:
    """One of `FORMATS`. A missing Matplotlib is found here too, so before any work."""
    if not isinstance(suffix, str) or (kind := suffix.lower().removeprefix(".")) not in FORMATS:
        raise ValueError(
            f"a figure's format must be one of {', '.join(FORMATS)}, not {suffix!r:.60}"
        )
    require("matplotlib", "plot")
    return kind
