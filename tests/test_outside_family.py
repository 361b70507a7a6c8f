"""A family from outside, by --config-dir and as an installed package."""

import json
import math
import shutil
import subprocess
import sys

import pytest
from helpers import PROJECT, cli
from pxr import Usd

import refscene

DOOR = PROJECT / "examples/door"


@pytest.mark.slow
def test_a_config_dir_adds_a_family_whose_code_is_part_of_its_runs(tmp_path):
    shutil.copytree(DOOR, tmp_path / "mine")
    arguments = ("--config-dir", "mine", "family=door", "engine=mujoco", "until=validate")
    assert "validate passed" in cli(*arguments, cwd=tmp_path).stdout
    assert "validate up to date" in cli(*arguments, cwd=tmp_path).stdout
    code = tmp_path / "mine/door.py"
    code.write_text(code.read_text().replace("seconds=2.0", "seconds=1.0"))
    assert "validate passed" in cli(*arguments, cwd=tmp_path).stdout


@pytest.mark.slow
def test_an_installed_package_adds_a_family_by_its_entry_point(tmp_path):
    site = tmp_path / "site"
    shutil.copytree(DOOR, site / "my_scenes")
    (site / "my_scenes/__init__.py").touch()
    family = site / "my_scenes/family/door.yaml"
    family.write_text(family.read_text().replace("door.Door", "my_scenes.door.Door"))
    (info := site / "my_scenes-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: my_scenes\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[refscene.config]\nmy_scenes = my_scenes\n")
    result = cli("family=door", "until=sample", cwd=tmp_path, PYTHONPATH=str(site))
    assert result.returncode == 0, result.stderr
    assert (
        "door.mass" in json.loads(next(tmp_path.glob("outputs/door/*/hidden/ground_truth.json")).read_text())["theta"]
    )


def test_a_hinge_is_stored_in_degrees(root):
    run = refscene.make_scene(
        refscene.load_config("family=door", "until=sample", f"output_root='{root}'", config_dir=DOOR)
    )
    stage = Usd.Stage.Open(str(run.usd))
    hinge = stage.GetPrimAtPath("/World/hinge")
    assert hinge.GetAttribute("physics:upperLimit").Get() == pytest.approx(100)
    assert hinge.GetAttribute("drive:angular:physics:damping").Get() == pytest.approx(
        math.radians(run.theta["hinge.joint_damping"])
    )


@pytest.mark.slow
def test_the_conformance_suite_fails_a_family_whose_theta_is_only_read_back(tmp_path):
    shutil.copytree(DOOR, tmp_path, dirs_exist_ok=True)
    lines = (tmp_path / "door.py").read_text().splitlines(keepends=True)
    (tmp_path / "door.py").write_text("".join(line for line in lines if "mass_acts" not in line))
    limits = tmp_path / "validation/limits/door.yaml"
    limits.write_text(limits.read_text().replace("speed_relative: 0.05", "speed_relative: 0.3"))
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-k", "wrong and mujoco"], cwd=tmp_path, capture_output=True
    )
    assert result.returncode == 1
    assert b"door.mass" in result.stdout
