"""Set an experiment up to be filmed: what is in the picture, where the camera is, and which point gets the dot."""

import math
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from refscene.observe.bench.experiments import Experiment
from refscene.observe.bench.running import BALL, Bench
from refscene.render.raster import Meshes, projection_of
from refscene.render.shaded import ShadedFrames
from refscene.scene.camera import Camera
from refscene.scene.linkage import carried, frame_of, motion, span_of
from refscene.scene.pose import apply, axes_of_rpy, look_along, transform
from refscene.scene.values import Array, Vec3, tidy
from refscene.usd import primitives
from refscene.usd.primitives import Triangles
from refscene.usd.read_looks import SavedLook
from refscene.usd.read_visuals import SavedCamera, SavedLight, SavedSurface, SavedVisuals

BOARD = "_board"
SQUARE_M = 0.05
"""The side of the squares on the bench's top."""
_LIGHTS = {
    "sky": SavedLight("dome", 450.0, (1.0, 1.0, 1.0), np.eye(4), ()),
    "sun": SavedLight("distant", 1500.0, (1.0, 1.0, 1.0), transform(axes=look_along((0.3, 0.45, -0.85))), (5.0,)),
}
_MOST_CANDIDATES = 400


@dataclass(frozen=True)
class Stage:
    """All that filming one experiment needs besides its motion. None of it depends on θ."""

    renderer: ShadedFrames
    rest_poses: dict[str, Array]
    camera: Camera
    marker: Vec3
    """The point that the dot marks, as `Clip.marker` has it."""


def saved(camera: Camera) -> SavedCamera:
    return SavedCamera(camera.usd_to_world(), camera.fovy_deg, camera.width, camera.height)


class Stages:
    """The stages of one scene's experiments. `visuals` are those of its saved USD."""

    def __init__(self, bench: Bench, visuals: SavedVisuals, width_px: int) -> None:
        self._bench, self._visuals = bench, visuals
        self._lens = Camera(
            eye=(0, -1, 0.25), target=(0, 0, 0), fovy_deg=20.0, width=width_px, height=width_px * 9 // 16
        )
        # A cached method would form a cycle, and keep these large objects until the collector's next full pass.
        self._of_joint: dict[str, Stage] = {}
        self._renderers: dict[tuple[str, bool, float], ShadedFrames] = {}

    def of(self, experiment: Experiment) -> Stage:
        if experiment.kind == "drive":
            if experiment.subject not in self._of_joint:
                self._of_joint[experiment.subject] = self._joint_stage(experiment.subject)
            return self._of_joint[experiment.subject]
        start, name = self._bench.bodies[experiment.subject].start(experiment), self._bench.name(experiment.subject)
        points = apply(start, np.vstack([surface.triangles.points for surface in self._surfaces_of(name)]))
        # The side that is nearest to the camera stays in view, however the body turns about y.
        front = points[points[:, 1] < points[:, 1].min() + 5e-4]
        marker = apply(np.linalg.inv(start), (front.min(axis=0) + front.max(axis=0)) / 2)
        camera = self._lens.framing(self._room_for(experiment, points), 1.2)
        key = (name, experiment.kind == "tilt", experiment.radius if experiment.kind == "strike" else 0.0)
        if key not in self._renderers:
            self._renderers[key] = self._bench_renderer(*key)
        return Stage(self._renderers[key], {BOARD: np.eye(4)}, camera, tidy(marker, 5))

    def _surfaces_of(self, name: str) -> list[SavedSurface]:
        """Return what is seen of a moving body. One that has no look is shown as a small grey ball."""
        found = [surface for surface in self._visuals.surfaces if surface.body == name]
        return found or [SavedSurface(name, name, _ball(0.01), _plain(0.3))]

    def _room_for(self, experiment: Experiment, points: Array) -> Array:
        """Return points that the frame must hold, for the motion that an experiment usually gives."""
        box = np.array(list(product(*zip(points.min(axis=0), points.max(axis=0), strict=True))))
        shifts: list[Any] = {"launch": [(-0.1, 0, 0), (0.25, 0, 0)], "strike": [(-0.16, 0, 0), (0.2, 0, 0)]}.get(
            experiment.kind, []
        )
        if experiment.kind == "tilt":
            tilted = axes_of_rpy(0, math.radians(experiment.angle_deg) * 0.7, 0)
            return np.vstack([box, box @ tilted.T, np.add(box, (0.2, 0, 0)) @ tilted.T, (-0.1, 0, 0)])
        if experiment.kind == "toss":
            reach = np.linalg.norm(box - experiment.start, axis=1).max()
            box = experiment.start + 0.8 * reach * np.array([(-1, 0, -1), (1, 0, 1)])
            apex = experiment.velocity[2] ** 2 / 2 / self._bench.labelled.scene.physics.gravity
            shifts = [(0.4, 0, 0), (0, 0, apex)]
        elif experiment.kind in ("drop", "push"):
            shifts = [(0, 0, -experiment.height)]
            if experiment.kind == "push":
                shifts.append(0.3 * np.divide(experiment.force, np.linalg.norm(experiment.force) or 1))
        room = np.vstack([box + shift for shift in [(0, 0, 0), *shifts]])
        return room.clip((-np.inf, -np.inf, 0))

    def _bench_renderer(self, name: str, tilts: bool, ball_radius: float) -> ShadedFrames:
        board = BOARD if tilts else None
        surfaces = [*self._surfaces_of(name), *_board(board)]
        wall = primitives.box((20, 0.1, 20))
        surfaces.append(
            SavedSurface("wall", None, wall._replace(points=np.add(wall.points, (0, 1.5, 0))), _plain(0.42))
        )
        if ball_radius:
            surfaces.append(SavedSurface(BALL, BALL, _ball(ball_radius), SavedLook((0.5, 0.5, 0.52), 0.25, 1.0, None)))
        rest = {surface.body: np.eye(4) for surface in surfaces if surface.body}
        return ShadedFrames(SavedVisuals(tuple(surfaces), _LIGHTS, {}, rest))

    def _joint_stage(self, label: str) -> Stage:
        """Try cameras all round a joint, and take the one that sees some point of it move furthest."""
        scene, joint, visuals = self._bench.labelled.scene, self._bench.labelled.joints[label], self._visuals
        held, moving = {each.child for each in scene.joints}, carried(scene.joints, joint.child)
        robots = tuple(f"{robot.name}/" for robot in scene.robots)
        shown = [s for s in visuals.surfaces if (not s.body or s.body in held) and not s.name.startswith(robots)]
        shown += [surface for surface in self._surfaces_of(joint.child) if surface.name == joint.child]
        rest = {joint.child: scene.body(joint.child).pose.matrix()} | visuals.rest_poses
        corners = np.vstack([s.triangles.points[s.triangles.indices] for s in self._surfaces_of(joint.child)])
        # Points near the corners of triangles lie on the surface, and not on its very edge.
        candidates = (0.85 * corners + 0.15 * corners.mean(axis=1, keepdims=True)).reshape(-1, 3)
        candidates = apply(rest[joint.child], candidates[:: math.ceil(len(candidates) / _MOST_CANDIDATES)])
        moves = [motion(joint, frame_of(scene, joint), part * span_of(joint)) for part in np.linspace(0, 1, 4)]
        paths = np.array([apply(move, candidates) for move in moves])
        meshes = Meshes([surface.triangles for surface in shown], [surface.body for surface in shown])
        views = []
        for elevation, azimuth in product(np.radians([20, 40]), np.radians(np.arange(15, 360, 30))):
            ahead = -np.array([np.cos(azimuth), np.sin(azimuth), np.tan(elevation)]) * np.cos(elevation)
            camera = self._lens.model_copy(update={"fovy_deg": 30.0}).framing(paths.reshape(-1, 3), 1.3, ahead)
            poses = [rest | {name: move @ rest[name] for name in moving if name in rest} for move in moves]
            seen = np.array([_is_seen(meshes, camera, *each) for each in zip(poses, paths, strict=True)])
            steps = np.linalg.norm(np.diff(camera.project(paths), axis=0), axis=-1).min(axis=0)
            worth = np.nan_to_num(steps) * (seen.all(axis=0) + 0.01) * np.sqrt(seen.mean() + 0.01)
            views.append((round(float(worth.max()), 3), camera, tidy(candidates[worth.round(3).argmax()], 5)))
        _, camera, marker = max(views, key=lambda view: view[0])
        return Stage(ShadedFrames(replace(visuals, surfaces=tuple(shown), rest_poses=rest)), rest, camera, marker)


def _is_seen(meshes: Meshes, camera: Camera, poses: dict[str, Array], points: Array) -> Array:
    small = saved(camera.model_copy(update={"width": 192, "height": 108}))
    depth, (across, down, ahead) = meshes.cast(small, poses).depth_m, apply(projection_of(small), points).T
    row, column = (down / ahead).astype(int).clip(0, 107), (across / ahead).astype(int).clip(0, 191)
    return depth[row, column] > 0.99 * ahead


def _plain(grey: float) -> SavedLook:
    return SavedLook((grey, grey, 1.05 * grey), 0.8, 0.0, None)


def _ball(radius: float) -> Triangles:
    return primitives.sphere(radius)


def _board(body: str | None) -> list[SavedSurface]:
    """Return the bench's top, in squares of two greys, and its edge."""
    cells = np.array(list(product(range(-24, 24), range(-4, 4))))
    surfaces = []
    for shade, grey in enumerate((0.1, 0.17)):
        corners = (cells[cells.sum(axis=1) % 2 == shade, None] + [(0, 0), (1, 0), (1, 1), (0, 1)]).reshape(-1, 2)
        points = np.column_stack([SQUARE_M * corners, np.zeros(len(corners))])
        indices = (np.arange(0, len(points), 4)[:, None] + (0, 1, 2, 0, 2, 3)).reshape(-1, 3)
        triangles = Triangles(points, np.tile((0.0, 0.0, 1.0), (len(points), 1)), indices)
        surfaces.append(SavedSurface(f"squares_{shade}", body, triangles, _plain(grey)))
    slab = primitives.box((48 * SQUARE_M, 8 * SQUARE_M, 0.02))
    return [*surfaces, SavedSurface("edge", body, slab._replace(points=slab.points - (0, 0, 0.0105)), _plain(0.05))]
