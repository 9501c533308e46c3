"""The kernel's interface for seccomp user notification: see seccomp_unotify(2)."""

import ctypes
import errno
import os
import struct
from collections.abc import Collection
from typing import NamedTuple

_SET_MODE_FILTER = 1
_PR_SET_NO_NEW_PRIVS = 38
_SPEC_ALLOW, _NEW_LISTENER, _WAIT_KILLABLE_RECV = 1 << 2, 1 << 3, 1 << 5
_RET_USER_NOTIF, _RET_ALLOW = 0x7FC00000, 0x7FFF0000
_NOTIF_RECV, _NOTIF_SEND = 0xC0502100, 0xC0182101
_NOTIF_ID_VALID, _NOTIF_SET_FLAGS = 0x40082102, 0x40082104
_CONTINUE = _SYNC_WAKE_UP = 1
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_NUMBER_OFFSET, _ARCH_OFFSET = 0, 4

_INSTRUCTION = struct.Struct("=HBBI")
_NOTIFICATION = struct.Struct("=QIIiIQ6Q")
_RESPONSE = struct.Struct("=QqiI")


class Architecture(NamedTuple):
    audit_arch: int
    seccomp_call: int


ARCHITECTURES = {"x86_64": Architecture(0xC000003E, 317), "aarch64": Architecture(0xC00000B7, 277)}


class Notification(NamedTuple):
    id: int
    thread: int
    number: int
    arguments: list[int]


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


class Seccomp:
    """A filter that reports the calls with the given numbers, and the means to answer them."""

    def __init__(self, architecture: Architecture, numbers: Collection[int]) -> None:
        count = len(numbers)
        code = [
            (_LOAD, 0, 0, _ARCH_OFFSET),
            (_JUMP_IF_EQUAL, 0, count + 1, architecture.audit_arch),
            (_LOAD, 0, 0, _NUMBER_OFFSET),
            *((_JUMP_IF_EQUAL, count - index, 0, number) for index, number in enumerate(numbers)),
            (_RETURN, 0, 0, _RET_ALLOW),
            (_RETURN, 0, 0, _RET_USER_NOTIF),
        ]
        self._program = _Program(len(code), b"".join(_INSTRUCTION.pack(*line) for line in code))
        self._call = architecture.seccomp_call
        # Symbols are looked up here, since after a fork another thread may hold the loader's lock.
        libc = ctypes.CDLL(None, use_errno=True)
        self._syscall, self._prctl, self._ioctl = libc.syscall, libc.prctl, libc.ioctl
        self._syscall.argtypes = [ctypes.c_long] * 3 + [ctypes.c_void_p]
        self._prctl.argtypes = [ctypes.c_int] + [ctypes.c_ulong] * 4
        self._ioctl.argtypes = [ctypes.c_int, ctypes.c_ulong, ctypes.c_void_p]

    def install(self) -> int:
        """Filters the calling thread and its future children for good, and returns the listener."""
        # Without SPEC_ALLOW, kernels before 5.16 turn on mitigations that slow all computation.
        flags = _NEW_LISTENER | _SPEC_ALLOW
        # From 5.19 on, a signal need not interrupt a call that the listener has received.
        listener = self._set_filter(flags | _WAIT_KILLABLE_RECV)
        if listener == -errno.EINVAL:
            listener = self._set_filter(flags)
        if listener < 0:
            raise OSError(-listener, os.strerror(-listener))
        return listener

    def share_processor(self, listener: int) -> None:
        """Lets caller and listener take turns on one processor. Kernels before 6.6 refuse."""
        self._ioctl(listener, _NOTIF_SET_FLAGS, _SYNC_WAKE_UP)

    def receive(self, listener: int) -> Notification | None:
        """Gives `None` if a signal has interrupted the call in the meantime."""
        buffer = ctypes.create_string_buffer(_NOTIFICATION.size)
        if not self._request(listener, _NOTIF_RECV, buffer):
            return None
        identity, thread, _, number, _, _, *arguments = _NOTIFICATION.unpack(buffer.raw)
        return Notification(identity, thread, number, arguments)

    def is_waiting(self, listener: int, notification: Notification) -> bool:
        return self._request(listener, _NOTIF_ID_VALID, struct.pack("=Q", notification.id))

    def resume(self, listener: int, notification: Notification) -> None:
        self._request(listener, _NOTIF_SEND, _RESPONSE.pack(notification.id, 0, 0, _CONTINUE))

    def _request(self, listener: int, request: int, data: object) -> bool:
        """Says whether the call that the request is about still exists."""
        while self._ioctl(listener, request, data) < 0:
            if (code := ctypes.get_errno()) == errno.ENOENT:
                return False
            if code != errno.EINTR:
                raise OSError(code, os.strerror(code))
        return True

    def _set_filter(self, flags: int) -> int:
        arguments = (self._call, _SET_MODE_FILTER, flags, ctypes.addressof(self._program))
        listener: int = self._syscall(*arguments)
        if listener < 0 and ctypes.get_errno() == errno.EACCES:
            # This disables setuid programs, so it is done only where the kernel insists.
            self._prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
            listener = self._syscall(*arguments)
        return listener if listener >= 0 else -ctypes.get_errno()
