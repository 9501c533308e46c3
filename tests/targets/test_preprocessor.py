"""The preprocessor that looks at kernels agrees with a real one."""

import random
import subprocess

from autotune.targets.device.building.preprocessor.lines import tokenize
from autotune.targets.device.building.preprocessor.walk import Preprocessor

MACROS = """
#define CAT2(a, b) a ## b
#define CAT(a, b) CAT2(a, b)
#define TWICE(x) ((x) + (x))
#define APPLY(f, ...) f(__VA_ARGS__)
#define SELF SELF + A
#define QUOTE(x) #x
"""
SIGNS = ["+", "-", "*", "<", ">", "<=", "==", "!=", "&&", "||", "&", "|", "^"]


def expression(rng, depth):
    if depth == 0:
        return rng.choice(["0", "1", "7", "0x10", "010", "A", "B", "C", "word", "SELF"])
    one, other = expression(rng, depth - 1), expression(rng, rng.randrange(depth))
    return rng.choice(
        [
            f"{one} {rng.choice(SIGNS)} {other}",
            f"({one} {rng.choice(SIGNS)} {other})",
            f"! {one}",
            f"({one} ? {other} : 2)",
            f"TWICE({one})",
            f"APPLY(TWICE, {one})",
            f"CAT(, B) /* A */ \\\n + {one}",
        ]
    )


def block(rng, depth):
    name = rng.choice("ABC")
    lines = [
        f"{expression(rng, 2)} QUOTE({name}) CAT(x, {name});",
        f"#undef {name}\n#define {name} {rng.randrange(3)}",
        f" # undef {name} // gone",
    ]
    if depth:
        test = rng.choice([f"if {expression(rng, 2)}", f"ifdef {name}", f"if !defined({name})"])
        first, second, third = (block(rng, depth - 1) for _ in range(3))
        lines.append(
            f"#{test}\n{first}\n#elif {expression(rng, 2)}\n{second}\n#else\n{third}\n#endif"
        )
    return "\n".join(rng.sample(lines, len(lines)))


def test_random_sources_expand_as_a_c_compiler_expands_them():
    rng = random.Random(0)
    source = MACROS + "\n".join(block(rng, 2) for _ in range(100)) + "\n"
    command = ["cc", "-E", "-P", "-x", "c", "-"]
    real = subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout
    assert Preprocessor([], lambda _: False).run(source, {}).code == list(tokenize(real))
