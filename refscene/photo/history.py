"""The history of comparisons between renders and one photograph, each kept with its overlay."""

from pathlib import Path

from filelock import FileLock
from PIL import Image

from refscene.scene.stored import Stored
from refscene.storage.files import scratch_folder

_RECORD = "comparison.json"


class Iteration(Stored):
    """One comparison of a run's view with the photograph. `chamfer_px` is the mean of the two one-way distances."""

    run: str
    config_sha256: str
    view: str
    photo_sha256: str
    chamfer_px: float
    photo_to_view_px: float
    view_to_photo_px: float


def add_iteration(folder: Path, iteration: Iteration, overlay: Image.Image) -> tuple[Path, dict[int, Iteration]]:
    """Store a comparison under the next free number. Return its folder, and every comparison so far by number."""
    with scratch_folder(folder) as scratch, FileLock(folder / ".lock"):
        iteration.write(scratch / "new" / _RECORD)
        overlay.save(scratch / "new/overlay.png")
        numbers = sorted(int(path.name[5:]) for path in folder.glob("iter_*") if path.name[5:].isdecimal())
        numbers.append(max(numbers, default=0) + 1)
        newest = (scratch / "new").rename(folder / f"iter_{numbers[-1]:02}")
    history = {n: Iteration.read(file) for n in numbers if (file := folder / f"iter_{n:02}" / _RECORD).exists()}
    return newest, history
