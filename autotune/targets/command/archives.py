"""Archives that are valid and hold no data.

A spoiled archive fails a test of its format, such as `xz -t`. Only a valid one can show that such
a test would pass the wrong content.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class EmptyArchive:
    unpacker: str
    """The command that prints what an archive of this format holds."""
    hex: str

    @property
    def content(self) -> bytes:
        return bytes.fromhex(self.hex)


_LZMA_END = "0083fffbffffc0000000"
_ZLIB = EmptyArchive("pigz -d", "789c 0300 00000001")
_ZIP_ENTRY = "1400 0000 0000 0000 2100 00000000 00000000 00000000 0100 0000"
_BROTLI = EmptyArchive("brotli -d", "3f")
_BY_MAGIC = {
    b"BZh": EmptyArchive("bzip2 -d", "425a6839 177245385090 00000000"),
    b"\x1f\x8b": EmptyArchive("gzip -d", "1f8b0800 00000000 0003 0300 00000000 00000000"),
    b"\x04\x22\x4d\x18": EmptyArchive("lz4 -d", "04224d18 604082 00000000"),
    b"LZIP": EmptyArchive("lzip -d", f"4c5a4950 010c {_LZMA_END} {'00' * 12} 24{'00' * 7}"),
    b"\x5d\0\0": EmptyArchive("lzma -d", f"5d00008000 {'ff' * 8} {_LZMA_END}"),
    b"\xfd7zXZ": EmptyArchive(
        "xz -d", "fd377a585a00 0004 e6d6b446 00000000 1cdf4421 1fb6f37d 01000000 0004 595a"
    ),
    b"\x28\xb5\x2f\xfd": EmptyArchive("zstd -d", "28b52ffd 2000 010000"),
    # `unzip -t` fails an archive without files, so this one has an empty file called `a`.
    b"PK\x03\x04": EmptyArchive(
        "unzip -p",
        f"504b0304 {_ZIP_ENTRY} 61 504b0102 1403 {_ZIP_ENTRY} {'00' * 14} 61"
        "504b0506 0000 0000 0100 0100 2f000000 1f000000 0000",
    ),
    **dict.fromkeys((b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda"), _ZLIB),
}


def empty_archive_like(head: bytes, check: str) -> EmptyArchive | None:
    """In the format of the file that starts with `head`, if that is a known kind of archive.

    Brotli has no magic number, so it is recognized by its name in the text of the `check`.
    """
    found = (archive for magic, archive in _BY_MAGIC.items() if head.startswith(magic))
    return next(found, _BROTLI if "brotli" in check else None)
