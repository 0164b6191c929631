"""Progress, shown as a bar on a terminal or in a notebook, or passed to the user's function."""

import math
import sys
import time
from collections.abc import Callable
from typing import Any, Self

from manyarms._util import checks
from manyarms._util.text import counted

#: Takes the share of the work that is done, from 0 to 1.
Report = Callable[[float], object]
ProgressOption = bool | Report | None

#: Work with this many seconds left is announced, once it has been timed for `TIMING_SECONDS`.
LONG_SECONDS = 3600.0
TIMING_SECONDS = 3.0
_BAR_DELAY = 0.3
_SECONDS_PER_FRAME = 0.1
_UNITS = (("years", 31_557_600), ("days", 86_400), ("hours", 3600), ("minutes", 60), ("seconds", 1))


def ignore(share: float) -> None:
    """The `Report` for work that nobody watches."""


def part(report: Report, start: float, size: float) -> Report:
    """The report for a part of the work, which begins at one share and makes up another."""
    return lambda share: report(start + share * size)


def duration(seconds: float) -> str:
    """In the largest unit of which it has at least two, to two digits."""
    unit, size = next((pair for pair in _UNITS if seconds >= 2 * pair[1]), _UNITS[-1])
    if round(seconds) <= 1:
        return "a second"
    return f"{float(f'{seconds / size:.2g}'):,.0f} {unit}"


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class Progress:
    """A `Report` that follows the user's ``progress`` option. Use it in a ``with`` block.

    True draws a bar on stderr. None does so on a terminal, once the work proves slow. In a notebook
    the bar is an output of the cell. Both print a line if work at a steady pace will take hours, on
    a terminal or not.
    """

    def __init__(self, option: ProgressOption, label: str) -> None:
        self._label = label
        self._function: Report = option if callable(option) else ignore
        wanted = not callable(option) and (option is None or checks.flag("progress", option))
        self._may_announce = wanted and sys.stderr is not None
        self._draws = self._may_announce and (
            option is not None or sys.stderr.isatty() or _in_notebook()
        )
        self._delay = _BAR_DELAY if option is None else 0
        self._bar: Any = None
        self._output: Any = None  # the notebook's handle on the bar
        self._next_frame = 0.0
        self.begin()

    def begin(self, done: float = 0) -> None:
        """Start the clock. ``done`` is the share that earlier runs finished."""
        self._done = done
        self._started = time.monotonic()
        self._paced_at = self._pace = 0.0
        self._steady_doublings = 0

    def __call__(self, share: float) -> None:
        overall = 1 - (1 - self._done) * (1 - share) if self._done else share
        self._function(overall)
        elapsed = time.monotonic() - self._started
        left = self._seconds_left(share, elapsed)
        if self._may_announce and elapsed >= TIMING_SECONDS and left > LONG_SECONDS:
            self._may_announce = False
            message = f"at this pace, this run will take about {duration(left)} more"
            print(f"manyarms: {message}; Ctrl-C stops it", file=sys.stderr, flush=True)
        if self._draws and elapsed >= self._delay:
            self._draw(overall, f"about {duration(left)} left" if left and share < 1 else "")

    def count(self, done: int, noun: str) -> None:
        """Report on work whose end is not known. Its share is 0, and the bar shows this count."""
        self._function(0.0)
        if self._draws and time.monotonic() - self._started >= self._delay:
            self._draw(None, counted(done, noun))

    def _seconds_left(self, share: float, elapsed: float) -> float:
        """From the work done so far, or 0 unless its pace held while the time doubled twice.

        The sweep plays rounds ever faster, so its first seconds would predict hours for a run of
        minutes.
        """
        if share <= 0 or elapsed <= 0:
            return 0
        if elapsed >= 2 * self._paced_at:
            steady = math.isclose(share / elapsed, self._pace, rel_tol=0.2)
            self._steady_doublings = self._steady_doublings + 1 if steady else 0
            self._paced_at, self._pace = elapsed, share / elapsed
        return elapsed * (1 - share) / share if self._steady_doublings >= 2 else 0

    def _draw(self, share: float | None, words: str) -> None:
        if (now := time.monotonic()) < self._next_frame and share != 1:
            return
        self._next_frame = now + _SECONDS_PER_FRAME
        state = {"total": None if share is None else 1, "completed": share or 0, "words": words}
        if self._bar is None:
            self._open(state)
        else:
            self._bar.update(self._task, **state)
            if self._output is not None:
                self._output.update(self._bar)

    def _open(self, state: dict[str, Any]) -> None:
        from rich import console, progress

        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn("{task.percentage:>5.1f}%"),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.fields[words]}"),
            console=console.Console(stderr=True, force_jupyter=False),
            transient=sys.stderr.isatty(),
            redirect_stdout=False,
        )
        self._task = self._bar.add_task(self._label, **state)
        if _in_notebook():  # where rich's own live display would need ipywidgets
            self._output = sys.modules["IPython"].display.display(self._bar, display_id=True)
        else:
            self._bar.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        try:
            if error is None:
                self(1.0)
        finally:
            if self._bar is not None and self._output is None:
                self._bar.stop()
