"""Writes the study that a T1 file describes."""

from pathlib import Path

from autotune.errors import AutotuneError, located
from autotune.formats.files import write_file
from autotune.formats.t1.study import convert
from autotune.study.load import MAX_BYTES, read_text
from autotune.targets.registry import read_spec


def convert_t1(file: Path, study: Path) -> tuple[list[Path], list[str]]:
    """Returns the files written and what was not carried over. Overwrites nothing."""
    if file.is_file() and file.stat().st_size > MAX_BYTES:
        raise AutotuneError(f"{file} is over {MAX_BYTES:,} bytes, too large for a T1 file")
    if study.is_dir():
        raise AutotuneError(f"{study} is a folder; name the study file, as in -o study.toml")
    text = read_text(file)
    with located(file=str(file)):
        conversion = convert(text, file, study, read_spec)
    if existing := [str(path) for path in conversion.files if path.exists()]:
        raise AutotuneError(f"this would overwrite {', '.join(existing)}; choose another with -o")
    for path, content in conversion.files.items():
        write_file(path, content)
    return list(conversion.files), conversion.notes
