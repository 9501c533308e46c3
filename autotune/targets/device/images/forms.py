"""The entries `image(…)` and `sampler(…)` of `args`, as a study writes them."""

import ast
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from autotune.errors import StudyError
from autotune.model import Value
from autotune.study.expression import Expression
from autotune.targets.device.images.words import (
    IMAGE_WORDS,
    SAMPLER_WORDS,
    ImageOptions,
    Sampler,
    Vocabulary,
    settings_of,
    unknown_word,
)
from autotune.targets.device.sizes import sizes

_SIZES = (["width"], ["width", "height"], ["width", "height", "depth"])
_SIZES_OF_ARRAYS = (["width", "layers"], ["width", "height", "layers"])
_IMAGE = "image(x, normalized, BGRA, width=w, height=h)"
_SAMPLER = "sampler(normalized, repeat, linear)"


class ImageWord(Expression):
    vocabulary: ClassVar[Vocabulary] = IMAGE_WORDS

    def require(self, known: Iterable[str]) -> None:
        """A bare name that is neither a word nor a value is most likely a misspelt word."""
        known = set(known)
        if self.text in self.names and self.text not in known:
            raise StudyError(unknown_word(self.text, self.vocabulary).message)
        super().require(known)


class SamplerWord(ImageWord):
    vocabulary = SAMPLER_WORDS


@dataclass(frozen=True)
class ImageForm:
    buffer: str | None
    """None for a sampler."""
    words: tuple[Expression, ...]
    sizes: tuple[Expression, ...] = ()
    sampler: "ImageForm | None" = None

    @property
    def vocabulary(self) -> Vocabulary:
        return IMAGE_WORDS if self.buffer else SAMPLER_WORDS

    def expressions(self) -> Iterator[Expression]:
        yield from (*self.words, *self.sizes, *(self.sampler.words if self.sampler else ()))

    def require_words(self, values: Collection[str]) -> None:
        for word in self.words:
            if word.text.isidentifier():
                word.require(values)
        if self.sampler:
            self.sampler.require_words(values)

    def value(self, scope: Mapping[str, Value]) -> ImageOptions | Sampler:
        """Raises `UndefinedError` if it has none for this configuration."""
        settings: dict[str, Any] = settings_of((w(scope) for w in self.words), self.vocabulary)
        if self.sampler:
            settings["sampler"] = self.sampler.value(scope)
        if self.buffer:
            return ImageOptions(self.buffer, sizes(self.sizes, scope), **settings)
        return Sampler(**settings)


def parse_image_form(call: ast.Call) -> ImageForm:
    form = _sampler(call) if ast.unparse(call.func) == "sampler" else _image(call)
    if not any(expression.names for expression in form.expressions()):
        form.value({})
    return form


def _sampler(call: ast.Call) -> ImageForm:
    if call.keywords:
        raise StudyError(f"a sampler takes only words, as in {_SAMPLER}")
    return ImageForm(None, _words(call.args, SamplerWord))


def _image(call: ast.Call) -> ImageForm:
    if not call.args or not isinstance(call.args[0], ast.Name):
        raise StudyError(f"an image starts with its buffer's name, as in {_IMAGE}")
    given = {str(keyword.arg): keyword.value for keyword in call.keywords}
    names = next((n for n in ([], *_SIZES, *_SIZES_OF_ARRAYS) if set(n) == given.keys()), None)
    if names is None:
        raise StudyError(
            f"an image cannot be given {', '.join(f'`{name}`' for name in given)}; it takes words "
            "and then all of its sizes, which are `width`, `height`, and `depth` or `layers`, as "
            f"in {_IMAGE}"
        )
    lengths = tuple(Expression(ast.unparse(given[name])) for name in names)
    words, sampler = [], None
    for node in call.args[1:]:
        match node:
            case ast.Call(ast.Name("sampler")) if not sampler:
                sampler = _sampler(node)
            case _:
                words.append(node)
    return ImageForm(call.args[0].id, _words(words, ImageWord), lengths, sampler)


def _words(nodes: list[ast.expr], kind: type[ImageWord]) -> tuple[Expression, ...]:
    parts = [part for node in nodes for part in _split(node)]
    return tuple(kind(ast.unparse(_quoted(part, kind.vocabulary))) for part in parts)


def _split(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
        return [*_split(node.left), *_split(node.right)]
    return [node]


def _quoted(node: ast.expr, vocabulary: Vocabulary) -> ast.expr:
    """Turns the words into text. Any other name is a parameter or a problem value."""
    if isinstance(node, ast.IfExp):
        return ast.IfExp(
            node.test, _quoted(node.body, vocabulary), _quoted(node.orelse, vocabulary)
        )
    parts = [part.id if isinstance(part, ast.Name) else "" for part in _split(node)]
    return ast.Constant("|".join(parts)) if all(part in vocabulary for part in parts) else node
