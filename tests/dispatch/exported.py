"""Runs the exported files as their users would."""

import ctypes
import json
import subprocess

from autotune.dispatch import Rule, c_source, python_source
from autotune.model import Config

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Wshadow", "-Wconversion", "-Werror"]
C_TYPES = {
    bool: ("bool", ctypes.c_bool),
    int: ("long long", ctypes.c_longlong),
    float: ("double", ctypes.c_double),
    str: ("const char *", ctypes.c_char_p),
}


def cc(*arguments, compiler="cc"):
    standard = "-std=c99" if compiler == "cc" else "-std=c++11"
    command = [compiler, standard, *STRICT, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[:3000]


def in_python(rules):
    module = {}
    exec(python_source(rules).encode("ascii"), module)
    return module


def answers(rules, problems, folder):
    """The choice for each (device, problem), which the rule and both files must agree on.

    Each problem has the values that the C function takes, in their order.
    """
    (folder / "dispatch.h").write_text(c_source(rules), encoding="ascii")
    kinds = [str] * (len(rules) > 1) + [rules[0].kinds[name] for name in problems[0][1]]
    declared = ", ".join(f"{C_TYPES[kind][0]} v{n}" for n, kind in enumerate(kinds))
    passed = ", ".join(f"v{n}" for n in range(len(kinds)))
    (folder / "user.c").write_text(
        f'#include <stdbool.h>\n#include "dispatch.h"\nint ask({declared or "void"}) {{\n'
        f"const autotune_config *c = autotune_choose({passed});\nreturn c ? c->index : -1;\n}}\n"
    )
    cc("-shared", "-fPIC", folder / "user.c", "-o", folder / "user.so", "-lm")
    ask = ctypes.CDLL(str(folder / "user.so")).ask
    ask.argtypes = [C_TYPES[kind][1] for kind in kinds]
    module = in_python(rules)
    stored = (json.loads(json.dumps(rule.to_json(), sort_keys=True)) for rule in rules)
    by_device = {data["device"]: Rule.from_json(data) for data in stored}
    found = []
    for device, problem in problems:
        found.append(own := by_device[device].choose(problem) if device in by_device else None)
        try:
            assert Config(module["choose"](device, **problem)) == own, problem
        except module["NoneFits"]:
            assert own is None, problem
        values = [device] * (len(rules) > 1) + list(problem.values())
        index = ask(*(one.encode() if isinstance(one, str) else one for one in values))
        assert (None if index < 0 else Config(module["CONFIGS"][index])) == own, (device, problem)
    return found
