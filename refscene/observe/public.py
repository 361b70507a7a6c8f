"""The public scene: all that an observation is written from. It has no field for θ, the seed or a path."""

from collections.abc import Iterator
from string import Formatter
from typing import Literal

from refscene.errors import ConfigError
from refscene.observe.protocol import Lock
from refscene.scene.camera import Camera
from refscene.scene.values import Frozen, Name


class Measure(Frozen):
    """A number that an agent may know, in the unit and to the precision in which the text states it."""

    value: float
    unit: Literal["cm", "degrees", ""]
    decimals: int = 0

    @property
    def digits(self) -> str:
        """The number as the text writes it, without its unit."""
        return f"{round(self.value, self.decimals) + 0.0:.{self.decimals}f}"

    def __str__(self) -> str:
        return f"{self.digits} {self.unit}".strip()


def cm(metres: float, decimals: int = 0) -> Measure:
    """State a length in centimetres, for a slot of `say`.

    Args:
        metres: The length, in metres.
        decimals: The number of decimals that the centimetres are rounded to.

    Examples:
        >>> from refscene import kit
        >>> print(kit.cm(0.4862, decimals=1))
        48.6 cm
    """
    return Measure(value=round(100 * metres, decimals), unit="cm", decimals=decimals)


def number(value: float, decimals: int = 0) -> Measure:
    """State a number without a unit, for a slot of `say`.

    Args:
        value: A count, the number in a label, or any other number.
        decimals: The number of decimals that the value is rounded to.

    Raises:
        ConfigError: The value is not zero, and would be written as zero.

    Examples:
        >>> from refscene import kit
        >>> print(kit.say("There are {count} cubes of {mass} kg.", count=kit.number(3), mass=kit.number(0.5, 1)))
        There are 3 cubes of 0.5 kg.
    """
    if value and not round(value, decimals):
        raise ConfigError(f"The scene's text would state {value:g} as 0. Give kit.number more decimals.")
    return Measure(value=round(value, decimals), unit="", decimals=decimals)


def degrees(angle_deg: float, decimals: int = 0) -> Measure:
    """State an angle in degrees, for a slot of `say`.

    Args:
        angle_deg: The angle, which must already be in degrees.
        decimals: The number of decimals that the angle is rounded to.

    Examples:
        >>> from refscene import kit
        >>> print(kit.degrees(89.7))
        90 degrees
    """
    return Measure(value=round(angle_deg, decimals), unit="degrees", decimals=decimals)


class Statement(Frozen):
    """One passage of a scene's description, as a template and the values of its slots. `say` makes one.

    Examples:
        >>> from refscene import kit
        >>> statement = kit.Statement(template="The door is {width} wide.", slots={"width": kit.cm(0.45)})
        >>> str(statement)
        'The door is 45 cm wide.'
    """

    template: str
    """The text, with a `{name}` for each slot. The leak scan suspects any number in it other than 0."""
    slots: dict[str, Measure | str]
    """The value of each slot: a string, or a number from `cm`, `degrees` or `number`."""

    is_disclosure: bool = False
    """Whether the passage is left out of the conditions that disclose nothing, such as `two_views-none`."""

    def as_disclosure(self) -> "Statement":
        """Return the passage as one that only the `partial` and `all` conditions have."""
        return self.model_copy(update={"is_disclosure": True})

    def __str__(self) -> str:
        return self.template.format_map({name: str(value) for name, value in self.slots.items()})

    def measures(self) -> Iterator[Measure]:
        """Yield the numbers that the passage states through its slots, once for each time that one appears."""
        for _, name, _, _ in Formatter().parse(self.template):
            if name and isinstance(value := self.slots[name], Measure):
                yield value


def say(template: str, **slots: Measure | str) -> Statement:
    """Make one passage of the description that `Family.describe` returns.

    Put every number into a slot with `cm`, `degrees` or `number`, which declares that an agent may know it. The leak
    scan compares any other number with the withheld values, and fails the run on a match.

    Args:
        template: The text, with a `{name}` for each slot.
        **slots: The value of each slot: a string, or a number from `cm`, `degrees` or `number`.

    Examples:
        >>> from refscene import kit
        >>> print(kit.say("The {color} door is {width} wide.", color="red", width=kit.cm(0.45)))
        The red door is 45 cm wide.
    """
    return Statement(template=template, slots=slots)


Facts = dict[Name, float | str]
"""The facts that a scene's text gives about one object, by name, as in `{"material": "oak", "edge_cm": 5.0}`."""


class JointLabel(Frozen):
    """What an agent is told about a moving joint: its kind, and the label of the body that it moves."""

    kind: Literal["prismatic", "revolute"]
    moves: Name


class PublicScene(Frozen):
    """All that an agent may know of a scene without its motion, apart from θ."""

    family: Name
    statements: tuple[Statement, ...]
    bodies: tuple[Name, ...]
    """The labels of the bodies that a rebuilt scene is judged on."""
    joints: dict[Name, JointLabel]
    objects: dict[Name, Facts]
    """The facts in the text that bear on each labelled object's θ, for programs to read."""
    units: dict[str, str]
    """The unit of each parameter of θ, by its public key."""
    cameras: dict[Name, Camera]
    credits: tuple[str, ...]
    """The credits for the robot and the assets that a view can show."""
    engines: tuple[Name, ...]
    renderer: Name
    protocol: Lock
