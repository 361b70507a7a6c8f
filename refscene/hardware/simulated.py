"""The driver for simulated arms, with which to rehearse."""

from collections.abc import Collection, Mapping

import numpy as np

from refscene.agent.safety import RATE_HZ
from refscene.config.run_config import RunConfig
from refscene.episodes.simulation.beat import Beat
from refscene.episodes.simulator import Simulator
from refscene.errors import ConfigError
from refscene.hardware.cell import Arm, Calibration, Cell
from refscene.hardware.drivers import Reading
from refscene.pipeline.episode_scenes import prepare_scene, run_for
from refscene.pipeline.stage import Progress
from refscene.scene.pose import Pose
from refscene.scene.values import Array

_TO_OPENCV = np.diag([1.0, -1.0, -1.0, 1.0])


class SimulatedArms:
    """An `ArmDriver` for the arms of a scene. Each command advances the simulation by one tick, and nothing else does.

    Args:
        config: The scene, whose task must have a surface.
        widths: The width of each camera's pictures in pixels, as in a harness's `cameras`.

    Attributes:
        cell (Cell): The scene's exact calibration.
        instruction (str): The scene's own task in words.

    Examples:
        ```python
        import refscene
        from refscene.hardware import SimulatedArms

        driver = SimulatedArms(refscene.load_config("seed=7", "until=validate"), {"wrist_cam": 320})
        ```
    """

    is_simulated = True

    def __init__(self, config: RunConfig, widths: Mapping[str, int]) -> None:
        prepared = prepare_scene(config, run_for(config, None, Progress()), Progress())
        self._sim = sim = Simulator(prepared, config.extension.model_copy(update={"extension_cfg_dict": {}}))
        if not sim.task.surface:
            raise ConfigError(f"The agent cannot work in the family {config.family.name}: its task names no surface.")
        self._sensors = {name: sim.sensors.get(name).resized(width, None) for name, width in widths.items()}
        cameras = {}
        for name, sensor in self._sensors.items():
            (fx, _, cx), (_, fy, cy), _ = sensor.intrinsics.tolist()
            pose = Pose.from_matrix(sensor.camera.usd_to_world() @ _TO_OPENCV)
            cameras[name] = Calibration(fx=fx, fy=fy, cx=cx, cy=cy, pose=pose, arm=sensor.robot)
        arms = {name: Arm(base=each.base, home=each.home) for name, each in sim.world.robots.items()}
        self.cell = Cell(arms=arms, surface=sim.task.surface, cameras=cameras)
        self.instruction = sim.task.instruction

    @property
    def succeeded(self) -> bool:
        """Whether the scene's own task has been done. No result says so, since real arms have no such judge."""
        return self._sim.judge.success

    def connect(self) -> None:
        """Start the scene's first episode."""
        self._sim.begin(self._sim.config.first_episode)
        self._beat = Beat("the agent's rate", RATE_HZ, self._sim.world.steps_per_second)
        self._sim.sensors.views(list(self._sensors.values()))  # the first frame compiles the renderer, which takes long

    def read(self, cameras: Collection[str]) -> Reading:
        """Return the arms' state, and draw the named cameras."""
        world, views = self._sim.world, {name: self._sim.sensors.view(self._sensors[name]) for name in cameras}
        arms = {name: world.layout.vector(world.state.joint_positions[own]) for name, own in world.columns.items()}
        return Reading(arms, 0.0, {n: view.rgb for n, view in views.items()}, {n: v.depth_m for n, v in views.items()})

    def write(self, targets: Mapping[str, Array]) -> None:
        """Command the arms to their targets, and simulate one tick."""
        sim = self._sim
        sim.act([sim.world.layout.action(name, row) for name, row in targets.items()])
        self._beat.advance()
        while sim.world.steps < self._beat.next_step:
            sim.step()

    def close(self) -> None:
        """Release the simulation."""
        self._sim.close()
