"""`dispatch-c`: one header for C99 and C++, with `autotune_choose`."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain

from autotune.dispatch.residual import names_in
from autotune.dispatch.rule import Question, Rule
from autotune.dispatch.source.c_expressions import Expressions
from autotune.dispatch.source.c_words import checked_name, identifiers, literal
from autotune.dispatch.source.outline import Block, Writer, indented
from autotune.dispatch.validity import Requirement
from autotune.errors import StudyError
from autotune.model import Config, Value, spell

TYPES = {bool: "bool ", int: "long long ", float: "double ", str: "const char *"}
HEADERS = {
    "math.h": r"\b(ldexp|floor|isnan|isfinite|HUGE_VAL|NAN)\b",
    "stdbool.h": r"\b(bool|true|false)\b",
    "stddef.h": r"\bNULL\b",
    "stdint.h": r"\buint32_t\b",
    "string.h": r"\bstrcmp\b",
}


def c_source(
    rules: Sequence[Rule], options: Mapping[Config, str] | None = None, prefix: str = "autotune"
) -> str:
    """A header for the rules of one or more devices. `options` has each one's build options."""
    return _C(rules, checked_name(prefix)).source(options)


class _C(Writer):
    AND = " && "

    def __init__(self, rules: Sequence[Rule], prefix: str) -> None:
        super().__init__(rules)
        self._prefix = prefix
        self._kinds = _arguments(rules)
        self._words = identifiers(self._kinds, prefix)
        self._expressions = Expressions(self._kinds, self._words, prefix)

    def source(self, options: Mapping[Config, str] | None) -> str:
        record, entries = self._table(options)
        arguments = [TYPES[kind] + self._words[name] for name, kind in self._kinds.items()]
        unknown = ""
        if len(self.rules) == 1:
            body = self.body(self.rules[0])
        else:
            arguments, unknown = ["const char *device", *arguments], " or the device was not tuned"
            tests = (
                f"device && strcmp(device, {literal(rule.device)}) == 0" for rule in self.rules
            )
            body = (*chain(*map(self.when, tests, map(self.body, self.rules))), self.give([], None))
        table = [f"static const {self._prefix}_config configs[] = {{", *indented(entries), "};"]
        choose = _function(
            f"const {self._prefix}_config *{self._prefix}_choose",
            arguments,
            [*table, *_unused(["configs", *self._words.values()], body), *body],
        )
        about = f"/* Returns NULL if no tuned configuration fits the problem{unknown}. */"
        parts = [record, *self._expressions.support(choose), f"{about}\n{choose}"]
        code, guard = "\n\n".join(parts), f"{self._prefix.upper()}_DISPATCH_H"
        includes = [f"#include <{name}>" for name, use in HEADERS.items() if re.search(use, code)]
        linking = " Link with -lm." if "#include <math.h>" in includes else ""
        head = f"/* Written by autotune. For a problem, call {self._prefix}_choose.{linking} */"
        lines = [
            head,
            f"#ifndef {guard}",
            f"#define {guard}",
            "",
            *includes,
            "",
            code,
            "",
            "#endif",
        ]
        return "\n".join(lines) + "\n"

    def question(self, question: Question) -> str:
        word, kind = self._words[question.name], self._kinds[question.name]
        if kind is str:
            return f"strcmp({word}, {literal(question.value)}) == 0"
        if kind is bool:
            return word if question.value else f"!{word}"
        ending = " == 0" if question.operator == "%" else ""
        return f"{word} {question.operator} {literal(kind(question.value))}{ending}"

    def requirement(self, requirement: Requirement) -> str:
        return ("" if requirement.wanted else "!") + self._expressions.truth(requirement.tree)

    def assign(self, variable: str, code: str) -> str:
        return f"const bool {variable} = {code};"

    def give(self, guarded: Sequence[tuple[str, int]], otherwise: int | None) -> str:
        choices = "".join(f"{test} ? &configs[{number}] : " for test, number in guarded)
        return f"return {choices}{'NULL' if otherwise is None else f'&configs[{otherwise}]'};"

    def when(self, test: str, body: Block) -> Block:
        if len(body) == 1:
            return (f"if ({test}) {body[0]}",)
        return (f"if ({test}) {{", *indented(body), "}")

    def _table(self, options: Mapping[Config, str] | None) -> tuple[str, list[str]]:
        """The type of a configuration, and the initialiser of each."""
        columns: dict[str, list[Value]] = {}
        names = list(dict.fromkeys(name for config in self.configs for name in config))
        for name, word in identifiers(names, self._prefix).items():
            given = _alike([config[name] for config in self.configs if name in config])
            values, absent = iter(given), type(given[0])()
            columns[word] = [next(values) if name in config else absent for config in self.configs]
            if len(given) < len(self.configs):
                if f"has_{name}" in names:
                    raise StudyError(
                        f"the header needs the name `has_{name}`; rename that parameter"
                    )
                columns[f"has_{name}"] = [name in config for config in self.configs]
        if options is not None:
            columns["options"] = [options[config] for config in self.configs]
        columns["index"] = list(range(len(self.configs)))
        fields = [f"{_field_type(values)}{word};" for word, values in columns.items()]
        record = "\n".join(["typedef struct {", *indented(fields), f"}} {self._prefix}_config;"])
        rows = zip(*columns.values(), strict=True)
        return record, [f"{{{', '.join(map(literal, row))}}}," for row in rows]


def _tested(rule: Rule) -> set[str]:
    return {name for needs in rule.requirements for one in needs for name in names_in(one.tree)}


def _arguments(rules: Sequence[Rule]) -> dict[str, type]:
    """The problem values that differ among the tuned problems, or that a constraint reads."""
    kinds: dict[str, type] = {}
    for rule in rules:
        needed = {*rule.varying, *_tested(rule)}
        for name in filter(needed.__contains__, rule.kinds):
            if kinds.setdefault(name, rule.kinds[name]) is not rule.kinds[name]:
                raise StudyError(f"`{name}` has another type on `{rule.device}`; export that alone")
    in_order = (name for rule in rules for name in rule.kinds if name in kinds)
    return {name: kinds[name] for name in in_order}


def _alike(values: list[Value]) -> list[Value]:
    """One parameter's values in one C type. What mixes anything but numbers becomes text."""
    types = set(map(type, values))
    if types == {int, float} and all(float(value) == value for value in values):
        return [float(value) for value in values]
    return values if len(types) == 1 else [spell(value) for value in values]


def _field_type(values: Sequence[Value]) -> str:
    is_small = all(type(value) is int and abs(value) < 2**31 for value in values)
    return "int " if is_small else TYPES[type(values[0])]


def _unused(words: Sequence[str], body: Sequence[str]) -> list[str]:
    """Statements that keep a compiler from warning of the names that `body` does not use."""
    used = set(re.findall(r"\w+", re.sub(r'"(\\.|[^"\\])*"', "", "\n".join(body))))
    return [f"(void){word};" for word in words if word not in used]


def _function(head: str, arguments: Sequence[str], body: Sequence[str]) -> str:
    return "\n".join(
        [f"static inline {head}({', '.join(arguments) or 'void'}) {{", *indented(body), "}"]
    )
