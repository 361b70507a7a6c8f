"""Measure a free body's mass, centre of mass, friction and restitution from its motion, whatever its shape."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from refscene.checks.bodies import push_body
from refscene.checks.rollout import Rollout, wait
from refscene.engines.protocol import Simulation
from refscene.scene.convex import pieces_of
from refscene.scene.linkage import free_bodies
from refscene.scene.mesh import hull_planes
from refscene.scene.parts import bounds
from refscene.scene.pose import Pose, apply, matrix_of, rotation, transform, turning
from refscene.scene.schema import Body, Scene, Shape
from refscene.scene.support import Spot, spot_below
from refscene.scene.values import Array

_FLIGHT_S, _SPIN_RAD_S = 0.4, 1.5
_SETTLE_S, _SLIDE_M_S, _DIRECTIONS = 0.05, 0.6, 6
_DROP_M = 0.08
_STEEPEST = np.cos(np.radians(30))
_AWAY_M = 1000.0


def _row(matrix: Array) -> list[float]:
    pose = Pose.from_matrix(matrix)
    return [*pose.position, *pose.orientation]


@dataclass(frozen=True)
class Bench:
    """A loaded scene in which one free body at a time is experimented on, with the others far away."""

    simulation: Simulation
    scene: Scene

    @cached_property
    def free(self) -> list[Body]:
        return free_bodies(self.scene)

    @cached_property
    def fixtures(self) -> list[Body]:
        """The bodies with colliders that stay in place while a free body is tested."""
        return [body for body in self.scene.bodies if body.colliders and body not in self.free]

    @cached_property
    def _gravity(self) -> Array:
        return np.array([0.0, 0.0, -self.scene.physics.gravity])

    @cached_property
    def _top_m(self) -> float:
        return max(bounds(body)[1, 2] for body in self.scene.bodies if body.colliders)

    def clear(self) -> None:
        """Move every free body far away."""
        for number, body in enumerate(self.free, start=1):
            self.simulation.set_body_state(body.name, (_AWAY_M + 10 * number, 0, 0, 1, 0, 0, 0), np.zeros(6))

    def flight(self, body: Body) -> tuple[float, Array]:
        """Spin a body in mid-air under a known force, and return the mass and the centre of mass that it shows.

        The centre of mass is the one point of the body that follows a parabola, and the mass sets its acceleration.
        """
        assert body.mass is not None
        self.clear()
        force, rows, sides = body.mass.mass * (np.array([1.0, 0, 0]) - self._gravity), [], []
        for spin in _SPIN_RAD_S * np.eye(3)[:2]:
            self.simulation.set_body_state(body.name, (0, 0, self._top_m + 3, 1, 0, 0, 0), (0, 0, 0, *spin))
            poses = push_body(self.simulation, body.name, force, _FLIGHT_S).pose(body.name)
            times = self.simulation.dt * np.arange(len(poses))
            fall = times[:, None] ** 2 / 2
            # position + rotation @ centre = line + fall * (gravity + force / mass), and the line is projected out.
            terms = np.dstack([-rotation(poses[:, 3:]).as_matrix(), fall * force, poses[:, :3] - fall * self._gravity])
            line = np.linalg.qr(np.column_stack([np.ones_like(times), times]))[0]
            terms = (terms - np.einsum("ta,sa,sij->tij", line, line, terms, optimize=True)).reshape(-1, 5)
            rows.append(terms[:, :4])
            sides.append(terms[:, 4])
        if not np.isfinite(sides).all():
            return np.nan, np.full(3, np.nan)
        *center, inverse_mass = np.linalg.lstsq(np.vstack(rows), np.concatenate(sides))[0]
        return 1 / inverse_mass if inverse_mass else np.inf, np.array(center)

    def spots(self, surface: Body, shape: Shape) -> Iterator[Spot]:
        """Yield places on top of a static collider that nothing covers, and that are no steeper than 30°."""
        low, high = bounds(surface.model_copy(update={"shapes": (shape,)}))
        for part in sorted(product((0.5, 0.15, 0.85), repeat=2), key=lambda part: abs(part[0] - 0.5), reverse=True):
            spot = spot_below(self.fixtures, (*low[:2] + part * (high - low)[:2], self._top_m + 1))
            if spot and spot.shape is shape and spot.normal[2] > _STEEPEST:
                yield spot

    def friction(self, body: Body, spot: Spot) -> float | None:
        """Slide a body for one step, and return the ratio of the impulses along and across the surface.

        While the body slips, that ratio is the coefficient of friction, whatever torque acts on the body. It lies on
        the face nearest to its centre of mass, since a tall body that stands can trip over its own edge and stop
        slipping. Of several directions, the one in which the body begins to spin least counts, since a spin blurs the
        speed of its centre of mass. The result is None if the body touched something else.
        """
        simulation, row = self.simulation, self.simulation.body_names.index(body.name)
        planes = hull_planes(_from_center(body))
        lying = turning(planes[np.abs(planes[:, 3]).argmin(), :3], (0, 0, -1))
        self.clear()
        simulation.set_body_state(body.name, _row(spot.under(body, lying)), np.zeros(6))
        settled = wait(simulation, _SETTLE_S)
        slides = []
        for angle in np.linspace(0, 2 * np.pi, _DIRECTIONS, endpoint=False):
            launch = _SLIDE_M_S * spot.frame[:3, :2] @ (np.cos(angle), np.sin(angle))
            simulation.set_body_state(body.name, settled.pose(body.name)[-1], (*launch, 0, 0, 0))
            if not all(_touches_only(each, body, spot) for each in (settled, wait(simulation, simulation.dt))):
                return None
            velocity, spin = simulation.body_velocities()[row].reshape(2, 3)
            *along, across = (velocity - launch - self._gravity * simulation.dt) @ spot.frame[:3, :3]
            slides.append((float(spin @ spin), float(np.hypot(*along) / across) if across else np.nan))
        return min(slides)[1]

    def restitution(self, body: Body, spot: Spot) -> float | None:
        """Drop a body onto its furthest point, and return the ratio of its speeds after and before the impact.

        That point is straight under the centre of mass, so the body bounces without turning. The result is None if
        the body touched something else.
        """
        assert body.mass is not None
        center, simulation = np.array(body.mass.center_of_mass), self.simulation
        points = _from_center(body)
        tip = points[np.linalg.norm(points, axis=1).argmax()]
        start = spot.under(body, turning(tip, (0, 0, -1)))
        start = transform(_DROP_M * spot.normal) @ start
        self.clear()
        simulation.set_body_state(body.name, _row(start), np.zeros(6))
        pull = -self._gravity @ spot.normal
        row, speeds, rollouts = simulation.body_names.index(body.name), [0.0], []
        for _ in range(round(1.5 * np.sqrt(2 * _DROP_M / pull) / simulation.dt)):
            rollouts.append(wait(simulation, simulation.dt))
            speeds.append(float(simulation.body_velocities()[row, :3] @ spot.normal))
        if not all(_touches_only(rollout, body, spot) for rollout in rollouts):
            return None
        # Once it has left the surface, the body's speed and height give the speed with which it left.
        after = int(np.argmax(speeds[int(np.argmin(speeds)) :])) + int(np.argmin(speeds))
        heights = [apply(matrix_of(each.pose(body.name)[0]), center) @ spot.normal for each in rollouts]
        landing = apply(start, center) @ spot.normal - _DROP_M
        risen = max(heights[after - 1] - landing, 0.0)
        return float(np.sqrt((max(speeds[after], 0.0) ** 2 / (2 * pull) + risen) / _DROP_M))


def _from_center(body: Body) -> Array:
    """Return the points of a body's colliders in its own axes, measured from its centre of mass."""
    assert body.mass is not None
    pieces = pieces_of(body.model_copy(update={"pose": Pose()}))
    return np.vstack([piece.points for piece in pieces]) - body.mass.center_of_mass


def _touches_only(rollout: Rollout, body: Body, spot: Spot) -> bool:
    met = {other for collider, other in rollout.touches() if collider.startswith(f"{body.name}/")}
    return met <= {f"{spot.body.name}/{spot.shape.name}"}
