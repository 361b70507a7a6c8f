"""The kitchen family: five parameters of θ in one fixed layout."""

from dataclasses import replace
from functools import lru_cache
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from refscene.checks.layout import parts_fit
from refscene.checks.record import Check, in_order
from refscene.checks.rollout import Rollout, wait
from refscene.checks.trial import Outcome, Trial
from refscene.episodes.policies.waypoints import WaypointsConfig
from refscene.episodes.tasks.goals import JointGoalConfig
from refscene.episodes.tasks.task import Task, enough_time
from refscene.families.family import Family, Sample
from refscene.families.kitchen import cabinets, room, text, views
from refscene.families.kitchen.config import (
    Background,
    Cabinet,
    Drawer,
    Fixed,
    Floor,
    Handle,
    Panel,
    Priors,
    Pull,
)
from refscene.families.kitchen.drawer_checks import check_drawer, check_structure
from refscene.families.kitchen.grip_check import check_grip
from refscene.families.kitchen.limits import KitchenLimits
from refscene.families.kitchen.pull import plan_pull, with_clear_home
from refscene.families.kitchen.pull_checks import check_pull, pull_verdict
from refscene.families.rejection import Refusal
from refscene.observe.public import Statement
from refscene.photo.landmarks import Match
from refscene.render.gates import Shot
from refscene.robot.model import Robot
from refscene.robot.plan import Plan
from refscene.scene.camera import Camera
from refscene.scene.lights import Light
from refscene.scene.parts import Stance, anchor, box, solid_mass, volume
from refscene.scene.pose import Pose
from refscene.scene.quantities import CONTACT_FRICTION, JOINT_DAMPING, JOINT_FRICTION, MASS
from refscene.scene.schema import Appearance, Body, ContactMaterial, Joint, Physics, Scene, Shape
from refscene.scene.sight import overlap
from refscene.scene.theta import Parameter, Streams, draw
from refscene.scene.values import Name, significant

_ROOM_FOR_THE_ARM_M = 0.3
_STEPS_BACK_M = (0.0, 0.12, 0.24, -0.1)
_OPEN_ENOUGH = 0.9
"""The fraction of the planned pull by which an episode must open the drawer."""


@lru_cache
def _shapes(cabinet: Cabinet, drawer: Drawer, handle: Handle) -> tuple[tuple[Shape, ...], tuple[Shape, ...]]:
    """Build the shapes of the island, and those of its drawer."""
    island = (
        *cabinets.shell(cabinet, "cabinet"),
        *cabinets.drawer_bay(cabinet, "cabinet"),
        *cabinets.doors(cabinet, cabinet.doors_z, cabinet.doors_z[1] - 2 * cabinet.door_frame, "cabinet"),
    )
    front = cabinets.drawer_front(cabinet, drawer, 0, "drawer")
    return island, (front, *cabinets.drawer_box(cabinet, drawer), *cabinets.bar_handle(handle, 0, "handle"))


class Kitchen(Family):
    """An island with one drawer, and an arm that pulls it open. The fields are the keys of `family=kitchen`."""

    theta: Priors
    fixed: Fixed
    physics: Physics
    island: Cabinet
    drawer: Drawer
    handle: Handle
    robot: Stance
    floor: Floor
    background: Background
    walls: dict[Name, Panel]
    appearances: dict[Name, Appearance]
    lights: dict[Name, Light]
    pull: Pull

    limits_type = KitchenLimits
    load_check = "K1"
    task_checks = ("K11", "K12", "K13", "K14", "K16")
    seeds_look_alike = True

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        island, drawer = self.island, self.drawer
        misfits = {
            "island.countertop must be above 0": not island.countertop,
            "drawer.depth is too great for island.depth": drawer.front + drawer.depth >= island.depth - island.panel,
            "drawer.height is too great for island.opening": drawer.floor_clearance + drawer.height >= island.opening,
            "drawer.wall leaves no room inside the drawer": drawer.wall >= min(drawer.height, drawer.depth)
            or 2 * (drawer.wall + drawer.side_clearance) >= island.inner_width,
            "drawer.travel would take the drawer out of the island": drawer.travel >= drawer.front + drawer.depth,
            "handle.length is too great for island.width": self.handle.length >= island.inner_width,
            "handle.thickness is too great for robot.finger_opening": self.handle.thickness
            >= 2 * self.robot.finger_opening,
            "pull.distance is beyond drawer.travel": self.pull.distance > drawer.travel,
        }
        (x, y), margin = self.robot.position, _ROOM_FOR_THE_ARM_M
        low, high = (-island.depth, min(-island.width / 2, y - margin)), (x + margin, max(island.width / 2, y + margin))
        for name, piece in self.background.items():
            misfits[f"background.{name} stands where the island or the robot does"] = bool(
                piece and piece.meets(low, high)
            )
        for name, wall in self.walls.items():
            misfits[f"walls.{name} stands where the island or the robot does"] = overlap(
                np.array([low, high]), np.array([wall.x, wall.y]).T
            )
        if found := [message for message, misfit in misfits.items() if misfit]:
            raise ValueError("; ".join(found))
        return self

    def sample(self, streams: Streams, robot: Robot, cameras: dict[str, Camera]) -> Sample:
        theta, (x, y), refusals = self.draw_theta(streams.main(), robot), self.robot.position, []
        # The config's place suits the Panda. An arm that brings its own home pose may need more room, or less.
        for back_m in _STEPS_BACK_M if self.robot.home == robot.spec.home else (0.0,):
            stance = self.robot.model_copy(update={"position": (round(x + back_m, 9), y)}) if back_m else self.robot
            try:
                drawn = self.model_copy(update={"robot": stance}).sample_with(theta, robot, cameras)
            except Refusal as refusal:
                refusals.append(refusal)
            else:
                moved = f"The robot stands at x = {stance.position[0]:g} m, since it cannot do the pull from {x:g} m."
                return replace(drawn, notes=(moved,)) if back_m else drawn
        raise refusals[0]

    def sample_with(self, theta: dict[str, Parameter], robot: Robot, cameras: dict[str, Camera]) -> Sample:
        """Lay out the scene for a θ that is already drawn, and plan the pull."""
        scene = with_clear_home(self.lay_out(theta, robot, cameras), robot, self.pull)
        drawer, island, handle = scene.body("drawer"), self.island, self.handle
        density = scene.value_of("drawer.mass") / sum(map(volume, drawer.shapes))
        return Sample(
            scene,
            plans={"pull": plan_pull(scene, robot, self.pull)},
            derived={
                "drawer.density": significant(density),
                **{f"drawer.{shape.name}.mass": significant(density * volume(shape)) for shape in drawer.shapes},
            },
            withheld={
                **{f"drawer.{name}": value for name, value in self.drawer},
                **{f"handle.{name}": value for name, value in handle},
                **{f"island.{name}": getattr(island, name) for name in ("top_rail", "opening", "mid_rail")},
            },
        )

    def draw_theta(self, random: np.random.Generator, robot: Robot) -> dict[str, Parameter]:
        """Draw θ, and mark the parameters that cannot affect any motion as inert."""
        priors, finger_friction = self.theta, robot.spec.contact.friction
        theta = {  # in the order of the draws
            "drawer.mass": draw(random, priors.drawer.mass, MASS.unit),
            "drawer_slide.joint_damping": draw(random, priors.drawer_slide.joint_damping, JOINT_DAMPING.unit),
            "drawer_slide.joint_friction": draw(random, priors.drawer_slide.joint_friction, JOINT_FRICTION.unit),
            "drawer.contact_friction": draw(random, priors.drawer.contact_friction, CONTACT_FRICTION.unit),
            "handle.contact_friction": draw(random, priors.handle.contact_friction, CONTACT_FRICTION.unit),
        }
        inert = {"drawer.contact_friction": "The drawer clears the island, and the robot touches only its handle."}
        if theta["handle.contact_friction"].value < finger_friction:
            inert["handle.contact_friction"] = "The fingers' friction is larger, and the larger of the two acts."
        return {key: parameter.model_copy(update={"inert": inert.get(key)}) for key, parameter in theta.items()}

    def lay_out(self, theta: dict[str, Parameter], robot: Robot, cameras: dict[str, Camera]) -> Scene:
        """Build the scene's bodies, joints and materials for a θ."""
        value, cabinet, fixed = (
            {key: parameter.value for key, parameter in theta.items()},
            self.island,
            self.fixed,
        )
        island, drawer = _shapes(cabinet, self.drawer, self.handle)
        closed = Pose.at((0, 0, sum(cabinet.opening_z) / 2))
        base, weld = anchor("drawer_base", closed)
        background = [
            room.furniture(name, piece, cabinet, self.drawer, self.handle)
            for name, piece in self.background.items()
            if piece
        ]
        return Scene(
            family=self.name,
            theta=theta,
            physics=self.physics,
            materials={
                "floor": fixed.floor,
                "cabinet": fixed.cabinet,
                "drawer": ContactMaterial(
                    friction=value["drawer.contact_friction"], restitution=fixed.drawer_restitution
                ),
                "handle": ContactMaterial(
                    friction=value["handle.contact_friction"], restitution=fixed.handle_restitution
                ),
            },
            appearances=self.appearances,
            bodies=(
                Body(name="island", shapes=island),
                base,
                Body(name="drawer", pose=closed, shapes=drawer, mass=solid_mass(drawer, value["drawer.mass"])),
                *room.floor(self.floor),
                *background,
                Body(
                    name="walls",
                    shapes=tuple(box(n, w.x, w.y, w.z, appearance=w.appearance) for n, w in self.walls.items()),
                ),
            ),
            joints=(
                weld,
                Joint(
                    name="drawer_slide",
                    kind="prismatic",
                    parent=base.name,
                    child="drawer",
                    limits=(0.0, self.drawer.travel),
                    damping=value["drawer_slide.joint_damping"],
                    friction=value["drawer_slide.joint_friction"],
                ),
            ),
            robots=(self.robot.place("robot", robot.spec.name),),
            cameras=cameras,
            lights=self.lights,
            facts={"furnished": bool(background)},
        )

    def check(self, trial: Trial, limits: KitchenLimits) -> Outcome:
        with trial.load() as simulation:
            settled = wait(simulation, limits.settle_s)
            checks = check_structure(trial, simulation, settled)
            if any(check.failed for check in checks):
                return Outcome(checks)
            checks += [*check_drawer(trial, simulation, settled, limits), check_grip(trial, simulation, limits.K19)]
        pull = check_pull(trial, limits)
        return Outcome(in_order([*checks, *pull.checks]), pull.rollout, pull.tracks, pull.demo_step)

    def check_layout(self, scene: Scene, limits: KitchenLimits) -> list[Check]:
        return [Check.of("K20", "the parts fit together", *parts_fit(scene, limits.layout))]

    def task_verdict(self, trial: Trial, start: Rollout, end: Rollout, limits: KitchenLimits) -> Check:
        return pull_verdict(trial, end, limits)

    def episode_task(self, scene: Scene, robot: Robot, plans: dict[str, Plan]) -> Task:
        least = significant(_OPEN_ENOUGH * self.pull.distance)
        return Task(
            name="pull",
            instruction=f"Pull the drawer open by at least {100 * least:g} cm.",
            goals=(JointGoalConfig(name="drawer_open", joint_name="drawer_slide", at_least=least),),
            expert=WaypointsConfig(plan=plans["pull"]),
            timeout_s=enough_time(sum(point.timing.move_s + point.timing.dwell_s for point in plans["pull"].waypoints)),
        )

    def matched_to(self, match: Match) -> dict[str, Any]:
        keys: dict[str, Any] = {
            "island": {"width": match.width, "depth": match.depth, **dict(match.cabinet)},
            "floor": {"tile_pitch": match.tile_pitch, "tile_offset": list(match.tile_offset)},
        }
        return keys | ({"robot": {"position": list(match.robot_position)}} if match.robot_position else {})

    def check_view(self, shot: Shot, scene: Scene, limits: Any) -> list[Check]:
        return views.check_view(shot, scene, limits)

    def describe(self, scene: Scene, robot_description: str) -> list[Statement]:
        return text.describe(scene, robot_description)
