"""Export recorded episodes as a dataset for training, in LeRobot's format or robomimic's."""

from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

import numpy as np

from refscene.episodes.recordings.demonstrations import Demonstration, require_exportable
from refscene.episodes.recordings.reader import Recording
from refscene.storage.files import scratch_folder, write_json

FORMATS = ("lerobot", "robomimic")


SOURCES = "refscene.json"
"""The file in a dataset that lists each episode's scene and result."""


def export_dataset(recordings: list[Recording], form: str, target: Path, with_theta: bool) -> int:
    """Write recordings as a dataset in `target`, in the format `form`, which is one of `FORMATS`.

    Returns:
        The number of commands that were dispatched between frames, and so have no row of their own.
    """
    require_exportable(recordings, with_theta)
    sources, between_frames = [], []

    def demonstrations() -> Iterable[Demonstration]:
        for recording in recordings:
            demo = Demonstration(Recording(recording.folder))  # a copy, so that its tables do not stay cached
            sources.append(demo.provenance(with_theta))
            tables = demo.recording.tables
            between_frames.append(np.isin(tables["actions/step"], tables["frames/step"], invert=True).sum())
            yield demo

    with scratch_folder(target.parent) as scratch:
        (folder := scratch / "dataset").mkdir(0o700 if with_theta else 0o777)
        import_module(f"refscene.episodes.recordings.{form}").write(demonstrations(), folder)
        write_json(folder / SOURCES, {"format_version": 1, "format": form, "episodes": sources})
        folder.replace(target)
    return int(sum(between_frames))
