"""Whether a job fits in this machine's memory."""

import contextlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath

BYTES_PER_ARM = 128

CGROUPS = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")

# The folder of the memory controller, its files for the limit and the usage, and the prefix of the
# counts in memory.stat that include the groups below.
_CGROUP_V1 = ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_")
_CGROUP_V2 = ("", "memory.max", "memory.current", "")
_CACHES = ("active", "inactive")


def available() -> int:
    """The bytes that this process can still take, within any limit set for it."""
    import psutil

    system = psutil.virtual_memory()
    # macOS keeps little memory free, and makes room by compressing or swapping what is active.
    free = [system.available + (system.active if psutil.MACOS else 0)]
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        limit, _ = process.rlimit(psutil.RLIMIT_AS)
        if limit != psutil.RLIM_INFINITY:
            free.append(limit - process.memory_info().vms)
    return max(int(min([*free, *_room_in_cgroups()])), 0)


def _room_in_cgroups() -> Iterator[int]:
    for group, (_, limit, usage, prefix) in _limited_groups(OWN_CGROUPS, CGROUPS):
        with contextlib.suppress(OSError, ValueError):  # its limit may since have been lifted
            room = int((group / limit).read_text()) - int((group / usage).read_text())
            counts = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
            # Cached files count as used, but the kernel drops them to make room.
            yield room + sum(int(counts.get(f"{prefix}{kind}_file", 0)) for kind in _CACHES)


@cache  # searching them takes longer than a short simulation
def _limited_groups(memberships: Path, root: Path) -> list[tuple[Path, tuple[str, str, str, str]]]:
    """The process's groups that have a limit. SLURM and systemd set theirs above its own group."""
    found = []
    for line in memberships.read_text().splitlines() if memberships.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        mount, limit, *_ = files = _CGROUP_V1 if controllers else _CGROUP_V2
        own = PurePosixPath(path.lstrip("/"))
        for group in (root / mount / each for each in (own, *own.parents)):
            # Without a limit the file is missing, or has "max" or a vast number in it.
            with contextlib.suppress(OSError, ValueError):
                if int((group / limit).read_text()) < 2**62:
                    found.append((group, files))
    return found


def room_after(needs: dict[str, int]) -> int:
    """The bytes left over after these needs, or a refusal that gives the estimate."""
    free = available()
    total = sum(needs.values())
    if total > free:
        largest = max(needs, key=needs.__getitem__)
        raise MemoryError(
            f"this needs about {total / 1e9:,.2f} GB of memory, mostly for {largest}, "
            f"and {free / 1e9:,.2f} GB is available"
        )
    return free - total
