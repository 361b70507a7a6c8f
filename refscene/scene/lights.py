"""Lights, with the intensities of UsdLux."""

from typing import Annotated, Literal

from pydantic import Field

from refscene.scene.values import Color, Direction, Frozen, NonNegative, Positive, Vec3


class _Light(Frozen):
    intensity: NonNegative
    color: Color = (1.0, 1.0, 1.0)


class DomeLight(_Light):
    kind: Literal["dome"] = "dome"


class DistantLight(_Light):
    kind: Literal["distant"] = "distant"
    direction: Direction
    """The way that the light travels."""
    angle_deg: Annotated[float, Field(strict=True, ge=0.1, le=90)]
    """The angular diameter of its disc."""


class RectLight(_Light):
    kind: Literal["rect"] = "rect"
    position: Vec3
    size: tuple[Positive, Positive]
    direction: Direction = (0.0, 0.0, -1.0)


Light = Annotated[DomeLight | DistantLight | RectLight, Field(discriminator="kind")]
