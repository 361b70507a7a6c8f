"""Step a simulation and record what it does."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from refscene.engines.protocol import Contact, Simulation
from refscene.errors import ConfigError, unknown
from refscene.scene.values import Array


@dataclass(frozen=True)
class Rollout:
    """A recording of a simulation, in which row k of each array is the state after step k.

    `wait`, `push_joint`, `push_body` and `Arm.follow` each return one. Joint values are in metres for a slide and in
    radians for a hinge.

    Examples:
        ```python
        pull = trial.arm("robot").follow(simulation, trial.plans["pull"])
        opened_m = pull.position("drawer_slide")[pull.end("pull")]  # at the end of the waypoint named "pull"
        drawer_xyz = pull.pose("drawer")[-1, :3]
        ```
    """

    dt: float
    """The duration of one step, in seconds."""
    joint_names: tuple[str, ...]
    """The moving joints, in the order of the columns of `targets`, `positions` and `velocities`."""
    body_names: tuple[str, ...]
    """The moving bodies, in the order of the second axis of `poses`."""
    phases: Array
    """The name of each step's phase: the waypoint that a plan was heading for, or "wait"."""
    targets: Array
    """The position targets of the joints' drives, with shape (steps, joints)."""
    positions: Array
    """The joint positions, with shape (steps, joints)."""
    velocities: Array
    """The joint velocities in m/s or rad/s, with shape (steps, joints)."""
    poses: Array
    """The body poses (x, y, z, qw, qx, qy, qz) in the world frame, with shape (steps, bodies, 7)."""
    contacts: list[list[Contact]]
    """The contacts of each step, as `Simulation.contacts` returns them."""

    @property
    def is_finite(self) -> bool:
        """Whether all positions, velocities and poses are finite, which they are not if the simulation diverged."""
        return all(np.isfinite(values).all() for values in (self.positions, self.velocities, self.poses))

    def position(self, joint: str) -> Array:
        """Return the position of the named joint at each step, in metres or radians."""
        return self.positions[:, self.joint_names.index(joint)]

    def velocity(self, joint: str) -> Array:
        """Return the velocity of the named joint at each step, in m/s or rad/s."""
        return self.velocities[:, self.joint_names.index(joint)]

    def pose(self, body: str) -> Array:
        """Return the world pose (x, y, z, qw, qx, qy, qz) of the named body at each step, with shape (steps, 7)."""
        return self.poses[:, self.body_names.index(body)]

    def start(self, phase: str) -> int:
        """Return the index of the first step of the named phase."""
        return int(np.flatnonzero(self.phases == phase)[0])

    def end(self, phase: str) -> int:
        """Return the index of the last step of the named phase."""
        return int(np.flatnonzero(self.phases == phase)[-1])

    def touches(self, steps: slice = slice(None)) -> set[tuple[str, str]]:
        """Find what touched what.

        Args:
            steps: The steps to search. The default is all of them.

        Returns:
            Pairs of a moving body's collider and what it touched, which is a moving body or a static collider.
        """
        return {contact[:2] for contacts in self.contacts[steps] for contact in contacts}

    def least_separation_m(self) -> float:
        """Return the deepest overlap of any contact as a negative distance, or zero if nothing overlapped."""
        return min([0.0, *(contact.separation_m for contacts in self.contacts for contact in contacts)])

    def save(self, path: Path, tracks: dict[str, Array], free_bodies: list[str]) -> None:
        """Write the rollout to a compressed `.npz` file, with its series in single precision.

        Args:
            path: The file to write.
            tracks: Further named arrays with a row for each step, such as the path of the tool centre point.
            free_bodies: The bodies whose poses are stored.
        """
        free_poses = self.poses[:, [self.body_names.index(name) for name in free_bodies]]
        series = {"q": self.positions, "free_poses": free_poses, "targets": self.targets, **tracks}
        np.savez_compressed(
            path,
            allow_pickle=False,
            format_version=1,
            time=self.dt * np.arange(1, len(self.phases) + 1),
            phase=self.phases,
            joint_names=np.array(self.joint_names, dtype=str),
            free_bodies=np.array(free_bodies, dtype=str),
            track_names=np.array(list(tracks), dtype=str),
            **{name: values.astype(np.float32) for name, values in series.items()},
        )


def record(simulation: Simulation, phases: Array, targets: Array | None = None) -> Rollout:
    """Take and record one step for each entry of `phases`, first setting that step's row of `targets`, if given."""
    positions, velocities, poses, contacts = [], [], [], []
    for step in range(len(phases)):
        if targets is not None:
            simulation.set_targets(targets[step])
        simulation.step()
        positions.append(simulation.joint_positions())
        velocities.append(simulation.joint_velocities())
        poses.append(simulation.body_poses())
        contacts.append(simulation.contacts())
    if targets is None:
        targets = np.tile(simulation.targets(), (len(phases), 1))
    states = (np.array(positions), np.array(velocities), np.array(poses))
    return Rollout(simulation.dt, simulation.joint_names, simulation.body_names, phases, targets, *states, contacts)


def wait(simulation: Simulation, seconds: float) -> Rollout:
    """Step the simulation with its present targets and forces, and record every step.

    Args:
        simulation: The loaded scene.
        seconds: The simulated time, which is rounded to a whole number of steps, and to at least one.

    Returns:
        The rollout, whose only phase is "wait".

    Examples:
        ```python
        settled = kit.wait(simulation, 1.0)
        check = kit.Check.of("D5", "the door stays shut", kit.below("angle_rad", settled.position("hinge")[-1], 0.01))
        ```
    """
    return record(simulation, np.full(max(1, round(seconds / simulation.dt)), "wait"))


def push_joint(simulation: Simulation, joint: str, effort: float, seconds: float) -> Rollout:
    """Apply a steady force or torque to one joint while the simulation runs, then remove it.

    Any efforts that were set on other joints are cleared.

    Args:
        simulation: The loaded scene.
        joint: The joint's name, which is one of `Simulation.joint_names`.
        effort: The force on a slide in N, or the torque on a hinge in N m. A positive one raises the position.
        seconds: The duration of the push, in simulated time.

    Returns:
        The rollout of the push.

    Examples:
        ```python
        swing = kit.push_joint(simulation, "hinge", effort=0.5, seconds=2.0)
        final_angle = swing.position("hinge")[-1]
        ```
    """
    simulation.set_efforts(effort * _only(simulation, joint))
    rollout = wait(simulation, seconds)
    simulation.set_efforts(np.zeros(len(simulation.joint_names)))
    return rollout


def place_joint(simulation: Simulation, joint: str, position: float, velocity: float = 0.0) -> None:
    """Put one joint at a position. The other joints keep their states, and the simulation does not step.

    Args:
        simulation: The loaded scene.
        joint: The joint's name, which is one of `Simulation.joint_names`.
        position: The position, in metres for a slide and in radians for a hinge.
        velocity: The velocity, in m/s or rad/s. By default the joint is at rest.

    Examples:
        ```python
        kit.place_joint(simulation, "hinge", math.radians(45))
        ```
    """
    chosen = _only(simulation, joint)
    positions = np.where(chosen, position, simulation.joint_positions())
    simulation.set_joint_state(positions, np.where(chosen, velocity, simulation.joint_velocities()))


def _only(simulation: Simulation, joint: str) -> Array:
    """Return a mask of the simulation's joints that is true for the named one."""
    if joint not in simulation.joint_names:
        raise ConfigError(unknown("moving joint", joint, simulation.joint_names))
    return np.array(simulation.joint_names) == joint
