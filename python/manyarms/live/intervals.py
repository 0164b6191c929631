"""Confidence intervals for the arms' mean scores, which hold for all arms at all times together.

A score is a reward on the policy's scale, where more is better. Each arm's scores must be
independent. docs/internals/live.md gives the formulas.
"""

import math
import sys

from manyarms import _core
from manyarms.live.journal import Tally

RISK = 0.05


def _log_odds(arms: int) -> float:
    # Arm k may fail with chance RISK / ((k + 1) (k + 2)), and these add up to RISK. All arms take
    # the last one's share, which is the least, so that none gains by being early.
    return _core.ln(arms * (arms + 1) / RISK)


def bounded_radii(arm: Tally, arms: int) -> tuple[float, float]:
    """How far the true mean may lie below the observed one, and above, for scores in [0, 1]."""
    # Bet on each score against the true mean. The universal portfolio's wealth is a martingale, so
    # Ville's inequality bounds it at all times, and it trails that of the best fixed bet by a
    # factor of at most 2 sqrt(s + 1).
    budget = (_log_odds(arms) + _core.ln(4 * (arm.pulls + 1)) / 2) / arm.pulls
    mean, variance = arm.mean_score, arm.scatter / arm.pulls
    return _room_above(1 - mean, variance, budget), _room_above(mean, variance, budget)


def _room_above(mean: float, variance: float, budget: float) -> float:
    # Of all samples with this mean and variance, a bet against a higher mean earns least on the
    # one that has only the scores 1 and `floor`, since the logarithm's third derivative is
    # positive. On that sample the best bet earns a Bernoulli divergence.
    if mean >= 1:
        return 0.0
    floor = max(mean - variance / (1 - mean), 0.0)
    share = (mean - floor) / (1 - floor)
    return (1 - floor) * (_core.kl_upper_bound(share, budget) - share)


class NormalNoise:
    """For scores with no range and roughly normal noise, whose size is estimated from all arms."""

    def __init__(self, repeats: int, scatter: float, span: float, distinct_means: int) -> None:
        """It takes what `Journal.noise` gives."""
        self._repeats = repeats
        #: How far a single result may be off by noise that no repeat has shown.
        self._unseen = span
        if scatter > 0:
            self._pooled = scatter / repeats
        else:
            # Rewards with few values can repeat by chance. Allow for one more repeat, which differs
            # by the average step between the values that have been seen.
            self._unseen /= max(distinct_means - 1, 1)
            self._pooled = self._unseen**2 / 2 / (self._repeats + 1)

    def radius(self, arm: Tally, arms: int) -> float:
        """How far the true mean may lie to each side of the observed one."""
        pulls, freedom = arm.pulls, self._repeats
        variance = max(self._pooled, arm.scatter / pulls)
        if freedom == 0 or variance < sys.float_info.min:  # below that, it has lost digits
            return math.inf
        # Robbins's normal mixture bound, widened as Student's t widens the normal.
        square = 2 * _log_odds(arms) + _core.ln(pulls + 1)
        widened = freedom * math.expm1(square / freedom)
        radius = math.sqrt(variance * widened * (pulls + 1)) / pulls
        # A policy repeats the good arms, and a poor one may be far noisier than any of them.
        return max(radius, math.ldexp(self._unseen, 1 - min(pulls, 2000)))
