"""Turn a file's links and joints into the ones that are simulated: joined, with real masses, and with usable names."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from refscene.errors import ConfigError, unknown
from refscene.robot.files import locate
from refscene.robot.parts import Geometry, Link, LinkJoint, Mimic, Tree, weld
from refscene.robot.read import read_tree
from refscene.robot.spec import Attachment, RobotSpec
from refscene.scene.pose import Pose, axes_of_rpy, transform
from refscene.scene.values import Array

RESERVED = ("anchor", "Looks")
"""The names of the other prims beside a robot's links and joints."""
_SPARE_KG = 0.01
"""The mass of a link that moves, and that has none in its file."""
_LEAST_SIZE_M, _SLICE_M = 0.02, 0.015


def require(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise ConfigError(f"robot: {unknown(kind, name, known)}")


def turned(position: Iterable[float], rpy_deg: Iterable[float]) -> Array:
    """Make a 4×4 pose from a position, and a roll, a pitch and a yaw in degrees."""
    return transform(tuple(position), axes_of_rpy(*np.radians(tuple(rpy_deg))).round(12))


def read_joined(path: Path, attachment: Attachment | None) -> Tree:
    """Read an arm, and put a gripper from another file in place of whatever hangs on one of its links."""
    tree = read_tree(path)
    if not attachment:
        return tree
    require("link", [attachment.to], {**tree.links, **tree.frames})
    (link, frame), gripper = tree.frame(attachment.to), read_tree(locate(attachment.urdf, Path.cwd()))
    for joint in tree.below(link):
        del tree.joints[joint.name], tree.links[joint.child]
    taken = {*tree.links, *tree.joints, *tree.frames}
    links, joints = ({n: f"gripper_{n}" for n in names if n in taken} for names in (gripper.links, gripper.joints))
    _rename(gripper, links, joints)
    mount = weld("gripper_mount", link, gripper.root, frame @ turned(attachment.position_m, attachment.rpy_deg))
    tree.links |= gripper.links
    tree.joints |= {mount.name: mount, **gripper.joints}
    tree.frames = {name: at for name, at in (tree.frames | gripper.frames).items() if at[0] in tree.links}
    tree.digests += gripper.digests
    tree.repairs += gripper.repairs
    tree.unread += gripper.unread
    return tree


def assemble(spec: RobotSpec, path: Path) -> tuple[Tree, RobotSpec]:
    """Return the tree that a config describes, and the config with the names that the tree's parts have."""
    tree = read_joined(path, spec.attach)
    require("link", [spec.hand, *spec.pads], {**tree.links, **tree.frames})
    require("link", spec.links, tree.links)
    require("joint", [*spec.finger_joints, *spec.locked_joints], tree.joints)
    _override(tree, spec, path.parent)
    lock(tree, spec.locked_joints)
    fold(tree)
    if spec.base_yaw_deg:
        _turn_base(tree, turned((0, 0, 0), (0, 0, spec.base_yaw_deg)))
    if spec.hand in tree.frames or any(spec.hand_rpy_deg):
        _make_hand(tree, spec.hand, turned((0, 0, 0), spec.hand_rpy_deg))
    if any(tree.frame(pad)[0] == spec.hand for pad in spec.pads):
        _slice_jaws(tree, spec)
    for joint in tree.below(spec.hand) if spec.pads else ():
        if joint.damping or joint.friction:
            tree.joints[joint.name] = replace(joint, damping=0.0, friction=0.0)
            tree.repairs.append(
                "The gripper's joints lose their friction and damping, since its force is set at the pads."
            )
    _complete_masses(tree)
    links, joints = _usable_names(tree)
    _rename(tree, links, joints)
    renamed: dict[str, Any] = {
        "hand": links.get(spec.hand, spec.hand),
        "finger_joints": tuple(joints.get(name, name) for name in spec.finger_joints),
        **{key: {links.get(n, n): v for n, v in getattr(spec, key).items()} for key in ("links", "pads", "capsules")},
    }
    arm = (tree.root, *(joint.child for joint in tree.chain_to(renamed["hand"])))
    require("link of the arm", renamed["capsules"], arm)
    return tree, spec.model_copy(update=renamed)


def _override(tree: Tree, spec: RobotSpec, folder: Path) -> None:
    for name, override in spec.links.items():
        link = replace(tree.links[name], mass=override.mass, inertia=np.diag(override.inertia))
        if mesh := override.collider:
            turn = Pose.at((0, 0, 0), mesh.yaw_deg).matrix()
            link = replace(link, colliders=(Geometry("mesh", turn, np.ones(3), locate(mesh.mesh, folder)),))
        tree.links[name] = link
    for name, joint in tree.joints.items():
        if joint.child in spec.links:
            tree.joints[name] = replace(joint, damping=0.0, friction=0.0)


def lock(tree: Tree, positions: Mapping[str, float]) -> None:
    """Make some joints fixed at a position, with those that mimic them. Make each other mimic follow a free joint."""
    for name, joint in tree.joints.items():
        rule, seen = joint.mimic, {name}
        while rule and (further := tree.joints[rule.joint].mimic):
            if rule.joint in seen:
                raise ConfigError(f"The joint {name} mimics a joint that mimics it.")
            seen.add(rule.joint)
            rule = Mimic(
                further.joint, rule.multiplier * further.multiplier, rule.multiplier * further.offset + rule.offset
            )
        tree.joints[name] = replace(joint, mimic=rule)
    values = tree.following(dict(positions))
    for name, joint in tree.joints.items():
        if name in positions or (joint.mimic and joint.mimic.joint in positions):
            tree.joints[name] = weld(name, joint.parent, joint.child, joint.pose_at(values[name]))


def fold(tree: Tree) -> None:
    """Merge each massless link on a fixed joint into the link that carries it, and keep its name as a frame.

    A massless root takes on the first link that is fixed to it, in its own frame.
    """
    links, joints, frames = tree.links, list(tree.joints.values()), tree.frames
    tree.links, tree.joints, tree.frames = {tree.root: links[tree.root]}, {}, {}

    def descend(frame: str, owner: str, frame_to_owner: Array) -> None:
        for joint in (joint for joint in joints if joint.parent == frame):
            child, to_owner, carrier = links[joint.child], frame_to_owner @ joint.to_parent, tree.links[owner]
            if joint.kind == "fixed" and not (child.mass and (carrier.mass or owner != tree.root)):
                merged = child.moved(to_owner)
                shapes = {key: (*getattr(carrier, key), *getattr(merged, key)) for key in ("visuals", "colliders")}
                tree.links[owner] = replace(merged if child.mass else carrier, name=owner, **shapes)  # type: ignore[arg-type]
                tree.frames[child.name] = (owner, to_owner)
                descend(child.name, owner, to_owner)
            else:
                tree.links[child.name] = child
                tree.joints[joint.name] = replace(joint, parent=owner, to_parent=to_owner)
                descend(child.name, child.name, np.eye(4))

    descend(tree.root, tree.root, np.eye(4))
    for name, (link, pose) in frames.items():
        owner, to_owner = tree.frame(link)
        tree.frames.setdefault(name, (owner, to_owner @ pose))


def _turn_base(tree: Tree, turn: Array) -> None:
    root = tree.root
    tree.links[root] = tree.links[root].moved(turn)
    tree.joints |= {n: replace(j, to_parent=turn @ j.to_parent) for n, j in tree.joints.items() if j.parent == root}
    tree.frames |= {name: (on, turn @ pose) for name, (on, pose) in tree.frames.items() if on == root}


def _make_hand(tree: Tree, hand: str, turn: Array) -> None:
    """Make a frame into a link, which takes over the shapes and the children of the link that it is on.

    The two share that link's mass, so that they move exactly as it did.
    """
    owner, to_owner = tree.frame(hand)
    to_owner, whole = to_owner @ turn, tree.links[owner]
    back, stub = np.linalg.inv(to_owner), f"{owner}_mount" if owner == hand else owner
    half = replace(whole, mass=whole.mass / 2, inertia=whole.inertia / 2)
    links, joints = dict[str, Link](), dict[str, LinkJoint]()
    mount = weld(f"weld of {hand}", stub, hand, to_owner)
    for name, link in tree.links.items():
        parts = [replace(half, name=stub, visuals=(), colliders=()), replace(half.moved(back), name=hand)]
        links |= {part.name: part for part in parts} if name == owner else {name: link}
    for name, joint in tree.joints.items():
        if joint.child == owner:
            joints |= {name: replace(joint, child=stub), mount.name: mount}
        else:
            joints[name] = (
                replace(joint, parent=hand, to_parent=back @ joint.to_parent) if joint.parent == owner else joint
            )
    if mount.name not in joints:
        raise ConfigError(f"robot.hand is {hand}, which no joint moves.")
    tree.links, tree.joints = links, joints
    tree.frames = {n: (hand, back @ pose) if on == owner else (on, pose) for n, (on, pose) in tree.frames.items()}
    tree.frames[hand] = (hand, back @ to_owner @ np.linalg.inv(turn))  # pads are given in the file's own frames
    tree.frames |= {} if owner == hand else {owner: (hand, back)}


def _slice_jaws(tree: Tree, spec: RobotSpec) -> None:
    """Cut the colliders of a fixed jaw and of a moving one across, since one hull would fill the room between them."""
    poses = tree.poses({})
    for pad, point in spec.pads.items():
        name, frame = tree.frame(pad)
        tip = (frame @ (*point, 1))[:3]
        ahead = poses[name][:3, :3].T @ poses[spec.hand][:3, 2]
        cuts = [-np.inf, *(tip @ ahead - _SLICE_M * np.arange(5, 0, -1)), np.inf]
        slices = [
            replace(
                part, slab=(part.to_link[:3, :3].T @ ahead, *np.subtract(cuts[k : k + 2], part.to_link[:3, 3] @ ahead))
            )
            for part in tree.links[name].colliders
            for k in range(len(cuts) - 1)
        ]
        from refscene.robot.meshes import convex_hull

        tree.links[name] = replace(tree.links[name], colliders=tuple(p for p in slices if len(convex_hull(p).faces)))


def _complete_masses(tree: Tree) -> None:
    for name, link in tree.links.items():
        if not link.mass:
            link = replace(link, mass=1.0 if name == tree.root else _SPARE_KG)
            tree.repairs += [] if name == tree.root else [f"The link {name} has no mass, and is given 10 g."]
        elif not link.inertia.any():
            tree.repairs.append(
                f"The link {name} has no possible inertia, and is given that of a box round its shapes."
            )
        if not link.inertia.any():
            from refscene.robot.meshes import points_of

            points = points_of(link)
            squares = np.maximum(np.ptp(points, axis=0) if len(points) else np.zeros(3), _LEAST_SIZE_M) ** 2
            link = replace(link, inertia=np.diag(link.mass * (squares.sum() - squares) / 12))
        tree.links[name] = link


def _usable_names(tree: Tree) -> tuple[dict[str, str], dict[str, str]]:
    """Choose new names for the links and the joints whose own are taken, or are no names of USD prims."""
    taken, own, found = set(RESERVED), {*tree.links, *tree.joints}, (dict[str, str](), dict[str, str]())
    for kind, names, renamed in (("link", list(tree.links), found[0]), ("joint", list(tree.joints), found[1])):
        for name in names:
            new = re.sub(r"^(?=\d|$)", "_", re.sub(r"\W", "_", name, flags=re.ASCII))
            while new in taken or (new != name and new in own):
                new += f"_{kind}"
            taken.add(new)
            if new != name:
                renamed[name] = new
                if kind == "link" or tree.joints[name].kind != "fixed":
                    tree.repairs.append(f"The {kind} '{name}' is named {new}, because USD needs plain, distinct names.")
    return found


def _rename(tree: Tree, links: Mapping[str, str], joints: Mapping[str, str]) -> None:
    def link(name: str) -> str:
        return links.get(name, name)

    def renamed(joint: LinkJoint) -> LinkJoint:
        rule = joint.mimic and joint.mimic._replace(joint=joints.get(joint.mimic.joint, joint.mimic.joint))
        ends = {"parent": link(joint.parent), "child": link(joint.child)}
        return replace(joint, name=joints.get(joint.name, joint.name), mimic=rule, **ends)  # type: ignore[arg-type]

    tree.links = {link(name): replace(each, name=link(name)) for name, each in tree.links.items()}
    tree.joints = {joint.name: joint for joint in map(renamed, tree.joints.values())}
    tree.frames = {link(name): (link(owner), pose) for name, (owner, pose) in tree.frames.items()}
