"""The flags of ``manyarms run`` that choose policies and a reservoir."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from manyarms.policies import by_name
from manyarms.policies.base import Policy
from manyarms.reservoirs.base import Reservoir
from manyarms.study import settings


@dataclass(frozen=True, kw_only=True)
class ReservoirFlags:
    """The reservoir keys of a study file, as text.

    Parameters
    ----------
    beta
        The tail exponent. Without a table or a distribution, that of a power reservoir
        (default 1); with one, what policies are told.
    best_mean
        The best mean of a power reservoir (default 1), or the top of a distribution.
    tail_constant
        The constant of a table's or a distribution's tail, for policies that need it.
    concentration
        Pay Beta rewards of this concentration in place of Bernoulli ones.
    distribution
        Draw means from a SciPy distribution on [0, 1], such as beta:1,3 or uniform:scale=0.5.
    table
        Draw arms from a CSV, Excel or Parquet file of counts, rates or single rewards.
    counts
        Columns of counts and their rewards, such as bad=0,fair=1,good=2.
    successes
        The column of successes, with --trials.
    trials
        The column of trials, with --successes.
    arm
        The column that names each row's arm. Rows of one arm are pooled.
    reward
        The column of rewards in a log, with --arm.
    min_count
        Leave out arms with fewer observations.
    where
        Keep only rows with COLUMN=VALUE. Repeat it for more columns, or for other values.
    reward_range
        LOW,HIGH: the lowest and highest possible reward in a table.
    minimize
        The table holds losses, such as latencies.
    """

    beta: float | None = None
    best_mean: float | None = None
    tail_constant: float | None = None
    concentration: float | None = None
    distribution: str | None = None
    table: str | None = None
    counts: str | None = None
    successes: str | None = None
    trials: str | None = None
    arm: str | None = None
    reward: str | None = None
    min_count: float | None = None
    where: list[str] | None = None
    reward_range: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    minimize: Annotated[bool | None, Parameter(alias="--minimise")] = None

    def given(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if value is not None}

    def make(self) -> Reservoir:
        values = self.given()
        if self.table is None and self.distribution is None:
            values.setdefault("beta", 1.0)
        if self.counts is not None:
            values["counts"] = _counts(self.counts)
        if self.where is not None:
            values["where"] = _where(self.where)
        if self.reward_range is not None:
            values["reward_range"] = numbers(self.reward_range)
        checked = {key: settings.RESERVOIR_KEYS[key](flag(key), values[key]) for key in values}
        return settings.make_reservoir(checked, Path(), flag)


def flag(key: str) -> str:
    return "--" + key.replace("_", "-")


def numbers(text: str) -> list[Any]:
    return [settings.parse_value(word) for word in text.removesuffix(",").split(",")]


def policies_from(calls: list[str]) -> dict[str, Policy]:
    """Each is named by its class and the settings that it was given."""
    policies: dict[str, Policy] = {}
    for call in calls:
        name, arguments, keywords = settings.parse_call(call)
        kind = by_name(name)
        if arguments:
            raise ValueError(f"--policy takes settings as {name}:setting=value, not {call!r:.60}")
        policy = settings.make_policy(kind, keywords)
        label = settings.label(kind.__name__, keywords)
        if policies.setdefault(label, policy) is not policy:
            raise ValueError(f"--policy has {label} twice")
    return policies


def _counts(text: str) -> dict[str, Any]:
    """A column's name may hold commas, since each pair ends at the comma after its reward."""
    pair = r"([^=]+)=([^=,]+)(?:,|$)"
    if re.sub(pair, "", text):
        raise ValueError(f"--counts must be COLUMN=REWARD,COLUMN=REWARD,..., not {text!r:.60}")
    pairs = re.findall(pair, text)
    counts = {column.strip(): settings.parse_value(reward) for column, reward in pairs}
    if len(counts) < len(pairs):
        raise ValueError(f"--counts names a column twice in {text!r:.60}")
    return counts


def _where(conditions: list[str]) -> dict[str, list[str]]:
    allowed: dict[str, list[str]] = {}
    for condition in conditions:
        column, equals, value = condition.partition("=")
        if not equals:
            raise ValueError(f"--where must be COLUMN=VALUE, not {condition!r:.60}")
        allowed.setdefault(column, []).append(value)
    return allowed
