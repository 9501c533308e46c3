"""The winner in each format that it can be exported in."""

import json
from collections.abc import Callable

from autotune.errors import RunError
from autotune.formats import winner
from autotune.model import Config
from autotune.report.findings import Findings
from autotune.study.opencl import macro
from autotune.study.schema import BoincTable
from autotune.study.template import fill_flags


def best_config(findings: Findings) -> Config:
    if findings.outdated:
        raise RunError(f"nothing is exported. {findings.outdated}")
    if findings.verdict.best is None:
        raise RunError("nothing is exported, because no configuration has passed every check")
    return findings.verdict.best.config


def flag_words(findings: Findings, config: Config) -> list[str]:
    """A program's switches, exactly as they were measured; or a kernel's build options."""
    spec, scope = findings.spec, {**findings.constants, **config}
    if spec.command:
        return fill_flags(spec.command.flags, scope)
    if spec.opencl and spec.opencl.flags:
        return fill_flags(spec.opencl.flags, scope)
    options = fill_flags(spec.opencl.options, scope) if spec.opencl else []
    return [*(f"-D{name}={value}" for name, value in _macros(findings, config).items()), *options]


def variables(findings: Findings, config: Config) -> dict[str, str]:
    """A program's environment; a kernel has none, so its parameters serve."""
    if command := findings.spec.command:
        return {name: text({**findings.constants, **config}) for name, text in command.env.items()}
    return _macros(findings, config)


def export_warnings(findings: Findings, name: str) -> list[str]:
    """What a user should know about an export of the winner."""
    spec, warnings = findings.spec, []
    if findings.verdict.kind == "unconfirmed":
        warnings.append("This is the search's leader, not a confirmed winner; `run` confirms it.")
    if name == "boinc" and not (spec.boinc and spec.boinc.app_name):
        warnings.append(
            "BOINC ignores this file until app_name and plan_class are those in client_state.xml; "
            "fill them in, or give them in a [boinc] table of the study."
        )
    if spec.command and name in ("cmdline", "boinc", "env"):
        carriers = spec.command.env.values() if name == "env" else spec.command.flags
        carried = {used for carrier in carriers for used in carrier.names}
        if left := [n for n, values in spec.parameters.items() if n not in carried and values[1:]]:
            warnings.append(
                f"This format does not carry {', '.join(left)}: `cmdline` has the flags, `env` "
                "the variables, and `json` every parameter."
            )
    return warnings


def _macros(findings: Findings, config: Config) -> dict[str, str]:
    if table := findings.spec.opencl:
        return table.macros(config, findings.constants)
    return {name: macro(value) for name, value in config.items()}


def _header(findings: Findings) -> str:
    # A kernel's text values are C already, as they were when measured; any others stay text.
    config = best_config(findings)
    if findings.spec.opencl:
        macros = _macros(findings, config)
    else:
        macros = {name: winner.c_literal(value) for name, value in config.items()}
    return winner.header(macros, findings.search.device.name)


def _json(findings: Findings) -> str:
    data = {"config": dict(best_config(findings)), **findings.as_json()}
    stable = {key: value for key, value in data.items() if key not in ("state", "phases_s")}
    return json.dumps(stable, indent=2) + "\n"


def _boinc(findings: Findings) -> str:
    names = findings.spec.boinc or BoincTable.read({})
    words = flag_words(findings, best_config(findings))
    return winner.boinc(words, names.app_name, names.plan_class)


WINNER_FORMATS: dict[str, Callable[[Findings], str]] = {
    "cmdline": lambda findings: winner.cmdline(flag_words(findings, best_config(findings))),
    "env": lambda findings: winner.env(variables(findings, best_config(findings))),
    "header": _header,
    "json": _json,
    "boinc": _boinc,
}
