"""Run an experiment on a scene's free body or joint.

The bench always runs on MuJoCo. Every installation has it, so a condition can be added to a run on any machine, and a
transcript can be replayed there.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from refscene.engines.loading import loaded
from refscene.engines.registry import open_engine
from refscene.errors import ConfigError
from refscene.observe.bench.experiments import Drive, Experiment, Strike, is_guided
from refscene.observe.bench.sheets import BenchBody, BenchJoint
from refscene.observe.labelled import LabelledScene
from refscene.scene.linkage import carried, frame_of, free_bodies
from refscene.scene.mass import MassProperties
from refscene.scene.parts import bounds, box, solid_mass
from refscene.scene.pose import Pose, matrix_of, quaternion, rotation, transform
from refscene.scene.schema import Body, ContactMaterial, Scene, Shape
from refscene.scene.support import spot_below
from refscene.scene.values import Array, tidy

ENGINE = "mujoco"
BALL = "_ball"
_BENCH, _BENCH_M = "_bench", 200.0
_GUIDE_M = 100.0
"""The radius of gyration of a guided body, which is so large that no torque turns it."""


@dataclass(frozen=True)
class Motion:
    """The exact motion in one experiment, with a row for each sample."""

    poses: dict[str, Array]
    """The position and the wxyz quaternion of each moving body by its name in the scene, and of the `BALL`."""
    joint: Array | None = None


@dataclass(frozen=True)
class Bench:
    """A scene's free bodies and joints, on which experiments can be run."""

    labelled: LabelledScene

    def name(self, label: str) -> str:
        return self.labelled.names.get(label, label)

    def body(self, label: str) -> Body:
        return self.labelled.scene.body(self.name(label))

    @cached_property
    def bodies(self) -> dict[str, BenchBody]:
        """How each free body that collides rests on the bench, by label. It stands as it does in the scene."""
        scene, found = self.labelled.scene, {}
        free = free_bodies(scene)
        for body in (body for body in free if body.colliders):
            spot = spot_below([each for each in scene.bodies if each not in free], bounds(body).mean(axis=0))
            if spot is None:
                raise ConfigError(f"There is nothing under {body.name}, so it has no surface to be tested on.")
            axes = spot.frame[:3, :3].T @ body.pose.matrix()[:3, :3]
            axes = np.eye(3) if axes[2, 2] > 0.9999 else axes
            low, high = bounds(body.model_copy(update={"pose": Pose.from_matrix(transform(axes=axes))}))
            found[self.labelled.label(body.name)] = BenchBody(
                surface=self.labelled.label(str(spot.shape.material)),
                position=tidy([*-(low + high)[:2] / 2, -low[2]], 6),
                orientation=tidy(quaternion(axes)),
            )
        return found

    @cached_property
    def joints(self) -> dict[str, BenchJoint]:
        """Each joint that can move, by label."""
        found = {}
        for label, joint in self.labelled.joints.items():
            frame, moves = frame_of(self.labelled.scene, joint), self.labelled.label(joint.child)
            place = {"origin": tidy(frame[:3, 3], 5), "axis": tidy(frame[:3, "XYZ".index(joint.axis)], 7)}
            joints = self.labelled.scene.joints
            above = [j for j in joints if j.kind != "fixed" and joint.parent in carried(joints, j.child)]
            is_alone = not above and carried(joints, joint.child) == [joint.child]
            found[label] = BenchJoint.model_validate(
                {"kind": joint.kind, "moves": moves, "is_alone": is_alone, **place}
            )
        return found

    def linkage(self, label: str) -> list[str]:
        """List the names of the bodies that are linked with a joint."""
        scene, child = self.labelled.scene, self.labelled.joints[label].child
        roots = {joint.parent or joint.child for joint in scene.joints}
        return max((linked for root in roots if child in (linked := carried(scene.joints, root))), key=len)

    def at_rest(self, experiment: Experiment) -> Motion:
        """Return the one pose in which an experiment's subject starts. Nothing is simulated, so θ has no part in it."""
        if experiment.kind == "drive":
            name = self.labelled.joints[experiment.subject].child
            pose = self.labelled.scene.body(name).pose
        else:
            name = self.name(experiment.subject)
            pose = Pose.from_matrix(self.bodies[experiment.subject].start(experiment))
        return Motion({name: np.array([[*pose.position, *pose.orientation]])})

    def run(self, experiment: Experiment, rate_hz: float) -> Motion:
        """Run an experiment from rest in a fresh simulation, and sample its motion."""
        model = self._linkage_model(experiment) if experiment.kind == "drive" else self._bench_model(experiment)
        lead_s = getattr(experiment, "lead_s", 0.0)
        with loaded(open_engine(ENGINE), model) as simulation:
            act = self._driving(simulation, experiment) if experiment.kind == "drive" else None
            act = act or self._handling(simulation, experiment, model)
            steps = np.arange(math.ceil((experiment.watch_s - lead_s) / simulation.dt - 1e-9) + 1) * simulation.dt
            poses, joints = [], []
            for time in steps.tolist():
                poses.append(simulation.body_poses())
                joints.append(simulation.joint_positions())
                act(time, poses[-1])
                simulation.step()
            names, joint_names = simulation.body_names, simulation.joint_names
        times = experiment.times(rate_hz) - lead_s
        rows = _sampled(times, steps, np.array(poses))
        rows[..., 3:] /= np.linalg.norm(rows[..., 3:], axis=-1, keepdims=True)
        if experiment.kind != "drive":
            rows[:, 0, :3] -= rotation(rows[:, 0, 3:]).apply(self._center(experiment.subject))
        if experiment.kind == "launch":
            rows[:, 0, 0] += experiment.speed * times.clip(max=0)
        motion = dict(zip(names, rows.swapaxes(0, 1), strict=True))
        if experiment.kind != "drive":
            return Motion(motion)
        return Motion(
            motion, np.interp(times, steps, np.array(joints)[:, joint_names.index(self.name(experiment.subject))])
        )

    def _linkage_model(self, experiment: Drive) -> Scene:
        scene, kept = self.labelled.scene, self.linkage(experiment.subject)
        bodies = tuple(body for body in scene.bodies if body.name in kept or (body.colliders and not body.mass))
        return scene.model_copy(update={"bodies": bodies, "joints": tuple(j for j in scene.joints if j.child in kept)})

    def _center(self, label: str) -> Array:
        mass = self.body(label).mass
        assert mass is not None
        return np.array(mass.center_of_mass)

    def _bench_model(self, experiment: Experiment) -> Scene:
        """Build the bench. The body's origin moves to its centre of mass, or a quick spin would make it drift."""
        scene, body = self.labelled.scene, self.body(experiment.subject)
        assert body.mass is not None
        side, surface = (-_BENCH_M, _BENCH_M), self.name(self.bodies[experiment.subject].surface)
        mass = _guided(body.mass) if is_guided(experiment) else body.mass
        center = self._center(experiment.subject)
        shapes = (
            s.model_copy(update={"pose": Pose.from_matrix(transform(-center) @ s.pose.matrix())})
            for s in body.colliders
        )
        bodies = [
            Body(
                name=body.name,
                pose=Pose.from_matrix(self.bodies[experiment.subject].start(experiment) @ transform(center)),
                shapes=tuple(shapes),
                mass=mass.model_copy(update={"center_of_mass": (0.0, 0.0, 0.0)}),
            ),
            Body(name=_BENCH, shapes=(box("top", side, side, (-1, 0), material=surface),)),
            *([_ball(experiment)] if experiment.kind == "strike" else []),
        ]
        materials = scene.materials | {BALL: ContactMaterial(friction=0.0)}
        return scene.model_copy(update={"bodies": tuple(bodies), "joints": (), "materials": materials})

    def _driving(self, simulation: Any, experiment: Drive) -> Callable[[float, Array], None]:
        unit = np.array(simulation.joint_names) == self.name(experiment.subject)
        return lambda time, _: simulation.set_efforts(unit * experiment.effort_at(np.array(time + simulation.dt / 2)))

    def _handling(self, simulation: Any, experiment: Experiment, model: Scene) -> Callable[[float, Array], None]:
        """Give a free body its starting speed. Return a function that applies the forces for the next step."""
        body, gravity, dt = model.bodies[0], model.physics.gravity, simulation.dt
        name, start = body.name, simulation.body_poses()
        assert body.mass is not None
        mass, center = body.mass.mass, self._center(experiment.subject)
        if experiment.kind == "launch":
            simulation.set_body_state(name, start[0], (experiment.speed, 0, 0, 0, 0, 0))
        elif experiment.kind == "toss":
            simulation.set_body_state(name, start[0], (*experiment.velocity, 0, experiment.spin, 0))
            simulation.set_force(name, (experiment.force, 0, 0))
        elif experiment.kind == "strike":
            simulation.set_body_state(BALL, start[1], (experiment.speed, 0, 0, 0, 0, 0))
            simulation.set_force(BALL, (0, 0, experiment.mass * gravity))

        def act(time: float, poses: Array) -> None:
            if experiment.kind == "tilt":
                angle = experiment.angle_at(time + dt / 2)
                simulation.set_force(name, mass * gravity * np.array([np.sin(angle), 0, 1 - np.cos(angle)]))
            elif experiment.kind == "push":
                force = np.multiply(experiment.force, min(max((experiment.duration_s - time) / dt, 0), 1))
                simulation.set_force(name, force)
                simulation.set_torque(name, np.cross(matrix_of(poses[0])[:3, :3] @ (experiment.point - center), force))

        return act


def _guided(mass: MassProperties) -> MassProperties:
    return mass.model_copy(update={"principal_inertia": (mass.mass * _GUIDE_M**2,) * 3})


def _ball(strike: Strike) -> Body:
    shape = Shape(name="ball", kind="sphere", size=(2 * strike.radius,) * 3, material=BALL)
    return Body(name=BALL, pose=Pose.at(strike.start), shapes=(shape,), mass=_guided(solid_mass([shape], strike.mass)))


def _sampled(times: Array, steps: Array, values: Array) -> Array:
    """Interpolate values that have a row for each step."""
    place = np.interp(times, steps, np.arange(len(steps)))
    before = np.minimum(place.astype(int), len(steps) - 2)
    share = (place - before)[:, None, None]
    return values[before] * (1 - share) + values[before + 1] * share
