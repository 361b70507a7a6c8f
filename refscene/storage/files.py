"""Atomic writes. Even if the process is killed, a file appears whole, by rename, or not at all."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

SCRATCH_PREFIX = ".scratch-"


def user_path(path: str | Path) -> Path:
    """Make a path absolute, with `~` expanded as a shell would."""
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111, as Path.expanduser raises for an unknown user


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield a temporary folder inside `parent`, from which finished files can be renamed into place."""
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=parent, ignore_cleanup_errors=True) as name:
        yield Path(name)


@contextmanager
def owner_only() -> Iterator[None]:
    """Close to other users whatever this process creates inside the `with` block."""
    before = os.umask(0o077)
    try:
        yield
    finally:
        os.umask(before)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_bytes(path: Path, data: bytes) -> None:
    with scratch_folder(path.parent) as scratch:
        with (scratch / path.name).open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        (scratch / path.name).replace(path)


def write_json(path: Path, data: object) -> None:
    write_text(path, json_text(data))


def json_text(data: object) -> str:
    return json.dumps(data, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def read_json(path: Path) -> Any:
    """Read a JSON file that refscene wrote. One that is damaged in any way raises a `ValueError`."""
    try:
        return json.loads(path.read_bytes())
    except RecursionError as error:
        raise ValueError("it is nested too deep") from error


def link_or_copy(source: str | Path, target: str | Path) -> None:
    """Share a file by hard link; copy it across file systems or at the link limit."""
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def link_tree(source: Path, target: Path) -> None:
    shutil.copytree(source, target, copy_function=link_or_copy, dirs_exist_ok=True)


def remove(path: Path) -> None:
    """Remove a file or a folder, if it is there. A folder vanishes at once, not file by file."""
    if path.exists():
        with scratch_folder(path.parent) as scratch:
            path.rename(scratch / path.name)
