"""FindBest as its definition reads, for a simulation: every score computed afresh for each move."""

import math
from functools import partial
from statistics import fmean
from typing import NamedTuple


class Evidence(NamedTuple):
    pulls: int
    mean: float
    deviations: float


class Record:
    """An arm's results. Those up to its last move of several pulls are known only as a whole."""

    def __init__(self):
        self.results, self.highest = [], -math.inf

    def add(self, rewards):
        self.results += rewards
        self.highest = fmean(self.results) if len(rewards) > 1 else max(self.highest, *rewards)

    def evidence(self, top=0, reach=math.inf):
        """With the highest result capped."""
        results = list(self.results)
        if len(set(results)) == 1:
            return Evidence(len(results), results[0], 0)
        others = (sum(results) - self.highest) / (len(results) - 1)
        if self.highest > (cap := max(top, others) + reach):
            results[results.index(self.highest)] = cap
        mean = fmean(results)
        return Evidence(len(results), mean, sum((result - mean) ** 2 for result in results))


class Scale:
    """The crowd, the noise among the best arms, and the scores that follow from them."""

    def __init__(self, records, moves):
        count = len(records)
        means = sorted((record.evidence().mean for record in records), reverse=True)
        peaks = sorted((record.highest for record in records), reverse=True)
        self.upper_third, self.highest = means[count // 3], peaks[0]
        top = peaks[math.isqrt(count - 1)]
        width = top - means[count // 2]
        self.cap = top, 2 * width if width > 1e-12 else math.inf
        self.wild = top + 10 * self.cap[1] if count > 32 else math.inf

        arms = [record.evidence(*self.cap) for record in records]
        noisy = sorted((arm.mean for arm in arms if arm.deviations), reverse=True)
        pool = [arm for arm in arms if arm.mean >= noisy[: math.isqrt(count)][-1] - 1e-12]
        self.variance = sum(arm.deviations for arm in pool) / sum(arm.pulls - 1 for arm in pool)
        self.best = max(arm.mean for arm in arms)
        self.wide = 2 * math.log(moves)
        self.until = moves + moves // 4

    def score(self, reward):
        return round((reward - self.best) / math.sqrt(self.variance) * 2**16)

    def own_variance(self, arm):
        return max((arm.deviations + 6 * self.variance) / (arm.pulls + 5), self.variance)

    def lower(self, arm, errors=0.75):
        return self.score(arm.mean - errors * math.sqrt(self.own_variance(arm) / arm.pulls))

    def sure(self, arm):
        return self.lower(arm, math.sqrt(3))

    def merit(self, arm):
        return -math.inf if arm.pulls == 1 and arm.mean > self.wild else self.sure(arm)

    def index(self, arm, exploration=0.5):
        unbeaten = not arm.deviations and self.score(arm.mean) >= 0
        variance = self.own_variance(arm) / (1 if unbeaten else arm.pulls)
        return self.score(arm.mean + math.sqrt(exploration * variance))


def first(arms, score, but=None):
    """Ties go to the earliest."""
    return max((arm for arm in range(len(arms)) if arm != but), key=lambda arm: score(arms[arm]))


def without_noise(arms, moves, arms_left, rounds_left):
    leader = first(arms, lambda arm: arm.mean)
    if not arms_left:
        least_tried = first(arms, lambda arm: -arm.pulls)
        return least_tried if arms[least_tried].pulls < arms[leader].pulls else leader
    repeats = moves - len(arms)
    tied = sum(arm.mean == arms[leader].mean for arm in arms)
    listed = len(arms) + arms_left
    covered = rounds_left <= arms_left and listed <= moves + rounds_left < math.inf
    if (covered and (listed <= 256 or moves - len(arms) >= 16)) or tied == len(arms):
        return None
    if tied > 1:
        return leader if repeats < 3 * math.sqrt(moves) else None
    return leader if arms[leader].pulls == 1 and repeats <= moves.bit_length() / 2 else None


def with_noise(arms, scale, seconds, moves, arms_left, rounds_left):
    leader, tried = first(arms, scale.lower), len(arms)
    if tried == 1:
        return leader
    best, challenger = arms[leader], first(arms, scale.index, but=leader)
    rival = scale.index(arms[challenger])
    late = rounds_left < (moves - tried) / 6
    may_draw = arms_left and not late
    length = moves + rounds_left
    if may_draw and (tried**3 < 3 * length**2 or tried + arms_left <= length / 2):
        return None
    if may_draw and best.pulls > 1 and rival < scale.lower(best, 2):
        return None
    level = max(scale.upper_third, fmean(seconds) - 0.3 * math.sqrt(scale.variance))
    alike = scale.sure(best) < scale.score(level)
    if may_draw and alike and tried < 0.72 * length and tried**3 < 320 * length**2:
        hope = level + min(math.sqrt(2.5 * scale.variance), 0.8 * (scale.highest - level))
        arm = first(arms, scale.index)
        return None if scale.index(arms[arm]) < scale.score(hope) else arm
    others = sum(arm.pulls - 1 for arm in arms) - (best.pulls - 1)
    if best.pulls - 1 < others / 10 + 2 * math.sqrt(others + 2):
        return leader
    if not late and rival < scale.index(best):
        if arms_left:
            return None
        challenger = first(arms, partial(scale.index, exploration=scale.wide), but=leader)
    return leader if best.pulls <= arms[challenger].pulls else challenger


def find_best(game, supply=math.inf):
    """Results that differ only by rounding count as equal, but a tape has none of those."""
    moves, scale, records, arms, seconds = 0, None, [], [], []
    while game.t <= game.horizon:
        left = supply - len(arms), game.horizon - game.t + 1
        if len(arms) < min(4, supply):
            arm = None
        elif scale:
            arm = with_noise(arms, scale, seconds, moves, *left)
        else:
            arm = without_noise(arms, moves, *left)
        more = 0 if arm is None else min(arms[arm].pulls // 16, game.t // 2**14)
        pulls = min(1 + more, left[1])
        for _ in range(pulls):
            yield arm
        moves += 1
        if arm is None:
            arm = len(arms)
            records.append(Record())
            arms.append(None)
        records[arm].add(game.rewards[-pulls:])
        if len(records[arm].results) == 2:
            seconds.append(game.rewards[-1])
        arms[arm] = records[arm].evidence(*scale.cap if scale else ())
        if moves > scale.until if scale else arms[arm].deviations:
            scale = Scale(records, moves)
            arms = [record.evidence(*scale.cap) for record in records]
    game.named = first(
        arms, scale.merit if scale else lambda arm: (arm.mean, arm.pulls.bit_length())
    )
