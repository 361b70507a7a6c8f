"""The loop of an episode on hardware: measure, check, ask the agent for a command, and send it, 25 times a second."""

import sys
import time
from collections import deque
from collections.abc import Collection
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from refscene import extras
from refscene.agent.harness import Harness
from refscene.agent.policy import Agent, AgentConfig
from refscene.agent.safety import RATE_HZ, STEP_RAD
from refscene.episodes.policies.policy import BenchmarkObservation
from refscene.episodes.recordings.reader import UNFINISHED
from refscene.episodes.simulation.joint_layout import JointLayout
from refscene.episodes.tasks.results import REHEARSAL, UNCOUNTED, EpisodeResult, episode_name
from refscene.errors import ConfigError, unknown
from refscene.hardware.cell import Cell
from refscene.hardware.drivers import ArmDriver, Link, Reading, Stop
from refscene.hardware.operators import Operator, terminal
from refscene.hardware.supervised import Supervised
from refscene.robot.model import Robot
from refscene.scene.values import Array
from refscene.storage.files import user_path


def run_on_hardware(
    instruction: str,
    harness: Harness,
    robot: Robot,
    cell: Cell,
    driver: ArmDriver,
    *,
    move: bool = False,
    operator: Operator | None = None,
    to: str | Path = "outputs/hardware",
) -> tuple[EpisodeResult, Path]:
    """Let the agent attempt one task on some arms, under an operator's eye. Return the result and the episode's folder.

    Args:
        instruction: The task in words.
        harness: The agent's planner, skills and cameras.
        robot: The model that all the arms share.
        cell: The calibration of the arms, the table and the cameras.
        driver: The link to the arms. It is connected and closed here.
        move: Whether commands are sent. By default this is a dry run, in which the arms are only read.
        operator: Who approves each action, gives hints and scores the episode. By default it is the terminal.
        to: The folder under which the episode gets one of its own.

    Raises:
        ConfigError: The harness, the cell and the driver do not fit together.
        UnavailableError: The extra `hardware` is not installed.

    Examples:
        ```python
        import refscene
        from refscene.hardware import LeRobotArms, load_cell, run_on_hardware

        cell, config = load_cell("examples/cell.yaml"), refscene.load_config("robot=so101", "extension=agent")
        harness = config.extension.leader.policy.harness
        driver = LeRobotArms(cell.lerobot)
        result, folder = run_on_hardware("Pick up the red cube.", harness, config.robot, cell, driver)
        ```
    """
    extras.require("hardware", "An episode on hardware")
    if harness.touch:
        raise ConfigError("A driver gives no forces, so a harness with touch cannot run on hardware.")
    for name in harness.cameras:
        if name not in cell.cameras:
            raise ConfigError(f"harness.cameras: {unknown('camera of the cell', name, cell.cameras)}")
    if move and not (operator or sys.stdin.isatty() or getattr(driver, "is_simulated", False)):
        raise ConfigError("Real arms move only from a terminal, where Enter stops them. With ssh, add -t.")
    folders = (user_path(to) / episode_name(number) for number in count())
    folder = next(each for each in folders if not (each.exists() or each.with_suffix(UNFINISHED).exists()))
    with closing(Link()) as link:
        result = _Session(harness, robot, cell, driver, link, move, operator or terminal(), folder).run(instruction)
    return result, folder if folder.exists() else folder.with_suffix(UNFINISHED)


class _SupervisedAgent(Agent):
    episode_type = Supervised
    _episode: Supervised


class _Session:
    def __init__(
        self,
        harness: Harness,
        robot: Robot,
        cell: Cell,
        driver: ArmDriver,
        link: Link,
        move: bool,
        operator: Operator,
        folder: Path,
    ) -> None:
        from refscene.hardware.log import Log

        self._harness, self._robot, self._cell, self._stops = harness, robot, cell, cell.stops
        self._driver, self._link, self._moves, self._operator = driver, link, move, operator
        self._workcell, self._number = cell.workcell(robot), int(folder.name.rpartition("_")[2])
        limits = tuple(joint.limits for joint in robot.driven)
        self._layout = JointLayout(
            joint_names=tuple(joint.name for joint in robot.driven), joint_limits=limits, arm_joints=len(robot.arm)
        )
        self._agent = _SupervisedAgent(AgentConfig(harness=harness))
        self._episode: Supervised | None = None
        self._log = Log(folder, self._workcell, self._layout)
        self._recent = deque[dict[str, Array]](maxlen=1 + round(cell.stops.lag_s * RATE_HZ))
        self._read: dict[str, Array] = {}
        self._measured, self._measured_at = self._read, 0.0
        """What the agent is told of the arms, which is what was read unless this is a dry run."""
        self._is_rehearsal = bool(getattr(driver, "is_simulated", False))
        self._error_rad, self._has_sent = 0.0, False

    def run(self, instruction: str) -> EpisodeResult:
        end, has_connected = ("infrastructure", "An error ended the episode."), False
        verdict: dict[str, Any] = {"success": False, "score": 0.0, "judged_by": "nobody"}
        try:
            try:
                self._link.call(self._driver.connect, None)
                has_connected = True
                end = self._play(instruction)
            except Stop as stop:
                end = self._halt(stop)
            except KeyboardInterrupt:
                end = self._halt(Stop("operator_stop", "The operator pressed Ctrl-C."))
            except Exception as error:
                self._halt(Stop("infrastructure", repr(error)))
                raise
            if not self._moves and end[0] not in UNCOUNTED:
                end = ("dry_run", f"It would have ended as {end[0]}. {end[1]}".strip())
            # This is asked before the link is closed, since an arm may go limp then.
            if end[0] not in UNCOUNTED and self._episode and self._episode.has_reset:
                verdict |= _score(self._operator)
        finally:
            episode = self._episode
            spent = {"usage": episode.usage, "interventions": episode.interventions} if episode else {}
            ending = {"end_reason": end[0], "detail": end[1], "identity": self._harness.sha256, **verdict, **spent}
            result = self._log.finish(
                EpisodeResult(episode=self._number, led_by=REHEARSAL if self._is_rehearsal else "hardware", **ending),
                instruction,
            )
            with suppress(Stop):
                if has_connected:
                    self._link.call(self._driver.close, self._stops.link_s)
        return result

    def _play(self, instruction: str) -> tuple[str, str]:
        agent, period_s = self._agent, 1 / RATE_HZ
        reading = self._measure(self._harness.cameras)
        self._recent.append({arm: row.clip(*self._layout.bounds) for arm, row in reading.arms.items()})
        self._measured = reading.arms
        self._check_tracking()
        agent.reset()
        agent.warmup(self._observation(reading, 0, instruction))
        self._episode = episode = agent._episode
        episode.operator, episode.reset_rad, due = self._operator, self._stops.reset_rad, time.monotonic()
        episode.note = self._note
        episode.driver.latency_s = self._cell.latency_s
        for tick in range(round(self._cell.timeout_s * RATE_HZ)):
            measured_at = time.monotonic()
            episode.listen()
            action = agent.compute_action(self._observation(reading, tick, instruction))
            self._note(action.events)
            if action.done or action.gives_up:
                return action.gives_up or ("controller_done", "")
            if time.monotonic() - measured_at > self._stops.stale_s:  # a planner or an operator took its time
                episode.listen()
                self._measure(())
            driver = episode.driver
            self._send({arm: np.append(joints, driver.grippers[arm]) for arm, joints in driver.joints.items()})
            if self._moves and not self._is_rehearsal:
                due = max(
                    due + period_s, time.monotonic() + period_s / 2
                )  # after a pause, it does not hurry to catch up
                time.sleep(max(0.0, due - time.monotonic()))
            reading = self._measure(agent.needed_cameras())
        return "timeout", ""

    def _note(self, events: list[dict[str, Any]]) -> None:
        for event in events:
            self._log.note("events", event)

    def _send(self, commands: dict[str, Array]) -> None:
        self._log.tick(self._read, commands, "sent" if self._moves else "dry_run", self._error_rad)
        self._recent.append(commands)
        if self._moves:
            self._has_sent = True
            self._link.call(lambda: self._driver.write(commands), self._stops.link_s)

    def _measure(self, cameras: Collection[str]) -> Reading:
        """Read until each of the cameras has given a frame, and stop the episode if the arms' state is not sound."""
        began, rgb, depth = time.monotonic(), dict[str, Array](), dict[str, Array]()
        while True:
            wanted, asked_at = [name for name in cameras if name not in rgb], time.monotonic()
            reading: Reading = self._link.call(lambda: self._driver.read(wanted), self._stops.link_s)  # noqa: B023
            shapes = {name: np.shape(row) for name, row in reading.arms.items()}
            if shapes != (expected := dict.fromkeys(self._cell.arms, (len(self._layout.names),))):
                raise ConfigError(
                    f"The driver's arms have the shapes {shapes}, and the cell and the robot need {expected}."
                )
            age_s = reading.age_s + (0.0 if wanted else time.monotonic() - asked_at)
            if not (age_s <= self._stops.stale_s and np.isfinite(list(reading.arms.values())).all()):
                raise Stop("stale_state", f"The joints' state is {age_s:.2f} s old, or is not finite.")
            self._read, self._measured_at = reading.arms, time.monotonic()
            # In a dry run, the agent is told that the arms have gone where they were sent.
            self._measured = reading.arms if self._moves or not self._recent else self._recent[-1]
            if self._recent:
                self._check_tracking()
            rgb, depth = rgb | reading.rgb, depth | reading.depth
            for name in wanted:
                if name in rgb:
                    self._log.picture(name, rgb[name])
            if not wanted or (rgb.keys() >= set(cameras) and time.monotonic() - asked_at < self._stops.stale_s):
                return Reading(self._measured, age_s, rgb, depth)
            if (absent := set(cameras) - rgb.keys()) and time.monotonic() - began > self._stops.frame_s:
                raise Stop("stale_state", f"The camera {min(absent)} has given no frame for {self._stops.frame_s:g} s.")

    def _check_tracking(self) -> None:
        self._error_rad = 0.0
        for arm, row in self._measured.items():
            commands = np.array([each[arm] for each in self._recent])
            outside = np.maximum(commands.min(axis=0) - row, row - commands.max(axis=0))[:-1]
            self._error_rad = max(self._error_rad, float(np.abs(row - commands[-1])[:-1].max()))
            if outside.max() > self._stops.tracking_rad:
                joint = self._layout.names[int(outside.argmax())]
                raise Stop("tracking_error", f"{arm}/{joint} is {outside.max():.3f} rad from all its recent commands.")

    def _halt(self, stop: Stop) -> tuple[str, str]:
        """Log a stop, and tell the arms to stay where they are if that is known. A gripper keeps its command."""
        if self._episode:
            self._episode.flush()
        self._log.note("events", {"event": "stop", "reason": stop.reason, "detail": stop.detail})
        if self._measured and self._recent:
            is_fresh = time.monotonic() - self._measured_at <= self._stops.stale_s
            holds = self._has_sent and is_fresh and stop.reason not in ("stale_state", "link_lost")
            here = {arm: self._hold(arm, stop.reason != "tracking_error") for arm in self._measured}
            self._log.tick(self._read, here if holds else self._recent[-1], stop.reason, self._error_rad)
            with suppress(Stop):
                if holds:
                    self._link.call(lambda: self._driver.write(here), self._stops.link_s)
        return stop.reason, stop.detail

    def _hold(self, arm: str, is_trusted: bool) -> Array:
        """Return the recently commanded place that is nearest to the measured one. A suspect one gets a single step."""
        last, commands = self._recent[-1][arm], np.array([each[arm] for each in self._recent])
        place = self._measured[arm].clip(commands.min(axis=0), commands.max(axis=0))
        return np.append((place if is_trusted else place.clip(last - STEP_RAD, last + STEP_RAD))[:-1], last[-1])

    def _observation(self, reading: Reading, tick: int, instruction: str) -> BenchmarkObservation:
        layout, robots, sensors = self._layout, {}, {name: dict[str, Any]() for name in self._harness.cameras}
        for arm, row in reading.arms.items():
            positions, targets = (layout.joint_positions(each) for each in (row, self._recent[-1][arm]))
            robots[arm] = {**dict(layout), "joint_positions": positions, "joint_targets": targets}
        for name, rgb in reading.rgb.items():
            camera, carrier = self._cell.cameras[name], np.eye(4)
            if camera.arm:
                carrier = (
                    self._cell.arms[camera.arm].base.matrix()
                    @ self._robot.chain_poses(reading.arms[camera.arm][:-1])[-1]
                )
            to_camera = np.linalg.inv(carrier @ camera.pose.matrix())
            sensors[name] = {"rgb": rgb, "intrinsic_matrix": camera.intrinsics, "extrinsic_matrix": to_camera}
            sensors[name] |= {"depth": reading.depth[name]} if name in reading.depth and self._harness.depth else {}
        data = {
            "workcell": {"workcell": {"json": self._workcell.model_dump_json()}},
            "robot": robots,
            "sensor": sensors,
        }
        clock = {"time_s": tick / RATE_HZ, "period_s": 1 / RATE_HZ, "timeout_s": self._cell.timeout_s}
        return BenchmarkObservation(data=data, episode=self._number, instruction=instruction, **clock)  # type: ignore[arg-type]


def _score(operator: Operator) -> dict[str, Any]:
    while answer := operator.ask("Score from 0 to 100, where 100 is a success, or Enter for none:"):
        with suppress(ValueError):
            if 0 <= (score := float(answer)) <= 100:
                return {"success": score == 100, "score": score, "judged_by": "operator"}
    return {}
