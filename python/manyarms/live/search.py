"""A store and a source of candidates, and the steps that both `Bandit` and its drivers take."""

import os
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from manyarms._util import checks
from manyarms._util.files import PathLike
from manyarms.live.candidates import canonical, decode, encode
from manyarms.live.examples import Examples
from manyarms.live.journal import Journal
from manyarms.live.records import STATES, Record, Trial
from manyarms.live.rewards import checked_reward
from manyarms.live.settings import AbsentPolicy, Settings
from manyarms.live.source import Candidates, Drawn, source_from
from manyarms.live.store import MemoryStore, Store
from manyarms.policies.base import Policy

#: A trial's number and arm, whether it made the arm, the arm's candidate, and the example.
_Asked = tuple[int, int, bool, str | None, int | None]
_NUMBERS = 2**32  # of trials and of arms, in the core


class Search:
    """``given`` holds checked settings. A new search with no policy among them gets the default."""

    #: As they were given to this process.
    examples: Examples | None = None

    def __init__(
        self,
        given: Mapping[str, Any],
        candidates: Candidates | None,
        storage: PathLike | None,
        default_policy: Policy,
    ) -> None:
        self.source = None if candidates is None else source_from(candidates)
        self.store = _open(storage, given, default_policy)
        self.settings, self.examples = self.store.settings, given.get("examples")
        if self.source is not None:
            self.source.start(self.settings.rng)
        if "expire_after" in given or "budget" in given:
            with self.store.transaction() as journal:
                if "expire_after" in given:
                    journal.set_lifetime(given["expire_after"])
                if "budget" in given:
                    journal.set_budget(given["budget"])

    def ask(
        self, count: int, owner: int = 0, budget: int | None = None, tolerance: float | None = None
    ) -> list[Trial]:
        """Begin trials, or fewer if the examples are used up or there is no room in ``budget``.

        With a ``tolerance``, in scores, they work towards a margin that small.

        A transaction ends wherever a candidate must be drawn, since no lock is held during a draw.
        The choice is then made afresh.
        """
        if type(self.settings.policy) is AbsentPolicy:
            raise ValueError(
                f"this search's policy, {self.settings.policy!r}, is written in Python: open it "
                "in Python with that policy= to ask for trials"
            )
        trials: list[Trial] = []
        used: list[Drawn] = []  # by the latest transaction
        try:
            while True:
                begun: list[Trial] = []
                used.clear()
                with self.store.transaction() as journal:
                    now, wanted = time.time(), count - len(trials)
                    if budget is not None:
                        wanted = min(wanted, _room(journal, now, budget))
                    try:
                        while wanted > 0 and (
                            asked := self._begin(journal, now, owner, tolerance, used)
                        ):
                            begun.append(self._trial(asked))
                            wanted -= 1
                    except _NothingLeft:
                        if self.settings.examples is None or not journal.trial_count():
                            raise LookupError(
                                "the candidates have run out, and no arm is on offer: add one"
                            ) from None
                        wanted = 0
                trials += begun
                if wanted <= 0:
                    return trials
                assert self.source is not None
                self.source.draw()
        except BaseException:
            if self.source is not None:
                self.source.put_back(used)
            if trials:  # which nobody will get
                with suppress(OSError, ValueError), self.store.transaction() as journal:
                    for trial in trials:
                        journal.cancel(trial.id, False)
            raise

    def ask_confirming(self, count: int, owner: int, budget: int | None) -> list[Trial]:
        """Begin a trial of the best arm, unless it has had ``count`` since it was chosen."""
        with self.store.transaction() as journal:
            now = time.time()
            if budget is not None and _room(journal, now, budget) <= 0:
                return []
            asked = journal.ask_confirming(now, count, owner)
        return [] if asked is None else [self._trial(asked)]

    def attach(self, trial: Trial | int, candidate: Any, reward: Any = None) -> None:
        """Attach a candidate and, with a reward, tell that too: both or neither."""
        number, text = self.trial_number(trial), encode(candidate)
        reward = None if reward is None else checked_reward(reward, self.settings)
        key = canonical(text)
        with self.store.transaction() as journal:
            held = journal.trial(number)[3]
            if held is None and (twin := journal.find(key)) is not None:
                journal.merge(number, twin)
            elif held is None or canonical(held) != key:
                journal.attach(number, text)
            if reward is not None:
                journal.tell(number, reward)
            _, arm, new, *_ = journal.trial(number)
        if isinstance(trial, Trial):
            trial.arm, trial.new, trial.candidate = arm, new, decode(text)

    def tell(self, results: Iterable[tuple[Trial | int, Any]]) -> None:
        """Tell each trial its reward: all or none. The checks come first, with no lock held."""
        checked = []
        for trial, reward in results:
            number = self.trial_number(trial)
            try:
                checked.append((number, checked_reward(reward, self.settings)))
            except (TypeError, ValueError) as error:
                raise type(error)(f"trial {number}: {error}") from None
        with self.store.transaction() as journal:
            for number, reward in checked:
                journal.tell(number, reward)

    def arguments(self, trial: Trial) -> tuple[Any, ...]:
        """Those of the objective."""
        if (position := trial.example) is None:
            return (trial.candidate,)
        return trial.candidate, position if self.examples is None else self.examples.items[position]

    def history(self, start: int = 0, stop: int = _NUMBERS) -> list[Record]:
        with self.store.reading() as journal:
            return records(journal, start, stop)

    def trial_number(self, trial: Trial | int) -> int:
        if isinstance(trial, Trial):
            if trial.search != self.settings.identity:
                raise ValueError(f"trial {trial.id} belongs to another bandit")
            trial = trial.id
        plain = type(trial) is int and 0 <= trial < _NUMBERS
        return trial if plain else checked_number("trial", trial)

    def _trial(self, asked: _Asked) -> Trial:
        number, arm, new, text, example = asked
        return Trial(number, arm, new, decode(text), self.settings.identity, example=example)

    def _begin(
        self, journal: Journal, now: float, owner: int, tolerance: float | None, used: list[Drawn]
    ) -> _Asked | None:
        """Begin one trial, or return None if a candidate must be drawn first."""
        if (source := self.source) is None:
            return journal.ask(now, None, owner, tolerance) or journal.ask_new(now, None, owner)
        too_few = tolerance is not None and source.too_few_tried(journal)
        if asked := journal.ask(now, source.left(journal), owner, tolerance, too_few):
            return asked
        if (drawn := source.ready(journal)) is not None:
            used.append(drawn)
            asked = journal.ask_new(now, drawn.text, owner)
            journal.index_last(drawn.key, asked[1])
            return asked
        if source.worth_drawing(journal):
            return None
        if (asked := journal.ask(now, 0, owner, tolerance)) is None:
            raise _NothingLeft
        return asked


class _NothingLeft(Exception):
    """The candidates have run out, and no arm is on offer."""


def _room(journal: Journal, now: float, budget: int) -> int:
    """What is left of a budget after the trials that are told or have owners."""
    journal.expire_old(now)
    return budget - journal.told_count() - journal.owned_count()


def checked_number(noun: str, value: object) -> int:
    """The number of a trial or an arm, if it is small enough for the core to look up."""
    number = checks.count(noun, value, at_least=0)
    if number >= _NUMBERS:
        raise ValueError(f"there is no {noun} {number}")
    return number


def records(journal: Journal, start: int, stop: int) -> list[Record]:
    """Those of one arm share one copy of its candidate."""
    candidates: dict[int | None, Any] = {None: None}
    identity, found = journal.settings.identity, []
    for number, row in enumerate(journal.trials(start, stop), start):
        arm, new, place, code, mean, count, began, example = row
        if place is not None and place not in candidates:
            candidates[place] = decode(journal.candidate(place))
        state, reward = STATES[code], mean if count else None
        asked_at = None if state == "recorded" else began
        trial = number, arm, new, candidates[place], identity
        found.append(Record(*trial, state, reward, count, asked_at, example=example))
    return found


def _open(storage: PathLike | None, given: Mapping[str, Any], default_policy: Policy) -> Store:
    if storage is None:
        return MemoryStore(Settings.new(given, default_policy, stored=False))
    if storage == ":memory:":
        raise ValueError("storage must be a path; leave it out for a search in memory")
    if not isinstance(storage, str | os.PathLike):
        raise TypeError(f"storage must be a path, not {storage!r:.60}")
    from manyarms.live.file_store import FileStore

    return FileStore(Path(storage).expanduser().resolve(), given, default_policy)
