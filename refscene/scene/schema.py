"""One schema for every family's scenes. SI units, radians, wxyz, z up."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from refscene.errors import unknown
from refscene.scene.camera import Camera
from refscene.scene.lights import Light
from refscene.scene.pose import Pose
from refscene.scene.quantities import (
    Owner,
    quantities_of,
    split_key,
)
from refscene.scene.theta import Parameter
from refscene.scene.values import Color, Fraction, Frozen, Name, NonNegative, Positive, Range, Size, Vec3


class Texture(Frozen):
    """A pattern that blends an appearance's colour towards `accent`. It can go on boxes."""

    pattern: Literal["wood", "planks", "marble", "granite", "tiles", "bricks", "checker"]
    variant: Annotated[int, Field(strict=True, ge=0)] = 0
    size_m: Positive
    """The length after which it repeats."""
    accent: Color

    @property
    def file_name(self) -> str:
        return f"{self.pattern}_{self.variant}.png"


class Appearance(Frozen):
    """The inputs of a UsdPreviewSurface."""

    color: Color
    roughness: Fraction = 0.5
    metallic: Fraction = 0.0
    texture: Texture | None = None


class ContactMaterial(Frozen):
    """Static and dynamic friction are equal. Where two materials meet, the larger value of each acts."""

    friction: NonNegative
    restitution: Fraction = 0.0


class Shape(Frozen):
    """A primitive in its body's frame. With a `material` it collides; with an `appearance` it is seen."""

    name: Name
    kind: Literal["box", "cylinder", "sphere"] = "box"
    size: Size
    """Full extents. A cylinder's axis is z."""
    pose: Pose = Pose()
    material: Name | None = None
    appearance: Name | None = None
    bevel_m: NonNegative = 0.0
    """Softens a box's edges in pictures; the collider keeps them sharp."""


class Hull(Shape):
    """The convex hull of some points, which only a rebuilt scene has. As a `Shape`, it is their bounding box."""

    points: tuple[Vec3, ...]


class MassProperties(Frozen):
    mass: Positive
    center_of_mass: Vec3 = (0.0, 0.0, 0.0)
    principal_inertia: Size
    principal_axes: tuple[float, float, float, float] = (1.0, 0.0, 0.0, 0.0)


class Body(Frozen):
    """It moves if it has a `mass`. If it has neither mass nor a colliding shape, it is decoration."""

    name: Name
    pose: Pose = Pose()
    shapes: tuple[Shape, ...] = ()
    mass: MassProperties | None = None

    @property
    def colliders(self) -> tuple[Shape, ...]:
        return tuple(shape for shape in self.shapes if shape.material)

    @property
    def has_physics(self) -> bool:
        return self.mass is not None or bool(self.colliders)

    def shape(self, name: str) -> Shape:
        return _named("shape", self.shapes, name)


class Joint(Frozen):
    """At zero in the bodies' authored poses. A fixed joint with no parent anchors an articulation."""

    name: Name
    kind: Literal["fixed", "prismatic", "revolute"]
    parent: Name | None
    child: Name
    frame: Pose = Pose()
    """In the child's frame. The joint slides along, or turns about, this frame's `axis`."""
    axis: Literal["X", "Y", "Z"] = "X"
    limits: Range = (0.0, 0.0)
    damping: NonNegative = 0.0
    """N s/m, or N m s/rad."""
    friction: NonNegative = 0.0
    """N, or N m."""


class RobotPlacement(Frozen):
    """One robot. Engines know its links and joints as `<name>/<link>` and `<name>/<joint>`."""

    name: Name
    model: Name
    base: Pose
    home: tuple[float, ...]
    finger_opening_m: NonNegative
    """Of each finger, from closed."""


class Physics(Frozen):
    gravity: NonNegative = 9.81
    steps_per_second: Annotated[int, Field(strict=True, ge=30, le=10_000)] = 240
    bounce_threshold_m_s: Positive = 0.1


class Scene(Frozen):
    format_version: Literal[1] = 1
    family: Name
    theta: dict[str, Parameter]
    physics: Physics = Physics()
    materials: dict[Name, ContactMaterial]
    appearances: dict[Name, Appearance]
    bodies: tuple[Body, ...]
    joints: tuple[Joint, ...] = ()
    robots: tuple[RobotPlacement, ...] = ()
    assets: dict[Name, Pose] = Field(default_factory=dict)
    """Where each of the config's background assets stands."""
    cameras: dict[Name, Camera]
    lights: dict[Name, Light]
    facts: dict[str, Any] = Field(default_factory=dict)
    """What the family wants to remember for its description, such as a material's name. Never θ."""

    def body(self, name: str) -> Body:
        return _named("body", self.bodies, name)

    def joint(self, name: str) -> Joint:
        return _named("joint", self.joints, name)

    def holders(self, owner: Owner) -> dict[str, Any]:
        """Return the objects that hold the physical values of bodies, joints or materials, by their owners' names.

        Those are the `MassProperties` of each body that moves, each `Joint`, or each `ContactMaterial`.
        """
        if owner == "body":
            return {body.name: body.mass for body in self.bodies if body.mass}
        return {joint.name: joint for joint in self.joints} if owner == "joint" else dict(self.materials)

    def value_of(self, key: str) -> float:
        """Return the value that the scene's bodies, joints or materials hold for a key such as `drawer.mass`.

        Raises:
            ValueError: The key names no quantity of this scene.
        """
        owner, quantity = split_key(key)
        holders = self.holders(quantity.owner)
        if owner not in holders:
            raise ValueError(
                f"the θ key '{key}' names no quantity of this scene. {unknown(quantity.owner, owner, holders)}"
            )
        return getattr(holders[owner], quantity.scene_field)

    def with_values(self, values: Mapping[str, float]) -> "Scene":
        """Return a copy with other values for some keys, and with an empty θ. Inertia is scaled with mass."""

        def changed(holder: Any, name: str, owner: Owner) -> Any:
            for quantity in quantities_of(owner):
                if holder and (value := values.get(f"{name}.{quantity.name}")) is not None:
                    before = getattr(holder, quantity.scene_field)
                    scaled = {
                        field: tuple(entry * (value / before) for entry in getattr(holder, field))
                        for field in quantity.proportional
                    }
                    holder = holder.model_copy(update={quantity.scene_field: value, **scaled})
            return holder

        bodies = tuple(body.model_copy(update={"mass": changed(body.mass, body.name, "body")}) for body in self.bodies)
        joints = tuple(changed(joint, joint.name, "joint") for joint in self.joints)
        materials = {name: changed(material, name, "material") for name, material in self.materials.items()}
        return self.model_copy(update={"theta": {}, "bodies": bodies, "joints": joints, "materials": materials})

    def without_physics(self) -> "Scene":
        """The same geometry with no θ, mass, friction or damping: all that a family's description is given."""
        zeros = {quantity.scene_field: 0.0 for quantity in quantities_of("joint")}
        return self.model_copy(
            update={
                "theta": {},
                "materials": {},
                "bodies": tuple(body.model_copy(update={"mass": None}) for body in self.bodies),
                "joints": tuple(joint.model_copy(update=zeros) for joint in self.joints),
            }
        )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _unique([*self.bodies, *self.joints, *self.robots])
        for body in self.bodies:
            _unique(body.shapes)
            for shape in body.shapes:
                if shape.material and shape.material not in self.materials:
                    raise ValueError(unknown("contact material", shape.material, self.materials))
                if shape.appearance and shape.appearance not in self.appearances:
                    raise ValueError(unknown("appearance", shape.appearance, self.appearances))
                if shape.appearance and self.appearances[shape.appearance].texture and shape.kind != "box":
                    raise ValueError(f"'{shape.appearance}' has a texture, which cannot go on a {shape.kind}")
        for joint in self.joints:
            if joint.parent is None and joint.kind != "fixed":
                raise ValueError(f"the joint '{joint.name}' needs a parent; see refscene.scene.parts.anchor")
            for name in filter(None, (joint.parent, joint.child)):
                if self.body(name).mass is None:
                    raise ValueError(f"the joint '{joint.name}' holds '{name}', which has no mass")
        for key, parameter in self.theta.items():
            if self.value_of(key) != parameter.value:
                raise ValueError(f"θ has {key} = {parameter.value}, the scene {self.value_of(key)}")
        return self


def _named(kind: str, items: Iterable[Any], name: str) -> Any:
    by_name = {item.name: item for item in items}
    if name not in by_name:
        raise ValueError(unknown(kind, name, by_name))
    return by_name[name]


def _unique(items: Iterable[Any]) -> None:
    for name, count in Counter(item.name for item in items).items():
        if count > 1:
            raise ValueError(f"the name '{name}' is used {count} times")
