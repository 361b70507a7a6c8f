"""Check that an untrusted USD file refers to nothing outside its own folder, before USD composes it."""

import os
import re
from pathlib import Path

from refscene.errors import StageError

LAYERS = (".usd", ".usda", ".usdc")
_NOT_A_PLAIN_PATH = re.compile(r"^[/~]|[:\[\]`$\\]")
"""A pattern that finds absolute paths, URLs, paths into packages, and expressions."""


def confined_files(usd: Path, folder: Path, most_bytes: int, *, shaders_anywhere: bool = False) -> set[Path]:
    """Return a USD file's layers and the other files that they name, whether or not those others exist.

    Each layer is read alone, with all its variants, and only once its path is known to be inside `folder`. A path that
    leads outside raises a `StageError`. With `shaders_anywhere`, an MDL shader whose path is not plain is skipped.
    """
    from pxr import Sdf, Tf, UsdUtils

    layers, others, pending, size = {usd}, set(), [usd], 0
    while pending:
        path = pending.pop()
        size += path.stat().st_size
        if size > most_bytes:
            raise StageError(f"The layers of {usd.name} are larger than {most_bytes >> 20} MB.")
        try:
            layer = Sdf.Layer.OpenAsAnonymous(str(path))
        except Tf.ErrorException as error:
            raise StageError(f"{path.name} is not readable USD: {str(error).strip()[:400]}") from error
        if not layer:
            raise StageError(f"{path.name} is not readable USD.")
        for name in sorted(filter(None, layer.GetCompositionAssetDependencies())):
            target = _inside(folder, path, name)
            if target.suffix not in LAYERS or not target.is_file():  # USD would go on to search for it elsewhere
                raise StageError(f"{path.name} refers to {name}, which is missing from its folder, or is no USD layer.")
            if target not in layers:
                layers.add(target)
                pending.append(target)
        for names in UsdUtils.ExtractExternalReferences(str(path)):
            unread = {name for name in names if name.endswith(".mdl") and _NOT_A_PLAIN_PATH.search(name)}
            others |= {_inside(folder, path, name) for name in set(names) - (unread if shaders_anywhere else set())}
    return layers | others


def _inside(folder: Path, layer: Path, name: str) -> Path:
    target = Path(os.path.normpath(layer.parent / name))
    if _NOT_A_PLAIN_PATH.search(name) or not target.is_relative_to(folder) or Path(os.path.realpath(target)) != target:
        raise StageError(f"{layer.name} refers to {name}, which is a link or lies outside its folder.")
    return target
