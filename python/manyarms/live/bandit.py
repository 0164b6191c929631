"""Ask and tell."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal, Self, overload

from manyarms._util import checks
from manyarms._util.files import PathLike
from manyarms.live import frames, plots, standings
from manyarms.live.candidates import canonical, encode
from manyarms.live.journal import Journal
from manyarms.live.records import Arm, Record, Trial
from manyarms.live.rewards import checked_counts, checked_reward, is_batch, paired
from manyarms.live.search import Search, checked_number, records
from manyarms.live.settings import checked
from manyarms.live.source import Candidates
from manyarms.policies.anytime import KLAIR
from manyarms.policies.base import Policy

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_BATCH = 1_000_000


class Bandit:
    """Decides whether to evaluate a known candidate again or to try a new one.

    Any number of trials may be pending, and their results may come in any order or never. Threads
    can share a bandit, and processes can share its ``storage``. A call that raises changes nothing.

    A setting left at None takes its stored value, or else its default. ``expire_after`` and
    ``budget`` replace their stored values. Any other that conflicts with one is refused.

    Parameters
    ----------
    policy
        `KLAIR` by default, which aims at a high total reward. `FindBest` aims at the best
        candidate. A policy that cannot run live is refused with the reason.
    candidates
        An iterable of JSON values, or a function with no arguments that makes one. A list, range
        or array is drawn in a shuffled order, and an iterator in its own. Equal values are one
        arm. Without it, make a candidate when ``trial.new`` is true, and `attach` it. It is not
        stored: give it again on reopening.
    reward_range
        The lowest and highest possible reward. By default (0, 1), or none for a policy that needs
        none, such as `FindBest`.
    maximize
        False for losses. By default True.
    clip
        Accept rewards outside ``reward_range``, which must be given. The policy, the means and the
        intervals see them clipped, and the history keeps them whole. By default False.
    storage
        The path of an SQLite file, which is made if need be. By default the search is in memory.
    expire_after
        Seconds after which `ask` gives up on a pending trial. By default ``math.inf``.
    budget
        How many trials you mean to tell in all, for a policy that can use it. It sets no limit.
    rng
        A seed or a NumPy generator, for the order of the candidates and the policy's own draws.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(1)
    >>> bandit = Bandit(candidates=[0.2, 0.9, 0.5], rng=1)
    >>> for _ in range(500):
    ...     trial = bandit.ask()
    ...     bandit.tell(trial, rng.random() < trial.candidate)
    >>> bandit.best().candidate
    0.9
    """

    def __init__(
        self,
        policy: Policy | None = None,
        *,
        candidates: Candidates | None = None,
        reward_range: tuple[float, float] | None = None,
        maximize: bool | None = None,
        clip: bool | None = None,
        storage: PathLike | None = None,
        expire_after: float | None = None,
        budget: float | None = None,
        rng: Any = None,
    ) -> None:
        given = checked(
            policy=policy,
            reward_range=reward_range,
            maximize=maximize,
            clip=clip,
            expire_after=expire_after,
            budget=budget,
            rng=rng,
        )
        self._search = Search(given, candidates, storage, KLAIR())

    @property
    def policy(self) -> Policy:
        """The policy, with what it worked out from its settings."""
        return self._search.settings.policy

    @overload
    def ask(self, n: None = None) -> Trial: ...
    @overload
    def ask(self, n: int) -> list[Trial]: ...
    def ask(self, n: int | None = None) -> Trial | list[Trial]:
        """Begin a trial: of an untried arm if there is one, else of a new or a known arm.

        With ``n``, begin that many and return them in a list. If that fails part way, those that
        had begun are taken back.

        Raises
        ------
        LookupError
            If the candidates have run out and no arm is on offer.
        """
        if n is None:
            return self._search.ask(1)[0]
        return self._search.ask(checks.count("n", n, at_least=0, at_most=MAX_BATCH))

    def attach(self, trial: Trial | int, candidate: Any) -> None:
        """Give the trial's arm its candidate, which also becomes ``trial.candidate``.

        A new arm is not offered again until it has a candidate or a result. If another arm has an
        equal candidate, the new arm's trials and results move to that one. Attaching the same
        candidate twice is harmless, and another one is refused.
        """
        self._search.attach(trial, candidate)

    @overload
    def tell(self, trial: Trial | int, reward: float) -> None: ...
    @overload
    def tell(self, trial: Iterable[Trial | int], reward: Iterable[float]) -> None: ...
    def tell(self, trial: Any, reward: Any) -> None:
        """Record the result of a trial, or the results of several.

        Several are one transaction, so a file is written once. If any is refused, none is recorded.

        The same reward twice is harmless, and another one is refused. A trial that has expired
        still takes its result, but one that was cancelled does not.

        Parameters
        ----------
        trial
            A `Trial` or its ``id``, or a list, array or other iterable of them.
        reward
            Anything with ``__float__``, where True and False are 1 and 0. For several trials, an
            iterable with the reward of each, in their order.

        Raises
        ------
        ValueError
            If a trial is unknown, was cancelled or has another reward, if a reward is NaN or out of
            range, or if there are more or fewer rewards than trials.
        TypeError
            If a reward is not a number.

        Examples
        --------
        >>> bandit = Bandit(candidates=["green", "blue"])
        >>> trials = bandit.ask(100)
        >>> bandit.tell(trials, [trial.candidate == "blue" for trial in trials])
        >>> bandit.best().candidate
        'blue'
        """
        single = type(trial) is Trial or not is_batch(trial)
        self._search.tell([(trial, reward)] if single else paired(trial, reward))

    def cancel(self, trial: Trial | int) -> None:
        """Take back a trial that has no result, and with it a new arm that has no candidate.

        An arm whose trials are cancelled several times in a row is set aside.
        """
        number = self._search.trial_number(trial)
        with self._search.store.transaction() as journal:
            journal.cancel(number, failed=True)

    def add(self, candidate: Any) -> int:
        """Bring in a candidate of your own, to be tried next, and return its arm's number.

        If an arm has an equal candidate, that is the arm, and nothing changes.
        """
        text = encode(candidate)
        with self._search.store.transaction() as journal:
            return _arm_of(journal, text)

    def record(
        self,
        candidate: Any,
        reward: float | None = None,
        *,
        successes: int | None = None,
        trials: int | None = None,
    ) -> int:
        """Take results that nobody asked for, and return the number of the candidate's arm.

        Give one ``reward``, or the counts of ``successes`` (rewards of 1) among ``trials`` (rewards
        of 0 or 1). They count as any results do, except towards a budget.

        Examples
        --------
        >>> bandit = Bandit()
        >>> bandit.record("green", successes=31, trials=2400)
        0
        >>> bandit.record("green", 1)
        0
        >>> bandit.best().pulls
        2401
        """
        search, text = self._search, encode(candidate)
        if reward is not None and successes is None and trials is None:
            value = checked_reward(reward, search.settings)
            with search.store.transaction() as journal:
                journal.record(arm := _arm_of(journal, text), value)
        elif reward is None and successes is not None and trials is not None:
            counts = checked_counts(successes, trials, search.settings)
            with search.store.transaction() as journal:
                journal.record_counts(arm := _arm_of(journal, text), *counts)
        else:
            raise TypeError("record takes a reward, or else both successes= and trials=")
        return arm

    def retire(self, arm: Arm | int) -> None:
        """Never offer or recommend this arm again. Its pending trials can still be told."""
        number = checked_number("arm", arm.arm if isinstance(arm, Arm) else arm)
        with self._search.store.transaction() as journal:
            journal.retire(number)

    def best(self) -> Arm:
        """The arm whose mean is surest to be good.

        It is the policy's own recommendation, if it makes one. Otherwise it is the best by its
        mean less two standard errors, with a guard against a lucky start.

        Raises
        ------
        ValueError
            If there are no results, other than those of retired arms, or if the rewards are too
            small to tell apart.
        """
        with self._search.store.reading() as journal:
            if leaders := standings.leaders(journal, 1):
                return leaders[0]
        raise ValueError("there is no best arm: no results yet, or only those of retired arms")

    def arms(self) -> list[Arm]:
        """Every arm, in the order of their numbers."""
        with self._search.store.reading() as journal:
            return standings.arms(journal)

    def history(self) -> list[Record]:
        """Every trial in the order of asking, with its ``state`` and its ``reward``.

        The records of one arm share one copy of its candidate.
        """
        return self._search.history()

    def pending(self) -> list[Record]:
        """The pending trials, the oldest first."""
        with self._search.store.reading() as journal:
            return [records(journal, trial, trial + 1)[0] for trial in journal.pending()]

    def to_frame(self, rows: Literal["trials", "arms"] = "trials") -> "pd.DataFrame":
        """The `history` or the `arms` as a pandas frame. It needs the ``frames`` extra.

        Where candidates are dicts, each key also has a column, such as ``candidate.depth``.
        """
        if rows == "trials":
            return frames.trials_frame(self.history())
        if rows == "arms":
            return frames.arms_frame(self.arms())
        raise ValueError(f"rows must be 'trials' or 'arms', not {rows!r:.60}")

    def plot(self, axes: "Sequence[Axes] | None" = None, *, leaders: int = 10) -> "Figure":
        """Draw the leading arms with their intervals, and the search's progress.

        ``axes`` is a pair of matplotlib axes. By default a figure is made. It needs the ``plot``
        extra, and returns the figure.
        """
        return plots.draw(self._search, axes, checks.count("leaders", leaders, at_most=200))

    def close(self) -> None:
        """Let go of the file until the next call. Leaving a ``with`` block does the same."""
        store = self._search.store
        if store.unsaved:
            with suppress(OSError, ValueError), store.transaction():
                pass
        store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        settings = self._search.settings
        with self._search.store.reading() as journal:
            summary = standings.summary(journal, self._search.source)
            table = standings.table(journal)
        kind = "rewards" if settings.maximize else "losses"
        if settings.reward_range is not None:
            low, high = settings.reward_range
            kind += f"{' clipped to' if settings.clip else ''} {low:.15g} to {high:.15g}"
        else:
            kind += " with no range"
        title = f"Bandit: {self.policy!r}, {kind}; {summary}"
        return "\n".join([title, *table])


def _arm_of(journal: Journal, text: str) -> int:
    """The arm that has this candidate, which is made if need be."""
    arm = journal.find(canonical(text))
    return journal.add(text) if arm is None else arm


def bandit_for(search: Search) -> Bandit:
    """The user's view of a search."""
    bandit = Bandit.__new__(Bandit)
    bandit._search = search
    return bandit


def search_of(bandit: Bandit) -> Search:
    return bandit._search
