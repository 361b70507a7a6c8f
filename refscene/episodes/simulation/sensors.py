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
    """A camera that is fixed in the world or carried by a robot's hand."""

    camera: Camera
    robot: str | None = None
    """The robot whose hand carries the camera, if any. The camera is then given in the hand's frame."""

    def resized(self, width: int | None, height: int | None) -> "Sensor":
        """Return the sensor with another image size and the same vertical field of view.

        A side that is None follows from the other by the aspect ratio, and is even, as video needs.
        """
        if not (width or height):
            return self
        aspect = self.camera.width / self.camera.height
        size = {
            "width": width or 2 * max(1, round((height or 0) * aspect / 2)),
            "height": height or 2 * max(1, round((width or 0) / aspect / 2)),
        }
        return replace(self, camera=self.camera.model_copy(update=size))

    @property
    def intrinsics(self) -> Array:
        """The camera's 3 × 3 intrinsic matrix, in pixels."""
        camera = self.camera
        return np.array([[camera.focal_px, 0, camera.width / 2], [0, camera.focal_px, camera.height / 2], [0, 0, 1]])

    def extrinsics(self, world: World) -> Array:
        """Return the 4 × 4 transform from the world to the camera's frame, with x right, y down and z forwards."""
        return np.diag([1.0, -1.0, -1.0, 1.0]) @ np.linalg.inv(self.placed(world).usd_to_world)

    def placed(self, world: World) -> "SavedCamera":
        """Return the camera at its current pose in the world, as the renderers take it."""
        from refscene.usd.read_visuals import SavedCamera

        camera, carrier = self.camera, matrix_of(world.hand(self.robot)) if self.robot else np.eye(4)
        return SavedCamera(carrier @ camera.usd_to_world(), camera.fovy_deg, camera.width, camera.height)


class Sensors:
    """All the cameras of a world, rendered on demand by the preview renderer.

    Attributes:
        all (dict[str, Sensor]): Every camera, by name.
        usual (list[str]): The names of the cameras that are marked as `rendered`, which the pattern `*` selects.
    """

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
        """Look a camera up by its name. A wrong name raises a `ConfigError` that lists the right ones."""
        if name not in self.all:
            raise ConfigError(unknown("sensor", name, self.all))
        return self.all[name]

    @cached_property
    def _preview(self) -> "Preview":
        from refscene.render.preview import Preview
        from refscene.usd.read_visuals import read_visuals

        return Preview(read_visuals(self._world.usd))

    def poses(self) -> dict[str, Array]:
        """Return each moving body's 4 × 4 pose in the world, by its name in the USD."""
        world, names = self._world, self._world.labelled.names
        return {
            names.get(n, n): matrix_of(row) for n, row in zip(world.body_names, world.state.body_poses, strict=True)
        }

    def view(self, sensor: Sensor) -> View:
        """Render a camera's view. Each camera is rendered once a step, however many callers ask for it."""
        if self._state is not self._world.state:
            self._views, self._state = {}, self._world.state
        if sensor not in self._views:
            self._views[sensor] = self._preview.render(sensor.placed(self._world), self.poses(), not sensor.robot)
        return self._views[sensor]

    @cached_property
    def _owners(self) -> list[str]:
        """The label of the robot or object that each rendered surface belongs to."""
        return [self._world.labelled.label(name.partition("/")[0]) for name in self._preview.names]

    @cached_property
    def mask_names(self) -> tuple[str, ...]:
        """The label that each value of a mask stands for. The first is empty, for pixels that show nothing."""
        return tuple(dict.fromkeys(self._owners))

    @cached_property
    def _mask_values(self) -> Array:
        return np.array([self.mask_names.index(owner) for owner in self._owners], dtype=np.uint16)

    def mask(self, sensor: Sensor) -> Array:
        """Render a camera's segmentation mask, whose values index `mask_names`."""
        return self._mask_values[self.view(sensor).instances]
