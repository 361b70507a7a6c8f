"""The least-squares baseline."""

import json
import shutil

import pytest
from helpers import PROJECT

import refscene
from refscene.pipeline.stages.packages import write_packages

PROBES = "observation/two_views-none-probes"


@pytest.mark.slow
def test_the_kitchens_dynamics_are_recovered_and_its_contact_frictions_are_not(published, verb, tmp_path):
    shutil.copytree(published.folder / PROBES, tmp_path / "package")
    status, output = verb("identify", tmp_path / "package", "--to", tmp_path / "e.json")
    assert (status, "reveals 3 of 5" in output) == (0, True)
    found = json.loads((tmp_path / "e.json").read_text())
    assert found["notes"]["unrevealed"].keys() == {"drawer.contact_friction", "handle.contact_friction"}
    (scene,) = refscene.score(published.folder, tmp_path / "e.json", behaviour=False).scenes.values()
    for key, error in found["notes"]["standard_errors"].items():
        assert scene.theta[key].error < min(0.02, 5 * error / scene.theta[key].truth)
    assert scene.theta["drawer.contact_friction"].estimate == 0.5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("overrides", "larger", "smaller"),
    [
        ("family.cube.classes=[foam] family.materials.foam.friction=[0.65,0.8]", "object_1", ["table"]),
        (
            "family.objects=2 family.cube.classes=[wood] family.materials.wood.friction=[0.25,0.3] "
            "family.theta.table.contact_friction=[0.4,0.5]",
            "table",
            ["object_1", "object_2"],
        ),
    ],
)
def test_the_larger_friction_is_found_and_the_smaller_is_called_invisible(load, tmp_path, overrides, larger, smaller):
    conditions = "observe.conditions=[text-none-probes]"
    config = load("family=tabletop", "engine=mujoco", "until=sample", conditions, *overrides.split())
    run = refscene.make_scene(config)
    truth = write_packages(config, run, run.scene, run.ground_truth, tmp_path)[0].theta
    found = refscene.identify(
        tmp_path / "text-none-probes"
    )  # with the default priors, not those that it was drawn from
    hidden = [f"{label}.contact_friction" for label in smaller]
    assert all("Only the larger" in found.unrevealed[key] for key in hidden)
    assert not found.poor_fits
    for key in truth.keys() - set(hidden):
        assert found.theta[key] == pytest.approx(truth[key], rel=0.02), key
    assert all(found.theta[key] < found.theta[f"{larger}.contact_friction"] for key in hidden)


@pytest.mark.slow
def test_a_hinge_gives_its_inertia_and_not_the_doors_mass(door):
    found = refscene.identify(door.folder / PROBES, config_dir=PROJECT / "examples/door")
    assert "moment of inertia" in found.unrevealed["door.mass"]
    for key in ("hinge.joint_damping", "hinge.joint_friction"):
        assert found.theta[key] == pytest.approx(door.theta[key], rel=0.02)
    with pytest.raises(refscene.ConfigError, match="needs --config-dir"):
        refscene.identify(door.folder / PROBES)


def test_it_needs_probes_and_leaves_the_package_alone(published, verb, tmp_path):
    assert "no measured motion" in verb("identify", published.observations["text-none"], "--to", tmp_path / "e.json")[1]
    assert "must stay" in verb("identify", published.folder / PROBES, "--to", published.folder / PROBES / "e.json")[1]
