"""The cameras of an episode: the scene's, one on each wrist, and any that the config adds."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from refscene.episodes.simulation.world import World, WorldState
from refscene.errors import ConfigError, unknown
from refscene.render.egl import egl_context
from refscene.render.frames import CameraRenderer, FrameRenderer, open_frames
from refscene.render.protocol import View
from refscene.render.settings import LookVariation
from refscene.scene.camera import Camera
from refscene.scene.pose import matrix_of
from refscene.scene.values import Array

if TYPE_CHECKING:
    from refscene.usd.read_visuals import SavedCamera, SavedVisuals

_NO_VARIATION = LookVariation()


@dataclass(frozen=True)
class Sensor:
    """A camera that is fixed in the world or carried by a robot's hand."""

    camera: Camera
    robot: str | None = None
    """The robot whose hand carries the camera, if any. The camera is then given in the hand's frame."""
    name: str = ""
    mount_error: Array = field(default_factory=lambda: np.eye(4), compare=False, repr=False)
    """The camera's pose in this episode, in its own usual frame. Resized copies share the array."""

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
        return SavedCamera(carrier @ self._mount @ self.mount_error, camera.fovy_deg, camera.width, camera.height)

    @cached_property
    def _mount(self) -> Array:
        return self.camera.usd_to_world()


class Sensors:
    """All the cameras of a world, rendered on demand.

    Attributes:
        all (dict[str, Sensor]): Every camera, by name.
        usual (list[str]): The names of the cameras that are marked as `rendered`, which the pattern `*` selects.
    """

    def __init__(
        self,
        world: World,
        wrist: Camera | None,
        added: Mapping[str, Camera],
        renderer: CameraRenderer = "shaded",
        variation: LookVariation = _NO_VARIATION,
        threads: int = 1,
    ) -> None:
        self._world, self._renderer_name, self._variation = world, renderer, variation
        self._threads = 1 if renderer == "mujoco" else threads  # OpenGL draws in one thread
        if renderer == "mujoco":
            egl_context()  # so that a machine without EGL is refused before any episode
        self.all = {name: Sensor(camera, name=name) for name, camera in world.labelled.scene.cameras.items()}
        prefix = "{}_" if len(world.robots) > 1 else ""
        wrists = [Sensor(wrist, robot, f"{prefix.format(robot)}wrist_cam") for robot in world.robots if wrist]
        for sensor in (*wrists, *(Sensor(camera, name=name) for name, camera in added.items())):
            if sensor.name in self.all:
                raise ConfigError(f"The scene already has a camera '{sensor.name}'. Give yours another name.")
            self.all[sensor.name] = sensor
        self.usual = [name for name, sensor in self.all.items() if sensor.camera.rendered]
        self._views: dict[Sensor, View] = {}
        self._poses: dict[str, Array] = {}
        self._state: WorldState | None = None
        self._episode_to_style: int | None = None

    def begin(self, episode: int) -> None:
        """Give the cameras and the scene the look that the variation draws for an episode."""
        variation = self._variation
        if variation.camera_m or variation.camera_deg:
            from refscene.render.variation import mount_error

            for name, sensor in self.all.items():
                sensor.mount_error[:] = mount_error(variation, episode, name)
        if variation.light_intensity or variation.light_color or variation.light_deg or variation.textures:
            self._episode_to_style = episode

    def get(self, name: str) -> Sensor:
        """Look a camera up by its name. A wrong name raises a `ConfigError` that lists the right ones."""
        if name not in self.all:
            raise ConfigError(unknown("sensor", name, self.all))
        return self.all[name]

    @cached_property
    def _visuals(self) -> "SavedVisuals":
        from refscene.usd.read_visuals import read_visuals

        return read_visuals(self._world.usd)

    @cached_property
    def _renderer(self) -> FrameRenderer:
        return open_frames(self._renderer_name, self._visuals)

    def _restyle(self, episode: int) -> None:
        from refscene.render.variation import varied_lighting, varied_looks

        variation, visuals = self._variation, self._visuals
        lighting = varied_lighting(variation, episode, visuals.lights)
        self._renderer.restyle(varied_looks(variation, episode, visuals), lighting)

    def poses(self) -> dict[str, Array]:
        """Return each moving body's 4 × 4 pose in the world, by its name in the USD."""
        world, names = self._world, self._world.labelled.names
        return {
            names.get(n, n): matrix_of(row) for n, row in zip(world.body_names, world.state.body_poses, strict=True)
        }

    def view(self, sensor: Sensor) -> View:
        """Render a camera's view. Each camera is rendered once a step, however many callers ask for it."""
        return self.views([sensor])[0]

    def views(self, sensors: Sequence[Sensor]) -> list[View]:
        """Render several cameras' views at once, each on a core of its own where there are enough."""
        if not sensors:
            return []
        if self._state is not self._world.state:
            self._views, self._poses, self._state = {}, self.poses(), self._world.state
        if self._episode_to_style is not None:
            self._restyle(self._episode_to_style)
            self._episode_to_style = None
        wanted, render = [sensor for sensor in sensors if sensor not in self._views], self._renderer.render
        shots = [(sensor.placed(self._world), self._poses, not sensor.robot) for sensor in wanted]
        if min(len(shots), self._threads) > 1:
            with ThreadPoolExecutor(self._threads - 1) as pool:  # a pool that was kept would not survive a fork
                others = pool.map(lambda shot: render(*shot), shots[1:])
                drawn = [render(*shots[0]), *others]
        else:
            drawn = [render(*shot) for shot in shots]
        self._views.update(zip(wanted, drawn, strict=True))
        return [self._views[sensor] for sensor in sensors]

    @cached_property
    def _owners(self) -> list[str]:
        """The label of the robot or object that each rendered surface belongs to."""
        return [self._world.labelled.label(name.partition("/")[0]) for name in self._renderer.names]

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
