"""The time of `refscene analyze`, against that of only hashing and reading the same recordings.

python benchmarks/analysis.py

One real episode of the pen task is cut or repeated to each length. Each copy gets a number and a hash of its own.
"""

import contextlib
import io
import shutil
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np

import refscene
from refscene.cli import analyze
from refscene.episodes import find_recordings
from refscene.episodes.recordings.reader import binding
from refscene.episodes.recordings.tables import Tables
from refscene.storage.hashing import hash_file

EXTENSIONS = "extension.extension_cfg_dict"
SIZES = ((250, 1000), (1000, 1000), (250, 4000))
"""The sets that are timed, as a number of episodes and the steps of each. A step is an action at 25 Hz."""


def write_model(recording, steps, path):
    """Write a recording's tables, cut or repeated to a number of steps. Return the result's fields that change."""
    tables, at = recording.tables, np.ceil(np.arange(steps) * 9.6 - 1e-6).astype(int)
    rows = np.arange(steps) % len(tables["frames/step"])
    states = {name: recording.at_frames(name)[rows] for name in ("joint_positions", "joint_velocities", "body_poses")}
    commands = [recording.commands_at_frames(robot)[rows] for robot in recording.manifest.robots]
    with contextlib.closing(Tables(path)) as new:
        new.file["first_commands"] = tables["first_commands"]
        for row, step in enumerate(at):
            new.add("frames", {"step": step, "video_time_s": row / 25})
            new.add("states", {"step": step, **{name: values[row] for name, values in states.items()}})
            for robot, values in enumerate(commands):
                new.add(
                    "actions",
                    {
                        "step": step,
                        "robot": robot,
                        "dispatched": values[row],
                        "requested": values[row],
                        "measured": values[row],
                    },
                )
    return {"steps": int(at[-1]), "actions": 2 * steps, "duration_s": at[-1] / 240}


def main():
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        keys = (
            f"{EXTENSIONS}.benchmark.episode_num=1",
            f"{EXTENSIONS}.inject.faults=[slip]",
            f"{EXTENSIONS}.record.record_fps=25",
        )
        keys += (f"{EXTENSIONS}.record.data_collector_name=null", f"{EXTENSIONS}.record.postprocess_list=[]")
        config = refscene.load_config(
            "family=bimanual", "engine=mujoco", "extension=inject", *keys, f"output_root={root}"
        )
        (recording,) = find_recordings(refscene.run_episodes(config).recording_folders[0])
        manifest = recording.manifest
        for count, steps in SIZES:
            ended, folders = write_model(recording, steps, root / "model.h5"), [root / f"set/{n}" for n in range(count)]
            for number, folder in enumerate(folders):
                folder.mkdir(parents=True)
                result = manifest.result.model_copy(update={"episode": number, **ended})
                with h5py.File(shutil.copyfile(root / "model.h5", folder / "record.h5"), "r+") as file:
                    file.attrs["binding"] = binding(manifest.scene_id, None, result)
                files = {"record.h5": hash_file(folder / "record.h5")}
                manifest.model_copy(update={"result": result, "files": files}).write(folder / "episode.json")
            start = time.perf_counter()
            for folder in folders:
                hash_file(folder / "record.h5")
                with h5py.File(folder / "record.h5") as file:
                    for table in file["states"].values():
                        table[()]
            middle = time.perf_counter()
            with contextlib.redirect_stdout(io.StringIO()):
                analyze.main([str(root / "set"), "--to", str(root / "analysis")])
            bare, whole = middle - start, time.perf_counter() - middle
            print(
                f"{count} episodes of {steps} steps: {whole:.1f} s, {whole / bare:.1f} times hashing and reading them"
            )
            shutil.rmtree(root / "set")


if __name__ == "__main__":
    main()
