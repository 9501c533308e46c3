"""Gets source from a study's function. This runs in workers only.

A function may be slow, and may word the same code differently each time. So the first worker to
call it leaves the text in the work folder, and the others build that very text.
"""

import hashlib
import os
import pickle
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from autotune.errors import StudyError
from autotune.model import Config, Status
from autotune.targets import functions
from autotune.targets.backend import Assignment, Rejection
from autotune.targets.device.building.line_numbers import starting_at
from autotune.targets.device.building.sources import decoded, encoded

KEPT_ON_DISK = 256

_written: deque[Path] = deque()


def offered_values(assignment: Assignment, config: Config, input: int) -> dict[str, Any]:
    """What a function that depends on the configuration may name. An inactive parameter is None."""
    device = assignment.device
    return {
        **dict.fromkeys(assignment.parameters),
        **assignment.inputs[input],
        **config,
        "config": dict(config),
        "device": SimpleNamespace(
            name=device.name, type=device.type, vendor=device.vendor, **device.limits
        ),
    }


def label_of(function: str) -> str:
    """What the compiler's messages call the text that a function has returned."""
    return f"<{Path(function).name}>"


def generated(assignment: Assignment, function: str, key: str, offered: Mapping[str, Any]) -> str:
    """Raises `Rejection` if the function fails for these values."""
    arguments = functions.arguments_for(function, assignment.folder, key, offered)
    digest = hashlib.sha256(ascii((function, arguments)).encode()).hexdigest()[:32]
    path = assignment.work / f"{digest}.source"
    with suppress(FileNotFoundError):
        return _read(path)
    text = starting_at(1, label_of(function)) + _call(assignment, function, key, arguments)
    partial = path.with_suffix(f".{os.getpid()}")
    partial.write_bytes(pickle.dumps((text, functions.ACCESSES.seen)))
    _written.append(partial.replace(path))
    if len(_written) > KEPT_ON_DISK:
        _written.popleft().unlink(missing_ok=True)
    return text


@lru_cache(maxsize=256)
def _read(path: Path) -> str:
    text, accesses = pickle.loads(path.read_bytes())
    functions.ACCESSES.add(accesses)
    return str(text)


def _call(assignment: Assignment, function: str, key: str, arguments: Mapping[str, Any]) -> str:
    try:
        returned = functions.call(function, assignment.folder, key, arguments)
    except functions.FunctionError as error:
        # A missing file or a full disk would otherwise be stored as a bad configuration.
        if isinstance(error.__context__, OSError | MemoryError | ImportError):
            raise
        raise Rejection(Status.BUILD_FAILED, str(error)) from None
    if not isinstance(returned, str | bytes):
        raise StudyError(f"{function} should return text or bytes, not {returned!r:.60}", key)
    return decoded(encoded(returned) if isinstance(returned, str) else returned)
