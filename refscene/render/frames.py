"""What an episode asks of the renderer of its frames, and the renderers that it can choose from."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal, Protocol

from refscene.render.protocol import View
from refscene.scene.values import Array

if TYPE_CHECKING:
    from refscene.render.lighting import Lighting
    from refscene.usd.read_looks import SavedLook
    from refscene.usd.read_visuals import SavedCamera, SavedVisuals

CameraRenderer = Literal["shaded", "flat", "mujoco"]
"""The name of a `FrameRenderer`."""


class FrameRenderer(Protocol):
    """A renderer that is quick enough to draw every frame of an episode."""

    names: tuple[str, ...]
    """The names of the surfaces, as in each `View`."""

    def restyle(self, looks: "list[SavedLook]", lighting: "Lighting") -> None:
        """Give each surface another look, and the scene other lights."""

    def render(self, camera: "SavedCamera", poses: Mapping[str, Array], camera_is_fixed: bool) -> View:
        """Draw one frame, with the bodies at the given body-to-world matrices.

        `camera_is_fixed` says that the same camera will come again, so that work on static surfaces is worth keeping.
        """


def open_frames(name: CameraRenderer, visuals: "SavedVisuals") -> FrameRenderer:
    """Load a saved scene into the named renderer."""
    from refscene.render.flat import FlatFrames
    from refscene.render.mujoco_gl import MujocoFrames
    from refscene.render.shaded import ShadedFrames

    return (FlatFrames if name == "flat" else MujocoFrames if name == "mujoco" else ShadedFrames)(visuals)
