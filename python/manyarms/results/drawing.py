"""The options of a figure. The keywords of `plot`, its flags and a study's keys come from here."""

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from manyarms._util import checks
from manyarms.policies.base import Check
from manyarms.results.metrics import CHECKPOINT_COLUMNS, METRICS, Metric, measure, metric_from
from manyarms.theory.exponents import exponents


def _band(name: str, value: object) -> tuple[float, float]:
    ends = checks.interval(name, value)
    for end in ends:
        checks.number(name, end, at_least=0, at_most=1)
    return ends


def _scale(name: str, value: object) -> str:
    if not isinstance(value, str) or value not in ("log", "linear"):
        raise ValueError(f"{name} must be log or linear, not {value!r:.60}")
    return value


def _option(default: Any, check: Check, summary: str) -> Any:
    """The summary is the help for its flag. Where the default is None, None is not checked."""
    return dataclasses.field(default=default, metadata={"check": check, "summary": summary})


@dataclass(frozen=True, kw_only=True)
class Drawing:
    """What a figure is to show, checked."""

    metric: str = _option(
        "regret",
        lambda _, value: metric_from(value),
        f"What to measure: {', '.join(METRICS)} (default regret).",
    )
    tolerance: float | None = _option(
        None,
        partial(checks.number, at_least=0),
        "For the metric correct: the largest simple regret that counts (default 0).",
    )
    bound: bool = _option(False, checks.flag, "Also draw Theorem 3's lower bound on regret.")
    slope: bool = _option(False, checks.flag, "Also draw the slope of Theorem 4.")
    quantiles: tuple[float, float] | None = _option(
        None, _band, "LOW,HIGH, such as 0.05,0.95: shade between these quantiles of the runs."
    )
    box: bool = _option(False, checks.flag, "Draw a box plot of the replications at the horizon.")
    against: str | None = _option(
        None,
        checks.text,
        "Draw the mean at the horizon against a setting of a study, such as beta.",
    )
    xscale: str | None = _option(None, _scale, "log or linear.")
    yscale: str | None = _option(None, _scale, "log or linear.")

    def __post_init__(self) -> None:
        for name, option in OPTIONS.items():
            if (value := getattr(self, name)) is not None or option.default is not None:
                vars(self)[name] = option.metadata["check"](name, value)
        if self.measured.is_share and (self.box or self.quantiles is not None):
            raise ValueError(f"a run is {self.metric} or is not, so it has no box or quantiles")
        if self.box and self.against is not None:
            raise ValueError("box and against are different figures, so ask for one at a time")
        line = "bound" if self.bound else "slope" if self.slope else None
        if line and self.metric != "regret":
            raise ValueError(f"{line} is about regret, and cannot go on a plot of {self.metric}")
        if line and (self.box or self.against is not None):
            raise ValueError(f"{line} is a line over time, and cannot go with box or against")

    @property
    def measured(self) -> Metric:
        return measure(self.metric, self.tolerance)

    def check(self, reservoir: Mapping[str, Any], at_hand: bool = True) -> None:
        """Refuse lines that this reservoir cannot have. A loaded one may not be ``at_hand``."""
        if (self.bound or self.slope) and "rotting" in reservoir:
            raise ValueError("bound and slope hold for arms that keep their means, and these rot")
        if (self.bound or self.slope) and reservoir["kind"] == "finite":
            raise ValueError("bound and slope hold for arms that never run out, and these do")
        if self.slope and not reservoir.get("bounded", True):
            raise ValueError("slope is that of Theorem 4, which needs bounded rewards")
        if self.slope and exponents(reservoir) is None:
            raise ValueError("slope needs a reservoir with a beta, and this one was given none")
        if self.bound and not at_hand:
            raise ValueError(
                f"bound needs the {reservoir['kind']} itself, which a result file only describes: "
                "ask for it in the run or the study, or plot lower_bound(reservoir, result.times)"
            )


OPTIONS = {field.name: field for field in dataclasses.fields(Drawing)}


def extra_metrics(*drawings: Drawing) -> dict[str, Metric]:
    """Those of their metrics that tables, JSON and CSV have only on request."""
    return {d.metric: d.measured for d in drawings if d.metric not in CHECKPOINT_COLUMNS}


def setting_for(against: str, varied: Iterable[str]) -> str:
    """The setting that a user means. ``arms`` will do for ``policy_arms``, if nothing else fits."""
    known, key = list(dict.fromkeys(varied)), against.replace("-", "_")
    prefixed = [name for name in known if name in (f"policy_{key}", f"reservoir_{key}")]
    fitting = [key] if key in known else prefixed
    if len(fitting) != 1:
        here = f"here those are {', '.join(known)}" if known else "here there is none"
        raise ValueError(
            f"against must be a setting that a study varies, not {against!r:.60}; {here}"
        )
    return fitting[0]
