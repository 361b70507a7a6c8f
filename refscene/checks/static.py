"""The static checks S1 to S11, which compare the saved USD with the ground truth without running an engine."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from refscene.checks.record import Check, at_most, none_of, noted
from refscene.errors import StageError
from refscene.robot.model import Robot
from refscene.scene.growth import stable_dump
from refscene.scene.lights import DistantLight, RectLight
from refscene.scene.mass import inertia_tensor
from refscene.scene.pose import apply, look_along, transform
from refscene.scene.quantities import (
    Owner,
    split_key,
)
from refscene.scene.schema import Appearance, Body, ContactMaterial, MassProperties, Scene, Shape
from refscene.usd.assets import live_physics
from refscene.usd.read_looks import SavedLook
from refscene.usd.read_physics import read_physics
from refscene.usd.read_visuals import SavedVisuals, read_visuals
from refscene.usd.saved import SavedJoint, SavedMaterial, SavedPhysics
from refscene.usd.stage import physics_errors
from refscene.usd.textures import image_name

Facts = Iterator[tuple[str, Mapping[str, Any]]]
"""Pairs of a part's name and its properties, whose values are numbers, arrays or strings."""
_LISTED = 5


def check_files(folder: Path, scene: Scene, robot: Robot, tolerance: float) -> dict[str, list[Check]]:
    """Check `scene.usda` and `scene_physics.usda` against the scene, and return the checks by file name."""
    groups = {}
    for name, is_full_scene in (("scene.usda", True), ("scene_physics.usda", False)):
        try:
            inert = [_assets_are_inert(folder / name, scene)] if is_full_scene and scene.assets else []
            if any(check.failed for check in inert):
                groups[name] = inert
                continue
            saved = read_physics(folder / name)
            comparisons = _physics(saved, scene, {p.name for p in scene.robots} if is_full_scene else set())
            if is_full_scene:
                comparisons += [
                    ("S6", "the robots", _expected_robots(scene, robot), _saved_robots(saved, scene)),
                    *_visuals(read_visuals(folder / name), scene),
                ]
        except StageError as error:
            groups[name] = [Check.broken("S1", "the file opens whole", str(error))]
        else:
            groups[name] = [_compare(*comparison, tolerance) for comparison in comparisons] + inert
            groups[name].append(_is_valid(folder / name))
    return groups


def _assets_are_inert(usd: Path, scene: Scene) -> Check:
    found = live_physics(usd, list(scene.assets))
    return Check.of("S10", "the background assets have no physics", none_of("live_physics", found[:_LISTED]))


def _is_valid(usd: Path) -> Check:
    errors = physics_errors(usd)[:_LISTED]
    return Check.of("S11", "the file passes usd-core's physics validators", none_of("errors", errors))


def _compare(id: str, subject: str, expected_facts: Facts, saved_facts: Facts, tolerance: float) -> Check:
    """Make a check that the file has exactly the expected parts, each with its expected properties.

    A number's error is relative where the expected magnitude is above 1, and absolute below that. The magnitude of
    an inertia tensor is its largest entry, since the rounding of its axes spreads that over all the others.
    """
    expected, found = dict(expected_facts), dict(saved_facts)
    differences = [f"{name} is missing" for name in expected if name not in found]
    differences += [f"{name} should not be there" for name in found if name not in expected]
    errors = [0.0]
    for name in (name for name in expected if name in found):
        for key, value in expected[name].items():
            held: Any = found[name].get(key)
            if isinstance(value, str | bool | None) or held is None or np.shape(held) != np.shape(value):
                same = np.shape(held) == np.shape(value) and held == value
            else:
                size = np.abs(value).max() if key == "inertia" else np.abs(value)
                errors.append(np.max(np.abs(np.subtract(held, value)) / np.maximum(1, size), initial=0))
                same = errors[-1] <= tolerance
            if not same:
                differences.append(f"{name} has {key} {_show(held)}, not {_show(value)}")
    if len(differences) > _LISTED:
        differences[_LISTED:] = [f"{len(differences) - _LISTED} more"]
    return Check.of(
        id,
        f"the file has {subject} of the ground truth",
        noted("compared", sum(map(len, expected.values()))),
        at_most("largest_error", np.max(errors), tolerance),
        none_of("differences", differences),
    )


def _show(value: Any) -> str:
    return " ".join(f"{v:.7g}" if isinstance(v, float) else str(v) for v in np.ravel(value).tolist())


def _physics(saved: SavedPhysics, scene: Scene, robots: set[str]) -> list[tuple[str, str, Facts, Facts]]:
    """List the comparisons S1 to S5, each as an id, a subject, the expected facts and the saved facts."""

    def without_robots(parts: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
        return ((name, part) for name, part in parts.items() if name.split("/")[0] not in robots)

    expected = {
        "gravity": (0, 0, -scene.physics.gravity),
        "steps_per_second": scene.physics.steps_per_second,
        "bounce_threshold": scene.physics.bounce_threshold_m_s,
    }
    held = dict(zip(expected, (saved.gravity, 1 / saved.dt, saved.bounce_threshold_m_s), strict=True))
    bodies = (
        (name, {"pose": body.to_world, **_mass(body.mass), "gravity": body.has_gravity, "drag": body.damping})
        for name, body in without_robots(saved.bodies)
    )
    colliders = (
        (
            name,
            {
                "body": c.body,
                "kind": c.kind,
                "size": c.size,
                "points": c.points,
                "pose": c.to_body,
                **_saved_material(c.material),
            },
        )
        for name, c in without_robots(saved.colliders)
    )
    joints = ((name, _saved_joint(saved, name, joint)) for name, joint in without_robots(saved.joints))
    roots: Facts = (
        (name, {}) for name, _ in without_robots(dict.fromkeys(saved.articulation_roots)) if name not in saved.joints
    )
    return [
        ("S1", "the gravity and time step", iter([("the scene", expected)]), iter([("the scene", held)])),
        (
            "S2",
            "the θ",
            ((key, {"value": p.value}) for key, p in scene.theta.items()),
            _saved_theta(saved, scene),
        ),
        ("S3", "the moving bodies", _expected_bodies(scene), bodies),
        ("S4", "the colliders", _expected_colliders(scene), colliders),
        ("S5", "the joints", _expected_joints(scene), iter([*joints, *roots])),
    ]


def _saved_theta(saved: SavedPhysics, scene: Scene) -> Facts:
    holders: dict[Owner, Mapping[str, Any]] = {
        "body": {name: body.mass for name, body in saved.bodies.items()},
        "joint": saved.joints,
        "material": {collider.material.name: collider.material for collider in saved.colliders.values()},
    }
    for key in scene.theta:
        owner, quantity = split_key(key)
        if holder := holders[quantity.owner].get(owner):
            yield key, {"value": quantity.read(holder, quantity.saved_field)}


def _mass(mass: MassProperties) -> dict[str, Any]:
    return {"mass": mass.mass, "centre of mass": mass.center_of_mass, "inertia": inertia_tensor(mass)}


def _expected_bodies(scene: Scene) -> Facts:
    for body in scene.bodies:
        if body.mass:
            yield body.name, {"pose": body.pose.matrix(), **_mass(body.mass), "gravity": True, "drag": (0, 0)}


def _expected_material(material: ContactMaterial) -> dict[str, Any]:
    return {"friction": (material.friction,) * 2, "restitution": material.restitution, "combine": "max max"}


def _saved_material(material: SavedMaterial) -> dict[str, Any]:
    return {
        "friction": (material.static_friction, material.dynamic_friction),
        "restitution": material.restitution,
        "combine": " ".join(material.combine_modes),
    }


def _expected_colliders(scene: Scene) -> Facts:
    for body in scene.bodies:
        for shape in body.shapes:
            if shape.material:
                pose = shape.pose.matrix() if body.mass else body.pose.matrix() @ shape.pose.matrix()
                geometry = {"body": body.name if body.mass else None, "kind": shape.kind, "size": shape.size}
                points = {"points": shape.points} if shape.points else {}
                yield (
                    f"{body.name}/{shape.name}",
                    {**geometry, **points, "pose": pose, **_expected_material(scene.materials[shape.material])},
                )


def _saved_joint(saved: SavedPhysics, name: str, joint: SavedJoint) -> dict[str, Any]:
    parent = saved.bodies[joint.parent].to_world if joint.parent else np.eye(4)
    return {
        **vars(joint),
        "friction": (joint.static_friction, joint.dynamic_friction),
        "frame on the parent": parent @ joint.to_parent,
        "frame on the child": saved.bodies[joint.child].to_world @ joint.to_child,
        "articulation root": name in saved.articulation_roots,
        "leader": joint.mimic and joint.mimic[0],
        "rule": joint.mimic and joint.mimic[1:],
    }


def _expected_joints(scene: Scene) -> Facts:
    for joint in scene.joints:
        frame = scene.body(joint.child).pose.matrix() @ joint.frame.matrix()
        yield (
            joint.name,
            {
                **joint.model_dump(include={"kind", "parent", "child", "axis", "limits", "damping", "stiffness"}),
                "friction": (joint.friction,) * 2,
                "position": 0,
                "target": 0,
                "frame on the parent": frame,
                "frame on the child": frame,
                "articulation root": joint.parent is None,
            },
        )


def _expected_robots(scene: Scene, robot: Robot) -> Facts:
    for placement in scene.robots:
        home, base, prefix = robot.home(placement), placement.base.matrix(), f"{placement.name}/"
        yield (
            f"{prefix}anchor",
            {"frame on the parent": base, "frame on the child": base, "articulation root": True},
        )
        for name, pose in robot.link_poses(home).items():
            link = robot.links[name]
            yield (
                prefix + name,
                {"pose": base @ pose, "mass": link.mass, "gravity": robot.spec.gravity == "acts"},
            )
            for index in range(len(link.colliders)):
                yield f"{prefix}{name}/collider_{index}", _expected_material(robot.spec.contact)
        angles, motors = robot.real_positions(home), {joint.name for joint in robot.motors}
        for name, joint in robot.joints.items():
            facts: dict[str, Any] = {"kind": joint.kind, "parent": prefix + joint.parent, "child": prefix + joint.child}
            if name in angles:
                facts |= {"limits": joint.limits, "position": angles[name], "friction": (joint.friction,) * 2}
            if name in motors:
                facts |= {"target": angles[name], **stable_dump(robot.drive(joint))}
            elif joint.mimic:
                facts |= {"leader": prefix + joint.mimic.joint, "rule": joint.mimic[1:], "stiffness": 0}
            yield prefix + name, facts


def _saved_robots(saved: SavedPhysics, scene: Scene) -> Facts:
    prefixes = tuple(f"{placement.name}/" for placement in scene.robots)
    parts: dict[str, Mapping[str, Any]] = {
        **{n: {"pose": b.to_world, "mass": b.mass.mass, "gravity": b.has_gravity} for n, b in saved.bodies.items()},
        **{name: _saved_material(collider.material) for name, collider in saved.colliders.items()},
        **{name: _saved_joint(saved, name, joint) for name, joint in saved.joints.items()},
    }
    return ((name, facts) for name, facts in parts.items() if name.startswith(prefixes))


def _visuals(saved: SavedVisuals, scene: Scene) -> list[tuple[str, str, Facts, Facts]]:
    """List the comparisons S7 to S9, in the form that `_physics` uses."""
    cameras = (
        (
            name,
            {"usd_to_world": c.usd_to_world(), "fovy_deg": c.fovy_deg, "width": c.width, "height": c.height},
        )
        for name, c in scene.cameras.items()
    )
    return [
        ("S7", "the cameras", cameras, ((name, vars(camera)) for name, camera in saved.cameras.items())),
        (
            "S8",
            "the lights",
            _expected_lights(scene),
            ((name, vars(light)) for name, light in saved.lights.items()),
        ),
        ("S9", "the visible surfaces", _expected_surfaces(scene), _saved_surfaces(saved, scene)),
    ]


def _saved_look(look: SavedLook) -> dict[str, Any]:
    if not look.texture:
        return vars(look)
    color, scale = look.texture.bias, look.texture.scale
    return {**vars(look), "texture": look.texture.file.name, "color": color, "accent": np.add(color, scale)}


def _expected_look(appearance: Appearance, shape: Shape) -> dict[str, Any]:
    look = appearance.model_dump(exclude={"image"})
    if texture := appearance.texture:
        return look | {"texture": texture.file_name, "accent": texture.accent}
    if appearance.image:  # the image gives the colour, or its mean does on a shape without texture coordinates
        del look["color"]
        return look | {"texture": image_name(appearance.image) if shape.mesh and shape.mesh.uv else None}
    return look


def _expected_lights(scene: Scene) -> Facts:
    for name, light in scene.lights.items():
        facts: dict[str, Any] = {
            "kind": light.kind,
            "intensity": light.intensity * 2**light.exposure,
            "color": light.color,
        }
        if isinstance(light, DistantLight):
            facts |= {"to_world": transform(axes=look_along(light.direction)), "size": (light.angle_deg,)}
        elif isinstance(light, RectLight):
            facts |= {"to_world": transform(light.position, look_along(light.direction)), "size": light.size}
        yield name, facts


def _visible_shapes(scene: Scene) -> dict[str, tuple[Body, Shape]]:
    return {f"{body.name}/{s.name}": (body, s) for body in scene.bodies for s in body.shapes if s.appearance}


def _expected_surfaces(scene: Scene) -> Facts:
    yield from ((name, {"height": pose.position[2]}) for name, pose in scene.assets.items())
    for name, (body, shape) in _visible_shapes(scene).items():
        place = {"body": body.name if body.mass else None, "bounds": np.outer((-0.5, 0.5), shape.size)}
        yield name, {**place, **_expected_look(scene.appearances[str(shape.appearance)], shape)}


def _saved_surfaces(saved: SavedVisuals, scene: Scene) -> Facts:
    """Yield the file's visible surfaces, each with its bounds in the frame that its shape should have."""
    shapes, others = _visible_shapes(scene), tuple(f"{n}/" for n in (*(p.name for p in scene.robots), *scene.assets))
    for name in scene.assets:
        if lows := [s.triangles.points[:, 2].min() for s in saved.surfaces if s.name.startswith(f"{name}/")]:
            yield name, {"height": min(lows)}
    for surface in (surface for surface in saved.surfaces if not surface.name.startswith(others)):
        points = surface.triangles.points
        if surface.name in shapes:
            body, shape = shapes[surface.name]
            points = apply(
                np.linalg.inv((np.eye(4) if body.mass else body.pose.matrix()) @ shape.pose.matrix()), points
            )
        bounds = np.array([points.min(axis=0), points.max(axis=0)])
        yield surface.name, {"body": surface.body, "bounds": bounds, **_saved_look(surface.look)}
