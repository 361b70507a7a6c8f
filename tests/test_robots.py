"""Robots other than the Panda: their files, their grippers, the verb that writes their configs, and their scenes."""

import re
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import numpy as np
import pytest
import trimesh
import yaml
from helpers import BENCHMARK, ENGINES, PROJECT, QUICK
from pxr import Usd, UsdPhysics
from scipy.spatial.transform import Rotation

import refscene
from refscene.checks.static import check_files
from refscene.config.stances import PANDA_HOMES
from refscene.pipeline.robot_trial import try_robot
from refscene.robot.clearance import hits_itself
from refscene.robot.files import locate
from refscene.robot.guess import guess_spec
from refscene.robot.meshes import convex_hull, visual_parts
from refscene.robot.model import Robot
from refscene.robot.spec import RobotSpec

ROBOTS = locate("package://example-robot-data/robots/panda_description/urdf/panda.urdf", Path()).parents[2]
MASS = '<inertial><mass value="1"/><inertia ixx="0.01" iyy="0.02" izz="0.025" ixy="0" ixz="0" iyz="0"/></inertial>'
HOME = (0.0, 0.3, 1.4, 0.0, 1.4416, 0.0)


def link(name, size="0.04 0.04 0.04", at="0 0 0.021", mass=MASS):
    shape = f'<origin xyz="{at}"/><geometry><box size="{size}"/></geometry>'
    return f'<link name="{name}">{mass}<visual>{shape}</visual><collision>{shape}</collision></link>'


def joint(name, kind, parent, child, height, axis, low=-3.0, high=3.0, more=""):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="0 0 {height}"/><axis xyz="{axis}"/>'
        f'<limit lower="{low}" upper="{high}" effort="80" velocity="2"/>{more}</joint>'
    )


def six_axes():
    """A URDF of an arm with two sliding fingers."""
    axes, heights = ("0 0 1", "0 1 0", "0 1 0", "0 0 1", "0 1 0", "0 0 1"), (0.1, 0.15, 0.3, 0.1, 0.2, 0.06)
    parts = [link(f"l{n}") for n in range(7)]
    parts += [joint(f"j{n + 1}", "revolute", f"l{n}", f"l{n + 1}", heights[n], axes[n]) for n in range(6)]
    light = MASS.replace('"0.0', '"0.0000').replace('"1"', '"0.05"')
    parts += [link(name, "0.02 0.01 0.05", f"0 {side} 0.025", light) for name, side in (("fa", 0.005), ("fb", -0.005))]
    parts.append(joint("ja", "prismatic", "l6", "fa", 0.045, "0 1 0", 0, 0.04))
    parts.append(joint("jb", "prismatic", "l6", "fb", 0.045, "0 -1 0", 0, 0.04, '<mimic joint="ja"/>'))
    return f'<robot name="six">{"".join(parts)}</robot>'


@pytest.fixture
def arm(tmp_path):
    """Make that arm, after some replacements in its file and some changes to its config."""

    def make(*replacements, text=None, **keys):
        text = text or six_axes()
        for old, new in replacements:
            assert old in text
            text = text.replace(old, new)
        (tmp_path / "arm.urdf").write_text(text, encoding="utf-8")
        usual = {
            "name": "six",
            "description": "an arm",
            "credit": "ours",
            "urdf": str(tmp_path / "arm.urdf"),
            "hand": "l6",
            "tcp_offset_m": (0, 0, 0.085),
            "finger_joints": ("ja", "jb"),
            "arm_radius_m": 0.04,
            "gripper_boxes_m": [[(-0.02, -0.05, 0), (0.02, 0.05, 0.095)]],
            "contact": {"friction": 0.5},
            "arm_drive": {"stiffness": 1500.0, "damping": 150.0},
            "gravity": "compensated",
            "links": {},
            "finger_drive": {"stiffness": 2000.0, "damping": 100.0, "max_effort": 20.0},
            "home": HOME,
        }
        return Robot(RobotSpec(**usual | keys))

    return make


def failures(robot, engine="mujoco"):
    groups, _ = try_robot(robot, [engine])
    return {check.id: check.reason for checks in groups.values() for check in checks if check.failed}


MOUNT = '<link name="world"/>' + joint("mount", "fixed", "world", "l0", 0.0, "0 0 1") + "</robot>"
TOOL = '<link name="tool-0"/>' + joint("to tool", "fixed", "l6", "tool-0", 0.02, "0 0 1") + "</robot>"
REVERSED = '<axis xyz="0 1 0"/><limit lower="-0.04" upper="0.04" effort="80" velocity="2"/><mimic multiplier="-1" joint'
FILES = {
    "any legal name": ([('"l3"', '"upper-arm"'), ('"l2"', '"2 é"'), ('"l1"', '"Looks"')], {}, "upper_arm"),
    "a joint named as a link": ([('name="j3"', 'name="l3"')], {}, "l3_joint"),
    "a continuous joint": ([('"j1" type="revolute"', '"j1" type="continuous"')], {}, ""),
    "a mass without inertia": (
        [(link("l3"), link("l3", mass='<inertial><mass value="1"/></inertial>'))],
        {},
        "inertia",
    ),
    "a moving link without mass": ([(link("l4"), '<link name="l4"/>')], {}, "10 g"),
    "a world link": ([("</robot>", MOUNT)], {}, ""),
    "a tool frame as the hand": ([("</robot>", TOOL)], {"hand": "tool-0", "tcp_offset_m": (0, 0, 0.065)}, "tool_0"),
    "a reversed mimic": (
        [('<axis xyz="0 -1 0"/><limit lower="0" upper="0.04" effort="80" velocity="2"/><mimic joint', REVERSED)],
        {},
        "",
    ),
    "one driven finger": ([], {"finger_joints": ("ja",), "pads": {"fa": (0, 0, 0.04), "fb": (0, 0, 0.04)}}, ""),
    "undeclared prefixes": ([("</robot>", '<drake:group name="a"/></robot>')], {}, ""),
}


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("case", FILES)
def test_an_ordinary_urdf_gives_a_valid_robot_that_moves_and_grips(arm, case, engine):
    replacements, keys, repair = FILES[case]
    robot = arm(*replacements, **keys)
    assert not failures(robot, engine) and repair in " ".join(robot.repairs)
    assert robot.tcp_pose(HOME) == pytest.approx(arm().tcp_pose(HOME), abs=1e-12)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"home": (0.0, 2.6, 0.2, 0.0, 0.34, 0.0)}, "R1"),
        ({"arm_drive": {"stiffness": 30.0, "damping": 80.0}}, "R2"),
        ({"finger_drive": {"stiffness": 2000.0, "damping": 3000.0, "max_effort": 20.0}}, "R3"),
        ({"finger_drive": {"stiffness": 2000.0, "damping": 1.0, "max_effort": 0.5}}, "R4"),
    ],
)
def test_each_check_of_the_trial_can_fail(arm, keys, expected):
    assert expected in failures(arm(**keys))


def test_joint_dynamics_colours_and_a_meshs_own_units_are_read(arm, tmp_path):
    dae = trimesh.exchange.dae.export_collada(trimesh.creation.box((40, 40, 40))).decode()
    (tmp_path / "cube.dae").write_text(dae.replace("<up_axis>", '<unit name="millimeter" meter="0.001"/><up_axis>'))
    trimesh.creation.box((0.04, 0.04, 0.04)).export(tmp_path / "cube.stl")
    shapes = (
        f'<visual><geometry><mesh filename="file://{tmp_path}/cube.stl"/></geometry><material name="m"><color '
        'rgba="1 0.2 0 1"/></material></visual><collision><geometry><mesh filename="package://gone/cube.dae"/>'
        "</geometry></collision>"
    )
    dynamics = '<joint name="j1" type="revolute"><dynamics damping="5" friction="2"/><calibration rising="0"/>'
    robot = arm((link("l2"), f'<link name="l2">{MASS}{shapes}</link>'), ('<joint name="j1" type="revolute">', dynamics))
    assert convex_hull(robot.links["l2"].colliders[0]).extents == pytest.approx([0.04] * 3)
    assert next(visual_parts(robot.links["l2"].visuals[0])).srgb == (255, 51, 0)
    assert (robot.drive(robot.arm[0]).damping, robot.arm[0].friction, robot.unread) == (155, 2, ["<calibration>"])
    assert not failures(robot)
    assert "R2" in failures(arm(('<joint name="j1" type="revolute">', dynamics.replace('"2"', '"70"'))))


@pytest.mark.parametrize(
    ("replacement", "keys", "message"),
    [
        (("</robot>", ""), {}, "not well-formed"),
        (("</robot>", "<xacro:include/></robot>"), {}, "xacro"),
        (("</robot>", '<link name="stray"/></robot>'), {}, "one tree"),
        (('"j1" type="revolute"', '"j1" type="floating"'), {}, "'j1' is floating"),
        (('<joint name="j2" type="revolute">', '<joint name="j2" type="revolute"><mimic joint="j1"/>'), {}, "mimic"),
        ((' effort="80"', ""), {}, "max_effort"),
        (('<box size="0.02 0.01 0.05"/>', '<mesh filename="lost.stl"/>'), {}, "lost.stl"),
        (("six", "six"), {"finger_joints": ()}, "locked_joints"),
        (("six", "six"), {"hand": "l7"}, "l6"),
        (('type="prismatic"', 'type="revolute"'), {}, "robot.pads"),
    ],
)
def test_a_robot_that_cannot_be_simulated_is_refused_with_the_cause(arm, replacement, keys, message):
    with pytest.raises(refscene.ConfigError, match=message):
        arm(replacement, **keys)


def test_mjcf_gives_the_kinematics_that_mujoco_has(tmp_path):
    import mujoco

    bodies = "".join(
        f'<body name="b{n}" pos="0.01 0 0.15" euler="5 0 20"><joint name="j{n}" axis="{axis}" pos="0 0.01 0.02" '
        f'ref="{10 * n}" range="-170 170" actuatorfrcrange="-50 50"/>'
        '<geom type="capsule" fromto="0 0 0 0 0 0.1" size="0.02"/>'
        for n, axis in enumerate(("0 0 1", "0 1 0", "0 1 0", "0 0 1", "0 1 0", "0 0 1"))
    )
    text = f'<mujoco><worldbody><geom type="plane" size="1 1 1"/>{bodies}<site name="tcp" pos="0 0 0.12"/>'
    (tmp_path / "arm.xml").write_text(text + "</body>" * 6 + "</worldbody></mujoco>")
    spec, _ = guess_spec(str(tmp_path / "arm.xml"), "mine")
    robot, model = Robot(spec), mujoco.MjModel.from_xml_path(str(tmp_path / "arm.xml"))
    data = mujoco.MjData(model)
    data.qpos = np.random.default_rng(0).uniform(-2, 2, 6)
    mujoco.mj_kinematics(model, data)
    assert robot.tcp_pose(data.qpos)[:3, 2] == pytest.approx(data.site_xmat[0].reshape(3, 3)[:, 2], abs=1e-9)
    assert np.array([robot.link_poses(data.qpos)[f"b{n}"][:3, 3] for n in range(6)]) == pytest.approx(data.xanchor)
    assert not failures(robot)


def test_an_mjcf_keeps_its_roots_turn_and_its_sites_and_counts_what_it_includes(tmp_path):
    from refscene.robot.assemble import fold
    from refscene.robot.read import read_tree

    def read(axis, root='euler="90 0 0">'):
        (tmp_path / "arm.xml").write_text(
            f'<mujoco><worldbody><body name="base" {root}<geom size="0.1"/><body name="hand" pos="0 0.3 0">'
            f'<joint axis="{axis}"/><geom size="0.1"/><site name="hand" pos="0 0 0.05"/>'
            '<site name="tcp" pos="0 0 0.1"/>'
            "</body></body></worldbody></mujoco>"
        )
        fold(tree := read_tree(tmp_path / "scene.xml"))
        return tree

    (tmp_path / "scene.xml").write_text('<mujoco><include file="arm.xml"/></mujoco>')
    tree = read("0 0 1")
    assert tree.poses({})["hand"][:3, 3] == pytest.approx([0, 0, 0.3]) and tree.frame("tcp")[1][2, 3] == 0.1
    assert tree.digests == read("0 0 1").digests != read("0 1 0").digests
    assert len(read("0 0 1", "><joint/>").chain_to("hand")) == 2


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(ROBOTS.rglob("*.urdf")), ids=lambda path: path.stem)
def test_each_robot_of_example_robot_data_agrees_with_another_library_or_is_refused_by_name(path):
    agrees_or_is_refused(path)


def test_a_ur5_agrees_with_another_library():
    assert agrees_or_is_refused(ROBOTS / "ur_description/urdf/ur5_robot.urdf")


def agrees_or_is_refused(path):
    from pytransform3d.urdf import UrdfTransformManager

    try:
        spec, _ = guess_spec(str(path), "any")
    except refscene.ConfigError as error:
        assert re.search(r"branches at \w|has \d joints|was not found|one tree", str(error))
        return False
    robot, base_turn, hand_turn = Robot(spec), np.eye(4), np.eye(4)
    base_turn[:3, :3] = Rotation.from_euler("z", spec.base_yaw_deg, degrees=True).as_matrix()
    hand_turn[:3, :3] = Rotation.from_euler("xyz", spec.hand_rpy_deg, degrees=True).as_matrix()
    root, peer = ElementTree.parse(path).getroot(), UrdfTransformManager(check=False)
    for node in root.findall("link"):
        node[:] = []
    peer.load_urdf(ElementTree.tostring(root, encoding="unicode"))
    for angles in np.random.default_rng(0).uniform(robot.lower, robot.upper, (5, len(robot.arm))):
        for each, angle in zip(robot.arm, angles, strict=True):
            peer.set_joint(each.name, angle)
        expected = base_turn @ peer.get_transform(spec.hand, robot.root) @ hand_turn
        assert robot.chain_poses(angles)[-1] == pytest.approx(expected, abs=1e-6)
    return True


def test_the_verb_writes_a_config_that_makes_a_scene_and_never_overwrites_it(verb, tmp_path, root):
    (tmp_path / "six.urdf").write_text(six_axes())
    command = ("robot", tmp_path / "six.urdf", "--to", tmp_path / "mine", "--engine", "mujoco", "--name")
    status, printed = verb(*command, "six")
    assert status == 0 and "opens to 0.080 m" in printed and (tmp_path / "mine/robot/six.png").exists()
    assert "exists" in verb(*command, "six")[1] and "built in" in verb(*command, "panda")[1]
    assert verb("robot", tmp_path / "mine/robot/six.yaml", "--engine", "mujoco")[0] == 0
    overrides = ("robot=six", "family=tabletop", "engine=mujoco", "until=validate", f"output_root='{root}'")
    assert (
        refscene.make_scene(refscene.load_config(*overrides, config_dir=tmp_path / "mine")).scene.robots[0].model
        == "six"
    )


@pytest.mark.ci
def test_the_verb_joins_an_arm_and_a_gripper(verb, tmp_path):
    gripper = "package://airo-models/grippers/robotiq_2f_85/urdf/robotiq_2f_85.urdf"
    status, printed = verb(
        "robot", ROBOTS / "xarm_description/urdf/xarm7.urdf", "--gripper", gripper, "--name", "x", "--to", tmp_path
    )
    assert status == 0 and "left_inner_finger and right_inner_finger" in printed


@pytest.mark.parametrize("engine", ENGINES)
def test_a_linked_gripper_is_two_fingers_with_an_opening_and_a_force(load, engine):
    from refscene.episodes import RobotAction
    from refscene.episodes.simulator import Simulator
    from refscene.pipeline.episode_scenes import prepare_scene
    from refscene.pipeline.stage import Progress

    config = load("family=adaptive", "family.task=heaviest", "robot=ur5e_robotiq", f"engine={engine}", "until=validate")
    with Simulator(prepare_scene(config, refscene.make_scene(config), Progress()), config.extension) as sim:
        sim.begin(0)
        *box, w, _, _, z = sim.world.pose("box_2")
        for rise, grip in ((0.08, {"gripper": 1}), (0, {"gripper": 0.8}), (0, {"grip_force": 8.0}), (0.05, {})):
            sim.act([RobotAction("robot", "ee_pose", ee_pose=[*np.add(box, (0, 0, rise)), 0, w, z, 0], **grip)])
            for _ in range(300):
                sim.step()
        assert sim.world.layout.joint_names[6:] == ("finger_1", "finger_2") and sim.world.gripping("box_2") == {"robot"}
        assert sim.world.state.joint_positions[6:8].sum() == pytest.approx(0.04, abs=0.001)
        assert sim.touch.grip_force("robot") == pytest.approx([8.0], rel=0.08)
        weight = 9.81 * sim.world.objects["box_2"].mass.mass
        assert sim.touch.wrist_wrench("robot")[2] == pytest.approx(weight, abs=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("scene", [("robot=ur5e_robotiq", *QUICK), ("experiment=small_table", "seed=0", *QUICK[:2])])
def test_a_scene_of_another_robot_is_published_and_a_lost_mimic_is_caught(load, scene, tmp_path):
    config = load(*scene, "observe.conditions=[text-none,one_view-none]")
    run = refscene.make_scene(config, tmp_path / "run")
    assert config.robot.spec.description in refscene.load_observation(run.folder, "text-none").text
    if config.robot.followers:
        run.usd.chmod(0o644)
        run.usd.write_text(run.usd.read_text().replace("rotZ:gearing = -1", "rotZ:gearing = -2", 1))
        checks = check_files(run.usd.parent, run.scene, config.robot, 1e-6)["scene.usda"]
        assert [check.id for check in checks if check.failed] == ["S6"]


@pytest.mark.slow
def test_the_planner_stacks_with_two_ur5e_and_the_same_harness(two_arms):
    ours, usual = two_arms("stack", "robot=ur5e_robotiq"), two_arms("stack")
    (result,) = refscene.run_episodes(ours).results
    assert result.success and result.identity == usual.extension.leader.policy.identity()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ur5e_robotiq", "droid"])
@pytest.mark.parametrize("family", ["kitchen", "tabletop"])
def test_the_built_in_robots_pass_on_every_engine_and_their_experts_succeed(load, name, family):
    config = load(f"family={family}", f"robot={name}", "extension=benchmark", f"{BENCHMARK}.episode_num=1")
    assert refscene.run_episodes(config).results[0].success


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ur5e_robotiq", "droid"])
def test_the_default_kitchen_is_published_with_each_built_in_robot(load, name):
    assert (
        "two_views-none" in refscene.make_scene(load(f"robot={name}", "renderer=draft", "engine=mujoco")).observations
    )


def test_a_task_that_an_arm_cannot_do_is_refused_with_the_reason(load):
    for family in ("kitchen", "bimanual"):
        with pytest.raises(refscene.GateError, match="has a fixed one"):
            refscene.make_scene(load(f"family={family}", "robot=so101", "until=sample"))


def test_a_short_arm_comes_nearer_to_its_work_and_a_shorter_one_is_refused(load, arm):
    config, own = load("family=bimanual", "family.task=stack"), {"home": HOME, "hand_rpy_deg": (0, 0, 180)}
    left, right = (each.model_copy(update={"home": HOME}) for each in (config.family.left, config.family.right))
    family = config.family.model_copy(update={"left": left, "right": right})
    drawn = family.sample(config.streams, arm(**own), config.cameras)
    (x, y, _), mirrored = (each.base.position for each in drawn.scene.robots)
    assert x > 0.05 and mirrored[:2] == (x, -y) and "left arm stands at" in drawn.notes[0]
    with pytest.raises(refscene.GateError, match="cannot point its hand down"):
        family.sample(config.streams, arm(('xyz="0 0 0.3"', 'xyz="0 0 0.1"'), **own), config.cameras)


def test_a_robot_with_capsules_knows_when_it_meets_itself(load):
    robot = load("robot=ur5e_robotiq").robot
    assert not hits_itself(robot, [robot.spec.home, np.add(robot.spec.home, 0.2)])
    assert hits_itself(robot, [robot.spec.home, (0, -1.85, 2.95, -1.47, -1.57, 0)])


def test_only_the_pandas_poses_give_way_to_a_robots_own_home(load):
    text = "".join(path.read_text() for path in (PROJECT / "conf/family").glob("*.yaml"))
    assert {tuple(yaml.safe_load(each)) for each in re.findall(r"home: (\[.*?\])", text)} == set(PANDA_HOMES)
    own = (0.1, -0.6, 0.0, -2.6, 0.0, 2.0, 0.0)
    assert load("robot=droid").family.robot.home == load("robot=droid").robot.spec.home
    assert load("robot=droid", f"family.robot.home={list(own)}".replace(" ", "")).family.robot.home == own


def test_a_usd_that_fails_usd_cores_validators_is_not_published(copied, quick):
    stage = Usd.Stage.Open(str(copied.usd))
    UsdPhysics.ArticulationRootAPI.Apply(stage.GetPrimAtPath("/World/robot"))
    stage.Save()
    checks = check_files(copied.usd.parent, copied.scene, quick.robot, 1e-6)["scene.usda"]
    assert "S11" in [check.id for check in checks if check.failed]
