"""Open a photograph, draw a fit over it, and measure how far its edges are from a view's."""

from itertools import combinations
from pathlib import Path
from typing import get_args

import numpy as np
from PIL import Image, ImageDraw, ImageOps
from scipy import ndimage

from refscene.errors import InputError
from refscene.photo.fit import corner_point
from refscene.photo.landmarks import Corner, Landmarks, Match
from refscene.scene.values import Array

_FITTED, _MARKED, _BOTH = (0, 220, 255), (255, 60, 160), (255, 255, 255)
_EDGE_ROWS = 600
"""The image height at whose scale edges are found. The blur grows in proportion for a taller photograph."""
_SIGMA_PX, _WEAK, _STRONG = 1.5, 1.5, 4.0
"""The Canny edge detector's blur, and its two thresholds in grey levels per pixel."""
_TILES_M = 6.0


def open_photo(path: Path) -> Image.Image:
    """Open a photograph as RGB, turned upright as its EXIF orientation says."""
    try:
        with Image.open(path) as image:
            return (ImageOps.exif_transpose(image) or image).convert("RGB")
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} cannot be read as a picture: {error}.") from error


def fit_overlay(photo: Image.Image, landmarks: Landmarks, match: Match) -> Image.Image:
    """Draw the fitted cabinet and tiles in cyan, and the landmarks in pink, over a copy of the photograph."""
    picture, scale = photo.copy(), landmarks.height / match.camera.height
    pen, thin = ImageDraw.Draw(picture), max(1, round(landmarks.height / _EDGE_ROWS))

    def line(start: Array, end: Array, width: int) -> None:
        pixels = scale * match.camera.project(np.linspace(start, end, 200))
        pen.line(pixels[(np.abs(pixels) < 3 * max(photo.size)).all(axis=1)].ravel().tolist(), _FITTED, width)

    count = min(int(_TILES_M / match.tile_pitch), 100)
    for axis in (0, 1):
        for place in match.tile_offset[axis] + match.tile_pitch * np.arange(-count, count):
            start, end = (np.append(np.roll((place, far), axis), 0) for far in (-_TILES_M, _TILES_M))
            line(start, end, thin)
    points = {name: np.array(corner_point(name, match.width, match.depth, match.cabinet)) for name in get_args(Corner)}
    for first, second in combinations(points, 2):
        differing = {
            frozenset(pair) for pair in zip(first.split("_"), second.split("_"), strict=True) if pair[0] != pair[1]
        }
        if len(differing) == 1 and not any("counter" in pair for pair in differing):
            line(points[first], points[second], 2 * thin)
    for segment in landmarks.grout:
        pen.line(segment.ends, _MARKED, 3 * thin)
    for pixel in (*landmarks.corners.values(), *filter(None, [landmarks.robot_base])):
        pen.circle(pixel, 5 * thin, outline=_MARKED, width=2 * thin)
    return picture


def edges(picture: Image.Image) -> Array:
    """Return a boolean image of a picture's edges, found with the Canny edge detector."""
    grey, zoom = np.asarray(picture.convert("L"), dtype=np.float32), max(1.0, picture.height / _EDGE_ROWS)
    slope = zoom * np.array([ndimage.gaussian_filter(grey, _SIGMA_PX * zoom, order) for order in ((1, 0), (0, 1))])
    strength, places = np.hypot(*slope), np.indices(grey.shape, dtype=np.float32)
    ahead, behind = (
        ndimage.map_coordinates(strength, places + sign * slope / strength.clip(1e-6), order=1, mode="nearest")
        for sign in (1, -1)
    )
    ridge = (strength >= ahead) & (strength > behind) & (strength > _WEAK)
    return ndimage.binary_propagation(ridge & (strength > _STRONG), np.ones((3, 3)), ridge)


def chamfer(photo: Image.Image, view: Image.Image) -> tuple[float, float, Image.Image]:
    """Return the mean distance from the photograph's edges to the view's, the same the other way, and an overlay.

    Both distances are in the photograph's pixels.
    """
    if abs(photo.width / photo.height / (view.width / view.height) - 1) > 0.01:
        raise InputError(
            f"The photograph is {photo.width} by {photo.height}, and the view {view.width} by {view.height}: another "
            "shape. Choose another --camera, or make one with refscene fit-camera."
        )
    view = view.resize(photo.size, Image.Resampling.LANCZOS)
    photographed, rendered = edges(photo), edges(view)
    if not (photographed.any() and rendered.any()):
        raise InputError(f"The {'view' if photographed.any() else 'photograph'} has no edges to compare.")
    overlay = np.array(Image.blend(photo, view, 0.5)) // 2
    overlay[photographed], overlay[rendered], overlay[photographed & rendered] = _MARKED, _FITTED, _BOTH
    to_view, to_photo = (
        float(ndimage.distance_transform_edt(~b)[a].mean())
        for a, b in ((photographed, rendered), (rendered, photographed))
    )
    return to_view, to_photo, Image.fromarray(overlay)
