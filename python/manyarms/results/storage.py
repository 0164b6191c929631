"""The result file: NumPy arrays and JSON in one .npz, with no pickle. Every version is read."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from manyarms._util import checks, memory
from manyarms._util.files import PathLike, replacing
from manyarms.results.metrics import COLUMNS, Arms

if TYPE_CHECKING:
    from zipfile import ZipFile

    from manyarms.results.result import Comparison, Result

FORMAT = "manyarms-result"
VERSION = 2

_LARGEST_VALUE = 1e200  # far more than the largest reward times the longest horizon
_ANYTIME_IN_VERSION_1 = ("UCBAIR", "UCBV", "KLAIR", "IMOSS", "BracketedHalving", "KLLUCB")


def save(self: "Result | Comparison", path: PathLike) -> None:
    """Write one .npz file, at exactly this path, that `load` reads back.

    A file that is already there is replaced only once the new one is whole.
    """
    entries = []
    arrays: dict[str, Any] = {}
    for index, (name, result) in enumerate(self.by_name().items()):
        own = {"times": result.times, **result.columns}
        if (kept := result.final_arms) is not None:
            for key in Arms._fields:
                own[key] = np.concatenate([getattr(arms, key) for arms in kept])
            own["sizes"] = np.array([len(arms.pulls) for arms in kept], np.int64)
        arrays |= {f"{index}/{key}": values for key, values in own.items()}
        entries.append({"name": name, "keep_arms": kept is not None, "metadata": result.metadata})
    kind = "comparison" if isinstance(self, Mapping) else "result"
    header = {"format": FORMAT, "version": VERSION, "kind": kind, "results": entries}
    arrays["metadata"] = np.array(json.dumps(header, allow_nan=False).encode())
    with replacing(path) as file:
        np.savez(file, **arrays)


@contextmanager
def reading(path: PathLike) -> Iterator[tuple[str, dict[str, dict[str, Any]]]]:
    """The file's kind, and the fields of each of its results by name.

    An error in the block is reported as damage to the file.
    """
    import zipfile

    path = Path(path)
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not a file; name a .npz file, such as one in a study's folder")
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                memory.room_after({f"unpacking {path}": _unpacked(archive)})
                header = json.loads(_array(archive, "metadata").item())
                if header["format"] != FORMAT:
                    raise ValueError(f"its format is {header['format']!r}")
                if (version := checks.count("version", header["version"])) <= VERSION:
                    yield header["kind"], _results(archive, header)
                    return
        except MemoryError:
            raise
        except Exception as error:  # zipfile, zlib, NumPy and json each have their own kinds
            raise ValueError(
                f"{path} is damaged, or is not a manyarms result ({error!s:.120})"
            ) from error
    raise ValueError(
        f"{path} has format version {version}, and this manyarms reads up to {VERSION}: upgrade it"
    )


def _unpacked(archive: "ZipFile") -> int:
    """The bytes that reading it may take. JSON can grow thirtyfold as Python objects."""
    import zipfile

    members = archive.infolist()
    # Python unpacks the other methods without a limit, whatever size the file declares.
    if {each.compress_type for each in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise ValueError("it is compressed in a way that NumPy never uses")
    return sum(each.file_size for each in members) + 30 * archive.getinfo("metadata.npy").file_size


def _array(archive: "ZipFile", key: str) -> NDArray[Any]:
    with archive.open(f"{key}.npy") as member:
        try:
            values: NDArray[Any] = np.lib.format.read_array(member, allow_pickle=False)
        except MemoryError:  # there is room for all that the file holds, so its header is wrong
            raise ValueError(f"{key} claims more values than it has") from None
        if member.read(1):  # zipfile checks the CRC only at the end of a member
            raise ValueError(f"{key} has more values than it claims")
    return values


def _results(archive: "ZipFile", header: dict[str, Any]) -> dict[str, dict[str, Any]]:
    json.dumps(header, allow_nan=False)  # a NaN could not be saved again
    kind, entries = header["kind"], header["results"]
    if kind != "comparison" and (kind, len(entries)) != ("result", 1):
        raise ValueError(f"it has {len(entries)} results of the kind {kind!r}")
    if header["version"] == 1:
        for entry in entries:
            entry["metadata"] = _from_version_1(entry["metadata"])
    named = {entry["name"]: _fields(archive, index, entry) for index, entry in enumerate(entries)}
    if len(named) != len(entries):
        raise ValueError("two results have one name")
    return named


def _from_version_1(metadata: dict[str, Any]) -> dict[str, Any]:
    """Adds what version 2 records, as it was for the policies of manyarms 0.1.0."""
    policy = metadata["policy"]
    anytime = policy.get("built_in") and (
        policy["name"] in _ANYTIME_IN_VERSION_1
        # Greedy took a beta from its reservoir only to turn the horizon into a number of arms.
        or (policy["name"] == "Greedy" and policy["settings"]["beta"] is None)
    )
    revisions = {"policy": 1, "rewards": 1}
    return metadata | {
        "revisions": revisions,
        "uses_horizon": not anytime,
        "across_horizons": False,
    }


def _fields(archive: "ZipFile", index: int, entry: Mapping[str, Any]) -> dict[str, Any]:
    from manyarms.config.stored import Metadata, stored_policy, stored_reservoir

    def array(key: str, dtype: type, *shape: int) -> NDArray[Any]:
        """Without a shape, it must be flat."""
        values = _array(archive, f"{index}/{key}")
        shape = shape or (values.size,)
        if not np.can_cast(values.dtype, dtype, "equiv") or values.shape != shape:
            raise ValueError(f"{key} has the wrong type or shape")
        signed = key.endswith("means")
        if not values.size or not (signed or 0 <= values.min() <= values.max() < _LARGEST_VALUE):
            raise ValueError(f"{key} has impossible values")
        return values.astype(dtype, copy=False)

    metadata = entry["metadata"]
    Metadata.model_validate(metadata)
    times, rows = array("times", np.int64), len(_array(archive, f"{index}/stopped"))
    if (np.diff(times, prepend=0) <= 0).any() or times[-1] != metadata["horizon"]:
        raise ValueError("times must rise to the horizon")
    fields: dict[str, Any] = {"times": times, "final_arms": None}
    for name, column in COLUMNS.items():
        shape = (rows, len(times)) if column.per_checkpoint else (rows,)
        fields[name] = array(name, column.dtype, *shape)
    if entry["keep_arms"]:
        ends = array("sizes", np.int64, rows).cumsum()
        pieces = (
            np.split(array(key, np.int64 if key == "pulls" else np.float64, ends[-1]), ends[:-1])
            for key in Arms._fields
        )
        fields["final_arms"] = tuple(map(Arms, *pieces))
    return fields | {
        "seed": int(metadata["seed"]),
        "policy": stored_policy(metadata["policy"]),
        "reservoir": stored_reservoir(metadata["reservoir"]),
        "metadata": metadata,
    }
