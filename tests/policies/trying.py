"""Policies that misbehave, or tell what they were given."""

import json
import os
import sys
import time
from pathlib import Path

from refscene.episodes import (
    BenchmarkAction,
    BenchmarkObservation,
    ControlMode,
    InfrastructureError,
    Policy,
    PolicyConfig,
    RobotAction,
    configclass,
    field,
    stereotype,
)


@stereotype.register_config("trying")
class TryingConfig(PolicyConfig):
    faults: tuple[str, ...] = ()
    """One for each episode."""
    notes: str | None = None


@stereotype.register_model("trying")
class Trying(Policy):
    def warmup(self, benchmark_observation):
        self.fault = dict(enumerate(self.config.faults)).get(benchmark_observation.episode)

    def compute_action(self, observation):
        if self.config.notes:
            told = {"data": observation.data, "config": self.config.model_dump(), "argv": sys.argv, "pid": os.getpid()}
            Path(self.config.notes).write_text(json.dumps(told, default=lambda value: value.tolist()))
        name, value = "panda_joint1", 0.1
        match self.fault if observation.time_s >= 0.1 else None:
            case "raise":
                raise ZeroDivisionError("as asked")
            case "exit":
                sys.exit(3)
            case "crash":
                os.abort()
            case "hang":
                while True:
                    time.sleep(0.01)
            case "kill_parent":
                os.kill(os.getppid(), 9)
            case "infrastructure":
                raise InfrastructureError("the model's host is down")
            case "nothing":
                return None
            case "nan":
                value = float("nan")
            case "unknown":
                name = "elbow"
            case "extra":
                (action := RobotAction("robot")).joint_velocities = [0.0]
                return BenchmarkAction([action])
            case "mapping":
                value = {0: 0.1}
            case "blind":
                observation.get_sensor_observations("wrist_cam")
            case "done":
                return BenchmarkAction(done=True)
        return BenchmarkAction([RobotAction("robot", joint_names=[name], joint_positions=[value])])


@configclass
@stereotype.register_config("my_policy")
class HoldConfig(PolicyConfig):
    robot_name: str = field(default="arm", required=True)
    model_path: str = field(default="", required=True)


@stereotype.register_model("my_policy")
class Hold(Policy):
    """It has every method of the interface."""

    def __init__(self, config):
        super().__init__(config)
        assert Path(config.model_path).read_text() == "weights"

    def reset(self):
        self.calls = ["reset"]

    def warmup(self, benchmark_observation):
        self.calls.append("warmup")

    def needs_observation(self):
        return True

    def preprocess_observation(self, benchmark_observation: BenchmarkObservation):
        assert self.calls == ["reset", "warmup"]
        return benchmark_observation.get_robot_observations(self.config.robot_name)["robot_data"]

    def compute_action(self, observation):
        return {key: observation[key] for key in ("joint_names", "joint_positions")}

    def postprocess_action(self, action):
        whole = BenchmarkAction()
        whole.add_robot_action(RobotAction(control_mode=ControlMode.POSITION, robot_name="robot", **action))
        return whole
