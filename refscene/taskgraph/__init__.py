"""Task graphs from recorded episodes: their phases, faults, recoveries and cycles.

The names in `__all__` are the stable interface. The guide to task graphs shows how to use them.
"""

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
