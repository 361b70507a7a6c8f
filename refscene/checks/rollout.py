"""Step a simulation and record what it does."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from refscene.engines.protocol import Contact, Simulation
from refscene.scene.values import Array


@dataclass(frozen=True)
class Rollout:
    """Row k is the state after step k. Every step belongs to a named phase."""

    dt: float
    joint_names: tuple[str, ...]
    body_names: tuple[str, ...]
    phases: Array
    targets: Array
    positions: Array
    velocities: Array
    poses: Array
    contacts: list[list[Contact]]

    @property
    def is_finite(self) -> bool:
        return all(np.isfinite(values).all() for values in (self.positions, self.velocities, self.poses))

    def position(self, joint: str) -> Array:
        return self.positions[:, self.joint_names.index(joint)]

    def velocity(self, joint: str) -> Array:
        return self.velocities[:, self.joint_names.index(joint)]

    def pose(self, body: str) -> Array:
        return self.poses[:, self.body_names.index(body)]

    def start(self, phase: str) -> int:
        return int(np.flatnonzero(self.phases == phase)[0])

    def end(self, phase: str) -> int:
        """The last step of a phase."""
        return int(np.flatnonzero(self.phases == phase)[-1])

    def touches(self, steps: slice = slice(None)) -> set[tuple[str, str]]:
        """Every collider that touched something in those steps, with what it touched."""
        return {contact[:2] for contacts in self.contacts[steps] for contact in contacts}

    def least_separation_m(self) -> float:
        """Zero if nothing overlapped."""
        return min([0.0, *(contact.separation_m for contacts in self.contacts for contact in contacts)])

    def save(self, path: Path, tracks: dict[str, Array], free_bodies: list[str]) -> None:
        """`tracks` are further arrays with a row a step, such as the TCP's path."""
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
    """Take one step for each entry of `phases`, with that step's row of `targets` if there are any."""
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
    return record(simulation, np.full(max(1, round(seconds / simulation.dt)), "wait"))


def push_joint(simulation: Simulation, joint: str, effort: float, seconds: float) -> Rollout:
    """Apply a steady force or torque to one joint, then take it away."""
    simulation.set_efforts(effort * (np.array(simulation.joint_names) == joint))
    rollout = wait(simulation, seconds)
    simulation.set_efforts(np.zeros(len(simulation.joint_names)))
    return rollout


def place_joint(simulation: Simulation, joint: str, position: float) -> None:
    """Put one joint at rest at a position."""
    chosen = np.array(simulation.joint_names) == joint
    positions = np.where(chosen, position, simulation.joint_positions())
    simulation.set_joint_state(positions, np.where(chosen, 0.0, simulation.joint_velocities()))
