"""Reads the file that `hyperfine --export-json` writes, in versions 1 and 2."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from autotune.errors import StudyError
from autotune.formats.benchlog import Log, LoggedRun
from autotune.formats.command_reader import CommandReader
from autotune.formats.flag_reader import Values
from autotune.model import Config, Value, spell
from autotune.study.values import read_value

_Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class _Model(BaseModel):
    model_config = ConfigDict(defer_build=True)


class _Time(_Model):
    value: _Seconds
    unit: Literal["second"] = "second"


class _Parameter(_Model):
    value: Value


class _Measurement(_Model):
    time_wall_clock: _Time
    time_user: _Time | None = None
    time_system: _Time | None = None
    exit_code: int | None = 0


class _Result(_Model):
    command: str
    parameters: dict[str, Value | _Parameter] | None = None
    measurements: list[_Measurement] = Field(default_factory=list)
    """Version 2 has this in place of the rest."""
    times: list[_Seconds] | None = None
    exit_codes: list[int | None] = Field(default_factory=list)
    mean: _Seconds | None = None
    user: _Seconds | None = None
    system: _Seconds | None = None

    def runs(self, config: Config, exit_status: int) -> Iterator[LoggedRun]:
        """Version 1 has only the mean of the CPU times, which each run is given."""
        for run in self.measurements:
            user, system = run.time_user, run.time_system
            cpu_s = user.value + system.value if user and system else None
            yield LoggedRun(config, run.time_wall_clock.value, cpu_s, run.exit_code != exit_status)
        cpu_s = None if self.user is None or self.system is None else self.user + self.system
        failed = [code != exit_status for code in self.exit_codes]
        times = self.times or ([self.mean] if self.mean else [])
        if len(failed) != len(times):
            failed = [any(failed)] * len(times)
        for time_s, wrong in zip(times, failed, strict=True):
            yield LoggedRun(config, time_s, cpu_s, wrong)


class _Export(_Model):
    results: list[_Result]


def is_json(text: str) -> bool:
    return bool(re.search(r'\A\s*(?:\{\s*["}]|\[\s*\{)|"results": ?\[', text))


def read_hyperfine(text: str, reader: CommandReader, exit_status: int) -> Log:
    log, read = Log(entry="command"), []
    for number, result in enumerate(_results(text), 1):
        try:
            read.append((number, result, *_config(result, reader)))
        except StudyError as error:
            log.skipped.setdefault(error.message, []).append(number)
    commands = Counter(config for config, _ in {(c, r.command) for _, r, c, _ in read})
    for number, result, config, doubt in read:
        # hyperfine takes off the shell's own time, which leaves zero of a very short run.
        runs = [run for run in result.runs(config, exit_status) if run.time_s or run.wrong]
        if doubt and commands[config] > 1:
            reason = f"another command has the same parameters, and {doubt}"
            log.skipped.setdefault(reason, []).append(number)
        elif not runs:
            log.skipped.setdefault("it has no time above zero", []).append(number)
        else:
            log.runs += runs
    return log


def _results(text: str) -> list[_Result]:
    try:
        return _Export.model_validate_json(text).results
    except ValidationError as failure:
        error = failure.errors()[0]
    place = "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in error["loc"]).lstrip(".")
    mistake = f"{place}: {error['msg']}" if place else error["msg"]
    raise StudyError(f"this is not what `hyperfine --export-json` writes ({mistake})")


def _config(result: _Result, reader: CommandReader) -> tuple[Config, str | None]:
    """Also says why the command could not be read, if its parameters alone give the values."""
    given, foreign = _given(result, reader)
    try:
        return reader.flags.complete(reader.spelled(result.command, given)), None
    except StudyError as error:
        if foreign and not reader.runs_program(result.command):
            raise StudyError(f"the study has no parameter that fits `{foreign[0]}`") from None
        if foreign or not given:
            raise
        return reader.flags.complete(given), error.message


def _given(result: _Result, reader: CommandReader) -> tuple[Values, list[str]]:
    """The values of hyperfine's parameters that the study has too, and the names of the others."""
    names = {name.lower(): name for name in reader.parameters}
    given: Values = {}
    foreign = []
    for name, value in (result.parameters or {}).items():
        text = spell(value.value if isinstance(value, _Parameter) else value)
        if name in reader.constants:
            if read_value(text, [own := reader.constants[name]]) != own:
                raise StudyError(
                    f"it has {name} = {text}, and the study's problem has {spell(own)}"
                )
            continue
        ours = name if name in reader.parameters else names.get(name.lower().replace("-", "_"))
        with suppress(StudyError):
            given |= {ours: reader.flags.value(ours, text)} if ours else {}
        if ours not in given:
            foreign.append(name)
    return given, foreign
