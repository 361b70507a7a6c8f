"""The specimen family, which declares a table and one object from a file."""

from pathlib import Path
from typing import Self

import numpy as np

from refscene.families.declared import Declared
from refscene.families.declared.config import BodySpec, Drawn, Names
from refscene.objects.asset import pinned
from refscene.objects.kinds import KindName
from refscene.objects.source import AssetPath, Reading


class Specimen(Declared, Reading):
    """One asset on a table, with θ drawn for its bodies and joints. The fields are the keys of its config."""

    asset: AssetPath | None
    """An OBJ, STL, GLB, USD, URDF or MJCF file."""
    example: KindName
    """The generated object that is shown when there is no asset."""
    material: Names
    """The key of `materials` whose ranges θ is drawn from. By default they are wide."""
    words: str | None
    """How the text speaks of the asset, such as "a teapot"."""
    yaw_deg: Drawn

    def prepared(self, cache: Path) -> Self:
        return super(Specimen, pinned(self, "asset", "family") if self.asset else self).prepared(cache)

    def declare(self, random: np.random.Generator) -> dict[str, BodySpec]:
        reading = {key: getattr(self, key) for key in Reading.model_fields}
        source = {"file": self.asset, **reading} if self.asset else {"generate": self.example}
        place = {"on": "table", "yaw_deg": self.yaw_deg, "material": self.material, "words": self.words}
        table = BodySpec(generate="table", fixed=True, framed=False)
        return {"table": table, "specimen": BodySpec.model_validate(source | place)} | super().declare(random)
