"""θ: the physical parameters that a scene hides, keyed `owner.quantity`."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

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


@dataclass(frozen=True)
class Streams:
    """The random streams of one seed. Nothing else in a scene is random."""

    seed: int

    def main(self) -> np.random.Generator:
        return np.random.Generator(np.random.PCG64(self.seed))

    def named(self, name: str) -> np.random.Generator:
        """A stream that no draw from another can disturb."""
        key = int.from_bytes(hashlib.sha256(name.encode()).digest()[:16])
        return np.random.Generator(np.random.PCG64(np.random.SeedSequence(self.seed, spawn_key=(key,))))


def uniform(random: np.random.Generator, bounds: Range) -> float:
    """One draw, rounded so that the value stored in the USD is the value that an engine reads."""
    return significant(random.uniform(*bounds))


def draw(random: np.random.Generator, prior: Range, unit: str) -> Parameter:
    return Parameter(value=uniform(random, prior), unit=unit, prior=prior)


def pick(random: np.random.Generator, options: Sequence[Option]) -> Option:
    return options[int(random.integers(len(options)))]
