"""`refscene doctor`: what works on this machine, and the command that adds what does not."""

import argparse
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterator
from importlib import metadata
from typing import NamedTuple

from refscene import extras
from refscene.cli.console import plain_console
from refscene.config.compose import load_config
from refscene.engines import registry
from refscene.errors import RefsceneError
from refscene.isaac import link
from refscene.processes.pool import usable_cores
from refscene.render import backend

_START_ENGINE = "import sys; from refscene.engines.registry import open_engine; open_engine(sys.argv[1])"


class Finding(NamedTuple):
    """Whether one component works on this machine, and whether scenes can be made without it."""

    name: str
    works: bool
    needed: bool
    detail: str


def main(arguments: list[str]) -> int:
    argparse.ArgumentParser(prog="refscene doctor", description=__doc__).parse_args(arguments)
    show, ready = plain_console().print, True
    show(
        f"refscene {metadata.version('refscene')}, Python {platform.python_version()}, "
        f"{platform.system()} {platform.machine()}, {usable_cores()} cores"
    )
    for finding in _findings():
        word, style = ("ok", "green") if finding.works else ("MISSING", "red") if finding.needed else ("absent", "")
        show(f"  {word:8}{finding.name:18}{finding.detail}", style=style)
        ready &= finding.works or not finding.needed
    show("Scenes can be made here." if ready else "Scenes cannot be made here until what is missing is added.")
    return 0 if ready else 1


def _findings() -> Iterator[Finding]:
    try:
        yield Finding("robot", True, True, str(load_config("engine=mujoco").robot.urdf_path))
    except RefsceneError as error:
        yield Finding("robot", False, True, f"{error} Run: pip install --force-reinstall example-robot-data")
    for name, packages in registry.PACKAGES.items():
        # The engine is started in another process, since a native library that does not fit the machine can abort.
        command = [sys.executable, "-P", "-c", _START_ENGINE, name]
        works = registry.installed(name) and not subprocess.run(command, capture_output=True).returncode
        detail = f"{packages[0]} {metadata.version(packages[0])}" if works else registry.mend(name)
        yield Finding(f"engine {name}", works, name == "mujoco", detail)
    try:
        yield Finding("Isaac Sim", True, False, link.find_python(os.environ.get("REFSCENE_ISAAC_PYTHON")))
    except RefsceneError:
        yield Finding("Isaac Sim", False, False, f"REFSCENE_ISAAC_PYTHON does not lead to it. {link.MEND}")
    for name, modules in extras.MODULES.items():
        works = not extras.missing(name)
        yield Finding(f"extra {name}", works, False, ", ".join(modules) if works else extras.mend(name))
    sbatch = shutil.which("sbatch")
    yield Finding("slurm", bool(sbatch), False, sbatch or "To try cluster=slurm here: launchers/local_slurm.sh")
    chosen = False
    for name in backend.VARIANTS:
        works = backend.works(name)
        detail = f"mitsuba {metadata.version('mitsuba')}{'' if chosen else ', the one that runs use'}"
        yield Finding(f"back end {name}", works, name == "scalar", detail if works else backend.MENDS[name])
        chosen |= works
