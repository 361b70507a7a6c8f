"""Which code and libraries a run was made with."""

import json
import platform
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from refscene.storage.hashing import hash_data, hash_file

_PACKAGE = Path(__file__).parents[1]
_NO_EFFECT = ("cli", "report", "sets", "scoring")
"""Subpackages that cannot change what a stage writes."""


@cache
def code_digest(*plugins: type) -> str:
    """Of refscene's source, and of the packages that define the given classes and their bases."""
    names = {kind.__module__.partition(".")[0] for plugin in plugins for kind in plugin.__mro__}
    sources = [_sources(_PACKAGE, _NO_EFFECT)]
    for name in sorted(names - {"refscene", "pydantic", *sys.stdlib_module_names}):
        module = sys.modules[name]
        sources += [_sources(Path(folder)) for folder in getattr(module, "__path__", ())]
        if file := getattr(module, "__file__", None):
            sources.append({name: hash_file(Path(file))})
    return hash_data(sources)


def _sources(root: Path, left_out: tuple[str, ...] = ()) -> dict[str, str]:
    files = (path.relative_to(root) for path in root.rglob("*.py"))
    return {file.as_posix(): hash_file(root / file) for file in files if file.parts[0] not in left_out}


_version = cache(metadata.version)


def versions(packages: Iterable[str]) -> dict[str, str]:
    return {name: _version(name) for name in packages}


def platform_versions() -> dict[str, str]:
    own = {**versions(["refscene"]), "refscene_source": code_digest()[:16]}
    return {"python": platform.python_version(), **own, **versions(["hydra-core", "pydantic"])}


@cache
def git_commit() -> str | None:
    """Of refscene itself, with `-dirty` after uncommitted changes. None if it did not come from git."""
    if (_PACKAGE.parent / ".git").exists():
        command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        with suppress(OSError):
            return subprocess.run(command, cwd=_PACKAGE, capture_output=True, text=True).stdout.strip() or None
    origin = json.loads(metadata.distribution("refscene").read_text("direct_url.json") or "{}")
    return origin.get("vcs_info", {}).get("commit_id")
