"""The layered agent: a planner calls tools, skills expand into primitives, and a safety layer checks every command.

The names in `__all__` are the stable interface. The guide to the layered agent shows how to use them.
"""

from refscene.agent.harness import Harness, load_harness
from refscene.agent.planner import Call, Malformed, Planner, PlannerConfig, Situation, Turn
from refscene.agent.planners.endpoint import EndpointConfig
from refscene.agent.planners.rules import RulesConfig
from refscene.agent.policy import AgentConfig
from refscene.agent.vision import Picture

__all__ = [
    "AgentConfig",
    "Call",
    "EndpointConfig",
    "Harness",
    "Malformed",
    "Picture",
    "Planner",
    "PlannerConfig",
    "RulesConfig",
    "Situation",
    "Turn",
    "load_harness",
]
