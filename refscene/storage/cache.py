"""Files that many runs share, stored once under the hash of what made them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from refscene.storage.files import link_or_copy, read_json, remove, scratch_folder, write_json
from refscene.storage.hashing import changed_files, hash_data, hash_tree

_INDEX = ".files.json"


@dataclass(frozen=True)
class Cache:
    """A cache of folders that takes no lock and may be deleted at any time.

    Both are safe because an entry appears by one rename, and its files are hashed on every use.
    """

    root: Path
    salt: str = ""
    """The digest of the code that makes the entries, which is part of every key."""

    def provide(self, kind: str, key: object, make: Callable[[Path], None], target: Path) -> bool:
        """Put an entry's files in `target`, and return whether it was cached. If not, `make(folder)` makes it."""
        entry = self.root / kind / hash_data([self.salt, key])[:32]
        if _fetch(entry, target):
            return True
        with scratch_folder(target.parent) as made:
            make(made)
            files = hash_tree(made)
            for name in files:
                (made / name).chmod((made / name).stat().st_mode & 0o444)
            # Losing a race to another job, or to someone who deletes the cache, costs only the sharing.
            with suppress(OSError):
                _store(made, files, entry)
            if not _fetch(entry, target):
                _link(made, files, target)
        return False


def _link(source: Path, files: dict[str, str], target: Path) -> None:
    for name in files:
        (target / name).unlink(missing_ok=True)
        link_or_copy(source / name, target / name)


def _store(made: Path, files: dict[str, str], entry: Path) -> None:
    with scratch_folder(entry.parent) as scratch:
        _link(made, files, scratch / "entry")
        write_json(scratch / "entry" / _INDEX, files)
        (scratch / "entry").rename(entry)


def _fetch(entry: Path, target: Path) -> bool:
    """Link an entry's files into `target`, and return whether they are whole. A damaged entry is removed."""
    if not entry.exists():
        return False
    with suppress(OSError, ValueError):
        files = read_json(entry / _INDEX)
        present = {path.relative_to(entry).as_posix() for path in entry.rglob("*") if path.is_file()} - {_INDEX}
        if isinstance(files, dict) and files and files.keys() == present:
            _link(entry, files, target)
            if not changed_files(target, files):
                return True
    with suppress(OSError):
        remove(entry)
    return False
