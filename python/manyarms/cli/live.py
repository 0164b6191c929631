"""The commands of a live search: ``ask``, ``tell``, ``record``, ``pending`` and ``best``."""

import errno
import math
import os
import sys
import time
from dataclasses import asdict, dataclass
from json import dumps
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from manyarms._util import checks
from manyarms._util.errors import UnknownFact
from manyarms.cli.candidate_input import CandidateFile, parse_candidate
from manyarms.cli.flags import numbers
from manyarms.cli.result_input import parse_results
from manyarms.config.policies import policies_from
from manyarms.live.bandit import MAX_BATCH, NOTHING_LEFT, Bandit, search_of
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
        best candidate, and is the default with --examples).
    examples
        How many fixed examples the candidates are scored on. Each trial then names one by its
        position, from 0. Every candidate meets them in one shuffled order, and none twice.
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
    examples: float | None = None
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
                examples=None
                if self.examples is None
                else checks.count("--examples", self.examples),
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


Flags = Annotated[SearchFlags | None, Parameter(name="*", group="Settings")]


def ask(
    file: Path,
    /,
    *,
    candidates: Path | None = None,
    add: Text = None,
    count: float | None = None,
    json: bool = False,
    settings: Flags = None,
) -> None:
    """Begin a trial of a live search, and print its id, its arm, new or known, and its candidate.

    In a search with examples, the example's position comes before the candidate.

    Parameters
    ----------
    file
        The search's SQLite file. The first call makes it, and fixes its settings.
    candidates
        A file with a JSON value on each line, or a .json file with one list, to be drawn in a
        shuffled order. Give it with every call. Without it, make a candidate for each new arm and
        give that to tell --candidate.
    add
        A candidate of your own, as JSON, to be tried next.
    count
        Begin this many trials, and print a line for each.
    json
        Print one JSON document in place of lines with tabs between their fields.
    """
    own = [] if add is None else [parse_candidate(add, "--add")]
    wanted = 1 if count is None else checks.count("--count", count, at_most=MAX_BATCH)
    source = None if candidates is None else CandidateFile(candidates)
    if source is not None and _is_new(file):
        if not (own or len(source)):
            raise ValueError(f"{candidates} has no candidates")
        source.check()
    with (settings or SearchFlags()).open(file, source) as bandit:
        for candidate in own:
            bandit.add(candidate)
        try:
            trials = bandit.ask(wanted)
        except LookupError as error:  # or the command would report it as unexpected
            raise ValueError(error) from None
    if not trials:
        raise ValueError(NOTHING_LEFT)
    if not json:
        for trial in trials:
            _print_line(trial, "new" if trial.new else "known")
    elif count is None:
        _print_json(**_trial_fields(trials[0]))
    else:
        _print_json(trials=list(map(_trial_fields, trials)))


def tell(
    file: Path,
    trial: float | None = None,
    reward: Number = None,
    /,
    *,
    candidate: Text = None,
    cancel: bool = False,
    json: bool = False,
) -> None:
    """Record a trial's reward, attach its candidate, or cancel it.

    With no trial, read results from standard input, and record all or none. Each line has an id and
    a reward, or is a line that ask printed with a reward after it.

    Parameters
    ----------
    file
        The search's SQLite file.
    trial
        The id that ask printed.
    reward
        The result. The same one twice is harmless.
    candidate
        The candidate that you made for a new arm, as JSON. It may come before the reward.
    cancel
        Take the trial back. An arm whose trials keep being cancelled is set aside.
    json
        Print one JSON document that confirms it.
    """
    if trial is None:
        if cancel or candidate is not None or sys.stdin is None or sys.stdin.isatty():
            raise ValueError(
                "give a trial's id, or else pipe in lines that have an id and a reward"
            )
        # First, since an ask at the head of the pipe may have yet to make the file.
        data = sys.stdin.buffer.read()
        with _existing(file) as bandit:
            search = search_of(bandit)
            search.tell(results := parse_results(data, search.settings.examples is not None))
        if json:
            _print_json(ids=[number for number, _ in results], done="told")
        return
    if cancel == (reward is not None or candidate is not None):
        raise ValueError("give a reward, --candidate or both, or else --cancel alone")
    number = checks.count("the trial's id, which comes before the reward,", trial, at_least=0)
    made = None if candidate is None else parse_candidate(candidate, "--candidate")
    with _existing(file) as bandit:
        if cancel:
            bandit.cancel(number)
        elif candidate is not None:
            search_of(bandit).attach(number, made, reward)
        elif reward is not None:
            bandit.tell(number, reward)
    if json:
        _print_json(
            id=number, done="cancelled" if cancel else "attached" if reward is None else "told"
        )


def record(
    file: Path,
    candidate: Annotated[str, Parameter(allow_leading_hyphen=True)],
    reward: Number = None,
    /,
    *,
    successes: float | None = None,
    trials: float | None = None,
    json: bool = False,
    settings: Flags = None,
) -> None:
    """Give a live search results that it did not ask for.

    Parameters
    ----------
    file
        The search's SQLite file. The first call makes it, and fixes its settings.
    candidate
        The candidate, as JSON.
    reward
        One result.
    successes
        In place of a reward: how many of --trials had a reward of 1.
    trials
        How many results of 0 or 1 there were.
    json
        Print one JSON document with the candidate's arm.
    """
    given = reward is not None, successes is not None, trials is not None
    if given not in ((True, False, False), (False, True, True)):
        raise ValueError("give a reward, or else both --successes and --trials")
    value, flags = parse_candidate(candidate, "the candidate"), settings or SearchFlags()
    results: dict[str, Any] = {"reward": reward, "successes": successes, "trials": trials}
    if _is_new(file):  # a result that is refused must not leave a search with the wrong settings
        flags.open(None).record(value, **results)
    with flags.open(file) as bandit:
        arm = bandit.record(value, **results)
    if json:
        _print_json(arm=arm, done="recorded")


def pending(file: Path, /, *, json: bool = False) -> None:
    """Print the id, arm, age in seconds and candidate of each pending trial of a live search.

    In a search with examples, the example's position comes before the candidate.

    Parameters
    ----------
    file
        The search's SQLite file.
    json
        Print one JSON document in place of lines with tabs between their fields.
    """
    with _existing(file) as bandit:
        trials = bandit.pending()
    now = time.time()
    ages = [now - (trial.asked_at or 0) for trial in trials]
    if json:
        _print_json(
            trials=[_trial_fields(t) | {"age": age} for t, age in zip(trials, ages, strict=True)]
        )
    else:
        for trial, age in zip(trials, ages, strict=True):
            _print_line(trial, f"{age:.0f}")


def best(file: Path, /, *, json: bool = False) -> None:
    """Print the leading arms of a live search, the best first.

    Parameters
    ----------
    file
        The search's SQLite file.
    json
        Print the best arm as one JSON document.
    """
    with _existing(file) as bandit:
        arm = bandit.best()
        if json:
            [margin] = _finite(bandit.margin())
            confirmed = arm.confirmed and _finite(*arm.confirmed)
            more = {"interval": _finite(*arm.interval), "confirmed": confirmed, "margin": margin}
            _print_json(**asdict(arm) | more)
        else:
            print(bandit)


def _is_new(file: Path) -> bool:
    return is_empty(file.expanduser())


def _existing(file: Path) -> Bandit:
    """Only ``ask`` and ``record`` make a search, so that a mistyped name is an error."""
    if not file.expanduser().exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(file))
    if _is_new(file):
        raise ValueError(f"{file} is empty: manyarms ask begins a search")
    return Bandit(storage=file)


def _print_line(trial: Trial, remark: str) -> None:
    example = [] if trial.example is None else [trial.example]
    print(trial.id, trial.arm, remark, *example, encode(trial.candidate), sep="\t")


def _trial_fields(trial: Trial) -> dict[str, Any]:
    fields = {"id": trial.id, "arm": trial.arm, "new": trial.new, "candidate": trial.candidate}
    return fields if trial.example is None else fields | {"example": trial.example}


def _finite(*numbers: float) -> list[float | None]:
    return [number if math.isfinite(number) else None for number in numbers]


def _print_json(**fields: Any) -> None:
    print(dumps({"version": 1, **fields}))
