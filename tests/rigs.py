"""The agent's lower layers without a simulation: the arms are at once where they are commanded."""

from functools import cache

import numpy as np

import refscene
from refscene.agent.driver import Driver
from refscene.agent.skills.functions import Functions, run_skill
from refscene.agent.skills.program import read_program
from refscene.agent.workcell import Workcell
from refscene.episodes.tasks.task import Surface


@cache
def _config():
    return refscene.load_config("family=bimanual", "engine=mujoco", "extension=agent")


def harness():
    return _config().extension.leader.policy.harness


class Rig:
    def __init__(self, blocked_m=0.0, wrist_camera=None):
        family, self._blocked_m, self.memory = _config().family, blocked_m, {}
        arms = {name: getattr(family, name).place(name, "panda", 0.75) for name in ("left", "right")}
        surface = Surface(height=0.75, x=family.table.x, y=family.table.y)
        cell = Workcell(spec=_config().robot.spec, arms=arms, surface=surface, wrist_camera=wrist_camera)
        self.driver = Driver(cell, {name: np.array(arm.home) for name, arm in arms.items()}, dict.fromkeys(arms, 1.0))
        self.follow()

    def follow(self):
        for arm, joints in self.driver.joints.items():
            finger = max(0.04 * self.driver.grippers[arm], self._blocked_m / 2)
            self.driver.measured[arm] = np.append(joints, [finger, finger])

    def run(self, steps):
        try:
            while True:
                next(steps)
                self.follow()
        except StopIteration as end:
            return end.value

    def skill(self, name, source=None, **arguments):
        programs = harness().programs | ({name: read_program(name, source)} if source else {})
        return self.run(run_skill(Functions(self.driver, harness().parameters, self.memory, programs), name, arguments))
