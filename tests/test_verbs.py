import csv
import json

import pytest
from helpers import ENGINES_PHYSX_SLOW, QUICK, edit

import refscene
from refscene.report.sweep_page import SweepPage
from refscene.storage.hashing import hash_tree


@pytest.fixture(scope="module")
def other(load):
    return refscene.make_scene(load(*QUICK, "seed=4"))


def test_verify_names_each_changed_missing_and_extra_file(verb, copied):
    assert verb("verify", copied.folder) == (0, "1 run: every file is as recorded.\n")
    edit(copied.usd, {"drawer.physics:mass": 1.0})
    (copied.folder / "bundle/views/workspace.png").unlink()
    (copied.observations["two_views-none"] / ".answer").touch()
    status, output = verb("verify", copied.folder)
    assert status == 1
    assert [line.replace(f"{copied.folder}/", "").split() for line in output.splitlines()[:-1]] == [
        ["missing", "bundle/views/workspace.png"],
        ["changed", "hidden/scene.usda"],
        ["extra", "observation/two_views-none/.answer"],
    ]


def test_validate_passes_a_sound_run(verb, published):
    status, output = verb("validate", published.folder, "--engine", "mujoco", "--json")
    assert (status, next(iter(json.loads(output)["groups"]))) == (0, "mujoco")


@pytest.mark.parametrize("engine", ENGINES_PHYSX_SLOW)
def test_validate_checks_the_files_as_they_are_and_touches_nothing(verb, copied, engine):
    edit(copied.usd, {"drawer.physics:mass": 3.0})
    before = hash_tree(copied.folder)
    status, output = verb("validate", copied.folder, "--engine", engine)
    assert status == 1
    assert f"K7 ({engine})" in output
    assert "drawer.mass has value 3, not 2.1217" in output
    assert hash_tree(copied.folder) == before


def test_inspect_lists_bodies_joints_and_materials_in_si(verb, published):
    found = json.loads(verb("inspect", published.usd, "--json")[1])
    assert found["bodies"]["drawer"]["mass"] == 2.1217
    assert (found["joints"]["robot/panda_joint1"]["stiffness"], found["joints"]["drawer_slide"]["limits"]) == (
        400,
        [0, 0.4],
    )
    assert found["materials"]["handle"]["dynamic_friction"] == 0.931859
    assert "2 articulations, 11 static colliders" in verb("inspect", published.folder)[1]


@pytest.mark.parametrize("name", ["verify", "validate", "inspect", "report"])
def test_a_path_that_is_nothing_of_ours_gets_a_message(verb, tmp_path, name):
    (tmp_path / "notes.txt").write_text("hello")
    for path in (tmp_path, tmp_path / "notes.txt", tmp_path / "absent"):
        status, output = verb(name, path)
        assert (status, output[:7]) == (1, "Error: ")


@pytest.mark.parametrize(
    ("overrides", "key", "stages"),
    [
        ("seed=1", "seed", ["sample", "validate", "render", "publish"]),
        ("validation.limits.K14.slip_m=0.5", "validation.limits.K14.slip_m", ["validate", "render", "publish"]),
        ("renderer.samples=16", "renderer.samples", ["render", "publish"]),
        ("until=render", "until", []),
    ],
)
def test_diff_of_overrides_names_keys_and_stages(verb, overrides, key, stages):
    status, output = verb("diff", "", overrides, "--format", "json")
    assert (status, list(json.loads(output)["config"]), json.loads(output)["stages"]) == (1, [key], stages)


def test_diff_exits_as_diff_does(verb, published, copied, tmp_path):
    assert verb("diff", published.folder, copied.folder)[0] == 0
    assert verb("diff", "seed=2611 family.floor.size=12", "")[0] == 0
    assert verb("diff", published.folder, " ".join(QUICK))[0] == 0
    assert [verb("diff", published.folder, bad)[0] for bad in (tmp_path, "seed=abc", "a='", "absent")] == [2] * 4
    edit(copied.usd, {"drawer.physics:mass": 1.0})
    assert "hidden/scene.usda  changed" in verb("diff", published.folder, copied.folder)[1]


@pytest.mark.slow
def test_diff_of_runs_has_theta_margins_and_files(verb, published, other):
    found = json.loads(verb("diff", published.folder, other.folder, "--format", "json")[1])
    assert found["theta"]["drawer.mass"] == {"a": 2.1217, "b": other.theta["drawer.mass"]}
    assert found["checks"]["K8 (mujoco)"]["a"]["status"] == "passed"
    assert "hidden/scene.usda" in found["files"]
    assert not [name for name in found["files"] if name.startswith("observation/two_views-none/")]


def test_a_users_text_stays_text_in_markdown_and_csv(verb, tmp_path):
    verb("diff", "", "\"robot.description='a | *b* <i>'\"", "--to", tmp_path / "review.md")
    assert r"| a \| \*b\* \<i\> |" in (tmp_path / "review.md").read_text()
    page = SweepPage(
        "s", {}, [], [{"variant": "+a=1", "message": '=1,"2"\n3', "margin.K1": -0.5}], {}, {}, [], [], [], []
    )
    assert list(csv.reader(page.csv().splitlines(keepends=True)))[1] == ["'+a=1", '\'=1,"2"\n3', "-0.5"]
