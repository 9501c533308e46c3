"""The studies that ship with autotune."""

import re
from pathlib import Path

from autotune.errors import AutotuneError, suggestion

_PACKAGE = Path(__file__).parent.parent
# A wheel holds them inside the package; a checkout, beside it.
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
_KERNEL_FOLDER = "../../kernels/"


def bundled_studies() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_ROOT.glob("studies/*/*.toml"))}


def headline(study: Path) -> str:
    """The comment on a study's first line."""
    return study.read_text(encoding="utf-8").partition("\n")[0].lstrip("# ")


def copy_study(name: str, folder: Path) -> Path:
    """Copies a bundled study with its kernels into one folder, and overwrites nothing."""
    studies = bundled_studies()
    if name not in studies:
        raise AutotuneError(f"there is no bundled study `{name}`; {suggestion(name, studies)}")
    waiting = [path for path in studies[name].parent.iterdir() if path.is_file()]
    copies: dict[Path, str] = {}
    while waiting:
        source = waiting.pop()
        text = source.read_text(encoding="utf-8")
        copies[folder / source.name] = text.replace(_KERNEL_FOLDER, "")
        named = re.findall(rf'(?:{re.escape(_KERNEL_FOLDER)}|#include ")([\w.-]+)', text)
        kernels = [_ROOT / "kernels" / kernel for kernel in named]
        waiting += [k for k in kernels if k.is_file() and folder / k.name not in copies]
    if existing := [str(path) for path in copies if path.exists()]:
        raise AutotuneError(f"this would overwrite {', '.join(existing)}; choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in copies.items():
        path.write_text(text, encoding="utf-8")
    return folder / studies[name].name
