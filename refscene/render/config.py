"""The path tracer's settings. Importing this does not load Mitsuba."""

import os
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

from refscene.render.backend import choose_backend, library_variables, llvm_library
from refscene.render.protocol import RendererConfig
from refscene.render.settings import TraceSettings

if TYPE_CHECKING:
    from refscene.render.pathtrace import PathTracer


class PathTrace(TraceSettings, RendererConfig):
    """The config of the built-in path tracer: `renderer=pathtrace` and `renderer=draft`."""

    def environment(self, cache: Path) -> dict[str, str]:
        # A back end that is named is not tried here: a sweep for GPUs may be submitted from a machine with none.
        backend = choose_backend("auto", cache) if self.backend == "auto" else self.backend
        versions = {name: metadata.version(name) for name in ("mitsuba", "drjit", "mitsuba-oidn", "numba")}
        llvm = {"llvm": Path(llvm_library() or "found by Dr.Jit").name} if backend == "llvm" else {}
        return {"backend": backend, **llvm, **versions}

    def require(self, cache: Path) -> None:
        choose_backend(self.backend, cache)

    def open(self, usd: Path, cache: Path, threads: int) -> "PathTracer":
        backend = choose_backend(self.backend, cache)
        os.environ.update(library_variables())
        from refscene.render.pathtrace import PathTracer

        return PathTracer(usd, self, backend, threads)
