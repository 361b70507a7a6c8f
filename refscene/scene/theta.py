"""The hidden physical parameters θ of a scene, their priors, and the random streams that they are drawn from."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from refscene.scene.secret import Secret
from refscene.scene.values import Frozen, Range, significant

Option = TypeVar("Option")


class Parameter(Frozen):
    """One hidden physical parameter, which is an entry of `Scene.theta`. The function `draw` makes one.

    The entry's key is `owner.quantity`. `Scene.theta` lists the quantities that a body, a joint and a contact material
    can own.

    Examples:
        >>> from refscene import kit
        >>> theta = {"drawer.mass": kit.Parameter(value=1.2, unit="kg", prior=(0.8, 2.5))}
    """

    value: float
    """The parameter's true value."""
    unit: str
    """The value's SI unit as an agent is told it, such as "kg" or "N m s/rad", or "1" for a pure number."""
    prior: Range
    """The interval that the value was drawn from."""
    inert: str | None = None
    """The reason why the parameter has no effect in this scene, or None if it has one."""


class Prior(Frozen):
    """The values that a parameter can have, for someone who knows the family and has read the scene's text.

    `Family.priors` returns these. The baseline that estimates are compared with answers the median.

    Examples:
        >>> from refscene import kit
        >>> kit.Prior.uniform(0.8, 2.5)
        Prior(low=0.8, median=1.65, high=2.5)
    """

    low: float
    """The smallest possible value, in the parameter's unit."""
    median: float
    """The median value, in the parameter's unit."""
    high: float
    """The largest possible value, in the parameter's unit."""

    @classmethod
    def uniform(cls, low: float, high: float) -> "Prior":
        """Make the prior of a parameter that is drawn uniformly.

        Args:
            low: The lower end of the interval.
            high: The upper end of the interval.
        """
        return cls(low=significant(low), median=significant((low + high) / 2), high=significant(high))


class _TwinGenerator(np.random.Generator):
    """A stream of a twin. It gives the scene's own numbers, except to `draw`, which takes θ from `of_theta`."""

    of_theta: np.random.Generator


@dataclass(frozen=True)
class Streams:
    """The random streams of one seed. A family must take all of its randomness from them.

    Each call of `main` or `named` starts its stream from the beginning, so call it once and keep the generator.

    Examples:
        >>> from refscene import kit
        >>> streams = kit.Streams(seed=7)
        >>> random, room = streams.main(), streams.named("room")
        >>> kit.uniform(random, (0.8, 2.5))
        1.86266
    """

    seed: int
    """The run's seed."""
    secret: Secret | None = None
    """The private key of a held-out set, if there is one. The streams then follow from the seed and the key."""
    twin: str = ""
    """The name of the stream from which `draw` takes a twin's θ. It is empty for the scene itself."""

    def main(self) -> np.random.Generator:
        """Return a new generator for the seed's main stream, which θ is usually drawn from."""
        return self._generator("", np.random.PCG64(self._entropy("")))

    def named(self, name: str) -> np.random.Generator:
        """Return a new generator for an independent stream, which no draw from another stream can disturb.

        Args:
            name: What the stream is for, such as "room". The same name gives the same stream.
        """
        key = int.from_bytes(hashlib.sha256(name.encode()).digest()[:16])
        return self._generator(name, np.random.PCG64(np.random.SeedSequence(self._entropy(name), spawn_key=(key,))))

    def _generator(self, name: str, bits: np.random.PCG64) -> np.random.Generator:
        if not self.twin:
            return np.random.Generator(bits)
        generator = _TwinGenerator(bits)
        generator.of_theta = Streams(self.seed, self.secret).named(f"{self.twin} of {name}")
        return generator

    def _entropy(self, name: str) -> int:
        """Return a stream's entropy. A key gives each stream its own, so public draws reveal nothing of the rest."""
        return int.from_bytes(self.secret.derive(f"stream {self.seed} {name}")) if self.secret else self.seed


def uniform(random: np.random.Generator, bounds: Range) -> float:
    """Draw a number uniformly, rounded to six significant digits so that engines read the value that is stored.

    Args:
        random: A generator from `Streams`.
        bounds: The lower and the upper end of the interval.

    Examples:
        >>> from refscene import kit
        >>> kit.uniform(kit.Streams(7).named("room"), (0.4, 0.6)) < 0.6
        True
    """
    return significant(random.uniform(*bounds))


def draw(random: np.random.Generator, prior: Range, unit: str, log: bool = False) -> Parameter:
    """Draw one parameter of θ from its prior, rounded as `uniform` rounds.

    A scene's twins differ from it in the values that come from this function, and in no others.

    Args:
        random: A generator from `Streams`.
        prior: The lower and the upper end of the interval.
        unit: The value's SI unit, such as "kg" or "N m s/rad", or "1" for a pure number.
        log: Whether the logarithm is uniform, in place of the value. `Family.priors` should then give the geometric
            mean of the ends as the median.

    Examples:
        >>> from refscene import kit
        >>> kit.draw(kit.Streams(7).main(), (0.8, 2.5), "kg")
        Parameter(value=1.86266, unit='kg', prior=(0.8, 2.5), inert=None)
    """

    def drawn_from(source: np.random.Generator) -> float:
        return significant(np.exp(source.uniform(*np.log(prior)))) if log else uniform(source, prior)

    value = drawn_from(random)  # a twin takes this too, so that its stream stays in step with the scene's
    if isinstance(random, _TwinGenerator):
        value = drawn_from(random.of_theta)
    return Parameter(value=value, unit=unit, prior=prior)


def pick(random: np.random.Generator, options: Sequence[Option]) -> Option:
    """Choose one of the options, each with the same probability.

    Args:
        random: A generator from `Streams`.
        options: The options, of which there must be at least one.

    Examples:
        >>> from refscene import kit
        >>> kit.pick(kit.Streams(7).main(), ["oak", "pine", "steel"])
        'steel'
    """
    return options[int(random.integers(len(options)))]
