"""A policy of your own: it moves the hand to where it sees the red cube. docs/guides/policies.md runs it."""

import numpy as np

from refscene.episodes import BenchmarkAction, ControlMode, Policy, PolicyConfig, RobotAction, stereotype


@stereotype.register_config("reach")
class ReachConfig(PolicyConfig):
    camera: str = "front_right"
    height: float = 0.1


@stereotype.register_model("reach")
class Reach(Policy):
    def warmup(self, benchmark_observation):
        seen = benchmark_observation.get_sensor_observations(self.config.camera)["sensor_data"]
        red, green, blue = seen["rgb"].transpose(2, 0, 1).astype(int)
        rows, columns = np.nonzero((red > 120) & (red > 3 * green) & (red > 3 * blue))
        pixels = np.array([columns + 0.5, rows + 0.5, np.ones(len(rows))]) * seen["depth"][rows, columns]
        in_camera = np.median(np.linalg.solve(seen["intrinsic_matrix"], pixels), axis=1)
        self.above = np.linalg.solve(seen["extrinsic_matrix"], [*in_camera, 1])[:3]
        self.above[2] += self.config.height

    def needs_observation(self):
        return False

    def compute_action(self, observation):
        turn = observation.get_robot_observations("robot")["robot_data"]["ee_pose"][3:]
        return BenchmarkAction([RobotAction("robot", ControlMode.EE_POSE, ee_pose=[*self.above, *turn])])
