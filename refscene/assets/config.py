"""An entry of the `assets` config key."""

from typing import Annotated

from pydantic import Field

from refscene.scene.values import Frozen, Number, Positive, Sha256, Vec3


class Asset(Frozen):
    source: Annotated[str, Field(min_length=1)]
    """A USD file, a package's folder, or the http(s) address of one."""
    usd: str | None = None
    """The package's root layer, if it does not say so itself."""
    sha256: Sha256 | None = None
    """Of the package's files together. A run records it."""
    credit: str | None = None
    position: Vec3 | None = None
    """Of the middle of its underside. By default it takes the place of the decoration that has its name."""
    yaw_deg: Number = 0.0
    """Added to the yaw of what it replaces."""
    scale: Positive = 1.0
