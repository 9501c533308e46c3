"""Knows the files that change when the tuner is upgraded, which must not restart a study."""

import os
import sysconfig
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from .paths import prefixes

OWN_PACKAGE = Path(__file__).absolute().parents[2]
_PACKAGES = ("numpy", "scipy", "pyopencl", "cloudpickle")
_THIRD_PARTY = (f"site-packages{os.sep}", f"dist-packages{os.sep}")


def is_installation(path: str) -> bool:
    """Whether the file is part of the standard library, the tuner or one of `_PACKAGES`."""
    packages, standard = _folders()
    # The folder of third-party packages usually lies inside that of the standard library.
    return path.startswith(packages) or any(
        path.startswith(folder) and not path.startswith(_THIRD_PARTY, len(folder))
        for folder in standard
    )


@cache
def _folders() -> tuple[tuple[str, ...], tuple[str, ...]]:
    packages = [str(OWN_PACKAGE)]
    for name in _PACKAGES:
        with suppress(ImportError, ValueError):
            spec = find_spec(name)  # which does not import it
            for folder in (spec and spec.submodule_search_locations) or ():
                packages += [folder, f"{folder}.libs"]  # a wheel keeps its libraries beside it
    standard = [sysconfig.get_path("stdlib"), sysconfig.get_config_var("DESTSHARED")]
    if os.name == "nt":
        standard.append(Path(standard[0]).with_name("DLLs"))
    return prefixes(packages), prefixes(filter(None, standard))
