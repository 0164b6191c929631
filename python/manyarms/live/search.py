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
from manyarms.live.journal import Journal
from manyarms.live.records import STATES, Record, Trial
from manyarms.live.rewards import checked_reward
from manyarms.live.settings import AbsentPolicy, Settings
from manyarms.live.source import Candidates, Drawn, source_from
from manyarms.live.store import MemoryStore, Store
from manyarms.policies.base import Policy

#: A trial's number and arm, whether it made the arm, and the arm's candidate.
_Asked = tuple[int, int, bool, str | None]
_NUMBERS = 2**32  # of trials and of arms, in the core


class Search:
    """``given`` holds checked settings. A new search with no policy among them gets the default."""

    def __init__(
        self,
        given: Mapping[str, Any],
        candidates: Candidates | None,
        storage: PathLike | None,
        default_policy: Policy,
    ) -> None:
        self.source = None if candidates is None else source_from(candidates)
        self.store = _open(storage, given, default_policy)
        self.settings = self.store.settings
        if self.source is not None:
            self.source.start(self.settings.rng)
        if "expire_after" in given or "budget" in given:
            with self.store.transaction() as journal:
                if "expire_after" in given:
                    journal.set_lifetime(given["expire_after"])
                if "budget" in given:
                    journal.set_budget(given["budget"])

    def ask(self, count: int, owner: int = 0, budget: int | None = None) -> list[Trial]:
        """Begin trials, or fewer if told trials and those with owners would pass ``budget``.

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
                        journal.expire_old(now)
                        wanted = min(wanted, budget - journal.told_count() - journal.owned_count())
                    while wanted > 0 and (asked := self._begin(journal, now, owner, used)):
                        number, arm, new, text = asked
                        begun.append(Trial(number, arm, new, decode(text), self.settings.identity))
                        wanted -= 1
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

    def attach(self, trial: Trial | int, candidate: Any, reward: Any = None) -> None:
        """Attach a candidate and, with a reward, tell that too: both or neither."""
        number, text = self.trial_number(trial), encode(candidate)
        reward = None if reward is None else checked_reward(reward, self.settings)
        key = canonical(text)
        with self.store.transaction() as journal:
            *_, held = journal.trial(number)
            if held is None and (twin := journal.find(key)) is not None:
                journal.merge(number, twin)
            elif held is None or canonical(held) != key:
                journal.attach(number, text)
            if reward is not None:
                journal.tell(number, reward)
            _, arm, new, _ = journal.trial(number)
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

    def _begin(self, journal: Journal, now: float, owner: int, used: list[Drawn]) -> _Asked | None:
        """Begin one trial, or return None if a candidate must be drawn first."""
        if (source := self.source) is None:
            return journal.ask(now, None, owner) or journal.ask_new(now, None, owner)
        if (asked := journal.ask(now, source.left(journal), owner)) is not None:
            return asked
        if (drawn := source.ready(journal)) is not None:
            used.append(drawn)
            asked = journal.ask_new(now, drawn.text, owner)
            journal.index_last(drawn.key, asked[1])
        elif not source.worth_drawing(journal) and (asked := journal.ask(now, 0, owner)) is None:
            raise LookupError("the candidates have run out, and no arm is on offer: add one")
        return asked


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
        arm, new, place, code, mean, count, began = row
        if place is not None and place not in candidates:
            candidates[place] = decode(journal.candidate(place))
        state, reward = STATES[code], mean if count else None
        asked_at = None if state == "recorded" else began
        found.append(
            Record(number, arm, new, candidates[place], identity, state, reward, count, asked_at)
        )
    return found


def _open(storage: PathLike | None, given: Mapping[str, Any], default_policy: Policy) -> Store:
    if storage is None:
        return MemoryStore(Settings.new(given, default_policy))
    if storage == ":memory:":
        raise ValueError("storage must be a path; leave it out for a search in memory")
    if not isinstance(storage, str | os.PathLike):
        raise TypeError(f"storage must be a path, not {storage!r:.60}")
    from manyarms.live.file_store import FileStore

    return FileStore(Path(storage).expanduser().resolve(), given, default_policy)
