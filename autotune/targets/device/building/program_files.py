"""Writes out the programs of one configuration as they are compiled. This runs in a worker."""

from collections import Counter
from dataclasses import replace

from autotune.errors import RunError
from autotune.formats import winner
from autotune.model import Config
from autotune.targets.backend import Assignment, Rejection
from autotune.targets.device.building.compilations import Compilation
from autotune.targets.device.building.sources import encoded
from autotune.targets.device.exports import option_macros
from autotune.targets.device.plans import plan
from autotune.targets.device.table import KernelTable


def program_files(assignment: Assignment, table: KernelTable, config: Config) -> dict[str, bytes]:
    """Each is named after the first kernel that is launched from it."""
    try:
        launches = plan(assignment, table, config, 0).launches
    except Rejection as rejection:
        raise RunError(f"nothing is exported, because {rejection}") from None
    kernels: dict[Compilation, str] = {}
    for launch in launches:
        program = replace(launch.compilation, instantiated=())
        kernels.setdefault(program, table.function_of(launch.kernel))
    files, seen = {}, Counter[str]()
    for program, kernel in kernels.items():
        seen[kernel] += 1
        name = kernel if seen[kernel] == 1 else f"{kernel}-{seen[kernel]}"
        macros = dict(program.macros)
        header = winner.header(macros, assignment.device.name, option_macros(program.options))
        files[name + table.suffix] = encoded(f"{header}{program.source}\n")
    return files
