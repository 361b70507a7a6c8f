"""Operate every control of the viewer with no browser, and measure what it did."""

from collections.abc import Iterator

import numpy as np

from refscene.checks.arm import Arm
from refscene.checks.record import Check, above, below, equals
from refscene.viewer.panel import Panel

_SETTLE_S = 2.5
_NUDGE_DEG, _NUDGE_M = 8.0, 0.03


def self_test(panel: Panel) -> Iterator[Check]:
    """Operate each of a panel's controls, and yield a check of its effect."""
    live, do = panel.live, panel.actions
    do["Time Pause"]()
    paused = live.playing
    do["Time Play"]()
    yield Check.of(
        "time", "pause and play", equals("plays_when_paused", paused, False), equals("plays", live.playing, True)
    )
    yield from _camera(panel)
    for name, arm in live.arms.items():
        yield from _arm(panel, arm, f"{name} " if len(live.arms) > 1 else "")
    for name in live.plans:
        do[f"Scripted {name}"]()
        _run(panel)
        yield live.verdict or Check.not_applicable("task", f"the scripted {name}", "The family gives no verdict.")
    for name, joint in live.joints.items():
        do[f"Reset {joint.child}"]()
        position = live.simulation.joint_positions()[live.simulation.joint_names.index(name)]
        do["Travel limits"](True)
        shown = equals("limits_shown", panel.drawing.limits.visible, True)
        yield Check.of("joint", f"{joint.child} is reset", below("position", abs(position), 1e-6), shown)
    for source, track in live.recordings.items():
        do["Reset simulation"]()
        do[f"Stored rollout {source}"]()
        _run(panel)
        last = dict(zip(track.joint_names, track.positions[-1], strict=True))
        gap = np.abs(live.simulation.joint_positions() - [last[name] for name in live.simulation.joint_names]).max()
        yield Check.of("rollout", f"{track.title} plays to its end", below("joint_gap", gap, 1e-3))
    do["Reset simulation"]()
    yield Check.of("reset", "the simulation starts again", equals("time_s", live.time_s, 0.0))


def _run(panel: Panel) -> None:
    """Step to the end of the script, or with no script for long enough to settle. Then update the display."""
    live, scripted = panel.live, panel.live.scripted
    until = live.time_s + _SETTLE_S
    while live.scripted if scripted else live.time_s < until:
        live.step()
    panel.drawing.move(live.poses())
    panel.refresh()


def _camera(panel: Panel) -> Iterator[Check]:
    do, start = panel.actions, np.array(panel.sight)
    for there, back in (
        ("Orbit Left", "Orbit Right"),
        ("Orbit Down", "Orbit Up"),
        ("Pan Left", "Pan Right"),
        ("Pan Up", "Pan Down"),
        ("Zoom In", "Zoom Out"),
        ("Focus selected", "Reset view"),
    ):
        do[there]()
        moved = np.abs(panel.sight - start).max()
        do[back]()
        returned = below("then_off_by_m", np.abs(panel.sight - start).max(), 1e-6)
        yield Check.of("camera", f"{there}, and {back}", above("moved_m", moved, 0.01), returned)


def _arm(panel: Panel, arm: Arm, prefix: str) -> Iterator[Check]:
    live, do, home = panel.live, panel.actions, arm.robot.home(arm.placement)
    for index, label in enumerate(label for label in panel.inputs if label.startswith(f"{prefix}Joint ")):
        slider = panel.inputs[label]
        goal = slider.value + _NUDGE_DEG * (1 if slider.value < (slider.min + slider.max) / 2 else -1)
        do[label](goal)
        _run(panel)
        error = abs(np.degrees(live.positions(arm)[index]) - goal)
        yield Check.of("slider", f"{label} follows its slider", below("error_deg", error, 0.5))
        do["Reset robot"]()
    yield Check.of(
        "reset", f"the {prefix}robot is at home", below("error", np.abs(live.positions(arm) - home).max(), 1e-5)
    )
    for label, end in zip(("Close", "Open"), arm.robot.fingers[0].limits if arm.robot.fingers else (), strict=False):
        do[f"{prefix}Gripper {label}"]()
        _run(panel)
        yield Check.of(
            "gripper", f"{prefix}Gripper {label}", below("error_m", abs(live.positions(arm)[-1] - end), 1e-3)
        )
    position = panel.inputs[f"{prefix}TCP x, y, z (m)"]
    do[f"{prefix}End effector Use current pose"]()
    position.value = np.add(position.value, (0, 0, _NUDGE_M))
    do[f"{prefix}End effector Go (IK)"]()
    _run(panel)
    error = np.linalg.norm(live.tcp(arm)[:3, 3] - position.value)
    yield Check.of(
        "ik",
        f"the {prefix}hand goes to a pose",
        below("error_m", error, 2e-3),
        below("engine_to_urdf_m", live.chain_gap_m(arm), 1e-3),
    )
    position.value, before = (10.0, 0.0, 0.0), live.targets(arm)
    do[f"{prefix}End effector Go (IK)"]()
    yield Check.of(
        "ik", "a pose out of reach commands nothing", below("change", np.abs(live.targets(arm) - before).max(), 1e-12)
    )
