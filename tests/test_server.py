"""The server, over real HTTP on the loopback address."""

import base64
import http.client
import io
import json
import signal
import socket
import subprocess
import threading
from contextlib import closing, contextmanager, suppress

import jsonschema
import pytest
from helpers import BENCHMARK, RECORD, SERVER, command, eventually, free_port
from PIL import Image

import refscene
from refscene.episodes import find_recordings
from refscene.episodes.extensions.server_routes import SpawnableRoutes

TOKEN = "a-token-for-the-tests"


def caller(port):
    def call(path, body=b"", headers=(), method="POST", **fields):
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            connection.request(method, path, json.dumps(fields) if fields else body, dict(headers))
            reply = connection.getresponse()
            return reply.status, json.loads(reply.read())

    def answers():
        try:
            return call("/simulation/get_state")
        except ConnectionRefusedError:
            return None

    eventually(answers)
    return call


@contextmanager
def serving(pushing, *overrides, headers=()):
    port = free_port()
    config = pushing("extension=server", f"{SERVER}.port={port}", f"{SERVER}.real_time=false", *overrides)
    thread = threading.Thread(target=refscene.run_episodes, args=[config], daemon=True)
    thread.start()
    call = caller(port)
    try:
        yield call
    finally:
        assert call("/simulation/stop", headers=headers)[0] == 200
        thread.join()


@pytest.fixture(scope="module")
def call(pushing):
    with serving(pushing) as call:
        yield call


def data(call, path, **fields):
    status, reply = call(path, **fields)
    assert (status, list(reply), reply["success"]) == (200, ["success", "msg", "data"], True), reply
    return reply["data"]


def test_a_command_acts_from_the_next_step_and_a_reset_begins_the_next_episode(call):
    def joint():
        return data(call, "/spawnable/get_spawnable_data", spawnable_name="robot")["joint_positions"][0]

    episode, before = data(call, "/simulation/reset")["episode"], joint()
    data(call, "/spawnable/control_robot", robot_name="robot", joint_names=["panda_joint1"], joint_positions=[0.5])
    assert joint() == before
    assert data(call, "/simulation/step", steps=480)["time_s"] == 2
    assert joint() == pytest.approx(0.5, abs=0.005)
    far = data(
        call, "/spawnable/control_robot", robot_name="robot", control_mode="ee_pose", ee_pose=[3, 0, 0, 0, 1, 0, 0]
    )
    assert (far["within_reach"], far["joint_targets"][0]) == (False, 0.5)
    state = data(call, "/simulation/reset")
    assert (state["episode"], state["step"], abs(joint()) < 0.031) == (episode + 1, 0, True)


def test_objects_cameras_and_the_task_can_be_read(call):
    box = data(call, "/spawnable/get_bounding_box", spawnable_name="table")
    assert [*box["min"], *box["max"]] == pytest.approx([-0.4, -0.3, 0, 0.4, 0.3, 0.4])
    assert data(call, "/spawnable/get_spawnable_data", spawnable_name="drawer")["joint_names"] == ["drawer_slide"]
    picture = data(call, "/sensor/get_sensor_data", sensor_name="wrist_cam", width=64)["rgb_png"]
    assert Image.open(io.BytesIO(base64.b64decode(picture))).size == (64, 48)
    assert data(call, "/task/get_task")["goals"] == {"cube_pushed": False}


@pytest.mark.parametrize(
    ("path", "body", "headers", "status"),
    [
        ("/simulation/step", b"{", {}, 400),
        ("/simulation/step", b"[]", {}, 400),
        ("/simulation/step", b"\xff\xfe", {}, 400),
        ("/simulation/step", b"[" * 60_000, {}, 400),
        ("/simulation/step", b'{"steps": 1000000000}', {}, 400),
        ("/simulation/step", b'{"steps": "1"}', {}, 400),
        ("/simulation/step", b'{"step": 1}', {}, 400),
        ("/simulation/step", b" " * 70_000, {}, 413),
        ("/simulation/step", b"", {"Content-Length": str(10**12)}, 413),
        ("/simulation/step", b"", {"Content-Length": "abc"}, 400),
        ("/simulation/step", b"", {"Content-Length": "-5"}, 400),
        ("/simulation/step", iter([b" " * 70_000]), {}, 413),
        ("/simulation/step", b"", {"Origin": "http://127.0.0.1:1"}, 403),
        ("/simulation/step", b"", {"Host": "another-name"}, 400),
        ("/simulation/_must_lead", b"", {}, 404),
        ("/static/../../hidden/ground_truth.json", b"", {}, 404),
        ("/spawnable/get_spawnable_data", b'{"spawnable_name": "item_0"}', {}, 404),
        ("/spawnable/control_robot", b'{"robot_name": "robot", "gripper": NaN}', {}, 400),
        ("/spawnable/control_robot", b'{"robot_name": "robot", "joint_names": ["elbow"]}', {}, 422),
        ("/spawnable/control_robot", b'{"robot_name": "robot", "control_mode": "ee_pose", "ee_pose": [0]}', {}, 422),
        ("/sensor/get_sensor_data", b'{"sensor_name": "wrist_cam", "width": 100000}', {}, 400),
    ],
    ids=lambda value: str(value)[:24] if isinstance(value, str | int | bytes) else "",
)
def test_a_bad_request_gets_a_4xx_and_the_simulation_goes_on(call, path, body, headers, status):
    before = data(call, "/simulation/get_state")["step"]
    found, reply = call(path, body, headers)
    assert (found, reply["success"], bool(reply["msg"])) == (status, False, True)
    assert data(call, "/simulation/step")["step"] == before + 1


def test_the_description_has_every_route_and_none_gives_theta_or_the_seed(call, pushing, monkeypatch):
    paths, replies = call("/openapi.json", method="GET")[1]["paths"], []
    assert {"/spawnable/get_spawnable_data", "/spawnable/get_bounding_box", "/spawnable/control_robot"} < set(paths)
    known = {"spawnable_name": "object_1", "robot_name": "robot", "sensor_name": "top_down"}
    for path in sorted(paths.keys() - {"/simulation/stop"}, key=lambda path: "step" in path):
        operation = paths[path]["post"]
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        jsonschema.validate(fields := {name: known[name] for name in schema.get("required", ())}, schema)
        status, reply = call(path, **fields)
        jsonschema.validate(reply, operation["responses"][str(status)]["content"]["application/json"]["schema"])
        replies.append(json.dumps(reply))
    run = refscene.make_scene(pushing("until=validate"))
    monkeypatch.setattr(SpawnableRoutes, "_known", lambda *_: (run.folder / "nothing").read_text())
    status, reply = call("/spawnable/get_bounding_box", spawnable_name="table")
    text = " ".join([*replies, json.dumps(reply)])
    assert status == 500
    assert [word for word in ("seed-848", '"seed"', "hidden", *map(str, run.theta.values())) if word in text] == []


@pytest.mark.parametrize("token", ["", "short"])
def test_another_address_needs_a_token(pushing, monkeypatch, token):
    monkeypatch.setenv("REFSCENE_TOKEN", token)
    with pytest.raises(refscene.ConfigError, match="token of 16 characters"):
        refscene.run_episodes(pushing("extension=server", f"{SERVER}.host=0.0.0.0"))


def test_a_token_is_checked_and_spawnables_can_be_kept_from_clients(pushing, monkeypatch):
    monkeypatch.setenv("REFSCENE_TOKEN", TOKEN)
    right = {"Authorization": f"Bearer {TOKEN}"}
    with serving(pushing, f"{SERVER}.spawnable_names=[robot]", headers=right) as call:
        wrong = ({}, {"Authorization": "Bearer é"}, {"Authorization": f"Bearer {TOKEN}x"})
        assert [call("/simulation/step", headers=headers)[0] for headers in (*wrong, right)] == [401, 401, 401, 200]
        assert call("/openapi.json", method="GET")[0] == 401
        assert call("/spawnable/get_spawnable_data", headers=right, spawnable_name="object_1")[0] == 404


def test_a_client_that_never_finishes_its_request_does_not_keep_the_server_alive(pushing):
    port = free_port()
    config = pushing("extension=server", f"{SERVER}.port={port}", f"{SERVER}.real_time=false")
    thread = threading.Thread(target=refscene.run_episodes, args=[config], daemon=True)
    thread.start()
    call = caller(port)
    with socket.create_connection(("127.0.0.1", port)) as slow:
        slow.sendall(b"POST /simulation/step HTTP/1.1\r\nX-Slow: ")
        assert call("/simulation/stop")[0] == 200

        def has_ended():
            with suppress(OSError):
                slow.sendall(b"x")
            return not thread.is_alive()

        eventually(has_ended, seconds=30)


@pytest.mark.slow
def test_it_only_reads_during_a_benchmark_and_a_sigterm_keeps_its_own_episode(root, tmp_path):
    port = free_port()
    arguments = command(
        *("family=tabletop", "seed=848", "engine=mujoco", f"output_root='{root}'", "extension=record"),
        f"+{SERVER}={{stereotype:server,port:{port}}}",
        *(
            f"{RECORD}.{key}"
            for key in ("record_observer_names=[robot]", "postprocess_list=[]", "backend_root_path=kept")
        ),
        *(f"{BENCHMARK}.{key}" for key in ("terminate_sim_when_finished=false", "required_observer_names=[robot]")),
    )
    with subprocess.Popen(arguments, cwd=tmp_path) as process:
        try:
            call = caller(port)
            assert call("/simulation/reset")[0] == 409
            eventually(lambda: (state := data(call, "/simulation/get_state"))["episode"] == 1 and state["time_s"] > 0.2)
            sockets = subprocess.check_output(["ss", "-Hltnp"], text=True).splitlines()
            assert [line.split()[3] for line in sockets if f"pid={process.pid}," in line] == [f"127.0.0.1:{port}"]
        finally:
            process.send_signal(signal.SIGTERM)
    assert [r.manifest.result.end_reason for r in find_recordings(tmp_path / "kept")] == ["success", "stopped"]
