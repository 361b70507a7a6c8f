"""The schema that every family's scenes share. Units are SI and radians, quaternions are wxyz, and z is up."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from refscene.errors import unknown
from refscene.scene.camera import Camera
from refscene.scene.lights import Light
from refscene.scene.mass import MassProperties as MassProperties
from refscene.scene.mass import ballasted
from refscene.scene.mesh import Mesh
from refscene.scene.pose import Pose
from refscene.scene.quantities import (
    Owner,
    quantities_of,
    split_key,
)
from refscene.scene.theta import Parameter
from refscene.scene.values import Color, Fraction, Frozen, Name, NonNegative, Positive, Range, Size, Vec3


class Texture(Frozen):
    """A generated pattern that blends an appearance's colour towards `accent`.

    Examples:
        >>> from refscene import kit
        >>> grain = kit.Texture(pattern="wood", size_m=0.8, accent=(0.27, 0.14, 0.05))
        >>> oak = kit.Appearance(color=(0.5, 0.31, 0.14), texture=grain)
    """

    pattern: Literal["wood", "planks", "marble", "granite", "tiles", "bricks", "checker", "foam", "cardboard", "glaze"]
    """The kind of pattern."""
    variant: Annotated[int, Field(strict=True, ge=0)] = 0
    """The seed of the pattern's random detail. Another number gives another image of the same kind."""
    size_m: Positive
    """The length after which the pattern repeats."""
    accent: Color
    """The pattern's second colour, as linear RGB from 0 to 1."""

    @property
    def file_name(self) -> str:
        """The name of the pattern's image file, such as `wood_0.png`."""
        return f"{self.pattern}_{self.variant}.png"


class Appearance(Frozen):
    """The look of a surface, given as the inputs of a UsdPreviewSurface. It has no effect on physics.

    Examples:
        >>> from refscene import kit
        >>> steel = kit.Appearance(color=(0.6, 0.6, 0.6), roughness=0.3, metallic=1.0)
    """

    color: Color
    """The base colour, as linear RGB from 0 to 1."""
    roughness: Fraction = 0.5
    """The roughness, from 0 for a polished surface to 1 for a matt one."""
    metallic: Fraction = 0.0
    """The metalness: 0 for a non-metal, and 1 for a metal."""
    texture: Texture | None = None
    """The pattern on the surface, or None for a plain colour."""
    image: str | None = None
    """A JPEG file in base64, which colours a mesh by its texture coordinates. Other shapes get `color`."""


class ContactMaterial(Frozen):
    """The friction and restitution of a collider. Where two materials meet, the larger value of each acts.

    Examples:
        >>> from refscene import kit
        >>> rubber = kit.ContactMaterial(friction=0.9, restitution=0.6)
    """

    friction: NonNegative
    """The coefficient of friction, both static and dynamic."""
    restitution: Fraction = 0.0
    """The coefficient of restitution, from 0 for no bounce to 1 for an elastic one."""


class Shape(Frozen):
    """A box, cylinder, sphere or mesh that is part of a body.

    The functions `box`, `hull` and `mesh` are shorter ways to make one.

    Examples:
        >>> from refscene import kit
        >>> knob = kit.Shape(
        ...     name="knob", kind="sphere", size=(0.03, 0.03, 0.03), pose=kit.Pose.at((0.02, 0, 0)), appearance="metal"
        ... )
    """

    name: Name
    """The shape's name, which must be unique within its body. Engines and views know it as `<body>/<shape>`."""
    kind: Literal["box", "cylinder", "sphere", "mesh"] = "box"
    """The kind of shape. A cylinder's axis is its own z."""
    size: Size
    """The full extents along the shape's own x, y and z, in metres. A round axis takes the diameter."""
    pose: Pose = Pose()
    """The pose of the shape's centre, in its body's frame."""
    material: Name | None = None
    """A key of `Scene.materials`. A shape collides only if it has a material."""
    appearance: Name | None = None
    """A key of `Scene.appearances`. A shape is visible only if it has an appearance."""
    bevel_m: NonNegative = 0.0
    """The size of the bevel that softens a box's edges in images. The collider keeps sharp edges."""
    points: tuple[Vec3, ...] = ()
    """The points of a mesh shape in its own frame. The shape collides as their convex hull."""
    mesh: Mesh | None = None
    """The triangles that a mesh shape shows, which may be concave. Without them, it shows the hull of its `points`."""

    @model_validator(mode="after")
    def _has_its_geometry(self) -> Self:
        if self.kind != "mesh" and (self.points or self.mesh):
            raise ValueError(f"the shape '{self.name}' is a {self.kind}, so it takes no points and no mesh")
        if self.kind == "mesh" and len(self.points) < 4 and (self.material or not self.mesh):
            raise ValueError(f"the mesh '{self.name}' needs four points or more; see kit.hull and kit.convex_pieces")
        return self


class Body(Frozen):
    """A rigid body made of shapes.

    A body with a `mass` moves. A body without one is static, and is mere decoration if none of its shapes collides.

    Examples:
        >>> from refscene import kit
        >>> side = kit.around(0, 0.05)
        >>> shapes = [kit.box("block", side, side, side, material="wood", appearance="red")]
        >>> pose = kit.Pose.at((0.4, 0, 0.025))
        >>> cube = kit.Body(name="cube", pose=pose, shapes=shapes, mass=kit.solid_mass(shapes, 0.2))
        >>> cube.shape("block").size
        (0.05, 0.05, 0.05)
    """

    name: Name
    """The body's name, which no other body, joint or robot of the scene may have."""
    pose: Pose = Pose()
    """The body's starting pose, in the world frame."""
    shapes: tuple[Shape, ...] = ()
    """The body's colliding and visible shapes."""
    mass: MassProperties | None = None
    """The mass, centre of mass and inertia, as `solid_mass` returns them, or None for a static body."""
    solid: MassProperties | None = None
    """The mass properties of 1 kg of the body as it looks, without hidden contents. They are as public as its shape."""

    @property
    def colliders(self) -> tuple[Shape, ...]:
        """The shapes that collide, which are the ones with a material."""
        return tuple(shape for shape in self.shapes if shape.material)

    @property
    def has_physics(self) -> bool:
        """Whether the body has a mass or a collider, and so takes part in the simulation."""
        return self.mass is not None or bool(self.colliders)

    def shape(self, name: str) -> Shape:
        """Return the body's shape of this name.

        Raises:
            ValueError: The body has no such shape. The message lists the shapes that it has.
        """
        return _named("shape", self.shapes, name)


class Joint(Frozen):
    """A weld, slide or hinge between two bodies. The joint's position is zero at the bodies' starting poses.

    Both bodies must have a mass. To hang a moving joint from the world, make its parent with `anchor`.

    Examples:
        >>> from refscene import kit
        >>> hinge = kit.Joint(
        ...     name="hinge", kind="revolute", parent="base", child="door", axis="Z", limits=(0, 1.7), damping=0.5
        ... )
    """

    name: Name
    """The joint's name, which no other body, joint or robot of the scene may have."""
    kind: Literal["fixed", "prismatic", "revolute"]
    """Whether the joint is a weld (`fixed`), a slide (`prismatic`) or a hinge (`revolute`)."""
    parent: Name | None
    """The name of the parent body. A fixed joint may have None, which anchors an articulation to the world."""
    child: Name
    """The name of the body that the joint carries."""
    frame: Pose = Pose()
    """The pose of the joint's frame, in the child's frame."""
    axis: Literal["X", "Y", "Z"] = "X"
    """The axis of `frame` that the joint slides along or turns about."""
    limits: Range = (0.0, 0.0)
    """The lowest and the highest position, in metres for a slide and in radians for a hinge."""
    damping: NonNegative = 0.0
    """The viscous damping, in N s/m for a slide and in N m s/rad for a hinge."""
    friction: NonNegative = 0.0
    """The dry friction, in N for a slide and in N m for a hinge."""
    stiffness: NonNegative = 0.0
    """The stiffness of a spring that pulls the joint towards zero, in N/m for a slide and in N m/rad for a hinge."""


class RobotPlacement(Frozen):
    """One robot in a scene. Engines know its links and joints as `<name>/<link>` and `<name>/<joint>`."""

    name: Name
    model: Name
    """The name of the robot's model, which is `RobotSpec.name`."""
    base: Pose
    """The pose of the robot's base, in the world frame."""
    home: tuple[float, ...]
    """The starting position of each arm joint from the base outwards, in radians."""
    finger_opening_m: NonNegative
    """The starting distance of each finger from closed."""


class Physics(Frozen):
    """The simulation settings of a scene, which every engine reads from the USD.

    Examples:
        >>> from refscene import kit
        >>> kit.Physics(steps_per_second=480).gravity
        9.81
    """

    gravity: NonNegative = 9.81
    """The acceleration of gravity along -z, in m/s²."""
    steps_per_second: Annotated[int, Field(strict=True, ge=30, le=10_000)] = 240
    """The number of physics steps in a simulated second, from 30 to 10,000."""
    bounce_threshold_m_s: Positive = 0.1
    """The impact speed below which a contact does not bounce."""


class Scene(Frozen):
    """The whole description of one scene, from which refscene writes the USD.

    Raises:
        pydantic.ValidationError: The parts do not fit together. For example, a name is used twice, a shape names an
            unknown material, a joint holds a body without mass, or a value of θ differs from its owner's.

    Examples:
        >>> from refscene import kit
        >>> mass = kit.draw(kit.Streams(7).main(), (0.1, 0.5), "kg")
        >>> block = kit.box("block", (0, 0.05), (0, 0.05), (0, 0.05), material="wood", appearance="red")
        >>> scene = kit.Scene(
        ...     family="cube",
        ...     theta={"cube.mass": mass},
        ...     materials={"wood": kit.ContactMaterial(friction=0.5)},
        ...     appearances={"red": kit.Appearance(color=(0.6, 0.05, 0.05))},
        ...     bodies=[kit.Body(name="cube", shapes=[block], mass=kit.solid_mass([block], mass.value))],
        ...     cameras={},
        ...     lights={"sky": {"kind": "dome", "intensity": 500.0}},
        ... )
        >>> scene.value_of("cube.mass") == mass.value
        True
    """

    format_version: Literal[1] = 1
    """The version of the format of `scene.json`."""
    family: Name
    """The name of the family that made the scene."""
    theta: dict[str, Parameter]
    """The hidden parameters, keyed `owner.quantity`. Each value must equal the one that its owner holds.

    A body owns `mass` and `center_of_mass_x`, `_y` and `_z`. A joint owns `joint_damping`, `joint_friction` and
    `joint_stiffness`. A contact material owns `contact_friction` and `restitution`.
    """
    physics: Physics = Physics()
    """The gravity, the step rate and the bounce threshold."""
    materials: dict[Name, ContactMaterial]
    """The contact materials, by the names that shapes give as their `material`."""
    appearances: dict[Name, Appearance]
    """The appearances, by the names that shapes give as their `appearance`."""
    bodies: tuple[Body, ...]
    """All bodies apart from the robots, whether moving, static or decorative."""
    joints: tuple[Joint, ...] = ()
    """The joints between the bodies."""
    robots: tuple[RobotPlacement, ...] = ()
    """The robots, as `Stance.place` returns them."""
    assets: dict[Name, Pose] = Field(default_factory=dict)
    """The world pose of each of the config's background assets. refscene fills this in after `Family.sample`."""
    cameras: dict[Name, Camera]
    """The cameras, by name. Usually they are the ones that `Family.sample` was given."""
    lights: dict[Name, Light]
    """The lights, by name."""
    facts: dict[str, Any] = Field(default_factory=dict)
    """JSON data that the family keeps for its description, such as a material's name. It must never hold θ."""

    def body(self, name: str) -> Body:
        """Return the scene's body of this name.

        Raises:
            ValueError: The scene has no such body. The message lists the bodies that it has.
        """
        return _named("body", self.bodies, name)

    def joint(self, name: str) -> Joint:
        """Return the scene's joint of this name.

        Raises:
            ValueError: The scene has no such joint. The message lists the joints that it has.
        """
        return _named("joint", self.joints, name)

    def holders(self, owner: Owner) -> dict[str, Any]:
        """Return the objects that hold the physical values of bodies, joints or materials, by their owners' names.

        Args:
            owner: The kind of part: "body" for the `MassProperties` of each body that moves, "joint" for each
                `Joint`, or "material" for each `ContactMaterial`.
        """
        if owner == "body":
            return {body.name: body.mass for body in self.bodies if body.mass}
        return {joint.name: joint for joint in self.joints} if owner == "joint" else dict(self.materials)

    def value_of(self, key: str) -> float:
        """Return the value that one of the scene's bodies, joints or materials holds, whether or not it is in θ.

        Args:
            key: A key of the form `owner.quantity`, such as `drawer.mass`.

        Raises:
            ValueError: The key names no quantity of this scene.
        """
        owner, quantity = split_key(key)
        holders = self.holders(quantity.owner)
        if owner not in holders:
            raise ValueError(
                f"the θ key '{key}' names no quantity of this scene. {unknown(quantity.owner, owner, holders)}"
            )
        return quantity.read(holders[owner])

    def with_values(self, values: Mapping[str, float]) -> "Scene":
        """Return a copy with other physical values, and with an empty θ. Inertia is scaled with mass.

        A body that has a `solid` gets the inertia that `ballasted` gives for a new centre of mass.

        Args:
            values: The new values in SI units, by keys such as `drawer.mass`.
        """

        def changed(holder: Any, name: str, owner: Owner) -> Any:
            for quantity in quantities_of(owner):
                if holder and (value := values.get(f"{name}.{quantity.name}")) is not None:
                    holder = holder.model_copy(update=quantity.fields_for(holder, value))
            return holder

        def weighed(body: Body) -> Body:
            mass = changed(body.mass, body.name, "body")
            if body.mass and body.solid and mass.center_of_mass != body.mass.center_of_mass:
                mass = ballasted(body.solid, mass.mass, mass.center_of_mass)
            return body.model_copy(update={"mass": mass})

        bodies = tuple(map(weighed, self.bodies))
        joints = tuple(changed(joint, joint.name, "joint") for joint in self.joints)
        materials = {name: changed(material, name, "material") for name, material in self.materials.items()}
        return self.model_copy(update={"theta": {}, "bodies": bodies, "joints": joints, "materials": materials})

    def without_physics(self) -> "Scene":
        """Return a copy with no θ, masses or contact materials, and with zero joint damping, friction and stiffness.

        A family's description and view checks get only this copy, so they cannot give θ away.
        """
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
        for joint in self.joints:
            if joint.parent is None and joint.kind != "fixed":
                raise ValueError(f"the joint '{joint.name}' needs a parent; see kit.anchor")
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
