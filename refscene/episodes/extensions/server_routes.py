"""The server's routes. Each method that is marked `@api` is a route, and runs between two steps of the simulation.

A route's docstring is sent to clients, as its summary in `/openapi.json`.
"""

import base64
import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
from PIL import Image
from pydantic import Field

from refscene.episodes.simulation.actions import RobotAction
from refscene.episodes.simulation.touch import SENSES
from refscene.episodes.simulator import Extension, Simulator
from refscene.errors import RefsceneError, unknown
from refscene.scene.camera import Pixels
from refscene.scene.values import Number

Marked = TypeVar("Marked")
CLASSES: dict[str, Any] = {}
"""The controller classes, by the first part of their routes' paths."""
MOST_STEPS = 24_000
Reply = dict[str, Any]


class HttpRefusal(RefsceneError):
    """A request is refused, with an HTTP status and a message for the client."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def apiclass(name: str) -> Callable[[Marked], Marked]:
    """Return a class decorator that serves a controller's routes under `/<name>/`."""

    def mark(cls: Marked) -> Marked:
        CLASSES[name] = cls
        return cls

    return mark


def api(method: Marked) -> Marked:
    """Mark a controller's method as a route."""
    vars(method)["is_api"] = True
    return method


@dataclass
class Playback:
    """The state that the routes share with the server extension: what clients may see, and whether time runs."""

    sim: Simulator
    server: Extension
    spawnables: list[str]
    """The robots and objects that clients may ask about."""
    playing: bool
    """Whether the simulation runs by itself, in real time."""
    owed_steps: int = 0
    """How many steps a client has asked for that are not yet taken."""

    def state(self) -> Reply:
        """Describe the episode and its time, as most routes of the simulation reply."""
        world = self.sim.world
        return {
            "episode": self.sim.episode,
            "step": world.steps,
            "time_s": world.time_s,
            "steps_per_second": world.steps_per_second,
            "playing": self.playing,
        }


class Controller:
    """The base class of a group of routes."""

    def __init__(self, playback: Playback) -> None:
        self.playback, self.sim, self.world = playback, playback.sim, playback.sim.world

    def _must_lead(self) -> None:
        if self.sim.leader is not self.playback.server:
            raise HttpRefusal(409, "Another extension is leading this episode. Until it ends, the server only reads.")


@apiclass("spawnable")
class SpawnableRoutes(Controller):
    """The routes that read robots and objects, and command robots."""

    def _known(self, name: str) -> str:
        if name not in self.playback.spawnables:
            raise HttpRefusal(404, unknown("spawnable", name, self.playback.spawnables))
        return name

    @api
    def list_spawnables(self) -> Reply:
        """The names of the robots and of the objects."""
        names, robots = self.playback.spawnables, self.world.robots
        return {"robots": [n for n in names if n in robots], "objects": [n for n in names if n not in robots]}

    @api
    def get_spawnable_data(self, spawnable_name: str) -> Reply:
        """The pose and the joints of a robot or an object. Quaternions are wxyz."""
        world, name = self.world, self._known(spawnable_name)
        pose, state = world.pose(name), world.state
        columns = world.columns[name] if name in world.robots else world.joints_of(name)
        data = {
            "name": name,
            "position": pose[:3].tolist(),
            "rotation": pose[3:].tolist(),
            "joint_positions": state.joint_positions[columns].tolist(),
            "joint_velocities": state.joint_velocities[columns].tolist(),
        }
        if name not in world.robots:
            return data | {"joint_names": [world.joint_names[column] for column in world.joints_of(name)]}
        return data | {
            **world.layout.model_dump(mode="json"),
            "joint_targets": world.command_of(name).tolist(),
            "ee_pose": world.tcp(name).tolist(),
            "gripper_state": float(world.layout.vector(state.joint_positions[columns])[-1]),
        }

    @api
    def get_touch_data(self, robot_name: str) -> Reply:
        """A robot's wrist wrench, joint torques, contact force on each link, and grip force."""
        if self._known(robot_name) not in self.world.robots:
            raise HttpRefusal(422, "Only robots have a sense of touch.")
        readings = {name: getattr(self.sim.touch, name)(robot_name).tolist() for name in SENSES}
        return readings | {"link_names": list(self.world.robot.links)}

    @api
    def get_bounding_box(self, spawnable_name: str) -> Reply:
        """The box round an object's colliders, along the world's axes."""
        if self._known(spawnable_name) in self.world.robots:
            raise HttpRefusal(422, "Only objects have a bounding box.")
        low, high = self.world.bounding_box(spawnable_name)
        return {"min": low.tolist(), "max": high.tolist()}

    @api
    def control_robot(
        self,
        robot_name: str,
        control_mode: Literal["position", "ee_pose"] = "position",
        joint_names: list[str] | None = None,
        joint_positions: list[Number] | None = None,
        ee_pose: list[Number] | None = None,
        gripper: Number | None = None,
        grip_force: Number | None = None,
    ) -> Reply:
        """Command a robot from the next step on. The reply has the targets that were dispatched."""
        self._must_lead()
        missed = self.sim.out_of_reach
        names, positions = joint_names or (), joint_positions or ()
        self.sim.act([RobotAction(robot_name, control_mode, names, positions, ee_pose, gripper, grip_force)])
        targets = self.world.command_of(robot_name).tolist()
        return {"step": self.world.steps, "joint_targets": targets, "within_reach": self.sim.out_of_reach == missed}


@apiclass("sensor")
class SensorRoutes(Controller):
    """The routes that list and read the cameras."""

    @api
    def list_sensors(self) -> Reply:
        """The names of the cameras."""
        return {"sensors": list(self.sim.sensors.all)}

    @api
    def get_sensor_data(self, sensor_name: str, width: Pixels | None = 320, height: Pixels | None = None) -> Reply:
        """A camera's colour as a PNG and its depth in metres as a NumPy file, both in Base64, and its matrices."""
        sensors = self.sim.sensors
        if sensor_name not in sensors.all:
            raise HttpRefusal(404, unknown("sensor", sensor_name, sensors.all))
        sensor, picture, depth = sensors.get(sensor_name).resized(width, height), io.BytesIO(), io.BytesIO()
        view = sensors.view(sensor)
        Image.fromarray(view.rgb).save(picture, "png", compress_level=1)
        np.save(depth, view.depth_m)
        return {
            "rgb_png": base64.b64encode(picture.getvalue()).decode(),
            "depth_npy": base64.b64encode(depth.getvalue()).decode(),
            "intrinsic_matrix": sensor.intrinsics.tolist(),
            "extrinsic_matrix": sensor.extrinsics(self.world).tolist(),
        }


@apiclass("task")
class TaskRoutes(Controller):
    """The route that reads the task and its verdict."""

    @api
    def get_task(self) -> Reply:
        """The instruction, and how the goals stand."""
        judge = self.sim.judge
        return {
            "instruction": self.sim.task.instruction,
            "goals": judge.held,
            "score": judge.score,
            "success": judge.success,
        }


@apiclass("simulation")
class SimulationRoutes(Controller):
    """The routes that control simulation time and episodes."""

    @api
    def get_state(self) -> Reply:
        """The episode, its time, and whether it runs by itself."""
        return self.playback.state()

    @api
    def play(self) -> Reply:
        """Run in real time."""
        self._must_lead()
        self.playback.playing = True
        return self.playback.state()

    @api
    def pause(self) -> Reply:
        """Stand still, but for calls of `step`."""
        self._must_lead()
        self.playback.playing = False
        return self.playback.state()

    @api
    def step(self, steps: Annotated[int, Field(strict=True, ge=1, le=MOST_STEPS)] = 1) -> None:
        """Pause, take some steps of the physics, and then reply with the state."""
        self.pause()
        self.playback.owed_steps = steps

    @api
    def reset(self) -> None:
        """End this episode, begin the next, and then reply with the state."""
        self._must_lead()
        self.sim.end("reset")

    @api
    def stop(self) -> Reply:
        """End this episode, and the simulation."""
        self._must_lead()
        self.sim.end("stopped")
        self.sim.terminated = True
        return self.playback.state()
