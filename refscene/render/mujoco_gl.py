"""Episode frames whose colours come from MuJoCo's OpenGL renderer. Their depth and masks are the rasteriser's."""

import math
import sys
from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np

from refscene.render.egl import egl_context
from refscene.render.lighting import LIT_PLACE, Lighting
from refscene.render.protocol import View
from refscene.render.raster import NEAR_M, Meshes
from refscene.render.surfaces import texture_coordinates
from refscene.render.tone import tone_map
from refscene.scene.values import Array
from refscene.usd.read_looks import SavedLook
from refscene.usd.read_visuals import SavedCamera, SavedVisuals

_FAR_M = 60.0
_SHADOW_REACH_M = 3.0
_MOST_LAMPS = 7
_AMBIENT, _DIRECT, _HEADLIGHT = 2.4, 1.0, 0.2
"""The gains on the lights. OpenGL has no tone curve, so they were chosen to be as bright as the shaded look."""


class MujocoFrames:
    """The `FrameRenderer` of `extension.camera_renderer=mujoco`."""

    def __init__(self, visuals: SavedVisuals) -> None:
        self._surfaces, self._gl = visuals.surfaces, egl_context()
        self.names = ("", *(surface.name for surface in self._surfaces))
        self._meshes = Meshes([s.triangles for s in self._surfaces], [s.body for s in self._surfaces])
        self._context: Any = None
        self.restyle([surface.look for surface in self._surfaces], Lighting.of(visuals.lights))

    def restyle(self, looks: list[SavedLook], lighting: Lighting) -> None:
        self._model = model = self._compile(looks, lighting)
        data = mujoco.MjData(model)
        mujoco.mj_kinematics(model, data)
        mujoco.mj_camlight(model, data)
        self._scene = mujoco.MjvScene(model, model.ngeom)
        mujoco.mjv_updateScene(
            model, data, mujoco.MjvOption(), None, mujoco.MjvCamera(), mujoco.mjtCatBit.mjCAT_ALL, self._scene
        )
        self._scene.flags[mujoco.mjtRndFlag.mjRND_CULL_FACE] = False
        # MuJoCo centres and turns each mesh, and leaves the way back in the geom's pose.
        self._moving = [
            (geom, geom.pos.copy(), geom.mat.copy(), self._surfaces[geom.objid].body) for geom in self._scene.geoms
        ]
        self._moving = [entry for entry in self._moving if entry[-1]]
        with self._gl.as_current():
            if self._context:
                self._context.free()
            self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)

    def __del__(self) -> None:
        if getattr(self, "_context", None) and not sys.is_finalizing():
            with self._gl.as_current():
                self._context.free()

    def _compile(self, looks: list[SavedLook], lighting: Lighting) -> Any:
        spec = mujoco.MjSpec()
        spec.stat.extent, spec.stat.center, spec.visual.map.shadowclip = _SHADOW_REACH_M, LIT_PLACE, 1.0
        spec.visual.headlight.ambient, spec.visual.headlight.diffuse = _AMBIENT * lighting.ambient, [_HEADLIGHT] * 3
        spec.visual.headlight.specular = [0.0] * 3
        for lamp in lighting.lamps[:_MOST_LAMPS]:
            towards, strength = lamp.seen_from(LIT_PLACE)
            spec.worldbody.add_light(
                type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL,
                pos=LIT_PLACE + 2 * _SHADOW_REACH_M * towards,
                dir=-towards,
                diffuse=_DIRECT * strength,
                specular=_DIRECT * strength,
            )
        numbers = {look: str(number) for number, look in enumerate(dict.fromkeys(looks))}
        for look, name in numbers.items():
            color = (1, 1, 1) if look.texture else tone_map(0.5 * np.array(look.color)) / 255
            material = spec.add_material(name=name, rgba=[*color, 1], specular=1 - look.roughness, shininess=0.5)
            if look.texture:
                image = tone_map(0.5 * look.texture.colors())
                height, width, _ = image.shape
                texture = spec.add_texture(name=name, type=mujoco.mjtTexture.mjTEXTURE_2D, width=width, height=height)
                texture.data, material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = image.tobytes(), name
        for number, (surface, look) in enumerate(zip(self._surfaces, looks, strict=True)):
            part = surface.triangles
            spare = [*range(len(part.points)), 0]  # MuJoCo refuses a mesh of three points
            mesh = spec.add_mesh(name=str(number), inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL)
            mesh.uservert, mesh.usernormal = part.points[spare].ravel(), part.normals[spare].ravel()
            mesh.usertexcoord, mesh.userface = texture_coordinates(part)[spare].ravel(), part.indices.ravel()
            spec.worldbody.add_geom(
                type=mujoco.mjtGeom.mjGEOM_MESH, meshname=mesh.name, material=numbers[look], contype=0, conaffinity=0
            )
        return spec.compile()

    def render(self, camera: SavedCamera, poses: Mapping[str, Array], camera_is_fixed: bool) -> View:
        hits = self._meshes.cast(camera, poses)
        return View(self.colors(camera, poses), self._meshes.part_of[hits.triangles], self.names, hits.depth_m)

    def colors(self, camera: SavedCamera, poses: Mapping[str, Array]) -> Array:
        """Draw one frame's sRGB bytes alone."""
        scene, context, (_, up, back, eye) = self._scene, self._context, camera.usd_to_world[:3].T
        for geom, position, axes, body in self._moving:
            geom.pos[:], geom.mat[:] = poses[body][:3, :3] @ position + poses[body][:3, 3], poses[body][:3, :3] @ axes
        top = NEAR_M * math.tan(math.radians(camera.fovy_deg) / 2)
        for view in scene.camera:
            view.pos, view.forward, view.up = eye, -back, up
            view.frustum_near, view.frustum_far, view.frustum_bottom, view.frustum_top = NEAR_M, _FAR_M, -top, top
            view.frustum_center = view.frustum_width = 0
        scene.lights[0].pos, scene.lights[0].dir = eye, -back
        rgb, viewport = (
            np.empty((camera.height, camera.width, 3), np.uint8),
            mujoco.MjrRect(0, 0, camera.width, camera.height),
        )
        with self._gl.as_current():
            if camera.width > context.offWidth or camera.height > context.offHeight:
                mujoco.mjr_resizeOffscreen(
                    max(camera.width, context.offWidth), max(camera.height, context.offHeight), context
                )
            mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
            mujoco.mjr_render(viewport, scene, context)
            mujoco.mjr_readPixels(rgb, None, viewport, context)
        return rgb[::-1].copy()
