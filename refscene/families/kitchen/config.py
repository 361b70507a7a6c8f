"""The kitchen's dimensions, in metres. The island's front is the plane x = 0, and it is centred on y = 0."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from refscene.robot.ik import IkSettings
from refscene.robot.plan import Timing
from refscene.scene.pose import Pose
from refscene.scene.schema import ContactMaterial
from refscene.scene.values import (
    Count,
    Fraction,
    Frozen,
    Name,
    NonNegative,
    NonNegativeRange,
    Number,
    Positive,
    PositiveRange,
    Range,
    Vec2,
    Vec3,
)


class DrawerPriors(Frozen):
    mass: PositiveRange
    contact_friction: NonNegativeRange


class SlidePriors(Frozen):
    joint_damping: PositiveRange
    joint_friction: PositiveRange


class HandlePriors(Frozen):
    contact_friction: NonNegativeRange


class Priors(Frozen):
    """The range from which each parameter of θ is drawn uniformly, by owner and quantity."""

    drawer: DrawerPriors
    drawer_slide: SlidePriors
    handle: HandlePriors


class Fixed(Frozen):
    """The contact properties that are the same for every seed."""

    cabinet: ContactMaterial
    floor: ContactMaterial
    drawer_restitution: Fraction
    handle_restitution: Fraction


class Cabinet(Frozen):
    """The dimensions of a cabinet with one drawer above two doors."""

    width: Positive
    depth: Positive
    height: Positive
    """The height of the carcass, without its countertop."""
    panel: Positive
    """The thickness of the carcass's panels and of the doors."""
    countertop: NonNegative
    overhang: NonNegative
    top_rail: Positive
    opening: Positive
    """The height of the drawer's opening."""
    mid_rail: Positive
    plinth: Positive
    gap: Positive
    """The gap round the doors and the drawer's front."""
    door_frame: Positive
    knob: Positive
    bevel: NonNegative

    @property
    def inner_width(self) -> float:
        return self.width - 2 * self.panel

    @property
    def opening_z(self) -> tuple[float, float]:
        """The heights of the lower and the upper edge of the drawer's opening."""
        return (self.height - self.top_rail - self.opening, self.height - self.top_rail)

    @property
    def doors_z(self) -> tuple[float, float]:
        """The heights of the lower and the upper edge of the doors."""
        return (self.plinth, self.opening_z[0] - self.mid_rail - self.gap)

    @model_validator(mode="after")
    def _doors_fit(self) -> Self:
        if self.doors_z[1] - self.doors_z[0] <= 2 * self.door_frame:
            raise ValueError("the height leaves no room for doors under the rails and the opening")
        if self.inner_width - 3 * self.gap <= 4 * self.door_frame or self.depth <= 2 * self.panel:
            raise ValueError("the width or the depth leaves no room for its panels and two doors")
        return self


class Drawer(Frozen):
    """The dimensions of the drawer: a front, and an open box behind it."""

    front: Positive
    """The thickness of the drawer's front."""
    depth: Positive
    height: Positive
    wall: Positive
    side_clearance: Positive
    floor_clearance: Positive
    travel: Positive


class Handle(Frozen):
    """The dimensions of a bar handle on two posts."""

    length: Positive
    thickness: Positive
    standoff: Positive
    """The distance from the drawer's front to the bar's centre."""
    post: Positive
    post_inset: Positive
    """The distance from the bar's end to a post's centre."""

    @model_validator(mode="after")
    def _posts_fit(self) -> Self:
        if self.standoff <= self.thickness / 2 or self.length - 2 * self.post_inset <= self.post:
            raise ValueError("the standoff and the length leave no room for two posts behind the bar")
        return self


class Floor(Frozen):
    """The dimensions of the square floor and its tiles."""

    size: Annotated[float, Field(strict=True, ge=2, le=100)]
    thickness: Positive
    tile_pitch: Annotated[float, Field(strict=True, ge=0.1)]
    tile_offset: Vec2
    """A point where two grout lines cross."""
    grout: NonNegative
    """The width of the grout lines, or 0 for none."""

    @model_validator(mode="after")
    def _tiles_show(self) -> Self:
        if self.grout > self.tile_pitch / 4:
            raise ValueError("the grout may be at most a quarter of the tile_pitch")
        return self


class Furniture(Frozen):
    """A piece of background furniture. It faces +x before its yaw, and `position` is the middle of its underside."""

    kind: Literal["base_units", "wall_units", "dishwasher", "fridge"]
    position: Vec3
    yaw_deg: Number
    width: Annotated[float, Field(strict=True, ge=0.4, le=10)]
    depth: Annotated[float, Field(strict=True, ge=0.2)]
    height: Annotated[float, Field(strict=True, ge=0.5)]
    units: Annotated[int, Field(strict=True, ge=1, le=20)] = 1
    finish: Name = "cabinet"
    """The name of the appearance that the piece's panels have."""

    def meets(self, low: tuple[float, float], high: tuple[float, float]) -> bool:
        """Say whether the piece's footprint overlaps the axis-aligned rectangle with these corners."""
        rotation = Pose.at(self.position, self.yaw_deg).matrix()[:2, :2]
        axes = np.vstack([np.eye(2), rotation.T])
        reach = np.abs(axes @ rotation) @ (self.depth, self.width) + np.abs(axes) @ np.subtract(high, low)
        return bool((2 * np.abs(axes @ (self.position[:2] - np.add(low, high) / 2)) < reach).all())


class Panel(Frozen):
    """A wall or a splashback: a box between the two ends of each range."""

    x: Range
    y: Range
    z: Range
    appearance: Name


Background = dict[Name, Furniture | None]


class PullTiming(Frozen):
    """The timing of each phase of the pull."""

    pregrasp: Timing
    approach: Timing
    close: Timing
    pull: Timing
    """The timing of all the pulling waypoints together."""
    release: Timing
    retreat: Timing
    return_home: Timing


class Pull(Frozen):
    """The settings of the scripted pull, and the limits on its plan."""

    distance: Positive
    waypoints: Annotated[int, Field(strict=True, ge=1, le=100)]
    standoff: Positive
    """How far in front of the grasp the hand starts and ends."""
    grasp_depth: Number
    """The distance from the bar's centre to the tool centre point, outwards from the drawer."""
    timing: PullTiming
    ik: IkSettings
    ik_starts: Annotated[Count, Field(ge=1, le=200)]
    max_joint_step_rad: Positive
    min_clearance: NonNegative
