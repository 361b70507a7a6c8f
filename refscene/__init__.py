"""Robot scenes whose physical parameters are exactly known, proven by simulation, and hidden from the agent.

Examples:
    ```python
    import refscene

    run = refscene.make_scene(refscene.load_config("seed=2611"))
    print(run.theta["drawer.mass"])  # 2.1217
    ```
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from refscene.errors import (
    AnswerError,
    ConfigError,
    EpisodeError,
    GateError,
    LabError,
    ProtocolError,
    RefsceneError,
    RunError,
    SetError,
    StageError,
    SweepError,
    UnavailableError,
)
from refscene.extras import require_posix

if TYPE_CHECKING:
    from refscene.config.compose import load_config
    from refscene.config.run_config import RunConfig
    from refscene.episodes.tasks.certificate import Certificate
    from refscene.improve.plan import load_experiment
    from refscene.observe.observation import Observation, load_observation
    from refscene.pipeline.certify import certify
    from refscene.pipeline.run import Run, load_run
    from refscene.pipeline.runner import make_scene
    from refscene.pipeline.takes import run_episodes
    from refscene.scoring.results import Comparison, Scores
    from refscene.scoring.summary import compare_scores
    from refscene.sets.adding import add_condition
    from refscene.sets.export import export
    from refscene.sets.freeze import freeze
    from refscene.sets.identify import identify
    from refscene.sets.reference import Reference
    from refscene.sets.score import score
    from refscene.sets.store import ReferenceStore
    from refscene.studies.evaluate import Evaluation, evaluate
    from refscene.studies.results import StudyTable
    from refscene.studies.table import table
    from refscene.sweeps.executor import run_sweep
    from refscene.sweeps.record import Sweep, load_sweep

__all__ = [
    "AnswerError",
    "Certificate",
    "Comparison",
    "ConfigError",
    "EpisodeError",
    "Evaluation",
    "GateError",
    "LabError",
    "Observation",
    "ProtocolError",
    "Reference",
    "ReferenceStore",
    "RefsceneError",
    "Run",
    "RunConfig",
    "RunError",
    "Scores",
    "SetError",
    "StageError",
    "StudyTable",
    "Sweep",
    "SweepError",
    "UnavailableError",
    "add_condition",
    "certify",
    "compare_scores",
    "evaluate",
    "export",
    "freeze",
    "identify",
    "load_config",
    "load_experiment",
    "load_observation",
    "load_run",
    "load_sweep",
    "make_scene",
    "run_episodes",
    "run_sweep",
    "score",
    "table",
]
_HOMES = {
    "config.compose": ("load_config",),
    "config.run_config": ("RunConfig",),
    "improve.plan": ("load_experiment",),
    "observe.observation": ("Observation", "load_observation"),
    "episodes.tasks.certificate": ("Certificate",),
    "pipeline.certify": ("certify",),
    "pipeline.run": ("Run", "load_run"),
    "pipeline.runner": ("make_scene",),
    "pipeline.takes": ("run_episodes",),
    "scoring.results": ("Comparison", "Scores"),
    "scoring.summary": ("compare_scores",),
    "sets.adding": ("add_condition",),
    "sets.export": ("export",),
    "sets.freeze": ("freeze",),
    "sets.identify": ("identify",),
    "sets.reference": ("Reference",),
    "sets.score": ("score",),
    "sets.store": ("ReferenceStore",),
    "studies.evaluate": ("Evaluation", "evaluate"),
    "studies.results": ("StudyTable",),
    "studies.table": ("table",),
    "sweeps.executor": ("run_sweep",),
    "sweeps.record": ("Sweep", "load_sweep"),
}


def __getattr__(name: str) -> Any:
    """Import a public name's module on first use, so that the command line starts quickly."""
    if name == "lab":
        return import_module("refscene.lab")
    for home, names in _HOMES.items():
        if name in names:
            require_posix()
            return getattr(import_module(f"refscene.{home}"), name)
    raise AttributeError(f"module 'refscene' has no attribute '{name}'")
