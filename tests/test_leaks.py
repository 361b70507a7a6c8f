import json
import shutil

import pytest
from helpers import QUICK
from PIL import Image, PngImagePlugin

import refscene
from refscene.observe.leaks import scan
from refscene.observe.public import PublicScene
from refscene.storage.hashing import hash_tree


@pytest.fixture
def package(copied):
    return copied.observations["two_views-none"]


@pytest.fixture(scope="module")
def public(quick, published):
    statements = quick.family.describe(published.scene.without_physics(), quick.robot.spec.description)
    return PublicScene(
        statements=statements,
        cameras=quick.cameras,
        credits=[quick.robot.spec.credit],
        engines=quick.engines,
        renderer="draft",
    )


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("It weighs 2.1217 kg.", "drawer.mass as 2.1217"),
        ("It weighs about 2.1 kg.", "drawer.mass as 2.1"),
        ("It weighs 2122 g.", "drawer.mass as 2122"),
        ("Friction 6.6e-1.", "drawer.contact_friction"),
        ("Scene 2611.", "seed is base_text.md"),
        ("See ground_truth.json.", "ground_truth"),
    ],
)
def test_a_planted_sentence_is_caught(published, package, public, sentence, expected):
    assert scan(package, public, published.theta, 2611).status == "passed"
    with (package / "base_text.md").open("a") as text:
        text.write(sentence)
    assert expected in scan(package, public, published.theta, 2611).reason


def test_a_stray_file_and_image_metadata_are_caught(published, package, public):
    shutil.copy(published.usd, package / "views")
    note = PngImagePlugin.PngInfo()
    note.add_text("Comment", "heavy")
    Image.new("RGB", (8, 8)).save(package / "views/workspace.png", pnginfo=note)
    reason = scan(package, public, published.theta, 2611).reason
    assert "unexpected_files is views/scene.usda" in reason
    assert "images_with_metadata is views/workspace.png" in reason


def test_a_public_number_that_equals_a_withheld_one_by_chance_passes(package, public):
    assert scan(package, public, {"handle.contact_friction": 0.93}, seed=93).status == "passed"


@pytest.mark.parametrize("description", ["an arm for a drawer of 2.12 kg", "an arm that pulls 40 cm", "an arm of 400"])
def test_a_leak_through_the_config_stops_publication(load, tmp_path, description):
    with pytest.raises(refscene.GateError, match="withheld_values"):
        refscene.make_scene(load(*QUICK, f"robot.description='{description}'"), tmp_path)
    assert not (tmp_path / "observation").exists()
    assert not (tmp_path / "bundle").exists()
    assert json.loads((tmp_path / "hidden/finalize.json").read_text())["passed"] is False


def test_the_package_does_not_depend_on_theta(load, published, tmp_path):
    other = refscene.make_scene(load(*QUICK, "seed=5", "demo_views=false", f"output_root='{tmp_path}'"))
    assert other.theta != published.theta
    assert hash_tree(other.folder / "observation") == hash_tree(published.folder / "observation")


def test_digits_in_a_name_are_no_leak(load, tmp_path):
    config = load(*QUICK, "seed=7", "renderer.name=draft2", "robot.description='a 7-DoF FR3'", "demo_views=false")
    assert (
        "a 7-DoF FR3"
        in (refscene.make_scene(config, tmp_path).observations["two_views-none"] / "base_text.md").read_text()
    )
