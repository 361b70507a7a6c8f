"""The cameras of an episode: the scene's, one on each wrist, and any that the config adds."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from refscene.episodes.simulation.world import World, WorldState
from refscene.errors import ConfigError, unknown
from refscene.render.protocol import View
from refscene.scene.camera import Camera
from refscene.scene.pose import matrix_of
from refscene.scene.values import Array

if TYPE_CHECKING:
    from refscene.render.preview import Preview
    from refscene.usd.read_visuals import SavedCamera


@dataclass(frozen=True)
class Sensor:
    camera: Camera
    robot: str | None = None
    """Whose hand carries it. The camera is then given in the hand's frame."""

    def resized(self, width: int | None, height: int | None) -> "Sensor":
        """The vertical field of view stays. A side that follows from the other is even, as video needs."""
        if not (width or height):
            return self
        shape = self.camera.width / self.camera.height
        size = {
            "width": width or 2 * max(1, round((height or 0) * shape / 2)),
            "height": height or 2 * max(1, round((width or 0) / shape / 2)),
        }
        return replace(self, camera=self.camera.model_copy(update=size))

    @property
    def intrinsics(self) -> Array:
        camera = self.camera
        return np.array([[camera.focal_px, 0, camera.width / 2], [0, camera.focal_px, camera.height / 2], [0, 0, 1]])

    def extrinsics(self, world: World) -> Array:
        """From the world to the camera, with x right, y down and z forwards."""
        return np.diag([1.0, -1.0, -1.0, 1.0]) @ np.linalg.inv(self.placed(world).usd_to_world)

    def placed(self, world: World) -> "SavedCamera":
        from refscene.usd.read_visuals import SavedCamera

        camera, carrier = self.camera, matrix_of(world.hand(self.robot)) if self.robot else np.eye(4)
        return SavedCamera(carrier @ camera.usd_to_world(), camera.fovy_deg, camera.width, camera.height)


class Sensors:
    def __init__(self, world: World, wrist: Camera | None, added: Mapping[str, Camera]) -> None:
        self._world = world
        self.all = {name: Sensor(camera) for name, camera in world.labelled.scene.cameras.items()}
        prefix = "{}_" if len(world.robots) > 1 else ""
        wrists = {f"{prefix.format(robot)}wrist_cam": Sensor(wrist, robot) for robot in world.robots if wrist}
        for name, sensor in (*wrists.items(), *((name, Sensor(camera)) for name, camera in added.items())):
            if name in self.all:
                raise ConfigError(f"The scene already has a camera '{name}'. Give yours another name.")
            self.all[name] = sensor
        self.usual = [name for name, sensor in self.all.items() if sensor.camera.rendered]
        self._views: dict[Sensor, View] = {}
        self._state: WorldState | None = None

    def get(self, name: str) -> Sensor:
        if name not in self.all:
            raise ConfigError(unknown("sensor", name, self.all))
        return self.all[name]

    @cached_property
    def _preview(self) -> "Preview":
        from refscene.render.preview import Preview
        from refscene.usd.read_visuals import read_visuals

        return Preview(read_visuals(self._world.usd))

    def poses(self) -> dict[str, Array]:
        """The matrix of each body, by its name in the USD."""
        world, names = self._world, self._world.labelled.names
        return {
            names.get(n, n): matrix_of(row) for n, row in zip(world.body_names, world.state.body_poses, strict=True)
        }

    def view(self, sensor: Sensor) -> View:
        """It is drawn once a step, however many ask for it."""
        if self._state is not self._world.state:
            self._views, self._state = {}, self._world.state
        if sensor not in self._views:
            self._views[sensor] = self._preview.render(sensor.placed(self._world), self.poses(), not sensor.robot)
        return self._views[sensor]

    @cached_property
    def _owners(self) -> list[str]:
        return [self._world.labelled.label(name.partition("/")[0]) for name in self._preview.names]

    @cached_property
    def mask_names(self) -> tuple[str, ...]:
        """What each value of a mask stands for. The first is empty, for nothing."""
        return tuple(dict.fromkeys(self._owners))

    @cached_property
    def _mask_values(self) -> Array:
        return np.array([self.mask_names.index(owner) for owner in self._owners], dtype=np.uint16)

    def mask(self, sensor: Sensor) -> Array:
        return self._mask_values[self.view(sensor).instances]
