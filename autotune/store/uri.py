"""Names a database file to SQLite. `lookup` uses this, so it imports only the standard library."""

import os
from pathlib import Path
from urllib.parse import quote


def database_uri(path: Path, mode: str) -> str:
    """The slashes are escaped too, or SQLite would refuse the server's name in a UNC path."""
    return f"file:{quote(os.fsencode(path.absolute()), safe='')}?mode={mode}"
