"""Candidates as the commands are given them: as JSON in an argument, or in a file."""

import io
import json
from pathlib import Path
from typing import Any

from manyarms.live.candidates import encode


def _parse_json(text: str, name: str) -> Any:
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
    encode(candidate := _parse_json(text, name), name)
    return candidate


class CandidateFile:
    """A sequence of the JSON values on a file's lines, or of those in a .json file's one list.

    A call draws few of them, so a line is parsed only when it is drawn.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        data = path.read_bytes()  # once, since it may be a pipe
        try:
            self._text = io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()
        except UnicodeError:
            raise ValueError(f"{path} is not JSON text") from None
        self._by_line = path.suffix.lower() != ".json"
        if self._by_line:
            self._items: Any = list(filter(str.strip, self._text.split("\n")))
            first = self._items[0].strip() if self._items else ""
            if first == "[" or (first.startswith("[") and len(self) == 1):
                raise ValueError(f"{path} holds one JSON list, so its name must end in .json")
        else:
            self._items = _parse_json(self._text, str(path))
            if not isinstance(self._items, list):
                raise ValueError(f"{path} must hold one JSON list of candidates")

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: int) -> Any:
        item = self._items[index]
        if not self._by_line:
            encode(item, f"candidate {index + 1} of {self._path}")
            return item
        try:
            return parse_candidate(item, "")
        except ValueError:  # only now is its line's number worth finding
            number = self._text.split("\n").index(item) + 1
            return parse_candidate(item, f"line {number} of {self._path}")

    def __iter__(self) -> Any:
        return map(self.__getitem__, range(len(self)))

    def check(self) -> None:
        """Refuse the first value that is not JSON. One pass of the parser clears most files."""
        whole = "[" + ",\n".join(self._items) + "]" if self._by_line else self._text
        # These hooks spare the parser most of its work, and `int` refuses NaN and Infinity.
        hooks: dict[str, Any] = dict.fromkeys(("object_pairs_hook", "parse_float"), len)
        try:
            if len(json.loads(whole, parse_constant=int, **hooks)) == len(self):
                return
        except (ValueError, RecursionError):
            pass
        list(self)
