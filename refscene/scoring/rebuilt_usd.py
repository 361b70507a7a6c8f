"""Read anybody's USD file as a rebuilt scene. Engines get what is read here, and never the file itself."""

import math
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Tf

from refscene.errors import AnswerError
from refscene.scene.pose import Pose, apply, turn_deg
from refscene.scene.values import significant, tidy
from refscene.scoring.rebuilt import MOST_PARTS, RebuiltScene
from refscene.usd.attributes import advice_on, explain_unread
from refscene.usd.confinement import confined_files
from refscene.usd.read_physics import SIMULATED_JOINTS, SIMULATED_SHAPES, read_stage
from refscene.usd.saved import UNBOUND, SavedBody, SavedCollider, SavedJoint, SavedMaterial, SavedPhysics
from refscene.usd.stage import open_any_stage, unstated_units

_MOST_BYTES = 256 << 20
_ENDLESS = 1e3
_APART_M, _APART_DEG = 1e-3, 0.5
_SUPPLIED = re.compile(r"physx(Scene|Articulation):|physxRigidBody:sleepThreshold|state:\w+:physics:velocity")
"""The attributes that only set up a solver. The reference scene supplies them, so they get no note."""


def read_usd(path: Path, labels: set[str], sprung: Collection[str] = ()) -> tuple[RebuiltScene, list[str]]:
    """Read a USD file as a rebuilt scene, with notes on whatever was not read as it was written.

    A prim that has one of `labels` as its name counts as a body, even if it is not a rigid body. `sprung` holds
    the labels of the joints that have a spring in the true scene. Any other joint's stiffness is not read.
    """
    try:
        confined_files(path, path.parent, _MOST_BYTES)
        stage = open_any_stage(path)
    except Tf.ErrorException as error:
        raise AnswerError(f"it is not readable USD: {str(error).strip()[:400]}") from error
    if unstated := unstated_units(stage):
        raise AnswerError(
            f"it sets no {' and no '.join(unstated)}, so its units and up axis are unclear. "
            'Set metersPerUnit = 1 and upAxis = "Z" for metres with z up.'
        )
    saved = read_stage(stage, left_out="robot")
    for problem in saved.broken:
        raise AnswerError(problem)
    if not 0 < len(saved.colliders) <= MOST_PARTS:
        raise AnswerError(f"it has {len(saved.colliders)} prims with a CollisionAPI; it needs from 1 to {MOST_PARTS}.")
    return _Converter(saved, labels).scene(), list(dict.fromkeys(_notes(saved, sprung)))


def _notes(saved: SavedPhysics, sprung: Collection[str]) -> Iterator[str]:
    """Say what scoring does not use as it is written, beginning with what is most likely to change the score."""
    unread = [attribute for attribute in saved.unread if not _SUPPLIED.match(attribute)]
    yield from (explain_unread(attribute, saved.unread[attribute]) for attribute in unread if advice_on(attribute))
    if others := [attribute for attribute in unread if not advice_on(attribute)]:
        yield f"These attributes are not read: {', '.join(others)[:2000]}."
    for name, joint in saved.joints.items():
        if joint.stiffness and name.rpartition("/")[2] not in sprung:
            yield f"The stiffness of the joint {name} is not read."
        if joint.static_friction != joint.dynamic_friction:
            yield f"Of the joint {name}, only the dynamic friction is read."
    for name, body in saved.bodies.items():
        if body.damping[0] or not body.has_gravity:
            yield f"Of the body {name}, physxRigidBody:linearDamping and physxRigidBody:disableGravity are not read."
    colliders = {name: collider for name, collider in saved.colliders.items() if not _is_floor(saved, collider)}
    for name, collider in colliders.items():
        material = collider.material
        if collider.approximation != "convexHull":
            yield f"The mesh {name} collides as its convex hull."
        if material.static_friction != material.dynamic_friction:
            yield f"Of the material {material.name}, only the dynamic friction is read."
        if set(material.combine_modes) - {"max", "average"}:
            yield f"The combine modes of the material {material.name} are not read."
    yield from (note for note in saved.assumed if "physics scene" not in note)


def _is_floor(saved: SavedPhysics, collider: SavedCollider) -> bool:
    """Return whether a collider is a plane, or a flat mesh at z = 0."""
    if collider.points is None or not len(collider.points):
        return collider.kind == "plane"
    to_world = saved.bodies[collider.body].to_world @ collider.to_body if collider.body else collider.to_body
    return bool(np.abs(apply(to_world, collider.points)[:, 2]).max() < _APART_M)


def _rounded(values: Any) -> Any:
    """Round values that USD holds in single precision."""
    return tuple(significant(value) + 0.0 for value in values)


class _Converter:
    """A converter from a file's physics to a rebuilt scene, whose parts have the last names of their prims."""

    def __init__(self, saved: SavedPhysics, labels: set[str]) -> None:
        self._saved, self._labels = saved, labels
        self._bodies: dict[str, dict[str, Any]] = {}
        self._materials: dict[SavedMaterial, str] = {UNBOUND: "_unbound"}

    def scene(self) -> RebuiltScene:
        saved = self._saved
        for name, collider in saved.colliders.items():
            if not _is_floor(saved, collider):
                self._body(collider.body or self._static_owner(name))["shapes"].append(self._shape(name, collider))
        for name, body in saved.bodies.items():
            self._body(name)["mass"] = None if body.is_kinematic else _mass(body)
        return RebuiltScene.model_validate(
            {
                "joints": [self._joint(name, joint) for name, joint in saved.joints.items()],
                "bodies": list(self._bodies.values()),
                "materials": {
                    name: {"friction": significant(m.dynamic_friction), "restitution": significant(m.restitution)}
                    for m, name in self._materials.items()
                },
            }
        )

    def _body(self, path: str) -> dict[str, Any]:
        if path not in self._bodies:
            name = _unique_name(path, self._labels, [body["name"] for body in self._bodies.values()])
            moving = self._saved.bodies.get(path)
            pose = Pose.from_matrix(moving.to_world) if moving else Pose()
            self._bodies[path] = {"name": name, "pose": pose, "shapes": []}
        return self._bodies[path]

    def _static_owner(self, collider: str) -> str:
        """Return the path of the nearest labelled prim from a static collider upwards, or else of the collider."""
        names = f"{self._saved.root}/{collider}".split("/")
        depth = max((depth for depth, name in enumerate(names, start=1) if name in self._labels), default=len(names))
        return "/".join(names[:depth])

    def _shape(self, name: str, collider: SavedCollider) -> dict[str, Any]:
        if collider.kind not in SIMULATED_SHAPES:
            raise AnswerError(
                f"the collider {name} is a {collider.kind.title()}, not a Cube, Sphere, Cylinder or Mesh."
            )
        if collider.material not in self._materials:
            self._materials[collider.material] = _unique_name(
                collider.material.name, set(), [*self._materials.values()]
            )
        shape = {"name": name, "kind": collider.kind, "material": self._materials[collider.material]}
        if collider.points is not None:
            return shape | {"points": apply(collider.to_body, collider.points).tolist()}
        return shape | {"size": tidy(collider.size), "pose": Pose.from_matrix(collider.to_body)}

    def _joint(self, name: str, joint: SavedJoint) -> dict[str, Any]:
        if joint.kind not in SIMULATED_JOINTS:
            raise AnswerError(f"the joint {name} is {joint.kind}, and not fixed, prismatic or revolute.")
        bodies = self._saved.bodies
        frame_on_parent = bodies[joint.parent].to_world @ joint.to_parent if joint.parent else joint.to_parent
        apart = Pose.from_matrix(np.linalg.inv(frame_on_parent) @ bodies[joint.child].to_world @ joint.to_child)
        moved = math.hypot(*apart.position) > _APART_M or turn_deg(apart.orientation, Pose().orientation) > _APART_DEG
        if moved and (joint.parent or joint.kind != "fixed"):
            raise AnswerError(
                f"the two frames of the joint {name} do not coincide, so {joint.child} would jump. "
                "Set its localPos and localRot so that it is at zero."
            )
        frame = Pose.from_matrix(joint.to_child)
        return {
            "name": _unique_name(name, set(), [body["name"] for body in self._bodies.values()]),
            "kind": joint.kind,
            "parent": joint.parent and self._body(joint.parent)["name"],
            "child": self._body(joint.child)["name"],
            "frame": Pose(position=tidy(frame.position, 6), orientation=tidy(frame.orientation, 7)),
            "axis": joint.axis,
            "limits": _rounded(np.clip(joint.limits, -_ENDLESS, _ENDLESS)),
            "damping": significant(joint.damping),
            "friction": significant(joint.dynamic_friction),
            "stiffness": significant(max(joint.stiffness, 0.0)),
        }


def _mass(body: SavedBody) -> dict[str, Any]:
    return {
        "mass": significant(body.mass.mass),
        "center_of_mass": _rounded(body.mass.center_of_mass),
        "principal_inertia": _rounded(body.mass.principal_inertia),
        "principal_axes": tidy(body.mass.principal_axes, 7),
    }


def _unique_name(path: str, labels: set[str], taken: list[str]) -> str:
    """Return a path's last name, numbered if it is taken. A label is never numbered, so that a repeat is refused."""
    name = "".join(letter if letter.isascii() else "_" for letter in path.rpartition("/")[2])
    return f"{name}_{len(taken)}_" if name in taken and name not in labels else name
