"""θ: the physical parameters that a scene hides, keyed `owner.quantity`."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from refscene.scene.secret import Secret
from refscene.scene.values import Frozen, Range, significant

Option = TypeVar("Option")


class Parameter(Frozen):
    """The owner is a body for `mass`, a joint for `joint_*`, and a contact material for the others."""

    value: float
    unit: str
    prior: Range
    """The interval that it was drawn from."""
    inert: str | None = None
    """Why it acts on nothing in this scene; None if it acts."""


class Prior(Frozen):
    """What a parameter can be, for someone who knows the family and has read the scene's text."""

    low: float
    median: float
    high: float

    @classmethod
    def uniform(cls, low: float, high: float) -> "Prior":
        return cls(low=significant(low), median=significant((low + high) / 2), high=significant(high))


@dataclass(frozen=True)
class Streams:
    """The random streams of one seed. Nothing else in a scene is random."""

    seed: int
    secret: Secret | None = None

    def main(self) -> np.random.Generator:
        return np.random.Generator(np.random.PCG64(self._entropy("")))

    def named(self, name: str) -> np.random.Generator:
        """A stream that no draw from another can disturb."""
        key = int.from_bytes(hashlib.sha256(name.encode()).digest()[:16])
        return np.random.Generator(np.random.PCG64(np.random.SeedSequence(self._entropy(name), spawn_key=(key,))))

    def _entropy(self, name: str) -> int:
        """Under a key, each stream has its own, so that the draws which are public tell nothing of the others."""
        return int.from_bytes(self.secret.derive(f"stream {self.seed} {name}")) if self.secret else self.seed


def uniform(random: np.random.Generator, bounds: Range) -> float:
    """One draw, rounded so that the value stored in the USD is the value that an engine reads."""
    return significant(random.uniform(*bounds))


def draw(random: np.random.Generator, prior: Range, unit: str) -> Parameter:
    return Parameter(value=uniform(random, prior), unit=unit, prior=prior)


def pick(random: np.random.Generator, options: Sequence[Option]) -> Option:
    return options[int(random.integers(len(options)))]
