"""A calibrated camera, as an agent is given it."""

import numpy as np

from refscene.scene.camera import Camera
from refscene.scene.pose import apply
from refscene.scene.values import Array, Frozen, tidy

CONVENTION = "OpenCV: x right, y down, z forwards; pixel edges at integers"


class Pinhole(Frozen):
    """The camera of one view, with intrinsics in pixels and OpenCV's axes. `image` is a path in the package."""

    image: str
    width: int
    height: int
    fovy_deg: float
    fx: float
    fy: float
    cx: float
    cy: float
    camera_to_world: tuple[tuple[float, ...], ...]

    @classmethod
    def of(cls, image: str, camera: Camera) -> "Pinhole":
        return cls(
            image=image,
            width=camera.width,
            height=camera.height,
            fovy_deg=camera.fovy_deg,
            fx=round(camera.focal_px, 6),
            fy=round(camera.focal_px, 6),
            cx=camera.width / 2,
            cy=camera.height / 2,
            camera_to_world=tuple(map(tidy, camera.opencv_to_world())),
        )

    def project(self, points: Array) -> Array:
        """Return the column and the row at which each of some points is seen. They are NaN behind the camera."""
        local = apply(np.linalg.inv(self.camera_to_world), points)
        depth = np.where(local[..., 2:] > 0, local[..., 2:], np.nan)
        return local[..., :2] / depth * (self.fx, self.fy) + (self.cx, self.cy)

    def rays(self, pixels: Array) -> tuple[Array, Array]:
        """Return the camera's position, and the direction through each of some columns and rows."""
        to_world, flat = np.array(self.camera_to_world), (pixels - (self.cx, self.cy)) / (self.fx, self.fy)
        return to_world[:3, 3], np.column_stack([flat, np.ones(len(flat))]) @ to_world[:3, :3].T
