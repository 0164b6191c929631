"""Policies as immutable settings. What they do is in the core."""

from manyarms.policies.anytime import IMOSS, KLAIR
from manyarms.policies.base import BuiltIn
from manyarms.policies.greedy import Greedy
from manyarms.policies.identification import KLLUCB, BracketedHalving, SiRI
from manyarms.policies.targets import CBT, EmpiricalCBT, SuccessRun, TwoTarget
from manyarms.policies.ucbv import UCBAIR, UCBF, UCBV

BUILT_IN: tuple[type[BuiltIn], ...] = (
    UCBAIR,
    UCBF,
    UCBV,
    KLAIR,
    IMOSS,
    Greedy,
    SuccessRun,
    TwoTarget,
    CBT,
    EmpiricalCBT,
    SiRI,
    BracketedHalving,
    KLLUCB,
)


def by_name(name: str) -> type[BuiltIn]:
    """The built-in policy of this name, whatever its case, hyphens or underscores."""
    wanted = name.lower().replace("-", "").replace("_", "")
    for policy in BUILT_IN:
        if policy.__name__.lower() == wanted:
            return policy
    names = ", ".join(policy.__name__ for policy in BUILT_IN)
    raise ValueError(f"policy must be one of {names}, not {name!r:.60}")
