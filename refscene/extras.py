"""Check for what refscene needs of a machine: its operating system, and the libraries that only an extra installs."""

import platform
from importlib.util import find_spec

from refscene.errors import UnavailableError

MODULES = {
    "evaluate": ("inspect_ai",),
    "lab": ("av", "mcp"),
    "hardware": ("h5py", "mcap"),
    "view": ("viser",),
    "episodes": ("av", "flask", "gymnasium", "h5py", "pyarrow", "urllib3", "waitress", "websockets"),
}


def require_posix() -> None:
    """Raise `UnavailableError` on Windows, where the package installs, but its locks and workers cannot work."""
    if platform.system() == "Windows":
        raise UnavailableError("refscene does not run on Windows itself. Install it under WSL 2, or on Linux.")


def mend(extra: str) -> str:
    """Tell the user how to install an extra."""
    return f"In a clone of refscene, run: pip install -e '.[{extra}]'"


def missing(extra: str) -> list[str]:
    """List the modules of an extra that are not installed."""
    return [name for name in MODULES[extra] if not find_spec(name)]


def require(extra: str, needed_by: str) -> None:
    """Raise `UnavailableError` unless an extra is installed. `needed_by` names the feature in the message."""
    if absent := missing(extra):
        raise UnavailableError(f"{needed_by} needs the extra '{extra}', for {', '.join(absent)}. {mend(extra)}")
