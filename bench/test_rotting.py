"""Rotting arms on one core."""

import baselines
import pytest
from baselines import peak_memory, timed

import manyarms as ma

UCB_TP = ma.IndexPolicy(
    "mean - rho * (pulls + 1) / 2 + sqrt(8 * log(horizon) / pulls)",
    new_arm="1 - rho ** (1 / 3)",
    rho=1e-3,
)


@pytest.mark.parametrize(
    ("decay", "target", "regret"),
    [("0.001", 30, (4e5, 7e5)), ("1 / (t * log(horizon))", 60, (2e5, 6e5))],
)
def test_ucb_tp(report, decay, target, regret):
    arms = ma.RottingReservoir(ma.PowerReservoir(1, rewards=ma.Gaussian(1)), decay)
    options = {"replications": 10, "rng": 1, "threads": 1}
    runs = [timed(ma.simulate, UCB_TP, arms, 1e6, **options) for _ in range(5)]
    assert regret[0] < runs[0][0].regret[:, -1].mean() < regret[1]
    ours = min(seconds for _, seconds in runs) / 1e7
    ratio = ours / min(baselines.floor() for _ in range(3))
    report(
        f"UCB-TP, decay {decay}, n = 10⁶: {ours * 1e9:.3g} ns a pull, {ratio:.3g} × the floor "
        f"(target: {target})"
    )
    assert ratio <= target


@pytest.mark.parametrize("exploration", ["held", "log"])
@pytest.mark.parametrize("decay", ["0.01", "1 / t"])
@pytest.mark.parametrize("law", ["Bernoulli", "Gaussian"])
def test_the_memory_of_a_million_arms(report, law, decay, exploration):
    arms = f"ma.RottingReservoir(ma.PowerReservoir(1, rewards=ma.{law}()), {decay!r})"
    set_up = f"import manyarms as ma; r = {arms}; ma.trace(ma.IMOSS(), r, 9)"
    policy = f"ma.UCBAIR(growth=6 / 7, exploration={exploration!r})"
    before, after = peak_memory(set_up, f"ma.simulate({policy}, r, 1e7, rng=1)")
    each, stated = (after - before) / 1e6, eval(arms).bytes_per_arm
    report(f"{exploration}, {law}, decay {decay}: {each:.0f} bytes an arm (stated: {stated})")
    assert each <= stated
