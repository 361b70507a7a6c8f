"""A scene's lights as episode frames take them: an ambient colour, and lamps that each shine from one point."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from refscene.scene.pose import transform
from refscene.scene.values import Array
from refscene.usd.read_visuals import SavedLight

LIT_PLACE = np.array([0.0, 0.0, 0.5])
"""The point whose light sets the exposure."""
_DISTANT_M = 100.0
_MEAN_IRRADIANCE = 0.5
_BOUNCE = 0.15
"""The share of the lamps' light that comes back from the room, and is added to the ambient colour."""


class Lamp(NamedTuple):
    """A rectangular or distant light. A distant one stands 100 m away."""

    to_world: Array
    """The lamp-to-world matrix. The lamp shines along its own -z axis."""
    strength: Array
    """The RGB radiance of a white surface that faces the lamp, 1 m in front of it."""
    radius_m: float
    """The radius of a disc as large as the lamp, which decides how soft its shadows and highlights are."""

    def seen_from(self, place: Array) -> tuple[Array, Array]:
        """Return the direction from a place to the lamp, and the RGB radiance of a white surface that faces it."""
        offset = self.to_world[:3, 3] - place
        distance = max(float(np.linalg.norm(offset)), 0.1)
        return offset / distance, self.strength * max(offset @ self.to_world[:3, 2], 0) / distance**3


class Lighting(NamedTuple):
    """The lights of a scene."""

    ambient: Array
    """The RGB radiance of a white surface that faces up, and that no lamp reaches."""
    lamps: tuple[Lamp, ...]

    @classmethod
    def of(cls, lights: Mapping[str, SavedLight], exposure: float | None = None) -> "Lighting":
        """Convert a saved scene's lights. With no `exposure`, they are scaled as `exposure_for` finds."""
        scale = exposure_for(lights) if exposure is None else exposure
        ambient, lamps = np.zeros(3), []
        for light in lights.values():
            color = np.multiply(light.color, light.intensity * scale)
            if light.kind == "dome":
                ambient += color
            elif light.kind == "rect" and light.intensity:
                area = math.prod(light.size)
                lamps.append(Lamp(light.to_world, color * area / math.pi, math.sqrt(area / math.pi)))
            elif light.intensity:
                place = transform(LIT_PLACE, light.to_world[:3, :3]) @ transform((0, 0, _DISTANT_M))
                radius_m = _DISTANT_M * math.tan(math.radians(light.size[0] / 2))
                lamps.append(Lamp(place, color * _DISTANT_M**2 / math.pi, radius_m))
        return cls(ambient + _BOUNCE * sum(lamp.seen_from(LIT_PLACE)[1] for lamp in lamps), tuple(lamps))


def exposure_for(lights: Mapping[str, SavedLight]) -> float:
    """Return the factor on the lights' intensities that makes a scene as bright as any other."""
    ambient, lamps = Lighting.of(lights, 1.0)
    mean = (ambient + sum(lamp.seen_from(LIT_PLACE)[1] for lamp in lamps) / 2).mean()
    return _MEAN_IRRADIANCE / max(float(mean), 1e-6)
