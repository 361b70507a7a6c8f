"""The kitchen against its published values, and over its range of θ."""

import numpy as np
import pytest
from helpers import ENGINES_PHYSX_SLOW, QUICK, check, failures, needs_physx, sample
from pxr import Usd

import refscene

THETA_2611 = {
    "drawer.mass": 2.1217,
    "drawer_slide.joint_damping": 2.80644,
    "drawer_slide.joint_friction": 2.13293,
    "drawer.contact_friction": 0.660176,
    "handle.contact_friction": 0.931859,
}
ALL_CHECKS = [f"K{number}" for number in range(1, 20)]


def test_seed_2611_has_the_published_theta_and_mass_properties(published):
    mass, derived = published.scene.body("drawer").mass, published.ground_truth.derived
    assert published.theta == THETA_2611
    assert derived["drawer.density"] == 197.252
    assert (derived["drawer.front.mass"], derived["drawer.box_bottom.mass"]) == (0.612359, 1.02966)
    assert mass.center_of_mass == (-0.217877, 0, -0.0453954)
    assert mass.principal_inertia == (0.0812338, 0.169798, 0.241747)
    assert np.round(mass.principal_axes, 5).tolist() == [0.70646, -0.0303, -0.0303, 0.70646]


def test_the_cameras_and_the_home_pose_are_the_published_ones(load):
    config = load()
    placement = sample(config).scene.robots[0]
    tcp = (placement.base.matrix() @ config.robot.tcp_pose(placement.home))[:3, 3]
    assert tcp.round(4).tolist() == [0.2938, -0.026, 0.3452]
    assert [round(camera.focal_px, 3) for camera in config.cameras.values()] == [2152.445, 1378.372]
    assert config.cameras["reference_match"].project(placement.base.position) / 2 == pytest.approx((468, 505), abs=0.6)


@pytest.mark.slow
@needs_physx
def test_physx_pulls_as_isaac_sim_does(quick, published):
    checks = check(quick, published, "physx")
    assert checks["K14"].measured["final_slide_m"] == pytest.approx(0.1980, abs=0.001)
    assert checks["K13"].measured["half_gap_m"] == pytest.approx(0.00688, abs=0.0002)
    assert checks["K17"].measured["steps"] == 3024


@pytest.mark.slow
@pytest.mark.parametrize("engine", ENGINES_PHYSX_SLOW)
@pytest.mark.parametrize("seed", [0, 49])
def test_seeds_pass_every_check(load, seed, engine):
    run = refscene.make_scene(load(f"seed={seed}", f"engine={engine}", "until=validate"))
    assert {c.id: c.status for c in run.checks["validate"][engine]} == dict.fromkeys(ALL_CHECKS, "passed")


@pytest.mark.slow
@pytest.mark.parametrize(
    "corner", ["00000", *(pytest.param(c, marks=pytest.mark.slow) for c in ("11111", "10000", "01110"))]
)
def test_corners_of_the_theta_box_pass_even_the_strict_limits(load, published, corner):
    ends = {key: p.prior[int(end)] for (key, p), end in zip(published.scene.theta.items(), corner, strict=True)}
    overrides = [f"family.theta.{key}=[{value},{value}]" for key, value in ends.items()]
    run = refscene.make_scene(load(*overrides, "until=validate", "validation=strict"))
    assert run.theta == ends
    assert not any(failures(checks) for checks in run.checks["validate"].values())


def test_seed_0_is_a_seed_like_any_other(load):
    expected = np.random.Generator(np.random.PCG64(0)).uniform(0.8, 2.5)
    assert sample(load("seed=0")).scene.theta["drawer.mass"].value == pytest.approx(expected, rel=1e-5)


@pytest.mark.ci
def test_changing_a_light_changes_no_theta(load):
    scene = sample(load("family.lights.key.intensity=900", "family.background.dishwasher=null")).scene
    assert {key: parameter.value for key, parameter in scene.theta.items()} == THETA_2611
    assert scene.lights["key"].intensity == 900


def test_a_theta_that_acts_on_nothing_is_marked(load):
    def inert(*overrides):
        return [key for key, parameter in sample(load(*overrides)).scene.theta.items() if parameter.inert]

    assert inert() == ["drawer.contact_friction"]
    assert "handle.contact_friction" in inert("family.theta.handle.contact_friction=[0.1,0.2]")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("family.robot.position=[1.6,0]", "IK gate"),
        ("family.pull.max_joint_step_rad=0.01", "joint step gate"),
        ("family.pull.timing.pregrasp.move_s=0.1", "joint speed gate"),
        ("family.pull.standoff=0.01", "clearance gate"),
        ("family.robot.position=[0.35,0]", "At home the arm"),
    ],
)
def test_each_gate_on_the_plan_refuses(load, override, message):
    with pytest.raises(refscene.GateError, match=message):
        sample(load(override, "family.pull.ik_starts=2"))


def test_the_text_follows_the_config(load):
    config = load(*QUICK, "family.island.width=1.1", "family.appearances.cabinet.color=[0.03,0.1,0.5]")
    text = " ".join(map(str, config.family.describe(sample(config).scene.without_physics(), "an arm")))
    assert "a blue island cabinet" in text
    assert "110 cm wide, 67 cm deep and 90 cm tall" in text


def test_angular_gains_are_stored_per_degree(published):
    stage = Usd.Stage.Open(str(published.usd))
    gain = stage.GetAttributeAtPath("/World/robot/panda_joint1.drive:angular:physics:stiffness").Get()
    assert round(gain, 6) == 6.981317
