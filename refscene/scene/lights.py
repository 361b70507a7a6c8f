"""Lights, with the intensities of UsdLux."""

import math
from typing import Annotated, Literal

from pydantic import Field

from refscene.scene.values import Color, Direction, Frozen, NonNegative, Positive, Vec3, tidy


class _Light(Frozen):
    intensity: NonNegative
    """The light's intensity, in the units of UsdLux."""
    exposure: Annotated[float, Field(strict=True, ge=-20, le=20)] = 0.0
    """The exposure in stops. Each stop doubles the intensity."""
    color: Color = (1.0, 1.0, 1.0)
    """The light's colour, as linear RGB."""


class DomeLight(_Light):
    """A uniform light from the whole sky."""

    kind: Literal["dome"] = "dome"


class DistantLight(_Light):
    """A light from far away, such as the sun."""

    kind: Literal["distant"] = "distant"
    direction: Direction
    """The direction in which the light travels, in the world frame."""
    angle_deg: Annotated[float, Field(strict=True, ge=0.1, le=90)]
    """The angular diameter of the light's disc. A larger one gives softer shadows."""


class RectLight(_Light):
    """A rectangular area light, such as a ceiling panel."""

    kind: Literal["rect"] = "rect"
    position: Vec3
    """The rectangle's centre in the world frame, in metres."""
    size: tuple[Positive, Positive]
    """The rectangle's width and height, in metres."""
    direction: Direction = (0.0, 0.0, -1.0)
    """The direction in which the rectangle faces, in the world frame."""


Light = Annotated[DomeLight | DistantLight | RectLight, Field(discriminator="kind")]
"""A light, written as a mapping whose `kind` is `dome`, `distant` or `rect`.

Every kind takes an `intensity` in the units of UsdLux, and optionally an `exposure` in stops and a linear RGB `color`.
A `dome` shines from the whole sky. A `distant` light also takes the `direction` in which it travels and its angular
diameter `angle_deg`. A `rect` takes its `position` and `size` in metres, and optionally a `direction` other than down.

Examples:
    ```yaml
    lights:
      sky: {kind: dome, intensity: 500.0}
      sun: {kind: distant, intensity: 2000.0, angle_deg: 12.0, direction: [-0.6, 0.35, -0.7]}
    ```
"""


def shining_from(azimuth_deg: float, elevation_deg: float) -> Vec3:
    """Return the direction in which light travels from a place in the sky. The azimuth runs from +x towards +y."""
    azimuth, elevation = math.radians(azimuth_deg), math.radians(elevation_deg)
    level = math.cos(elevation)
    return tidy([-level * math.cos(azimuth), -level * math.sin(azimuth), -math.sin(elevation)], 6)
