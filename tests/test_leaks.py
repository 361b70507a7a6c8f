import json
import shutil

import pytest
from helpers import QUICK
from PIL import Image, PngImagePlugin

import refscene
from refscene.observe.labelled import LabelledScene
from refscene.observe.leaks import scan
from refscene.pipeline.stages.packages import conditions_of, packages, withheld_values


@pytest.fixture(scope="module")
def meant(quick, published):
    made = packages(quick, LabelledScene(published.scene, {}), published, conditions_of(quick, published.scene))
    return {str(package.condition): package for package in made}


@pytest.fixture
def planted(meant, published, tmp_path):
    """Write a package, let `change` alter its folder, and give the scan's complaint."""

    def plant(change, condition="two_views-none", withheld=None, seed=2611):
        shutil.copytree(published.folder / "bundle/views", views := tmp_path / "views", copy_function=shutil.copyfile)
        manifest = meant[condition].write(folder := tmp_path / "package", views)
        withheld = withheld or withheld_values(published.scene, published.ground_truth)
        assert scan(folder, meant[condition], manifest, withheld, seed).status == "passed"
        change(folder)
        return scan(folder, meant[condition], manifest, withheld, seed).reason

    return plant


def appending(name, text):
    return lambda folder: (folder / name).write_bytes((folder / name).read_bytes() + text.encode())


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("It weighs 2.1217 kg.", "drawer.mass as 2.1217"),
        ("It weighs about 2.1 kg.", "drawer.mass as 2.1"),
        ("It weighs 2122 g.", "drawer.mass as 2122"),
        ("It weighs 20.8 N.", "drawer.weight"),
        ("Friction 6.6e-1.", "drawer.contact_friction"),
        ("Friction .93", "handle.contact_friction"),
        ("Scene 2611.", "seed is base_text.md"),
        ("See ground_truth.json.", "ground_truth"),
        ("It is Held-Out.", "held-out"),
        ("Config 3fa91c07be5d22a1.", "foreign_hashes"),
        ("2\0.\0001\0", "unreadable_files"),
    ],
)
def test_a_planted_sentence_is_caught(planted, sentence, expected):
    assert expected in planted(appending("base_text.md", sentence))


@pytest.mark.parametrize(
    "name",
    ["disclosed_parameters.json", "cameras.json", "manifest.json", "probes.json", "probes/drawer_slide-kick.csv"],
)
def test_every_text_file_is_scanned(planted, name):
    assert f"joint_damping as 2.80644 in {name}" in planted(appending(name, "2.80644"), "two_views-none-probes")


def test_a_disclosed_value_is_excused_only_where_and_as_it_was_meant(planted):
    reason = planted(lambda f: [appending(n, t)(f) for n, t in PLANTS.items()], "text-all")
    assert "2.12 in base_text.md" in reason
    assert "2.1217 in disclosed_parameters.json" in reason


PLANTS = {"base_text.md": "2.12", "disclosed_parameters.json": "2.1217"}


def with_comment(folder):
    note = PngImagePlugin.PngInfo()
    note.add_text("Comment", "heavy")
    Image.new("RGB", (8, 8)).save(folder / "views/workspace.png", pnginfo=note)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (with_comment, "images_with_metadata is views/workspace.png"),
        (appending("views/workspace.png", "heavy"), "images_with_metadata is views/workspace.png"),
        (lambda folder: (folder / "views/notes.txt").touch(), "unexpected_files is views/notes.txt"),
        (lambda folder: (folder / "cameras.json").unlink(), "unexpected_files is cameras.json"),
        (lambda folder: (folder / "2611").mkdir(), "seed is a file's name"),
        (lambda folder: (folder / "views/workspace.png").rename(folder / "views/m2.12.png"), "unexpected_files"),
    ],
)
def test_a_planted_file_is_caught(planted, change, expected):
    assert expected in planted(change)


def test_a_public_number_that_equals_a_withheld_one_by_chance_passes_once(planted):
    reason = planted(appending("base_text.md", "93"), withheld={"handle.contact_friction": 0.93}, seed=93)
    assert "handle.contact_friction as 93" in reason


@pytest.mark.slow
@pytest.mark.parametrize("description", ["an arm for a drawer of 2.12 kg", "an arm that pulls 40 cm", "an arm of 400"])
def test_a_leak_through_the_config_stops_publication(load, tmp_path, description):
    with pytest.raises(refscene.GateError, match="withheld_values"):
        refscene.make_scene(load(*QUICK, f"robot.description='{description}'", "demo_views=false"), tmp_path)
    assert not (tmp_path / "observation").exists()
    assert not (tmp_path / "bundle").exists()
    assert json.loads((tmp_path / "hidden/finalize.json").read_text())["passed"] is False


@pytest.mark.slow
def test_digits_in_a_name_are_no_leak(load, tmp_path):
    config = load(*QUICK, "seed=7", "renderer.name=draft2", "robot.description='a 7-DoF FR3'", "demo_views=false")
    assert "a 7-DoF FR3" in refscene.load_observation(refscene.make_scene(config, tmp_path).folder, "text-none").text
