"""A formula as the manual defines it, one operation at a time, and random formulas to test with."""

import ast
import functools
import math

import numpy as np
import plain
from engine_support import RESERVOIRS
from hypothesis import strategies as st

import manyarms as ma
from manyarms import _core


def log(x):
    if not x >= 0:
        return math.nan
    return -math.inf if x < 2.0**-1022 else x if x == math.inf else _core.ln(x)


def exp(x):
    return x if math.isnan(x) else _core.exponential(x)


def sqrt(x):
    return math.sqrt(x) if x >= 0 else math.nan


def divide(a, b):
    return a / b if b != 0 else a * math.inf


def kl_upper(mean, budget):
    if not 0 <= mean <= 1 or math.isnan(budget):
        return math.nan
    return 1.0 if budget == math.inf else _core.kl_upper_bound(mean, budget)


def power(x, y):
    """The tests' exponents are numbers, or are never whole or 1/2."""
    if y == 0.5:
        return sqrt(x)
    if not float(y).is_integer():
        return exp(y * log(x))
    if y < 0:
        return divide(1.0, power(x, -y))
    if y == 0:
        return 1.0
    return power(x, y - 1) * x if y % 2 else (half := power(x, y // 2)) * half


NAMES = {
    "sqrt": sqrt,
    "log": log,
    "exp": exp,
    "abs": abs,
    "min": lambda *values: float(functools.reduce(np.minimum, values)),
    "max": lambda *values: float(functools.reduce(np.maximum, values)),
    "kl_upper": kl_upper,
    "divide": divide,
    "power": power,
}


class AsCalls(ast.NodeTransformer):
    """Python raises where a formula gives an infinity or NaN."""

    def visit_Constant(self, node):
        return ast.Constant(float(node.value))

    def visit_BinOp(self, node):
        self.generic_visit(node)
        name = {ast.Div: "divide", ast.Pow: "power"}.get(type(node.op))
        return ast.Call(ast.Name(name, ast.Load()), [node.left, node.right], []) if name else node


@functools.cache
def compiled(formula):
    tree = ast.fix_missing_locations(AsCalls().visit(ast.parse(formula, mode="eval")))
    return compile(tree, "formula", "eval")


def index(formula, arm, **values):
    pulls = float(arm.pulls)
    record = {"mean": arm.mean, "variance": arm.spread / (pulls * pulls), "pulls": pulls}
    return eval(compiled(formula), NAMES, record | {k: float(v) for k, v in values.items()})


class Undefined(Exception):
    pass


def definition(
    game,
    formula,
    growth=None,
    arms=None,
    held=False,
    supply=math.inf,
    new_arm=None,
    initial_pulls=1,
    recommend=None,
    **parameters,
):
    while True:
        if recommend is not None and game.t > game.horizon:
            game.named = largest(game, recommend, initial_pulls, parameters)
        count = len(game.arms)
        if count and game.arms[-1].pulls < initial_pulls:
            yield count - 1
            continue
        due = plain.below_power(count, game.t, growth) if growth else count < (arms or 1)
        if count < supply and due:
            yield None
            continue
        t = 1 << (game.t - 1).bit_length() if held else game.t
        known = {"t": t, "arms": count, "horizon": game.horizon, **parameters}
        values = [index(formula, arm, **known) for arm in game.arms]
        untried = -math.inf
        if new_arm is not None and count < supply:
            known["average"] = math.fsum(game.rewards) / (game.t - 1)
            untried = eval(compiled(new_arm), NAMES, {k: float(v) for k, v in known.items()})
        if game.t <= game.horizon and any(map(math.isnan, [*values, untried])):
            raise Undefined
        yield None if untried > max(values) else max(range(count), key=values.__getitem__)


def largest(game, formula, initial_pulls, parameters):
    """The arm to recommend at the horizon, or None if no arm has had its initial pulls."""
    known = {"t": max(game.horizon, 2), "arms": len(game.arms), "horizon": game.horizon}
    values = {
        number: index(formula, arm, **known, **parameters)
        for number, arm in enumerate(game.arms)
        if arm.pulls >= initial_pulls
    }
    return max(values, key=values.get, default=None)


def _combined(parts):
    return st.one_of(
        st.builds("({} {} {})".format, parts, st.sampled_from("+-*/"), parts),
        st.builds("{}({})".format, st.sampled_from(["sqrt", "log", "exp", "abs", "-"]), parts),
        st.builds("{}({}, {})".format, st.sampled_from(["min", "max"]), parts, parts),
        st.builds("kl_upper(mean, {})".format, parts),
        st.builds("({} ** {})".format, parts, st.sampled_from([2, 3, -1, -2, 0.5, 0.3, -0.7])),
    )


_LEAVES = st.sampled_from(
    [
        *("mean", "variance", "pulls", "t", "arms", "horizon", "log(t)", "(1 - mean)"),
        *("(t / pulls)", "(log(t) / pulls)", "(mean - 0.3)", "0", "0.01", "1", "2", "50"),
        *("(pulls - 7)", "(t - 40)", "exp(-pulls)", "1e999"),
    ]
)
_ANY = st.recursive(_LEAVES, _combined, max_leaves=5)
_SHAPES = [
    "{}",
    "mean + {} / pulls",
    "mean + sqrt(abs({}) / pulls)",
    "mean + sqrt(log(t) / pulls) * {}",
    "{} + log(t) / sqrt(pulls)",
]
#: Some are like the indices of papers, and others are like nothing.
FORMULAS = st.builds(str.format, st.sampled_from(_SHAPES), _ANY)

_SHARED_LEAVES = st.sampled_from(
    ["average", "t", "arms", "horizon", "(1 - average)", "(arms / t)", "0", "0.3", "0.5", "1", "2"]
)
#: For the index of an untried arm. Most lie where the arms' indices do.
NEW_ARMS = st.builds(
    lambda shape, part: shape.format(part.replace("mean", "average")),
    st.sampled_from(["{}", "average + {} / 8", "1 - abs({}) / 2", "0.5 + {} / t", "min({}, 0.7)"]),
    st.recursive(_SHARED_LEAVES, _combined, max_leaves=3),
)

UNBOUNDED_OR_FINITE = {
    "gaussian": ma.PowerReservoir(1, rewards=ma.Gaussian(1)),
    "about zero": ma.FiniteReservoir([-0.1, 0, -3, 0], rewards=ma.Gaussian(0.5), shuffle=False),
    "far below zero": ma.FiniteReservoir(
        [-1e6, -1e6 + 1e-4], rewards=ma.Gaussian(1e-3), shuffle=False
    ),
    "signed": ma.PowerReservoir(1, rewards=ma.CustomRewards(lambda u, m: m + np.sign(u - 0.5))),
    "no noise": ma.FiniteReservoir(
        [-0.3, 0.1, 0.1], rewards=ma.CustomRewards(lambda u, m: m), shuffle=False
    ),
    "one coin": ma.FiniteReservoir([0.5]),
    "seven coins": ma.FiniteReservoir([0.5, 0, 1, 0.9, 0.2, 0.5, 0.99], shuffle=True),
}
ANY_RESERVOIR = st.one_of(
    st.sampled_from(list(RESERVOIRS.values())),
    st.sampled_from(list(UNBOUNDED_OR_FINITE.values())),
    st.builds(ma.PowerReservoir, st.floats(0.25, 3), st.floats(0.001, 1)),
)
