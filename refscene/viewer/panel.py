"""The viewer's controls and feedback. The browser's events wait in a queue, for the thread that simulates."""

import html
import queue
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from refscene.checks.arm import Arm
from refscene.usd.read_visuals import SavedVisuals
from refscene.viewer.drawing import Drawing
from refscene.viewer.live import Live
from refscene.viewer.orbit import ZOOM, Sight
from refscene.viewer.target_slider import TargetSlider

Action = Callable[[], object]
_DIRECTIONS = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, 1), "Down": (0, -1)}
_SHOWN_AS = {"revolute": (np.degrees(1), "°"), "prismatic": (1000.0, "mm")}
"""The scale and the unit in which each kind of joint's position is shown."""


class Panel:
    """The viewer's side panel in a viser server, with the drawing of the scene that it controls."""

    def __init__(self, server: Any, live: Live, visuals: SavedVisuals) -> None:
        self._server, self._gui, self.live = server, server.gui, live
        self._events: queue.SimpleQueue[Action] = queue.SimpleQueue()
        self.actions: dict[str, Callable[..., object]] = {}
        """What each control does, by its label."""
        self.inputs: dict[str, Any] = {}
        self._sliders: list[tuple[TargetSlider, Arm, int, float]] = []
        server.scene.configure_environment_map("apartment", environment_intensity=0.25)  # at 1, paint looks white
        self._gui.configure_theme(control_width="large", show_logo=False, show_share_button=False)
        self._gui.main_panel.dock_right()
        self.drawing = Drawing(server.scene, visuals, live.scene, self._select)
        self._status = self._gui.add_html("")
        self._buttons("Time", {"Play": live.play, "Pause": partial(setattr, live, "playing", False)})
        self._button("Reset simulation", live.reset_simulation)
        if live.arms:
            self._button("Reset robot", live.reset_robots)
        with self._gui.add_folder("Task"):
            self._add_task()
        self._feedback = {}
        for name, arm in live.arms.items():
            with self._gui.add_folder(name):
                self._add_arm(arm, f"{name} " if len(live.arms) > 1 else "")
                self._feedback[name] = self._gui.add_html("")
        with self._gui.add_folder("Camera"):
            self._add_camera()
        self.refresh()

    def _button(self, label: str, action: Action) -> None:
        self.actions[label] = action
        self._gui.add_button(label).on_click(lambda _: self._events.put(action))

    def _buttons(self, label: str, actions: Mapping[str, Action]) -> None:
        self.actions |= {f"{label} {option}": action for option, action in actions.items()}
        self._gui.add_button_group(label, list(actions)).on_click(self._pressed(actions))

    def _pressed(self, actions: Mapping[str, Action]) -> Any:
        async def pressed(event: Any) -> None:  # async, since viser calls plain functions in any order
            self._events.put(actions[event.target.value])

        return pressed

    def _input(self, handle: Any, action: Callable[[Any], object] | None = None) -> Any:
        """Register an input under its label, and queue `action` with its value whenever a user changes it."""

        async def changed(event: Any) -> None:
            if action and event.client:  # an event with no client is the panel's own update
                self._events.put(partial(action, handle.value))

        self.inputs[handle.label] = handle
        if action:
            self.actions[handle.label] = action
            handle.on_update(changed)
        return handle

    def _add_task(self) -> None:
        live = self.live
        for name in live.plans:
            self._button(f"Scripted {name}", partial(live.start_task, name))
        if live.recordings:
            self._buttons("Stored rollout", {engine: partial(live.start_replay, engine) for engine in live.recordings})
            self._seeker = self._gui.add_slider("Seek (s)", 0.0, 1.0, 0.01, 0.0, disabled=True)
            self._input(self._seeker, live.seek)
        for name, joint in live.joints.items():
            self._button(f"Reset {joint.child}", partial(live.reset_joint, name))
        if live.joints:
            self._input(
                self._gui.add_checkbox("Travel limits", False), partial(setattr, self.drawing.limits, "visible")
            )
        self._joints = self._gui.add_html("")

    def _add_arm(self, arm: Arm, prefix: str) -> None:
        live, count = self.live, len(arm.robot.arm)
        for index, joint in enumerate(arm.robot.driven[: count + 1]):
            (scale, unit), which = _SHOWN_AS[joint.kind], index if index < count else slice(count, None)
            low, high = np.round(scale * np.clip(joint.limits, -2 * np.pi, 2 * np.pi), 1).tolist()
            label = f"{prefix}Joint {index + 1} ({unit})" if index < count else f"{prefix}Fingers ({unit})"
            command = partial(lambda which, scale, value: live.command(arm, which, value / scale), which, scale)
            handle = self._gui.add_slider(label, low, high, 0.1, low)
            slider = TargetSlider(handle, command, partial(setattr, live, "status"))
            self._input(handle, slider.changed)
            self.actions[label] = command
            self._sliders.append((slider, arm, index, scale))
        if arm.robot.fingers:
            closed, opened = (
                partial(live.command, arm, slice(count, None), end) for end in arm.robot.fingers[0].limits
            )
            self._buttons(f"{prefix}Gripper", {"Open": opened, "Close": closed})
        position = self._input(self._gui.add_vector3(f"{prefix}TCP x, y, z (m)", (0.0, 0.0, 0.0), step=0.001))
        angles = self._input(self._gui.add_vector3(f"{prefix}Roll, pitch, yaw (°)", (0.0, 0.0, 0.0), step=0.1))

        def use_current_pose() -> None:
            tcp = live.tcp(arm)
            turn = Rotation.from_matrix(tcp[:3, :3]).as_euler("xyz", degrees=True, suppress_warnings=True)
            position.value, angles.value = tcp[:3, 3].round(4) + 0.0, turn.round(2) + 0.0

        go = {"Go (IK)": lambda: live.reach(arm, position.value, angles.value), "Use current pose": use_current_pose}
        self._buttons(f"{prefix}End effector", go)
        use_current_pose()

    def _add_camera(self) -> None:
        cameras, gui = self.live.scene.cameras, self._gui
        preset = self._input(gui.add_dropdown("Preset", list(cameras)), self._look_from)
        step = self._input(gui.add_slider("Orbit step (°)", 5, 45, 5, 15))
        selected = self._input(
            gui.add_dropdown("Selected", self.drawing.names, hint="A click in the scene selects too.")
        )
        self.sight = Sight.of(cameras[preset.value])
        self._look_from(preset.value)

        def orbit(right: int, up: int) -> None:
            self._look(lambda sight: sight.orbit(right * step.value, up * step.value))

        def pan(right: int, up: int) -> None:
            self._look(lambda sight: sight.pan(right, up))

        for label, move in (("Orbit", orbit), ("Pan", pan)):
            self._buttons(label, {name: partial(move, *direction) for name, direction in _DIRECTIONS.items()})
        self._buttons(
            "Zoom",
            {"In": lambda: self._look(lambda s: s.zoom(ZOOM)), "Out": lambda: self._look(lambda s: s.zoom(1 / ZOOM))},
        )
        self._button(
            "Focus selected", lambda: self._look(lambda sight: sight.focus(*self.drawing.extent(selected.value)))
        )
        self._button("Reset view", lambda: self._look_from(preset.value))

    def _select(self, name: str) -> None:
        self.inputs["Selected"].value = name

    def _look_from(self, name: str) -> None:
        camera = self.live.scene.cameras[name]
        self._look(lambda _: Sight.of(camera))
        start, fov = self._server.initial_camera, np.radians(camera.fovy_deg + 8)
        start.position, start.look_at, start.fov = *self.sight, fov  # for a browser that connects or reloads later
        for client in self._server.get_clients().values():
            client.camera.fov = fov

    def _look(self, move: Callable[[Sight], Sight]) -> None:
        """Apply a move to each browser's camera, from wherever its user's mouse has left it."""
        self.sight = move(self.sight)
        for client in self._server.get_clients().values():
            with client.atomic():
                client.camera.position, client.camera.look_at = move(
                    Sight(client.camera.position, client.camera.look_at)
                )

    def handle_events(self) -> None:
        """Carry out the actions that browsers have queued. Call this from the thread that simulates."""
        while not self._events.empty():
            self._events.get()()

    def refresh(self) -> None:
        """Update the status, the tables and the sliders. The drawing is moved separately, and more often."""
        live, simulation = self.live, self.live.simulation
        state = "playing" if live.playing else "paused"
        clock = f"{live.time_s:.2f} s, {state}, on {live.config.engines[0]}"
        if live.phase:
            clock += f". Phase: {live.phase}"
        self._status.content = _table("status", [[clock], [live.status]])
        rows: list[Sequence[str]] = []
        for name, joint in live.joints.items():
            index, (low, high) = simulation.joint_names.index(name), joint.limits
            unit = "m" if joint.kind == "prismatic" else "rad"
            position, speed = simulation.joint_positions()[index], simulation.joint_velocities()[index]
            rows += [(name, f"{position:z.4f} {unit}", f"{speed:z.3f} {unit}/s", f"{low:g} to {high:.3g}")]
        self._joints.content = _table("joints", rows)
        for name, arm in live.arms.items():
            self._feedback[name].content = self._arm_feedback(arm)
        if self._events.empty():  # otherwise a slider that is being dragged would jump back
            for slider, arm, index, scale in self._sliders:
                slider.show(float(scale * live.targets(arm)[index]))
            if live.recordings:
                length_s = round((len(live.track.phases) - 1) * simulation.dt, 2) if live.track else 1.0
                self._seeker.disabled, self._seeker.max = not live.track, length_s
                self._seeker.value = float(np.clip(round(live.time_s, 2), 0, length_s)) if live.track else 0.0

    def _arm_feedback(self, arm: Arm) -> str:
        live, rows = self.live, [["", "actual", "target", "error"]]
        for joint, actual, target in zip(arm.robot.driven, live.positions(arm), live.targets(arm), strict=True):
            scale, unit = _SHOWN_AS[joint.kind]
            rows.append([f"{joint.name} ({unit})", *(f"{scale * v:z.2f}" for v in (actual, target, actual - target))])
        hand = [["", "x", "y", "z"], ["TCP (m)", *(f"{value:z.4f}" for value in live.tcp(arm)[:3, 3])]]
        gap = [["TCP, engine to URDF (mm)", f"{1000 * live.chain_gap_m(arm):.3f}"]]
        return _table("feedback", rows) + _table("hand", hand) + _table("gap", gap)


def _table(name: str, rows: Sequence[Sequence[str]]) -> str:
    cells = "".join("<tr>" + "".join(f"<td>{html.escape(cell)}</td>" for cell in row) + "</tr>" for row in rows)
    style = "width: calc(100% - 1.2em); margin: .2em .6em .5em; font-size: .85em; font-variant-numeric: tabular-nums"
    return f'<table class="{name}" style="{style}">{cells}</table>'
