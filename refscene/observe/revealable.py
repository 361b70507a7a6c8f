"""Work out which parameters of θ a scene's probes can reveal. Skill counts only those."""

from collections.abc import Collection, Iterator

from refscene.observe.labelled import LabelledScene
from refscene.observe.probes import Probe
from refscene.scene.quantities import CONTACT_FRICTION, MASS, RESTITUTION, quantities_of


def revealable_keys(labelled: LabelledScene, probes: Collection[Probe]) -> list[str]:
    """List the public keys of the parameters that the motion under these probes determines.

    An inert parameter is never among them. In a family that has no probes, every other parameter is.
    """
    acting = {labelled.key(key) for probe in probes for key in _acting(labelled, probe)}
    return [key for key, parameter in labelled.theta.items() if not parameter.inert and (key in acting or not probes)]


def _acting(labelled: LabelledScene, probe: Probe) -> Iterator[str]:
    """Yield the keys, by their names in the scene, of the values that one probe's motion determines."""
    scene = labelled.scene
    if probe.kind == "joint":
        joint = labelled.joints[probe.subject]
        yield from (f"{joint.name}.{quantity.name}" for quantity in quantities_of("joint"))
        if joint.kind == "prismatic":  # a hinge shows a moment of inertia, and no mass
            yield f"{joint.child}.{MASS.name}"
        return
    subject, surface = (labelled.names.get(label, label) for label in (probe.subject, probe.surface))
    if probe.kind == "slide" and any(probe.efforts):  # coasting and falling are the same for every mass
        yield f"{subject}.{MASS.name}"
    materials = {shape.material for shape in scene.body(subject).colliders}
    materials |= {surface} if surface in scene.materials else {s.material for s in scene.body(surface).colliders}
    quantity = CONTACT_FRICTION if probe.kind == "slide" else RESTITUTION
    values = {key: scene.value_of(key) for key in (f"{name}.{quantity.name}" for name in materials if name)}
    yield from (key for key, value in values.items() if value == max(values.values()))  # the larger of two acts
