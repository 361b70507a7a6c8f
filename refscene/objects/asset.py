"""Turn a user's OBJ, STL, GLB, USD, URDF or MJCF file into an object. The file's physical values are never read."""

import hashlib
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import numpy as np

from refscene.errors import ConfigError, InputError, StageError
from refscene.objects import linking
from refscene.objects.readers.model import WORLD, Model
from refscene.objects.source import Reading
from refscene.objects.thing import OWN, Part, Thing
from refscene.scene.mesh import hull_planes
from refscene.scene.parts import hull, mesh, spread_over
from refscene.scene.pose import Pose, apply, transform, turning
from refscene.scene.schema import Appearance, Joint
from refscene.scene.support import standing_margin
from refscene.storage.cache import Cache
from refscene.storage.files import user_path
from refscene.storage.hashing import hash_data, hash_file

_MESHES, _USD, _XML = (".obj", ".stl", ".glb", ".gltf"), (".usd", ".usda", ".usdc", ".usdz"), (".urdf", ".xml", ".mjcf")
_MOST_BYTES = 512 << 20
_SMALLEST_M, _LARGEST_M = 0.01, 2.5
_UNITS = {"millimetres": 0.001, "centimetres": 0.01, "inches": 0.0254}
_MOST_JOINTS, _MOST_COLLIDERS = 24, 900
_Y_TO_Z = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
_STEADY = np.tan(np.radians(3))
"""An object stands on a face only if it must be tilted by this slope before it falls over."""
_NOTED_DEG, _SIDEWAYS_DEG = 5.0, 20.0
_Config = TypeVar("_Config", bound=Reading)


@dataclass(frozen=True)
class Asset:
    """An asset's triangles and joints, in metres and with z up."""

    model: Model
    sha256: str
    """The hash of all that was read, which covers the files that the asset's own file names."""


def read_asset(path: Path, reading: Reading, key: str) -> Asset:
    """Read and check an asset's file. `key` is the config key under which `reading` is set, for messages.

    Raises:
        InputError: The file cannot be read, or the asset is beyond a limit.
    """
    model = _read(path)
    if not (surfaces := [*model.visuals, *model.colliders]):
        raise InputError(f"{path.name} holds no triangles.")
    if not all(np.isfinite(each.points).all() for each in surfaces):
        raise InputError(f"{path.name} has points that are not finite numbers.")
    if (count := sum(len(each.triangles) for each in model.visuals or model.colliders)) > reading.max_triangles:
        raise InputError(
            f"{path.name} has {count:,} triangles, and {key}.max_triangles is {reading.max_triangles:,}. "
            "Raise that key, or simplify the mesh."
        )
    is_y_up = reading.up == "y" if reading.up else model.is_y_up
    _transform(model, reading.scale, _Y_TO_Z if is_y_up else np.eye(3))
    _require_plausible_size(model, path, reading.scale, key)
    linking.simplify(model)
    if len(model.couplings) > _MOST_JOINTS:
        raise InputError(f"{path.name} has {len(model.couplings)} moving joints, and {_MOST_JOINTS} is the most.")
    return Asset(model, _digest(model))


def pinned(reading: _Config, field: str, key: str) -> _Config:
    """Return a config with the absolute path and the hash of the file in its `field`. `key` is its config key.

    A config that has its hash already keeps it, so a stored run opens without the file.
    """
    path = user_path(getattr(reading, field)).resolve()
    try:
        sha256 = reading.sha256 or read_asset(path, reading, key).sha256
    except InputError as error:
        raise ConfigError(f"{key}.{field}: {error}") from error
    return reading.model_copy(update={field: str(path), "sha256": sha256})


def _read(path: Path) -> Model:
    suffix = path.suffix.lower()
    if not path.is_file():
        raise InputError(f"{path} is not a file.")
    if suffix not in (*_MESHES, *_USD, *_XML):
        raise InputError(f"{path.name} is not an asset. Its name must end in {', '.join((*_MESHES, *_USD, *_XML))}.")
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{path.name} is larger than {_MOST_BYTES >> 20} MB.")
    if suffix in _MESHES:
        from refscene.objects.readers.meshes import read_mesh_file

        return read_mesh_file(path)
    if suffix in _XML:
        from refscene.objects.readers.mujoco import read_xml

        return read_xml(path)
    from refscene.objects.readers.usd import read_usd

    try:
        return read_usd(path)
    except StageError as error:
        raise InputError(str(error)) from error


def _transform(model: Model, scale: float, axes: np.ndarray) -> None:
    matrix = transform(axes=scale * axes)
    model.visuals, model.colliders = ([s.moved(matrix) for s in each] for each in (model.visuals, model.colliders))
    for index, each in enumerate(model.couplings):
        limits = tuple(limit * (scale if each.kind == "prismatic" else 1.0) for limit in each.limits)
        model.couplings[index] = replace(each, origin=apply(matrix, each.origin), axis=axes @ each.axis, limits=limits)  # type: ignore[arg-type]


def _require_plausible_size(model: Model, path: Path, scale: float, key: str) -> None:
    size = float(np.ptp(np.vstack([each.points for each in model.visuals or model.colliders]), axis=0).max())
    if _SMALLEST_M <= size <= _LARGEST_M:
        return
    units = [(name, unit) for name, unit in _UNITS.items() if 2 * _SMALLEST_M <= size / scale * unit <= _LARGEST_M]
    guess = f"If the file is in {units[0][0]}, set {key}.scale={units[0][1]}." if units else f"Set {key}.scale."
    raise InputError(
        f"{path.name} is {size:.4g} m across, and an object must measure from {_SMALLEST_M} to {_LARGEST_M} m. {guess}"
    )


def _digest(model: Model) -> str:
    """Hash a model's shapes, looks and joints. Lengths count to a micrometre, so that every machine agrees."""
    total, links = hashlib.sha256(), [WORLD, *(each.child for each in model.couplings)]
    for kind, surfaces in (("seen", model.visuals), ("collides", model.colliders)):
        for each in surfaces:
            total.update(repr((kind, links.index(each.link), each.look)).encode())
            for array in (1e6 * each.points, each.triangles, 1e5 * (np.zeros(0) if each.uv is None else each.uv)):
                total.update(np.round(array).astype("<i8").tobytes())
    for joint in model.couplings:
        place = np.round([*joint.origin, *joint.axis, *joint.limits], 6) + 0.0
        total.update(repr((joint.kind, links.index(joint.parent), place.tolist())).encode())
    return total.hexdigest()


def open_asset(file: str, reading: Reading, cache: Path | None, *, stands: bool) -> Thing:
    """Return the object in a file. With `stands`, one without joints is turned onto a face that it can stand on.

    Cutting meshes into convex pieces is slow, so the object is kept under `cache`.
    """
    try:
        asset = read_asset(Path(file), reading, "family")
    except InputError as error:
        raise ConfigError(str(error)) from error
    if reading.sha256 not in (None, asset.sha256):
        raise ConfigError(f"{file} has changed: its sha256 is {asset.sha256}, and the config has {reading.sha256}.")

    def make(folder: Path) -> None:
        (folder / "thing.json").write_text(_thing(asset.model, reading.max_pieces).model_dump_json(), "utf-8")

    code = [hash_file(path) for path in sorted(Path(__file__).parent.glob("*.py"))]
    salt = hash_data([code, *map(metadata.version, ("coacd", "manifold3d"))])
    with TemporaryDirectory() as scratch:
        key, target = [asset.sha256, reading.max_pieces], Path(scratch, "entry")
        Cache(cache or Path(scratch), salt).provide("objects", key, make, target)
        thing = Thing.model_validate_json((target / "thing.json").read_bytes())
    names = [
        f"part_{n} is the link {c.child}, and joint_{n} is {c.name}." for n, c in enumerate(asset.model.couplings, 1)
    ]
    thing = thing.model_copy(update={"notes": (*dict.fromkeys(asset.model.notes), *names, *thing.notes)})
    return _stood_up(thing) if stands and not thing.joints else thing


def _thing(model: Model, most_pieces: int) -> Thing:
    """Build the object. Its parts are numbered, since the names in a file may tell an agent too much."""
    from refscene.objects.repair import solid_and_pieces

    names = {WORLD: "base"} | {each.child: f"part_{number}" for number, each in enumerate(model.couplings, start=1)}
    looks, parts, notes = dict[Appearance, str](), [], []
    for link, name in names.items():
        colliders = [each for each in model.colliders if each.link == link]
        visuals = [each for each in model.visuals if each.link == link] or colliders
        solid, pieces, repair = solid_and_pieces(visuals, colliders, most_pieces)
        if repair:
            notes.append(f"The mesh of {name} {repair}." if model.couplings else f"The mesh {repair}.")
        shapes = [hull(f"piece_{number}", points, material=OWN) for number, points in enumerate(pieces)]
        for number, each in enumerate(visuals):
            look = looks.setdefault(each.look, f"look_{len(looks)}") if each.look else OWN
            uv = each.uv if each.look and each.look.image else None
            shapes.append(mesh(f"surface_{number}", each.points, each.triangles, appearance=look, uv=uv))
        closed = solid.to_mesh64()
        matter = mesh("solid", closed.vert_properties[:, :3], closed.tri_verts, appearance=OWN)
        parts.append(Part(name=name, shapes=tuple(shapes), matter=(matter,)))
    if (count := sum(bool(shape.material) for part in parts for shape in part.shapes)) > _MOST_COLLIDERS:
        raise ConfigError(
            f"The asset has {count} convex colliders, and {_MOST_COLLIDERS} is the most. Lower max_pieces."
        )
    joints = tuple(
        Joint(
            name=f"joint_{number}",
            kind=each.kind,
            parent=names[each.parent],
            child=names[each.child],
            frame=Pose.from_matrix(linking.frame_of(each)),
            axis="Z",
            limits=each.limits,
        )
        for number, each in enumerate(model.couplings, start=1)
    )
    appearances = {name: look for look, name in looks.items()}
    return Thing(parts=tuple(parts), joints=joints, appearances=appearances, notes=tuple(notes))


def _stood_up(thing: Thing) -> Thing:
    """Turn an object by the least angle that leaves it standing steadily on a face of its convex hull."""
    (part,) = thing.parts
    points, center = part.points(), spread_over(part.matter, 1.0, 1.0).center_of_mass
    normals = np.unique(hull_planes(points)[:, :3].round(9), axis=0)
    best, turn = -np.inf, np.eye(3)
    for normal in normals[np.argsort(normals[:, 2], kind="stable")]:
        axes = turning(normal, (0, 0, -1))
        turned, middle = points @ axes.T, axes @ center
        if (slope := standing_margin(turned, middle) / (middle[2] - turned[:, 2].min())) > best:
            best, turn = slope, axes
        if best > _STEADY:
            break
    angle = np.degrees(np.arccos(turn[2, 2].clip(-1, 1)))
    if angle > _NOTED_DEG:
        note = f"It does not stand as the file has it, so it was tipped by {angle:.0f}°."
        if angle > _SIDEWAYS_DEG:
            note += " If another axis is up in the file, set the key `up`."
        thing = thing.model_copy(update={"notes": (*thing.notes, note)})
    return thing.moved(transform(axes=turn))
