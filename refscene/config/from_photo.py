"""Turn a camera that was fitted to a photograph into config keys."""

from pathlib import Path
from typing import Any

from refscene.config.compose import load_config
from refscene.photo.landmarks import Match
from refscene.storage.hashing import hash_file


def config_for_match(match: Match, photo: Path | None) -> dict[str, Any]:
    """Return config keys that fit the default family to a photograph.

    The first camera becomes the photograph's, and keeps about as many pixels as it had.
    """
    config = load_config("engine=mujoco")
    (name, default), camera = next(iter(config.cameras.items())), match.camera
    scale = (default.width * default.height / (camera.width * camera.height)) ** 0.5
    size = {"width": round(camera.width * scale), "height": round(camera.height * scale)}
    pinned = photo and {"path": str(photo).replace("${", "\\${"), "sha256": hash_file(photo)}
    keys = {"camera": {name: camera.model_dump(mode="json") | size}, "family": config.family.matched_to(match)}
    return keys | ({"photo": pinned} if pinned else {})
