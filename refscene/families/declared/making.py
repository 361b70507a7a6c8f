"""Make the object that a declared body stands for, and turn it into a scene's bodies and joints."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from refscene.errors import ConfigError, unknown
from refscene.families.declared.config import BodySpec, Material, ShapeSpec
from refscene.objects.asset import open_asset
from refscene.objects.kinds import KINDS, generate
from refscene.objects.thing import OWN, Part, Thing, moved
from refscene.scene.parts import spread_over, volume
from refscene.scene.pose import Pose, axes_of_rpy, transform
from refscene.scene.schema import Appearance, Body, Joint, Shape
from refscene.scene.theta import pick, uniform
from refscene.scene.values import Array, Range, significant, tidy

UNKNOWN = "unknown"
"""The material of a body that names none. Its ranges are wide."""
_CONTENTS_KG_M3 = (150.0, 1100.0)
"""The range of the mean density of what a closed container holds."""


@dataclass(frozen=True)
class Item:
    """One declared body once it has been drawn. An object with joints gives several bodies of a scene."""

    name: str
    spec: BodySpec
    thing: Thing
    material: Material
    materials: dict[str, Material]
    """All the family's materials, since a piece such as a handle may be of another."""
    look: Appearance

    @classmethod
    def draw(
        cls, name: str, spec: BodySpec, materials: dict[str, Material], random: np.random.Generator, cache: Path | None
    ) -> "Item":
        """Draw a body's material, look and shape."""
        choices = spec.material or (KINDS[spec.generate].materials if spec.generate else (UNKNOWN,))
        for choice in (choice for choice in choices if choice not in materials):
            raise ConfigError(f"The body {name}: " + unknown("material", choice, materials))
        chosen = pick(random, choices)
        look = pick(random, materials[chosen].looks)
        if spec.color:
            look = look.model_copy(update={"color": spec.color, "texture": None})
        if spec.generate:
            thing = generate(spec.generate, random, chosen)
        elif spec.file:
            thing = open_asset(spec.file, spec, cache, stands=not (spec.fixed or spec.z))
        else:
            shapes = tuple(_shape(f"shape_{n}", each, random) for n, each in enumerate(spec.shapes, start=1))
            thing = Thing(parts=(Part(name="body", shapes=shapes, matter=shapes),))
        if spec.fixed and thing.joints:
            raise ConfigError(f"The body {name} has joints, so its base is fixed already. Take `fixed` away.")
        centred = thing.moved(transform(-_middle(thing.parts[0])))
        return cls(name, spec, centred, materials[chosen], materials, look)

    @property
    def words(self) -> str:
        return self.spec.words or (KINDS[self.spec.generate].words if self.spec.generate else "an object")

    def label(self, name: str) -> str:
        """Return the name in the scene of one of the object's parts or joints. The base has the object's own."""
        return self.name if name == self.thing.parts[0].name else f"{self.name}_{name}"

    @property
    def appearances(self) -> dict[str, Appearance]:
        """The looks that the object's shapes have, by their names in the scene."""
        used = dict.fromkeys(s.appearance for part in self.thing.parts for s in part.shapes if s.appearance)
        known = {name: each.looks[0] for name, each in self.materials.items()} | self.thing.appearances
        return {f"{self.name}_{name}": self.look if name == OWN else known[name] for name in used}

    def mass_range(self, part: Part) -> Range:
        """Return the range of a part's mass, from its volume, its materials and any room for contents."""
        ends = np.multiply(_CONTENTS_KG_M3, part.room_m3)
        solid = sum(volume(shape) for shape in part.matter)
        for shape in part.matter:
            ends += np.multiply(self._density(shape), volume(shape) * (1 - part.room_m3 / solid))
        return significant(ends[0], 3), significant(ends[1], 3)

    def _density(self, shape: Shape) -> Range:
        return self.materials.get(shape.appearance or "", self.material).density

    @cached_property
    def _bodies(self) -> list[Body]:
        """The parts as bodies of 1 kg in the object's frame. Each has its origin at the middle of the box round it."""
        bodies = []
        for part in self.thing.parts:
            label, middle = self.label(part.name), _middle(part)
            shapes = tuple(
                shape.model_copy(
                    update={
                        "material": shape.material and label,
                        "appearance": shape.appearance and f"{self.name}_{shape.appearance}",
                    }
                )
                for shape in moved(part.shapes, transform(-middle))
            )
            densities = [np.mean(self._density(shape)) for shape in part.matter]
            solid = None if self.spec.fixed else spread_over([*moved(part.matter, transform(-middle))], densities, 1.0)
            bodies.append(Body(name=label, pose=Pose.at(middle), shapes=shapes, mass=solid, solid=solid))
        return bodies

    def bodies(self, to_world: Array) -> list[Body]:
        """Return the object's bodies, with its frame at a pose in the world."""
        return [b.model_copy(update={"pose": Pose.from_matrix(to_world @ b.pose.matrix())}) for b in self._bodies]

    @cached_property
    def joints(self) -> list[Joint]:
        """The object's joints, after the weld that fixes its base if it has any."""
        origins, joints = {body.name: body.pose.matrix() for body in self._bodies}, []
        for joint in self.thing.joints:
            child = self.label(joint.child)
            frame = Pose.from_matrix(np.linalg.inv(origins[child]) @ joint.frame.matrix())
            names = {"name": self.label(joint.name), "parent": self.label(str(joint.parent)), "child": child}
            joints.append(joint.model_copy(update={**names, "frame": frame}))
        weld = Joint(name=f"{self.name}_anchor", kind="fixed", parent=None, child=self.name)
        return [weld, *joints] if joints else []


def _middle(part: Part) -> Array:
    points = part.points()
    return np.round((points.min(axis=0) + points.max(axis=0)) / 2, 7)


def _shape(name: str, spec: ShapeSpec, random: np.random.Generator) -> Shape:
    drawn = [uniform(random, ends) for ends in spec.size]
    size = tidy([drawn[0]] * (3 - len(drawn)) + drawn)
    pose = Pose.from_matrix(transform(spec.at, axes_of_rpy(*map(math.radians, spec.rpy_deg))))
    bevel_m = 0.001 if spec.kind == "box" else 0.0
    return Shape(name=name, kind=spec.kind, size=size, pose=pose, material=OWN, appearance=OWN, bevel_m=bevel_m)
