"""What a declared family's YAML file can say about materials, bodies and joints."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from refscene.checks.derived import DerivedLimits
from refscene.checks.layout import LayoutLimits
from refscene.errors import unknown
from refscene.families.family import Limits
from refscene.objects.kinds import KindName
from refscene.objects.source import AssetPath, Reading
from refscene.render.gates import NoiseLimits
from refscene.scene.quantities import CENTER_OF_MASS, QUANTITIES, Owner
from refscene.scene.schema import Appearance
from refscene.scene.values import (
    Color,
    Count,
    Fraction,
    Frozen,
    Name,
    NonNegativeRange,
    Number,
    PositiveRange,
    Range,
    Vec3,
    ordered,
)

AUTO = "auto"
_OR_NUMBER = BeforeValidator(lambda value: (value, value) if isinstance(value, int | float) else value)
Drawn = Annotated[Range, _OR_NUMBER]
"""A number, or a range `[low, high]` from which one is drawn for each seed."""
Length = Annotated[PositiveRange, _OR_NUMBER]
Names = Annotated[tuple[Name, ...], BeforeValidator(lambda value: (value,) if isinstance(value, str) else value)]
"""A name, or a list from which one is drawn for each seed."""


class Material(Frozen):
    """What an object can be made of: the ranges of its physical values, and how it looks."""

    words: str
    """The material's name in a scene's text."""
    density: PositiveRange
    """The range of the density, in kg/m³."""
    friction: NonNegativeRange
    restitution: Annotated[tuple[Fraction, Fraction], AfterValidator(ordered)]
    looks: Annotated[tuple[Appearance, ...], Field(min_length=1)]
    """The looks, of which each object gets one."""


class ShapeSpec(Frozen):
    """A box, cylinder or sphere in a declared body. It is seen, it collides and it has mass."""

    kind: Literal["box", "cylinder", "sphere"] = "box"
    size: tuple[Length, ...]
    """A box's extents along x, y and z, a cylinder's diameter and height, or a sphere's diameter, in metres."""
    at: Vec3 = (0.0, 0.0, 0.0)
    """The shape's centre, in a frame that the body's shapes share."""
    rpy_deg: Vec3 = (0.0, 0.0, 0.0)
    """The shape's turns about x, then y, then z."""

    @model_validator(mode="after")
    def _sized(self) -> Self:
        wanted = {"box": ("x", "y", "z"), "cylinder": ("diameter", "height"), "sphere": ("diameter",)}[self.kind]
        if len(self.size) != len(wanted):
            raise ValueError(f"the size of a {self.kind} is [{', '.join(wanted)}]")
        return self


class Valued(Frozen):
    """The physical values of a body or a joint, by the names of their kinds, such as `mass`."""

    owners: ClassVar[tuple[Owner, ...]] = ("joint",)
    theta: dict[str, Range | Literal["auto"]] | None = None
    """The hidden values, each with the range that it is drawn from, or `auto`. Null hides all that can move."""
    values: dict[str, Number] = {}
    """The values that are the same in every scene. Agents are not told them, and are not asked for them."""
    inert: dict[str, str] = {}
    """The hidden values on which no probe depends, each with the reason."""

    @model_validator(mode="before")
    @classmethod
    def _spelt_out(cls, data: Any) -> Any:
        """Read the key `on`, which YAML takes for `true`, and let `center_of_mass` stand for its three coordinates."""
        if not isinstance(data, dict):
            return data
        data = {"on" if key is True else key: value for key, value in data.items()}
        for key in ("theta", "inert"):
            if isinstance(data.get(key), dict) and "center_of_mass" in data[key]:
                given = dict(data[key])
                data[key] = dict.fromkeys((each.name for each in CENTER_OF_MASS), given.pop("center_of_mass")) | given
        return data

    @model_validator(mode="after")
    def _possible(self) -> Self:
        known = {name: quantity for name, quantity in QUANTITIES.items() if quantity.owner in self.owners}
        theta = self.theta or {}
        for name in (*theta, *self.values, *self.inert):
            if name not in known:
                raise ValueError(unknown("kind of θ here", name, known).rstrip("."))
            if name in theta and name in self.values:
                raise ValueError(f"{name} is in both theta and values; a value is either drawn or fixed")
        ranges = {name: ends for name, ends in theta.items() if not isinstance(ends, str)}
        for name, (low, high) in (ranges | {name: (value, value) for name, value in self.values.items()}).items():
            quantity = known[name]
            must_be_positive = name == "mass" or (name in theta and quantity.error_scale == "log")
            if quantity.component is None and (low < 0 or (must_be_positive and not low)):
                raise ValueError(f"{name} must be {'above zero' if must_be_positive else 'zero or more'}")
            if high > (quantity.maximum or high):
                raise ValueError(f"{name} must be at most {quantity.maximum:g}")
        return self


class BodySpec(Valued, Reading):
    """One entry of `family.bodies`: what an object is, where it goes, and what is hidden about it."""

    owners = ("body", "material", "joint")
    shapes: tuple[ShapeSpec, ...] = ()
    """The primitives that make up the body. They must not overlap."""
    generate: KindName | None = None
    """The kind of object that refscene is to generate, such as `mug`."""
    file: AssetPath | None = None
    """An OBJ, STL, GLB, USD, URDF or MJCF file, relative to the working folder."""
    material: Names = ()
    """A key of `family.materials`, or several to choose from. A generated object has its own by default."""
    color: Color | None = None
    """A colour in place of the material's, as linear RGB."""
    words: str | None = None
    """How the text speaks of the body, such as "a ramp"."""
    fixed: bool = False
    """Whether the body is static."""
    framed: bool = True
    """Whether the cameras keep the body in view."""

    on: Name | None = None
    """The earlier body on whose top this one is set down. With no `on`, `inside`, `beside` or `z`, it is the floor."""
    inside: Name | None = None
    """The earlier body in whose hollow this one is set down."""
    beside: Name | None = None
    """The earlier body next to which this one is set down, on the same support."""
    x: Drawn = (0.0, 0.0)
    """The x of the body's middle, from the middle of what it is on or inside, or else from the world's origin."""
    y: Drawn = (0.0, 0.0)
    z: Drawn | None = None
    """The height of the body's middle, for a body that is fixed or on a joint and is not set down on anything."""
    yaw_deg: Drawn = (0.0, 0.0)
    tilt_deg: Drawn = (0.0, 0.0)
    """The turn about the body's own y axis, which lowers its +x end."""
    toward_deg: Drawn = (0.0, 0.0)
    """The direction of this body from the one that it is `beside`, from +x towards +y."""
    gap: Annotated[NonNegativeRange, _OR_NUMBER] = (0.02, 0.02)
    """The gap to the body that this one is `beside`. Its low end is also the least gap to all other objects."""

    @model_validator(mode="after")
    def _one_of_each(self) -> Self:
        if sum(map(bool, (self.shapes, self.generate, self.file))) != 1:
            raise ValueError("give exactly one of shapes, generate and file")
        if sum(map(bool, (self.on, self.inside, self.beside, self.z))) > 1:
            raise ValueError("give at most one of on, inside, beside and z")
        if self.beside and any((*self.x, *self.y)):
            raise ValueError("a body that is beside another is placed by toward_deg and gap, and takes no x or y")
        if not self.file and (given := [key for key in Reading.model_fields if key in self.model_fields_set]):
            raise ValueError(f"{given[0]} is only for a file")
        return self


class JointSpec(Valued):
    """One entry of `family.joints`: a slide or a hinge on which a declared body moves."""

    kind: Literal["prismatic", "revolute"]
    child: Name
    """The body that moves."""
    parent: Name | None = None
    """The body that holds the joint, which is fixed or is on an earlier joint. Null is the world."""
    at: Vec3 = (0.0, 0.0, 0.0)
    """A point on a hinge's axis, from the middle of the child and along the child's own axes."""
    axis: Literal["x", "y", "z", "-x", "-y", "-z"]
    """The child's axis along or about which the joint opens."""
    limits: Range
    """The lowest and the highest position, in metres or radians. The joint starts at zero."""

    @model_validator(mode="after")
    def _opens_upwards(self) -> Self:
        if not -self.limits[1] <= self.limits[0] <= 0 < self.limits[1]:
            raise ValueError("limits must hold zero, and reach at least as far above it as below; reverse the axis")
        return self


class DeclaredLimits(Limits):
    """The `validation.limits` of a declared family."""

    physics: DerivedLimits
    layout: LayoutLimits
    noise: NoiseLimits
    object_px: Count
    """The fewest pixels that each framed object must cover, in the view that shows most of it."""
