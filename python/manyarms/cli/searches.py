"""What the commands of a live search share."""

import errno
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from manyarms._util import checks
from manyarms._util.errors import UnknownFact
from manyarms.cli.flags import numbers
from manyarms.config.policies import policies_from
from manyarms.live.bandit import Bandit
from manyarms.live.candidates import encode
from manyarms.live.database import is_empty
from manyarms.live.records import Trial
from manyarms.live.source import Candidates

Text = Annotated[str | None, Parameter(allow_leading_hyphen=True)]
#: Counts are floats too, since cyclopts would round 0.7 for an int.
Number = Annotated[float | None, Parameter(allow_leading_hyphen=True)]


@dataclass(kw_only=True)
class SearchFlags:
    """The settings of a search.

    Parameters
    ----------
    policy
        NAME or NAME:SETTING=VALUE,... (default kl-air, for total reward; find-best looks for the
        best candidate).
    reward_range
        LOW,HIGH: the lowest and highest possible reward (default 0,1, or none for find-best).
    minimize
        The rewards are losses.
    clip
        Accept rewards outside --reward-range, and let the policy see them clipped.
    seed
        A whole number that decides the order of the candidates and the policy's own draws.
    expire_after
        Seconds after which a pending trial is given up, or inf. Any call may change it.
    budget
        How many trials you mean to tell in all, for find-best. Any call may change it.
    """

    policy: str | None = None
    reward_range: Text = None
    minimize: Annotated[bool | None, Parameter(alias="--minimise")] = None
    clip: bool | None = None
    seed: str | None = None
    expire_after: float | None = None
    budget: float | None = None

    def open(self, file: Path | None, candidates: Candidates | None = None) -> Bandit:
        """The search in this file, which is made if need be, or one in memory."""
        ends = self.reward_range
        [policy] = [None] if self.policy is None else policies_from([self.policy]).values()
        try:
            return Bandit(
                policy,
                candidates=candidates,
                reward_range=None
                if ends is None
                else checks.interval("--reward-range", numbers(ends)),
                maximize=None if self.minimize is None else not self.minimize,
                clip=self.clip,
                storage=file,
                expire_after=self.expire_after,
                budget=self.budget,
                rng=None if self.seed is None else checks.seed("--seed", self.seed),
            )
        except UnknownFact as error:
            name = str(self.policy).partition(":")[0]
            raise ValueError(f"{error} (as in --policy {name}:{error.fact}=1)") from None


Settings = Annotated[SearchFlags | None, Parameter(name="*", group="Settings")]


def is_new(file: Path) -> bool:
    return is_empty(file.expanduser())


def existing(file: Path) -> Bandit:
    """Only ``ask`` and ``record`` make a search, so that a mistyped name is an error."""
    if not file.expanduser().exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(file))
    if is_new(file):
        raise ValueError(f"{file} is empty: manyarms ask begins a search")
    return Bandit(storage=file)


def parse_json(text: str, name: str) -> Any:
    try:
        return json.loads(text)
    except RecursionError:
        raise ValueError(f"{name} is nested too deeply") from None
    except json.JSONDecodeError as error:
        rest = text[error.pos : error.pos + 20]
        if error.msg == "Extra data":
            raise ValueError(
                f"{name} must be one JSON value, but goes on with {rest!r}. A file with a value on "
                "each line should end in .jsonl"
            ) from None
        hint = ". Text needs double quotes" if rest[:1].isalpha() or rest[:1] == "'" else ""
        found = repr(rest) if rest else "its end"
        raise ValueError(f"{name} is not JSON: {error}, at {found}{hint}") from None
    except ValueError as error:
        raise ValueError(f"{name} cannot be read: {error}") from None


def parse_candidate(text: str, name: str) -> Any:
    encode(candidate := parse_json(text, name), name)
    return candidate


def trial_fields(trial: Trial) -> dict[str, Any]:
    return {"id": trial.id, "arm": trial.arm, "new": trial.new, "candidate": trial.candidate}


def print_json(**fields: Any) -> None:
    print(json.dumps({"version": 1, **fields}))
