"""The two-arm family's ranges and dimensions, in metres, and the types of its limits. The arms face +x."""

from typing import Annotated, Literal

from pydantic import Field

from refscene.checks.arm import HomeLimits
from refscene.checks.bodies import SlipLimits
from refscene.checks.joints import MassLimits
from refscene.checks.layout import LayoutLimits
from refscene.families.family import Limits
from refscene.render.gates import NoiseLimits
from refscene.scene.values import Count, Duration, Frozen, NonNegative, Positive, PositiveRange, Range, Vec2

TaskName = Literal["pen_holder", "center_three", "instructed_pick", "align", "stack"]


class Table(Frozen):
    x: Range
    y: Range
    height: Positive
    thickness: Positive
    friction: NonNegative


class Drawn(Frozen):
    """The ranges of an object's θ, and of where it lies."""

    mass: PositiveRange
    contact_friction: PositiveRange
    x: Range
    y: Range
    yaw_deg: Range


class Cubes(Drawn):
    edge: PositiveRange
    spacing: Positive
    """The least distance between two cubes' centres."""


class Pens(Drawn):
    length: Positive
    thickness: Positive
    spacing: Positive
    """The least distance between two pens' centres, along x."""


class Holder(Drawn):
    width: Positive
    height: Positive
    wall: Positive
    floor: Positive


class Marks(Frozen):
    """The mat and the line that are painted on the table as targets."""

    center: Vec2
    mat: tuple[Positive, Positive]
    line_length: Positive
    clear: Positive
    """The least distance from a cube's centre to the mat, or to where the mat would be."""


class Rests(Frozen):
    error_m: Positive
    tilt_deg: Positive


class Lifts(Frozen):
    height_m: Positive
    error_m: Positive
    others_m: Positive


class BimanualLimits(Limits):
    """The limits of the two-arm family's checks, by the check's id, and of its view gates."""

    settle_s: Duration
    B2: Rests
    B3: HomeLimits
    B4: MassLimits
    B5: SlipLimits
    B6: Annotated[float, Field(strict=True, gt=0)]
    B7: Lifts
    layout: LayoutLimits = LayoutLimits()
    noise: NoiseLimits
    landmark_px: Positive
    least_px: Count
