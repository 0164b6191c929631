"""The arms at one moment: their order of merit, and the table that shows it."""

import heapq
import json
import math
from functools import cached_property

from manyarms._util.text import aligned, counted, printable
from manyarms.live.candidates import decode
from manyarms.live.intervals import RISK, NormalNoise, bounded_radii
from manyarms.live.journal import Journal, Tally
from manyarms.live.records import Arm

_SHOWN = 5


class Standings:
    """It is made within a block of the store, and can be read after that has ended."""

    def __init__(self, journal: Journal, *, ranked: bool = True) -> None:
        self._journal, self._settings = journal, journal.settings
        self._rows = list(map(Tally._make, journal.arms()))
        self._tried = [row for row in self._rows if row.pulls]
        self._recommended = journal.recommend() if ranked and self._tried else None
        self.trials = journal.trial_count()

    def arms(self) -> list[Arm]:
        return list(map(self._arm, self._rows))

    def leaders(self, most: int) -> list[Arm]:
        """Those that have results and are not retired, the best first."""
        if not (running := [row for row in self._tried if not row.retired]):
            return []
        bounded = self._settings.reward_range is not None
        floor = 0.0 if bounded else min(row.worst_score for row in self._tried)
        longest = max(running, key=lambda row: row.pulls)
        setback = longest.mean_score - longest.worst_score

        def rank(row: Tally) -> tuple[bool, float, float]:
            total = row.pulls * (row.mean_score - floor)
            return row.arm == self._recommended, _merit(row, floor, setback), total

        return list(map(self._arm, heapq.nlargest(most, running, key=rank)))

    def summary(self) -> str:
        arms = counted(len(self._rows), "arm")
        results = counted(sum(row.pulls for row in self._rows), "result")
        pending = sum(row.pending for row in self._rows)
        aside = sum(row.set_aside and not row.retired for row in self._rows)
        failing = f", {counted(aside, 'arm')} set aside after failures" if aside else ""
        return f"{arms}, {results}, {pending:,} pending{failing}"

    def table(self) -> list[str]:
        if not (leaders := self.leaders(_SHOWN)):
            return []
        digits = max(map(_digits, leaders))
        columns = {
            "arm": [str(arm.arm) for arm in leaders],
            "pulls": [f"{arm.pulls:,}" for arm in leaders],
            "mean": [f"{arm.mean:.{digits + 1}g}" for arm in leaders],
            "interval": [" to ".join(f"{end:.{digits}g}" for end in a.interval) for a in leaders],
        }
        candidates = ["candidate", *(brief(arm.candidate) for arm in leaders)]
        proviso = "" if self._settings.reward_range else ", if the noise is about normal"
        return [
            *map("   ".join, zip(aligned(columns, str.rjust), candidates, strict=True)),
            f"With {1 - RISK:.0%} confidence, all intervals hold their true means at all "
            f"times{proviso}.",
        ]

    @cached_property
    def _noise(self) -> NormalNoise:
        return NormalNoise(self._tried)

    def _interval(self, row: Tally) -> tuple[float, float]:
        ends, arms, mean = self._settings.reward_range, self._rows[-1].arm + 1, row.mean_reward
        if not row.pulls:
            return ends or (-math.inf, math.inf)
        if ends is None:
            radius = self._noise.radius(row, arms)
            return mean - radius, mean + radius
        (low, high), (worse, better) = ends, bounded_radii(row, arms)
        below, above = (worse, better) if self._settings.maximize else (better, worse)
        return max(mean - below * (high - low), low), min(mean + above * (high - low), high)

    def _arm(self, row: Tally) -> Arm:
        text = None if row.candidate is None else self._journal.candidate(row.candidate)
        mean = row.mean_reward if row.pulls else None
        return Arm(
            *(row.arm, decode(text), mean, row.pulls, self._interval(row)),
            *(row.pending, row.retired, row.failures, row.set_aside),
        )


def _merit(row: Tally, floor: float, setback: float) -> float:
    """Two standard errors below the mean, with two guards against a lucky start.

    A short record may not have met its bad results yet, so one more is counted, ``setback`` below
    its mean. And a single result says nothing of the noise, so it counts as the ``floor``. That
    doubt shrinks fourfold with each further result. The intervals would guard against luck too,
    but they would prefer the most-pulled arm to a clearly better one.
    """
    height, pulls = row.mean_score - floor, row.pulls + 1
    drop = min(setback, height)
    error = math.hypot(math.sqrt(row.scatter), drop * math.sqrt(row.pulls / pulls)) / pulls
    return max(
        height - drop / pulls - 2 * error - math.ldexp(height, -2 * min(row.pulls - 1, 500)), 0
    )


def _digits(arm: Arm) -> int:
    """The significant digits that tell the ends of its interval apart, and at least four."""
    low, high = arm.interval
    if not 0 < high - low < math.inf:
        return 4
    return min(max(2 + int(math.log10(max(-low, high) / (high - low))), 4), 16)


def brief(candidate: object, width: int = 60) -> str:
    """The start of a candidate's JSON, safe to print."""
    text = printable(json.dumps(candidate, ensure_ascii=False)[: width + 1])
    return text if len(text) <= width else text[: width - 3] + "..."
