"""The arms as users see them, and the summary that is printed. Call these within a block."""

import math

from manyarms._util.text import aligned, counted
from manyarms.live.candidates import decode
from manyarms.live.confirmation import confirmed
from manyarms.live.intervals import RISK, NormalNoise, bounded_radii
from manyarms.live.journal import Journal, Tally
from manyarms.live.labels import labels
from manyarms.live.records import Arm
from manyarms.live.source import Source

_SHOWN = 5


def arms(journal: Journal) -> list[Arm]:
    return [_arm(journal, Tally._make(row)) for row in journal.arms()]


def leaders(journal: Journal, most: int) -> list[Arm]:
    """Those that have results and are not retired, the best first."""
    return [_arm(journal, Tally._make(row)) for row in journal.leaders(most)]


def margin(journal: Journal, source: Source | None) -> float:
    if source is not None and source.left(journal):
        return math.inf
    return journal.margin() * journal.settings.problem.scale.width


def summary(journal: Journal, source: Source | None) -> str:
    rows = list(map(Tally._make, journal.arms()))
    parts = [
        counted(len(rows), "arm"),
        counted(sum(row.pulls for row in rows), "result"),
        f"{sum(row.pending for row in rows):,} pending",
    ]
    if aside := sum(row.set_aside and not row.retired for row in rows):
        parts.append(f"{counted(aside, 'arm')} set aside after failures")
    undrawn, exact = (0, True) if source is None else source.undrawn(journal)
    idle = sum(not (row.pulls or row.pending or row.failures or row.retired) for row in rows)
    if untried := undrawn + idle:
        parts.append(f"{'' if exact else 'up to '}{counted(untried, 'candidate')} never tried")
    return ", ".join(parts)


def table(journal: Journal, source: Source | None) -> list[str]:
    try:
        shown = leaders(journal, _SHOWN)
    except ValueError as error:  # no arm can be recommended
        return [f"No ranking: {error}"]
    if not shown:
        return []
    digits = max(map(_digits, shown))
    columns = {
        "arm": [str(arm.arm) for arm in shown],
        "pulls": [f"{arm.pulls:,}" for arm in shown],
        "mean": [f"{arm.mean:.{digits + 1}g}" for arm in shown],
        "interval": [" to ".join(f"{end:.{digits}g}" for end in arm.interval) for arm in shown],
    }
    candidates = ["candidate", *labels([arm.candidate for arm in shown], 60)]
    proviso = "" if journal.settings.reward_range else ", if the noise is about normal"
    return [
        *map("   ".join, zip(aligned(columns, str.rjust), candidates, strict=True)),
        f"With {1 - RISK:.0%} confidence, all intervals hold their true means at all "
        f"times{proviso}.",
        _how_sure(journal, shown[0], margin(journal, source)),
        _how_good(journal, shown[0], digits),
    ]


def _how_sure(journal: Journal, best: Arm, margin: float) -> str:
    if margin == math.inf:
        return f"It is too early to say how much better than arm {best.arm} another might be."
    amount = f" by more than {margin:.2g}" if margin > 0 else ""
    exact = best.pulls == journal.settings.examples and margin == 0
    proviso = "" if journal.settings.reward_range or exact else ", barring rare extreme results"
    return (
        f"With {1 - RISK:.0%} confidence, no candidate that was tried is better than arm "
        f"{best.arm}{amount}{proviso}."
    )


def _how_good(journal: Journal, best: Arm, digits: int) -> str:
    if best.pulls == journal.settings.examples:
        return f"The mean of arm {best.arm} is exact, since it has met every example."
    if best.confirmed is None:
        return f"The mean of arm {best.arm} is optimistic, since it was chosen for looking good."
    mean, low, high = (f"{each:.{digits}g}" for each in best.confirmed)
    return (
        f"Results after it was chosen put the mean of arm {best.arm} at {mean} ({low} to {high})."
    )


def _arm(journal: Journal, row: Tally) -> Arm:
    text = None if row.candidate is None else journal.candidate(row.candidate)
    mean = row.mean_reward if row.pulls else None
    fresh = journal.confirming_rewards(row.arm)
    return Arm(
        *(row.arm, decode(text), mean, row.pulls, _interval(journal, row)),
        *(row.pending, row.retired, row.failures, row.set_aside),
        None if fresh is None else confirmed(fresh, row, journal),
    )


def _interval(journal: Journal, row: Tally) -> tuple[float, float]:
    ends, count, mean = journal.settings.reward_range, journal.arm_limit(), row.mean_reward
    if not row.pulls:
        return ends or (-math.inf, math.inf)
    if row.pulls == journal.settings.examples:
        return mean, mean
    if ends is None:
        radius = NormalNoise(*journal.noise()).radius(row, count)
        return mean - radius, mean + radius
    (low, high), (worse, better) = ends, bounded_radii(row, count)
    below, above = (worse, better) if journal.settings.maximize else (better, worse)
    return max(mean - below * (high - low), low), min(mean + above * (high - low), high)


def _digits(arm: Arm) -> int:
    """The significant digits that tell the ends of its interval apart, and at least four."""
    low, high = arm.interval
    if not 0 < high - low < math.inf:
        return 4
    return min(max(2 + int(math.log10(max(-low, high) / (high - low))), 4), 16)
