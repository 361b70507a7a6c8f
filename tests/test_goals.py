"""Goals, against what really happens to a cube."""

import numpy as np
import pytest
from helpers import BENCHMARK, ENGINES, simulator

from refscene.episodes import RobotAction

DOWN = [0, 0.7071, 0.7071, 0]


def judged(config, *goals):
    return simulator(config(*("extension=benchmark", f"{BENCHMARK}.goals=[{','.join(goals)}]")))


def placed(kind, a, b):
    return f"{{stereotype:{kind},object_A_name:{a},object_B_name:{b}}}"


def wait(sim, seconds):
    """Whether the goals held at any look, and whether the episode ever succeeded."""
    held = succeeded = False
    for _ in range(round(240 * seconds)):
        sim.step()
        held, succeeded = held or all(sim.judge.held.values()), succeeded or sim.judge.success
    return held, succeeded


@pytest.mark.slow
@pytest.mark.parametrize("engine", ENGINES)
def test_a_cube_is_on_top_only_once_it_has_been_put_down(load, engine):
    cubes = (
        "family.objects=2",
        "family.cube.x=[0.0,0.25]",
        "family.cube.classes=[wood]",
        "family.cube.edge=[0.05,0.05]",
        "family.cube.yaw_deg=[0,0]",
    )
    scene = ("family=tabletop", "seed=3", "engine=mujoco", f"extension.engine={engine}", *cubes)
    with judged(lambda *own: load(*scene, *own), placed("on_top", "object_1", "object_2")) as sim:
        sim.begin(0)
        first, second = (sim.world.pose(name)[:3] for name in ("object_1", "object_2"))

        def move(place, height, gripper, seconds=1.5):
            here = sim.world.tcp("robot")[:3]
            seen = []
            for part in np.linspace(0.1, 1, 10):
                pose = [*(here + part * (place + np.array([0, 0, height]) - here)), *DOWN]
                sim.act([RobotAction("robot", "ee_pose", ee_pose=pose, gripper=gripper)])
                seen.append(wait(sim, 0.1))
            return tuple(np.any([*seen, wait(sim, seconds - 1)], axis=0))

        for height, gripper in ((0.15, 1), (0, 1), (0, 0), (0.15, 0)):
            move(first, height, gripper, 2)
        move(second, 0.15, 0)
        assert move(second, 0.048, 0, seconds=3) == (False, False)
        assert sim.world.touching("object_1") == {"robot", "object_2"}
        assert move(second, 0.15, 0) == (False, False)
        move(second, 0.05, 0, seconds=2)
        assert move(second, 0.05, 1, seconds=2) == (True, True)


def test_a_cube_beside_a_leg_or_in_flight_is_not_on_the_table(pushing):
    with judged(pushing, placed("on_top", "object_1", "table")) as sim:
        sim.begin(0)
        assert wait(sim, 0.6) == (True, True)
        put, half = sim.world._simulation.set_body_state, sim.world.boxes["object_1"][1, 0]
        put("item_0", [0, 0, 0.4 + half, 1, 0, 0, 0], [0, 0, 3, 0, 0, 0])
        wait(sim, 0.05)
        assert wait(sim, 0.4) == (False, False)
        put("item_0", [0.31 - half + 1e-4, 0.235, half, 1, 0, 0, 0], np.zeros(6))
        assert (wait(sim, 0.7), "floor" in sim.world.touching("object_1")) == ((False, False), True)


@pytest.mark.slow
def test_a_cube_is_inside_what_it_rests_in_and_not_inside_what_it_stands_on(load, tmp_path):
    (tmp_path / "boxed.py").write_text(
        """
from refscene import kit
from refscene.families.tabletop import Tabletop


class Boxed(Tabletop):
    def sample(self, streams, robot, cameras):
        drawn = super().sample(streams, robot, cameras)
        spans = {"bottom": ((1, 1.3), (0, 0.3), (0, 0.01)), "side": ((1, 1.3), (0, 0.01), (0.01, 0.2))}
        bin = kit.Body(name="crate", shapes=[kit.box(n, *s, material="floor") for n, s in spans.items()])
        scene = drawn.scene.model_copy(update={"bodies": (*drawn.scene.bodies, bin)})
        return kit.Sample(scene, drawn.plans)
"""
    )
    scene = ("family=tabletop", "family._target_=boxed.Boxed", "seed=848", "engine=mujoco")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        goals = (placed("inside", "object_1", name) for name in ("crate", "table"))
        with judged(lambda *own: load(*scene, *own), *goals) as sim:
            sim.begin(0)
            assert list(sim.judge.held.values()) == [False, False]
            sim.world._simulation.set_body_state("item_0", [1.15, 0.15, 0.12, 1, 0, 0, 0], np.zeros(6))
            wait(sim, 0.1)
            assert list(sim.judge.held.values()) == [False, False]
            assert wait(sim, 1.5) == (False, False)  # all the goals must hold
            assert (list(sim.judge.held.values()), sim.judge.score) == ([True, False], 50)


def test_a_goal_must_hold_for_a_while_and_the_score_grows_on_the_way(pushing):
    with judged(pushing, "{stereotype:joint,joint_name:drawer_slide,at_least:0.1,at_most:0.12}") as sim:
        sim.begin(0)
        slide, scores = np.array(sim.world._simulation.joint_names) == "drawer_slide", []
        for position, seconds in ((0.0, 0.1), (0.05, 0.1), (0.11, 0.3), (0.17, 0.1), (0.11, 0.3), (0.11, 0.3)):
            simulation = sim.world._simulation
            simulation.set_joint_state(np.where(slide, position, simulation.joint_positions()), np.zeros(10))
            wait(sim, seconds)
            scores.append(sim.judge.score)
    assert scores == [0, 50, 99, 50, 99, 100]


def test_a_pose_goal_can_ask_for_an_orientation_too(pushing):
    def goal(turn):
        place = f"{{position:[0.4,-0.45,0.2],orientation:{turn}}}"
        sides = (
            f"pose_A_source:spawnable,pose_A_params:{{spawnable_name:robot}},pose_B_source:fixed,pose_B_params:{place}"
        )
        return f"{{stereotype:pose,{sides},position_tolerance:0.001,orientation_tolerance_deg:1}}"

    with judged(pushing, goal("[1,0,0,1]"), goal("[1,0,0,0]")) as sim:
        sim.begin(0)
        assert list(sim.judge.held.values()) == [True, False]
