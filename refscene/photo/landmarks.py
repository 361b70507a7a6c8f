"""Landmarks in a photograph of a cabinet on a tiled floor, and the result of a fit to them.

The cabinet's front is the plane x = 0 and faces +x. As one faces it, left is -y.
"""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationError

from refscene.errors import InputError
from refscene.scene.camera import Camera
from refscene.scene.problems import explain
from refscene.scene.stored import Stored
from refscene.scene.values import Frozen, Vec2
from refscene.storage import documents

Pixel = tuple[float, float]
"""A position in the image, in pixels from its left and top edges."""
Side = Annotated[int, Field(ge=32, le=20_000)]
Corner = Literal[
    "front_left_bottom", "front_left_top", "front_left_counter",
    "front_right_bottom", "front_right_top", "front_right_counter",
    "back_left_bottom", "back_left_top", "back_left_counter",
    "back_right_bottom", "back_right_top", "back_right_counter",
]  # fmt: skip


class Assumed(Frozen):
    """The cabinet's assumed dimensions, in metres. The height sets the scale, which a photograph cannot give."""

    height: Annotated[float, Field(gt=0, le=10)] = 0.86
    countertop: Annotated[float, Field(ge=0, le=1)] = 0.04
    overhang: Annotated[float, Field(ge=0, le=1)] = 0.025


class GroutLine(Frozen):
    """A segment that is marked along one of the lines between the floor's tiles."""

    along: Literal["x", "y"]
    number: Annotated[int, Field(ge=-100, le=100)]
    """The line's number, counted from any one line: towards +y for lines along x, and towards +x for lines along y."""
    ends: tuple[Pixel, Pixel]


class Landmarks(Frozen):
    """The contents of a landmarks file: the points that are marked in a photograph of `width` by `height` pixels."""

    photo: str | None = None
    """The photograph's path, relative to the folder of the landmarks file."""
    width: Side
    height: Side
    cabinet: Assumed = Assumed()
    corners: dict[Corner, Pixel]
    grout: tuple[GroutLine, ...] = Field((), max_length=200)
    robot_base: Pixel | None = None

    @classmethod
    def read(cls, path: Path) -> "Landmarks":
        try:
            found = cls.model_validate(
                (documents.read_json if path.suffix.lower() == ".json" else documents.read_yaml)(path)
            )
        except ValidationError as error:
            raise InputError(f"{path}: {explain(error, '')}") from error
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        ends = (end for line in found.grout for end in line.ends)
        for u, v in (*found.corners.values(), *ends, *filter(None, [found.robot_base])):
            if not (0 <= u <= found.width and 0 <= v <= found.height):
                raise InputError(f"{path}: the pixel [{u:g}, {v:g}] lies outside {found.width} by {found.height}.")
        return found


class Match(Stored):
    """The contents of `fit.json`: the fitted camera, cabinet and tiles. Lengths are in metres."""

    camera: Camera
    cabinet: Assumed
    width: float
    depth: float
    tile_pitch: float
    tile_offset: Vec2
    robot_position: Vec2 | None
    corner_residuals_px: dict[str, float]
    grout_residuals_px: list[tuple[float, float]]
    noise_px: float
    """The standard deviation of a landmark's coordinate that the residuals suggest."""
    standard_errors: dict[str, float]
    """The standard error of each unknown, if every coordinate of a landmark has the noise `noise_px`."""
