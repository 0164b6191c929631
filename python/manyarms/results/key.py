"""Whether two runs are the same. Comparisons, studies and ``--out`` all ask here."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

RunKey = dict[str, Any]


def run_key(metadata: Mapping[str, Any], times: NDArray[np.int64], keep_arms: bool) -> RunKey:
    """JSON values that decide a replication, apart from its number and any code of the user's."""
    policy = metadata["policy"]
    settings = dict(policy.get("settings", {}))
    for horizon, resolved in zip(times, metadata.get("settings_by_horizon", ()), strict=False):
        settings |= {f"{name} at horizon {horizon}": value for name, value in resolved.items()}
    return {
        "reservoir": without_source(metadata["reservoir"]),
        **{name: metadata[name] for name in ("seed", "horizon", "across_horizons", "tape_version")},
        "policy": policy.get("name", "policy"),
        # A policy written in Python may change its attributes as it plays.
        "settings": settings if policy.get("built_in") else {},
        "checkpoints": times.tolist(),
        "keep_arms": keep_arms,
        "policy_revision": metadata["revisions"]["policy"],
        "rewards_revision": metadata["revisions"]["rewards"],
        "recommendation_revision": metadata["revisions"].get("recommendation", 1),
    }


def difference(
    there: Mapping[str, Any], here: Mapping[str, Any], names: Iterable[str] | None = None
) -> str | None:
    """In words, the first difference under these names, or under any."""
    for name in {**there, **here} if names is None else names:
        old, new = there.get(name), here.get(name)
        if isinstance(old, dict) and isinstance(new, dict):
            if inner := difference(old, new):
                return f"{name}: {inner}"
        elif old != new:
            return f"{name} {old!s:.40} there, {new!s:.40} here"
    return None


def without_source(reservoir: Mapping[str, Any]) -> dict[str, Any]:
    """A reservoir's description, less the file that it came from, which may be moved."""
    own = {key: value for key, value in reservoir.items() if key != "source"}
    return own | {"of": without_source(own["of"])} if "of" in own else own
