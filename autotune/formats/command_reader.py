"""Reads a whole shell command back through a study's program, flags and variables."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PureWindowsPath

from autotune.errors import StudyError
from autotune.formats.flag_reader import FlagReader, Values
from autotune.model import Value
from autotune.study.template import Flag, Template

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=")
_REDIRECTION = re.compile(r"[\d&]?(?:>>?|<)(.*)")


@dataclass(frozen=True)
class Wording:
    """How a study words its command."""

    program: Sequence[Template]
    flags: Sequence[Flag]
    variables: Mapping[str, Template]
    files: Mapping[str, str]
    """The source of each file in the run folder."""


class CommandReader:
    def __init__(
        self,
        wording: Wording,
        parameters: Mapping[str, Sequence[Value]],
        defaults: Mapping[str, Value],
        constants: Mapping[str, Value],
    ) -> None:
        self.parameters = parameters
        self.constants = constants
        self._variables = wording.variables
        known = parameters.keys() | constants.keys()
        script = _script([word.text for word in wording.program])
        first, *rest = Flag.parse(script).words if script else wording.program
        self._program = _name(first(constants)) if first.names <= constants.keys() else None
        self._takes_program = bool(first.names & parameters.keys())
        words = [word for word in [first] * self._takes_program + rest if word.names <= known]
        fixed = [word(constants) for word in words if word.names <= constants.keys()]
        # By hand, a file is named by another path, and an input by its own name.
        self._files = {_name(word): word for word in fixed if not word.startswith("-")}
        self._files |= {_name(path): name for name, path in wording.files.items() if name in fixed}
        variables = [
            Flag((Template(f"{name}={text.text}"),))
            for name, text in wording.variables.items()
            if text.names <= known
        ]
        flags = [*_as_flags(words), *wording.flags, *variables]
        self.flags = FlagReader(flags, parameters, defaults, constants)

    def runs_program(self, command: str) -> bool:
        """Whether the command starts the study's program, as far as can be told."""
        return self._program is None or self._program in map(_name, _split(command))

    def spelled(self, command: str, given: Values) -> Values:
        """The values that the command shows, and those that are `given` for the others."""
        words, variables = _split(command), []
        while words and (words[0] == "env" or _ASSIGNMENT.match(words[0])):
            variables += [word for word in [words.pop(0)] if word != "env"]
        for word in variables:
            if (name := word.partition("=")[0]) not in self._variables:
                raise StudyError(f"`{name}` is not among the study's variables")
        if not words or self._program not in (None, _name(words[0])):
            raise StudyError(f"`{' '.join(words[:1])}` is not the study's program")
        words = words if self._takes_program else words[1:]
        words = [w if w.startswith("-") else self._files.get(_name(w), w) for w in words]
        return self.flags.spelled([*variables, *words], given)


def _as_flags(words: Sequence[Template]) -> Iterator[Flag]:
    """An option and a placeholder after it are one flag, and any other word is one of its own."""
    waiting = list(words)
    while waiting:
        word = waiting.pop(0)
        is_option = word.text.startswith("-") and not word.names
        has_value = waiting and waiting[0].names and not waiting[0].text.startswith("-")
        yield Flag((word, waiting.pop(0)) if is_option and has_value else (word,))


def _split(command: str) -> list[str]:
    """The words, without redirections such as `> /dev/null`."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", ""
    words = []
    try:
        for word in lexer:
            if not (redirection := _REDIRECTION.fullmatch(word)):
                words.append(word)
            elif not redirection[1]:
                next(lexer, None)
    except ValueError:
        raise StudyError("a quote is not closed") from None
    return _split(script) if (script := _script(words)) else words


def _script(words: Sequence[str]) -> str:
    """The command in `sh -c COMMAND`. hyperfine starts a shell by itself."""
    is_shell = len(words) == 3 and _name(words[0]) in ("sh", "bash", "dash") and words[1] == "-c"
    return words[2].strip() if is_shell else ""


def _name(path: str) -> str:
    return PureWindowsPath(path).name.removesuffix(".exe") or path
