"""The priors and the dimensions of the five tasks, in metres. The arm faces +x, and pushes things towards +y."""

from typing import Annotated, Literal

from pydantic import Field

from refscene.scene.values import Frozen, Number, Positive, PositiveRange, Range, Size

TaskName = Literal["slide", "heaviest", "balance", "gentle_lift", "soft_close"]


class Slide(Frozen):
    """A puck that must be let go before a line, and stop in a band beyond it."""

    contact_friction: PositiveRange
    mass: Positive
    diameter: Positive
    height: Positive
    x: Range
    start_y: Range
    line_y: Number
    band_y: Range
    """The range from which the middle of the band is drawn."""
    band_depth: Positive


class SoftClose(Frozen):
    """A drawer that must be let go before it is nearly shut, and then coast shut without a slam."""

    mass: PositiveRange
    joint_damping: PositiveRange
    joint_friction: PositiveRange
    x: Range
    start_y: Range
    travel: Positive
    coast: PositiveRange
    """The range from which the last stretch is drawn, over which the robot may not touch the drawer."""
    shut: Positive
    """The gap below which the drawer is shut."""
    slam_m_s: Positive
    """The speed at that gap above which the drawer has slammed."""


class _Grasped(Frozen):
    mass: PositiveRange
    size: Size
    x: Range
    y: Range
    yaw_deg: Range


class Heaviest(_Grasped):
    """Four boxes that look alike, in a row from `y`, and a tray after them."""

    lead: Positive
    """The least mass by which the heaviest box exceeds the next, in kilograms."""
    spacing: Positive
    friction: Positive


class Balance(_Grasped):
    """A bar with hidden ballast, and a post to lay it on."""

    center_of_mass_x: Range
    friction: Positive
    post_y: Range
    post_width: Positive
    post_height: Positive


class GentleLift(_Grasped):
    """A fragile box. The logarithm of its mass is uniform."""

    contact_friction: PositiveRange
    crush: Annotated[Positive, Field(gt=1)]
    """The multiple of the least grip that holds the box, above which the box is crushed."""
    slip: Positive
    """How far the fingers may slide up the box."""
    rise: Positive
