"""The viewer's live simulation, and everything that can be done to it. It does not depend on the browser."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from refscene.checks.arm import Arm
from refscene.checks.record import Check, show
from refscene.checks.rollout import Rollout, place_joint, wait
from refscene.checks.trial import Trial
from refscene.config.run_config import RunConfig
from refscene.engines.registry import open_engine
from refscene.episodes.recordings.reader import Recording
from refscene.observe.labelled import LabelledScene
from refscene.pipeline.run import DEMO, Run
from refscene.robot.ik import IkSettings, solve_ik
from refscene.robot.plan import Plan, Timing, Waypoint, unhurried
from refscene.scene.pose import rotation, transform
from refscene.scene.values import Array
from refscene.viewer.track import Track

_IK = IkSettings(iterations=300, damping=0.05, position_tolerance_m=1e-3, orientation_tolerance_rad=1e-2)
_HOME = Timing(move_s=1.5, dwell_s=0.4)
_SETTLE_S = 0.25
_PAUSED = "Commanded, but the simulation is paused: the arm will move when you press Play."
RECORDING = "recording"
"""The key of a recorded episode in `Live.recordings`, beside the engines' stored rollouts."""


class Live:
    """A run's scene on a physics engine, to be stepped, commanded and reset from one thread.

    A script, which is a family's plan or a stored track, may drive the simulation. Any command or reset ends it.
    """

    def __init__(self, run: Run, config: RunConfig, recording: Recording | None = None) -> None:
        self.config, self.scene = config, run.scene
        engine = open_engine(config.engines[0], config.isaac.python)
        self._trial = Trial(engine, run.usd, self.scene, config.robot, run.ground_truth.plans)
        self.plans, self.arms = self._trial.plans, {p.name: self._trial.arm(p.name) for p in self.scene.robots}
        labelled = LabelledScene(self.scene, {})
        self.joints, self._free_bodies = labelled.joints, labelled.free_bodies
        rollouts = sorted((run.folder / DEMO).glob("rollout_*.npz"))
        self.recordings = {path.stem.removeprefix("rollout_"): Track.of_rollout(path) for path in rollouts}
        if recording:
            public = LabelledScene(self.scene, config.family.labels(self.scene.without_physics()))
            self.recordings[RECORDING] = Track.of_recording(recording, public)
        self.simulation = self._trial.open()
        self._first_poses = self.poses()
        self._script: Iterator[None] | None = None
        self.track: Track | None = None
        """The stored motion that is being played, or that was played last if nothing has been commanded since."""
        self.playing, self.time_s, self.phase, self.status = True, 0.0, "", "Ready."
        self.verdict: Check | None = None

    def close(self) -> None:
        self.simulation.close()

    def poses(self) -> dict[str, Array]:
        """Return each moving body's pose in the world frame, as x, y, z, qw, qx, qy, qz, by name."""
        return dict(zip(self.simulation.body_names, self.simulation.body_poses(), strict=True))

    def step(self) -> None:
        """Take one step of the simulation, or of the script that is being played."""
        if self._script is None:
            self.simulation.step()
        elif next(self._script, True):  # a script yields None at each step, so this is true once it has ended
            self._script, self.phase = None, ""
        self.time_s += self.simulation.dt

    def play(self) -> None:
        """Let time run. A track that has been played to its end starts again."""
        if self.track and not self.scripted:
            self.seek(0.0)
        self.playing, self.status = True, self.status.replace(_PAUSED, "Commanded.")

    @property
    def scripted(self) -> bool:
        """Whether a script is being played."""
        return self._script is not None

    def _take_over(self, status: str) -> None:
        """Stop any script, forget its verdict, and show a new status."""
        self._script, self.phase, self.status, self.verdict, self.track = None, "", status, None, None

    def reset_simulation(self) -> None:
        """Load the scene afresh, at time zero."""
        self.simulation.close()
        self.simulation, self.time_s = self._trial.open(), 0.0
        self._take_over("The simulation is as it was loaded.")

    def reset_robots(self) -> None:
        """Put every robot at its home position at once."""
        for arm in self.arms.values():
            home = arm.robot.home(arm.placement)
            self._target(arm, home)
            for joint, position in zip(arm.joints, home, strict=True):
                place_joint(self.simulation, joint, position)
        self._take_over("The robot is at home.")

    def reset_joint(self, name: str) -> None:
        """Put one of the scene's joints at zero at once."""
        place_joint(self.simulation, name, 0.0)
        self._take_over(f"{name} is at zero.")

    def _columns(self, arm: Arm) -> list[int]:
        return [self.simulation.joint_names.index(name) for name in arm.joints]

    def positions(self, arm: Arm) -> Array:
        """Return the measured positions of a robot's driven joints."""
        return self.simulation.joint_positions()[self._columns(arm)]

    def targets(self, arm: Arm) -> Array:
        """Return the drive targets of a robot's joints."""
        return self.simulation.targets()[self._columns(arm)]

    def _target(self, arm: Arm, positions: ArrayLike) -> None:
        targets, (lower, upper) = self.simulation.targets(), np.transpose([joint.limits for joint in arm.robot.driven])
        targets[self._columns(arm)] = np.clip(positions, lower, upper)
        self.simulation.set_targets(targets)

    def command(self, arm: Arm, which: int | slice, value: ArrayLike) -> None:
        """Set some of the arm's targets, within their limits."""
        targets = self.targets(arm)
        targets[which] = value
        self._target(arm, targets)
        self._take_over("Commanded." if self.playing else _PAUSED)

    def tcp(self, arm: Arm) -> Array:
        """Return the 4 × 4 pose of the tool centre point in the world frame, from the engine's pose of the hand."""
        hand = self.poses()[arm.name(arm.robot.spec.hand)]
        return transform(hand[:3], rotation(hand[3:]).as_matrix()) @ transform(arm.robot.spec.tcp_offset_m)

    def chain_gap_m(self, arm: Arm) -> float:
        """Return the distance between the tool centre point as the engine has it and as the URDF's kinematics do."""
        by_urdf = arm.placement.base.matrix() @ arm.robot.tcp_pose(self.positions(arm)[: len(arm.robot.arm)])
        return float(np.linalg.norm(by_urdf[:3, 3] - self.tcp(arm)[:3, 3]))

    def reach(self, arm: Arm, position: ArrayLike, roll_pitch_yaw_deg: ArrayLike) -> None:
        """Command the tool centre point to a pose in the world frame. If IK misses it, only the status changes."""
        goal = transform(position, Rotation.from_euler("xyz", roll_pitch_yaw_deg, degrees=True).as_matrix())
        count = len(arm.robot.arm)
        found = solve_ik(arm.robot, np.linalg.inv(arm.placement.base.matrix()) @ goal, self.positions(arm)[:count], _IK)
        if found.reached:
            self.command(arm, slice(count), found.arm)
            self.status = f"IK converged. {self.status}"
        else:
            misses = f"{1000 * found.position_error_m:.1f} mm and {np.degrees(found.orientation_error_rad):.1f}°"
            self.status = f"IK misses by {misses}: nothing commanded."

    def start_task(self, name: str) -> None:
        """Start playing one of the family's plans."""
        self._take_over(f"Running the scripted {name}.")
        self._script, self.playing = self._task(self.plans[name]), True

    def _task(self, plan: Plan) -> Iterator[None]:
        """Play a plan step by step, and then judge it.

        First the arm goes home from wherever it is and everything else is put back, because the plan starts from there.
        """
        arm, count = self.arms[plan.robot], len(self.config.robot.arm)
        placement, current = arm.placement, self.targets(arm)
        timing = unhurried(arm.robot, current[:count] - placement.home, _HOME)
        home = Waypoint(
            name="home",
            tcp=(0.0, 0.0, 0.0),
            arm=placement.home,
            finger_opening_m=placement.finger_opening_m,
            timing=timing,
        )
        inside = np.clip(
            current, *np.transpose([joint.limits for joint in arm.robot.driven])
        )  # PhysX rounds its targets
        here = placement.model_copy(
            update={"home": tuple(inside[:count]), "finger_opening_m": inside[count:].min(initial=1)}
        )
        yield from self._follow(
            arm, *plan.model_copy(update={"waypoints": (home,)}).targets(arm.robot, here, self.simulation.dt)
        )
        for joint in self.joints:
            place_joint(self.simulation, joint, 0.0)
        for body in self._free_bodies:
            self.simulation.set_body_state(body, self._first_poses[body], np.zeros(6))
        start = self._settled()
        yield from self._follow(arm, *plan.targets(arm.robot, placement, self.simulation.dt))
        self.verdict = verdict = self.config.family.task_verdict(
            self._trial, start, self._settled(), self.config.limits
        )
        self.status = "The task has ended."
        if verdict:
            measured = ", ".join(f"{criterion.name} {show(criterion.value)}" for criterion in verdict.criteria)
            self.status = f"Task failed: {verdict.reason}." if verdict.failed else f"Task passed: {measured}."

    def _settled(self) -> Rollout:
        rollout = wait(self.simulation, _SETTLE_S)
        self.time_s += len(rollout.phases) * rollout.dt
        return rollout

    def _follow(self, arm: Arm, targets: Array, phases: Array) -> Iterator[None]:
        for row, self.phase in zip(targets, phases.tolist(), strict=True):
            self._target(arm, row)
            self.simulation.step()
            yield

    def start_replay(self, name: str) -> None:
        """Start playing one of the tracks in `recordings`."""
        self.track = self.recordings[name]
        self.seek(0.0)
        self.playing = True

    def seek(self, time_s: float) -> None:
        """Show the current track at a time, from which it goes on whenever the simulation plays."""
        if not (track := self.track):
            return
        row = int(np.clip(round(time_s / self.simulation.dt), 0, len(track.phases) - 1))
        self._take_over(f"This is {track.title}.")
        self.track, self._script, self.time_s = track, self._replay(track, row), (row - 1) * self.simulation.dt
        self.step()

    def _replay(self, track: Track, first: int) -> Iterator[None]:
        """Play a track. Each state is put in place and stepped once, because PhysX moves links only during a step."""
        order = [track.joint_names.index(name) for name in self.simulation.joint_names]
        rows = (track.positions[first:, order], track.poses[first:], track.phases[first:])
        for positions, poses, self.phase in zip(*rows, strict=True):
            self.simulation.set_targets(positions)
            self.simulation.set_joint_state(positions, np.zeros(len(order)))
            for body, pose in zip(track.free_bodies, poses, strict=True):
                self.simulation.set_body_state(body, pose, np.zeros(6))
            self.simulation.step()
            yield
        self.playing, self.status = False, f"That was {track.title}."
