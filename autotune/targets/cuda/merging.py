"""Writes the text that is compiled: one configuration, or several with a namespace each."""

from autotune.targets.device.compilations import Compilation

REQUEST_FILE = "<launch>"
"""What the compiler's messages call the lines that name a launch's kernel."""


def pointer_name(number: int, suffix: str = "") -> str:
    """The constant that points to one of the kernels that a compilation asks for."""
    return f"autotune_kernel{number}{suffix}"


def with_pointers(compilation: Compilation, suffix: str = "") -> str:
    """The kernels are named in the text, where the macros in their arguments are defined."""
    pointers = (
        f"constexpr auto {pointer_name(number, suffix)} = &{' '.join(kernel.split())};\n"
        for number, kernel in enumerate(compilation.instantiated)
    )
    return (
        f'#line 1 "<source>"\n{compilation.text}\n\n#line 1 "{REQUEST_FILE}"\n{"".join(pointers)}'
    )
