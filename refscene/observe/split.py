"""The file of a frozen set. It names seeds and θ, so it must be kept from agents as the runs are."""

from refscene.observe.protocol import Lock
from refscene.scene.stored import Stored
from refscene.scene.values import Frozen


class Member(Frozen):
    """One scene of a frozen set."""

    family: str
    seed: int
    secret_fingerprint: str | None
    folder: str
    """The run's folder, relative to the folder of the set's file."""
    bundle_sha256: str
    """The hash of the bundle's manifest, which covers the scene, its views and every package."""
    theta: dict[str, float]
    """The scene's θ by public key, kept so that near-duplicates in later splits can be found."""


class Failure(Frozen):
    """A seed that gave no scene for a set, and why."""

    family: str
    seed: int
    cause: str
    message: str | None


class FrozenSet(Stored):
    """The contents of `splits/<name>.json`: the scenes that a split pins, and the seeds that failed."""

    split: str
    held_out: bool
    protocols: dict[str, Lock]
    """The protocol lock of each family."""
    scenes: dict[str, Member]
    """The split's scenes, by scene id."""
    failed: list[Failure]
