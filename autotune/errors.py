"""What stops a run. A bad configuration is never one of these: it is an outcome."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class AutotuneError(Exception):
    """A problem that is explained to the user, without a traceback."""

    exit_status = 2


class StudyError(AutotuneError):
    """A mistake in a study, found at `key`."""

    def __init__(self, message: str, key: str = "") -> None:
        super().__init__(message, key)
        self.message = message
        self.key = key
        self.file = ""

    def __str__(self) -> str:
        return ": ".join(part for part in (self.file, self.key, self.message) if part)


class StoreError(AutotuneError):
    """The database cannot be used. It has not been harmed."""


class RunError(AutotuneError):
    """There is no valid result: the reference, the baseline or the device failed."""

    exit_status = 1


class DeviceError(RunError):
    """One device has failed or gone. A run with others to measure on carries on without it."""


@contextmanager
def located(*, file: str = "", key: str = "") -> Iterator[None]:
    """Adds the file or the key to a `StudyError` that was raised without knowing it."""
    try:
        yield
    except StudyError as error:
        error.file = error.file or file
        error.key = error.key or key
        raise


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or all of them."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    if nearest := difflib.get_close_matches(name.lower(), by_lower_case, n=1):
        return f"did you mean `{by_lower_case[nearest[0]]}`?"
    if not by_lower_case:
        return "there are none to choose from"
    return "choose from " + ", ".join(sorted(by_lower_case.values()))
