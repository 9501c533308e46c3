"""Makes one program of several configurations, by renaming what each copy declares."""

from autotune.targets.device.compilations import Compilation
from autotune.targets.device.options import defined_macros
from autotune.targets.device.preprocessor.lines import has_includes
from autotune.targets.device.text import file_scope_names, macro_names, words


def can_merge(compilation: Compilation) -> bool:
    """Whether renaming reaches every kernel, and no state can leak into the next copy."""
    source = compilation.source
    stateful = {"undef", "FP_CONTRACT", "clang", "__COUNTER__"} & words(source)
    return not stateful and not has_includes(source) and bool(file_scope_names(source))


def renamed(compilation: Compilation, suffix: str) -> str:
    declared = file_scope_names(compilation.source) - dict(compilation.macros).keys()
    defined = {*declared, *macro_names(compilation.source), *dict(compilation.macros)}
    given = {name.partition("(")[0] for name in defined_macros(compilation.options)}
    return "".join(
        [
            *(f"#define {name} {name}{suffix}\n" for name in sorted(declared)),
            f"{compilation.text}\n",
            *(f"#undef {name}\n" for name in sorted(defined - given)),
        ]
    )
