"""When glibc gives freed memory back to the kernel. Other C libraries are left to themselves."""

import ctypes
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def keep_freed_memory() -> None:
    """For training, where each step would otherwise fault in again what the last one freed."""
    if _GLIBC:
        for option in (_TRIM_THRESHOLD, _MMAP_THRESHOLD):
            _GLIBC.mallopt(option, 1 << 30)


def release_freed_memory() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)
