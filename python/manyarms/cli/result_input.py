"""Results as ``manyarms tell`` reads them from standard input, one on each line."""

import json
import re
from contextlib import suppress

_PAIR = re.compile(r"([0-9]+)(?:\s*,\s*|\s+)([^\s,]+)")
#: What ``ask`` and ``pending`` print before the candidate.
_LISTED = re.compile(r"([0-9]+)\s+[0-9]+\s+(?:new|known|-?[0-9]+)\s+")
_HEADER = re.compile(r'"?(id|trial)"?[\s,]+"?reward"?', re.IGNORECASE)
_TRUTHS = {"true": 1.0, "false": 0.0}


def parse_results(data: bytes) -> list[tuple[int, float]]:
    """Each trial's id with its reward. Blank lines and headers are passed over."""
    try:
        text = data.decode(json.detect_encoding(data))  # PowerShell writes UTF-16
    except UnicodeError:
        raise ValueError("standard input is not UTF-8 text") from None
    results = []
    # A return may be in the middle of a line, where `paste` has joined files from Windows.
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not line or _HEADER.fullmatch(line):
            continue
        if (result := _result(line)) is None:
            raise ValueError(
                f"line {number} must be a trial's id and its reward, or a line from ask with a "
                f"reward after it, not {line!r:.80}"
            )
        results.append(result)
    return results


def _result(line: str) -> tuple[int, float] | None:
    with suppress(ValueError, KeyError, RecursionError):
        if line.startswith("{"):
            fields = json.loads(line)
            line = f"{json.dumps(fields['id'])} {json.dumps(fields['reward'])}"
        elif listed := _LISTED.match(line):
            # The candidate is read, so that its end is never taken for a reward that is missing.
            _, end = json.JSONDecoder().raw_decode(line, listed.end())
            line = listed[1] + line[end:] if line[end : end + 1].isspace() else ""
        if pair := _PAIR.fullmatch(line):
            return int(pair[1]), float(_TRUTHS.get(pair[2].lower(), pair[2]))
    return None
