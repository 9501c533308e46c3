"""Prints each requirement in pyproject.toml at its lowest version, for `make test-minimums`."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
# `pocl` only asks for more of pyopencl, and the tools in `dev` are no promise to users.
# `triton` takes gigabytes, and has tests of its own.
optional = [line for name in extras.keys() - {"pocl", "dev", "triton"} for line in extras[name]]
for requirement in sorted([*project["dependencies"], *optional]):
    if ">=" not in requirement:
        raise SystemExit(f"pyproject.toml gives no minimum for {requirement}")
    print(requirement.replace(">=", "=="))
