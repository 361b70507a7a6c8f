"""The file of a frozen set. It names seeds, so it is no more for an agent than the runs are."""

from refscene.observe.protocol import Lock
from refscene.scene.stored import Stored
from refscene.scene.values import Frozen


class Member(Frozen):
    family: str
    seed: int
    secret_fingerprint: str | None
    folder: str
    """From the folder of the set's file."""
    bundle_sha256: str
    """Of the bundle's manifest, and so of the scene, its views and every package."""
    theta: dict[str, float]
    """To tell the scenes of later splits from this one's."""


class Failure(Frozen):
    family: str
    seed: int
    cause: str
    message: str | None


class FrozenSet(Stored):
    split: str
    held_out: bool
    protocols: dict[str, Lock]
    """By family."""
    scenes: dict[str, Member]
    """By scene id."""
    failed: list[Failure]
