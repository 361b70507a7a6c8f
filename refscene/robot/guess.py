"""Write a robot's config from its file alone, by guessing what the file does not say."""

from pathlib import Path
from typing import Any

import numpy as np

from refscene.robot.assemble import fold, lock, read_joined, require
from refscene.robot.clearance import Spheres
from refscene.robot.files import locate
from refscene.robot.guess_hand import end_of_arm, flange_of, guess_hand
from refscene.robot.ik import IkSettings, solve_ik
from refscene.robot.meshes import points_of
from refscene.robot.model import Robot
from refscene.robot.parts import Tree
from refscene.robot.spec import Attachment, RobotSpec
from refscene.scene.pose import apply, transform
from refscene.scene.values import Array, significant, tidy

DOWN = np.diag([1.0, -1.0, -1.0])
"""The axes of a hand that points down, with its x along the base's."""
IK = IkSettings(iterations=200, damping=0.03, position_tolerance_m=1e-3, orientation_tolerance_rad=1e-2)
STEP_OF_REACH = 0.08
"""The share of its reach by which a hand must be able to move from home."""
_STEP_S, _STARTS = 1 / 240, 24
_FINGERS = {"stiffness": 2000.0, "damping": 100.0, "max_effort": 20.0, "armature": 0.5}


def _folded(path: Path, attachment: Attachment | None) -> Tree:
    tree = read_joined(path, attachment)
    lock(tree, {})
    fold(tree)
    return tree


def guess_spec(
    address: str, name: str, hand: str | None = None, gripper: str | None = None, flange: str | None = None
) -> tuple[RobotSpec, list[str]]:
    """Return a config for the arm in a file, and a sentence on each thing that was guessed.

    Args:
        address: The arm's URDF or MJCF file, as a path or a `package://` address.
        name: The robot's name.
        hand: The link at the end of the arm. By default it is where the chain of joints ends or becomes a gripper.
        gripper: The file of a gripper to put on the arm.
        flange: The arm's link or frame that takes that gripper.
    """
    path, attachment, guesses = locate(address, Path.cwd()), None, []
    if gripper:
        attachment = Attachment(urdf=gripper, to=flange or flange_of(_folded(path, None)))
        guesses.append(f"The gripper is fixed to {attachment.to}.")
    tree = _folded(path, attachment)
    require("link", [hand or tree.root], {**tree.links, **tree.frames})
    found = guess_hand(tree, tree.frame(hand)[0] if hand else end_of_arm(tree))
    keys: dict[str, Any] = {
        "name": name,
        "description": "a robot arm",
        "credit": f"The robot's model is {path.name}.",
        "urdf": address,
        "attach": attachment,
        **found.keys,
        "arm_radius_m": 0.05,
        "finger_drive": _FINGERS,
        "arm_drive": {"stiffness": 1.0, "damping": 1.0, "max_effort": 1.0},
        "contact": {"friction": 0.5},
        "gravity": "compensated",
        "links": {},
    }
    for yaw_deg in (0.0, 90.0, -90.0, 180.0, 0.0):  # the last is for an arm that has no home at any of them
        robot = Robot(RobotSpec(**(keys := keys | {"base_yaw_deg": yaw_deg})))
        links = (robot.root, *(joint.child for joint in robot.chain[:-1]))
        keys["capsules"] = {link: _capsule(points) for link in links if len(points := points_of(robot.links[link]))}
        reach = reach_of(robot := Robot(RobotSpec(**keys)))
        if (home := _home(robot, reach)) is not None:
            break
    keys["arm_radius_m"] = round(float(np.median([each[2] for each in keys["capsules"].values()] or [0.05])), 3)
    keys["home"] = tidy(np.clip(0, robot.lower, robot.upper) if home is None else home, 4)
    keys["arm_drive"] = _gains(robot, keys["home"], reach)
    guesses += [
        f"The arm has {len(robot.arm)} joints, ends at {keys['hand']}, and reaches {reach:.2f} m.",
        *found.guesses,
        *([f"The base is turned by {yaw_deg:g}°, so that the arm faces +x."] if yaw_deg else []),
        *([f"It opens to {2 * robot.fingers[0].limits[1]:.3f} m, and grips with up to 20 N."] if robot.fingers else []),
        "No pose was found in which the hand points down, so give it a home of your own."
        if home is None
        else "At home the hand points down, in front of the base.",
        "The gains follow from the arm's inertia and reach. They are not those of its real controller.",
    ]
    return RobotSpec(**keys), guesses


def reach_of(robot: Robot) -> float:
    """Estimate how far the tool centre point can get from the arm's first joint, in metres."""
    poses = np.random.Generator(np.random.PCG64(0)).uniform(robot.lower, robot.upper, (3000, len(robot.arm)))
    shoulder = robot.chain_poses(poses[0])[[joint.kind != "fixed" for joint in robot.chain].index(True), :3, 3]
    return float(np.linalg.norm(robot.tcp_pose(poses)[:, :3, 3] - shoulder, axis=1).max())


def _capsule(points: Array) -> tuple[Any, Any, float]:
    """Return the ends and the radius of the smallest of a few capsules that hold some points."""
    principal, found = np.linalg.eigh(np.cov(points.T))[1].T, []
    for axes in (np.roll(basis, shift, axis=0) for basis in (principal, np.eye(3)) for shift in range(3)):
        local = points @ axes.T
        center = (local.min(axis=0) + local.max(axis=0)) / 2
        off = np.linalg.norm((local - center)[:, 1:], axis=1)
        radius = max(float(off.max()), 0.005)
        cap = np.sqrt(radius**2 - off**2)
        low, high = sorted([(local[:, 0] + cap).min(), (local[:, 0] - cap).max()])
        ends = (tidy(np.array([along, *center[1:]]) @ axes, 3) for along in (low, high))
        found.append((radius**2 * (high - low + 4 / 3 * radius), (*ends, round(radius, 3))))
    return min(found)[1]  # type: ignore[return-value]


def _home(robot: Robot, reach: float) -> Array | None:
    """Find a pose with the hand down in front of the base, the elbow up, and the joints far from their limits."""
    random, spheres = np.random.Generator(np.random.PCG64(0)), Spheres(robot)
    middle = np.clip(0, robot.lower + 0.4 * (span := robot.upper - robot.lower), robot.upper - 0.4 * span)
    raised, turns = spheres.joints > 2, np.array([joint.kind == "revolute" for joint in robot.arm])
    for ahead, height in ((0.36, 0.36), (0.4, 0.25), (0.45, 0.16), (0.33, 0.11)):
        goal, found = transform((ahead * reach, 0, height * reach), DOWN), []
        for _ in range(_STARTS):
            result = solve_ik(
                robot, goal, (middle + random.normal(0, 1.2, len(span))).clip(robot.lower, robot.upper), IK
            )
            for _ in range(
                20 if result.reached and len(span) > 6 else 0
            ):  # a redundant arm can relax towards the middle
                result = solve_ik(robot, goal, result.arm + 0.3 * (middle - result.arm), IK)
            arm = np.where(turns, (result.arm - middle + np.pi) % (2 * np.pi) - np.pi + middle, result.arm)
            heights = (spheres.centers(arm)[:, 2] - spheres.radii)[raised]
            room = np.minimum(arm - robot.lower, robot.upper - arm) / np.minimum(span, np.pi)
            if result.reached and room.min() > 0.02 and heights.min(initial=1) > 0:
                elbow = robot.chain_poses(arm)[:, 2, 3].mean() / reach
                found.append((60 * elbow - np.abs(arm - middle) @ np.linspace(1.5, 0.3, len(span)), tuple(arm)))
        around = [transform(STEP_OF_REACH * reach * np.array(way)) @ goal for way in ((1, 1, 0), (1, 0, 0), (0, 0, -1))]
        if found and all(solve_ik(robot, pose, max(found)[1], IK).reached for pose in around):
            return np.array(max(found)[1])
    return None


def _gains(robot: Robot, home: Any, reach: float) -> dict[str, float]:
    """Choose a stiffness that holds the outstretched hand within a few millimetres, and a damping of a tenth of it."""
    poses = robot.link_poses(robot.with_fingers(home, 0.0))
    carried = (robot.links[joint.child] for joint in robot.joints.values())
    inertia = sum(link.mass * np.square(apply(poses[link.name], link.center_of_mass)).sum() for link in carried)
    stiffness = significant(max(300 * inertia, 1500 * reach**2), 2)
    effort = {} if all(joint.max_effort for joint in robot.arm) else {"max_effort": significant(stiffness / 10, 2)}
    armature = significant(2 * stiffness * _STEP_S**2, 1)
    return {"stiffness": stiffness, "damping": significant(stiffness / 10, 2), "armature": armature, **effort}
