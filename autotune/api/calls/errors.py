"""Puts an error about the study that stands for a call into the words of that call."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from autotune.errors import AutotuneError, StudyError
from autotune.report.call_wording import for_call


@contextmanager
def in_words_of(
    label: str,
    study: Mapping[str, Any],
    argument_behind: Callable[[str], str] = str,
    listed: bool | None = None,
) -> Iterator[None]:
    """`argument_behind` turns a key of the study into the argument that it was made from."""
    try:
        yield
    except StudyError as error:
        error.file = label
        error.key = argument_behind(for_call(error.key, study, listed=listed))
        error.message = for_call(error.message, study, listed=listed)
        error.args = error.message, error.key
        raise
    except AutotuneError as error:
        error.args = (for_call(str(error), study, listed=listed),)
        raise
