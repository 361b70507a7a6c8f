"""The package as a user installs it: without extras, outside the checkout."""

import os
import shutil
import subprocess
import sys
import tarfile

import pytest
from helpers import PROJECT, QUICK

pytestmark = pytest.mark.install


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def from_wheel(folder):
    run(sys.executable, "-m", "uv", "build", "--out-dir", folder, PROJECT)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as source:
        assert not [
            name for name in source.getnames() if ("/outputs/" in name and "README" not in name) or "/.venv" in name
        ]
    return next(folder.glob("*.whl"))


def from_git(folder):
    shutil.copytree(PROJECT, folder, ignore=shutil.ignore_patterns(".*", "outputs", "__pycache__"))
    identity = ("-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false")
    for step in (["init"], ["add", "."], ["commit", "-m", "test"]):
        run("git", *identity, *step, cwd=folder)
    return f"refscene @ git+{folder.as_uri()}"


@pytest.mark.parametrize(
    ("source", "overrides", "expected"),
    [
        (from_wheel, (*QUICK[1:], "demo_views=false"), ("on scalar", "Published.", "2.1217 kg")),
        pytest.param(from_git, ("extension=benchmark",), ("Success in 10 of 10",), marks=pytest.mark.slow),
    ],
    ids=["wheel", "git"],
)
def test_the_installed_command_runs_the_kitchen(tmp_path, source, overrides, expected):
    environment, uv = tmp_path / "environment", (sys.executable, "-m", "uv")
    run(*uv, "venv", "--python", sys.executable, environment)
    run(*uv, "pip", "install", "--python", environment, "-c", PROJECT / "constraints.txt", source(tmp_path / "source"))
    program = environment / "bin/refscene"
    options = {"cwd": tmp_path, "env": os.environ | {"DRJIT_LIBLLVM_PATH": "none"}}  # as with no system package
    output = run(program, "family=kitchen", "seed=2611", *overrides, **options)
    for text in ("seed 2611, on mujoco", *expected):
        assert text in output
    for override, extra in (("engine=physx", "physx"), ("extension=record", "episodes")):
        refusal = subprocess.run([program, override], capture_output=True, text=True, **options)
        assert (refusal.returncode, refusal.stderr[:6], f"pip install -e '.[{extra}]'" in refusal.stderr) == (
            1,
            "Error:",
            True,
        )
