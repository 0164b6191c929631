"""``manyarms tell``."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from manyarms.cli.searches import Text, existing, parse_json, print_json


def tell(
    file: Path,
    trial: int,
    reward: Annotated[float | None, Parameter(allow_leading_hyphen=True)] = None,
    /,
    *,
    candidate: Text = None,
    cancel: bool = False,
    json: bool = False,
) -> None:
    """Record a trial's reward, attach its candidate, or cancel it.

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
        Take the trial back.
    json
        Print one JSON document that confirms it.
    """
    if cancel == (reward is not None or candidate is not None):
        raise ValueError("give a reward, --candidate or both, or else --cancel alone")
    made = None if candidate is None else parse_json(candidate, "--candidate")
    with existing(file) as bandit:
        if cancel:
            bandit.cancel(trial)
        elif reward is None:
            bandit.attach(trial, made)
        elif candidate is None:
            bandit.tell(trial, reward)
        else:
            bandit._attach_and_tell(trial, made, reward)
    if json:
        print_json(
            id=trial, done="cancelled" if cancel else "attached" if reward is None else "told"
        )
