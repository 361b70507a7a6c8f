"""refscene can grow, and be edited, without moving an id or a lock or redoing work that the edit cannot change.

These tests edit a copy of the source, as a developer would, and run that copy.
"""

import gc
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import PROJECT, QUICK, SMALL_BIMANUAL, SMALL_TABLETOP, SMALL_VARIED

import refscene
from refscene.pipeline import code_digest, source_code
from refscene.pipeline.stage import NEVER_IN_A_STAGE, Job
from refscene.pipeline.stages import STAGES
from refscene.storage.hashing import hash_tree

FAULTY = PROJECT / "tests/faulty"


class Checkout:
    """A copy of refscene that a test may edit."""

    def __init__(self, folder):
        self.folder = folder
        for name in ("refscene", "conf"):
            shutil.copytree(PROJECT / name, folder / name)

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        (self.folder / name).write_text(text.replace(old, new, 1))

    def append(self, name, text):
        with (self.folder / name).open("a") as file:
            file.write(f"\n{text}\n")

    def python(self, *arguments):
        variables = os.environ | {"PYTHONPATH": str(self.folder)}
        command = [sys.executable, "-P", *map(str, arguments)]
        done = subprocess.run(command, cwd=self.folder, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def refscene(self, *arguments):
        return self.python("-m", "refscene", *arguments)


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path / "checkout")


def grow(checkout):
    """Add config keys at several depths, a kind of θ, a rule for views, and a field of the harness."""
    for name, anchor, field in [
        ("config/run_config.py", "    demo_views: Annotated[bool, Field(strict=True)]\n", "season: int = 0"),
        ("families/kitchen/family.py", "    limits_type = KitchenLimits\n", "spring: float = 0.0"),
        ("scene/camera.py", "    width: Pixels\n", "blur_px: float = 0.0"),
        ("scene/schema.py", '    axis: Literal["X", "Y", "Z"] = "X"\n', "backlash: NonNegative = 0.0"),
        ("observe/probes.py", '    kind: Literal["joint"] = "joint"\n', "filmed: bool = False"),
        ("observe/probes.py", "    noise_m: NonNegative\n", "noise_px: float = 0.5"),
        ("agent/harness.py", "    depth: bool = True\n", "hearing: bool = False"),
    ]:
        checkout.edit(f"refscene/{name}", anchor, f"{anchor}    {field}\n")
    checkout.append("conf/config.yaml", "season: 0")
    checkout.append("conf/family/kitchen.yaml", "spring: 0.0")
    checkout.append(
        "refscene/scene/quantities.py",
        "QUANTITIES['joint_backlash'] = Quantity(name='joint_backlash', owner='joint', unit='N/m', "
        "noun='a backlash', meaning='the backlash of {}', error_scale='log', plausible=(1.0, 10.0, 100.0), "
        "scene_field='backlash', saved_field='stiffness', usd_attributes=('drive:{axis}:physics:stiffness',))",
    )


@pytest.mark.slow
def test_new_config_fields_and_a_new_kind_of_theta_move_no_id_lock_or_byte(checkout, load, quick, published):
    grow(checkout)
    script = """if True:
        import json, sys, refscene
        from refscene.observe.conditions import Condition
        from refscene.usd.edit import set_theta
        from refscene.usd.read_physics import read_physics

        config = refscene.load_config(*sys.argv[1:])
        run = refscene.make_scene(config, "run")
        new_keys = ("season=1", "family.spring=2.0", "+camera.workspace.blur_px=1.0")
        used = [refscene.load_config(*sys.argv[1:], key) for key in new_keys]
        lock = config.protocol.covering(["drawer_slide.joint_backlash"], [Condition.parse("text-none")])
        lock.require_current("a scene with a spring")
        lock.require_same(config.protocol, "a scene with a spring", "one without")
        changed = run.usd.with_name("changed.usda")
        changed.write_bytes(run.usd.read_bytes())
        set_theta(changed, {"drawer_slide.joint_backlash": 7.0})
        backlash = read_physics(changed).joints["drawer_slide"].stiffness
        changed.unlink()
        stiffer = run.scene.with_values({"drawer_slide.joint_backlash": 7.0})
        print(json.dumps({
            "source": refscene.__file__,
            "scene_id": config.scene_id,
            "lock": config.protocol.sha256,
            "harness": refscene.load_config("family=bimanual", "extension=agent").extension.leader.policy.identity(),
            "other_ids": [other.scene_id for other in used],
            "new_rules": sorted(lock.rules.keys() - config.protocol.rules.keys()),
            "backlash": [backlash, stiffer.joint("drawer_slide").backlash],
        }))
    """
    found = json.loads(checkout.python("-c", script, *QUICK, f"output_root='{quick.output_root}'"))
    assert Path(found["source"]).is_relative_to(checkout.folder)
    assert (found["scene_id"], found["lock"]) == (quick.scene_id, quick.protocol.sha256)
    assert found["harness"] == load("family=bimanual", "extension=agent").extension.leader.policy.identity()
    zones = ("hidden", "bundle", "observation")
    assert hash_tree(checkout.folder / "run", zones) == hash_tree(published.folder, zones)
    assert len({quick.scene_id, *found["other_ids"]}) == 4, "a key that is used does count"
    assert (found["new_rules"], found["backlash"]) == (["error.joint_backlash"], [7.0, 7.0])


@pytest.mark.slow
def test_an_edit_redoes_only_the_stages_that_it_can_change(checkout, bench):
    def redone():
        lines = checkout.refscene("--config-dir", FAULTY, *bench.overrides).splitlines()
        assert sum("passed in" in line or "up to date" in line for line in lines) == 4
        return [line.split()[0] for line in lines if "passed in" in line]

    def views():
        return sorted(checkout.folder.glob("outputs/cache/views/*"))

    assert redone() == ["sample", "validate", "render", "publish"]
    first_views = views()
    for name in (
        "agent/driver.py",
        "agent/planners/rules.py",
        "episodes/tasks/goals.py",
        "scoring/fit.py",
        "cli/view.py",
    ):
        checkout.append(f"refscene/{name}", "EDITED = True")
    checkout.append("refscene/scene/schema.py", "# A comment.")
    checkout.edit("refscene/render/pathtrace.py", '"""', '"""Another docstring. ')
    checkout.edit("refscene/usd/write.py", "def write_scene(", "def write_scene(\n")
    assert redone() == []

    checkout.append("refscene/engines/mujoco_model.py", "EDITED = True")
    assert redone() == ["validate", "publish"]
    checkout.append("refscene/render/gates.py", "EDITED = True")
    assert "render" in redone() and views() == first_views, "the gates run again, on the views that it has"
    checkout.append("refscene/render/tone.py", "EDITED = True")
    assert redone() == ["render", "publish"] and len(views()) == 2 * len(first_views)


@pytest.mark.slow
def test_a_set_can_be_extended_and_frozen_after_an_edit_to_the_agent_and_is_then_kept(checkout, bench):
    command = ("--config-dir", FAULTY, *bench.overrides, "secret_file=key")
    checkout.refscene("keygen", "key")
    checkout.refscene(*command, "seed=0")
    checkout.append("refscene/agent/driver.py", "EDITED = True")
    assert "2 scenes, 1 to make" in checkout.refscene(*command, "seed=0", "batch=2")
    assert "Froze 2 scenes as the held-out split" in checkout.refscene("freeze", "outputs/faulty", "--split", "test")

    before = hash_tree(checkout.folder / "outputs/faulty")
    checkout.append("refscene/scene/schema.py", "EDITED = True")
    assert "frozen in the split test, and is kept" in checkout.refscene(*command, "seed=0")
    output = checkout.refscene(*command, "seed=0", "batch=2")
    assert "Frozen runs are kept" in output and "2 of 2 runs passed" in output
    assert hash_tree(checkout.folder / "outputs/faulty") == before

    next(checkout.folder.glob("outputs/faulty/seed-1-*/hidden/scene.usda")).write_text("edited")
    with pytest.raises(AssertionError, match=r"(?s)1 of 2 runs passed.*changed hidden/scene\.usda"):
        checkout.refscene(*command, "seed=0", "batch=2")


def test_the_agents_code_is_in_no_stage_of_the_family_that_imports_it(load):
    config = load("family=bimanual", "engine=mujoco")
    for stage in STAGES:
        modules = code_digest.reachable_files(*stage.code_scope(config))
        assert "refscene.families.bimanual.layout" in modules
        assert not [name for name in modules if name.startswith(("refscene.agent", "refscene.episodes"))]


@pytest.mark.slow
@pytest.mark.parametrize(
    "overrides",
    [
        pytest.param(QUICK, id="kitchen"),
        pytest.param((*SMALL_TABLETOP, "seed=848", "engine=auto"), id="tabletop", marks=pytest.mark.slow),
        pytest.param(SMALL_VARIED, id="kitchen_varied", marks=pytest.mark.slow),
        pytest.param((*SMALL_BIMANUAL, "family.task=instructed_pick"), id="bimanual", marks=pytest.mark.slow),
    ],
)
def test_every_function_that_a_stage_runs_is_in_its_digest(load, tmp_path, overrides):
    """The cache is empty, so that the stages also run what fills it."""
    config = load(*overrides, "demo_views=false", f"output_root='{tmp_path}'")
    run, package = refscene.Run(tmp_path / "run"), str(PROJECT / "refscene")
    (run.folder / "hidden").mkdir(parents=True)
    assert config.scene_id and config.protocol
    bookkeeping = {"code_digest.py", "source_code.py", "provenance.py", "parsing.py", "pool.py"}
    gc.collect()  # or generators that earlier tests left unfinished would be closed, and so run, during a stage
    for stage in STAGES:
        files = set()
        sys.setprofile(
            lambda frame, event, _, add=files.add: frame.f_code.co_name != "<module>" and add(frame.f_code.co_filename)
        )
        try:
            stage.work(Job(config, run, run.folder, lambda text: None))
        finally:
            sys.setprofile(None)
        ran = {Path(file) for file in files if file.startswith(package) and Path(file).name not in bookkeeping}
        assert len(ran) > 10
        assert ran - set(code_digest.reachable_files(*stage.code_scope(config)).values()) == set(), stage.name


def test_a_single_file_family_counts_with_the_files_that_it_imports(tmp_path, monkeypatch):
    (tmp_path / "my_family.py").write_text("import json\nfrom my_parts import WIDTH\n\nclass Mine: ...\n")
    (tmp_path / "my_parts.py").write_text("from refscene import kit\n\nWIDTH = 1\n")
    (tmp_path / "my_notes.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    modules = code_digest.modules_of(__import__("my_family").Mine)
    found = code_digest.reachable_files(tuple(modules), NEVER_IN_A_STAGE)
    assert {name for name in found if not name.startswith("refscene")} == {"my_family", "my_parts"}
    assert "refscene.checks.joints" in found


@pytest.mark.parametrize(
    ("edited", "counts"),
    [
        ('"""Other words."""\n# A comment.\ndef f(x):\n    """More."""\n    return (x\n        + 1)\n', False),
        ("def f(x):\n    return x + 2\n", True),
        ("def f(x):\n    return x + 1.0\n", True),
        ("def f(x):\n    return x + 1\nTEXT = '# no comment'\n", True),
    ],
)
def test_a_files_digest_follows_what_it_does(tmp_path, edited, counts):
    path = tmp_path / "module.py"
    path.write_text("def f(x):\n    return x + 1\n")
    before = source_code.read_source.__wrapped__(path)
    assert source_code.read_source.__wrapped__(path) == before, "the second reading is the stored one"
    path.write_text(edited)
    assert (source_code.read_source.__wrapped__(path).digest != before.digest) == counts
