"""Launches a configuration on the copies, with the hooks that Triton's autotuner would call."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
import triton
from triton.compiler.errors import CompilationError
from triton.runtime import Autotuner
from triton.runtime.errors import PTXASError

from autotune.model import Status
from autotune.targets.backend import Rejection
from autotune.targets.triton.benchmarker import only_wraps_default
from autotune.targets.triton.call import Call
from autotune.targets.triton.copies import Copies
from autotune.targets.triton.timers import (
    ClockTimer,
    DeviceTimer,
    Timer,
    is_interpreted,
)


class Launcher:
    """Each launch starts from the same values, so `restore_value` has nothing left to do."""

    def __init__(self, call: Call) -> None:
        tuner = self._tuner = call.tuner
        self._timer: Timer = ClockTimer() if is_interpreted(tuner.fn) else DeviceTimer()
        self._timer.wait()  # A fault of an earlier kernel must not be blamed on a configuration.
        zeroed = () if tuner.user_defined_pre_hook else tuner.reset_to_zero
        self.copies = Copies(call.named, [name for name in zeroed if name in call.named])
        self._call = call.with_values(self.copies.named)
        has_own_method = type(tuner)._bench is not Autotuner._bench
        is_wrapped = not has_own_method and only_wraps_default(tuner._do_bench)
        self.wrapper = tuner._do_bench if is_wrapped else None
        """A `do_bench` that leaves the timing to us, but must surround the launches."""
        self.has_own_benchmark = has_own_method or not (tuner._do_bench is None or is_wrapped)
        """Whether the user has said how to time, with `do_bench` or in a subclass."""

    def compile(self, config: triton.Config) -> object:
        if config.pre_hook:  # It may set a descriptor's block shape, which is compiled in.
            config.pre_hook(self._call.for_hooks(config))
        return self._call.compile(config)

    def find_outputs(self, config: triton.Config) -> None:
        hooked = self._call.for_hooks(config)
        with self._blaming(hooked):
            self.copies.find_outputs(partial(self._launch, config, hooked))
            self._timer.wait()
        self._post_hook(hooked, None)

    @contextmanager
    def launched(self, config: triton.Config, *, timed: bool) -> Iterator[float | None]:
        """Inside this, the copies hold the results. Gives the seconds, if `timed` or by luck."""
        hooked, time_s = self._call.for_hooks(config), None
        with self._blaming(hooked):
            self.copies.restore()
            launch = partial(self._launch, config, hooked)
            while (time_s := self._timer.time(launch, insist=timed)) is None and timed:
                self._post_hook(hooked, None)
                self.copies.restore()
            if name := self.copies.overrun():
                raise Rejection(Status.WRONG, f"it wrote outside the memory of {name}")
            yield time_s
        self._post_hook(hooked, None)

    def own_benchmark(self, config: triton.Config) -> float:
        """The seconds by the user's way of timing. Its launches are not checked."""
        self._tuner.nargs = self._call.positional
        try:
            figures = self._tuner._bench(*self._call.args, config=config, **self._call.kwargs)
        finally:
            self._tuner.nargs = None
        self.copies.restore(everything=True)
        milliseconds = float(figures[0] if isinstance(figures, Sequence) else figures)
        if not milliseconds < float("inf"):
            raise Rejection(Status.LAUNCH_FAILED, f"do_bench gave {milliseconds}")
        return milliseconds / 1000

    def _launch(self, config: triton.Config, hooked: dict[str, Any]) -> None:
        try:
            if config.pre_hook:
                config.pre_hook(hooked)
            if self._tuner.user_defined_pre_hook:
                self._tuner.pre_hook(hooked)
            self._tuner.fn.run(*self._call.args, **self._call.kwargs, **config.all_kwargs())
        except torch.OutOfMemoryError:
            raise
        except Exception as error:
            raise rejection_for(error) from error

    @contextmanager
    def _blaming(self, hooked: dict[str, Any]) -> Iterator[None]:
        """Leaves the copies fit for the next launch, unless this one has ended the context."""
        try:
            yield
        except Exception as error:
            if fault := self._fault():
                raise Rejection(Status.CRASHED, fault, taints=True) from error
            if isinstance(error, Rejection):
                self._post_hook(hooked, error.__cause__)
                self.copies.restore(everything=True)
            raise

    def _fault(self) -> str | None:
        try:
            self._timer.wait()
        except RuntimeError as error:
            return str(error).splitlines()[0]
        return None

    def _post_hook(self, hooked: dict[str, Any], error: BaseException | None) -> None:
        """It comes after the check, because it may undo what the kernel wrote."""
        if self._tuner.user_defined_post_hook:
            self._tuner.post_hook(hooked, exception=error)


def rejection_for(error: Exception) -> Rejection:
    is_build = isinstance(error, CompilationError | PTXASError)
    cause: BaseException = error
    while cause.__cause__:
        cause = cause.__cause__
    lines = (getattr(cause, "error_message", None) or str(cause)).strip().splitlines()
    reason = ": ".join([type(cause).__name__, *lines[:1]])
    return Rejection(Status.BUILD_FAILED if is_build else Status.LAUNCH_FAILED, reason, str(error))
