"""``study.json``: the settings of the runs in a study's folder, and the files that it wrote."""

import json
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError

from manyarms._util.files import replacing
from manyarms.config.stored import PolicyDescription, Seed, Stored, stored_policy
from manyarms.results.key import difference, without_source
from manyarms.simulation.arguments import seed_from
from manyarms.study.file import Study

VERSION = 3
MANIFEST = "study.json"


class Header(Stored):
    format: Literal["manyarms-study"]
    version: int


class Shared(Stored):
    """The settings of all the runs."""

    seed: Seed
    horizon: int
    checkpoints: list[int]
    keep_arms: bool
    across_horizons: bool = False


class Shown(Stored):
    """What the outputs hold."""

    replications: int
    reservoirs: list[str]
    policies: list[str]

    def covers(self, old: "Shown") -> bool:
        """Whether these outputs will hold all that the old ones do."""
        return (
            self.replications >= old.replications
            and set(self.reservoirs) >= set(old.reservoirs)
            and set(self.policies) >= set(old.policies)
        )


class Manifest(Header):
    """The defaults are what earlier versions lack."""

    shared: Shared
    #: All that ever ran here, by name.
    reservoirs: dict[str, dict[str, Any]]
    policies: dict[str, PolicyDescription]
    #: For each reservoir and policy, the name of the folder that has its replications.
    runs: dict[str, dict[str, Annotated[str, Field(pattern=r"^\w+$")]]] = Field({})
    shown: Shown
    #: The names of the files that the study wrote, or is about to. It moves or replaces no others.
    outputs: list[str] = Field([])

    def stems(self) -> dict[str, str]:
        """What each reservoir's files are called. The numbers keep similar names apart."""
        return {
            name: "-".join([str(n), *re.findall(r"[a-z0-9]+(?:\.[0-9]+)?", name.lower())])[:80]
            for n, name in enumerate(self.reservoirs, 1)
        }

    def write(self, folder: Path) -> None:
        with replacing(folder / MANIFEST) as file:
            file.write(json.dumps(self.model_dump(), indent=1).encode())


def read_manifest(folder: Path) -> Manifest | None:
    if not (path := folder / MANIFEST).exists():
        return None
    data = path.read_bytes()
    try:
        if Header.model_validate_json(data).version <= VERSION:
            manifest = Manifest.model_validate_json(data)
            return manifest if manifest.version > 2 else _from_version_2(manifest, folder)
    except ValidationError:
        raise ValueError(f"{path} is damaged, or is not a manyarms study's") from None
    raise ValueError(f"{path} is in a newer format than this manyarms reads: upgrade it")


def _from_version_2(manifest: Manifest, folder: Path) -> Manifest:
    """Versions 1 and 2 did not list their outputs. The second had digests of a user's policy."""
    stem = "|".join(map(re.escape, manifest.stems().values()))
    figure = rf"({stem}|against-\w+)\.(regret|simple_regret|arms)(-box)?\.(png|svg|pdf)"
    output = re.compile(rf"summary\.csv|({stem})\.npz|{figure}")
    manifest.outputs = [path.name for path in folder.iterdir() if output.fullmatch(path.name)]
    for name, policy in manifest.policies.items():
        described = policy.model_dump(exclude={"code", "arguments"})
        manifest.policies[name] = PolicyDescription(**described)
    return manifest


def manifest_for(study: Study, held: Manifest | None, folder: Path) -> Manifest:
    """The study's settings added to those already held, unless they contradict them."""
    key = next(job for row in study.jobs.values() for job in row.values()).key()
    seed = study.seed
    if seed is None:
        seed = seed_from(None) if held is None else int(held.shared.seed)
    stated: dict[str, Any] = {
        "shared": {name: key[name] for name in Shared.model_fields} | {"seed": str(seed)},
        "reservoirs": {n: without_source(p.made.describe()) for n, p in study.reservoirs.items()},
        "policies": {n: _described(p.made.describe()) for n, p in study.policies.items()},
    }
    earlier = {} if held is None else held.model_dump()
    for section, new in stated.items():
        old = earlier.get(section, {})
        was = {name: _described(old[name]) for name in old} if section == "policies" else old
        if change := difference(was, new, [name for name in new if name in old]):
            raise ValueError(
                f"{folder} holds results of other settings ({change}): use another folder"
            )
        stated[section] = new if section == "shared" else old | new
    shown = Shown(
        replications=study.replications, reservoirs=list(study.jobs), policies=list(study.policies)
    )
    runs = earlier.get("runs", {})
    return Manifest(format="manyarms-study", version=VERSION, runs=runs, shown=shown, **stated)


def _described(policy: dict[str, Any]) -> dict[str, Any]:
    """Rebuilding a stored policy gives it the settings that later releases have added."""
    if (rebuilt := stored_policy(policy)) is not None:
        policy = policy | {"settings": rebuilt.describe()["settings"]}
    return PolicyDescription(**policy).model_dump()
