"""Have the agent pick a cube through LeRobot's own `Robot` class, with simulated arms in another process.

python3.12 -m venv lerobot && lerobot/bin/pip install lerobot '.[hardware]'
lerobot/bin/python tests/peers/hardware.py

The arms run in real time behind refscene's HTTP server. Each command is 80 ms late, and half of the frames are dropped.
"""

import base64
import io
import json
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from dataclasses import dataclass

import numpy as np
from lerobot.robots import Robot, RobotConfig
from PIL import Image

import refscene
from refscene.hardware import LeRobotArms, SimulatedArms, run_on_hardware

ARMS, WIDTH = ("left", "right"), 480
KEYS = {arm: [f"{arm}_{name}.pos" for name in (*range(1, 8), "gripper")] for arm in ARMS}


def ask(port, route, **body):
    request = urllib.request.Request(f"http://127.0.0.1:{port}/{route}", json.dumps(body).encode())
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as reply:
        return json.load(reply)["data"]


@RobotConfig.register_subclass("served_arms")
@dataclass
class ServedArmsConfig(RobotConfig):
    port: int


class ServedArms(Robot):
    config_class, name, is_calibrated, is_connected = ServedArmsConfig, "served_arms", True, False
    action_features = dict.fromkeys((*KEYS["left"], *KEYS["right"]), float)
    observation_features = action_features

    def __init__(self, config):
        super().__init__(config)
        self.port, self.random, self.frame, self.dropped = config.port, np.random.default_rng(0), {}, 0

    def connect(self, calibrate=True):
        self.is_connected, self.last_seen = True, 0.0

    def calibrate(self):
        pass

    def configure(self):
        pass

    def disconnect(self):
        self.is_connected = False

    def get_observation(self):
        seen = {}
        for arm in ARMS:
            data = ask(self.port, "spawnable/get_spawnable_data", spawnable_name=arm)
            self.names, values = (
                data["joint_names"][:7],
                [*np.degrees(data["joint_positions"][:7]), 100 * data["gripper_state"]],
            )
            seen |= zip(KEYS[arm], values, strict=True)
        if time.monotonic() - self.last_seen > 0.6:  # the server draws in the thread that simulates, so frames are rare
            self.last_seen = time.monotonic()
            if self.random.random() < 0.5:
                self.dropped += 1
                return seen
            data = ask(self.port, "sensor/get_sensor_data", sensor_name="head", width=WIDTH)
            picture, depth = (io.BytesIO(base64.b64decode(data[key])) for key in ("rgb_png", "depth_npy"))
            seen |= {"head": np.asarray(Image.open(picture)), "head_depth": (1000 * np.load(depth)).astype(np.uint16)}
        return seen

    def send_action(self, action):
        def send():
            for arm in ARMS:
                *joints, gripper = (action[key] for key in KEYS[arm])
                targets = {"joint_names": self.names, "joint_positions": np.radians(joints).tolist()}
                ask(self.port, "spawnable/control_robot", robot_name=arm, gripper=gripper / 100, **targets)

        threading.Timer(0.08, send).start()
        return action


class Trusting:
    def ask(self, question):
        return "all" if "Approve" in question else ""

    def typed(self):
        return []


def main(root):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    scene = ("family=bimanual", "family.task=instructed_pick", "seed=0", "engine=mujoco", f"output_root='{root}'")
    cameras = f"harness.cameras={{head:{WIDTH},left_wrist_cam:null,right_wrist_cam:null}}"
    config = refscene.load_config(*scene, "extension=agent", cameras)
    harness = config.extension.leader.policy.harness
    known = SimulatedArms(config, harness.cameras)  # for the calibration and the instruction alone
    # The server answers nothing while it draws a frame, so two limits are wider than a real cell would need.
    cell = known.cell.model_copy(update={"stops": known.cell.stops.model_copy(update={"frame_s": 5.0, "stale_s": 1.0})})
    command = [
        sys.executable,
        "-m",
        "refscene",
        *scene,
        "extension=server",
        f"extension.extension_cfg_dict.server.port={port}",
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None and socket.socket().connect_ex(("127.0.0.1", port)):
                time.sleep(0.2)
            ask(port, "sensor/get_sensor_data", sensor_name="head", width=WIDTH)
            joints = {
                arm: [{"key": k, "scale": 100 if "gripper" in k else 180 / np.pi} for k in KEYS[arm]] for arm in ARMS
            }
            robot = {"type": "served_arms", "port": port, "calibration_dir": root}
            driver = LeRobotArms({"robot": robot, "joints": joints})
            result, _ = run_on_hardware(
                known.instruction, harness, config.robot, cell, driver, move=True, operator=Trusting(), to=root
            )
            assert result.end_reason == "controller_done" and ask(port, "task/get_task")["success"], result
            print(f"The cube was picked in {result.steps} ticks, with {driver._robot.dropped} frames dropped.")
        finally:
            server.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(folder)
