"""Rewards from a user's quantile function: their law, their true means and their errors."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import integrate, special, stats
from tape_support import UNLIKELY, assert_fits, assert_tails_fit, assert_unrelated, read

import manyarms as ma


def clipped(u, m):
    return np.clip(m + special.ndtri(u), 0, 1)


def clipped_mean(m):
    def above(x):
        return stats.norm.pdf(x) + x * stats.norm.cdf(x)

    return above(m) - above(m - 1)


def truncated(u, m):
    return stats.truncnorm.ppf(u, -m / 0.3, (1 - m) / 0.3, m, 0.3)


def pareto(u, m):
    return m * (1 - u) ** (-1 / 2.5)


def logistic(u, m):
    return m + special.logit(u)


def bump(m, width, at=0.155):
    return np.exp(-(((m - at) / width) ** 2))


def power(ppf, reward_range=None, best_mean=1):
    return ma.PowerReservoir(1, best_mean, ma.CustomRewards(ppf, reward_range))


@pytest.mark.parametrize(
    ("ppf", "reward_range", "law"),
    [
        (logistic, None, stats.logistic(0.4)),
        (pareto, None, stats.pareto(2.5, scale=0.4)),
        (truncated, (0, 1), stats.truncnorm(-4 / 3, 2, 0.4, 0.3)),
        (lambda u, m: 100 * m * u - 7, (-10, 50), stats.uniform(-7, 40)),
    ],
)
def test_rewards_follow_the_law(ppf, reward_range, law):
    reservoir = ma.FiniteReservoir([0.4], rewards=ma.CustomRewards(ppf, reward_range))
    rewards = reservoir.in_own_units(read(reservoir, 200_000))
    assert reservoir.best_mean == pytest.approx(law.mean(), abs=1e-8)
    assert_fits(rewards, law)
    assert_tails_fit(rewards, law)
    assert_unrelated(stats.rankdata(rewards[1:]), stats.rankdata(rewards[:-1]))


def test_stretches_have_the_right_sums_however_they_are_reached():
    reservoir = ma.FiniteReservoir([0.4], rewards=ma.CustomRewards(logistic))
    singly = read(reservoir, 777_005)[5:]
    sums = read(reservoir, 1000, 5, stride=777)
    np.testing.assert_array_equal(singly.reshape(1000, 777).sum(1), sums)
    law = stats.norm(0.4 * 777, np.pi * np.sqrt(777 / 3))
    assert stats.kstest(sums, law.cdf).pvalue > UNLIKELY


@pytest.mark.parametrize(
    ("ppf", "reward_range", "top", "mean"),
    [
        (clipped, (0, 1), 1, clipped_mean),
        (truncated, (0, 1), 1, lambda m: stats.truncnorm.mean(-m / 0.3, (1 - m) / 0.3, m, 0.3)),
        (pareto, None, 1, lambda m: m * 5 / 3),
        (lambda u, m: np.exp(m + special.ndtri(u)), None, 2, lambda m: np.exp(m + 0.5)),
        (lambda u, m: 1.0 * (u < m * m), (0, 1), 1, np.square),
        (lambda u, m: np.floor(m + u) ** 2, (0, 25), 4, lambda m: m * m + m % 1 * (1 - m % 1)),
        (lambda u, m: np.floor(3 * m) + u, None, 0.9, lambda m: np.floor(3 * m) + 0.5),
        (lambda u, m: np.sqrt(m) + 0 * u, (0, 1), 1, np.sqrt),
    ],
)
def test_regret_uses_the_true_means(ppf, reward_range, top, mean):
    reservoir = power(ppf, reward_range, top)
    policy = ma.UCBV(arms=500)
    drawn = ma.trace(policy, ma.PowerReservoir(1, top, ma.Gaussian()), 500, rng=1).means
    result = ma.simulate(policy, reservoir, 2000, rng=1, keep_arms=True)
    arms = result.final_arms[0]
    assert reservoir.best_mean == pytest.approx(mean(top), rel=1e-7)
    np.testing.assert_allclose(arms.means, mean(drawn), atol=2e-8 * mean(top))
    assert result.regret[0, -1] == pytest.approx(arms.pulls @ (mean(top) - mean(drawn)), rel=1e-6)


@pytest.mark.parametrize(
    ("ppf", "reward_range"),
    [
        (lambda u, m: m + stats.t.ppf(u, 3), None),
        (lambda u, m: 1.0 * (u < m), (0, 1)),
        (lambda u, m: stats.beta.ppf(u, 5 * m, 5 * (1 - m)), (0, 1)),
    ],
)
def test_a_law_that_keeps_the_mean_keeps_it_exactly(ppf, reward_range):
    ours, plain = power(ppf, reward_range), ma.PowerReservoir(1)
    assert (ours.best_mean, ours.tail_constant) == (1, 1)
    means = [ma.trace(ma.UCBV(arms=50), each, 50, rng=1).means for each in (ours, plain)]
    np.testing.assert_array_equal(*means)


@pytest.mark.parametrize(
    ("ppf", "mean"),
    [
        (lambda u, m: m + (1 - u) ** (-1 / 2), 2.5),
        (lambda u, m: m + np.minimum((1 - u) ** (-1 / 1.2), 1e6), 6.5 - 5 * 1e6**-0.2),
        (lambda u, m: 2 * m + stats.t.ppf(u, 2), 1),
    ],
)
def test_the_heaviest_tails_that_are_taken_have_accurate_means(ppf, mean):
    size = abs(ppf(np.array([0.99]), 0.5)[0])
    assert power(ppf, best_mean=0.5).best_mean == pytest.approx(mean, abs=5e-9 * size)


def test_a_bump_too_narrow_to_be_found_beforehand_stops_the_run_that_draws_it():
    drawn = ma.trace(ma.UCBV(arms=9), ma.PowerReservoir(1), 9, rng=1).means[4]
    reservoir = power(lambda u, m: m + bump(m, 1e-9, drawn) + special.ndtri(u))
    assert ma.simulate(ma.UCBV(arms=9), reservoir, 9, rng=2).arms[0, -1] == 9
    with pytest.raises(ValueError, match=f"is {1 + drawn:.4f}"[:-1]):
        ma.simulate(ma.UCBV(arms=9), reservoir, 9, rng=1)


def test_a_distribution_may_be_a_single_point():
    point = SimpleNamespace(ppf=lambda u: 0 * u + 0.3)
    reservoir = ma.DistributionReservoir(point, rewards=ma.CustomRewards(clipped))
    assert ma.trace(ma.UCBV(arms=2), reservoir, 2).means == pytest.approx(clipped_mean(0.3))


def test_a_list_may_be_in_any_order_of_its_true_means():
    waits = ma.CustomRewards(lambda u, rate: -np.log1p(-u) / rate)
    reservoir = ma.FiniteReservoir([4, 1, 2], rewards=waits)
    np.testing.assert_allclose(reservoir.means, [0.25, 1, 0.5], atol=1e-9)
    np.testing.assert_array_equal(ma.trace(ma.UCBV(), reservoir, 9).means, reservoir.means)


def test_the_lower_bound_uses_the_true_means():
    doubled = power(lambda u, m: 2 * m + u, (0, 4))
    plain = ma.lower_bound(ma.PowerReservoir(1), 1e6)
    assert ma.lower_bound(doubled, 1e6) == pytest.approx(2 * plain, rel=1e-5)
    share = power(clipped, (0, 1)).share_within(np.array([0.1]))[0]
    gap = integrate.quad(lambda m: stats.norm.cdf(m) - stats.norm.cdf(m - 1), 1 - share, 1)[0]
    assert gap == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("policy", "horizon"),
    [
        (ma.UCBAIR(), 10**6),
        (ma.UCBAIR(exploration="log"), 10**6),
        (ma.UCBV(arms=100_000), 10**6),
        (ma.UCBV(arms=2), 10**6),
        (ma.BracketedHalving(), 10**6),
    ],
    ids=str,
)
def test_the_function_is_called_on_large_arrays(policy, horizon):
    sizes = []
    reservoir = power(lambda u, m: sizes.append(len(u)) or m + u - 0.5)
    sizes.clear()
    ma.simulate(policy, reservoir, horizon, rng=1)
    assert len(sizes) < horizon / 250
    assert horizon <= sum(sizes) < 4 * horizon + 1024 * len(sizes)  # no call draws fewer than that


@pytest.mark.parametrize(
    ("ppf", "reward_range", "message"),
    [
        (lambda u, m: m + stats.cauchy.ppf(u), None, "no finite mean"),
        (lambda u, m: m + 1e-6 * stats.cauchy.ppf(u), None, "no finite mean"),
        (lambda u, m: m + (1 - u) ** (-1 / 1.2), None, "too heavy.*truncate it"),
        (lambda u, m: m - u ** (-1 / 1.8), None, "too heavy"),
        (lambda u, m: m + bump(m, 0.002) + special.ndtri(u), None, "is 1.15.* lead to 0.15"),
        (lambda u, m: clipped(u, m + bump(m, 0.002)), (0, 1), "no narrow bump"),
        (lambda u, m: m + 1e-6 * bump(m, 0.002) + u, None, "no narrow bump"),
        (lambda u, m: 1.0 * (u < m + bump(m, 0.002) / 2), (0, 1), "no narrow bump"),
        (lambda u, m: m - u**-1.5, None, "no finite mean"),
        (lambda u, m: np.where(u > 0.9, np.nan, m), None, "is nan, but rewards must be finite"),
        (lambda u, m: np.where(u > 0.9, np.inf, m), (0, 1), "is inf, but rewards must be finite"),
        (lambda u, m: m + u, (0, 1), "between 0 and 1, the reward_range"),
        (lambda u, m: 1e9 * (m + u), None, "scale them down"),
        (lambda u, m: 1e-10 * (m + special.ndtri(u)), None, "lost in rounding.*scale them up"),
        (lambda u, m: 1e-10 * (m + stats.t.ppf(u, 3)), None, "lost in rounding"),
        (lambda u, m: 5 + 1e-10 * (m + u), None, "lost in rounding"),
        (lambda u, m: 1e-10 * (u < 1e-4 * m), None, "lost in rounding"),
        (lambda u, m: 1e-10 * m * u, (0, 1), "lost in rounding"),
        (lambda u, m: 0.5, None, "one reward for each item"),
        (lambda u, m: max(u, m), None, "failed on two arrays"),
        (lambda u: u, None, "failed on two arrays"),
        (lambda u, m: np.random.default_rng().normal(m), None, "no random numbers"),
        (lambda u, m: u - m, None, "must not fall as m rises"),
        (stats.norm(), None, "must be a function"),
        (clipped, (1, 0), "reward_range"),
    ],
)
def test_a_bad_law_is_refused_before_any_run(ppf, reward_range, message):
    with pytest.raises((TypeError, ValueError), match=message):
        power(ppf, reward_range)


def test_tiny_rewards_need_a_range_that_fits_them():
    def regret(unit, reward_range):
        law = ma.CustomRewards(lambda u, m: unit * (m + u), reward_range)
        return ma.simulate(
            ma.UCBV(), ma.FiniteReservoir([0.2, 0.7], rewards=law), 999, rng=1
        ).regret

    with pytest.raises(ValueError, match="lost in rounding"):
        regret(1e-10, None)
    np.testing.assert_allclose(regret(1e-10, (0, 2e-10)), 1e-10 * regret(1, (0, 2)), rtol=1e-6)


def test_rewards_stay_the_same_when_too_many_arms_share_the_buffers():
    alike = ma.FiniteReservoir([0.5] * 3000, rewards=ma.CustomRewards(lambda u, m: u, (0, 1)))
    arms = ma.simulate(ma.UCBV(), alike, 1.5e7, rng=1, keep_arms=True).final_arms[0]
    for arm in (0, 1234, 2999):
        pulls = int(arms.pulls[arm])
        assert read(alike, 1, stride=pulls, arm=arm)[0] / pulls == arms.observed_means[arm]


@pytest.mark.parametrize("threads", [1, 2])
def test_a_fault_that_only_a_run_meets_stops_it(threads):
    reservoir = power(lambda u, m: np.where(abs(u - 0.3141) < 1e-4, np.nan, m + u - 0.5))
    with pytest.raises(ValueError, match=r"ppf\(0\.314\d*, [\d.]+\) is nan"):
        ma.simulate(ma.UCBAIR(), reservoir, 1e5, replications=2, threads=threads, rng=1)


@pytest.mark.parametrize("exploration", ["held", "log"])
def test_a_function_that_changes_its_answers_during_a_run_is_an_error(exploration):
    shifts = [itertools.repeat(0)]
    law = ma.CustomRewards(
        lambda u, m: np.clip(m + u - 0.5 - next(shifts[0]), 0, 1), reward_range=(0, 1)
    )
    reservoir = ma.FiniteReservoir([0.5, 0.49, 0.48], rewards=law)
    shifts[0] = itertools.cycle([0, 0, 0, 0.4, 0.4, 0.4])
    with pytest.raises(ValueError, match="rewards changed when they were drawn again"):
        ma.simulate(
            ma.UCBV(exploration=exploration), reservoir, 3e6, replications=20, rng=0, threads=1
        )


def test_a_function_may_overwrite_its_arguments():
    def in_place(u, m):
        m += u - 0.5
        u[:] = 0
        return m

    runs = [
        ma.trace(ma.UCBAIR(), power(f), 500, rng=1) for f in (in_place, lambda u, m: m + (u - 0.5))
    ]
    np.testing.assert_array_equal(runs[0].reward, runs[1].reward)


def test_laws_of_one_name_have_different_descriptions():
    first, second = (power(lambda u, m, sd=sd: m + sd * special.ndtri(u)) for sd in (1, 2))
    assert first.describe() != second.describe()


@pytest.mark.parametrize(
    "dist", [stats.truncnorm(-0.1 / 0.15, 0.9 / 0.15, 0.1, 0.15), stats.truncnorm(-7, 3, 0.7, 0.1)]
)
def test_a_distribution_may_pass_its_ends_by_rounding(dist):
    means = ma.trace(ma.UCBV(arms=2000), ma.DistributionReservoir(dist), 2000, rng=1).means
    assert stats.kstest(means, dist.cdf).pvalue > UNLIKELY


@pytest.mark.skipif(not hasattr(stats, "truncate"), reason="needs SciPy 1.15")
def test_a_distribution_may_be_one_of_scipys_new_ones():
    new = ma.DistributionReservoir(stats.truncate(stats.Normal(mu=0.1, sigma=0.15), 0, 1))
    old = ma.DistributionReservoir(stats.truncnorm(-0.1 / 0.15, 0.9 / 0.15, 0.1, 0.15))
    means = [ma.trace(ma.UCBV(arms=99), each, 99, rng=1).means for each in (new, old)]
    np.testing.assert_allclose(*means, atol=1e-9)
    assert "Normal(mu=0.1, sigma=0.15)" in repr(new)


def test_a_rare_payout_with_a_finite_variance_has_its_mean():
    law = ma.CustomRewards(lambda u, m: np.where(u > 0.995, 100 * m * (200 * (1 - u)) ** -0.4, 0))
    assert ma.PowerReservoir(1, rewards=law).best_mean == pytest.approx(0.5 / 0.6, abs=2e-8)
