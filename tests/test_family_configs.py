"""Configs that no default tries. What is said of each one's scene must be true, or the config must be refused."""

import numpy as np
import pytest
from helpers import BENCHMARK, ENGINES, sample

import refscene
from refscene import kit
from refscene.checks.record import require
from refscene.engines.registry import open_engine
from refscene.families.tabletop import Tabletop
from refscene.families.tabletop.cubes import cube_priors, draw_cube
from refscene.observe.public import cm
from refscene.usd.write import write_physics

TABLETOP = ("family=tabletop", "engine=mujoco")
ONE = ("extension=benchmark", f"{BENCHMARK}.episode_num=1", f"{BENCHMARK}.in_process=true")


def test_a_cubes_priors_hold_its_truth_however_its_edge_is_rounded(load):
    family, random = load(*TABLETOP).family, np.random.default_rng(0)
    for _ in range(1000):
        cube = draw_cube(random, family.cube, family.materials)
        told = family.materials[cube.material].words, cm(cube.edge, 1).value
        priors = family.priors({"cube": dict(zip(("material", "edge_cm"), told, strict=True))})
        if family.gates.mass[0] <= cube.mass <= family.gates.mass[1] and cube.friction <= 0.85:
            for name, value in (("mass", cube.mass), ("contact_friction", cube.friction)):
                assert priors[f"cube.{name}"].low <= value <= priors[f"cube.{name}"].high, cube


def test_seed_7s_prior_holds_its_mass_and_keeps_the_median_that_it_was_scored_with(load):
    family = load(*TABLETOP).family
    prior = cube_priors(family.materials["abs_plastic"], 0.049, 0.0005, family.cube, family.gates)["mass"]
    assert (prior.low, prior.median, prior.high) == pytest.approx(
        (1020 * 0.0485**3, 1050 * 0.049**3, 1080 * 0.0495**3), 1e-5
    )


def test_a_family_whose_prior_misses_the_truth_is_refused(load, tmp_path, monkeypatch):
    monkeypatch.setattr(Tabletop, "priors", lambda *_: {"object_1.mass": kit.Prior.uniform(0.120305, 0.13)})
    with pytest.raises(refscene.ConfigError, match=r"object_1\.mass, 0\.120225, lies outside its prior of 0\.120305"):
        refscene.make_scene(load(*TABLETOP, "seed=7", "until=sample"), tmp_path)


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        ("shown.launch.surface=floor", r"set down on 'floor', but at its start \[-0.1, 0.0\] it would rest on 'table'"),
        ("scored.fall.surface=nonsense", "set down on 'nonsense'"),
        ("shown.drop.start=[0.0,2.0]", "there is nothing under it"),
    ],
)
def test_a_probe_that_would_not_happen_on_its_surface_is_refused(load, tmp_path, override, expected):
    with pytest.raises(refscene.ConfigError, match=expected):
        refscene.make_scene(load(*TABLETOP, "until=sample", f"family.probes.{override}"), tmp_path)


def test_a_cube_that_shares_its_colour_is_named_by_its_place(load):
    config = load(*TABLETOP, "seed=1", "family.objects=2", "family.cube.colors=[[0.6,0.04,0.03],[0.1,0.0,0.0]]")
    drawn = sample(config)
    x, y, _ = drawn.scene.body("item_0").pose.position
    instruction = config.family.episode_task(drawn.scene, config.robot, drawn.plans).instruction
    assert instruction.startswith(f"Push the red cube that is nearest to x = {x:.2f} m, y = {y:.2f} m by 7 cm")


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        ("family.appearances.red.color=[0.03,0.11,0.6]", "appearances.red is blue"),
        ("family.marks.center=[0.48,0.6]", "over the table's edge"),
    ],
)
def test_a_two_arm_scene_that_would_belie_its_text_is_refused(load, override, expected):
    with pytest.raises(refscene.ConfigError, match=expected):
        load("family=bimanual", "family.task=align", override)


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        (("family=tabletop", "family.pedestal=[0.6,0.6,0.2]"), "pedestal/block is in table/leg_2"),
        (("family=tabletop", "family.drawer.center=[0.25,0.0,0.15]"), "unsupported is drawer.*drawer_gap_m is 0.17"),
        (("family=tabletop", "family.drawer.center=[0.1,0.2,0.315]"), "drawer/box is in table/leg_3"),
        (("family=bimanual", "family.task=stack", "family.table.y=[-0.7,0.38]"), "unsupported is left"),
    ],
)
def test_parts_that_pass_through_each_other_or_float_fail(load, overrides, expected):
    config = load(*overrides, "engine=mujoco", "seed=1")
    (check,) = config.family.check_layout(sample(config).scene, config.limits)
    with pytest.raises(refscene.GateError, match=expected):
        require({"layout": [check]})


def test_a_kitchen_whose_island_floats_fails(quick, published):
    bodies = [
        body.model_copy(update={"pose": kit.Pose.at((0, 0, 0.05))}) if body.name == "island" else body
        for body in published.scene.bodies
    ]
    (check,) = quick.family.check_layout(published.scene.model_copy(update={"bodies": bodies}), quick.limits)
    assert (check.id, "unsupported is" in check.reason, "island" in check.reason) == ("K20", True, True)


@pytest.mark.ci
def test_a_scene_whose_parts_do_not_fit_is_not_published(load, tmp_path):
    broken = ("family.pedestal=[0.6,0.6,0.2]", "family.drawer.center=[0.25,0.0,0.15]")
    with pytest.raises(refscene.GateError, match=r"V13 \(layout\)"):
        refscene.make_scene(load(*TABLETOP, "seed=1", *broken), tmp_path)
    assert not refscene.load_run(tmp_path).observations


@pytest.mark.parametrize(
    "overrides",
    [
        pytest.param("family=bimanual family.task=align family.marks.center=[0.48,0.2]", marks=pytest.mark.ci),
        pytest.param("family=bimanual family.task=center_three family.marks.mat=[0.26,0.1]", marks=pytest.mark.slow),
        pytest.param(
            "family=bimanual family.task=stack family.left.position=[0.0,0.9] family.right.position=[0.0,0.1] "
            "family.table.y=[-0.2,1.2] family.cubes.y=[0.2,0.8]",
            marks=pytest.mark.slow,
        ),
        pytest.param("family=kitchen family.pull.timing.pregrasp.move_s=16", marks=pytest.mark.slow),
    ],
)
def test_the_expert_assumes_nothing_that_the_config_can_change(load, overrides):
    config = load(*overrides.split(), "seed=0", "engine=mujoco", *ONE)
    assert [(result.end_reason, result.score) for result in refscene.run_episodes(config).results] == [("success", 100)]


@pytest.mark.slow
@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("damping", [0.0, 1e-9, 2.0])
def test_a_joint_with_little_or_no_damping_can_be_checked(tabletop, tmp_path, engine, damping):
    scene = tabletop.scene.with_values({"drawer_slide.joint_damping": damping})
    write_physics(scene, tmp_path / "scene.usda")
    slide, heavier = (
        scene.joint("drawer_slide"),
        scene.with_values({"drawer.mass": 1.3 * scene.value_of("drawer.mass")}),
    )
    limits = kit.InertiaLimits(speed=0.2, inertia_relative=0.05)
    dynamics = kit.DynamicsLimits(
        readback_relative=1e-5, hold_fraction=0.5, hold_s=0.2, creep=5e-4, speed=0.05, run_s=2.0, speed_relative=0.05
    )
    simulation = open_engine(engine).load(tmp_path / "scene.usda")
    try:
        checks = [
            kit.Check.of("M", "mass", *kit.mass_acts(simulation, told, slide, limits)) for told in (scene, heavier)
        ]
        assert [check.failed for check in checks] == [False, True], checks[0].reason
        if damping != 1e-9:
            for told, fails in ((slide, False), (slide.model_copy(update={"friction": 0.9 * slide.friction}), True)):
                speed = kit.damping_and_friction_act(simulation, told, dynamics)[-1]
                assert kit.Check.of("D", "damping", speed).failed == fails
        with pytest.raises(refscene.ConfigError, match="Did you mean 'drawer_slide'"):
            kit.push_joint(simulation, "drawer_slid", 1.0, 0.1)
    finally:
        simulation.close()
