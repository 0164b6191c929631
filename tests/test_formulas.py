"""Formulas on every engine and in a plain scan make the same pulls."""

import itertools
import math

import numpy as np
import plain
import plain_formula
import pytest
from engine_support import RESERVOIRS, assert_engines_agree, assert_follows, on_engine
from hypothesis import given, settings
from hypothesis import strategies as st
from plain_formula import ANY_RESERVOIR, FORMULAS, UNBOUNDED_OR_FINITE, Undefined, definition
from study_support import assert_same

import manyarms as ma
from manyarms import _core
from manyarms._util.formula_text import parse
from manyarms.simulation.job import Job

UNIFORM, HALF = RESERVOIRS["uniform"], RESERVOIRS["half"]
UCBV = "mean + sqrt(2 * variance * log(t) / pulls) + 3 * log(t) / pulls"
KINDS = {
    "rising": UCBV,
    "rising, with margins": "mean + t ** 0.25 / (4 * pulls) ** 0.75",
    "rising with the arms": "mean + sqrt(log(arms * t) / pulls)",
    "divergence": "kl_upper(mean, log(t / pulls) / pulls)",
    "falling with t": "mean + 30 / sqrt(t * pulls)",
    "falling as arms enter": "mean + sqrt(max(log(t / arms / pulls), 0) / pulls)",
    "either way with t": "mean + (0.4 - mean) * log(t) / pulls + 1 / pulls",
    "not monotone in pulls": "mean + abs(log(pulls / 40)) / sqrt(pulls)",
    "not monotone in the mean": "sqrt(log(t) / pulls) - (mean - 0.3) ** 2",
    "negative": "-1000 + mean + sqrt(log(t) / pulls)",
    "below the mean": "mean - sqrt(variance / pulls)",
    "tied everywhere": "0",
    "tied, and moving": "log(t)",
    "tied at the top": "min(1, mean + sqrt(log(t) / pulls))",
    "infinite": "mean + log(t) / max(pulls - 3, 0)",
    "minus infinity": "log(mean) - log(pulls)",
}
ARRIVALS = st.builds(
    lambda arrivals, held: arrivals | {"held": held},
    st.sampled_from([{"growth": g} for g in (0.25, 0.5, 2 / 3)] + [{"arms": k} for k in (1, 2, 9)]),
    st.sampled_from([False, False, True]),
)


def assert_follows_or_stops(formula, reservoir, horizon, seed=1, **given):
    policy = ma.IndexPolicy(formula, **given)
    supply = reservoir.supply or math.inf
    try:
        assert_follows(
            policy, definition, reservoir, horizon, seed, formula=formula, supply=supply, **given
        )
    except Undefined:
        for run in (ma.simulate, ma.trace):
            with pytest.raises(ValueError, match="the formula gives NaN for arm"):
                run(policy, reservoir, horizon, rng=seed)


@pytest.mark.parametrize("kind", KINDS)
def test_every_pull_of_each_kind_of_formula(kind):
    for name in ("half", "never or always", "ratings", "continuous"):
        assert_follows_or_stops(KINDS[kind], RESERVOIRS[name], 500, growth=0.4)


@pytest.mark.parametrize("kind", KINDS)
def test_every_pull_among_enough_arms_for_duels_to_last(kind):
    """Up to 24 arms, the tournament compares them all in every round."""
    assert_follows_or_stops(KINDS[kind], UNBOUNDED_OR_FINITE["gaussian"], 300, arms=26)


def test_a_waiting_arm_that_draws_level_with_a_later_one_takes_the_lead():
    for seed in range(3):
        formula = "min(1, mean + t / 150) - max(pulls - 4, 0)"
        assert_follows_or_stops(formula, RESERVOIRS["continuous"], 200, seed, arms=40)


@pytest.mark.parametrize(
    "formula",
    [
        "mean * log(t) + 30 / sqrt(pulls)",
        "mean + (2 - variance) * log(t) / 20 + 30 / sqrt(pulls)",
        "100 / sqrt(pulls) - variance",
        "30 / sqrt(pulls) - abs(mean)",
    ],
)
def test_the_bounds_allow_for_negative_means_and_large_variances(formula):
    reservoir = ma.FiniteReservoir([-2, -2.1, -1.9, -2], rewards=ma.Gaussian(3))
    assert_follows_or_stops(formula, reservoir, 3000, arms=4)


@pytest.mark.parametrize("kind", KINDS)
def test_the_engines_agree_on_each_kind_of_formula(kind):
    horizon = (
        20_000 if kind == "tied, and moving" else 150_000
    )  # which compares all arms each round
    for name, options in [
        ("half", {"growth": 0.4}),
        ("uniform", {"arms": 4}),
        ("ratings", {"growth": 0.3, "held": True}),
        ("one row", {"arms": 3}),
    ]:
        assert_engines_agree(ma.IndexPolicy(KINDS[kind], **options), RESERVOIRS[name], horizon)


@settings(max_examples=250)
@given(FORMULAS, ANY_RESERVOIR, ARRIVALS, st.integers(1, 300), st.integers(0, 2**64))
def test_every_pull_of_any_formula(formula, reservoir, given, horizon, seed):
    assert_follows_or_stops(formula, reservoir, horizon, seed, **given)


@settings(max_examples=300)
@given(FORMULAS, ANY_RESERVOIR, ARRIVALS, st.lists(st.integers(1, 20_000), min_size=1, max_size=3))
def test_skipping_changes_nothing_for_any_formula(formula, reservoir, given, rounds):
    """Lockstep reads every reward."""
    policy, horizon = ma.IndexPolicy(formula, **given), max(rounds)
    job = Job.checked(policy, reservoir, horizon, rng=1, checkpoints=rounds, keep_arms=True)
    try:
        expected = on_engine(job, "lockstep", 2)
    except ValueError:
        for engine in ("sweep", "step"):
            with pytest.raises(ValueError, match="the formula gives NaN for arm"):
                on_engine(job, engine, 2)
    else:
        for engine in ("quickest", "sweep", "step"):
            assert_same(on_engine(job, engine, 2), expected)


@pytest.mark.parametrize(
    ("policy", "name", "horizon"),
    [
        (ma.UCB1(arms=10), "half", 10**9),
        (ma.UCB1(arms=2), "uniform", 10**15),
        (ma.MOSS(arms=5), "ratings", 10**11),
        (ma.KLUCB(arms=5), "half", 10**12),
        (ma.IndexPolicy(UCBV, growth=0.3), "half", 10**7),
        (ma.IndexPolicy("mean", arms=5), "always", 10**15),
    ],
    ids=str,
)
def test_the_engines_agree_far_out(policy, name, horizon):
    assert_engines_agree(policy, RESERVOIRS[name], horizon)


def test_the_engines_agree_where_a_tournament_takes_the_sweeps_memory():
    assert_engines_agree(ma.UCBAIR(growth=0.85, exploration="log"), HALF, 500_000)


@pytest.mark.parametrize("name", ["half", "ratings", "continuous"])
def test_a_formula_repeats_the_built_in_policy_that_it_spells(name):
    pairs = [
        (ma.IndexPolicy(UCBV, growth=0.5), ma.UCBAIR(growth=0.5, exploration="log")),
        (ma.IndexPolicy("mean", arms=40), ma.Greedy(arms=40)),
    ]
    for pair in pairs:
        ours, theirs = (ma.simulate(p, RESERVOIRS[name], 10**6, rng=3).regret for p in pair)
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize(
    ("policy", "index"),
    [
        (ma.UCB1(arms=7), lambda m, s, t: m + math.sqrt(2 * math.log(t) / s)),
        (ma.UCB1(arms=7, weight=0.5), lambda m, s, t: m + math.sqrt(math.log(t) / 2 / s)),
        (ma.MOSS(arms=7), lambda m, s, t: m + math.sqrt(max(math.log(900 / 7 / s), 0) / s)),
        (ma.KLUCB(arms=7), lambda m, s, t: _core.kl_upper_bound(m, math.log(t) / s)),
    ],
    ids=["UCB1", "weight", "MOSS", "KLUCB"],
)
def test_the_named_formulas(policy, index):
    def scan(game):
        yield from [None] * 7
        while True:
            yield game.best(lambda arm: index(arm.mean, arm.pulls, game.t))

    assert_follows(policy, scan, RESERVOIRS["continuous"], 900)


def test_vector_instructions_change_nothing():
    for formula in ("mean + exp(-pulls / t) * log(t / pulls) ** 0.3 / sqrt(pulls)", UCBV):
        job = Job.checked(ma.IndexPolicy(formula), HALF, 30_000, rng=1, keep_arms=True)
        vectorised = job.run(range(2))
        _core.use_avx2(False)
        try:
            assert_same(job.run(range(2)), vectorised)
        finally:
            _core.use_avx2(True)


def test_nan_stops_the_run_in_its_round_and_shows_the_arm():
    policy = ma.IndexPolicy("mean + sqrt(100 - pulls) * log(t)", arms=1)
    assert ma.simulate(policy, RESERVOIRS["always"], 101).regret[0, -1] == 0
    state = "arm 0, with mean = 1, variance = 0, pulls = 101, t = 102$"
    with pytest.raises(ValueError, match=state):
        ma.simulate(policy, RESERVOIRS["always"], 1e9, replications=3)


def test_nan_in_a_state_that_the_policy_never_reaches_is_no_error():
    policy = ma.IndexPolicy("sqrt(500 - pulls)", arms=10)
    arms = ma.simulate(policy, HALF, 5000, keep_arms=True).final_arms[0]
    assert arms.pulls.tolist() == [500] * 10


@pytest.mark.parametrize("exponent", ["t", "arms", "(arms + 1)"])
@pytest.mark.parametrize("horizon", [3, 4, 100])
def test_a_power_means_the_same_where_its_exponent_happens_not_to_vary(exponent, horizon):
    with pytest.raises(ValueError, match="NaN for arm 0"):
        ma.simulate(ma.IndexPolicy(f"(mean - 2) ** {exponent}", arms=2), HALF, horizon)
    fixed = ma.IndexPolicy("(mean - 2) ** (c + horizon)", c=1, arms=2)
    assert ma.trace(fixed, HALF, horizon).arm.size == horizon


def test_kl_upper_is_never_below_the_mean():
    rng = np.random.default_rng(1)
    for mean, budget in zip(rng.random(5000), 10 ** rng.uniform(-300, -20, 5000), strict=True):
        assert mean <= _core.kl_upper_bound(mean, budget) < mean + 1e-9
    policy = ma.IndexPolicy("mean + sqrt(kl_upper(mean, exp(-pulls)) - mean)", arms=2)
    assert ma.trace(policy, HALF, 2000, rng=1).arm.size == 2000


def formula_bounds(formula, *state):
    tokens = [1e15 if token == "horizon" else token for token in parse("formula", formula, [])]
    return _core.formula_bounds(tokens, *state)


def path_through(arm, rewards):
    state = plain.Arm(arm)
    for reward in rewards:
        state.add(reward)
        yield state


def stray_of(rewards):
    steps = np.round(np.array(rewards) * plain.GRID) / plain.GRID
    return float(np.abs(np.cumsum(steps - steps.mean())).max()) * (1 + 1e-9) + 1e-12


SIZES = st.integers(0, 15).flatmap(lambda digits: st.integers(0, 10**digits // 4))
REWARDS = st.sampled_from([0, 0.1, 0.5, 1])


@settings(max_examples=600)
@given(
    formula=FORMULAS | st.sampled_from(list(KINDS.values())),
    arm=st.lists(st.tuples(REWARDS, SIZES.map(lambda size: size + 1)), min_size=1, max_size=3),
    rewards=st.lists(REWARDS, min_size=1, max_size=12),
    gaps=st.tuples(SIZES, SIZES),
    with_stray=st.booleans(),
)
def test_the_bounds_hold_in_states_up_to_the_largest_horizon(
    formula, arm, rewards, gaps, with_stray
):
    first = min(sum(times for _, times in arm) + 13 + gaps[0], 10**15)
    last = min(first + gaps[1], 10**15)

    def values(state):
        for t in {first, min(first + 1, last), (first + last) // 2, last}:
            known = {"t": t, "arms": math.isqrt(t - 1) + 1, "horizon": 10**15}
            yield plain_formula.index(formula, state, **known)

    now = list(values(plain.Arm(arm)))
    later = [*itertools.chain(*(list(values(state)) for state in path_through(arm, rewards)))]
    level = -math.inf if np.isnan(later).any() else min(later)
    stray = stray_of(rewards) if with_stray else math.inf
    block = [(reward, 1) for reward in rewards]
    least, most, survives = formula_bounds(formula, first, last, arm, block, stray, level)
    assert not survives
    assert math.isnan(least) or all(least <= value for value in now)
    assert math.isnan(most) or all(value <= most for value in now)


@pytest.mark.parametrize(
    "shape",
    [
        *("1 / {}", "-1 / {}", "1 / -abs({})", "1 / min({}, 0)", "0 / {}", "mean * {} ** 3"),
        *("{} * 1e999", "1e999 - 1 / abs({})", "-1e999 + 1 / abs({})", "1e999 * log(abs({}))"),
        *("-sqrt({})", "-log({})", "log(abs({}) - 1)", "kl_upper({} / 3, 1)", "{0} * ({0} - 2)"),
        *("kl_upper(mean, 0.1 + {} * 2e-17)", "kl_upper(mean, 1e-9 + {} * 3e-25)"),
        *("kl_upper(mean + {} * 6e-17, 0.3)", "exp(0.3465735902799726 + {} * 6e-17)"),
    ],
)
def test_the_bounds_hold_across_zeros_infinities_and_last_digits(shape):
    """Every short stretch of rounds, and of pulls, around the place where the argument is 0."""
    arm = [(0, 20), (1, 13)]
    over_rounds, over_pulls = shape.format("(t - 40)"), shape.format("(pulls - 40)")
    for first, last in itertools.combinations_with_replacement(range(35, 46), 2):
        rounds = range(first, last + 1)
        values = np.array([plain_formula.index(over_rounds, plain.Arm(arm), t=t) for t in rounds])
        bounds = formula_bounds(over_rounds, first, last, arm, [(1, 1)], math.inf, 0)[:2]
        if np.isnan(values).any():
            assert np.isnan(bounds).all()
        elif first == last:
            assert bounds == (values[0], values[0])
        else:
            assert not (values < bounds[0]).any()
            assert not (values > bounds[1]).any()

        start, block = [(1, first - 1)], [(1, len(rounds))]
        states = path_through(start, [1] * len(rounds))
        lowest = np.min([plain_formula.index(over_pulls, state) for state in states])
        level = np.fmax(lowest, -math.inf)
        assert not formula_bounds(over_pulls, 99, 99, start, block, math.inf, level)[2]


@pytest.mark.parametrize("pulls", [10**4, 10**9, 10**15 - 10**7])
def test_the_bounds_are_not_idle(pulls):
    arm, block = [(0, pulls // 2), (1, pulls // 2)], [(0, 500), (1, 500)]
    for formula in (UCBV, ma.KLUCB.formula, KINDS["negative"]):
        value = plain_formula.index(formula, plain.Arm(arm), t=10**15)
        for stray, room in [(math.inf, 400), (10, 150)]:
            level = value - abs(value) * 1e-13 - room / pulls
            assert formula_bounds(formula, 10**15, 10**15, arm, block, stray, level)[2]


@pytest.mark.parametrize("pulls", [10**3, 10**9, 10**15 - 10**7])
def test_a_block_that_strays_little_never_hides_a_fall_to_the_level(pulls):
    rng = np.random.default_rng(pulls)
    for _ in range(30):
        ones = int(rng.binomial(pulls, rng.random()))
        arm, e = [(0, pulls - ones), (1, ones)], rng.choice([0, 11.7])
        rewards = (rng.random(300) < rng.random()).astype(float).tolist()
        lowest = min(plain.ucbv_index(state, e) for state in path_through(arm, rewards))
        block, stray = [(reward, 1) for reward in rewards], stray_of(rewards)
        assert not _core.ucbv_survives(e, lowest, arm, block, stray)
        assert _core.ucbv_survives(e, lowest - 1e-13 - (2 * stray + 30) / pulls, arm, block, stray)


@pytest.mark.parametrize("size", [2**10, 2**11, 2**14, 2**20])
def test_no_order_that_the_sampler_can_deal_strays_past_its_bound(size):
    """Each split is as uneven as the sampler could accept, and all pull the same way."""
    from scipy import stats

    def furthest(n):
        if n <= 256:
            return min(n // 4, 64)
        chances = stats.hypergeom(n, n // 2, n // 2).logpmf(n // 4 + np.arange(4 * math.isqrt(n)))
        return max(int((chances - chances[0] >= -106 * math.log(2)).sum()) - 1, 64)

    place, stray = np.arange(size), np.zeros(size)
    for n in (2**power for power in range(8, size.bit_length())):
        stray += furthest(n) * (1 - np.abs(2 * (place % n) / n - 1)) if n > 256 else 64
    assert _core.most_stray(size) / 2 < stray.max() <= _core.most_stray(size)


def test_the_logarithm_never_falls_where_its_reduction_changes():
    for exponent in range(-1021, 1024):
        edge = math.ldexp(math.sqrt(0.5), exponent)
        values = [_core.ln(edge + step * math.ulp(edge)) for step in range(-2, 3)]
        assert values == sorted(values)
