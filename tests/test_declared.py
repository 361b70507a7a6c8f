"""Families that are declared in YAML, the checks that follow from θ, and households."""

import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from helpers import ENGINES, PROJECT, SMALL_FRAMED, SMALL_HOUSEHOLD, check, failures, sample

import refscene
from refscene.families.declared import drawing
from refscene.objects.kinds import KINDS, generate
from refscene.pipeline.stages.packages import write_packages
from refscene.scene.mass import inertia_tensor
from refscene.scene.parts import solid_mass, spread_over, volume
from refscene.scene.quantities import QUANTITIES
from refscene.storage.hashing import hash_tree
from refscene.usd.edit import set_theta

RAMP, PROBES = PROJECT / "examples/ramp", "observation/two_views-none-probes"
BLOCK = {"shapes": [{"size": [0.08, 0.06, 0.04]}], "material": "wood"}
SHELF = {"shapes": [{"size": [0.5, 0.3, 0.1]}], "fixed": True}


@pytest.fixture
def declared(root, tmp_path):
    """Load a family whose file has these keys."""

    def load(*overrides, **keys):
        (tmp_path / "family").mkdir(exist_ok=True)
        text = yaml.safe_dump({"defaults": ["declared", "_self_"], "name": "mine", **keys}, sort_keys=False)
        (tmp_path / "family/mine.yaml").write_text(text)
        shared = ("family=mine", *SMALL_FRAMED, "until=validate", f"output_root='{root}'")
        return refscene.load_config(*shared, *overrides, config_dir=tmp_path)

    return load


@pytest.fixture(scope="module")
def ramp(root):
    return refscene.load_config("family=ramp", "seed=1", *SMALL_FRAMED[:2], f"output_root='{root}'", config_dir=RAMP)


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_varies_by_seed_and_its_colliders_hold_its_solid(kind):
    first, second = (generate(kind, np.random.default_rng(seed), KINDS[kind].materials[0]) for seed in (0, 1))
    assert first != second
    for part in first.parts:
        colliders, solid = [shape for shape in part.shapes if shape.material], sum(map(volume, part.matter))
        assert 0.9 * solid < sum(map(volume, colliders))
        if kind in ("mug", "bowl", "pan"):
            assert sum(map(volume, colliders)) < 2 * solid


def test_a_mesh_has_the_inertia_of_the_box_that_it_is():
    from refscene import kit

    box = kit.box("box", (0, 0.3), (0, 0.2), (0, 0.1), material="wood")
    hull = kit.hull("hull", [(x, y, z) for x in (0, 0.3) for y in (0, 0.2) for z in (0, 0.1)], material="wood")
    found, expected = spread_over([hull], 1.0, 2.0), solid_mass([box], 2.0)
    assert found.center_of_mass == pytest.approx((0.15, 0.1, 0.05))
    assert inertia_tensor(found) == pytest.approx(inertia_tensor(expected), abs=1e-7)
    assert kit.Shape.model_validate_json(hull.model_dump_json()).points == hull.points


def test_the_small_household_has_every_kind_of_theta(household):
    assert {key.partition(".")[2] for key in household.theta} == set(QUANTITIES)


def test_only_a_disclosure_names_material_and_size(household):
    none, partial = (refscene.load_observation(household.folder, f"text-{each}").text for each in ("none", "partial"))
    assert "closed carton" in none
    assert [word for word in ("cardboard", "measures") if word in partial and word not in none] == [
        "cardboard",
        "measures",
    ]


def test_a_ball_lies_in_a_bowl(load):
    keys = ("family.kinds=[bowl,ball]", "family.objects=2", "family.ball_in_bowl=1", "until=validate")
    scene = refscene.make_scene(load("family=household", "engine=mujoco", *keys)).scene
    bowl, ball = (np.array(scene.body(f"object_{number}").pose.position) for number in (1, 2))
    assert np.linalg.norm((ball - bowl)[:2]) < 0.01
    assert ball[2] - bowl[2] < scene.facts["objects"]["object_2"]["size"][2] / 2


def test_packages_without_motion_do_not_change_with_withheld_theta(load, household, monkeypatch, tmp_path):
    def other_value(random, ends, unit):
        return SimpleNamespace(value=round(ends[0] + 0.3 * (ends[1] - ends[0]), 6))

    monkeypatch.setattr(drawing, "draw", other_value)
    config = load(*SMALL_HOUSEHOLD, "seed=0", f"output_root='{tmp_path}'")
    other = refscene.make_scene(config)
    assert all(other.theta[key] != value for key, value in household.theta.items())
    for name in ("text-none", "one_view-none", "two_views-none"):
        assert hash_tree(other.observations[name]) == hash_tree(household.observations[name])
    for name in ("probes.json", "geometry.json"):
        assert (other.folder / PROBES / name).read_bytes() == (household.folder / PROBES / name).read_bytes()


@pytest.mark.parametrize("engine", ENGINES)
def test_a_wrong_value_in_the_file_fails_the_readback_and_the_measurement(load, household, tmp_path, engine):
    shutil.copytree(household.folder, tmp_path / "run", copy_function=shutil.copyfile)
    run, key = refscene.load_run(tmp_path / "run"), next(key for key in household.theta if "stiffness" in key)
    set_theta(run.usd, {key: 1.2 * run.theta[key]})
    found = failures(check(load(*SMALL_HOUSEHOLD, "seed=0"), run, engine).values())
    assert found.keys() == {"holds", "acts"}
    assert key in found["acts"]


def test_a_body_that_slides_off_fails_the_check_of_rest(declared):
    bodies = {"slope": SHELF | {"tilt_deg": 25}, "block": BLOCK | {"on": "slope", "theta": {"mass": "auto"}}}
    bodies["block"]["values"] = {"contact_friction": 0.2}
    with pytest.raises(refscene.GateError, match=r"rests.*block.moved_m"):
        refscene.make_scene(declared(bodies=bodies))


def test_a_parameter_that_acts_on_nothing_must_be_marked_inert(declared):
    flap = BLOCK | {"z": 0.125}
    shelf = SHELF | {"theta": {"contact_friction": [0.3, 0.6]}}
    with pytest.raises(refscene.GateError, match=r"no probe depends on shelf.contact_friction. Mark it inert"):
        refscene.make_scene(declared(bodies={"shelf": shelf, "flap": flap}, joints=(joints := _hinge())))
    shelf["inert"] = {"contact_friction": "Nothing touches it."}
    run = refscene.make_scene(declared(bodies={"shelf": shelf, "flap": flap}, joints=joints))
    assert run.scene.theta["shelf.contact_friction"].inert


def _hinge():
    joint = {"kind": "revolute", "child": "flap", "parent": "shelf", "at": [-0.04, 0, 0], "axis": "z"}
    return {"hinge": joint | {"limits": [0, 1.5]}}


def test_a_fixed_body_that_floats_fails_the_check_of_the_layout(declared):
    with pytest.raises(refscene.GateError, match=r"fits.*shelf"):
        refscene.make_scene(declared(bodies={"shelf": SHELF | {"z": 0.5}, "block": BLOCK}))


def test_an_object_that_no_camera_shows_fails_a_check(declared):
    cameras = {"away": {"eye": [1, 0, 1], "target": [2, 0, 0], "fovy_deg": 30, "width": 160, "height": 90}}
    with pytest.raises(refscene.GateError, match="block_px is 0"):
        refscene.make_scene(declared("until=render", bodies={"block": BLOCK}, cameras=cameras))


@pytest.mark.parametrize(
    ("bodies", "expected"),
    [
        ({}, "at least one body"),
        ({"a": BLOCK | {"on": "tabel"}}, "no earlier body 'tabel'"),
        ({"a": BLOCK | {"generate": "mug"}}, "exactly one of shapes, generate and file"),
        ({"a": {"generate": "mugg"}}, "mugg.*mug"),
        ({"a": BLOCK | {"material": "oak"}}, "no material 'oak'"),
        ({"a": BLOCK | {"theta": {"friction": [0, 1]}}}, "contact_friction"),
        ({"a": BLOCK | {"theta": {"restitution": [0.5, 1.5]}}}, "restitution must be at most 1"),
        ({"a": SHELF | {"theta": {"mass": [1, 2]}}}, "has no mass"),
        ({"a": BLOCK | {"z": 0.4}}, "must be fixed or on a joint"),
        ({"a": {"shapes": [{"kind": "sphere", "size": [1, 2]}]}}, r"size of a sphere is \[diameter\]"),
    ],
)
def test_a_mistake_in_the_file_is_named(declared, bodies, expected):
    with pytest.raises(refscene.ConfigError, match=expected):
        sample(declared(bodies=bodies))


def test_a_body_that_has_no_room_is_refused_with_the_cause(declared):
    with pytest.raises(refscene.GateError, match="no_hollow_in_shelf"):
        sample(declared(bodies={"shelf": SHELF, "block": BLOCK | {"inside": "shelf"}}))


@pytest.mark.ci
def test_the_true_household_is_a_rebuilt_scene_with_no_error(household):
    for name in ("bundle/scene.json", "hidden/scene.usda"):
        (score,) = refscene.score(household.folder, household.folder / name).scenes.values()
        assert (score.status, score.rebuilt.settles) == ("scored", True), score.message
        assert max(each.error for each in score.theta.values()) < 1e-4
        assert score.behaviour.error < 0.01 < score.behaviour.baseline_error


@pytest.mark.slow
def test_identify_finds_a_friction_on_a_ramp(ramp):
    run = refscene.make_scene(ramp)
    found = refscene.identify(run.folder / PROBES, config_dir=RAMP)
    assert found.theta["block.contact_friction"] == pytest.approx(run.theta["block.contact_friction"], abs=0.02)
    assert not found.refused


def test_identify_refuses_a_slope_whose_geometry_it_is_not_given(declared, tmp_path):
    bodies = {"slope": SHELF | {"tilt_deg": 8}, "block": BLOCK | {"on": "slope"}}
    config = declared("observe.conditions=[text-none-probes]", bodies=bodies, public_geometry=False)
    run = refscene.make_scene(config)
    write_packages(config, run, run.scene, run.ground_truth, tmp_path)
    found = refscene.identify(tmp_path / "text-none-probes", config_dir=tmp_path)
    assert "public_geometry=true" in found.refused["block.contact_friction"]
    assert "block.contact_friction" not in found.theta


def test_identify_refuses_motion_that_no_value_explains(declared, tmp_path):
    config = declared("observe.conditions=[text-none-probes]", bodies={"block": BLOCK})
    run = refscene.make_scene(config)
    write_packages(config, run, run.scene, run.ground_truth, tmp_path)
    observation = refscene.load_observation(tmp_path / "text-none-probes")
    observation.evidence.positions["block-launch"] *= -1
    found = refscene.identify(observation, config_dir=tmp_path)
    assert list(found.refused) == ["block.contact_friction"]
    assert found.theta["block.mass"] == pytest.approx(run.theta["block.mass"], rel=0.01)


@pytest.mark.ci
def test_the_ramps_task_is_played_and_a_random_policy_fails_it(root):
    keys = "extension.extension_cfg_dict.benchmark"
    shared = ("family=ramp", "seed=1", "engine=mujoco", "extension=benchmark", f"output_root='{root}'")
    own = (
        f"{keys}.episode_num=1",
        f"{keys}.policy.stereotype=random",
        f"{keys}.timeout_per_episode=1",
        f"{keys}.in_process=true",
    )
    take = refscene.run_episodes(refscene.load_config(*shared, *own, config_dir=RAMP))
    assert [episode.end_reason for episode in take.results] == ["timeout"]


@pytest.mark.slow
def test_a_keyed_household_goes_from_freeze_to_a_table(load, verb, tmp_path):
    verb("keygen", key := tmp_path / "set.key")
    own = (
        f"secret_file='{key}'",
        f"output_root='{tmp_path / 'out'}'",
        "family.kinds=[carton,chest]",
        "family.objects=2",
    )
    refscene.make_scene(load(*SMALL_HOUSEHOLD, *own))
    split = refscene.freeze(refscene.ReferenceStore(tmp_path / "out"), "test")
    export = refscene.export(refscene.ReferenceStore(split), "two_views-none-probes", tmp_path / "export")
    assert verb("evaluate", export.folder, "--to", tmp_path / "study")[0] == 0
    status, output = verb("table", tmp_path / "study", "--answer-key", export.answer_key, "--json")
    skills = {row["model"]: row["skill"]["mean"] for row in json.loads(output)["rows"]}
    assert (status, skills["prior"]) == (0, 0)
    assert skills["identify"] > 0.9 > skills["handbook"]
