"""Start Kit without a window, and serve one job. The arguments are `physics` or `rtx`, and Kit's settings as JSON."""

import json
import sys
from importlib import import_module
from typing import Any

from .serving import serve
from .version import installed_version

job, settings, apps = sys.argv.pop(1), json.loads(sys.argv.pop(1)), list[Any]()


def start() -> Any:
    from isaacsim import SimulationApp

    apps.append(SimulationApp(settings))
    return import_module(f".{job}", __package__).host(apps[0])  # Kit's modules can be imported only now


status = serve(installed_version, start)
if apps:
    apps[0].close(exit_code=status)  # Kit ends the process itself, and with 0 unless it is told otherwise
sys.exit(status)
