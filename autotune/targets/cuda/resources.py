"""Reads a cubin's kernels and variables from its ELF image and from the assembler's log."""

import re
import struct
from collections import Counter
from collections.abc import Iterator
from math import prod
from typing import NamedTuple

from autotune.targets.cuda.cubin import CompiledKernel

_SYMBOL_TABLE, _OBJECT = 2, 1
_HAS_PAYLOAD = 4
_MAX_THREADS, _PARAMETER, _LARGE_PARAMETER = 0x05, 0x17, 0x45
"""The numbers of the attributes in a kernel's `.nv.info` section."""
_NOT_THE_USERS = re.compile(r"\$|(^|::)(__|autotune_(?!at\d))|^_Z|^cuda::|^thrust::|^cub::")


class Section(NamedTuple):
    name: str
    type: int
    link: int
    data: bytes


def sections(image: bytes) -> list[Section]:
    start, size, count, names = struct.unpack_from("<Q10xHHH", image, 0x28)
    headers = [struct.unpack_from("<II16xQQI", image, start + size * n) for n in range(count)]
    return [
        Section(_string(image, headers[names][2] + name), type, link, image[at : at + length])
        for name, type, at, length, link in headers
    ]


def kernels_in(image: bytes, log: str) -> dict[str, CompiledKernel]:
    """By their symbols, and without signatures. The log is that of `ptxas -v`."""
    contents = {section.name: section.data for section in sections(image)}
    kernels = {}
    for report in log.split("Compiling entry function '")[1:]:
        symbol = report.partition("'")[0]
        sizes, max_threads = {}, None
        for attribute, payload in _attributes(contents[f".nv.info.{symbol}"]):
            if attribute == _MAX_THREADS:
                max_threads = prod(struct.unpack("<3I", payload))
            elif attribute in (_PARAMETER, _LARGE_PARAMETER):
                position, bits = struct.unpack("<4xH2xI", payload)
                sizes[position] = bits >> 18 if attribute == _PARAMETER else bits & 0xFFFF
        kernels[symbol] = CompiledKernel(
            symbol=symbol,
            signature=(),
            parameter_sizes=tuple(size for _, size in sorted(sizes.items())),
            registers=_number("registers", report),
            spill_bytes=sum(map(int, re.findall(r"(\d+) bytes spill stores", report))),
            local_bytes=_number("bytes cumulative stack size", report)
            or _number("bytes stack frame", report),
            shared_bytes=_number("bytes smem", report),
            max_threads=max_threads,
        )
    return kernels


def variables_in(image: bytes) -> dict[str, str]:
    """The symbol of each variable by its full name, and by its last part if that is unique."""
    every = sections(image)
    table = next(section for section in every if section.type == _SYMBOL_TABLE)
    variables = {}
    for name, info, home in struct.iter_unpack("<IBxH16x", table.data):
        place = every[home].name if home < len(every) else ""
        if info & 0xF == _OBJECT and place.startswith((".nv.global", ".nv.constant3")):
            symbol = _string(every[table.link].data, name)
            written = source_name(symbol)
            # The static members of templates are left out, since a study cannot name them.
            own = written.rpartition("::")[2]
            if symbol.endswith((own, f"{own}E")) and not _NOT_THE_USERS.search(written):
                variables[written] = symbol
    last = {name: name.rpartition("::")[2] for name in variables}
    uses = Counter(last.values())
    return {last[name]: variables[name] for name in last if uses[last[name]] == 1} | variables


def source_name(symbol: str) -> str:
    """The namespaces and the name in a mangled symbol, without any types."""
    start = re.match(r"_Z(N?)L?(?=\d)", symbol)
    if not start:
        return symbol
    parts: list[str] = []
    rest = symbol[start.end() :]
    while (length := re.match(r"L?(\d+)", rest)) and (start[1] or not parts):
        end = length.end() + int(length[1])
        parts.append(rest[length.end() : end])
        rest = rest[end:]
    return "::".join(part for part in parts if not part.startswith(("_INTERNAL", "_GLOBAL__N")))


def _attributes(info: bytes) -> Iterator[tuple[int, bytes]]:
    position = 0
    while position < len(info):
        form, attribute, value = struct.unpack_from("<BBH", info, position)
        length = value if form == _HAS_PAYLOAD else 0
        yield attribute, info[position + 4 : position + 4 + length]
        position += 4 + length


def _string(data: bytes, start: int) -> str:
    return data[start : data.index(0, start)].decode()


def _number(unit: str, report: str) -> int:
    found = re.search(rf"(\d+) {unit}", report)
    return int(found[1]) if found else 0
