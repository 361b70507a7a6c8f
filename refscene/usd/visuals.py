"""Write what only pictures need: visible shapes, looks, lights and cameras."""

from typing import Any

import numpy as np
from pxr import Gf, Sdf, UsdGeom, UsdLux

from refscene.scene.camera import Camera
from refscene.scene.lights import DistantLight, Light, RectLight
from refscene.scene.mesh import corner_normals
from refscene.scene.pose import Pose, look_along, transform
from refscene.scene.schema import Scene, Shape, Texture
from refscene.usd import author, primitives, textures
from refscene.usd.author import WORLD
from refscene.usd.physics import define_primitive

_APERTURE_MM = 20.955
_LEAST_BEVEL_M = 1e-4
_BEVELLED_BOX = "/BevelledBox"
"""A class prim with the faces and normals that all bevelled boxes share; each box has only its points."""


def add_visuals(stage: Any, scene: Scene) -> None:
    looks = {name: author.define_look(stage, f"{WORLD}/Looks/{name}", a) for name, a in scene.appearances.items()}
    for name, appearance in scene.appearances.items():
        textures.add_texture(looks[name], appearance)
    box = primitives.box((1, 1, 1), 0.1)
    prototype = author.define_mesh(stage, _BEVELLED_BOX, box.points, box.indices, box.normals)
    prototype.GetPrim().SetSpecifier(Sdf.SpecifierClass)
    for body in (body for body in scene.bodies if body.shapes):
        prim = UsdGeom.Xform.Define(stage, f"{WORLD}/{body.name}").GetPrim()
        author.set_pose(prim, body.pose)
        for collider in prim.GetChildren():
            UsdGeom.Imageable(collider).CreatePurposeAttr(UsdGeom.Tokens.guide)
        scope = UsdGeom.Scope.Define(stage, f"{prim.GetPath()}/visual")
        for shape in body.shapes:
            if shape.appearance:
                texture = scene.appearances[shape.appearance].texture
                is_plain = shape.kind == "box" or not (texture or shape.kind == "mesh")
                define = _define_shape if is_plain else _define_mesh
                surface = define(stage, f"{scope.GetPath()}/{shape.name}", shape, texture)
                author.bind(surface, looks[shape.appearance])
    UsdGeom.Scope.Define(stage, f"{WORLD}/Lights")
    for name, light in scene.lights.items():
        _add_light(stage, f"{WORLD}/Lights/{name}", light)
    UsdGeom.Scope.Define(stage, f"{WORLD}/Cameras")
    for name, camera in scene.cameras.items():
        _add_camera(stage, f"{WORLD}/Cameras/{name}", camera)


def _define_shape(stage: Any, path: str, shape: Shape, texture: Texture | None) -> Any:
    if shape.kind != "box" or not (shape.bevel_m or texture):
        return define_primitive(stage, path, shape)
    mesh = UsdGeom.Mesh.Define(stage, path)
    mesh.GetPrim().GetReferences().AddInternalReference(_BEVELLED_BOX)
    box = primitives.box(shape.size, shape.bevel_m or _LEAST_BEVEL_M)
    author.set_points(mesh, box.points.round(7))
    if texture:
        textures.set_coordinates(mesh, textures.box_coordinates(box, shape) / texture.size_m)
    author.set_pose(mesh.GetPrim(), shape.pose)
    return mesh.GetPrim()


def _define_mesh(stage: Any, path: str, shape: Shape, texture: Texture | None) -> Any:
    """Write a shape as triangles that are shaded smoothly, except across creases."""
    import trimesh  # slow to import, and most scenes have no mesh

    plain = None if shape.mesh else primitives.of_shape(shape)
    points, triangles, uv = (plain.points, plain.indices, None) if plain else shape.mesh.arrays()  # type: ignore[union-attr]
    joined = trimesh.Trimesh(points, triangles, process=False)
    joined.merge_vertices()  # or the seams of a texture would show as creases
    corners = np.column_stack([points[triangles.ravel()].round(7) + 0.0, corner_normals(joined)])
    corners[~corners[:, 3:].any(axis=1), 5] = 1.0  # a triangle without area has no normal
    if texture:
        corners = np.column_stack([corners, textures.mesh_coordinates(joined, shape, texture).round(5) + 0.0])
    elif uv is not None:
        corners = np.column_stack([corners, uv[triangles.ravel()]])
    rows, indices = np.unique(corners, axis=0, return_inverse=True)
    mesh = author.define_mesh(stage, path, rows[:, :3], indices.reshape(-1, 3), rows[:, 3:6])
    if rows.shape[1] > 6:
        textures.set_coordinates(mesh, rows[:, 6:])
    author.set_pose(mesh.GetPrim(), shape.pose)
    return mesh.GetPrim()


def _add_light(stage: Any, path: str, light: Light) -> None:
    if isinstance(light, DistantLight):
        lux = UsdLux.DistantLight.Define(stage, path)
        lux.CreateAngleAttr(light.angle_deg)
        lux.CreateNormalizeAttr(True)  # the intensity is the irradiance, whatever the angle
        author.set_pose(lux.GetPrim(), Pose.from_matrix(transform(axes=look_along(light.direction))))
    elif isinstance(light, RectLight):
        lux = UsdLux.RectLight.Define(stage, path)
        lux.CreateWidthAttr(light.size[0])
        lux.CreateHeightAttr(light.size[1])
        author.set_pose(lux.GetPrim(), Pose.from_matrix(transform(light.position, look_along(light.direction))))
    else:
        lux = UsdLux.DomeLight.Define(stage, path)
    lux.CreateIntensityAttr(light.intensity)
    if light.exposure:
        lux.CreateExposureAttr(light.exposure)
    lux.CreateColorAttr(Gf.Vec3f(*light.color))


def _add_camera(stage: Any, path: str, camera: Camera) -> None:
    usd = UsdGeom.Camera.Define(stage, path)
    usd.CreateHorizontalApertureAttr(_APERTURE_MM)
    usd.CreateVerticalApertureAttr(_APERTURE_MM * camera.height / camera.width)
    usd.CreateFocalLengthAttr(_APERTURE_MM * camera.focal_px / camera.width)
    usd.CreateClippingRangeAttr(Gf.Vec2f(0.01, 1000.0))
    usd.GetPrim().CreateAttribute("refscene:resolution", Sdf.ValueTypeNames.Int2).Set(
        Gf.Vec2i(camera.width, camera.height)
    )
    author.set_pose(usd.GetPrim(), Pose.from_matrix(camera.usd_to_world()))
