"""A worker that has died, and what its death says about the cause."""

from autotune.errors import DeviceError, RunError
from autotune.model import Outcome, Status
from autotune.targets.host import noexec_advice


class WorkerLostError(Exception):
    """The worker is dead: it crashed, was killed, or overran the deadline of its `activity`."""

    def __init__(self, activity: str, what: str, log: str, status: Status | None) -> None:
        """`status` is None if it was killed from outside."""
        super().__init__(what)
        self.activity = activity
        self.what = what
        self.log = log
        self.status = status

    def outcome(self) -> Outcome:
        """Blames the configuration, unless the worker was not building or running it."""
        if self.activity not in ("build", "run"):
            raise self.error()
        status = self.status or Status.CRASHED
        if self.activity == "build" and status is Status.CRASHED:
            status = Status.BUILD_FAILED
        reason = f"the {self.activity} {self.what}"
        if "SIGKILL" in self.what:
            reason += ", probably for lack of memory"
        elif "Final linking of kernel" in self.log:
            reason += ", because PoCL could not link the kernel; it needs `ld`, from binutils"
        return Outcome(status, reason=reason, log=self.log or None)

    def error(self) -> RunError:
        kind = RunError if self.activity == "reference" else DeviceError
        advice = noexec_advice(self.log) or self._advice()
        return kind("\n".join(filter(None, (f"the {self.activity} {self.what}", self.log, advice))))

    def _advice(self) -> str:
        if "SIGKILL" in self.what:
            return (
                "The system does that when memory runs out. Make the problem smaller, pass a "
                "lower --jobs or ask for more memory, and run again to resume."
            )
        if self.status is None:
            return "Another program ended the worker. Run again to resume."
        if self.activity == "reference":
            return "The study's own Python was running: its reference, or a buffer's `fill`."
        if self.status is Status.TIMEOUT:
            return (
                "A driver or a file system did not answer. No configuration is at fault; see "
                "whether `autotune devices` works, and run again to resume."
            )
        if "SIGILL" in self.what:
            return (
                "A driver or a library holds instructions that this processor lacks. Install a "
                "build of it that suits this machine, or use another --device."
            )
        if "SIGBUS" in self.what:
            return (
                "A file in use was cut short, or its disk is full. Check the space in TMPDIR, "
                "and run again to resume."
            )
        return "No configuration was being built or run, so none is at fault."
