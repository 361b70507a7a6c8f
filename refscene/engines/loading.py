"""Load a scene that is only in memory, such as a solver's trial. It goes through a USD file, as every scene does."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from refscene.engines.protocol import Engine, Simulation
from refscene.scene.schema import Scene


@contextmanager
def loaded(engine: Engine, scene: Scene) -> Iterator[Simulation]:
    """Yield a fresh simulation of a scene without its robots."""
    from refscene.usd.write import write_physics

    with tempfile.TemporaryDirectory() as folder, np.errstate(all="ignore"):
        write_physics(scene, usd := Path(folder, "model.usda"))
        with closing(engine.load(usd)) as simulation:
            yield simulation
