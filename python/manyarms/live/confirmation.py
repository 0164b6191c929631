"""An arm's score from the results that it got after it was chosen."""

import math
from collections.abc import Sequence

import numpy as np

from manyarms.live.journal import Tally
from manyarms.live.records import Confirmed
from manyarms.live.settings import Settings
from manyarms.results.intervals import mean_interval, share_interval


def confirmed(rewards: Sequence[float], arm: Tally, settings: Settings) -> Confirmed | None:
    """``rewards`` are the arm's fresh ones. With examples, they stand for those it has not met."""
    if arm.pulls == settings.examples:
        return Confirmed(arm.mean_reward, arm.mean_reward, arm.mean_reward)
    if not rewards:
        return None
    mean, low, high = _estimate(rewards, *settings.reward_range or (0, 1))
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
    if len(rewards) == 1:
        return rewards[0], -math.inf, math.inf
    samples = np.array(rewards)
    if np.isin(samples, (least, most)).all():
        shares = share_interval((samples == most).astype(float))
        mean, low, high = (least + float(share) * (most - least) for share in shares)
    else:
        mean, low, high = map(float, mean_interval(samples))
    return mean, low, high
