"""How much memory is free, and how Linux and glibc hand it out. Other systems are left alone."""

import ctypes
import mmap
import platform
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3
_HUGE_PAGE, _MADV_COLLAPSE = 2 << 20, 25
_OWN_MAPS = Path("/proc/self/maps")

_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For each version of control groups: its limit, its use, and how `memory.stat` names cached files.
_GROUP_FILES = {
    "": ("memory.max", "memory.current", ("active_file", "inactive_file")),
    "memory": (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
}
_OUT_OF_MEMORY = ("out of memory", "can't allocate memory", "not enough memory", "bad_alloc")


def available_memory() -> int:
    """In bytes, within any limit that a container or systemd has set."""
    return min([psutil.virtual_memory().available, *_room_in_groups()])


def is_out_of_memory(error: BaseException) -> bool:
    """On a CPU, torch says so with a plain RuntimeError."""
    return isinstance(error, MemoryError) or any(words in str(error) for words in _OUT_OF_MEMORY)


def keep_freed_memory() -> None:
    """For training, where each step would otherwise fault in again what the last one freed."""
    if _GLIBC:
        for option in (_TRIM_THRESHOLD, _MMAP_THRESHOLD):
            _GLIBC.mallopt(option, 1 << 30)


def release_freed_memory() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)


def use_huge_pages() -> None:
    """Move densely used memory into 2 MB pages, from which weights are read about a third faster.

    Packed weights do not tell their addresses, hence the search. Linux before 6.1 declines.
    """
    if not (_GLIBC and _OWN_MAPS.exists()):
        return
    size, resident = ctypes.c_size_t(_HUGE_PAGE), (ctypes.c_ubyte * (_HUGE_PAGE // mmap.PAGESIZE))()
    for line in _OWN_MAPS.read_bytes().splitlines():
        span, rights, _, _, inode, *_ = line.split()
        if rights != b"rw-p" or inode != b"0":
            continue
        start, end = (int(address, 16) for address in span.split(b"-"))
        for address in range(start + -start % _HUGE_PAGE, end - _HUGE_PAGE + 1, _HUGE_PAGE):
            page = ctypes.c_void_p(address)
            if not _GLIBC.mincore(page, size, resident) and sum(resident) > 0.75 * len(resident):
                _GLIBC.madvise(page, size, _MADV_COLLAPSE)


def _room_in_groups() -> Iterator[int]:
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, controller, path = line.split(":", 2)
        if controller not in _GROUP_FILES:
            continue
        limit_file, use_file, cached = _GROUP_FILES[controller]
        own = Path(path.lstrip("/"))
        for group in (_GROUPS / controller / each for each in (own, *own.parents)):
            with suppress(OSError, ValueError):  # no such file, or a limit of "max"
                room = int((group / limit_file).read_text()) - int((group / use_file).read_text())
                counts = map(str.split, (group / "memory.stat").read_text().splitlines())
                yield room + sum(int(count) for name, count in counts if name in cached)
