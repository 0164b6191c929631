"""The flags that choose a reservoir: one for each reservoir key of a study file."""

import dataclasses
import re
from pathlib import Path
from typing import Annotated, Any

import docstring_parser
from cyclopts import Parameter

from manyarms.config.calls import parse_value
from manyarms.config.keys import Key, checked_values
from manyarms.config.reservoirs import KINDS, LAYOUTS, RESERVOIR_KEYS, make_reservoir
from manyarms.reservoirs.base import Reservoir
from manyarms.rewards.base import LAWS

#: Any flag that is not here takes its help from the docstring of its Python argument.
_HELP = {
    "beta": "The tail exponent. Without a table or a distribution, that of a power reservoir "
    "(default 1); with one, what policies are told.",
    "best_mean": "The best mean of a power reservoir (default 1), or the top of a distribution.",
    "tail_constant": "The constant of a table's or distribution's tail, for policies that need it.",
    "rewards": "The reward law, as NAME or NAME:SETTING=VALUE (default bernoulli): one of "
    + ", ".join(kind for kind, law in LAWS.items() if law.from_text),
    "concentration": "Pay Beta rewards of this concentration.",
    "sd": "Pay Gaussian rewards of this standard deviation.",
    "distribution": "Draw means from a SciPy distribution, such as beta:1,3 or uniform:scale=0.5.",
    "means": "A finite list of arms with these means, such as 0.6,0.4.",
    "pool": "Let each replication draw this many arms, with regret against the best of them.",
    "finite": "Take each row of a table once, where it would be drawn with replacement.",
    "shuffle": "Meet the arms in a random order (the default for --finite, but not for --means).",
    "table": "Draw arms from a file of observed rewards, such as CSV, Excel or Parquet.",
    "layout": f"The table's layout, if the other flags do not tell it: {', '.join(LAYOUTS)}.",
    "counts": "Columns of counts and their rewards, such as bad=0,fair=1,good=2.",
    "successes": "The column of successes, with --trials.",
    "trials": "The column of trials, with --successes.",
    "reward": "The column of rewards in a log, with --arm.",
    "where": "Keep only rows with COLUMN=VALUE. Repeat it for more columns, or for other values.",
    "reward_range": "LOW,HIGH: the lowest and highest possible reward in a table.",
    "minimize": "The table holds losses, such as latencies.",
}


def flag(key: str) -> str:
    return "--" + key.replace("_", "-")


def numbers(text: str) -> list[Any]:
    return [parse_value(word) for word in text.removesuffix(",").split(",")]


def _repeats(name: str, key: Key) -> bool:
    """A list of names is given by repeating the flag, since a name may hold a comma."""
    return name == "where" or str in key.items


def _fields() -> list[tuple[str, Any, None]]:
    documented: dict[str, str | None] = {}
    for source in [*(kind.make for kind in KINDS), *LAWS.values()]:
        doc = docstring_parser.parse(source.__doc__ or "", docstring_parser.Style.NUMPYDOC)
        for parameter in doc.params:
            for name in parameter.arg_name.split(", "):
                documented.setdefault(name, parameter.description)
    fields = []
    for name, key in RESERVOIR_KEYS.items():
        kind: Any = list[str] if _repeats(name, key) else str
        if key.takes == {bool}:
            kind = bool
        elif key.takes and key.takes <= {int, float}:
            kind = float  # cyclopts would round 0.7 for an int
        options = Parameter(
            help=_HELP.get(name, documented.get(name)),
            alias="--minimise" if name == "minimize" else None,
            negative=flag(f"no_{name}")
            if name in ("header", "shuffle", "totals") or key.default is True
            else (),
            allow_leading_hyphen=key.takes == {list},
        )
        fields.append((name, Annotated[kind | None, options], None))
    return fields


@Parameter(name="*", group="Reservoir")
class ReservoirFlags(dataclasses.make_dataclass("Fields", _fields(), kw_only=True)):  # type: ignore[misc]
    """The reservoir keys of a study file, as text."""


def given_flags(flags: object) -> dict[str, Any]:
    """The values of those flags that were used."""
    return {name: value for name, value in vars(flags).items() if value is not None}


def reservoir_from(flags: object) -> Reservoir:
    values = {name: _value(name, text) for name, text in given_flags(flags).items()}
    if not values.keys() & {kind.source for kind in KINDS}:
        values.setdefault("beta", 1.0)
    return make_reservoir(checked_values(RESERVOIR_KEYS, values, "run", flag), Path(), flag)


def _value(name: str, text: Any) -> Any:
    """What a study file would have for a flag's text."""
    key = RESERVOIR_KEYS[name]
    if name == "where":
        return _where(text)
    if _repeats(name, key):
        return text[0] if len(text) == 1 and str in key.takes else text
    if not isinstance(text, str) or str in key.takes:
        return text
    if dict in key.takes:
        return _counts(text)
    return numbers(text) if list in key.takes else parse_value(text)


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
