"""What must be measured of a real workcell, and the limits at which its arms are stopped."""

from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from refscene.agent.workcell import Workcell
from refscene.config.compose import read_config_file
from refscene.config.parsing import parse
from refscene.episodes.tasks.task import Surface
from refscene.errors import ConfigError, unknown
from refscene.robot.model import Robot
from refscene.scene.pose import Pose
from refscene.scene.schema import RobotPlacement
from refscene.scene.values import Array, Frozen, Name, NonNegative, Number, Positive
from refscene.storage.files import user_path


class Arm(Frozen):
    base: Pose
    """The pose of the arm's base in the world frame."""
    home: tuple[Number, ...] | None = None
    """The joint positions from which an episode starts, in radians. By default they are `robot.home`."""


class Calibration(Frozen):
    """A camera's intrinsics and pose, for pictures without distortion."""

    fx: Positive
    fy: Positive
    cx: Number
    cy: Number
    pose: Pose
    """The pose of OpenCV's camera frame, with x right, y down and z forwards: in the world, or in the hand of `arm`."""
    arm: Name | None = None

    @property
    def intrinsics(self) -> Array:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])


class Stops(Frozen):
    """The limits at which an episode is stopped."""

    reset_rad: Positive = 0.05
    """How far a joint may be from home after the reset."""
    tracking_rad: Positive = 0.15
    """How far a joint may be outside the range of its commands over the last `lag_s`."""
    lag_s: Positive = 0.6
    stale_s: Positive = 0.25
    """The age of the joints' state from which it is stale."""
    frame_s: Positive = 2.0
    """How long a camera may give no frame when one is needed."""
    link_s: Positive = 3.0
    """How long a call to the driver may take before the link counts as lost."""


class Cell(Frozen):
    """A workcell: where its arms stand, its table, its calibrated cameras, and the limits that stop it.

    Examples:
        ```python
        from refscene.hardware import load_cell

        cell = load_cell("examples/cell.yaml")
        print(list(cell.arms), cell.stops.tracking_rad)
        ```
    """

    arms: dict[Name, Arm]
    surface: Surface
    """The table's `height`, and its ranges of `x` and `y`, in the world frame."""
    cameras: dict[Name, Calibration] = {}
    stops: Stops = Stops()
    latency_s: Annotated[NonNegative, Field(le=2)] = 0.2
    """The longest that a command takes to show in the measurements."""
    timeout_s: Positive = 120.0
    """The longest that the arms may work, not counting the time for which they wait."""
    lerobot: dict[str, Any] | None = None
    """The LeRobot `robot` and its `joints`, by which `refscene hardware` reaches the arms."""

    @model_validator(mode="after")
    def _cameras_are_on_arms(self) -> Self:
        if not self.arms:
            raise ValueError("arms is empty")
        for camera in self.cameras.values():
            if camera.arm and camera.arm not in self.arms:
                raise ValueError(unknown("arm", camera.arm, self.arms).rstrip("."))
        return self

    def workcell(self, robot: Robot) -> Workcell:
        """Return what the agent is told of the cell.

        Args:
            robot: The model that all the arms share.

        Raises:
            ConfigError: An arm has no home or a wrong one, or the wrist cameras are mounted differently.
        """
        widest, arms = min((finger.limits[1] for finger in robot.fingers), default=0.0), {}
        if not widest:
            raise ConfigError(f"The agent needs a gripper, and robot={robot.spec.name} has none.")
        for name, arm in self.arms.items():
            if not (home := arm.home or robot.spec.home):
                raise ConfigError(f"The cell's arm {name} needs a home, since robot={robot.spec.name} has none.")
            arms[name] = RobotPlacement(
                name=name, model=robot.spec.name, base=arm.base, home=home, finger_opening_m=widest
            )
            robot.home(arms[name])
        eyes = [camera.pose.position for camera in self.cameras.values() if camera.arm]
        if eyes and np.ptp(eyes, axis=0).max() > 0.01:
            raise ConfigError(
                "The safety layer knows one place for a wrist camera, and the cell's differ by over 1 cm."
            )
        return Workcell(spec=robot.given, arms=arms, surface=self.surface, wrist_camera=eyes[0] if eyes else None)


def load_cell(path: str | Path) -> Cell:
    """Read a cell from a YAML file.

    Args:
        path: The file.

    Raises:
        ConfigError: A key or a value is wrong.

    Examples:
        ```python
        from refscene.hardware import load_cell

        cell = load_cell("examples/cell.yaml")
        ```
    """
    return parse(Cell, read_config_file(user_path(path)), "cell")
