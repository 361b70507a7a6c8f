"""`record.json`: the harness's side of a scene's packages. It holds θ."""

from refscene.observe.probes import Probe
from refscene.observe.protocol import Lock
from refscene.scene.stored import Reproducible
from refscene.scene.theta import Prior
from refscene.scene.values import Frozen


class Disclosed(Frozen):
    disclosed: list[str]
    observation_sha256: str


class HarnessRecord(Reproducible):
    """θ's keys are the public ones."""

    scene_id: str
    family: str
    seed: int
    secret_fingerprint: str | None
    labels: dict[str, str]
    """The public label of each part that has one other than its name in the scene."""
    theta: dict[str, float]
    priors: dict[str, Prior]
    inert: list[str]
    observations: dict[str, Disclosed]
    scored_probes: dict[str, Probe]
    protocol: Lock
    engines: tuple[str, ...]
    renderer: str
