"""The screening on policies that its rules were not tuned on: a clone of the expert, and the random policy.

python benchmarks/screening_clone.py family=tabletop seed=900

The clone is a nearest-neighbour policy. From the arm's joints alone, it repeats the command that followed the most
similar states in a few demonstrations. It is then played from starts that vary more than those did.
"""

import argparse
import tempfile
from collections import Counter

import numpy as np

import refscene
from refscene.episodes import BenchmarkAction, Policy, PolicyConfig, RobotAction, find_recordings, stereotype
from refscene.taskgraph import analyze

BENCHMARK, RECORD = (f"extension.extension_cfg_dict.{name}" for name in ("benchmark", "record"))
NEIGHBOURS = 5


@stereotype.register_config("clone")
class CloneConfig(PolicyConfig):
    demonstrations: str


@stereotype.register_model("clone")
class Clone(Policy):
    def __init__(self, config):
        super().__init__(config)
        recordings = find_recordings(config.demonstrations)
        self.commands = np.vstack([recording.commands_at_frames("robot") for recording in recordings])
        states = [[r.at_frames(f"joint_{name}")[:, :9] for name in ("positions", "velocities")] for r in recordings]
        self.states = np.vstack([np.hstack(pair) for pair in states])

    def compute_action(self, observation):
        robot = observation.get_robot_observations("robot")["robot_data"]
        gaps = (self.states - [*robot["joint_positions"], *robot["joint_velocities"]]) / (
            self.states.std(axis=0) + 1e-3
        )
        command = self.commands[np.argsort(np.square(gaps).sum(axis=1))[:NEIGHBOURS]].mean(axis=0)
        return BenchmarkAction([RobotAction("robot", joint_names=robot["joint_names"], joint_positions=command)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--episodes", type=int, default=20)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:

        def record(*overrides):
            blind = (f"+{RECORD}.data_collector_name=null", f"{RECORD}.postprocess_list=[]")
            own = (f"{BENCHMARK}.in_process=true", f"{BENCHMARK}.required_observer_names=[robot]", *blind)
            shared = ("engine=mujoco", "extension=record", f"output_root={root}", *own, *options.overrides)
            return refscene.run_episodes(refscene.load_config(*shared, *overrides)).recording_folders[0]

        demonstrations = record(f"{BENCHMARK}.episode_num=5")
        played = (f"{BENCHMARK}.episode_num={options.episodes}", "extension.first_episode=100")
        policies = {
            "clone": (f"+{BENCHMARK}.policy.demonstrations={demonstrations}", "extension.variation.arm_rad=0.1"),
            "random": (),
        }
        for name, own in policies.items():
            analysis = analyze(record(*played, f"{BENCHMARK}.policy.stereotype={name}", *own))
            for success in (True, False):
                episodes = [episode for episode in analysis.episodes if episode.result.success == success]
                kinds = Counter("+".join(sorted({f.kind for f in e.faults})) or "no fault" for e in episodes)
                print(f"{name}, {len(episodes)} {'succeeded' if success else 'failed'}: {dict(kinds)}")


if __name__ == "__main__":
    main()
