"""Each index's bound against its own value, at levels that are values of the index."""

import itertools
import math
from decimal import Decimal, localcontext

import numpy as np
import plain
import plain_formula
import pytest

import manyarms as ma
from manyarms import _core
from manyarms._util.formula_text import parse


class Built:
    """An index of the core. Its exploration is ln t, or for the others the share t."""

    def __init__(self, name, exploration=float):
        self._value = getattr(_core, f"{name}_index")
        self._survives = getattr(_core, f"{name}_survives")
        self._exploration = exploration

    def value(self, t, arm):
        return self._value(self._exploration(t), arm)

    def survives(self, t, level, arm, block):
        return self._survives(self._exploration(t), level, arm, block)


class Formula:
    def __init__(self, text):
        self._text, self._tokens = text, parse("formula", text, [])

    def value(self, t, arm):
        return plain_formula.index(self._text, plain.Arm(arm), t=t)

    def survives(self, t, level, arm, block):
        return _core.formula_bounds(self._tokens, t, t, arm, block, math.inf, level)[2]


BUILT = {"UCB-V": Built("ucbv", math.log), "MOSS": Built("moss"), "KL": Built("kl")}
INDICES = BUILT | {
    "KL-UCB": Formula(ma.KLUCB.formula),
    "KL-UCB+": Formula("kl_upper(mean, log(t / pulls) / pulls / 2)"),
    "a power": Formula("mean + (log(t) / pulls) ** 0.6"),
}


def records(count):
    """A round and an arm's outcomes. Means are small, large or exactly 0 or 1, at every size."""
    rng = np.random.default_rng(1)
    for _ in range(count):
        pulls = int(10 ** rng.uniform(0, rng.choice([2, 4, 14])))
        rare = min(int(rng.choice([0, 0, 1, 2, 5, pulls // 50, pulls // 2])), pulls)
        usual, other = [(0, 1), (0, 1), (1, 0), (0, 1e-6), (0.03, 0.05)][rng.integers(5)]
        t = pulls + 9 + int(pulls * 10 ** rng.uniform(-3, rng.choice([0.5, 4])))
        yield min(t, 10**15), [(usual, pulls - rare), (other, rare)]


@pytest.mark.parametrize("name", BUILT)
def test_an_arm_is_above_every_level_below_its_value_and_no_other(name):
    index = BUILT[name]
    for t, arm in records(20_000):
        value = index.value(t, arm)
        assert not index.survives(t, value, arm, []), (t, arm)
        assert index.survives(t, math.nextafter(value, -1), arm, []), (t, arm)


@pytest.mark.parametrize("name", INDICES)
def test_no_block_is_skipped_in_which_the_arm_has_the_levels_own_value(name):
    index, skipped = INDICES[name], 0
    blocks = itertools.cycle([[0], [1], [0, 0, 0], [0, 0, 1], [0, 1, 1, 1], [0.03] * 2, [1] * 5])
    for (t, arm), rewards in zip(records(3000), blocks, strict=False):
        block = [(reward, 1) for reward in rewards]
        lowest = min(index.value(t, arm + block[: size + 1]) for size in range(len(block)))
        assert not index.survives(t, lowest, arm, block), (t, arm, block)
        skipped += index.survives(t, lowest * 0.8, arm, block)
    assert skipped > 1000  # or the bound would be idle


def test_kl_upper_is_within_the_margin_that_its_bounds_allow():
    """The root to 60 digits lies within 2**-46 of the computed one, relatively."""

    def divergence(mean, q):
        if q <= mean or q >= 1:
            return 0 if q <= mean else math.inf
        return sum(a * (a / b).ln() for a, b in [(mean, q), (1 - mean, 1 - q)] if a)

    rng = np.random.default_rng(1)
    with localcontext(prec=60):
        for _ in range(3000):
            small = 10 ** rng.uniform(-24, 0)
            mean = [0, small, 1 - small, rng.random()][rng.integers(4)]
            budget = 10 ** rng.uniform(-24, 2)
            exact, q = Decimal(mean), Decimal(_core.kl_upper_bound(mean, budget))
            assert divergence(exact, q - q / 2**46) <= Decimal(budget), (mean, budget)
            assert divergence(exact, q + q / 2**46) >= Decimal(budget), (mean, budget)
