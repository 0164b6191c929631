"""``manyarms plot``."""

from pathlib import Path

from manyarms.results.plots import write_figure
from manyarms.results.storage import load


def plot(file: Path, /, out: Path, *, metric: str = "regret", title: str | None = None) -> None:
    """Draw a saved result.

    Parameters
    ----------
    file
        A .npz file from `run --out`, a study or `save`.
    out
        The figure to write: a .png, .svg or .pdf file.
    metric
        regret (the default), simple-regret or arms.
    title
        By default, the reservoir.
    """
    write_figure(load(file)._named(), out, metric, title)
