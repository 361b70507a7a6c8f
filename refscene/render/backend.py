"""Find the fastest Mitsuba back end that works on this machine.

Each back end is tried in a separate process, because with LLVM 15 or 16 selecting it succeeds and the first render
aborts.
"""

import os
import platform
import re
import subprocess
import sys
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from refscene.errors import UnavailableError
from refscene.storage.files import read_json, write_json
from refscene.storage.hashing import hash_data

VARIANTS = {"cuda": "cuda_ad_rgb", "llvm": "llvm_ad_rgb", "scalar": "scalar_rgb"}
"""The Mitsuba variant of each back end, fastest first."""
MENDS = {
    "cuda": "It needs an NVIDIA GPU and a driver with OptiX.",
    "llvm": "Install LLVM 17 or newer (apt install libllvm19, or brew install llvm), "
    "or point DRJIT_LIBLLVM_PATH at its library.",
    "scalar": "Run: pip install --force-reinstall mitsuba",
}
"""What to tell a user for whom a back end does not work."""
_LLVM_VARIABLE = "DRJIT_LIBLLVM_PATH"
_PROBE = """
import sys, mitsuba as mi
mi.set_variant(sys.argv[1])
scene = mi.cornell_box()
scene["sensor"]["film"].update(width=8, height=8)
assert mi.render(mi.load_dict(scene), spp=1).numpy().max() > 0
"""
_PROBE_TIMEOUT_S = 120


@cache
def llvm_library() -> str | None:
    """Return the LLVM library that the user chose, or else the newest one. Dr.Jit would take the first it finds."""
    if _LLVM_VARIABLE in os.environ:
        return os.environ[_LLVM_VARIABLE]
    folders = (
        Path(sys.prefix, "lib"),
        Path("/usr/lib"),
        Path("/usr/lib64"),
        *Path("/usr/lib").glob("*-linux-gnu"),
    )
    found = [
        (int(version[1]), str(path))
        for folder in folders
        for path in folder.glob("libLLVM*.so*")
        if (version := re.match(r"libLLVM(?:-|\.so\.)(\d+)", path.name))
    ]
    return max(found)[1] if found else None


def library_variables() -> dict[str, str]:
    """Return the environment variables that must be set before Mitsuba is imported."""
    library = llvm_library()
    return {_LLVM_VARIABLE: library} if library else {}


def works(backend: str) -> bool:
    """Return whether a back end can render a tiny picture, in a separate process."""
    command = [sys.executable, "-P", "-c", _PROBE, VARIANTS[backend]]
    try:
        variables = os.environ | library_variables()
        return not subprocess.run(command, env=variables, capture_output=True, timeout=_PROBE_TIMEOUT_S).returncode
    except subprocess.TimeoutExpired as error:  # a timeout proves nothing, so it must not be cached as a failure
        raise UnavailableError(
            f"Mitsuba's {backend} back end gave no picture in {_PROBE_TIMEOUT_S} s. Use renderer.backend=scalar."
        ) from error


def choose_backend(wanted: str, cache_folder: Path) -> str:
    """Resolve `wanted`, a back end or `auto`, to one that works. The answer is cached by machine and libraries."""
    if wanted == "scalar":
        return wanted
    machine = [
        platform.node(),
        sys.prefix,
        metadata.version("mitsuba"),
        llvm_library(),
        os.environ.get("CUDA_VISIBLE_DEVICES"),
        sorted(path.name for path in Path("/dev").glob("nvidia*")),
    ]
    answer = cache_folder / "backends" / f"{hash_data([wanted, machine])[:32]}.json"
    with suppress(OSError, ValueError):
        if (cached := read_json(answer)) in (list(VARIANTS) if wanted == "auto" else [wanted]):
            return cached
    if wanted != "auto" and not works(wanted):
        raise UnavailableError(
            f"Mitsuba's {wanted} back end does not work here. {MENDS[wanted]} Or use renderer.backend=auto."
        )
    backend = next(name for name in VARIANTS if name == "scalar" or works(name)) if wanted == "auto" else wanted
    with suppress(OSError):
        write_json(answer, backend)
    return backend
