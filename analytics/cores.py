"""How many cores this process may use."""

import math
import os
from contextlib import suppress
from pathlib import Path, PurePosixPath


def count_cores(root: Path = Path("/")) -> int:
    """The fewest that its affinity and its container's or service's CPU quota allow."""
    cores = os.cpu_count() or 1
    if hasattr(os, "sched_getaffinity"):
        cores = len(os.sched_getaffinity(0))
    return math.ceil(min([cores, *_list_quotas(root)]))


def _list_quotas(root: Path) -> list[float]:
    """In cores. A container may see its own cgroup at the top, or the host's whole tree."""
    try:
        lines = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:  # not Linux
        return []
    quotas = []
    for _, controllers, path in (line.split(":", 2) for line in lines):
        # Version 2 names no controllers.
        if controllers and "cpu" not in controllers.split(","):
            continue
        mount = root / "sys/fs/cgroup" / ("cpu" if controllers else "")
        files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        own = PurePosixPath(path.lstrip("/"))
        for group in own, *own.parents:
            with suppress(OSError):
                quota, period = " ".join((mount / group / f).read_text() for f in files).split()
                if quota.isdigit():  # or else "max" or -1
                    quotas.append(int(quota) / int(period))
    return quotas


def count_shared_threads(callers: int) -> int:
    """For a network that so many threads call: they work in it too, and share its other threads."""
    return max(count_cores() - callers + 1, 1)
