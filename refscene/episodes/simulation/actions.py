"""What a policy asks of the robots."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

GIVING_UP = ("call_limit", "invalid_reply", "infrastructure")


class ControlMode(StrEnum):
    POSITION = "position"
    EE_POSE = "ee_pose"


@dataclass
class RobotAction:
    """Whatever it leaves out keeps its last command."""

    robot_name: str
    control_mode: ControlMode | str = ControlMode.POSITION
    joint_names: Any = ()
    joint_positions: Any = ()
    """Radians or metres, one for each of `joint_names`."""
    ee_pose: Any = None
    """The tool centre point in the world: x, y, z, qw, qx, qy, qz."""
    gripper: float | None = None
    """From 0, closed, to 1, open."""


@dataclass
class BenchmarkAction:
    robot_actions: list[RobotAction] = field(default_factory=list)
    done: bool = False
    """The policy has nothing more to do. That is a claim: the goals decide."""
    gives_up: tuple[str, str] | None = None
    """One of `GIVING_UP` and its detail. It ends the episode as `done` does, or at once for `infrastructure`."""
    usage: dict[str, float] = field(default_factory=dict)
    """What it has spent in this episode so far, such as calls and tokens. The result keeps the last."""
    events: list[dict[str, Any]] = field(default_factory=list)
    """Plain data for the episode's log."""

    def add_robot_action(self, action: RobotAction) -> None:
        self.robot_actions.append(action)
