import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from pxr import Usd

import refscene
from refscene.checks.trial import Trial
from refscene.engines.registry import installed, open_engine
from refscene.episodes.simulator import Simulator
from refscene.pipeline.episode_scenes import prepare_scene, run_for
from refscene.pipeline.mistakes import first_failure
from refscene.pipeline.stage import Progress
from refscene.scene.theta import Streams

PROJECT = Path(__file__).parents[1]
QUICK = (
    "engine=mujoco",
    "renderer=draft",
    "camera.reference_match.width=712",
    "camera.reference_match.height=562",
    "camera.workspace.width=640",
    "camera.workspace.height=480",
)


def _small(family, cameras, width, height):
    sizes = (f"camera.{name}.{size}" for name in cameras for size in (f"width={width}", f"height={height}"))
    return (f"family={family}", *QUICK[:2], *sizes)


SMALL_TABLETOP = _small("tabletop", ("front_right", "top_down"), 640, 360)
SMALL_BIMANUAL = _small("bimanual", ("front", "head"), 480, 360)
SMALL_VARIED = _small("kitchen_varied", ("front_left", "front_right"), 640, 480)
SMALL_FRAMED = _small("household", ("front", "above"), 480, 270)[1:]
SMALL_HOUSEHOLD = ("family=household", *SMALL_FRAMED, "family.objects=3", "family.kinds=[carton,cupboard,ball]")
"""A household with every kind of θ."""
SMALL_PICTURES = ("harness.cameras={head:96,left_wrist_cam:48,right_wrist_cam:48}", "harness.history_every=50")
needs_physx = pytest.mark.skipif(not installed("physx"), reason="the physx extra is not installed")
ENGINES = ["mujoco", pytest.param("physx", marks=[needs_physx, pytest.mark.ci])]
ENGINES_PHYSX_SLOW = ["mujoco", pytest.param("physx", marks=[needs_physx, pytest.mark.slow])]
"""For tests that run a family's whole task, which takes PhysX ten seconds."""


BENCHMARK, RECORD, REPLAY, SERVER = (
    f"extension.extension_cfg_dict.{name}" for name in ("benchmark", "record", "replay", "server")
)
TRYING = (f"extension.imports=['{PROJECT / 'tests/policies/trying.py'}']", f"{BENCHMARK}.policy.stereotype=trying")
BLIND = (f"{RECORD}.data_collector_name=null", f"{RECORD}.postprocess_list=[]")
WRIST_ONLY = (f"{RECORD}.record_observer_names=[robot,wrist_cam]", f"{BENCHMARK}.required_observer_names=[robot]")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def simulator(config):
    return Simulator(prepare_scene(config, run_for(config, None, Progress()), Progress()), config.extension)


def command(*arguments):
    return [sys.executable, str(PROJECT / "run.py"), *map(str, arguments)]


def cli(*arguments, cwd, **variables):
    return subprocess.run(command(*arguments), cwd=cwd, env=os.environ | variables, capture_output=True, text=True)


def sample(config):
    return config.family.sample(Streams(config.seed), config.robot, config.cameras)


def trial(config, run, engine):
    return Trial(open_engine(engine), run.usd, run.scene, config.robot, run.ground_truth.plans)


def check(config, run, engine):
    """The family's checks on the run's files as they are now, by id."""
    return by_id(config.family.check(trial(config, run, engine), config.limits).checks)


def failure(config, run, engine, id):
    """Why that check fails. The ones after it are not run."""
    return first_failure(config, trial(config, run, engine), id).reason


def by_id(checks):
    return {check.id: check for check in checks}


def failures(checks):
    return {check.id: check.reason for check in checks if check.failed}


def edit(usd, changes):
    """Set attributes, named by their path under /World, in a saved USD. A function is given the prim."""
    stage = Usd.Stage.Open(str(usd))
    stage.Reload()
    for path, value in changes.items():
        target = stage.GetObjectAtPath(f"/World/{path}")
        assert target, path
        value(target) if callable(value) else target.Set(value)
    stage.GetRootLayer().Save()


def copies(run, folder, count):
    """An answer key that has one run under the ids 0, 1, ..., and an empty folder for answers."""
    shutil.copytree(run.folder, folder / "run", copy_function=shutil.copyfile)
    path = refscene.export(refscene.ReferenceStore(folder / "run"), "text-none", folder / "export").answer_key
    key = json.loads(path.read_text())
    key["answers"] = dict.fromkeys(map(str, range(count)), *key["answers"].values())
    path.write_text(json.dumps(key))
    (folder / "answers").mkdir()
    return path, folder / "answers"


class Bench:
    """A folder in which to sweep the family in tests/faulty."""

    def __init__(self, folder):
        self.folder, self.faults = folder, folder / "faults"
        self.faults.mkdir()
        self.overrides = ["family=faulty", f"family.faults='{self.faults}'", *QUICK[:2], "renderer.backend=scalar"]

    def config(self, *overrides):
        root = f"output_root='{self.folder / 'outputs'}'"
        return refscene.load_config(*self.overrides, root, *overrides, config_dir=PROJECT / "tests/faulty")

    def start(self, *arguments):
        line = command("--config-dir", PROJECT / "tests/faulty", *arguments, *self.overrides)
        return subprocess.Popen(line, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    def run(self, *arguments):
        process = self.start(*arguments)
        output = process.communicate(timeout=150)[0]
        return process.returncode, output

    def ask(self, *faults):
        """These faults, and no others. It also forgets which seeds have begun."""
        for path in self.faults.iterdir():
            path.unlink()
        for fault in faults:
            (self.faults / fault).touch()

    def begun(self):
        """The process that began each seed."""
        return dict(map(int, path.name.split("-")[1:]) for path in self.faults.glob("began-*"))

    @property
    def sweep(self):
        (folder,) = self.folder.glob("outputs/sweeps/*")
        return refscene.load_sweep(folder)


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return result
