"""Run policies on a scene, judge their episodes, and record them.

The names in this package are a stable interface. The guides to episodes and to policies show how to use them.
"""

from refscene.episodes import stereotype
from refscene.episodes.config import ExtensionBaseConfig
from refscene.episodes.policies.policy import BenchmarkObservation, Policy, PolicyConfig
from refscene.episodes.recordings.reader import Recording, find_recordings, load_recording
from refscene.episodes.simulation.actions import BenchmarkAction, ControlMode, RobotAction
from refscene.episodes.simulator import Extension
from refscene.episodes.stereotype import configclass, field
from refscene.episodes.tasks.goals import Goal, GoalConfig
from refscene.episodes.tasks.results import EpisodeResult
from refscene.episodes.tasks.summary import Summary
from refscene.episodes.tasks.take import Episodes, load_episodes
from refscene.episodes.tasks.task import Task, Variation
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
