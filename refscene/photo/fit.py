"""Fit a camera, a cabinet's width and depth, and a floor's tiles to landmarks: 12 unknowns, from 72 starts."""

import math
from itertools import product

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult, least_squares

from refscene.errors import InputError
from refscene.photo.landmarks import Assumed, Landmarks, Match
from refscene.scene.camera import Camera
from refscene.scene.values import Array, tidy

UNKNOWNS = (
    *("eye_x", "eye_y", "eye_z", "yaw_rad", "pitch_rad", "roll_rad", "focal_px"),
    *("width", "depth", "tile_pitch", "tile_offset_x", "tile_offset_y"),
)
_LOGS = slice(6, 10)
"""The unknowns that the solver holds as logarithms. That keeps them positive, so that no mirror image fits."""
_AZIMUTHS_DEG, _ELEVATIONS_DEG, _FOVS_DEG = range(0, 360, 30), (15, 35, 60), (30, 60)
_WORST_NOISE = 0.015
"""The largest landmark noise that a fit may show, as a fraction of the image's height."""
_LOOSEST = 0.5
"""The most that one pixel of noise may move an unknown: in metres, in radians, or as a fraction."""
_MOST_PIXELS = 4096
_STEP = 1e-6


def corner_point(name: str, width: float, depth: float, cabinet: Assumed) -> tuple[float, float, float]:
    """Return a named corner of the cabinet, in the world frame. The countertop overhangs the front and the sides."""
    end, side, level = name.split("_")
    overhang = cabinet.overhang if level == "counter" else 0.0
    z = {"bottom": 0.0, "top": cabinet.height, "counter": cabinet.height + cabinet.countertop}[level]
    return overhang if end == "front" else -depth, (width / 2 + overhang) * (1 if side == "right" else -1), z


def _axes(yaw: ArrayLike, pitch: ArrayLike, roll: ArrayLike) -> Array:
    """Return a camera's right, down and forward axes as rows. Arrays of angles give a stack of such matrices."""
    angles = np.array([yaw, pitch, roll])
    sines, cosines = np.sin(angles), np.cos(angles)
    ahead = np.array([cosines[0] * cosines[1], sines[0] * cosines[1], sines[1]])
    right = np.array([sines[0], -cosines[0], 0 * sines[0]])
    down = np.array([cosines[0] * sines[1], sines[0] * sines[1], -cosines[1]])
    rows = [cosines[2] * right - sines[2] * down, sines[2] * right + cosines[2] * down, ahead]
    return np.array(rows).T.mT


class _Problem:
    """The least-squares problem. In its methods, `x` is a vector of `UNKNOWNS`, or a row of them for each camera."""

    def __init__(self, landmarks: Landmarks) -> None:
        self.landmarks, center = landmarks, np.array([landmarks.width, landmarks.height]) / 2
        self._corners = np.array(list(landmarks.corners.values())) - center
        self._ends = np.array([line.ends for line in landmarks.grout]) - center
        self._across = np.array([np.eye(3)["yx".index(line.along)] for line in landmarks.grout])
        self._numbers = np.array([[line.number] for line in landmarks.grout])
        self._crossing = np.cross(np.eye(3), self._across[:, None, [1, 0, 2]])
        self._fixed, wider, deeper = (
            np.array([corner_point(name, *size, landmarks.cabinet) for name in landmarks.corners])
            for size in ((0, 0), (1, 0), (0, 1))
        )
        self._per_size = np.stack([wider, deeper], axis=-1) - self._fixed[..., None]

    def in_camera(self, x: Array) -> Array:
        """Return the marked corners of the cabinet in the camera's frame."""
        points = self._fixed + np.einsum("cks,...s->...ck", self._per_size, np.exp(x[..., 7:9].clip(-20, 20)))
        return (points - x[..., None, :3]) @ _axes(*x.T[3:6]).mT

    def residuals(self, x: Array) -> Array:
        """Return each corner's two errors, then the distance of each grout segment's ends from its line, in pixels."""
        (focal, _, _, pitch), local = np.exp(x.T[_LOGS, ..., None, None].clip(-20, 20)), self.in_camera(x)
        corners = focal * local[..., :2] / local[..., 2:].clip(1e-3) - self._corners
        through = self._across * (x[..., None, [10, 11, 11]] + self._numbers * pitch) - x[..., None, :3]
        normals = np.einsum("...lj,ljk->...lk", through, self._crossing) @ _axes(*x.T[3:6]).mT
        across = np.einsum("lek,...lk->...le", self._ends, normals[..., :2]) + focal * normals[..., 2:]
        lines = across / np.hypot(normals[..., :1], normals[..., 1:2]).clip(1e-12)
        return np.concatenate([corners, lines], axis=-2).reshape(*x.shape[:-1], -1)

    def jacobian(self, x: Array) -> Array:
        """Compute the Jacobian by central differences, with one call of `residuals`."""
        ahead, behind = np.split(self.residuals(x + _STEP * np.vstack([np.eye(len(x)), -np.eye(len(x))])), 2)
        return (ahead - behind).T / (2 * _STEP)

    def solve(self, start: Array, **limits: float) -> OptimizeResult:
        return least_squares(self.residuals, start, self.jacobian, method="lm", **limits)

    def start(self, azimuth_deg: float, elevation_deg: float, fov_deg: float) -> Array:
        """Make a first guess, with the eye as far off as the cabinet's size suggests and tiles under the segments."""
        azimuth, elevation, height = (
            math.radians(azimuth_deg),
            math.radians(elevation_deg),
            self.landmarks.cabinet.height,
        )
        focal = self.landmarks.height / 2 / math.tan(math.radians(fov_deg) / 2)
        axes, distance = (
            _axes(azimuth + math.pi, -elevation, 0),
            1.3 * height * focal / max(np.ptp(self._corners, axis=0).max(), 1),
        )
        eye = np.array([-0.4, 0, 0.5]) * height - distance * np.append(self._corners.mean(axis=0) / focal, 1) @ axes
        offset = [-0.6 * height * self._numbers[self._across[:, axis] == 1].mean() for axis in (0, 1)]
        return np.array(
            [*eye, azimuth + math.pi, -elevation, 0, *np.log([focal, height, 0.8 * height, 0.6 * height]), *offset]
        )


def fit_landmarks(landmarks: Landmarks) -> Match:
    """Fit the unknowns to the landmarks. Too few, inconsistent or degenerate landmarks raise an `InputError`."""
    _require_enough(landmarks)
    problem = _Problem(landmarks)
    starts = (problem.start(*start) for start in product(_AZIMUTHS_DEG, _ELEVATIONS_DEG, _FOVS_DEG))
    fits = (problem.solve(start, max_nfev=60) for start in starts)
    plausible = [fit for fit in fits if fit.x[2] > 0 and (problem.in_camera(fit.x)[:, 2] > 0).all()]
    if not plausible:
        raise InputError(
            "No camera above the floor sees the corners there. Check their names: left is as one faces the front."
        )
    best = problem.solve(min(plausible, key=lambda fit: fit.cost).x, xtol=1e-14, ftol=1e-14)
    noise = math.sqrt(2 * best.cost / (len(best.fun) - len(UNKNOWNS)))
    corners, lines = np.split(best.fun.reshape(-1, 2), [len(landmarks.corners)])
    misses = dict(zip(landmarks.corners, np.linalg.norm(corners, axis=1).round(2).tolist(), strict=True))
    if noise > _WORST_NOISE * landmarks.height:
        everything = {**misses, **{f"grout[{index}]": np.abs(ends).max() for index, ends in enumerate(lines)}}
        worst = max(everything, key=lambda name: everything[name])
        raise InputError(
            f"No camera fits these landmarks: at best they are off by {noise:.1f} px, and {worst} by "
            f"{everything[worst]:.1f} px. Check the corners' names, and the direction and number of each grout line."
        )
    _, singular, directions = np.linalg.svd(best.jac, full_matrices=False)
    spread = np.linalg.norm(directions / singular.clip(1e-12)[:, None], axis=0)
    values = best.x.copy()
    values[_LOGS] = np.exp(values[_LOGS].clip(-20, 20))
    fovy_deg = math.degrees(2 * math.atan(landmarks.height / 2 / values[6]))
    loose = [name for name, each in zip(UNKNOWNS, spread, strict=True) if each > _LOOSEST]
    if loose or not 1 <= fovy_deg <= 160:
        raise InputError(
            f"The landmarks are degenerate: they leave {', '.join(loose or ['focal_px'])} open. Mark corners on the "
            "left and the right, at the front and the back, and low and high; and grout lines that are far apart."
        )
    spread[_LOGS] *= values[_LOGS]
    axes, pitch = _axes(*values[3:6]), values[9]
    level = _axes(math.atan2(axes[2, 1], axes[2, 0]), math.asin(axes[2, 2]), 0)
    shrink = min(1.0, _MOST_PIXELS / max(landmarks.width, landmarks.height))
    return Match(
        camera=Camera(
            eye=tidy(values[:3], 5),
            forward=tidy(axes[2], 6),
            roll_deg=round(math.degrees(math.atan2(-axes[0] @ level[1], axes[0] @ level[0])), 4),
            fovy_deg=round(fovy_deg, 4),
            width=round(landmarks.width * shrink),
            height=round(landmarks.height * shrink),
        ),
        cabinet=landmarks.cabinet,
        width=round(values[7], 4),
        depth=round(values[8], 4),
        tile_pitch=round(pitch, 4),
        tile_offset=tidy(values[10:] % pitch, 4),
        robot_position=_on_floor(landmarks, values[:3], axes, values[6]),
        corner_residuals_px=misses,
        grout_residuals_px=[tidy(np.abs(ends), 2) for ends in lines],
        noise_px=round(noise, 3),
        standard_errors=dict(zip(UNKNOWNS, tidy(noise * spread, 5), strict=True)),
    )


def _require_enough(landmarks: Landmarks) -> None:
    numbers = [{line.number for line in landmarks.grout if line.along == axis} for axis in "xy"]
    if len(landmarks.corners) < 4 or not all(numbers) or max(map(len, numbers)) < 2:
        raise InputError(
            f"There are too few landmarks: {len(landmarks.corners)} corners, and {len(numbers[0])} grout lines along x "
            f"and {len(numbers[1])} along y. It takes 4 corners, a line each way, and a second line one way."
        )
    for index, line in enumerate(landmarks.grout):
        if math.dist(*line.ends) < 5:
            raise InputError(f"The landmarks are degenerate: the ends of grout[{index}] are less than 5 px apart.")


def _on_floor(landmarks: Landmarks, eye: Array, axes: Array, focal: float) -> tuple[float, float] | None:
    """Return the x and y at which the ray through the robot's base meets the floor, if the base is marked."""
    if not landmarks.robot_base:
        return None
    ray = np.append(np.subtract(landmarks.robot_base, (landmarks.width / 2, landmarks.height / 2)), focal) @ axes
    if ray[2] >= 0:
        raise InputError("robot_base lies above the horizon, so it is not on the floor.")
    return tidy((eye - ray * eye[2] / ray[2])[:2], 4)
