"""The winner in each format that it can be exported in."""

import json
from collections.abc import Callable

from autotune.errors import AutotuneError, RunError
from autotune.formats import boinc, winner
from autotune.formats.quoting import check_quoting, is_changed_by_cmd, join, native
from autotune.model import Config
from autotune.report.commands import QUICK_LABEL, has_file
from autotune.report.findings import Findings
from autotune.report.summary import line_to_copy
from autotune.study.schema import BoincTable
from autotune.targets.exports import WholeCommand

_QUOTINGS = {
    "cmdline": ("posix", "windows", "boinc", "plain"),
    "env": ("posix", "windows", "plain"),
    "boinc": ("posix", "windows", "boinc"),
}


def check_format_takes(name: str, quoting: str | None) -> None:
    if quoting is None:
        return
    check_quoting(quoting)
    if name not in _QUOTINGS:
        raise AutotuneError(f"--quoting is for the formats {', '.join(_QUOTINGS)}; leave it out")
    if quoting not in _QUOTINGS[name]:
        raise AutotuneError(
            f"the format `{name}` has no quoting `{quoting}`; "
            f"choose one of {', '.join(_QUOTINGS[name])}"
        )


def best_config(findings: Findings) -> Config:
    if why := findings.outdated or findings.refuted:
        raise RunError(f"nothing is exported. {why}")
    if findings.verdict.best is None:
        raise RunError("nothing is exported, because no configuration has passed every check")
    return findings.verdict.best.config


def export_warnings(findings: Findings, name: str) -> list[str]:
    """What a user should know about an export of the winner."""
    spec, warnings = findings.spec, []
    if findings.verdict.kind == "unconfirmed":
        advice = "; `run` confirms it" if has_file(findings) else ""
        warnings.append(f"This is the search's leader, not a confirmed winner{advice}.")
    if findings.verdict.kind == "baseline" and findings.verdict.undecided:
        advice = ", and `run` goes on with it" if has_file(findings) else ""
        warnings.append(
            "This is the baseline. The race ended before it could tell whether another is "
            f"better{advice}."
        )
    warnings += findings.verdict.last_run_warnings
    if name == "boinc" and not (spec.boinc and spec.boinc.app_name):
        warnings.append(
            "BOINC ignores this file until app_name and plan_class are those in client_state.xml; "
            "fill them in, or give them in a [boinc] table of the study."
        )
    return [*warnings, *format_warnings(findings, name)]


def format_warnings(findings: Findings, name: str) -> list[str]:
    """What this format leaves out of the winner."""
    if name == "cmdline" and _whole_command(findings):
        return []
    return findings.exports.warnings(name, findings.spec.passed_on(best_config(findings)))


def _whole_command(findings: Findings) -> WholeCommand | None:
    """A study without flags may have its parameters in the command, which is then the export."""
    command = None if findings.exports.flags else findings.exports.command(best_config(findings))
    return command if command and (command.varies or findings.search.label == QUICK_LABEL) else None


def quoting_warnings(findings: Findings, quoting: str | None, to_file: bool) -> list[str]:
    """Points out a `cmdline` whose meaning depends on who reads it."""
    words, warnings = findings.exports.words(best_config(findings)), []
    line = join(words, quoting or native())
    if quoting is None and to_file and line != " ".join(words):
        warnings.append(
            f"Some words are quoted, as by --quoting {native()}. If the program reads this file "
            "itself, it may take the quotes for text; choose --quoting plain or --quoting boinc."
        )
    if (quoting or native()) == "windows" and is_changed_by_cmd(line):
        warnings.append(
            "cmd.exe would act on a % or an operator in this line, so do not paste it into a "
            "prompt or a batch file as it is. A program that is started directly reads it rightly."
        )
    return warnings


def _header(findings: Findings) -> str:
    exports, config = findings.exports, best_config(findings)
    device = findings.search.device.name
    return winner.header(exports.macros(config), device, exports.option_macros(config))


def _json(findings: Findings) -> str:
    return json_text(findings, best_config(findings))


def json_text(findings: Findings, config: Config | None) -> str:
    data = {"config": None if config is None else dict(config), **findings.as_json()}
    stable = {key: value for key, value in data.items() if key not in ("state", "phases_s")}
    return json.dumps(stable, indent=2) + "\n"


def _boinc(findings: Findings, quoting: str | None) -> str:
    names = findings.spec.boinc or BoincTable.read({})
    words = findings.exports.words(best_config(findings))
    return boinc.app_config(words, names.app_name, names.plan_class, quoting or native())


def _cmdline(findings: Findings, quoting: str | None) -> str:
    config, command = best_config(findings), _whole_command(findings)
    if command and quoting in (None, native()):
        return f"{line_to_copy(findings)}\n"
    if command and (command.stdin or findings.exports.environment(config)):
        raise AutotuneError("only a shell reads a command's variables and `<`; leave out --quoting")
    return winner.cmdline(command.words if command else findings.exports.words(config), quoting)


def _env(findings: Findings, quoting: str | None) -> str:
    return winner.env(findings.exports.variables(best_config(findings)), quoting)


WINNER_FORMATS: dict[str, Callable[[Findings, str | None], str]] = {
    "cmdline": _cmdline,
    "env": _env,
    "header": lambda findings, _: _header(findings),
    "json": lambda findings, _: _json(findings),
    "boinc": _boinc,
}
"""Each takes the quoting, which is None for this machine's own."""
