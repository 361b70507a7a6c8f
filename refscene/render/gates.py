"""Gates on rendered views. Families combine the last three with what their views should show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from refscene.checks.record import Check, Criterion, at_least, at_most, between, equals
from refscene.render.protocol import View
from refscene.scene.camera import Camera
from refscene.scene.values import Array, Count, Fraction, Frozen, Positive, Range

REST, DEMO = "A", "B"
"""The states that are rendered: the authored rest poses, and a moment of the scripted task."""
_CLIPPED_LEVEL = 254
_MAD_TO_SIGMA = 1.4826


class ExposureLimits(Frozen):
    mean: Range
    clipped_fraction: Fraction


class NoiseLimits(Frozen):
    erosion_px: Count
    sigma: Positive
    """In grey levels of 255."""
    robust: bool = True
    """From the median deviation, which shadows' edges do not raise; else the standard deviation."""


@dataclass(frozen=True)
class Shot:
    """A view with the state and the camera that it shows."""

    state: str
    name: str
    camera: Camera
    view: View

    @property
    def grey(self) -> Array:
        return self.view.rgb @ np.array([0.299, 0.587, 0.114], dtype=np.float32)

    def centroid(self, *patterns: str) -> Array:
        """Of those surfaces' pixels, as (u, v); NaN if they have none."""
        rows, columns = np.nonzero(self.view.mask(*patterns))
        return np.array([columns.mean(), rows.mean()]) + 0.5 if rows.size else np.full(2, np.nan)

    def near(self, point: ArrayLike, radius_px: int, *patterns: str) -> Array:
        """The mask of those surfaces in a window round a world point. Empty if the point is out of view."""
        u, v = self.camera.project(point)
        if not (0 <= u < self.camera.width and 0 <= v < self.camera.height):
            return np.zeros(0, dtype=bool)
        rows, columns = (slice(max(0, int(c) - radius_px), int(c) + radius_px + 1) for c in (v, u))
        return self.view.mask(*patterns)[rows, columns]


def size(shot: Shot) -> Check:
    arrays = {"image": shot.view.rgb, "instances": shot.view.instances, "depth": shot.view.depth_m}
    expected = f"{shot.camera.width}x{shot.camera.height}"
    sizes = (equals(name, f"{array.shape[1]}x{array.shape[0]}", expected) for name, array in arrays.items())
    return Check.of("size", "the view has its camera's size", *sizes)


def exposure(shot: Shot, limits: ExposureLimits) -> Check:
    grey = shot.grey
    return Check.of(
        "exposure",
        "the view is neither dark nor burnt out",
        between("mean", grey.mean(), *limits.mean),
        at_most("clipped_fraction", np.mean(grey >= _CLIPPED_LEVEL), limits.clipped_fraction),
    )


def views_differ(shots: Sequence[Shot], least_mean_difference: float) -> Check:
    id, title = "views_differ", "the cameras show different views"
    if len(shots) < 2:
        return Check.not_applicable(id, title, "There is only one camera.")
    small = {s.name: np.asarray(Image.fromarray(s.view.rgb).resize((256, 256)), dtype=float) for s in shots}
    criteria = (
        at_least(f"{a}_to_{b}", np.abs(small[a] - small[b]).mean(), least_mean_difference)
        for a, b in combinations(small, 2)
    )
    return Check.of(id, title, *criteria)


def noise(shot: Shot, surfaces: Sequence[str], limits: NoiseLimits) -> Check:
    """How far pixels of flat surfaces stray from their 5x5 neighbourhood's mean."""
    from scipy import ndimage  # slow to import, and a finished run needs none of it

    flat = ndimage.minimum_filter(shot.view.mask(*surfaces), 2 * limits.erosion_px + 1)
    grey = shot.grey
    residual = (grey - ndimage.uniform_filter(grey, 5))[flat]
    sigma = np.nan
    if residual.size:
        sigma = _MAD_TO_SIGMA * np.median(np.abs(residual - np.median(residual))) if limits.robust else residual.std()
    return Check.of("noise", "flat surfaces are smooth", at_most("sigma", sigma, limits.sigma))


def visibility(shot: Shot, least_pixels: Mapping[str, tuple[str, int]]) -> Check:
    """`least_pixels` gives, for each thing, a pattern for its surfaces and how many pixels it must cover."""
    criteria = (
        at_least(f"{name}_px", int(shot.view.mask(pattern).sum()), least)
        for name, (pattern, least) in least_pixels.items()
    )
    return Check.of("visibility", "what matters is in view", *criteria)


def landmarks(*criteria: Criterion) -> Check:
    return Check.of("landmarks", "known points project onto their surfaces", *criteria)
