"""The config of an asset file: where it is, and how to read it."""

from typing import Annotated, Literal, Self

from pydantic import Field, PlainSerializer

from refscene.errors import ConfigError, InputError
from refscene.scene.growth import FOR_HASH
from refscene.scene.values import Frozen, Positive, Sha256
from refscene.storage.files import user_path

AssetPath = Annotated[
    str, Field(min_length=1), PlainSerializer(lambda path, info: "" if info.context == FOR_HASH else path, str)
]
"""The type of a config field that names an asset's file. A scene's id depends on its `sha256`, and not on the path."""


class Reading(Frozen):
    """How an asset file is read. A declared body and the specimen family both have these keys."""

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

    def pinned(self, field: str, key: str) -> Self:
        """Return a copy with the absolute path and the hash of the file that `field` names. `key` is its config key.

        A config that has its hash already is left as it is, so a stored run opens without the file.
        """
        path = user_path(getattr(self, field)).resolve()
        if self.sha256:
            return self.model_copy(update={field: str(path)})
        from refscene.objects.asset import read_asset

        try:
            return self.model_copy(update={field: str(path), "sha256": read_asset(path, self, key).sha256})
        except InputError as error:
            raise ConfigError(f"{key}.{field}: {error}") from error
