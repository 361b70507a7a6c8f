"""Seeded differences between the looks of episodes: their lights, their textures and their cameras' mounts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from refscene.render.lighting import LIT_PLACE, Lighting, exposure_for
from refscene.render.settings import LookVariation
from refscene.scene.pose import transform
from refscene.scene.theta import Streams
from refscene.scene.values import Array
from refscene.usd.patterns import PATTERN_NAMES, pattern
from refscene.usd.read_looks import SavedLook, SavedTexture
from refscene.usd.read_visuals import SavedLight, SavedVisuals

_CONTRAST = (0.2, 0.6)
"""The range of a drawn pattern's contrast: how far its extremes are from the surface's colour, as a share of it."""


def mount_error(variation: LookVariation, episode: int, camera: str) -> Array:
    """Draw the 4 × 4 pose of a camera in an episode, in the frame that the camera would have with no variation."""
    random = _stream(variation, episode, f"camera {camera}")
    return transform(variation.camera_m * random.uniform(-1, 1, 3), _turn(random, variation.camera_deg))


def varied_lighting(variation: LookVariation, episode: int, lights: Mapping[str, SavedLight]) -> Lighting:
    """Draw an episode's lights. The exposure stays that of the saved lights, so a dimmer light gives a darker frame."""
    varied = {}
    for name, light in lights.items():
        random = _stream(variation, episode, f"light {name}")
        intensity = light.intensity * (1 + variation.light_intensity * random.uniform(-1, 1))
        color = light.color * (1 + variation.light_color * random.uniform(-1, 1, 3))
        swing = transform(LIT_PLACE, _turn(random, variation.light_deg)) @ transform(-LIT_PLACE)
        varied[name] = replace(light, intensity=intensity, color=tuple(color), to_world=swing @ light.to_world)
    return Lighting.of(varied, exposure_for(lights))


def varied_looks(variation: LookVariation, episode: int, visuals: SavedVisuals) -> list[SavedLook]:
    """Draw each surface's look in an episode. Static surfaces that look alike change alike, and no others change."""
    drawn: dict[SavedLook, SavedLook] = {}
    for surface in visuals.surfaces:
        if not surface.body and surface.look not in drawn:
            random, look = _stream(variation, episode, f"surface {surface.name}"), surface.look
            if random.random() < variation.textures:
                color = np.array(_mean_color(look.texture) if look.texture else look.color)
                contrast = random.uniform(*_CONTRAST) * random.choice((-1, 1))
                name = str(random.choice(PATTERN_NAMES))
                look = replace(look, texture=_Pattern(Path(name), "", tuple(contrast * color), tuple(color), False))
            drawn[surface.look] = look
    return [surface.look if surface.body else drawn[surface.look] for surface in visuals.surfaces]


def _stream(variation: LookVariation, episode: int, subject: str) -> np.random.Generator:
    return Streams(variation.stream).named(f"look of {subject} in episode {episode}")


def _turn(random: np.random.Generator, most_deg: float) -> Array:
    """Draw a rotation about any axis, by up to `most_deg`."""
    axis = random.standard_normal(3)
    return Rotation.from_rotvec(axis / np.linalg.norm(axis) * random.uniform(0, most_deg), degrees=True).as_matrix()


@dataclass(frozen=True)
class _Pattern(SavedTexture):
    """A procedural texture that is in no file, and whose mean colour is `bias`. `file` holds the pattern's name."""

    def colors(self) -> Array:
        return (_centered(self.file.name) * np.array(self.scale, "f") + np.array(self.bias, "f")).clip(0, 1)


@cache
def _centered(name: str) -> Array:
    """Return a pattern, 256 texels wide, with a mean of 0 and no value beyond 1 either way."""
    values = pattern(name, 0).reshape(256, 4, 256, 4).mean(axis=(1, 3), dtype=np.float32)[..., None]
    values -= values.mean()
    return values / np.abs(values).max()


@cache
def _mean_color(texture: SavedTexture) -> tuple[float, ...]:
    return tuple(texture.colors().mean(axis=(0, 1), dtype=float))
