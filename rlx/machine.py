"""The cores and memory that this process may use, inside a container or a cluster job too."""

import math
import os
from pathlib import Path

import psutil


def cores() -> int:
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = [math.ceil(quota / period) for quota, period in _cgroup_limits("cpu.max")]
    return min([count or 1, *quotas])


def memory() -> int:
    """In bytes. The total, not what is free now, so that a command's stacks are always the same."""
    return min([psutil.virtual_memory().total, *(size for (size,) in _cgroup_limits("memory.max"))])


def _cgroup_limits(name: str) -> list[list[int]]:
    """The limits that this process's control group and those above it set (Linux, version 2)."""
    membership = Path("/proc/self/cgroup")
    lines = membership.read_text().splitlines() if membership.exists() else []
    group = next((Path(line[4:]) for line in lines if line.startswith("0::/")), Path())
    files = [Path("/sys/fs/cgroup", folder, name) for folder in (group, *group.parents)]
    limits = [file.read_text().split() for file in files if file.exists()]
    return [[int(word) for word in words] for words in limits if words[0] != "max"]
