"""The tabletop's ranges and dimensions, in metres. The table is centred on the z axis."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from refscene.robot.ik import IkSettings
from refscene.robot.plan import Timing
from refscene.scene.schema import Appearance, ContactMaterial
from refscene.scene.values import (
    Color,
    Duration,
    Fraction,
    Frozen,
    Name,
    NonNegative,
    NonNegativeRange,
    Number,
    Positive,
    PositiveRange,
    Range,
    Size,
    Vec3,
    ordered,
)

Attempts = Annotated[int, Field(strict=True, ge=1, le=10_000)]
Colors = Annotated[tuple[Color, ...], Field(min_length=1)]


class TablePriors(Frozen):
    contact_friction: PositiveRange


class DrawerPriors(Frozen):
    mass: PositiveRange


class SlidePriors(Frozen):
    joint_damping: PositiveRange
    joint_friction: PositiveRange


class Priors(Frozen):
    """The ranges from which the table's and the drawer's θ are drawn uniformly, by owner and quantity."""

    table: TablePriors
    drawer: DrawerPriors
    drawer_slide: SlidePriors


class Material(Frozen):
    """A material that a cube can be made of, with the ranges of its physical values. Density is in kg/m³."""

    words: str
    """The material's name in the text that an agent reads."""
    density: PositiveRange
    friction: NonNegativeRange
    restitution: Annotated[tuple[Fraction, Fraction], AfterValidator(ordered)]
    roughness: Fraction = 0.5
    metallic: Fraction = 0.0


class CubeRanges(Frozen):
    """The ranges from which a cube is drawn. `classes` names its possible materials."""

    classes: Annotated[tuple[Name, ...], Field(min_length=1)]
    edge: PositiveRange
    x: Range
    y: Range
    yaw_deg: Range
    spawn_gap: Number
    max_restitution: Fraction
    colors: Colors


class Gates(Frozen):
    """The limits that a drawn cube must meet, or else another is drawn."""

    attempts: Attempts
    mass: PositiveRange
    topple_margin: NonNegative
    edge_margin: NonNegative
    spacing: Positive


class Fixed(Frozen):
    """The contact properties that are the same for every seed."""

    floor: ContactMaterial
    drawer: ContactMaterial
    table_restitution: Fraction


class Table(Frozen):
    top: Size
    height: Positive
    """The height of the table's upper face."""
    leg: Positive
    leg_inset: NonNegative

    @model_validator(mode="after")
    def _legs_fit(self) -> Self:
        if self.height <= self.top[2] or 2 * (self.leg + self.leg_inset) >= min(self.top[:2]):
            raise ValueError("the top and the height leave no room for four legs")
        return self


class Drawer(Frozen):
    size: Size
    center: Vec3
    """The position of the closed drawer's centre, in the world frame."""
    travel: Positive
    handle: Size


class PushTiming(Frozen):
    approach: Timing
    pre_push: Timing
    push: Timing
    """The timing of all the pushing waypoints together."""
    hold_s: Duration


class Push(Frozen):
    """The settings of the scripted push, and the limits on its plan."""

    direction_deg: Number
    standoff: Positive
    length: Positive
    approach_height: Positive
    waypoints: Annotated[int, Field(strict=True, ge=1, le=100)]
    timing: PushTiming
    ik: IkSettings
    max_joint_step_rad: Positive

    @model_validator(mode="after")
    def _reaches_the_cube(self) -> Self:
        if self.length <= self.standoff:
            raise ValueError("the length must be above the standoff, or the cube is never reached")
        return self


class Wall(Frozen):
    distance: Positive
    """The distance from the origin to the wall's inner face."""
    length: Positive
    thickness: Positive
    height: Positive


class Prop(Frozen):
    """A piece of decoration, with the ranges of its size along x, y and z."""

    kind: Literal["cabinet", "bin", "plant", "boxes"]
    size: tuple[PositiveRange, PositiveRange, PositiveRange]
    colors: Colors


class LightRanges(Frozen):
    dome: NonNegativeRange
    key: NonNegativeRange
    key_azimuth_deg: Range
    key_elevation_deg: Range
    key_angle_deg: Positive
    exposure: Number


class Room(Frozen):
    """The ranges of the walls, floor, props and lights, and the gaps that a prop must keep."""

    wall: Wall
    wall_colors: Colors
    floors: Annotated[tuple[Appearance, ...], Field(min_length=1)]
    props: dict[Name, Prop | None]
    radius: NonNegativeRange
    attempts: Attempts
    table_gap: NonNegative
    robot_gap: NonNegative
    prop_gap: NonNegative
    seen_fraction: Fraction
    lights: LightRanges
