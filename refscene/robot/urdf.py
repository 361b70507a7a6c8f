"""Read a URDF into links and joints. Massless frames on fixed joints are folded away."""

import xml.etree.ElementTree as ElementTree
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path

import numpy as np

from refscene.errors import ConfigError
from refscene.scene.pose import axes_of_rpy, transform
from refscene.scene.values import Array

_PACKAGE = "package://"


@dataclass(frozen=True)
class Geometry:
    """A mesh file scaled by `size`, or a box, cylinder or sphere with `size` as its full extents."""

    kind: str
    to_link: Array
    size: Array
    file: Path | None = None


@dataclass(frozen=True)
class Link:
    """A link of a URDF. Its centre of mass, and its inertia tensor about that point, are in the link's frame."""

    name: str
    mass: float
    center_of_mass: Array
    inertia: Array
    visuals: tuple[Geometry, ...]
    colliders: tuple[Geometry, ...]


@dataclass(frozen=True)
class LinkJoint:
    """A joint of a URDF, between the links `parent` and `child`."""

    name: str
    kind: str
    parent: str
    child: str
    to_parent: Array
    """The child's pose in the parent's frame when the joint is at zero, as a 4×4 matrix."""
    axis: Array
    limits: tuple[float, float]
    max_effort: float
    max_velocity: float


@dataclass(frozen=True)
class Urdf:
    """The links and joints of a URDF, by name."""

    links: dict[str, Link]
    """The links, with the root first and every parent before its children."""
    joints: dict[str, LinkJoint]


def locate(address: str, beside: Path) -> Path:
    """Find a robot's file, or raise a `ConfigError`.

    A plain path is relative to the folder `beside`. For `package://NAME/...`, NAME is looked for in `beside` and the
    folders above it, and then among the installed packages.
    """
    candidates = [beside / Path(address).expanduser()]
    if address.startswith(_PACKAGE):
        package, _, rest = address.removeprefix(_PACKAGE).partition("/")
        candidates = [folder / package / rest for folder in (beside, *beside.parents)]
        for installed in metadata.distributions(name=package):
            candidates.append(Path(str(installed.locate_file(f"cmeel.prefix/share/{package}/{rest}"))))
    for candidate in candidates:
        if candidate.is_file():
            return candidate.resolve()
    raise ConfigError(f"The robot's file '{address}' was not found. Check robot.urdf and the meshes it names.")


def read_urdf(path: Path) -> Urdf:
    """Read a URDF file. A malformed file, or one with unsupported joints or geometry, is a `ConfigError`."""
    try:
        root = ElementTree.parse(path).getroot()
        links = {node.attrib["name"]: _link(node, path.parent) for node in root.findall("link")}
        return _fold(links, [_joint(node) for node in root.findall("joint")])
    except (ElementTree.ParseError, KeyError, ValueError) as error:
        raise ConfigError(f"{path} is not a URDF that refscene can read: {error}") from error


def _numbers(node: ElementTree.Element, tag: str, attribute: str, default: str) -> Array:
    found = node.find(tag)
    return np.array((default if found is None else found.get(attribute, default)).split(), dtype=float)


def _origin(node: ElementTree.Element, tag: str = "origin") -> Array:
    roll, pitch, yaw = _numbers(node, tag, "rpy", "0 0 0")
    return transform(_numbers(node, tag, "xyz", "0 0 0"), axes_of_rpy(roll, pitch, yaw))


def _geometry(node: ElementTree.Element, folder: Path) -> Geometry:
    (shape,) = node.findall("geometry/*")
    match shape.tag:
        case "mesh":
            scale = _numbers(node, "geometry/mesh", "scale", "1 1 1")
            return Geometry("mesh", _origin(node), scale, locate(shape.attrib["filename"], folder))
        case "box":
            return Geometry("box", _origin(node), np.array(shape.attrib["size"].split(), dtype=float))
        case "cylinder" | "sphere":
            width = 2 * float(shape.attrib["radius"])
            return Geometry(shape.tag, _origin(node), np.array([width, width, float(shape.get("length", width))]))
    raise ValueError(f"<{shape.tag}> geometry is not supported")


def _link(node: ElementTree.Element, folder: Path) -> Link:
    xx, xy, xz, yy, yz, zz = (
        _numbers(node, "inertial/inertia", name, "0")[0] for name in ("ixx", "ixy", "ixz", "iyy", "iyz", "izz")
    )
    frame = _origin(node, "inertial/origin")
    return Link(
        name=node.attrib["name"],
        mass=float(_numbers(node, "inertial/mass", "value", "0")[0]),
        center_of_mass=frame[:3, 3],
        inertia=frame[:3, :3] @ np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]]) @ frame[:3, :3].T,
        visuals=tuple(_geometry(part, folder) for part in node.findall("visual")),
        colliders=tuple(_geometry(part, folder) for part in node.findall("collision")),
    )


def _joint(node: ElementTree.Element) -> LinkJoint:
    name, kind = node.attrib["name"], node.attrib["type"]
    if kind not in ("fixed", "revolute", "prismatic"):
        raise ValueError(f"the joint '{name}' is {kind}; only fixed, revolute and prismatic are supported")
    lower, upper, effort, velocity = (
        float(_numbers(node, "limit", key, "0")[0]) for key in ("lower", "upper", "effort", "velocity")
    )
    axis = _numbers(node, "axis", "xyz", "1 0 0") if kind != "fixed" else np.array([1.0, 0, 0])
    ends = {part.tag: part.get("link", "") for part in node}
    axis = axis / np.linalg.norm(axis)
    return LinkJoint(name, kind, ends["parent"], ends["child"], _origin(node), axis, (lower, upper), effort, velocity)


def _fold(links: dict[str, Link], joints: list[LinkJoint]) -> Urdf:
    """Order the links from the root, and drop each empty link on a fixed joint by merging its transform onwards."""
    roots = sorted(links.keys() - {joint.child for joint in joints})
    if len(roots) != 1 or len(joints) != len(links) - 1:
        raise ValueError("its links do not form one tree")
    urdf = Urdf({roots[0]: links[roots[0]]}, {})

    def descend(frame: str, owner: str, frame_to_owner: Array) -> None:
        for joint in (joint for joint in joints if joint.parent == frame):
            child, to_owner = links[joint.child], frame_to_owner @ joint.to_parent
            if joint.kind == "fixed" and not (child.mass or child.visuals or child.colliders):
                descend(child.name, owner, to_owner)
            else:
                urdf.links[child.name] = child
                urdf.joints[joint.name] = replace(joint, parent=owner, to_parent=to_owner)
                descend(child.name, child.name, np.eye(4))

    descend(roots[0], roots[0], np.eye(4))
    return urdf
