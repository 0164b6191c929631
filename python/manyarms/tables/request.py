"""What is asked of a source."""

import codecs
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from manyarms._util import checks
from manyarms.tables.labels import fold, label
from manyarms.tables.outcomes import MAX_REWARD


@dataclass
class Request:
    """The checked arguments of a reader. Every column is held as text, positions too."""

    layout: str  # "counts", "rates", "log" or "columns"
    arguments: dict[str, Any]  # those that name the columns of numbers
    arm: Any = None
    _: KW_ONLY
    where: Any = None
    min_count: int = 1
    header: bool = True
    sep: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    skip_invalid: bool = False
    totals: bool = True
    reward_range: tuple[float, float] | None = None
    numeric: list[str] = field(init=False)  # the columns of numbers; empty stands for all
    rewards: list[float] = field(
        init=False
    )  # what each of them counts; empty unless they are counts

    def __post_init__(self) -> None:
        self.min_count = checks.count("min_count", self.min_count)
        self.header = checks.flag("header", self.header)
        self.skip_invalid = checks.flag("skip_invalid", self.skip_invalid)
        self.totals = checks.flag("totals", self.totals)
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r:.60}")
        if self.sep is not None:
            if not isinstance(self.sep, str) or not self.sep or set(self.sep) & set('"\r\n'):
                raise ValueError(f"sep must be the text between two cells, not {self.sep!r:.60}")
            self.sep = {r"\t": "\t", r"\s+": " "}.get(self.sep, self.sep)
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, TypeError):
            raise ValueError(f"encoding {self.encoding!r:.60} is not one Python knows") from None
        self.encoding = self.encoding and codecs.lookup(self.encoding).name

        self.rewards = [0.0, 1.0] if self.layout == "rates" else []
        named = list(self.arguments.items())
        if self.layout == "counts":
            counts = _counts(self.arguments["counts"])
            named, self.rewards = [("counts", name) for name in counts], list(counts.values())
        elif self.layout == "columns":
            named = [("columns", name) for name in _listed("columns", self.arguments["columns"])]
        if self.reward_range is not None:
            low, high = self.reward_range = checks.interval("reward_range", self.reward_range)
            if not all(low <= reward <= high for reward in self.rewards):
                span = f"{min(self.rewards):g} to {max(self.rewards):g}"
                raise ValueError(f"reward_range {(low, high)} must hold the rewards, {span}")

        arms, taken = _listed("arm", self.arm), dict[str, str]()
        for argument, name in [*named, *(("arm", name) for name in arms)]:
            if (key := fold(self._column(argument, name))) in taken:
                problem = f"names the column {name!r}, which {taken[key]} has taken"
                raise ValueError(f"{argument} {problem}")
            taken[key] = argument
        self.numeric, self.arm = [str(name) for _, name in named], list(map(str, arms))
        if not isinstance(self.where, Mapping | None):
            raise TypeError(f"where must map columns to values, not {self.where!r:.60}")
        self.where = {
            self._column("where", name): _listed(f"where[{name!r}]", values) or [None]
            for name, values in (self.where or {}).items()
        }

    @property
    def wanted(self) -> list[str]:
        return [*self.numeric, *self.arm, *self.where]

    def describe(self) -> dict[str, Any]:
        """JSON values. The options for the file's form appear only where they were given."""
        form = {"sep": self.sep, "decimal": self.decimal, "skip_invalid": self.skip_invalid}
        named: dict[str, Any] = dict(zip(self.arguments, self.numeric, strict=False))
        if self.layout == "counts":
            named["counts"] = dict(zip(self.numeric, self.rewards, strict=True))
        elif self.layout == "columns":
            named["columns"] = self.numeric or None
        return {
            "reader": self.layout,
            **named,
            "arm": self.arm[0] if len(self.arm) == 1 else self.arm or None,
            "where": {name: sorted(set(map(label, values))) for name, values in self.where.items()},
            "min_count": self.min_count,
            **{name: value for name, value in form.items() if value},
            **{name: False for name in ("header", "totals") if not getattr(self, name)},
        }

    def _column(self, argument: str, name: object) -> str:
        if self.header and not isinstance(name, str):
            raise TypeError(
                f"{argument} must name a column by a string, not {name!r:.60}; "
                "positions need header=False"
            )
        if not self.header and not str(name).isdecimal():
            raise ValueError(
                f"with header=False, {argument} is a position from 0, not {name!r:.60}"
            )
        return str(name)


def _counts(counts: object) -> dict[Any, float]:
    if not isinstance(counts, Mapping):
        raise TypeError(f"counts must map columns to rewards, not {counts!r:.60}")
    if not counts:
        raise ValueError("counts must name at least one column")
    return {
        name: checks.number(f"counts[{name!r}]", reward, at_least=-MAX_REWARD, at_most=MAX_REWARD)
        for name, reward in counts.items()
    }


def _listed(argument: str, values: Any) -> list[Any]:
    if values is None:
        return []
    several = isinstance(values, Iterable) and not isinstance(values, str | bytes)
    listed = list(values) if several else [values]
    if not listed or any(map(callable, listed)):
        raise ValueError(f"{argument} must be a value or a list of at least one")
    return listed
