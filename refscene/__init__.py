"""Robot scenes whose physical parameters are exactly known, proven by simulation, and hidden from the agent.

>>> run = refscene.make_scene(refscene.load_config("seed=2611"))
>>> run.theta["drawer.mass"]
2.1217
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from refscene.errors import ConfigError, GateError, RefsceneError, RunError, StageError, UnavailableError

if TYPE_CHECKING:
    from refscene.cli.compose import load_config
    from refscene.pipeline.config import RunConfig
    from refscene.pipeline.run import Run, load_run
    from refscene.pipeline.runner import make_scene
    from refscene.sweeps.executor import run_sweep
    from refscene.sweeps.record import Sweep, load_sweep

__all__ = [
    "ConfigError",
    "GateError",
    "RefsceneError",
    "Run",
    "RunConfig",
    "RunError",
    "StageError",
    "Sweep",
    "UnavailableError",
    "load_config",
    "load_run",
    "load_sweep",
    "make_scene",
    "run_sweep",
]
_HOMES = {
    "load_config": "cli.compose",
    "RunConfig": "pipeline.config",
    "Run": "pipeline.run",
    "load_run": "pipeline.run",
    "make_scene": "pipeline.runner",
    "run_sweep": "sweeps.executor",
    "Sweep": "sweeps.record",
    "load_sweep": "sweeps.record",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line starts quickly."""
    if name not in _HOMES:
        raise AttributeError(f"module 'refscene' has no attribute '{name}'")
    return getattr(import_module(f"refscene.{_HOMES[name]}"), name)
