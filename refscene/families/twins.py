"""Draw a twin: a scene that looks the same as a seed's own, with θ drawn again from the prior."""

from contextlib import suppress
from dataclasses import replace

from refscene.errors import ConfigError, GateError
from refscene.families.family import Family, Sample
from refscene.robot.model import Robot
from refscene.scene.camera import Camera
from refscene.scene.schema import Scene
from refscene.scene.theta import Streams

_ATTEMPTS = 200


def draw_twin(family: Family, streams: Streams, twin: int, robot: Robot, cameras: dict[str, Camera]) -> Sample:
    """Draw a seed's scene, or with a `twin` above 0, one of its twins.

    The family runs as it did, except that `draw` gives it other values. If its gates then lead it to another layout, θ
    is drawn once more. So a twin's θ follows the family's own distribution, given all that can be seen.
    """
    own = family.sample(streams, robot, cameras)
    return twin_of(own.scene, family, streams, twin, robot, cameras) if twin else own


def twin_of(
    own: Scene, family: Family, streams: Streams, twin: int, robot: Robot, cameras: dict[str, Camera]
) -> Sample:
    """Draw a twin of a seed's scene, which is at hand."""
    varying = [key for key, parameter in own.theta.items() if parameter.prior[0] < parameter.prior[1]]
    problem = "the scene never looked the same"
    for attempt in range(_ATTEMPTS):
        with suppress(GateError):
            drawn = family.sample(replace(streams, twin=f"twin {twin} attempt {attempt}"), robot, cameras)
            if _public(drawn.scene) == _public(own):
                if not (kept := [key for key in varying if drawn.scene.value_of(key) == own.value_of(key)]):
                    return drawn
                problem = f"{kept[0]} never changed"
    raise ConfigError(
        f"The scene can have no twin: in {_ATTEMPTS} draws of θ, {problem}. A family must take all of θ from "
        "kit.draw, and all that is seen from kit.uniform or kit.pick."
    )


def _public(scene: Scene) -> tuple[Scene, dict[str, tuple[float, float]]]:
    return scene.without_physics(), {key: parameter.prior for key, parameter in scene.theta.items()}
