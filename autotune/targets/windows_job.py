"""A worker's job object, by which Windows keeps track of all that the worker starts.

Windows forgets a process's ancestors once its parent has exited, so a search of the children
misses whatever a program leaves behind. Every descendant stays in the job, and ends with it.
"""

import ctypes
import os
import sys
from collections.abc import Set
from contextlib import suppress
from ctypes import c_int64, c_size_t, c_uint32, c_void_p
from functools import cache

import psutil

assert sys.platform == "win32"

_ACCOUNTING, _PROCESS_IDS, _EXTENDED_LIMITS = 1, 3, 9
_DIE_ON_UNHANDLED_EXCEPTION, _KILL_ON_JOB_CLOSE = 0x400, 0x2000
_QUERY_LIMITED_INFORMATION = 0x1000
_THIS_PROCESS = c_void_p(-1)
_TICK_S = 1e-7
_MAX_PROCESSES = 4096

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = c_void_p


class _BasicLimits(ctypes.Structure):
    _fields_ = (
        ("times", c_int64 * 2),
        ("flags", c_uint32),
        ("working_set", c_size_t * 2),
        ("processes", c_uint32),
        ("affinity", c_size_t),
        ("classes", c_uint32 * 2),
    )


class _Limits(ctypes.Structure):
    _fields_ = (("basic", _BasicLimits), ("io", c_int64 * 6), ("memory", c_size_t * 4))


class _Accounting(ctypes.Structure):
    _fields_ = (
        ("user", c_int64),
        ("kernel", c_int64),
        ("this_period", c_int64 * 2),
        ("counts", c_uint32 * 4),
    )


class _ProcessIds(ctypes.Structure):
    _fields_ = (("assigned", c_uint32), ("listed", c_uint32), ("ids", c_size_t * _MAX_PROCESSES))


class _MemoryCounters(ctypes.Structure):
    _fields_ = (("header", c_uint32 * 2), ("peak_working_set", c_size_t), ("rest", c_size_t * 7))


@cache
def join() -> c_void_p:
    """Puts this process into a job of its own. Its one handle closes when the process ends."""
    job, limits = c_void_p(_kernel.CreateJobObjectW(None, None)), _Limits()
    limits.basic.flags = _KILL_ON_JOB_CLOSE | _DIE_ON_UNHANDLED_EXCEPTION
    _require(job.value)
    _require(_kernel.SetInformationJobObject(job, _EXTENDED_LIMITS, *_buffer(limits)))
    _require(_kernel.AssignProcessToJobObject(job, _THIS_PROCESS))
    return job


def members() -> list[psutil.Process]:
    """All that this process has started since it joined, and that still runs."""
    found = []
    for pid in _member_ids():
        with suppress(psutil.NoSuchProcess):
            found.append(psutil.Process(pid))
    return found


class Usage:
    """What a program uses together with its children. Make this as soon as the program starts."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._earlier = _member_ids() - {pid}
        self._cpu_before_s = _members_cpu_s()
        self._peak_bytes = 0
        self._switches: dict[int, int] = {}

    def sample(self) -> None:
        """Windows adds up only the times of processes that have ended, so the rest is sampled."""
        for pid in _member_ids() - self._earlier:
            self._peak_bytes = max(self._peak_bytes, _peak_bytes(pid))
            with suppress(psutil.Error):
                self._switches[pid] = sum(psutil.Process(pid).num_ctx_switches())

    def measurements(self) -> dict[str, float]:
        """The program's own peak can be read after its end, while its `Popen` holds a handle."""
        return {
            "cpu_s": max(_members_cpu_s() - self._cpu_before_s, 0.0),
            "peak_memory_bytes": max(self._peak_bytes, _peak_bytes(self._pid)),
            "context_switches": sum(self._switches.values()),
        }


def _member_ids() -> Set[int]:
    found = _ProcessIds()
    _require(_kernel.QueryInformationJobObject(join(), _PROCESS_IDS, *_buffer(found), None))
    return set(found.ids[: found.listed]) - {os.getpid()}


def _members_cpu_s() -> float:
    total, own = _Accounting(), os.times()
    _require(_kernel.QueryInformationJobObject(join(), _ACCOUNTING, *_buffer(total), None))
    return float(total.user + total.kernel) * _TICK_S - own.user - own.system


def _peak_bytes(pid: int) -> int:
    """Gives 0 for a process that has gone."""
    counters = _MemoryCounters()
    if process := c_void_p(_kernel.OpenProcess(_QUERY_LIMITED_INFORMATION, False, pid)):
        _kernel.K32GetProcessMemoryInfo(process, *_buffer(counters))
        _kernel.CloseHandle(process)
    return int(counters.peak_working_set)


def _buffer(structure: ctypes.Structure) -> tuple[object, int]:
    return ctypes.byref(structure), ctypes.sizeof(structure)


def _require(result: object) -> None:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
