"""Work out which parameters of θ some evidence reveals, from how that evidence changes with each one.

Skill counts only those parameters. One is revealed if, with all the others unknown too, the evidence at least halves
its prior's standard deviation. That is judged by the Fisher information at the true θ, on MuJoCo.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from refscene.engines.loading import loaded
from refscene.engines.registry import open_engine
from refscene.observe.bench.experiments import Experiment
from refscene.observe.bench.plan import lab_menu
from refscene.observe.bench.running import ENGINE, Bench
from refscene.observe.bench.sheets import Clip, LabSheet, VideoSheet
from refscene.observe.labelled import LabelledScene
from refscene.observe.probes import Gauge, Probe, Rig
from refscene.scene.linkage import free_bodies
from refscene.scene.pose import apply, matrix_of
from refscene.scene.quantities import split_key
from refscene.scene.theta import Prior
from refscene.scene.values import Array

_STEP = 0.002
"""The change in a parameter from which the sensitivity is found, as a share of its prior's width."""
_NOISE_PX = 0.5
"""How well a place in a frame is taken to be known."""
_FINEST = 1e-6


@dataclass(frozen=True)
class Source:
    """The evidence about one free body or joint."""

    subject: str
    surfaces: Collection[str]
    """The labels of the surfaces that the subject is tested on."""
    measure: Callable[[LabelledScene], list[Array]]
    """A function that gives a scene's exact records, in units of their noise. A sample that is not seen is NaN."""


def revealable_keys(
    labelled: LabelledScene, priors: Mapping[str, Prior], sources: Collection[Source], known: Collection[str] = ()
) -> list[str]:
    """List the public keys that some evidence reveals, to an agent that is told the `known` ones.

    An inert parameter is never among them. With no evidence to judge by, every other parameter is.
    """
    theta, scene = labelled.theta, labelled.scene
    keys = [key for key, parameter in theta.items() if not parameter.inert and key not in known]
    if not sources:
        return keys
    names = {labelled.key(name): name for name in scene.theta}
    information = 12 * np.eye(len(keys))  # that of a uniform prior, in units of its width
    for source in sources:
        owners, records = _owners(labelled, source), source.measure(labelled)
        slopes = np.zeros((len(keys), sum(map(len, records))))
        for row, key in enumerate(keys):
            prior, value = priors[key], theta[key].value
            if split_key(names[key])[0] in owners and prior.low < prior.high:
                step = _STEP * (prior.high - prior.low) * (1 if value < prior.median else -1)
                changed = source.measure(LabelledScene(scene.with_values({names[key]: value + step}), labelled.labels))
                slopes[row] = np.concatenate(list(map(_change, records, changed))) / _STEP
        information += slopes @ slopes.T
    variances = np.diag(np.linalg.inv(information))
    return [key for key, variance in zip(keys, variances, strict=True) if variance < 1 / 12 / 4]


def _change(before: Array, after: Array) -> Array:
    """Return the change in each sample that both records have, and zero for the rest of the first."""
    shared = min(len(before), len(after))
    return np.pad(np.nan_to_num(after[:shared] - before[:shared]), (0, len(before) - shared))


def _owners(labelled: LabelledScene, source: Source) -> set[str]:
    """Return the names of all that could bear on a subject's motion. The rest need not be tried."""
    scene = labelled.scene
    named = {labelled.names.get(label, label) for label in (source.subject, *source.surfaces)}
    if source.subject in labelled.joints:
        named |= set(Bench(labelled).linkage(source.subject))
        named |= {joint.name for joint in scene.joints if joint.child in named}
    return named | {str(shape.material) for body in scene.bodies if body.name in named for shape in body.colliders}


def of_probes(probes: Iterable[Probe], gauge: Gauge) -> list[Source]:
    """Return the evidence of some probes that this gauge measures."""
    probes = list(probes)

    def measure(own: list[Probe], labelled: LabelledScene) -> list[Array]:
        scene, subject = labelled.scene, own[0].subject
        others = {body.name for body in free_bodies(scene)} - {labelled.names.get(subject, subject)}
        model = scene.model_copy(update={"bodies": tuple(body for body in scene.bodies if body.name not in others)})
        is_hinge = subject in labelled.joints and labelled.joints[subject].kind == "revolute"
        noise = max(gauge.noise_rad if is_hinge else gauge.noise_m, _FINEST)
        with loaded(open_engine(ENGINE), model) as simulation:
            rig = Rig(simulation, [] if subject in labelled.joints else [subject], labelled.names)
            return [rig.measure(probe, gauge.rate_hz) / noise for probe in own]

    groups = {probe.subject: [each for each in probes if each.subject == probe.subject] for probe in probes}
    return [
        Source(subject, {getattr(probe, "surface", subject) for probe in own}, partial(measure, own))
        for subject, own in groups.items()
    ]


def of_videos(sheet: VideoSheet) -> list[Source]:
    """Return the evidence of a package's clips, which is where each one's marked point is while it is in view."""

    def measure(clips: list[Clip], labelled: LabelledScene) -> list[Array]:
        bench, records = Bench(labelled), []
        for clip in clips:
            motion, subject, camera = bench.run(clip.experiment, clip.fps), clip.experiment.subject, clip.camera
            if motion.joint is not None:
                points = sheet.joints[subject].carrying(np.array(clip.marker), motion.joint)[:, 0]
            else:
                points = np.array([apply(matrix_of(pose), clip.marker) for pose in motion.poses[bench.name(subject)]])
            pixels = camera.project(points)
            pixels[((pixels < 0) | (pixels > (camera.width, camera.height))).any(axis=1)] = np.nan
            records.append(pixels.ravel() / _NOISE_PX)
        return records

    clips = sheet.clips.values()
    return [
        Source(label, surfaces, partial(measure, [clip for clip in clips if clip.experiment.subject == label]))
        for label, surfaces in _subjects(sheet).items()
    ]


def of_lab(sheet: LabSheet) -> list[Source]:
    """Return the evidence that a lab can give, which is judged by a few standard experiments on each subject."""
    gauge = sheet.gauge
    noise_m, noise_rad = max(gauge.noise_m, _FINEST), max(gauge.noise_rad, _FINEST)

    def measure(experiments: list[Experiment], labelled: LabelledScene) -> list[Array]:
        bench, subject = Bench(labelled), experiments[0].subject
        motions = [bench.run(experiment, gauge.rate_hz) for experiment in experiments]
        if joint := sheet.joints.get(subject):
            return [np.array(each.joint) / (noise_m if joint.kind == "prismatic" else noise_rad) for each in motions]
        return [each.poses[bench.name(subject)][:, :3].ravel() / noise_m for each in motions]

    return [
        Source(label, surfaces, partial(measure, lab_menu(sheet, label, standard=True)))
        for label, surfaces in _subjects(sheet).items()
    ]


def _subjects(sheet: VideoSheet | LabSheet) -> dict[str, list[str]]:
    return {label: [body.surface] for label, body in sheet.bodies.items()} | {label: [] for label in sheet.joints}
