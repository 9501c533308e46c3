"""`dispatch-python`: one module with `choose(**problem)`."""

import ast
from collections.abc import Sequence

from autotune.dispatch.residual import name_of, operands_of, with_operands
from autotune.dispatch.rule import Question, Rule
from autotune.dispatch.source.outline import Block, Writer, indented
from autotune.dispatch.validity import Requirement
from autotune.study.evaluation import MAX_BITS

HEAD = '"""Picks a tuned configuration for a problem: call `choose`. Written by autotune."""'
CHOOSE = '''\
class NoneFits(LookupError):
    """No tuned configuration is known to work for this problem on this device."""


def choose(device=None, **problem):
    """Returns the configuration as a new dict. With one of DEVICES, `device` may be left out."""
    if device is None and len(DEVICES) == 1:
        (device,) = DEVICES
    if device not in DEVICES:
        raise NoneFits(f"the device is {device!r}, but only {list(DEVICES)} were tuned")
    pick, needed, defaults = DEVICES[device]
    # A numpy scalar becomes Python's own number, whose arithmetic never wraps around.
    p = {name: v.item() if hasattr(v, "item") else v for name, v in {**defaults, **problem}.items()}
    if set(p) != {*needed, *defaults}:
        raise TypeError(f"choose() needs {needed}, may take {list(defaults)}, got {list(problem)}")
    number = pick(p)
    if number is None:
        raise NoneFits(f"no tuned configuration fits {p}")
    return dict(CONFIGS[number])'''
HELPERS = {
    "_holds": '''\
def _holds(test):
    """A test that has no value, as with a zero divisor, does not hold."""
    try:
        return bool(test())
    except (ArithmeticError, TypeError, ValueError):
        return False''',
    "_power": f"""\
def _power(base, exponent):
    if abs(base) > 1 and exponent * math.log2(abs(base)) > {MAX_BITS}:
        raise OverflowError
    if base < 0 and exponent != int(exponent):
        raise ValueError
    return base**exponent""",
    "_shift": f"""\
def _shift(value, bits):
    if bits > {MAX_BITS}:
        raise OverflowError
    return value << bits""",
}
GUARDED = {ast.Pow: "_power", ast.LShift: "_shift"}


def python_source(rules: Sequence[Rule]) -> str:
    """A module for the rules of one or more devices."""
    return _Python(rules).source()


class _Python(Writer):
    AND = " and "
    TEXT_OPERATORS = (ast.Add,)

    def source(self) -> str:
        picks, devices = [], []
        for number, rule in enumerate(self.rules):
            picks.append("\n".join([f"def _pick_{number}(p):", *indented(self.body(rule))]))
            devices.append(
                f"{rule.device!a}: (_pick_{number}, {rule.varying!a}, {rule.defaults!a}),"
            )
        helpers = [code for name, code in HELPERS.items() if f"{name}(" in "".join(picks)]
        imports = ["import math"] if "math." in "".join([*picks, *helpers]) else []
        configs = [f"{dict(config)!a},  # {number}" for number, config in enumerate(self.configs)]
        head = "\n\n".join([HEAD, *imports, "\n".join(["CONFIGS = [", *indented(configs), "]"])])
        about = (
            "# For each device: its rule, the values that it needs, and those that have defaults."
        )
        table = "\n".join([about, "DEVICES = {", *indented(devices), "}"])
        return "\n\n\n".join([head, *picks, *helpers, table, CHOOSE]) + "\n"

    def question(self, question: Question) -> str:
        ending = " == 0" if question.operator == "%" else ""
        return f"p[{question.name!a}] {question.operator} {question.value!a}{ending}"

    def requirement(self, requirement: Requirement) -> str:
        # Outside its strings the code is ASCII, so this escapes only text.
        code = ast.unparse(_translated(requirement.tree)).encode("ascii", "backslashreplace")
        return f"{'' if requirement.wanted else 'not '}_holds(lambda: {code.decode()})"

    def assign(self, variable: str, code: str) -> str:
        return f"{variable} = {code}"

    def give(self, guarded: Sequence[tuple[str, int]], otherwise: int | None) -> str:
        choices = "".join(f"{number} if {test} else " for test, number in guarded)
        return f"return {choices}{otherwise}"

    def when(self, test: str, body: Block) -> Block:
        return (f"if {test}:", *indented(body))


def _translated(node: ast.expr) -> ast.expr:
    """Problem values are read from `p`, so that no name of the user's can hide one of ours."""
    if name := name_of(node):
        return ast.Subscript(ast.Name("p"), ast.Constant(name))
    operands = [_translated(operand) for operand in operands_of(node)]
    match node:
        case ast.BoolOp(op, values):
            return ast.BoolOp(op, [_translated(value) for value in values])
        case ast.IfExp(test, body, orelse):
            return ast.IfExp(_translated(test), _translated(body), _translated(orelse))
        case ast.BinOp(op=operator) if type(operator) in GUARDED:
            return ast.Call(ast.Name(GUARDED[type(operator)]), operands, [])
        case ast.Call(ast.Name(id="ceil" | "floor" | "log2" as function)):
            return ast.Call(ast.Name(f"math.{function}"), operands, [])
    return with_operands(node, operands)
