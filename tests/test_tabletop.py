"""The tabletop against its published values, its gates, and each check on a scene broken for it."""

import dataclasses
import shutil
from collections import Counter

import numpy as np
import pytest
from helpers import ENGINES, ENGINES_PHYSX_SLOW, SMALL_TABLETOP, by_id, edit, failure, failures, sample, trial

import refscene
from refscene.checks.bodies import friction_acts, rebound
from refscene.checks.rollout import wait
from refscene.engines.registry import open_engine
from refscene.render.gates import Shot
from refscene.render.protocol import View
from refscene.scene import sight
from refscene.scene.theta import Streams
from refscene.usd.edit import set_theta


@pytest.fixture(scope="module")
def config(load):
    return load(*SMALL_TABLETOP, "seed=848")


@pytest.fixture(scope="module")
def run(config):
    return refscene.make_scene(config)


@pytest.fixture
def copy(run, tmp_path):
    return refscene.load_run(shutil.copytree(run.folder, tmp_path / "run", copy_function=shutil.copyfile))


def test_seed_848_has_the_published_cube_and_theta(run):
    assert run.theta == {
        "table.contact_friction": 0.419825,
        "drawer.mass": 0.671937,
        "drawer_slide.joint_damping": 2.22435,
        "drawer_slide.joint_friction": 0.421894,
        "item_0.mass": 0.253765,
        "item_0.contact_friction": 0.339249,
        "item_0.restitution": 0.64654,
    }
    cube, truth = run.scene.body("item_0"), run.ground_truth
    assert run.scene.facts["objects"] == {"item_0": "abs_plastic"}
    assert (cube.shapes[0].size[0], cube.pose.position[:2]) == (0.0628279, (-0.0469382, -0.0764218))
    assert np.degrees(2 * np.arcsin(cube.pose.orientation[3])) == pytest.approx(-26.7965, abs=1e-6)
    assert cube.mass.principal_inertia == pytest.approx([1.66950e-4] * 3, rel=1e-5)
    assert (truth.derived["item_0.density"], round(truth.derived["item_0.slip_force"], 4)) == (1023.23, 1.0451)
    assert truth.sampling.attempts == 1
    assert [key for key, parameter in truth.parameters.items() if parameter.inert] == ["item_0.contact_friction"]


def test_the_text_is_in_the_cameras_frame(load, run):
    text = (run.observations["two_views-none"] / "base_text.md").read_text()
    assert "upper face at z = 40.0 cm" in text
    assert "object_1: a red ABS plastic cube with edges of 6.3 cm" in text
    assert "x = -4.7 cm, y = -7.6 cm, and it is turned by -26.8 degrees" in text
    assert round(load("family=tabletop").cameras["top_down"].focal_px, 2) == 989.09


@pytest.mark.slow
def test_seeds_0_to_199_give_the_published_census(config):
    samples = [config.family.sample(Streams(seed), config.robot, config.cameras) for seed in range(200)]
    assert sum(s.tally.attempts for s in samples) == 216
    assert sum((s.tally.rejections for s in samples), Counter()) == {"slip_topple": 11, "mass": 1, "push_ik": 4}
    classes = Counter(s.scene.facts["objects"]["item_0"] for s in samples)
    assert classes == {"cardboard": 50, "aluminum": 45, "wood": 42, "abs_plastic": 38, "foam": 25}
    rules = {"near_table", "near_robot", "through_wall", "near_prop", "hides_table", "out_of_view", "hidden"}
    assert {rule for s in samples for rule in s.other_draws["room"].rejections} == rules


@pytest.mark.ci
def test_the_room_and_the_cubes_do_not_disturb_each_other(load):
    def parts(*overrides):
        scene = sample(load("family=tabletop", *overrides)).scene
        return scene.theta, ([body for body in scene.bodies if body.name.startswith("room_")], scene.lights)

    theta, room = parts()
    other_theta, same_room = parts("family.cube.edge=[0.05,0.06]", "family.objects=2")
    same_theta, other_room = parts("family.room.radius=[1.2,2.0]", "family.room.lights.key=[1,2]")
    assert (same_theta, same_room) == (theta, room)
    assert other_theta != theta
    assert other_room != room


@pytest.mark.slow
@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ("family.cube.edge=[0.005,0.006]", "Rejections: mass 500"),
        ("family.theta.table.contact_friction=[0.9,1.0]", "slip_topple"),
        ("family.cube.classes=[wood] family.materials.wood.density=[400.0000001,400.0000002]", "density 500"),
        ("family.cube.x=[0.36,0.4]", "edge_margin"),
        ("family.push.length=0.6", "push_off_table"),
        ("family.robot.position=[1.5,-1.5]", "push_ik"),
        ("family.push.max_joint_step_rad=0.001 family.gates.attempts=20", "push_joint_step"),
        ("family.objects=2 family.gates.spacing=0.6", "Object 2 of 2 .* spacing"),
        (
            "family.objects=2 family.cube.x=[0,0.001] family.cube.y=[-0.03,0.03] family.gates.spacing=0.02",
            "in_push_path",
        ),
        ("family.room.radius=[0,0.1]", "'cabinet' found no place in 400 attempts. Rejections: near_table 400"),
    ],
)
def test_ranges_that_cannot_be_met_end_with_the_count_of_each_rejection(load, overrides, expected):
    with pytest.raises(refscene.GateError, match=expected):
        sample(load("family=tabletop", *overrides.split()))


@pytest.mark.ci
@pytest.mark.parametrize("engine", ENGINES_PHYSX_SLOW)
@pytest.mark.parametrize("gap", [0.11, -0.005])
def test_a_cube_spawned_above_or_in_the_table_is_refused(load, engine, gap):
    with pytest.raises(refscene.GateError, match=rf"V2 .* item_0.spawn_gap_m is {gap}, and must be at least 0"):
        refscene.make_scene(load("family=tabletop", f"engine={engine}", f"family.cube.spawn_gap={gap}"))


BREAKS = {
    "V1": ({"item_0.physics:rigidBodyEnabled": False}, "wrong_bodies is item_0"),
    "V2": ({"table/top.xformOp:translate": (0, 0, 0.376)}, "height_error_m"),
    "V3": ({"robot.xformOp:translate": (0.4, -0.452, 0.2)}, "base_error_m"),
    "V4": ({"pedestal/block.xformOp:translate": (0.4, -0.143, 0.59)}, "on pedestal/block"),
    "V5": ({"PhysicsMaterials/item_0.physics:restitution": 0.6466}, "item_0.restitution_relative_error"),
    "V6": ({"PhysicsScene.physics:gravityDirection": (0.1, 0, -0.995)}, "slide_m"),
    "V8": ({f"PhysicsMaterials/table.physics:{k}Friction": 0.47 for k in ("static", "dynamic")}, "distance_relative"),
    "V9": ({f"PhysicsMaterials/table.physics:{k}Friction": 30.0 for k in ("static", "dynamic")}, "must be"),
    "V10": ({"PhysicsMaterials/item_0.physics:restitution": 0.6}, "item_0.error"),
    "V11": ({"drawer_slide.drive:linear:physics:damping": 2.6}, "speed_relative_error"),
    "V12": ({"drawer.physics:mass": 0.8}, "relative_error"),
}


@pytest.mark.parametrize("engine", ENGINES_PHYSX_SLOW)
@pytest.mark.parametrize("id", BREAKS)
def test_a_check_fails_on_a_scene_broken_for_it(config, copy, id, engine):
    changes, expected = BREAKS[id]
    edit(copy.usd, changes)
    assert expected in failure(config, copy, engine, id)


def test_v7_fails_when_a_second_load_differs(config, run, copy):
    edit(copy.usd, {"item_0.xformOp:translate": (-0.047, -0.0764, 0.4324)})
    sound, files = trial(config, run, "mujoco"), iter([run.usd, copy.usd])

    class Drifting:
        name = "mujoco"

        def load(self, usd):
            return sound.engine.load(next(files))

    assert list(failures(config.family.check(dataclasses.replace(sound, engine=Drifting()), config.limits).checks)) == [
        "V7"
    ]


@pytest.mark.parametrize("engine", ENGINES_PHYSX_SLOW)
def test_a_cubes_own_friction_is_shown_on_the_floor_when_the_tables_hides_it(load, engine):
    ranges = ("family.theta.table.contact_friction=[0.7,0.7]", "family.materials.abs_plastic.friction=[0.55,0.55]")
    run = refscene.make_scene(load("family=tabletop", "seed=848", f"engine={engine}", "until=validate", *ranges))
    assert not any(parameter.inert for parameter in run.scene.theta.values())
    assert "item_0_on_floor.distance_m" in by_id(run.checks["validate"][engine])["V8"].measured


def resting(run):
    pose = run.scene.body("item_0").pose
    return np.array([*np.subtract(pose.position, (0, 0, 0.001)), *pose.orientation])


@pytest.mark.slow
@pytest.mark.parametrize("engine", ENGINES)
def test_friction_is_the_same_in_every_direction(config, run, engine):
    with trial(config, run, engine).load() as simulation:
        for angle in np.radians([0, 20, 45, 90, 135]):
            heading, mass = np.array([np.cos(angle), np.sin(angle), 0]), run.theta["item_0.mass"]
            criteria = friction_acts(
                simulation, "item_0", resting(run), heading, mass, 0.419825 * 9.81, config.limits.V8
            )
            assert criteria[-1].value < 0.06


@pytest.mark.parametrize("engine", ENGINES_PHYSX_SLOW)
@pytest.mark.parametrize("restitution", [0.0, 0.15, 0.5, 0.8])
def test_drops_from_any_height_bounce_by_the_restitution(config, copy, engine, restitution):
    set_theta(copy.usd, {"item_0.restitution": restitution})
    with trial(config, copy, engine).load() as simulation:
        found = [rebound(simulation, "item_0", resting(copy), height, 9.81) for height in np.linspace(0.08, 0.3, 7)]
    assert found == pytest.approx([restitution] * 7, abs=0.03)


def test_each_view_gate_fails_on_a_view_broken_for_it(config, run):
    shot = Shot(
        "A", "front_right", config.cameras["front_right"], View.load(run.folder / "hidden/renders/A", "front_right")
    )

    def without(prefix):
        names = tuple("other" if name.startswith(prefix) else name for name in shot.view.names)
        return dataclasses.replace(shot, view=dataclasses.replace(shot.view, names=names))

    def gates(shot):
        family, limits = config.family, config.limits
        return failures([*family.check_view(shot, run.scene, limits), *family.check_state([shot], run.scene, limits)])

    def shifted(pixels):
        moved = np.roll(shot.view.instances, pixels, axis=1)
        return dataclasses.replace(shot, view=dataclasses.replace(shot.view, instances=moved))

    assert gates(shot) == {}
    assert "item_0_error_px" in gates(shifted(10))["landmarks"]
    assert "table_outside_px" in gates(shifted(200))["landmarks"]
    assert "robot_px is 0" in gates(without("robot"))["visibility"]
    assert {"room", "visibility"} <= gates(without("room_")).keys()


def test_sight_counts_the_pixels_that_the_renderer_draws(config, run):
    scene, view = run.scene, View.load(run.folder / "hidden/renders/A", "front_right")
    others = sight.solids(body for body in scene.bodies if body.name != "table")
    _, seen = sight.coverage(config.cameras["front_right"], sight.solids([scene.body("table")]), others)
    assert seen == pytest.approx(view.mask("table/*").sum(), rel=0.05)


@pytest.mark.slow
def test_a_cube_bounces_on_mujoco_wherever_in_a_step_it_lands(load):
    config = load("family=tabletop", "seed=118", "engine=mujoco", "until=sample")
    run = refscene.make_scene(config)
    simulation = open_engine("mujoco").load(run.folder / "hidden/scene_physics.usda")
    rest = wait(simulation, 0.5).pose("item_0")[-1]
    found = [rebound(simulation, "item_0", rest, height, 9.81) for height in np.linspace(0.1, 0.106, 121)]
    assert found == pytest.approx([run.theta["item_0.restitution"]] * 121, abs=0.01)
