"""Draw the frames of an experiment, with what is applied to its subject, and make a scene's clips of them."""

import io
import math
import tempfile
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from refscene.observe.bench.experiments import Experiment
from refscene.observe.bench.plan import filmed_experiments, shared_fields
from refscene.observe.bench.running import BALL, Bench, Motion
from refscene.observe.bench.sheets import DOT_PX, Clip, Videos, VideoSheet
from refscene.observe.bench.stage import BOARD, Stage, Stages, saved
from refscene.observe.levels import Level
from refscene.observe.pinhole import CONVENTION, Pinhole
from refscene.scene.pose import apply, axes_of_rpy, matrix_of, transform
from refscene.scene.values import Array

SHEET_FRAMES = 12
_COLUMNS, _SHEET_SCALE = 4, 2 / 3
_ARROW, _ARROW_PX = (255, 190, 0), 0.11
"""The colour of an arrow, and its length as a share of the frame's width."""
_ABOUT = (
    "Clips of experiments on this scene. Frame k of a clip is at k / `fps` seconds. A magenta dot marks the point "
    "`marker` of the body that moves, which is in a free body's own frame, or in the text's frame with the joint at "
    "zero. An orange arrow shows a push while it acts. Each clip's `frames` is a picture of some of its frames. "
    f"Cameras are in the frame of their experiment, and follow {CONVENTION}."
)


def make_videos(bench: Bench, usd: Path, level: Level) -> Videos:
    """Run and film each of a scene's experiments. `usd` is the scene's file, which has its looks."""
    from refscene.render.video import Video
    from refscene.usd.read_visuals import read_visuals

    experiments, clips, files, is_finite = filmed_experiments(bench), {}, {}, True
    fields = shared_fields(bench, _ABOUT, {experiment.kind for experiment in experiments.values()})
    stages = Stages(bench, read_visuals(usd), level.width_px)
    for name, experiment in experiments.items():
        stage, motion = stages.of(experiment), bench.run(experiment, level.fps)
        is_finite &= all(np.isfinite(poses).all() for poses in motion.poses.values())
        times = experiment.times(level.fps)
        frames = list(draw_frames(bench, stage, experiment, motion, times))
        camera = Pinhole.of(f"videos/{name}.mp4", stage.camera)
        clip = Clip(
            experiment=experiment, camera=camera, fps=level.fps, marker=stage.marker, frames=f"videos/{name}.jpg"
        )
        with tempfile.TemporaryDirectory() as folder:
            video = Video(path := Path(folder, "clip.mp4"), level.fps, len(frames), bare=True)
            for frame in frames:
                video.add(frame)
            video.close()
            files[camera.image] = path.read_bytes()
        chosen = np.unique(np.linspace(0, len(frames) - 1, SHEET_FRAMES).round().astype(int))
        clips[name], files[clip.frames] = clip, sheet_of([frames[index] for index in chosen])
    return Videos(VideoSheet(**fields, clips=clips), files, bool(is_finite))


def draw_frames(bench: Bench, stage: Stage, experiment: Experiment, motion: Motion, times: Array) -> Iterator[Array]:
    """Yield the frame at each time, as sRGB bytes. `motion` has a row for each."""
    camera, last = saved(stage.camera), None
    for index, time in enumerate(times.tolist()):
        board = (
            transform(axes=axes_of_rpy(0, float(experiment.angle_at(time)), 0)) if experiment.kind == "tilt" else None
        )
        poses = {name: matrix_of(np.nan_to_num(rows[index])) for name, rows in motion.poses.items()}
        if board is not None:
            poses = {name: board @ pose for name, pose in poses.items()} | {BOARD: board}
        state = np.array(list(poses.values())).round(6).tobytes()
        if state != last:  # most clips end at rest
            last, rgb = state, stage.renderer.render(camera, stage.rest_poses | poses, True).rgb
        marker, arrow, words = _applied(bench, stage, experiment, poses, time)
        image = Image.fromarray(rgb)
        canvas = ImageDraw.Draw(image)
        if arrow is not None:
            start, towards = stage.camera.project([arrow[0], arrow[0] + 1e-3 * arrow[1]])
            _draw_arrow(canvas, start, towards, _ARROW_PX * camera.width)
        line_px = max(camera.height // 15, 13)
        canvas.rectangle((0, 0, camera.width, line_px + 3), "black")
        for left, text in ((4, f"{time:.3f} s"), (4.3 * line_px, words)):
            image.paste("white", (round(left), 0), _lettering(text, line_px))
        yield _with_dot(np.array(image), stage.camera.project(marker))


def _applied(
    bench: Bench, stage: Stage, experiment: Experiment, poses: dict[str, Array], time: float
) -> tuple[Array, tuple[Array, Array] | None, str]:
    """Return where the marker is at a time, the point and the direction of any push, and a caption."""
    if experiment.kind == "drive":
        joint, child = bench.joints[experiment.subject], bench.labelled.joints[experiment.subject].child
        marker = apply(poses[child] @ np.linalg.inv(stage.rest_poses[child]), stage.marker)
        if not (effort := float(experiment.effort_at(np.array(time)))):
            return marker, None, f"{experiment.subject}: let go"
        slides = joint.kind == "prismatic"
        along = np.array(joint.axis) if slides else np.cross(joint.axis, marker - joint.origin)
        return marker, (marker, np.sign(effort) * along), f"{experiment.subject}: {effort:g} {'N' if slides else 'N m'}"
    pose, ahead = poses[bench.name(experiment.subject)], np.array([1.0, 0, 0])
    marker, arrow, words = apply(pose, stage.marker), None, "let go"
    if experiment.kind == "launch" and time <= experiment.lead_s:
        arrow, words = (marker, ahead), f"pushed at {experiment.speed:g} m/s"
    elif experiment.kind == "toss":
        arrow, words = (marker, ahead), f"tossed, and pushed with {experiment.force:g} N"
    elif experiment.kind == "push" and time < experiment.duration_s:
        force = np.array(experiment.force)
        arrow, words = (apply(pose, experiment.point), force), f"pushed with {np.linalg.norm(force):.3g} N"
    elif experiment.kind == "tilt":
        words = f"tilted by {math.degrees(experiment.angle_at(time)):.1f}°"
    elif experiment.kind == "strike" and BALL in poses:
        words = f"struck by {experiment.mass:g} kg at {experiment.speed:g} m/s"
    elif experiment.kind == "drop":
        words = f"dropped from {100 * experiment.height:g} cm" if experiment.height else "at rest"
    return marker, arrow, f"{experiment.subject}: {words}"


@lru_cache(maxsize=1024)
def _lettering(text: str, size: int) -> Image.Image:
    mask = Image.new("L", (len(text) * size, size + 3))
    ImageDraw.Draw(mask).text((0, 0), text, 255, ImageFont.load_default(size))
    return mask


def _draw_arrow(canvas: ImageDraw.ImageDraw, start: Array, towards: Array, length: float) -> None:
    if not (0 < (norm := np.linalg.norm(towards - start)) < np.inf and np.abs(start).max() < 1e4):
        return
    along = (towards - start) / norm
    neck, across = start + 0.75 * length * along, 0.11 * length * along[::-1] * (1, -1)
    canvas.line([tuple(start), tuple(neck)], _ARROW, 3)
    canvas.polygon([tuple(start + length * along), tuple(neck + across), tuple(neck - across)], _ARROW)


def _with_dot(rgb: Array, center: Array) -> Array:
    """Paint a magenta dot in a black ring, with smooth edges so that its centre is not rounded to a pixel."""
    size = np.array(rgb.shape[1::-1])
    if not ((center > -2 * DOT_PX) & (center < size + 2 * DOT_PX)).all():
        return rgb
    (left, top), (right, bottom) = (np.clip(center + way * 2 * DOT_PX, 0, size).astype(int) for way in (-1, 1))
    rows, columns = np.mgrid[top:bottom, left:right] + 0.5
    distance, patch = np.hypot(columns - center[0], rows - center[1])[..., None], rgb[top:bottom, left:right]
    ring, dot = ((radius + 0.5 - distance).clip(0, 1) for radius in (1.7 * DOT_PX, DOT_PX))
    patch[:] = np.rint(patch * (1 - ring) + dot * (255, 0, 255))
    return rgb


def sheet_of(frames: Sequence[Array]) -> bytes:
    """Lay frames out in rows, and return the JPEG file. A single frame keeps its size."""
    scale, columns = (1, 1) if len(frames) == 1 else (_SHEET_SCALE, _COLUMNS)
    width, height = (round(scale * side) for side in frames[0].shape[1::-1])
    sheet = Image.new("RGB", (columns * width, math.ceil(len(frames) / columns) * height))
    for index, frame in enumerate(frames):
        small = Image.fromarray(frame).resize((width - 2, height - 2) if columns > 1 else (width, height))
        sheet.paste(small, (index % columns * width, index // columns * height))
    sheet.save(file := io.BytesIO(), "JPEG", quality=60, optimize=True)
    return file.getvalue()
