"""Hold a submitted USD to its own folder, before USD composes it."""

import os
import re
from pathlib import Path

from pxr import Sdf, UsdUtils

from refscene.errors import AnswerError
from refscene.scoring.answers import USD

MOST_BYTES = 256 << 20
_NOT_A_PLAIN_PATH = re.compile(r"^[/~]|[:\[\]`$\\]")
"""Absolute paths, addresses, packages and expressions."""


def require_confined(usd: Path) -> None:
    """Each layer is read alone, with all its variants, and only once its path is known to be inside."""
    folder = usd.parent
    seen, pending, size = {usd}, [usd], 0
    while pending:
        path = pending.pop()
        if (size := size + path.stat().st_size) > MOST_BYTES:
            raise AnswerError(f"its layers are larger than {MOST_BYTES >> 20} MB.")
        layer = Sdf.Layer.OpenAsAnonymous(str(path))
        if not layer:
            raise AnswerError(f"{path.name} is not readable USD.")
        layers = set(filter(None, layer.GetCompositionAssetDependencies()))
        for name in sorted(layers):
            target = _inside(folder, path, name)
            if target.suffix not in USD or not target.is_file():  # USD would go on to search for it elsewhere
                raise AnswerError(f"{path.name} refers to {name}, which is not a USD file in its folder.")
            if target not in seen:
                seen.add(target)
                pending.append(target)
        for names in UsdUtils.ExtractExternalReferences(str(path)):
            for name in names:
                _inside(folder, path, name)


def _inside(folder: Path, layer: Path, name: str) -> Path:
    target = Path(os.path.normpath(layer.parent / name))
    if _NOT_A_PLAIN_PATH.search(name) or not target.is_relative_to(folder) or Path(os.path.realpath(target)) != target:
        raise AnswerError(f"{layer.name} refers to {name}, which is a link or lies outside its folder.")
    return target
