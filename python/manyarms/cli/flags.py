"""The flags that choose a reservoir: one for each reservoir key of a study file."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from manyarms._util.formula_text import names_in
from manyarms.config.calls import parse_call, parse_value
from manyarms.config.keys import checked_values
from manyarms.config.reservoirs import RESERVOIR_KEYS, make_reservoir
from manyarms.reservoirs.base import Reservoir

_Numbers = Annotated[str | None, Parameter(allow_leading_hyphen=True)]


@Parameter(name="*", group="Reservoir")
@dataclass(kw_only=True)
class ReservoirFlags:
    """Whole numbers are floats here, since cyclopts would round 0.7 for an int.

    Parameters
    ----------
    beta
        The tail exponent. Without a table or a distribution, that of a power reservoir (default
        1); with one, what policies are told.
    best_mean
        The best mean of a power reservoir (default 1), or the top of a distribution.
    tail_constant
        The constant of a table's or distribution's tail, for policies that need it.
    rewards
        The reward law, as NAME or NAME:SETTING=VALUE: bernoulli (the default), beta or gaussian.
    concentration
        Pay Beta rewards of this concentration.
    sd
        Pay Gaussian rewards of this standard deviation, or of one for each of --means, as in 1,2.
    distribution
        Draw means from a SciPy distribution, such as beta:1,3 or uniform:scale=0.5.
    means
        A finite list of arms with these means, such as 0.6,0.4.
    pool
        Let each replication draw this many arms, with regret against the best of them.
    finite
        Take each row of a table once, where it would be drawn with replacement.
    shuffle
        Meet the arms in a random order (the default for --finite, but not for --means).
    decay
        Let arms rot. What a mean loses after a pull: a formula in pulls, t and horizon, and then
        any parameters, as in 0.003 or c/t,c=0.1.
    floor
        The mean at which a rotting arm stops falling (default 0, or none for Gaussian rewards).
    table
        Draw arms from a file of observed rewards, such as CSV, Excel or Parquet.
    layout
        The table's layout, if the other flags do not tell it: counts, rates, log or columns.
    counts
        Columns of counts and their rewards, such as bad=0,fair=1,good=2.
    successes
        The column of successes, with --trials.
    trials
        The column of trials, with --successes.
    arm
        The column of labels. Repeat it if several name an arm. Rows of one arm are pooled.
    reward
        The column of rewards in a log, with --arm.
    columns
        A column that is an arm. Repeat it for each (default: every named column not in --where).
    where
        Keep only rows with COLUMN=VALUE. Repeat it for more columns, or for other values.
    min_count
        Leave out arms with fewer observations than this (default 1).
    reward_range
        LOW,HIGH: the lowest and highest possible reward in a table.
    minimize
        The table holds losses, such as latencies.
    skip_invalid
        Leave out and count impossible rows, such as those with more clicks than views.
    totals
        Whether to look for rows of totals (the default). If not, no row is taken for one.
    header
        Whether the table has a header (the default). Without one, columns count from 0.
    sep
        The text between cells, where the file does not show it. A space stands for any blanks.
    decimal
        The decimal mark, a point or a comma, where the numbers do not show it.
    encoding
        A text file's encoding, such as cp1250. By default it is detected.
    """

    beta: float | None = None
    best_mean: float | None = None
    tail_constant: float | None = None
    rewards: str | None = None
    concentration: float | None = None
    sd: str | None = None
    distribution: str | None = None
    means: _Numbers = None
    pool: float | None = None
    finite: bool | None = None
    shuffle: Annotated[bool | None, Parameter(negative="--no-shuffle")] = None
    decay: _Numbers = None
    floor: float | None = None
    table: str | None = None
    layout: str | None = None
    counts: str | None = None
    successes: str | None = None
    trials: str | None = None
    arm: list[str] | None = None
    reward: str | None = None
    columns: Annotated[list[str] | None, Parameter(allow_leading_hyphen=True)] = None
    where: list[str] | None = None
    min_count: float | None = None
    reward_range: _Numbers = None
    minimize: Annotated[bool | None, Parameter(alias="--minimise")] = None
    skip_invalid: bool | None = None
    totals: Annotated[bool | None, Parameter(negative="--no-totals")] = None
    header: Annotated[bool | None, Parameter(negative="--no-header")] = None
    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None


def flag(key: str) -> str:
    return "--" + key.replace("_", "-")


def numbers(text: str) -> list[Any]:
    return [parse_value(word) for word in text.removesuffix(",").split(",")]


def number_or_list(text: str | None) -> Any:
    return None if text is None else numbers(text) if "," in text else parse_value(text)


def given_flags(flags: object) -> dict[str, Any]:
    """The values of those flags that were used."""
    return {name: value for name, value in vars(flags).items() if value is not None}


def reservoir_from(flags: ReservoirFlags) -> Reservoir:
    values = given_flags(flags)
    readers: dict[str, Callable[[Any], Any]] = {
        "means": numbers,
        "sd": number_or_list,
        "reward_range": numbers,
        "counts": _counts,
        "where": _where,
        "arm": lambda names: names[0] if len(names) == 1 else names,
    }
    values |= {name: read(values[name]) for name, read in readers.items() if name in values}
    if not values.keys() & {"distribution", "means", "table"}:
        values.setdefault("beta", 1.0)
    parameters: dict[str, Any] = {}
    if flags.decay is not None:
        values["decay"], parameters = _decay(flags.decay)
    checked = checked_values(RESERVOIR_KEYS, values, "run", flag)
    return make_reservoir(parameters | checked, Path(), flag)


def _decay(text: str) -> tuple[Any, dict[str, Any]]:
    _, formulas, parameters = parse_call(f"decay:{text}")
    if len(formulas) != 1:
        raise ValueError(f"--decay must be FORMULA or FORMULA,NAME=VALUE,..., not {text!r:.60}")
    if unused := sorted(parameters.keys() - names_in(str(formulas[0]))):
        raise ValueError(f"--decay sets {unused[0]!r:.60}, which its formula does not use")
    return formulas[0], parameters


def _counts(text: str) -> dict[str, Any]:
    """A column's name may hold commas, since each pair ends at the comma after its reward."""
    pair = r"([^=]+)=([^=,]+)(?:,|$)"
    if re.sub(pair, "", text):
        raise ValueError(f"--counts must be COLUMN=REWARD,COLUMN=REWARD,..., not {text!r:.60}")
    pairs = re.findall(pair, text)
    counts = {column.strip(): parse_value(reward) for column, reward in pairs}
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
