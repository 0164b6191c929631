"""Each policy as its definition reads: a round at a time, every index computed afresh.

A definition is a generator that yields the arm to pull, or None for a new one, and reads the
outcome from `Game`. From the core it takes only the tape, ``ln`` and the root of the divergence,
which test_tapes.py and test_arithmetic.py check by themselves.
"""

import itertools
import math
from fractions import Fraction
from functools import partial

from manyarms import _core
from manyarms.simulation.job import root_key

GRID = 2**31
ln = _core.ln


class Arm:
    """Pulls, sum and sum of squares, as whole numbers of grid steps."""

    def __init__(self, outcomes=()):
        self.pulls = self.steps = self.squares = 0
        self.sum = self.spread = 0.0
        for reward, times in outcomes:
            self.add(reward, times)

    def add(self, reward, times=1):
        steps = round(reward * GRID)
        self.pulls += times
        self.steps += steps * times
        self.squares += steps * steps * times
        self.sum = self.steps / GRID
        self.spread = (self.pulls * self.squares - self.steps**2) / GRID**2

    @property
    def mean(self):
        return self.sum / self.pulls


class Game:
    """One replication, in scaled rewards."""

    def __init__(self, reservoir, horizon, seed, replication=0):
        self.horizon = horizon
        self.arms, self.means, self.pulled, self.rewards = [], [], [], []
        self.named, self.stopped = None, 0
        self._address = reservoir.to_core(), root_key(seed), replication
        self._unread = []

    @property
    def t(self):
        return len(self.pulled) + 1

    def play(self, definition):
        for arm in definition:  # the definition sees the last outcome too
            if self.t > self.horizon:
                break
            self._pull(len(self.arms) if arm is None else arm)

    def _pull(self, arm):
        while arm >= len(self.arms):  # Thompson may pull a fixed set of arms in any order
            self.arms.append(Arm())
            self.means.append(None)
            self._unread.append([])
        if not self._unread[arm]:
            start = self.arms[arm].pulls
            self.means[arm], rewards = _core.read_tape(*self._address, arm, start, start + 8, 1)
            self._unread[arm] = rewards.tolist()[::-1]
        self.rewards.append(self.paid(arm, self._unread[arm].pop()))
        self.pulled.append(arm)
        self.arms[arm].add(self.rewards[-1])

    def paid(self, arm, reward):
        """What a pull pays, given its reward on the tape."""
        return reward

    def best(self, index, among=None):
        """The earliest on a tie."""
        among = range(len(self.arms)) if among is None else among
        return max(among, key=lambda arm: index(self.arms[arm]))

    def recommendation(self):
        most = max(arm.pulls for arm in self.arms)
        near = [number for number, arm in enumerate(self.arms) if arm.pulls >= most - 1]
        return self.best(lambda arm: arm.mean, near) if self.named is None else self.named


def fraction(exponent):
    return Fraction(exponent).limit_denominator(100).as_integer_ratio()


def below_power(arms, t, exponent):
    """arms < t**exponent"""
    p, q = fraction(exponent)
    return arms**q < t**p if abs(p / q - exponent) < 1e-15 else arms < t**exponent


def ceil_power(t, exponent):
    return next(arms for arms in itertools.count() if not below_power(arms, t, exponent))


def floor_power(base, exponent, factor=1):
    p, q = fraction(exponent)
    return next(k for k in itertools.count() if Fraction(k + 1, factor) ** q > Fraction(base) ** p)


def spans():
    first = 1
    while True:
        last = first + (first - 1) // 4
        yield first, last
        first = last + 1


def ucbv_index(arm, e):
    return (arm.sum + math.sqrt(2 * e * arm.spread / arm.pulls) + 3 * e) / arm.pulls


def exploration_at(exploration, t):
    held = 1 << (max(t, 2) - 1).bit_length()
    if exploration == "log":
        return ln(t)
    if exploration in ("held", "loglog"):
        return 2 * ln(10 * ln(held if exploration == "held" else max(t, 2)))
    return exploration(held) if callable(exploration) else exploration


def ucbv(game, exploration="held", growth=None, arms=None):
    while True:
        if len(game.arms) < arms if arms else below_power(len(game.arms), game.t, growth):
            yield None
        else:
            e = exploration_at(exploration, game.t)
            yield game.best(lambda arm, e=e: ucbv_index(arm, e))


def greedy(game, arms):
    yield from [None] * arms
    while True:
        yield game.best(lambda arm: arm.mean)


def moss_index(arm, share):
    return arm.mean + math.sqrt(0.55 * max(ln(share / arm.pulls), 0) / arm.pulls)


def kl_index(arm, share, dispersion):
    budget = dispersion * max(ln(share / arm.pulls), 0) / 2
    return _core.kl_upper_bound(arm.mean, budget / arm.pulls)


def dispersion(arms):
    repeated = [arm for arm in arms if arm.pulls > 1]
    variance = shortfall = 0.0
    for arm in repeated:
        variance += arm.spread / (arm.pulls * (arm.pulls - 1))
        shortfall += max(arm.sum * (arm.pulls - arm.sum) - arm.spread, 0) / arm.pulls**2
    variance += 0.25 / (1 + len(repeated))
    return variance / (variance + shortfall)


def kl_lower_bound(arm, budget):
    return 1 - _core.kl_upper_bound(1 - arm.mean, budget / arm.pulls)


def fair_share(game, index, growth, held):
    for first, last in spans():
        at_end = last / ceil_power(last, growth)
        for t in range(first, last + 1):
            if below_power(len(game.arms), t, growth):
                yield None
            else:
                share = at_end if held else t / len(game.arms)
                yield game.best(lambda arm, share=share: index(arm, share))


def worthwhile(arms):
    if len(arms) < 6:
        return True
    typical = added(arm.mean for arm in arms) / len(arms)
    top = sorted(((arm.sum + 2 * typical) / (arm.pulls + 2) for arm in arms), reverse=True)
    assured = max(kl_lower_bound(arm, 2) for arm in arms)
    gain = min(added(mean - top[5] for mean in top[:5]) / 5, 1 - assured)
    return gain >= assured - added(arm.sum for arm in arms) / sum(arm.pulls for arm in arms)


def added(values):
    """Left to right, which `sum` is not in every version of Python."""
    return [*itertools.accumulate(values)][-1]


def klair(game):
    for first, last in spans():
        before, length = len(game.arms), last - first + 1
        after = math.ceil(1.25 * before) if worthwhile(game.arms) else before
        after = min(after, math.ceil(ceil_power(last, 2 / 3) / 2))
        after = min(max(after, ceil_power(last, 1 / 4), before), before + length)
        entries = {first + k * (length // (after - before)) for k in range(after - before)}
        index = partial(kl_index, share=last / after, dispersion=dispersion(game.arms))
        for t in range(first, last + 1):
            yield None if t in entries else game.best(index)


def klair_with_growth(game, growth):
    for first, last in spans():
        share = last / ceil_power(last, growth)
        index = partial(kl_index, share=share, dispersion=dispersion(game.arms))
        for t in range(first, last + 1):
            yield None if below_power(len(game.arms), t, growth) else game.best(index)


def success_run(game, length):
    while True:
        yield None
        while game.rewards[-1] == 1 or game.arms[-1].sum >= length:
            yield len(game.arms) - 1


def two_target(game, beta, failures):
    z = game.horizon / Fraction(beta + 1)
    targets = {
        1: floor_power(z, 1 / (beta + 2)),
        failures: floor_power(z, 1 / (beta + 1), failures),
    }
    while True:
        yield None
        arm = game.arms[-1]
        while game.rewards[-1] == 1 or arm.sum >= targets.get(arm.pulls - arm.sum, 0):
            yield len(game.arms) - 1


def loss_bound(arm, horizon):
    b = ln(ln(horizon)) if horizon > 15 else 1
    loss = (arm.pulls - arm.sum) / arm.pulls
    return max(loss / b, loss - b * math.sqrt(arm.spread / arm.pulls) / arm.pulls)


def cbt(game, target):
    while True:
        yield None
        while loss_bound(game.arms[-1], game.horizon) <= target:
            yield len(game.arms) - 1


def empirical_cbt(game):
    yield None
    while True:
        least = game.best(lambda arm: -loss_bound(arm, game.horizon))
        losses = sum(arm.pulls * GRID - arm.steps for arm in game.arms) / GRID
        yield least if loss_bound(game.arms[least], game.horizon) <= losses / game.horizon else None


def siri(game, beta):
    n, b = game.horizon, min(beta, 2)
    factor = 0.3 if beta < 2 or n <= 2 else 0.3 / math.log(n) ** (2 if beta == 2 else 1)
    arms = max(math.ceil(round(factor * n ** (b / 2), 9)), 1)

    def index(arm):
        g = max(math.log(2 ** (2 * math.floor(math.log2(arms)) / b) / (arm.pulls * 0.01)), 0)
        return arm.mean + 2 * math.sqrt(g / arm.pulls) + 2 * g / arm.pulls

    def pulls():
        yield from [None] * arms
        while True:
            best = game.best(index)
            yield from [best] * game.arms[best].pulls

    for arm in pulls():
        yield arm
        game.named = game.best(lambda arm: (arm.pulls, arm.mean))


def bracketed_halving(game):
    winners = {}

    def bracket(stages):
        """Yields twice a pull: its arm, and then nothing once it has seen the outcome."""
        members = [None] * 2**stages
        for doublings in itertools.count():
            budget, alive = stages * 2**stages * 2**doublings, range(len(members))
            for stage in range(stages):
                seen = {place: Arm() for place in alive}
                order = [place for place in alive for _ in range(budget // (len(alive) * stages))]
                for done, place in enumerate(order, 1):
                    yield members[place]
                    members[place] = game.pulled[-1]
                    seen[place].add(game.rewards[-1])
                    if done == len(order):
                        ranked = sorted(alive, key=lambda place, seen=seen: -seen[place].mean)
                        alive = sorted(ranked[: len(alive) // 2])
                        if stage == stages - 1:
                            winners[stages] = seen[alive[0]].mean, -members[alive[0]]
                            game.named = -max(winners.values())[1]
                    yield

    brackets, turn = [], -1
    while True:
        if game.t >= len(brackets) * 2 ** len(brackets):
            brackets.append(bracket(len(brackets) + 1))
        turn = (turn + 1) % len(brackets)
        yield next(brackets[turn])
        next(brackets[turn])


def kl_lucb(game, quantile, tolerance, risk):
    arms = math.ceil(math.log(2 / risk) / quantile)
    yield from [None] * arms
    while True:
        budget = math.log(23 * arms * (game.t - 1) ** 1.1 / risk)

        def upper(arm, budget=budget):
            return _core.kl_upper_bound(arm.mean, budget / arm.pulls)

        game.named = leader = game.best(lambda arm: arm.mean)
        rival = game.best(upper, [arm for arm in range(arms) if arm != leader])
        if upper(game.arms[rival]) - kl_lower_bound(game.arms[leader], budget) <= tolerance:
            game.stopped = game.t - 1
            yield from itertools.repeat(leader)
        yield from (leader, rival)
