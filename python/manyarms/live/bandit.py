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
from manyarms.policies.find_best import FindBest

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_BATCH = 1_000_000
NOTHING_LEFT = "nothing is left to try: every candidate has been handed every example"


class Bandit:
    """Decides whether to evaluate a known candidate again or to try a new one.

    Any number of trials may be pending, and their results may come in any order or never. Threads
    can share a bandit, and processes can share its ``storage``. A call that raises changes nothing.

    Printing it shows the leading arms, and counts the candidates of a list that were never tried.
    It says "up to" if very many are left, and cannot count them without ``candidates``.

    A setting left at None takes its stored value, or else its default. ``expire_after`` and
    ``budget`` replace their stored values. Any other that conflicts with one is refused.

    Parameters
    ----------
    policy
        `KLAIR` by default, which aims at a high total reward. `FindBest` aims at the best
        candidate, and is the default with ``examples``. A policy that cannot run live is refused
        with the reason.
    candidates
        Where new candidates come from. Each is a JSON value. Without it, make a candidate when
        ``trial.new`` is true, and `attach` it.

        - A list, tuple, array or set is checked and copied at once, and drawn in a shuffled order.
        - A range, or another sequence such as scikit-learn's ``ParameterGrid``, is also shuffled,
          but is read one item at a time, so it may be huge.
        - An iterator is read in its own order, one item at a time.
        - A function is called with no arguments for each new arm, and again if it repeats a known
          candidate. No lock is held, so it may call `best`, and threads may call it at once.
    examples
        The fixed examples that candidates are scored on: a sequence, or their number. Each trial
        then names one, as `Trial.example`. Every candidate meets them in one shuffled order, and
        none twice. Candidates are compared on those that they share, and a candidate's true mean is
        its mean over all of them. Seeds and cross-validation folds serve too. A stored search keeps
        their number and a digest, so that it can refuse others.
    reward_range
        The lowest and highest possible reward. By default (0, 1), or none for a policy that needs
        none, such as `FindBest`. Its ends must be within ±1e200, and the policy sees rewards to
        2⁻³¹ of its width. With no range, rewards must be within ±1e100.
    maximize
        False for losses. By default True.
    clip
        Accept any reward but NaN. The policy, the means and the intervals see it clipped to
        ``reward_range``, which must be given, and the history keeps it whole. By default False.
    storage
        The path of an SQLite file on a local disk. A missing or empty file becomes a search, and
        one that is damaged, newer or not a search is refused. By default the search is in memory.
    expire_after
        Seconds by the system clock after which `ask` lets a pending trial expire. By default
        ``math.inf``.
    budget
        How many trials you mean to tell in all, for a policy that can use it. It sets no limit.
    rng
        A seed or a NumPy generator, for the order of the candidates and the policy's own draws.

    Notes
    -----
    **Candidates** are handed out as copies. Tuples and arrays come back as lists, and NumPy scalars
    as numbers. NaN, infinities and keys that are not strings are refused. So is a candidate of over
    1,000,000 characters of JSON, or nested over 100 deep, or with an integer of over 4,000 digits.

    **Equal candidates** are one arm, whether they are drawn, added, attached or recorded. The order
    of a dict's keys makes no difference. ``1``, ``1.0`` and ``True`` are three candidates, since
    many settings give them different meanings.

    **A lost trial** needs no setting. It is overdue once a few later trials have run from start to
    end, one after another, and the policy then stops counting it. It is still listed as pending,
    and still takes its result. An arm whose trials are overdue, cancelled or expired several times
    in a row is set aside, as `Arm` describes.

    **A stored search** has each change on the disk when its call returns, and goes on with the same
    choices when it is reopened. ``candidates`` is not stored, so give it again, or new arms will
    come without one. Values that the search already has are passed over, so a list may be extended
    or given to several processes, and a seeded function is called until it gives something new. A
    policy written in Python is stored by its name and settings. Only `ask` needs it again.

    **Processes** on one machine can share the file, also from containers. A call that waits 60
    seconds for another's lock raises `TimeoutError`. A stored bandit works after ``fork``, and
    pickles as its path and its candidates. A fork or a pickle of one in memory is a separate copy.

    **The file** can be copied whenever no call is writing to it, and read from a read-only folder.
    A crash during a write leaves a ``-journal`` file, with which the next opening undoes that
    write. A backup that is restored beside such a file is left untouched, and is refused until you
    move that file away.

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
        examples: Iterable[Any] | int | None = None,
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
            examples=examples,
            reward_range=reward_range,
            maximize=maximize,
            clip=clip,
            expire_after=expire_after,
            budget=budget,
            rng=rng,
        )
        self._search = Search(
            given, candidates, storage, KLAIR() if examples is None else FindBest()
        )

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

        When the candidates run out, play goes on among the known arms. A bandit without
        ``candidates`` gives a new arm whenever none is on offer, whatever its policy, and even past
        the number in ``UCBV(arms=)``. If the policy or a draw raises, or a draw is not JSON, so
        does this call, and any trials that it had begun are taken back.

        Parameters
        ----------
        n
            Begin this many trials, from 0 to 1,000,000, and return them in a list. Several may be
            of one arm. With ``examples``, the list is shorter or empty once every candidate has
            been handed all of them.

        Raises
        ------
        LookupError
            If the candidates have run out and no arm is on offer. With ``examples``, only a call
            without ``n`` raises it when they are used up.
        ValueError
            If there are 100 results or more, and they are too small to tell apart.
        """
        if n is not None:
            return self._search.ask(checks.count("n", n, at_least=0, at_most=MAX_BATCH))
        if trials := self._search.ask(1):
            return trials[0]
        raise LookupError(NOTHING_LEFT)

    def attach(self, trial: Trial | int, candidate: Any) -> None:
        """Give the trial's arm its candidate, which also becomes ``trial.candidate``.

        A new arm is not offered again until it has a candidate or a result. If another arm has an
        equal candidate, the new arm's trials and results move to that one, and each such repeat in
        a row puts off the next new arm for longer. Attaching the same candidate twice is harmless,
        and another one is refused.
        """
        self._search.attach(trial, candidate)

    @overload
    def tell(self, trial: Trial | int, reward: float) -> None: ...
    @overload
    def tell(self, trial: Iterable[Trial | int], reward: Iterable[float]) -> None: ...
    def tell(self, trial: Any, reward: Any) -> None:
        """Record the result of a trial, or the results of several.

        Several are one transaction, so a file is written once. If any is refused, none is recorded.

        The same reward twice is harmless, and another one is refused. A trial that is overdue or
        has expired still takes its result, which restores a new arm that left with it. One that was
        cancelled does not.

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

        A trial that has expired can be cancelled, and then takes no result. Cancelling twice is
        harmless, and a trial that was told is refused. An arm whose trials are cancelled several
        times in a row is set aside, but a batch that is cancelled together counts once.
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
        of 0 or 1). Counts cost the same however large they are, up to 1e14 results in a search.

        They do not count towards a budget. The policy takes them for rounds that it has played, so
        after many it may want several new arms at once. Each call is one entry in the history, so
        a script that resumes a stored search should not record the same results again. A search
        with ``examples`` refuses them.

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
        """Never offer or recommend this arm again.

        It still counts as an arm that was tried, and its pending trials can still be told.
        """
        number = checked_number("arm", arm.arm if isinstance(arm, Arm) else arm)
        with self._search.store.transaction() as journal:
            journal.retire(number)

    def best(self) -> Arm:
        """The arm whose mean is surest to be good.

        It is the policy's own recommendation, if it makes one. Otherwise it is the best by its
        mean less two standard errors, with a guard against a lucky start. With ``examples``, it is
        the best of the longest records, on the examples that they share.

        It may be an arm that is set aside after failures, since its earlier results stand. `retire`
        that arm to rule it out.

        Raises
        ------
        ValueError
            If there are no results, other than those of retired arms, or if the rewards are too
            small to tell apart: all below 2⁻³¹ of the range's width in size or, with no range, the
            best of them noisy and below 1e-130.
        """
        with self._search.store.reading() as journal:
            if leaders := standings.leaders(journal, 1):
                return leaders[0]
        raise ValueError("there is no best arm: no results yet, or only those of retired arms")

    def margin(self) -> float:
        """With 95% confidence, no candidate that was tried is better than `best` by more than this.

        It is in the rewards' units, and may be looked at after every result. The 95% is measured on
        hard cases, and not proved. It leaves out arms that are retired or only ever fail.

        It is infinite while a list has candidates without a result, which a search that is opened
        without its ``candidates`` cannot see. So it is while there are few results in all.
        It is 0 once every arm has met all of the ``examples``.

        Examples
        --------
        >>> bandit = Bandit(candidates=[0.2, 0.9], examples=50)
        >>> bandit.margin()
        inf
        >>> while trials := bandit.ask(10):
        ...     bandit.tell(trials, [trial.example < 50 * trial.candidate for trial in trials])
        >>> bandit.margin()
        0.0
        """
        with self._search.store.reading() as journal:
            return standings.margin(journal, self._search.source)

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
        """The pending trials, the oldest first. Those that are overdue are among them."""
        with self._search.store.reading() as journal:
            return [records(journal, trial, trial + 1)[0] for trial in journal.pending()]

    def to_frame(self, rows: Literal["trials", "arms"] = "trials") -> "pd.DataFrame":
        """The `history` or the `arms` as a pandas frame. It needs the ``frames`` extra.

        Where candidates are dicts, each key also has a column, such as ``candidate.depth``.

        Parameters
        ----------
        rows
            ``"trials"`` gives a row for each `Record`. ``"arms"`` gives one for each `Arm`, with
            its interval as ``low`` and ``high``.
        """
        if rows == "trials":
            return frames.trials_frame(self.history())
        if rows == "arms":
            return frames.arms_frame(self.arms())
        raise ValueError(f"rows must be 'trials' or 'arms', not {rows!r:.60}")

    def plot(self, axes: "Sequence[Axes] | None" = None, *, leaders: int = 10) -> "Figure":
        """Draw the leading arms with their intervals, and the search's progress.

        In the first panel, an infinite interval is dotted. Labels leave out the items that all
        share, and a long one keeps its opening and the places where it differs from the others.
        The second panel has up to 3,000 of the results, and the mean of the arm that `best` would
        have named at the time. It needs the ``plot`` extra, and returns the figure.

        Parameters
        ----------
        axes
            A pair of matplotlib axes. By default a figure is made.
        leaders
            How many arms to draw, from 1 to 200.

        Raises
        ------
        ValueError
            If there is no `best` arm.
        """
        return plots.draw(self._search, axes, checks.count("leaders", leaders, at_most=200))

    def close(self) -> None:
        """Let go of the file until the next call. Leaving a ``with`` block does the same.

        On Windows, the file is open only during a call.
        """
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
            table = standings.table(journal, self._search.source)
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
