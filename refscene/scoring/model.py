"""Turn a rebuilt scene or the true one into a model: a `Scene` for the engines, with public labels as its names."""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from refscene.errors import AnswerError, unknown
from refscene.scene.mesh import hull_corners
from refscene.scene.parts import anchor, bounds, hull_of_corners, is_ground, solid_mass, volume
from refscene.scene.pose import Pose, apply
from refscene.scene.quantities import (
    split_key,
)
from refscene.scene.schema import Body, Joint, MassProperties, Scene, Shape
from refscene.scene.values import tidy
from refscene.scoring.rebuilt import MOST_PARTS, RebuiltBody, RebuiltScene, RebuiltShape

_FURTHEST_M = 100.0
_ROBOT = "robot"


def true_model(scene: Scene, labels: Mapping[str, str]) -> Scene:
    """Make the model of the true scene, with the cameras that were rendered."""
    hidden = {owner for owner, quantity in map(split_key, scene.theta) if quantity.component is not None}
    named = {
        "bodies": tuple(
            body.model_copy(update={"name": labels.get(body.name, body.name), "solid": _solid(body, hidden)})
            for body in scene.bodies
        ),
        "joints": tuple(
            joint.model_copy(update={"name": labels.get(joint.name, joint.name)}) for joint in scene.joints
        ),
    }
    model = _build(RebuiltScene.model_validate(scene.model_dump()), labels, scene.model_copy(update=named))
    return model.model_copy(update={"cameras": {name: c for name, c in scene.cameras.items() if c.rendered}})


def _solid(body: Body, with_hidden_center: set[str]) -> MassProperties | None:
    """Return a body's `solid`, which marks it in a model as one whose frame matters."""
    return body.solid or (solid_mass(body.shapes, 1.0) if body.name in with_hidden_center else None)


def rebuilt_model(rebuilt: RebuiltScene, labels: Mapping[str, str], truth: Scene) -> Scene:
    """Make the model of a rebuilt scene, on the true ground and under the true gravity.

    Parts that do not fit together raise an `AnswerError` or a `ValueError`.
    """
    if (count := sum(bool(shape.material) for body in rebuilt.bodies for shape in body.shapes)) > MOST_PARTS:
        raise AnswerError(f"it has {count} colliders, and {MOST_PARTS} is the most.")
    model = _build(rebuilt, labels, truth)
    bodies = [body for body in model.bodies if not is_ground(body)]
    for body in bodies:
        if body.colliders and np.abs(bounds(body)).max() > _FURTHEST_M:
            raise AnswerError(f"{body.name} reaches further than {_FURTHEST_M:g} m. Lengths are in metres.")
    ground = [
        body.model_copy(
            update={
                "name": f"_ground_{index}",
                "shapes": tuple(s.model_copy(update={"material": f"_ground_{s.material}"}) for s in body.shapes),
            }
        )
        for index, body in enumerate(filter(is_ground, truth.bodies))
    ]
    materials = model.materials | {f"_ground_{name}": material for name, material in truth.materials.items()}
    return Scene(**dict(model) | {"bodies": (*ground, *bodies), "materials": materials})


def _build(rebuilt: RebuiltScene, labels: Mapping[str, str], truth: Scene) -> Scene:
    """Build a model. A part that has its name in the true scene gets its label, so the true scene is a valid answer."""

    def label(name: str) -> str:
        return labels.get(name, name)

    for kind, items in (("body", rebuilt.bodies), ("joint", rebuilt.joints)):
        for name, count in Counter(label(item.name) for item in items).items():
            if count > 1:
                raise AnswerError(f"the {kind} {name} is given {count} times.")
    bodies = {label(body.name): _body(body, labels) for body in rebuilt.bodies if body.name != _ROBOT}
    sprung = {joint.name for joint in truth.joints if joint.stiffness}
    framed = {body.name: body for body in truth.bodies if body.solid}
    joints = []
    for given in rebuilt.joints:
        parent, child = given.parent and label(given.parent), label(given.child)
        for name in filter(None, (parent, child)):
            if name not in bodies:
                raise AnswerError(f"the joint {given.name}: " + unknown("body", name, bodies))
        parent = parent if parent and bodies[parent].mass else None
        own = {"name": label(given.name), "parent": parent, "child": child}
        joints.append(Joint(**dict(given) | own | ({} if label(given.name) in sprung else {"stiffness": 0.0})))
    _require_tree(joints)
    # The base of an object with joints stays a link, since the links of one object do not collide with each other.
    bases = [j for j in joints if j.kind == "fixed" and j.parent is None and j.child in framed and bodies[j.child].mass]
    joints = [*bases, *_anchored(_welded([joint for joint in joints if joint not in bases], bodies), bodies)]
    held = {name for joint in joints for name in (joint.parent, joint.child)}
    return Scene(
        family="rebuilt",
        theta={},
        physics=truth.physics,
        materials={label(name): material for name, material in rebuilt.materials.items()},
        appearances={},
        bodies=tuple(_settled(b, b.name in held, framed.get(b.name)) for b in bodies.values() if b.has_physics),
        joints=tuple(joints),
        cameras={},
        lights={},
    )


def _body(given: RebuiltBody, labels: Mapping[str, str]) -> Body:
    solids = [(shape, labels.get(shape.material, shape.material)) for shape in given.shapes if shape.material]
    shapes = tuple(_shape(shape, f"shape_{index}", material) for index, (shape, material) in enumerate(solids))
    mass = given.mass
    if isinstance(mass, float):
        if not shapes:
            raise AnswerError(f"the body {given.name} has a mass, and no collider to spread it over.")
        mass = solid_mass(shapes, mass)
    return Body(name=labels.get(given.name, given.name), pose=given.pose, shapes=shapes, mass=mass)


def _shape(given: RebuiltShape, name: str, material: str) -> Shape:
    if given.kind != "mesh" and given.size:
        return Shape(name=name, kind=given.kind, size=given.size, pose=given.pose, material=material)
    try:
        shape = hull_of_corners(name, hull_corners(given.points), material)
    except ValueError as error:
        raise AnswerError(f"the mesh {given.name} is flat, so it has no volume to collide with.") from error
    return shape.model_copy(update={"pose": Pose.from_matrix(given.pose.matrix() @ shape.pose.matrix())})


def _require_tree(joints: list[Joint]) -> None:
    parents = {joint.child: joint.parent for joint in joints}
    if len(parents) < len(joints):
        raise AnswerError("a body is the child of two joints.")
    for start in parents:
        name: str | None = start
        for _ in parents:
            name = parents.get(name or "")
        if name in parents:
            raise AnswerError(f"the joints above {start} form a loop.")


def _welded(joints: list[Joint], bodies: dict[str, Body]) -> list[Joint]:
    """Remove the fixed joints, return the others, and update `bodies` to match.

    A body that is welded to the world becomes static, and one that is welded to another body becomes part of it.
    """
    while weld := next((joint for joint in joints if joint.kind == "fixed"), None):
        child = bodies[weld.child]
        if weld.parent:
            bodies[weld.parent] = _merged(bodies[weld.parent], bodies.pop(weld.child))
        else:
            bodies[weld.child] = child.model_copy(update={"mass": None})
        joints = [
            joint.model_copy(update={"parent": weld.parent}) if joint.parent == weld.child else joint
            for joint in joints
            if joint is not weld
        ]
    return joints


def _merged(body: Body, part: Body) -> Body:
    moved = _reframed(part, body.pose)
    shapes = tuple(s.model_copy(update={"name": f"shape_{i}"}) for i, s in enumerate(body.shapes + moved.shapes))
    mass = sum(each.mass.mass for each in (body, part) if each.mass)
    return body.model_copy(update={"shapes": shapes, "mass": solid_mass(shapes, mass) if shapes else body.mass})


def _anchored(joints: Iterable[Joint], bodies: dict[str, Body]) -> list[Joint]:
    """Give each joint whose parent is the world an anchor body as its parent, and add that body to `bodies`."""
    found = []
    for joint in joints:
        if joint.parent is None:
            base, weld = anchor(f"_base_of_{joint.name}", bodies[joint.child].pose)
            bodies[base.name], joint = base, joint.model_copy(update={"parent": base.name})
            found.append(weld)
        found.append(joint)
    return found


def _settled(body: Body, is_held: bool, true: Body | None) -> Body:
    """Give a free body a frame that probes can place it by, since authors put an origin anywhere.

    That frame is the one of the true body, if its frame matters, and is otherwise at the body's centre.
    """
    if body.mass and not is_held:
        if not body.shapes:
            raise AnswerError(f"the body {body.name} has a mass, and neither a collider nor a joint.")
        centred = Pose(position=tidy(bounds(body).mean(axis=0)), orientation=body.pose.orientation)
        body = _reframed(body, _frame_like(true, body) if true else centred)
    return body.model_copy(update={"solid": true and true.solid})


def _frame_like(true: Body, body: Body) -> Pose:
    """Return a true body's frame, moved by as much as a rebuilt body is out of place."""
    shift = bounds(body).mean(axis=0) - bounds(true).mean(axis=0) if body.colliders and true.colliders else 0.0
    return Pose(position=tidy(np.add(true.pose.position, shift)), orientation=true.pose.orientation)


def _reframed(body: Body, pose: Pose) -> Body:
    """Return the same body in the same place, with its frame at `pose`."""
    shift = np.linalg.inv(pose.matrix()) @ body.pose.matrix()
    shapes = tuple(s.model_copy(update={"pose": Pose.from_matrix(shift @ s.pose.matrix())}) for s in body.shapes)
    mass: MassProperties | None = body.mass
    if mass:
        axes = Pose.from_matrix(shift @ Pose(orientation=mass.principal_axes).matrix()).orientation
        center = tidy(apply(shift, mass.center_of_mass))
        mass = mass.model_copy(update={"center_of_mass": center, "principal_axes": axes})
    return Body(name=body.name, pose=pose, shapes=shapes, mass=mass)


def theta_of(model: Scene, keys: Iterable[str], truth: Scene) -> dict[str, float]:
    """Read the values of these keys of θ from a model, and leave out the keys that it does not have."""
    used = {shape.material for body in model.bodies for shape in body.shapes}
    bodies, found = {body.name: body for body in model.bodies}, {}
    for key in keys:
        owner, quantity = split_key(key)
        if quantity.owner == "material":
            shapes = bodies[owner].shapes if owner in bodies else ()
            if shapes and owner not in {shape.material for shape in shapes}:
                owner = str(max(shapes, key=volume).material)
            if owner not in used:
                continue
        if quantity.component is not None and owner in bodies and bodies[owner].mass:
            found[key] = quantity.read(_reframed(bodies[owner], _frame_like(truth.body(owner), bodies[owner])).mass)
            continue
        try:
            found[key] = model.value_of(f"{owner}.{quantity.name}")
        except ValueError:
            continue
    return found
