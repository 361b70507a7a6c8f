"""`record.json`, the evaluator's record of a scene's packages. It holds θ, so no agent may see it."""

from refscene.observe.probes import Probe
from refscene.observe.protocol import Lock
from refscene.scene.stored import Reproducible
from refscene.scene.theta import Prior
from refscene.scene.values import Frozen


class Disclosed(Frozen):
    """The keys of θ that one package discloses, and that package's hash."""

    disclosed: list[str]
    observation_sha256: str


class HarnessRecord(Reproducible):
    """The truth that a scene's packages are scored against. Every key of θ in it is a public key."""

    scene_id: str
    family: str
    seed: int
    secret_fingerprint: str | None
    labels: dict[str, str]
    """The public label of each part that has one other than its name in the scene."""
    theta: dict[str, float]
    priors: dict[str, Prior]
    inert: list[str]
    """The keys of the parameters that act on nothing in this scene."""
    observations: dict[str, Disclosed]
    """What each package discloses, by the name of its condition."""
    scored_probes: dict[str, Probe]
    protocol: Lock
    engines: tuple[str, ...]
    renderer: str
    twin_of: str | None = None
    """The id of the scene that a twin looks the same as, or None if this is no twin."""

    @property
    def layout_id(self) -> str:
        """The id that a scene shares with its twins."""
        return self.twin_of or self.scene_id
