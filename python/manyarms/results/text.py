"""Results as short tables for a terminal."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from manyarms._util.formula_text import names_in
from manyarms._util.text import aligned, counted, printable
from manyarms.results.intervals import ENOUGH_REPLICATIONS, moments
from manyarms.results.metrics import METRICS, Metric
from manyarms.tables.summary import reading_facts

if TYPE_CHECKING:
    from manyarms.results.result import Comparison, Result

_ROWS = 6


def policy_name(result: "Result") -> str:
    return str(result.metadata["policy"].get("name", "policy"))


def reservoir_name(reservoir: Mapping[str, Any]) -> str:
    """A few words for a reservoir's description."""
    words = [_fresh_name(reservoir)]
    for key, value in reservoir.get("rotting", {}).items():
        if value is not None:
            words.append(f"{key}={value}" if isinstance(value, str) else f"{key}={value:g}")
    return ", ".join(words)


def _fresh_name(reservoir: Mapping[str, Any]) -> str:
    if reservoir["kind"] == "table":
        return str(reservoir["source"].get("file") or "table")
    if reservoir["kind"] == "power":
        return f"power tail, beta {reservoir['beta']:g}, best mean {reservoir['best_mean']:.7g}"
    if reservoir["kind"] == "finite":
        source = f" from {reservoir_name(reservoir['of'])}" if "of" in reservoir else ""
        return counted(reservoir["size"], "arm") + source
    return str(reservoir.get("name", reservoir["kind"]))


def rewards_name(reservoir: Mapping[str, Any]) -> list[str]:
    """A few words for its reward law, in a list that is empty for a table, which has none."""
    if not (rewards := reservoir.get("of", reservoir).get("rewards")):
        return []
    numbers = [f"{key} {x:g}" for key, x in rewards.items() if isinstance(x, int | float)]
    if isinstance(sds := rewards.get("sd"), list):
        numbers = [f"sd {min(sds):g} to {max(sds):g}"]
    spread = f" of {' and '.join(numbers)}" if numbers else ""
    return [f"{rewards['kind'].title()} rewards{spread}"]


def decay_uses_horizon(result: "Result") -> bool:
    decay = result.metadata["reservoir"].get("rotting", {}).get("decay", "")
    return "horizon" in names_in(str(decay))


def of_result(result: "Result") -> str:
    """What ran, and the means at a few checkpoints that end with the horizon."""
    last = len(result.times) - 1
    shown = np.arange(last, -1, -math.ceil((last + 1) / _ROWS))[::-1]
    rounds = [f"{time:,}" for time in result.times[shown]]
    means = _means([(result, checkpoint) for checkpoint in shown])
    columns = {"horizon" if result.across_horizons else "round": rounds, **means}
    lines = [f"policy     {_policy(result)}", *_what_ran(result), "", *aligned(columns, str.rjust)]
    if not result.columns_are_runs and len(shown) > 1:
        cause = "The decay uses" if decay_uses_horizon(result) else "The policy was told"
        lines += ["", f"{cause} the horizon, so an earlier row is not a shorter run."]
    return "\n".join(map(printable, lines + _stops("the policy", result)))


def of_comparison(results: Mapping[str, "Result"]) -> str:
    """What ran, and each policy at the horizon."""
    (baseline, first), *others = results.items()
    names = list(map(printable, results))
    columns = {"policy": names, **_means([(result, -1) for result in results.values()])}
    lines = [*_what_ran(first), "", *aligned(columns, str.ljust)]
    if others:
        gaps = [each.regret[:, -1] - first.regret[:, -1] for _, each in others]
        columns = {"policy": names[1:], **_with_interval("difference", gaps)}
        lines += ["", f"Regret less that of {baseline}, on the same arms and rewards:"]
        lines += aligned(columns, str.ljust)
    for name, result in results.items():
        lines += _stops(name, result)
    return "\n".join(map(printable, lines))


def with_metrics(outcome: "Result | Comparison", metrics: Mapping[str, Metric]) -> str:
    """Its usual table, then one for each of these metrics at the horizon."""
    results, lines = outcome.by_name(), [str(outcome)]
    for metric in metrics.values():
        samples = [metric.samples(result)[:, -1] for result in results.values()]
        cells = _with_interval(metric.title, samples, metric)
        lines += ["", *aligned({"policy": list(map(printable, results)), **cells}, str.ljust)]
    return "\n".join(lines)


def _policy(result: "Result") -> str:
    if result.policy is not None:
        return repr(result.policy)
    settings = result.metadata["policy"].get("settings", {})
    return f"{policy_name(result)}({', '.join(f'{k}={v}' for k, v in settings.items())})"


def _what_ran(result: "Result") -> list[str]:
    reservoir = result.metadata["reservoir"]
    facts = [reservoir_name(reservoir)]
    if reservoir["kind"] == "table":
        low, high = reservoir["reward_range"]
        facts += [
            counted(reservoir["rows"], "row"),
            f"{reservoir['left_out']:,} left out",
            f"{'rewards' if reservoir['maximize'] else 'losses'} {low:.7g} to {high:.7g}",
        ]
    # A pool's best mean differs from one replication to the next.
    if reservoir["kind"] != "power" and "best_mean" in reservoir and "of" not in reservoir:
        best = f"best mean {reservoir['best_mean']:.7g}"
        if observations := reservoir.get("source", {}).get("best_observations"):
            best += f" from {counted(observations, 'observation')}"
        facts.append(best)
    elif (table := reservoir.get("of", {})).get("kind") == "table":
        best = "best mean" if reservoir["size"] == table["rows"] else "best mean at most"
        if observations := table["source"].get("best_observations"):
            facts.append(
                f"{best} {table['best_mean']:.7g} from {counted(observations, 'observation')}"
            )
    facts += reading_facts(reservoir.get("of", reservoir).get("source", {}))
    facts += rewards_name(reservoir)
    size = f"{counted(result.replications, 'replication')} of {counted(result.horizon, 'round')}"
    if result.across_horizons and len(result.times) > 1:
        size += f", the longest of {len(result.times):,} horizons"
    return [f"reservoir  {', '.join(facts)}", f"run        {size}, seed {result.seed}"]


def _stops(name: str, result: "Result") -> list[str]:
    rounds = result.stopped[result.stopped > 0]
    if not rounds.size:
        return []
    share = f"{rounds.size:,} of {counted(result.replications, 'replication')}"
    return ["", f"In {share} {name} stopped, on average after round {_count(rounds.mean())}."]


def _means(rows: Sequence[tuple["Result", int]]) -> dict[str, list[str]]:
    """The cells for rows that each show a result at one checkpoint."""
    return {
        **_with_interval("regret", [result.regret[:, at] for result, at in rows]),
        "simple regret": [_number(result.simple_regret[:, at].mean()) for result, at in rows],
        "arms": [_count(result.arms[:, at].mean()) for result, at in rows],
    }


def _with_interval(
    title: str, samples: Sequence[Any], metric: Metric = METRICS["regret"]
) -> dict[str, list[str]]:
    means, errors = ([_number(moments(row)[part]) for row in samples] for part in (0, 1))
    if len(samples[0]) == 1:
        return {title: means}
    if not metric.is_share:
        title = f"mean {title}"
        if len(samples[0]) < ENOUGH_REPLICATIONS:
            return {title: means, "standard error": errors}
    ends = [f"{_number(low)} to {_number(high)}" for _, low, high in map(metric.interval, samples)]
    return {title: means, "95% interval": ends}


def _number(value: Any) -> str:
    return f"{value:,.0f}" if 999.95 <= abs(value) < 1e16 else f"{value:.4g}"


def _count(mean: Any) -> str:
    return f"{mean:,.1f}".removesuffix(".0")
