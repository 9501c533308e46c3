"""What a watch gives back."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Accesses:
    """Absolute paths, decoded as by `os.fsdecode`.

    A file that was read through a symbolic link appears both as it was named and resolved. A name
    keeps a `..` that follows a symbolic link, so `os.path.normpath` would make it another file's.
    """

    read: frozenset[str] = frozenset()
    written: frozenset[str] = frozenset()

    def __or__(self, other: "Accesses") -> "Accesses":
        return Accesses(self.read | other.read, self.written | other.written)
