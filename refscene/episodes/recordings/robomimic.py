"""Write a robomimic dataset: one HDF5 file, with actions in [-1, 1] as the Gymnasium environment takes them."""

import json
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

import numpy as np

from refscene.episodes.recordings.demonstrations import Demonstration
from refscene.episodes.recordings.tables import Tables

FILE = "demos.hdf5"
_GYM_TYPE = 2
"""The number by which robomimic's `EnvType` knows a Gym environment."""


def write(demonstrations: Iterable[Demonstration], folder: Path) -> None:
    """Write demonstrations to `demos.hdf5` in `folder`."""
    with closing(Tables(folder / FILE)) as tables:
        data, total = tables.file.create_group("data"), 0
        for index, demo in enumerate(demonstrations):
            manifest, count, group = demo.recording.manifest, len(demo), data.create_group(f"demo_{index}")
            group.attrs.update(num_samples=count, ep_meta=json.dumps({"lang": manifest.task["instruction"]}))
            group["actions"] = manifest.layout.to_unit(demo.actions).reshape(count, -1).clip(-1, 1)
            group["rewards"], group["dones"] = demo.rewards, (np.arange(count) == count - 1).astype(int)
            for name, table in {"state": demo.states.reshape(count, -1), **demo.extras}.items():
                group[f"obs/{name}"], group[f"next_obs/{name}"] = table, np.vstack([table[1:], table[-1:]])
            for camera in demo.cameras:
                for frame, picture in enumerate(demo.recording.images(camera)):
                    tables.add_image(f"{group.name}/obs/{camera}_image", picture)
                    if frame > 0:
                        tables.add_image(f"{group.name}/next_obs/{camera}_image", picture)
                    if frame == count - 1:  # the last frame is its own successor
                        tables.add_image(f"{group.name}/next_obs/{camera}_image", picture)
            total += count
        options = {"action_frequency": manifest.record_fps}
        environment = {
            "env_name": f"refscene.gym:refscene/{manifest.family}-v0",
            "type": _GYM_TYPE,
            "env_kwargs": options,
        }
        data.attrs.update(total=total, env_args=json.dumps(environment))
