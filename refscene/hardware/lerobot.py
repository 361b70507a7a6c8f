"""The driver for any robot that LeRobot supports."""

from collections.abc import Collection, Mapping
from importlib import import_module
from typing import Any

import numpy as np

from refscene.config.parsing import parse
from refscene.errors import ConfigError, UnavailableError, unknown
from refscene.hardware.drivers import Reading
from refscene.scene.values import Array, Frozen, Name, Number, Positive


class Channel(Frozen):
    """One of LeRobot's keys. Its value is `offset` + `scale` times refscene's."""

    key: str
    scale: Number
    offset: Number = 0.0


class Settings(Frozen):
    """The `lerobot` section of a cell."""

    robot: dict[str, Any] = {}
    """The options of LeRobot's robot, as its `--robot.` flags give them."""
    joints: dict[Name, tuple[Channel, ...]]
    """Each arm's channels: those of its joints from the base outwards, and then that of its gripper."""
    depth_m: Positive = 0.001
    """The metres in one unit of a `<camera>_depth` picture."""
    age_key: str | None = None
    """The key of the observation that says how many seconds old it is, if the robot has one."""


class LeRobotArms:
    """An `ArmDriver` for an instance of LeRobot's `Robot` class.

    Args:
        settings: The `lerobot` section of a cell, with `joints` and optionally `robot`, `depth_m` and `age_key`.
        robot: The LeRobot robot, not yet connected. By default LeRobot makes it from `settings["robot"]`.

    Raises:
        ConfigError: A setting is wrong, or the robot has no such key.
        UnavailableError: LeRobot is needed to make the robot, and is not installed.

    Examples:
        ```python
        from refscene.hardware import LeRobotArms, load_cell

        driver = LeRobotArms(load_cell("examples/cell.yaml").lerobot)
        ```
    """

    def __init__(self, settings: Mapping[str, Any], robot: Any = None) -> None:
        self._settings = parse(Settings, settings, "cell.lerobot")
        self._robot = robot if robot is not None else _make(self._settings.robot)
        for channel in (channel for channels in self._settings.joints.values() for channel in channels):
            if channel.key not in self._robot.action_features:
                raise ConfigError(f"cell.lerobot.joints: {unknown('key', channel.key, self._robot.action_features)}")
            if not channel.scale:
                raise ConfigError(f"cell.lerobot.joints: the scale of {channel.key} is 0.")

    def connect(self) -> None:
        """Connect the robot, which must have been calibrated with LeRobot's own tools."""
        self._robot.connect(calibrate=False)
        if not self._robot.is_calibrated:
            self._robot.disconnect()
            raise ConfigError("The robot is not calibrated. Run lerobot-calibrate first.")

    def read(self, cameras: Collection[str]) -> Reading:
        """Return the robot's observation in refscene's units, with the pictures of the named cameras."""
        seen, settings = self._robot.get_observation(), self._settings
        arms = {
            arm: np.array([(seen[each.key] - each.offset) / each.scale for each in channels], dtype=float)
            for arm, channels in settings.joints.items()
        }
        rgb = {name: np.asarray(seen[name]) for name in cameras if seen.get(name) is not None}
        depths = {name: seen[key] for name in rgb if seen.get(key := f"{name}_depth") is not None}
        depth = {name: settings.depth_m * np.squeeze(each).astype(np.float32) for name, each in depths.items()}
        return Reading(arms, float(seen[settings.age_key]) if settings.age_key else 0.0, rgb, depth)

    def write(self, targets: Mapping[str, Array]) -> None:
        """Send each arm's targets as one action, in LeRobot's units."""
        pairs = (pair for arm, row in targets.items() for pair in zip(self._settings.joints[arm], row, strict=True))
        self._robot.send_action({each.key: float(each.offset + each.scale * value) for each, value in pairs})

    def close(self) -> None:
        """Disconnect the robot. Many then turn their motors off, and the arm falls."""
        self._robot.disconnect()


def _make(options: dict[str, Any]) -> Any:
    try:
        robots, draccus = import_module("lerobot.robots"), import_module("draccus")
        import_module("lerobot.utils.import_utils").register_third_party_plugins()
        import_module("lerobot.scripts.lerobot_calibrate")  # which registers LeRobot's own robots and cameras
    except ImportError as error:
        raise UnavailableError(
            f"LeRobot does not start here: {error}. With Python 3.12, run: pip install lerobot"
        ) from error
    try:
        return robots.make_robot_from_config(draccus.decode(robots.RobotConfig, options))
    except Exception as error:  # each robot's config raises its own kind
        raise ConfigError(f"cell.lerobot.robot: {error}") from error
