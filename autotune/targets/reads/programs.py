"""Watches the files that a program and all its descendants use.

The child installs a seccomp filter just before its exec and sends the listener to a thread of this
process. That thread notes each file call and lets it go ahead. It has to be in an ancestor, since
Yama lets no other process read the caller's memory. If this process dies, the kernel closes the
listener and the calls fail with ENOSYS, so nothing waits for ever.

A watched run is not fit for timing, since every file call waits for the thread. A signal whose
handler lacks SA_RESTART can also interrupt that wait, and the call then fails with EINTR.
"""

import os
import platform
import re
import select
import socket
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Self

from .accesses import Accesses
from .recorder import Recorder
from .seccomp import ARCHITECTURES, Seccomp
from .syscalls import file_calls, record

_OLDEST_KERNEL = (5, 8)
"""The first that tells the listener when the last filtered process has gone."""
_PROBE_LIMIT_S = 10
_START_S, _SWITCH_S = 0.008, 30e-6
"""What a watch costs beside the listener's own work: once, and for each call."""
_DESCRIPTOR = struct.Struct("i")


def _nothing() -> None:
    pass


class ProgramWatch:
    """Watches one program. Pass `preexec_fn` to `Popen`, and wait for the program in the block."""

    def __init__(
        self, *, stats: bool = False, closes: bool = False, on_call: Callable[[], None] = _nothing
    ) -> None:
        """With `stats`, a file also counts as read if a build tool only looks at its timestamp.

        `on_call` is called while the program waits. With `closes`, that includes the moment before
        it closes a file or exits, and so every moment at which it can free space on a disk.
        """
        self._options = stats, closes, on_call
        self.preexec_fn: Callable[[], None] | None = None
        self.accesses: Accesses | None = None
        """Set after the block, unless the program could not be watched."""
        self.problem: str | None = None
        """Why `accesses` is `None`, or why files may be missing from it."""
        self.calls = 0
        """How many calls waited for the watch. Each adds a context switch to the rusage."""
        self.delay_s = 0.0
        """About how much longer the program took for being watched."""
        self._listener: _Listener | None = None

    def __enter__(self) -> Self:
        self.problem = why_unavailable()
        if self.problem is None:
            self._listener = _Listener(*self._options)
            self.preexec_fn = self._listener.attach
        return self

    def restart(self) -> None:
        """Forgets what has been seen so far. No watched process may be in a file call."""
        if self._listener:
            self._listener.restart()

    @property
    def waited_s(self) -> float:
        """Inside the block: about how long the program has waited for the watch so far."""
        listener = self._listener
        return listener.busy_s + _SWITCH_S * listener.calls if listener else 0.0

    @property
    def seen(self) -> Accesses:
        """Inside the block: what the program has used so far."""
        return self._listener.recorder.accesses() if self._listener else Accesses()

    def __exit__(self, *_: object) -> None:
        if listener := self._listener:
            self.accesses = listener.finish()
            self.problem, self.calls = listener.problem, listener.calls
            self.delay_s = _START_S + self.waited_s
            self.preexec_fn = self._listener = None


@cache
def why_unavailable() -> str | None:
    """Says why programs cannot be watched here, if so. The first call tries it on a real one."""
    if sys.platform != "linux":
        return "watching a program's files needs Linux"
    if platform.machine() not in ARCHITECTURES or sys.maxsize < 2**32:
        return "watching a program's files needs a 64-bit Python on x86_64 or aarch64"
    if tuple(map(int, re.findall(r"\d+", platform.release())[:2])) < _OLDEST_KERNEL:
        return "watching a program's files needs Linux {}.{} or later".format(*_OLDEST_KERNEL)
    listener = _Listener(stats=False, closes=False, on_call=_nothing)
    try:
        subprocess.run(
            ["/bin/sh", "-c", ":"], preexec_fn=listener.attach, env={}, timeout=_PROBE_LIMIT_S
        )
    except (OSError, subprocess.SubprocessError) as error:
        listener.problem = listener.problem or f"a watched shell failed to run: {error}"
    accesses = listener.finish()
    if accesses and "/bin/sh" in accesses.read:
        return listener.problem
    return listener.problem or "the kernel does not report a program's file calls"


class _Listener:
    def __init__(self, stats: bool, closes: bool, on_call: Callable[[], None]) -> None:
        self._on_call = on_call
        self.problem: str | None = None
        self.calls = 0
        self.busy_s = 0.0
        self._operands = file_calls(platform.machine(), stats, closes)
        self._seccomp = Seccomp(ARCHITECTURES[platform.machine()], self._operands)
        self.recorder = Recorder()
        self._attached = False
        self._settled = threading.Event()
        self._receiver, self._sender = socket.socketpair()
        self._receiver.settimeout(None)  # whatever `socket.setdefaulttimeout` has set
        threading.Thread(target=self._run, name="file watch", daemon=True).start()

    def attach(self) -> None:
        """Runs in the child between fork and exec, so it imports nothing and takes no lock."""
        # A copy of either descriptor here would keep the listener open after the parent's death.
        self._receiver.close()
        try:
            listener = self._seccomp.install()
        except OSError as error:
            self._sender.send(bytes([error.errno or 0]))
            return
        rights = (socket.SOL_SOCKET, socket.SCM_RIGHTS, _DESCRIPTOR.pack(listener))
        self._sender.sendmsg([b"\0"], [rights], socket.MSG_NOSIGNAL)
        os.close(listener)

    def restart(self) -> None:
        self.recorder, self.calls, self.busy_s = Recorder(), 0, 0.0

    def finish(self) -> Accesses | None:
        """The thread goes on answering for as long as a daemon of the program is alive."""
        with suppress(OSError):
            self._sender.shutdown(socket.SHUT_WR)
        self._sender.close()
        self._settled.wait()
        return self.recorder.accesses() if self._attached else None

    def _run(self) -> None:
        if (listener := self._accept()) is None:
            return
        try:
            self._seccomp.share_processor(listener)
            poll = select.poll()
            poll.register(listener, select.POLLIN)
            while not poll.poll()[0][1] & (select.POLLHUP | select.POLLNVAL):
                self._answer(listener)
        except OSError as error:
            self.problem = f"the watch of the program's files failed: {error}"
        finally:
            os.close(listener)

    def _accept(self) -> int | None:
        try:
            space = socket.CMSG_SPACE(_DESCRIPTOR.size)
            status, rights, _, _ = self._receiver.recvmsg(1, space, socket.MSG_CMSG_CLOEXEC)
            if rights:
                self._attached = True
                return int(_DESCRIPTOR.unpack(rights[0][2])[0])
            if any(status):
                self.problem = f"seccomp user notification was refused: {os.strerror(status[0])}"
            else:
                self.problem = "no program was started under the watch"
            return None
        finally:
            self._receiver.close()
            self._settled.set()

    def _answer(self, listener: int) -> None:
        if (call := self._seccomp.receive(listener)) is None:
            return
        self.calls += 1
        started = time.perf_counter()
        try:
            self._on_call()
            record(call, self._operands[call.number], self.recorder)
        except (FileNotFoundError, ProcessLookupError):
            pass  # the caller was killed, so its call is never made
        except Exception as error:  # the program must go on, whatever went wrong here
            if self._seccomp.is_waiting(listener, call):
                self.problem = self.problem or f"some of the program's files were not seen: {error}"
        self.busy_s += time.perf_counter() - started
        self._seccomp.resume(listener, call)
