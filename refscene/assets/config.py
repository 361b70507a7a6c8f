"""An entry of the `assets` config key."""

from typing import Annotated

from pydantic import Field

from refscene.scene.values import Frozen, Number, Positive, Sha256, Vec3


class Asset(Frozen):
    """One piece of background furniture: where its files come from, and where it stands."""

    source: Annotated[str, Field(min_length=1)]
    """The path of a USD file or of a package's folder, or the http(s) address of a package's folder."""
    usd: str | None = None
    """The path of the root layer in the package. It is needed only if the package has no single root layer."""
    sha256: Sha256 | None = None
    """The hash that the package's files must have together. A run records it."""
    credit: str | None = None
    position: Vec3 | None = None
    """The position of the middle of the asset's underside. By default it replaces the decoration that has its name."""
    yaw_deg: Number = 0.0
    """The asset's turn about z, which is added to the yaw of any decoration that it replaces."""
    scale: Positive = 1.0
