"""Write a robomimic dataset: one HDF5 file, with actions in [-1, 1] as the Gymnasium environment takes them."""

import json
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from refscene.episodes.config import CAMERA_FIELDS
from refscene.episodes.recordings.demonstrations import Demonstration
from refscene.episodes.recordings.tables import Tables
from refscene.episodes.simulation.touch import SENSES

FILE = "demos.hdf5"
_VALID = 0.1
_GYM_TYPE = 2
"""The number by which robomimic's `EnvType` knows a Gym environment."""


def write(demonstrations: Iterable[Demonstration], folder: Path) -> None:
    """Write demonstrations to `demos.hdf5` in `folder`. Its `env_args` open the scene and task of the first."""
    with closing(Tables(folder / FILE)) as tables:
        data, total, masks = tables.file.create_group("data"), 0, defaultdict[str, list[str]](list)
        for index, demo in enumerate(demonstrations):
            manifest, count, name = demo.recording.manifest, len(demo), f"demo_{index}"
            group, environment, states = data.create_group(name), _environment(demo), demo.world_states
            about = {
                "lang": manifest.task["instruction"],
                "episode": manifest.result.episode,
                "env_args": environment,
                "states": {part: rows.shape[1] for part, rows in states.items()},
                "joint_names": manifest.joint_names,
                "body_names": manifest.body_names,
            }
            group.attrs.update(num_samples=count, ep_meta=json.dumps(about))
            if not index:
                data.attrs["env_args"] = json.dumps(environment)
            for mask in (manifest.scene_id, "success" if manifest.result.success else "failure"):
                masks[mask].append(name)
            group["states"] = np.hstack(list(states.values()))
            group["actions"] = demo.unit_actions
            group["rewards"], group["dones"] = demo.rewards, (np.arange(count) == count - 1).astype(int)
            for key, table in {"state": demo.states.reshape(count, -1), **demo.extras}.items():
                group[f"obs/{key}"], group[f"next_obs/{key}"] = table, np.vstack([table[1:], table[-1:]])
            for camera in demo.cameras:
                for frame, picture in enumerate(demo.recording.images(camera)):
                    tables.add_image(f"{group.name}/obs/{camera}_image", picture)
                    if frame > 0:
                        tables.add_image(f"{group.name}/next_obs/{camera}_image", picture)
                    if frame == count - 1:  # the last frame is its own successor
                        tables.add_image(f"{group.name}/next_obs/{camera}_image", picture)
            total += count
        data.attrs["total"] = total
        for mask, names in (masks | _split(len(data))).items():
            tables.file[f"mask/{mask}"] = np.array(names, dtype="S")


def _split(count: int) -> dict[str, list[str]]:
    """Hold a tenth of the demonstrations out for validation, and at least one if there are two or more."""
    order = np.random.Generator(np.random.PCG64(0)).permutation(count)
    held_out = max(1, round(_VALID * count)) if count > 1 else 0
    parts = {"train": order[held_out:], "valid": order[:held_out]}
    return {mask: [f"demo_{index}" for index in sorted(part)] for mask, part in parts.items() if len(part)}


def _environment(demo: Demonstration) -> dict[str, Any]:
    """Describe a demonstration's Gymnasium environment. The scene is named by its id, since a seed gives θ away."""
    manifest, sizes = demo.recording.manifest, demo.shapes["cameras"]
    recorded = {
        **manifest.model_dump(mode="json", include={"scene_id", "engine", "task", *CAMERA_FIELDS}),
        "image_sizes": {camera: shape[1::-1] for camera, shape in sizes.items()},
        "output_root": demo.output_root and str(demo.output_root),
    }
    options = {
        "family": manifest.family,
        "recorded": recorded,
        "cameras": demo.cameras,
        "observe_objects": any(path.startswith("observations/object/") for path in demo.recording.tables),
        "action_frequency": manifest.record_fps,
    }
    if any(name.endswith(SENSES) for name in demo.extras):
        options["observe_touch"] = True
    if demo.kind != "joint" or demo.with_force:
        options |= {"actions": demo.kind, "grip_force": demo.with_force}
    return {"env_name": "refscene.gym:refscene/recorded-v0", "type": _GYM_TYPE, "env_kwargs": options}
