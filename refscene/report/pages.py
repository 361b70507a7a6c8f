"""The templates and image embedding that all the HTML pages share."""

import base64
import io
from functools import cache
from pathlib import Path

import jinja2
from PIL import Image

from refscene.checks.record import show, show_limits
from refscene.errors import plural


@cache
def templates() -> jinja2.Environment:
    """Return the Jinja environment that loads this package's templates."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("refscene.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"show": show, "limits": show_limits, "plural": plural}
    return environment


def thumbnail(path: Path, most_px: int) -> bytes:
    """Shrink an image to at most `most_px` on each side, and encode it as a JPEG."""
    with Image.open(path) as image:
        image.thumbnail((most_px, most_px), Image.Resampling.LANCZOS)
        image.convert("RGB").save(encoded := io.BytesIO(), "jpeg", quality=88)
    return encoded.getvalue()


def data_uri(path: Path, most_px: int) -> str:
    """Encode a thumbnail of an image as a data URI, so that a page is complete wherever it is sent."""
    return "data:image/jpeg;base64," + base64.b64encode(thumbnail(path, most_px)).decode()
