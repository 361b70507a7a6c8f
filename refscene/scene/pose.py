"""Rigid transforms. Quaternions are wxyz; a matrix `a_to_b` takes column vectors in frame a to frame b."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from refscene.scene.values import Array, Frozen, Vec3, tidy


class Pose(Frozen):
    position: Vec3 = (0.0, 0.0, 0.0)
    orientation: tuple[float, float, float, float] = (1.0, 0.0, 0.0, 0.0)

    @classmethod
    def at(cls, position: ArrayLike, yaw_deg: float = 0.0) -> "Pose":
        half = math.radians(yaw_deg) / 2
        return cls(position=tidy(position), orientation=tidy([math.cos(half), 0, 0, math.sin(half)]))

    @classmethod
    def from_matrix(cls, matrix: Array) -> "Pose":
        return cls(position=tidy(matrix[:3, 3]), orientation=tidy(quaternion(matrix)))

    def matrix(self) -> Array:
        return transform(self.position, _axes(self.orientation))


def rotation(wxyz: ArrayLike) -> Rotation:
    return Rotation.from_quat(np.array(wxyz, dtype=float), scalar_first=True)


@lru_cache(maxsize=1024)
def _axes(wxyz: tuple[float, ...]) -> Array:
    """A scene's hundreds of shapes have only a few orientations."""
    return rotation(wxyz).as_matrix()


def quaternion(matrix: Array) -> Array:
    return Rotation.from_matrix(matrix[:3, :3]).as_quat(canonical=True, scalar_first=True)


def transform(position: ArrayLike = (0, 0, 0), axes: ArrayLike | None = None) -> Array:
    matrix = np.eye(4)
    matrix[:3, 3] = position
    if axes is not None:
        matrix[:3, :3] = axes
    return matrix


def matrix_of(row: Array) -> Array:
    """The matrix of x, y, z, qw, qx, qy, qz, in a twentieth of the time that scipy takes."""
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
    return np.asarray(points) @ matrix[:3, :3].T + matrix[:3, 3]


def turn_deg(first_wxyz: ArrayLike, second_wxyz: ArrayLike) -> Array:
    """The angle between orientations; either may be a stack. NaN in, NaN out."""
    a, b = (np.asarray(q, dtype=float) for q in (first_wxyz, second_wxyz))
    a, b = (q / np.linalg.norm(q, axis=-1, keepdims=True) for q in (a, b))
    chord = np.minimum(np.linalg.norm(a - b, axis=-1), np.linalg.norm(a + b, axis=-1))
    return np.degrees(4 * np.arcsin(chord / 2))


def look_along(forward: ArrayLike, roll_deg: float = 0.0) -> Array:
    """The axes of a USD camera or light: -z is `forward`, and y is up (world +y when it looks straight down)."""
    ahead = np.asarray(forward, dtype=float) / np.linalg.norm(np.asarray(forward))
    right = np.cross(ahead, (0, 0, 1) if np.hypot(*ahead[:2]) > 1e-9 else (0, 1, 0))
    right /= np.linalg.norm(right)
    level = np.column_stack([right, np.cross(right, ahead), -ahead])
    return level @ Rotation.from_euler("z", roll_deg, degrees=True).as_matrix()
