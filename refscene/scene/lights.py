"""Lights, with the intensities of UsdLux."""

import math
from typing import Annotated, Literal

from pydantic import Field

from refscene.scene.values import Color, Direction, Frozen, NonNegative, Positive, Vec3, tidy


class _Light(Frozen):
    intensity: NonNegative
    exposure: Annotated[float, Field(strict=True, ge=-20, le=20)] = 0.0
    """In stops: each doubles the intensity."""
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


def shining_from(azimuth_deg: float, elevation_deg: float) -> Vec3:
    """The direction of a light that stands there in the sky. The azimuth runs from +x towards +y."""
    azimuth, elevation = math.radians(azimuth_deg), math.radians(elevation_deg)
    level = math.cos(elevation)
    return tidy([-level * math.cos(azimuth), -level * math.sin(azimuth), -math.sin(elevation)], 6)
