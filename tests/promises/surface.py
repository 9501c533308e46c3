"""Lists the interface: every command, flag, public name, attribute and parameter."""

import dataclasses
import enum
import inspect
import re

import autotune


def surface(client):
    """Each entry is named as `Client.used` names it."""
    entries = {}
    listed = client.text("--help").partition("Commands:")[2]
    for command in ["", *re.findall(r"^  (\S+)", listed, re.MULTILINE)]:
        name, page = f"autotune {command}".strip(), client.text(*command.split(), "--help")
        entries[name] = {}
        for spellings in re.findall(r"^  (-[\w-]+(?:, -[\w-]+)*)", page, re.MULTILINE):
            entries |= {f"{name} {flag}": {} for flag in spellings.split(", ")}
        assert client.text(*command.split(), "-h") == page
    for name in autotune.__all__:
        public = getattr(autotune, name)
        entries[name] = {}
        entries |= _members(name, public) if inspect.isclass(public) else _parameters(name, public)
    return entries


def _members(name, public):
    if issubclass(public, enum.Enum):
        return {f"{name}.{member.name}": {"value": member.value} for member in public}
    # Users make the values that a strategy handles, but neither a result nor an error.
    entries = {} if name in ("Result", "AutotuneError") else _parameters(name, public)
    fields = dataclasses.fields(public) if dataclasses.is_dataclass(public) else ()
    for member in {*dir(public), *(field.name for field in fields)} - set(dir(Exception)):
        if not member.startswith("_"):
            entries[f"{name}.{member}"] = {}
            if inspect.isfunction(method := getattr(public, member, None)):
                entries |= _parameters(f"{name}.{member}", method)
    return entries


def _parameters(name, function):
    entries = {}
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for position, parameter in enumerate(parameters):
        entry = entries[f"{name}({parameter.name})"] = {}
        if parameter.kind is not parameter.KEYWORD_ONLY:
            entry["position"] = position
        if parameter.default is not parameter.empty:
            entry["default"] = repr(parameter.default)
    return entries
