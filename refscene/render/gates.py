"""Checks on rendered views.

Every view gets `size` and `exposure`, and every state gets `views_differ`. A family chooses what its views must show
with `noise`, `visibility` and `landmarks`.
"""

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
"""The names of the two rendered states: the scene's starting poses, and a moment of the scripted task."""
_CLIPPED_LEVEL = 254
_MAD_TO_SIGMA = 1.4826


class ExposureLimits(Frozen):
    """The limits on the brightness of a view."""

    mean: Range
    """The allowed range of the mean grey level, from 0 to 255."""
    clipped_fraction: Fraction
    """The largest share of the pixels that may be burnt out, with a grey level of 254 or more."""


class NoiseLimits(Frozen):
    """The settings and the limit of `noise`, which measures render noise on flat surfaces.

    Examples:
        >>> from refscene import kit
        >>> limits = kit.NoiseLimits(erosion_px=3, sigma=6.0)
    """

    erosion_px: Count
    """The width of the border that is left out of the surfaces' mask, so that its outline does not count as noise."""
    sigma: Positive
    """The largest standard deviation of the noise that passes, in grey levels from 0 to 255."""
    robust: bool = True
    """Whether to estimate sigma from the median absolute deviation, which the edges of shadows do not raise.

    If not, sigma is the plain standard deviation.
    """


@dataclass(frozen=True)
class Shot:
    """One rendered view, with the state and the camera that it shows. `Family.check_view` is given one.

    Surfaces are named `<body>/<shape>`, and are chosen by shell patterns such as `door/*`.

    Examples:
        ```python
        def check_view(self, shot, scene, limits):
            if shot.state != "A":
                return []
            found = shot.near(scene.body("door").pose.position, 4, "door/*", "cabinet/*").any()
            return [kit.landmarks(kit.equals("hinge_in_place", bool(found), True))]
        ```
    """

    state: str
    """The scene's state: "A" for the starting poses, or "B" for the step `Outcome.demo_step` of the scripted task."""
    name: str
    """The camera's name in `Scene.cameras`."""
    camera: Camera
    """The camera that took the view."""
    view: View
    """The rendered arrays: the sRGB image `rgb`, the depth `depth_m`, and the surfaces' masks by `mask(*patterns)`."""

    @property
    def grey(self) -> Array:
        """The image's grey levels from 0 to 255, with shape (height, width)."""
        return self.view.rgb @ np.array([0.299, 0.587, 0.114], dtype=np.float32)

    def centroid(self, *patterns: str) -> Array:
        """Return the centroid (u, v) of some surfaces' pixels, or NaN if none of them is in view.

        Args:
            *patterns: Shell patterns for the surfaces' names.
        """
        rows, columns = np.nonzero(self.view.mask(*patterns))
        return np.array([columns.mean(), rows.mean()]) + 0.5 if rows.size else np.full(2, np.nan)

    def near(self, point: ArrayLike, radius_px: int, *patterns: str) -> Array:
        """Return the mask of some surfaces in a square window round the image of a world point.

        Args:
            point: The point in the world frame, in metres.
            radius_px: The number of pixels by which the window extends to each side of the point.
            *patterns: Shell patterns for the surfaces' names.

        Returns:
            The window's mask, which is an empty array if the point is outside the image.
        """
        u, v = self.camera.project(point)
        if not (0 <= u < self.camera.width and 0 <= v < self.camera.height):
            return np.zeros(0, dtype=bool)
        rows, columns = (slice(max(0, int(c) - radius_px), int(c) + radius_px + 1) for c in (v, u))
        return self.view.mask(*patterns)[rows, columns]


def size(shot: Shot) -> Check:
    """Check that a view's image, instance map and depth map all have the camera's size."""
    arrays = {"image": shot.view.rgb, "instances": shot.view.instances, "depth": shot.view.depth_m}
    expected = f"{shot.camera.width}x{shot.camera.height}"
    sizes = (equals(name, f"{array.shape[1]}x{array.shape[0]}", expected) for name, array in arrays.items())
    return Check.of("size", "the view has its camera's size", *sizes)


def exposure(shot: Shot, limits: ExposureLimits) -> Check:
    """Check that a view is neither dark nor burnt out."""
    grey = shot.grey
    return Check.of(
        "exposure",
        "the view is neither dark nor burnt out",
        between("mean", grey.mean(), *limits.mean),
        at_most("clipped_fraction", np.mean(grey >= _CLIPPED_LEVEL), limits.clipped_fraction),
    )


def views_differ(shots: Sequence[Shot], least_mean_difference: float) -> Check:
    """Check that each pair of views differs by at least a mean number of sRGB levels, from 0 to 255."""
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
    """Check that flat surfaces are smooth, by how far their pixels stray from the mean of their 5×5 neighbourhood.

    Args:
        shot: The view to check.
        surfaces: Shell patterns for the names of flat, evenly coloured surfaces.
        limits: How to measure the noise, and how much of it passes.

    Returns:
        The check `noise`, which also fails if the erosion leaves no pixel of the surfaces.

    Examples:
        ```python
        check = kit.noise(shot, ["cabinet/*"], limits.noise)
        ```
    """
    from scipy import ndimage  # slow to import, and a finished run needs none of it

    flat = ndimage.minimum_filter(shot.view.mask(*surfaces), 2 * limits.erosion_px + 1)
    grey = shot.grey
    residual = (grey - ndimage.uniform_filter(grey, 5))[flat]
    sigma = np.nan
    if residual.size:
        sigma = _MAD_TO_SIGMA * np.median(np.abs(residual - np.median(residual))) if limits.robust else residual.std()
    return Check.of("noise", "flat surfaces are smooth", at_most("sigma", sigma, limits.sigma))


def visibility(shot: Shot, least_pixels: Mapping[str, tuple[str, int]]) -> Check:
    """Check that each thing that matters covers enough pixels of a view.

    Args:
        shot: The view to check.
        least_pixels: For each thing's name, a shell pattern for its surfaces and the fewest pixels that it must cover.

    Returns:
        The check `visibility`, with a measurement `<name>_px` for each thing.

    Examples:
        ```python
        check = kit.visibility(shot, {"door": ("door/*", 2000), "handle": ("door/pull", 50)})
        ```
    """
    criteria = (
        at_least(f"{name}_px", int(shot.view.mask(pattern).sum()), least)
        for name, (pattern, least) in least_pixels.items()
    )
    return Check.of("visibility", "what matters is in view", *criteria)


def landmarks(*criteria: Criterion) -> Check:
    """Make the check that known world points project onto their own surfaces, which a wrong camera would fail.

    Args:
        *criteria: The family's own measurements, usually made with `Shot.near` or `Shot.centroid`.

    Returns:
        The check `landmarks`.

    Examples:
        ```python
        offset = shot.centroid("cube/*") - shot.camera.project(scene.body("cube").pose.position)
        check = kit.landmarks(kit.below("cube_offset_px", np.linalg.norm(offset), 5))
        ```
    """
    return Check.of("landmarks", "known points project onto their surfaces", *criteria)
