"""The Gymnasium environment for learning: twins and scenes at reset, kinds of action, rewards and the vector form."""

import json
import runpy

import gymnasium
import h5py
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import BENCHMARK, PROJECT, RECORD, SMALL_HOUSEHOLD, needs_physx

import refscene
from refscene.engines.mujoco import ENGINE
from refscene.errors import ActionError
from refscene.gym import SceneEnv, SceneVectorEnv


@pytest.fixture
def arguments(root):
    return lambda task, *own: {
        "family": "adaptive",
        "overrides": [f"output_root='{root}'", f"family.task={task}", *own],
    }


def test_each_reset_draws_a_twin_whose_theta_is_that_of_its_run(arguments, load):
    with SceneEnv(**arguments("soft_close", "seed=2"), twins=True, theta_in_info=True) as env:
        drawn = [env.reset(seed=seed)[1]["theta"] for seed in (0, 1, 0)]
        assert drawn[0] == drawn[2] != drawn[1]
        config = load("family=adaptive", "family.task=soft_close", "seed=2", "engine=mujoco", "until=validate")
        for twin in (1, 0):
            theta = refscene.make_scene(config.with_twin(twin)).theta
            assert env.reset(options={"twin": twin})[1]["theta"] == theta
            assert env._sim.world._simulation.read_body("drawer").mass == pytest.approx(theta["drawer.mass"])
    with SceneEnv(**arguments("soft_close", "seed=2"), twins=True) as env:
        assert (
            env.reset()[1].keys()
            == env.step(env.action_space.sample())[4].keys()
            == {"episode_number", "is_success", "score"}
        )


def test_a_twin_that_is_put_into_the_model_moves_as_its_own_usd_does(load, household):
    """The household has every kind of θ."""
    twin = refscene.make_scene(load(*SMALL_HOUSEHOLD, "seed=0", "until=validate").with_twin(1))

    def motion(loader):
        simulation, poses = loader(), []
        for name, pose in zip(simulation.body_names, simulation.body_poses(), strict=True):
            if all(joint.child != name for joint in twin.scene.joints):
                simulation.set_body_state(name, np.add(pose, (0, 0, 0.01, 0, 0, 0, 0)), (0.15, 0, 0, 0, 0, 1))
        simulation.set_efforts(np.full(len(simulation.joint_names), 0.2))
        for _ in range(40):
            simulation.step()
            poses.append(simulation.body_poses())
        return np.array(poses)

    own, saved = ENGINE.loader(household.usd), motion(ENGINE.loader(twin.usd))
    assert np.abs(motion(own.with_values_of(twin.scene)) - saved).max() < 1e-4 < np.abs(motion(own) - saved).max() / 100


@needs_physx
@pytest.mark.ci
def test_twins_and_seeds_work_on_physx(arguments):
    with SceneEnv(**arguments("slide", "engine=physx"), seeds=[2, 3], twins=True, theta_in_info=True) as env:
        assert len({env.reset(seed=seed)[1]["theta"]["puck.contact_friction"] for seed in range(3)}) == 3


def test_scenes_come_from_a_range_of_seeds_and_wrong_options_are_refused(arguments):
    with SceneEnv(**arguments("slide"), seeds=range(2, 4), cameras=["head"], width=48, height=48) as env:
        assert len({(env.reset(seed=seed), env.instruction)[1] for seed in range(8)}) == 2
        assert env.reset(options={"scene": 1})[0]["head_image"].shape == (48, 48, 3)
        for options in ({"theta": 1}, {"scene": 2}, {"twin": -1}, {"episode": "first"}):
            with pytest.raises(refscene.ConfigError, match="reset option"):
                env.reset(options=options)
    for wrong in ({"seeds": []}, {"actions": "torque"}, {"reward": "shaped"}, {"twins": 3}, {"height": 1}):
        with pytest.raises(refscene.ConfigError):
            SceneEnv(**arguments("slide"), **wrong)


@pytest.mark.slow
def test_a_frozen_set_gives_scenes_and_a_held_out_one_is_refused_for_training(tmp_path):
    from refscene.scene.secret import Secret

    Secret.create(tmp_path / "key")
    scene = ("family=adaptive", "engine=mujoco", "renderer=draft", "observe.conditions=[text-none]")
    config = refscene.load_config(*scene, f"output_root='{tmp_path}'", f"secret_file='{tmp_path / 'key'}'")
    run = refscene.make_scene(config)
    path = refscene.freeze(refscene.ReferenceStore(tmp_path / "adaptive"), "test")
    with pytest.raises(refscene.ConfigError, match="held out"):
        SceneEnv("adaptive", frozen_set=path)
    with SceneEnv("adaptive", frozen_set=path, training=False, theta_in_info=True) as env:
        assert env.reset()[1]["theta"] == run.theta != env.reset(options={"twin": 1})[1]["theta"]


def test_the_dense_reward_adds_up_to_the_gain_and_gymnasium_accepts_the_environment(arguments):
    own = {"actions": "ee_delta", "grip_force": True, "observe_touch": True, "observe_objects": True, "reward": "dense"}
    with SceneEnv(**arguments("gentle_lift", "seed=2"), **own) as env:
        check_env(env, skip_render_check=True)
        first, _ = env.reset(seed=0)
        steps = [env.step(np.array([0, 0, -0.04, 0, 0, 0, 1, -1])) for _ in range(30)]
        gaps = [np.linalg.norm(each["robot_ee_pose"][:3] - each["box_position"]) for each in (first, steps[-1][0])]
        assert sum(step[1] for step in steps) == pytest.approx(0.2 * (gaps[0] - gaps[1]), abs=1e-3)
        assert gaps[0] - gaps[1] > 0.05
        with pytest.raises(ActionError, match="NaN"):
            env.step(np.full(8, np.nan))


@pytest.fixture(scope="module")
def lifted(load):
    robot = "extension.extension_cfg_dict.data_collect.observer_cfgs.0"
    config = load(
        *("family=adaptive", "family.task=gentle_lift", "seed=7", "engine=mujoco", "extension=record"),
        *(f"{BENCHMARK}.in_process=true", f"{BENCHMARK}.required_observer_names=[robot]"),
        *(
            f"{RECORD}.record_observer_names=[robot]",
            f"{RECORD}.postprocess_list=[]",
            f"+{robot}.observe_wrist_wrench=true",
        ),
    )
    return refscene.run_episodes(config).recording_folders[0]


@pytest.mark.parametrize("kind", ["joint", "joint_delta", "ee_pose", "ee_delta"])
def test_a_datasets_actions_of_each_kind_succeed_again_in_its_environment(lifted, verb, root, tmp_path, kind):
    assert verb("dataset", lifted, "--format", "robomimic", "--actions", kind, "--to", tmp_path / "set")[0] == 0
    with h5py.File(tmp_path / "set/demos.hdf5") as file:
        described, actions = json.loads(file["data"].attrs["env_args"]), file["data/demo_0/actions"][()]
        wrenches = file["data/demo_0/obs/robot_wrist_wrench"][()]
    with gymnasium.make(described["env_name"], **described["env_kwargs"], overrides=[f"output_root='{root}'"]) as env:
        env.reset(options={"episode": 0})
        for action in actions:
            observation, _, succeeded, _, info = env.step(action)
            if succeeded:
                break
        assert info["score"] >= 99 and env.unwrapped.action_names[-1] == "grip_force"
        assert observation["robot_wrist_wrench"][2] == pytest.approx(wrenches[-1, 2], rel=0.05)


@pytest.mark.slow
def test_the_vector_environment_gives_what_gymnasiums_own_does(arguments):
    own = arguments("slide") | {"seeds": range(2, 4), "twins": True, "theta_in_info": True, "timeout_s": 0.1}
    ours = gymnasium.make_vec("refscene.gym:refscene/adaptive-v0", num_envs=3, workers=2, **own)
    theirs = gymnasium.vector.SyncVectorEnv([lambda: SceneEnv(**own)] * 3)
    assert isinstance(ours, SceneVectorEnv)
    with pytest.raises(gymnasium.error.ResetNeeded):
        ours.step(ours.action_space.sample())
    np.testing.assert_equal(ours.reset(seed=5), theirs.reset(seed=5))
    for _ in range(11):
        actions = ours.action_space.sample()
        np.testing.assert_equal(ours.step(actions), theirs.step(actions))
    assert ours.get_attr("instruction") == theirs.get_attr("instruction")
    with pytest.raises(refscene.ConfigError, match="reset option"):
        ours.reset(options={"theta": 1})
    ours.close()


@pytest.mark.slow
def test_the_example_trains_and_reports_both_rates(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["learn_to_grip.py", "--envs", "2", "--rounds", "2", "--tests", "1"])
    runpy.run_path(str(PROJECT / "examples/learn_to_grip.py"), run_name="__main__")
    assert capsys.readouterr().out.count(" of 2 succeed") == 2
