"""The ranges of what varies from kitchen to kitchen. Lengths are in metres."""

from typing import Annotated

from pydantic import Field

from refscene.scene.schema import Appearance
from refscene.scene.values import Color, Fraction, Frozen, NonNegative, NonNegativeRange, Positive, PositiveRange, Range

Finishes = Annotated[tuple[Appearance, ...], Field(min_length=1)]


class Sizes(Frozen):
    """The ranges of the dimensions. A drawn value replaces the kitchen's key of the same name."""

    island: dict[str, Range]
    drawer: dict[str, Range]
    handle: dict[str, Range]
    box_below_opening: PositiveRange
    """How much lower the drawer's box is than its opening."""


class Stances(Frozen):
    """The ranges of the position and the yaw of the robot's base."""

    x: Range
    y: Range
    yaw_deg: Range


class Palette(Frozen):
    """The finishes from which each surface's appearance is drawn."""

    cabinet: Finishes
    countertop: Finishes
    floor: Finishes
    wall: Finishes
    splashback: Finishes
    metal: Finishes
    same_units: Fraction
    """The chance that the units along the walls have the island's finish."""
    tint: Fraction
    """How far, relatively, a finish's brightness may stray."""
    texture_variants: Annotated[int, Field(strict=True, ge=1)]


class Surroundings(Frozen):
    """The ranges of the walls, and of the furniture along the back wall."""

    aisle: PositiveRange
    """The distance from the island to the units behind it."""
    side_wall: PositiveRange
    """The distance from the island's centre to each side wall."""
    wall_height: Positive
    unit_width: PositiveRange
    unit_depth: Positive
    wall_units_z: PositiveRange
    wall_units: Fraction
    """The chance that a stretch of base units has cupboards above it."""


class Lighting(Frozen):
    """The ranges of the lights' intensities, direction and colours. The fields are drawn in this order."""

    dome: NonNegativeRange
    key: NonNegativeRange
    fill: NonNegativeRange
    key_azimuth_deg: Range
    key_elevation_deg: Range
    key_angle_deg: PositiveRange
    colors: Annotated[tuple[Color, ...], Field(min_length=1)]


class Framing(Frozen):
    """The ranges from which the cameras are placed."""

    swing_deg: NonNegative
    """How far a camera may move round the scene from its bearing in the rig."""
    elevation_deg: Range
    margin: PositiveRange
    """The frame's size over the size of the island and the robot in it."""
    handle_seen: Fraction
    """The least fraction of the handle that the arm must leave in each camera's sight."""


class Variation(Frozen):
    """The `family.vary` config key: all that is drawn for a seed besides θ."""

    attempts: Annotated[int, Field(strict=True, ge=1, le=1000)]
    sizes: Sizes
    robot: Stances
    palette: Palette
    surroundings: Surroundings
    lighting: Lighting
    framing: Framing
