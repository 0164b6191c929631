"""Figures as files. They are drawn without pyplot, so they need no display."""

import hashlib
from pathlib import Path

from manyarms._util.extras import require
from manyarms._util.files import PathLike, replacing
from manyarms._version import VERSION
from manyarms.results import plots, styles
from manyarms.results.drawing import Drawing
from manyarms.results.record import ARRAYS, Grid

FORMATS = ("png", "svg", "pdf")

#: Near the start of what Matplotlib writes: its address in a PNG or an SVG, and its own PDF header.
_MATPLOTLIB_MARKS = (b"matplotlib.org", b"%PDF-1.4\n%\xac\xdc \xab\xba\n")


def write_figure(grid: Grid, path: PathLike, drawing: Drawing, title: str | None = None) -> None:
    """Write a figure in the format that the path ends with. One reservoir's name is its title."""
    kind, stamp = format_from(Path(path).suffix), _stamp(grid, drawing, title)
    figure = require("matplotlib.figure", "plot").Figure(figsize=(7.5, 5.2))
    ax = plots.draw(grid, figure.subplots(), drawing, {})
    ax.set_title(styles.literal(title or next(iter(grid)) * (len(grid) == 1)))
    with replacing(path) as file:
        figure.savefig(
            file, format=kind, dpi=150, bbox_inches="tight", metadata={"Keywords": stamp}
        )


def update_figure(grid: Grid, path: Path, drawing: Drawing) -> None:
    """Write a figure unless the file already shows it, since drawing is slow."""
    if not (path.exists() and _stamp(grid, drawing, None).encode() in path.read_bytes()):
        write_figure(grid, path, drawing)


def _stamp(grid: Grid, drawing: Drawing, title: str | None) -> str:
    """A digest of all that decides a figure, the user's Matplotlib settings included."""
    matplotlib = require("matplotlib", "plot")
    # Reading the backend would load pyplot.
    style = [matplotlib.rcParams[key] for key in matplotlib.rcParams if key != "backend"]
    digest = hashlib.sha256(repr((VERSION, matplotlib.__version__, style, drawing, title)).encode())
    for reservoir, row in grid.items():
        for name, result in row.items():
            digest.update(repr((reservoir, name, result.metadata)).encode())
            for key in ("times", *ARRAYS):
                digest.update(getattr(result, key).tobytes())
    return digest.hexdigest()


def is_figure(path: Path) -> bool:
    """Whether Matplotlib drew this file, as opposed to a photograph, a paper or anything else."""
    with path.open("rb") as file:
        start = file.read(1024)
    return any(mark in start for mark in _MATPLOTLIB_MARKS)


def format_from(suffix: object) -> str:
    """One of `FORMATS`, once it is known that figures can be drawn."""
    if not isinstance(suffix, str) or (kind := suffix.lower().removeprefix(".")) not in FORMATS:
        raise ValueError(
            f"a figure's format must be one of {', '.join(FORMATS)}, not {suffix!r:.60}"
        )
    require("matplotlib", "plot")
    return kind
