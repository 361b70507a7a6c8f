"""The agent in the simulation: its planners, tools and budgets, and what it may be told."""

import base64
import io
import json
import re

import numpy as np
import pytest
from helpers import BENCHMARK, PROJECT, SMALL_PICTURES, cli, simulator
from PIL import Image
from servers import call, completion, policy_server

import refscene
from refscene.agent import vision
from refscene.agent.episode import call_budget

INJECT = "extension.extension_cfg_dict.inject"


def play(config):
    take = refscene.run_episodes(config)
    return take.results[0], [event for event in take.log(take.results[0].episode) if event["event"] != "call"]


@pytest.fixture
def asking(two_arms, endpoint):
    def config(replies, *overrides):
        endpoint.replies = list(replies)
        return two_arms("instructed_pick", *endpoint.overrides, *SMALL_PICTURES, "harness.done_claims=1", *overrides)

    return config


@pytest.mark.slow
def test_the_rules_stack_from_pictures_in_a_process_of_their_own(two_arms):
    config = two_arms("stack", f"{BENCHMARK}.in_process=false")
    result, _ = play(config)
    assert result.success and result.usage["calls"] == 10
    assert result.identity == config.extension.leader.policy.harness.sha256


@pytest.mark.slow
def test_with_detours_a_cube_beside_the_tower_is_taken_without_toppling_it(two_arms):
    results = [
        play(two_arms("stack", "seed=49", "extension.first_episode=49", f"harness.detours={on}"))[0]
        for on in (False, True)
    ]
    assert [result.success for result in results] == [False, True]


@pytest.mark.parametrize(("attempts", "success"), [(3, True), (1, False)])
def test_the_rules_retry_after_a_missed_grasp(two_arms, attempts, success):
    result, log = play(two_arms("instructed_pick", f"planner.attempts={attempts}", extension="inject"))
    assert [event.get("reason") for event in log if event["tool"] == "grasp"] == ["missed_grasp", None][:attempts]
    assert result.success == success and result.end_reason == ("success" if success else "policy_done")


@pytest.mark.ci
def test_the_agent_is_filmed_by_its_three_cameras(two_arms):
    take = refscene.run_episodes(two_arms("stack", f"{BENCHMARK}.timeout_per_episode=0.2", extension="agent_record"))
    videos = {path.stem for path in take.recording_folders[0].glob("*/videos/*.mp4")}
    assert videos == {"head", "left_wrist_cam", "right_wrist_cam"} and take.results[0].identity


@pytest.mark.ci
def test_the_example_planner_calls_its_own_skill(two_arms):
    examples = PROJECT / "examples"
    own = (f"extension.imports=['{examples}/tap_planner.py']", f"+harness.skills.tap='{examples}/tap.skill'")
    _, log = play(two_arms("stack", f"hydra.searchpath=['file://{examples}']", "planner=tapping", *own))
    assert (log[1]["tool"], log[1]["finished"]) == ("tap", ["tap", "tap"])


@pytest.mark.ci
def test_detection_and_rays_agree_with_the_true_poses(two_arms):
    with simulator(two_arms("pen_holder")) as sim:
        sim.begin(0)
        pictures = []
        for name in ("head", "front"):
            sensor = sim.sensors.get(name).resized(640, None)
            view = sim.sensors.view(sensor)
            pictures.append(
                vision.Picture(name, 0, view.rgb, sensor.intrinsics, sensor.extrinsics(sim.world), view.depth_m)
            )
        found = {thing["color"]: thing for thing in vision.detect(pictures[0], sim.task.surface)}
        assert len(found) == 5
        for name, (color, size) in sim.task.expert.looks.items():
            top = sim.world.pose(name)[:3] + np.array([0, 0, size[2] / 2])
            assert found[color]["top"] == pytest.approx(top, abs=0.002)
            assert found[color]["length_m"] == pytest.approx(size[0], abs=0.005)
        rays = [picture.ray(picture.project(top)) for picture in pictures]
        assert vision.triangulate(*rays)[0] == pytest.approx(top) == vision.on_plane(*rays[0], top[2])


def test_a_model_is_shown_pictures_and_told_what_came_of_its_calls(asking, endpoint, monkeypatch):
    monkeypatch.setenv("A_KEY", "sk-secret-123")
    down = {"arm": "left", "position": [0.45, 0.3, 1.0], "quaternion": [0, 1, 0, 0]}
    replies = [
        call("pixel_ray", camera="head", pixel=[48, 36], note="the middle"),
        call("move_to", **down, axis=[1, 0, 0]),
        call("move_to", **down, axis=[0, 0, -1]),
        call("inspect_history", time_s=0),
        call("triangulate", first_camera="head", first_pixel=[1, 1], second_camera="head", second_pixel=[1, 1]),
        call("project", camera="head", point=[0.46, 0, 0.75]),
        call("done"),
    ]
    keys = ("planner.api_key_env=A_KEY", "planner.usd_per_million_tokens=[2.0,10.0]", "harness.query_budget=3")
    result, log = play(asking(replies, *keys))
    assert log[0]["point"] == pytest.approx([0.46, 0, 0.75], abs=1e-3)
    assert [event.get("reason") for event in log] == [
        None,
        "axis_mismatch",
        None,
        None,
        "no_intersection",
        "query_budget",
        None,
    ]
    assert log[0]["time_s"] == log[1]["time_s"] == 0, "time stands still while it thinks"
    assert "the middle" in endpoint.texts(1) and "axis_mismatch" in endpoint.texts(2)
    assert len(endpoint.images(0)) == 3 and len(endpoint.images(4)) == len(endpoint.images(3)) + 3
    assert Image.open(io.BytesIO(base64.b64decode(endpoint.images(0)[0].partition(",")[2]))).size == (96, 72)
    assert (result.success, result.end_reason) == (False, "policy_done"), "done is only a claim"
    expected = {"calls": 7, "prompt_tokens": 700, "completion_tokens": 70, "cost_usd": pytest.approx(0.0021)}
    assert {name: result.usage[name] for name in expected} == expected
    assert set(endpoint.keys) == {"Bearer sk-secret-123"}


@pytest.mark.ci
def test_push_and_pull_move_a_cube(two_arms, asking):
    with simulator(two_arms("instructed_pick")) as sim:
        sim.begin(0)
        pose = sim.world.pose("object_1")
    x, y, z, yaw = *pose[:3].tolist(), float(np.degrees(2 * np.arctan2(pose[6], pose[3])))
    arm = "left" if y > 0 else "right"
    replies = [
        call("grasp", arm=arm, position=[x, y, z], yaw_deg=yaw, width_m=0.045, square=True),
        call("pull", arm=arm, direction_deg=180, distance_m=0.03),
        call("place", arm=arm, position=[x - 0.03, y, z], yaw_deg=0, square=True),
        call("move", arm=arm, position=[x - 0.08, y, z + 0.1]),
        call("push", arm=arm, start=[x - 0.08, y, z], direction_deg=0, distance_m=0.07),
        call("done"),
    ]
    with simulator(asking(replies, "harness.history_kept=0")) as sim:
        sim.begin(0, sim.extensions[0])
        moved = []
        while not sim.ending:
            sim.step()
            moved.append(sim.world.pose("object_1")[0] - x)
    assert min(moved) == pytest.approx(-0.03, abs=0.004) and 0.01 < moved[-1] < 0.03


@pytest.mark.slow
@pytest.mark.parametrize(
    "bad",
    [
        completion(content="I will grasp it."),
        completion(("wait", "{seconds: 1")),
        completion(("wait", "[1]")),
        call("fly\ud83d"),
        call("wait", seconds="long"),
        completion(("wait", '{"seconds": NaN}')),
        completion(("done", ""), ("done", "")),
    ],
)
def test_a_malformed_call_gets_one_repair(asking, endpoint, bad):
    result, log = play(asking([bad, call("wait", seconds=0), bad, bad, call("done")]))
    assert [event["event"] for event in log] == ["malformed", "result", "malformed", "malformed"]
    assert ["one chance" in endpoint.texts(n) for n in range(4)] == [False, True, False, True]
    assert (result.end_reason, result.counts, result.usage["calls"]) == ("invalid_reply", True, 4)


def test_the_call_budget(asking):
    assert [call_budget(actions) for actions in (31, 590, 3000, None)] == [4, 59, 60, 60]
    result, _ = play(asking([call("wait", seconds=0)], f"{BENCHMARK}.timeout_per_episode=2.0"))
    assert (result.end_reason, result.usage["calls"]) == ("call_limit", 5)


@pytest.mark.slow
def test_a_failed_endpoint_is_recorded_as_that_and_nothing_takes_over(asking, endpoint, tmp_path, new_root):
    endpoint.replies = [call("wait", seconds=0), {"status": 401, "body": "Incorrect key: sk-secret-123"}]
    keys = ("family=bimanual", "engine=mujoco", "extension=agent", "planner.api_key_env=A_KEY")
    done = cli(*keys, *endpoint.overrides, *SMALL_PICTURES, cwd=tmp_path, A_KEY="sk-secret-123")
    (result,) = refscene.episodes.load_episodes(*tmp_path.glob("outputs/episodes/*")).results
    assert done.returncode == 1 and "answered 401" in done.stderr
    assert (result.end_reason, result.counts, result.steps, result.usage["prompt_tokens"]) == (
        "infrastructure",
        False,
        0,
        100,
    )
    files = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(b"sk-secret" in own for own in (*files, done.stdout.encode(), done.stderr.encode()))


def drifting(change):
    """A policy whose chunk leads away from the measured state."""
    return lambda request: request["observation/state"] + np.outer(np.arange(1, 51), change)


@pytest.mark.ci
def test_a_delegation_plays_ten_of_fifty_and_at_most_a_hundred(asking):
    with policy_server(drifting(0.004 * np.eye(16)[0])) as (address, requests):
        replies = [
            call("delegate", instruction="turn", actions=101),
            call("delegate", instruction="turn", hold_arm="right"),
            call("done"),
        ]
        result, log = play(asking(replies, "harness=mixed", address))
    assert log[0]["event"] == "malformed" and (log[1]["ok"], log[1]["actions"]) == (True, 100)
    assert len(requests[1:]) == 10 == result.usage["remote_requests"] and requests[1]["prompt"] == "turn"
    assert requests[-1]["observation/history"].shape == (5, 224, 224, 3)
    assert requests[-1]["observation/state"][0] > 0.1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("column", "step", "reason"), [(8, 0.02, "hold_position"), (14, 0.05, "hold_rotation"), (15, -0.06, "hold_gripper")]
)
def test_a_delegation_ends_before_it_disturbs_the_holding_arm(asking, column, step, reason):
    with policy_server(drifting(step * np.eye(16)[column])) as (address, _):
        _, log = play(
            asking([call("delegate", instruction="go", hold_arm="right"), call("done")], "harness=mixed", address)
        )
    assert log[0]["reason"] == reason and 0 < log[0]["actions"] < 5 and log[0]["residual"] > 0


@pytest.mark.ci
def test_the_policy_alone_is_held_to_the_safety_layer(two_arms):
    with policy_server(drifting(np.eye(16)[1])) as (address, requests):
        short = ("harness=policy", "harness.remote.history_frames=0", f"{BENCHMARK}.timeout_per_episode=1.2", address)
        with simulator(two_arms("stack", *short, *SMALL_PICTURES)) as sim:
            sim.begin(0, sim.extensions[0])
            commands = []
            while not sim.ending:
                commands.append(sim.world.command_of("left"))
                sim.step()
    assert np.abs(np.diff(commands, axis=0)).max() == pytest.approx(0.08)
    assert "_clearance" in sim.report.log[0] and sim.world.tcp("left")[2] > 0.755
    assert requests[0]["prompt"].startswith("Stack the cubes") and sim.report.usage["calls"] == 0


@pytest.mark.ci
def test_a_remote_policy_gets_its_own_keys_and_sense_of_the_gripper_and_a_misfit_gives_no_rate(two_arms):
    def closing(request):
        return np.tile(request["state"] + np.eye(16)[7], (50, 1)) if "state" in request else "KeyError: 'state'"

    keys = ("images={top:head}", "state_key=state", "history_key=past", "gripper_at_one=closed")
    with policy_server(closing) as (address, requests):
        short = ("harness=policy", f"{BENCHMARK}.timeout_per_episode=1", address, *SMALL_PICTURES)
        with pytest.raises(refscene.ConfigError, match="KeyError: 'state'"):
            play(two_arms("stack", *short))
        play(two_arms("stack", *short, *(f"harness.remote.{key}" for key in keys)))
    first, last = requests[1], requests[-1]
    assert first.keys() == {"top", "state", "past", "prompt"} and not first["top"][0].any() and first["top"][112].all()
    assert (first["state"][7], last["state"][7] > 0.5, last["state"][15]) == pytest.approx((0, True, 0), abs=0.01)


@pytest.mark.ci
@pytest.mark.parametrize("reply", [None, "Out of memory, with Api-Key sk-secret-123"])
def test_a_lost_or_crashed_policy_server_is_infrastructure(asking, monkeypatch, reply):
    monkeypatch.setenv("A_KEY", "sk-secret-123\n")
    with policy_server(lambda request: reply if request["prompt"] == "go" else np.zeros((50, 16))) as (address, _):
        mixed = ("harness=mixed", address, "harness.remote.api_key_env=A_KEY")
        result, _ = play(asking([call("delegate", instruction="go"), call("done")], *mixed))
    assert (result.end_reason, result.usage["remote_requests"]) == (
        "infrastructure",
        1,
    ) and "secret" not in result.detail


@pytest.mark.ci
def test_a_planner_of_ones_own_counts_by_its_source(two_arms, tmp_path):
    (tmp_path / "planner").mkdir()
    (tmp_path / "planner/idle.yaml").write_text("stereotype: idle")
    (source := tmp_path / "idle_planner.py").write_text(
        "from refscene.agent import Call, Planner, PlannerConfig\nfrom refscene.episodes import stereotype\n"
        "@stereotype.register_config('idle')\nclass IdleConfig(PlannerConfig):\n    sees = False\n"
        "@stereotype.register_model('idle')\nclass Idle(Planner):\n"
        "    def decide(self, situation):\n        return Call('done')\n"
    )
    own = ("planner=idle", f"extension.imports=['{source}']", f"hydra.searchpath=['file://{tmp_path}']")
    result, _ = play(config := two_arms("stack", *own, f"{BENCHMARK}.in_process=false"))
    assert (result.end_reason, result.usage["done_claims"]) == ("policy_done", 2)
    source.write_text(source.read_text().replace("done", "wait"))
    assert config.extension.leader.policy.identity() != result.identity


@pytest.mark.slow
def test_a_cube_out_of_one_arms_reach_is_handed_over(two_arms):
    result, _ = play(two_arms("stack", "seed=5"))
    assert result.success and result.usage["queries"] > 2 and not result.usage["refusals"]


@pytest.mark.slow
def test_no_true_pose_theta_or_seed_reaches_a_planner_or_a_remote_policy(asking, endpoint):
    """Two scenes differ in θ alone, and the benchmark is told to show true poses and the score to its policy."""
    observers = (
        "[{stereotype:object_observer,name:'*',observe_position:true,observe_rotation:true},{stereotype:task_observer}]"
    )
    shared = ("seed=918273645", "harness=mixed", f"{BENCHMARK}.data_collector_name=data_collect")
    shared += (f"extension.extension_cfg_dict.data_collect.observer_cfgs={observers}",)
    replies = [call("delegate", instruction="wait", actions=2), call("inspect_history", time_s=0), call("done")]
    told = []
    for theta in ((), ("family.cubes.mass=[0.31,0.4]", "family.cubes.contact_friction=[0.71,0.75]")):
        with (
            policy_server(drifting(np.zeros(16))) as (address, requests),
            simulator(asking(replies, *shared, address, *theta)) as sim,
        ):
            sim.play(0, sim.extensions[0])
            hidden = [own.value for own in sim.world.labelled.theta.values()]
            hidden += [value for name in sim.world.labelled.free_bodies for value in sim.world.pose(name)[:2]]
        texts = "\n".join(map(endpoint.texts, range(3)))
        numbers = np.abs(np.array(re.findall(r"\d+\.\d{3,}", texts), dtype=float))
        assert len(numbers) > 100 and np.abs(numbers[:, None] - np.abs(hidden)).min() > 5e-5
        assert not re.search(
            "918273645|object_|bimanual-|seed|score", json.dumps([texts, endpoint.requests[0]["messages"][0]])
        )
        cameras = {f"observation/{name}" for name in ("head", "left_wrist_cam", "right_wrist_cam", "history")}
        assert requests[0].keys() == {*cameras, "observation/state", "prompt"} and requests[0][
            "observation/state"
        ].shape == (16,)
        told.append((json.dumps(endpoint.requests), [np.asarray(value).tobytes() for value in requests[0].values()]))
        endpoint.requests.clear()
    assert told[0] == told[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        (["harness=mixed"], "would never use the remote policy"),
        (["harness=policy", "planner=rules"], "planner would be ignored"),
        (["harness=stored", "harness.file=any", "planner=rules"], "planner would be ignored"),
        (["harness.depth=false"], "needs the tool detect_objects"),
        (["harness.skills.lift=missing.py"], "cannot be read from missing.py"),
        ([f"harness.skills.lift='{PROJECT}/run.py'"], r"run\.py: The skill lift, line 1"),
        (["planner=endpoint", "planner.model=m", "planner.address='http://me:key@127.0.0.1/v1'"], "api_key_env"),
        ([f"{BENCHMARK}.action_frequency=20.0"], "25 actions a second"),
        (["extension=benchmark", "harness=mixed", "planner=rules"], "Add extension=agent"),
    ],
)
def test_a_config_that_cannot_work_is_refused(two_arms, overrides, words):
    with pytest.raises(refscene.ConfigError, match=words):
        refscene.run_episodes(two_arms("stack", *overrides))


@pytest.mark.slow
def test_an_idle_arm_that_is_in_the_way_is_moved(two_arms):
    result, log = play(two_arms("stack", "seed=3", "extension.first_episode=3"))
    assert [(event["tool"], event.get("reason")) for event in log[3:6]] == [
        ("place", "arm_clearance"),
        ("move_to", None),
        ("place", None),
    ]
    assert result.success


@pytest.mark.ci
def test_a_model_that_reads_only_text_can_call_by_schema(asking, endpoint):
    reply = completion(content=json.dumps({"call": {"tool": "done", "arguments": {}}}))
    config = asking([reply], "planner.calling=schema", "planner.pictures=false")
    (result,) = refscene.run_episodes(config).results
    assert result.usage["calls"] == 1 and not endpoint.images(0) and "response_format" in endpoint.requests[0]
