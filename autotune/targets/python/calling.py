"""Calls a function once, and times it until all the work that it has started is done."""

import sys
import traceback
from collections.abc import Callable, Hashable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from time import perf_counter, process_time
from typing import Any

from autotune.model import Status
from autotune.targets.backend import Rejection, Watchdog
from autotune.targets.functions import ACCESSES
from autotune.targets.python.arguments import Arguments, Values
from autotune.targets.python.arrays import JAX, library_of
from autotune.targets.python.cards import Card, CardError
from autotune.targets.python.process_state import Instruments, Settings
from autotune.targets.python.randomness import seed_generators
from autotune.targets.python.trees import walk

WATCHED_CALLS = 2
"""A function's first calls on an input may compile, and show which files it reads."""
CHECKING_S = 300.0
"""The limit between calls. The host may need seconds for arrays that take a card a millisecond."""
_OWN_CODE = str(Path(__file__).parents[2])


@dataclass(frozen=True)
class Variant:
    """A function with one configuration, or the reference."""

    key: Hashable
    function: Callable[..., Any]
    config: Mapping[str, Any]
    timeout_s: float | None
    activity: str = "run"
    """Who is blamed if the worker dies: `run` is the request's configuration."""


@dataclass
class Call:
    result: Any
    arguments: Values
    """The objects that were passed, as the function has left them."""
    seconds: float
    cpu_s: float


@dataclass
class Caller:
    watchdog: Watchdog
    compile_s: float
    card: Card | None
    settings: Settings = field(default_factory=Settings, init=False)
    instruments: Instruments = field(default_factory=Instruments, init=False)
    _calls: dict[tuple[Hashable, Arguments], int] = field(default_factory=dict, init=False)

    def forget(self, arguments: Arguments) -> None:
        self._calls = {key: n for key, n in self._calls.items() if key[1] is not arguments}

    def call(
        self,
        variant: Variant,
        arguments: Arguments,
        values: Values,
        *,
        times: int = 1,
        waits: bool = True,
    ) -> Call:
        """Raises `Rejection`. Of several calls in a row, the last one is returned."""
        key = variant.key, arguments
        self._calls[key] = self._calls.get(key, 0) + 1
        is_early = self._calls[key] <= WATCHED_CALLS
        limit_s = variant.timeout_s and variant.timeout_s + is_early * self.compile_s
        self.watchdog.expect(variant.activity, limit_s)
        self.settings.switch_to(variant.key)
        try:
            loaded = arguments.load(values)
            args, kwargs = arguments.spread(loaded)
            function = partial(variant.function, *args, **kwargs, **variant.config)
            generators = seed_generators()
            self._wait()
            with ACCESSES.watch() if is_early else nullcontext():
                result, seconds, cpu_s = self._timed(function, times, waits)
        except BaseException as error:
            arguments.guards.overrun()  # The next call must not take the blame.
            raise self._rejection(error) from None
        self.watchdog.expect(variant.activity, limit_s and max(limit_s, CHECKING_S))
        if place := arguments.guards.overrun():
            raise Rejection(Status.WRONG, f"wrote outside an array, {place}", taints=True)
        if is_early:
            self.require_instruments()
            if seed_generators() > generators:  # The call has made one, which had no seed.
                return self.call(variant, arguments, values, times=times, waits=waits)
        return Call(result, loaded, seconds / times, cpu_s / times)

    def require_instruments(self) -> None:
        if name := self.instruments.replaced():
            reason = f"replaced {name}, on which timing or checking relies"
            raise Rejection(Status.WRONG, reason, taints=True)

    def _timed(
        self, function: Callable[[], Any], times: int, waits: bool
    ) -> tuple[Any, float, float]:
        earlier, wait = range(times - 1), self._wait if waits else int
        has_jax = "jax" in sys.modules
        cpu_s, started = process_time(), perf_counter()
        for _ in earlier:
            _await_jax(function()) if has_jax else function()
        result = function()
        if "jax" in sys.modules:
            _await_jax(result)
        wait()
        return result, perf_counter() - started, process_time() - cpu_s

    def _wait(self) -> None:
        if self.card:
            self.card.wait()
        elif (torch := sys.modules.get("torch")) and (device := _other_accelerator(torch)):
            device.synchronize()

    def _rejection(self, error: BaseException) -> Rejection:
        """Lack of memory concerns only this problem, as a launch that does not fit does."""
        text = f"{type(error).__name__}: {error}".strip().removesuffix(":")
        lacks_memory = isinstance(error, MemoryError) or any(
            sign in text for sign in ("OutOfMemory", "out of memory", "RESOURCE_EXHAUSTED")
        )
        lacks_memory |= "can't allocate memory" in text
        try:
            self._wait()
        except (CardError, RuntimeError):
            is_broken = True
        else:
            is_broken = False
        status = Status.LAUNCH_FAILED if lacks_memory else Status.CRASHED
        place, log = users_traceback(error)
        reason = f"raised {text.splitlines()[0]:.300}{place}"
        return Rejection(status, reason, log, taints=is_broken or lacks_memory)


def users_traceback(error: BaseException) -> tuple[str, str]:
    """The last line of the user's own that it passed, and the traceback without the tuner."""
    described = traceback.TracebackException.from_exception(error)
    frames = [frame for frame in described.stack if not frame.filename.startswith(_OWN_CODE)]
    described.stack = traceback.StackSummary.from_list(frames)
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    place = f" ({Path(own[-1].filename).name.strip('<>')}, line {own[-1].lineno})" if own else ""
    return place, "".join(described.format()).rstrip()[-4000:]


def _await_jax(result: Any) -> None:
    """JAX returns before it has computed, also on the processor."""
    if library_of(result) is JAX:
        result.block_until_ready()
        return
    for _, node, _ in walk("", result):
        if library_of(node) is JAX:
            node.block_until_ready()


def _other_accelerator(torch: Any) -> Any:
    """A device that torch drives without NVIDIA's driver: AMD's, Intel's or Apple's."""
    if sys.platform == "darwin" and torch.backends.mps.is_available():
        return torch.mps
    if torch.cuda.is_initialized():
        return torch.cuda
    return torch.xpu if hasattr(torch, "xpu") and torch.xpu.is_initialized() else None
