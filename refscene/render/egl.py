"""The OpenGL context that MuJoCo's renderer draws in, made without a display through EGL."""

from functools import cache
from typing import Any

from refscene.errors import UnavailableError


@cache
def egl_context() -> Any:
    """Return this process's OpenGL context, or raise `UnavailableError` if EGL does not work on this machine."""
    try:
        from mujoco.egl import GLContext

        return GLContext(0, 0)
    except Exception as error:  # PyOpenGL raises an AttributeError where there is no library at all
        raise UnavailableError(
            f"extension.camera_renderer=mujoco needs EGL, which does not work here: {error!r}. Install a GPU's driver "
            "or Mesa (apt install libegl1 libgl1-mesa-dri), or use extension.camera_renderer=shaded."
        ) from error
