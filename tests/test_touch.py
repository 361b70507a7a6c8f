"""The robots' force sensors, and gripping by force."""

import numpy as np
import pytest
from helpers import BENCHMARK, ENGINES, needs_physx

import refscene
from refscene.episodes import ControlMode, RobotAction
from refscene.episodes.simulator import Simulator
from refscene.errors import ActionError
from refscene.pipeline.episode_scenes import prepare_scene
from refscene.pipeline.stage import Progress
from refscene.robot.ik import jacobian
from refscene.scene.pose import matrix_of

QUIET = "extension.touch_noise={force_n:0.0,torque_nm:0.0,joint_nm:0.0}"


@pytest.fixture
def opened(load):
    def simulator(engine, *overrides):
        config = load(
            "family=adaptive", "family.task=balance", "seed=0", f"engine={engine}", "until=validate", *overrides
        )
        return Simulator(prepare_scene(config, refscene.make_scene(config), Progress()), config.extension)

    return simulator


def run(sim, seconds, position=None, **grip):
    w, _, _, z = sim.world.objects["bar"].pose.orientation
    arm = {} if position is None else {"control_mode": ControlMode.EE_POSE, "ee_pose": [*position, 0, w, z, 0]}
    sim.act([RobotAction("robot", **arm, **grip)])
    for _ in range(round(seconds * sim.world.steps_per_second)):
        sim.step()


def lift_the_bar(sim, **grip):
    sim.begin(0)
    bar = sim.world.pose("bar")[:3]
    run(sim, 1.2, np.add(bar, (0, 0, 0.06)), gripper=0.6)
    run(sim, 1.2, bar)
    run(sim, 0.5, **grip)
    run(sim, 1.6, np.add(bar, (0, 0, 0.05)))


@pytest.mark.parametrize("engine", ENGINES)
def test_the_sensors_read_the_weight_and_the_centre_of_mass_of_what_is_held(opened, engine):
    with opened(engine, QUIET) as sim:
        sim.begin(0)
        touch, world = sim.touch, sim.world
        assert np.abs([*touch.wrist_wrench("robot"), *touch.joint_torques("robot")]).max() < 0.02
        lift_the_bar(sim, grip_force=12.0)
        mass, tcp = world.objects["bar"].mass, matrix_of(world.tcp("robot"))
        weight = np.array([0, 0, -9.81 * mass.mass])
        center = (matrix_of(world.pose("bar")) @ [*mass.center_of_mass, 1])[:3]
        wrench = np.concatenate([weight, np.cross(center - tcp[:3, 3], weight)])
        force, torque = touch.wrist_wrench("robot").reshape(2, 3) @ tcp[:3, :3].T
        assert force == pytest.approx(wrench[:3], abs=0.02)
        assert torque == pytest.approx(wrench[3:], abs=0.002) and np.abs(torque).max() > 0.02
        needed = -jacobian(world.robot, world.robot.chain_poses(world.state.joint_positions[:7])).T @ wrench
        assert touch.joint_torques("robot") == pytest.approx(needed, abs=0.02) and np.abs(needed).max() > 0.3
        assert touch.grip_force("robot") == pytest.approx([12.0], rel=0.03)
        assert touch.contact_forces("robot") == pytest.approx([0] * 9 + [12, 12], abs=0.5)


def test_a_force_holds_until_the_gripper_gets_another_command(opened):
    with opened("mujoco", QUIET) as sim:
        lift_the_bar(sim, grip_force=1000.0)
        assert sim.touch.grip_force("robot") == pytest.approx([19.7], rel=0.02)
        run(sim, 1.0, gripper=1.0)
        assert sim.touch.grip_force("robot") == 0 and sim.world.touching("bar") == {"table"}
        for wrong in ({"grip_force": -1.0}, {"grip_force": 1.0, "gripper": 0.0}, {"grip_force": np.nan}):
            with pytest.raises(ActionError, match="grip_force"):
                sim.act([RobotAction("robot", **wrong)])


def test_the_noise_is_seeded_and_of_the_stated_size(opened):
    def readings(episode):
        sim.begin(episode)
        return np.array([(sim.step(), sim.touch.wrist_wrench("robot"))[1] for _ in range(300)])

    with opened("mujoco") as sim:
        first = readings(0)
        assert (sim.touch.wrist_wrench("robot") == first[-1]).all()
        assert (readings(0) == first).all() and np.abs(readings(1) - first).mean() > 0.005
        assert first.std(axis=0) == pytest.approx([0.02] * 3 + [0.002] * 3, rel=0.2)


@needs_physx
@pytest.mark.ci
def test_a_body_in_a_closed_gripper_does_not_creep_on_physx(load):
    def creep(limits_grip):
        config = load("family=adaptive", "family.task=heaviest", "seed=0", "engine=physx", "until=validate")
        with Simulator(prepare_scene(config, refscene.make_scene(config), Progress()), config.extension) as sim:
            sim.world.limits_grip, places = limits_grip, []
            sim.begin(0)
            *box, w, _, _, z = sim.world.pose("box_1")
            for rise, gripper, seconds in ((0.06, 1, 1.5), (0, 1, 1.2), (0, 0, 0.6), (0.08, 0, 1.5), (0.08, 0, 5.0)):
                pose = [*np.add(box, (0, 0, rise)), 0, w, z, 0]
                sim.act([RobotAction("robot", ControlMode.EE_POSE, ee_pose=pose, gripper=gripper)])
                for _ in range(round(240 * seconds)):
                    sim.step()
                places.append(sim.world.pose("box_1")[:3] - sim.world.tcp("robot")[:3])
            return np.linalg.norm(places[-1] - places[-2])

    assert creep(True) < 1e-4 and creep(False) > 5 * creep(True)


@pytest.mark.ci
def test_the_rule_based_planner_weighs_the_boxes(load):
    overrides = ("family=adaptive", "family.task=heaviest", "seed=1", "engine=mujoco", "extension=agent")
    config = load(*overrides, "harness=touch", f"{BENCHMARK}.in_process=true")
    take = refscene.run_episodes(config)
    weighed = [event["value"][0] for event in take.log(0) if event["event"] == "result" and event["tool"] == "weigh"]
    assert take.results[0].success
    assert sorted(weighed) == pytest.approx(sorted(refscene.make_scene(config).theta.values()), abs=0.01)
    with pytest.raises(refscene.ConfigError, match="wrench"):
        load(*overrides, "harness=touch", "harness.touch=false", "harness.skills.squeeze=null")
