"""The calibration of a workcell, which is all that the agent knows of a scene before it looks."""

from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Any

from refscene.episodes.extensions.observer import Observer
from refscene.episodes.simulation.observer_configs import ObserverConfig
from refscene.episodes.stereotype import register_config, register_model
from refscene.episodes.tasks.task import Surface
from refscene.errors import ConfigError
from refscene.robot.model import Robot
from refscene.robot.spec import RobotSpec
from refscene.scene.schema import RobotPlacement
from refscene.scene.values import Frozen, Vec3

if TYPE_CHECKING:
    from refscene.episodes.simulator import Simulator


class Workcell(Frozen):
    """The robot's model, where each arm stands, and the surface that the arms work on."""

    spec: RobotSpec
    arms: dict[str, RobotPlacement]
    surface: Surface
    wrist_camera: Vec3 | None
    """The position of the wrist camera in the hand's frame, or None if there is no such camera."""

    @property
    def robot(self) -> Robot:
        return _robot(self.spec.model_dump_json())


@cache
def _robot(spec: str) -> Robot:
    return Robot(RobotSpec.model_validate_json(spec))


@register_config("workcell_observer")
class WorkcellObserverConfig(ObserverConfig):
    name: str = "workcell"


@register_model("workcell_observer")
class WorkcellObserver(Observer):
    """An observer that gives the agent its `Workcell`, as JSON."""

    group = "workcell"

    @classmethod
    def subjects(cls, sim: "Simulator", config: Any) -> Iterable[str]:
        if not (sim.task.surface and sim.world.robots):
            raise ConfigError(
                f"The agent cannot work in the family {sim.world.labelled.scene.family}: its task names no "
                "surface for a robot to work on. Choose a family whose task has a surface."
            )
        return ["workcell"]

    def constants(self) -> dict[str, Any]:
        world, wrist = self.world, self.sim.config.wrist_camera
        assert self.sim.task.surface
        cell = Workcell(
            spec=world.robot.given, arms=world.robots, surface=self.sim.task.surface, wrist_camera=wrist and wrist.eye
        )
        return {"json": cell.model_dump_json()}
