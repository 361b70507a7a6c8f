import os
import subprocess
import sys
from pathlib import Path

import pytest
from pxr import Usd

from refscene.checks.trial import Trial
from refscene.engines.registry import installed, open_engine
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
SMALL_VARIED = _small("kitchen_varied", ("front_left", "front_right"), 640, 480)
needs_physx = pytest.mark.skipif(not installed("physx"), reason="the physx extra is not installed")
ENGINES = ["mujoco", pytest.param("physx", marks=needs_physx)]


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
