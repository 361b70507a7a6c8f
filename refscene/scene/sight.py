"""Work out what a camera would see of a scene's shapes without rendering, for samplers that frame a scene."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress, product

import numpy as np
from numpy.typing import ArrayLike

from refscene.scene.camera import Camera
from refscene.scene.mesh import hull_planes
from refscene.scene.parts import ROUND_AXES
from refscene.scene.pose import apply
from refscene.scene.schema import Body, Shape
from refscene.scene.values import Array

_CORNERS = np.array(list(product((-1.0, 1.0), repeat=3)))
_COARSE_ROWS = 60


@dataclass(frozen=True)
class Solid:
    """A shape in the world, to cast rays at. A mesh counts as the hull of its points, or else as the box round it."""

    kind: str
    to_world: Array
    """The 4×4 matrix that scales and places the unit primitive, which fills the cube from -1 to 1."""
    points: Array | None = None
    """The corners of a convex mesh, scaled to that cube."""

    def entry(self, origin: ArrayLike, rays: Array) -> Array:
        """Return the distance at which each ray enters the solid, in lengths of that ray, or infinity for a miss."""
        to_unit, count = np.linalg.inv(self.to_world), ROUND_AXES[self.kind]
        start, step = apply(to_unit, origin)[:, None], to_unit[:3, :3] @ rays.T
        with np.errstate(divide="ignore", invalid="ignore"):
            ends = (-1 - start) / step, (1 - start) / step
            near, far = np.minimum(*ends).max(axis=0), np.maximum(*ends).min(axis=0)
            if self.points is not None:
                planes = hull_planes(self.points)
                outside, rate = planes[:, :3] @ start + planes[:, 3:], planes[:, :3] @ step
                near = np.where(rate < 0, -outside / rate, -np.inf).max(axis=0)
                far = np.where(rate > 0, -outside / rate, np.where((rate == 0) & (outside > 0), -np.inf, np.inf))
                far = far.min(axis=0)
            elif count:
                a, b = np.square(step[:count]).sum(axis=0), start[:count, 0] @ step[:count]
                root = np.sqrt(b * b - a * (np.square(start[:count]).sum() - 1))
                near, far = np.maximum(near, (-b - root) / a), np.minimum(far, (-b + root) / a)
            return np.where((near <= far) & (far > 0), near.clip(0), np.inf)


def solids(bodies: Iterable[Body], prefix: str = "") -> list[Solid]:
    """List the bodies' visible shapes whose names start with `prefix`."""
    return [
        solid(body, shape)
        for body in bodies
        for shape in body.shapes
        if shape.appearance and shape.name.startswith(prefix)
    ]


def solid(body: Body, shape: Shape) -> Solid:
    """Place one of a body's shapes in the world."""
    half = np.divide(shape.size, 2)
    to_world = body.pose.matrix() @ shape.pose.matrix() @ np.diag([*half, 1.0])
    return Solid(shape.kind, to_world, np.divide(shape.points, half) if shape.points else None)


def first_below(bodies: Iterable[Body], point: ArrayLike) -> tuple[tuple[Body, Shape] | None, float]:
    """Find the first collider straight below a world point. Return it with its body, and the z at which it is met."""
    parts, down = [(body, shape) for body in bodies for shape in body.colliders], np.array([[0.0, 0.0, -1.0]])
    drops = [float(solid(*part).entry(point, down)[0]) for part in parts]
    drop = min(drops, default=np.inf)
    return parts[drops.index(drop)] if drop < np.inf else None, np.asarray(point)[2] - drop


def corners(parts: Iterable[Solid]) -> Array:
    """Return the corners of the solids' bounding boxes, in the world frame."""
    frames = np.array([part.to_world for part in parts])
    return (_CORNERS @ frames[:, :3, :3].mT + frames[:, None, :3, 3]).reshape(-1, 3)


def image_box(camera: Camera, points: ArrayLike) -> Array:
    """Return the least and the greatest pixel coordinates of world points.

    The box is unbounded if only some of the points are ahead of the camera, and NaN if none is.
    """
    pixels = camera.project(points)
    if np.isnan(pixels).any() and not np.isnan(pixels).all():
        return np.array([[-np.inf] * 2, [np.inf] * 2])
    return np.array([pixels.min(axis=0), pixels.max(axis=0)])


def overlap(first: Array, second: Array) -> bool:
    """Return whether two axis-aligned boxes overlap. Each is given as its lowest and its highest corner."""
    return bool((first[0] < second[1]).all() and (second[0] < first[1]).all())


def nearest(parts: Sequence[Solid], origin: ArrayLike, rays: Array) -> Array:
    """Return the distance along each ray to the first solid, in lengths of that ray, or infinity for a miss."""
    distance = np.full(len(rays), np.inf)
    if not parts or not len(rays):
        return distance
    frames = np.array([part.to_world for part in parts])
    centers, radii2 = frames[:, :3, 3] - origin, np.square(frames[:, :3, :3]).sum(axis=(1, 2))
    along2 = np.square(centers @ rays.T).T / np.square(rays).sum(axis=1, keepdims=True)
    near_a_ray = (np.square(centers).sum(axis=1) - along2 <= radii2).any(axis=0)
    for part in compress(parts, near_a_ray):
        distance = np.minimum(distance, part.entry(origin, rays))
    return distance


def unhidden(camera: Camera, points: ArrayLike, others: Sequence[Solid]) -> Array:
    """Return, for each world point, whether it is in the image with none of `others` in front of it."""
    pixels = camera.project(points)
    framed = ((pixels >= 0) & (pixels < (camera.width, camera.height))).all(axis=-1)
    return framed & (nearest(others, camera.eye, np.subtract(points, camera.eye)) > 1 - 1e-6)


def _sampled(camera: Camera, parts: Sequence[Solid], others: Sequence[Solid], stride: float) -> tuple[Array, Array]:
    """Return the pixels of a grid that fall on the parts, and a mask of those that `others` do not hide."""
    low, high = np.nan_to_num(image_box(camera, corners(parts))).clip(0, (camera.width, camera.height))
    axes = ((np.arange(a // stride, b / stride) + 0.5) * stride for a, b in zip(low, high, strict=True))
    pixels = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    if not len(pixels):
        return pixels, np.zeros(0, dtype=bool)
    local = np.column_stack([pixels - (camera.width / 2, camera.height / 2), np.full(len(pixels), camera.focal_px)])
    rays = local @ camera.opencv_to_world()[:3, :3].T
    distance = nearest(parts, camera.eye, rays)
    hit = np.isfinite(distance)
    return pixels[hit], distance[hit] <= nearest(others, camera.eye, rays[hit])


def coverage(camera: Camera, parts: Sequence[Solid], others: Sequence[Solid] = ()) -> tuple[float, float]:
    """Estimate how many pixels the parts cover, and how many of those pixels `others` do not hide."""
    stride = camera.height / _COARSE_ROWS
    _, seen = _sampled(camera, parts, others, stride)
    return len(seen) * stride**2, int(seen.sum()) * stride**2


def seen_centroid(camera: Camera, parts: Sequence[Solid], others: Sequence[Solid]) -> Array | None:
    """Return the centroid of the parts' visible pixels, or None if `others` hide none of them or all of them."""
    pixels, seen = _sampled(camera, parts, others, 1.0)
    return pixels[seen].mean(axis=0) if seen.any() and not seen.all() else None
