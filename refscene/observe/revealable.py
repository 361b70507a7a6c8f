"""Work out which parameters of θ a scene's probes can reveal. Skill counts only those."""

from collections.abc import Collection, Iterator

import numpy as np

from refscene.observe.labelled import LabelledScene
from refscene.observe.probes import Probe, TossProbe
from refscene.scene.quantities import CENTER_OF_MASS, CONTACT_FRICTION, MASS, RESTITUTION, quantities_of


def revealable_keys(labelled: LabelledScene, probes: Collection[Probe], has_geometry: bool = False) -> list[str]:
    """List the public keys of the parameters that the motion under these probes determines.

    An inert parameter is never among them. In a family that has no probes, every other parameter is.
    `has_geometry` says whether the probes come with the scene's geometry.
    """
    acting = {labelled.key(key) for probe in probes for key in _acting(labelled, probe, has_geometry)}
    acting |= set(_centers(labelled, [probe for probe in probes if probe.kind == "toss"]))
    return [key for key, parameter in labelled.theta.items() if not parameter.inert and (key in acting or not probes)]


def _centers(labelled: LabelledScene, tosses: list[TossProbe]) -> Iterator[str]:
    """Yield the public keys of the coordinates of centres of mass that some tosses determine.

    A toss shows where the centre of mass is across the axis of its spin, and not along it.
    """
    for label in {toss.subject for toss in tosses}:
        angles = np.radians([toss.direction_deg for toss in tosses if toss.subject == label and toss.spin])
        spins = np.column_stack([-np.sin(angles), np.cos(angles), 0 * angles])
        own = spins @ labelled.scene.body(labelled.names.get(label, label)).pose.matrix()[:3, :3]
        for axis, along in zip(CENTER_OF_MASS, own.T, strict=True):
            if len(own) and (np.linalg.matrix_rank(own, tol=0.1) > 1 or np.abs(along).max() < 0.01):
                yield f"{label}.{axis.name}"


def _acting(labelled: LabelledScene, probe: Probe, has_geometry: bool) -> Iterator[str]:
    """Yield the keys, by their names in the scene, of the values that one probe's motion determines."""
    scene = labelled.scene
    if probe.kind == "joint":
        joint = labelled.joints[probe.subject]
        yield from (f"{joint.name}.{quantity.name}" for quantity in quantities_of("joint"))
        if joint.kind == "prismatic" or has_geometry:  # a hinge shows a moment of inertia, which needs the shape
            yield f"{joint.child}.{MASS.name}"
        return
    if probe.kind == "toss":
        body = scene.body(labelled.names.get(probe.subject, probe.subject))
        if any(probe.efforts):
            yield f"{body.name}.{MASS.name}"
        return
    subject, surface = (labelled.names.get(label, label) for label in (probe.subject, probe.surface))
    if probe.kind == "slide" and any(probe.efforts):  # coasting and falling are the same for every mass
        yield f"{subject}.{MASS.name}"
    materials = {shape.material for shape in scene.body(subject).colliders}
    materials |= {surface} if surface in scene.materials else {s.material for s in scene.body(surface).colliders}
    quantity = CONTACT_FRICTION if probe.kind == "slide" else RESTITUTION
    values = {key: scene.value_of(key) for key in (f"{name}.{quantity.name}" for name in materials if name)}
    yield from (key for key, value in values.items() if value == max(values.values()))  # the larger of two acts
