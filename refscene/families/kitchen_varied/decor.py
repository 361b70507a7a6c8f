"""Draw what is only seen: finishes, walls, the furniture along them, and light."""

from typing import Any

import numpy as np

from refscene.families.kitchen.config import Cabinet
from refscene.families.kitchen_varied.config import Lighting, Palette, Surroundings
from refscene.scene.lights import DistantLight, DomeLight, Light, RectLight, shining_from
from refscene.scene.schema import Appearance
from refscene.scene.theta import pick, uniform
from refscene.scene.values import tidy

Random = np.random.Generator
_WALL_M, _SPLASHBACK_M = 0.1, 0.008
_APPLIANCE_M = {"dishwasher": 0.6, "fridge": 0.75}
_FRIDGE_HEIGHT_M = 1.85
_WALL_UNIT_M = {"depth": 0.33, "height": 0.7}
_OPEN_END_M = 3.5
"""How far the side walls run in front of the island."""


def draw_finishes(random: Random, palette: Palette) -> dict[str, Appearance]:
    """Draw an appearance for each kind of surface, with its brightness and its texture's variant."""

    def finish(options: tuple[Appearance, ...]) -> Appearance:
        look, shade = pick(random, options), uniform(random, (1 - palette.tint, 1 + palette.tint))
        variant = int(random.integers(palette.texture_variants))
        texture = look.texture and look.texture.model_copy(update={"variant": variant})
        return look.model_copy(
            update={"color": tidy(np.multiply(look.color, shade).clip(0, 0.9), 4), "texture": texture}
        )

    looks = {name: finish(getattr(palette, name)) for name in ("cabinet", "countertop", "wall", "splashback", "metal")}
    floor, other = finish(palette.floor), finish(palette.cabinet)
    return looks | {"tile": floor, "units": looks["cabinet"] if random.random() < palette.same_units else other}


def draw_room(random: Random, ranges: Surroundings, island: Cabinet) -> dict[str, dict[str, Any]]:
    """Draw a kitchen's `walls` and `background`: three walls, with units and appliances along the back one."""
    back = -island.depth - uniform(random, ranges.aisle) - ranges.unit_depth
    left, right = -uniform(random, ranges.side_wall), uniform(random, ranges.side_wall)
    unit_width, cupboards_z = uniform(random, ranges.unit_width), uniform(random, ranges.wall_units_z)
    height, along = (0.0, ranges.wall_height), (back, _OPEN_END_M)
    walls = {
        "back": _panel((back - _WALL_M, back), (left - _WALL_M, right + _WALL_M), height, "wall"),
        "left": _panel(along, (left - _WALL_M, left), height, "wall"),
        "right": _panel(along, (right, right + _WALL_M), height, "wall"),
        "splashback": _panel((back, back + _SPLASHBACK_M), (left, right), (island.height, cupboards_z), "splashback"),
    }
    kinds = random.permutation(["base_units"] * 3 + list(_APPLIANCE_M)).tolist()
    stretch = (right - left - sum(_APPLIANCE_M.values())) / 3
    background, y = {}, left

    def piece(kind: str, width: float, z: float, depth: float, height: float) -> dict[str, Any]:
        units = 1 if kind in _APPLIANCE_M else max(1, round(width / unit_width))
        position = tidy((back + _SPLASHBACK_M + depth / 2, y + width / 2, z), 6)
        sizes = {"width": round(width, 6), "depth": depth, "height": height}
        return {"kind": kind, "position": position, "yaw_deg": 0.0, **sizes, "units": units, "finish": "units"}

    for index, kind in enumerate(kinds):
        width, tall = _APPLIANCE_M.get(kind, stretch), kind == "fridge"
        background[f"{kind}_{index}"] = piece(
            kind, width, 0, ranges.unit_depth, _FRIDGE_HEIGHT_M if tall else island.height
        )
        if random.random() < ranges.wall_units and not tall:
            background[f"wall_units_{index}"] = piece("wall_units", width, cupboards_z, **_WALL_UNIT_M)
        y += width
    return {"walls": walls, "background": background}


def _panel(x: Any, y: Any, z: Any, appearance: str) -> dict[str, Any]:
    return {"x": tidy(x, 6), "y": tidy(y, 6), "z": tidy(z, 6), "appearance": appearance}


def draw_lights(random: Random, ranges: Lighting, fixed: dict[str, Light]) -> dict[str, Light]:
    """Draw a dome light and a key light, and the intensity and colour of the rect lights in `fixed`, which stay put."""
    dome, key, fill, azimuth, elevation, angle = (
        uniform(random, bounds) for name, bounds in ranges if name != "colors"
    )
    direction, (sky, lamp) = shining_from(azimuth, elevation), (pick(random, ranges.colors) for _ in range(2))
    return {
        "dome": DomeLight(intensity=dome),
        "key": DistantLight(intensity=key, color=sky, direction=direction, angle_deg=angle),
        **{
            name: light.model_copy(update={"intensity": fill, "color": lamp})
            for name, light in fixed.items()
            if isinstance(light, RectLight)
        },
    }
