"""The winner in each format that it can be exported in."""

import json
from collections.abc import Callable

from autotune.errors import RunError
from autotune.formats import winner
from autotune.model import Config
from autotune.report.findings import Findings
from autotune.report.next_step import QUICK_LABEL
from autotune.report.summary import line_to_copy
from autotune.study.schema import BoincTable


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
        warnings.append("This is the search's leader, not a confirmed winner; `run` confirms it.")
    warnings += findings.verdict.last_run_warnings
    if name == "boinc" and not (spec.boinc and spec.boinc.app_name):
        warnings.append(
            "BOINC ignores this file until app_name and plan_class are those in client_state.xml; "
            "fill them in, or give them in a [boinc] table of the study."
        )
    if name == "cmdline" and _whole_line(findings):
        return warnings
    return [*warnings, *findings.exports.warnings(name, spec.passed_on(best_config(findings)))]


def _whole_line(findings: Findings) -> str | None:
    """A study without flags may have its parameters in the command, which is then the export."""
    command = None if findings.exports.flags else findings.exports.command(best_config(findings))
    is_meant = command and (command.varies or findings.search.label == QUICK_LABEL)
    return f"{line_to_copy(findings)}\n" if is_meant else None


def _cmdline(findings: Findings) -> str:
    return _whole_line(findings) or winner.cmdline(findings.exports.words(best_config(findings)))


def _header(findings: Findings) -> str:
    macros = findings.exports.macros(best_config(findings))
    return winner.header(macros, findings.search.device.name)


def _json(findings: Findings) -> str:
    data = {"config": dict(best_config(findings)), **findings.as_json()}
    stable = {key: value for key, value in data.items() if key not in ("state", "phases_s")}
    return json.dumps(stable, indent=2) + "\n"


def _boinc(findings: Findings) -> str:
    names = findings.spec.boinc or BoincTable.read({})
    words = findings.exports.words(best_config(findings))
    return winner.boinc(words, names.app_name, names.plan_class)


WINNER_FORMATS: dict[str, Callable[[Findings], str]] = {
    "cmdline": _cmdline,
    "env": lambda findings: winner.env(findings.exports.variables(best_config(findings))),
    "header": _header,
    "json": _json,
    "boinc": _boinc,
}
