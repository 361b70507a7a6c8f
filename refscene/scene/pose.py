"""Rigid transforms. Quaternions are wxyz; a matrix `a_to_b` takes column vectors in frame a to frame b."""

import math
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ConfigDict

from refscene.scene.values import Array, Frozen, Vec3, tidy

if TYPE_CHECKING:  # scipy takes a third of a second to import, which an unchanged rerun need not spend
    from scipy.spatial.transform import Rotation


def _drop_description(schema: dict[str, Any]) -> None:
    """Keep a model's docstring out of its JSON schema, which solvers are given as part of `scene.schema.json`."""
    schema.pop("description", None)


class Pose(Frozen):
    """The position and orientation of a frame within its parent frame. The default is the identity.

    Examples:
        >>> from refscene import kit
        >>> pose = kit.Pose.at((1, 0, 0.5), yaw_deg=90)
        >>> (pose.matrix() @ [1, 0, 0, 1]).round(6).tolist()
        [1.0, 1.0, 0.5, 1.0]
    """

    model_config = ConfigDict(json_schema_extra=_drop_description)

    position: Vec3 = (0.0, 0.0, 0.0)
    """The frame's origin, in metres."""
    orientation: tuple[float, float, float, float] = (1.0, 0.0, 0.0, 0.0)
    """The frame's rotation, as a unit quaternion (w, x, y, z)."""

    @classmethod
    def at(cls, position: ArrayLike, yaw_deg: float = 0.0) -> "Pose":
        """Make an upright pose, rounded so that every machine stores the same numbers.

        Args:
            position: The frame's origin, in metres.
            yaw_deg: The rotation about the parent's z axis, from +x towards +y.
        """
        half = math.radians(yaw_deg) / 2
        return cls(position=tidy(position), orientation=tidy([math.cos(half), 0, 0, math.sin(half)]))

    @classmethod
    def from_matrix(cls, matrix: Array) -> "Pose":
        """Make a pose from a matrix, rounded so that every machine stores the same numbers.

        Args:
            matrix: A 4×4 rigid transform.
        """
        return cls(position=tidy(matrix[:3, 3]), orientation=tidy(quaternion(matrix)))

    def matrix(self) -> Array:
        """Return the 4×4 matrix that takes points in this frame to its parent frame."""
        return transform(self.position, _axes(self.orientation))


def rotation(wxyz: ArrayLike) -> "Rotation":
    """Convert a wxyz quaternion, or a stack of them, to a scipy rotation."""
    from scipy.spatial.transform import Rotation

    return Rotation.from_quat(np.array(wxyz, dtype=float), scalar_first=True)


@lru_cache(maxsize=1024)
def _axes(wxyz: tuple[float, ...]) -> Array:
    """Return a quaternion's rotation matrix. Caching pays, as a scene's many shapes share a few orientations."""
    w, x, y, z = wxyz
    if not (length := math.sqrt(x * x + y * y + z * z + w * w)) > 0:
        raise ValueError(f"The orientation {wxyz} is not a rotation.")
    return _unit_axes(w / length, x / length, y / length, z / length)


def _unit_axes(w: float, x: float, y: float, z: float) -> Array:
    """Return a unit quaternion's rotation matrix. Scenes' bytes depend on this order of operations, scipy's."""
    return np.array(
        [
            [x * x - y * y - z * z + w * w, 2 * (x * y - z * w), 2 * (x * z + y * w)],
            [2 * (x * y + z * w), -x * x + y * y - z * z + w * w, 2 * (y * z - x * w)],
            [2 * (x * z - y * w), 2 * (y * z + x * w), -x * x - y * y + z * z + w * w],
        ]
    )


def axes_of_rpy(roll: float, pitch: float, yaw: float) -> Array:
    """Return the matrix of a turn about the fixed x axis, then y and then z, in radians, as a URDF gives it."""
    w, vector = math.cos(roll / 2), np.array([math.sin(roll / 2), 0.0, 0.0])
    for angle, axis in ((pitch, 1), (yaw, 2)):
        cosine, turn = math.cos(angle / 2), np.zeros(3)
        turn[axis] = math.sin(angle / 2)
        first, second, third = turn * vector
        w, vector = cosine * w - first - second - third, cosine * vector + w * turn + np.cross(turn, vector)
    return _unit_axes(w, *vector)


def quaternion(matrix: Array) -> Array:
    """Return the rotation of a 3×3 or 4×4 matrix as a wxyz quaternion whose w is not negative."""
    return _quaternion(np.asarray(matrix[:3, :3], float).tobytes()).copy()


@lru_cache(maxsize=1024)
def _quaternion(axes: bytes) -> Array:
    from scipy.spatial.transform import Rotation

    return Rotation.from_matrix(np.frombuffer(axes).reshape(3, 3).copy()).as_quat(canonical=True, scalar_first=True)


def transform(position: ArrayLike = (0, 0, 0), axes: ArrayLike | None = None) -> Array:
    """Build a 4×4 matrix from a position and a 3×3 matrix whose columns are the frame's axes."""
    matrix = np.eye(4)
    matrix[:3, 3] = position
    if axes is not None:
        matrix[:3, :3] = axes
    return matrix


def matrix_of(row: Array) -> Array:
    """Convert a row (x, y, z, qw, qx, qy, qz) to a 4×4 matrix, in a twentieth of the time that scipy takes."""
    px, py, pz, w, x, y, z = row.tolist()
    s = 2 / (w * w + x * x + y * y + z * z)
    return np.array(
        [
            [1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w), px],
            [s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w), py],
            [s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y), pz],
            [0, 0, 0, 1],
        ]
    )


def apply(matrix: Array, points: ArrayLike) -> Array:
    """Transform points of shape (..., 3) by a 4×4 matrix."""
    return np.asarray(points) @ matrix[:3, :3].T + matrix[:3, 3]


def turn_deg(first_wxyz: ArrayLike, second_wxyz: ArrayLike) -> Array:
    """Return the angle between two orientations, either of which may be a stack. A NaN input gives NaN."""
    a, b = (np.asarray(q, dtype=float) for q in (first_wxyz, second_wxyz))
    a, b = (q / np.linalg.norm(q, axis=-1, keepdims=True) for q in (a, b))
    chord = np.minimum(np.linalg.norm(a - b, axis=-1), np.linalg.norm(a + b, axis=-1))
    return np.degrees(4 * np.arcsin(chord / 2))


def look_along(forward: ArrayLike, roll_deg: float = 0.0) -> Array:
    """Return the axes of a USD camera or light: -z is `forward`, and y is up (world +y if `forward` is vertical)."""
    from scipy.spatial.transform import Rotation

    ahead = np.asarray(forward, dtype=float) / np.linalg.norm(np.asarray(forward))
    right = np.cross(ahead, (0, 0, 1) if np.hypot(*ahead[:2]) > 1e-9 else (0, 1, 0))
    right /= np.linalg.norm(right)
    level = np.column_stack([right, np.cross(right, ahead), -ahead])
    return level @ Rotation.from_euler("z", roll_deg, degrees=True).as_matrix()


def turning(start: ArrayLike, end: ArrayLike) -> Array:
    """Return the matrix of the smallest rotation that takes one direction to another."""
    from scipy.spatial.transform import Rotation

    return Rotation.align_vectors([end], [start])[0].as_matrix()
