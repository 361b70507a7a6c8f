"""Export recorded episodes as a dataset for training, in one of LeRobot's formats or in robomimic's."""

import pkgutil
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from refscene.episodes.recordings.demonstrations import Arms, Demonstration
from refscene.episodes.recordings.reader import Hidden, Recording
from refscene.episodes.simulation.action_spaces import ActionKind
from refscene.storage.files import scratch_folder, write_json

FORMATS = {"lerobot": "lerobot:write_v3", "lerobot-v2.1": "lerobot:write_v2", "robomimic": "robomimic:write"}
"""The writer of each format, which is imported only when it is used."""
SOURCES = "refscene.json"
"""The file in a dataset that lists each episode's scene and result."""


def without_duplicates(recordings: Iterable[Recording]) -> list[Recording]:
    """Keep the first of each set of recordings that show the same motion in the same scene."""
    firsts: dict[str, Recording] = {}
    for recording in recordings:
        firsts.setdefault(Demonstration(Recording(recording.folder)).fingerprint, recording)
    return list(firsts.values())


def grips_by_force(recordings: Iterable[Recording]) -> bool:
    """Return whether any of some recordings commanded a grip force."""
    return any(np.isfinite(Recording(recording.folder).grip_forces).any() for recording in recordings)


def export_dataset(
    recordings: list[Recording],
    form: str,
    target: Path,
    hidden: Mapping[str, Hidden],
    roots: Mapping[str, Path],
    kind: ActionKind = "joint",
    arms: Mapping[str, Arms] | None = None,
) -> int:
    """Write recordings as a dataset.

    Args:
        recordings: The recordings, which `require_exportable` has passed.
        form: One of `FORMATS`.
        target: The dataset's folder.
        hidden: The θ and the seed of each scene, by its id, if they are to go into the dataset's index.
        roots: The output root of each scene whose run is at hand, by its id.
        kind: The kind of the actions. They end with a grip force if any recording commanded one.
        arms: The robots of each scene, by its id, which poses and grip forces need.

    Returns:
        The number of commands that were dispatched between frames, and so have no row of their own.
    """
    sources, between_frames, with_force = [], [], grips_by_force(recordings)

    def demonstrations() -> Iterable[Demonstration]:
        for recording in recordings:
            scene_id = recording.manifest.scene_id
            copy = Recording(recording.folder)  # whose tables are let go
            demo = Demonstration(copy, roots.get(scene_id), kind, with_force, (arms or {}).get(scene_id))
            sources.append(demo.provenance(hidden.get(scene_id)))
            tables = demo.recording.tables
            between_frames.append(len(np.setdiff1d(tables["actions/step"], tables["frames/step"])))
            yield demo

    with scratch_folder(target.parent) as scratch:
        (folder := scratch / "dataset").mkdir(0o700 if hidden else 0o777)
        pkgutil.resolve_name(f"refscene.episodes.recordings.{FORMATS[form]}")(demonstrations(), folder)
        write_json(folder / SOURCES, {"format_version": 1, "format": form, "episodes": sources})
        folder.replace(target)
    return sum(between_frames)
