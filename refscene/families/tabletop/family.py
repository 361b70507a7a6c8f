"""The tabletop family: four parameters of θ for the table and the drawer, and three for each cube."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from refscene.checks.layout import gap_under, parts_fit
from refscene.checks.record import Check, at_most
from refscene.checks.rollout import Rollout
from refscene.checks.trial import Outcome, Trial
from refscene.episodes.tasks.task import Task
from refscene.errors import ConfigError, unknown
from refscene.families.family import Family, Sample
from refscene.families.recent import recent
from refscene.families.rejection import Refusal, Tally, restarting
from refscene.families.tabletop import checks, expert, furniture, room, text, views
from refscene.families.tabletop.config import CubeRanges, Drawer, Fixed, Gates, Material, Priors, Push, Room, Table
from refscene.families.tabletop.cubes import Cube, cube_priors, draw_cube, gate_cube, restitution_range
from refscene.families.tabletop.limits import TabletopLimits
from refscene.families.tabletop.push import path_gap, plan_push
from refscene.observe.public import Facts, Statement, cm
from refscene.render.gates import Shot
from refscene.robot.envelope import envelope
from refscene.robot.model import Robot
from refscene.robot.plan import Plan
from refscene.scene import sight
from refscene.scene.camera import Camera
from refscene.scene.parts import Stance, anchor
from refscene.scene.quantities import CONTACT_FRICTION, JOINT_DAMPING, JOINT_FRICTION, MASS, RESTITUTION
from refscene.scene.schema import Appearance, Body, ContactMaterial, Joint, Physics, RobotPlacement, Scene
from refscene.scene.theta import Parameter, Prior, Streams, draw
from refscene.scene.values import Name, Size, significant

_EDGE_ROUNDING_M = 0.0005
"""How far a cube's edge can be from the one that the text states, which is rounded to a millimetre."""


class Tabletop(Family):
    """A table with cubes and a drawer, and an arm that pushes one cube. The fields are the keys of its config."""

    objects: Annotated[int, Field(strict=True, ge=1, le=12)]
    theta: Priors
    cube: CubeRanges
    materials: dict[Name, Material]
    gates: Gates
    fixed: Fixed
    physics: Physics
    table: Table
    drawer: Drawer
    floor: Size
    robot: Stance
    pedestal: Size
    push: Push
    appearances: dict[Name, Appearance]
    room: Room

    limits_type = TabletopLimits
    load_check = "V1"
    task_checks = ("V9",)

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        for name in self.cube.classes:
            if name not in self.materials:
                raise ValueError("cube.classes: " + unknown("material", name, self.materials).rstrip("."))
        if len({material.words for material in self.materials.values()}) < len(self.materials):
            raise ValueError("two materials have the same words, so an agent could not tell them apart")
        if self.drawer.center[2] + self.drawer.size[2] / 2 >= self.table.height - self.table.top[2]:
            raise ValueError("the drawer reaches into the table's top; lower drawer.center")
        if not self.physics.gravity:
            raise ValueError("physics.gravity must be above 0, or nothing rests on the table")
        return self

    def sample(self, streams: Streams, robot: Robot, cameras: dict[str, Camera]) -> Sample:
        random, priors, tally = streams.main(), self.theta, Tally()
        placement = self.robot.place("robot", robot.spec.name, self.pedestal[2])
        theta = {  # in the order of the draws
            "table.contact_friction": draw(random, priors.table.contact_friction, CONTACT_FRICTION.unit),
            "drawer.mass": draw(random, priors.drawer.mass, MASS.unit),
            "drawer_slide.joint_damping": draw(random, priors.drawer_slide.joint_damping, JOINT_DAMPING.unit),
            "drawer_slide.joint_friction": draw(random, priors.drawer_slide.joint_friction, JOINT_FRICTION.unit),
        }
        table_friction = theta["table.contact_friction"].value
        arrange = partial(self._draw_cubes, random, table_friction, robot, placement, tally)
        drawn, plan = restarting(arrange) if self.objects > 1 else arrange()
        cubes = {f"item_{index}": cube for index, cube in enumerate(drawn)}
        for name, cube in cubes.items():
            theta |= self._cube_theta(name, cube)
        inert = self._inert(cubes, table_friction, robot)
        theta = {key: parameter.model_copy(update={"inert": inert.get(key)}) for key, parameter in theta.items()}
        scene, furnishing = self._lay_out(theta, cubes, streams, robot, placement, cameras)
        derived: dict[str, float] = {}
        for name, cube in cubes.items():
            slip_force = max(cube.friction, table_friction) * cube.mass * self.physics.gravity
            derived |= {f"{name}.density": cube.density, f"{name}.slip_force": significant(slip_force)}
        return Sample(scene, {"push": plan}, tally, derived, other_draws={"room": furnishing})

    def _draw_cubes(
        self, random: np.random.Generator, table_friction: float, robot: Robot, placement: RobotPlacement, tally: Tally
    ) -> tuple[list[Cube], Plan]:
        """Draw each cube until it passes its gates, and plan the push of the first."""
        cubes: list[Cube] = []
        plans: list[Plan] = []

        def attempt() -> Cube:
            cube = draw_cube(random, self.cube, self.materials)
            gate_cube(cube, self.materials[cube.material], self.table, table_friction, cubes, self.gates)
            if not cubes:
                force = max(cube.friction, table_friction) * cube.mass * self.physics.gravity
                plans.append(plan_push(cube, force, self.table, robot, placement, self.push))
            elif path_gap(cubes[0], cube, self.push) < self.gates.spacing:
                raise Refusal("in_push_path")
            return cube

        mend = "Change the ranges under family.cube or family.materials, or lower family.objects."
        for number in range(1, self.objects + 1):
            failure = f"Object {number} of {self.objects} passed no draw"
            cubes.append(tally.draw(attempt, self.gates.attempts, failure, mend))
        return cubes, plans[0]

    def _cube_theta(self, name: str, cube: Cube) -> dict[str, Parameter]:
        """Return a cube's three parameters. Their priors follow from its material and size, which an agent is told."""
        material = self.materials[cube.material]
        lightest, heaviest = (significant(density * cube.edge**3) for density in material.density)
        bounce = restitution_range(material, self.cube)
        return {
            f"{name}.mass": Parameter(value=cube.mass, unit=MASS.unit, prior=(lightest, heaviest)),
            f"{name}.contact_friction": Parameter(
                value=cube.friction, unit=CONTACT_FRICTION.unit, prior=material.friction
            ),
            f"{name}.restitution": Parameter(value=cube.restitution, unit=RESTITUTION.unit, prior=bounce),
        }

    def _inert(self, cubes: dict[str, Cube], table_friction: float, robot: Robot) -> dict[str, str]:
        """Say why each inert parameter cannot affect any motion. Where two materials meet, the larger value acts."""
        inert, fixed = {}, self.fixed
        if all(table_friction < cube.friction for cube in cubes.values()):
            inert["table.contact_friction"] = "Every object's friction is larger, and nothing else touches the table."
        for name, cube in cubes.items():
            if cube.friction < min(table_friction, fixed.floor.friction, robot.spec.contact.friction):
                inert[f"{name}.contact_friction"] = "The friction of the table, the floor and the fingers is larger."
            if cube.restitution < fixed.table_restitution:
                inert[f"{name}.restitution"] = "The table's restitution is larger."
        return inert

    def _lay_out(
        self,
        theta: dict[str, Parameter],
        cubes: dict[str, Cube],
        streams: Streams,
        robot: Robot,
        placement: RobotPlacement,
        cameras: dict[str, Camera],
    ) -> tuple[Scene, Tally]:
        """Build the scene and furnish its room. Return the scene, and the tally of the attempts to place the props."""
        value = {key: parameter.value for key, parameter in theta.items()}
        table, drawer = furniture.table(self.table), furniture.drawer(self.drawer, value["drawer.mass"])
        fixtures = (table, furniture.pedestal(self.pedestal, self.robot.position), drawer)
        base, weld = anchor("drawer_base", drawer.pose)
        slide = Joint(
            name="drawer_slide",
            kind="prismatic",
            parent=base.name,
            child="drawer",
            limits=(0.0, self.drawer.travel),
            damping=value["drawer_slide.joint_damping"],
            friction=value["drawer_slide.joint_friction"],
        )
        materials = {
            "floor": self.fixed.floor,
            "drawer": self.fixed.drawer,
            "table": ContactMaterial(
                friction=value["table.contact_friction"], restitution=self.fixed.table_restitution
            ),
        }
        appearances = self.appearances | room.draw_looks(streams.named("room looks"), self.room)
        for index, (name, cube) in enumerate(cubes.items()):
            kind, color = self.materials[cube.material], self.cube.colors[index % len(self.cube.colors)]
            materials[name] = ContactMaterial(friction=cube.friction, restitution=cube.restitution)
            appearances[name] = Appearance(color=color, roughness=kind.roughness, metallic=kind.metallic)
        random, rendered = streams.named("room"), [camera for camera in cameras.values() if camera.rendered]

        def furnish() -> tuple[list[Body], Tally]:
            solids = [*sight.solids(fixtures), *envelope(robot, placement, placement.home)]
            top = sight.corners(sight.solids([table], "top"))
            furnisher = room.Furnisher(self.room, top, self.robot.position, solids, rendered)
            return [*room.walls(self.room), *furnisher.furnish(random)], furnisher.tally

        decor, tally = recent(furnish, "room", self, robot, placement, repr(random.bit_generator.state), *rendered)
        items = [furniture.item(name, cube, self.table.height + self.cube.spawn_gap) for name, cube in cubes.items()]
        scene = Scene(
            family=self.name,
            theta=theta,
            physics=self.physics,
            materials=materials,
            appearances=appearances,
            bodies=(furniture.floor(self.floor), *fixtures, base, *items, *decor),
            joints=(weld, slide),
            robots=(placement,),
            cameras=cameras,
            lights=room.draw_lights(streams.named("lights"), self.room.lights),
            facts={"objects": {name: cube.material for name, cube in cubes.items()}},
        )
        return scene, tally

    def check(self, trial: Trial, limits: TabletopLimits) -> Outcome:
        return checks.check(trial, self.push, limits)

    def check_layout(self, scene: Scene, limits: TabletopLimits) -> list[Check]:
        hangs = at_most("drawer_gap_m", gap_under(scene, "drawer", "table/top"), limits.layout.gap_m)
        return [Check.of("V13", "the parts fit together", *parts_fit(scene, limits.layout), hangs)]

    def task_verdict(self, trial: Trial, start: Rollout, end: Rollout, limits: TabletopLimits) -> Check:
        moved = checks.along_the_push(trial.scene, start, end, self.push, limits.V9)
        return Check.of("task", "the cube was pushed as planned", moved)

    def episode_task(self, scene: Scene, robot: Robot, plans: dict[str, Plan]) -> Task:
        name, label = next(iter(self.labels(scene).items()))
        return expert.push_task(scene, name, label, plans["push"], self.push)

    def check_view(self, shot: Shot, scene: Scene, limits: Any) -> list[Check]:
        return views.check_view(shot, scene, limits)

    def check_state(self, shots: Sequence[Shot], scene: Scene, limits: Any) -> list[Check]:
        return views.check_state(shots, limits)

    def describe(self, scene: Scene, robot_description: str) -> list[Statement]:
        material_names = {name: self.materials[material].words for name, material in scene.facts["objects"].items()}
        return text.describe(scene, robot_description, material_names, self.push)

    def labels(self, scene: Scene) -> dict[str, str]:
        return {name: f"object_{number}" for number, name in enumerate(scene.facts["objects"], start=1)}

    def objects_told(self, scene: Scene) -> dict[str, Facts]:
        return {
            label: {
                "material": self.materials[scene.facts["objects"][name]].words,
                "edge_cm": cm(scene.body(name).shapes[0].size[0], 1).value,
            }
            for name, label in self.labels(scene).items()
        }

    def priors(self, objects: dict[str, Facts]) -> dict[str, Prior]:
        by_public_name = {material.words: material for material in self.materials.values()}
        priors: dict[str, Prior] = {}
        for label, facts in objects.items():
            if facts["material"] not in by_public_name:
                raise ConfigError(unknown("material", str(facts["material"]), by_public_name))
            material, edge = by_public_name[str(facts["material"])], float(facts["edge_cm"]) / 100
            found = cube_priors(material, edge, _EDGE_ROUNDING_M, self.cube, self.gates)
            priors |= {f"{label}.{quantity}": prior for quantity, prior in found.items()}
        return priors
