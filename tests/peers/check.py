"""Have LeRobot, robomimic and openpi read what refscene writes. Each needs an environment of its own.

python3.12 -m venv lerobot && lerobot/bin/pip install 'lerobot[training]' '.[episodes]' \\
    integrations/lerobot_env_refscene
python -m venv lerobot2 && lerobot2/bin/pip install lerobot==0.3.3
python -m venv robomimic && robomimic/bin/pip install torch torchvision h5py tqdm termcolor psutil pillow \\
    matplotlib && robomimic/bin/pip install --no-deps robomimic
python -m venv openpi && openpi/bin/pip install openpi-client
python tests/peers/check.py --lerobot lerobot/bin/python --lerobot-v2.1 lerobot2/bin/python \\
    --robomimic robomimic/bin/python --openpi openpi/bin/python
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import refscene
from refscene.episodes import find_recordings
from refscene.episodes.policies.openpi_client import padded
from refscene.episodes.recordings.demonstrations import Demonstration

READERS = Path(__file__).with_name("readers.py")
BENCHMARK, RECORD = (f"extension.extension_cfg_dict.{name}" for name in ("benchmark", "record"))


def play(root, *overrides):
    common = ("engine=mujoco", "extension=record", f"output_root={root}", f"{BENCHMARK}.timeout_per_episode=1.5")
    own = (f"{RECORD}.record_observer_names=[robot,wrist_cam]", f"{BENCHMARK}.required_observer_names=[robot]")
    return refscene.run_episodes(refscene.load_config(*common, *own, *overrides))


def check_dataset(root, form, python):
    takes = [play(root, f"{BENCHMARK}.episode_num=2"), play(root, "family=tabletop")]
    folders = [take.recording_folders[0] for take in takes]
    subprocess.run(
        [sys.executable, "-m", "refscene", "dataset", *folders, "--format", form, "--to", root / form], check=True
    )
    demos = [Demonstration(recording) for folder in folders for recording in find_recordings(folder)]
    np.savez(
        root / "expected.npz",
        actions=np.vstack([demo.unit_actions if form == "robomimic" else demo.actions[:, 0] for demo in demos]),
        states=np.vstack([demo.states[:, 0] for demo in demos]),
        images=[image for demo in demos for image in demo.recording.images("wrist_cam")],
        tasks=[demo.recording.manifest.task["instruction"] for demo in demos for _ in range(len(demo))],
    )
    subprocess.run([python, READERS, form, root / form, root / "expected.npz"], check=True)


def check_lerobot_eval(root, python):
    """Train LeRobot's ACT for two steps on the export, and let LeRobot's own loop evaluate it through our plugin."""
    scripts, small = Path(python).parent, ("dim_model=32", "dim_feedforward=32", "chunk_size=10", "n_action_steps=10")
    policy = ("type=act", "device=cpu", "push_to_hub=false", "pretrained_backbone_weights=null", *small)
    data = ("--dataset.repo_id=local/refscene", f"--dataset.root={root / 'lerobot'}", "--dataset.video_backend=pyav")
    brief = ("--steps=2", "--batch_size=2", "--num_workers=0", f"--output_dir={root / 'trained'}")
    subprocess.run([scripts / "lerobot-train", *(f"--policy.{each}" for each in policy), *data, *brief], check=True)
    env = ("type=refscene", "task=tabletop", "twins=true", "timeout_s=1.5", f"overrides=[output_root={root}]")
    trained = f"--policy.path={root / 'trained/checkpoints/last/pretrained_model'}"
    counts = ("--eval.n_episodes=2", "--eval.batch_size=1", f"--output_dir={root / 'evaluated'}")
    subprocess.run([scripts / "lerobot-eval", trained, *(f"--env.{each}" for each in env), *counts], check=True)
    assert json.loads((root / "evaluated/eval_info.json").read_text())["overall"]["n_episodes"] == 2


def check_openpi(root, python):
    picture = np.random.default_rng(0).integers(0, 256, (562, 712, 3), np.uint8)
    np.savez(root / "padded.npz", picture=picture, padded=padded(picture, (224, 224)))
    with subprocess.Popen(
        [python, READERS, "openpi", root / "padded.npz"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            address = f"+{BENCHMARK}.policy.address='ws://127.0.0.1:{int(server.stdout.readline())}'"
            take = play(root, f"{BENCHMARK}.policy.stereotype=openpi", address)
        finally:
            server.kill()
    (result,), tables = take.results, find_recordings(take.recording_folders[0])[0].tables
    assert (result.end_reason, result.actions) == ("timeout", 30), result
    assert np.allclose(tables["actions/dispatched"][0, :7], tables["actions/measured"][0, :7] + 0.01, atol=1e-6)
    print("openpi's codec read 3 requests, and its replies were played.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("lerobot", "lerobot-v2.1", "robomimic", "openpi"):
        parser.add_argument(f"--{name}", dest=name, metavar="PYTHON")
    with tempfile.TemporaryDirectory() as folder:
        for name, python in vars(parser.parse_args()).items():
            if python:
                check_openpi(Path(folder), python) if name == "openpi" else check_dataset(Path(folder), name, python)
            if python and name == "lerobot":
                check_lerobot_eval(Path(folder), python)
