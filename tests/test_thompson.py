"""Thompson sampling follows its law, though it draws few of the samples."""

import pickle

import numpy as np
import pytest
from engine_support import RESERVOIRS
from live_support import play
from scipy import stats
from study_support import assert_same

import manyarms as ma
from manyarms import _core


def chances_of_winning(posteriors):
    """The integral of each density times the others' distribution functions."""
    shares = np.linspace(1e-9, 1 - 1e-9, 400)
    edges = np.unique([posterior.ppf(shares) for posterior in posteriors])
    below = np.array([posterior.cdf(edges) for posterior in posteriors]) + 1e-300
    middle = (below[:, 1:] + below[:, :-1]) / 2
    chances = (np.diff(below) * np.exp(np.log(middle).sum(axis=0) - np.log(middle))).sum(axis=1)
    return chances / chances.sum()


def fits(counts, chances):
    """The chi-squared test, with the rare arms pooled."""
    expected = chances * counts.sum()
    cells = np.where(expected < 10, np.argmin(expected), np.arange(len(counts)))
    seen, expected = np.bincount(cells, counts), np.bincount(cells, expected)
    return stats.chisquare(seen[expected > 0], expected[expected > 0]).pvalue > 1e-4


RECORDS = {
    "a few pulls each": [(s, s + f) for s in range(4) for f in range(4) if s + f] * 4,
    "a leader and long shots": [(800, 1000), (39, 50), (3, 4), *[(0, 1), (1, 3), (5, 10)] * 15],
    "close rivals": [(500 - k, 1000) for k in range(0, 80, 2)],
    "rare successes": [(k % 4, 1000 + 100 * k) for k in range(40)],
    "rare failures": [(1000 + 50 * k - k % 4, 1000 + 50 * k) for k in range(40)],
    "huge counts": [(10**12 - k * 10**5, 2 * 10**12) for k in range(40)],
}


@pytest.mark.parametrize("sd", [None, 0.4])
@pytest.mark.parametrize("name", RECORDS)
def test_each_arm_is_chosen_as_often_as_its_sample_is_the_largest(name, sd):
    records = RECORDS[name]
    bandit = ma.Bandit(ma.Thompson(arms=len(records), sd=sd), reward_range=(0, 1), rng=1)
    for arm, (successes, trials) in enumerate(records):
        bandit.record(arm, successes=successes, trials=trials)
    counts = np.bincount([trial.candidate for trial in bandit.ask(30_000)], minlength=len(records))
    if name == "huge counts":  # where SciPy's Beta is slow, and the two laws agree
        sd = sd or 0.5
    posteriors = [
        stats.norm(s / n, sd / n**0.5) if sd else stats.beta(1 + s, 1 + n - s) for s, n in records
    ]
    assert fits(counts, chances_of_winning(posteriors))


def plain_pulls(means, horizon, replications, sd):
    """Every arm is sampled in every round, for all the replications at once."""
    rng, rows = np.random.default_rng(1), np.arange(replications)
    pulls, sums = np.zeros((2, replications, len(means)))
    for t in range(horizon):
        if sd and t < len(means):
            arm = np.full(replications, t)
        elif sd:
            arm = rng.normal(sums / pulls, sd / np.sqrt(pulls)).argmax(axis=1)
        else:
            arm = rng.beta(1 + sums, 1 + pulls - sums).argmax(axis=1)
        mean = np.take(means, arm)
        pulls[rows, arm] += 1
        sums[rows, arm] += rng.normal(mean, sd) if sd else rng.random(replications) < mean
    return pulls


@pytest.mark.parametrize(
    ("means", "horizon", "sd"),
    [
        ([0.2, 0.9, 0.5, 0.6, 0.1], 2000, None),
        ([0.2, 0.9, 0.5, 0.6, 0.1], 2000, 0.3),
        ([0.02, 0.95], 5000, None),  # it leaves lockstep part way
        ([0.5, 0.48, 0.5], 1500, 1),
        (np.linspace(0, 1, 30), 20, None),  # the order of the list must not matter
        (np.linspace(0, 1, 150), 200, None),  # too many arms for lockstep
    ],
    ids=range(6),
)
def test_the_pulls_have_the_law_of_the_plain_version(means, horizon, sd):
    reservoir = ma.FiniteReservoir(means, rewards=ma.Gaussian(sd) if sd else None)
    result = ma.simulate(
        ma.Thompson(), reservoir, horizon, replications=1000, rng=1, keep_arms=True
    )
    ours = np.array([arms.pulls for arms in result.final_arms])
    assert stats.ttest_ind(ours, plain_pulls(means, horizon, 1000, sd)).pvalue.min() > 5e-3 / len(
        means
    )


@pytest.mark.parametrize("sd", [None, 0.7])
def test_in_lockstep_each_round_has_the_law_of_its_posteriors(sd):
    """After three rounds, the fourth arm pulled in each state that many runs reach."""
    law = ma.CustomRewards(lambda u, m: m, (0, 1)) if sd else ma.Bernoulli()
    job = ma.Thompson(sd=sd), ma.FiniteReservoir([1, 0, 0], rewards=law)
    options = {"replications": 3000 if sd else 40_000, "rng": 1, "keep_arms": True}
    before, after = (
        np.array([arms.pulls for arms in ma.simulate(*job, n, **options).final_arms])
        for n in (3, 4)
    )
    states, counts = np.unique(before, axis=0, return_counts=True)
    assert counts.max() > 1000
    for state in states[counts > 1000]:
        sums = state * [1, 0, 0]
        posteriors = [
            stats.norm(s / n, sd / n**0.5) if sd else stats.beta(1 + s, 1 + n - s)
            for s, n in zip(sums, state, strict=True)
        ]
        chosen = (after - before)[(before == state).all(axis=1)].sum(axis=0)
        assert fits(chosen, chances_of_winning(posteriors))


def test_its_generator_in_lockstep_is_numpys_sfc64():
    theirs = np.random.SFC64(1)
    state = theirs.state["state"]["state"].tolist()
    assert _core.sfc(state, 100) == theirs.random_raw(100).tolist()


def test_untried_arms_of_a_pool_are_sampled_from_the_prior():
    """The figures are those of a plain version. Pulling every arm first gives 124 and 188."""
    pool = ma.FiniteReservoir(ma.PowerReservoir(1), size=250)
    options = {"replications": 400, "rng": 1, "checkpoints": [250], "keep_arms": True}
    result = ma.simulate(ma.Thompson(), pool, 500, **options)
    np.testing.assert_allclose(result.regret.mean(axis=0), [104.0, 171.3], rtol=0.025)
    arms = result.final_arms[0]
    assert result.arms[0, -1] == np.count_nonzero(arms.pulls) < len(arms.pulls) == 250
    np.testing.assert_array_equal(np.isnan(arms.observed_means), arms.pulls == 0)


def test_untried_arms_are_saved_and_loaded(tmp_path):
    result = ma.simulate(ma.Thompson(arms=50), ma.PowerReservoir(1), 9, rng=1, keep_arms=True)
    result.save(tmp_path / "few.npz")
    assert_same(ma.load(tmp_path / "few.npz"), result)


def test_a_live_search_samples_the_candidates_to_come_from_the_prior():
    """The one arm so far has a posterior of Beta(10, 2), and five have still to be drawn."""
    new = 0
    for seed in range(1500):
        bandit = ma.Bandit(ma.Thompson(arms=6), candidates=range(1, 100), rng=seed)
        bandit.record(0, successes=9, trials=10)
        new += bandit.ask().new
    assert stats.binomtest(new, 1500, 1 - stats.beta(10, 2).moment(5)).pvalue > 1e-3


@pytest.mark.parametrize("means", [[1, 0.5], [1, 0], [0.999999, 0.5]], ids=str)
def test_a_leader_that_hardly_ever_fails_reaches_the_largest_horizon(means):
    result = ma.simulate(ma.Thompson(), ma.FiniteReservoir(means), 1e15, replications=5, rng=1)
    assert result.regret.max() < 30


def test_a_rival_gets_its_share_while_the_leaders_rounds_are_skipped():
    """The rival's pulls, less the sum of its chances in each round, have a mean of zero."""
    reservoir = ma.FiniteReservoir([1.0, 0.0], rewards=ma.Gaussian(1))
    excess = variance = 0
    for replication in range(150):
        run = ma.trace(ma.Thompson(), reservoir, 20_000, rng=1, replication=replication)
        rival = run.arm == 1
        pulls = [np.cumsum(mask)[1:-1] for mask in (~rival, rival)]
        sums = [np.cumsum(run.reward * mask)[1:-1] for mask in (~rival, rival)]
        gap = sums[1] / pulls[1] - sums[0] / pulls[0]
        chance = stats.norm.cdf(gap / np.sqrt(1 / pulls[0] + 1 / pulls[1]))[500:]
        excess += rival[502:].sum() - chance.sum()
        variance += (chance * (1 - chance)).sum()
    assert variance > 500
    assert abs(excess) < 3.5 * variance**0.5


@pytest.mark.parametrize("rewards", [ma.Bernoulli(), ma.Gaussian(0.5), ma.Beta(2)], ids=repr)
def test_checkpoints_do_not_change_the_rounds_that_are_skipped(rewards):
    reservoir = ma.FiniteReservoir([0.3, 0.7, 0.62, 0.5], rewards=rewards)
    sparse, dense = (
        ma.simulate(
            ma.Thompson(), reservoir, 1e5, replications=3, rng=1, checkpoints=times, keep_arms=True
        )
        for times in (1, range(1, 100_001, 7))
    )
    np.testing.assert_array_equal(sparse.regret[:, -1], dense.regret[:, -1])


def test_regret_grows_at_the_rate_of_lai_and_robbins_up_to_the_largest_horizon():
    two = ma.FiniteReservoir([0.6, 0.4])
    result = ma.simulate(ma.Thompson(), two, 1e15, replications=40, rng=1, checkpoints=[1e6])
    rate = 0.2 / stats.entropy([0.4, 0.6], [0.6, 0.4])
    assert np.diff(result.regret).mean() == pytest.approx(rate * np.log(1e9), rel=0.15)


@pytest.mark.parametrize("name", RESERVOIRS)
def test_arms_enter_by_the_rule_on_any_bounded_rewards(name):
    run = ma.trace(ma.Thompson(), RESERVOIRS[name], 3000, rng=1)
    assert np.unique(run.arm, return_index=True)[1].tolist() == [k * k for k in range(55)]


def test_its_defaults_come_from_the_reservoir():
    pool = ma.FiniteReservoir(ma.PowerReservoir(1, rewards=ma.Gaussian(2)), size=7)
    result = ma.simulate(ma.Thompson(), pool, 100, rng=1)
    assert result.policy == ma.Thompson(arms=7, sd=2)
    assert_same(result, ma.simulate(ma.Thompson(arms=50), pool, 100, rng=1))
    with pytest.raises(ValueError, match="not both"):
        ma.Thompson(arms=3, growth=0.5)


@pytest.mark.parametrize("sd", [None, 0.5])
def test_a_restored_search_goes_on_as_if_it_had_not_stopped(sd):
    whole = ma.Bandit(ma.Thompson(sd=sd), rng=3)
    assert play(whole, 600) != play(ma.Bandit(ma.Thompson(sd=sd), rng=4), 600)
    restored = pickle.loads(pickle.dumps(whole))
    assert play(restored, 600, seed=1) == play(whole, 600, seed=1)


def test_a_stored_search_keeps_its_random_numbers(tmp_path):
    whole = ma.Bandit(ma.Thompson(arms=5), candidates=range(5), rng=3)
    path = tmp_path / "search.db"
    with ma.Bandit(ma.Thompson(arms=5), candidates=range(5), rng=3, storage=path) as first:
        assert [t.arm for t in first.ask(30)] == [t.arm for t in whole.ask(30)]
    assert [t.arm for t in ma.Bandit(storage=path).ask(30)] == [t.arm for t in whole.ask(30)]


@pytest.mark.parametrize("sd", [None, 0.5])
def test_it_runs_live_before_any_result_and_leaves_retired_arms_alone(sd):
    bandit = ma.Bandit(ma.Thompson(arms=3, sd=sd), candidates=["a", "b", "c"], rng=1)
    trials = [bandit.ask() for _ in range(30)]
    assert min(np.bincount([trial.arm for trial in trials])) >= 4
    for trial in trials:
        bandit.tell(trial, trial.arm == 1)
    assert play(bandit, 1) == [1]
    bandit.retire(1)
    assert set(play(bandit, 100)) == {0, 2}
