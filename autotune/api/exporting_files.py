"""Exports the winner's filled-in templates, or the source of its kernels, into a folder."""

import os
from pathlib import Path

from autotune.errors import AutotuneError
from autotune.formats.files import write_file
from autotune.report.findings import Findings
from autotune.report.winner import best_config
from autotune.study.load import is_database
from autotune.targets.exports import ExportedFile


def check_folder(folder: Path | None) -> None:
    if folder is None:
        raise AutotuneError("the format `files` writes into a folder; name one, as in -o tuned")
    existing = next(
        (path for path in (folder, *folder.absolute().parents) if path.exists()), folder
    )
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise AutotuneError(f"cannot write into {folder}; name a folder that can be written")


def write_templates(findings: Findings, folder: Path) -> dict[Path, Path | None]:
    """Returns each file that was written, with the backup of what it held before."""
    exports, config = findings.exports, best_config(findings)
    files = _programs(findings) if exports.has_programs else exports.files(config)
    if not files:
        raise AutotuneError(
            "the format `files` writes a study's command.templates, and this study has none; "
            "choose another format"
        )
    for name in files:  # Nothing is written unless all can be.
        _refuse_harm(folder / name, files)
    backups = {}
    for name, file in files.items():
        path, is_new = folder / name, not (folder / name).exists()
        backups[path] = write_file(path, file.content)
        if is_new:
            path.chmod(file.mode)
    return backups


def _programs(findings: Findings) -> dict[str, ExportedFile]:
    from autotune.api.loading import load_study
    from autotune.api.reading import against_todays_files
    from autotune.api.setup import program_files

    if findings.study_file is None:
        raise AutotuneError(
            "a database does not hold a kernel's source, so the format `files` needs the study "
            "file; name that, or choose the format `header`"
        )
    study = load_study(findings.study_file, findings.db)
    config = best_config(against_todays_files(study, findings))
    files = program_files(study, findings.search.device, findings.search.problem, config)
    sources = [study.folder / name for name in study.spec.target_table.read_sources(study.folder)]
    return {
        name: ExportedFile(content, 0o644, lambda path: any(map(path.samefile, sources)))
        for name, content in files.items()
    }


def _refuse_harm(path: Path, files: dict[str, ExportedFile]) -> None:
    check_folder(path.parent)
    if not path.exists():
        return
    if path.is_dir() or is_database(path):
        kind = "a folder" if path.is_dir() else "a database"
        raise AutotuneError(f"{path} is {kind}; choose another folder")
    if any(file.is_source(path) for file in files.values()):
        raise AutotuneError(
            f"{path} is the template itself or a source, which would be lost; choose another folder"
        )
