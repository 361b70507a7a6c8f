"""The `record` extension, which saves each episode's observations, states and commands."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import Field

from refscene.episodes.config import OrTask, UserPath
from refscene.episodes.extensions.data_collect import CollectingConfig
from refscene.episodes.recordings.reader import (
    FRAME_HASHES,
    HIDDEN,
    IMAGES,
    MANIFEST,
    TABLES,
    UNFINISHED,
    Hidden,
    RecordingManifest,
    binding,
)
from refscene.episodes.simulation.beat import Beat
from refscene.episodes.simulation.control import Request
from refscene.episodes.simulator import Extension, Simulator
from refscene.episodes.stereotype import register_config, register_model
from refscene.episodes.tasks.results import EpisodeResult, episode_name
from refscene.errors import ConfigError
from refscene.scene.values import Array
from refscene.storage.files import owner_only, write_json
from refscene.storage.hashing import hash_tree

if TYPE_CHECKING:
    from refscene.episodes.recordings.writer import Files

TASK_SUMMARY = "task_summary.json"
_IMAGE_NEEDED_BY = {"video": "rgb", "preview_video": "rgb", "png_depth": "depth"}
_ROWS_AT_ONCE = 64


@register_config("record")
class RecorderConfig(CollectingConfig):
    """What a recorder saves, and where."""

    backend_root_path: UserPath
    """The folder in which each take gets a subfolder of recordings."""
    record_backend: Literal["lfs"] = "lfs"
    """The kind of storage, which can only be the local file system."""
    record_fps: OrTask[Annotated[int, Field(strict=True, ge=1)]] = "task"
    """The number of frames in a simulated second. Every command is saved, whatever this is."""
    postprocess_list: tuple[Literal["hdf5", "video", "png_depth", "preview_video"], ...] = ()
    """The optional outputs: lossless images in `record.h5`, videos, depth as PNG, and a preview of all cameras."""
    use_recorder_step: bool = True
    """Whether frames are numbered from 1. Otherwise they are numbered by their physics step."""
    record_observer_names: tuple[str, ...] = ()
    """The names of the collector's observers to record. If there are none, all are recorded."""
    record_task_summary: bool = False
    """Whether to write `task_summary.json`, with the instruction and the result."""
    record_theta: bool = False
    """Whether to write `hidden.json`, with θ and the seed."""
    queue_size: Annotated[int, Field(strict=True, ge=1, le=10_000)] = 16
    """How many writes may be pending before the simulation waits."""

    extra = "episodes"

    def folders(self) -> list[Path]:
        return [Path(self.backend_root_path)]


@register_model("record")
class Recorder(Extension):
    """The extension that writes each episode to a folder, from a background thread."""

    config: RecorderConfig
    _files: "Files | None" = None

    def enable(self, sim: Simulator) -> None:
        super().enable(sim)
        config = self.config
        self._observers = config.collected(sim).only(config.record_observer_names, "record_observer_names")
        self._fps = sim.task.action_hz if config.record_fps == "task" else config.record_fps
        self._beat = Beat("record_fps", self._fps, self.world.steps_per_second)
        sensors = (member for member in self._observers.members if member.group == "sensor")
        kinds = {sensor.name: [kind for kind in IMAGES if kind in sensor.config.fields] for sensor in sensors}
        self._images = {name: observed for name, observed in kinds.items() if observed}
        for product in config.postprocess_list:
            if (kind := _IMAGE_NEEDED_BY.get(product)) and not any(
                kind in observed for observed in self._images.values()
            ):
                raise ConfigError(f"postprocess_list has {product}, and no recorded sensor has observe_{kind}: true.")

    def begin(self) -> None:
        from refscene.episodes.recordings.writer import Backlog, Files

        assert self.sim.folder
        config, world = self.config, self.world
        name = episode_name(self.sim.episode) + UNFINISHED
        self._folder = Path(config.backend_root_path, self.sim.folder.name, name)
        self._files = Files(self._folder, self._fps, config.postprocess_list, tuple(self._images))
        tables, joints = self._files.tables, np.zeros(len(world.layout.joint_names))
        tables.file.attrs["format_version"] = 1
        tables.file["first_commands"] = np.reshape(list(map(world.command_of, world.robots)), (-1, len(joints)))
        for key, value in _action(0, 0, Request("", joints, np.zeros(7)), joints, joints).items():
            tables.declare(f"actions/{key}", value)
        self._backlog, self._rows, self._last_state_step = (
            Backlog(config.queue_size),
            list[tuple[str, dict[str, Any]]](),
            -1,
        )
        self._beat.restart()

    def tick(self) -> None:
        world, beat = self.world, self._beat
        if world.steps != beat.next_step or not self.sim.is_sound():
            return
        assert self._files
        video_time_s = beat.count / self._fps
        clock = {
            "number": beat.count + 1 if self.config.use_recorder_step else world.steps,
            "step": world.steps,
            "time_s": world.time_s,
            "video_time_s": video_time_s,
            "video_offset_s": world.time_s - video_time_s,
        }
        beat.advance()
        self._note_state()
        self._backlog.put(partial(self._files.frame, clock, self._observers.observe()))

    def commanded(self, request: Request, command: Array) -> None:
        world = self.world
        self._note_state()
        measured = world.state.joint_positions[world.columns[request.robot]]
        self._note("actions", _action(world.steps, list(world.robots).index(request.robot), request, command, measured))

    def _note_state(self) -> None:
        """Keep the world's state as a row of `states/`, at most once a step."""
        if self._last_state_step != self.world.steps:
            self._last_state_step = self.world.steps
            self._note("states", {"step": self._last_state_step, **vars(self.world.state)})

    def _note(self, group: str, row: dict[str, Any]) -> None:
        self._rows.append((group, row))
        if len(self._rows) == _ROWS_AT_ONCE:
            self._hand_over()

    def _hand_over(self) -> None:
        """Pass the rows that have been kept to the writing thread."""
        assert self._files
        rows, self._rows, tables = self._rows, [], self._files.tables

        def add() -> None:
            for group, row in rows:
                tables.add(group, row)

        self._backlog.put(add)

    def end(self, result: EpisodeResult) -> None:
        if self.world.is_sound:
            self._note_state()
        self._hand_over()
        assert self._files
        bound = binding(self.sim.prepared.scene_id, self.sim.config.split, result)
        self._backlog.put(partial(self._files.tables.file.attrs.create, "binding", bound))
        self._close_files()
        if self._beat.count:
            self._describe(result)
            self._folder.rename(self._folder.with_suffix(""))

    def _describe(self, result: EpisodeResult) -> None:
        """Write the episode's manifest, and its task summary and θ if they are asked for."""
        sim, world, folder = self.sim, self.world, self._folder
        result = result.model_copy(update={"detail": ""})  # an error's text may quote a path, and so a seed
        task = sim.task.model_dump(
            mode="json", include={"name", "instruction", "goals", "hold_s", "timeout_s", "variation"}
        )
        if self.config.record_task_summary:
            summary = {
                "scene_id": sim.prepared.scene_id,
                "instruction": task["instruction"],
                "frames": self._beat.count,
            }
            write_json(folder / TASK_SUMMARY, result.model_dump(mode="json") | summary)
        if self.config.record_theta:
            with owner_only():
                theta = {key: parameter.value for key, parameter in world.labelled.theta.items()}
                Hidden(seed=sim.prepared.seed, theta=theta).write(folder / HIDDEN)
        write_json(folder / FRAME_HASHES, hash_tree(folder, (path.name for path in folder.glob("[0-9]*"))))
        policy = getattr(sim.leader and sim.leader.config, "policy", None)
        RecordingManifest(
            scene_id=sim.prepared.scene_id,
            family=world.labelled.scene.family,
            engine=world.engine.name,
            policy=policy and policy.stereotype,
            steps_per_second=world.steps_per_second,
            record_fps=self._fps,
            task=task,
            start=sim.start,
            robots=tuple(world.robots),
            layout=world.layout,
            joint_names=world.joint_names,
            body_names=world.body_names,
            observers=self._observers.constants(),
            wrist_camera=sim.config.wrist_camera,
            cameras=sim.config.cameras,
            camera_renderer=sim.config.camera_renderer,
            look_variation=sim.config.look_variation,
            limits_grip=world.limits_grip,
            images=self._images,
            split=sim.config.split,
            hand=world.robot.spec.hand,
            tcp_offset_m=world.robot.spec.tcp_offset_m,
            result=result,
            files=hash_tree(folder, [TABLES, FRAME_HASHES, TASK_SUMMARY, HIDDEN, "videos", "preview.mp4"]),
        ).write(folder / MANIFEST)

    def _close_files(self) -> None:
        files, self._files = self._files, None
        if files:
            try:
                self._backlog.close()
            finally:
                files.close()

    def close(self) -> None:
        with suppress(Exception):  # an episode is open here only if an error is on its way up
            self._close_files()


def _action(step: int, robot: int, request: Request, dispatched: Array, measured: Array) -> dict[str, Any]:
    """Make one row of the `actions/` tables."""
    return {
        "step": step,
        "robot": robot,
        "requested": request.joint_positions,
        "requested_ee_pose": request.ee_pose,
        "requested_grip_force": request.grip_force,
        "dispatched": dispatched,
        "measured": measured,
    }
