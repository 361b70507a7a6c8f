"""The layered agent. These names keep working; docs/agent.md is the guide."""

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
