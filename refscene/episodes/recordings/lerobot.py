"""Write a LeRobot dataset, in the format v3.0 or in v2.1, on which openpi trains.

Each episode has its own table and videos, so one at a time is in memory. The two formats differ in the names of those
files, and in their metadata.
"""

import json
import math
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from refscene.episodes.recordings.demonstrations import Demonstration
from refscene.render.video import Video, even
from refscene.scene.values import Array
from refscene.storage.files import write_json, write_text

_CHUNK = 1000
_FILE = "chunk-{chunk_index:03d}/file-{file_index:03d}"
_V3_PATHS = (f"data/{_FILE}.parquet", f"videos/{{video_key}}/{_FILE}.mp4")
_V2_PATHS = (
    "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet",
    "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4",
)
_QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
_MOST_SAMPLES = 200
"""The most rows or pixels of one episode that are kept to estimate the whole dataset's quantiles."""
_PIXEL_STRIDE = 16


@dataclass
class _Written:
    """What the metadata must say about the episodes that have been written."""

    fps: int = 0
    frames: int = 0
    tasks: dict[str, int] = field(default_factory=dict)
    features: dict[str, Any] = field(default_factory=dict)
    episodes: list[dict[str, Any]] = field(default_factory=list)
    moments: list[dict[str, Any]] = field(default_factory=list)
    """The moments of each feature, for each episode."""

    @property
    def videos(self) -> list[str]:
        return [name for name, feature in self.features.items() if feature["dtype"] == "video"]

    def statistics(self, episodes: slice) -> dict[str, Any]:
        """Return the statistics of each feature over some of the episodes."""
        chosen = self.moments[episodes]
        return {name: _statistics([each[name] for each in chosen], kind) for name, kind in self.features.items()}

    def info(self, version: str, paths: tuple[str, str]) -> dict[str, Any]:
        """Return the entries of `info.json` that both formats have."""
        return {
            "codebase_version": version,
            "robot_type": None,
            "total_episodes": len(self.episodes),
            "total_frames": self.frames,
            "total_tasks": len(self.tasks),
            "chunks_size": _CHUNK,
            "fps": self.fps,
            "splits": {"train": f"0:{len(self.episodes)}"},
            "data_path": paths[0],
            "video_path": paths[1] if self.videos else None,
            "features": self.features,
        }


def write_v3(demonstrations: Iterable[Demonstration], folder: Path) -> None:
    """Write demonstrations, with their statistics and metadata, as a v3.0 dataset in `folder`."""
    written, meta, rows, first = _write_episodes(demonstrations, folder, _V3_PATHS), folder / "meta", [], 0
    for index, episode in enumerate(written.episodes):
        place, last = {"chunk_index": index // _CHUNK, "file_index": index % _CHUNK}, first + episode["length"]
        span = {**place, "from_timestamp": 0.0, "to_timestamp": episode["length"] / written.fps}
        statistics = written.statistics(slice(index, index + 1))
        rows.append(
            {
                **episode,
                "dataset_from_index": first,
                "dataset_to_index": last,
                **{f"data/{key}": value for key, value in place.items()},
                **{f"meta/episodes/{key}": 0 for key in place},
                **{f"videos/{video}/{key}": value for video in written.videos for key, value in span.items()},
                **{f"stats/{name}/{key}": value for name, own in statistics.items() for key, value in own.items()},
            }
        )
        first = last
    _write_table(meta / f"episodes/{_FILE.format(chunk_index=0, file_index=0)}.parquet", pa.Table.from_pylist(rows))
    _write_table(meta / "tasks.parquet", _tasks(list(written.tasks)))
    write_json(meta / "stats.json", written.statistics(slice(None)))
    sizes = {"data_files_size_in_mb": 100, "video_files_size_in_mb": 200}
    write_json(meta / "info.json", written.info("v3.0", _V3_PATHS) | sizes)


def write_v2(demonstrations: Iterable[Demonstration], folder: Path) -> None:
    """Write demonstrations, with their statistics and metadata, as a v2.1 dataset in `folder`."""
    written, meta = _write_episodes(demonstrations, folder, _V2_PATHS), folder / "meta"
    count = len(written.episodes)
    lists = {
        "episodes": written.episodes,
        "tasks": [{"task_index": index, "task": task} for task, index in written.tasks.items()],
        "episodes_stats": [{"episode_index": i, "stats": written.statistics(slice(i, i + 1))} for i in range(count)],
    }
    for name, rows in lists.items():
        write_text(meta / f"{name}.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    totals = {"total_videos": count * len(written.videos), "total_chunks": math.ceil(count / _CHUNK)}
    write_json(meta / "info.json", written.info("v2.1", _V2_PATHS) | totals)


def _write_episodes(demonstrations: Iterable[Demonstration], folder: Path, paths: tuple[str, str]) -> _Written:
    """Write each episode's table and videos. `paths` has the templates of their names."""
    written = _Written()
    for index, demo in enumerate(demonstrations):
        manifest, count, moments = demo.recording.manifest, len(demo), {}
        chunk, task, written.fps = index // _CHUNK, manifest.task["instruction"], manifest.record_fps
        place = {"chunk_index": chunk, "file_index": index % _CHUNK, "episode_chunk": chunk, "episode_index": index}
        columns = _columns(demo, index, written.frames, written.tasks.setdefault(task, len(written.tasks)))
        _write_table(folder / paths[0].format(**place), pa.table({name: _arrow(c) for name, c in columns.items()}))
        for name, column in columns.items():
            names = {"action": demo.action_names, "observation.state": demo.names}.get(name)
            written.features[name] = {"dtype": column.dtype.name, "shape": [column.shape[1]], "names": names}
            moments[name] = _moments(column.astype(float), count)
        for camera in demo.cameras:
            key = f"observation.images.{camera}"
            written.features[key], pixels = _write_video(demo, camera, folder / paths[1].format(video_key=key, **place))
            moments[key] = _moments(pixels / 255, count)
        written.episodes.append({"episode_index": index, "tasks": [task], "length": count})
        written.moments.append(moments)
        written.frames += count
    return written


def _columns(demo: Demonstration, index: int, first: int, task: int) -> dict[str, Array]:
    """Return the columns of episode `index`, whose first frame is row `first` of the dataset."""
    frames = np.arange(len(demo))
    numbers = {
        "action": demo.actions,
        "observation.state": demo.states,
        **{f"observation.{name}": table for name, table in demo.extras.items()},
        "next.reward": demo.rewards,
        "timestamp": frames / demo.recording.manifest.record_fps,
    }
    columns = {
        **{name: values.astype(np.float32) for name, values in numbers.items()},
        "next.done": frames == frames[-1],
        "frame_index": frames,
        "episode_index": np.full_like(frames, index),
        "index": first + frames,
        "task_index": np.full_like(frames, task),
    }
    return {name: values.reshape(len(frames), -1) for name, values in columns.items()}


def _arrow(column: Array) -> Any:
    flat = pa.array(column.ravel())
    return flat if column.shape[1] == 1 else pa.FixedSizeListArray.from_arrays(flat, column.shape[1])


def _write_table(path: Path, table: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    parquet.write_table(table, path)


def _tasks(texts: list[str]) -> Any:
    """Make the table of tasks. LeRobot reads a task's text from the pandas index, so metadata makes it the index."""
    kinds = {"task_index": ("int64", "int64"), "task": ("unicode", "object")}
    columns = [
        {"name": name, "field_name": name, "pandas_type": pandas, "numpy_type": numpy, "metadata": None}
        for name, (pandas, numpy) in kinds.items()
    ]
    described = {"index_columns": ["task"], "column_indexes": [], "columns": columns}
    return pa.table({"task_index": range(len(texts)), "task": texts}, metadata={"pandas": json.dumps(described)})


def _write_video(demo: Demonstration, camera: str, path: Path) -> tuple[dict[str, Any], Array]:
    """Write one camera's video. Return its entry in `features`, and a sample of its pixels for the statistics."""
    fps, pixels = demo.recording.manifest.record_fps, []
    with closing(Video(path, fps, keyframe_every=2)) as video:  # LeRobot's reader seeks to single frames
        for picture in map(even, demo.recording.images(camera)):
            video.add(picture)
            pixels.append(picture[::_PIXEL_STRIDE, ::_PIXEL_STRIDE].reshape(-1, 3))
    height, width, channels = picture.shape
    facts = {"height": height, "width": width, "channels": channels, "fps": fps, "codec": "h264", "pix_fmt": "yuv420p"}
    info = {f"video.{name}": value for name, value in facts.items()} | {"video.is_depth_map": False, "has_audio": False}
    feature = {"dtype": "video", "shape": list(picture.shape), "names": ["height", "width", "channels"], "info": info}
    return feature, np.vstack(pixels)


def _moments(rows: Array, count: int) -> dict[str, Any]:
    """Summarise one feature over one episode of `count` frames."""
    sample = rows[np.linspace(0, len(rows) - 1, min(len(rows), _MOST_SAMPLES)).astype(int)]
    return {
        "count": count,
        "sample": sample,
        **{f.__name__: f(rows, axis=0) for f in (np.min, np.max, np.mean, np.var)},
    }


def _statistics(episodes: list[dict[str, Any]], feature: dict[str, Any]) -> dict[str, Any]:
    """Combine the episodes' moments of one feature into its statistics."""
    gathered = {name: [episode[name] for episode in episodes] for name in episodes[0]}
    mean = np.average(gathered["mean"], axis=0, weights=gathered["count"])
    variance = np.average(gathered["var"] + np.square(gathered["mean"] - mean), axis=0, weights=gathered["count"])
    weights = np.concatenate([np.full(len(e["sample"]), e["count"] / len(e["sample"])) for e in episodes])
    quantiles = np.quantile(
        np.vstack(gathered["sample"]), list(_QUANTILES.values()), 0, weights=weights, method="inverted_cdf"
    )
    found = {
        "min": np.min(gathered["min"], axis=0),
        "max": np.max(gathered["max"], axis=0),
        "mean": mean,
        "std": np.sqrt(variance),
    }
    found |= dict(zip(_QUANTILES, quantiles, strict=True))
    shape = (-1, 1, 1) if feature["dtype"] == "video" else (-1,)
    return {name: values.reshape(shape).tolist() for name, values in found.items()} | {
        "count": [sum(gathered["count"])]
    }
