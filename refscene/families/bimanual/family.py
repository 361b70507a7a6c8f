"""The two-arm family: a mass and a friction for each object."""

from typing import Self

import numpy as np
from pydantic import model_validator

from refscene.checks.layout import parts_fit
from refscene.checks.record import Check, at_most
from refscene.checks.rollout import Rollout
from refscene.checks.trial import Outcome, Trial
from refscene.episodes.tasks.task import Surface, Task, Variation
from refscene.families.bimanual import checks, layout, tasks
from refscene.families.bimanual.config import BimanualLimits, Cubes, Drawn, Holder, Marks, Pens, Table, TaskName
from refscene.families.bimanual.expert import expert
from refscene.families.bimanual.lift import plan_lift
from refscene.families.bimanual.reach import within_reach
from refscene.families.family import Family, Sample
from refscene.families.rejection import Tally, require_a_grasp
from refscene.observe.appearance_names import color_word
from refscene.observe.public import Facts, Measure, Statement, cm, degrees, number, say
from refscene.render import gates
from refscene.render.gates import REST, Shot
from refscene.robot.model import Robot
from refscene.robot.plan import Plan
from refscene.scene.camera import Camera
from refscene.scene.lights import Light
from refscene.scene.parts import Stance, bounds
from refscene.scene.pose import Pose
from refscene.scene.quantities import CONTACT_FRICTION, MASS
from refscene.scene.schema import Appearance, Body, ContactMaterial, Physics, Scene
from refscene.scene.theta import Parameter, Prior, Streams, draw
from refscene.scene.values import Name, Size, Vec2, tidy

_LINE_M = 0.006


class Bimanual(Family):
    """Two arms at a table, with the objects of one of five tasks. The fields are the keys of `family=bimanual`."""

    task: TaskName
    cubes: Cubes
    pens: Pens
    holder: Holder
    marks: Marks
    table: Table
    physics: Physics
    left: Stance
    right: Stance
    appearances: dict[Name, Appearance]
    lights: dict[Name, Light]

    limits_type = BimanualLimits
    load_check = "B1"
    task_checks = ("B7",)

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if any(ranges.contact_friction[0] < self.table.friction for ranges in self._ranges.values()):
            raise ValueError("table.friction must be below every object's, or that would not act on the table")
        if (
            self.holder.width - 2 * self.holder.wall <= 2 * self.pens.thickness
            or self.holder.floor >= self.holder.height
        ):
            raise ValueError("the holder has no room for four pens")
        if not self.physics.gravity:
            raise ValueError("physics.gravity must be above 0, or nothing rests on the table")
        names = (*layout.COLORS, layout.HOLDER_COLOR)
        for name in (name for name in names if name in self.appearances):
            if (seen := color_word(self.appearances[name].color).split()[-1]) != name and seen in names:
                raise ValueError(f"appearances.{name} is {seen}, but the text and the instruction would call it {name}")
        if self._mark_size:
            low, high = (np.add(self.marks.center, sign * np.divide(self._mark_size, 2)) for sign in (-1, 1))
            ends = np.array([self.table.x, self.table.y])
            if (low < ends[:, 0]).any() or (high > ends[:, 1]).any():
                raise ValueError(
                    "the mark reaches over the table's edge; change marks.center, or make the mark smaller"
                )
        return self

    @property
    def _mark_size(self) -> Vec2 | None:
        """The size of the mat or the line that the task paints on the table, if it has one."""
        return {"center_three": self.marks.mat, "align": (_LINE_M, self.marks.line_length)}.get(self.task)

    @property
    def _ranges(self) -> dict[str, Drawn]:
        return {"cube": self.cubes, "pen": self.pens, "holder": self.holder}

    def sample(self, streams: Streams, robot: Robot, cameras: dict[str, Camera]) -> Sample:
        """Draw the layout and θ from separate streams, so that what an agent sees of the layout says nothing of θ."""
        places, random, tally = streams.named(f"layout {self.task}"), streams.named(f"theta {self.task}"), Tally()
        if self.task == "pen_holder":
            items, tally = layout.draw_pens(places, self.pens, self.holder), Tally(attempts=1)
        else:
            marks = self.marks if self.task in ("center_three", "align") else None
            items = layout.draw_cubes(places, 4 if self.task == "instructed_pick" else 3, self.cubes, marks, tally)
        require_a_grasp(robot, items[0].size[1], items[0].kind)
        named = {f"object_{index}": item for index, item in enumerate(items, start=1)}
        theta, bodies, materials = dict[str, Parameter](), [], {"table": ContactMaterial(friction=self.table.friction)}
        for name, item in named.items():
            ranges = self._ranges[item.kind]
            mass, friction = (
                draw(random, ranges.mass, MASS.unit),
                draw(random, ranges.contact_friction, CONTACT_FRICTION.unit),
            )
            theta |= {f"{name}.mass": mass, f"{name}.contact_friction": friction}
            materials[name] = ContactMaterial(friction=friction.value)
            bodies.append(layout.body_of(name, item, mass.value, self.holder, self.table))
        given = {"left": self.left, "right": self.right}
        stances = {name: within_reach(stance, robot, self.cubes.x, self.cubes.y) for name, stance in given.items()}
        arms = tuple(stance.place(name, robot.spec.name, self.table.height) for name, stance in stances.items())
        notes = tuple(
            f"The {name} arm stands at {stance.position}, since it does not reach its work from {given[name].position}."
            for name, stance in stances.items()
            if stance != given[name]
        )
        mark_size = self._mark_size
        scene = Scene(
            family=self.name,
            theta=theta,
            physics=self.physics,
            materials=materials,
            appearances=self.appearances,
            bodies=(
                *layout.furniture(self.table),
                *bodies,
                *([layout.mark("mark", self.marks.center, mark_size, self.table)] if mark_size else []),
            ),
            robots=arms,
            cameras=cameras,
            lights=self.lights,
            facts={"objects": {name: {"kind": item.kind, "color": item.color} for name, item in named.items()}},
        )
        return Sample(scene, {"lift": plan_lift(items[0], self.table.height, robot, arms)}, tally, notes=notes)

    def check(self, trial: Trial, limits: BimanualLimits) -> Outcome:
        return checks.check(trial, limits)

    def check_layout(self, scene: Scene, limits: BimanualLimits) -> list[Check]:
        return [Check.of("B8", "the parts fit together", *parts_fit(scene, limits.layout))]

    def task_verdict(self, trial: Trial, start: Rollout, end: Rollout, limits: BimanualLimits) -> Check:
        return Check.of("task", "the object was lifted", checks.has_risen(trial.scene, start, end, limits.B7))

    def episode_task(self, scene: Scene, robot: Robot, plans: dict[str, Plan]) -> Task:
        sizes = {item.name: _size(item) for item in checks.items(scene)}
        looks = {name: (facts["color"], sizes[name]) for name, facts in scene.facts["objects"].items()}
        return Task(
            name=self.task,
            instruction=str(self._instruction(scene)),
            goals=(tasks.goal_of(self.task, sizes, self.marks),),
            variation=Variation(objects_m=0.004, objects_yaw_deg=2.0),
            expert=expert(looks, next(iter(scene.cameras))),
            timeout_s=tasks.TIMEOUTS_S[self.task],
            action_hz=25,
            surface=Surface(height=self.table.height, x=self.table.x, y=self.table.y),
        )

    def _instruction(self, scene: Scene) -> Statement:
        return tasks.instruction(self.task, [facts["color"] for facts in scene.facts["objects"].values()], self.marks)

    def check_view(self, shot: Shot, scene: Scene, limits: BimanualLimits) -> list[Check]:
        """Gate a view. The objects must show only at rest, since an arm that has moved may hide them."""
        items = checks.items(scene) if shot.state == REST else []
        errors = (
            at_most(
                f"{item.name}_error_px",
                np.linalg.norm(shot.centroid(f"{item.name}/*") - shot.camera.project(item.pose.position)),
                limits.landmark_px,
            )
            for item in items
        )
        must_show = {name: (f"{name}/*", limits.least_px) for name in ("table", *(item.name for item in items))}
        return [
            gates.noise(shot, ["table/top"], limits.noise),
            gates.visibility(shot, must_show),
            *([gates.landmarks(*errors)] if items else []),
        ]

    def describe(self, scene: Scene, robot_description: str) -> list[Statement]:
        table = self.table
        statements = [
            say("Frame: z is up and the floor is at z = 0. An object's size is its length, width and height."),
            say(
                "A table, which does not move, has its upper face at z = {z}, from x = {a} to {b} and y = {c} to {d}.",
                z=cm(table.height, 1),
                **dict(zip("abcd", (cm(end, 1) for end in (*table.x, *table.y)), strict=True)),
            ),
        ]
        for arm in scene.robots:
            template = "On it stands the {name} arm, {robot}. Its base is at x = {x}, y = {y}, turned by {yaw} about z."
            statements.append(say(template, name=arm.name, robot=robot_description, **_where(arm.base)))
        for label, item in enumerate(checks.items(scene), start=1):
            facts = scene.facts["objects"][item.name]
            statements.append(
                say(
                    "object_{label}: a {color} {kind} of {a} by {b} by {c}, on the table. Its centre is at x = {x}, "
                    "y = {y}, and it is turned by {yaw} about z.",
                    label=number(label),
                    **facts,
                    **dict(zip("abc", (cm(side, 1) for side in _size(item)), strict=True)),
                    **_where(item.pose),
                )
            )
        if self.task == "pen_holder":
            template = "The holder is open at the top. Its walls are {wall} thick, and its floor {floor}."
            statements.append(say(template, wall=cm(self.holder.wall, 1), floor=cm(self.holder.floor, 1)))
        return [*statements, self._instruction(scene)]

    def objects_told(self, scene: Scene) -> dict[str, Facts]:
        return {name: {"kind": facts["kind"]} for name, facts in scene.facts["objects"].items()}

    def priors(self, objects: dict[str, Facts]) -> dict[str, Prior]:
        return {
            f"{name}.{quantity}": Prior.uniform(*getattr(self._ranges[str(facts["kind"])], quantity))
            for name, facts in objects.items()
            for quantity in ("mass", "contact_friction")
        }


def _size(item: Body) -> Size:
    """Return the size of an object's bounding box, in its own frame."""
    return tidy(np.ptp(bounds(item.model_copy(update={"pose": Pose()})), axis=0))


def _where(pose: Pose) -> dict[str, Measure]:
    axes = pose.matrix()
    yaw = degrees(float(np.degrees(np.arctan2(axes[1, 0], axes[0, 0]))), 1)
    return {"x": cm(pose.position[0], 1), "y": cm(pose.position[1], 1), "yaw": yaw}
