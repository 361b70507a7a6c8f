"""The `replay` extension, which shows a recording's states again, or simulates its actions and compares the outcome."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import Literal

import numpy as np
from pydantic import ValidationError

from refscene.episodes.config import ExtensionBaseConfig, UserPath
from refscene.episodes.recordings.reader import load_recording
from refscene.episodes.simulation.control import Request
from refscene.episodes.simulation.sensors import Sensor, Sensors
from refscene.episodes.simulation.world import Start, WorldState
from refscene.episodes.simulator import Extension, Simulator
from refscene.episodes.stereotype import register_config, register_model
from refscene.episodes.tasks.results import EpisodeResult
from refscene.episodes.tasks.take import REPLAY, Divergence, ReplayRecord
from refscene.episodes.tasks.task import Task
from refscene.errors import ConfigError
from refscene.scene.camera import Camera, Pixels
from refscene.scene.pose import Pose
from refscene.scene.problems import explain
from refscene.scene.values import Array, Frozen, Name, NonNegative, Positive, Vec3

_OTHER_ENGINE_TOLERANCE = 0.01
_POSE_FIELDS = ("x", "y", "z", "qw", "qx", "qy", "qz")


class ReplayCameraConfig(Frozen):
    """A camera that films a replay: one of the episode's by its name, or a new one with an `eye` and a `target`."""

    name: Name
    eye: Vec3 | None = None
    target: Vec3 | None = None
    fovy_deg: Positive = 45.0
    width: Pixels | None = 640
    height: Pixels | None = None


@register_config("replay")
class ReplayConfig(ExtensionBaseConfig):
    """The recording to replay, and how to replay and film it."""

    hdf5_path: UserPath
    """The recorded episode's folder, or its `record.h5`."""
    scene_cfg_path: UserPath | None = None
    """The run that holds the recording's scene. Null looks for it under `output_root`."""
    mode: Literal["state", "action"] = "state"
    """Whether bodies are put where they were (`state`), or the recorded actions are simulated again (`action`)."""
    spawnable_names: tuple[str, ...] = ()
    """The robots and objects that move in a replay by state. If there are none, all move."""
    replay_camera_cfgs: tuple[ReplayCameraConfig, ...] = ()
    """The cameras to film with. If there are none, a replay by state or a path-traced one uses the episode's."""
    path_trace: bool = False
    """Whether the videos are path-traced, in place of drawn by `extension.camera_renderer`."""
    tolerance: NonNegative | None = None
    """The largest difference from the recording that passes. Null is 0 on the same engine, and 0.01 on another."""

    leads = True
    extra = "episodes"


@register_model("replay")
class Replay(Extension):
    """The extension that leads one recorded episode again, films it, and writes `replay.json`."""

    config: ReplayConfig
    commands = True

    def __init__(self, config: ReplayConfig) -> None:
        super().__init__(config)
        self._open = ExitStack()

    def enable(self, sim: Simulator) -> None:
        super().enable(sim)
        config, world = self.config, self.world
        self._recording = recording = load_recording(config.hdf5_path)
        self._manifest, self._tables, self._by_state = recording.manifest, recording.tables, config.mode == "state"
        if (world.joint_names, world.body_names) != (self._manifest.joint_names, self._manifest.body_names):
            raise ConfigError(f"{recording.folder} has other joints or bodies than its scene.")
        if self._by_state and any(other.stereotype == "record" for other in sim.config.enabled.values()):
            raise ConfigError("A replay by state simulates nothing, so it cannot be recorded. Use mode=action.")
        if config.spawnable_names and not self._by_state:
            raise ConfigError("spawnable_names goes with mode=state: in a replay by action, everything is simulated.")
        chosen = [world.require("spawnable", name) for name in config.spawnable_names]
        self._moves = np.array([[not chosen or name.partition("/")[0] in chosen] for name in world.body_names])
        try:
            sim.task = Task() if self._by_state else Task.model_validate(self._manifest.task)
        except ValidationError as error:
            raise ConfigError(f"The recording's goals cannot be made. {explain(error, '')}") from error
        self._same_engine = world.engine.name == self._manifest.engine
        if self._same_engine:
            world.limits_grip = self._manifest.limits_grip
        usual = 0.0 if self._same_engine else _OTHER_ENGINE_TOLERANCE
        self._tolerance = usual if config.tolerance is None else config.tolerance
        cameras = config.replay_camera_cfgs
        recorded = self._manifest.wrist_camera, self._manifest.cameras
        self._recorded_cameras = Sensors(world, *recorded, variation=sim.config.look_variation)
        if not cameras and (self._by_state or config.path_trace):
            cameras = tuple(ReplayCameraConfig(name=name) for name in self._recorded_cameras.usual)
        self._sensors = {camera.name: self._sensor(camera) for camera in cameras}
        if len(self._sensors) < len(cameras):
            raise ConfigError("Two of replay_camera_cfgs have one name.")
        self._tracer = sim.prepared.open_path_tracer() if config.path_trace else None

    def _sensor(self, config: ReplayCameraConfig) -> Sensor:
        if not (config.eye or config.target):
            return self._recorded_cameras.get(config.name).resized(config.width, config.height)
        try:
            camera = Camera(**config.model_dump(include={"eye", "target", "fovy_deg"}), width=640, height=480)
        except ValidationError as error:
            raise ConfigError(explain(error, f"replay_camera_cfgs.{config.name}")) from error
        return Sensor(camera).resized(config.width, config.height)

    def episodes(self) -> list[int]:
        return [self._manifest.result.episode]

    def start_of(self, episode: int) -> Start:
        return self._manifest.start

    def begin(self) -> None:
        from refscene.render.video import Video

        assert self.sim.folder
        if self.sim.leader is not self:
            return
        self._recorded_cameras.begin(self.sim.episode)
        self._videos = {
            name: self._open.enter_context(closing(Video(self.sim.folder / f"{name}.mp4", self._manifest.record_fps)))
            for name in self._sensors
        }
        self._states = {step: row for row, step in enumerate(self._tables["states/step"].tolist())}
        self._frames, self._first_poses = set(self._tables["frames/step"].tolist()), self.world.state.body_poses
        self._action, self._drift = 0, 0.0
        self._divergence: Divergence | None = None

    def tick(self) -> None:
        if self.sim.leader is not self or self.sim.ending:
            return
        tables, step = self._tables, self.world.steps
        if (row := self._states.get(step)) is not None:
            positions, velocities, poses = (tables[f"states/{name}"][row] for name in WorldState.__annotations__)
            if self._by_state:
                self.world.show(WorldState(positions, velocities, np.where(self._moves, poses, self._first_poses)))
            else:
                self._compare_state(WorldState(positions, velocities, poses))
        if step in self._frames:
            self._film()
        while not self._by_state and self._action < len(tables["actions/step"]):
            if tables["actions/step"][self._action] > step:
                break
            self._repeat(self._action)
        if step >= self._manifest.result.steps:
            self.sim.end("replayed")

    def _repeat(self, row: int) -> None:
        """Dispatch a recorded action again, and compare the resulting command with the recorded one.

        Starting from the request makes a change to either the request or the command show at its own step.
        """
        actions = {name.removeprefix("actions/"): self._tables[name][row] for name in _ACTION_TABLES}
        robot, self._action = self._manifest.robots[actions["robot"]], row + 1
        force = float(self._recording.grip_forces[row])
        self.sim.dispatch([Request(robot, actions["requested"], actions["requested_ee_pose"], force)])
        names = self.world.layout.joint_names
        self._compare(f"actions/dispatched/{robot}", names, actions["dispatched"], self.world.command_of(robot))

    def _compare_state(self, recorded: WorldState) -> None:
        world, state = self.world, self.world.state
        self._compare("states/joint_positions", world.joint_names, recorded.joint_positions, state.joint_positions)
        poses = state.body_poses.copy()
        poses[(poses[:, 3:] * recorded.body_poses[:, 3:]).sum(axis=1) < 0, 3:] *= -1  # q and -q are the same rotation
        names = [f"{body}/{field}" for body in world.body_names for field in _POSE_FIELDS]
        self._compare("states/body_poses", names, recorded.body_poses.ravel(), poses.ravel())
        if self._same_engine:
            self._compare(
                "states/joint_velocities", world.joint_names, recorded.joint_velocities, state.joint_velocities
            )

    def _compare(self, table: str, names: Sequence[str], recorded: Array, replayed: Array) -> None:
        """Update the drift, and keep the first difference that exceeds the tolerance."""
        if not names:
            return
        recorded, replayed = (
            np.nan_to_num(values, nan=1e30, posinf=1e30, neginf=-1e30) for values in (recorded, replayed)
        )
        gaps = np.abs(recorded - replayed)
        worst = int(gaps.argmax())
        self._drift = max(self._drift, float(gaps[worst]))
        if gaps[worst] > self._tolerance and not self._divergence:
            last = self._action - 1 if self._action else None
            self._divergence = Divergence(
                step=self.world.steps,
                field=f"{table}/{names[worst]}",
                recorded=float(recorded[worst]),
                replayed=float(replayed[worst]),
                action=last,
                action_step=None if last is None else int(self._tables["actions/step"][last]),
            )

    def _film(self) -> None:
        sensors = self.sim.sensors
        poses = {name: Pose.from_matrix(matrix) for name, matrix in sensors.poses().items()} if self._tracer else {}
        for name, sensor in self._sensors.items():
            view = self._tracer.render_from(sensor.placed(self.world), poses) if self._tracer else sensors.view(sensor)
            self._videos[name].add(view.rgb)

    def end(self, result: EpisodeResult) -> None:
        assert self.sim.folder
        if self.sim.leader is not self:
            return
        self._open.close()
        recorded = self._manifest.result.success
        ReplayRecord(
            mode=self.config.mode,
            engine=self.world.engine.name,
            recorded_on=self._manifest.engine,
            changed_files=self._recording.changed_files(),
            tolerance=self._tolerance,
            drift=self._drift,
            divergence=self._divergence,
            recorded_success=recorded,
            replayed_success=None if self._by_state else result.success,
            videos=[f"{name}.mp4" for name in self._sensors],
        ).write(self.sim.folder / REPLAY)

    def close(self) -> None:
        self._open.close()


_ACTION_TABLES = [f"actions/{name}" for name in ("robot", "requested", "requested_ee_pose", "dispatched")]
