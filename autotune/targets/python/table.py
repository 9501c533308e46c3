"""The `[python]` table of a study."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field

from autotune.errors import StudyError
from autotune.model import Value
from autotune.study.fields import NonNegative, parsed_by
from autotune.study.schema import Spec
from autotune.study.target_table import TIMES, NamedFile, TargetTable, Usage
from autotune.study.template import Template
from autotune.targets.functions import files_named, function_name

BASELINE = "baseline"
ON_GPU = frozenset({"cuda", "cupy", "jax", "triton"})
COMPILING = ON_GPU | {"numba", "torch"}
_LIBRARY = re.compile(rf"\b({'|'.join(sorted(COMPILING))}|numpy|pandas|scipy)\b")


def libraries_in(texts: Iterable[str]) -> list[str]:
    return sorted({name for text in texts for name in _LIBRARY.findall(text)})


def _function(raw: object) -> str:
    if not isinstance(raw, str) or not function_name(raw):
        raise StudyError(f'name a function as "file.py:function", not {raw!r:.60}')
    return raw


def _arguments(raw: object) -> tuple[str | int, ...]:
    listed: list[Any] = raw if isinstance(raw, list) else [raw]
    if not all(type(one) in (str, int) for one in listed):
        raise StudyError(f"list the names of arguments, or their positions from 0, not {raw!r:.60}")
    return tuple(listed)


Function = Annotated[str, parsed_by(_function, str)]
Reference = Annotated[str, parsed_by(lambda raw: raw if raw == BASELINE else _function(raw), str)]
Maker = Annotated[Template, parsed_by(lambda raw: Template(_function(raw)), str)]
ArgumentNames = Annotated[tuple[str | int, ...], parsed_by(_arguments, str | list[str | int])]


class PythonTable(TargetTable):
    key = "python"
    export_keys = ("libraries",)
    build_variables: ClassVar[tuple[str, ...]] = (
        *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"),
        *("NUMBA_DISABLE_JIT", "TORCH_COMPILE_DISABLE", "JAX_ENABLE_X64", "XLA_FLAGS"),
    )

    function: Function = Field(description="It is called as function(*args, **config).")
    args: Maker | None = Field(
        None, description="Makes the arguments from the [problem] values that it names."
    )
    reference: Reference = Field(BASELINE, description="It is called as reference(*args).")
    compare: Function | None = Field(None, description="It is called as compare(actual, expected).")
    rtol: NonNegative | None = None
    atol: NonNegative | None = None
    outputs: ArgumentNames = Field((), description="The arguments that the function writes.")
    scratch: ArgumentNames = Field((), description="The arguments that it may spoil.")
    constant: ArgumentNames = Field((), description="The arguments that never hold other values.")
    libraries: list[str] | None = Field(None, description="By default, those that the code names.")

    @property
    def measurements(self) -> frozenset[str]:
        return TIMES | {"wall_s", "cpu_s", "energy_j"}

    @property
    def trusts_baseline(self) -> bool:
        return self.reference == BASELINE

    @property
    def implied(self) -> Mapping[str, object]:
        """A tracked file cannot show that another virtual environment is now in use."""
        versions = {name: _version(name) for name in self.libraries or ()}
        return {f"the version of {name}": known for name, known in versions.items() if known}

    def uses(self, libraries: frozenset[str]) -> bool:
        return not libraries.isdisjoint(self.libraries or ())

    def read_contents(self, folder: Path, names: Collection[str]) -> dict[str, Any]:
        if self.libraries is not None:
            return {}
        texts = []
        for key, name in self._functions(self.args.text if self.args else None).items():
            for file in files_named(key, name, folder):
                with suppress(OSError):  # The fingerprint reports a missing file.
                    texts.append(re.sub("#.*", "", file.path.read_text("utf-8", "replace")))
        return {"libraries": libraries_in(texts)}

    def usages(self) -> Iterator[Usage]:
        if self.args:
            yield Usage("args", self.args, False)

    def check_against(self, spec: Spec) -> None:
        if self.trusts_baseline and spec.baseline is None:
            raise StudyError(
                "nothing says which results are right; name a function here, or add a [baseline]",
                "python.reference",
            )

    def named_files(self, folder: Path, constants: Mapping[str, Value]) -> Iterator[NamedFile]:
        maker = self.args.partly(constants) if self.args else None
        for key, name in self._functions(maker).items():
            yield from files_named(key, name, folder)

    def _functions(self, maker: str | None) -> dict[str, str]:
        named = {"function": self.function, "reference": self.reference, "compare": self.compare}
        named["args"] = maker
        return {key: name for key, name in named.items() if name and name != BASELINE}


@cache
def _version(library: str) -> str | None:
    from importlib.metadata import PackageNotFoundError, version

    with suppress(PackageNotFoundError):
        return version(library)
    return None
