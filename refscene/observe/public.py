"""The public scene: all that an observation is written from. It has no field for θ, the seed or a path."""

from collections.abc import Iterator
from string import Formatter
from typing import Literal

from refscene.observe.protocol import Lock
from refscene.scene.camera import Camera
from refscene.scene.values import Frozen, Name


class Measure(Frozen):
    """A number that an agent may know, in the unit and to the precision that it is told."""

    value: float
    unit: Literal["cm", "degrees", ""]
    decimals: int = 0

    @property
    def digits(self) -> str:
        return f"{round(self.value, self.decimals) + 0.0:.{self.decimals}f}"

    def __str__(self) -> str:
        return f"{self.digits} {self.unit}".strip()


def cm(metres: float, decimals: int = 0) -> Measure:
    return Measure(value=round(100 * metres, decimals), unit="cm", decimals=decimals)


def number(value: int) -> Measure:
    """A count, or the number in a label."""
    return Measure(value=value, unit="")


def degrees(angle_deg: float, decimals: int = 0) -> Measure:
    return Measure(value=round(angle_deg, decimals), unit="degrees", decimals=decimals)


class Statement(Frozen):
    """A passage with `{slots}`. Numbers belong in the slots: the leak scan suspects any other."""

    template: str
    slots: dict[str, Measure | str]

    def __str__(self) -> str:
        return self.template.format_map({name: str(value) for name, value in self.slots.items()})

    def measures(self) -> Iterator[Measure]:
        for _, name, _, _ in Formatter().parse(self.template):
            if name and isinstance(value := self.slots[name], Measure):
                yield value


def say(template: str, **slots: Measure | str) -> Statement:
    return Statement(template=template, slots=slots)


Facts = dict[Name, float | str]


class JointLabel(Frozen):
    kind: Literal["prismatic", "revolute"]
    moves: Name


class PublicScene(Frozen):
    family: Name
    statements: tuple[Statement, ...]
    bodies: tuple[Name, ...]
    """The labels of those that a rebuilt scene is judged on."""
    joints: dict[Name, JointLabel]
    objects: dict[Name, Facts]
    """What the text says of each labelled object that bears on its θ, for programs to read."""
    units: dict[str, str]
    """Of each parameter of θ, by its public key."""
    cameras: dict[Name, Camera]
    credits: tuple[str, ...]
    """For the assets that a view can show."""
    engines: tuple[Name, ...]
    renderer: Name
    protocol: Lock
