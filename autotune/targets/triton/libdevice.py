"""Links a kernel with only the part of NVIDIA's maths library that it calls.

Triton reads all of that library for each configuration that calls a function such as `exp`. It
holds the interpreter's lock meanwhile, which would leave most of the compiling threads waiting.
"""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import triton
from triton._C.libtriton import ir, llvm

_LIBRARY = Path(triton.__file__).parent / "backends/nvidia/lib/libdevice.10.bc"
"""Any other library is linked whole, since it may export more than functions with the prefix."""
_PREFIX = "__nv_"
_stock_link = llvm.link_extern_libs
_thread = threading.local()


class LibraryParts:
    """Each file holds some of the library's functions, and all that those call."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._files: dict[frozenset[str], Path] = {}

    def serve_this_thread(self) -> None:
        _thread.parts = self

    def file_with(self, functions: Sequence[str]) -> Path:
        key = frozenset(functions)
        with self._lock:
            if key not in self._files:
                path = self._folder / f"{len(self._files)}.ll"
                path.write_text(self._extract(functions), encoding="utf-8")
                self._files[key] = path
            return self._files[key]

    def _extract(self, functions: Sequence[str]) -> str:
        """The linker fills in what a module declares. It goes by the names, not by the types."""
        path = self._folder / "declarations.mlir"
        path.write_text("".join(f"llvm.func @{name}()\n" for name in functions), encoding="utf-8")
        ir.load_dialects(context := ir.context())
        module = llvm.to_module(ir.parse_mlir_module(str(path), context), llvm.context())
        _stock_link(module, [str(_LIBRARY)])
        # Triton hides the functions that it has linked, but they must be found a second time.
        return str(module).replace("\ndefine internal ", "\ndefine ")


def _link(module: Any, paths: Sequence[str]) -> None:
    """The user's own threads go on linking the whole library."""
    parts = getattr(_thread, "parts", None)
    if parts and list(map(Path, paths)) == [_LIBRARY]:
        declared = (one.name for one in module.get_functions() if one.is_declaration())
        functions = [name for name in declared if name.startswith(_PREFIX)]
        paths = [str(parts.file_with(functions))]
    _stock_link(module, paths)


llvm.link_extern_libs = _link
