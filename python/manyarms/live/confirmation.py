"""An arm's score from the results that it got after it was chosen."""

import math
from collections.abc import Sequence

import numpy as np

from manyarms.live.journal import Journal, Tally
from manyarms.live.records import Confirmed
from manyarms.results.intervals import student


def confirmed(rewards: Sequence[float], arm: Tally, journal: Journal) -> Confirmed | None:
    """``rewards`` are the arm's fresh ones. With examples, they stand for those it has not met."""
    settings = journal.settings
    if arm.pulls == settings.examples:
        return Confirmed(arm.mean_reward, arm.mean_reward, arm.mean_reward)
    if not rewards:
        return None
    mean, low, high = _estimate(rewards, *settings.reward_range or journal.extremes(arm.arm))
    if settings.examples is not None:
        unmet = settings.examples - arm.pulls
        # The rest is what the choice knew nothing of. The fresh results are a sample of it.
        rest = unmet + len(rewards)
        shrink = math.sqrt(unmet * rest) / settings.examples
        whole = arm.mean_reward + (mean - arm.mean_reward) * unmet / settings.examples
        mean, low, high = whole, whole + (low - mean) * shrink, whole + (high - mean) * shrink
    least, most = settings.reward_range or (-math.inf, math.inf)
    return Confirmed(mean, max(low, least), min(high, most))


def _estimate(rewards: Sequence[float], least: float, most: float) -> tuple[float, float, float]:
    """Student's interval with two more results at each extreme, as Agresti and Coull add them.

    They keep it open where a few results agree only because a rare one has not come yet.
    """
    mean = math.fsum(rewards) / len(rewards)
    if len(rewards) == 1:
        return mean, -math.inf, math.inf
    padded = np.array([*rewards, least, least, most, most])
    # Rewards may be too large to square.
    unit = most - least or 1.0
    reach = student(len(rewards) - 1) * float(np.std(padded / unit)) * unit / len(padded) ** 0.5
    centre = float(padded.mean())
    return mean, min(centre - reach, mean), max(centre + reach, mean)
