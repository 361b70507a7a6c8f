"""Put a twin's physical values into a compiled MuJoCo model, which is far quicker than writing and reading its USD."""

from copy import copy
from dataclasses import replace
from typing import Any

import mujoco
import numpy as np

from refscene.engines.mujoco_model import DOUBLE
from refscene.scene.mass import MassProperties
from refscene.scene.pose import matrix_of
from refscene.scene.schema import Scene
from refscene.usd.saved import SavedPhysics


def with_values(saved: SavedPhysics, compiled: Any, twin: Scene) -> tuple[SavedPhysics, Any]:
    """Return copies of a scene's saved physics and of its model, with the values of a twin of that scene."""
    model, colliders = copy(compiled), dict(saved.colliders)
    for body in twin.bodies:
        if body.mass:
            _set_mass(model, model.body(body.name), body.mass)
        for shape in body.colliders:
            name, material = f"{body.name}/{shape.name}", twin.materials[str(shape.material)]
            values: dict[str, Any] = dict.fromkeys(("static_friction", "dynamic_friction"), material.friction)
            held = replace(colliders[name].material, restitution=material.restitution, **values)
            colliders[name] = replace(colliders[name], material=held)
            for geom in (mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_GEOM, each) for each in (name, name + DOUBLE)):
                if geom >= 0:
                    model.geom_friction[geom, 0] = material.friction
    for joint in (joint for joint in twin.joints if joint.kind != "fixed"):
        dof = model.joint(joint.name).dofadr[0]
        model.dof_damping[dof], model.dof_frictionloss[dof] = joint.damping, joint.friction
        if joint.stiffness:
            spring = model.actuator(joint.name)
            spring.gainprm[0], spring.biasprm[1] = joint.stiffness, -joint.stiffness
    mujoco.mj_setConst(model, mujoco.MjData(model))
    return replace(saved, colliders=colliders), model


def _set_mass(model: Any, body: Any, mass: MassProperties) -> None:
    before = matrix_of(np.concatenate([body.ipos, body.iquat]))
    body.mass, body.ipos, body.inertia = mass.mass, mass.center_of_mass, mass.principal_inertia
    body.iquat = np.divide(mass.principal_axes, np.linalg.norm(mass.principal_axes))
    # The boxes by which MuJoCo finds a body's contacts are kept in its inertial frame, so they must follow that.
    change, first = (
        np.linalg.inv(matrix_of(np.concatenate([body.ipos, body.iquat]))) @ before,
        model.body_bvhadr[body.id],
    )
    boxes = model.bvh_aabb[first : first + model.body_bvhnum[body.id]]
    boxes[:] = np.hstack([boxes[:, :3] @ change[:3, :3].T + change[:3, 3], boxes[:, 3:] @ np.abs(change[:3, :3]).T])
