"""Turn a saved scene's surfaces, lights and cameras into Mitsuba's."""

import math
from collections.abc import Sequence
from typing import Any

import mitsuba as mi
import numpy as np

from refscene.render.raster import NEAR_M
from refscene.scene.pose import transform
from refscene.scene.values import Array
from refscene.usd.primitives import Triangles
from refscene.usd.read_looks import SavedLook
from refscene.usd.read_visuals import SavedCamera, SavedLight

_DISTANT_M = 200.0
"""The distance from the origin of the disc that stands in for a distant light."""
_DOME_SAMPLING = 0.01
"""The dome's weight among the shadow rays. It is low, because bounced rays find the dome unaided."""
_TURN_ABOUT_Y = np.diag([-1.0, 1.0, -1.0, 1.0])
"""A half turn about y, because USD's cameras and lights face -z and Mitsuba's face +z."""


def _rgb(values: Any) -> dict[str, Any]:
    return {"type": "rgb", "value": [float(value) for value in values]}


def bsdf(look: SavedLook, texels: Array | None) -> Any:
    """Make the two-sided Mitsuba material of a look. `texels` holds its texture's colours, if it has one."""
    surface = {
        "type": "principled",
        "base_color": _rgb(look.color)
        if texels is None
        else {"type": "bitmap", "bitmap": mi.Bitmap(texels), "raw": True},
        "roughness": max(look.roughness, 0.05),
        "metallic": look.metallic,
    }
    return mi.load_dict({"type": "twosided", "material": surface})


def mesh(name: str, parts: Sequence[Triangles], material: Any) -> Any:
    """Merge parts that share a material into one Mitsuba mesh."""
    starts = np.cumsum([0, *(len(part.points) for part in parts)])
    indices = np.vstack([part.indices + start for part, start in zip(parts, starts, strict=False)])
    uv = [part.uv for part in parts if part.uv is not None]
    properties = mi.Properties()
    properties["bsdf"] = material
    merged = mi.Mesh(
        name, int(starts[-1]), len(indices), properties, has_vertex_normals=True, has_vertex_texcoords=bool(uv)
    )
    buffers = mi.traverse(merged)
    buffers["faces"] = indices.ravel().astype(np.uint32)
    buffers["vertex_positions"] = np.vstack([part.points for part in parts]).ravel().astype(np.float32)
    if uv:
        buffers["vertex_texcoords"] = np.vstack(uv).ravel().astype(np.float32)
    buffers.update()
    # New positions make Mitsuba work out normals of its own, so ours go in afterwards.
    buffers["vertex_normals"] = np.vstack([part.normals for part in parts]).ravel().astype(np.float32)
    buffers.update()
    return merged


def emitter(light: SavedLight, radiance_per_intensity: float) -> dict[str, Any]:
    """Describe a light to Mitsuba: a dome as a constant environment, and any other as a glowing shape."""
    radiance = np.multiply(light.color, light.intensity * radiance_per_intensity)
    if light.kind == "dome":
        return {"type": "constant", "radiance": _rgb(radiance), "sampling_weight": _DOME_SAMPLING}
    if light.kind == "rect":
        shape, place, half = "rectangle", light.to_world, np.divide(light.size, 2)
    else:
        angle = math.radians(light.size[0] / 2)
        shape, half = "disk", np.full(2, _DISTANT_M * math.tan(angle))
        place = transform(axes=light.to_world[:3, :3]) @ transform((0, 0, _DISTANT_M))
        radiance /= math.pi * math.sin(angle) ** 2  # the intensity is the irradiance that it gives
    return {
        "type": shape,
        "to_world": _transform(place @ _TURN_ABOUT_Y @ np.diag([*half, 1.0, 1.0])),
        "emitter": {"type": "area", "radiance": _rgb(radiance)},
        # Opaque: shadow rays stop even at a transparent lamp, and light through one would arrive as fireflies.
        "bsdf": {"type": "diffuse", "reflectance": 0.0},
    }


def sensor(camera: SavedCamera, sampler: dict[str, Any]) -> Any:
    film = {
        "type": "hdrfilm",
        "width": camera.width,
        "height": camera.height,
        "rfilter": {"type": "box"},  # the denoiser expects each pixel's noise to be independent
    }
    return mi.load_dict(
        {
            "type": "perspective",
            "fov": camera.fovy_deg,
            "fov_axis": "y",
            "near_clip": NEAR_M,
            "to_world": _transform(camera.usd_to_world @ _TURN_ABOUT_Y),
            "film": film,
            "sampler": sampler,
        }
    )


def _transform(matrix: Array) -> Any:
    return mi.ScalarTransform4f(matrix.tolist())
