"""Write a LeRobot v3.0 dataset. Each episode has its own table and videos, so one at a time is in memory."""

import json
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from refscene.episodes.recordings.demonstrations import Demonstration
from refscene.episodes.recordings.video import Video, even
from refscene.scene.values import Array
from refscene.storage.files import write_json

_CHUNK = 1000
_FILE = "chunk-{chunk_index:03d}/file-{file_index:03d}"
_DATA, _VIDEO = f"data/{_FILE}.parquet", f"videos/{{video_key}}/{_FILE}.mp4"
_QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
_MOST_SAMPLES = 200
"""The most rows or pixels of one episode that are kept to estimate the whole dataset's quantiles."""
_PIXEL_STRIDE = 16


def write(demonstrations: Iterable[Demonstration], folder: Path) -> None:
    """Write demonstrations, with their statistics and metadata, as a dataset in `folder`."""
    tasks: dict[str, int] = {}
    features: dict[str, Any] = {}
    episodes, moments, total = [], defaultdict(list), 0
    for index, demo in enumerate(demonstrations):
        manifest, count = demo.recording.manifest, len(demo)
        place = {"chunk_index": index // _CHUNK, "file_index": index % _CHUNK}
        task, fps = manifest.task["instruction"], manifest.record_fps
        columns = _columns(demo, index, total, tasks.setdefault(task, len(tasks)))
        _write_table(folder / _DATA.format(**place), pa.table({name: _arrow(c) for name, c in columns.items()}))
        episode = {
            "episode_index": index,
            "tasks": [task],
            "length": count,
            "dataset_from_index": total,
            "dataset_to_index": total + count,
            **{f"data/{key}": value for key, value in place.items()},
            **{f"meta/episodes/{key}": 0 for key in place},
        }
        for name, column in columns.items():
            names = demo.names if name in ("action", "observation.state") else None
            features[name] = {"dtype": column.dtype.name, "shape": [column.shape[1]], "names": names}
            moments[name].append(_moments(column.astype(float), count))
        for camera in demo.cameras:
            key = f"observation.images.{camera}"
            features[key], pixels = _write_video(demo, camera, folder / _VIDEO.format(video_key=key, **place))
            moments[key].append(_moments(pixels / 255, count))
            span = {**place, "from_timestamp": 0.0, "to_timestamp": count / fps}
            episode |= {f"videos/{key}/{name}": value for name, value in span.items()}
        episodes.append(episode)
        total += count
    meta = folder / "meta"
    _write_table(
        meta / "episodes" / f"{_FILE.format(chunk_index=0, file_index=0)}.parquet", pa.Table.from_pylist(episodes)
    )
    _write_table(meta / "tasks.parquet", _tasks(list(tasks)))
    write_json(meta / "stats.json", {name: _statistics(parts, features[name]) for name, parts in moments.items()})
    info = {
        "codebase_version": "v3.0",
        "robot_type": None,
        "total_episodes": len(episodes),
        "total_frames": total,
        "total_tasks": len(tasks),
        "chunks_size": _CHUNK,
        "data_files_size_in_mb": 100,
        "video_files_size_in_mb": 200,
        "fps": fps,
        "splits": {"train": f"0:{len(episodes)}"},
        "data_path": _DATA,
        "video_path": _VIDEO if demo.cameras else None,
        "features": features,
    }
    write_json(meta / "info.json", info)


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
    """Combine the episodes' moments of one feature into its entry in `stats.json`."""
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
