"""The reference solver of `-video` packages. It follows the dot in each clip, and fits Newton's laws to its path."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from refscene.observe.bench.sheets import DOT_PX, Clip, VideoSheet
from refscene.observe.observation import Observation
from refscene.scene.pose import apply
from refscene.scene.quantities import CONTACT_FRICTION, JOINT_DAMPING, JOINT_FRICTION, MASS, RESTITUTION
from refscene.scene.theta import Prior
from refscene.scene.values import Array
from refscene.scoring.laws import Record, law_of
from refscene.scoring.ledger import Identified, Ledger
from refscene.scoring.subjects import FreeBody, LoneJoint, Subject

_NOISE_PX = 0.115
"""The error in a dot's centre, which comes from the video's compression."""
_LEAST_MAGENTA = 110
_OF_BODIES = {"": 0.0, CONTACT_FRICTION.name: 0.0035, RESTITUTION.name: 0.003}
_OF_JOINTS = {"prismatic": {"": 0.0005}, "revolute": {"": 0.001, JOINT_DAMPING.name: 0.005, JOINT_FRICTION.name: 0.03}}
"""The errors of the laws and the tracking that the noise does not account for, as `Fit.with_model_error` takes them."""
_POSITIONS = {"prismatic": np.linspace(-0.05, 1.0, 2101), "revolute": np.linspace(-0.2, 3.4, 1801)}


def identify_from_video(observation: Observation, sheet: VideoSheet, priors: Mapping[str, Prior]) -> Identified:
    """Estimate θ from the pixels of a package's clips, its cameras, and what it states of each experiment."""
    ledger = Ledger(observation, priors)
    for label in (*sheet.bodies, *sheet.joints):
        clips = [clip for clip in sheet.clips.values() if clip.experiment.subject == label]
        subject = _subject(sheet, label, clips, ledger)
        usable = (clip for clip in clips if law_of(clip.experiment))
        subject.add(
            [_record(sheet, clip, np.array(list(_dots(observation.folder / clip.camera.image)))) for clip in usable]
        )
        subject.report(ledger)
    return ledger.finish()


def _subject(sheet: VideoSheet, label: str, clips: list[Clip], ledger: Ledger) -> Subject:
    experiments = [clip.experiment for clip in clips]
    if joint := sheet.joints.get(label):
        effort = max(max(each.efforts) for each in experiments if each.kind == "drive")
        radius = float(np.linalg.norm(np.cross(np.subtract(clips[0].marker, joint.origin), joint.axis)))
        return LoneJoint(sheet, label, ledger, _OF_JOINTS[joint.kind], effort, None, radius)
    mass = next(each.mass for each in experiments if each.kind == "strike")
    ledger.hint({f"{label}.{MASS.name}": Prior(low=mass / 3, median=mass, high=3 * mass)})
    return FreeBody(sheet, label, ledger, _OF_BODIES, -np.inf)


def _dots(path: Path) -> Iterator[tuple[float, float]]:
    """Yield the column and the row of the dot's centre in each frame, or NaN where it is not wholly in view."""
    import av

    with av.open(str(path)) as file:
        for frame in file.decode(video=0):
            yield _dot(frame.to_ndarray(format="rgb24"))


def _dot(rgb: Array) -> tuple[float, float]:
    """Find the dot by its colour. Then centre on its brightness within the black ring, which a video keeps sharper."""
    coarse = rgb[::2, ::2].astype(np.int16)
    magenta = np.minimum(coarse[..., 0], coarse[..., 2]) - coarse[..., 1]
    top, left = 2 * np.array(np.unravel_index(magenta.argmax(), magenta.shape)) - (reach := round(2.5 * DOT_PX))
    patch = rgb[max(top, 0) : top + 2 * reach + 1, max(left, 0) : left + 2 * reach + 1].astype(float)
    if magenta.max() < _LEAST_MAGENTA or patch.shape[:2] != (2 * reach + 1,) * 2:
        return np.nan, np.nan
    places = np.mgrid[: 2 * reach + 1, : 2 * reach + 1] + 0.5
    weights = (np.minimum(patch[..., 0], patch[..., 2]) - patch[..., 1] - _LEAST_MAGENTA / 2).clip(0)
    for _ in range(3):
        row, column = (places * weights).sum(axis=(1, 2)) / weights.sum()
        within = (1.3 * DOT_PX + 0.5 - np.hypot(places[0] - row, places[1] - column)).clip(0, 1)
        weights = within * (patch @ (0.299, 0.587, 0.114)) + 1e-9
    row, column = (places * weights).sum(axis=(1, 2)) / weights.sum()
    return left + column, top + row


def _record(sheet: VideoSheet, clip: Clip, pixels: Array) -> Record:
    """Turn the dot's path in the picture into positions of a joint, or of a point on the bench."""
    experiment, camera, is_seen = clip.experiment, clip.camera, np.isfinite(pixels).all(axis=1)
    times, pixels = experiment.times(clip.fps)[is_seen], pixels[is_seen]
    if joint := sheet.joints.get(experiment.subject):
        grid = _POSITIONS[joint.kind]
        path = np.nan_to_num(camera.project(joint.carrying(np.array(clip.marker), grid)[:, 0]), nan=1e6)
        slopes = np.gradient(path, grid, axis=0)
        nearest = np.linalg.norm(path - pixels[:, None], axis=-1).argmin(axis=1)
        speeds = np.linalg.norm(slopes[nearest], axis=1)
        positions = grid[nearest] + ((pixels - path[nearest]) * slopes[nearest]).sum(axis=1) / speeds**2
        return Record(experiment, times, positions, _NOISE_PX / float(np.median(speeds)) if len(speeds) else 1.0)
    # A guided or a tossed body keeps its y, so the dot lies where its ray meets that plane.
    marker, (eye, rays) = apply(sheet.bodies[experiment.subject].start(experiment), clip.marker), camera.rays(pixels)
    points = eye + rays * ((marker[1] - eye[1]) / rays[:, 1:2])
    if experiment.kind == "tilt":
        cos, sin, (x, y, z) = np.cos(experiment.angle_at(times)), np.sin(experiment.angle_at(times)), points.T
        points = np.column_stack([cos * x - sin * z, y, sin * x + cos * z])
    return Record(experiment, times, points, _NOISE_PX * float(np.linalg.norm(marker - eye)) / camera.fx, clip.marker)
