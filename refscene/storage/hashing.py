"""SHA-256 hashes of files, folders and plain data."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_data(data: object) -> str:
    """Hash JSON-like data, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(data, sort_keys=True, allow_nan=False).encode()).hexdigest()


def hash_tree(root: Path, entries: Iterable[str] = (".",)) -> dict[str, str]:
    """Hash every file at or under `entries`, by its path relative to `root`. A missing entry is skipped."""
    found = (path for entry in entries for path in (root / entry, *(root / entry).rglob("*")))
    return dict(sorted((p.relative_to(root).as_posix(), hash_file(p)) for p in found if p.is_file()))


def changed_files(root: Path, pinned: Mapping[str, str]) -> list[str]:
    """List the files in `pinned` that are missing from `root` or do not have their pinned hash."""
    return [name for name, digest in pinned.items() if not (root / name).is_file() or hash_file(root / name) != digest]


def differences(pinned: Mapping[str, str], found: Mapping[str, str]) -> list[str]:
    """List how two tables of file hashes differ, as `changed NAME`, `missing NAME` or `extra NAME`."""
    return [
        f"{'missing' if name not in found else 'extra' if name not in pinned else 'changed'} {name}"
        for name in sorted(pinned.keys() | found.keys())
        if pinned.get(name) != found.get(name)
    ]
