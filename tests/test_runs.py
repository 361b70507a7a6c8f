"""A run's files, and what happens to them on a rerun, a failure or a kill."""

import dataclasses
import json
import subprocess

import pytest
import yaml
from helpers import QUICK, cli, command, edit

import refscene
from refscene.pipeline import runner, stage
from refscene.storage.hashing import changed_files, hash_tree

ZONES = ("hidden", "bundle", "observation")


class Log(stage.Progress):
    def __init__(self):
        self.ran, self.notes = [], []

    def done(self, stage, seconds):
        self.ran += [stage] * (seconds is not None)

    def note(self, message):
        self.notes.append(message)


def rerun(config, folder):
    refscene.make_scene(config, folder, log := Log())
    return log


@pytest.fixture
def new_code(monkeypatch):
    monkeypatch.setattr(stage, "code_digest", lambda *_: "another version")


@pytest.fixture
def sabotage(monkeypatch):
    """Have a stage's output damaged as soon as it is written, as a fault in the writer would."""

    def install(name, damage):
        def work(job):
            sound.work(job)
            damage(job.out)

        sound = next(s for s in runner.STAGES if s.name == name)
        stages = tuple(dataclasses.replace(s, work=work) if s is sound else s for s in runner.STAGES)
        monkeypatch.setattr(runner, "STAGES", stages)
        monkeypatch.setattr("refscene.pipeline.stages.STAGES", stages)

    return install


def test_a_run_is_laid_out_as_documented(quick, published):
    folder, record = published.folder, json.loads((published.folder / "run.json").read_text())
    assert folder.parts[-2:] == ("kitchen", f"seed-2611-{record['config_sha256'][:8]}")
    assert (record["status"], record["reached"], record["cause"]) == ("passed", "publish", None)
    assert record["files"] == hash_tree(folder, (*ZONES, "config.yaml", "report.html"))
    listing = {name: sorted(path.name for path in (folder / name).iterdir()) for name in ZONES}
    assert listing == {
        "hidden": [
            *("demo", "finalize.json", "ground_truth.json", "record.json", "renders", "robot", "scene.json"),
            *("scene.usda", "scene_physics.usda", "validation.json"),
        ],
        "bundle": ["ATTRIBUTION.md", "demo", "manifest.json", "record.json", "scene.json", "views"],
        "observation": sorted(
            [f"{views}-{told}" for views in ("text", "one_view", "two_views") for told in ("none", "partial", "all")]
            + ["two_views-none-probes"]
        ),
    }
    assert all("format_version" in json.loads(path.read_text()) for path in folder.rglob("*.json"))
    assert not any(path.is_symlink() for path in folder.rglob("*"))
    assert refscene.RunConfig.from_data(yaml.safe_load((folder / "config.yaml").read_text())).sha256 == quick.sha256


@pytest.mark.slow
def test_the_hash_covers_what_can_change_the_scene(load):
    plain = load().sha256
    assert load("until=sample", "cluster.threads=1", "output_root=elsewhere", "family.floor.size=12").sha256 == plain
    assert load(f"robot.urdf='{load().robot.urdf_path}'").sha256 == plain
    others = ["seed=1", "renderer=draft", "validation=strict", "family.lights.key.intensity=1", "demo_views=false"]
    assert len({plain, *(load(override).sha256 for override in others)}) == 6


@pytest.mark.ci
def test_the_robot_is_stored_once(load, published):
    other = refscene.make_scene(load("seed=3", "until=sample"))
    mine, theirs = ((run.folder / "hidden/robot/panda.usd").stat() for run in (published, other))
    assert mine.st_ino == theirs.st_ino
    assert not mine.st_mode & 0o222


def test_an_unchanged_rerun_does_nothing(load, quick, copied):
    before = hash_tree(copied.folder)
    assert rerun(quick, copied.folder).ran == []
    assert rerun(load(*QUICK, "until=sample"), copied.folder).ran == []
    assert hash_tree(copied.folder) == before


@pytest.mark.slow
def test_a_run_goes_on_from_where_it_stopped(load, quick, published, tmp_path):
    assert rerun(load(*QUICK, "until=validate"), tmp_path).ran == ["sample", "validate"]
    assert refscene.load_run(tmp_path).record.reached == "validate"
    assert rerun(quick, tmp_path).ran == ["render", "publish"]
    assert hash_tree(tmp_path, ZONES[1:]) == hash_tree(published.folder, ZONES[1:])


def test_an_edited_file_is_made_again_and_the_edit_is_kept(quick, published, copied):
    edit(copied.usd, {"drawer.physics:mass": 9.0})
    (copied.observations["two_views-none"] / "answer.txt").write_text("mine")
    edited = copied.usd.read_bytes()
    log = rerun(quick, copied.folder)
    assert log.ran == ["sample", "publish"]
    assert hash_tree(copied.folder, ZONES) == hash_tree(published.folder, ZONES)
    assert "hidden/scene.usda" in log.notes[0]
    kept = {path.name: path.read_bytes() for path in (copied.folder / "set_aside").rglob("*.*")}
    assert kept == {"scene.usda": edited, "answer.txt": b"mine"}


@pytest.mark.slow
def test_new_code_makes_a_run_again(quick, copied, new_code):
    assert rerun(quick, copied.folder).ran == ["sample", "validate", "render", "publish"]
    assert not changed_files(copied.folder, copied.record.files)
    assert not (copied.folder / "attempt").exists()
    assert rerun(quick, copied.folder).ran == []


def heavier(out):
    edit(out / "hidden/scene.usda", {"drawer.physics:mass": 3.0})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "damage", "expected"),
    [
        ("sample", heavier, r"K7 \(mujoco\).*mass_relative_error is 0.413961, and must be at most 1e-05"),
        ("sample", lambda out: (out / "hidden/robot/panda.usd").unlink(), r"K1 \(mujoco\).*panda\.usd"),
        ("sample", lambda out: edit(out / "hidden/scene.usda", {"Lights/fill.inputs:width": 1.7}), "S8"),
        ("render", lambda out: (out / "hidden/renders/A/workspace.png").unlink(), "provenance"),
        (
            "render",
            lambda out: replace(out / "hidden/renders/verify.json", '"passed": true', '"passed": false'),
            "views",
        ),
        ("validate", lambda out: replace(out / "hidden/validation.json", '"mujoco"', '"other"'), "validation"),
        ("sample", lambda out: replace(out / "hidden/ground_truth.json", ": 2.1217", ": 2.0"), "truth"),
    ],
)
def test_a_failed_run_leaves_the_earlier_publication_whole(quick, copied, new_code, sabotage, name, damage, expected):
    before = hash_tree(copied.folder, ZONES)
    sabotage(name, damage)
    with pytest.raises(refscene.GateError, match=expected) as failure:
        refscene.make_scene(quick, copied.folder)
    assert hash_tree(copied.folder, ZONES) == before
    assert not changed_files(copied.folder, copied.record.files)
    assert (copied.record.status, copied.record.cause) == ("failed", "gate")
    assert not (failure.value.folder / "observation").exists()
    assert "Failed in" in (failure.value.folder / "report.html").read_text()


def replace(path, old, new):
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.ci
def test_a_partial_rerun_does_not_unpublish(load, copied, new_code):
    before = hash_tree(copied.folder, (*ZONES, "run.json"))
    run = refscene.make_scene(load(*QUICK, "until=sample"), copied.folder)
    assert (run.folder.name, run.record.reached) == ("attempt", "sample")
    assert hash_tree(copied.folder, (*ZONES, "run.json")) == before


def test_an_error_is_recorded_as_one(quick, tmp_path, sabotage):
    sabotage("validate", lambda out: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        refscene.make_scene(quick, tmp_path)
    record = refscene.load_run(tmp_path).record
    assert (record.status, record.reached, record.cause) == ("failed", "validate", "error")
    assert not (tmp_path / "hidden/validation.json").exists()


@pytest.mark.slow
@pytest.mark.parametrize("moment", ["writing the USD", "checking on mujoco", "view 2 of 4"])
def test_a_killed_run_says_so_and_resumes(root, quick, published, tmp_path, moment):
    arguments = command(*QUICK, f"output_root='{root}'", f"hydra.run.dir='{tmp_path}'")
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        assert any(moment in line for line in process.stdout)
        process.kill()
    record = refscene.load_run(tmp_path).record
    assert (record.status, record.cause) == ("failed", "unfinished")
    assert not (tmp_path / "observation").exists()
    refscene.make_scene(quick, tmp_path)
    assert hash_tree(tmp_path, ZONES) == hash_tree(published.folder, ZONES)
    assert not list(tmp_path.rglob(".scratch*"))


def test_a_folder_that_is_someone_elses_is_refused(load, quick, copied, tmp_path):
    with pytest.raises(refscene.ConfigError, match="another config"):
        refscene.make_scene(load(*QUICK, "seed=1"), copied.folder)
    (tmp_path / "config.yaml").write_text("mine")
    with pytest.raises(refscene.ConfigError, match="not a run"):
        refscene.make_scene(quick, tmp_path)
    assert (tmp_path / "config.yaml").read_text() == "mine"


def test_a_newer_or_damaged_record_is_named(copied):
    replace(copied.folder / "run.json", '"format_version": 1', '"format_version": 99')
    (copied.folder / "hidden/ground_truth.json").write_text("{")
    with pytest.raises(refscene.RunError, match=r"format version 99\. Upgrade"):
        _ = copied.record
    with pytest.raises(refscene.RunError, match="damaged"):
        _ = copied.theta


@pytest.mark.slow
def test_two_fresh_processes_write_the_same_bytes(tmp_path):
    trees = []
    for name, hash_seed, threads in (("one", "1", 1), ("two/and é", "2", 2)):
        (cwd := tmp_path / name).mkdir(parents=True)
        result = cli(*QUICK[1:], "seed=0", f"cluster.threads={threads}", cwd=cwd, PYTHONHASHSEED=hash_seed)
        assert result.returncode == 0, result.stderr
        assert [path.name for path in cwd.iterdir()] == ["outputs"]
        (folder,) = cwd.glob("outputs/kitchen/*")
        trees.append((folder.name, hash_tree(folder, ZONES)))
    assert trees[0] == trees[1]
    assert len(trees[0][1]) > 35


@pytest.mark.ci
def test_an_earlier_until_does_not_vouch_for_a_damaged_publication(load, published, copied):
    package = copied.observations["two_views-none"]
    (package / "answer.json").write_text("{}")
    (package / "base_text.md").write_text("It weighs 2.1217 kg.")
    replace(copied.folder / "config.yaml", "seed: 2611", "seed: 1")
    assert rerun(load(*QUICK, "until=sample"), copied.folder).ran == ["publish"]
    assert hash_tree(copied.folder, ZONES) == hash_tree(published.folder, ZONES)
    assert {path.name for path in (copied.folder / "set_aside").rglob("*.*")} == {
        "answer.json",
        "base_text.md",
        "config.yaml",
    }
