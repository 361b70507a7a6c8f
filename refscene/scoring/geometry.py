"""Errors in a rebuilt scene's bodies, joints and outlines. Both scenes are models, with labels for names."""

from collections.abc import Sequence

import numpy as np

from refscene.scene.camera import Camera
from refscene.scene.mesh import hull_planes
from refscene.scene.parts import ROUND_AXES, bounds
from refscene.scene.pose import apply
from refscene.scene.schema import Body, Joint, Scene, Shape
from refscene.scene.values import Array, tidy
from refscene.scoring.results import BodyErrors, JointErrors
from refscene.usd import primitives
from refscene.usd.primitives import Triangles
from refscene.usd.read_visuals import SavedCamera, moved

_POINTS = 4000
_MOST_ROWS = 720
_DECIMALS = 5
"""The number of decimals that errors are rounded to. Further digits would show USD's single precision."""


def body_errors(truth: Body, rebuilt: Body) -> BodyErrors:
    """Compare the bounding boxes and the surfaces of a true body and a rebuilt one."""
    true_box, box = bounds(truth), bounds(rebuilt)
    to_rebuilt, to_truth = _distance(_surface_points(truth), rebuilt), _distance(_surface_points(rebuilt), truth)
    center = np.linalg.norm(true_box.mean(axis=0) - box.mean(axis=0))
    size = np.abs(np.ptp(true_box, axis=0) - np.ptp(box, axis=0)).max()
    errors = tidy([center, size, (to_rebuilt.mean() + to_truth.mean()) / 2], _DECIMALS)
    return BodyErrors(center_m=errors[0], size_m=errors[1], surface_m=errors[2])


def _triangles(body: Body, shape: Shape) -> Triangles:
    return moved(primitives.of_shape(shape), body.pose.matrix() @ shape.pose.matrix())


def _surface_points(body: Body) -> Array:
    """Sample points evenly over the surfaces of a body's shapes, the same ones each time."""
    corners = np.vstack([part.points[part.indices] for part in (_triangles(body, shape) for shape in body.shapes)])
    areas = np.linalg.norm(np.cross(*np.diff(corners, axis=1).swapaxes(0, 1)), axis=1).cumsum()
    chosen = corners[np.searchsorted(areas, (np.arange(_POINTS) + 0.5) / _POINTS * areas[-1])]
    weights = np.random.Generator(np.random.PCG64(0)).dirichlet(np.ones(3), _POINTS)
    return np.einsum("ij,ijk->ik", weights, chosen)


def _distance(points: Array, body: Body) -> Array:
    """Return each point's distance to the nearest of a body's shapes, which is zero inside one.

    For a hull, the distance is to the plane of the face that the point is furthest outside of.
    """
    nearest = np.full(len(points), np.inf)
    for shape in body.shapes:
        local = apply(np.linalg.inv(body.pose.matrix() @ shape.pose.matrix()), points)
        if shape.points:
            beyond = np.zeros(len(points))
            for plane in hull_planes(shape.points):
                beyond = np.maximum(beyond, local @ plane[:3] + plane[3])
        else:
            count, half = ROUND_AXES[shape.kind], np.divide(shape.size, 2)
            across = np.linalg.norm(local[:, :count], axis=1) - half[0]
            beyond = np.linalg.norm(np.column_stack([across, np.abs(local[:, count:]) - half[count:]]).clip(0), axis=1)
        nearest = np.minimum(nearest, beyond)
    return nearest


def joint_errors(truth: Scene, true_joint: Joint, rebuilt: Scene, joint: Joint) -> JointErrors:
    """Compare the axis, the limits and, for a hinge, the line of a true joint and a rebuilt one."""
    (true_origin, true_axis), (origin, axis) = _line(truth, true_joint), _line(rebuilt, joint)
    angle = np.degrees(np.arctan2(np.linalg.norm(np.cross(true_axis, axis)), true_axis @ axis))
    travel = np.abs(np.subtract(joint.limits, true_joint.limits)).sum() / (np.ptp(true_joint.limits) or 1.0)
    errors = tidy([angle, travel, np.linalg.norm(np.cross(true_origin - origin, axis))], _DECIMALS - 1)
    return JointErrors(axis_deg=errors[0], travel=errors[1], offset_m=errors[2] if joint.kind == "revolute" else None)


def _line(scene: Scene, joint: Joint) -> tuple[Array, Array]:
    """Return a joint's origin and the direction of its axis, in the world frame."""
    frame = scene.body(joint.child).pose.matrix() @ joint.frame.matrix()
    return frame[:3, 3], frame[:3, "XYZ".index(joint.axis)]


def mask_errors(truth: Scene, rebuilt: Scene, labels: Sequence[str]) -> dict[str, float]:
    """Return 1 − IoU for each labelled body in view, over all the true scene's cameras. No other body is drawn."""
    shared, either = np.zeros((2, len(labels) + 1))
    for camera in truth.cameras.values():
        true_mask, mask = _mask(truth, labels, camera), _mask(rebuilt, labels, camera)
        agreed, *each = (np.bincount(m, minlength=len(shared)) for m in (mask[mask == true_mask], true_mask, mask))
        shared, either = shared + agreed, either + sum(each) - agreed
    return {label: round(1 - shared[i] / either[i], _DECIMALS) for i, label in enumerate(labels, start=1) if either[i]}


def _mask(scene: Scene, labels: Sequence[str], camera: Camera) -> Array:
    """Return the number of the label that each pixel shows, counted from 1, and 0 where it shows none."""
    from refscene.render.raster import Meshes  # Numba is slow to import, and most scores need no outline

    shrink, bodies = min(1.0, _MOST_ROWS / camera.height), {body.name: body for body in scene.bodies}
    width, height = round(camera.width * shrink), round(camera.height * shrink)
    shown = [(number, bodies[label]) for number, label in enumerate(labels, start=1) if label in bodies]
    parts = [(number, _triangles(body, shape)) for number, body in shown for shape in body.shapes]
    if not parts:
        return np.zeros(width * height, dtype=int)
    meshes = Meshes([part for _, part in parts])
    hits = meshes.cast(SavedCamera(camera.usd_to_world(), camera.fovy_deg, width, height), {})
    return np.array([0, *(number for number, _ in parts)])[meshes.part_of[hits.triangles]].ravel()
