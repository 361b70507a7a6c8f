"""The kinds of θ. Each is defined once, here, and all other code looks it up.

A key of θ is `owner.quantity`, such as `drawer.mass`. To add a kind, give its owner's class in schema.py a field whose
default means "no such effect", have the USD writer, the USD reader and the engines carry that field, and add an entry
to `QUANTITIES`. Scenes that do not use the new kind keep their ids, locks and bytes.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import AfterValidator

from refscene.errors import unknown

Owner = Literal["body", "joint", "material"]


@dataclass(frozen=True, kw_only=True)
class Quantity:
    """One kind of physical parameter that a scene can hide."""

    name: str
    """The part of a key of θ after the dot."""
    owner: Owner
    """The kind of scene part that the key names before the dot."""
    unit: str
    """The SI unit, or "1" for a pure number. For a joint it is the unit of a sliding one."""
    hinge_unit: str | None = None
    """The unit on a revolute joint."""
    noun: str
    """How an agent's task statement speaks of the kind in general."""
    meaning: str
    """How a package describes one parameter, with `{}` for the owner's label."""
    error_scale: Literal["log", "absolute"]
    """Whether an estimate's error is |ln(estimate / truth)| or |estimate − truth|. A released scale never changes."""
    maximum: float | None = None
    """The largest value that is physically possible."""
    component: int | None = None
    """The index of the value in a field that holds a vector. Only such a value can be negative."""
    plausible: tuple[float, float, float]
    """The low end, the median and the high end of what a solver assumes where a family gives no prior."""
    scene_field: str
    """The field that holds the value: of a body's `MassProperties`, a `Joint` or a `ContactMaterial`."""
    saved_field: str
    """The field that holds the value once it is read back from the USD by `read_physics`."""
    usd_attributes: tuple[str, ...]
    """The attributes of the owner's prim that hold the value. `{axis}` is `linear` or `angular`."""
    usd_per_degree: bool = False
    """Whether the USD holds a revolute joint's value per degree, where the scene has it per radian."""
    proportional: Mapping[str, str] = field(default_factory=dict)
    """The scene fields that scale with the value when it is changed, each with its USD attribute."""
    gives_away: Mapping[str, Callable[[float, float], float]] = field(default_factory=dict)
    """Other numbers that betray the value, as functions of it and of gravity. The leak scan looks for them."""

    def read(self, holder: Any, field: str | None = None) -> float:
        """Return the value that a body's `MassProperties`, a joint or a material holds, by default in `scene_field`."""
        held = getattr(holder, field or self.scene_field)
        return held if self.component is None else held[self.component]

    def fields_for(self, holder: Any, value: float) -> dict[str, Any]:
        """Return the fields that give a holder a new value, with those that scale with it."""
        held = getattr(holder, self.scene_field)
        if self.component is not None:
            return {self.scene_field: tuple(value if i == self.component else each for i, each in enumerate(held))}
        scaled = {name: tuple(each * (value / held) for each in getattr(holder, name)) for name in self.proportional}
        return {self.scene_field: value, **scaled}

    def unit_on(self, joint_kind: str) -> str:
        """Return the unit on a `prismatic` or a `revolute` joint."""
        return self.hinge_unit if self.hinge_unit and joint_kind == "revolute" else self.unit


MASS = Quantity(
    name="mass",
    owner="body",
    unit="kg",
    noun="a mass",
    meaning="the mass of {}",
    error_scale="log",
    plausible=(0.01, 0.5, 20.0),
    scene_field="mass",
    saved_field="mass",
    usd_attributes=("physics:mass",),
    proportional={"principal_inertia": "physics:diagonalInertia"},
    gives_away={"weight": lambda mass, gravity: mass * gravity},
)
JOINT_DAMPING = Quantity(
    name="joint_damping",
    owner="joint",
    unit="N s/m",
    hinge_unit="N m s/rad",
    noun="a joint's damping",
    meaning="the viscous damping of the joint {}",
    error_scale="log",
    plausible=(0.05, 2.0, 50.0),
    scene_field="damping",
    saved_field="damping",
    usd_attributes=("drive:{axis}:physics:damping",),
    usd_per_degree=True,
)
JOINT_FRICTION = Quantity(
    name="joint_friction",
    owner="joint",
    unit="N",
    hinge_unit="N m",
    noun="a joint's friction",
    meaning="the dry friction of the joint {}",
    error_scale="log",
    plausible=(0.01, 0.5, 10.0),
    scene_field="friction",
    saved_field="dynamic_friction",
    usd_attributes=("physxJointAxis:{axis}:staticFrictionEffort", "physxJointAxis:{axis}:dynamicFrictionEffort"),
)
CONTACT_FRICTION = Quantity(
    name="contact_friction",
    owner="material",
    unit="1",
    noun="a contact friction",
    meaning="the friction coefficient of the surface of {}",
    error_scale="absolute",
    plausible=(0.1, 0.5, 1.0),
    scene_field="friction",
    saved_field="dynamic_friction",
    usd_attributes=("physics:staticFriction", "physics:dynamicFriction"),
)
RESTITUTION = Quantity(
    name="restitution",
    owner="material",
    unit="1",
    noun="a restitution",
    meaning="the restitution coefficient of the surface of {}",
    error_scale="absolute",
    maximum=1,
    plausible=(0.05, 0.4, 0.9),
    scene_field="restitution",
    saved_field="restitution",
    usd_attributes=("physics:restitution",),
    gives_away={"rebound_height": lambda restitution, gravity: restitution**2},
)
JOINT_STIFFNESS = Quantity(
    name="joint_stiffness",
    owner="joint",
    unit="N/m",
    hinge_unit="N m/rad",
    noun="a joint's stiffness",
    meaning="the stiffness of the spring that pulls the joint {} towards zero",
    error_scale="log",
    plausible=(0.01, 1.0, 100.0),
    scene_field="stiffness",
    saved_field="stiffness",
    usd_attributes=("drive:{axis}:physics:stiffness",),
    usd_per_degree=True,
)
CENTER_OF_MASS = tuple(
    Quantity(
        name=f"center_of_mass_{axis}",
        owner="body",
        unit="m",
        noun="a coordinate of a centre of mass",
        meaning=f"the {axis} of the centre of mass of {{}}, in that body's own frame",
        error_scale="absolute",
        component=index,
        plausible=(-0.05, 0.0, 0.05),
        scene_field="center_of_mass",
        saved_field="center_of_mass",
        usd_attributes=("physics:centerOfMass",),
    )
    for index, axis in enumerate("xyz")
)
"""The three coordinates of a centre of mass. Each is a parameter of its own, so a family may hide just one."""

FORMAT_1_QUANTITIES = (MASS, JOINT_DAMPING, JOINT_FRICTION, CONTACT_FRICTION, RESTITUTION)
"""The kinds that every lock and ground truth of format version 1 names, used or not. Never add to this."""
QUANTITIES = {quantity.name: quantity for quantity in (*FORMAT_1_QUANTITIES, JOINT_STIFFNESS, *CENTER_OF_MASS)}


def quantity_named(name: str) -> Quantity:
    """Look a kind up by its name. A wrong name raises a `ValueError` that lists the right ones."""
    if name not in QUANTITIES:
        raise ValueError(unknown("kind of θ", name, QUANTITIES))
    return QUANTITIES[name]


def split_key(key: str) -> tuple[str, Quantity]:
    """Split a key of θ, such as `drawer.mass`, into its owner's name and its kind."""
    owner, _, name = key.partition(".")
    return owner, quantity_named(name)


def quantity_of(key: str) -> Quantity:
    """Return the kind of a key of θ."""
    return split_key(key)[1]


def quantities_of(owner: Owner) -> list[Quantity]:
    """List the kinds that a body, a joint or a material can own."""
    return [quantity for quantity in QUANTITIES.values() if quantity.owner == owner]


QuantityName = Annotated[str, AfterValidator(lambda name: quantity_named(name).name)]
"""The type of a config field that names a kind of θ."""
