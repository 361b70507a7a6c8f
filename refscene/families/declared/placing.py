"""Set declared bodies down one after another: on, inside or beside earlier ones, and clear of all the rest."""

import math
from dataclasses import dataclass, field

import numpy as np

from refscene.errors import ConfigError, unknown
from refscene.families.declared.making import Item
from refscene.families.rejection import Refusal, Tally
from refscene.scene.convex import Piece, closer_than, pieces_of, swept
from refscene.scene.mesh import MOST_HULL_POINTS, hull_corners
from refscene.scene.parts import bounds
from refscene.scene.pose import apply, axes_of_rpy, transform
from refscene.scene.schema import Body
from refscene.scene.support import spot_below
from refscene.scene.theta import uniform
from refscene.scene.values import Array

FLOOR = "floor"
_ATTEMPTS = 150
_OVERLAP_M = 5e-5


@dataclass(frozen=True)
class Placed:
    """An object in its place."""

    item: Item
    bodies: list[Body]
    support: str | None
    """The name of the body that it is on or inside, or None if it was given a height."""
    yaw_deg: float
    tilt_deg: float
    outline: Piece
    """The convex hull of the object, and of all the room that its joints need."""


@dataclass
class Arrangement:
    """The objects that have been placed so far."""

    floor: Body
    random: np.random.Generator
    tally: Tally
    placed: list[Placed] = field(default_factory=list)

    @property
    def bodies(self) -> dict[str, Body]:
        return {FLOOR: self.floor} | {body.name: body for each in self.placed for body in each.bodies}

    def add(self, item: Item) -> None:
        """Draw places for an object until one is free."""
        spec = item.spec
        for name in filter(None, (spec.on, spec.inside, spec.beside)):
            if name not in self.bodies:
                raise ConfigError(f"The body {item.name}: " + unknown("earlier body", name, self.bodies))
        own = {body.name: body for body in item.bodies(np.eye(4))}
        pieces = [piece for body in own.values() for piece in pieces_of(body)]
        pieces += [piece for joint in item.joints for piece in swept(joint, own[joint.child])]
        outline = hull_corners(np.vstack([piece.points for piece in pieces]), MOST_HULL_POINTS)
        failure, mend = f"The body {item.name} found no place", "Widen its ranges, or move what is in its way."
        self.placed.append(self.tally.draw(lambda: self._attempt(item, outline), _ATTEMPTS, failure, mend))

    def _attempt(self, item: Item, outline: Array) -> Placed:
        spec, known = item.spec, self.bodies
        x, y, yaw, tilt = (uniform(self.random, ends) for ends in (spec.x, spec.y, spec.yaw_deg, spec.tilt_deg))
        axes, support = axes_of_rpy(0.0, math.radians(tilt), math.radians(yaw)), None
        if spec.z:
            to_world = transform((x, y, uniform(self.random, spec.z)), axes)
        else:
            if spec.beside:
                neighbour = self._holding(spec.beside)
                support, at = neighbour.support or FLOOR, self._beside(item, outline @ axes.T, known[spec.beside])
            else:
                support = spec.on or spec.inside or FLOOR
                at = np.add(bounds(known[support]).mean(axis=0)[:2], (x, y))
            to_world = self._set_down(item, known[support], at, axes)
        bodies = item.bodies(to_world)
        hull = Piece(bodies[0], bodies[0].colliders[0], apply(to_world, outline))
        placed = Placed(item, bodies, support, yaw, tilt, hull)
        if not spec.z:
            self._require_room(placed)
        return placed

    def _holding(self, body: str) -> Placed:
        for each in self.placed:
            if any(own.name == body for own in each.bodies):
                return each
        raise ConfigError("Nothing can be beside the floor. Leave `beside` out to set a body down on it.")

    def _beside(self, item: Item, outline: Array, neighbour: Body) -> Array:
        """Return the x and y at which an outline leaves the drawn gap to a neighbour."""
        angle = math.radians(uniform(self.random, item.spec.toward_deg))
        toward, middle = np.array([math.cos(angle), math.sin(angle), 0.0]), bounds(neighbour).mean(axis=0)
        reach = max(((piece.points - middle) @ toward).max() for piece in pieces_of(neighbour))
        return (middle + toward * (reach + uniform(self.random, item.spec.gap) - (outline @ toward).min()))[:2]

    def _set_down(self, item: Item, support: Body, at: Array, axes: Array) -> Array:
        low, high = bounds(support)[:, 2]
        spot = spot_below([support], (*at, (low + high) / 2 if item.spec.inside else high + 1))
        if spot is None:
            raise Refusal(f"not_over_{support.name}")
        if item.spec.inside and spot.point[2] >= (low + high) / 2 - _OVERLAP_M:
            raise Refusal(f"no_hollow_in_{support.name}")
        shapes = tuple(shape for part in item.thing.parts for shape in part.shapes)
        return spot.under(Body(name=item.name, shapes=shapes), axes)

    def _require_room(self, new: Placed) -> None:
        """Refuse a place that is in something, or is too near another object that is not what holds it up."""
        beneath, name = set(), new.support
        while name and name != FLOOR:
            beneath.add(self._holding(name).item.name)
            name = self._holding(name).support
        own = [piece for body in new.bodies for piece in pieces_of(body)]
        for other in self.placed:
            if other.item.spec.fixed or other.item.name in beneath or other.item.name == new.item.spec.beside:
                theirs = [piece for body in other.bodies for piece in pieces_of(body)]
                if any(closer_than(own, theirs, -_OVERLAP_M)):
                    raise Refusal(f"in_{other.item.name}")
            elif other.support not in (new.support, None) and other.item.spec.inside:
                continue  # the outline of its container stands for it
            elif any(closer_than([new.outline], [other.outline], new.item.spec.gap[0])):
                raise Refusal(f"near_{other.item.name}")
