"""Finds out why an installed OpenCL driver is not listed. The ICD loader skips it silently."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

SYSTEM_VENDORS = Path("/etc/OpenCL/vendors")


def missing_driver_causes() -> list[str]:
    if sys.platform != "linux":
        return []
    causes, libraries = [], list(_libraries())
    for origin, library in libraries:
        try:
            ctypes.CDLL(library)
        except OSError as error:
            causes.append(f"{origin} names a driver that cannot be loaded: {error}.")
            if "libstdc++" in str(error):
                causes.append(
                    "It needs a newer C++ library than the one that Python has loaded. Put the "
                    "`lib` folder of the driver's installation first in LD_LIBRARY_PATH."
                )
    if any("Rusticl" in name for _, name in libraries) and "RUSTICL_ENABLE" not in os.environ:
        causes.append("Mesa's rusticl lists only the drivers that RUSTICL_ENABLE names.")
    if not libraries and (chosen := os.environ.get("OCL_ICD_VENDORS")):
        causes.append(f"OCL_ICD_VENDORS is {chosen}, where there is no .icd file.")
    return causes


def _libraries() -> Iterator[tuple[str, str]]:
    """Each driver's library, after what names it. The variable is read as ocl-icd reads it."""
    chosen = os.environ.get("OCL_ICD_VENDORS") or str(SYSTEM_VENDORS)
    if Path(chosen).is_dir():
        files = sorted(Path(chosen).glob("*.icd"))
    elif chosen.endswith(".icd"):
        files = [file for file in (SYSTEM_VENDORS / chosen, Path(chosen)) if file.exists()][:1]
    else:
        files = []
        if chosen != str(SYSTEM_VENDORS):
            yield "OCL_ICD_VENDORS", chosen
    for file in files:
        with suppress(OSError):
            yield str(file), os.fsdecode(file.read_bytes()).removesuffix("\n")
