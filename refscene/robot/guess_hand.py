"""Find where an arm ends, which way its hand points, and the joints and pads of its gripper."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from refscene.errors import ConfigError
from refscene.robot.meshes import points_of
from refscene.robot.parts import LinkJoint, Tree
from refscene.scene.pose import apply, quaternion, rotation, transform
from refscene.scene.values import Array, tidy

_JAW = re.compile("jaw|finger|gripper", re.IGNORECASE)
_TOOL = re.compile("tool0|eef|link_?8|tcp|flange|ee_link|end_effector", re.IGNORECASE)
_LONGEST_FINGER_M, _LEAST_JOINTS = 0.25, 4
_TIP_M, _PAD_M = 0.015, 0.009
"""The length of a fingertip, and how far the middle of a pad is from its end."""


@dataclass
class Hand:
    """The keys of a robot's config that describe its hand, and a sentence on each guess."""

    keys: dict[str, Any] = field(default_factory=dict)
    guesses: list[str] = field(default_factory=list)


def _moving(joints: list[LinkJoint]) -> list[LinkJoint]:
    return [joint for joint in joints if joint.kind != "fixed"]


def end_of_arm(tree: Tree) -> str:
    """Follow the one chain of moving joints from the root, and return the link where it ends or becomes a gripper."""
    link = tree.root
    while True:
        onward = (joint for joint in tree.joints.values() if joint.parent == link)
        branches = [joint for joint in onward if _moving([joint, *tree.below(joint.child)])]
        count = len(_moving(tree.chain_to(link)))
        is_jaw = (
            len(branches) == 1 and branches[0].kind != "fixed" and _JAW.search(branches[0].name + branches[0].child)
        )
        if len(branches) == 1 and not (
            is_jaw and count >= _LEAST_JOINTS and not _moving(tree.below(branches[0].child))
        ):
            link = branches[0].child
            continue
        poses = tree.poses({})
        longest = max((np.linalg.norm((poses[j.child] - poses[link])[:3, 3]) for j in tree.below(link)), default=0.0)
        if len(branches) > 1 and (longest > _LONGEST_FINGER_M or count < _LEAST_JOINTS):
            limbs = ", ".join(joint.name for joint in branches)
            raise ConfigError(
                f"This is not one arm: it branches at {link}, into {limbs}. To use one limb, give --hand."
            )
        if count < _LEAST_JOINTS:
            raise ConfigError(f"This arm has {count} joints, and a task needs at least {_LEAST_JOINTS}.")
        return link


def flange_of(tree: Tree) -> str:
    """Return the frame at the end of an arm that a gripper fits on, whose z points away from the arm."""
    last = _moving(tree.chain_to(end_of_arm(tree)))[-1]
    frames = ((name, pose) for name, (on, pose) in tree.frames.items() if on == last.child and _TOOL.search(name))
    return next((name for name, pose in frames if abs(pose[:3, 2] @ last.axis) > 0.99), last.child)


def _snapped(direction: Array) -> Array:
    index = int(np.abs(direction).argmax())
    return np.eye(3)[index] * (np.sign(direction[index]) or 1.0)


def guess_hand(tree: Tree, hand: str) -> Hand:
    """Describe the hand at a link of a folded tree. Joints that are of no use are locked."""
    arm, below = _moving(tree.chain_to(hand)), tree.below(hand)
    motors, found = [joint for joint in _moving(below) if not joint.mimic], Hand()
    points = {name: points_of(tree.links[name]) for name in (hand, *(joint.child for joint in below))}
    if not (
        0 < len(motors) <= 2
        and all(len(points[motor.child]) for motor in motors)
        and _jaws(tree, hand, motors, points, found)
    ):
        found.guesses.append("It has no gripper with two jaws, so it can push and cannot grasp.")
        motors = []
        _bare(tree, hand, arm[-1], points, found)
    used = {joint.name for joint in (*arm, *motors)}
    spare = [joint for joint in _moving(list(tree.joints.values())) if joint.name not in used and not joint.mimic]
    if spare:
        found.guesses.append(f"The joints {', '.join(joint.name for joint in spare)} are locked.")
    found.keys |= {
        "hand": hand,
        "finger_joints": [joint.name for joint in motors],
        "locked_joints": {joint.name: float(np.clip(0, *joint.limits)) for joint in spare},
    }
    return found


def _placed(tree: Tree, hand: str, points: dict[str, Array], values: dict[str, float]) -> dict[str, Array]:
    """Return each link's points in the hand's frame, with some joints at these positions."""
    poses = tree.poses(values)
    return {name: apply(np.linalg.inv(poses[hand]) @ poses[name], own) for name, own in points.items() if len(own)}


def _set_frame(found: Hand, ahead: Array, across: Array, clouds: list[Array]) -> Array:
    """Record the hand's turn and two boxes round it, and return its axes as columns."""
    axes, cloud = np.column_stack([np.cross(across, ahead), across, ahead]), np.vstack(clouds)
    cloud = cloud @ axes
    middle = cloud[:, 2].min() + 0.6 * np.ptp(cloud[:, 2])
    parts = [part for part in (cloud[cloud[:, 2] <= middle], cloud[cloud[:, 2] >= middle]) if len(part)]
    boxes = np.array([[part.min(axis=0), part.max(axis=0)] for part in parts])
    boxes[0, 1, 2] = boxes[-1, 0, 2] = middle if len(parts) > 1 else boxes[0, 1, 2]
    found.keys["gripper_boxes_m"] = [[tidy(low - 0.0005, 3), tidy(high + 0.0005, 3)] for low, high in boxes]
    # Of the quarter turns that give these axes, the one with the fewest is the easiest to read.
    turns = sorted(np.ndindex(4, 4, 4), key=np.count_nonzero)
    wanted = rotation(quaternion(transform(axes=axes)))
    found.keys["hand_rpy_deg"] = next(
        [(90.0 * each + 90) % 360 - 90 for each in turn]
        for turn in turns
        if wanted.approx_equal(wanted.from_euler("xyz", np.multiply(turn, 90), degrees=True), 1e-6)
    )
    return axes


def _bare(tree: Tree, hand: str, last: LinkJoint, points: dict[str, Array], found: Hand) -> None:
    cloud = np.vstack([np.zeros((1, 3)), *_placed(tree, hand, points, {}).values()])
    tools = [pose[:3, 3] for name, (on, pose) in tree.frames.items() if on == hand and _TOOL.search(name)]
    poses = tree.poses({})
    axis = _snapped(poses[hand][:3, :3].T @ poses[last.child][:3, :3] @ last.axis)
    outwards = poses[hand][:3, :3].T @ (poses[hand] - poses[last.parent])[:3, 3]
    hints = [hint for hint in (*tools, outwards, cloud.mean(axis=0)) if abs(hint @ axis) > 0.005]
    ahead = axis * (np.sign(hints[0] @ axis) if hints else 1.0)
    _set_frame(found, ahead, np.eye(3)[2 if ahead[1] else 1], [cloud])
    found.keys["tcp_offset_m"] = tidy((0, 0, (cloud @ ahead).max()), 4)


def _jaws(tree: Tree, hand: str, motors: list[LinkJoint], points: dict[str, Array], found: Hand) -> bool:
    """Find two pads, and return whether there are any."""
    names, (low, high) = [motor.name for motor in motors], np.transpose([motor.limits for motor in motors])
    settings = [dict(zip(names, row, strict=True)) for row in np.linspace(low, high, 25)]
    clouds = [_placed(tree, hand, points, values) for values in settings]
    movers = [name for name in clouds[0] if not np.allclose(clouds[0][name], clouds[1][name])]
    at_zero = _placed(tree, hand, points, dict(zip(names, np.clip(0, low, high), strict=True)))
    ahead = _snapped(np.mean([at_zero[name].mean(axis=0) for name in movers], axis=0))
    # Jaws that swing reach furthest when they are shut.
    step = int(np.argmax([round(max((cloud[name] @ ahead).max() for name in movers), 5) for cloud in clouds[:-1]]))
    shut = clouds[step]
    movers.sort(key=lambda name: -round((shut[name] @ ahead).max(), 5))
    shifts = {name: (clouds[step + 1][name] - shut[name])[(shut[name] @ ahead).argmax()] for name in movers}
    across = np.abs(_snapped(np.where(ahead, 0, shifts[movers[0]])))
    first, end = movers[0], (shut[movers[0]] @ ahead).max()
    others = [name for name in shut if name != first and (shut[name] @ ahead).max() > end - _TIP_M]
    if not others:
        return False
    second = max(others, key=lambda name: round((shut[name] @ ahead).max(), 5))
    swung = [cloud[name] for cloud in clouds[:: 1 if second in movers else len(clouds)] for name in cloud]
    axes = _set_frame(found, ahead, across, [*swung, *shut.values()])
    end = min((shut[name] @ ahead).max() for name in (first, second))
    tips = {name: (shut[name] @ axes)[shut[name] @ ahead > end - _TIP_M] for name in (first, second)}
    poses, pads, places = tree.poses(settings[step]), {}, []
    for name, other in ((first, second), (second, first)):
        tip, is_above = tips[name], tips[name][:, 1].mean() > tips[other][:, 1].mean()
        inner = tip[:, 1].min() if is_above else tip[:, 1].max()
        places.append(np.array([(tip[:, 0].min() + tip[:, 0].max()) / 2, inner, end - _PAD_M]))
        pads[name] = tidy(apply(np.linalg.inv(poses[name]) @ poses[hand], axes @ places[-1]), 4)
    center = np.mean(places, axis=0) if second in movers else places[1]
    found.keys |= {"pads": pads, "tcp_offset_m": tidy(center, 4)}
    found.guesses.append(f"The gripper is driven by {' and '.join(names)}, and its pads are on {first} and {second}.")
    return True
