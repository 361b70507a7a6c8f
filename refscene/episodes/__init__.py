"""Episodes on a scene. These names keep working; docs/episodes.md and docs/policies.md are the guides."""

from refscene.episodes import stereotype
from refscene.episodes.actions import BenchmarkAction, ControlMode, RobotAction
from refscene.episodes.extension import Extension, ExtensionBaseConfig
from refscene.episodes.goals import Goal, GoalConfig
from refscene.episodes.policy import BenchmarkObservation, Policy, PolicyConfig
from refscene.episodes.recording import Recording, find_recordings, load_recording
from refscene.episodes.results import EpisodeResult, Episodes, Summary, load_episodes
from refscene.episodes.stereotype import configclass, field
from refscene.episodes.task import Task, Variation
from refscene.errors import InfrastructureError

__all__ = [
    "BenchmarkAction",
    "BenchmarkObservation",
    "ControlMode",
    "EpisodeResult",
    "Episodes",
    "Extension",
    "ExtensionBaseConfig",
    "Goal",
    "GoalConfig",
    "InfrastructureError",
    "Policy",
    "PolicyConfig",
    "Recording",
    "RobotAction",
    "Summary",
    "Task",
    "Variation",
    "configclass",
    "field",
    "find_recordings",
    "load_episodes",
    "load_recording",
    "stereotype",
]
