import subprocess
import sys

import hydra
import pytest
import yaml
from helpers import QUICK, cli

import refscene
from refscene.engines import registry


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("family=kitchn", "There is no family 'kitchn'. Did you mean 'kitchen'?"),
        ("renderer=fast", "Choose from: draft, isaac_rtx, pathtrace"),
        ("seed=-1", "seed=-1: it must be greater than or equal to 0"),
        ("seed=abc", "seed='abc': it must be a whole number"),
        ("sed=1", "There is no key 'sed'. Did you mean 'seed'?"),
        ("family.theta.drawr.mass=[1,2]", "Did you mean 'drawer'?"),
        ("seed=1,2", "--multirun"),
        ("seed=(", "cannot be read"),
        ("kitchen", "neither a verb"),
        ("family.theta.drawer.mass=[2.5,0.8]", "family.theta.drawer.mass=[2.5, 0.8]: the range is reversed"),
        ("family.theta.drawer.mass=[nan,1]", "family.theta.drawer.mass[0]=nan: it must be a finite number"),
        ("family.robot.position=[3,0] family.pull.ik_starts=1", "Move the robot (family.robot.position)"),
        ("camera.workspace.width=100000", "camera.workspace.width=100000: it must be less than or equal to 4096"),
        ("output_root=file/below", "cannot be written"),
        ("hydra.run.dir=file/below", "file/below"),
        ("-m seed=1,2 hydra.run.dir=here", "cannot go with -m"),
    ],
)
def test_bad_input_gets_a_message_and_no_traceback(verb, tmp_path, monkeypatch, arguments, expected):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    status, output = verb(*arguments.split())
    assert (status, "Traceback" in output) == (1, False)
    assert expected in output


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        ("seed=1.5", "whole number"),
        ("seed=true", "whole number"),
        ("until=paint", "'sample', 'validate', 'render' or 'publish'"),
        ("+colour=red", "colour='red': there is no such key"),
        ("family.theta.drawer.mass=[0,1]", "greater than 0"),
        ("family.theta.drawer.mass=2", r"list in \[brackets\]"),
        ("family.drawer.depth=0.9", "drawer.depth is too great"),
        ("family.floor.grout=0.6", "at most a quarter"),
        ("family.background.dishwasher.position=[0.5,-0.6,0]", "dishwasher stands where"),
        ("family.name=../up", "a name takes only"),
        ("family._target_=os.system", "not a subclass"),
        ("family._target_=nowhere.Family", "cannot be imported"),
        ("camera.workspace.forward=[1,0,0]", "either target or forward"),
        ("robot.urdf=gone.urdf", "was not found"),
        ("seed=${nothing}", "nothing"),
    ],
)
def test_a_bad_value_is_named_by_its_key(load, override, expected):
    with pytest.raises(refscene.ConfigError, match=expected):
        load(override)


@pytest.mark.ci
@pytest.mark.parametrize(
    ("override", "expected"),
    [("family.robot.home=[0,0,0,0,0,0,0]", "panda_joint4"), ("~family.appearances.metal", "no appearance 'metal'")],
)
def test_an_impossible_scene_is_a_config_error(load, override, expected):
    with pytest.raises(refscene.ConfigError, match=expected):
        refscene.make_scene(load(override))


@pytest.mark.ci
def test_without_physx_auto_is_mujoco_and_physx_says_what_to_install(load, monkeypatch):
    monkeypatch.setitem(registry.PACKAGES, "physx", ("not-an-installed-package",))
    assert load().engines == ("mujoco",)
    assert load().sha256 == load("engine=mujoco").sha256
    with pytest.raises(refscene.UnavailableError, match=r"pip install -e '\.\[physx\]'"):
        load("engine=physx")


@pytest.mark.slow
def test_a_run_shows_progress_and_ends_with_its_path(root, published, tmp_path):
    result = cli(*QUICK, f"output_root='{root}'", "hydra.run.dir=mine", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    for text in ("on mujoco", "view 4 of 4", "Published.", "2.1217 kg", "mine/report.html", "mine/observation/"):
        assert text in result.stdout


@pytest.mark.ci
def test_a_failed_check_is_named_with_its_value_and_limit(root, tmp_path):
    slippery = ("family.theta.handle.contact_friction=[0.01,0.01]", "robot.contact.friction=0.01")
    result = cli(*QUICK, *slippery, f"output_root='{root}'", cwd=tmp_path)
    assert result.returncode == 1
    assert "K14 (mujoco), the pull opens the drawer: final_slide_m is " in result.stderr
    assert "must be at least 0.18" in result.stderr
    assert "report.html" in result.stderr


def test_cfg_job_prints_the_config_without_heavy_imports(tmp_path):
    result = cli("--cfg", "job", "seed=7", cwd=tmp_path, PYTHONPROFILEIMPORTTIME="1")
    assert yaml.safe_load(result.stdout)["seed"] == 7
    assert not [name for name in ("numpy", "pydantic", "pxr", "mujoco", "mitsuba") if name in result.stderr]
    assert not list(tmp_path.iterdir())


def test_help_lists_the_groups(tmp_path):
    assert "renderer: draft, isaac_rtx, pathtrace" in cli("--help", cwd=tmp_path).stdout


@pytest.mark.parametrize("saved", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_a_config_dir_adds_options(tmp_path, saved):
    (tmp_path / "renderer").mkdir()
    (tmp_path / "renderer/bright.yaml").write_bytes(saved("defaults:\n  - pathtrace\nexposure: 12e-1  # é\n"))
    assert refscene.load_config("renderer=bright", config_dir=tmp_path).renderer.exposure == 1.2


@pytest.mark.parametrize("content", [b"a:\n\tb: 1\n", b"a: 1\na: 2\n", "a: 1\n".encode("utf-16"), b"# caf\xe9\n"])
def test_an_unreadable_config_file_is_a_config_error(tmp_path, content):
    (tmp_path / "renderer").mkdir()
    (tmp_path / "renderer/bad.yaml").write_bytes(content)
    with pytest.raises(refscene.ConfigError, match=r"bad\.yaml|UTF-8"):
        refscene.load_config("renderer=bad", config_dir=tmp_path)


@pytest.mark.slow
def test_doctor_reports_what_works_and_the_mend_for_what_does_not(tmp_path):
    result = cli("doctor", cwd=tmp_path, DRJIT_LIBLLVM_PATH=str(tmp_path / "none.so"))
    assert result.returncode == 0
    assert "ok      engine mujoco" in result.stdout
    assert "absent  back end llvm     Install LLVM" in result.stdout


@pytest.mark.slow
def test_a_back_end_that_does_not_work_is_refused_before_any_work(tmp_path):
    result = cli("renderer.backend=llvm", cwd=tmp_path, DRJIT_LIBLLVM_PATH=str(tmp_path / "none.so"))
    assert "llvm back end does not work here" in result.stderr
    assert not (tmp_path / "outputs/kitchen").exists()


def test_the_package_runs_as_a_module(tmp_path):
    result = subprocess.run([sys.executable, "-m", "refscene", "--cfg", "job"], cwd=tmp_path, capture_output=True)
    assert b"seed: 2611" in result.stdout


def test_a_config_file_that_would_be_ignored_is_refused(tmp_path):
    (tmp_path / "it's mine/renderer").mkdir(parents=True)
    (tmp_path / "it's mine/renderer/fine.yaml").write_text("defaults: [pathtrace, _self_]\nsamples: 16")
    assert refscene.load_config("renderer=fine", config_dir=tmp_path / "it's mine").renderer.samples == 16
    (tmp_path / "it's mine/renderer/draft.yaml").write_text("samples: 16")
    assert "would be ignored" in cli("--config-dir", "it's mine", cwd=tmp_path).stderr


def test_load_config_works_inside_another_hydra_app(tmp_path):
    (tmp_path / "mine.yaml").write_text("answer: 42")
    with hydra.initialize_config_dir(str(tmp_path), version_base="1.3"):
        assert refscene.load_config("seed=3").seed == 3
        assert hydra.compose("mine").answer == 42
