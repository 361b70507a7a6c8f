"""The room: two walls, props and lights. It is seen and never simulated, and knows nothing of the cubes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from refscene.families.rejection import Refusal, Tally, restarting
from refscene.families.tabletop import props
from refscene.families.tabletop.config import LightRanges, Prop, Room
from refscene.scene import sight
from refscene.scene.camera import Camera
from refscene.scene.lights import DistantLight, DomeLight, Light, shining_from
from refscene.scene.parts import box
from refscene.scene.pose import Pose
from refscene.scene.schema import Appearance, Body
from refscene.scene.theta import pick, uniform
from refscene.scene.values import Array, Vec2

PREFIX = "room_"
_BOX_YAW_DEG = (0.0, 90.0)


def walls(room: Room) -> list[Body]:
    wall = room.wall
    across = (-wall.distance - wall.thickness, -wall.distance)
    along = (across[0], across[0] + wall.length)
    spans = {"wall_x": (across, along), "wall_y": ((across[1], along[1]), across)}
    return [
        Body(name=PREFIX + name, shapes=(box("face", x, y, (0, wall.height), appearance=PREFIX + name),))
        for name, (x, y) in spans.items()
    ]


def draw_looks(random: np.random.Generator, room: Room) -> dict[str, Appearance]:
    """Draw the appearances of the floor, the walls and the props."""
    colors = {"wall_x": room.wall_colors, "wall_y": room.wall_colors}
    colors |= {name: prop.colors for name, prop in room.props.items() if prop}
    floor = pick(random, room.floors)
    return {"floor": floor} | {PREFIX + n: Appearance(color=pick(random, c), roughness=0.6) for n, c in colors.items()}


def draw_lights(random: np.random.Generator, ranges: LightRanges) -> dict[str, Light]:
    dome, key, azimuth, elevation = (
        uniform(random, bounds)
        for bounds in (ranges.dome, ranges.key, ranges.key_azimuth_deg, ranges.key_elevation_deg)
    )
    direction, exposure = shining_from(azimuth, elevation), ranges.exposure
    return {
        "dome": DomeLight(intensity=dome, exposure=exposure),
        "key": DistantLight(intensity=key, exposure=exposure, direction=direction, angle_deg=ranges.key_angle_deg),
    }


@dataclass
class Furnisher:
    """The placer of a room's props, which keeps them in view and clear of the table, the robot and each other."""

    room: Room
    top: Array
    """The corners of the table's top."""
    robot_xy: Vec2
    fixtures: Sequence[sight.Solid]
    """The solids that may hide a prop: the table, the drawer, the pedestal and the arm."""
    cameras: Sequence[Camera]
    tally: Tally = field(default_factory=Tally)
    _placed: list[tuple[Array, list[sight.Solid]]] = field(default_factory=list)

    def furnish(self, random: np.random.Generator) -> list[Body]:
        """Place the props in turn."""

        def arrange() -> list[Body]:
            self._placed.clear()
            return [
                self.tally.draw(
                    partial(self._place, random, name, prop),
                    self.room.attempts,
                    f"The prop '{name}' found no place",
                    "Make it smaller, set it to null, or widen family.room.radius or the cameras' view.",
                )
                for name, prop in self.room.props.items()
                if prop
            ]

        return restarting(arrange)

    def _place(self, random: np.random.Generator, name: str, prop: Prop) -> Body:
        """Draw one prop's size and place, and raise a `Refusal` if it fails a gate."""
        room, is_round = self.room, prop.kind in props.ROUND
        size = [uniform(random, bounds) for bounds in prop.size]
        radius, angle = uniform(random, room.radius), uniform(random, (0.0, 2 * np.pi))
        yaw_deg = 0.0 if is_round else uniform(random, _BOX_YAW_DEG)
        size[1] = size[0] if is_round else size[1]
        center, (cos, sin) = (
            radius * np.array([np.cos(angle), np.sin(angle)]),
            np.cos(np.radians([yaw_deg, 90 - yaw_deg])),
        )
        half = np.array([[cos, sin], [sin, cos]]) @ size[:2] / 2
        footprint = np.array([center - half, center + half])

        if _gap(footprint, np.array([self.top.min(axis=0), self.top.max(axis=0)])[:, :2]) < room.table_gap:
            raise Refusal("near_table")
        if _gap(footprint, np.array([self.robot_xy] * 2)) < room.robot_gap:
            raise Refusal("near_robot")
        if footprint.min() < -room.wall.distance:
            raise Refusal("through_wall")
        if any(_gap(footprint, other) < room.prop_gap for other, _ in self._placed):
            raise Refusal("near_prop")
        outline = np.array([(x, y, z) for x in footprint[:, 0] for y in footprint[:, 1] for z in (0, size[2])])
        if any(self._may_hide_table(camera, outline) for camera in self.cameras):
            raise Refusal("hides_table")
        frames = [(sight.image_box(c, outline), np.array([(0, 0), (c.width, c.height)])) for c in self.cameras]
        if frames and not any(sight.overlap(*pair) for pair in frames):
            raise Refusal("out_of_view")
        name = PREFIX + name
        body = Body(
            name=name, pose=Pose.at((*center.round(6), 0), yaw_deg), shapes=props.shapes(prop.kind, tuple(size), name)
        )
        parts = sight.solids([body])
        self._require_sight(parts)
        self._placed.append((footprint, parts))
        return body

    def _may_hide_table(self, camera: Camera, outline: Array) -> bool:
        nearest, furthest = (np.linalg.norm(points - camera.eye, axis=1) for points in (outline, self.top))
        boxes = (sight.image_box(camera, points) for points in (outline, self.top))
        return bool(nearest.min() < furthest.max()) and sight.overlap(*boxes)

    def _require_sight(self, new: list[sight.Solid]) -> None:
        """Refuse a new prop that is in no camera's frame, or that leaves itself or another prop all but hidden."""
        everything, in_frame = [new, *(parts for _, parts in self._placed)], not self.cameras
        for camera in self.cameras:
            boxes = [sight.image_box(camera, sight.corners(parts)) for parts in everything]
            for parts in (
                parts for parts, extent in zip(everything, boxes, strict=True) if sight.overlap(extent, boxes[0])
            ):
                others = [*self.fixtures, *(solid for other in everything if other is not parts for solid in other)]
                framed, seen = sight.coverage(camera, parts, others)
                in_frame |= parts is new and framed > 0
                if seen < self.room.seen_fraction * framed:
                    raise Refusal("hidden")
        if not in_frame:
            raise Refusal("out_of_view")


def _gap(first: Array, second: Array) -> float:
    """Return the distance between two axis-aligned rectangles, each given by its least and its greatest corner."""
    return float(np.linalg.norm(np.maximum(first[0] - second[1], second[0] - first[1]).clip(0)))
