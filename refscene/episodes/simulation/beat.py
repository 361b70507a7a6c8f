"""Events at a fixed rate in simulation time, such as a policy's actions or a recorder's frames."""

import math

from refscene.errors import ConfigError


class Beat:
    """A fixed rate in simulation time. Beat n falls on the first step at or after n / rate, so it never drifts.

    Args:
        key: The config key that gave the rate, for the error message.
        rate_hz: The number of beats in a simulated second.
        steps_per_second: The number of physics steps in a simulated second.
    """

    def __init__(self, key: str, rate_hz: float, steps_per_second: int) -> None:
        if rate_hz > steps_per_second:
            raise ConfigError(f"{key}={rate_hz:g} is more than the scene's {steps_per_second} steps a second.")
        self._steps = steps_per_second / rate_hz
        self.restart()

    def restart(self) -> None:
        """Go back to the first beat, which falls on step 0."""
        self.count = self.next_step = 0

    def advance(self) -> None:
        """Count one beat, and set `next_step` to the physics step of the next."""
        self.count += 1
        self.next_step = math.ceil(self.count * self._steps - 1e-6)
