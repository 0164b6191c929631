"""What a stored result says about its run, and the policy and reservoir rebuilt from that."""

import contextlib
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict

from manyarms._util import checks
from manyarms.config.keys import keys_of
from manyarms.policies import by_name
from manyarms.policies.base import Policy
from manyarms.reservoirs.base import Reservoir
from manyarms.reservoirs.finite import FiniteReservoir
from manyarms.reservoirs.power import PowerReservoir
from manyarms.reservoirs.rotting import RottingReservoir
from manyarms.rewards.base import LAWS


class Stored(BaseModel):
    """JSON that this package wrote. Nothing is converted, and keys of later releases are kept."""

    model_config = ConfigDict(strict=True, extra="allow", allow_inf_nan=False, defer_build=True)


class PolicyDescription(Stored):
    name: str = "policy"
    built_in: bool = False
    settings: dict[str, Any] = {}


class ReservoirDescription(Stored):
    kind: str
    rotting: dict[str, str | float | None] = {}


class Revisions(Stored):
    policy: int
    rewards: int
    recommendation: int = 1


class StudyPlace(Stored):
    name: str
    family: str
    kind: str
    settings: dict[str, bool | int | float | str]


Seed = Annotated[str, AfterValidator(lambda digits: str(checks.seed("seed", digits)))]


class Metadata(Stored):
    """`Result.metadata`."""

    policy: PolicyDescription
    reservoir: ReservoirDescription
    horizon: int
    seed: Seed
    package_version: str
    tape_version: int
    revisions: Revisions
    uses_horizon: bool
    across_horizons: bool
    study: dict[Literal["policy", "reservoir"], StudyPlace] = {}


#: The classes that a description's ``kind`` can stand for.
_CLASSES: dict[str, Any] = LAWS | {"power": PowerReservoir, "finite": FiniteReservoir}


def stored_policy(description: Mapping[str, Any]) -> Policy | None:
    """None for a user's policy, and for a name or a setting that this release does not have."""
    if description.get("built_in"):
        with contextlib.suppress(TypeError, ValueError, KeyError):
            return by_name(description["name"])(**description["settings"])
    return None


def stored_reservoir(description: Mapping[str, Any]) -> Reservoir | None:
    """None unless the description is complete, as that of a table or a user's function is not."""
    with contextlib.suppress(TypeError, ValueError, KeyError, RecursionError):
        reservoir = _rebuilt(description)
        if "rotting" in description:
            reservoir = RottingReservoir(reservoir, **description["rotting"])
        if isinstance(reservoir, Reservoir) and reservoir.describe() == description:
            return reservoir
    return None


def _rebuilt(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return value
    make = _CLASSES[value["kind"]]
    if value["kind"] == "finite":
        value = {**value, "arms": value.get("of") or value["means"]}
    return make(**{name: _rebuilt(value[name]) for name in keys_of(make) if name in value})
