"""The way to Isaac Sim. Only the tests that are marked `isaac` run Isaac itself."""

import json
import os
import sys
import venv
from dataclasses import replace
from importlib import metadata

import numpy as np
import pytest
from helpers import PROJECT, QUICK, SMALL_TABLETOP, trial
from pxr import Usd, UsdGeom

import refscene
from refscene.engines.registry import open_engine
from refscene.errors import WorkerError
from refscene.isaac import link
from refscene.isaac.worker import session_layer
from refscene.pipeline.stages import validate
from refscene.render.isaac_rtx import IsaacRtx, view_of


@pytest.fixture
def remote(monkeypatch):
    links = []

    def start(*fault, version=None, **options):
        command = [sys.executable, str(PROJECT / "tests/remote_mujoco.py"), *fault]
        variables = os.environ | {"PYTHONPATH": str(PROJECT)}
        links.append(link.IsaacLink(command, version or metadata.version("mujoco"), variables, **options))
        monkeypatch.setattr(link, "open_link", lambda python, job: links[-1])
        engine = open_engine("isaac")
        engine.name = "mujoco"  # which is what runs behind the worker, and some limits depend on the name
        return engine

    yield start
    for each in links:
        each.close()


@pytest.mark.slow
@pytest.mark.parametrize(("name", "overrides"), [("published", QUICK), ("tabletop", SMALL_TABLETOP)])
def test_every_check_measures_the_same_through_the_worker(request, load, remote, name, overrides):
    run, config = request.getfixturevalue(name), load(*overrides)
    outcome = config.family.check(replace(trial(config, run, "mujoco"), engine=remote()), config.limits)
    assert [check.model_dump() for check in outcome.checks] == [
        c.model_dump() for c in run.checks["validate"]["mujoco"]
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("abort", "killed by SIGABRT"),
        ("raise", r"(?s)ended with status 1.*ZeroDivisionError"),
        ("hang", "longer than 5 s"),
    ],
)
def test_a_worker_that_is_lost_fails_the_run_and_the_next_scene_gets_another(
    quick, remote, tmp_path, monkeypatch, fault, expected
):
    engine = remote("100", fault, call_s=5)
    monkeypatch.setattr(validate, "open_engine", lambda *_: engine)
    with pytest.raises(WorkerError, match=expected):
        refscene.make_scene(quick, tmp_path)
    run = refscene.load_run(tmp_path)
    assert (run.record.status, run.record.reached, run.record.cause) == ("failed", "validate", "error")
    assert engine.load(run.usd).joint_positions().shape == (10,)


def test_the_handshake_refuses_another_version(remote, published):
    with pytest.raises(refscene.UnavailableError, match=r"not version 6\.2\.0\.0"):
        remote(version=link.VERSION).load(published.usd)


def test_the_real_worker_starts_without_refscene_and_fails_for_want_of_isaac(tmp_path):
    venv.create(tmp_path)
    worker = link.IsaacLink(link.worker_command(str(tmp_path / "bin/python"), "physics"), link.VERSION, {})
    with pytest.raises(refscene.UnavailableError, match=r"(?s)ended with status 1.*No module named 'isaacsim'"):
        worker.call("load", "scene.usda")


@pytest.mark.slow
@pytest.mark.parametrize("choice", ["engine=isaac", "renderer=isaac_rtx"])
def test_without_isaac_it_says_what_to_install(load, tmp_path, choice):
    venv.create(tmp_path)
    (record := next(tmp_path.glob("lib/*/site-packages")) / "isaacsim-6.0.0.1.dist-info").mkdir()
    (record / "METADATA").write_text("Name: isaacsim\nVersion: 6.0.0.1\n")
    cases = {
        "null": "is not set",
        "absent": "not a program",
        sys.executable: "no Isaac Sim",
        tmp_path / "bin/python": r"has Isaac Sim 6\.0\.0\.1",
    }
    for python, expected in cases.items():
        with pytest.raises(refscene.UnavailableError, match=rf"{expected}.*6\.2\.0\.0.*isaac_python\.sh --install"):
            load(choice, f"isaac.python={python}")
    assert load("isaac.python=elsewhere").sha256 == load().sha256
    assert f"isaacsim[all,extscache]=={link.VERSION}" in (PROJECT / "pyproject.toml").read_text()


def test_the_containers_python_is_known_by_its_version_file(tmp_path):
    (tmp_path / "python.sh").write_text(f'#!/bin/sh\nISAAC_PATH={tmp_path} exec {sys.executable} "$@"\n')
    (tmp_path / "python.sh").chmod(0o755)
    (tmp_path / "VERSION").write_text("5.1.0-rc.19+release.26219.9c81211b.gl")
    with pytest.raises(refscene.UnavailableError, match=r"has Isaac Sim 5\.1\.0"):
        link.find_python(str(tmp_path / "python.sh"))
    (tmp_path / "VERSION").write_text("6.2.0-rc.14+release.52805.02189a84.gl")
    assert link.find_python(str(tmp_path / "python.sh")) == str(tmp_path / "python.sh")


def test_kit_is_kept_to_what_slurm_allotted(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3")
    settings = json.loads(link.worker_command("python", "rtx")[-1])
    assert (settings["limit_cpu_threads"], settings["active_cuda_gpus"], settings["multi_gpu"]) == (1, [0], False)


def test_poses_and_contact_reports_go_into_the_session_layer(copied):
    stage, poses = Usd.Stage.Open(str(copied.usd)), copied.states.states["B"].poses
    before = stage.GetRootLayer().ExportToString()

    def place(name):
        return np.array(UsdGeom.XformCache().GetLocalToWorldTransform(stage.GetPrimAtPath(f"/World/{name}"))).T

    rest = place("drawer")
    session_layer.pose_bodies(stage, {f"/World/{name}": [*p.position, *p.orientation] for name, p in poses.items()})
    for name, pose in poses.items():
        assert place(name) == pytest.approx(pose.matrix(), abs=1e-6)
    session_layer.pose_bodies(stage, {})
    session_layer.report_contacts(stage, ["/World/drawer"])
    assert np.array_equal(place("drawer"), rest)
    assert {"PhysxContactReportAPI", "PhysicsRigidBodyAPI"} <= {
        *stage.GetPrimAtPath("/World/drawer").GetMetadata("apiSchemas").GetAppliedItems()
    }
    assert stage.GetRootLayer().ExportToString() == before


def test_a_view_names_its_surfaces_records_denoising_and_needs_its_settings_kept():
    config = IsaacRtx(name="isaac_rtx", samples=64, subframes=8, warmup=64, denoiser=True)
    arrays = {"rgb": np.zeros((1, 2, 3)), "ids": np.array([[0, 70]]), "depth_m": np.array([[np.inf, 2.0]])}
    reply = {
        "paths": {"70": "/World/drawer/visual/front"},
        "settings": config.settings,
        "denoiser_errors": ["no weights"],
    }
    view = view_of(arrays, reply, config, ["floor/slab", "drawer/front"])
    assert (view.mask("drawer/*").tolist(), view.depth_m.tolist(), view.facts["denoised"]) == (
        [[False, True]],
        [[0, 2]],
        False,
    )
    with pytest.raises(refscene.UnavailableError, match="totalSpp is 64"):
        view_of(arrays, reply | {"settings": config.settings | {"/rtx/pathtracing/totalSpp": 64}}, config, [])


@pytest.mark.isaac
@pytest.mark.skipif(not os.environ.get("REFSCENE_ISAAC_PYTHON"), reason="REFSCENE_ISAAC_PYTHON is not set")
@pytest.mark.parametrize("scene", ["family=kitchen seed=2611", "family=tabletop seed=848"])
@pytest.mark.parametrize("choice", ["engine.names=[isaac,mujoco] renderer=draft", "engine=mujoco renderer=isaac_rtx"])
def test_isaac_sim_passes_every_check_and_view_gate(load, scene, choice):
    run = refscene.make_scene(load(*scene.split(), *choice.split()))
    assert (run.record.status, run.record.reached) == ("passed", "publish")
