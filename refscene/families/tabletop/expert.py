"""The push as a task, and an expert that steers the cube to its goal by watching it. It knows no θ."""

from collections.abc import Iterator

import numpy as np

from refscene.episodes.policies.policy import BenchmarkObservation, Policy, PolicyConfig
from refscene.episodes.simulation.actions import BenchmarkAction, RobotAction
from refscene.episodes.simulation.observer_configs import ObjectObserverConfig, ObserverConfig, RobotObserverConfig
from refscene.episodes.stereotype import register_config, register_model
from refscene.episodes.tasks.goals import PoseGoalConfig, PoseParams
from refscene.episodes.tasks.task import Task, Variation, enough_time
from refscene.families.tabletop.config import Push
from refscene.families.tabletop.push import heading, pushing_axes
from refscene.observe.appearance_names import color_word
from refscene.robot.plan import Plan, Timing, Waypoint, eased
from refscene.scene.pose import quaternion, transform
from refscene.scene.schema import Scene
from refscene.scene.values import Array, Vec3, significant, tidy

_TOLERANCE_M = 0.02
_DESCENT = Timing(move_s=1.0, dwell_s=0.4)
_SPEED_M_S, _ARRIVED_M, _SLOWING_S = 0.04, 0.003, 0.6
_OTHER_S = 4.0
"""The time that the expert takes to come down behind the cube, and to slow down at the goal."""
_AIM_PAST_M = 0.01
"""How far past the goal the expert aims. Aiming at the goal itself would swing the hand about as the cube nears it."""
_STEEPEST = 0.3
"""The most that the hand moves sideways for each unit forwards.

The slope is within the fingers' friction, so that they carry the cube sideways and do not slide along it.
"""


def push_task(scene: Scene, name: str, label: str, plan: Plan, push: Push) -> Task:
    """Build the task of pushing one cube, which is `name` in the scene and `label` to a policy."""
    cube, distance = scene.body(name), significant(push.length - push.standoff)
    offset, approach = tidy(distance * heading(push)), plan.waypoint("approach")
    goal = PoseGoalConfig(
        name="cube_pushed",
        pose_A_source="spawnable",
        pose_A_params=PoseParams(spawnable_name=label),
        pose_B_source="start",
        pose_B_params=PoseParams(spawnable_name=label, offset=offset),
        position_tolerance=min(_TOLERANCE_M, distance / 3),
    )
    expert = PushConfig(
        robot_name=plan.robot,
        object_name=label,
        offset=offset,
        approach=approach,
        behind=tidy(np.subtract(plan.waypoint("pre_push").tcp, cube.pose.position)),
    )
    return Task(
        name="push",
        instruction=f"Push {_pointed_out(scene, name)} {100 * distance:g} cm "
        f"across the table, in the direction {push.direction_deg:g}° from +x towards +y.",
        goals=(goal,),
        variation=Variation(objects_m=0.01, objects_yaw_deg=5.0),
        expert=expert,
        timeout_s=enough_time(approach.timing.move_s + approach.timing.dwell_s + push.length / _SPEED_M_S + _OTHER_S),
    )


def _pointed_out(scene: Scene, name: str) -> str:
    """Name a cube by its colour, and by its place too if another cube has that colour in any shade."""
    colors = {other: color_word(scene.appearances[other].color) for other in scene.facts["objects"]}
    if sum(color.split()[-1] == colors[name].split()[-1] for color in colors.values()) == 1:
        return f"the {colors[name]} cube"
    x, y, _ = scene.body(name).pose.position
    return f"the {colors[name]} cube that is nearest to x = {x:z.2f} m, y = {y:z.2f} m by"


@register_config("push_expert")
class PushConfig(PolicyConfig):
    """The settings of the pushing expert."""

    robot_name: str
    object_name: str
    offset: Vec3
    """The vector from the cube's start to its goal, in the world frame."""
    approach: Waypoint
    behind: Vec3
    """The vector from the cube's start to where the push begins, in the world frame."""

    def observers(self) -> tuple[ObserverConfig, ...]:
        return (
            RobotObserverConfig(name=self.robot_name, observe_joint_targets=True),
            ObjectObserverConfig(name=self.object_name, observe_position=True),
        )


@register_model("push_expert")
class PushExpert(Policy):
    """A policy that lowers the hand behind the cube, and steers the cube to its goal by its observed position."""

    config: PushConfig

    def warmup(self, benchmark_observation: BenchmarkObservation) -> None:
        self._period_s = benchmark_observation.period_s
        self._script = self._push()

    def compute_action(self, observation: BenchmarkObservation) -> BenchmarkAction:
        self._robot = observation.get_robot_observations(self.config.robot_name)["robot_data"]
        self._cube = observation.get_object_observations(self.config.object_name)["object_data"]["position"]
        action = next(self._script, None)
        return BenchmarkAction([action]) if action else BenchmarkAction(done=True)

    def _push(self) -> Iterator[RobotAction]:
        config, period_s = self.config, self._period_s
        goal, ahead = self._cube + config.offset, np.divide(config.offset, np.linalg.norm(config.offset))
        side, turn = np.cross((0, 0, 1), ahead), quaternion(transform(axes=pushing_axes(ahead)))
        names, arm = self._robot["joint_names"], len(config.approach.arm)

        def move_to(place: Array) -> RobotAction:
            return RobotAction(config.robot_name, "ee_pose", ee_pose=[*place, *turn])

        for row in eased(
            self._robot["joint_targets"][:arm], np.array(config.approach.arm), config.approach.timing, period_s
        ):
            yield RobotAction(config.robot_name, joint_names=names[:arm], joint_positions=row)
        above, place = np.array(config.approach.tcp), self._cube + config.behind
        shifted = np.array([*place[:2], above[2]])
        yield from map(move_to, eased(above, shifted, Timing(move_s=0.3, dwell_s=0.2), period_s))
        yield from map(move_to, eased(shifted, place, _DESCENT, period_s))
        while (remaining_m := (goal - self._cube) @ ahead) > _ARRIVED_M:
            slope = np.clip((goal - self._cube) @ side / (remaining_m + _AIM_PAST_M), -_STEEPEST, _STEEPEST)
            place = place + period_s * min(_SPEED_M_S, remaining_m / _SLOWING_S) * (ahead + slope * side)
            yield move_to(place)
