"""The loop, its config, and benchmarks of policies."""

import json
import os
import signal
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from helpers import BENCHMARK, ENGINES, PROJECT, RECORD, TRYING, cli, command, eventually, simulator
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

import refscene
from refscene.episodes import EpisodeResult, RobotAction, Summary, find_recordings, load_episodes
from refscene.episodes.simulation.beat import Beat
from refscene.episodes.simulation.world import Start
from refscene.episodes.tasks.intervals import success_interval
from refscene.errors import ActionError

ONE = ("extension=benchmark", f"{BENCHMARK}.episode_num=1", f"{BENCHMARK}.in_process=true")
BLIND = ("extension=record", f"{RECORD}.record_observer_names=[robot]", f"{RECORD}.postprocess_list=[]")
BLIND = (*BLIND, f"{BENCHMARK}.required_observer_names=[robot]")


def faults(*names):
    return (*TRYING, f"+{BENCHMARK}.policy.faults=[{','.join(names)}]", f"{BENCHMARK}.episode_num={len(names)}")


@pytest.mark.slow
@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("family", ["kitchen", "kitchen_varied", "tabletop"])
def test_the_expert_succeeds_and_the_random_policy_does_not(load, family, engine):
    common = (f"family={family}", "seed=848", "engine=mujoco", f"extension.engine={engine}", *ONE)
    (expert,) = refscene.run_episodes(load(*common)).results
    assert (expert.success, expert.score, expert.end_reason) == (True, 100, "success")
    if engine == "mujoco":
        (random,) = refscene.run_episodes(load(*common, f"{BENCHMARK}.policy.stereotype=random")).results
        assert (random.success, random.end_reason, random.duration_s, random.actions) == (False, "timeout", 20, 400)


@pytest.mark.slow
def test_the_expert_is_the_same_whatever_theta_is(load):
    ranges = ("[0.3,0.3]", "[0.55,0.55]")
    configs = [
        load("family=tabletop", "seed=848", "engine=mujoco", f"family.theta.table.contact_friction={r}") for r in ranges
    ]
    light, heavy = (simulator(refscene.RunConfig.from_data(c.data | {"until": "validate"})) for c in configs)
    assert light.world.labelled.theta != heavy.world.labelled.theta
    assert light.task == heavy.task


@pytest.mark.parametrize("engine", ENGINES)
def test_a_reset_equals_a_fresh_load_bit_for_bit(pushing, engine):
    def course(world):
        world.reset(Start())
        world.dispatch("robot", world.command_of("robot") + 0.2 * (np.arange(9) < 7))
        world._simulation.set_body_state("item_0", [0, 0, 0.6, 1, 0, 0, 0], [0.1, 0, 0, 0, 1, 0])
        for _ in range(150):
            world.step()
        return b"".join(values.tobytes() for values in vars(world.state).values())

    with simulator(pushing(*ONE, f"extension.engine={engine}")) as sim:
        world, first = sim.world, course(sim.world)
        sim.play(3, sim.extensions[0])
        again = course(world)
        world._load = lambda: world.engine.load(world.usd)
        assert first == again == course(world)


@pytest.mark.slow
def test_an_episode_starts_alike_for_any_policy_alone_or_in_a_batch_and_on_any_number_of_workers(pushing):
    def recorded(*overrides):
        take = refscene.run_episodes(pushing(*BLIND, f"{BENCHMARK}.timeout_per_episode=0.5", *overrides))
        found = find_recordings(take.recording_folders[0])
        return {recording.manifest.result.episode: recording.tables["states/body_poses"] for recording in found}

    random, here = f"{BENCHMARK}.policy.stereotype=random", f"{BENCHMARK}.in_process=true"
    batch = recorded(random, here, f"{BENCHMARK}.episode_num=3")
    spread = recorded(random, f"{BENCHMARK}.episode_num=3", f"{BENCHMARK}.workers=2")
    alone = recorded(here, "extension.first_episode=2")
    assert [batch[k].tobytes() for k in range(3)] == [spread[k].tobytes() for k in range(3)]
    assert (list(alone), alone[2][0].tobytes()) == ([2], batch[2][0].tobytes())
    assert np.abs(batch[0][0] - batch[1][0]).max() > 0.01


@pytest.mark.ci
def test_a_policy_that_misbehaves_ends_its_episode_and_the_rest_go_on(pushing):
    expected = {
        "raise": ("policy_error", "ZeroDivisionError: as asked"),
        "exit": ("policy_error", "SystemExit: 3"),
        "crash": ("policy_error", "killed by SIGABRT"),
        "hang": ("policy_timeout", "within 2 s"),
        "nan": ("invalid_action", "NaN"),
        "unknown": ("invalid_action", "There is no joint 'elbow'"),
        "extra": ("invalid_action", "no field of a RobotAction 'joint_velocities'"),
        "mapping": ("invalid_action", "only names, numbers"),
        "nothing": ("invalid_action", "must return a BenchmarkAction"),
        "infrastructure": ("infrastructure", "host is down"),
        "done": ("policy_done", ""),
        "none": ("timeout", ""),
    }
    limits = (f"{BENCHMARK}.action_timeout_s=2", f"{BENCHMARK}.timeout_per_episode=1")
    take = refscene.run_episodes(pushing("extension=benchmark", *faults(*(f"'{name}'" for name in expected)), *limits))
    for result, (reason, detail) in zip(take.results, expected.values(), strict=True):
        assert (result.end_reason, detail in result.detail, result.success) == (reason, True, False)
    assert (take.summary.episodes, take.summary.uncounted) == (11, 1)
    assert json.loads((take.folder / "summary.json").read_text())["end_reasons"]["invalid_action"] == 5


@pytest.mark.slow
def test_a_worker_that_is_killed_loses_one_episode_which_does_not_count(verb, root):
    scene = ("family=tabletop", "seed=848", "engine=mujoco", f"output_root='{root}'", "extension=benchmark")
    limits = (f"{BENCHMARK}.workers=2", f"{BENCHMARK}.timeout_per_episode=0.3")
    status, output = verb(*scene, *faults("kill_parent", "done", "done"), *limits)
    assert status == 1
    for text in ("Success in 0 of 2 episodes", "1 of 3 episodes cannot be counted", "killed by SIGKILL"):
        assert text in output


def test_a_simulation_that_diverges_is_no_failure_of_the_policy(pushing):
    with simulator(pushing(*ONE)) as sim:
        sim._ticks.append(lambda: sim.world.steps == 5 and sim.world._simulation.set_force("item_0", [0, 0, 1e15]))
        result = sim.play(0, sim.extensions[0])
    assert (result.end_reason, result.counts, result.success) == ("diverged", False, False)


@pytest.mark.slow
def test_after_a_sigkill_the_finished_episodes_load_and_the_policy_is_gone(root, tmp_path):
    scene = ("family=tabletop", "seed=848", "engine=mujoco", f"output_root='{root}'", *BLIND)
    own = (
        f"{RECORD}.backend_root_path=kept",
        f"+{BENCHMARK}.policy.notes=notes",
        f"{BENCHMARK}.timeout_per_episode=0.5",
    )
    with subprocess.Popen(command(*scene, *faults("done", "done", "hang"), *own), cwd=tmp_path) as process:
        try:
            eventually(lambda: list(tmp_path.glob("kept/*/episode_000002.unfinished/000003/state.json")))
        finally:
            process.send_signal(signal.SIGKILL)
    recordings = find_recordings(tmp_path / "kept")
    assert [(r.manifest.result.episode, r.changed_files(), len(r.tables["frames/step"])) for r in recordings] == [
        (0, [], 11),
        (1, [], 11),
    ]
    assert len(load_episodes(root / "episodes" / recordings[0].folder.parent.name).results) == 2
    policy = eventually(lambda: (tmp_path / "notes").read_text())
    state = ["ps", "-o", "stat=", "-p", str(json.loads(policy)["pid"])]
    eventually(lambda: subprocess.run(state, capture_output=True, text=True).stdout[:1] in ("", "Z"), 10)


@pytest.mark.slow
def test_true_poses_reach_only_a_policy_that_is_configured_for_them(pushing, tmp_path):
    notes = tmp_path / "notes"

    def told(*overrides):
        common = (*TRYING, f"+{BENCHMARK}.policy.notes='{notes}'", f"{BENCHMARK}.timeout_per_episode=0.05")
        refscene.run_episodes(pushing(*ONE, *common, *overrides))
        return json.loads(notes.read_text())

    plain = told(f"{BENCHMARK}.in_process=false")
    assert (list(plain["data"]), plain["pid"] != os.getpid(), "848" in str(plain["argv"])) == (["robot"], True, False)
    observer = "{stereotype:object_observer,name:object_1,observe_position:true}"
    assert list(told(f"+{BENCHMARK}.policy.observer_cfgs=[{observer}]")["data"]["object"]) == ["object_1"]
    both = (
        f"extension.extension_cfg_dict.data_collect.observer_cfgs=[{observer},{{stereotype:robot_observer,name:robot}}]"
    )
    assert set(told(both)["data"]) == {"robot", "object"}
    assert set(told(both, f"{BENCHMARK}.required_observer_names=[robot]")["data"]) == {"robot"}


FULL_CONFIG = """
extension:
  extension_cfg_dict:
    my_data_collect:
      stereotype: data_collect
      enable: true
      observer_cfgs:
        - {stereotype: robot_observer, name: robot, observe_joint_positions: true, observe_ee_pose: true,
           observe_gripper_state: true}
        - {stereotype: sensor_observer, name: wrist_cam, observe_rgb: true, observe_depth: true,
           observe_intrinsic_matrix: true, observe_extrinsic_matrix: true}
        - {stereotype: object_observer, name: object_1, observe_position: true, observe_rotation: true}
    record: {stereotype: record, enable: true, backend_root_path: "datasets://runs/run001", record_backend: lfs,
             record_fps: 30, postprocess_list: [hdf5, video], use_recorder_step: true,
             data_collector_name: my_data_collect, record_task_summary: true}
    server: {stereotype: server, enable: false, host: 0.0.0.0, port: 8080, debug: false}
"""
BENCHMARK_CONFIG = """
    my_benchmark:
      stereotype: benchmark
      enable: true
      data_collector_name: my_data_collect
      episode_num: 100
      action_frequency: 10.0
      timeout_per_episode: 30.0
      terminate_sim_when_finished: true
      policy: {stereotype: my_policy, robot_name: robot, model_path: "assets://checkpoints/policy.pt"}
      goals:
        - {stereotype: pose, name: reach_target, description: Reach the target pose, pose_A_source: ee,
           pose_A_params: {robot_name: robot}, pose_B_source: spawnable, pose_B_params: {spawnable_name: object_1},
           position_tolerance: 0.005}
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "ends"),
    [(FULL_CONFIG, ["idle"]), (FULL_CONFIG + BENCHMARK_CONFIG, ["timeout"] * 2)],
    ids=["idle", "benchmark"],
)
def test_a_config_in_fastsims_fields_runs(root, tmp_path, monkeypatch, text, ends):
    for name, content in (("extension/mine.yaml", text), ("checkpoints/policy.pt", "weights")):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(content)
    monkeypatch.chdir(tmp_path)
    scene = ("family=tabletop", "seed=848", "engine=mujoco", f"output_root='{root}'", "extension.roots.datasets=data")
    own = [f"extension.extension_cfg_dict.my_benchmark.{key}" for key in ("episode_num=2", "timeout_per_episode=0.2")]
    short = own if "my_benchmark" in text else ["extension.idle_s=0.2"]
    config = refscene.load_config(*scene, "extension=mine", TRYING[0], *short, config_dir=tmp_path)
    assert [result.end_reason for result in refscene.run_episodes(config).results] == ends
    folder = find_recordings(tmp_path / "data/runs/run001")[0].folder
    assert {path.name for path in (folder / "000007").iterdir()} == {"rgb.jpeg", "depth.npy", "state.json"}
    assert all((folder / name).exists() for name in ("record.h5", "videos/wrist_cam.mp4", "task_summary.json"))


@pytest.mark.ci
def test_the_example_policy_finds_the_cube_in_its_image(root):
    scene = ("family=tabletop", "seed=848", "engine=mujoco", f"output_root='{root}'")
    config = refscene.load_config(*scene, "extension=reach", config_dir=PROJECT / "examples")
    assert refscene.run_episodes(config).summary.successes == 3


@pytest.mark.slow
def test_a_policy_may_be_defined_in_the_script_that_runs_it(root, tmp_path):
    overrides = ("family=tabletop", "seed=848", "engine=mujoco", f"output_root='{root}'", *ONE[:2], TRYING[1])
    run = f"print(refscene.run_episodes(refscene.load_config(*{overrides!r})).results[0].end_reason)"
    source = (PROJECT / "tests/policies/trying.py").read_text() + "\nimport refscene\n"
    (tmp_path / "guarded.py").write_text(f"{source}if __name__ == '__main__':\n    {run}\n")
    assert subprocess.check_output([sys.executable, tmp_path / "guarded.py"], text=True) == "timeout\n"


def test_a_policy_process_never_starts_a_benchmark_of_its_own(pushing, monkeypatch):
    monkeypatch.setenv("REFSCENE_POLICY_PROCESS", "1")
    with pytest.raises(refscene.ConfigError, match="if __name__"):
        refscene.run_episodes(pushing(*ONE))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ([f"{BENCHMARK}.policy.stereotype=expret"], "Did you mean 'expert'"),
        ([f"{BENCHMARK}.action_frequency=1000"], "more than the scene's 240 steps"),
        ([f"{BENCHMARK}.episode_num=0"], "episode_num=0"),
        ([f"{BENCHMARK}.required_observer_names=[arm]"], "There is no observer 'arm'"),
        ([f"+{BENCHMARK}.data_collector_name=mine"], "Name and enable one of: data_collect"),
        ([f"{BENCHMARK}.goals=[{{stereotype:joint,joint_name:lid,at_least:1}}]"], "There is no joint 'lid'"),
        ([f"{BENCHMARK}.goals=[{{stereotype:on_top,object_A_name:table,object_B_name:floor}}]"], "that moves"),
        ([f"{RECORD}.backend_root_path=data://x"], "extension.roots.data=FOLDER"),
        ([f"{RECORD}.postprocess_list=[png_depth]"], "observe_depth"),
        (["extension.extension_cfg_dict.data_collect.observer_cfgs.0.name=arm"], "Choose from: robot"),
        (["+extension.extension_cfg_dict.r={stereotype:replay,hdf5_path:x}"], "would each command the robot"),
        (["extension.imports=[nowhere.py]"], "nowhere.py does not exist"),
        (["extension.run=nowhere"], "is not a run"),
        (["extension.variation.arm_rad=-1"], "variation.arm_rad=-1"),
        ([*faults("blind"), f"{BENCHMARK}.required_observer_names=[robot]"], "observes no sensor 'wrist_cam'"),
        ([TRYING[0], f"{BENCHMARK}.policy.stereotype=my_policy"], "policy.robot_name: it is missing"),
        ([TRYING[0], f"+{BENCHMARK}.policy={{stereotype:my_policy,robot_name:r,model_path:x}}"], "does not start"),
    ],
)
def test_a_wrong_config_is_refused_with_its_cause(pushing, overrides, message):
    with pytest.raises(refscene.RefsceneError, match=message):
        refscene.run_episodes(pushing("extension=record", f"{BENCHMARK}.in_process=true", *overrides))


def test_record_before_data_collect_is_refused_with_the_mend(load):
    extensions = "{record:{stereotype:record,backend_root_path:x},data_collect:{stereotype:data_collect}}"
    with pytest.raises(refscene.ConfigError, match="move 'data_collect' above 'record'"):
        load(f"+extension.extension_cfg_dict={extensions}")


@pytest.mark.ci
def test_extensions_change_no_scene_and_a_stored_run_must_be_as_it_was_validated(load, quick, copied):
    assert load("extension=record").sha256 == load().sha256
    assert "extension" not in copied.config_data
    config = load("engine=mujoco", *ONE, f"extension.run='{copied.folder}'", f"{BENCHMARK}.timeout_per_episode=0.1")
    assert refscene.run_episodes(config).record.scene_id == quick.scene_id
    copied.usd.write_text(copied.usd.read_text().replace("2.1217", "3"))
    with pytest.raises(refscene.RunError, match=r"changed hidden/scene\.usda"):
        refscene.run_episodes(config)


@pytest.mark.slow
def test_a_sweep_pools_its_scenes_for_each_policy_and_plays_them_again_unless_told_to_resume(root):
    sweep = (
        "-m",
        "family=tabletop",
        "engine=mujoco",
        *ONE,
        "seed=847,848",
        "cluster.workers=1",
        f"output_root='{root}'",
    )
    sweep = (*sweep, f"{BENCHMARK}.policy.stereotype=expert,random", f"{BENCHMARK}.timeout_per_episode=8")
    takes = []
    for more in ([], ["extension.resume=true"], []):
        result = cli(*sweep, *more, cwd=root.parent)
        assert "expert:\nSuccess in 2 of 2 episodes on 2 scenes" in result.stdout, result.stderr
        assert "random:\nSuccess in 0 of 2 episodes on 2 scenes" in result.stdout
        done = refscene.load_sweep(root.parent / result.stdout.split()[-1])
        takes.append({done.episodes(index).folder for index in range(4)})
    assert (len(takes[0]), takes[1], takes[2] & takes[0]) == (4, takes[0], set())


def test_ctrl_c_keeps_the_open_episode_and_does_not_count_it(pushing):
    with simulator(pushing(*ONE, f"{BENCHMARK}.episode_num=5")) as sim:
        sim._ticks.append(lambda: sim.world.steps == 30 and sim.interrupt())
        assert [(result.end_reason, result.counts) for result in sim.run()] == [("interrupted", False)]


@pytest.mark.slow
def test_a_sigterm_ends_the_episodes_of_all_workers_though_their_policies_hang(root, tmp_path):
    scene = ("family=tabletop", "seed=848", "engine=mujoco", f"output_root='{root}'", *BLIND)
    own = (*faults(*["hang"] * 4), f"{RECORD}.backend_root_path=kept", f"{BENCHMARK}.workers=2")
    with subprocess.Popen(command(*scene, *own), cwd=tmp_path) as process:
        try:
            eventually(lambda: len(list(tmp_path.glob("kept/*/*/000003/state.json"))) == 2)
        finally:
            process.terminate()
    assert process.returncode == 130
    assert [found.manifest.result.end_reason for found in find_recordings(tmp_path / "kept")] == ["interrupted"] * 2


@pytest.mark.ci
def test_another_stream_gives_other_starts_and_keeps_the_rest_of_the_variation(pushing):
    configs = [refscene.RunConfig.from_data(pushing(*ONE, *own).data) for own in ([], ["extension.variation.stream=1"])]
    usual, other = (sim.task.variation.start(sim.world, 0) for sim in map(simulator, configs))
    assert usual.poses["object_1"] != other.poses["object_1"]


@pytest.mark.ci
def test_a_policys_own_camera_replaces_the_collectors(pushing):
    own = "{stereotype:sensor_observer,name:wrist_cam,width:64,height:64,observe_rgb:true}"
    config = pushing(
        "extension=record", f"+{RECORD}.enable=false", *TRYING, f"+{BENCHMARK}.policy.observer_cfgs=[{own}]"
    )
    with simulator(config) as sim:
        sim.world.reset(Start())
        seen = sim.extensions[0]._observers.observe()["sensor"]["wrist_cam"]
    assert (list(seen), seen["rgb"].shape) == (["rgb"], (64, 64, 3))


def test_a_command_is_clipped_to_the_limits_and_followed_at_the_joints_top_speed(pushing):
    with simulator(pushing("until=validate")) as sim:
        sim.begin(0)
        before = sim.world.command_of("robot")
        with pytest.raises(ActionError, match="twice"):
            sim.act([RobotAction("robot", gripper=1), RobotAction("robot", "position", ["panda_joint1"] * 2, [0, 0])])
        assert sim.world.command_of("robot").tolist() == before.tolist()
        sim.act([RobotAction("robot", joint_names=["panda_joint1"], joint_positions=[9.0], gripper=0.5)])
        assert sim.world.command_of("robot").tolist() == [2.8973, *before[1:7], 0.02, 0.02]
        speeds = [(sim.step(), sim.world.state.joint_velocities[0])[1] for _ in range(720)]
        assert 2.0 < max(speeds) < 2.175 * 1.05
        assert sim.world.state.joint_positions[0] == pytest.approx(2.8973, abs=0.01)


@given(st.floats(0.5, 240))
def test_a_beat_never_drifts(rate):
    beat = Beat("rate", rate, 240)
    for count in range(1, 500):
        beat.advance()
        assert -1e-5 < beat.next_step - count * 240 / rate < 1


def results(*successes):
    return [EpisodeResult(episode=0, led_by="benchmark", success=s, score=0, end_reason="x") for s in successes]


@given(st.lists(st.booleans(), min_size=1, max_size=60))
def test_the_interval_is_wilsons(successes):
    expected = binomtest(sum(successes), len(successes)).proportion_ci(method="wilson")
    for scenes in ([results(*successes)], [results(success) for success in successes]):
        assert Summary.of(scenes).interval == pytest.approx(tuple(expected), abs=1e-9)


def test_episodes_that_only_repeat_their_scene_do_not_narrow_the_interval():
    exact = binomtest(2, 3).proportion_ci(method="exact")
    for repeats in (2, 50):
        repeated = Summary.of([results(*[success] * repeats) for success in (True, True, False)])
        assert repeated.interval == pytest.approx(tuple(exact), abs=1e-6)


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 10)), min_size=2, max_size=12))
def test_one_more_success_never_lowers_the_interval(draws):
    (won, total), *others = tallies = [(min(won, total - 1), total) for won, total in draws]
    before, after = success_interval(tallies), success_interval([(won + 1, total), *others])
    assert before[0] <= after[0] and before[1] <= after[1]
    assert before[0] <= sum(won for won, _ in tallies) / sum(total for _, total in tallies) <= before[1]


def test_99_of_100_on_ten_scenes_claims_less_than_100_of_100():
    assert success_interval([(10, 10)] * 10) == pytest.approx((0.025**0.1, 1), abs=1e-6)
    assert success_interval([(10, 10)] * 9 + [(9, 10)])[0] < 0.025**0.1


def test_the_interval_covers_a_rate_that_a_few_hopeless_scenes_lower():
    random, interval = np.random.default_rng(0), cache(success_interval)
    rates = np.where(random.random((1000, 10)) < 0.15, 0.0, 0.98)
    found = np.array([interval(tuple((int(won), 10) for won in sorted(row))) for row in random.binomial(10, rates)])
    assert np.mean((found[:, 0] <= 0.85 * 0.98) & (found[:, 1] >= 0.85 * 0.98)) >= 0.95
