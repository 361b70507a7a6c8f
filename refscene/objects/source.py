"""The config of an asset file: where it is, and how to read it."""

from typing import Annotated, Literal

from pydantic import Field, PlainSerializer

from refscene.scene.growth import FOR_HASH
from refscene.scene.values import Frozen, Positive, Sha256

AssetPath = Annotated[
    str, Field(min_length=1), PlainSerializer(lambda path, info: "" if info.context == FOR_HASH else path, str)
]
"""The type of a config field that names an asset's file. A scene's id depends on its `sha256`, and not on the path."""


class Reading(Frozen):
    """How an asset file is read. Every config that names such a file has these keys."""

    scale: Positive = 1.0
    """The factor on all the file's lengths, such as 0.001 for a file in millimetres."""
    up: Literal["y", "z"] | None = None
    """The file's axis that points up. By default it is y for glTF, the stage's own for USD, and z for the rest."""
    max_triangles: Annotated[int, Field(strict=True, ge=4, le=2_000_000)] = 200_000
    """The most triangles that the file may show."""
    max_pieces: Annotated[int, Field(strict=True, ge=1, le=90)] = 24
    """The most convex pieces that one concave mesh is cut into for collisions."""
    sha256: Sha256 | None = None
    """The hash of the shapes, looks and joints that are read from the file. A run records it."""
