"""A search's trials and arms as data frames."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from manyarms._util.extras import require
from manyarms.live.records import Arm, Record

if TYPE_CHECKING:
    import pandas as pd


def trials_frame(records: Sequence[Record]) -> "pd.DataFrame":
    kinds = {"id": int, "arm": int, "new": bool, "state": str, "reward": float, "count": int}
    if records and records[0].example is not None:
        kinds["example"] = int
    frame = _frame(records, kinds | {"asked_at": float})
    frame["asked_at"] = require("pandas", "frames").to_datetime(
        frame["asked_at"], unit="s", utc=True
    )
    return frame


def arms_frame(arms: Sequence[Arm]) -> "pd.DataFrame":
    kinds = {"arm": int, "mean": float, "pulls": int, "pending": int, "failures": int}
    frame = _frame(arms, kinds | {"set_aside": bool, "retired": bool})
    for side, name in enumerate(("low", "high")):
        frame.insert(2 + side, name, [arm.interval[side] for arm in arms])
    return frame


def _frame(rows: Sequence[Record | Arm], kinds: dict[str, Any]) -> "pd.DataFrame":
    """These attributes, the candidate, and a column for each key of those that are dicts."""
    pandas = require("pandas", "frames")
    columns = {
        name: pandas.Series([getattr(row, name) for row in rows], dtype=kind)
        for name, kind in kinds.items()
    }
    candidates = [row.candidate for row in rows]
    columns["candidate"] = _column(pandas, candidates)
    dicts = [each if isinstance(each, dict) else {} for each in candidates]
    for key in dict.fromkeys(key for each in dicts for key in each):
        columns[f"candidate.{key}"] = _column(pandas, [each.get(key) for each in dicts])
    return pandas.DataFrame(columns)


def _column(pandas: Any, values: list[Any]) -> "pd.Series":
    """Values of one type get its dtype. Others stay objects, so that no integer is rounded."""
    column = pandas.Series(values, dtype=object)
    kinds = set(map(type, values))
    return column.infer_objects() if len(kinds) == 1 or kinds == {float, type(None)} else column
