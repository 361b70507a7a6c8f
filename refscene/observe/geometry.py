"""`geometry.json`: the colliders and joints of a scene whose family makes them public, with no physical value."""

from typing import Literal

from refscene.observe.labelled import LabelledScene
from refscene.scene.mass import MassProperties
from refscene.scene.parts import solid_mass
from refscene.scene.pose import Pose
from refscene.scene.schema import Body, ContactMaterial, Joint, Physics, Scene, Shape
from refscene.scene.stored import Stored
from refscene.scene.values import Frozen, Name, Range, Size, Vec3

_NO_SHAPE = MassProperties(mass=1.0, principal_inertia=(0.01, 0.01, 0.01))


class PublicCollider(Frozen):
    """One convex collider, in its body's frame."""

    kind: Literal["box", "cylinder", "sphere", "mesh"]
    size: Size
    pose: Pose
    points: tuple[Vec3, ...] = ()
    surface: Name
    """The label under which the collider's friction and restitution are asked for."""


class PublicBody(Frozen):
    """One body, at its starting pose."""

    pose: Pose
    colliders: tuple[PublicCollider, ...]
    solid: MassProperties | None
    """The mass properties of 1 kg of the body without contents, or None for a static body."""


class PublicJoint(Frozen):
    """One joint, without its damping, friction and stiffness."""

    kind: Literal["fixed", "prismatic", "revolute"]
    parent: Name | None
    child: Name
    frame: Pose
    axis: Literal["X", "Y", "Z"]
    limits: Range


class Geometry(Stored):
    """The contents of `geometry.json`, by public label."""

    about: str
    bodies: dict[Name, PublicBody]
    joints: dict[Name, PublicJoint]

    @classmethod
    def of(cls, labelled: LabelledScene) -> "Geometry":
        """Copy what is public of a scene's bodies and joints, field by field."""
        scene, label = labelled.scene, labelled.label

        def public(body: Body) -> PublicBody:
            colliders = tuple(
                PublicCollider(kind=s.kind, size=s.size, pose=s.pose, points=s.points, surface=label(str(s.material)))
                for s in body.colliders
            )
            solid = body.mass and (body.solid or (solid_mass(body.shapes, 1.0) if colliders else _NO_SHAPE))
            return PublicBody(pose=body.pose, colliders=colliders, solid=solid)

        return cls(
            about="The scene without its robot, in SI units, with quaternions as w, x, y, z. A mesh collides as the "
            "convex hull of its points. A body that moves has a `solid`, which is how one kilogram would be spread "
            "over it if it held nothing. A joint's frame is given in its child's.",
            bodies={label(body.name): public(body) for body in scene.bodies if body.has_physics},
            joints={
                label(joint.name): PublicJoint(
                    **joint.model_dump(include={"kind", "frame", "axis", "limits"}),
                    parent=joint.parent and label(joint.parent),
                    child=label(joint.child),
                )
                for joint in scene.joints
            },
        )

    def scene(self, physics: Physics) -> Scene:
        """Build a scene with this geometry. Each body weighs 1 kg, and no surface or joint resists anything."""
        bodies = tuple(
            Body(
                name=name,
                pose=body.pose,
                shapes=tuple(
                    Shape(name=f"shape_{index}", material=each.surface, **each.model_dump(exclude={"surface"}))
                    for index, each in enumerate(body.colliders)
                ),
                mass=body.solid,
                solid=body.solid,
            )
            for name, body in self.bodies.items()
        )
        return Scene(
            family="public_geometry",
            theta={},
            physics=physics,
            materials={str(s.material): ContactMaterial(friction=0.0) for body in bodies for s in body.shapes},
            appearances={},
            bodies=bodies,
            joints=tuple(Joint(name=name, **dict(joint)) for name, joint in self.joints.items()),
            cameras={},
            lights={},
        )
