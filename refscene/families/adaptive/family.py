"""The family whose tasks need θ."""

import math
from typing import Any, Self

from pydantic import model_validator

from refscene.checks.derived import derived_checks
from refscene.checks.layout import parts_fit
from refscene.checks.record import Check
from refscene.checks.trial import Outcome, Trial
from refscene.episodes.tasks.goals import GoalConfig
from refscene.episodes.tasks.task import Surface, Task, Variation
from refscene.errors import ConfigError
from refscene.families.adaptive import goals
from refscene.families.adaptive.config import Balance, GentleLift, Heaviest, Slide, SoftClose, TaskName
from refscene.families.adaptive.layouts import BOXES, lay_out
from refscene.families.adaptive.policies import ScriptConfig
from refscene.families.bimanual.config import Table
from refscene.families.bimanual.layout import furniture
from refscene.families.declared.config import DeclaredLimits
from refscene.families.family import Family, Sample
from refscene.families.rejection import require_a_grasp
from refscene.observe.public import Facts, Statement, cm, number, say
from refscene.render import gates
from refscene.render.gates import Shot
from refscene.robot.model import Robot
from refscene.robot.plan import Plan
from refscene.scene.camera import Camera
from refscene.scene.lights import Light
from refscene.scene.parts import Stance, around
from refscene.scene.schema import Appearance, Body, ContactMaterial, Physics, Scene
from refscene.scene.theta import Prior, Streams
from refscene.scene.values import Name, significant

_ACTION_HZ = 40
_TIMEOUTS_S = {"slide": 15.0, "soft_close": 15.0, "heaviest": 40.0, "balance": 20.0, "gentle_lift": 15.0}


class Adaptive(Family):
    """One arm at a table, with the objects of one of five tasks. The fields are the keys of `family=adaptive`."""

    task: TaskName
    slide: Slide
    heaviest: Heaviest
    balance: Balance
    gentle_lift: GentleLift
    soft_close: SoftClose
    table: Table
    physics: Physics
    robot: Stance
    appearances: dict[Name, Appearance]
    lights: dict[Name, Light]

    limits_type = DeclaredLimits
    load_check = "rests"

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.table.friction > self.slide.contact_friction[0]:
            raise ValueError("table.friction must be below the puck's, since the larger of the two acts")
        if not self.physics.gravity:
            raise ValueError("physics.gravity must be above 0, or nothing rests on the table")
        if not self.slide.start_y[1] < self.slide.line_y < self.slide.band_y[0] - self.slide.band_depth / 2:
            raise ValueError("slide.line_y must lie between the puck's start and the band")
        if not self.soft_close.shut < self.soft_close.coast[0] <= self.soft_close.coast[1] < self.soft_close.travel:
            raise ValueError("soft_close.coast must lie between soft_close.shut and soft_close.travel")
        return self

    def sample(self, streams: Streams, robot: Robot, cameras: dict[str, Camera]) -> Sample:
        if self.task == "gentle_lift" and self.gentle_lift.contact_friction[0] < robot.spec.contact.friction:
            raise ConfigError("family.gentle_lift.contact_friction must be above the fingers', since the larger acts.")
        if size := getattr(getattr(self, self.task), "size", None):  # the other tasks push
            require_a_grasp(robot, size[1], "box")
        seen, hidden = (streams.named(f"{part} {self.task}") for part in ("layout", "theta"))
        layout = lay_out(getattr(self, self.task), self.table, seen, hidden)
        scene = Scene(
            family=self.name,
            theta=layout.theta,
            physics=self.physics,
            materials={"table": ContactMaterial(friction=self.table.friction), **layout.materials},
            appearances=self.appearances,
            bodies=(*furniture(self.table), *layout.bodies),
            joints=tuple(layout.joints),
            robots=(self.robot.place("robot", robot.spec.name, self.table.height),),
            cameras=cameras,
            lights=self.lights,
            facts={"objects": [body.name for body in layout.bodies if body.colliders], "places": layout.places},
        )
        return Sample(scene, tally=layout.tally)

    def check(self, trial: Trial, limits: DeclaredLimits) -> Outcome:
        return Outcome(derived_checks(trial, limits.physics))

    def check_layout(self, scene: Scene, limits: DeclaredLimits) -> list[Check]:
        return [Check.of("fits", "the parts fit together", *parts_fit(scene, limits.layout))]

    def check_view(self, shot: Shot, scene: Scene, limits: DeclaredLimits) -> list[Check]:
        must_show = {name: (f"{name}/*", limits.object_px) for name in scene.facts["objects"]}
        return [gates.noise(shot, ["table/top"], limits.noise), gates.visibility(shot, must_show)]

    def episode_task(self, scene: Scene, robot: Robot, plans: dict[str, Plan]) -> Task:
        public: dict[str, Any] = {"name": self.task, "task": getattr(self, self.task), **scene.facts}
        public |= {"gravity": self.physics.gravity, "priors": self.priors({})}
        instruction, goal = self._ask(scene)
        return Task(
            name=self.task,
            instruction=str(instruction),
            goals=(goal.model_copy(update={"name": self.task}),),
            variation=Variation(objects_m=0.004, by_scene=True),
            expert=ScriptConfig(knows="theta", **public),
            expert_is_told_theta=True,
            references={
                "blind": ScriptConfig(knows="prior", **public),
                "adaptive": ScriptConfig(knows="senses", **public),
            },
            timeout_s=_TIMEOUTS_S[self.task],
            action_hz=_ACTION_HZ,
            surface=Surface(height=self.table.height, x=self.table.x, y=self.table.y),
        )

    def _ask(self, scene: Scene) -> tuple[Statement, GoalConfig]:
        """Return the task's instruction and its goal."""
        places = scene.facts["places"]
        match self.task:
            case "slide":
                slide, paint = self.slide, scene.body("band").shapes[0]
                band_x, band_y = (around(paint.pose.position[axis], paint.size[axis]) for axis in (0, 1))
                words = (
                    "Slide the red puck so that its centre stops in the green band, from y = {near} to {far}. Do not "
                    "touch it once its centre has crossed the dark line at y = {line}."
                )
                slots = {"near": cm(band_y[0], 1), "far": cm(band_y[1], 1), "line": cm(slide.line_y, 1)}
                return say(words, **slots), goals.SlidConfig(line_y=slide.line_y, band_x=band_x, band_y=band_y)
            case "soft_close":
                drawer = self.soft_close
                words = (
                    "Push the blue drawer so that it coasts shut, and arrives at less than {slam} a second. Do not "
                    "touch it over the last {coast}, once its front has crossed the dark line."
                )
                goal = goals.ClosedSoftlyConfig(coast=places["coast"], shut=drawer.shut, slam_m_s=drawer.slam_m_s)
                return say(words, slam=cm(drawer.slam_m_s), coast=cm(places["coast"], 1)), goal
            case "heaviest":
                words = "Put the heaviest of the yellow boxes on the green tray. No other box may touch the tray."
                return say(words), goals.HeaviestConfig(boxes=BOXES)
            case "balance":
                words = "Balance the blue bar on the green post, lying level. It has ballast inside, and must not tip."
                return say(words), goals.BalancedConfig()
            case "gentle_lift":
                box = self.gentle_lift
                words = (
                    "Lift the red box by {rise} and hold it, without letting it slip by {slip}. It is crushed by "
                    "more than {crush} times the least grip that holds it."
                )
                statement = say(words, rise=cm(box.rise), slip=cm(box.slip, 1), crush=number(box.crush, 1))
                return statement, goals.LiftedGentlyConfig(crush=box.crush, slip=box.slip, rise=box.rise)

    def describe(self, scene: Scene, robot_description: str) -> list[Statement]:
        return [
            say("Frame: z is up and the floor is at z = 0."),
            say(
                "On a table whose top is at z = {z} stands {robot}.",
                z=cm(self.table.height, 1),
                robot=robot_description,
            ),
            *(_where(scene.body(name)) for name in scene.facts["objects"]),
            *([say("The drawer moves on the joint drawer_slide.")] if scene.joints else []),
            self._ask(scene)[0],
        ]

    def priors(self, objects: dict[str, Facts]) -> dict[str, Prior]:
        drawer, box = self.soft_close, self.gentle_lift
        ranges = {
            "slide": {"puck.contact_friction": self.slide.contact_friction},
            "soft_close": {
                "drawer.mass": drawer.mass,
                "drawer_slide.joint_damping": drawer.joint_damping,
                "drawer_slide.joint_friction": drawer.joint_friction,
            },
            "heaviest": {f"{name}.mass": self.heaviest.mass for name in BOXES},
            "balance": {"bar.mass": self.balance.mass, "bar.center_of_mass_x": self.balance.center_of_mass_x},
            "gentle_lift": {"box.contact_friction": box.contact_friction},
        }[self.task]
        priors = {key: Prior.uniform(*ends) for key, ends in ranges.items()}
        if self.task == "gentle_lift":
            priors["box.mass"] = Prior(
                low=box.mass[0], median=significant(math.sqrt(math.prod(box.mass))), high=box.mass[1]
            )
        return priors


def _where(body: Body) -> Statement:
    x, y, _ = body.pose.position
    kind, _, index = body.name.partition("_")
    if index:
        return say("{kind}_{index}: at x = {x}, y = {y}.", kind=kind, index=number(int(index)), x=cm(x, 1), y=cm(y, 1))
    return say("{kind}: at x = {x}, y = {y}.", kind=kind, x=cm(x, 1), y=cm(y, 1))
