"""Archives that are valid and hold nothing.

A spoiled archive fails a test of its format, such as `xz -t`. Only a valid one can show that such
a test would pass the wrong content.
"""

_EMPTY = {
    "brotli": "3f",
    "bzip2": "425a6839 177245385090 00000000",
    "gzip": "1f8b0800 00000000 0003 0300 00000000 00000000",
    "lz4": "04224d18 604082 00000000",
    "lzip": "4c5a4950 010c 0083fffbffffc0000000 00000000 0000000000000000 2400000000000000",
    "lzma": "5d00008000 ffffffffffffffff 0083fffbffffc0000000",
    "xz": "fd377a585a00 0004 e6d6b446 000000001cdf4421 1fb6f37d 01000000 0004 595a",
    "zstd": "28b52ffd 2000 010000",
}


def empty_archive_like(head: bytes) -> bytes:
    """In the format of the file that starts with `head`. Only Brotli has no magic number."""
    archives = map(bytes.fromhex, _EMPTY.values())
    return next((one for one in archives if one[:2] == head[:2]), bytes.fromhex(_EMPTY["brotli"]))
