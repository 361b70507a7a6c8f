"""Which engines exist, which work here, and how to get one. Importing this loads none of them."""

from functools import cache
from importlib import import_module, metadata

from refscene.engines.protocol import Engine
from refscene.errors import UnavailableError
from refscene.isaac import link
from refscene.scene.values import Frozen, Name

PHYSX_MEND = (
    "In a clone of refscene, run: pip install -e '.[physx]' "
    "(1 GB, under NVIDIA's licence; for Windows, or Linux with glibc 2.35 or newer)."
)
PACKAGES = {
    "physx": ("ovphysx", "ovstage", "physx-usd-schemas", "newton-usd-schemas"),
    "mujoco": ("mujoco",),
}
"""The Python packages that each engine needs, for the engines that run in this process."""
ISAAC = "isaac"
_version = cache(metadata.version)


class EngineChoice(Frozen):
    """The `engine` config group."""

    names: tuple[Name, ...]
    """The engines to use, in order. The first one simulates the poses for the demo views."""
    optional: tuple[Name, ...] = ()
    """The engines among `names` that are left out where they are not installed."""

    def resolve(self, isaac_python: str | None = None) -> tuple[str, ...]:
        """Return the engines to use on this machine. Raise `UnavailableError` if one that is required is missing."""
        names = tuple(dict.fromkeys(name for name in self.names if name not in self.optional or installed(name)))
        if not names:
            raise UnavailableError("No engine is chosen. Use engine=auto.")
        for name in names:
            if name == ISAAC:
                link.find_python(isaac_python)
            elif name not in PACKAGES:
                raise UnavailableError(f"There is no engine '{name}'. Choose from: {', '.join(PACKAGES)}, {ISAAC}.")
            elif not installed(name):
                raise UnavailableError(f"The engine '{name}' is not installed. {mend(name)}")
        return names


def installed(name: str) -> bool:
    return name in PACKAGES and all(any(metadata.distributions(name=package)) for package in PACKAGES[name])


def mend(name: str) -> str:
    """Return the advice on how to install an engine."""
    return f"{PHYSX_MEND} Or use engine=mujoco." if name == "physx" else f"Run: pip install {name}"


def engine_versions(name: str) -> dict[str, str]:
    if name == ISAAC:
        return {"isaacsim": link.VERSION}
    return {package: _version(package) for package in PACKAGES[name]}


def engine_modules(name: str) -> list[str]:
    """Name the modules that `open_engine` loads for an engine."""
    return ["refscene.engines.remote", "refscene.isaac.*"] if name == ISAAC else [f"refscene.engines.{name}"]


def open_engine(name: str, isaac_python: str | None = None) -> Engine:
    """Import an engine, or for Isaac Sim make the link to its worker. A failure is an `UnavailableError`."""
    if name == ISAAC:
        return import_module("refscene.engines.remote").RemoteEngine(name, link.open_link(isaac_python, "physics"))
    try:
        return import_module(f"refscene.engines.{name}").ENGINE
    except (ImportError, OSError) as error:
        raise UnavailableError(f"The engine '{name}' does not start here: {error}. {mend(name)}") from error
