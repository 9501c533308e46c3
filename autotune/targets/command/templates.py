"""A file of `command.templates`, which is filled in for each configuration.

It is read once, with the study, and its text becomes part of the study's data. So the workers all
fill in the same text, and a database can export its winner's files without the study's folder.
"""

import codecs
import stat
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from autotune.errors import StudyError, suggestion
from autotune.model import Value
from autotune.study.fields import parsed_by
from autotune.study.template import Template
from autotune.targets.command.placeholders import scan

MAX_BYTES = 2**24
_UTF_16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class FilledTemplate(NamedTuple):
    content: bytes
    mode: int
    """The permissions of its source, since a script must stay executable and a key private."""


@dataclass(frozen=True)
class TemplateFile:
    source: str
    text: str = ""
    """In the syntax of a `Template`. It is empty until the source has been `read`."""
    encoding: str = "utf-8"
    mode: int = 0o644
    remarks: list[str] = field(default_factory=list)
    missed: dict[str, str] = field(default_factory=dict)

    @cached_property
    def template(self) -> Template:
        return Template(self.text)

    def read(self, folder: Path, known: Collection[str]) -> dict[str, Any]:
        """What stands for this file in the study's data."""
        content = self.content(folder)
        encoding = _UTF_16.get(content[:2], "utf-8")
        try:
            text = content.decode(encoding)
        except UnicodeDecodeError:
            encoding, text = "latin-1", content.decode("latin-1")  # This keeps any byte as it is.
        if "\0" in text:
            raise StudyError(f"{self.source} is not text; list it under `files` instead")
        mode = stat.S_IMODE((folder / self.source).stat().st_mode) & 0o777 | stat.S_IWUSR
        found = asdict(scan(text, self.source, known))
        return asdict(TemplateFile(self.source, encoding=encoding, mode=mode, **found))

    def content(self, folder: Path) -> bytes:
        path = folder / self.source
        try:
            if path.is_file() and path.stat().st_size <= MAX_BYTES:
                return path.read_bytes()
        except OSError as error:
            raise StudyError(f"cannot read {path}: {error.strerror}") from None
        if path.exists():
            raise StudyError(f"{path} is not a file of at most {MAX_BYTES >> 20} MiB")
        beside = [other.name for other in path.parent.glob(f"{path.name[:1]}*")]
        hint = suggestion(path.name, beside) if beside else "write name = source"
        raise StudyError(f"there is no file {path}; {hint}")

    def is_source(self, path: Path) -> bool:
        """A database does not know where the study is, so this goes by what the file holds."""
        text = path.read_bytes().decode(self.encoding, errors="replace")
        pieces = [f"{{{piece}}}" for piece in self.template.pieces if not isinstance(piece, str)]
        has_the_name = path.resolve().name == Path(self.source).name
        return has_the_name and bool(pieces) and all(piece in text for piece in pieces)

    def fill(self, scope: Mapping[str, Value]) -> FilledTemplate:
        """A placeholder whose value is not known yet, such as a service's port, stays as it is."""
        try:
            return FilledTemplate(self.template.partly(scope).encode(self.encoding), self.mode)
        except UnicodeEncodeError as error:
            value = error.object[error.start : error.end]
            raise StudyError(f"{self.source} cannot hold `{value}`; save it as UTF-8") from None


def _template_file(raw: object) -> TemplateFile:
    if isinstance(raw, str) and raw:
        return TemplateFile(raw)
    if isinstance(raw, dict) and raw.keys() == TemplateFile.__dataclass_fields__.keys():
        return TemplateFile(**raw)
    raise StudyError('write "name" = "source", both in quotes, as in { "app.ini" = "app.ini.in" }')


TemplateSource = Annotated[TemplateFile, parsed_by(_template_file, str)]
