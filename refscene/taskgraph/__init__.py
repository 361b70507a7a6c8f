"""Task graphs from recorded episodes. These names keep working; docs/task-graphs.md is the guide."""

from refscene.taskgraph.analysis import Analysis, EpisodeAnalysis, analyze
from refscene.taskgraph.plugin import Plugin, State, States, register_plugin
from refscene.taskgraph.selector import select_for_training
from refscene.taskgraph.summary import Summary, summarise
from refscene.taskgraph.trace import ArmTrace, Trace

__all__ = [
    "Analysis",
    "ArmTrace",
    "EpisodeAnalysis",
    "Plugin",
    "State",
    "States",
    "Summary",
    "Trace",
    "analyze",
    "register_plugin",
    "select_for_training",
    "summarise",
]
