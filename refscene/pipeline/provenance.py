"""Name the code and the libraries that a run was made with."""

import json
import platform
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import get_args

from refscene.config.run_config import StageName
from refscene.engines.registry import engine_modules
from refscene.pipeline.code_digest import code_digest
from refscene.pipeline.stage import NEVER_IN_A_STAGE

_PACKAGE = Path(__file__).parents[1]


_version = cache(metadata.version)


def versions(packages: Iterable[str]) -> dict[str, str]:
    """Return the installed version of each package, by name."""
    return {name: _version(name) for name in packages}


def platform_versions(engines: Iterable[str] = ()) -> dict[str, str]:
    """Name the versions of Python, of refscene, and of the libraries that every stage uses.

    `refscene_source` is a hash of the stage code that all families share on these engines. So two runs that are both
    up to date have the same one, whatever else was edited between them.
    """
    stages = [f"refscene.pipeline.stages.{name}" for name in get_args(StageName)]
    loaded = [module for name in engines for module in engine_modules(name)]
    shared = code_digest((*stages, *loaded, "refscene.families.family"), NEVER_IN_A_STAGE)
    refscene_versions = {**versions(["refscene"]), "refscene_source": shared[:16]}
    return {"python": platform.python_version(), **refscene_versions, **versions(["hydra-core", "pydantic"])}


@cache
def git_commit() -> str | None:
    """Return refscene's commit, with `-dirty` after uncommitted changes, or None if it did not come from git."""
    if (_PACKAGE.parent / ".git").exists():
        command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        with suppress(OSError):
            return subprocess.run(command, cwd=_PACKAGE, capture_output=True, text=True).stdout.strip() or None
    origin = json.loads(metadata.distribution("refscene").read_text("direct_url.json") or "{}")
    return origin.get("vcs_info", {}).get("commit_id")
