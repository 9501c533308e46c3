"""What a timing depends on. When any part changes, old timings can no longer win."""

import ast
import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from autotune.errors import StudyError, located
from autotune.model import Device, Value
from autotune.study.argv import Commands
from autotune.study.load import Study
from autotune.study.opencl import FILLS, function_name

_BUILD_VARIABLES = (
    "PYOPENCL_BUILD_OPTIONS",
    "POCL_EXTRA_BUILD_FLAGS",
    "POCL_WORK_GROUP_METHOD",
    "POCL_WORK_GROUP_SPECIALIZATION",
)


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def study_parts(
    study: Study, constants: Mapping[str, Value], sources: Mapping[str, str]
) -> dict[str, str]:
    """A digest of the target's table and of each file that it names, for one input."""
    kind = study.spec.kind
    # A kernel's `flags` only word its export.
    table = {k: v for k, v in study.data[kind].items() if (kind, k) != ("opencl", "flags")}
    parts = {f"the [{kind}] table": digest(table)}
    parts |= {name: digest(text) for name, text in sources.items()}
    for key, name, path in named_files(study, constants):
        with located(key=f"{kind}.{key}"):
            parts[name] = _digest_file(path)
    return parts


def machine_parts(device: Device, kind: str) -> dict[str, str]:
    parts = {
        "the device": digest([device.name, device.limits.get("max_compute_units")]),
        "the driver": digest([device.platform, device.driver]),
    }
    variables = _BUILD_VARIABLES if kind == "opencl" else ()
    return parts | {
        f"${name}": digest(os.environ[name]) for name in variables if name in os.environ
    }


def is_machine_part(name: str) -> bool:
    return name in ("the device", "the driver") or name[1:] in _BUILD_VARIABLES


def changed(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    return [name for name in {**before, **after} if before.get(name) != after.get(name)]


def named_files(study: Study, constants: Mapping[str, Value]) -> Iterator[tuple[str, str, Path]]:
    """The key, the name as written and the path of each file, apart from OpenCL C."""
    spec, folder = study.spec, study.folder
    named: dict[str, str | None] = {}
    if spec.replay:
        named["file"] = spec.replay.file
    if table := spec.opencl:
        named = {"reference": table.reference(constants), "plan": table.plan}
        named["compare"] = table.compare
        fills = {name: b.fill(constants) for name, b in table.buffers.items() if b.fill}
        named |= {f"buffers.{name}.fill": fill for name, fill in fills.items()}
        named = {key: name for key, name in named.items() if name not in (*FILLS, "baseline")}
    if command := spec.command:
        for word, path in Commands(command, folder, constants).files.items():
            yield "program", word, path
            for module in list(_with_imports(path, set()))[1:] if path.suffix == ".py" else ():
                yield "program", str(Path(word).with_name(module.name)), module
        named = {f"files.{name}": source(constants) for name, source in command.files.items()}
        for number, expectation in enumerate(command.expect, 1):
            if expectation.same_as:
                named[f"expect[{number}].same_as"] = expectation.same_as(constants)
    for key, name in named.items():
        if name and (function := function_name(name)):
            for module in _with_imports(folder / function[0], set()):
                yield key, str(Path(function[0]).with_name(module.name)), module
        elif name:
            yield key, name, folder / name


def _with_imports(module: Path, seen: set[Path]) -> Iterator[Path]:
    """A Python file, and the files beside it that it imports."""
    seen.add(module)
    yield module
    try:
        nodes = list(ast.walk(ast.parse(module.read_bytes())))
    except (OSError, SyntaxError, ValueError):
        return  # whoever reads or runs the file reports it
    names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    names += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    for sibling in (module.parent / f"{name}.py" for name in names):
        if sibling.is_file() and sibling not in seen:
            yield from _with_imports(sibling, seen)


def _digest_file(path: Path) -> str:
    try:
        if path.is_dir():
            return digest({child.name: _digest_file(child) for child in path.iterdir()})
        if path.exists() and not path.is_file():
            raise StudyError(f"{path} is neither a file nor a folder")
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:32]
    except OSError as error:
        raise StudyError(f"cannot read {path}: {error.strerror}") from None
