"""Put the saved USD's surfaces in the browser, and keep them where the bodies are."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import trimesh
from PIL import Image

from refscene.scene.parts import bounds
from refscene.scene.pose import apply, quaternion, rotation, transform
from refscene.scene.schema import Joint, Scene
from refscene.scene.values import Array
from refscene.usd.read_looks import SavedLook
from refscene.usd.read_visuals import SavedSurface, SavedVisuals

_LIMIT_COLORS = ((60, 190, 90), (235, 90, 60))
_PLATE_M = 0.004


class Drawing:
    """The scene's meshes in the browser, and the markers of its joints' travel limits.

    The meshes are grouped into parts. A part is a moving body, or all the fixed surfaces whose names share their first
    segment.

    Args:
        api: The scene API of a viser server.
        visuals: The surfaces that were read from the saved USD.
        scene: The scene, for its joints.
        on_click: A function that is called with the name of a part that is clicked.
    """

    def __init__(self, api: Any, visuals: SavedVisuals, scene: Scene, on_click: Callable[[str], None]) -> None:
        self._parts: dict[str, list[SavedSurface]] = defaultdict(list)
        for surface in visuals.surfaces:
            self._parts[surface.body or surface.name.partition("/")[0]].append(surface)
        self._frames, self._shown = {}, dict[str, Array]()
        for name, surfaces in self._parts.items():
            node = f"/{name.replace('/', '.')}"
            self._frames[name] = api.add_frame(node, show_axes=False)
            for index, look in enumerate(dict.fromkeys(surface.look for surface in surfaces)):
                mesh = api.add_mesh_trimesh(f"{node}/{index}", _mesh([s for s in surfaces if s.look == look], look))
                mesh.on_click(lambda _, name=name: on_click(name))
        self.limits = api.add_frame("/travel limits", show_axes=False, visible=False)
        for joint in (joint for joint in scene.joints if joint.kind != "fixed" and scene.body(joint.child).colliders):
            for end, color in zip(joint.limits, _LIMIT_COLORS, strict=True):
                api.add_box(
                    f"/travel limits/{joint.name} at {end}",
                    color,
                    opacity=0.35,
                    cast_shadow=False,
                    **_marker(scene, joint, end),
                )

    @property
    def names(self) -> list[str]:
        """The names of the parts."""
        return list(self._parts)

    def move(self, poses: Mapping[str, Array]) -> None:
        """Move parts to their poses in the world, and skip each whose pose has not changed or is not finite."""
        for name in poses.keys() & self._frames.keys():
            if np.isfinite(poses[name]).all() and (
                name not in self._shown or np.abs(poses[name] - self._shown[name]).max() > 1e-5
            ):
                self._frames[name].position, self._frames[name].wxyz = poses[name][:3], poses[name][3:]
                self._shown[name] = poses[name]

    def extent(self, name: str) -> tuple[Array, float]:
        """Return the centre of a part's bounding box in the world frame, and the length of its diagonal."""
        pose = self._shown.get(name, np.array([0, 0, 0, 1.0, 0, 0, 0]))
        points = pose[:3] + rotation(pose[3:]).apply(np.vstack([s.triangles.points for s in self._parts[name]]))
        return (points.min(axis=0) + points.max(axis=0)) / 2, float(np.linalg.norm(np.ptp(points, axis=0)))


def _mesh(surfaces: list[SavedSurface], look: SavedLook) -> Any:
    """Merge surfaces that share a look into one mesh."""
    parts = [surface.triangles for surface in surfaces]
    starts = np.cumsum([0, *(len(part.points) for part in parts)])
    image = look.texture and Image.fromarray(np.round(255 * look.texture.colors()[::-1] ** (1 / 2.2)).astype(np.uint8))
    material = trimesh.visual.material.PBRMaterial(
        baseColorFactor=[*((1.0, 1.0, 1.0) if image else look.color), 1.0],
        baseColorTexture=image,
        roughnessFactor=look.roughness,
        metallicFactor=look.metallic,
        doubleSided=True,
    )
    uv = np.vstack([part.uv for part in parts if part.uv is not None]) if image else None
    return trimesh.Trimesh(
        np.vstack([part.points for part in parts]),
        np.vstack([part.indices + start for part, start in zip(parts, starts, strict=False)]),
        vertex_normals=np.vstack([part.normals for part in parts]),
        visual=trimesh.visual.TextureVisuals(uv, material),
        process=False,
    )


def _marker(scene: Scene, joint: Joint, position: float) -> dict[str, Array]:
    """Return the box round a joint's child at one position of the joint. For a slide, return only its leading face."""
    body = scene.body(joint.child)
    frame, box = body.pose.matrix() @ joint.frame.matrix(), bounds(body)
    axis = frame[:3, "XYZ".index(joint.axis)]
    if joint.kind == "prismatic":
        along, place = int(np.abs(axis).argmax()), transform(position * axis)
        box[:, along] = box[int(axis[along] > 0), along] + np.array([0, _PLATE_M])
    else:
        turn = transform(axes=rotation([np.cos(position / 2), *np.sin(position / 2) * axis]).as_matrix())
        place = transform(frame[:3, 3]) @ turn @ transform(-frame[:3, 3])
    return {"dimensions": np.ptp(box, axis=0), "position": apply(place, box.mean(axis=0)), "wxyz": quaternion(place)}
