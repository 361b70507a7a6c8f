"""Read a visible prim as triangles, with normals and, where a texture needs them, texture coordinates."""

from typing import Any

import numpy as np
from pxr import UsdGeom, UsdShade

from refscene.errors import StageError
from refscene.scene.values import Array
from refscene.usd import primitives
from refscene.usd.primitives import Triangles
from refscene.usd.read_looks import Mapping
from refscene.usd.stage import name_of

_TO_AXIS = {"X": [2, 0, 1], "Y": [1, 2, 0], "Z": [0, 1, 2]}
_AT_POINTS = ("vertex", "varying")


def face_groups(prim: Any) -> list[tuple[Any, Array | None]]:
    """List the parts of a prim that can have a material, each as a prim and its faces. None stands for all faces."""
    if not (subsets := UsdShade.MaterialBindingAPI(prim).GetMaterialBindSubsets()):
        return [(prim, None)]
    groups = [(subset.GetPrim(), np.array(subset.GetIndicesAttr().Get() or [], dtype=int)) for subset in subsets]
    every = np.arange(len(prim.GetAttribute("faceVertexCounts").Get() or ()))
    return [*groups, (prim, np.setdiff1d(every, np.concatenate([faces for _, faces in groups])))]


def read_triangles(prim: Any, faces: Array | None, mapping: Mapping | None) -> Triangles:
    """Triangulate a mesh, cube, sphere or cylinder in its own frame. `faces` selects some faces of a mesh."""

    def get(name: str) -> Any:
        return prim.GetAttribute(name).Get()

    match prim.GetTypeName():
        case "Cube":
            return primitives.box([get("size")] * 3)
        case "Sphere":
            return primitives.sphere(get("radius"))
        case "Cylinder":
            upright, order = primitives.cylinder(get("radius"), get("height")), _TO_AXIS[get("axis")]
            return upright._replace(points=upright.points[:, order], normals=upright.normals[:, order])
        case "Mesh":
            try:
                return _mesh(UsdGeom.Mesh(prim), faces, mapping)
            except (IndexError, ValueError) as error:
                raise StageError(
                    f"The faces, normals or coordinates of {name_of(prim)} do not fit its points."
                ) from error
    raise StageError(f"{name_of(prim)} is a {prim.GetTypeName()}, and not a mesh, cube, sphere or cylinder.")


def _primvar(mesh: Any, name: str) -> tuple[Array, str] | None:
    primvar = UsdGeom.PrimvarsAPI(mesh).FindPrimvarWithInheritance(name)
    values = primvar.ComputeFlattened() if primvar else None
    return (np.array(values, dtype=float), primvar.GetInterpolation()) if values else None


def _mesh(mesh: Any, faces: Array | None, mapping: Mapping | None) -> Triangles:
    """Triangulate a mesh. A polygon is cut into a fan, and a subdivision surface is drawn as its control cage."""
    points = np.array(mesh.GetPointsAttr().Get() or [], dtype=float).reshape(-1, 3)
    counts, vertices = (
        np.array(a.Get() or [], dtype=int) for a in (mesh.GetFaceVertexCountsAttr(), mesh.GetFaceVertexIndicesAttr())
    )
    authored = mesh.GetNormalsAttr().Get()
    normals = _primvar(mesh, "normals") or (
        (np.array(authored, dtype=float), mesh.GetNormalsInterpolation()) if authored else None
    )
    st = _primvar(mesh, mapping.primvar) if mapping else None
    if st and mapping:
        st = st[0][:, :2] @ mapping.matrix.T + mapping.shift, st[1]
    shared = normals and all(
        len(v) == len(points) and interpolation in _AT_POINTS for v, interpolation in filter(None, (normals, st))
    )
    if normals and shared and faces is None and (counts == 3).all() and normals[0].any(axis=1).all():
        return Triangles(points, normals[0], vertices.reshape(-1, 3), st[0] if st else None)

    fans = np.maximum(counts - 2, 0)
    face = np.repeat(np.arange(len(counts)), fans)
    first, step = (np.cumsum(counts) - counts)[face], np.arange(fans.sum()) - (np.cumsum(fans) - fans)[face]
    order = [0, 2, 1] if mesh.GetOrientationAttr().Get() == UsdGeom.Tokens.leftHanded else [0, 1, 2]
    corners = np.column_stack([first, first + step + 1, first + step + 2])[:, order]
    flat = np.cross(*np.diff(points[vertices[corners]], axis=1).swapaxes(0, 1)).reshape(-1, 3)
    if not normals and mesh.GetSubdivisionSchemeAttr().Get() not in (UsdGeom.Tokens.none, UsdGeom.Tokens.bilinear):
        smooth = np.zeros_like(points)
        np.add.at(smooth, vertices[corners], flat[:, None])
        normals = smooth, "vertex"
    kept = flat.any(axis=1) & (True if faces is None else np.isin(face, faces))
    corners, face, flat = corners[kept].ravel(), face[kept].repeat(3), flat[kept].repeat(3, axis=0)

    def at_corners(values: Array, interpolation: str) -> Array:
        return values[
            {"constant": 0 * face, "uniform": face, "faceVarying": corners}.get(interpolation, vertices[corners])
        ]

    given = at_corners(*normals) if normals else flat
    given = np.where(given.any(axis=1, keepdims=True), given, flat)
    return Triangles(
        points[vertices[corners]], given, np.arange(len(corners)).reshape(-1, 3), at_corners(*st) if st else None
    )
