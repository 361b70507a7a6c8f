"""The family that is built from a YAML file's bodies and joints."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, PrivateAttr

from refscene.checks.derived import derived_checks
from refscene.checks.layout import parts_fit
from refscene.checks.record import Check, at_least
from refscene.checks.rollout import Rollout, wait
from refscene.checks.trial import Outcome, Trial
from refscene.episodes.tasks.task import Task, Variation
from refscene.errors import ConfigError, unknown
from refscene.families.declared import drawing, text
from refscene.families.declared.config import BodySpec, DeclaredLimits, JointSpec, Material
from refscene.families.declared.making import Item
from refscene.families.declared.placing import FLOOR, Arrangement
from refscene.families.family import Family, Sample
from refscene.families.rejection import Tally, restarting
from refscene.objects.asset import pinned
from refscene.observe.public import Facts, Statement
from refscene.render import gates
from refscene.render.gates import REST, Shot
from refscene.robot.model import Robot
from refscene.robot.plan import Plan
from refscene.scene.camera import Camera
from refscene.scene.lights import Light
from refscene.scene.linkage import span_of
from refscene.scene.parts import Stance, anchor, box
from refscene.scene.pose import Pose, apply, look_along, transform
from refscene.scene.schema import Appearance, Body, ContactMaterial, Joint, Physics, RobotPlacement, Scene
from refscene.scene.sight import first_below
from refscene.scene.theta import Prior, Streams
from refscene.scene.values import Name, Positive

_FLOOR_M = 10.0
_OPENED, _OPENING_S = 0.7, 0.5
"""How far the joints are opened for the second picture, as a fraction of their travel, and how long that takes."""


class Declared(Family):
    """A family whose bodies and joints are declared in its config. The fields are the keys of that config."""

    bodies: dict[Name, BodySpec | None]
    joints: dict[Name, JointSpec | None]
    text: tuple[str, ...]
    """Passages that an agent reads before the description of each object."""
    credit: str | None
    """Who made the family's asset files, and under which licence. It goes into each package that has a view."""
    robot: Stance | None
    task: Task | None
    cameras: dict[Name, Camera]
    """Cameras that stay where they are put. With none, those of the `camera` group move to frame each scene."""
    frame_margin: Annotated[Positive, Field(ge=1)]
    """How much wider than the objects the frame of a camera that moves is."""
    materials: dict[Name, Material]
    surface: ContactMaterial
    """The friction and restitution of the floor, and of any body that is not free and gives none of its own."""
    floor: Appearance
    lights: dict[Name, Light | None]
    physics: Physics

    limits_type = DeclaredLimits
    load_check = "rests"
    seeds_share_priors = False
    _cache: Path | None = PrivateAttr(None)

    def declare(self, random: np.random.Generator) -> dict[str, BodySpec]:
        """Return the bodies of one scene, in the order in which they are placed. A subclass may draw them."""
        return {name: spec for name, spec in self.bodies.items() if spec}

    def prepared(self, cache: Path) -> Self:
        bodies = {
            name: pinned(spec, "file", f"family.bodies.{name}") if spec and spec.file else spec
            for name, spec in self.bodies.items()
        }
        prepared = self.model_copy(update={"bodies": bodies})
        prepared._cache = cache
        return prepared

    def cameras_from(self, group: dict[str, Camera]) -> dict[str, Camera]:
        return self.cameras or group

    def credits(self) -> list[str]:
        return [self.credit] if self.credit else []

    def sample(self, streams: Streams, robot: Robot, cameras: dict[str, Camera]) -> Sample:
        random, tally = streams.named("layout"), Tally()
        specs = self.declare(random)
        if not specs or FLOOR in specs:
            raise ConfigError(f"family.bodies needs at least one body, and none may be named {FLOOR}.")
        items = [Item.draw(name, spec, self.materials, random, self._cache) for name, spec in specs.items()]
        slab = box("slab", (-_FLOOR_M, _FLOOR_M), (-_FLOOR_M, _FLOOR_M), (-0.1, 0), material=FLOOR, appearance=FLOOR)

        def arrange() -> Arrangement:
            arrangement = Arrangement(Body(name=FLOOR, shapes=(slab,)), random, tally)
            for item in items:
                arrangement.add(item)
            return arrangement

        joints = {name: spec for name, spec in self.joints.items() if spec}
        layout = self._lay_out(restarting(arrange), joints, robot, cameras)
        scene = drawing.with_theta(layout, items, joints, streams.main())
        sizes = {
            f"{name}.size_{axis}": size
            for name, facts in scene.facts["objects"].items()
            for axis, size in zip("xyz", facts["size"], strict=True)
        }
        notes = tuple(f"{item.name}: {note}" for item in items for note in item.thing.notes)
        return Sample(scene, tally=tally, withheld=sizes, notes=notes)

    def _lay_out(
        self, arrangement: Arrangement, specs: dict[str, JointSpec], robot: Robot, cameras: dict[str, Camera]
    ) -> Scene:
        """Build the scene with all that can be seen, before it has its physical values."""
        placed, bodies = arrangement.placed, arrangement.bodies
        joints = [joint for each in placed for joint in each.item.joints]
        for name, spec in specs.items():
            _add_joint(name, spec, bodies, joints)
        held = {joint.child for joint in joints}
        for each in placed:
            if (each.item.spec.z or each.tilt_deg) and each.bodies[0].mass and each.item.name not in held:
                raise ConfigError(
                    f"The body {each.item.name} has a z or a tilt_deg, so it must be fixed or on a joint."
                )
        robots = [self._stand(self.robot, robot, bodies)] if self.robot else []
        subject = [each.outline.points for each in placed if each.item.spec.framed]
        subject += [apply(each.base.matrix(), robot.chain_poses(each.home)[:, :3, 3]) for each in robots]
        if subject and not self.cameras:
            cameras = {name: each.framing(np.vstack(subject), self.frame_margin) for name, each in cameras.items()}
        return Scene(
            family=self.name,
            theta={},
            physics=self.physics,
            materials={name: self.surface for name, body in bodies.items() if body.colliders},
            appearances={FLOOR: self.floor} | {k: v for each in placed for k, v in each.item.appearances.items()},
            bodies=tuple(bodies.values()),
            joints=tuple(joints),
            robots=tuple(robots),
            cameras=cameras,
            lights={name: light for name, light in self.lights.items() if light},
            facts={
                "objects": {each.item.name: text.facts_of(each) for each in placed},
                "loose": [name for name, body in bodies.items() if body.mass and name not in held],
            },
        )

    @staticmethod
    def _stand(stance: Stance, robot: Robot, bodies: dict[str, Body]) -> RobotPlacement:
        """Stand the robot on the highest fixed body under its position."""
        _, height = first_below([body for body in bodies.values() if not body.mass], (*stance.position, _FLOOR_M))
        return stance.place("robot", robot.spec.name, max(height, 0.0))

    def check(self, trial: Trial, limits: DeclaredLimits) -> Outcome:
        return Outcome(derived_checks(trial, limits.physics), _opening(trial))

    def check_layout(self, scene: Scene, limits: DeclaredLimits) -> list[Check]:
        return [Check.of("fits", "the parts fit together", *parts_fit(scene, limits.layout))]

    def episode_task(self, scene: Scene, robot: Robot, plans: dict[str, Plan]) -> Task:
        task = self.task or Task()
        given = task.variation.model_dump(exclude_unset=True)
        return task.model_copy(update={"variation": Variation(**{"by_scene": True} | given)})

    def check_view(self, shot: Shot, scene: Scene, limits: DeclaredLimits) -> list[Check]:
        return [gates.noise(shot, ["*"], limits.noise)]

    def check_state(self, shots: Sequence[Shot], scene: Scene, limits: DeclaredLimits) -> list[Check]:
        if not shots or shots[0].state != REST:
            return []
        criteria = [
            at_least(f"{name}_px", max(int(shot.view.mask(*patterns).sum()) for shot in shots), limits.object_px)
            for name, facts in scene.facts["objects"].items()
            if facts["framed"] and (patterns := [f"{body}/*" for body in facts["bodies"]])
        ]
        return [Check.of("visibility", "some view shows each object", *criteria)] if criteria else []

    def describe(self, scene: Scene, robot_description: str) -> list[Statement]:
        return text.describe(scene, self.text, robot_description)

    def objects_told(self, scene: Scene) -> dict[str, Facts]:
        return {name: {"kind": facts["words"]} for name, facts in scene.facts["objects"].items()}

    def priors(self, objects: dict[str, Facts]) -> dict[str, Prior]:
        """Return the ranges that the config spells out. The automatic ones depend on each scene's shapes."""
        declared = {name: spec for name, spec in (self.bodies | self.joints).items() if spec}
        return {
            f"{name}.{kind}": Prior.uniform(*ends)
            for name, spec in declared.items()
            for kind, ends in (spec.theta or {}).items()
            if isinstance(ends, tuple)
        }


def _add_joint(name: str, spec: JointSpec, bodies: dict[str, Body], joints: list[Joint]) -> None:
    """Add a declared joint to `joints`, and to `bodies` the anchor that it needs if its parent does not move."""
    for body in filter(None, (spec.child, spec.parent)):
        if body not in bodies:
            raise ConfigError(f"family.joints.{name}: " + unknown("body", body, bodies))
    child, parent, held = bodies[spec.child], spec.parent, {joint.child for joint in joints}
    if not child.mass or child.name in held:
        raise ConfigError(
            f"family.joints.{name}: {child.name} is fixed or is on another joint, so it cannot be a child."
        )
    if not (parent and bodies[parent].mass):
        base, weld = anchor(f"{name}_base", child.pose)
        bodies[base.name], parent = base, base.name
        joints.append(weld)
    elif parent not in held:
        raise ConfigError(f"family.joints.{name}: its parent {parent} must be fixed, or be on an earlier joint.")
    axis = np.eye(3)["xyz".index(spec.axis[-1])] * (-1 if spec.axis.startswith("-") else 1)
    frame = Pose.from_matrix(transform(spec.at, look_along(-axis)))
    joints.append(
        Joint(name=name, kind=spec.kind, parent=parent, child=child.name, frame=frame, axis="Z", limits=spec.limits)
    )


def _opening(trial: Trial) -> Rollout | None:
    """Move the joints open at a steady speed, so that a second picture shows what they do. Without joints, do not."""
    scene = trial.scene
    bases = {joint.child for joint in scene.joints if joint.kind == "fixed"}
    ends = {joint.name: _OPENED * span_of(joint) for joint in scene.joints if joint.parent in bases}
    if not ends:
        return None
    with trial.load() as simulation:
        start, steps = simulation.joint_positions(), round(_OPENING_S / simulation.dt)
        travel = np.array([ends.get(name, 0.0) for name in simulation.joint_names])
        for step in range(steps):
            simulation.set_joint_state(start + travel * step / steps, travel / _OPENING_S)
            simulation.step()
        return wait(simulation, simulation.dt)
