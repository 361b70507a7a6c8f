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


def export_dataset(recordings: list[Recording], form: str, target: Path, with_theta: bool) -> int:
    """Gives the number of commands that were not given at a frame."""
    require_exportable(recordings, with_theta)
    sources, unframed = [], []

    def demonstrations() -> Iterable[Demonstration]:
        for recording in recordings:
            demo = Demonstration(Recording(recording.folder))  # a copy, whose tables go with it
            sources.append(demo.provenance(with_theta))
            tables = demo.recording.tables
            unframed.append(np.isin(tables["actions/step"], tables["frames/step"], invert=True).sum())
            yield demo

    with scratch_folder(target.parent) as scratch:
        (folder := scratch / "dataset").mkdir(0o700 if with_theta else 0o777)
        import_module(f"refscene.episodes.recordings.{form}").write(demonstrations(), folder)
        write_json(folder / SOURCES, {"format_version": 1, "format": form, "episodes": sources})
        folder.replace(target)
    return int(sum(unframed))
