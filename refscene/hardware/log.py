"""Write an episode on hardware: each tick as JSON lines and as MCAP, and a recording that `analyze` reads."""

import base64
import io
import json
import time
from collections.abc import Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np
from mcap.writer import Writer
from PIL import Image

from refscene.agent.safety import RATE_HZ
from refscene.agent.workcell import Workcell
from refscene.episodes.recordings.reader import MANIFEST, TABLES, UNFINISHED, RecordingManifest, binding
from refscene.episodes.recordings.tables import Tables
from refscene.episodes.simulation.joint_layout import JointLayout
from refscene.episodes.simulation.world import Start
from refscene.episodes.tasks.results import EpisodeResult
from refscene.scene.pose import quaternion
from refscene.scene.values import Array
from refscene.storage.hashing import hash_data, hash_tree

TICKS, MCAP, TASK = "ticks.jsonl", "episode.mcap", "hardware"
_SCHEMAS = {"ticks": "refscene.Tick", "events": "refscene.Event", "cameras": "foxglove.CompressedImage"}


class Log:
    """The files of one episode. Each tick is in `ticks.jsonl` as soon as it is written, so a kill loses none."""

    def __init__(self, folder: Path, cell: Workcell, layout: JointLayout) -> None:
        self._folder, self._cell, self._layout = folder.with_name(folder.name + UNFINISHED), cell, layout
        self._folder.mkdir(parents=True)
        self._open = ExitStack()
        self._lines = self._open.enter_context((self._folder / TICKS).open("w", buffering=1, encoding="utf-8"))
        self._mcap = Writer(self._open.enter_context((self._folder / MCAP).open("wb")))
        self._mcap.start()
        self._open.callback(self._mcap.finish)
        self._channels: dict[str, int] = {}
        self._rows: list[tuple[Array, Array]] = []

    def _publish(self, topic: str, message: Mapping[str, Any]) -> None:
        if topic not in self._channels:
            schema = self._mcap.register_schema(_SCHEMAS[topic.split("/")[0]], "jsonschema", b'{"type": "object"}')
            self._channels[topic] = self._mcap.register_channel(f"/{topic}", "json", schema)
        self._mcap.add_message(self._channels[topic], now := time.time_ns(), json.dumps(message).encode(), now)

    def note(self, topic: str, entry: Mapping[str, Any]) -> None:
        """Write a tick or an event, with the number of the tick and the time of day."""
        line = {"tick": len(self._rows), "unix_s": round(time.time(), 4), **entry}
        self._lines.write(json.dumps(line) + "\n")
        self._publish(topic, line)

    def picture(self, camera: str, rgb: Array) -> None:
        Image.fromarray(rgb).save(file := io.BytesIO(), "JPEG", quality=90)
        stamp = dict(zip(("sec", "nsec"), divmod(time.time_ns(), 10**9), strict=True))
        data = base64.b64encode(file.getvalue()).decode()
        self._publish(f"cameras/{camera}", {"timestamp": stamp, "frame_id": camera, "format": "jpeg", "data": data})

    def tick(self, measured: dict[str, Array], commands: dict[str, Array], verdict: str, error_rad: float) -> None:
        """Write one tick. The arrays are in the form of `Reading.arms`."""
        named = {"measured": measured, "commands": commands}
        rows = {key: {arm: row.round(6).tolist() for arm, row in each.items()} for key, each in named.items()}
        self.note("ticks", {"verdict": verdict, "error_rad": round(error_rad, 6), **rows})
        self._rows.append((self._joints(measured), self._joints(commands)))

    def _joints(self, vectors: dict[str, Array]) -> Array:
        return np.array([self._layout.joint_positions(vectors[name]) for name in self._cell.arms])

    def finish(self, result: EpisodeResult, instruction: str) -> EpisodeResult:
        """Write the result and the recording, give the folder its final name, and return the result with its counts."""
        steps = max(len(self._rows) - 1, 0)
        counts = {"steps": steps, "duration_s": steps / RATE_HZ, "actions": len(self._rows) * len(self._cell.arms)}
        result = result.model_copy(update=counts)
        self.note("events", {"event": "end", **result.model_dump(mode="json")})
        self._open.close()
        if self._rows:  # otherwise the folder stays unfinished, since it holds no episode
            self._record(result, instruction)
            self._folder.rename(self._folder.with_suffix(""))
        return result

    def _record(self, result: EpisodeResult, instruction: str) -> None:
        cell, robot = self._cell, self._cell.robot
        scene_id = f"{TASK}-{hash_data(cell.model_dump(mode='json'))[:12]}"
        measured, commands = (np.array(each) for each in zip(*self._rows, strict=True))
        speeds = np.diff(measured, axis=0, prepend=measured[:1]) * RATE_HZ
        with closing(Tables(self._folder / TABLES)) as tables:
            tables.file.attrs.update(format_version=1, binding=binding(scene_id, None, result))
            tables.file["first_commands"] = commands[0]
            for step, joints in enumerate(measured):
                placed = zip(cell.arms.values(), joints, strict=True)
                poses = [arm.base.matrix() @ pose for arm, own in placed for pose in robot.link_poses(own).values()]
                state = {"joint_positions": joints.ravel(), "joint_velocities": speeds[step].ravel()}
                tables.add(
                    "states", {"step": step, **state, "body_poses": [[*p[:3, 3], *quaternion(p)] for p in poses]}
                )
                times = dict.fromkeys(("time_s", "video_time_s"), step / RATE_HZ)
                tables.add("frames", {"number": step + 1, "step": step, **times, "video_offset_s": 0.0})
                for index, command in enumerate(commands[step]):
                    sent = {"requested": command, "requested_ee_pose": np.full(7, np.nan), "dispatched": command}
                    tables.add("actions", {"step": step, "robot": index, **sent, "measured": joints[index]})
        RecordingManifest(
            scene_id=scene_id,
            family=TASK,
            engine=result.led_by or TASK,
            policy="agent",
            steps_per_second=RATE_HZ,
            record_fps=RATE_HZ,
            task={"name": TASK, "instruction": instruction, "goals": []},
            start=Start(),
            robots=tuple(cell.arms),
            layout=self._layout,
            joint_names=tuple(f"{arm}/{joint}" for arm in cell.arms for joint in self._layout.joint_names),
            body_names=tuple(f"{arm}/{link}" for arm in cell.arms for link in robot.links),
            observers={},
            wrist_camera=None,
            cameras={},
            images={},
            hand=robot.spec.hand,
            tcp_offset_m=robot.spec.tcp_offset_m,
            result=result,
            files=hash_tree(self._folder, [TABLES, TICKS, MCAP]),
        ).write(self._folder / MANIFEST)
