"""What a search is set up with."""

import json
import math
import numbers
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from manyarms import _core
from manyarms._util import checks
from manyarms._util.scale import Scale
from manyarms.live.examples import MAX_COUNT, Examples
from manyarms.policies import BUILT_IN, by_name
from manyarms.policies.anytime import KLAIR
from manyarms.policies.base import BuiltIn, Check, Policy, Problem
from manyarms.simulation.arguments import seed_from

_LARGEST_REWARD = 1e200  # so that no sum of rewards overflows
#: The settings that never change. The others are events in the journal.
_FIXED = ("policy", "reward_range", "maximize", "clip", "rng")


def _policy(name: str, policy: object) -> Policy:
    if not isinstance(policy, Policy):
        raise TypeError(f"{name} must be a policy such as KLAIR(), not {policy!r:.60}")
    if isinstance(policy, BuiltIn) and type(policy) not in BUILT_IN:
        raise TypeError(
            f"{name} cannot be a subclass of a built-in policy, such as {type(policy).__name__}, "
            "since a stored search could not make it again"
        )
    return policy


def _range(name: str, value: object) -> tuple[float, float]:
    ends = checks.interval(name, value)
    for end in ends:
        checks.number(name, end, at_least=-_LARGEST_REWARD, at_most=_LARGEST_REWARD)
    return ends


def _lifetime(name: str, value: object) -> float:
    never = isinstance(value, float) and value == math.inf
    return math.inf if never else checks.number(name, value, above=0)


_CHECKS: dict[str, Check] = {
    "policy": _policy,
    "reward_range": _range,
    "maximize": checks.flag,
    "clip": checks.flag,
    "expire_after": _lifetime,
    "budget": checks.count,
    "examples": Examples.checked,
}


def checked(rng: object = None, **given: object) -> dict[str, Any]:
    """The settings that are not None, in their plain types.

    An integer ``rng`` must agree with a stored search. A generator only seeds a new one, since it
    gives another seed each time.
    """
    plain = {name: _CHECKS[name](name, value) for name, value in given.items() if value is not None}
    if rng is not None:
        plain["rng" if isinstance(rng, numbers.Integral) else "new_seed"] = seed_from(rng)
    return plain


class AbsentPolicy(Policy):
    """Stands for a stored search's policy written in Python, when it was not given again."""

    def __init__(self, description: dict[str, Any]) -> None:
        self._description = description

    def describe(self) -> dict[str, Any]:
        return self._description

    def to_live(self, problem: Problem) -> _core.Policy:
        """A policy that takes the results, recommends nothing and is never asked to choose."""
        return KLAIR().to_live(problem)

    def __repr__(self) -> str:
        settings = ", ".join(f"{k}={v}" for k, v in self._description["settings"].items())
        return f"{self._description['name']}({settings})"


@dataclass(frozen=True)
class Settings:
    """The settings that are fixed when a search is made."""

    policy: Policy
    #: The policy's description when the search was made, since a Python policy's may change.
    description: dict[str, Any]
    reward_range: tuple[float, float] | None
    maximize: bool
    clip: bool
    #: Seeds the order of the candidates and the policy's random stream. A search that was made in
    #: format 1 has none, and draws its candidates in order.
    rng: int | None
    #: Tells this search's trials and file from another's.
    identity: str
    #: Their number.
    examples: int | None = None
    #: Their `Examples.digest`, if the search is stored.
    examples_digest: str | None = None

    @classmethod
    def new(cls, given: Mapping[str, Any], default_policy: Policy, *, stored: bool) -> Self:
        """For a new search, from `checked` values."""
        policy = given.get("policy", default_policy)
        if given.get("clip") and "reward_range" not in given:
            raise ValueError("clip=True needs a reward_range to clip to, such as (0, 1)")
        ends = given.get("reward_range", (0.0, 1.0) if policy.needs_range else None)
        maximize = given.get("maximize", True)
        policy = _resolved(policy, _problem(ends, maximize))
        examples = given.get("examples")
        return cls(
            policy,
            _described(policy),
            ends,
            maximize,
            given.get("clip", False),
            given.get("rng", given.get("new_seed", int.from_bytes(os.urandom(8)))),
            os.urandom(8).hex(),
            None if examples is None else len(examples.items),
            examples.digest if examples is not None and stored else None,
        )

    @cached_property
    def problem(self) -> Problem:
        return _problem(self.reward_range, self.maximize)

    def refuse_conflicts(self, given: Mapping[str, Any], place: str) -> None:
        conflicts = [
            f"{name}={getattr(self, name)!r}, not {value!r}"
            for name, value in given.items()
            if name in (*_FIXED, "identity") and not self._agrees(name, value)
        ]
        examples = given.get("examples")
        if examples is not None and len(examples.items) != self.examples:
            conflicts.append(f"{self.examples or 'no'} examples, not {len(examples.items)}")
        if conflicts:
            raise ValueError(
                f"{place} was made with {', and '.join(conflicts)}: leave that out to continue "
                "its search, or use another file"
            )
        if (
            examples
            and self.examples_digest
            and examples.digest not in (None, self.examples_digest)
        ):
            raise ValueError(
                f"{place} was made with other examples, or the same ones in another order: use "
                "another file. If they have only been touched since, give their number instead, "
                "and look each up by its position"
            )

    def _agrees(self, name: str, value: Any) -> bool:
        if name == "policy":
            value = _resolved(value, self.problem)
            if not isinstance(value, BuiltIn):
                return _described(value) == self.description
        return bool(value == getattr(self, name)) or (name == "rng" and self.rng is None)

    def to_json(self) -> str:
        revision = self.policy.revision if isinstance(self.policy, BuiltIn) else None
        return json.dumps(
            {
                "policy": self.description,
                "policy_revision": revision,
                "reward_range": self.reward_range,
                "maximize": self.maximize,
                "clip": self.clip,
                "seed": None if self.rng is None else str(self.rng),
                "identity": self.identity,
                "examples": self.examples,
                "examples_digest": self.examples_digest,
            }
        )

    @classmethod
    def from_json(cls, text: str, given: Mapping[str, Any]) -> Self:
        """Code is never stored, so a policy written in Python can only come from ``given``.

        ``given["policy"]`` is used if it has the stored description. A pickled store passes its own
        policy as ``given["same_policy"]``, which is trusted.
        """
        values = json.loads(text)
        description, ends, seed = values["policy"], values["reward_range"], values["seed"]
        examples = values.get("examples")  # which formats 1 and 2 lack
        policy: Policy
        if description["built_in"]:
            policy = by_name(description["name"])(**description["settings"])
        elif "policy" in given and _described(given["policy"]) == description:
            policy = given["policy"]
        else:
            policy = given.get("same_policy", AbsentPolicy(description))
        return cls(
            policy,
            description,
            None if ends is None else _range("reward_range", ends),
            checks.flag("maximize", values["maximize"]),
            checks.flag("clip", values["clip"]),
            None if seed is None else seed_from(int(seed)),
            values["identity"],
            None if examples is None else checks.count("examples", examples, at_most=MAX_COUNT),
            values.get("examples_digest"),
        )


def _resolved(policy: Policy, problem: Problem) -> Policy:
    """A policy that cannot run live is left as it is, so that its `to_live` gives the reason."""
    refused = isinstance(policy, BuiltIn) and policy.why_not_live is not None
    return policy if refused else policy.resolve_for(problem)


def _described(policy: Policy) -> dict[str, Any]:
    """The policy's description after a round trip through JSON."""
    return dict(json.loads(json.dumps(policy.describe())))


def _problem(ends: tuple[float, float] | None, maximize: bool) -> Problem:
    return Problem(Scale(*(ends or (0.0, 1.0)), maximize), bounded=ends is not None)
