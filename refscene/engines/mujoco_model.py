"""Build a MuJoCo model from saved USD physics, with constraints as hard as PhysX's.

MuJoCo's own USD loader drops drive damping, joint friction and physics materials, so it is not used.
"""

import math
from dataclasses import replace
from itertools import combinations, product
from typing import Any

import mujoco
import numpy as np

from refscene.errors import StageError
from refscene.scene.pose import quaternion
from refscene.scene.values import Array
from refscene.usd.saved import SavedCollider, SavedJoint, SavedPhysics

_RIGID = (0.9999, 0.9999, 0.001, 0.5, 2.0)
"""The impedance of limits, joint friction, and static and free bodies. At the default, a drawer creeps under half its
friction, and a sliding box rocks, hops and travels up to a third too far."""
_FIRM = (0.99, 0.99, 0.001, 0.5, 2.0)
"""The impedance of links. Any more, and light fingers chatter on what they grip."""
_GEOMS = {
    "box": mujoco.mjtGeom.mjGEOM_BOX,
    "cylinder": mujoco.mjtGeom.mjGEOM_CYLINDER,
    "sphere": mujoco.mjtGeom.mjGEOM_SPHERE,
    "mesh": mujoco.mjtGeom.mjGEOM_MESH,
}
JOINT_TYPES = {"prismatic": mujoco.mjtJoint.mjJNT_SLIDE, "revolute": mujoco.mjtJoint.mjJNT_HINGE}
DOUBLE = " double"
"""The name of the body that holds the doubles of static boxes, and the end of each double's name."""
_PLAIN, _LOOSE, _DOUBLED = 1, 2, 4
"""The bits that say what collides: a static box, a free body's mesh, and a static box's double."""


def build_model(saved: SavedPhysics) -> tuple[Any, list[list[str]]]:
    """Compile the MuJoCo model. Return it with the names of the bodies of each articulation."""
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    spec.option.timestep = saved.dt
    spec.option.gravity = saved.gravity
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_DISCRETE
    spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC  # the pyramid has 29% less friction along its diagonals
    spec.option.impratio = 10
    # Left on, this would answer a diverging state by silently starting again.
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_AUTORESET

    holders = {joint.child: name for name, joint in saved.joints.items()}
    if len(holders) != len(saved.joints):
        raise StageError("The joints form a loop, which MuJoCo's model here cannot hold.")
    bodies: dict[str | None, Any] = {None: spec.worldbody}
    trees: dict[str, list[str]] = {}

    def add(name: str, tree: list[str]) -> None:
        tree.append(name)
        bodies[name] = _add_body(spec, saved, bodies, name, holders.get(name))
        for joint in saved.joints.values():
            if joint.parent == name:
                add(joint.child, tree)

    for name in saved.bodies:
        if name not in holders or saved.joints[holders[name]].parent is None:
            add(name, trees.setdefault(name, []))
    geoms = {
        name: _add_collider(spec, bodies[collider.body], name, collider, saved.dt, jointed=collider.body in holders)
        for name, collider in saved.colliders.items()
    }
    free = saved.bodies.keys() - holders.keys()
    if loose := [geoms[name] for name, each in saved.colliders.items() if each.kind == "mesh" and each.body in free]:
        _add_doubles(spec, saved, geoms, loose)
    for tree in trees.values():
        for first, second in combinations(tree, 2):
            spec.add_exclude(bodyname1=first, bodyname2=second)
    for name, joint in saved.joints.items():
        if joint.mimic:
            leader, multiplier, offset = joint.mimic
            tie = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=name, name2=leader)
            tie.data[:5], tie.solref, tie.solimp = (offset, multiplier, 0, 0, 0), (2 * saved.dt, 1), _RIGID
    try:
        model = spec.compile()
    except ValueError as error:
        raise StageError(f"MuJoCo refuses the scene: {error}") from error
    return model, [tree for root, tree in trees.items() if holders.get(root) in saved.articulation_roots]


def _pose(matrix: Array) -> dict[str, Array]:
    return {"pos": matrix[:3, 3], "quat": quaternion(matrix)}


def _add_body(spec: Any, saved: SavedPhysics, bodies: dict[str | None, Any], name: str, held_by: str | None) -> Any:
    source, joint = saved.bodies[name], saved.joints.get(held_by or "")
    if any(source.damping):
        raise StageError(f"The body {name} has PhysX's own damping, which MuJoCo would ignore; set it to 0.")
    pose = joint.to_parent @ np.linalg.inv(joint.to_child) if joint else source.to_world
    body = bodies[joint.parent if joint else None].add_body(
        name=name,
        **_pose(pose),
        explicitinertial=True,
        mass=source.mass.mass,
        ipos=source.mass.center_of_mass,
        inertia=source.mass.principal_inertia,
        iquat=source.mass.principal_axes,
        gravcomp=0.0 if source.has_gravity else 1.0,
    )
    if joint is None:
        body.add_freejoint()
    elif held_by and joint.kind != "fixed":
        _add_joint(spec, body, held_by, joint, saved.dt)
    return body


def _add_joint(spec: Any, body: Any, name: str, source: SavedJoint, dt: float) -> None:
    if source.static_friction != source.dynamic_friction:
        raise StageError(f"The joint {name} has unequal static and dynamic friction; MuJoCo has only one.")
    limited = all(map(math.isfinite, source.limits))
    joint = body.add_joint(
        name=name,
        type=JOINT_TYPES[source.kind],
        pos=source.to_child[:3, 3],
        axis=source.to_child[:3, "XYZ".index(source.axis)],
        limited=limited,
        range=source.limits if limited else (0, 0),
        frictionloss=source.dynamic_friction,
        armature=source.armature,
        solref_friction=(2 * dt, 1),
        solimp_friction=_RIGID,
        solref_limit=(-1 / dt**2, -1 / dt),
        solimp_limit=_RIGID,
    )
    # A drive at its force limit is no longer integrated implicitly, and a light finger that grips near that limit
    # chatters loose. So a slide's damping is the joint's own, and only its spring is limited.
    passive = not source.is_driven or source.kind == "prismatic"
    joint.damping[0] = source.damping if passive else 0.0
    if not source.stiffness:
        return
    drive = spec.add_actuator(name=name, target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
    drive.set_to_position(kp=source.stiffness, kv=0.0 if passive else source.damping)
    if math.isfinite(source.max_effort):
        drive.forcelimited, drive.forcerange = True, (-source.max_effort, source.max_effort)


def _add_collider(spec: Any, body: Any, name: str, source: SavedCollider, dt: float, *, jointed: bool) -> Any:
    material = source.material
    if material.combine_modes != ("max", "max") or material.static_friction != material.dynamic_friction:
        raise StageError(
            f"MuJoCo has one friction a material and combines by max; the material {material.name} differs."
        )
    half = source.size / 2
    geom = body.add_geom(
        name=name,
        type=_GEOMS[source.kind],
        **_pose(source.to_body),
        size=half[[0, 2, 1]] if source.kind == "cylinder" else half,
        friction=(material.dynamic_friction, 0, 0),
        solref=(2 * dt, 1),
        solimp=_FIRM if jointed else _RIGID,
    )
    if source.points is not None:
        spec.add_mesh(name=name, uservert=source.points.ravel())
        geom.meshname = name
    return geom


def _add_doubles(spec: Any, saved: SavedPhysics, geoms: dict[str, Any], loose: list[Any]) -> None:
    """Let the meshes of free bodies meet a double of each static box, which is a mesh on the model's last body.

    Where two faces meet at up to 5°, MuJoCo gives the contact the normal of the later geom, and a mesh always comes
    after a box. An uneven object would so meet a tilted table, and its friction would be off by a tenth.
    """
    last, corners = spec.worldbody.add_body(name=DOUBLE), np.array(list(product((-0.5, 0.5), repeat=3)))
    for geom in geoms.values():
        geom.contype = geom.conaffinity = _PLAIN | _LOOSE
    for name, box in ((name, c) for name, c in saved.colliders.items() if c.kind == "box" and not c.body):
        mesh = replace(box, kind="mesh", points=corners * box.size)
        double = _add_collider(spec, last, name + DOUBLE, mesh, saved.dt, jointed=False)
        geoms[name].contype = geoms[name].conaffinity = _PLAIN
        double.contype, double.conaffinity = _DOUBLED, 0
    for geom in loose:
        geom.contype, geom.conaffinity = _LOOSE, _LOOSE | _DOUBLED
