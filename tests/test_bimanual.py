"""The two-arm family: its layouts, checks, goals and expert."""

import shutil

import numpy as np
import pytest
from helpers import ENGINES, SMALL_BIMANUAL, check, edit, failures, sample, simulator
from pxr import Gf

import refscene
from refscene.episodes.simulation.world import Start
from refscene.scene.pose import Pose
from refscene.usd.edit import set_theta

TASKS = ("pen_holder", "center_three", "instructed_pick", "align", "stack")


@pytest.mark.slow
@pytest.mark.parametrize("task", TASKS[1:])
def test_the_expert_solves_it(two_arms, task):
    (result,) = refscene.run_episodes(two_arms(task, extension="benchmark")).results
    assert (result.end_reason, result.score, result.identity) == ("success", 100, None)


@pytest.mark.slow
@pytest.mark.parametrize("engine", ENGINES[1:])
def test_the_expert_stacks_on_the_other_engine(two_arms, engine):
    config = two_arms("stack", f"extension.engine={engine}", extension="benchmark")
    assert refscene.run_episodes(config).results[0].success


@pytest.mark.slow
@pytest.mark.parametrize("task", TASKS)
def test_no_layout_starts_solved_or_depends_on_theta(two_arms, task):
    config, heavier = two_arms(task), two_arms(task, "family.cubes.mass=[1,2]", "family.pens.mass=[1,2]")
    for seed in range(5):
        scene, other = (sample(own.with_seed(seed)).scene for own in (config, heavier))
        assert scene.without_physics() == other.without_physics() and scene.theta != other.theta
    with simulator(two_arms(task, extension="benchmark")) as sim:
        sim.begin(0)
        assert sim.judge.score == 0


@pytest.mark.slow
def test_the_pen_task_is_published(load):
    run = refscene.make_scene(load(*SMALL_BIMANUAL, "seed=3", "demo_views=false"))
    text = (run.observations["text-none"] / "base_text.md").read_text()
    assert "purple holder" in text and len(run.theta) == 10


BREAKS = {
    "B1": lambda usd: edit(usd, {"object_3": lambda prim: prim.SetActive(False)}),
    "B2": lambda usd: edit(usd, {"object_2.xformOp:translate": Gf.Vec3d(0.75, 0.0, 0.8)}),
    "B3": lambda usd: edit(usd, {"right/panda_joint1.drive:angular:physics:targetPosition": 10.0}),
    "B4": lambda usd: set_theta(usd, {"object_3.mass": 0.011}),
    "B5": lambda usd: set_theta(usd, {"object_2.contact_friction": 0.21}),
}


@pytest.mark.parametrize("broken", BREAKS)
def test_each_check_can_fail(two_arms, tmp_path, broken):
    config = two_arms("stack")
    shutil.copytree(refscene.make_scene(config).folder, tmp_path / "run", copy_function=shutil.copyfile)
    BREAKS[broken]((run := refscene.load_run(tmp_path / "run")).usd)
    assert broken in failures(check(config, run, "mujoco").values())


@pytest.mark.ci
def test_a_cube_too_heavy_for_the_fingers_fails_the_lift(two_arms):
    with pytest.raises(refscene.GateError, match="B7"):
        refscene.make_scene(two_arms("stack", "family.cubes.mass=[3,4]"))


def test_a_second_load_that_differs_fails(two_arms, monkeypatch):
    from refscene.engines.mujoco import Mujoco

    config, loads, load = two_arms("stack"), [], Mujoco.load

    def pushed_the_second_time(engine, usd):
        loads.append(load(engine, usd))
        loads[-1].set_force("object_2", (0, 0, 3.0 * (len(loads) > 1)))
        return loads[-1]

    run = refscene.make_scene(config)
    monkeypatch.setattr(Mujoco, "load", pushed_the_second_time)
    assert "B6" in failures(check(config, run, "mujoco").values())


@pytest.mark.ci
@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("family.cubes.spacing=0.9", "found no place"),
        ("family.cubes.x=[1.5,1.9]", "cannot reach"),
        ("family.task=juggle", "pen_holder"),
    ],
)
def test_an_impossible_layout_is_refused(two_arms, override, words):
    with pytest.raises(refscene.RefsceneError, match=words):
        sample(two_arms("stack", override))


def score_with(sim, poses, seconds=1.0):
    sim.begin(0)
    sim.world.reset(Start(poses=poses))
    while sim.world.time_s < seconds:
        sim.step()
    return sim.judge.score


@pytest.mark.ci
def test_the_scores_of_cubes_that_are_put_in_place(two_arms):
    def row(*places):
        return {f"object_{n}": Pose.at((x, y, 0.775), yaw) for n, (x, y, yaw) in enumerate(places, start=1)}

    with simulator(two_arms("align", extension="benchmark")) as sim:
        assert score_with(sim, row((0.48, -0.1, 0), (0.49, 0, 95), (0.47, 0.1, -5))) == 100
        assert score_with(sim, row((0.48, -0.1, 0), (0.5, 0, 0), (0.48, 0.1, 15))) == 33.3
    with simulator(two_arms("center_three", extension="benchmark")) as sim:
        assert score_with(sim, row((0.48, -0.1, 45), (0.51, 0, 20), (0.48, 0.15, 0))) == 66.7


@pytest.mark.ci
def test_a_stack_counts_from_the_bottom_in_order_and_comes_to_rest(two_arms):
    with simulator(two_arms("stack", extension="benchmark")) as sim:

        def tower(*numbers):
            edges = [np.ptp(sim.world.boxes[f"object_{n}"], axis=0)[2] + 0.003 for n in numbers]
            return {
                f"object_{n}": Pose.at((0.75, 0, 0.75 + sum(edges[: i + 1]) - edges[i] / 2))
                for i, n in enumerate(numbers)
            }

        assert [score_with(sim, tower(*order)) for order in ((1, 2, 3), (1, 2), (2, 3), (1, 3, 2))] == [100, 50, 0, 0]


def test_pens_count_only_if_the_holder_was_in_a_hand(two_arms):
    with simulator(two_arms("pen_holder", extension="benchmark")) as sim:
        upright = (0.7071068, 0, 0.7071068, 0)
        corners = enumerate(((x, y) for x in (0.688, 0.712) for y in (-0.012, 0.012)), start=1)
        poses = {f"object_{n}": Pose(position=(x, y, 0.83), orientation=upright) for n, (x, y) in corners}
        assert score_with(sim, poses | {"object_5": Pose.at((0.7, 0, 0.8005))}) == 0
        assert all(sim.judge.goals["pen_holder"]._is_inside(name) for name in poses)


def test_a_pen_is_judged_by_how_it_went_in_whoever_touches_it_later(two_arms, monkeypatch):
    with simulator(two_arms("pen_holder", extension="benchmark")) as sim:
        sim.begin(0)
        goal, gripped = sim.judge.goals["pen_holder"], set()
        monkeypatch.setattr(sim.world, "gripping", lambda name: {"left"} if name in gripped else set())
        monkeypatch.setattr(sim.world, "touching", lambda name: set() if name in gripped else {"table"})

        def score(inside, *held):
            gripped.clear()
            gripped.update(held)
            monkeypatch.setattr(goal, "_is_inside", inside.__contains__)
            goal.holds()
            return round(100 * goal.progress())

        first, both, holder = ["object_1"], ["object_1", "object_2"], "object_5"
        assert [score(first), score(first, holder, *first), score(first, holder)] == [0, 0, 0]
        assert [score(both, holder), score(both, "object_2"), score(both)] == [10, 0, 10]


@pytest.mark.slow
def test_the_expert_inserts_the_pens_and_the_score_rises_by_its_steps(two_arms):
    with simulator(two_arms("pen_holder", "seed=1", extension="benchmark")) as sim:
        sim.begin(0, sim.extensions[0])
        scores = {}
        while not sim.ending:
            sim.step()
            scores[sim.judge.score] = None
    assert list(scores) == [0, 10, 25, 40, 90, 99, 100], "99 is while the finish must hold"
