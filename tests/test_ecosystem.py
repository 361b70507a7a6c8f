"""Gymnasium's own checker, and the openpi client against a server on the loopback address."""

import json
import threading
import time
from contextlib import closing, contextmanager

import gymnasium
import h5py
import msgpack
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import BENCHMARK, RECORD, WRIST_ONLY, free_port, needs_physx
from websockets.sync.server import serve

import refscene
from refscene.episodes import find_recordings
from refscene.episodes.policies.codec import unpack


def make(root, family, *overrides, **options):
    own = ("seed=848", f"output_root='{root}'", *overrides)
    return closing(gymnasium.make(f"refscene.gym:refscene/{family}-v0", overrides=own, **options))


@pytest.mark.slow
@pytest.mark.filterwarnings("error:.*WARN")
@pytest.mark.parametrize(
    "family", [pytest.param(name, marks=pytest.mark.slow) for name in ("kitchen", "kitchen_varied")] + ["tabletop"]
)
def test_check_env_passes(root, family):
    with make(root, family, cameras=["wrist_cam"], width=64, render_mode="rgb_array") as env:
        check_env(env.unwrapped)
        assert not [name for name in env.observation_space if name.endswith("_position")]


@pytest.mark.slow
def test_a_robomimic_exports_actions_solve_the_environment(root, pushing, verb, tmp_path):
    blind = (f"{RECORD}.record_observer_names=[robot]", f"{RECORD}.postprocess_list=[]", f"{BENCHMARK}.in_process=true")
    config = pushing(
        "extension=record", *blind, f"{BENCHMARK}.required_observer_names=[robot]", "extension.first_episode=4"
    )
    verb(
        "dataset", refscene.run_episodes(config).recording_folders[0], "--format", "robomimic", "--to", tmp_path / "set"
    )
    with h5py.File(tmp_path / "set/demos.hdf5") as file, make(root, "tabletop", observe_objects=True) as env:
        demo, (observation, _) = file["data/demo_0"], env.reset(options={"episode": 4})
        assert set(demo["obs"]) < set(observation)
        for action, state in zip(demo["actions"][:-1], demo["obs/state"], strict=False):
            assert observation["state"] == pytest.approx(state, abs=1e-3)
            observation, reward, terminated, truncated, info = env.step(action)
        assert (reward, terminated, truncated, info["is_success"]) == (1, True, False, True)
        with pytest.raises(gymnasium.error.ResetNeeded):
            env.step(action)


@pytest.mark.ci
def test_a_robomimic_exports_env_args_open_the_scene_and_the_task_that_were_recorded(pushing, verb, tmp_path):
    goal = f"{BENCHMARK}.goals=[{{stereotype:joint,joint_name:drawer_slide,at_most:0.1,description:Wait.}}]"
    own = (f"{BENCHMARK}.in_process=true", "extension.wrist_camera.fovy_deg=40", "extension.variation.arm_rad=0.2")
    (recording,) = find_recordings(
        refscene.run_episodes(pushing("extension=record", *WRIST_ONLY, *own, goal)).recording_folders[0]
    )
    verb("dataset", recording.folder, "--format", "robomimic", "--to", tmp_path / "set")
    with h5py.File(tmp_path / "set/demos.hdf5") as file:
        text, first = (
            file["data"].attrs["env_args"],
            {name: table[0] for name, table in file["data/demo_0/obs"].items()},
        )
    arguments = json.loads(text)
    with closing(gymnasium.make(arguments["env_name"], **arguments["env_kwargs"])) as env:
        observation, _ = env.reset(options={"episode": 0})
        assert (env.unwrapped.instruction, "seed" in text) == ("Wait.", False)
        assert observation["state"] == pytest.approx(first["state"], abs=1e-6)
        assert np.abs(observation["wrist_cam_image"].astype(int) - first["wrist_cam_image"]).mean() < 2
    arguments["env_kwargs"]["recorded"]["output_root"] = str(tmp_path)
    with pytest.raises(refscene.RunError, match="no run under"):
        gymnasium.make(arguments["env_name"], **arguments["env_kwargs"], overrides=[f"output_root='{tmp_path}'"])


@pytest.mark.slow
@needs_physx
def test_a_second_simulation_on_physx_is_refused_and_the_first_goes_on(root):
    with make(root, "tabletop", "extension.engine=physx", timeout_s=0.05) as env:
        env.reset()
        with pytest.raises(refscene.UnavailableError, match="one simulation a process"):
            make(root, "tabletop", "extension.engine=physx")
        assert env.step(np.zeros(8, np.float32))[2:4] == (False, True)


def array(values):
    values = np.asarray(values, "<f4")
    return {b"__ndarray__": True, b"data": values.tobytes(), b"dtype": "<f4", b"shape": values.shape}


@contextmanager
def policy_server(answers, requests):
    """Each connection is answered by the next function."""
    left = iter(answers)

    def handle(socket):
        answer = next(left)
        socket.send(msgpack.packb({"model": "test"}))
        for message in socket:
            requests.append((socket.request.headers.get("Authorization"), msgpack.unpackb(message)))
            socket.send(answer(socket))

    with serve(handle, "127.0.0.1", 0, compression=None) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.socket.getsockname()[1]


def client(pushing, port, *overrides, **fields):
    policy = {"stereotype": "openpi", "address": f"'ws://127.0.0.1:{port}'", "image_size": "[48,32]", **fields}
    own = (f"++{BENCHMARK}.policy.{key}={value}" for key, value in policy.items())
    blind = (f"{RECORD}.record_observer_names=[robot]", f"{RECORD}.postprocess_list=[]", f"{BENCHMARK}.in_process=true")
    short = (f"{BENCHMARK}.timeout_per_episode=0.5", f"{BENCHMARK}.required_observer_names=[robot]")
    return refscene.run_episodes(pushing("extension=record", *blind, *short, *own, *overrides))


@pytest.mark.ci
def test_the_client_sends_what_is_configured_and_plays_part_of_each_chunk(pushing, monkeypatch):
    monkeypatch.setenv("POLICY_KEY", "key-of-the-test")
    chunk, requests = [[0.1 * n, 0, 0, 0, 0, 0, 0, 0.25] for n in range(1, 9)], []
    with policy_server([lambda _: msgpack.packb({"actions": array(chunk)})], requests) as port:
        fields = {"actions_per_chunk": 4, "action_space": "delta", "action_scale": 0.1, "gripper_at_one": "closed"}
        take = client(pushing, port, api_key_env="POLICY_KEY", **fields)
    (key, first), tables = requests[0], find_recordings(take.recording_folders[0])[0].tables
    assert (len(requests), key) == (3, "Api-Key key-of-the-test")
    assert set(first) == {"observation/wrist_image", "observation/state", "prompt"}
    assert (first["observation/wrist_image"][b"shape"], first["prompt"][:17]) == ([32, 48, 3], "Push the red cube")
    assert np.frombuffer(first["observation/state"][b"data"], "<f4")[-1] == pytest.approx(1, abs=0.01)
    steps = np.diff([tables["first_commands"][0, 0], *tables["actions/dispatched"][:, 0]])
    assert steps == pytest.approx([0.01, 0.02, 0.03, 0.04] * 2 + [0.01, 0.02])
    assert tables["actions/dispatched"][0, -1] == pytest.approx(0.03)
    assert "key-of-the-test" not in (take.folder / "take.json").read_text()


@pytest.mark.ci
def test_the_droid_preset_sends_droids_keys_and_steps_from_the_measured_joints(load, tmp_path):
    def play(rows, columns=8):
        chunk = [[3.0, -0.5, 0, 0, 0, 0, 0, 0.4 + 0.03 * n][:columns] for n in range(rows)]
        with policy_server([lambda _: msgpack.packb({"actions": array(chunk)})], requests) as port:
            recorder = f"{{stereotype:record,backend_root_path:'{tmp_path}',data_collector_name:null}}"
            exterior = ("extension.cameras.exterior.eye=[1,0,1]", "extension.cameras.exterior.target=[0,0,0.4]")
            brief = (f"{BENCHMARK}.episode_num=1", f"{BENCHMARK}.timeout_per_episode=1.0", f"+{RECORD}={recorder}")
            scene = ("family=tabletop", "seed=848", "engine=mujoco", "extension=openpi_droid", *exterior, *brief)
            return refscene.run_episodes(load(*scene, f"{BENCHMARK}.policy.address='ws://127.0.0.1:{port}'"))

    requests = []
    tables = find_recordings(play(15).recording_folders[0])[0].tables
    shapes = {key: value[b"shape"] for key, value in requests[0][1].items() if key != "prompt"}
    assert len(requests) == 2 and shapes == {
        "observation/exterior_image_1_left": [224, 224, 3],
        "observation/wrist_image_left": [224, 224, 3],
        "observation/joint_position": [7],
        "observation/gripper_position": [1],
    }
    steps = tables["actions/dispatched"] - tables["actions/measured"]
    assert steps[:, :3] == pytest.approx(np.tile([0.2, -0.1, 0], (15, 1)), abs=1e-6)
    assert (tables["actions/dispatched"][:8, -1] == 0).tolist() == [False] * 4 + [True] * 4
    for rows, columns in ((5, 8), (10, 7)):
        with pytest.raises(refscene.ConfigError, match=rf"shape \({rows}, {columns}\)"):
            play(rows, columns)


@pytest.mark.ci
def test_a_servers_faults_are_told_from_its_models(pushing):
    answers = {
        lambda _: time.sleep(1.5) or msgpack.packb({"actions": array(np.zeros((10, 8)))}): "timeout",  # it warms up
        lambda _: "Traceback: out of range": "policy_error",
        lambda _: b"\xc1": "invalid_action",
        lambda _: msgpack.packb({"action": 1}): "invalid_action",
        lambda _: msgpack.packb({"actions": array(np.zeros((5, 7)))}): "invalid_action",
        lambda _: msgpack.packb({"actions": array(np.full((5, 8), np.nan))}): "invalid_action",
        lambda _: time.sleep(1.5) or b"": "infrastructure",
        lambda socket: socket.close() or b"": "infrastructure",
        lambda _: msgpack.packb({"actions": array(np.zeros((5, 8)))}): "timeout",
    }
    with policy_server(answers, []) as port:
        take = client(pushing, port, f"{BENCHMARK}.episode_num={len(answers)}", reply_timeout_s=1)
    assert [result.end_reason for result in take.results] == list(answers.values())
    (result,) = client(pushing, free_port()).results
    assert (result.end_reason, "cannot be reached" in result.detail) == ("infrastructure", True)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("KeyError: 'observation/image'", r"observation/wrist_image \[32, 48, 3\].*KeyError: 'observation/image'"),
        (msgpack.packb({"actions": array(np.zeros((5, 7)))}), r"shape \(5, 7\)"),
    ],
    ids=["keys", "shape"],
)
@pytest.mark.ci
def test_a_config_that_does_not_fit_the_server_gives_no_rate(pushing, reply, expected):
    with policy_server([lambda _: reply], []) as port, pytest.raises(refscene.ConfigError, match=expected):
        client(pushing, port, f"{BENCHMARK}.episode_num=3")


@pytest.mark.parametrize(("fit", "black_rows"), [("pad", 12), ("crop", 0)])
@pytest.mark.ci
def test_images_are_padded_and_a_loopback_server_is_reached_past_the_proxy(pushing, monkeypatch, fit, black_rows):
    for name in ("ws_proxy", "https_proxy", "http_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{free_port()}")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    requests = []
    with policy_server([lambda _: msgpack.packb({"actions": array(np.zeros((10, 8)))})], requests) as port:
        client(pushing, port, image_size="[48,48]", image_fit=fit)
    image = np.frombuffer(requests[0][1]["observation/wrist_image"][b"data"], np.uint8).reshape(48, 48, 3)
    assert (~image.any(axis=(1, 2))).sum() == black_rows


def test_an_array_of_objects_is_never_built():
    with pytest.raises(ValueError, match="not numbers"):
        unpack(msgpack.packb(array([1, 2]) | {b"dtype": "|O"}))
