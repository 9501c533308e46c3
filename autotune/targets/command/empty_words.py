"""Decides which words are left out when their placeholders give no text.

Where a word's other values are switches, an empty one means "no switch". Elsewhere it stays an
empty argument, since leaving it out would change what the words around it mean, as in `-d {x}`.
"""

import ast
import re
from collections.abc import Sequence

from autotune.model import Value
from autotune.study.expression import Expression
from autotune.study.schema import Spec
from autotune.study.template import Flag, Template

_SWITCH = re.compile(r"[-+]|\w+=|\{flags\}$")


class EmptyWords:
    """Marks the words that are optional, and warns of those that may be an empty argument."""

    def __init__(self, spec: Spec) -> None:
        self._values: dict[str, list[Value]] = {n: [*v] for n, v in spec.parameters.items()}
        for table in (spec.baseline or {}, spec.problem, *spec.checks):
            for name, given in table.items():
                own = given.values() if isinstance(given, dict) else [given]
                self._values.setdefault(name, []).extend(own)
        self.warnings: list[str] = []

    def mark_command(self, words: Sequence[Template]) -> None:
        is_leading = True
        for index, word in enumerate(words):
            is_leading = is_leading and self._can_be_empty(word)
            if is_leading:  # A program's name is never empty.
                word.is_optional = True
            else:
                self._mark(word, words[index + 1 : index + 2])

    def mark_flags(self, flags: Sequence[Flag]) -> None:
        words = [word for flag in flags for word in flag.words]
        for flag in flags:
            for index, word in enumerate(flag.words):
                # In `--cflags {x}`, even a switch is the option's value.
                is_value = index == 1 and bool(re.fullmatch(r"--[\w-]+", flag.words[0].text))
                is_guarded = flag.when is not None and flag.when.names >= word.names
                after = words.index(word) + 1
                if not word.is_quoted:
                    self._mark(word, words[after : after + 1], is_value, is_guarded)

    def _mark(
        self,
        word: Template,
        after: Sequence[Template],
        is_value: bool = False,
        is_guarded: bool = False,
    ) -> None:
        if word.text == "{flags}" or not self._can_be_empty(word):
            return
        # A script that takes its values by position would find the next one in this place.
        shifts = any(map(self._is_positional, after))
        word.is_optional = self._is_switch(word) and not is_value and not shifts
        if not word.is_optional and not is_guarded:
            self.warnings.append(
                f"Where `{word}` is empty, the command is given an empty argument, since it may "
                "count on one. To give no word, write it in `flags` as "
                f'{{ text = "…", when = "{min(word.names)}" }}. If the empty argument is meant, '
                f"write it there in quotes, as '{word}'."
            )

    def _can_be_empty(self, word: Template) -> bool:
        return bool(word.pieces) and all(
            isinstance(piece, Expression) and "" in self._texts(piece.tree) for piece in word.pieces
        )

    def _is_positional(self, word: Template) -> bool:
        """Whether it is a value that is neither a switch nor the name of a file."""
        texts = ([one] if isinstance(one, str) else self._texts(one.tree) for one in word.pieces)
        is_file = any("." in text or "/" in text for own in texts for text in own)
        return bool(word.names) and not is_file and not self._is_switch(word)

    def _is_switch(self, word: Template) -> bool:
        """Whether it is an option or an assignment whenever it is not empty."""
        first = word.pieces[0] if word.pieces else ""
        if isinstance(first, str) or word.text == "{flags}":
            return bool(_SWITCH.match(word.text))
        texts = self._texts(first.tree)
        return any(texts) and all(_SWITCH.match(text) for text in texts if text)

    def _texts(self, node: ast.expr) -> list[str]:
        """The texts that an expression can start with."""
        match node:
            case ast.Constant(value=str() as text):
                return [text]
            case ast.Name(id=name):
                return [value for value in self._values.get(name, ()) if isinstance(value, str)]
            case ast.IfExp(_, body, orelse):
                return [*self._texts(body), *self._texts(orelse)]
            case ast.BoolOp(values=parts):
                return [text for part in parts for text in self._texts(part)]
            case ast.BinOp(left):
                return self._texts(left)
        return []
