"""Start Kit without a window, and serve one job: `physics` or `rtx`."""

import sys
from importlib import import_module, metadata
from typing import Any

from .serving import serve

job, apps = sys.argv.pop(1), list[Any]()


def start() -> Any:
    from isaacsim import SimulationApp

    apps.append(SimulationApp({"headless": True, "renderer": "PathTracing" if job == "rtx" else "MinimalRendering"}))
    return import_module(f".{job}", __package__).host(apps[0])  # Kit's modules can be imported only now


status = serve(lambda: metadata.version("isaacsim"), start)
if apps:
    apps[0].close(exit_code=status)  # Kit ends the process itself, and with 0 unless it is told otherwise
sys.exit(status)
