"""The actions with which a policy commands the robots."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

GIVING_UP = ("call_limit", "invalid_reply", "infrastructure")
"""The end reasons that a policy may give in `BenchmarkAction.gives_up`."""


class ControlMode(StrEnum):
    """The way in which a `RobotAction` gives the arm's target.

    Examples:
        >>> from refscene.episodes import ControlMode
        >>> ControlMode("ee_pose") is ControlMode.EE_POSE
        True
    """

    POSITION = "position"
    """Joint-space control: `joint_positions` gives the targets of the joints in `joint_names`."""
    EE_POSE = "ee_pose"
    """Task-space control: `ee_pose` gives the pose of the tool centre point, which inverse kinematics solves for."""


@dataclass
class RobotAction:
    """A command for one robot. Any joint that the action leaves out keeps its last target.

    Targets are clipped to the joints' limits, and are approached at no more than the joints' top speeds. If inverse
    kinematics cannot reach `ee_pose`, the arm keeps its last targets and the result's `out_of_reach` counts the action.

    Examples:
        >>> from refscene.episodes import ControlMode, RobotAction
        >>> close_gripper = RobotAction("robot", gripper=0.0)
        >>> point_down = RobotAction("robot", ControlMode.EE_POSE, ee_pose=[0.4, 0.0, 0.9, 0.0, 1.0, 0.0, 0.0])
    """

    robot_name: str
    """The name of the robot to command."""
    control_mode: ControlMode | str = ControlMode.POSITION
    """Whether the arm's target is given by `joint_positions` or by `ee_pose`."""
    joint_names: Any = ()
    """The joints to command, by the names that a robot observer lists."""
    joint_positions: Any = ()
    """One target for each of `joint_names`, in radians or metres."""
    ee_pose: Any = None
    """The target of the tool centre point in the world frame: x, y, z in metres, then qw, qx, qy, qz.

    It needs the control mode `EE_POSE`, and cannot be combined with targets for the arm's joints.
    """
    gripper: float | None = None
    """The gripper's opening, from 0 (closed) to 1 (open). It cannot be combined with targets for the finger joints."""
    grip_force: float | None = None
    """The force in newtons with which each finger is to close, in place of `gripper` or targets for the finger joints.

    It holds until the gripper gets another command, and is clipped to what the fingers' drives can give.
    """


@dataclass
class BenchmarkAction:
    """A policy's answer at one control step: commands for the robots, and anything that it has to report.

    Examples:
        >>> from refscene.episodes import BenchmarkAction, RobotAction
        >>> action = BenchmarkAction([RobotAction("left", gripper=1.0)], usage={"calls": 3})
        >>> action.add_robot_action(RobotAction("right", gripper=0.0))
        >>> [command.robot_name for command in action.robot_actions]
        ['left', 'right']
    """

    robot_actions: list[RobotAction] = field(default_factory=list)
    """The commands to dispatch. A robot that has none keeps its last targets."""
    done: bool = False
    """Whether the policy has nothing more to do. The goals still decide whether the episode succeeds.

    The policy is asked for no more actions, and the episode ends at most 1.5 s plus the task's `hold_s` later.
    """
    gives_up: tuple[str, str] | None = None
    """An end reason and its detail, if the policy cannot go on.

    The reasons "call_limit" and "invalid_reply" end the episode as `done` does. "infrastructure" ends it at once.
    """
    usage: dict[str, float] = field(default_factory=dict)
    """The totals that the policy has spent in this episode, such as calls and tokens. The result keeps the last."""
    events: list[dict[str, Any]] = field(default_factory=list)
    """Entries for the episode's log. Each must be plain data that JSON can hold."""

    def add_robot_action(self, action: RobotAction) -> None:
        """Append a command to `robot_actions`.

        Args:
            action: The command for one robot.
        """
        self.robot_actions.append(action)
