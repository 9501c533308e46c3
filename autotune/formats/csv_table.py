"""Reads a CSV file as a program writes it, or as a spreadsheet saves it in any country."""

import codecs
import csv
import gzip
import io
import re
import zlib
from dataclasses import dataclass
from pathlib import Path

from autotune.errors import StudyError
from autotune.formats.numbers import Comma, NumberError, read_number

_DELIMITERS = ",;\t|"


@dataclass(frozen=True)
class CsvTable:
    name: str
    columns: list[str]
    rows: list[tuple[int, dict[str, str]]]
    """Each row that holds anything, after the number of its line."""
    comma: Comma | None
    """What a comma in a number is. A spreadsheet writes semicolons where it is the decimal mark."""

    def number(self, line: int, column: str, text: str) -> float:
        try:
            return float(text) if _PLAIN.fullmatch(text) else float(read_number(text, self.comma))
        except NumberError as error:
            raise self.error(line, f"{column} is {text!r}, which {error}") from None

    def error(self, line: int, what: str) -> StudyError:
        return StudyError(f"in line {line} of {self.name}, {what}")


_PLAIN = re.compile(r"\d+\.?\d*(e[-+]?\d+)?", re.ASCII)


def read_csv(path: Path) -> CsvTable:
    """The first row that holds anything names the columns. The file may be gzipped."""
    text = re.sub(r'\A"?sep=."?(?=[\r\n])', "", _text(path))  # Excel reads and writes this hint.
    heading = re.search(rf'[^\r\n]*[^\s"{_DELIMITERS}][^\r\n]*', text)
    if not heading:
        raise StudyError(f"{path.name} is empty; its first row should name the columns")
    delimiter = max(_DELIMITERS, key=re.sub(r'"[^"]*"', "", heading[0]).count)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        lines = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise StudyError(f"line {reader.line_num} of {path.name} is not CSV: {error}") from None
    (first, names), *rows = [(line, cells) for line, cells in lines if any(cells)]
    columns = list(filter(None, names))
    table = CsvTable(path.name, columns, [], "decimal" if delimiter == ";" else None)
    if twice := [name for name in columns if columns.count(name) > 1]:
        raise table.error(first, f"two columns have the name `{twice[0]}`")
    for line, cells in rows:
        if any(cells[len(names) :]):
            raise table.error(line, f"there are {len(cells)} cells for {len(names)} columns")
        if cells != names:  # Logs that were joined repeat their heading.
            padded = [*cells, *[""] * len(names)]
            table.rows.append((line, dict(zip(names, padded, strict=False))))
    if not table.rows:
        raise StudyError(f"{path.name} has no row below the one that names its columns")
    return table


def _text(path: Path) -> str:
    try:
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return content.decode("utf-16" if is_wide else "utf-8").replace("\ufeff", "")
    except UnicodeDecodeError:
        raise StudyError(f'{path.name} is not UTF-8; save it as "CSV UTF-8"') from None
    except (OSError, EOFError, zlib.error) as error:
        raise StudyError(f"cannot read {path}: {getattr(error, 'strerror', 0) or error}") from None
